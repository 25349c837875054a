variable "project" {
  type = string
}

resource "google_container_cluster" "main" {
  name             = "shop"
  project          = var.project
  location         = "europe-west1"
  enable_autopilot = true
}

resource "google_service_account" "orders" {
  account_id = "orders"
  project    = var.project
}

resource "google_service_account_iam_member" "orders" {
  service_account_id = google_service_account.orders.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:${var.project}.svc.id.goog[shop/orders]"
}

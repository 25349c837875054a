resource "google_container_cluster" "main" {
  name             = "shop"
  project          = "shop-prod"
  location         = "europe-west1"
  enable_autopilot = true
}

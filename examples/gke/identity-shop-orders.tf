resource "google_service_account" "shop_orders" {
  account_id = "shop-orders"
}

resource "google_service_account_iam_member" "shop_orders" {
  service_account_id = google_service_account.shop_orders.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:${google_container_cluster.main.workload_identity_config[0].workload_pool}[shop/orders]"
}

resource "google_storage_bucket_iam_member" "shop_orders_shop_orders_storage_objectviewer" {
  bucket = "shop-orders"
  role   = "roles/storage.objectViewer"
  member = "serviceAccount:${google_service_account.shop_orders.email}"
}

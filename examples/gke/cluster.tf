provider "google" {
  project = "shop-prod"
}

resource "google_container_cluster" "main" {
  name                     = "shop"
  location                 = "europe-west4"
  remove_default_node_pool = true
  initial_node_count       = 1

  workload_identity_config {
    workload_pool = "shop-prod.svc.id.goog"
  }
}

resource "google_container_node_pool" "general" {
  name    = "general"
  cluster = google_container_cluster.main.name

  node_config {
    workload_metadata_config {
      mode = "GKE_METADATA"
    }
  }
}

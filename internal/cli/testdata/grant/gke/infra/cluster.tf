provider "google" {
  project = "shop-prod"
}

resource "google_container_cluster" "main" {
  name                     = "shop"
  location                 = "europe-west4"
  remove_default_node_pool = true
  initial_node_count       = 1
}

resource "google_container_node_pool" "general" {
  name    = "general"
  cluster = google_container_cluster.main.name
}

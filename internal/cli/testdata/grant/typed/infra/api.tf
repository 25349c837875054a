locals {
  labels = { app = "api" }
}

resource "kubernetes_deployment_v1" "api" {
  metadata {
    name      = "shop-api"
    namespace = "shop"
  }

  spec {
    selector {
      match_labels = local.labels
    }

    template {
      metadata {
        labels = local.labels
      }

      spec {
        container {
          name  = "api"
          image = "example.com/api:1"
        }
      }
    }
  }
}

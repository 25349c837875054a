variable "name" {
  type = string
}

variable "issuer" {
  type = string
}

resource "azurerm_user_assigned_identity" "this" {
  name                = "id-${var.name}"
  resource_group_name = "rg-shop"
}

resource "azurerm_federated_identity_credential" "this" {
  name                      = var.name
  user_assigned_identity_id = azurerm_user_assigned_identity.this.id
  issuer                    = var.issuer
  subject                   = "system:serviceaccount:shop:${var.name}"
  audience                  = ["api://AzureADTokenExchange"]
}

resource "kubernetes_service_account_v1" "this" {
  metadata {
    name      = var.name
    namespace = "shop"
    annotations = {
      "azure.workload.identity/client-id" = azurerm_user_assigned_identity.this.client_id
    }
  }
}

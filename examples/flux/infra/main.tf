resource "azurerm_kubernetes_cluster" "shop" {
  name                      = "aks-shop"
  resource_group_name       = "rg-shop"
  oidc_issuer_enabled       = true
  workload_identity_enabled = true
}

resource "azurerm_user_assigned_identity" "orders" {
  name                = "id-orders"
  resource_group_name = "rg-shop"
}

resource "azurerm_federated_identity_credential" "orders" {
  name                      = "orders"
  user_assigned_identity_id = azurerm_user_assigned_identity.orders.id
  issuer                    = azurerm_kubernetes_cluster.shop.oidc_issuer_url
  subject                   = "system:serviceaccount:shop:orders"
  audience                  = ["api://AzureADTokenExchange"]
}

resource "kubernetes_config_map_v1" "ids" {
  metadata {
    name      = "ids"
    namespace = "flux-system"
  }
  data = {
    ORDERS_CLIENT_ID = azurerm_user_assigned_identity.orders.client_id
  }
}

resource "azurerm_kubernetes_cluster" "main" {
  name                      = "aks-shop"
  resource_group_name       = "rg-shop"
  oidc_issuer_enabled       = true
  workload_identity_enabled = true
}

output "issuer" {
  value = azurerm_kubernetes_cluster.main.oidc_issuer_url
}

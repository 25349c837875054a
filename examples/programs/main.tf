# The sign-in is right. The fault is in tempo-values.yaml.
resource "azurerm_kubernetes_cluster" "shop" {
  name                      = "aks-shop"
  resource_group_name       = "rg-shop"
  oidc_issuer_enabled       = true
  workload_identity_enabled = true
}

resource "azurerm_user_assigned_identity" "tempo" {
  name                = "id-tempo"
  resource_group_name = "rg-shop"
}

resource "azurerm_federated_identity_credential" "tempo" {
  name                      = "tempo"
  user_assigned_identity_id = azurerm_user_assigned_identity.tempo.id
  issuer                    = azurerm_kubernetes_cluster.shop.oidc_issuer_url
  subject                   = "system:serviceaccount:monitoring:tempo"
  audience                  = ["api://AzureADTokenExchange"]
}

resource "azurerm_storage_account" "traces" {
  name                = "sttraces"
  resource_group_name = "rg-shop"
}

resource "azurerm_role_assignment" "tempo" {
  principal_id         = azurerm_user_assigned_identity.tempo.principal_id
  role_definition_name = "Storage Blob Data Contributor"
  scope                = azurerm_storage_account.traces.id
}

resource "helm_release" "tempo" {
  name       = "tempo"
  namespace  = "monitoring"
  repository = "https://grafana.github.io/helm-charts"
  chart      = "tempo"
  values     = [templatefile("${path.module}/tempo-values.yaml", { client_id = azurerm_user_assigned_identity.tempo.client_id })]
}

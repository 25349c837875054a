# Azure/avm-res-managedidentity-userassignedidentity/azurerm up to 0.5.

variable "name" {}
variable "resource_group_name" {}
variable "federated_identity_credentials" { default = {} }
variable "role_assignments" { default = {} }

resource "azurerm_user_assigned_identity" "this" {
  name                = var.name
  resource_group_name = var.resource_group_name
}

resource "azurerm_federated_identity_credential" "this" {
  for_each  = var.federated_identity_credentials
  parent_id = azurerm_user_assigned_identity.this.id
  issuer    = each.value.issuer
  subject   = each.value.subject
  audience  = each.value.audience
}

resource "azurerm_role_assignment" "this" {
  for_each             = var.role_assignments
  principal_id         = azurerm_user_assigned_identity.this.principal_id
  scope                = try(each.value.scope, azurerm_user_assigned_identity.this.id)
  role_definition_name = each.value.role_definition_id_or_name
  condition            = try(each.value.condition, null)
}

output "client_id" { value = azurerm_user_assigned_identity.this.client_id }
output "principal_id" { value = azurerm_user_assigned_identity.this.principal_id }
output "tenant_id" { value = azurerm_user_assigned_identity.this.tenant_id }
output "resource_id" { value = azurerm_user_assigned_identity.this.id }
output "resource_name" { value = azurerm_user_assigned_identity.this.name }
output "resource" { value = azurerm_user_assigned_identity.this }

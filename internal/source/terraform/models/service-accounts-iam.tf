# terraform-google-modules/iam/google//modules/service_accounts_iam 6 to 8.

variable "project" { default = "" }
variable "service_accounts" { default = [] }
variable "bindings" { default = {} }
variable "conditional_bindings" { default = [] }
variable "mode" { default = "additive" }

locals {
  given = concat(
    [for role, members in var.bindings : { role = role, members = members, conditions = [] }],
    [for b in var.conditional_bindings : { role = b.role, members = b.members, conditions = [b.expression] }],
  )
  all = flatten([for account in var.service_accounts : [for b in local.given : [for member in b.members : {
    account = account, role = b.role, member = member, conditions = b.conditions
  }]]])
}

# In either mode each member gets its role.
resource "google_service_account_iam_member" "this" {
  count              = length(local.all)
  service_account_id = "projects/${var.project}/serviceAccounts/${local.all[count.index].account}"
  role               = local.all[count.index].role
  member             = local.all[count.index].member

  dynamic "condition" {
    for_each = local.all[count.index].conditions
    content {
      expression = condition.value
    }
  }
}

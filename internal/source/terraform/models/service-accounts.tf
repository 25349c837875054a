# terraform-google-modules/service-accounts/google 3 and 4.

variable "project_id" {}
variable "prefix" { default = "" }
variable "names" { default = [] }
variable "disabled" { default = {} }

resource "google_service_account" "this" {
  for_each   = toset(var.names)
  project    = var.project_id
  account_id = var.prefix == "" ? lower(each.key) : "${var.prefix}-${lower(each.key)}"
  disabled   = lookup(var.disabled, each.key, false)
}

locals {
  all = values(google_service_account.this)
}

output "service_accounts_map" { value = google_service_account.this }
output "service_accounts" { value = local.all }
output "service_account" { value = try(local.all[0], null) }
output "email" { value = try(local.all[0].email, null) }
output "iam_email" { value = try(local.all[0].member, null) }
output "emails_list" { value = [for a in local.all : a.email] }
output "iam_emails_list" { value = [for a in local.all : a.member] }

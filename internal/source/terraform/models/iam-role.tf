# terraform-aws-modules/iam/aws//modules/iam-role 6.

variable "create" { default = true }
variable "name" { default = null }
variable "use_name_prefix" { default = true }
variable "path" { default = "/" }
variable "enable_oidc" { default = false }
variable "enable_github_oidc" { default = false }
variable "github_provider" { default = "token.actions.githubusercontent.com" }
variable "oidc_provider_urls" { default = [] }
variable "oidc_account_id" { default = null }
variable "oidc_subjects" { default = [] }
variable "oidc_wildcard_subjects" { default = [] }
variable "oidc_audiences" { default = [] }
variable "trust_policy_conditions" { default = [] }
variable "trust_policy_permissions" { default = null }
variable "source_trust_policy_documents" { default = [] }
variable "policies" { default = {} }
variable "inline_policy_permissions" { default = null }
variable "source_inline_policy_documents" { default = [] }
variable "override_inline_policy_documents" { default = [] }

data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}

locals {
  account  = coalesce(var.oidc_account_id, data.aws_caller_identity.current.account_id)
  urls     = var.enable_github_oidc ? [var.github_provider] : var.enable_oidc ? [for url in var.oidc_provider_urls : replace(url, "https://", "")] : []
  exact    = [for s in var.oidc_subjects : var.enable_github_oidc ? "repo:${trimprefix(s, "repo:")}" : s]
  wildcard = [for s in var.oidc_wildcard_subjects : var.enable_github_oidc ? "repo:${trimprefix(s, "repo:")}" : s]
}

data "aws_iam_policy_document" "extra" {
  statement = [for s in coalesce(var.trust_policy_permissions, {}) : s]
}

# Both lists of subjects land in one statement, so a subject must satisfy both.
data "aws_iam_policy_document" "trust" {
  source_policy_documents = concat(var.source_trust_policy_documents, [data.aws_iam_policy_document.extra.json])

  dynamic "statement" {
    for_each = local.urls
    content {
      actions = ["sts:AssumeRoleWithWebIdentity"]

      principals {
        type        = "Federated"
        identifiers = ["arn:${data.aws_partition.current.partition}:iam::${local.account}:oidc-provider/${statement.value}"]
      }

      dynamic "condition" {
        for_each = length(local.exact) > 0 ? [1] : []
        content {
          test     = "StringEquals"
          variable = "${statement.value}:sub"
          values   = local.exact
        }
      }

      dynamic "condition" {
        for_each = length(local.wildcard) > 0 ? [1] : []
        content {
          test     = "StringLike"
          variable = "${statement.value}:sub"
          values   = local.wildcard
        }
      }

      dynamic "condition" {
        for_each = length(var.oidc_audiences) > 0 ? [1] : []
        content {
          test     = "StringEquals"
          variable = "${statement.value}:aud"
          values   = var.oidc_audiences
        }
      }

      dynamic "condition" {
        for_each = var.trust_policy_conditions
        content {
          test     = condition.value.test
          variable = condition.value.variable
          values   = condition.value.values
        }
      }
    }
  }
}

resource "aws_iam_role" "this" {
  count              = var.create ? 1 : 0
  name               = var.use_name_prefix ? null : var.name
  name_prefix        = var.name == null ? null : "${var.name}-"
  path               = var.path
  assume_role_policy = data.aws_iam_policy_document.trust.json
}

data "aws_iam_policy_document" "inline" {
  statement                 = [for s in coalesce(var.inline_policy_permissions, {}) : s]
  source_policy_documents   = var.source_inline_policy_documents
  override_policy_documents = var.override_inline_policy_documents
}

resource "aws_iam_role_policy" "inline" {
  count  = var.create ? 1 : 0
  role   = aws_iam_role.this[0].name
  policy = data.aws_iam_policy_document.inline.json
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each   = var.create ? { for key, arn in var.policies : key => arn } : {}
  role       = aws_iam_role.this[0].name
  policy_arn = each.value
}

output "arn" { value = try(aws_iam_role.this[0].arn, "") }
output "name" { value = try(aws_iam_role.this[0].name, "") }
output "path" { value = try(aws_iam_role.this[0].path, "") }

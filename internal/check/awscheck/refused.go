package awscheck

import (
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// Source: RoleName of AttachRolePolicy and PutRolePolicy in the IAM API; hashicorp/terraform-provider-aws#3087.
var GrantToARN = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-grant-to-role-arn",
		Link:     finding.Permission,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "A policy is attached to a role's ARN",
		Doc:      "An attachment or an inline policy takes the role's name. IAM refuses its ARN.",
		Symptoms: finding.Errors("The specified value for roleName is invalid"),
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		roles := map[string]*inventory.Identity{}
		for _, identity := range w.Identities {
			if identity.Cloud == inventory.AWS && strings.HasPrefix(identity.ID.Text, "arn:") {
				roles[identity.ID.Text] = identity
			}
		}
		for _, g := range w.Grants {
			role := roles[g.Principal.Text]
			// Controllers and the readers of a live cloud name the role in their own ways.
			isTerraforms := strings.Contains(g.Address, "aws_iam_role_policy") || strings.Contains(g.Address, "aws_iam_policy_attachment.")
			if role == nil || g.OnResource || !isTerraforms || len(w.TrustedBy(role)) == 0 && !w.Claimed(role) {
				continue
			}
			flaws = append(flaws, check.Flaw{
				In:     &g.Meta,
				Always: true,
				Spoils: func(p *check.Path) bool { return p.Identity == role },
				Fault: check.Fault{
					At:      g.Principal.Origin,
					Message: g.Address + " goes to the ARN of " + role.Address + ", and not to its name",
					Advice:  "use the role's name",
				},
			})
		}
		return flaws
	},
}

// Source: "IAM JSON policy elements: Effect" in the IAM user guide; hashicorp/terraform#10057.
var EffectInvalid = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-effect-invalid",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "A statement of a trust policy has no valid Effect",
		Doc:      "Every statement needs an Effect, which is Allow or Deny in exactly that spelling. IAM refuses the whole policy otherwise.",
		Symptoms: finding.Errors("The policy failed legacy parsing"),
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, role := range w.Identities {
			if role.Trust == nil || !w.Claimed(role) {
				continue
			}
			for _, s := range role.Trust.Statements {
				effect := s.Effect.Text
				if effect == "Allow" || effect == "Deny" || s.Open != "" || len(s.Principals) == 0 || !w.Symbols.Known(effect) {
					continue
				}
				has := "the Effect " + effect
				if effect == "" {
					has = "no Effect"
				}
				flaws = append(flaws, check.Flaw{
					In:     &role.Meta,
					Always: true,
					Spoils: func(p *check.Path) bool { return p.Identity == role },
					Fault: check.Fault{
						At:      s.Effect.Origin,
						Message: "a statement in the trust policy of " + role.Address + " has " + has + ", which IAM refuses",
						Advice:  "set Effect to Allow or Deny",
					},
				})
			}
		}
		return flaws
	},
}

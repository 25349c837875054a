package awscheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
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
				if len(s.Principals) == 0 || !hasInvalidEffect(w, s) {
					continue
				}
				flaws = append(flaws, check.Flaw{
					In:     &role.Meta,
					Always: true,
					Spoils: func(p *check.Path) bool { return p.Identity == role },
					Fault: check.Fault{
						At:      s.Effect.Origin,
						Message: "a statement in the trust policy of " + role.Address + " has " + effectInWords(s) + ", which IAM refuses",
						Advice:  "set Effect to Allow or Deny",
					},
				})
			}
		}
		return flaws
	},
}

// PolicyEffectInvalid has the same sources as EffectInvalid.
var PolicyEffectInvalid = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-policy-effect-invalid",
		Link:     finding.Permission,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "A statement of a permission policy has no valid Effect",
		Doc: "Every statement needs an Effect, which is Allow or Deny in exactly that spelling. IAM refuses the whole policy otherwise. " +
			"This covers a role's policies, its boundary, and the policies of resources that name it.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		seen := map[*inventory.Identity]bool{}
		for _, p := range w.Paths {
			role := acting(p)
			if role == nil || role.Cloud != inventory.AWS || seen[role] {
				continue
			}
			seen[role] = true
			for _, in := range refusedFor(p.Fork(), role) {
				owner := &role.Meta
				if in.Grant != nil {
					owner = &in.Grant.Meta
				}
				flaws = append(flaws, check.Flaw{
					In:     owner,
					Always: true,
					Spoils: func(p *check.Path) bool { return acting(p) == role },
					Fault: check.Fault{
						At:      inventory.FirstOf(in.Invalid.Effect.Origin, in.Invalid.Origin, owner.Origin),
						Doubt:   check.UnprovenIf(in.Applies != sym.Yes),
						Message: "a statement in " + in.Name + " has " + effectInWords(in.Invalid) + ", so IAM refuses the whole policy",
						Advice:  "set Effect to Allow or Deny",
					},
				})
			}
		}
		return flaws
	},
}

// refusedFor lists the policies that bear on a role and that IAM would refuse.
func refusedFor(p *check.Path, role *inventory.Identity) []*aws.Attached {
	all := attachedTo(p, role)
	for _, g := range policiesOf(p.World).ofResources {
		in := unlessRefused(p, &aws.Attached{Policy: g.Policy, Grant: g, Name: g.Address})
		if in.Invalid != nil && namesRole(p, g, role) {
			in.Applies = g.Exists(&role.Meta)
			all = append(all, in)
		}
	}
	return slices.DeleteFunc(all, func(in *aws.Attached) bool { return in.Invalid == nil || in.Applies == sym.No })
}

func hasInvalidEffect(w *check.World, s *inventory.Statement) bool {
	effect := s.Effect.Text
	return effect != "Allow" && effect != "Deny" && s.Open == "" && w.Symbols.Known(effect)
}

func effectInWords(s *inventory.Statement) string {
	if s.Effect.Text == "" {
		return "no Effect"
	}
	return "the Effect " + s.Effect.Text
}

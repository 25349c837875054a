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

package gcpcheck

import (
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// Source: validateIAMMember in hashicorp/terraform-provider-google, and Binding in the IAM API.
var MemberWithoutType = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-member-without-type",
		Link:     finding.Permission,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "An IAM member does not start with its type",
		Doc:      "A member starts with its type, such as serviceAccount:, user: or group:. The provider and the API refuse one without. A service account's member attribute has it.",
		Symptoms: finding.Errors("IAM members must have one of the values outlined here"),
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		accounts := map[string]*inventory.Identity{}
		for _, identity := range w.Identities {
			if identity.Cloud == inventory.GCP {
				accounts[identity.ID.Text] = identity
			}
		}
		for _, g := range w.Grants {
			member := g.Principal.Text
			if kind, address, typed := strings.Cut(member, ":"); typed && isMisspeltType(kind) {
				member = address
			}
			name, _, isAddress := strings.Cut(member, "@")
			if g.Cloud != inventory.GCP || !isAddress || strings.Contains(name, ":") {
				continue
			}
			// A part that is not known may hold the type, unless it is the name of an account in view.
			identity := accounts[member]
			if identity == nil && (!w.Symbols.Known(name) || w.Symbols.Placeholder(name) != "" || !strings.HasSuffix(member, ".gserviceaccount.com")) {
				continue
			}
			flaws = append(flaws, check.Flaw{
				In:     &g.Meta,
				Always: identity != nil,
				Spoils: func(p *check.Path) bool { return identity != nil && p.Identity == identity },
				Fault: check.Fault{
					At:      g.Principal.Origin,
					Message: g.Address + " has the member " + g.Principal.Text + ", which does not start with serviceAccount:",
					Advice:  "write serviceAccount: before the address",
				},
			})
		}
		return flaws
	},
}

// isMisspeltType leaves out another case of the same letters, since it is not documented whether the API minds.
func isMisspeltType(kind string) bool {
	return check.Near(kind, "serviceAccount") && !strings.EqualFold(kind, "serviceAccount")
}

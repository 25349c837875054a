package kube

import (
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/sym"
)

// A data source finds an identity only by its exact name. Source: the data sources azurerm_user_assigned_identity and
// google_service_account of their providers. An IAM role that is looked up has a plain ARN, which identity-name-differs judges.
var LookupNameDiffers = &check.Rule{
	Rule: &finding.Rule{
		ID:       "identity-lookup-differs",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "A data source looks up the identity by a slightly wrong name",
		Doc: "Nothing in the files creates an identity of the name that is looked up, or lets the ServiceAccount use it. " +
			"An unused identity with almost that name does trust the ServiceAccount. It is a warning, since the one that is looked up may be created elsewhere.",
	},
	Check: Check(func(p *SignIn) *check.Fault {
		lookup := p.Identity
		if lookup == nil || lookup.Declared || p.trustedBy(lookup) {
			return nil
		}
		asked, _, _ := strings.Cut(lookup.Name.Text, "@")
		for _, made := range p.World.Unclaimed() {
			if made.Cloud != p.Cloud || !made.Declared || made.Unit.Apart(lookup.Unit) || p.M.Equal(made.Name.Text, asked) != sym.No {
				continue
			}
			if (check.Resembles(asked, made.Name.Text) || check.WordApart(asked, made.Name.Text)) && p.trustedBy(made) {
				return &check.Fault{
					At:       lookup.Name.Origin,
					Related:  check.See(made.Name.Origin, "the identity is named here"),
					Mismatch: &finding.Mismatch{Expected: made.Name.Text, Actual: asked},
					Message:  lookup.Address + " looks up " + asked + ", and the identity that trusts " + p.AccountRef() + " is named " + made.Name.Text,
					Advice:   "look up the name of " + made.Address,
				}
			}
		}
		return nil
	}),
}

package azurecheck

import (
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var subscriptionInID = lazy.Compile(`(?i)^/subscriptions/([^/]+)/`)

// Source: Create in internal/services/managedidentity/federated_identity_credential_resource.go of hashicorp/terraform-provider-azurerm.
// It takes the subscription from the provider, also in the releases that take the resource group from the identity's id.
var CredentialInOtherSubscription = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-credential-subscription",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The credential's provider is for another subscription than its identity's",
		Doc:      "The azurerm provider ignores the subscription in the identity's id, and looks for the identity in its own. The apply then fails with a 404.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, c := range w.Credentials {
			own := subscriptionInID.FindStringSubmatch(c.Parent.Text)
			if own == nil || c.Subscription.Text == "" || !w.Symbols.Known(own[1]+c.Subscription.Text) || w.Symbols.Matcher().MatchFold(c.Subscription.Text, own[1]) != sym.No {
				continue
			}
			flaws = append(flaws, check.Flaw{In: &c.Meta, Spoils: restsOn(c), Fault: check.Fault{
				At:      c.Origin,
				Related: check.See(c.Subscription.Origin, "the provider's subscription"),
				Message: "the provider of " + c.Address + " is for subscription " + c.Subscription.Text + ", and its identity is in " + own[1],
				Advice:  "give the credential the same provider as its identity",
			}})
		}
		return flaws
	},
}

// restsOn picks the paths that a credential would let in.
func restsOn(c *inventory.Credential) func(*check.Path) bool {
	return func(p *check.Path) bool { return DecisionOf(p).Closest == c }
}

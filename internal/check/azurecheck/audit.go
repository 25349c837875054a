package azurecheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for credentials and role assignments that cannot work, whoever signs in.

// parentsOf maps each credential to the identity in view that it surely is on.
func parentsOf(w *check.World) map[*inventory.Credential]*inventory.Identity {
	parents := map[*inventory.Credential]*inventory.Identity{}
	for _, identity := range w.Identities {
		for _, c := range CredentialsOn(w, identity) {
			parents[c] = identity
		}
	}
	return parents
}

var SubjectImpossible = &check.Rule{
	Rule: kube.SubjectImpossible,
	Audit: func(w *check.World) (flaws []check.Flaw) {
		parents := parentsOf(w)
		for _, c := range w.Credentials {
			isAKS := strings.Contains(c.Issuer.Text, ".oic.prod-aks.")
			if why := kube.ImpossibleSubject(w.Symbols, c.Subject.Text, false); why != nil && (isAKS || kube.MeantForAccount(c.Subject.Text)) {
				flaws = append(flaws, why.Flaw(&c.Meta, parents[c], c.Subject, kube.SubjectForm))
			}
		}
		return flaws
	},
}

var groupInID = lazy.Compile(`(?i)/resourceGroups/([^/]+)/`)

// Source: hashicorp/terraform-provider-azurerm#30860, released in 4.60.0.
var CredentialInOtherGroup = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-credential-resource-group",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The credential names another resource group than its identity's",
		Doc:      "Before 4.60 the azurerm provider takes only the identity's name from parent_id, and looks for it in the credential's resource_group_name.",
		Symptoms: finding.Errors("ParentResourceNotFound: Failed to perform 'write' on resource(s) of type 'userAssignedIdentities/federatedIdentityCredentials'"),
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, c := range w.Credentials {
			group := groupInID.FindStringSubmatch(c.Parent.Text)
			if group == nil || c.Group.Text == "" || c.Unit.Pinned == nil || w.Symbols.Matcher().MatchFold(c.Group.Text, group[1]) != sym.No {
				continue
			}
			ignored := c.Unit.Pinned("azurerm").AtLeast(4, 60, 0)
			if ignored == sym.Yes {
				continue
			}
			f := check.Fault{
				At:       c.Group.Origin,
				Mismatch: &finding.Mismatch{Expected: group[1], Actual: c.Group.Text},
				Message:  "the resource_group_name of " + c.Address + " is " + c.Group.Text + ", and its identity is in " + group[1],
				Advice:   "use the identity's resource_group_name",
			}
			if ignored == sym.Maybe {
				f.Doubt = check.Because("azurerm ignores the argument from 4.60, and its version is not pinned")
			}
			flaws = append(flaws, check.Flaw{Fault: f, In: &c.Meta, Spoils: restsOn(c)})
		}
		return flaws
	},
}

var CredentialGated = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-credential-switched-off",
		Link:     finding.Trust,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "A Terraform variable can switch off an identity's only federated credential",
		Doc: "The credential's count or for_each depends on a variable that the identity's does not. " +
			"When that variable is off, Terraform still creates the identity, but with no federated credential, so no pod can sign in as it. " +
			"Give both resources the same condition.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		credentials := check.Filter(w.Disabled, func(d *inventory.Disabled) bool { return strings.HasSuffix(d.Type, "federated_identity_credential") })
		for _, identity := range w.Disabled {
			own := check.Filter(credentials, func(c *inventory.Disabled) bool {
				return c.Unit == identity.Unit && slices.Contains(c.Refers, identity.Address)
			})
			if identity.Type == "azurerm_user_assigned_identity" && len(own) == 1 {
				flaws = append(flaws, gatedApart(&identity.Meta, &own[0].Meta)...)
			}
		}
		for _, identity := range w.Identities {
			if own := w.TrustedBy(identity); identity.Cloud == inventory.Azure && len(own) == 1 && own[0].Meta.Unit == identity.Unit {
				flaws = append(flaws, gatedApart(&identity.Meta, own[0].Meta)...)
			}
		}
		return flaws
	},
}

// aboutFederation matches the switches that are plainly meant for the credential alone.
var aboutFederation = lazy.Compile(`(?i)federat|oidc|credential|workload|kubernetes|k8s|aks|cluster|github`)

// gatedApart finds a switch that only the credential has. One that is on both is one feature, and any other is another's.
func gatedApart(identity, credential *inventory.Meta) []check.Flaw {
	extra := check.Filter(credential.Gates, func(name string) bool { return !slices.Contains(identity.Gates, name) })
	if len(extra) == 0 || len(extra) == len(credential.Gates) || slices.ContainsFunc(extra, aboutFederation.MatchString) {
		return nil
	}
	return []check.Flaw{{In: credential, Fault: check.Fault{
		At:      credential.Origin,
		Related: check.See(identity.Origin, "the identity"),
		Message: credential.Address + " depends on " + extra[0] + ", and " + identity.Address + " does not, so it can be made with no trust",
		Advice:  "give both the same condition",
	}}}
}

var GrantToOtherID = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-grant-not-to-principal",
		Link:     finding.Permission,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "A role goes to an id that is no principal",
		Doc:      "A role assignment or access policy takes the identity's principal (object) id. Azure refuses its resource id, and finds no principal under its client id.",
		Symptoms: finding.Errors("InvalidPrincipalId", "PrincipalNotFound"),
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, identity := range w.Identities {
			if identity.Cloud != inventory.Azure || len(w.TrustedBy(identity)) == 0 && !w.Claimed(identity) {
				continue
			}
			for _, g := range w.GrantsTo(identity.ResourceID, identity.ID.Text) {
				f := check.Fault{At: g.Principal.Origin, Advice: "use the identity's principal_id; for an application, its service principal's object_id"}
				switch id := g.Principal.Text; {
				case id == "" || strings.Contains(id, sym.Anything) || id == identity.ObjectID:
					continue
				case id == identity.ResourceID:
					f.Message = g.Address + " goes to the resource id of " + identity.Address + ", and not to its principal id"
				case id == identity.ID.Text:
					f.Message = g.Address + " goes to the client id of " + identity.Address + ", and not to its principal id"
					f.Symptom = "PrincipalNotFound"
				default:
					continue
				}
				flaws = append(flaws, check.Flaw{Fault: f, In: &g.Meta, Spoils: func(p *check.Path) bool { return p.Identity == identity }})
			}
		}
		return flaws
	},
}

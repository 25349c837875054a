// Package crosscloud holds the rules that apply to any caller on several clouds, and those that only a real sign-in or a log can set off.
package crosscloud

import (
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

var IdentityNotFound = &check.Rule{
	Rule: &finding.Rule{
		ID:       "identity-not-found",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Only:     finding.WhenLive,
		Title:    "The cloud has no identity with that id",
		Doc:      "The id is another kind of id, belongs to another tenant or project, or names an identity that was deleted and made again. probe reports this too.",
		Symptoms: []finding.Symptom{
			{
				Text: azure.ErrUnknownApplication,
				Means: &finding.Meaning{
					Message: "the tenant has no identity with the client id {ID}",
					Advice:  "use the identity's client id, not its principal id, and see that the tenant is its own",
				},
			},
			{
				Text: gcp.ErrNoAccount,
				Means: &finding.Meaning{
					Fragments: []string{"Gaia id not found"},
					Message:   "there is no Google service account {ID}",
					Advice:    "correct the ServiceAccount's annotation",
				},
			},
			{Text: aws.ErrNotAuthorized},
			{
				Text: "ResourceNotFoundException: The token included in the request has no service account role association for it.",
				Means: &finding.Meaning{
					Fragments: []string{"ResourceNotFoundException"},
					Message:   "no Pod Identity association is for {SUB} any more",
					Advice:    "add the association",
				},
			},
		},
	},
	Check: func(p *check.Path) *check.Fault {
		a, absent := p.Absence(p.Asked.Text)
		if !absent {
			return nil
		}
		f := &check.Fault{
			At:      p.Asked.Origin,
			Doubt:   check.UnprovenIf(a.Doubt != ""),
			Symptom: strings.NewReplacer("<id>", p.Asked.Text, "<email>", p.Asked.Text).Replace(p.Mechanism.ErrNoIdentity),
			Message: a.Where + " has no identity " + p.Asked.Text,
			Advice:  "name the id of an identity that exists, and recreate the pods",
		}
		if a.Doubt != "" {
			f.Message += " (" + a.Doubt + ")"
		}
		return f
	},
}

var IssuerReplaced = &check.Rule{
	Rule: &finding.Rule{
		ID:       "trust-in-replaced-cluster",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The plan replaces the cluster whose issuer a trust names",
		Doc:      "A new cluster has a new issuer. A trust that has the old one written out, or read from another root's state, stops working when the plan is applied.",
		Symptoms: finding.Errors(
			azure.ErrIssuer,
			aws.ErrNoProvider+"<issuer>",
		),
	},
	Survey: func(w *check.World, identity *inventory.Identity) (faults []check.Fault) {
		for _, c := range w.Clusters {
			if c.FormerIssuer == "" {
				continue
			}
			for _, v := range w.Catalog.Cloud(identity.Cloud).Issuers(w, identity) {
				if strings.Contains(w.Symbols.Resolve(v.Text), strings.TrimPrefix(c.FormerIssuer, "https://")) {
					faults = append(faults, check.Fault{
						At:      v.Origin,
						Related: check.See(c.Origin, "the cluster that is replaced"),
						Silent:  true,
						Advice:  "take the issuer from the cluster, and apply this after it",
						Message: identity.Address + " trusts " + c.FormerIssuer + ", the issuer that " + c.Address + " loses when the plan replaces it",
					})
				}
			}
		}
		return faults
	},
}

var TrustAcrossNamespaces = &finding.Rule{
	ID:       "trust-across-namespaces",
	Link:     finding.Trust,
	Severity: finding.Warning,
	Risk:     true,
	Title:    "The trust is open to every namespace",
	Doc:      "The trust does not limit the namespace, so whoever may create a ServiceAccount in any namespace can use the identity.",
}

// OpenToAllNamespaces is the fault of TrustAcrossNamespaces in one value of a trust.
func OpenToAllNamespaces(identity *inventory.Identity, v inventory.Value) check.Fault {
	return check.Fault{
		At:      v.Origin,
		Message: identity.Address + " trusts " + v.Text + ", in any namespace",
		Advice:  "name the namespace and the account",
	}
}

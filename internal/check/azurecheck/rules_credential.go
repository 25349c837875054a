package azurecheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for federated credentials that cannot work, whoever signs in.

var clusterOnly = lazy.Compile(`^https://(kubernetes\.default(\.svc[\w.]*)?|localhost|127\.0\.0\.1)(:\d+)?/?$`)

var IssuerNotPublic = &check.Rule{
	Rule: &finding.Rule{
		ID:       "issuer-not-public",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Title:    "The issuer's address works only inside the cluster",
		Doc:      "Entra fetches the issuer's keys from the internet. A self-managed cluster must publish its discovery document and keys, and give that URL to the API server's --service-account-issuer.",
		Symptoms: finding.Errors(
			"Issuer: 'https://kubernetes.default",
			"assertion issuer 'https://kubernetes.default",
		),
	},
	Survey: func(w *check.World, identity *inventory.Identity) (faults []check.Fault) {
		for _, c := range CredentialsOn(w, identity) {
			if clusterOnly.MatchString(c.Issuer.Text) {
				faults = append(faults, check.Fault{
					At:      c.Issuer.Origin,
					Silent:  true,
					Doubt:   check.UnprovenIf(len(CredentialsOn(w, identity)) > 1),
					Message: c.Address + " trusts " + c.Issuer.Text + ", whose keys Entra cannot fetch",
					Advice:  "publish the cluster's issuer, and name its public URL here and in --service-account-issuer",
				})
			}
		}
		return faults
	},
}

var CredentialLimit = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-credential-limit",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The identity has more federated credentials than Entra allows",
		Doc: "An identity or application takes at most 20 federated credentials, and each pair of issuer and subject only once. " +
			"The apply fails on the first credential that breaks either limit.",
		Symptoms: finding.Errors("Issuer and subject combination already exists for this Managed Identity."),
	},
	Survey: func(w *check.World, identity *inventory.Identity) []check.Fault {
		credentials := slices.DeleteFunc(CredentialsOn(w, identity), func(c *inventory.Credential) bool { return len(c.When) > 0 || c.Doubt != nil })
		for i, c := range credentials {
			if j := slices.IndexFunc(credentials[:i], func(o *inventory.Credential) bool {
				return o.Unit == c.Unit && o.Address != c.Address && w.Symbols.Equal(o.Issuer.Text+" "+o.Subject.Text, c.Issuer.Text+" "+c.Subject.Text) == sym.Yes
			}); j >= 0 {
				return []check.Fault{{
					At:      c.Origin,
					Related: check.See(credentials[j].Origin, "the other"),
					Advice:  "remove one of them",
					Blocks:  true,
					Message: c.Address + " has the same issuer and subject as " + credentials[j].Address,
				}}
			}
		}
		if len(credentials) <= azure.MaxCredentials {
			return nil
		}
		return []check.Fault{{
			At:      credentials[azure.MaxCredentials].Origin,
			Related: check.See(identity.Origin, "the identity"),
			Advice:  "spread the accounts over several identities",
			Message: fmt.Sprintf("%s has %d federated credentials, and the limit is %d", identity.Address, len(credentials), azure.MaxCredentials),
			Silent:  true,
			Blocks:  true,
			Doubt:   check.UnprovenIf(credentials[0].Unit != credentials[azure.MaxCredentials].Unit),
		}}
	},
}

var badCredentialName = lazy.Compile(`^[_-]|[^A-Za-z0-9_-]|^..?$`)

var CredentialName = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-credential-name",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "A federated credential's name is invalid or taken",
		Doc: "A federated credential's name must have 3 to 120 letters, digits, hyphens and underscores. " +
			"Two credentials with the same name on one identity overwrite each other, so only one of their subjects is trusted.",
		Symptoms: finding.Errors("Federated Identity Credential name '<name>' is invalid."),
	},
	Survey: func(w *check.World, identity *inventory.Identity) (faults []check.Fault) {
		byName := map[string]*inventory.Credential{}
		for _, c := range CredentialsOn(w, identity) {
			name := c.Name.Text
			if name == "" || len(c.When) > 0 || c.Doubt != nil || w.Symbols.Placeholder(name) != "" || strings.Contains(name, sym.Anything) {
				continue
			}
			if badCredentialName.MatchString(name) {
				faults = append(faults, check.Fault{
					At:      c.Name.Origin,
					Message: "Azure refuses " + name + " as the name of " + c.Address,
					Advice:  "use 3 to 120 letters, digits, hyphens and underscores",
					Symptom: "Federated Identity Credential name '" + name + "' is invalid.",
					Blocks:  true,
				})
			} else if first := byName[name]; first != nil && first.Unit == c.Unit {
				faults = append(faults, check.Fault{
					At:      c.Name.Origin,
					Related: check.See(first.Name.Origin, "the other"),
					Silent:  true,
					Blocks:  true,
					Advice:  "give each credential of an identity its own name",
					Message: c.Address + " and " + first.Address + " are both named " + name + ", so only one of them can exist",
				})
			}
			byName[name] = c
		}
		return faults
	},
}

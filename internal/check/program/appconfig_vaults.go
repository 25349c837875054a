package program

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The Key Vault references that an App Configuration provider meets in its store.

var referenceWithoutSecret = &check.Rule{Rule: &finding.Rule{
	ID:       "appconfig-reference-without-secret",
	Link:     finding.Client,
	Severity: finding.Error,
	InFiles:  true,
	Title:    "The store holds a Key Vault reference, and the provider has no Secret to write it to",
	Doc:      "The provider resolves every reference that its selectors pick. Without spec.secret it fails, and writes no ConfigMap either.",
	Symptoms: finding.Errors("a Key Vault reference is found in App Configuration, but 'spec.secret' was not configured"),
}}

// vaultReferences lists those in view that the object's selectors surely pick.
func vaultReferences(v *view, o *inventory.Object) []*inventory.Entry {
	store, selectors := azure.NameInURL(o.Spec().Value("endpoint")).Text, o.Spec().Get("configuration", "selectors")
	picks := func(e *inventory.Entry) bool {
		if selectors.Present() == sym.No || len(selectors.Items) == 0 && selectors.Rest() == "" {
			return e.Label.Text == ""
		}
		return slices.ContainsFunc(selectors.Items, func(s *inventory.Node) bool {
			byName := s.Get("snapshotName").Present() == sym.No && s.Get("tagFilters").Present() == sym.No
			return byName && azure.FilterMatches(s.String("keyFilter"), e.Name.Text) && strings.Trim(s.String("labelFilter"), "\x00") == e.Label.Text
		})
	}
	return check.Filter(v.Entries, func(e *inventory.Entry) bool {
		return e.Reference.Text != "" && store != "" && v.Symbols.Matcher().MatchFold(check.LastPart(e.Parent.Text), store) == sym.Yes && picks(e)
	})
}

// secretFaults finds a spec.secret that cannot serve the store's references.
func secretFaults(v *view, o *inventory.Object, references []*inventory.Entry) []check.Fault {
	secret := o.Spec().Get("secret")
	switch {
	case secret.Present() == sym.No && len(references) > 0:
		e := references[0]
		return []check.Fault{{
			Rule:    referenceWithoutSecret,
			Doubt:   check.UnprovenIf(e.Doubt != nil || e.Exists() != sym.Yes),
			At:      o.Spec().Get("endpoint").Origin,
			Related: check.See(e.Reference.Origin, "the reference"),
			Message: "the store's key " + e.Name.Text + " is a Key Vault reference, and " + o.String() + " has no spec.secret",
			Advice:  "add spec.secret, with target.secretName and an auth block of its own; or leave the key out with spec.configuration.selectors",
		}}
	case secret.Present() == sym.Yes && secret.Get("auth").Present() == sym.No:
		return []check.Fault{{
			Rule:    authFieldsInvalid,
			Doubt:   check.Unproven,
			At:      secret.Origin,
			Symptom: azure.ErrManagedIdentity,
			Message: "spec.secret has no auth, and Key Vault references do not inherit spec.auth, so the node's identity is tried",
			Advice:  "repeat the workloadIdentity block under spec.secret.auth",
		}}
	}
	auth := secret.Get("auth")
	hasDefault := !absent(auth.Get("workloadIdentity")) || !absent(auth.Get("managedIdentityClientId")) || !absent(auth.Get("servicePrincipalReference"))
	if unserved := otherVaults(v, secret, references); len(unserved) > 0 && present(auth) && !hasDefault {
		return []check.Fault{{
			Rule:    authFieldsInvalid,
			Doubt:   check.Unproven,
			At:      auth.Origin,
			Related: check.See(unserved[0].Origin, "the reference"),
			Symptom: azure.ErrManagedIdentity,
			Message: "no entry of secret.auth.keyVaults is for vault " + unserved[0].Text + ", which the store refers to, so the node's identity is tried",
			Advice:  "correct the entry's uri, add one, or put a workloadIdentity block directly under spec.secret.auth",
		}}
	}
	return nil
}

// otherVaults names the vaults of the references that have no entry of their own in secret.auth.keyVaults.
func otherVaults(v *view, secret *inventory.Node, references []*inventory.Entry) (names []inventory.Value) {
	var served []inventory.Value
	for _, vault := range secret.Each("auth", "keyVaults") {
		served = append(served, azure.NameInURL(vault.Value("uri")))
	}
	for _, e := range references {
		name := azure.NameInURL(e.Reference)
		same := func(other inventory.Value) bool {
			return v.Symbols.Matcher().MatchFold(other.Text, name.Text) != sym.No
		}
		if strings.HasPrefix(e.Reference.Text, "https://") && !slices.ContainsFunc(served, same) && !slices.ContainsFunc(names, same) {
			names = append(names, name)
		}
	}
	return names
}

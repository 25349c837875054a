package azurecheck

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Decision is Entra's answer to a path's token.
type Decision struct {
	azure.Decision
	// Credentials are those that are, or may be, on the identity.
	Credentials []*inventory.Credential
	// Bound is set under AKS identity bindings, where trust is not a federated credential.
	Bound bool
	// partial is set when the identity is not in view, and so may have other credentials.
	partial bool
}

// Outcome is sure of a refusal only when all that could accept the token is in view.
func (d *Decision) Outcome() check.Outcome {
	out := check.Outcome{Accepted: d.Accepted, Refusal: d.Message}
	if d.Bound || d.partial && d.Accepted != sym.Yes {
		out.Accepted = sym.Maybe
	}
	return out
}

// DecisionOf returns that of a path, which is empty if Entra was not asked.
func DecisionOf(p *check.Path) *Decision {
	if d, ok := p.Decision.(*Decision); ok {
		return d
	}
	return &Decision{}
}

// decide finds the identity that a path asks for, and asks its credentials about the token.
func decide(p *check.Path) *Decision {
	p.FindIdentity()
	d, index := &Decision{partial: p.Identity == nil}, indexOf(p.World)
	d.Credentials = index.on[p.Identity]
	if d.partial {
		d.Credentials = index.orphans[p.Subject()]
	}
	d.Decision = azure.Decide(p.M, p.Token, d.Credentials)
	return d
}

// Parts lists the credentials that were asked in place of an identity that is not in view.
func (d *Decision) Parts() (parts []check.Part) {
	if !d.partial {
		return nil
	}
	for _, c := range d.Credentials {
		parts = append(parts, check.Part{Meta: &c.Meta, Kind: inventory.TrustSetting})
	}
	return parts
}

// Orphans lists the credentials whose identity is not in view, in no order.
func (cloud) Orphans(w *check.World) (all []*inventory.Meta) {
	for _, credentials := range indexOf(w).orphans {
		for _, c := range credentials {
			all = append(all, &c.Meta)
		}
	}
	return all
}

func proveTrust(p *check.Path) check.Verdict {
	d := DecisionOf(p)
	switch c := d.Closest; {
	case d.Bound:
		return check.Unknown("the pod uses an AKS identity binding, which is not followed", check.Input("a look at the cluster's identity bindings and RBAC"))
	case c == nil:
		return p.ProveTrust(nil)
	case p.Identity != nil && !slices.Contains(CredentialsOn(p.World, p.Identity), c):
		return check.Unknown(c.Address+" may be a credential of this identity", p.Settles(check.NeedsIdentity, c.Parent.Text))
	default:
		return p.ProveTrust(&c.Meta, c.Subject.Text, c.Issuer.Text, c.Parent.Text, p.Token.Subject, p.Token.Issuer)
	}
}

// A credentialIndex ties federated credentials to identities.
type credentialIndex struct {
	// on lists those that are, or may be, on each identity.
	on map[*inventory.Identity][]*inventory.Credential
	// orphans are those whose identity is not in view, by subject.
	orphans map[string][]*inventory.Credential
}

func indexOf(w *check.World) *credentialIndex { return check.Kept(w, indexCredentials) }

func isOn(w *check.World, c *inventory.Credential, i *inventory.Identity) sym.Tri {
	return w.Symbols.Matcher().MatchFold(c.Parent.Text, i.ResourceID)
}

func indexCredentials(w *check.World) *credentialIndex {
	identities := check.Filter(w.Identities, func(i *inventory.Identity) bool { return i.Cloud == inventory.Azure })
	byName := sym.NewIndex(w.Symbols, identities, func(i *inventory.Identity) string { return check.LastPart(i.ResourceID) })
	byParent := sym.NewIndex(w.Symbols, w.Credentials, func(c *inventory.Credential) string { return check.LastPart(c.Parent.Text) })
	index := &credentialIndex{on: map[*inventory.Identity][]*inventory.Credential{}, orphans: map[string][]*inventory.Credential{}}
	placed := map[*inventory.Credential]bool{}
	// A credential that surely belongs to an identity of its own unit is no other's.
	owners := map[*inventory.Credential][]*inventory.Identity{}
	for _, c := range w.Credentials {
		owners[c] = check.Filter(byName.Likely(check.LastPart(c.Parent.Text)), func(i *inventory.Identity) bool { return i.Unit == c.Unit && isOn(w, c, i) == sym.Yes })
	}
	for _, identity := range identities {
		for _, c := range byParent.Possible(check.LastPart(identity.ResourceID)) {
			if len(owners[c]) > 0 && c.Unit != identity.Unit {
				continue
			}
			if match := isOn(w, c, identity); match == sym.Yes && c.Unit == identity.Unit || match != sym.No && len(owners[c]) == 0 {
				index.on[identity] = append(index.on[identity], c)
				placed[c] = placed[c] || match == sym.Yes
			}
		}
	}
	for _, c := range w.Credentials {
		if !placed[c] {
			index.orphans[c.Subject.Text] = append(index.orphans[c.Subject.Text], c)
		}
	}
	return index
}

// CredentialsOn lists the credentials that surely are on an identity.
func CredentialsOn(w *check.World, identity *inventory.Identity) []*inventory.Credential {
	return check.Filter(indexOf(w).on[identity], func(c *inventory.Credential) bool { return isOn(w, c, identity) == sym.Yes })
}

func (cloud) Trusted(w *check.World, identity *inventory.Identity) (out []check.Trusted) {
	for _, c := range CredentialsOn(w, identity) {
		out = append(out, check.SpeltOut(&c.Meta, identity, check.SubjectForm, c.Subject)...)
	}
	return out
}

func (cloud) Issuers(w *check.World, identity *inventory.Identity) (out []inventory.Value) {
	for _, c := range CredentialsOn(w, identity) {
		out = append(out, c.Issuer)
	}
	return out
}

func (cloud) Entrances(w *check.World, identity *inventory.Identity) (out []check.Entrance) {
	for _, credential := range CredentialsOn(w, identity) {
		e := check.Entrance{Issuer: credential.Issuer.Text, Subject: credential.Subject.Text, At: credential.Origin}
		e.Kubernetes = w.Symbols.Matcher().Like(inventory.SubjectPrefix+"*", e.Subject) != sym.No
		e.Admits = func(c *inventory.Cluster, namespace, name string) sym.Tri {
			audience := ""
			if len(credential.Audiences) > 0 {
				audience = credential.Audiences[0].Text // a pod may ask for any
			}
			return azure.Decide(w.Symbols.Matcher(), check.AccountToken(c, namespace, name, audience), []*inventory.Credential{credential}).Accepted
		}
		out = append(out, e)
	}
	for _, h := range w.Hosts {
		if slices.ContainsFunc(h.UserAssigned, func(id inventory.Value) bool {
			return w.Symbols.Matcher().MatchFold(id.Text, identity.ResourceID) == sym.Yes
		}) {
			out = append(out, check.Entrance{Issuer: "managed identity", Subject: h.Address, At: h.IdentityAt})
		}
	}
	for _, p := range kube.SignIns(w) {
		if p.Mechanism == AADPodIdentity && p.Identity == identity {
			out = append(out, check.Entrance{Issuer: "AAD Pod Identity", Subject: p.Object.String(), At: Of(p).PodIdentity.Label.Origin})
		}
	}
	return out
}

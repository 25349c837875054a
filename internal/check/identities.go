package check

import (
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// An identityIndex keeps the work for one path from growing with the inventory.
type identityIndex struct {
	identities *sym.Index[*inventory.Identity]
	byOtherID  map[string]*inventory.Identity
	// hasID holds the id of every identity.
	hasID     map[string]bool
	trusted   []Trusted
	subjects  *sym.Index[Trusted]
	bySubject map[string][]Trusted
	trustedBy map[*inventory.Identity][]Trusted
	// claimed holds the identities that some path names.
	claimed map[*inventory.Identity]bool

	// These are made on first use.
	holders   *sym.Index[*inventory.Grant]
	unclaimed []*inventory.Identity
}

func (w *World) indexIdentities() {
	t := w.Symbols
	w.claimed = map[*inventory.Identity]bool{}
	w.identities = sym.NewIndex(t, w.Identities, func(i *inventory.Identity) string { return ShortName(t.Resolve(i.ID.Text)) })
	w.byOtherID = map[string]*inventory.Identity{}
	w.hasID = map[string]bool{}
	for _, i := range slices.Backward(w.Identities) {
		w.hasID[t.Resolve(i.ID.Text)] = true
		for _, id := range []string{i.ObjectID, i.ResourceID, i.Name.Text, i.Account} {
			w.byOtherID[string(i.Cloud)+t.Resolve(id)] = i
		}
	}
	w.trustedBy = map[*inventory.Identity][]Trusted{}
	for _, i := range w.Identities {
		w.trustedBy[i] = w.Catalog.Cloud(i.Cloud).Trusted(w, i)
		w.trusted = append(w.trusted, w.trustedBy[i]...)
	}
	w.bySubject = map[string][]Trusted{}
	for _, trusted := range w.trusted {
		w.bySubject[trusted.Subject()] = append(w.bySubject[trusted.Subject()], trusted)
	}
	w.subjects = sym.NewIndex(t, w.trusted, Trusted.Subject)
}

// WithOtherID returns an identity whose principal id, resource id, name or tenant is this text, or nil.
func (w *World) WithOtherID(cloud inventory.Cloud, text string) *inventory.Identity {
	return w.byOtherID[string(cloud)+w.Symbols.Resolve(text)]
}

// GrantsTo lists the grants that may be held under one of these ids.
func (w *World) GrantsTo(ids ...string) (out []*inventory.Grant) {
	if w.holders == nil {
		w.holders = sym.NewIndex(w.Symbols, w.Grants, func(g *inventory.Grant) string {
			if g.OnResource {
				return sym.Anything
			}
			return g.Principal.Text
		})
	}
	for _, id := range ids {
		for _, g := range w.holders.Possible(id) {
			if !slices.Contains(out, g) {
				out = append(out, g)
			}
		}
	}
	return out
}

// AllTrusted lists the accounts that any trust spells out.
func (w *World) AllTrusted() []Trusted { return w.trusted }

// TrustedBy lists the accounts that an identity's trust spells out.
func (w *World) TrustedBy(identity *inventory.Identity) []Trusted { return w.trustedBy[identity] }

// Trusting lists the trusts that spell out exactly this subject.
func (w *World) Trusting(subject string) []Trusted {
	return slices.Clip(w.bySubject[subject])
}

// MayTrust lists the trusts that may spell out this subject.
func (w *World) MayTrust(subject string) []Trusted { return w.subjects.Possible(subject) }

// Claim records that a path names an identity.
func (w *World) Claim(identity *inventory.Identity) { w.claimed[identity] = true }

// Claimed reports whether some path names an identity.
func (w *World) Claimed(identity *inventory.Identity) bool { return w.claimed[identity] }

// Unclaimed lists the identities that no path names. Call it only once all paths have been added.
func (w *World) Unclaimed() []*inventory.Identity {
	if w.unclaimed == nil {
		w.unclaimed = Filter(w.Identities, func(i *inventory.Identity) bool { return !w.claimed[i] })
	}
	return w.unclaimed
}

// FindIdentity ties what the path asks for to an identity in view: by its id, or failing that by whom it trusts.
func (p *Path) FindIdentity() {
	w := p.World
	matches := func(want sym.Tri) func(*inventory.Identity) bool {
		return func(i *inventory.Identity) bool {
			return i.Cloud == p.Cloud && (p.Asked.Text == "" && want == sym.Maybe || p.Asked.Text != "" && p.M.Fork().Match(i.ID.Text, p.Asked.Text) == want)
		}
	}
	name := ShortName(p.M.Resolve(p.Asked.Text))
	likely := w.identities.Likely(name)
	// Many roots may repeat a name, so the cheap steps come first and the others are taken only if needed.
	exactly := func() []*inventory.Identity {
		if own := p.ownIdentity(likely, matches(sym.Yes)); own != nil {
			return []*inventory.Identity{own}
		}
		return Filter(likely, matches(sym.Yes))
	}
	possibly := func() []*inventory.Identity {
		if !p.Mechanism.Cloud.Terms().NamedIDs {
			return nil
		}
		return Filter(likely, func(i *inventory.Identity) bool {
			return p.M.Fork().Match(ShortName(i.ID.Text), name) == sym.Yes && matches(sym.Maybe)(i)
		})
	}
	bySubject := func() []*inventory.Identity {
		var trusting []*inventory.Identity
		for _, t := range w.subjects.Likely(p.Subject()) {
			if !t.Wild && p.M.Fork().Match(t.Subject(), p.Subject()) == sym.Yes {
				trusting = append(trusting, t.Identity)
			}
		}
		return Filter(slices.Compact(trusting), matches(sym.Maybe))
	}
	for _, step := range []struct {
		join Join
		find func() []*inventory.Identity
	}{{Exactly, exactly}, {Possibly, possibly}, {BySubject, bySubject}} {
		found := step.find()
		if len(found) == 0 {
			continue
		}
		if declared := Filter(found, func(i *inventory.Identity) bool { return i.Declared }); len(declared) > 0 {
			found = declared
		}
		if same := Filter(found, func(i *inventory.Identity) bool { return p.M.Equal(i.ID.Text, p.Asked.Text) == sym.Yes }); len(same) > 0 {
			found = same
		}
		// Environments often repeat a name. If several remain, only the one beside the cluster is taken.
		// An id that is surely another environment's identity is still that one.
		if step.join != Exactly || len(found) > 1 || !p.M.Known(name) && p.M.Equal(found[0].ID.Text, p.Asked.Text) != sym.Yes {
			found = inventory.Nearest(p.Caller.Site().Owner.Unit, found, func(i *inventory.Identity) *inventory.Meta { return &i.Meta })
		}
		if len(found) > 1 && p.Cluster != nil && step.join == Exactly {
			found = Filter(found, func(i *inventory.Identity) bool { return i.Unit == p.Cluster.Unit })
		}
		if len(found) == 1 {
			p.Identity = found[0]
			p.Join = step.join
			if step.join == Exactly {
				p.M.Match(p.Identity.ID.Text, p.Asked.Text)
			}
		}
		return
	}
}

// ownIdentity returns the one match among those declared nearest to the caller, if no other identity could be preferred to it.
func (p *Path) ownIdentity(likely []*inventory.Identity, matches func(*inventory.Identity) bool) *inventory.Identity {
	declared := Filter(likely, func(i *inventory.Identity) bool { return i.Declared })
	own := Filter(inventory.Nearest(p.Caller.Site().Owner.Unit, declared, func(i *inventory.Identity) *inventory.Meta { return &i.Meta }), matches)
	if len(own) != 1 {
		return nil
	}
	if p.M.Equal(own[0].ID.Text, p.Asked.Text) != sym.Yes && p.World.hasID[p.M.Resolve(p.Asked.Text)] {
		return nil
	}
	return own[0]
}

// ReferToID is a Terraform expression for what a caller names an identity by.
func (w *World) ReferToID(identity *inventory.Identity) string {
	return w.Catalog.Cloud(identity.Cloud).Terms().ReferToID(identity)
}

// ReferToIssuer is a Terraform expression for a cluster's issuer.
func (w *World) ReferToIssuer(c *inventory.Cluster) string {
	return w.Catalog.Cloud(c.Cloud).Terms().ReferToIssuer(c)
}

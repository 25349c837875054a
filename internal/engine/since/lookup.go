package since

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// What is left, after the change, of the parts of an earlier path.

// worlds lists those in which an earlier path would now be.
func (c *comparison) worlds(was *end) []*check.World {
	return check.Filter(c.after.Worlds, func(w *check.World) bool { return w.Environment == "" || w.Environment == was.Environment })
}

// object finds a workload or an account in the path's own scope and environment.
func (c *comparison) object(was *end, ref finding.Ref) *inventory.Object {
	for _, w := range c.worlds(was) {
		for _, o := range w.Objects {
			isIt := o.Kind == cmp.Or(ref.Kind, "ServiceAccount") && !o.Patch && w.Symbols.Show(o.Name.Text) == ref.Name && w.Symbols.Show(o.Namespace.Text) == ref.Namespace
			if isIt && o.Unit.Dir == was.Scope && cmp.Or(w.Environment, o.Unit.Label()) == was.Environment {
				return o
			}
		}
	}
	return nil
}

// hasAccountNamed reports whether any account in view could be the one that a path names.
func (c *comparison) hasAccountNamed(now *end) bool {
	w := now.from.World
	return slices.ContainsFunc(w.OfKind("", "ServiceAccount"), func(o *inventory.Object) bool {
		return w.Symbols.Equal(inventory.Subject(o.Namespace.Text, o.Name.Text), now.from.Subject()) != sym.No && !o.Unit.Apart(now.from.Caller.Site().Workload.Unit)
	})
}

// isFromChart reports whether an earlier path's account was one that a release made.
func isFromChart(was *end) bool {
	account := was.from.Caller.Site().Account
	return slices.ContainsFunc(was.from.World.OfKind("", "ServiceAccount"), func(o *inventory.Object) bool { return &o.Meta == account && o.Release != nil })
}

// identity finds the path's identity by its address.
func (c *comparison) identity(was *end) *inventory.Identity {
	_, identity := c.identityIn(was)
	return identity
}

func (c *comparison) identityIn(was *end) (*check.World, *inventory.Identity) {
	for _, w := range c.worlds(was) {
		for _, i := range w.Identities {
			if w.Symbols.Show(i.Address) == was.Identity && (was.from == nil || was.from.Identity == nil || sameUnit(was.from.Identity.Unit, i.Unit)) {
				return w, i
			}
		}
	}
	return nil, nil
}

func sameUnit(a, b *inventory.Unit) bool { return a.Dir == b.Dir && a.Label() == b.Label() }

// stillTrusts reports whether the path's identity is there, and has a way in for the path's account or is trusted by an association alone.
func (c *comparison) stillTrusts(was *end) bool {
	w, identity := c.identityIn(was)
	if identity == nil {
		return false
	}
	trusted := w.TrustedBy(identity)
	if was.from != nil && len(trusted)+len(was.from.World.TrustedBy(was.from.Identity)) == 0 {
		return true
	}
	return slices.ContainsFunc(trusted, func(t check.Trusted) bool {
		return w.Symbols.Matcher().Like(w.Symbols.Show(t.Subject()), inventory.Subject(was.account().Namespace, was.account().Name)) == sym.Yes
	})
}

// mayStillJoin reports whether an identity's id and trust have unknown parts that could be what a path needs. It may be nil.
func (c *comparison) mayStillJoin(now *end, identity *inventory.Identity) bool {
	if identity == nil || now.from == nil {
		return false
	}
	p := now.from
	if p.Mechanism.Cloud.Terms().NamedIDs && p.Asked.Text != "" {
		return p.M.Equal(identity.ID.Text, p.Asked.Text) != sym.No
	}
	return slices.ContainsFunc(p.World.TrustedBy(identity), func(t check.Trusted) bool { return p.M.Equal(t.Subject(), p.Subject()) == sym.Maybe })
}

// hasTwin reports whether another path now stands for the account of a lone trust.
func (c *comparison) hasTwin(was *end) bool {
	return slices.ContainsFunc(c.pairs, func(p *pair) bool {
		return p.now != nil && p.now.account() == was.account() && (p.was == nil || !p.now.lone && p.now.Identity == was.Identity)
	})
}

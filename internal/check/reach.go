package check

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Reach is one thing that a grant gives to an identity, or takes from it.
type Reach struct {
	// One of Action and Role is set. A role or managed policy of the cloud's own, or one that is not in view, is not taken apart.
	Action, Role string
	Resource     string
	// NotAction and NotResource turn Action and Resource into lists, with commas, of all that is left out.
	NotAction, NotResource bool
	Effect                 Effect
	// Conditional is set when it hangs on a condition, or on something that is not known.
	Conditional bool
	// Refused is set when the row stands for a whole policy that the cloud would refuse, so that what it gives is not known.
	Refused bool
	// Grant is nil for a boundary.
	Grant *inventory.Grant
	At    inventory.Origin
	// Via lists the identities that are assumed on the way, in order. The last one holds the grant.
	Via []*inventory.Identity
}

// An Effect is what a Reach does.
type Effect string

// The effects.
const (
	Allow Effect = "allow"
	Deny  Effect = "deny"
	// Limit is a permissions boundary, which Role names.
	Limit Effect = "limit"
)

// A Hop is a way from one identity to another.
type Hop struct {
	To      *inventory.Identity
	Allowed sym.Tri
	// At is the trust or binding that lets it in.
	At inventory.Origin
}

// PathOf makes a path with no caller, through which to ask about an identity alone. It is not one of the world's paths.
func (w *World) PathOf(identity *inventory.Identity) *Path {
	p := w.NewPath(identity.Cloud)
	p.Identity = identity
	p.Join = Exactly
	p.Asked.Value = identity.ID
	return p
}

// actingAs is PathOf for an identity that the path has reached through a chain.
func (p *Path) actingAs(identity *inventory.Identity) *Path {
	q := p.World.PathOf(identity)
	q.Start = p
	return q
}

// HasPrincipal reports whether it is known whom grants must go to: an identity in view, or a caller that is itself the principal.
func (p *Path) HasPrincipal() bool {
	return p.Identity != nil || p.Mechanism != nil && !p.Mechanism.Federated && p.Member != ""
}

// A Chain is a way from a path's identity to another, through any number of hops.
type Chain struct {
	// Via ends with the identity that is reached.
	Via     []*inventory.Identity
	Allowed sym.Tri
	// At is the last hop's.
	At inventory.Origin
}

// End is the identity that is reached.
func (c Chain) End() *inventory.Identity { return c.Via[len(c.Via)-1] }

// Chains lists each identity that the path's own can come to act as, once, by its surest and then its shortest way.
func (p *Path) Chains() (found []Chain) {
	if !p.HasPrincipal() {
		return nil
	}
	cloud := p.World.Catalog.Cloud(p.Cloud)
	for queue := []Chain{{Allowed: sym.Yes}}; len(queue) > 0; queue = queue[1:] {
		from, at := queue[0], p
		if len(from.Via) > 0 {
			at = p.actingAs(from.End())
		}
		for _, hop := range cloud.Hops(at) {
			next := Chain{Via: append(slices.Clip(from.Via), hop.To), Allowed: from.Allowed.And(hop.Allowed), At: hop.At}
			switch i := slices.IndexFunc(found, func(c Chain) bool { return c.End() == hop.To }); {
			case hop.To == p.Identity || i >= 0 && found[i].Allowed >= next.Allowed:
				continue
			case i >= 0:
				found[i] = next
			default:
				found = append(found, next)
			}
			queue = append(queue, next)
		}
	}
	return found
}

// Reach lists all that the path's identity is given or denied, and then the same for each identity that it can act as.
func (p *Path) Reach() []Reach {
	if !p.HasPrincipal() {
		return nil
	}
	cloud := p.World.Catalog.Cloud(p.Cloud)
	rows := cloud.Reaches(p)
	for _, chain := range p.Chains() {
		for _, row := range cloud.Reaches(p.actingAs(chain.End())) {
			row.Via = slices.Concat(chain.Via, row.Via)
			row.Conditional = row.Conditional || chain.Allowed != sym.Yes
			rows = append(rows, row)
		}
	}
	return rows
}

// UnreadGrants says why an identity may have grants that are not in view, and what would settle that. It returns "" if all were read.
func (p *Path) UnreadGrants(identity *inventory.Identity) (string, Need) {
	if g := p.Denial(inventory.HidesGrants); g != nil {
		return g.What + " could not be read", Input(g.Needs)
	}
	switch {
	case identity == nil:
		return "its grants may be made where it is not declared", Input("the account's other grants, in view")
	case !identity.Declared:
		return identity.Address + " is only looked up, so its grants may be elsewhere", NeedsIdentity
	case identity.MoreGrants != "":
		return "the permissions from " + identity.MoreGrants + " are not read", Files("the module's source (terraform init)")
	}
	if g := p.Hidden(inventory.HidesGrants, &identity.Meta, identity.ObjectID, identity.Name.Text, identity.ID.Text); g != nil {
		return g.What + " was not read, and may grant it", Input(cmp.Or(g.Needs, "a look at "+g.What))
	}
	return "", Need{}
}

// Settle gives a permission its Answer, once all grants of the identity that makes the call have been weighed.
func (p *Path) Settle(a *Permission, identity *inventory.Identity) *Permission {
	a.Answer = a.Allowed
	doubt := func(text string, need Need) {
		a.Answer = sym.Maybe
		a.Doubt = text
		a.Needs = need
	}
	var guess *inventory.Doubt
	if identity != nil {
		guess = identity.Doubt
	}
	switch {
	case a.Allowed == sym.Yes:
		guess = cmp.Or(guess, a.By.Doubt)
	case a.Refused != nil && a.Refused.Grant != nil:
		guess = cmp.Or(guess, a.Refused.Grant.Doubt)
	}
	unread, need := p.UnreadGrants(identity)
	switch {
	case a.Allowed == sym.Maybe:
		a.Needs = p.Settles(cmp.Or(a.Needs, Input("the identity's other grants, in view")), a.Open...)
	case a.Allowed == sym.No && unread != "" && a.Refused == nil:
		doubt(unread, need)
	case identity != nil && identity == p.Identity && p.Join == BySubject:
		doubt("it is not known that "+identity.Address+" is the identity that the workload names", p.NeedsForID())
	case guess != nil:
		doubt(guess.Reason, ends(guess))
	}
	return a
}

// Given lists the identity, or else the workload that is itself the principal, and then the workload.
func (p *Path) Given() (metas []*inventory.Meta) {
	if p.Identity != nil {
		metas = append(metas, &p.Identity.Meta)
	}
	if p.Caller != nil {
		metas = append(metas, p.Caller.Site().Owner)
	}
	return metas
}

// Home is the unit near which the principal's grants are looked for.
func (p *Path) Home() *inventory.Unit { return p.Given()[0].Unit }

// Meant picks the one resource that the principal would use among namesakes: the nearest, and a declared one first. It may return nil.
func (p *Path) Meant(found []*inventory.Resource) *inventory.Resource {
	if declared := Filter(found, func(r *inventory.Resource) bool { return r.Declared }); len(declared) > 0 {
		found = declared
	}
	return cmp.Or(First(inventory.Nearest(p.Home(), found, func(r *inventory.Resource) *inventory.Meta { return &r.Meta })), First(found))
}

// RoleCalled returns the definition in view that a grant means by a name or an id, or nil if there is none or several.
func (p *Path) RoleCalled(g *inventory.Grant, name string) *inventory.RoleDefinition {
	found := Filter(p.World.Roles, func(d *inventory.RoleDefinition) bool {
		return d.Cloud == g.Cloud && slices.ContainsFunc(d.Names, func(own string) bool { return own != "" && p.M.Fork().MatchFold(own, name) == sym.Yes })
	})
	if found = inventory.Nearest(g.Unit, found, func(d *inventory.RoleDefinition) *inventory.Meta { return &d.Meta }); len(found) != 1 {
		return nil
	}
	return found[0]
}

// Each gives a copy of a row for each action.
func (r Reach) Each(actions []inventory.Value) (rows []Reach) {
	for _, action := range actions {
		row := r
		row.Action = action.Text
		row.At = inventory.FirstOf(action.Origin, r.At)
		rows = append(rows, row)
	}
	return rows
}

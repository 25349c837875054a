// Package check joins an inventory into paths, and judges them. It does no I/O, and names no cloud.
//
// A path is cut at the token. A Caller gets a token to a program, and proves the serviceaccount,
// injection and client links. A Cloud judges the token, and proves issuer, trust and permission.
//
// A link is ok only when a proof shows it, and broken only when a rule reports an error.
// So a fault that no rule knows leaves a link unknown, never ok.
package check

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Mechanism is one way of signing in.
type Mechanism struct {
	// ID is its name in the JSON report.
	ID    string
	Cloud Cloud
	// Federated is set when an identity's trust decides on the caller. That trust is judged only once the links before it hold.
	Federated bool
	// ErrNoIdentity is the cloud's answer when the identity does not exist. <id> or <email> stands for it.
	ErrNoIdentity string
}

// Join says how the identity in view was tied to what the workload names.
type Join uint8

// The joins, weakest first.
const (
	// BySubject means only that the identity trusts this account; the id that is named may be another's.
	BySubject Join = iota
	// Possibly means that the id fits the identity's, of which a part is not known.
	Possibly
	Exactly
)

// A Path is one sign-in with all that the cloud's side needs of it. It holds facts and no verdicts.
type Path struct {
	// Start is the path whose chain has led to this one's identity. It is nil for most.
	Start *Path

	World *World
	// M compares this path's strings, and remembers what it assumed.
	M      *sym.Matcher
	Cloud  inventory.Cloud
	Caller Caller
	// Mechanism is nil until the path has been followed.
	Mechanism *Mechanism
	// TrustOnly marks a path that is known only from a trust or an association.
	TrustOnly bool

	// Cluster issues the token. It is nil when it is not known, and ClusterNeeds then says what would settle it.
	Cluster      *inventory.Cluster
	ClusterNeeds Need
	// Alternatives are the same path on the other clusters that it may be deployed to.
	Alternatives []*Path

	Token inventory.Token
	// AudienceAt is where the user chose the token's audience, or nil if it is the usual one.
	AudienceAt inventory.Origin
	// Member is how a trust spells the caller, where that is not its subject.
	Member string

	// Asked is the id that is asked for, under the name of the setting that holds it.
	Asked inventory.Var
	// Implicit names who the caller is when it asks for no id. It may be empty.
	Implicit string
	// Identity is the one in view that Asked means, or nil.
	Identity *inventory.Identity
	Join     Join
	// Default is the path as it would be if no variable overrode the id that the caller is given, or nil.
	Default *Path
	// Decision is nil unless a trust has been asked.
	Decision Decision

	Needs []Access
	// Faults are those of the caller's own settings. With Stopped, they keep it from trying at all.
	Faults      []Fault
	Stopped     bool
	Assumptions []string
}

// Fork copies a path, so that what the copy learns or assumes is its own. It needs a Caller of its own too.
func (p *Path) Fork() *Path {
	q := *p
	q.M = p.M.Fork()
	q.Assumptions = slices.Clip(p.Assumptions)
	q.Needs = slices.Clip(p.Needs)
	q.Faults = slices.Clip(p.Faults)
	return &q
}

// Subject is the sub claim of the caller's token.
func (p *Path) Subject() string { return p.Caller.Subject() }

// Names is the path with only its scope, cloud, workload, account and dependents, which needs no judging.
func (p *Path) Names() finding.Path { return p.Caller.Names() }

// Accepted reports whether the identity's trust accepts the path's token.
func (p *Path) Accepted() sym.Tri {
	if p.Decision == nil {
		return sym.Maybe
	}
	return p.Decision.Outcome().Accepted
}

// Refusal is the cloud's own error for the token, or "".
func (p *Path) Refusal() string {
	if p.Decision == nil {
		return ""
	}
	return p.Decision.Outcome().Refusal
}

// IdentityName is the identity's address if it is in view, and else what the caller names.
func (p *Path) IdentityName() string {
	if p.Identity != nil {
		return p.Identity.Address
	}
	return cmp.Or(p.Asked.Text, p.Implicit)
}

// Native reports whether the path's cluster is in view and is of the path's own cloud.
func (p *Path) Native() bool { return p.Cluster != nil && p.Cluster.Cloud == p.Cloud }

// OnLive reports whether the path runs on a cluster that was read.
func (p *Path) OnLive() bool { return p.World.Live != nil && p.Cluster == p.World.Live.Cluster }

// Denial returns a live read that failed and that hides something of these kinds from the path, or nil.
func (p *Path) Denial(kinds inventory.Hides) *inventory.Gap {
	var general *inventory.Gap
	for _, g := range p.World.denials {
		switch {
		case g.Hides&kinds == 0 || g.Cloud != "" && g.Cloud != p.Cloud:
		case g.Inputs == nil && general == nil:
			general = g
		case g.Inputs != nil && g.Refers(p.M.Resolve(p.Asked.Text)):
			return g
		}
	}
	return general
}

// Hidden returns a gap that may hold something of this kind for an owner, or nil.
// A gap counts if it is as near to the owner as the caller is. handles are the owner's names and ids.
func (p *Path) Hidden(kind inventory.Hides, owner *inventory.Meta, handles ...string) *inventory.Gap {
	if p.Caller == nil {
		return p.World.Hidden(kind, owner.Unit, owner.Unit, handles)
	}
	return p.World.Hidden(kind, owner.Unit, p.Caller.Site().Workload.Unit, handles)
}

// ClusterGap is something unread that could change the cluster or install on it.
func (p *Path) ClusterGap() *inventory.Gap {
	c := p.Cluster
	if g := p.Hidden(inventory.HidesCluster, &c.Meta, c.Name.Text, c.ID); g != nil {
		return g
	}
	return p.Hidden(inventory.HidesObjects, &c.Meta)
}

// Absence returns the answer of a live cluster or cloud that an account or identity does not exist.
func (p *Path) Absence(what string) (inventory.Absence, bool) {
	if !p.OnLive() || what == "" {
		return inventory.Absence{}, false
	}
	a, absent := p.World.Live.Absent[what]
	return a, absent
}

// Origins lists where the names that tie a path together are written, and then its parts.
func (p *Path) Origins() []inventory.Origin {
	origins := []inventory.Origin{p.Asked.Origin}
	if written, ok := p.Caller.(Written); ok {
		origins = append(origins, written.WrittenAt()...)
	}
	if i := p.Identity; i != nil {
		origins = append(origins, i.ID.Origin, i.Name.Origin)
		for _, t := range p.World.TrustedBy(i) {
			origins = append(origins, t.Name.Origin, t.Namespace.Origin, t.Meta.Origin)
		}
		for _, issuer := range p.Mechanism.Cloud.Issuers(p.World, i) {
			origins = append(origins, issuer.Origin)
		}
	}
	for _, m := range restsOn(p, finding.Trust) {
		if m != nil {
			origins = append(origins, m.Origin)
		}
	}
	if c := p.Cluster; c != nil {
		origins = append(origins, c.HasIssuer.Value.Origin, c.Webhook.Value.Origin)
	}
	return origins
}

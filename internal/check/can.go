package check

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file answers what a workload can do: by its own identity, and by any that it can act as from there.

// A Handover is a Decision after which the caller gets another identity's credentials, and not those of its own.
type Handover interface {
	// Next is nil when there is no such identity in view.
	Next() *Hop
}

// An Onward is a Cloud whose grants can name identities to act as that are not in view.
type Onward interface {
	LeadsOut(*Path) []inventory.Value
}

func (p *Path) handover() *Hop {
	if d, ok := p.Decision.(Handover); ok {
		return d.Next()
	}
	return nil
}

// Ways is Chains, with the identity that the caller is handed over to in front of each, and as one of its own.
func (p *Path) Ways() []Chain {
	chains, first := p.Chains(), p.handover()
	if first == nil {
		return chains
	}
	ways := []Chain{{Via: []*inventory.Identity{first.To}, Allowed: first.Allowed, At: first.At}}
	for _, c := range chains {
		ways = append(ways, Chain{Via: slices.Concat(ways[0].Via, c.Via), Allowed: c.Allowed.And(first.Allowed), At: c.At})
	}
	return ways
}

// can is Allows for the path's identity or, failing that, for the best of those that it can act as. via leads to that one.
// It returns nil if the identity is not in view.
func (p *Path) can(need Access) (a *Permission, via []*inventory.Identity) {
	cloud := p.World.Catalog.Cloud(p.Cloud)
	a = cloud.Allows(p, need)
	if a == nil {
		return nil, nil
	}
	first, reached := p.handover(), []*Path{p}
	if first != nil {
		via = []*inventory.Identity{first.To}
	}
	if a.Answer == sym.Yes {
		return a, via
	}
	for _, chain := range p.Ways() {
		if first != nil && chain.End() == first.To {
			continue
		}
		end := p.actingAs(chain.End())
		reached = append(reached, end)
		other := cloud.Allows(end, need)
		if other.Answer == sym.Yes && chain.Allowed != sym.Yes {
			other.Answer = sym.Maybe
			other.At = chain.At
			other.Statement = ""
			other.Doubt = chain.End().Address + " may do that, and it is not known that it can act as that identity"
			other.Needs = Input("a look at who may act as " + chain.End().Address)
		}
		if other.Answer > a.Answer {
			other.Assumptions = append(other.Assumptions, end.M.Assumptions()...)
			a, via = other, chain.Via
		}
	}
	if onward, ok := cloud.(Onward); ok && a.Answer == sym.No && a.Refused == nil {
		for _, from := range reached {
			if out := onward.LeadsOut(from); len(out) > 0 {
				a.Answer = sym.Maybe
				a.At = out[0].Origin
				a.Statement = ""
				a.Beyond = true
				a.Doubt = "no grant in view allows it, but it may act as " + out[0].Text + ", which is not in view"
				a.Needs = AddToPaths("the Terraform that declares " + out[0].Text)
				break
			}
		}
	}
	return a, via
}

// A signIn is how far a path's first five links hold.
type signIn struct {
	finding.Holder
	// broken is the first link that is, and unproven the first that is unknown. Either may be nil.
	broken, unproven *finding.Verdict
}

func (p *Path) signIn() signIn {
	summary := p.Summary()
	s := signIn{Holder: finding.Holder{
		Environment: cmp.Or(p.World.Environment, summary.Environment), Scope: summary.Scope, Cloud: summary.Cloud,
		Workload: summary.Workload, ServiceAccount: summary.ServiceAccount, Identity: summary.Identity,
	}}
	for _, v := range summary.Links {
		switch {
		case v.Link == finding.Permission:
		case v.Status == finding.Broken:
			s.broken = cmp.Or(s.broken, &v)
		case v.Status == finding.Unknown:
			s.unproven = cmp.Or(s.unproven, &v)
		}
	}
	return s
}

func (s signIn) failure() string {
	return "it cannot sign in, since its " + string(s.broken.Link) + " link is broken: " + s.broken.Detail
}

func (p *Path) addresses(identities []*inventory.Identity) []string {
	out := []string{}
	for _, i := range identities {
		out = append(out, p.M.Show(i.Address))
	}
	return out
}

func locationOf(origins ...inventory.Origin) *finding.Location {
	if at := inventory.Locate(origins...).At; at.Known() {
		return new(finding.At(at))
	}
	return nil
}

var answers = map[sym.Tri]finding.Answer{sym.Yes: finding.Yes, sym.No: finding.No, sym.Maybe: finding.Undecided}

// RuleOn says whether the path's workload can do something. One that surely cannot sign in can do nothing.
func (p *Path) RuleOn(need Access) finding.Ruling {
	asking := p.Fork()
	s := p.signIn()
	r := finding.Ruling{Holder: s.Holder, Answer: finding.Undecided, Via: []string{}, Assumptions: []string{}}
	a, via := asking.can(need)
	switch {
	case s.broken != nil && (a == nil || a.Answer != sym.No):
		r.Answer = finding.No
		faults := merge(p).faults
		r.Reason = s.failure()
		r.Fix = "mend that link, as idpath check says"
		if i := slices.IndexFunc(faults, Fault.IsError); i >= 0 {
			r.Location = locationOf(faults[i].At)
		}
		return r
	case a == nil:
		r.Reason = "its identity's grants are not in view"
		r.Needs = NeedsIdentity.Text
		if g := p.Denial(inventory.HidesIdentities); g != nil {
			r.Needs = p.M.Show(g.Needs)
		}
		return r
	}
	r.Answer = answers[a.Answer]
	r.Via = p.addresses(via)
	r.Statement = a.Statement
	r.Location = locationOf(a.At)
	switch {
	case a.Answer == sym.Yes:
		r.Reason = a.By.Address + " allows it"
	case a.Refused != nil:
		r.Reason = a.Refused.Why
		r.Location = locationOf(a.Refused.At)
		r.Fix = a.Advice
	case a.Answer == sym.No || a.Allowed == sym.No:
		r.Reason = "no grant in view allows it"
		r.Fix = a.Advice
		if a.Nearest != nil {
			r.Reason += "; " + a.Nearest.Why
			r.Location = locationOf(a.Nearest.At)
			if r.Statement == "" {
				r.Statement = InWords(a.Nearest.Grant)
			}
		}
		r.Location = cmp.Or(r.Location, locationOf(p.Given()[0].Origin))
	}
	if a.Answer == sym.Maybe {
		r.Needs = a.Needs.Text
		if doubt := cmp.Or(a.Doubt, "a grant may allow it"); r.Reason == "" || a.Beyond {
			r.Reason = doubt
			r.Location = locationOf(a.At)
		} else {
			r.Reason += "; but " + doubt
		}
	}
	assumptions := slices.Concat(a.Assumptions, asking.M.Assumptions())
	if s.unproven != nil && a.Answer == sym.Yes {
		assumptions = append(assumptions, "it signs in, though its "+string(s.unproven.Link)+" link is unknown")
	}
	for _, text := range assumptions {
		text = p.M.Show(text)
		if !slices.Contains(r.Assumptions, text) {
			r.Assumptions = append(r.Assumptions, text)
		}
	}
	for _, text := range []*string{&r.Reason, &r.Statement, &r.Needs, &r.Fix} {
		*text = p.M.Show(*text)
	}
	return r
}

// Holdings lists all that the path's workload is given or denied.
func (p *Path) Holdings() finding.Holdings {
	s := p.signIn()
	out := finding.Holdings{Holder: s.Holder, Access: []finding.Holding{}, Incomplete: []string{}}
	if s.broken != nil {
		out.Broken = s.failure()
	}
	for _, r := range p.Reach() {
		h := finding.Holding{
			Effect: string(r.Effect), Action: p.M.Show(r.Action), Role: p.M.Show(r.Role), Resource: p.M.Show(r.Resource),
			NotAction: r.NotAction, NotResource: r.NotResource, Conditional: r.Conditional, Via: p.addresses(r.Via),
			Location: finding.At(inventory.Locate(r.At).At),
		}
		out.Access = append(out.Access, h)
	}
	if !p.HasPrincipal() {
		out.Incomplete = append(out.Incomplete, "its identity is not in view")
		return out
	}
	if why, _ := p.UnreadGrants(p.Identity); why != "" {
		out.Incomplete = append(out.Incomplete, p.M.Show(why))
	}
	if p.Identity != nil && p.Join == BySubject {
		out.Incomplete = append(out.Incomplete, p.M.Show("it is not known that "+p.Identity.Address+" is the identity that the workload names"))
	}
	if onward, ok := p.World.Catalog.Cloud(p.Cloud).(Onward); ok {
		for _, other := range onward.LeadsOut(p) {
			out.Incomplete = append(out.Incomplete, p.M.Show("it may act as "+other.Text+", which is not in view"))
		}
	}
	return out
}

// ChainsTo lists the workloads that reach an identity from another one.
func (w *World) ChainsTo(identity *inventory.Identity) []finding.Chain {
	out := []finding.Chain{}
	for _, p := range w.Paths {
		if p.Cloud != identity.Cloud || p.Identity == identity {
			continue
		}
		for _, c := range p.Ways() {
			if c.End() != identity || c.Allowed == sym.No {
				continue
			}
			if s := p.signIn(); s.broken == nil {
				out = append(out, finding.Chain{
					Holder: s.Holder, Via: p.addresses(c.Via[:len(c.Via)-1]), Sure: c.Allowed == sym.Yes && s.unproven == nil,
					Location: finding.At(inventory.Locate(c.At, identity.Origin).At),
				})
			}
		}
	}
	return out
}

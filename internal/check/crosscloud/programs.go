package crosscloud

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The rules for what a known program needs. Each gives one finding for all the calls that are refused.

// Lack starts the fault for some needs that are refused. why completes "the program must make the first call, and".
func Lack(lacking []*check.Permission, at inventory.Origin, why string) *check.Fault {
	a := lacking[0]
	f := &check.Fault{
		At:      at,
		Related: check.See(a.Resource.Origin, "it is needed here"),
		Symptom: strings.ReplaceAll(a.Symptom, sym.Anything, "*"),
		Message: a.Program + " must " + a.Described() + ", and " + why,
		Advice:  strings.ReplaceAll(a.Advice, sym.Anything, "*"),
	}
	if others := otherActions(lacking); others != "" {
		f.Message += "; it also lacks " + others
		if a.Cloud == inventory.AWS && a.Refused == nil {
			f.Advice += ", and the other actions too"
		}
	}
	switch {
	case a.Instead == "":
	case a.Refused != nil && a.Refused.Explicit:
		f.Advice = a.Instead
	default:
		f.Advice += "; or " + a.Instead
	}
	return f
}

func otherActions(lacking []*check.Permission) string {
	const shown = 6
	var actions []string
	for _, a := range lacking {
		if a.Action != lacking[0].Action && !slices.Contains(actions, a.Action) {
			actions = append(actions, a.Action)
		}
	}
	if len(actions) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(actions[:shown], ", "), len(actions)-shown)
	}
	return strings.Join(actions, ", ")
}

// byOtherRole reports whether a call that is refused is made as a second role. Only its Answer then says no.
func byOtherRole(a *check.Permission) bool { return a.Allowed != sym.No }

// shortfall finds what refuses a need, or else the grant that was meant for it. It returns nil if nothing in view was.
func shortfall(p *check.Path, a *check.Permission) *check.Failure {
	switch {
	case a.Refused != nil:
		return a.Refused
	case a.Cloud == inventory.AWS:
		return policyShortfall(p, a)
	case a.Cloud == inventory.Azure && len(a.Failing) > 0 && (a.Target == nil || !a.Target.Declared) && !strings.Contains(a.Nearest.Grant.Scope.Text, "/providers/"):
		return nil // a role on a whole group may be there for something else
	}
	return a.Nearest
}

// policyShortfall is shortfall on AWS, where some statement is always the nearest.
func policyShortfall(p *check.Path, a *check.Permission) *check.Failure {
	service, _, _ := strings.Cut(a.Action, ":")
	for _, role := range p.World.Identities {
		if service == "sts" && role.Trust != nil && !role.Unit.Apart(p.Home()) && p.M.Fork().Match(role.ID.Text, a.Resource.Text) == sym.Yes {
			return &check.Failure{At: inventory.FirstOf(role.Trust.Origin, role.Origin), Why: "its own policies do not allow that, nor does the trust policy of " + role.Address + " stand in for them"}
		}
	}
	// A key or a role that is not in view can let the identity in by its own policy.
	if (service == "kms" || service == "sts") && a.Target == nil {
		return nil
	}
	if a.Nearest != nil && a.Nearest.HasAction {
		return a.Nearest
	}
	elsewhere := a.Access
	elsewhere.Resource.Text = ""
	if b := p.Mechanism.Cloud.Allows(p.Fork(), elsewhere); b.Allowed == sym.Yes && a.Nearest != nil {
		return a.Nearest
	}
	// A grant for the same service, or for the program's other needs, shows that its permissions are written here.
	for _, row := range p.Reach() {
		if row.Effect == check.Allow && row.Grant != nil && strings.HasPrefix(row.Action, service+":") && (len(row.Via) > 0) == byOtherRole(a) {
			return &check.Failure{At: row.At, Why: row.Grant.Address + " does not allow that"}
		}
	}
	for _, b := range p.Permissions() {
		if b.Allowed == sym.Yes && b.Program == a.Program && b.As.Text == a.As.Text {
			return &check.Failure{At: b.At, Why: b.By.Address + ", which allows its other calls, does not allow that"}
		}
	}
	return nil
}

// GrantTooNarrow is GrantDoesNotWork for a known program.
var GrantTooNarrow = &check.Rule{
	Rule: GrantDoesNotWork.Rule,
	Check: func(p *check.Path) *check.Fault {
		lacking := p.Lacking(false)
		for i, a := range lacking {
			if short := shortfall(p, a); short != nil {
				return Lack(slices.Concat(lacking[i:], lacking[:i]), short.At, short.Why)
			}
		}
		return nil
	},
	Command: check.GrantCommand,
}

// ProgramHasNoGrant is GrantMissing for a known program.
var ProgramHasNoGrant = &check.Rule{
	Rule: GrantMissing.Rule,
	Check: func(p *check.Path) *check.Fault {
		lacking := p.Lacking(false)
		switch {
		case len(lacking) == 0 || p.Identity == nil:
			return nil
		case byOtherRole(lacking[0]):
			return Lack(lacking, lacking[0].As.Origin, "no grant of that role in view allows that")
		case len(p.Reach()) == 0:
			return Lack(lacking, p.Identity.Origin, p.Identity.Address+" has no grant at all in view")
		}
		return Lack(lacking, p.Identity.Origin, "no grant of "+p.Identity.Address+" in view allows that")
	},
	Command: check.GrantCommand,
}

var FeatureNotAllowed = &check.Rule{
	Rule: &finding.Rule{
		ID:       "program-feature-not-allowed",
		Link:     finding.Permission,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "One feature of a known program lacks a permission",
		Doc: "The program starts and does its main work, and fails when it first uses the feature that the message names. " +
			"The usual cause is a copy of the program's policy that is older than the program.",
	},
	Check: func(p *check.Path) *check.Fault {
		lacking := p.Lacking(true)
		if len(lacking) == 0 || p.Identity == nil || len(p.Lacking(false)) > 0 {
			return nil
		}
		a := lacking[0]
		short := cmp.Or(shortfall(p, a), &check.Failure{At: p.Identity.Origin, Why: "no grant in view allows that"})
		f := Lack(lacking, short.At, short.Why)
		f.Message = "for " + a.Feature + ", " + f.Message
		return f
	},
}

var GrantToNeighbour = &check.Rule{
	Rule: &finding.Rule{
		ID:       "grant-to-other-identity",
		Link:     finding.Permission,
		Severity: finding.Error,
		Title:    "What a known program needs is granted to its node or to another workload",
		Doc: "A pod with an identity of its own no longer uses its node's, so a grant to the nodes' role or to the kubelet identity does nothing for it. " +
			"The same holds for a grant to another workload's identity in the same root module.",
	},
	Check: func(p *check.Path) *check.Fault {
		lacking := p.Lacking(false)
		if len(lacking) == 0 || p.Identity == nil || lacking[0].Refused != nil || byOtherRole(lacking[0]) {
			return nil
		}
		// With a grant of its own for the program, that one is at fault.
		if slices.ContainsFunc(p.Permissions(), func(a *check.Permission) bool { return a.Allowed == sym.Yes || len(a.Failing) > 0 }) {
			return nil
		}
		for _, other := range neighbours(p) {
			if g := other.grantOf(p, lacking); g != nil {
				f := Lack(lacking[:1], inventory.FirstOf(g.Principal.Origin, g.Origin), g.Address+" gives that to "+other.name+", and not to "+p.Identity.Address)
				f.Advice = "give the same grant to " + p.Identity.Address
				f.Related = append(f.Related, check.See(p.Identity.Origin, "the identity that it signs in as")...)
				return f
			}
		}
		return nil
	},
}

// A neighbour is an identity that a grant may have gone to by mistake.
type neighbour struct {
	*inventory.Identity
	name string
}

// neighbours lists those of the nodes, and those of other workloads that are not known to have the same need.
func neighbours(p *check.Path) (out []neighbour) {
	w := p.World
	for _, other := range w.Identities {
		if other == p.Identity || other.Cloud != p.Cloud || other.Unit != p.Identity.Unit {
			continue
		}
		isNodes := slices.ContainsFunc(w.NodeGroups, func(g *inventory.NodeGroup) bool { return g.Role.Text == other.ID.Text })
		users := check.Filter(w.Paths, func(q *check.Path) bool { return q.Identity == other })
		needsSame := slices.ContainsFunc(users, func(q *check.Path) bool {
			return slices.ContainsFunc(q.Needs, func(need check.Access) bool { return need.Action == p.Needs[0].Action })
		})
		if isNodes {
			out = append(out, neighbour{other, "the nodes' role " + other.Address})
		} else if len(users) > 0 && !needsSame && namesResource(p) {
			out = append(out, neighbour{other, other.Address})
		}
	}
	for _, g := range w.Grants {
		if s := w.Symbols.Bare(g.Principal.Text); s != nil && g.Cloud == p.Cloud && g.Unit == p.Identity.Unit && strings.Contains(s.Label, ".kubelet_identity") {
			kubelet := &inventory.Identity{Meta: g.Meta, Cloud: g.Cloud, Declared: true, ID: g.Principal, ObjectID: g.Principal.Text}
			out = append(out, neighbour{kubelet, "the nodes' kubelet identity"})
		}
	}
	return out
}

// namesResource reports whether the path's needs are particular enough that another workload is unlikely to share them by chance.
func namesResource(p *check.Path) bool {
	const many = 3
	return len(p.Needs) >= many || slices.ContainsFunc(p.Needs, func(need check.Access) bool { return !need.Some })
}

// broadRoles allow nearly everything, and so are meant for no one need.
var broadRoles = []string{"AdministratorAccess", "PowerUserAccess", "Owner", "Contributor", "owner", "editor"}

// grantOf returns a grant by which the neighbour has all of some needs, or nil.
func (n neighbour) grantOf(p *check.Path, needs []*check.Permission) (by *inventory.Grant) {
	q := p.World.PathOf(n.Identity)
	for _, need := range needs {
		a := p.Mechanism.Cloud.Allows(q, need.Access)
		if a == nil || a.Allowed != sym.Yes {
			return nil
		}
		by = cmp.Or(by, a.By)
	}
	if slices.ContainsFunc(q.Reach(), func(row check.Reach) bool {
		return row.Action == "*" || slices.Contains(broadRoles, check.LastPart(row.Role))
	}) {
		return nil
	}
	return by
}

package check

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// An Access is something that the identity must be allowed to do.
type Access struct {
	// Cloud is whose Action it is.
	Cloud inventory.Cloud
	// Action is an action, operation or permission as its cloud names it, or one of idpath's own names for a set of them.
	Action string
	// Resource is the cloud's id of what is acted on, and may have unknown parts. For one of idpath's own actions it is a bare name.
	// When it is empty, any one resource will do.
	Resource inventory.Value
	// Unnamed describes the resource when a particular one is needed and it is not known which. The answer is then never yes.
	Unnamed string
	// Context holds the condition keys that the call is known to have or to lack. Any other is unknown.
	Context []inventory.ContextKey
	// As is the id of a role that is assumed to make the call. It is empty for most.
	As inventory.Value
	// Guessed is set when the program is not known, and only an endpoint in its settings shows the need.
	Guessed bool
	// Part is a part of the resource that can be granted alone, such as a container of blobs.
	Part string

	// Program names the known program that makes the call, and Feature the one feature that fails without it, if the rest works.
	Program, Feature string
	// ManagedPolicy is the one that the cloud keeps for the program, or "".
	ManagedPolicy string
	// Instead is a change to the program's settings that does as well as a grant. It may be empty.
	Instead string
	// OwnKey is set when the program's settings choose how its objects are encrypted, so that a bucket's default key is not used.
	OwnKey bool
	// Some is set when the call is on whichever resources the program works on, so that a grant which may cover those will do.
	Some bool
}

// A Permission is how one need stands against the identity's grants.
type Permission struct {
	Access
	// What completes "the identity may".
	What string
	// Target is the resource in view, or nil.
	Target *inventory.Resource
	// Allowed is by what is in view. Answer is the same, but No only if nothing that is out of view could change it.
	Allowed, Answer sym.Tri
	// Doubt says why Answer is Maybe, and Needs what would settle it.
	Doubt string
	Needs Need
	// Assumptions are what a Yes takes for granted.
	Assumptions []string
	// At is the statement or role that allows it, or that leaves it open. It may be nil.
	At inventory.Origin
	// Statement puts what is at At into words, or else the grant that comes nearest. It may be empty.
	Statement string
	// Beyond is set when Answer is Maybe only because of another identity that it may act as.
	Beyond bool
	// Refused is a Deny, a boundary or a resource's own policy that refuses it whatever else the identity is granted, or nil.
	Refused *Failure
	// Then is what the call would still lack once it is granted, such as the use of a key. It may be nil.
	Then *Permission
	// Nearest is the grant that comes nearest to allowing what none does, or nil.
	Nearest *Failure
	// By is the grant that allows it, and Open the texts whose unknown parts keep that from being sure.
	By   *inventory.Grant
	Open []string
	// Given are taken to exist, so a grant with the same count does too.
	Given []*inventory.Meta
	// Failing are the grants between the identity and the resource that surely do not allow it.
	Failing []Failure

	// Symptom is the cloud's error when it is refused, and Advice what would allow it.
	Symptom, Advice string
	// Command does that in a live cloud. It may be nil.
	Command func() string
}

// A Failure is a grant that does not allow a need.
type Failure struct {
	Grant *inventory.Grant
	At    inventory.Origin
	Why   string
	// Ignored is set when the resource ignores all grants of its kind.
	Ignored bool
	// HasAction is set for a statement that names the action, and falls short in its resource or a condition.
	HasAction bool
	// Layer is the kind of policy, for a refusal. Explicit is set when a Deny matches, and not when an Allow is lacking.
	Layer    string
	Explicit bool
}

// Weigh takes a grant into account, and reports whether it now decides. texts are those that the answer hangs on.
func (a *Permission) Weigh(g *inventory.Grant, allows sym.Tri, texts ...string) bool {
	doubt, needs := "", Need{}
	switch {
	case g.Conditional:
		doubt = g.Address + " has a condition"
		needs = Input("a look at the condition of " + g.Address)
	case g.Exists(a.Given...) != sym.Yes:
		doubt = g.Address + " may not be created"
	}
	if doubt != "" {
		allows = allows.And(sym.Maybe)
	}
	if allows <= a.Allowed {
		return false
	}
	a.Allowed = allows
	a.By = g
	a.At = inventory.FirstOf(g.Role.Origin, g.Origin)
	a.Open = slices.Concat(texts, g.When)
	if needs.Text != "" {
		a.Open = nil
	}
	a.Doubt = doubt
	a.Needs = needs
	a.Statement = InWords(g)
	return true
}

// InWords says what a role assignment, access policy or binding gives.
func InWords(g *inventory.Grant) string {
	switch {
	case g.Group.Text != "":
		return ""
	case g.Permissions != nil:
		return strings.Join(Texts(g.Permissions), ", ") + " on " + g.Scope.Text
	case strings.HasPrefix(g.Role.Text, "/"):
		return LastPart(g.Role.Text) + " on " + g.Scope.Text
	}
	return g.Role.Text + " on " + g.Scope.Text
}

// Narrowest returns the failure on the narrowest scope, which is the grant that was meant.
func Narrowest(failing []Failure) Failure {
	return slices.MaxFunc(failing, func(x, y Failure) int { return len(x.Grant.Scope.Text) - len(y.Grant.Scope.Text) })
}

// Permissions weighs each need that the path's cloud can judge.
func (p *Path) Permissions() []*Permission {
	var out []*Permission
	for _, need := range p.Needs {
		if !p.HasPrincipal() || need.Cloud != p.Cloud {
			continue
		}
		if permission := p.Mechanism.Cloud.Allows(p, need); permission != nil {
			out = append(out, permission)
		}
	}
	return out
}

// ProvePermission judges the permission link.
func (p *Path) ProvePermission() Verdict {
	if len(p.Needs) > 0 && !p.HasPrincipal() {
		return Unknown("the identity's grants are not in view", NeedsIdentity)
	}
	if p.hasProgramNeeds() {
		return p.proveProgram()
	}
	var granted []string
	for _, a := range p.Permissions() {
		if a.Allowed != sym.Yes {
			if a.Unnamed != "" {
				return Unknown("it is not known which key the encrypted files use", Input("the encrypted files, in view"))
			}
			if a.Doubt == "" {
				return Unknown("it is not known that the identity may "+a.What, Input("the identity's other grants, in view"))
			}
			return Unknown("it is not known that the identity may "+a.What+", since "+a.Doubt, a.Needs)
		}
		if guess := a.By.Doubt; guess != nil && (p.Identity == nil || p.Identity.Doubt == nil) {
			return Unknown(a.By.Address+" lets it "+a.What+"; but "+guess.String(), ends(guess))
		}
		granted = append(granted, a.By.Address+" lets it "+a.What)
	}
	if len(granted) == 0 {
		return Skipped(p.WhyNoNeeds())
	}
	return OK(strings.Join(granted, "; "))
}

// A Configurable is a Caller whose needs follow from its own settings.
type Configurable interface {
	// NeedsAwait says what must happen before they can be worked out, or returns "".
	NeedsAwait() string
}

// WhyNoNeeds says why the path has no need to judge.
func (p *Path) WhyNoNeeds() string {
	if caller, ok := p.Caller.(Configurable); ok && caller.NeedsAwait() != "" {
		return "what the program needs is not judged until " + caller.NeedsAwait()
	}
	return "nothing is known of what the program needs"
}

// EachRefusal makes a check over the needs that no grant in view allows.
func EachRefusal(find func(*Path, *Permission) *Fault) func(*Path) *Fault {
	return func(p *Path) *Fault {
		for _, a := range p.Permissions() {
			// What a known program lacks has rules of its own.
			if a.Program != "" || a.Allowed != sym.No || a.Refused == nil && !p.grantsAreInView() {
				continue
			}
			f := find(p, a)
			if f == nil {
				continue
			}
			f.Related = append(f.Related, See(a.Resource.Origin, "it is needed here")...)
			f.Symptom = a.Symptom
			switch {
			case a.Refused != nil || p.Identity == nil:
				f.DoubtIf(a.Answer != sym.No)
				return f
			case a.Target == nil || !a.Target.Declared || p.Join == BySubject:
				f.DoubtIf(true)
			}
			gap := p.Hidden(inventory.HidesGrants, &p.Identity.Meta, p.Identity.ObjectID, p.Identity.Name.Text, p.Identity.ID.Text)
			f.DoubtIf(gap == nil && a.Answer != sym.No)
			return UnlessHidden(f, gap)
		}
		return nil
	}
}

// grantsAreInView reports whether it is worth saying that no grant in view allows something.
func (p *Path) grantsAreInView() bool {
	return p.Denial(inventory.HidesGrants) == nil && (p.Identity == nil || p.Identity.Declared && p.Identity.MoreGrants == "")
}

// GrantCommand is the command that allows the first need which is refused on a resource in view, or "".
func GrantCommand(p *Path) string {
	if !p.TrustIsLive() {
		return ""
	}
	for _, a := range p.Permissions() {
		if a.Allowed == sym.No && a.Command != nil {
			return a.Command()
		}
	}
	return ""
}

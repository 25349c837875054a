package aws

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file weighs all policies that bear on a call together.
// Source: "How AWS enforcement code logic evaluates requests" and "Cross-account policy evaluation logic" in the IAM user guide.

// A Call is something that a role's session does.
type Call struct {
	// Role is the caller's ARN.
	Role             string
	Action, Resource string
	// SameAccount says whether the role's own account owns the resource.
	SameAccount sym.Tri
	// Assumes is set when the resource is a role, and its trust is among the policies.
	Assumes bool
	// Context holds the keys of which something is known. Of two with one name, the first counts.
	Context []inventory.ContextKey
	// Some is set when the call stands for many, on resources that are not known. An Allow whose resources and conditions may fit then counts.
	Some bool
}

// A Layer is a kind of policy, in the words of AWS's own denials.
type Layer string

// The layers.
const (
	IdentityPolicy Layer = "identity-based policy"
	Boundary       Layer = "permissions boundary"
	ResourcePolicy Layer = "resource-based policy"
)

// KeyGrant is the Role of a Grant that is a KMS grant, which adds to a key's policy and does not replace it.
const KeyGrant = "KMS grant"

// An Attached is one policy that bears on a call.
type Attached struct {
	Layer Layer
	// Policy is nil when its text is not known. NoDeny is set when it is known all the same to hold no Deny.
	Policy *inventory.Policy
	NoDeny bool
	// Invalid is a statement for which IAM refuses the whole policy, or nil. With one, Policy is nil: an earlier version may be in force.
	Invalid *inventory.Statement
	// Applies says whether it exists and is on this role or resource.
	Applies sym.Tri
	// Name is how the user knows it. Grant is nil for a boundary.
	Name  string
	Grant *inventory.Grant
	// Builtin is set for a policy from the table, whose ARNs hold in any partition.
	Builtin bool
}

// A Match is how one statement stands to a call.
type Match struct {
	// In is nil when there is no such statement. Statement is nil too for one whose text is not known.
	In        *Attached
	Statement *inventory.Statement
	Applies   sym.Tri
	Misses    []Miss
	assumed   *sym.Matcher
}

// A Ruling is the answer to a call.
type Ruling struct {
	Allowed sym.Tri
	// Match is the statement that decides, leaves it open, or comes nearest to allowing it.
	Match
	// Layer is the one that allows it, refuses it or leaves it open. Denies is set when a Deny does so.
	Layer  Layer
	Denies bool
	// AlsoBoundary and AlsoResource are set when the identity's policies do not allow it, and a grant there would not be enough.
	AlsoBoundary, AlsoResource bool
}

// HasAction reports whether the statement is about the call's action.
func (f Match) HasAction() bool {
	return f.Statement != nil && !slices.ContainsFunc(f.Misses, func(miss Miss) bool { return miss.Part == ActionPart })
}

// FailedCondition returns a condition that the call does not meet, if only conditions keep the statement from applying. It may return nil.
func (f Match) FailedCondition() (failed *Miss) {
	for i, miss := range f.Misses {
		switch {
		case miss.Part == ActionPart, miss.Part == ResourcePart && miss.Sure:
			return nil
		case miss.Sure && failed == nil:
			failed = &f.Misses[i]
		}
	}
	return failed
}

// rank orders matches by how surely they apply, and then by how little they miss.
func (f Match) rank() int {
	const nearest = 2000 // makes up for one miss
	if f.FailedCondition() != nil {
		return rank(f.Applies, f.Misses) + nearest
	}
	return rank(f.Applies, f.Misses)
}

// ownPolicyMustAllow reports whether an identity's policies give nothing unless the resource's own lets them, even within one account.
func (c Call) ownPolicyMustAllow() bool {
	arn, _ := ParseARN(c.Resource)
	return arn.Service == "kms" && arn.Type == "key" || c.Assumes
}

// Allows says whether a role may make a call, if these are all the policies there are.
func Allows(m *sym.Matcher, c Call, policies []*Attached) Ruling {
	c.Context = slices.Concat(c.Context, c.ownKeys())
	// A resource's policy can admit the role's account, the role, or its session. Each of these includes the next.
	var deny, identity, boundary, ofAccount, ofRole, ofSession Match
	bounded := sym.No
	for _, in := range policies {
		if in.Layer == Boundary {
			bounded = bounded.Or(in.Applies)
		}
		for _, s := range in.statements() {
			found := c.match(m, in, s)
			isDeny := sym.Maybe.And(sym.Of(!in.NoDeny))
			if s != nil {
				isDeny = m.Equal(s.Effect.Text, "Deny")
			}
			named := admitted{sym.Yes, sym.Yes, sym.Yes}
			if in.Layer == ResourcePolicy && s != nil {
				named = c.admits(found.assumed, s)
			}
			deny.keep(found, isDeny.And(named.account))
			if isDeny == sym.Yes {
				continue
			}
			switch isAllow := isDeny.Not(); in.Layer {
			case IdentityPolicy:
				identity.keep(found, isAllow)
			case Boundary:
				boundary.keep(found, isAllow)
			case ResourcePolicy:
				ofAccount.keep(found, isAllow.And(named.account))
				ofRole.keep(found, isAllow.And(named.role))
				ofSession.keep(found, isAllow.And(named.session))
			}
		}
	}
	within := Ruling{Allowed: boundary.Applies.Or(bounded.Not()), Match: boundary, Layer: Boundary}
	own := both(identity.ruling(IdentityPolicy), within)
	across := both(own, ofAccount.ruling(ResourcePolicy))
	if c.ownPolicyMustAllow() {
		own = across
	}
	r := either(own, either(both(ofRole.ruling(ResourcePolicy), within), ofSession.ruling(ResourcePolicy)))
	switch {
	case c.SameAccount == sym.No:
		r = across
	case c.SameAccount == sym.Maybe && across.Allowed != r.Allowed:
		r = across
		r.Allowed = sym.Maybe
	}
	if r.Allowed == sym.No && r.Layer == IdentityPolicy {
		r.AlsoBoundary = within.Allowed == sym.No
		r.AlsoResource = ofAccount.Applies == sym.No && (c.SameAccount == sym.No || c.ownPolicyMustAllow())
		// The resource's policy grants it already, so only the boundary is in the way.
		if r.AlsoBoundary && ofRole.Applies == sym.Yes && c.SameAccount == sym.Yes {
			r = within
		}
	}
	if deny.Applies == sym.Yes || deny.Applies == sym.Maybe && r.Allowed == sym.Yes {
		r = Ruling{Allowed: deny.Applies.Not(), Match: deny, Layer: deny.In.Layer, Denies: true}
	}
	if r.Applies == sym.Yes {
		m.Adopt(r.assumed)
	}
	return r
}

// both is the ruling of the layer that allows less, and either that of the one that allows more. The first wins a tie.
func both(a, b Ruling) Ruling {
	if b.Allowed < a.Allowed {
		return b
	}
	return a
}

func either(a, b Ruling) Ruling {
	if b.Allowed > a.Allowed {
		return b
	}
	return a
}

func (f Match) ruling(layer Layer) Ruling { return Ruling{Allowed: f.Applies, Match: f, Layer: layer} }

// keep replaces f with another match, if that applies more surely or misses by less.
func (f *Match) keep(other Match, counts sym.Tri) {
	other.Applies = other.Applies.And(counts)
	if counts != sym.No && (f.In == nil || other.rank() > f.rank()) {
		*f = other
	}
}

// statements lists those of a policy, with nil for any that are not known.
func (in *Attached) statements() []*inventory.Statement {
	switch {
	case in.Policy == nil:
		return []*inventory.Statement{nil}
	case in.Policy.Open != "":
		return append(slices.Clip(in.Policy.Statements), nil)
	}
	return in.Policy.Statements
}

// AllowsSome says whether a role may take an action on some resource, by its own policies.
func AllowsSome(m *sym.Matcher, c Call, policies []*Attached) Ruling {
	c.SameAccount = sym.Yes
	service, _, _ := strings.Cut(strings.ToLower(c.Action), ":")
	var best Ruling
	for i, candidate := range c.candidates(m, policies) {
		c.Resource = candidate
		arn, isARN := ParseARN(candidate)
		all := append(slices.Clip(policies), DefaultKeyPolicy(c.Role))
		if !c.ownPolicyMustAllow() {
			all = policies
		}
		r := Allows(m.Fork(), c, all)
		switch {
		case r.Allowed == sym.No && r.Layer != IdentityPolicy || r.Allowed == sym.No && r.Denies:
			// A part of what the pattern covers may still be allowed.
			c.Resource = strings.ReplaceAll(candidate, "*", sym.Anything)
			if part := Allows(m.Fork(), c, all); part.Allowed != sym.No {
				r = part
				r.Allowed = sym.Maybe
			}
		case isARN && service != "sts" && actionLike(m, arn.Service, service) == sym.No:
			r.Allowed = r.Allowed.And(sym.Maybe) // few actions apply to another service's resources
		}
		if i == 0 || r.Allowed > best.Allowed {
			best = r
		}
	}
	return best
}

// candidates lists the resources that the statements about a call's action name.
func (c Call) candidates(m *sym.Matcher, policies []*Attached) (out []string) {
	for _, in := range policies {
		for _, s := range in.statements() {
			if s == nil {
				continue
			}
			named, _ := anyOf(s.Actions, c.Action, func(want, have string) sym.Tri { return actionLike(m, want, have) })
			if named == sym.No && len(s.NotActions) == 0 {
				continue
			}
			resources := s.Resources
			if s.Effect.Text == "Deny" {
				resources = s.NotResources
			}
			for _, r := range resources {
				if !slices.Contains(out, r.Text) && !isWrongS3Kind(m, c.Action, r.Text) {
					out = append(out, r.Text)
				}
			}
		}
	}
	return append(out, "*")
}

// DefaultKeyPolicy is that of a key which is given none: it leaves all to the policies of the account in this ARN.
// Source: "Default key policy" in the KMS developer guide.
func DefaultKeyPolicy(of string) *Attached {
	arn, _ := ParseARN(of)
	one := func(text string) []inventory.Value { return []inventory.Value{inventory.Text(text, nil)} }
	s := &inventory.Statement{
		Effect: inventory.Text("Allow", nil), Actions: one("kms:*"), Resources: one("*"),
		Principals: []inventory.Principal{{Type: "AWS", ID: inventory.Text(arn.Account, nil)}},
	}
	return &Attached{Layer: ResourcePolicy, Applies: sym.Yes, Name: "the default key policy", Policy: &inventory.Policy{Statements: []*inventory.Statement{s}}}
}

// DenialText is what AWS answers to a call that it refuses. Source: "Troubleshoot access denied error messages" in the IAM user guide.
func DenialText(caller, action, resource string, layer Layer, explicit bool) string {
	text := "User: " + caller + " is not authorized to perform: " + action
	if resource != "" {
		text += " on resource: " + resource
	}
	switch {
	case !explicit:
		return text + " because no " + string(layer) + " allows the " + action + " action"
	case layer == IdentityPolicy:
		return text + " with an explicit deny in an " + string(layer)
	}
	return text + " with an explicit deny in a " + string(layer)
}

// RolesAssumed lists the resources on which a policy, which may be nil, spells out that roles may be assumed.
func RolesAssumed(policy *inventory.Policy) (out []inventory.Value) {
	if policy == nil {
		return nil
	}
	assumes := func(action inventory.Value) bool {
		return strings.HasPrefix(action.Text, "sts:") && actionLike(&sym.Matcher{}, action.Text, AssumeRole) == sym.Yes
	}
	for _, s := range policy.Statements {
		if s.Effect.Text == "Allow" && slices.ContainsFunc(s.Actions, assumes) {
			out = append(out, s.Resources...)
		}
	}
	return out
}

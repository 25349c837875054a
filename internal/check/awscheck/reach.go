package awscheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// acting is the role whose credentials the caller gets, or nil if that is not in view.
func acting(p *check.Path) *inventory.Identity {
	if t := DecisionOf(p).Target; t != nil {
		return t.Role
	}
	return p.Identity
}

// assumedBy returns the role in view that a need is to assume, or nil.
func assumedBy(p *check.Path, role *inventory.Identity, need check.Access) *inventory.Identity {
	if !strings.EqualFold(need.Action, aws.AssumeRole) || need.Resource.Text == "" {
		return nil
	}
	return roleWithARN(p, need.Resource.Text, role.Unit)
}

// mayAssume says whether a role may assume another. Pod Identity's session tags are transitive, so with them each hop takes sts:TagSession too.
// Source: "Chaining roles with session tags" in the IAM user guide.
func mayAssume(p *check.Path, role, target *inventory.Identity, need check.Access) *check.Permission {
	need.Action = aws.AssumeRole
	assume, association := onRole(p, role, target, need), associationOf(cmp.Or(p.Start, p))
	if assume.Allowed == sym.No || association == nil || association.NoSessionTags == sym.Yes {
		return assume
	}
	need.Action = aws.TagSession
	tag := onRole(p, role, target, need)
	if tag.Allowed >= assume.Allowed {
		return assume
	}
	tag.What += " to pass on Pod Identity's session tags"
	if association.NoSessionTags == sym.Maybe {
		leaveOpen(assume, "it may lack "+aws.TagSession+", which Pod Identity's session tags take", "the value of disable_session_tags in "+association.Address)
		return assume
	}
	return tag
}

// onRole weighs a role's own policies together with the trust of another.
func onRole(p *check.Path, role, target *inventory.Identity, need check.Access) *check.Permission {
	a := newPermission(need)
	trust := &inventory.Grant{Meta: target.Meta, Cloud: inventory.AWS, Policy: target.Trust, OnResource: true, Scope: target.ID}
	policies := append(attachedTo(p, role), &aws.Attached{
		Layer: aws.ResourcePolicy, Policy: target.Trust, Applies: target.Exists(&role.Meta), Name: "the trust policy of " + target.Address, Grant: trust,
	})
	describe(a, role, aws.Allows(p.M, aws.Call{
		Role: role.ID.Text, Action: need.Action, Resource: target.ID.Text, Assumes: true, SameAccount: p.M.Match(target.Account, role.Account),
		Context: slices.Concat(need.Context, sessionKeys(p)),
	}, policies))
	if f := a.Refused; f != nil && !f.Explicit && f.Layer == string(aws.ResourcePolicy) {
		f.At = inventory.FirstOf(target.Trust.Origin, target.Origin)
		f.Grant = trust
		f.Why = "the trust policy of " + target.Address + " does not let it in"
		if need.Action == aws.TagSession {
			f.Why = "the trust policy of " + target.Address + " does not allow it " + aws.TagSession
		}
		a.Advice = "in that trust policy, allow " + need.Action + " to the AWS principal " + role.ID.Text
	}
	return a
}

// suggestTagSession points to a role that may do what this one may not, and that is out of reach only for want of sts:TagSession.
func suggestTagSession(p *check.Path, role *inventory.Identity, a *check.Permission) {
	if a.Allowed != sym.No || a.Refused != nil || a.Program != "" || associationOf(p) == nil {
		return
	}
	for _, target := range *check.Kept(p.World, findAssumable) {
		if target == role || !mayName(p, target, role) {
			continue
		}
		hop := mayAssume(p.Fork(), role, target, check.Access{Cloud: inventory.AWS, Resource: target.ID})
		if hop.Allowed == sym.No && hop.Action == aws.TagSession && roleAllows(p.Fork(), target, a.Access).Allowed == sym.Yes {
			a.Advice += "; or, to do that as " + target.Address + ", which takes " + aws.TagSession + " under Pod Identity: " + hop.Advice
			return
		}
	}
}

// assumable are the roles whose trust may admit another role.
type assumable []*inventory.Identity

func findAssumable(w *check.World) *assumable {
	admitsRoles := func(s *inventory.Statement) bool {
		return slices.ContainsFunc(s.Principals, func(p inventory.Principal) bool { return p.Type != "Federated" && p.Type != "Service" })
	}
	return new(assumable(check.Filter(w.Identities, func(i *inventory.Identity) bool {
		return i.Cloud == inventory.AWS && i.Trust != nil && slices.ContainsFunc(i.Trust.Statements, admitsRoles)
	})))
}

func (cloud) Hops(p *check.Path) (out []check.Hop) {
	role := acting(p)
	if role == nil {
		return nil
	}
	for _, target := range *check.Kept(p.World, findAssumable) {
		if target == role || !mayName(p, target, role) {
			continue
		}
		a := mayAssume(p.Fork(), role, target, check.Access{Cloud: inventory.AWS, Action: aws.AssumeRole, Resource: target.ID})
		if a.Allowed != sym.No {
			out = append(out, check.Hop{To: target, Allowed: a.Allowed, At: inventory.FirstOf(target.Trust.Origin, target.Origin)})
		}
	}
	return out
}

// mayName reports whether a trust could be meant for a role. A principal of which nothing is known counts only within one root,
// and one of another environment only if it is the role's very ARN.
func mayName(p *check.Path, target, role *inventory.Identity) bool {
	return slices.ContainsFunc(target.Trust.Statements, func(s *inventory.Statement) bool {
		return slices.ContainsFunc(s.Principals, func(principal inventory.Principal) bool {
			if target.Unit.Apart(role.Unit) {
				return p.M.Equal(principal.ID.Text, role.ID.Text) == sym.Yes
			}
			return target.Unit == role.Unit || principal.Type != "Federated" && principal.Type != "Service" && !p.M.Opaque(principal.ID.Text)
		})
	})
}

func (cloud) Reaches(p *check.Path) (out []check.Reach) {
	role := acting(p)
	if role == nil {
		return nil
	}
	for _, in := range attachedTo(p, role) {
		row := check.Reach{Role: in.Name, Effect: check.Allow, Grant: in.Grant, Conditional: in.Applies != sym.Yes, At: placeOf(aws.Match{In: in}, role)}
		if in.Layer == aws.Boundary {
			row.Effect = check.Limit
		} else if in.Invalid != nil {
			row.Refused = true
			row.Conditional = true
		}
		if in.Layer == aws.Boundary || in.Policy == nil || in.Builtin {
			out = append(out, row)
			continue
		}
		for _, s := range in.Policy.Statements {
			out = append(out, rowsOf(in, s, role, "")...)
		}
		if in.Policy.Open != "" {
			row.Conditional = true
			out = append(out, row)
		}
	}
	for _, g := range policiesOf(p.World).ofResources {
		if g.Policy == nil || !namesRole(p, g, role) {
			continue
		}
		in := &aws.Attached{Policy: g.Policy, Grant: g, Applies: g.Exists(&role.Meta).And(sym.Maybe.Or(sym.Of(!g.Conditional)))}
		if unlessRefused(p, in).Invalid != nil {
			out = append(out, check.Reach{Role: g.Address, Effect: check.Allow, Grant: g, Conditional: true, Refused: true, At: g.Origin})
			continue
		}
		for _, s := range g.Policy.Statements {
			if slices.ContainsFunc(s.Principals, func(who inventory.Principal) bool { return p.M.Fork().Match(who.ID.Text, role.ID.Text) == sym.Yes }) {
				out = append(out, rowsOf(in, s, role, g.Scope.Text)...)
			}
		}
	}
	if role != p.Identity {
		for i := range out {
			out[i].Via = []*inventory.Identity{role}
		}
	}
	return out
}

// rowsOf gives a row for each action and resource of a statement. In the policy of a resource, "*" is that resource.
func rowsOf(in *aws.Attached, s *inventory.Statement, role *inventory.Identity, on string) (out []check.Reach) {
	row := check.Reach{
		Effect: check.Allow, Grant: in.Grant, At: placeOf(aws.Match{In: in, Statement: s}, role),
		NotAction: len(s.NotActions) > 0, NotResource: len(s.NotResources) > 0,
		Conditional: in.Applies != sym.Yes || len(s.Conditions) > 0 || s.Open != "",
	}
	if s.Effect.Text == "Deny" {
		row.Effect = check.Deny
	}
	listed := func(values, leftOut []inventory.Value) []string {
		if len(leftOut) > 0 {
			return []string{strings.Join(check.Texts(leftOut), ", ")}
		}
		return check.Texts(values)
	}
	resources := listed(s.Resources, s.NotResources)
	if on != "" && (len(resources) == 0 || slices.Contains(resources, "*")) {
		resources = []string{on}
	}
	for _, action := range listed(s.Actions, s.NotActions) {
		for _, resource := range resources {
			row.Action = action
			row.Resource = resource
			out = append(out, row)
		}
	}
	return out
}

// Next is the target role of a Pod Identity association.
func (d *Decision) Next() *check.Hop {
	t := d.Target
	if t == nil || t.Role == nil {
		return nil
	}
	return &check.Hop{To: t.Role, Allowed: t.Trust.Allowed, At: inventory.FirstOf(t.Role.Trust.Origin, t.Role.Origin)}
}

// LeadsOut lists the roles that a role's policies say it assumes, and that are not in view. One that allows every action says no such thing.
func (cloud) LeadsOut(p *check.Path) (out []inventory.Value) {
	role := acting(p)
	if role == nil {
		return nil
	}
	for _, in := range attachedTo(p, role) {
		if in.Layer != aws.IdentityPolicy || in.Builtin {
			continue
		}
		for _, other := range aws.RolesAssumed(in.Policy) {
			if strings.Contains(other.Text, "*") || roleWithARN(p, other.Text, role.Unit) == nil {
				out = append(out, other)
			}
		}
	}
	return out
}

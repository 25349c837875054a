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

// This file finds the policies that bear on a role and on a resource.

// A policyIndex finds them without a scan.
type policyIndex struct {
	onRole  *sym.Index[*inventory.Grant]
	managed *sym.Index[*inventory.PermissionPolicy]
	roles   *sym.Index[*inventory.Identity]
	// onResource are the policies of resources, by the name that ends the resource's ARN.
	onResource *sym.Index[*inventory.Grant]
	resources  *sym.Index[*inventory.Resource]
	// ofResources are the same policies, in order.
	ofResources []*inventory.Grant
}

func policiesOf(w *check.World) *policyIndex { return check.Kept(w, indexPolicies) }

func indexPolicies(w *check.World) *policyIndex {
	t := w.Symbols
	onRole := check.Filter(w.Grants, func(g *inventory.Grant) bool { return g.Cloud == inventory.AWS && !g.OnResource })
	ofResources := check.Filter(w.Grants, func(g *inventory.Grant) bool { return g.Cloud == inventory.AWS && g.OnResource })
	roles := check.Filter(w.Identities, func(i *inventory.Identity) bool { return i.Cloud == inventory.AWS })
	resources := check.Filter(w.Resources, func(r *inventory.Resource) bool { return strings.HasPrefix(r.ID, "arn:") })
	return &policyIndex{
		onRole:      sym.NewIndex(t, onRole, func(g *inventory.Grant) string { return g.Principal.Text }),
		managed:     sym.NewIndex(t, w.Policies, func(p *inventory.PermissionPolicy) string { return check.LastPart(p.ARN) }),
		roles:       sym.NewIndex(t, roles, func(i *inventory.Identity) string { return i.Name.Text }),
		onResource:  sym.NewIndex(t, ofResources, func(g *inventory.Grant) string { return nameIn(g.Scope.Text) }),
		resources:   sym.NewIndex(t, resources, func(r *inventory.Resource) string { return nameIn(r.ID) }),
		ofResources: ofResources,
	}
}

// nameIn is the last field of an ARN.
func nameIn(arn string) string {
	const fields = 6
	if parts := strings.SplitN(arn, ":", fields); len(parts) == fields {
		return parts[fields-1]
	}
	return sym.Anything
}

// holderOf is the ARN of the resource whose policy covers this one: an object's bucket, or an index's table.
func holderOf(resource string) string {
	arn, _ := aws.ParseARN(resource)
	parts := strings.Split(resource, "/")
	switch {
	case arn.Service == "s3" && arn.Account == "":
		return parts[0]
	case arn.Service == "dynamodb" && len(parts) > 1:
		return parts[0] + "/" + parts[1]
	}
	return resource
}

// holds says whether a grant is on a role. Environments and accounts often repeat a role's name.
func holds(p *check.Path, g *inventory.Grant, role *inventory.Identity) sym.Tri {
	same := p.M.Equal(g.Principal.Text, role.Name.Text)
	if g.Unit != role.Unit {
		isNearer := func(other *inventory.Identity) bool {
			return other != role && other.Name.Text == g.Principal.Text && g.Unit.Closeness(other.Unit) > g.Unit.Closeness(role.Unit)
		}
		if same != sym.Yes || g.Unit.Apart(role.Unit) || slices.ContainsFunc(policiesOf(p.World).roles.Possible(g.Principal.Text), isNearer) {
			return sym.No
		}
	}
	return same.And(g.Exists(&role.Meta))
}

// attachedTo lists a role's own policies, and its boundary.
func attachedTo(p *check.Path, role *inventory.Identity) (out []*aws.Attached) {
	for _, g := range policiesOf(p.World).onRole.Possible(role.Name.Text) {
		in := &aws.Attached{Layer: aws.IdentityPolicy, Policy: g.Policy, Applies: holds(p, g, role), Name: g.Address, Grant: g}
		if in.Applies == sym.No {
			continue
		}
		if g.Conditional {
			in.Applies = in.Applies.And(sym.Maybe)
		}
		if g.Policy == nil {
			lookUp(p, in, g.Role.Text, g.Unit)
		}
		out = append(out, unlessRefused(p, in))
	}
	if boundary := role.Boundary.Text; boundary != "" {
		in := &aws.Attached{Layer: aws.Boundary, Applies: p.M.Empty(boundary).Not()}
		lookUp(p, in, boundary, role.Unit)
		out = append(out, unlessRefused(p, in))
	}
	return out
}

// unlessRefused forgets the text of a policy that IAM would refuse, so that it proves nothing.
func unlessRefused(p *check.Path, in *aws.Attached) *aws.Attached {
	if in.Policy == nil || in.Builtin {
		return in
	}
	if i := slices.IndexFunc(in.Policy.Statements, func(s *inventory.Statement) bool { return hasInvalidEffect(p.World, s) }); i >= 0 {
		in.Invalid = in.Policy.Statements[i]
		in.Policy = nil
	}
	return in
}

// lookUp finds the text of a managed policy, in view or else in the table of those that AWS manages.
func lookUp(p *check.Path, in *aws.Attached, arn string, from *inventory.Unit) {
	in.Name = arn
	found := check.Filter(policiesOf(p.World).managed.Possible(check.LastPart(arn)), func(policy *inventory.PermissionPolicy) bool {
		return p.M.Fork().Match(policy.ARN, arn) == sym.Yes
	})
	found = inventory.Nearest(from, found, func(policy *inventory.PermissionPolicy) *inventory.Meta { return &policy.Meta })
	name := aws.ManagedName(arn)
	switch {
	case len(found) == 1 || len(found) > 1 && found[0].Unit == found[1].Unit && found[0].Source != "":
		in.Policy = found[0].Policy
		in.Name = cmp.Or(found[0].Address, arn)
	case name != "" && !p.M.HasToken(name):
		policy, mayDeny := aws.Managed(name)
		in.Name = name
		in.Policy = policy
		in.NoDeny = !mayDeny
		in.Builtin = true
	}
}

// resourceInView finds the bucket or key that an ARN is, or is in. It may return nil.
func resourceInView(p *check.Path, role *inventory.Identity, resource string) *inventory.Resource {
	holder := holderOf(resource)
	found := check.Filter(policiesOf(p.World).resources.Possible(nameIn(holder)), func(r *inventory.Resource) bool {
		return p.M.Fork().Match(r.ID, holder) == sym.Yes
	})
	return check.First(inventory.Nearest(role.Unit, found, func(r *inventory.Resource) *inventory.Meta { return &r.Meta }))
}

// onResource lists the policies of a resource that are in view.
func onResource(p *check.Path, role *inventory.Identity, resource string, target *inventory.Resource) (out []*aws.Attached) {
	holder, given := holderOf(resource), []*inventory.Meta{&role.Meta}
	if _, isARN := aws.ParseARN(holder); !isARN {
		return nil
	}
	if target != nil {
		given = append(given, &target.Meta)
	}
	for _, g := range policiesOf(p.World).onResource.Possible(nameIn(holder)) {
		on := p.M.Fork().Match(g.Scope.Text, holder)
		if nameIn(g.Scope.Text) == nameIn(holder) && strings.HasPrefix(nameIn(holder), "key/") {
			on = sym.Yes // a key's id is unique
		}
		// A policy that only may be on the resource counts if it is in the role's or the resource's unit.
		// Otherwise the policy of any bucket of unknown name would make every answer unknown.
		near := g.Unit == role.Unit || target != nil && g.Unit == target.Unit
		tooFar := !near && (on == sym.Maybe || g.Unit.Apart(role.Unit))
		if on == sym.No || tooFar || target != nil && isOnAnother(p, g, target) {
			continue
		}
		if g.Conditional {
			on = on.And(sym.Maybe)
		}
		out = append(out, unlessRefused(p, &aws.Attached{Layer: aws.ResourcePolicy, Policy: g.Policy, Applies: on.And(g.Exists(given...)), Name: g.Address, Grant: g}))
	}
	return out
}

// isOnAnother reports whether a policy is that of another resource in view.
func isOnAnother(p *check.Path, g *inventory.Grant, target *inventory.Resource) bool {
	return (g.Unit != target.Unit || g.Scope.Text != target.ID) && slices.ContainsFunc(policiesOf(p.World).resources.Possible(nameIn(g.Scope.Text)), func(r *inventory.Resource) bool {
		return r != target && r.Unit == g.Unit && r.ID == g.Scope.Text
	})
}

// roleWithARN finds a role in view. It returns nil unless there is just one.
func roleWithARN(p *check.Path, arn string, from *inventory.Unit) *inventory.Identity {
	found := check.Filter(policiesOf(p.World).roles.Possible(check.LastPart(arn)), func(i *inventory.Identity) bool {
		return i.Trust != nil && p.M.Fork().Match(i.ID.Text, arn) == sym.Yes
	})
	if len(found) > 1 {
		found = inventory.Nearest(from, found, func(i *inventory.Identity) *inventory.Meta { return &i.Meta })
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

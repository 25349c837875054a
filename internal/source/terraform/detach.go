package terraform

import (
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/manifest"
)

// detach lets go of a root's syntax trees, which origins hold, when the root has no part in any path of its own.
// Most roots of a large repository are such. If one of its origins is wanted after all, again reads the root anew.
func detach(r *source.Result, again func() *source.Result) *source.Result {
	isData := func(o *inventory.Object) bool {
		return slices.Contains([]string{"Secret", "ConfigMap", "Namespace", "RoleBinding", "ClusterRoleBinding"}, o.Kind)
	}
	if len(r.Charts)+len(r.Clusters)+len(r.NodePools)+len(r.NodeGroups)+len(r.Addons)+len(r.Fargate)+len(r.Hosts)+len(r.Identities)+len(r.Credentials)+
		len(r.Providers)+len(r.Logins)+len(r.Associations)+len(r.Entries)+len(r.Roles)+len(r.DenyRules) > 0 ||
		len(r.Templates)+len(r.PoolProviders) > 0 ||
		slices.ContainsFunc(r.Grants, func(g *inventory.Grant) bool { return !g.OnResource }) ||
		slices.ContainsFunc(r.Resources, func(res *inventory.Resource) bool { return res.Kind == inventory.KeyVault }) ||
		slices.ContainsFunc(r.Objects, func(o *inventory.Object) bool { return !isData(o) }) {
		return r
	}
	later := func(find func(*source.Result) inventory.Origin) inventory.Origin {
		return inventory.OriginFunc(func() inventory.Trail { return inventory.Locate(find(again())) })
	}
	for i, o := range r.Objects {
		o.Origin = later(func(r *source.Result) inventory.Origin { return r.Objects[i].Origin })
		o.Name.Origin, o.Namespace.Origin = o.Origin, o.Origin
		manifest.Reorigin(o.Root, func(path []string, _ *inventory.Node) inventory.Trail {
			return inventory.Locate(again().Objects[i].Root.Get(path...).Origin)
		})
	}
	// A policy matters only when a role of another root is given it, or is named in it.
	for i, p := range r.Policies {
		p.Origin = later(func(r *source.Result) inventory.Origin { return r.Policies[i].Origin })
		detachPolicy(p.Policy, func() *inventory.Policy { return again().Policies[i].Policy })
	}
	for i, g := range r.Grants {
		g.Origin = later(func(r *source.Result) inventory.Origin { return r.Grants[i].Origin })
		g.Principal.Origin = later(func(r *source.Result) inventory.Origin { return r.Grants[i].Principal.Origin })
		g.Scope.Origin, g.Role.Origin = g.Origin, g.Origin
		detachPolicy(g.Policy, func() *inventory.Policy { return again().Grants[i].Policy })
	}
	for i, res := range r.Resources {
		res.Origin = later(func(r *source.Result) inventory.Origin { return r.Resources[i].Origin })
		res.Name.Origin = later(func(r *source.Result) inventory.Origin { return r.Resources[i].Name.Origin })
	}
	for i, off := range r.Disabled {
		for j := range off.Switches {
			off.Switches[j].Value.Origin = later(func(r *source.Result) inventory.Origin { return r.Disabled[i].Switches[j].Value.Origin })
		}
	}
	for i, v := range r.JobValues {
		for j, field := range fieldsOf(v) {
			if field.Origin != nil {
				field.Origin = later(func(r *source.Result) inventory.Origin { return fieldsOf(r.JobValues[i])[j].Origin })
			}
		}
	}
	for i, g := range r.Guards {
		g.Origin = later(func(r *source.Result) inventory.Origin { return r.Guards[i].Origin })
	}
	for i, g := range r.Gaps {
		g.Origin = inventory.Locate(g.Origin).At
		if g.Inputs != nil {
			g.Inputs = func() []string { return again().Gaps[i].Inputs() }
		}
	}
	return r
}

func fieldsOf(v *inventory.JobValue) []*inventory.Value {
	return []*inventory.Value{&v.Owner, &v.Repository, &v.Environment, &v.Name, &v.Value}
}

func detachPolicy(p *inventory.Policy, again func() *inventory.Policy) {
	if p == nil {
		return
	}
	p.Origin = inventory.OriginFunc(func() inventory.Trail { return inventory.Locate(again().Origin) })
	p.Dropped = nil
	for i, s := range p.Statements {
		origin := inventory.OriginFunc(func() inventory.Trail { return inventory.Locate(again().Statements[i].Origin) })
		s.Origin, s.Effect.Origin = origin, origin
		for j := range s.Principals {
			s.Principals[j].ID.Origin = origin
		}
		values := [][]inventory.Value{s.Actions, s.NotActions, s.Resources, s.NotResources}
		for j := range s.Conditions {
			c := &s.Conditions[j]
			c.Operator.Origin, c.Key.Origin = origin, origin
			values = append(values, c.Values)
		}
		for _, list := range values {
			for j := range list {
				list[j].Origin = origin
			}
		}
	}
}

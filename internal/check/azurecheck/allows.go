package azurecheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file weighs an identity's role assignments and access policies. They only add up: deny assignments are Azure's own, and are in no file.

// principalOf is the id that the identity's roles go to.
func principalOf(p *check.Path) string {
	if p.Identity == nil {
		return p.Member
	}
	for _, sp := range p.World.Principals {
		if p.Identity.Application && p.M.Equal(sp.ClientID, p.Identity.ID.Text) == sym.Yes {
			return sp.ObjectID
		}
	}
	return p.Identity.ObjectID
}

// A holding is a grant that goes, may go or was meant to go to an identity.
type holding struct {
	*inventory.Grant
	holds sym.Tri
	// wrongID is set when it goes to an id of the identity that is no principal.
	wrongID bool
}

// holdings lists the grants of a path's identity, and those of the groups that it is known to be in.
func holdings(p *check.Path) (out []holding) {
	principal, others := principalOf(p), []string(nil)
	if p.Identity != nil {
		others = []string{p.Identity.ID.Text, p.Identity.ObjectID}
	}
	for _, g := range p.World.GrantsTo(append([]string{principal}, others...)...) {
		h := holding{Grant: g, holds: p.M.Equal(p.M.Fold(g.Principal.Text), p.M.Fold(principal))}
		h.wrongID = h.holds == sym.No && slices.Contains(others, g.Principal.Text)
		isElsewhere := h.holds == sym.Maybe && g.Unit.Apart(p.Home())
		if g.Cloud == inventory.Azure && !isElsewhere && (h.holds != sym.No || h.wrongID) {
			out = append(out, h)
		}
	}
	for i := 0; i < len(out); i++ {
		member := out[i]
		if member.Group.Text == "" || member.holds == sym.No {
			continue
		}
		for _, g := range p.World.GrantsTo(member.Group.Text) {
			if g.Principal.Text == member.Group.Text && !slices.ContainsFunc(out, func(h holding) bool { return h.Grant == g && h.holds == sym.Yes }) &&
				(member.holds == sym.Yes || !slices.ContainsFunc(out, func(h holding) bool { return h.Grant == g })) {
				out = append(out, holding{Grant: g, holds: member.holds.And(member.Exists())})
			}
		}
	}
	return out
}

// definitionOf finds a grant's role among those in view, and then in the table. It may return nil.
func definitionOf(p *check.Path, g *inventory.Grant) *inventory.RoleDefinition {
	if d := p.RoleCalled(g, azure.RoleName(g.Role.Text)); d != nil {
		return d
	}
	return azure.Builtin(g.Role.Text)
}

// A question is one need, with the id of its resource. That is empty when any resource will do.
type question struct {
	*check.Permission
	action *azure.Action
	id     string
}

func ask(p *check.Path, need check.Access) question {
	q := question{action: azure.ActionFor(need.Action), id: need.Resource.Text}
	q.Permission = &check.Permission{Access: need, Given: p.Given(), Symptom: q.action.Symptom}
	kind, name := azure.Named(q.id)
	isName := q.id != "" && !strings.Contains(q.id, "/") && q.action.Kind != ""
	if isName {
		kind, name = q.action.Kind, q.id
		q.id = azure.ResourceID(kind, name)
	}
	if need.Part != "" {
		q.id += azure.ContainerPart(need.Part)
	}
	switch {
	case kind == "":
		q.What = q.action.Text + " on " + cmp.Or(q.id, need.Unnamed, "some resource")
		return q
	case azure.ActionCalled(need.Action) != nil:
		q.What = q.action.Text + " in " + string(kind) + " " + name
	default:
		q.What = q.action.Text + " on " + string(kind) + " " + name + strings.Replace(azure.Below(q.id), azure.ContainerPart(""), "/", 1)
	}
	found := check.Filter(p.World.Resources, func(r *inventory.Resource) bool {
		return r.Kind == kind && p.M.Fork().MatchFold(r.Name.Text, name) == sym.Yes && (isName || azure.Covers(p.M.Fork(), r.ID, q.id) != sym.No)
	})
	q.Target = p.Meant(found)
	if q.Target != nil {
		p.M.MatchFold(q.Target.Name.Text, name)
		q.id = q.Target.ID + azure.Below(q.id)
	}
	return q
}

// covers says whether a grant's scope holds the resource.
func (q question) covers(m *sym.Matcher, scope string) sym.Tri {
	bears := sym.No
	for _, operation := range q.action.Operations {
		bears = bears.Or(azure.Bears(scope, operation))
	}
	switch {
	case q.id == "" && q.Unnamed != "":
		return bears.And(sym.Maybe)
	case q.id == "":
		return bears
	case azure.Inside(scope, q.id) && bears == sym.No:
		return sym.No
	}
	return azure.Covers(m, scope, q.id)
}

// counts says whether the resource heeds grants of a kind. A vault guards its contents with either roles or access policies.
func (q question) counts(isPolicy bool) sym.Tri {
	switch {
	case q.action.Kind != inventory.KeyVault || azure.IsData(q.action.Operations[0]) == sym.No:
		return sym.Of(!isPolicy)
	case q.Target == nil:
		return sym.Yes
	case isPolicy:
		return q.Target.RBAC.On.Not()
	}
	return q.Target.RBAC.On
}

// A weight is how one grant stands to an action, wherever it applies.
type weight struct {
	allows sym.Tri
	// at is the entry of a custom role or an access policy that allows it, or nil.
	at inventory.Origin
	// failure is for when it does not allow it, and doubt and needs for when it may.
	failure check.Failure
	doubt   string
	needs   check.Need
	open    string
}

func (q question) weigh(p *check.Path, g *inventory.Grant) weight {
	if g.Permissions != nil {
		allows, by := q.action.InPolicy(p.M, g.Permissions)
		return weight{
			allows: allows, at: by.Origin, open: by.Text,
			failure: check.Failure{Grant: g, At: g.Origin, Why: "an access policy without " + cmp.Or(q.action.Policy, "that")},
			doubt:   "the permissions of " + g.Address + " are not known",
		}
	}
	name, d := azure.RoleName(g.Role.Text), definitionOf(p, g)
	switch {
	case g.Group.Text != "":
		return weight{allows: sym.Maybe, doubt: g.Address + " puts it in a group, which may have roles that are not in view", needs: check.Input("the group's roles, in view or read with --live")}
	case d == nil:
		return weight{allows: sym.Maybe, doubt: "what the role " + name + " allows is not in view", needs: check.Input("the definition of the role " + name + ", in view or read with --live")}
	}
	name = d.Names[0]
	if d.Source != "" {
		name = d.Address
	}
	allows, by := q.action.AllowedBy(p.M, d)
	w := weight{
		allows: allows, at: by.Origin, open: by.Text,
		failure: check.Failure{Grant: g, At: g.Role.Origin, Why: "the role " + name + ", which does not allow that"},
		doubt:   "the role " + name + " may allow it",
	}
	if allows == sym.Maybe && p.M.Known(by.Text) && azure.IsData(q.action.Operations[0]) == sym.Maybe {
		w.doubt = "the role " + name + " has " + by.Text + ", and it is not known whether the operation is one on data"
		w.needs = check.Input("a look at the operation in az provider operation show")
	}
	if d.Doubt != nil {
		w.allows = sym.Maybe
		w.doubt = d.Doubt.Reason
	}
	return w
}

func (cloud) Allows(p *check.Path, need check.Access) *check.Permission {
	if !p.HasPrincipal() || need.Resource.Text == "" && azure.ActionCalled(need.Action) != nil {
		return nil
	}
	q := ask(p, need)
	for _, h := range holdings(p) {
		q.take(p, h)
	}
	if len(q.Failing) > 0 {
		f := check.Narrowest(q.Failing)
		f.Why = "it has only " + f.Why
		q.Nearest = &f
	}
	if q.Allowed == sym.Yes && q.Target == nil && q.action.Policy != "" && q.id != "" {
		kind := "roles"
		if q.By.Permissions != nil {
			kind = "access policies"
		}
		q.Assumptions = append(q.Assumptions, "the vault, which is not in view, uses "+kind)
	}
	q.advise(principalOf(p))
	q.heedLocks(p)
	return p.Settle(q.Permission, p.Identity)
}

// take weighs one grant into the answer.
func (q question) take(p *check.Path, h holding) {
	try, isPolicy := p.M.Fork(), h.Permissions != nil
	covers := q.covers(try, h.Scope.Text)
	w := q.weigh(p, h.Grant)
	counts := q.counts(isPolicy)
	if covers == sym.No {
		if w.allows.And(h.holds) == sym.Yes && q.Nearest == nil {
			q.Nearest = &check.Failure{Grant: h.Grant, At: inventory.FirstOf(h.Scope.Origin, h.Origin), Why: h.Address + " allows that only on " + h.Scope.Text}
		}
		return
	}
	f := w.failure
	f.Grant = h.Grant
	switch {
	case h.wrongID:
		w.allows = sym.No
		f.At = h.Principal.Origin
		f.Why = "a grant to its client id or object id, where the principal id is needed"
	case counts == sym.No && w.allows != sym.No && h.Group.Text == "":
		f.Ignored = true
		f.At = inventory.FirstOf(f.At, h.Role.Origin, h.Origin)
		f.Why = "a role, which a vault without RBAC ignores"
		if isPolicy {
			f.Why = "an access policy, which a vault with RBAC ignores"
		}
	case h.Group.Text != "":
		counts = sym.Yes // a group can hold either kind
	}
	allows := w.allows.And(counts)
	if allows == sym.No && covers == sym.Yes && h.holds != sym.Maybe {
		q.Failing = append(q.Failing, f)
	}
	if !q.Weigh(h.Grant, allows.And(h.holds).And(covers), h.Principal.Text, h.Scope.Text, h.Role.Text, w.open) {
		return
	}
	q.At = inventory.FirstOf(w.at, q.At)
	switch {
	case q.Allowed == sym.Yes:
		p.M.Adopt(try)
	case w.allows == sym.Maybe:
		q.Doubt, q.Needs = w.doubt, w.needs
		q.Open = []string{azure.RoleName(h.Role.Text), w.open}
	case counts == sym.Maybe:
		q.Doubt = "it is not known whether the vault uses roles or access policies"
		q.Needs = check.AddToPaths("the Terraform that declares the vault")
		q.Open = []string{q.Target.RBAC.Value.Text}
	case covers == sym.Maybe:
		q.Doubt = h.Address + " is on " + h.Scope.Text + ", which may not hold all of that"
	case h.holds == sym.Maybe:
		q.Doubt = h.Address + " may go to someone else"
	}
}

func (q question) advise(principal string) {
	if q.Allowed == sym.Yes {
		return
	}
	role := q.action.Role()
	switch {
	case q.action.Policy != "" && q.Target != nil && q.Target.RBAC.On == sym.No:
		q.Advice = "add an access policy with " + q.action.Policy + " for the identity's principal_id"
	case role == "":
		q.Advice = "assign a role with " + q.action.Operations[0] + " on it to the identity's principal_id"
	default:
		q.Advice = "assign the role " + role + " on it to the identity's principal_id"
		if q.Target != nil {
			q.Command = func() string { return azure.GrantCommand(principal, q.action, q.Target) }
		}
	}
}

func (cloud) Reaches(p *check.Path) (out []check.Reach) {
	for _, h := range holdings(p) {
		// A grant to a principal of which nothing is known would be listed for every identity.
		if h.holds == sym.No || h.holds == sym.Maybe && h.Unit != p.Home() {
			continue
		}
		row := check.Reach{
			Resource: h.Scope.Text, Effect: check.Allow, Grant: h.Grant, At: inventory.FirstOf(h.Role.Origin, h.Origin),
			Conditional: h.holds != sym.Yes || h.Conditional || h.Exists(p.Given()...) != sym.Yes,
		}
		switch d := definitionOf(p, h.Grant); {
		case h.Permissions != nil:
			out = append(out, row.Each(h.Permissions)...)
		case h.Group.Text != "":
			row.Role = "the roles of group " + h.Group.Text
			row.Resource = ""
			out = append(out, row)
		case d == nil || d.Origin == nil || azure.Builtin(h.Role.Text) != nil:
			row.Role = azure.RoleName(h.Role.Text)
			out = append(out, row)
		default:
			for _, block := range d.Blocks {
				rows := row.Each(slices.Concat(block.Actions, block.DataActions))
				leftOut := check.Texts(slices.Concat(block.NotActions, block.NotDataActions))
				for i := range rows {
					rows[i].Conditional = row.Conditional || block.Conditional
					if len(leftOut) > 0 && strings.Contains(rows[i].Action, "*") {
						rows[i].Action += " except " + strings.Join(leftOut, ", ")
					}
				}
				out = append(out, rows...)
			}
		}
	}
	return out
}

// Hops lists none, since no role lets one identity get another's token.
func (cloud) Hops(*check.Path) []check.Hop { return nil }

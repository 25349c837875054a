package azurecheck

import (
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

var narrower = wire.Narrower{
	Obstacle: obstacleTo,
	Blocks:   grantsFor,
	Fits:     func(m *sym.Matcher, scope, resource string) bool { return azure.Covers(m, scope, resource) != sym.No },
}

// assignable cuts an id to the resource, or the group, that holds it. A role cannot go on a record that is yet to be made.
// It returns "" for a whole subscription.
func assignable(id string) string {
	const toGroup, toResource = 5, 9
	parts := strings.Split(strings.TrimSuffix(id, "/"), "/")
	switch {
	case len(parts) < toGroup || !strings.EqualFold(parts[3], "resourceGroups"):
		return ""
	case len(parts) < toResource:
		return strings.Join(parts[:toGroup], "/")
	}
	return strings.Join(parts[:toResource], "/")
}

func usesPolicies(a *check.Permission) bool {
	return azure.PolicyPermission(a.Action) != "" && a.Target != nil && a.Target.RBAC.On == sym.No
}

func obstacleTo(w *wire.Wiring, a *check.Permission) string {
	role := azure.NarrowestRole(a.Action)
	scope := assignable(a.Resource.Text)
	operation := strings.ToLower(a.Action)
	// A denial that gives a vault's whole id is one by its roles.
	isModelOpen := a.Target == nil && (a.Program != "" || w.Scope != "") || a.Target != nil && a.Target.RBAC.On == sym.Maybe
	policy := slices.IndexFunc(a.Failing, func(f check.Failure) bool { return f.Grant.Permissions != nil })
	switch {
	case strings.Contains(operation, "/listkeys/"):
		return "the keys open all of the resource; set the program to sign in with its identity instead"
	case strings.HasPrefix(operation, "microsoft.authorization/"), strings.HasPrefix(operation, "microsoft.managedidentity/") && !strings.HasSuffix(operation, "/read"):
		return wire.Escalates
	case a.Target == nil && (scope == "" || strings.Contains(scope, sym.Anything) || !w.CanSpell(scope)):
		return wire.Unnamed
	case azure.PolicyPermission(a.Action) != "" && isModelOpen:
		return "it is not known whether the vault uses roles or access policies; add the Terraform that declares it to the paths"
	case usesPolicies(a) && policy >= 0:
		return "a vault takes one access policy for each principal; add " + azure.PolicyPermission(a.Action) + " to " + a.Failing[policy].Grant.Address
	case usesPolicies(a):
		return ""
	case role == "" || strings.HasSuffix(role, "Administrator"):
		return "no narrow role that idpath knows allows that; name one with --role and --scope"
	}
	return ""
}

// partOf is the container, or for a denial the secret, that can be granted alone.
func partOf(w *wire.Wiring, a *check.Permission) string {
	below := strings.Split(azure.Below(a.Resource.Text), "/")
	part := ""
	switch {
	case len(below) > 4 && strings.EqualFold(below[3], "containers") && azure.IsData(a.Action) == sym.Yes:
		part = azure.ContainerPart(below[4])
	case len(below) > 2 && a.Program == "" && strings.HasSuffix(strings.ToLower(a.Action), "/getsecret/action"):
		part = "/secrets/" + below[2]
	}
	if !w.Symbols.Known(part) {
		return ""
	}
	return part
}

func grantsFor(w *wire.Wiring, calls []*check.Permission) (blocks []string) {
	var permits []wire.Permit
	var vaults []*inventory.Resource
	permissions := map[*inventory.Resource][]string{}
	for _, a := range calls {
		if usesPolicies(a) {
			if permissions[a.Target] == nil {
				vaults = append(vaults, a.Target)
			}
			permissions[a.Target] = append(permissions[a.Target], azure.PolicyPermission(a.Action))
			continue
		}
		p := wire.Permit{Role: azure.NarrowestRole(a.Action), Resource: a.Target, Action: a.Action, Below: partOf(w, a)}
		if a.Target == nil {
			p.Scope = assignable(a.Resource.Text)
		}
		permits = append(permits, p)
	}
	for _, vault := range vaults {
		blocks = append(blocks, w.Block(accessPolicy, w.Identity+"_"+repair.Local(vault.Address), policyArguments(w, vault, permissions[vault])...))
	}
	return append(blocks, granter.BlocksFor(w, permits, func(role, action string) bool {
		allows, _ := azure.RoleAllows(w.Symbols.Matcher(), azure.Builtin(role), action)
		return allows == sym.Yes
	})...)
}

const accessPolicy = "azurerm_key_vault_access_policy"

// policyArguments are those of an access policy with permissions such as "secrets/get".
func policyArguments(w *wire.Wiring, vault *inventory.Resource, permissions []string) []*inventory.Node {
	lists := map[string][]*inventory.Node{}
	for _, permission := range slices.Compact(slices.Sorted(slices.Values(permissions))) {
		kind, verb, _ := strings.Cut(permission, "/")
		name := strings.TrimSuffix(kind, "s") + "_permissions"
		lists[name] = append(lists[name], repair.Text("", strings.ToUpper(verb[:1])+verb[1:]))
	}
	arguments := []*inventory.Node{
		edit.Expression("key_vault_id", scopeOf(w, wire.Permit{Resource: vault})),
		edit.Expression("tenant_id", identityAttribute(w, "tenant_id")),
		edit.Expression("object_id", principalReference(w)),
	}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		arguments = append(arguments, repair.List(name, lists[name]...))
	}
	return arguments
}

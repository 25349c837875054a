package azure

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file says what a role allows. Source: "Understand Azure role definitions" on Microsoft Learn.

//go:embed builtin.tsv
var builtinTable string

// Permissions is one block of a role definition, as Resource Manager writes it.
type Permissions struct {
	Actions, NotActions, DataActions, NotDataActions []string
	Condition                                        string
}

// Blocks converts a definition's permissions. origin may be nil.
func Blocks(permissions []Permissions, origin inventory.Origin) (blocks []inventory.RoleBlock) {
	values := func(texts []string) (out []inventory.Value) {
		for _, text := range texts {
			out = append(out, inventory.Text(text, origin))
		}
		return out
	}
	for _, p := range permissions {
		blocks = append(blocks, inventory.RoleBlock{
			Actions: values(p.Actions), NotActions: values(p.NotActions),
			DataActions: values(p.DataActions), NotDataActions: values(p.NotDataActions),
			Conditional: p.Condition != "",
		})
	}
	return blocks
}

var builtinRoles = sync.OnceValue(func() (all []*inventory.RoleDefinition) {
	for line := range strings.Lines(builtinTable) {
		var permissions []Permissions
		if row := strings.Split(line, "\t"); len(row) == 3 && json.Unmarshal([]byte(row[2]), &permissions) == nil {
			all = append(all, &inventory.RoleDefinition{Cloud: inventory.Azure, Names: row[:2], Blocks: Blocks(permissions, nil)})
		}
	}
	return all
})

// Builtin returns the role in the table that has this name or id, or nil.
func Builtin(role string) *inventory.RoleDefinition {
	role = withoutPath(role)
	for _, d := range builtinRoles() {
		if strings.EqualFold(d.Names[0], role) || strings.EqualFold(d.Names[1], role) {
			return d
		}
	}
	return nil
}

// withoutPath is the last part of a definition's id. A name may hold a slash, and stays whole.
func withoutPath(role string) string {
	if _, name, isID := strings.Cut(role, "/roleDefinitions/"); isID {
		return name
	}
	if strings.HasPrefix(role, "/") {
		return role[strings.LastIndex(role, "/")+1:]
	}
	return role
}

// RoleName resolves a role's id to its name, where it is a built-in one that we know.
func RoleName(role string) string {
	if d := Builtin(role); d != nil {
		return d.Names[0]
	}
	return withoutPath(role)
}

// dataOperations matches, for each provider whose operations are known, those that are on data. It is nil for one that has none.
// Source: "Azure permissions" on Microsoft Learn, and the dataActions of all built-in roles.
var dataOperations = map[string]*lazy.Regexp{
	"microsoft.keyvault": lazy.Compile(`^vaults/(secrets/(.*action|delete)|keys/(.*action|delete|read)|` +
		`(certificates|certificatecas|certificatecontacts|keyrotationpolicies|storageaccounts)/.*)$`),
	"microsoft.storage":           lazy.Compile(`/(blobs|messages|entities|files)/|/fileservices/\w+/action$`),
	"microsoft.appconfiguration":  lazy.Compile(`/(keyvalues|featureflags|snapshots|usesasauth)/`),
	"microsoft.servicebus":        lazy.Compile(`/(send|receive)/action$`),
	"microsoft.eventhub":          lazy.Compile(`/(send|receive)/action$|/schemas/`),
	"microsoft.containerregistry": lazy.Compile(`/(repositories|catalog|quarantinedartifacts|trustedcollections)/`),
	"microsoft.authorization":     nil,
	"microsoft.managedidentity":   nil,
	"microsoft.network":           nil,
	"microsoft.resources":         nil,
}

// IsData reports whether an operation is on a resource's data, which only dataActions allow, and not on the resource itself.
func IsData(operation string) sym.Tri {
	provider, rest, _ := strings.Cut(strings.ToLower(operation), "/")
	if data, known := dataOperations[provider]; known {
		return sym.Of(data != nil && data.MatchString(rest))
	}
	// Of the other providers, these are known to be managed as resources.
	if managed.MatchString(provider + "/" + rest) {
		return sym.No
	}
	return sym.Maybe
}

var managed = lazy.Compile(`^microsoft\.(compute/[\w/]+/(read|write|delete)|containerservice/managedclusters/(agentpools/)?(read|write|delete))$`)

// RoleAllows says whether a role allows an operation. by is the entry that does so, may do so, or leaves it out.
func RoleAllows(m *sym.Matcher, d *inventory.RoleDefinition, operation string) (allows sym.Tri, by inventory.Value) {
	isData := IsData(operation)
	for _, block := range d.Blocks {
		manages, byAction := listAllows(m, block.Actions, block.NotActions, operation)
		uses, byData := listAllows(m, block.DataActions, block.NotDataActions, operation)
		each, entry := manages, byAction
		switch {
		case isData == sym.No, isData == sym.Maybe && strings.EqualFold(byAction.Text, operation):
		// Azure refuses a definition that spells an operation out in the wrong list.
		case isData == sym.Yes, strings.EqualFold(byData.Text, operation):
			each, entry = uses, byData
		case uses > manages:
			each, entry = sym.Maybe, byData
		case uses < manages:
			each = sym.Maybe
		}
		if block.Conditional {
			each = each.And(sym.Maybe)
		}
		if each > allows || allows == sym.No && by.Text == "" {
			allows, by = each, entry
		}
	}
	return allows, by
}

func listAllows(m *sym.Matcher, listed, leftOut []inventory.Value, operation string) (sym.Tri, inventory.Value) {
	in, by := matching(m, listed, operation)
	if out, except := matching(m, leftOut, operation); in != sym.No && out != sym.No {
		return in.And(out.Not()), except
	}
	return in, by
}

func matching(m *sym.Matcher, patterns []inventory.Value, operation string) (best sym.Tri, by inventory.Value) {
	for _, p := range patterns {
		if like := m.Like(m.Fold(p.Text), strings.ToLower(operation)); like > best {
			best, by = like, p
		}
	}
	return best, by
}

// NarrowestRole names the role in the table that allows an operation and least else, or returns "".
func NarrowestRole(operation string) string {
	type candidate struct {
		name         string
		spelt, other int
	}
	var all []candidate
	for _, d := range builtinRoles() {
		if allows, by := RoleAllows(&sym.Matcher{}, d, operation); allows == sym.Yes {
			all = append(all, candidate{d.Names[0], len(by.Text), len(d.Blocks[0].Actions) + len(d.Blocks[0].DataActions)})
		}
	}
	if len(all) == 0 {
		return ""
	}
	best := slices.MinFunc(all, func(a, b candidate) int { return cmp.Or(b.spelt-a.spelt, a.other-b.other) })
	if best.spelt == len("*") {
		return "" // Owner and Contributor are no advice
	}
	return best.name
}

// policyVerbs are the permissions of an access policy whose names differ from their operations'.
// Source: "Migrate from vault access policy to an Azure role-based access control permission model" on Microsoft Learn.
var policyVerbs = map[string]string{
	"getsecret": "get", "setsecret": "set", "readmetadata": "list", "read": "get", "wrap": "wrapKey", "unwrap": "unwrapKey",
}

// PolicyPermission is what an access policy needs for an operation on a vault's secrets, keys or certificates, such as "secrets/get". It is "" for any other.
func PolicyPermission(operation string) string {
	rest, onVault := strings.CutPrefix(strings.ToLower(operation), "microsoft.keyvault/vaults/")
	kind, verb, _ := strings.Cut(strings.TrimSuffix(rest, "/action"), "/")
	if !onVault || IsData(operation) != sym.Yes || !slices.Contains([]string{"secrets", "keys", "certificates"}, kind) {
		return ""
	}
	if kind == "secrets" && verb == "update" {
		verb = "set"
	}
	return kind + "/" + cmp.Or(policyVerbs[verb], verb)
}

// KnownOperations lists the operations and patterns that the roles in the table name. Azure has many more.
func KnownOperations() (all []string) {
	for _, d := range builtinRoles() {
		for _, b := range d.Blocks {
			for _, operation := range slices.Concat(b.Actions, b.NotActions, b.DataActions, b.NotDataActions) {
				all = append(all, operation.Text)
			}
		}
	}
	return all
}

package azure_test

import (
	"strings"
	"testing"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// FuzzPermission holds any role and scope to the laws of Azure RBAC.
func FuzzPermission(f *testing.F) {
	const vault = "/subscriptions/s/resourceGroups/g/providers/Microsoft.KeyVault/vaults/kv"
	f.Add("Microsoft.KeyVault/*", "Microsoft.KeyVault/vaults/secrets/getSecret/action", vault, vault+"/secrets/a")
	f.Add("*/read", "Microsoft.Network/dnsZones/read", "/subscriptions/s/", "https://a.blob.core.windows.net/b/c")
	f.Fuzz(func(t *testing.T, pattern, operation, scope, resource string) {
		table := sym.NewTable()
		allows := func(p azure.Permissions) sym.Tri {
			got, _ := azure.RoleAllows(table.Matcher(), &inventory.RoleDefinition{Blocks: azure.Blocks([]azure.Permissions{p}, nil)}, operation)
			return got
		}
		list := []string{pattern}
		if allows(azure.Permissions{Actions: list, NotActions: list, DataActions: list, NotDataActions: list}) == sym.Yes {
			t.Error("a role allows what it leaves out")
		}
		if allows(azure.Permissions{Actions: list, DataActions: list, Condition: "unread"}) == sym.Yes {
			t.Error("a role surely allows it, though it has a condition")
		}
		if azure.IsData(operation) == sym.Yes && allows(azure.Permissions{Actions: list}) != sym.No {
			t.Error("actions allow an operation on data")
		}
		resource = strings.TrimSuffix(resource, "/")
		if id := azure.IDOfURL(resource); id != "" {
			resource = id
		}
		if azure.Inside(scope, resource) && azure.Covers(table.Matcher(), scope, resource) == sym.Yes {
			t.Error("a scope covers what is above it")
		}
		if azure.Covers(table.Matcher(), resource, resource+"/a/b") == sym.No {
			t.Error("a scope does not cover what is below it")
		}
		azure.Bears(scope, operation)
		azure.PolicyPermission(operation)
	})
}

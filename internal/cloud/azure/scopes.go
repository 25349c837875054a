package azure

import (
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file says where a role applies. Source: "Understand scope for Azure RBAC" on Microsoft Learn.

// The places in /subscriptions/S/resourceGroups/G/providers/NAMESPACE/TYPE/NAME, split at its slashes.
const (
	providersPart = 5
	namePart      = 8
)

func split(id string) []string { return strings.Split(strings.TrimSuffix(id, "/"), "/") }

// Covers reports whether a role given at a scope applies to a resource: it does at the resource and everything above.
// A scope inside the resource, such as one of a vault's secrets, gives Maybe.
func Covers(m *sym.Matcher, scope, resource string) sym.Tri {
	outer, inner := split(scope), split(resource)
	isUnknown := func(parts []string) bool { return parts[0] != "" && !m.Known(parts[0]) }
	switch {
	case scope != "" && !strings.Contains(scope, sym.Anything) && strings.HasPrefix(resource+"/", scope+"/"):
		return sym.Yes
	case scope == "", isUnknown(outer), isUnknown(inner), strings.Contains(strings.ToLower(scope), "/managementgroups/"):
		return sym.Maybe
	}
	n := min(len(outer), len(inner))
	same := m.MatchFold(strings.Join(outer[:n], "/"), strings.Join(inner[:n], "/"))
	// The names of these kinds are unique across Azure.
	if kind, _ := Named(resource); same == sym.Maybe && kind != "" && n > namePart {
		same = m.MatchFold(strings.Join(outer[providersPart:n], "/"), strings.Join(inner[providersPart:n], "/"))
	}
	if len(outer) > len(inner) {
		return same.And(sym.Maybe)
	}
	return same
}

// Inside reports whether a scope is deeper than a resource.
func Inside(scope, resource string) bool { return len(split(scope)) > len(split(resource)) }

// Bears reports whether an operation can be on something at or below a scope.
func Bears(scope, operation string) sym.Tri {
	parts := split(strings.ToLower(scope))
	if parts[0] != "" {
		return sym.Maybe
	}
	if len(parts) <= namePart {
		return sym.Yes
	}
	kind := parts[providersPart+1] + "/"
	for i := providersPart + 2; i < len(parts); i += 2 {
		kind += parts[i] + "/"
	}
	operation = strings.ToLower(operation)
	switch {
	case strings.HasPrefix(operation, kind):
		return sym.Yes
	// Messages are named under the namespace, whichever queue they are in. Locks, roles and metrics extend any resource.
	case strings.Contains(operation, "/namespaces/messages/") && strings.HasPrefix(operation, parts[providersPart+1]),
		strings.HasPrefix(operation, "microsoft.authorization/"), strings.HasPrefix(operation, "microsoft.insights/"):
		return sym.Maybe
	}
	return sym.No
}

// ResourceTypes gives ARM's name for each kind of resource.
var ResourceTypes = map[inventory.ResourceKind]string{
	inventory.AppConfiguration: "Microsoft.AppConfiguration/configurationStores",
	inventory.KeyVault:         "Microsoft.KeyVault/vaults",
	inventory.StorageAccount:   "Microsoft.Storage/storageAccounts",
}

// KindOf is the kind of resource that an operation is on, or "" if it is none of ResourceTypes.
func KindOf(operation string) inventory.ResourceKind {
	for kind, name := range ResourceTypes {
		if strings.HasPrefix(strings.ToLower(operation), strings.ToLower(name)+"/") {
			return kind
		}
	}
	return ""
}

// Named gives the store, vault or storage account that an id is, or is in. The kind is "" for any other.
func Named(id string) (kind inventory.ResourceKind, name string) {
	parts := split(id)
	if len(parts) <= namePart {
		return "", ""
	}
	return KindOf(strings.Join(parts[providersPart+1:], "/")), parts[namePart]
}

// Below is what follows the resource's own name in an id, with its slash.
func Below(id string) string {
	if parts := split(id); len(parts) > namePart+1 {
		return "/" + strings.Join(parts[namePart+1:], "/")
	}
	return ""
}

// ResourceID is the id of a resource of which only the name is known.
func ResourceID(kind inventory.ResourceKind, name string) string {
	return ID(sym.Anything, sym.Anything, ResourceTypes[kind], name)
}

// ARM's names for the resources that take part in a sign-in.
const (
	IdentityType = "Microsoft.ManagedIdentity/userAssignedIdentities"
	ClusterType  = "Microsoft.ContainerService/managedClusters"
)

// ID is that of a resource in a resource group.
func ID(subscription, group, resourceType, name string) string {
	return "/subscriptions/" + subscription + "/resourceGroups/" + group + "/providers/" + resourceType + "/" + name
}

// ContainerPart is what follows a storage account's id in that of a container of blobs.
func ContainerPart(name string) string { return "/blobServices/default/containers/" + name }

// NameInURL is the resource name that starts an endpoint such as https://NAME.vault.azure.net.
func NameInURL(url inventory.Value) inventory.Value {
	url.Text, _, _ = strings.Cut(strings.TrimPrefix(url.Text, "https://"), ".")
	return url
}

var endpoint = lazy.Compile(`^https://([^./]+)\.(vault|blob|azconfig)\.(?:azure\.(?:net|cn|us)|usgovcloudapi\.net|io|core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn))(?::443)?(?:/([^/?]*)(?:/([^/?]*))?[^?]*)?$`)

// IDOfURL is the id of the vault, secret, key, container or store that a URL leads to, or "". One with a query may hold its own credential, and gives none.
func IDOfURL(url string) string {
	m := endpoint.FindStringSubmatch(url)
	if m == nil {
		return ""
	}
	name, service, first, second := m[1], m[2], m[3], m[4]
	switch {
	case service == "azconfig":
		return ResourceID(inventory.AppConfiguration, name)
	case service == "blob" && first != "":
		return ResourceID(inventory.StorageAccount, name) + ContainerPart(first)
	case service == "blob":
		return ResourceID(inventory.StorageAccount, name)
	case second != "":
		return ResourceID(inventory.KeyVault, name) + "/" + first + "/" + second
	}
	return ResourceID(inventory.KeyVault, name)
}

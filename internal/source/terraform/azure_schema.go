package terraform

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

var aksAttributes = attributes{
	"id":                       armID(azure.ClusterType),
	"fqdn":                     func(b *eval.Block) any { return cmp.Or(b.Stored("fqdn"), b.ID("fqdn", sym.HostPath)+".azmk8s.io") },
	"kube_config.0.host":       minted("host", nil),
	"kube_admin_config.0.host": minted("host", nil),
	// The host differs by cloud and by the cluster's age. The final slash is always there.
	"oidc_issuer_url": func(b *eval.Block) any {
		return cmp.Or(b.Stored("oidc_issuer_url"), "https://"+b.ID("issuer", sym.HostPath)+"/")
	},
	"kubelet_identity.0.client_id": minted("kubelet_identity.0.client_id", sym.GUID),
	"kubelet_identity.0.object_id": minted("kubelet_identity.0.object_id", sym.GUID),
}

var identityAttributes = attributes{
	"id":           armID(azure.IdentityType),
	"client_id":    minted("client_id", sym.GUID),
	"principal_id": minted("principal_id", sym.GUID),
	"tenant_id":    tenant,
}

var applicationAttributes = attributes{
	"client_id": func(b *eval.Block) any {
		return cmp.Or(b.Text("client_id"), b.Text("application_id"), b.Stored("application_id"), b.ID("client_id", sym.GUID))
	},
	"application_id": argument("client_id"),
	"object_id":      func(b *eval.Block) any { return cmp.Or(b.Text("object_id"), b.ID("object_id", sym.GUID)) },
	"id":             func(b *eval.Block) any { return "/applications/" + b.Attr("object_id") },
}

var principalAttributes = attributes{
	"client_id":      applicationAttributes["client_id"],
	"application_id": argument("client_id"),
	"object_id":      applicationAttributes["object_id"],
	// From azuread 3 the id has a prefix, which Azure's role API refuses at apply; either way it names this principal.
	"id": argument("object_id"),
}

var storageAttributes = attributes{
	"id":                    armID(azure.ResourceTypes[inventory.StorageAccount]),
	"primary_blob_endpoint": endpoint("blob.core.windows.net/"),
}

var vaultAttributes = attributes{"id": armID(azure.ResourceTypes[inventory.KeyVault]), "vault_uri": endpoint("vault.azure.net/")}

var secretAttributes = attributes{
	"versionless_id":          secretURL,
	"resource_versionless_id": childOf("key_vault_id", "secrets"),
	"id": func(b *eval.Block) any {
		if url, known := secretURL(b).(string); known {
			return url + "/" + b.ID("version", sym.HostPath)
		}
		return nil
	},
}

// secretURL is nil unless the vault's id shows its name.
func secretURL(b *eval.Block) any {
	_, vault, found := strings.Cut(b.Text("key_vault_id"), "/Microsoft.KeyVault/vaults/")
	if cloud := b.Provider().Text("environment"); !found || cloud != "" && !strings.EqualFold(cloud, "public") {
		return nil
	}
	return "https://" + vault + ".vault.azure.net/secrets/" + b.Attr("name")
}

var storeAttributes = attributes{"id": armID(azure.ResourceTypes[inventory.AppConfiguration]), "endpoint": endpoint("azconfig.io")}

var groupAttributes = attributes{"id": func(b *eval.Block) any { return groupID(b, b.Attr("name")) }}

var azureSchema = eval.Schema{
	"azurerm_kubernetes_cluster":           aksAttributes,
	"azurerm_kubernetes_automatic_cluster": aksAttributes,
	"data.azurerm_kubernetes_cluster":      orTwin(aksAttributes),
	"azurerm_user_assigned_identity":       identityAttributes,
	"data.azurerm_user_assigned_identity":  orTwin(identityAttributes),
	"azuread_application":                  applicationAttributes,
	"azuread_application_registration":     applicationAttributes,
	"data.azuread_application":             applicationAttributes,
	"azuread_service_principal":            principalAttributes,
	"data.azuread_service_principal":       principalAttributes,
	"azuread_application_password":         {"value": minted("value", nil)},
	"azuread_service_principal_password":   {"value": minted("value", nil)},
	"azurerm_resource_group":               groupAttributes,
	"data.azurerm_resource_group":          groupAttributes,
	"azurerm_storage_account":              storageAttributes,
	"data.azurerm_storage_account":         storageAttributes,
	"azurerm_key_vault":                    vaultAttributes,
	"data.azurerm_key_vault":               vaultAttributes,
	"azurerm_key_vault_secret":             secretAttributes,
	"data.azurerm_key_vault_secret":        secretAttributes,
	"azurerm_app_configuration":            storeAttributes,
	"data.azurerm_app_configuration":       storeAttributes,
	"azurerm_storage_container":            {"id": containerID, "resource_manager_id": containerID},
	"data.azurerm_client_config":           {"tenant_id": tenant, "subscription_id": subscription},
	"data.azuread_client_config":           {"tenant_id": tenant},
	"data.azurerm_subscription": {
		"tenant_id": tenant, "subscription_id": subscription,
		"id": func(b *eval.Block) any { return "/subscriptions/" + b.Attr("subscription_id") },
	},
	"data.azurerm_role_definition": {
		// Roles are compared by name, which the id carries here in place of a GUID.
		"id":                 roleByName,
		"role_definition_id": roleByName,
	},
}

var (
	subscriptionInID = lazy.Compile(`/subscriptions/([0-9a-f-]{36})/`)
	guid             = lazy.Compile(`([0-9a-f-]{36})`)
)

func subscription(b *eval.Block) any {
	given := cmp.Or(b.Text("subscription_id"), b.Provider().Text("subscription_id"), b.StoredNearby("id", subscriptionInID))
	return shaped(b, given, "Azure subscription", sym.GUID)
}

func tenant(b *eval.Block) any {
	return shaped(b, cmp.Or(b.Provider().Text("tenant_id"), b.Stored("tenant_id"), b.StoredNearby("tenant_id", guid)), "Entra tenant", sym.GUID)
}

func groupID(b *eval.Block, name string) string {
	return "/subscriptions/" + subscription(b).(string) + "/resourceGroups/" + name
}

func armID(resourceType string) func(*eval.Block) any {
	return func(b *eval.Block) any {
		return groupID(b, b.Attr("resource_group_name")) + "/providers/" + resourceType + "/" + b.Attr("name")
	}
}

func containerID(b *eval.Block) any {
	account := b.Text("storage_account_id")
	if account == "" {
		account = groupID(b, sym.Anything) + "/providers/Microsoft.Storage/storageAccounts/" + b.Attr("storage_account_name")
	}
	return account + azure.ContainerPart(b.Attr("name"))
}

func endpoint(domain string) func(*eval.Block) any {
	return func(b *eval.Block) any {
		if cloud := b.Provider().Text("environment"); cloud != "" && !strings.EqualFold(cloud, "public") {
			return "https://" + b.Attr("name") + "." + b.ID("domain", sym.HostPath)
		}
		return "https://" + b.Attr("name") + "." + domain
	}
}

func roleByName(b *eval.Block) any {
	if name := cmp.Or(b.Text("name"), b.Text("role_definition_id")); name != "" {
		return "/providers/Microsoft.Authorization/roleDefinitions/" + name
	}
	return nil
}

package azurecheck

import (
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/azure"
)

// Wordings are how the Azure Identity libraries put a failed sign-in. Entra's and the metadata service's own texts, and those
// of a chain's end, are as public reports quote them. The others are from:
//
//	Go          Azure/azure-sdk-for-go, sdk/azidentity
//	Python      Azure/azure-sdk-for-python, azure/identity/_credentials/workload_identity.py and imds.py
//	Java        Azure/azure-sdk-for-java, WorkloadIdentityCredential.java
//	.NET        Azure/azure-sdk-for-net, ImdsManagedIdentitySource.cs
//	JavaScript  @azure/identity, the credentials folder
var Wordings = []check.Wording{{
	Of: []string{azure.ErrNoTokenFile},
	Texts: []string{
		"no token file specified",
		"'token_file_path' is required",
		"federatedTokenFilePath is a required parameter",
		// The default chain asks the metadata service only when it has no token of the pod's.
		"DefaultAzureCredential <chain> ManagedIdentityCredential <reason> Identity not found",
	},
}, {
	// The webhook sets the tenant whatever the account says, so without one it has not acted.
	Of:    []string{azure.ErrNoTokenFile, azure.ErrNoTenantID},
	Texts: []string{"'tenant_id' is required. Please pass it in", "is unavailable. tenantId is a required parameter"},
}, {
	Of:    []string{azure.ErrNoClientID},
	Texts: []string{"no client ID specified", "'client_id' is required. Please pass it in", "is unavailable. clientId is a required parameter"},
}, {
	// These do not say which of the three variables is missing.
	Of:    []string{azure.ErrNoTokenFile, azure.ErrNoClientID},
	Vague: true,
	Texts: []string{
		"WorkloadIdentityCredential authentication unavailable",
		"The workload options are not fully configured",
		"WorkloadIdentityCredential: is unavailable",
		"DefaultAzureCredential failed to retrieve a token",
		"DefaultAzureCredential: failed to acquire a token",
		"ChainedTokenCredential authentication failed",
		"EnvironmentCredential authentication unavailable",
		"EnvironmentCredential is unavailable",
	},
}, {
	// The client has asked the metadata service: by its own choice, or for want of a token.
	Of:    []string{"Identity not found", azure.ErrNoTokenFile},
	Vague: true,
	Texts: []string{
		"Identity not found",
		"ManagedIdentityCredential authentication unavailable",
		azure.ErrManagedIdentity,
		"ManagedIdentityCredential: Network unreachable",
		"managed identity timed out",
		"failed to authenticate a system assigned identity",
		"Connection to IMDS endpoint cannot be established",
		"Attempted to use the IMDS endpoint, but it is not available",
		"No response received from the managed identity endpoint",
		"Multiple attempts failed to obtain a token from the managed identity endpoint",
	},
}, {
	// A pod without its token gets the same answer as a host without the identity.
	Of: []string{azure.ErrNotAssigned, "Identity not found", azure.ErrNoTokenFile},
	Texts: []string{
		"The requested identity has not been assigned to this resource",
		"The requested identity hasn't been assigned to this resource",
		"No identity has been assigned to this resource",
	},
}, {
	// These libraries came before Azure Identity, and know only the metadata service.
	Of:    []string{"Identity not found"},
	Texts: []string{"AzureServiceTokenProviderException", "Tried to get token using Managed Service Identity"},
}, {
	Of:    []string{azure.ErrSeveralIdentities},
	Texts: []string{"Multiple user assigned identities exist"},
}, {
	Of:    []string{azure.ErrBadSecret},
	Texts: []string{"The provided client secret keys for app"},
}, {
	Of:    []string{azure.ErrNoMatch},
	Vague: true,
	Texts: []string{"No matching federated identity record found"},
}}

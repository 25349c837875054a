package azure

// What the SDKs, Entra and the API server say when a sign-in cannot start.
const (
	ErrNoClientID            = "no client ID specified. Check pod configuration or set ClientID in the options"
	ErrNoTokenFile           = "no token file specified. Check pod configuration or set TokenFilePath in the options"
	ErrInvalidTenant         = "invalid tenantID. You can locate your tenantID by following the instructions listed here"
	ErrNoSuchManagedIdentity = "Unable to load the proper Managed Identity"
	ErrUnknownApplication    = "AADSTS700016: Application with identifier '<id>' was not found in the directory"
	ErrWebhookDown           = `failed calling webhook "mutation.azure-workload-identity.io"`
)

// What Entra says when it refuses a token or a secret.
const (
	ErrNoCredentials = "AADSTS70025: The client '<name>' has no configured federated identity credentials."
	ErrNoMatch       = "AADSTS70021: No matching federated identity record found for presented assertion."
	ErrIssuer        = "AADSTS700211: No matching federated identity record found for presented assertion issuer '<issuer>'."
	ErrAudience      = "AADSTS700212: No matching federated identity record found for presented assertion audience '<audience>'."
	ErrSubject       = "AADSTS700213: No matching federated identity record found for presented assertion subject '<subject>'."
	ErrSubjectCase   = "AADSTS7002138: The subject matches with case-insensitive comparison, but not with case-sensitive comparison."
	ErrBadSecret     = "AADSTS7000215: Invalid client secret provided."
)

// What the SDKs and the metadata service say when they cannot tell whom to sign in as.
const (
	ErrNoTenantID        = "no tenant ID specified. Check pod configuration or set TenantID in the options"
	ErrSeveralIdentities = "Multiple user assigned identities exist, please specify the clientId / resourceId of the identity in the token request"
	ErrNotAssigned       = "the requested identity isn't assigned to this resource"
	ErrManagedIdentity   = "ManagedIdentityCredential authentication failed"
	ErrManagedAuthorizer = "ManagedIdentityAuthorizer: failed to request token from metadata endpoint"
)

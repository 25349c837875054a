package crosscloud

import "github.com/idpath/idpath/internal/model/finding"

// The faults that only a service's refusal shows.

// RequestLimited is a refusal that no grant lifts.
var RequestLimited = &finding.Rule{
	ID:       "request-limited",
	Link:     finding.Permission,
	Severity: finding.Error,
	Only:     finding.InLogs,
	Title:    "Something other than the identity's grants refuses the call",
	Doc: "The sign-in worked. " +
		"A deny, a permissions boundary, an organisation's policy, the resource's own policy or its firewall overrides the identity's grants, so adding a grant does not help.",
}

// ClientWantsKey is a program that cannot do its job with a token.
var ClientWantsKey = &finding.Rule{
	ID:       "client-wants-key",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.InLogs,
	Title:    "The program uses a key where it has only an identity",
	Doc: "A workload identity gives tokens, and no key or secret. Remove the setting that names a file of credentials, and turn on the program's setting for workload identity. " +
		"On Google Cloud, sign URLs through iam.serviceAccounts.signBlob, with the service account's e-mail address.",
	// From google-auth-library for Node.js (googleauth.js), and public reports on Azure Storage, google-cloud-storage, @azure/identity and Velero.
	Symptoms: finding.Errors(
		"KeyBasedAuthenticationNotPermitted: Key based authentication is not permitted on this storage account.",
		"you need a private key to sign credentials",
		"Cannot sign data without `client_email`.",
		"clientSecret are required parameters",
		"clientSecret is a required parameter",
		"open /credentials/cloud: no such file or directory",
	),
}

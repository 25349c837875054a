package crosscloud

import "github.com/idpath/idpath/internal/model/finding"

// ProviderOutputMissing is how a failed sign-in of a provider shows on the pods that wait for it.
var ProviderOutputMissing = &finding.Rule{
	ID:       "provider-output-missing",
	Link:     finding.ServiceAccount,
	Severity: finding.Error,
	Odds:     finding.Fallback,
	Only:     finding.InLogs,
	Title:    "A pod waits for a ConfigMap or Secret that a provider has not written",
	Doc:      "The pod itself does not sign in. If the App Configuration provider or External Secrets should write it, their sign-in has failed, and the reason is in their object's status.",
	Symptoms: finding.Errors(
		`MountVolume.SetUp failed for volume "<volume>" : configmap "<name>" not found`,
		`MountVolume.SetUp failed for volume "<volume>" : secret "<name>" not found`,
		`Error: configmap "<name>" not found`,
		"Fail to create the target ConfigMap or Secret of AzureAppConfigurationProvider",
	),
}

var RequestMalformed = &finding.Rule{
	ID:       "request-malformed",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.InLogs,
	Title:    "The program's request for a token is malformed",
	Doc:      "The request was refused before the identity was checked. The program leaves out a parameter or header, or asks for a scope, duration or host that is not valid.",
	Symptoms: finding.Errors(
		"'client_assertion', 'client_secret' or 'request' is required for the 'client_credentials' grant type.",
		"The request body must contain the following parameter",
		"Client credential flows must have a scope value with /.default suffixed",
		"The resource principal named <resource> was not found in the tenant",
		"The resource parameter is required.",
		"Required metadata header not specified",
		"at 'durationSeconds' failed to satisfy constraint",
		"cannot use an authority host without https",
		"Called agent through invalid address",
		"unexpected token format: does not have 3 parts",
		"mismatch between supplied OIDC token and supplied OIDC token file contents",
	),
}

// SuppressionIneffective is reported for the user's own comments and settings.
var SuppressionIneffective = &finding.Rule{
	ID:       "suppression-ineffective",
	Link:     finding.ServiceAccount,
	Severity: finding.Warning,
	Title:    "A suppression does nothing",
	Doc:      "The suppression matches no finding, names no rule, or gives no reason. One that is left over after a fix would hide the fault if it came back.",
}

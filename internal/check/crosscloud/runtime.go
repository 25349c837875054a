package crosscloud

import (
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
)

// The faults that only a real sign-in shows. Package probe reports them.

var IdentityUnexpected = &finding.Rule{
	ID:       "identity-unexpected",
	Link:     finding.ServiceAccount,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The sign-in gives another identity than the expected one",
	Doc: "idpath probe was told which identity to expect, and signed in as another. " +
		"On GKE, a ServiceAccount with no annotation signs in as itself, so this may be the only sign that the annotation was forgotten.",
}

var IdentityNotInjected = &finding.Rule{
	ID:       "identity-not-injected",
	Link:     finding.Injection,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The process has no identity to sign in with",
	Doc: "The process has none of the variables that an identity webhook sets, and does not run on a host that gives out tokens. " +
		"Webhooks act only when a pod is created, and never on an ephemeral container.",
	Symptoms: finding.Errors(
		azure.ErrNoTokenFile,
		azure.ErrNoClientID,
		aws.ErrNoCredentials,
		"no EC2 IMDS role found",
		"could not find default credentials",
		"Your default credentials were not found",
		"Could not automatically determine credentials",
		"ComputeEngineCredentials cannot find the metadata server",
		"No valid credential sources found",
		"from the Google Compute Engine metadata service",
		"The client_id parameter or AZURE_CLIENT_ID environment variable must be set",
		"AZURE_CLIENT_ID, AZURE_TENANT_ID and AZURE_FEDERATED_TOKEN_FILE must be set",
		"One of WebIdentityToken, WebIdentityTokenFile must be set",
	),
}

var NodeIdentityUsed = &finding.Rule{
	ID:       "node-identity-used",
	Link:     finding.Injection,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The pod acts as its node",
	Doc:      "A client that finds no token for the pod asks the metadata service, and silently gets the node's identity. Any call that the node may not make is then refused.",
	Symptoms: finding.Errors(
		azure.ErrSeveralIdentities,
		"Request had insufficient authentication scopes",
		"assumed-role/<node role>/i-0<id> is not authorized to perform",
	),
}

var TokenUnusable = &finding.Rule{
	ID:       "token-unusable",
	Link:     finding.Injection,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The token file cannot be read, or holds no token",
	Doc:      "The file is missing, is closed to the process's user, or is not a signed JWT. Before Kubernetes 1.19, a container that is not root needs an fsGroup to read it.",
	Symptoms: []finding.Symptom{
		{Text: "open <path>: permission denied"},
		{Text: "AADSTS50027: Invalid JWT token.", Means: meansTokenUnusable},
		{Text: "AADSTS5002738: Invalid JWT token.", Means: meansTokenUnusable},
		{Text: "AADSTS700222: AAD-issued tokens may not be used for federated identity flows", Means: meansTokenUnusable},
		{Text: "The ID Token provided is not a valid JWT.", Means: meansTokenUnusable},
		{Text: "Service account token cannot be empty", Means: meansTokenUnusable},
		{Text: "Service account token cannot be parsed", Means: meansTokenUnusable},
		{Text: "Missing a required claim"},
		{Text: "Token audience contains more than one audience while authorized party is not present"},
		{Text: "the web identity token is invalid or malformed"},
		{Text: "token for audience <audience> not found"},
	},
}

var meansTokenUnusable = &finding.Meaning{
	Fragments: []string{"InvalidTokenException"},
	Message:   "the cloud does not take the file's content for a token",
	Advice:    "name the file of a projected serviceAccountToken volume",
}

var TokenExpired = &finding.Rule{
	ID:       "token-expired",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The token has expired",
	Doc:      "The kubelet replaces the file before its token ends. A program that reads it once, a copy in a variable, or a mount with subPath keeps the old one.",
	Symptoms: []finding.Symptom{
		{Text: "AADSTS700024: Client assertion is not within its valid time range.", Means: meansTokenExpired},
		{Text: "ExpiredTokenException: Token expired", Means: meansTokenExpired},
		{Text: "ExpiredTokenException: Token too old", Means: meansTokenExpired},
		{Text: "Service account token failed basic claim validations", Means: meansTokenExpired},
	},
}

var meansTokenExpired = &finding.Meaning{
	Fragments: []string{"ExpiredToken"},
	Message:   "the token has expired",
	Advice:    "mount its volume without subPath, so that the kubelet can replace the file",
}

var ClockSkew = &finding.Rule{
	ID:       "clock-skew",
	Link:     finding.Client,
	Severity: finding.Warning,
	Only:     finding.AtRunTime,
	Title:    "The machine's clock is wrong",
	Doc:      "The machine's clock differs from the cloud's by more than five minutes, so signed requests are refused and tokens are renewed at the wrong time.",
	Symptoms: finding.Errors(
		"RequestTimeTooSkewed",
		"Signature expired",
	),
}

var NetworkDNS = &finding.Rule{
	ID:       "network-dns",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The sign-in host's name does not resolve",
	Doc:      "The request never reached the cloud, because the host's name did not resolve. Look at cluster DNS, a network policy that leaves out port 53, or a private DNS zone.",
	Symptoms: []finding.Symptom{
		{
			Text: "dial tcp: lookup <host>",
			Means: &finding.Meaning{
				Kind:      finding.NotReached,
				Fragments: []string{"lookup "},
				Message:   "the name {HOST} does not resolve",
				Advice:    "allow the pod to reach cluster DNS, and see that DNS resolves the name",
			},
		},
	},
}

var NetworkProxy = &finding.Rule{
	ID:       "network-proxy",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The proxy does not pass the sign-in on",
	Doc:      "The request never reached the cloud. The HTTP proxy is down, wants a password, or does not allow the host.",
	Symptoms: []finding.Symptom{
		{Text: "proxyconnect tcp", Means: meansNetworkProxy},
		{Text: "Proxy Authentication Required", Means: meansNetworkProxy},
	},
}

var meansNetworkProxy = &finding.Meaning{
	Kind:      finding.ProxyFailed,
	Fragments: []string{"proxyconnect"},
	Message:   "the proxy does not pass on the call to {HOST}",
	Advice:    "correct HTTPS_PROXY, or add {HOST} to NO_PROXY",
}

var NetworkTLS = &finding.Rule{
	ID:       "network-tls",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The sign-in host's certificate is not trusted",
	Doc:      "The request never reached the cloud. The image has no root certificates, or something on the way inspects TLS with a certificate of its own.",
	Symptoms: []finding.Symptom{
		{
			Text: "x509: certificate signed by unknown authority",
			Means: &finding.Meaning{
				Kind:      finding.NotReached,
				Fragments: []string{"x509:", "tls:", "HTTP response to HTTPS"},
				Message:   "the certificate of {HOST} is not trusted",
				Advice:    "add root certificates to the image, or the inspecting proxy's own through SSL_CERT_FILE",
			},
		},
	},
}

var NetworkBlocked = &finding.Rule{
	ID:       "network-blocked",
	Link:     finding.Client,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The sign-in host does not answer",
	Doc:      "The request never reached the cloud. A firewall or network policy drops the connection, or a private cluster has no route or endpoint for the service.",
	Symptoms: []finding.Symptom{
		{
			Text: "dial tcp <address>: i/o timeout",
			Means: &finding.Meaning{
				Kind:      finding.NoAnswer,
				Fragments: []string{"dial tcp", "timeout", "Timeout", "deadline exceeded", "connection reset", "EOF"},
				Message:   "{HOST} does not answer",
				Advice:    "allow egress to {HOST}",
			},
		},
	},
}

var IssuerKeysUnavailable = &finding.Rule{
	ID:       "issuer-keys-unavailable",
	Link:     finding.Issuer,
	Severity: finding.Error,
	Only:     finding.AtRunTime,
	Title:    "The cloud cannot verify the token with the issuer's keys",
	Doc:      "The issuer's discovery document and keys must be public, and must hold the key that the API server signs with. A copy in a bucket goes stale when the key is rotated.",
	Symptoms: []finding.Symptom{
		{Text: "Request to External OIDC endpoint failed.", Means: meansIssuerKeysUnavailable},
		{Text: "AADSTS7000272: The certificate with identifier", Means: meansIssuerKeysUnavailable},
		{Text: "AADSTS700027: Client assertion failed signature validation.", Means: meansIssuerKeysUnavailable},
		{Text: "Couldn't retrieve verification key from your identity provider", Means: meansIssuerKeysUnavailable},
		{Text: "The web identity token provided could not be validated.", Means: meansIssuerKeysUnavailable},
		{Text: "OpenIDConnect provider's HTTPS certificate doesn't match configured thumbprint", Means: meansIssuerKeysUnavailable},
	},
}

var meansIssuerKeysUnavailable = &finding.Meaning{
	Fragments: []string{"IDPCommunicationError"},
	Message:   "the cloud cannot verify the token with the keys of {ISS}",
	Advice:    "publish the issuer's discovery document and current keys where the cloud can fetch them",
}

var SignInRefused = &finding.Rule{
	ID:       "sign-in-refused",
	Link:     finding.Trust,
	Severity: finding.Error,
	Odds:     finding.Fallback,
	Only:     finding.AtRunTime,
	Title:    "The cloud refuses the token",
	Doc: "The cloud refused the token, and does not say which part of the trust fails. " +
		"If the trust has just been changed, try again: a change can take minutes to apply everywhere.",
	Symptoms: []finding.Symptom{
		{
			Text: aws.ErrNotAuthorized,
			Means: &finding.Meaning{
				Kind:      finding.RefusedWithoutReason,
				Fragments: []string{"AccessDenied"},
				Message:   "{ID} does not exist, or does not trust subject {SUB} with audience {AUD} from {ISS}",
				Advice:    "run idpath check on the role's files, which names the part that fails",
			},
		},
		{
			Text: aws.ErrPodIdentity,
			Means: &finding.Meaning{
				Kind:      finding.RefusedInPart,
				Fragments: []string{"AccessDeniedException"},
				Message:   "the associated role does not trust EKS Pod Identity for {SUB}",
				Advice:    "allow sts:AssumeRole and sts:TagSession to pods.eks.amazonaws.com in its trust policy",
			},
		},
		{Text: "when calling the AssumeRoleWithWebIdentity operation"},
		{Text: "operation error STS: AssumeRoleWithWebIdentity"},
		{Text: "WebIdentityErr: failed to retrieve credentials"},
		{Text: "Error when retrieving credentials from container-role"},
		{Text: "failed to refresh cached credentials"},
		{Text: "failed to load credentials"},
		{Text: "access denied assuming the role"},
		{Text: "failed to assume role"},
		{Text: "clientCredentialsToken:"},
		{Text: "WorkloadIdentityCredential authentication failed"},
		{Text: "unable to obtain access token"},
		{
			Text: azure.ErrNoMatch,
			Means: &finding.Meaning{
				Kind:      finding.RefusedWithoutReason,
				Fragments: []string{"AADSTS"},
				Message:   "Entra refuses subject {SUB} with audience {AUD} from {ISS}",
				Advice:    "compare these with the identity's federated credentials",
			},
		},
	},
}

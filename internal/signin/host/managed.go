package host

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// MetadataHost is the link-local address of every cloud's metadata service.
const MetadataHost = "169.254.169.254"

// A ManagedIdentity is the identity of an Azure host. The SDK finds its endpoint from this process's environment.
type ManagedIdentity struct {
	// ClientID chooses among user-assigned identities, for requests that do not.
	ClientID string
	// Metadata, if set, stands in for the link-local metadata address.
	Metadata *url.URL
	Client   *http.Client
}

// Do sends a request of the SDK's, which has no setting for the metadata address.
func (m *ManagedIdentity) Do(r *http.Request) (*http.Response, error) {
	if m.Metadata != nil && r.URL.Host == MetadataHost {
		r = r.Clone(r.Context())
		r.URL.Scheme = m.Metadata.Scheme
		r.URL.Host = m.Metadata.Host
		r.Host = ""
	}
	// A host that is starting or throttling says so with these. The SDK's own retries would also wait for a host that is not there.
	for wait := firstRetry; ; wait *= 2 {
		response, err := m.Client.Do(r)
		if err != nil || wait > 4*firstRetry || response.StatusCode != http.StatusGone && response.StatusCode != http.StatusTooManyRequests && response.StatusCode < 500 {
			return response, err
		}
		select {
		case <-r.Context().Done():
			return response, nil
		case <-time.After(wait):
			_ = response.Body.Close() // it is not read
		}
	}
}

const firstRetry = 250 * time.Millisecond

// Token asks the host. It is a Source.
func (m *ManagedIdentity) Token(ctx context.Context, r Request) (Token, error) {
	options := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: azcore.ClientOptions{Transport: m, Retry: policy.RetryOptions{MaxRetries: -1}}}
	if r.ClientID == "" {
		r.ClientID = m.ClientID
	}
	if r.ClientID != "" {
		options.ID = azidentity.ClientID(r.ClientID)
	}
	credential, err := azidentity.NewManagedIdentityCredential(options)
	if err != nil {
		return Token{}, &Refusal{"invalid_request", err.Error()}
	}
	return ask(ctx, credential, r)
}

// A Principal is whom an access token is for.
type Principal struct {
	ObjectID string `json:"oid"`
	TenantID string `json:"tid"`
	ClientID string `json:"appid"`
	// Party is the client id in a token of version 2.
	Party string `json:"azp"`
	// ResourceID is a user-assigned identity's own, and for a system-assigned one its host's.
	ResourceID string `json:"xms_mirid"`
}

// Type names the kind of principal as the Azure CLI does.
func (p Principal) Type() string {
	switch {
	case p.ResourceID == "":
		return "servicePrincipal"
	case strings.Contains(strings.ToLower(p.ResourceID), "/userassignedidentities/"):
		return "userAssignedIdentity"
	}
	return "systemAssignedIdentity"
}

// PrincipalOf reads a token that the host has just given us, and so does not verify it. Instance
// metadata could say more, but Container Instances and App Service do not serve it.
func PrincipalOf(t Token) (Principal, error) {
	var p Principal
	parsed, err := jwt.ParseSigned(strings.TrimSpace(t.Secret), []jose.SignatureAlgorithm{jose.RS256})
	if err == nil {
		err = parsed.UnsafeClaimsWithoutVerification(&p)
	}
	if err != nil || p.TenantID == "" {
		return p, fmt.Errorf("the host's access token is no JWT with a tenant (%d bytes)", len(t.Secret))
	}
	p.ClientID = cmp.Or(p.ClientID, p.Party)
	return p, nil
}

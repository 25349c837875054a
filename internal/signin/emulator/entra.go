package emulator

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/uuid"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Entra's texts are from public logs. The order of its checks is not documented.

const entra = "Entra"

var (
	entraPath  = lazy.Compile(`^/+([^/]+)/+(.*)$`)
	tenantName = lazy.Compile(`^[\w-]+(\.[\w-]+)+$`)
)

// An entraRefusal is an OAuth error, with the cause in plain words.
type entraRefusal struct {
	status    int
	kind      string
	code      int
	text, why string
}

func badRequest(kind string, code int, text, why string) *entraRefusal {
	return &entraRefusal{http.StatusBadRequest, kind, code, text, why}
}

func badClient(code int, text, why string) *entraRefusal {
	return &entraRefusal{http.StatusUnauthorized, "invalid_client", code, text, why}
}

func (c *Cloud) refuseEntra(w http.ResponseWriter, e *entraRefusal) {
	code := fmt.Sprint("AADSTS", e.code)
	trace := uuid.NewString()
	correlation := uuid.NewString()
	now := time.Now().UTC().Format("2006-01-02 15:04:05Z")
	c.refuse(entra, code, e.why)
	writeJSON(w, e.status, object{
		"error": e.kind, "error_codes": []int{e.code}, "timestamp": now, "trace_id": trace, "correlation_id": correlation,
		"error_description": fmt.Sprintf("%s: %s Trace ID: %s Correlation ID: %s Timestamp: %s", code, e.text, trace, correlation, now),
		"error_uri":         fmt.Sprint("https://login.microsoftonline.com/error?code=", e.code),
	})
}

func (c *Cloud) serveEntra(w http.ResponseWriter, r *http.Request) {
	parts := entraPath.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		http.NotFound(w, r)
		return
	}
	tenant, base := parts[1], "https://"+r.Host+"/"+parts[1]
	switch {
	case parts[2] == "discovery/instance":
		authority, _ := strings.CutSuffix(r.FormValue("authorization_endpoint"), "/oauth2/v2.0/authorize")
		writeJSON(w, http.StatusOK, object{
			"tenant_discovery_endpoint": authority + "/v2.0" + discoveryPath, "api-version": "1.1",
			"metadata": []object{{"preferred_network": r.Host, "preferred_cache": r.Host, "aliases": []string{r.Host}}},
		})
	case !sym.GUID.Fits(tenant) && !tenantName.MatchString(tenant) && tenant != "common" && tenant != "organizations":
		c.refuseEntra(w, badRequest("invalid_request", 900023, "Specified tenant identifier '"+tenant+"' is neither a valid DNS name, nor a valid external domain.", "the tenant id "+tenant+" is malformed"))
	case parts[2] == "v2.0"+discoveryPath:
		writeJSON(w, http.StatusOK, object{"issuer": base + "/v2.0", "token_endpoint": base + "/oauth2/v2.0/token", "authorization_endpoint": base + "/oauth2/v2.0/authorize"})
	case r.Method == http.MethodPost && (parts[2] == "oauth2/v2.0/token" || parts[2] == "oauth2/token"):
		c.serveEntraToken(w, r, tenant)
	default:
		http.NotFound(w, r)
	}
}

func (c *Cloud) serveEntraToken(w http.ResponseWriter, r *http.Request, tenant string) {
	identity, refusal := c.entraClient(r, tenant)
	var presented *assertion
	if refusal == nil {
		presented, refusal = c.entraAssertion(r, identity)
	}
	scope, _, _ := strings.Cut(r.PostFormValue("scope"), " ")
	resource, whole := strings.CutSuffix(scope, "/.default")
	if scope == "" {
		resource = r.PostFormValue("resource") // the first version of the endpoint
	}
	if refusal == nil && !whole && (scope != "" || resource == "") {
		refusal = badRequest("invalid_scope", 1002012, "The provided value for scope "+scope+" is not valid. Client credential flows must have a scope value with "+
			"/.default suffixed to the resource identifier (application ID URI).", "the scope does not end in /.default")
	}
	if refusal != nil {
		c.refuseEntra(w, refusal)
		return
	}
	c.accept(entra, presented.Subject+" signed in as "+identity.Address)
	writeJSON(w, http.StatusOK, object{"token_type": "Bearer", "expires_in": int(tokenLife.Seconds()) - 1, "access_token": c.accessToken(identity, resource)})
}

func (c *Cloud) entraClient(r *http.Request, tenant string) (*Identity, *entraRefusal) {
	for _, name := range []string{"grant_type", "client_id"} {
		if r.PostFormValue(name) == "" {
			return nil, badRequest("invalid_request", 900144, "The request body must contain the following parameter: '"+name+"'.", "the request has no "+name)
		}
	}
	id := r.PostFormValue("client_id")
	identity, why := c.Find(inventory.Azure, id), "no identity has the client id "+id
	switch {
	case identity == nil:
		for _, other := range c.Identities {
			if other.ObjectID == id {
				why += "; that is the principal id of " + other.Address
			}
		}
	case sym.GUID.Fits(tenant) && !identity.Application && !strings.EqualFold(tenant, identity.Tenant):
		why = identity.Address + " is in tenant " + identity.Tenant + ", not " + tenant
	default:
		return identity, nil
	}
	return nil, badRequest("unauthorized_client", 700016, "Application with identifier '"+id+"' was not found in the directory '"+tenant+"'. This can happen if the application "+
		"has not been installed by the administrator of the tenant or consented to by any user in the tenant. You may have sent your authentication request to the wrong tenant.", why)
}

func (c *Cloud) entraAssertion(r *http.Request, identity *Identity) (*assertion, *entraRefusal) {
	text := r.PostFormValue("client_assertion")
	a, err := parseAssertion(text, jose.RS256)
	algorithm, unsupported := errors.AsType[*jose.ErrUnexpectedSignatureAlgorithm](err)
	switch {
	case r.PostFormValue("client_secret") != "":
		return nil, badClient(7000215, "Invalid client secret provided.", "the client sent a secret and not the pod's token; the local cloud knows no secrets")
	case text == "":
		return nil, badClient(7000216, "'client_assertion', 'client_secret' or 'request' is required for the 'client_credentials' grant type.", "the client sent no token")
	case unsupported:
		return nil, badRequest("invalid_request", 5002738, "Invalid JWT token. '"+string(algorithm.Got)+"' is not a supported signature algorithm.", "the token is not signed with RS256")
	case err != nil:
		return nil, badRequest("invalid_request", 50027, "Invalid JWT token.", "what the client sent is no JWT")
	case strings.HasPrefix(a.Issuer, entraIssuer):
		return nil, badRequest("invalid_request", 700222, "AAD-issued tokens may not be used for federated identity flows", "the client sent an access token")
	case !a.current():
		stamp := func(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.0000000Z") }
		return nil, badClient(700024, fmt.Sprintf("Client assertion is not within its valid time range. Current time: %s, assertion valid from %s, expiry time of assertion %s.",
			stamp(time.Now()), stamp(a.NotBefore.Time()), stamp(a.Expiry.Time())), "the token has expired, or is not valid yet")
	}
	d := azure.Decide(&sym.Matcher{}, a.token(), identity.Credentials)
	if a.Issuer == "" {
		d = azure.Decide(&sym.Matcher{}, inventory.Token{Issuer: " "}, identity.Credentials) // to Decide, no issuer means any
	}
	if d.Code != azure.CodeNoCredentials && d.Code != azure.CodeIssuer {
		switch err := c.verify(r.Context(), a); {
		case errors.Is(err, errNoKeys):
			return nil, badRequest("invalid_request", 50166, "Request to External OIDC endpoint failed.", err.Error())
		case errors.Is(err, errUnknownKey):
			return nil, badClient(7000272, "The certificate with identifier "+a.parsed.Headers[0].KeyID+" used to sign the federated credential could not be found in the metadata of identity provider "+a.Issuer, err.Error())
		case err != nil:
			return nil, badClient(700027, "Client assertion failed signature validation.", err.Error())
		}
	}
	if d.Accepted == sym.No {
		_, text, _ := strings.Cut(strings.Replace(d.Message, "<name>", identity.Name, 1), ": ")
		return nil, badClient(d.Code, text, whyEntraRefuses(identity, d, a.token()))
	}
	return a, nil
}

func whyEntraRefuses(identity *Identity, d azure.Decision, t inventory.Token) string {
	if d.Closest == nil {
		return identity.Address + " has no federated credential"
	}
	claim := "subject"
	trusted := d.Closest.Expression.Else(d.Closest.Subject).Text
	presented := t.Subject
	if d.Issuer == sym.No && (d.Code == azure.CodeIssuer || d.Subject != sym.No) {
		claim = "issuer"
		trusted = d.Closest.Issuer.Text
		presented = t.Issuer
	} else if d.Subject != sym.No {
		claim = "audience"
		trusted = d.Closest.Audiences[0].Text
		presented = t.Audience
	}
	return fmt.Sprintf("%s trusts the %s %s, and the token's is %s", identity.Address, claim, trusted, presented)
}

const entraIssuer = "https://sts.windows.net/"

// accessClaims are those that Terraform's providers, and idpath itself, read from an access token.
type accessClaims struct {
	ObjectID   string `json:"oid"`
	TenantID   string `json:"tid"`
	ClientID   string `json:"appid"`
	Type       string `json:"idtyp"`
	ResourceID string `json:"xms_mirid,omitempty"`
}

func (c *Cloud) accessToken(identity *Identity, resource string) string {
	claims := validFor(tokenLife)
	claims.Issuer = entraIssuer + identity.Tenant + "/"
	claims.Subject = identity.ObjectID
	claims.Audience = jwt.Audience{resource}
	own := accessClaims{ObjectID: identity.ObjectID, TenantID: identity.Tenant, ClientID: identity.ID, Type: "app"}
	if !identity.Application {
		own.ResourceID = identity.ResourceID
	}
	return c.sign(claims, own)
}

// bearer returns whom a request's access token is for, or says why it is not accepted. audiences are host names.
func (c *Cloud) bearer(r *http.Request, issuer string, audiences ...string) (*assertion, error) {
	text, sent := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !sent {
		return nil, errors.New("the request has no access token")
	}
	a, err := parseAssertion(text, jose.RS256)
	if err != nil || a.parsed.Claims(c.key.Public(), &jwt.Claims{}) != nil || !strings.HasPrefix(a.Issuer, issuer) || !a.current() {
		return nil, errors.New("the access token is not one that the local cloud gave out, or has expired")
	}
	resource, err := url.Parse(a.token().Audience)
	for _, audience := range audiences {
		if err == nil && (audience == resource.Host || strings.HasSuffix(audience, "."+resource.Host)) {
			return a, nil
		}
	}
	return nil, errors.New("the access token is for " + a.token().Audience + ", another service")
}

package emulator

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/signin/host/entratest"
)

const (
	issuer  = "https://issuer.example/a"
	subject = "system:serviceaccount:shop:api"
	role    = "arn:aws:iam::111122223333:role/api"
)

func text(s string) inventory.Value { return inventory.Text(s, nil) }

func model() *Model {
	identity := &Identity{
		Cloud: inventory.Azure, ID: entratest.ClientID, Tenant: entratest.Tenant, ObjectID: "object",
		Credentials: []*inventory.Credential{{Issuer: text(issuer), Subject: text(subject), Audiences: []inventory.Value{text(azure.Audience)}}},
	}
	trust := &inventory.Statement{Effect: text("Allow"), Actions: []inventory.Value{text("sts:*")}, Principals: []inventory.Principal{
		{Type: "Federated", ID: text("arn:aws:iam::111122223333:oidc-provider/issuer.example/a")}, {Type: "Service", ID: text(aws.PodIdentityService)},
	}}
	return &Model{
		Identities:   []*Identity{identity, {Cloud: inventory.AWS, ID: role, Name: "api", Trust: &inventory.Policy{Statements: []*inventory.Statement{trust}}}},
		Providers:    []*inventory.OIDCProvider{{Issuer: text("issuer.example/a"), Account: "111122223333", Audiences: []inventory.Value{text(aws.Audience)}}},
		Associations: []Association{{Issuer: issuer, Namespace: "shop", Account: "api", Role: role}},
		Issuers:      []string{issuer}, Node: Node{Kind: ContainerInstances, Agent: true, Attached: []*Identity{identity}},
	}
}

// startProxy returns a cloud, and a client that has it as its proxy.
func startProxy(t *testing.T, o Options) (*Cloud, *http.Client) {
	t.Helper()
	o.Report = func(Event) {}
	cloud, err := New(model(), o)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(cloud)
	t.Cleanup(server.Close)
	proxy, _ := url.Parse(server.URL)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cloud.Certificate())
	return cloud, &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: entratest.DialLoopback, TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

// start returns a cloud, and a function that calls it as a proxy and gives "STATUS BODY".
func start(t *testing.T, o Options) (*Cloud, func(address string, form url.Values, headers ...string) string) {
	t.Helper()
	cloud, client := startProxy(t, o)
	return cloud, func(address string, form url.Values, headers ...string) string {
		request, _ := http.NewRequestWithContext(t.Context(), map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil], address, strings.NewReader(form.Encode()))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		response, err := client.Do(request)
		if err != nil {
			return err.Error()
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return response.Status[:3] + " " + string(body)
	}
}

func expect(t *testing.T, what, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)" + pattern).MatchString(got) {
		t.Errorf("%s: got %s\nwant %s", what, got, pattern)
	}
}

func exchange(token, scope string) (string, url.Values) {
	return "https://login.microsoftonline.com/" + entratest.Tenant + "/oauth2/v2.0/token",
		url.Values{"grant_type": {"client_credentials"}, "client_id": {entratest.ClientID}, "client_assertion": {token}, "scope": {scope}}
}

func TestOnlyAGoodTokenIsAccepted(t *testing.T) {
	cloud, call := start(t, Options{})
	stranger, _ := start(t, Options{})
	forger, _ := start(t, Options{})
	forger.keyID = cloud.keyID
	mint := func(by *Cloud, life time.Duration) func(string) string {
		return func(audience string) string {
			return by.Mint(inventory.Token{Issuer: issuer, Subject: subject, Audience: audience}, life)
		}
	}
	good := mint(cloud, time.Hour)
	for name, c := range map[string]struct {
		token             func(audience string) string
		entra, sts, agent string
	}{
		"good":           {good, "^200.*access_token", "^200.*assumed-role/api/test", "^200.*AccessKeyId"},
		"expired":        {mint(cloud, -time.Minute), "^401.*AADSTS700024:", "^400.*ExpiredTokenException", "^400.*failed basic claim validations"},
		"another key":    {mint(stranger, time.Hour), "^401.*AADSTS7000272:", "^400.*retrieve verification key", "^400.*InvalidTokenException"},
		"wrongly signed": {mint(forger, time.Hour), "^401.*AADSTS700027:", "^400.*could not be validated", "^400.*InvalidTokenException"},
		"wrong audience": {func(string) string { return good("other") }, "^401.*AADSTS700212:", "^400.*Incorrect token audience", "^400.*InvalidTokenException"},
		"no JWT":         {func(string) string { return "junk" }, "^400.*AADSTS50027:", "^400.*not a valid JWT", "^400.*cannot be parsed"},
		"unsigned": {func(audience string) string {
			return base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(good(audience), ".")[1] + "."
		}, "^400.*AADSTS5002738:", "^400.*not a valid JWT", "^400.*cannot be parsed"},
		"no issuer": {func(audience string) string {
			return cloud.Mint(inventory.Token{Subject: subject, Audience: audience}, time.Hour)
		}, "^401.*AADSTS700211:", "^400.*Missing a required claim", "^400.*InvalidTokenException"},
	} {
		expect(t, name, call(exchange(c.token(azure.Audience), "https://vault.azure.net/.default")), c.entra)
		expect(t, name, call("https://sts.amazonaws.com/", url.Values{
			"Action": {"AssumeRoleWithWebIdentity"}, "RoleArn": {role}, "RoleSessionName": {"test"}, "WebIdentityToken": {c.token(aws.Audience)},
		}), c.sts)
		expect(t, name, call("http://169.254.170.23"+AgentPath, nil, "Authorization", c.token(aws.PodIdentityService)), c.agent)
	}
}

func TestDataCallsNeedAVerifiedCredential(t *testing.T) {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "stored "+r.URL.Path) }))
	t.Cleanup(store.Close)
	address, _ := url.Parse(store.URL)
	cloud, call := start(t, Options{Blob: address, AWS: address})
	bearer := func(resource string) string { return "Bearer " + cloud.accessToken(cloud.Identities[0], resource) }
	const blob, vault = "https://state.blob.core.windows.net/c/b", "https://kv.vault.azure.net/keys/a"
	expect(t, "blob", call(blob, nil, "Authorization", bearer("https://storage.azure.com/")), "^200 stored /devstoreaccount1/c/b")
	expect(t, "no token", call(blob, nil), "^401")
	expect(t, "another service's token", call(blob, nil, "Authorization", bearer("https://vault.azure.net")), "^401.*another service")
	expect(t, "the pod's own token", call(blob, nil, "Authorization", "Bearer "+cloud.Mint(inventory.Token{Issuer: issuer, Audience: "https://storage.azure.com"}, time.Hour)), "^401")
	expect(t, "another key", call(blob, nil, "Authorization", "SharedKey state:AAAA"), "^403.*AuthenticationFailed")
	expect(t, "vault", call(vault, nil, "Authorization", bearer("https://vault.azure.net")), "^501.*signed in; this service is not emulated")

	s := cloud.startSession(cloud.Identities[1], "test")
	signed := "AWS4-HMAC-SHA256 Credential=" + s.AccessKeyID + "/20260101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=00"
	expect(t, "unsigned", call("https://b.s3.amazonaws.com/k", nil), "^403.*MissingAuthenticationToken")
	expect(t, "no session token", call("https://b.s3.amazonaws.com/k", nil, "Authorization", signed), "^403.*InvalidClientTokenId")
	expect(t, "wrongly signed", call("https://b.s3.amazonaws.com/k", nil, "Authorization", signed, "X-Amz-Security-Token", s.SessionToken), "^403.*SignatureDoesNotMatch")
	expect(t, "another host", call("https://registry.example/", nil), "Forbidden")
	expect(t, "no minting", call("http://127.0.0.1"+tokenPath, url.Values{}), "^404")
}

func TestAzureHostsDiffer(t *testing.T) {
	const instance, token = "http://169.254.169.254/metadata/instance", "http://169.254.169.254" + azure.IMDSPath + "?api-version=2018-02-01&resource=r"
	for kind, want := range map[NodeKind][3]string{
		VirtualMachine:     {"^200", "^200.*expires_in", "^400.*Identity not found"},
		ContainerInstances: {"^404", "^200.*expires_in", "^400.*Identity not found"},
		AppService:         {"^404", "^404", "^404"},
		AADPodIdentity:     {"^200", "^200", "^404 getting assigned identities"},
	} {
		cloud, call := start(t, Options{})
		cloud.Node.Kind = kind
		for i, address := range []string{instance, token, token + "&client_id=other"} {
			expect(t, string(kind), call(address, nil, "Metadata", "true"), want[i])
		}
		expect(t, string(kind), call(token, nil), "^40[04]")
		expect(t, string(kind), call("http://127.0.0.1"+azure.AppServicePath+"?api-version=2019-08-01&resource=r", nil), "^401")
	}
}

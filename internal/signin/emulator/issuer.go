package emulator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/idpath/idpath/internal/model/inventory"
)

const (
	discoveryPath = "/.well-known/openid-configuration"
	keysPath      = "/openid/v1/jwks"
	// tokenPath is where a Cloud with MintsTokens gives out ServiceAccount tokens.
	tokenPath = "/idpath/token"
)

type discovery struct {
	Issuer     string   `json:"issuer"`
	Keys       string   `json:"jwks_uri"`
	Responses  []string `json:"response_types_supported"`
	Subjects   []string `json:"subject_types_supported"`
	Algorithms []string `json:"id_token_signing_alg_values_supported"`
}

// sign makes a JWT of the given claims.
func (c *Cloud) sign(claims ...any) string {
	// Neither step can fail with an RSA key and plain claims.
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: jose.JSONWebKey{Key: c.key, KeyID: c.keyID}}, (&jose.SignerOptions{}).WithType("JWT"))
	builder := jwt.Signed(signer)
	for _, part := range claims {
		builder = builder.Claims(part)
	}
	token, _ := builder.Serialize()
	return token
}

func validFor(life time.Duration) jwt.Claims {
	now := time.Now()
	// A negative life makes a token that was once valid.
	start := jwt.NewNumericDate(now.Add(life - tokenLife))
	if life > 0 {
		start = jwt.NewNumericDate(now)
	}
	return jwt.Claims{IssuedAt: start, NotBefore: start, Expiry: jwt.NewNumericDate(now.Add(life))}
}

// Mint makes the token that a cluster's API server would, or for a job's claims the one that GitHub would.
func (c *Cloud) Mint(t inventory.Token, life time.Duration) string {
	claims := validFor(life)
	claims.Issuer, claims.Subject = t.Issuer, t.Subject
	if t.Claims != nil {
		return c.sign(claims, jobClaims(t))
	}
	namespace, name, _ := strings.Cut(strings.TrimPrefix(t.Subject, inventory.SubjectPrefix), ":")
	return c.sign(claims, map[string]any{"aud": []string{t.Audience}, "kubernetes.io": object{"namespace": namespace, "serviceaccount": object{"name": name}}})
}

func (c *Cloud) serveMint(w http.ResponseWriter, r *http.Request) {
	life, err := time.ParseDuration(cmp.Or(r.FormValue("life"), "1h"))
	t := inventory.Token{Issuer: r.FormValue("issuer"), Subject: r.FormValue("subject"), Audience: r.FormValue("audience")}
	if t.Issuer == "" && len(c.Issuers) == 1 {
		t.Issuer = c.Issuers[0]
	}
	if err != nil || t.Issuer == "" || t.Subject == "" || t.Audience == "" {
		http.Error(w, "post subject, audience, a life such as 1h, and an issuer: one of "+strings.Join(c.Issuers, ", "), http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, c.Mint(t, life)) // the caller has gone
}

func (c *Cloud) ownKeys() *jose.JSONWebKeySet {
	return &jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: c.key.Public(), KeyID: c.keyID, Algorithm: string(jose.RS256), Use: "sig"}}}
}

func (c *Cloud) serveIssuer(w http.ResponseWriter, r *http.Request) {
	for _, issuer := range c.Issuers {
		switch base := strings.TrimSuffix(issuer, "/"); "https://" + r.Host + r.URL.Path {
		case base + discoveryPath:
			writeJSON(w, http.StatusOK, discovery{issuer, base + keysPath, []string{"id_token"}, []string{"public"}, []string{string(jose.RS256)}})
			return
		case base + keysPath:
			writeJSON(w, http.StatusOK, c.ownKeys())
			return
		}
	}
	http.NotFound(w, r)
}

// A RealIssuer is that of a running cluster. Its keys are fetched for each token, unless they are given.
type RealIssuer struct {
	URL    string
	Keys   *jose.JSONWebKeySet
	Client *http.Client
}

func (i *RealIssuer) get(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := i.Client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(into)
}

// FetchKeys follows the issuer's discovery document, but not to another host.
func (i *RealIssuer) FetchKeys(ctx context.Context) (*jose.JSONWebKeySet, error) {
	if i.Keys != nil {
		return i.Keys, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var document discovery
	if err := i.get(ctx, strings.TrimSuffix(i.URL, "/")+discoveryPath, &document); err != nil {
		return nil, err
	}
	own, _ := url.Parse(i.URL) // it has just been fetched from
	if at, err := url.Parse(document.Keys); err != nil || at.Host != own.Host {
		return nil, fmt.Errorf("its keys are at %s, on another host", document.Keys)
	}
	if document.Issuer != i.URL {
		return nil, fmt.Errorf("it calls itself %s", document.Issuer)
	}
	keys := &jose.JSONWebKeySet{}
	return keys, i.get(ctx, document.Keys, keys)
}

// An assertion is a token that a caller presents. Its claims are not to be believed before verify.
type assertion struct {
	jwt.Claims
	parsed *jwt.JSONWebToken
}

var (
	errNoKeys     = errors.New("the issuer's keys could not be had")
	errUnknownKey = errors.New("the token is signed with a key that its issuer does not publish")
	errSignature  = errors.New("the token's signature is wrong")
)

func parseAssertion(text string, algorithms ...jose.SignatureAlgorithm) (*assertion, error) {
	parsed, err := jwt.ParseSigned(text, algorithms)
	if err != nil {
		return nil, err
	}
	a := &assertion{parsed: parsed}
	return a, parsed.UnsafeClaimsWithoutVerification(&a.Claims)
}

func (a *assertion) token() inventory.Token {
	return inventory.Token{Issuer: a.Issuer, Subject: a.Subject, Audience: strings.Join(a.Audience, ","), Claims: a.textClaims()}
}

// current allows no leeway, since a rehearsal has one clock.
func (a *assertion) current() bool {
	return a.Expiry != nil && a.ValidateWithLeeway(jwt.Expected{}, 0) == nil
}

func (c *Cloud) verify(ctx context.Context, a *assertion) error {
	var keys []jose.JSONWebKey
	if slices.Contains(c.Issuers, a.Issuer) {
		keys = c.ownKeys().Keys
	}
	if c.Issuer != nil && c.Issuer.URL == a.Issuer {
		published, err := c.Issuer.FetchKeys(ctx)
		if err != nil {
			return fmt.Errorf("%w: %w", errNoKeys, err)
		}
		keys = append(keys, published.Keys...)
	}
	i := slices.IndexFunc(keys, func(key jose.JSONWebKey) bool { return key.KeyID == a.parsed.Headers[0].KeyID })
	switch {
	case len(keys) == 0:
		return fmt.Errorf("%w: no cluster here publishes %s", errNoKeys, a.Issuer)
	case i < 0:
		return errUnknownKey
	case a.parsed.Claims(keys[i].Key, &jwt.Claims{}) != nil:
		return errSignature
	}
	return nil
}

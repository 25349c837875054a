package emulator

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/idpath/idpath/internal/model/lazy"
)

var authorization = lazy.Compile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/\d+/([^/]*)/([^/]+)/aws4_request, ?SignedHeaders=([^,]+), ?Signature=(\w+)$`)

// largestSigned bounds a body that has to be held to check its signature.
const largestSigned = 16 << 20

func (c *Cloud) serveAWS(w http.ResponseWriter, r *http.Request) {
	payload := r.Header.Get("X-Amz-Content-Sha256")
	action := r.URL.Query().Get("Action")
	var body []byte
	if payload == "" || strings.Contains(r.Header.Get("Content-Type"), "x-www-form-urlencoded") {
		body, _ = io.ReadAll(io.LimitReader(r.Body, largestSigned)) // a cut body fails its signature
		sum := sha256.Sum256(body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		payload = hex.EncodeToString(sum[:])
		if form, err := url.ParseQuery(string(body)); err == nil && form.Has("Action") {
			action = form.Get("Action")
		}
	}
	if action == "AssumeRoleWithWebIdentity" {
		c.assumeRoleWithWebIdentity(w, r)
		return
	}
	s, service, refusal := c.signer(r, payload)
	switch {
	case refusal != nil:
		c.refuseAWS(w, service, refusal)
	case action == "GetCallerIdentity":
		arn, account, id := s.caller()
		writeXML(w, http.StatusOK, struct {
			XMLName xml.Name
			ARN     string `xml:"GetCallerIdentityResult>Arn"`
			Account string `xml:"GetCallerIdentityResult>Account"`
			ID      string `xml:"GetCallerIdentityResult>UserId"`
		}{xml.Name{Space: stsNamespace, Local: "GetCallerIdentityResponse"}, arn, account, id})
	case c.refusesAWS(w, r, s, service, awsCall(r, s.role, service, body)):
	// moto would give any role to anyone.
	case c.AWS == nil || service == "sts":
		remedy := ""
		if service != "sts" {
			remedy = " (--aws names a moto to take it)"
		}
		c.noteNotEmulated(r, s.role.Address, remedy)
		writeAWSError(w, service, notEmulatedStatus, "NotEmulated", notEmulated)
	default:
		c.accept(hostOf(r), "signed in as "+s.role.Address+"; passed to "+c.AWS.Host)
		c.forward(w, r, func(p *httputil.ProxyRequest) {
			p.SetURL(c.AWS)
			p.Out.Host = r.Host // it names the bucket and the service
		})
	}
}

// signer finds the session that signed a request, by signing it again.
func (c *Cloud) signer(r *http.Request, payload string) (s *session, service string, refusal *awsRefusal) {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return nil, "sts", &awsRefusal{"MissingAuthenticationToken: Request is missing Authentication Token", "a request to " + hostOf(r) + " has no signature in its header"}
	}
	key := parts[1]
	region := parts[2]
	service = parts[3]
	headers := strings.Split(parts[4], ";")
	signature := parts[5]
	stored, _ := c.sessions.Load(key)
	s, _ = stored.(*session)
	if s == nil || s.SessionToken != r.Header.Get("X-Amz-Security-Token") || time.Now().After(s.Expiration) {
		return nil, service, &awsRefusal{"InvalidClientTokenId: The security token included in the request is invalid.", "the request is signed with keys that the local cloud did not give out, or that have expired"}
	}
	again := &http.Request{Method: r.Method, URL: new(*r.URL), Host: r.Host, Header: http.Header{}}
	for _, name := range headers {
		if name == "content-length" {
			again.ContentLength = r.ContentLength
		}
		if values := r.Header.Values(name); len(values) > 0 && (name != "content-length" || r.ContentLength == 0) {
			again.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")) // a wrong time gives a wrong signature
	credentials := sdk.Credentials{AccessKeyID: key, SecretAccessKey: s.SecretAccessKey, SessionToken: s.SessionToken}
	err := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = service == "s3" }).SignHTTP(r.Context(), credentials, again, payload, service, region, at)
	if _, want, _ := strings.Cut(again.Header.Get("Authorization"), "Signature="); err != nil || !hmac.Equal([]byte(want), []byte(signature)) {
		return nil, service, &awsRefusal{"SignatureDoesNotMatch: The request signature we calculated does not match the signature you provided.", "the signature of a request to " + hostOf(r) + " is wrong"}
	}
	return s, service, nil
}

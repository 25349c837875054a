package azure

import (
	"fmt"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// MaxCredentials is how many federated credentials one identity may have.
const MaxCredentials = 20

// Entra's codes for a refused exchange.
const (
	CodeNoCredentials = 70025
	CodeIssuer        = 700211
	CodeAudience      = 700212
	CodeSubject       = 700213
	CodeSubjectCase   = 7002138
)

// A Decision is Entra's answer to one token.
type Decision struct {
	Accepted sym.Tri
	// Code and Message are set for a refusal.
	Code    int
	Message string
	// Closest is the credential that accepts the token, or that comes nearest.
	Closest *inventory.Credential
	// Issuer, Subject and Audience say how each claim compares with Closest.
	Issuer, Subject, Audience sym.Tri
}

// An AKS issuer always ends in a slash.
var slashless = lazy.Compile(`^https://[^/]*\.prod-aks\.azure\.[a-z]+/.*[0-9a-f]$`)

// Decide says whether an identity with these credentials accepts a token.
// Entra compares issuer, subject and audience exactly, case included, with no wildcards.
func Decide(m *sym.Matcher, token inventory.Token, credentials []*inventory.Credential) Decision {
	var best Decision
	var assumed *sym.Matcher
	knownIssuer, bestRank := false, -1
	for _, c := range credentials {
		try := m.Fork()
		d := Decision{Closest: c, Subject: acceptsSubject(try, c, token), Issuer: try.Match(c.Issuer.Text, token.Issuer)}
		if token.Issuer == "" {
			d.Issuer = sym.Of(!m.Known(c.Issuer.Text) || !slashless.MatchString(c.Issuer.Text))
		}
		for _, audience := range c.Audiences {
			d.Audience = d.Audience.Or(try.Match(audience.Text, token.Audience))
		}
		if len(c.Audiences) == 0 {
			d.Audience = sym.Maybe // a fragment; the API requires one
		}
		d.Accepted = d.Issuer.And(d.Subject).And(d.Audience)
		knownIssuer = knownIssuer || d.Issuer != sym.No
		rank := 1000*(100*int(d.Accepted)+9*int(d.Subject)+3*int(d.Issuer)+int(d.Audience)) + min(sym.Likeness(c.Subject.Text, token.Subject), 999)
		if rank > bestRank {
			best = d
			bestRank = rank
			assumed = try
		}
	}
	if best.Accepted != sym.No {
		m.Adopt(assumed)
		return best
	}
	const (
		what   = "your federated identity credential Subject, Audience and Issuer against the presented assertion."
		advice = " Check " + what
	)
	noMatch := func(claim, value string) string {
		return fmt.Sprintf("No matching federated identity record found for presented assertion %s '%s'.", claim, value)
	}
	switch {
	case len(credentials) == 0:
		best.Code = CodeNoCredentials
		best.Message = "The client '<name>' has no configured federated identity credentials."
	case !knownIssuer:
		best.Code = CodeIssuer
		best.Message = noMatch("issuer", token.Issuer) + " Please check " + what
	case best.Issuer == sym.No || best.Subject == sym.No && !strings.EqualFold(best.Closest.Subject.Text, token.Subject):
		best.Code = CodeSubject
		best.Message = noMatch("subject", token.Subject) + advice
	case best.Subject == sym.No:
		best.Code = CodeSubjectCase
		best.Message = noMatch("subject", token.Subject) + " The subject matches with case-insensitive comparison, but not with case-sensitive comparison." + advice
	default:
		best.Code = CodeAudience
		best.Message = noMatch("audience", token.Audience) + advice
	}
	best.Message = fmt.Sprintf("AADSTS%d: %s", best.Code, best.Message)
	return best
}

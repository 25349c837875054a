package gcp

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// How a workload identity pool takes another issuer's token. Source: the documentation of
// google_iam_workload_identity_pool_provider, and docs/TROUBLESHOOTING.md in google-github-actions/auth.

// What Google's token service and IAM answer, as seen in public logs.
const (
	ErrProviderName  = `Invalid value for "audience". This value should be the full resource name of the Identity Provider.`
	ErrNoProvider    = `The target service indicated by the "audience" parameters is invalid.`
	ErrPoolIssuer    = "The issuer in ID Token <issuer> does not match the expected ones"
	ErrPoolAudience  = "The audience in ID Token <audience> does not match the expected audience"
	ErrPoolCondition = "The given credential is rejected by the attribute condition."
	ErrNoCondition   = "The attribute condition must reference one of the provider's claims."
	ErrLongSubject   = "The size of mapped attribute google.subject exceeds the 127 bytes limit"
	ErrNoMember      = "Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist)."
)

const (
	// maxSubject is how many bytes google.subject may have.
	maxSubject = 127
	// SubjectAttribute is the one that every provider must map.
	SubjectAttribute = "google.subject"
	// IAMHost starts the full name of a pool or a provider.
	IAMHost = "//iam.googleapis.com/"
	pools   = "/locations/global/workloadIdentityPools/"
)

// PoolName is that of a pool in a project, which IAM knows by its number.
func PoolName(project, pool string) string { return "projects/" + project + pools + pool }

// PoolOf is the pool in a provider's name.
func PoolOf(provider string) string {
	pool, _, _ := strings.Cut(provider, "/providers/")
	return pool
}

// An Exchange is a pool provider's answer to a token.
type Exchange struct {
	Issuer, Audience, Condition sym.Tri
	// Read lists what the condition tests.
	Read []Reading
	// Attributes are the mapped ones, by their full names. Open is set when there may be more.
	Attributes map[string]string
	Open       bool
	// Subject says whether google.subject is mapped to something short enough.
	Subject sym.Tri
}

// ExchangeToken presents a token to a provider. It is nil when it is not in view.
func ExchangeToken(m *sym.Matcher, token inventory.Token, p *inventory.PoolProvider) Exchange {
	x := Exchange{Issuer: sym.Maybe, Audience: sym.Maybe, Condition: sym.Maybe, Subject: sym.Maybe, Attributes: map[string]string{}, Open: true}
	if p == nil {
		return x
	}
	// Whether a final slash matters is not documented.
	x.Issuer = m.Match(p.Issuer.Text, token.Issuer).Or(sym.Maybe.And(m.Equal(p.Issuer.Text, token.Issuer+"/")))
	x.Audience = sym.No
	for _, audience := range p.Audiences {
		x.Audience = x.Audience.Or(m.Match(audience.Text, token.Audience))
	}
	if len(p.Audiences) == 0 {
		x.Audience = m.Match(IAMHost+p.Name, strings.TrimPrefix(token.Audience, "https:"))
	}
	assertion, groups := map[string]any{}, map[string]map[string]any{"attribute": {}, "google": {}}
	for claim, value := range token.Claims {
		assertion[claim] = value
	}
	scope := &celScope{m: m, vars: map[string]any{"assertion": assertion}}
	x.Open = p.Mapping.Rest() != ""
	for _, entry := range p.Mapping.Each() {
		text, isText := scope.run(entry.Text).(string)
		if !isText {
			text = sym.Anything
		}
		x.Attributes[entry.Key] = text
		if group, name, _ := strings.Cut(entry.Key, "."); groups[group] != nil {
			groups[group][name] = text
		}
	}
	if subject, mapped := x.Attributes[SubjectAttribute]; mapped || !x.Open {
		x.Subject = sym.Of(mapped && len(m.Replace(m.Resolve(subject), func(string, *sym.Symbol) string { return "" })) <= maxSubject)
	}
	if !x.Open {
		scope.vars["attribute"] = groups["attribute"]
		scope.vars["google"] = groups["google"]
	}
	scope.read = nil
	if strings.TrimSpace(p.Condition.Text) == "" {
		x.Condition = sym.Yes
		return x
	}
	switch v := scope.run(p.Condition.Text).(type) {
	case sym.Tri:
		x.Condition = v
	case celError:
		x.Condition = sym.No
	}
	for _, r := range scope.read {
		if !slices.Contains(x.Read, r) {
			x.Read = append(x.Read, r)
		}
	}
	return x
}

// A PoolMember is a member of a binding that selects identities of a pool.
type PoolMember struct {
	// Set is true for principalSet.
	Set  bool
	Pool string
	// Attribute is the mapped one that must have Value. It is empty for the whole pool.
	Attribute, Value string
	// Malformed is set when it has none of the documented forms.
	Malformed bool
}

var poolMember = lazy.Compile(`^(principal|principalSet)://iam\.googleapis\.com/(projects/[^/]*` + pools + `[^/]*)/([^/]*)/?(.*)$`)

// ParsePoolMember takes a member apart. It returns nil for one of another kind, and for those of GKE's own pools.
func ParsePoolMember(member string) *PoolMember {
	m := poolMember.FindStringSubmatch(member)
	if m == nil || strings.HasSuffix(m[2], PoolSuffix) {
		return nil
	}
	out := &PoolMember{Set: m[1] == "principalSet", Pool: m[2], Attribute: m[3], Value: m[4]}
	switch {
	case !out.Set && m[3] == "subject":
		out.Attribute = SubjectAttribute
	case out.Set && m[3] == "group":
		out.Attribute = "google.groups"
	case out.Set && m[3] == "*":
		out.Attribute = ""
	default:
		out.Malformed = !out.Set || !strings.HasPrefix(m[3], "attribute.")
	}
	return out
}

// Selects says whether a member of a binding includes the identity that an exchange with a pool gives.
func (x Exchange) Selects(m *sym.Matcher, pool, member string) sym.Tri {
	parsed := ParsePoolMember(member)
	if parsed == nil {
		return sym.Maybe.And(m.Like("principal*", member)).And(sym.Of(!m.Known(member) && !IsKubernetes(member)))
	}
	inPool := m.Match(parsed.Pool, pool)
	value, mapped := x.Attributes[parsed.Attribute]
	switch {
	case !m.Known(parsed.Attribute):
		return inPool.And(sym.Maybe)
	case parsed.Malformed:
		return sym.No
	case parsed.Attribute == "":
		return inPool
	case !mapped:
		return inPool.And(sym.Maybe).And(sym.Of(x.Open))
	}
	return inPool.And(m.Match(parsed.Value, value))
}

// DecideForPool looks through the bindings on a service account and on its project, as Decide does for a pod.
func DecideForPool(m *sym.Matcher, x Exchange, pool string, bindings []*inventory.Grant) Decision {
	likely := "principalSet:" + IAMHost + pool + "/attribute.repository/" + x.Attributes["attribute.repository"]
	return decide(m, func(m *sym.Matcher, member string) sym.Tri { return x.Selects(m, pool, member) }, likely, bindings)
}

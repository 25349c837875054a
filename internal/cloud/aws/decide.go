package aws

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/github"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The actions that the two mechanisms need.
const (
	AssumeWithWebIdentity = "sts:AssumeRoleWithWebIdentity"
	AssumeRole            = "sts:AssumeRole"
	TagSession            = "sts:TagSession"
)

// What STS and EKS answer, as seen in public logs. They never say which part of a trust policy failed.
const (
	ErrNoProvider    = "InvalidIdentityToken: No OpenIDConnect provider found in your account for "
	ErrAudience      = "InvalidIdentityToken: Incorrect token audience"
	ErrNotAuthorized = "AccessDenied: Not authorized to perform " + AssumeWithWebIdentity
	ErrBadARN        = "ValidationError: Request ARN is invalid"
	ErrPodIdentity   = "AccessDeniedException: Unauthorized Exception! EKS does not have permissions to assume the associated role."
	ErrNoCredentials = "NoCredentialProviders: no valid providers in chain"
)

// A Role is what STS needs to know of the role that is asked for. Trust is nil when it is not known.
type Role struct {
	Partition, Account string
	Trust              *inventory.Policy
}

// A Decision is the answer to AssumeRoleWithWebIdentity.
type Decision struct {
	Accepted sym.Tri
	// Message is set for a refusal, as CODE: TEXT.
	Message string

	// Provider is the registration of the token's issuer in the role's account, if Registered is not No.
	Provider             *inventory.OIDCProvider
	Registered, Audience sym.Tri
	Trust                Evaluation
}

// Decide says whether STS gives a role for a token, if these are all the OIDC providers there are.
func Decide(m *sym.Matcher, token inventory.Token, role Role, providers []*inventory.OIDCProvider) Decision {
	if token.Issuer == "" {
		return decideAnyIssuer(m, token, role)
	}
	var d Decision
	var assumed *sym.Matcher
	issuer := m.WithoutScheme(token.Issuer)
	for _, p := range providers {
		try := m.Fork()
		registered, audience := try.Match(p.Issuer.Text, issuer), sym.No
		if registered == sym.No {
			continue
		}
		registered = registered.And(try.Match(p.Account, role.Account))
		for _, id := range p.Audiences {
			audience = audience.Or(try.Match(id.Text, token.Audience))
		}
		if registered > d.Registered || registered == d.Registered && registered != sym.No && p.Declared && (!d.Provider.Declared || audience > d.Audience) {
			d.Provider = p
			d.Registered = registered
			d.Audience = audience
			assumed = try
		}
	}
	if assumed != nil {
		m.Adopt(assumed)
	}
	d.Trust = trusts(m, token, role, IAMARN(role.Partition, role.Account, "oidc-provider/"+issuer), issuer)
	d.Accepted = d.Registered.And(d.Audience).And(d.Trust.Allowed)
	switch {
	case d.Registered == sym.No:
		d.Message = ErrNoProvider + token.Issuer
	case d.Audience == sym.No && d.Registered == sym.Yes:
		d.Message = ErrAudience
	case d.Trust.Allowed == sym.No:
		d.Message = ErrNotAuthorized
	default:
		d.Accepted = d.Accepted.Or(sym.Maybe)
	}
	return d
}

func trusts(m *sym.Matcher, token inventory.Token, role Role, provider, issuer string) Evaluation {
	if role.Trust == nil {
		return Evaluation{Allowed: sym.Maybe}
	}
	return evaluate(m, role.Trust, Request{
		PrincipalType: "Federated",
		Principal:     provider,
		Action:        AssumeWithWebIdentity,
		Context:       tokenKeys(token, issuer, role.Trust),
	})
}

// decideAnyIssuer takes the cluster to be whichever the policy names, and judges the rest.
func decideAnyIssuer(m *sym.Matcher, token inventory.Token, role Role) Decision {
	d := Decision{Registered: sym.Maybe, Audience: sym.Maybe}
	d.Trust = trusts(m.Fork(), token, role, IAMARN(role.Partition, role.Account, "oidc-provider/<issuer>"), "<issuer>")
	assumed, first := m, true
	for _, p := range FederatedPrincipals(role.Trust) {
		issuer, ok := m.IssuerOfARN(p.Text)
		if !ok || strings.HasPrefix(issuer, GitHubIssuer) {
			continue
		}
		// No provider's ARN holds a scheme.
		clean := strings.TrimPrefix(issuer, "https://")
		try := m.Fork()
		e := trusts(try, token, role, strings.Replace(p.Text, issuer, clean, 1), clean)
		if first || rank(e.Allowed, e.Misses) > rank(d.Trust.Allowed, d.Trust.Misses) {
			d.Trust = e
			assumed = try
			first = false
		}
	}
	m.Adopt(assumed)
	d.Accepted = d.Trust.Allowed.And(sym.Maybe)
	if d.Accepted == sym.No {
		d.Message = ErrNotAuthorized
	}
	return d
}

// GitHubIssuer is that of GitHub Actions as IAM writes it, without a scheme.
const GitHubIssuer = github.IssuerHost

// FederatedPrincipals lists the providers that a trust policy names.
func FederatedPrincipals(p *inventory.Policy) []inventory.Value {
	var out []inventory.Value
	if p != nil {
		for _, s := range p.Statements {
			for _, principal := range s.Principals {
				if principal.Type == "Federated" {
					out = append(out, principal.ID)
				}
			}
		}
	}
	return out
}

// A PodSession is what EKS Pod Identity tells STS of a pod.
type PodSession struct {
	ClusterARN, Cluster, Namespace, Account string
	NoTags                                  bool
}

// DecidePodIdentity says whether EKS may assume a role for a pod. It needs two
// actions; whether turning session tags off lifts the second is not documented.
func DecidePodIdentity(m *sym.Matcher, s PodSession, trust *inventory.Policy) Evaluation {
	return s.assume(m, trust, Request{PrincipalType: "Service", Principal: PodIdentityService, Context: s.tags("aws:RequestTag/")})
}

// tags gives the session's tags as condition keys.
func (s PodSession) tags(prefix string) []Key {
	if s.NoTags {
		return nil
	}
	return []Key{
		{prefix + "eks-cluster-arn", s.ClusterARN},
		{prefix + "eks-cluster-name", s.Cluster},
		{prefix + "kubernetes-namespace", s.Namespace},
		{prefix + "kubernetes-service-account", s.Account},
	}
}

// assume asks a trust policy about both actions, and returns the worse answer.
func (s PodSession) assume(m *sym.Matcher, trust *inventory.Policy, r Request) Evaluation {
	r.Action = AssumeRole
	assume := evaluate(m, trust, r)
	r.Action = TagSession
	tag := evaluate(m, trust, r)
	if s.NoTags {
		tag.Allowed = tag.Allowed.Or(sym.Maybe)
	}
	if tag.Allowed < assume.Allowed {
		return tag
	}
	return assume
}

// TrustsPods reports whether a trust policy names the Pod Identity service.
func TrustsPods(p *inventory.Policy) bool {
	return slices.ContainsFunc(p.Statements, func(s *inventory.Statement) bool {
		return slices.ContainsFunc(s.Principals, func(principal inventory.Principal) bool { return principal.ID.Text == PodIdentityService })
	})
}

// SubjectValues lists what the Allow statements of a trust policy accept as the sub claim.
func SubjectValues(p *inventory.Policy) []inventory.Value {
	var out []inventory.Value
	for _, s := range p.Statements {
		for _, c := range s.Conditions {
			if s.Effect.Text == "Allow" && c.Claim() == "sub" && !strings.Contains(c.Operator.Text, "Not") {
				out = append(out, c.Values...)
			}
		}
	}
	return out
}

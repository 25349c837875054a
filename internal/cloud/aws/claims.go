package aws

import (
	"maps"
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// testedClaims are those of GitHub's token that STS is known to offer as condition keys, beside sub and aud.
// Source: "IAM and AWS STS condition context keys", OIDC federation.
var testedClaims = []string{"actor", "actor_id", "job_workflow_ref", "repository", "repository_id", "workflow", "ref", "environment", "enterprise_id"}

// tokenKeys gives a token's claims as condition keys. STS may or may not offer the others, so their values are unknown.
func tokenKeys(token inventory.Token, issuer string, trust *inventory.Policy) []Key {
	keys := []Key{{issuer + ":sub", token.Subject}, {issuer + ":aud", token.Audience}}
	for _, claim := range slices.Sorted(maps.Keys(token.Claims)) {
		switch {
		case claim == "sub" || claim == "aud":
		case slices.Contains(testedClaims, claim), claim == "iss" && onlyIfPresent(trust, claim):
			keys = append(keys, Key{issuer + ":" + claim, token.Claims[claim]})
		case claim != "iss":
			keys = append(keys, Key{issuer + ":" + claim, sym.Anything})
		}
	}
	return keys
}

// onlyIfPresent reports whether each test of a claim also holds when its key is absent, so that the right value passes either way.
func onlyIfPresent(trust *inventory.Policy, claim string) bool {
	return !slices.ContainsFunc(trust.Statements, func(s *inventory.Statement) bool {
		return slices.ContainsFunc(s.Conditions, func(c inventory.Condition) bool {
			op := parseOperator(c.Operator.Text)
			return c.Claim() == claim && !op.all && !op.ifExists
		})
	})
}

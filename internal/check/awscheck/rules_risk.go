package awscheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// Rules for trust that works, and lets in more than was meant.

// webStatements makes a survey of the Allow statements that trust a cluster, or else GitHub Actions.
func webStatements(github bool, find func(*check.World, *inventory.Identity, *inventory.Statement) *check.Fault) func(*check.World, *inventory.Identity) []check.Fault {
	return func(w *check.World, identity *inventory.Identity) []check.Fault {
		if identity.Trust == nil {
			return nil
		}
		var out []check.Fault
		for _, s := range identity.Trust.Statements {
			trusts := slices.ContainsFunc(s.Principals, func(p inventory.Principal) bool {
				if github {
					return p.Type == "Federated" && strings.HasSuffix(p.ID.Text, aws.GitHubIssuer)
				}
				return p.Type == "Federated" && strings.Contains(p.ID.Text, aws.IssuerStart)
			})
			if s.Effect.Text == "Allow" && s.Open == "" && trusts {
				if f := find(w, identity, s); f != nil {
					out = append(out, *f)
				}
			}
		}
		return out
	}
}

// limits reports whether a statement has a condition that could narrow who gets in.
func limits(s *inventory.Statement) bool {
	return slices.ContainsFunc(s.Conditions, func(c inventory.Condition) bool { return c.Claim() != "aud" && c.Claim() != "iss" })
}

var DuplicateKey = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-duplicate-key",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "A key written twice drops a condition of the trust policy",
		Doc:      "In an HCL object the last of two equal keys wins, in silence. A second StringEquals for the audience drops the first for the subject, and opens the role to the whole cluster.",
	},
	Survey: func(_ *check.World, identity *inventory.Identity) []check.Fault {
		if identity.Trust == nil {
			return nil
		}
		var out []check.Fault
		for _, d := range identity.Trust.Dropped {
			effect := "the first is dropped"
			if !d.Sure {
				effect = "IAM keeps one of them or refuses the policy"
			}
			out = append(out, check.Fault{
				At:      inventory.KeyOrigin(d.Last),
				Related: check.See(inventory.KeyOrigin(d.First), "the first"),
				Advice:  "merge the two into one",
				Message: "the trust policy of " + identity.Address + " has the key " + d.Key + " twice, so " + effect,
			})
		}
		return out
	},
}

var TrustNoSubject = &check.Rule{
	Rule: &finding.Rule{
		ID:       "trust-without-subject",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "The role trusts every ServiceAccount of the cluster",
		Doc:      "With no condition on the subject, any pod of the cluster can take the role by naming it.",
	},
	Survey: webStatements(false, func(_ *check.World, identity *inventory.Identity, s *inventory.Statement) *check.Fault {
		if limits(s) || len(identity.Trust.Dropped) > 0 {
			return nil
		}
		return &check.Fault{
			At:      s.Principals[0].ID.Origin,
			Message: identity.Address + " has no condition on the subject, so every pod of the cluster can use it",
			Advice:  "add a StringEquals condition on ISSUER:sub",
		}
	}),
}

var anyNamespace = lazy.Compile(`^(\*|system:\*|system:serviceaccount:?\*|system:serviceaccount:\*:.*)$`)

var TrustAcrossNamespaces = &check.Rule{
	Rule: crosscloud.TrustAcrossNamespaces,
	Survey: webStatements(false, func(_ *check.World, role *inventory.Identity, s *inventory.Statement) *check.Fault {
		for _, c := range s.Conditions {
			i := slices.IndexFunc(c.Values, func(v inventory.Value) bool { return anyNamespace.MatchString(v.Text) })
			if i >= 0 && c.Claim() == "sub" && strings.HasSuffix(c.Operator.Text, "StringLike") {
				return new(crosscloud.OpenToAllNamespaces(role, c.Values[i]))
			}
		}
		return nil
	}),
}

var anyRepository = lazy.Compile(`^(\*|repo:?\*)`)

var GitHubTrustOpen = &check.Rule{
	Rule: &finding.Rule{
		ID:       "github-trust-open",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "The role trusts GitHub Actions of any repository",
		Doc:      "Every repository on GitHub shares one issuer, so without a subject that names an owner, anyone's workflow can take the role.",
	},
	Survey: webStatements(true, func(_ *check.World, identity *inventory.Identity, s *inventory.Statement) *check.Fault {
		f := &check.Fault{
			At:      s.Principals[0].ID.Origin,
			Message: identity.Address + " can be used by a workflow of any GitHub repository",
			Advice:  "require a subject that starts with repo:OWNER/REPOSITORY:",
		}
		for _, c := range s.Conditions {
			i := slices.IndexFunc(c.Values, func(v inventory.Value) bool { return anyRepository.MatchString(v.Text) })
			switch {
			case c.Claim() == "sub" && i >= 0 && strings.HasSuffix(c.Operator.Text, "StringLike"):
				f.At = c.Values[i].Origin
			case c.Claim() != "aud" && c.Claim() != "iss":
				return nil
			}
		}
		return f
	}),
}

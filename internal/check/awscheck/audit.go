package awscheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for roles and associations that cannot work, whoever signs in.

// A webTrust is one Federated principal of an Allow statement.
type webTrust struct {
	*inventory.Statement
	role      *inventory.Identity
	principal inventory.Value
}

func webTrusts(w *check.World) (all []webTrust) {
	for _, role := range w.Identities {
		if role.Trust == nil {
			continue
		}
		for _, s := range role.Trust.Statements {
			for _, p := range s.Principals {
				if p.Type == "Federated" && s.Effect.Text == "Allow" {
					all = append(all, webTrust{s, role, p.ID})
				}
			}
		}
	}
	return all
}

func (t webTrust) isEKS() bool { return strings.Contains(t.principal.Text, aws.IssuerStart) }

// issuer is what the principal's ARN names, or "" if it is no provider's ARN.
func (t webTrust) issuer() string {
	_, issuer, _ := strings.Cut(t.principal.Text, ":oidc-provider/")
	return issuer
}

// auditTrusts makes an audit of the trusts that are meant for Kubernetes.
func auditTrusts(find func(*check.World, webTrust) *check.Fault) func(*check.World) []check.Flaw {
	return func(w *check.World) (flaws []check.Flaw) {
		for _, t := range webTrusts(w) {
			namesAccount := slices.ContainsFunc(t.Conditions, func(c inventory.Condition) bool {
				return slices.ContainsFunc(check.Texts(c.Values), kube.MeantForAccount)
			})
			if !t.isEKS() && !namesAccount {
				continue
			}
			if f := find(w, t); f != nil {
				spoils := func(p *check.Path) bool { return p.Identity == t.role && p.Accepted() != sym.Yes }
				flaws = append(flaws, check.Flaw{Fault: *f, In: &t.role.Meta, Spoils: spoils})
			}
		}
		return flaws
	}
}

// auditSubjects makes an audit of the subjects that no account could have, either for a wildcard that is none or for any other reason.
func auditSubjects(wildcards bool) func(*check.World) []check.Flaw {
	return func(w *check.World) (flaws []check.Flaw) {
		for _, t := range webTrusts(w) {
			for _, c := range t.Conditions {
				if c.Claim() != "sub" || strings.Contains(c.Operator.Text, "Not") {
					continue
				}
				for _, v := range c.Values {
					why := kube.ImpossibleSubject(w.Symbols, v.Text, !strings.Contains(c.Operator.Text, "StringEquals"))
					isForKubernetes := t.isEKS() && len(t.Principals) == 1 && !servesOtherIssuer(t.role, v.Text) || kube.MeantForAccount(v.Text)
					if why == nil || !isForKubernetes || wildcards != (kube.ImpossibleSubject(w.Symbols, v.Text, true) == nil) {
						continue
					}
					flaw := why.Flaw(&t.role.Meta, t.role, v, kube.SubjectForm)
					if wildcards {
						flaw.Message = t.role.Address + " tests " + v.Text + " with StringEquals, where * is no wildcard, so no subject matches it"
						flaw.Advice = "test it with StringLike"
					}
					flaws = append(flaws, flaw)
				}
			}
		}
		return flaws
	}
}

var (
	SubjectImpossible = &check.Rule{Rule: kube.SubjectImpossible, Audit: func(w *check.World) []check.Flaw {
		return append(auditSubjects(false)(w), kube.ImpossibleAssociations(w)...)
	}}
	WildcardAlone = &check.Rule{Rule: WildcardUnderEquals.Rule, Audit: auditSubjects(true)}
)

// servesOtherIssuer reports whether a role also trusts a subject from a provider that is not EKS's.
// The iam-role module gives each provider the same list of subjects, and adds repo: for GitHub.
func servesOtherIssuer(role *inventory.Identity, subject string) bool {
	isOther := func(p inventory.Principal) bool { return p.Type == "Federated" && !webTrust{principal: p.ID}.isEKS() }
	hasSubject := func(c inventory.Condition) bool {
		values := check.Texts(c.Values)
		return c.Claim() == "sub" && (slices.Contains(values, subject) || slices.Contains(values, "repo:"+subject))
	}
	return slices.ContainsFunc(role.Trust.Statements, func(s *inventory.Statement) bool {
		return slices.ContainsFunc(s.Principals, isOther) && slices.ContainsFunc(s.Conditions, hasSubject)
	})
}

const providerForm = "arn:aws:iam::ACCOUNT:oidc-provider/ followed by the issuer without https://"

var PrincipalImpossible = &check.Rule{
	Rule: TrustPrincipal.Rule,
	Audit: auditTrusts(func(w *check.World, t webTrust) *check.Fault {
		f := &check.Fault{At: t.principal.Origin, Advice: "write " + providerForm + ", or give the provider's ARN alone"}
		trusts := t.role.Address + " trusts " + t.principal.Text
		switch text := w.Symbols.Resolve(t.principal.Text); {
		case strings.Contains(text, "oidc-provider/arn:"):
			f.Message = trusts + ", which is an ARN inside an ARN"
		case strings.Contains(text, "oidc-provider/https://"):
			f.Message = trusts + ", and a provider's ARN has no https://"
		case strings.HasPrefix(text, "https://") || strings.HasPrefix(text, aws.IssuerStart):
			f.Message = trusts + ", which is the issuer and not the ARN of its provider"
		default:
			return nil
		}
		return f
	}),
}

// Source: "Create a role for OpenID Connect federation" in the IAM User Guide: a role can trust only a provider of its own account.
var ProviderOfOtherAccount = &check.Rule{
	Rule: ProviderInOtherAccount.Rule,
	Audit: auditTrusts(func(w *check.World, t webTrust) *check.Fault {
		arn, _ := aws.ParseARN(t.principal.Text)
		if t.issuer() == "" || !sym.Account.Fits(arn.Account) || w.Symbols.Equal(arn.Account, t.role.Account) != sym.No {
			return nil
		}
		return &check.Fault{
			At:      t.principal.Origin,
			Symptom: aws.ErrNoProvider + "https://" + t.issuer(),
			Message: t.role.Address + " is in account " + t.role.Account + ", and trusts a provider of account " + arn.Account,
			Advice:  "add an aws_iam_openid_connect_provider for the issuer in account " + t.role.Account + ", and name that one",
		}
	}),
}

var KeyOfOtherIssuer = &check.Rule{
	Rule: ConditionKey.Rule,
	Audit: auditTrusts(func(w *check.World, t webTrust) *check.Fault {
		if len(t.Principals) != 1 || t.issuer() == "" || strings.Contains(t.issuer(), ":") {
			return nil
		}
		for _, c := range t.Conditions {
			want, operator := t.issuer()+":"+c.Claim(), c.Operator.Text
			needsKey := strings.HasPrefix(operator, "String") && !strings.Contains(operator, "Not") && !strings.HasSuffix(operator, "IfExists")
			if needsKey && (c.Claim() == "sub" || c.Claim() == "aud") && w.Symbols.Matcher().MatchFold(c.Key.Text, want) == sym.No {
				return &check.Fault{
					At:       c.Key.Origin,
					Mismatch: &finding.Mismatch{Expected: want, Actual: c.Key.Text},
					Message:  "the trust policy of " + t.role.Address + " tests the key " + c.Key.Text + ", which no token of its provider has",
					Advice:   "use the provider's issuer without https://, followed by :" + c.Claim(),
				}
			}
		}
		return nil
	}),
}

var AssociationTwice = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-association-duplicate",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "Two Pod Identity associations are for one account",
		Doc:      "An account takes one association on each cluster, so the second cannot be created. It is often a copy that kept the first one's account, and its own workload then has no role.",
		Symptoms: finding.Errors("ResourceInUseException: Association already exists"),
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		type key struct {
			unit                        *inventory.Unit
			cluster, namespace, account string
		}
		seen := map[key]*inventory.Association{}
		for _, a := range w.Associations {
			k := key{a.Unit, w.Symbols.Resolve(a.Cluster.Text), a.Namespace.Text, a.Account.Text}
			first := seen[k]
			switch {
			case a.Addon != nil || strings.Contains(k.cluster+k.namespace+k.account, sym.Anything) || k.namespace == "" || k.account == "":
			case first == nil:
				seen[k] = a
			case first.Address != a.Address && (a.Exists(&first.Meta) == sym.Yes || first.Exists(&a.Meta) == sym.Yes):
				flaws = append(flaws, check.Flaw{
					In: &a.Meta,
					Spoils: func(p *check.Path) bool {
						return associated(p) && slices.Contains([]*inventory.Association{first, a}, kube.Of(p).Association)
					},
					Fault: check.Fault{
						At:      a.Account.Origin,
						Doubt:   check.UnprovenIf(first.Doubt != nil || a.Exists().And(first.Exists()) != sym.Yes),
						Related: check.See(first.Account.Origin, "the first"),
						Message: first.Address + " and " + a.Address + " are both for ServiceAccount " + k.namespace + "/" + k.account + ", which can have only one",
						Advice:  "name the account that the second is meant for, or remove it",
					},
				})
			}
		}
		return flaws
	},
}

// Source: the warning in the documentation of aws_iam_policy_attachment.
var AttachmentConflict = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-attachment-conflict",
		Link:     finding.Permission,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "Two policy attachments undo each other",
		Doc:      "An aws_iam_policy_attachment owns all attachments of its policy in the account. Each apply detaches the policy from every role that it does not list.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, owner := range w.Grants {
			if owner.Cloud != inventory.AWS || !owner.Authoritative {
				continue
			}
			i := slices.IndexFunc(w.Grants, func(g *inventory.Grant) bool {
				return g.Role.Text == owner.Role.Text && (g.Address != owner.Address || g.Unit != owner.Unit) && mayShareAccount(w, owner, g)
			})
			if i >= 0 {
				flaws = append(flaws, check.Flaw{In: &owner.Meta, Fault: check.Fault{
					At:      owner.Origin,
					Related: check.See(w.Grants[i].Origin, "the other"),
					Message: "an aws_iam_policy_attachment owns every attachment of " + owner.Role.Text + " in its account, and another role in view is given that policy too",
					Advice:  "use aws_iam_role_policy_attachment",
				}})
			}
		}
		return flaws
	},
}

// mayShareAccount reports whether two grants go to different roles that may be in one account, and one of those is a workload's.
func mayShareAccount(w *check.World, a, b *inventory.Grant) bool {
	first, second := w.WithOtherID(inventory.AWS, a.Principal.Text), w.WithOtherID(inventory.AWS, b.Principal.Text)
	return first != nil && second != nil && first != second && w.Symbols.Equal(first.Account, second.Account) != sym.No &&
		(w.Claimed(first) || w.Claimed(second) || len(w.TrustedBy(first))+len(w.TrustedBy(second)) > 0)
}

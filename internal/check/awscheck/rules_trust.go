package awscheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for an IAM role's trust policy. STS gives one error for all of them.

// firstMiss is the first part of the nearest statement that surely stands in the way.
func firstMiss(p *check.Path) (miss aws.Miss, found bool) {
	e := DecisionOf(p).Trust
	if e.Statement == nil {
		return aws.Miss{Part: aws.PrincipalPart, Sure: true}, true
	}
	if i := slices.IndexFunc(e.Misses, func(m aws.Miss) bool { return m.Sure }); i >= 0 {
		return e.Misses[i], true
	}
	return aws.Miss{}, false
}

// onPart makes a check for a refusal whose first miss is in that part.
func onPart(part aws.Part, find func(*check.Path, aws.Miss) *check.Fault) func(*check.Path) *check.Fault {
	return check.Refused(func(p *check.Path) *check.Fault {
		miss, found := firstMiss(p)
		if DecisionOf(p).Trust.Deny != nil || !found || miss.Part != part {
			return nil
		}
		f := find(p, miss)
		if f != nil && f.Symptom == "" {
			f.Symptom = refusal(p)
		}
		return f
	})
}

func refusal(p *check.Path) string {
	if p.Mechanism == PodIdentity {
		return aws.ErrPodIdentity
	}
	return aws.ErrNotAuthorized
}

// associated reports whether EKS takes the role for the caller, so that no token is presented.
func associated(p *check.Path) bool { return kube.Of(p) != nil && kube.Of(p).Association != nil }

// trustCommand adds a statement for the caller. It never takes one away.
func trustCommand(p *check.Path) string {
	switch {
	case !p.TrustIsLive():
		return ""
	case associated(p):
		return aws.TrustCommand(p.Identity, inventory.Token{Subject: p.Subject()})
	}
	return aws.TrustCommand(p.Identity, p.Token)
}

var TrustDenies = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-denies",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "A Deny statement of the trust policy applies",
		Doc:      "Any Deny that applies wins. A negated condition also holds when its key is absent, so a Deny with a misspelt key applies to everyone.",
		Symptoms: finding.Errors(aws.ErrNotAuthorized),
	},
	On: onAWS,
	Check: check.Refused(func(p *check.Path) *check.Fault {
		deny := DecisionOf(p).Trust.Deny
		if deny == nil {
			return nil
		}
		return &check.Fault{
			At:      deny.Effect.Origin,
			Symptom: refusal(p),
			Message: "a Deny in the trust policy of " + p.Identity.Address + " applies to " + p.Subject(),
			Advice:  "narrow the Deny's conditions",
		}
	}),
}

var TrustPrincipal = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-principal",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The trust policy names another principal",
		Doc:      "IRSA needs the ARN of the cluster's OIDC provider as a Federated principal, not its URL. Pod Identity needs the Service pods.eks.amazonaws.com.",
		Symptoms: finding.Errors(
			aws.ErrNotAuthorized,
			"InvalidParameterException: Trust policy of the role provided is invalid",
		),
	},
	On: onAWS,
	Check: onPart(aws.PrincipalPart, func(p *check.Path, miss aws.Miss) *check.Fault {
		kind, want := "Federated", miss.Have
		if associated(p) {
			kind = "Service"
			want = aws.PodIdentityService
		} else if want == "" {
			want = "the ARN of the cluster's OIDC provider"
		}
		f := &check.Fault{At: miss.Want.Origin, Advice: "use the " + kind + " principal " + want}
		if miss.Want.Text != "" {
			f.Message = p.Identity.Address + " trusts " + miss.Want.Text + ", and not " + want
			f.Mismatch = &finding.Mismatch{Expected: want, Actual: miss.Want.Text}
			return f
		}
		f.At = p.Identity.Trust.Origin
		f.Message = "the trust policy of " + p.Identity.Address + " has no " + kind + " principal"
		if s := DecisionOf(p).Trust.Statement; s != nil && len(s.Principals) > 0 {
			f.At = s.Principals[0].ID.Origin
			f.Message += "; it trusts the " + s.Principals[0].Type + " " + s.Principals[0].ID.Text
			if s.Principals[0].ID.Text == aws.PodIdentityService {
				f.Advice += ", or replace the annotation with a Pod Identity association"
			}
		}
		return f
	}),
	Command: trustCommand,
}

var TrustAction = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-action",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The trust policy allows another action",
		Doc:      "IRSA calls sts:AssumeRoleWithWebIdentity, which sts:AssumeRole does not cover. Pod Identity needs both sts:AssumeRole and sts:TagSession.",
		Symptoms: finding.Errors(
			aws.ErrNotAuthorized,
			aws.ErrPodIdentity,
		),
	},
	On: onAWS,
	Check: onPart(aws.ActionPart, func(p *check.Path, miss aws.Miss) *check.Fault {
		return &check.Fault{
			At:      inventory.FirstOf(miss.Want.Origin, p.Identity.Trust.Origin),
			Advice:  "allow " + miss.Have,
			Message: p.Identity.Address + " allows " + strings.Join(check.Texts(DecisionOf(p).Trust.Statement.Actions), ", ") + ", but not " + miss.Have,
		}
	}),
	Repair: &check.Repair{
		Title:   "allow the action that the mechanism calls",
		Changes: check.Sets(trustField + ".Action"),
		Unsafe:  true,
		Ways:    allowAction,
	},
	Command: trustCommand,
}

func allowAction(p *check.Path, _ *check.Fault) edit.Ways {
	actions := DecisionOf(p).Trust.Statement.Actions
	if len(actions) == 0 {
		return nil
	}
	if i := slices.IndexFunc(actions, func(v inventory.Value) bool { return v.Text == aws.AssumeRole }); i >= 0 && !associated(p) && len(DecisionOf(p).Trust.Statement.Principals) == 1 {
		return repair.Set(actions[i], aws.AssumeWithWebIdentity)
	}
	miss, _ := firstMiss(p)
	missing := miss.Have
	return repair.Each(repair.Swap(repair.At(actions[0].Origin), `^("[^"]*")(\s*\]|\s*,\s*"sts:)`, `$1, "`+missing+`"$2`), repair.Swap(repair.At(actions[0].Origin), `^"[^"]*"`, `[$0, "`+missing+`"]`),
		repair.Swap(repair.At(actions[0].Origin), `^"[^"]*"`, `$0, "`+missing+`"`))
}

const errColonInKey = "MalformedPolicyDocument: Condition can contain only one colon"

var ConditionKey = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-condition-key",
		Link:     finding.Trust,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "A condition tests a key that the request does not have",
		Doc:      "The key must be the issuer without https://, then :sub or :aud. With the scheme, the provider's ARN or another cluster's issuer, the condition is false.",
		Symptoms: finding.Errors(
			aws.ErrNotAuthorized,
			errColonInKey,
		),
	},
	On: onAWS,
	Check: onPart(aws.KeyPart, func(p *check.Path, miss aws.Miss) *check.Fault {
		key := miss.Condition.Key
		f := &check.Fault{
			At:      key.Origin,
			Message: "the trust policy of " + p.Identity.Address + " tests the key " + key.Text + ", which no request has",
			Advice:  "use the issuer without https://, followed by :sub or :aud",
		}
		if miss.Have != "" {
			f.Mismatch = &finding.Mismatch{Expected: miss.Have, Actual: key.Text}
		}
		switch {
		case associated(p):
			f.Advice = "remove the condition; Pod Identity sends only aws:RequestTag keys"
		case keepsScheme(miss):
			f.Symptom = errColonInKey
			f.Blocks = true
			f.Advice = `strip the scheme, as with trimprefix(issuer, "https://")`
		}
		return f
	}),
	Repair: &check.Repair{
		Title:   "test the key that the request has",
		Changes: check.Sets(trustField + ".Condition"),
		Unsafe:  true,
		Ways:    mendKey,
	},
	Command: trustCommand,
}

func keepsScheme(miss aws.Miss) bool { return strings.HasPrefix(miss.Condition.Key.Text, "https://") }

func mendKey(p *check.Path, f *check.Fault) (out edit.Ways) {
	trail := inventory.Locate(f.At)
	if miss, _ := firstMiss(p); keepsScheme(miss) && !associated(p) {
		places := []inventory.Pos{trail.At}
		for _, step := range trail.Via {
			places = append(places, step.Pos)
		}
		for _, where := range places {
			where.Column = max(where.Column, 1)
			out = append(out, repair.Each(repair.Swap(where, `^"https://`, `"`), repair.Swap(where, `^"\$\{([^{}]+)\}`, `"$${trimprefix($1, "https://")}`), repair.Swap(where, `^[a-z][\w.\[\]-]*$`, `trimprefix($0, "https://")`))...)
		}
	}
	return append(out, check.UseExpected(p, f)...)
}

var WildcardUnderEquals = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-wildcard-under-equals",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The trust policy uses a wildcard with StringEquals",
		Doc:      "Only StringLike treats * and ? as wildcards. The iam module's role submodules use StringEquals unless their condition test is set.",
		Symptoms: finding.Errors(aws.ErrNotAuthorized),
	},
	On: onAWS,
	Check: onPart(aws.ValuePart, func(p *check.Path, miss aws.Miss) *check.Fault {
		c := miss.Condition
		i := slices.IndexFunc(c.Values, func(v inventory.Value) bool {
			return strings.ContainsAny(v.Text, "*?") && p.M.Like(v.Text, miss.Have) != sym.No
		})
		if i < 0 || !strings.Contains(c.Operator.Text, "StringEquals") {
			return nil
		}
		fix := "use StringLike"
		if strings.HasPrefix(p.Identity.Address, "module.") {
			fix += "; in the iam module, set the condition test input, or use its list of wildcard subjects"
		}
		return &check.Fault{
			At:      c.Values[i].Origin,
			Advice:  fix,
			Message: p.Identity.Address + " compares " + c.Values[i].Text + " under " + c.Operator.Text + ", where * is an ordinary character",
		}
	}),
	Repair: &check.Repair{
		Title:   "test the subject with StringLike",
		Changes: check.Sets(trustField + ".Condition"),
		Unsafe:  true,
		Ways:    useStringLike,
	},
	Command: trustCommand,
}

func useStringLike(p *check.Path, _ *check.Fault) (out edit.Ways) {
	for _, miss := range DecisionOf(p).Trust.Misses {
		if miss.Part == aws.ValuePart {
			operator := miss.Condition.Operator.Origin
			out = append(out, repair.Each(repair.Swap(repair.At(inventory.KeyOrigin(operator)), "StringEquals", "StringLike"), repair.Swap(repair.At(operator), "StringEquals", "StringLike"))...)
		}
	}
	if m := p.Identity.Module; m != nil {
		input := "assume_role_condition_test"
		if m.Major == renamingIAM {
			input = "trust_condition_test"
		}
		out = append(out, repair.Each(edit.Edit{At: repair.At(p.Identity.Origin), Merge: repair.Object("", repair.Text(input, "StringLike"))})...)
	}
	return out
}

var TrustSubject = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-subject",
		Link:     finding.Trust,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "The trust policy does not accept the token's subject",
		Doc:      "The subject is system:serviceaccount:NAMESPACE:NAME. Helm and Kustomize often add to the name, add-ons have account names of their own, and two conditions on the subject must both hold.",
		Symptoms: finding.Errors(aws.ErrNotAuthorized),
	},
	On: onIRSA,
	Check: onPart(aws.ValuePart, func(p *check.Path, miss aws.Miss) *check.Fault {
		if miss.Condition.Claim() != "sub" || strings.Contains(miss.Condition.Operator.Text, "Not") {
			return nil
		}
		f := p.SubjectFault(p.Identity.Address, miss.Want)
		if miss.Want.Text == "" {
			f.At = p.Identity.Origin
			f.Message = p.Identity.Address + " lists no subject, and the token's is " + p.Subject()
			f.Mismatch = nil
		}
		both := slices.ContainsFunc(DecisionOf(p).Trust.Statement.Conditions, func(c inventory.Condition) bool {
			return c.Claim() == "sub" && c.Operator.Text != miss.Condition.Operator.Text
		})
		switch {
		case both:
			f.Advice = "put all subjects under one StringLike condition; two conditions must both hold"
		case p.ServesOther(miss.Want.Text) || len(miss.Condition.Values) > 1:
			f.AddsTrust = true
			f.Advice = "add " + p.Subject() + " to the subjects"
		}
		return f
	}),
	Repair: &check.Repair{
		Title: "trust the token's subject",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			return repair.Trusting(servesNoOne(p, f), trustField, "iam.serviceAccounts") // the second is eksctl's
		},
		Unsafe: true,
		Ways:   kube.Ways(trustSubject),
	},
	Command: trustCommand,
}

// trustField is where a role keeps its trust policy.
const trustField = "assume_role_policy"

// servesNoOne reports whether no account can have the subject that is written, even as a pattern.
func servesNoOne(p *check.Path, f *check.Fault) bool {
	return f.Mismatch != nil && !f.AddsTrust && !strings.ContainsAny(f.Mismatch.Actual, "*?") && !kube.CanBeSubject(p.M.Table, f.Mismatch.Actual)
}

// trustSubject corrects a subject that serves no one, and otherwise adds the token's beside it.
func trustSubject(p *kube.SignIn, f *check.Fault) edit.Ways {
	switch {
	case f.Mismatch == nil:
		return nil
	case servesNoOne(p.Path, f):
		return check.UseExpected(p.Path, f)
	}
	// The last way overwrites a value that may serve others. It is listed so that the gate withholds it with that reason.
	where := repair.At(f.At)
	return slices.Concat(repair.AddSubjectOf(p.M.Table, where, p.ServiceAccount), repair.AddSubject(p.M.Table, where, p.Subject()), check.UseExpected(p.Path, f))
}

var TrustCondition = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-trust-condition",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "Another condition of the trust policy fails",
		Doc:      "The audience, a negated test on the subject, or a Pod Identity session tag does not have a value that the policy accepts.",
		Symptoms: finding.Errors(
			aws.ErrNotAuthorized,
			aws.ErrPodIdentity,
		),
	},
	On: onAWS,
	Check: onPart(aws.ValuePart, func(p *check.Path, miss aws.Miss) *check.Fault {
		c := miss.Condition
		f := &check.Fault{
			At:      inventory.FirstOf(miss.Want.Origin, c.Key.Origin),
			Advice:  "make the condition accept " + miss.Have,
			Message: p.Identity.Address + " tests " + c.Claim() + " with " + c.Operator.Text + " " + strings.Join(check.Texts(c.Values), ", ") + ", and the request has " + miss.Have,
		}
		if !strings.Contains(c.Operator.Text, "Not") {
			f.Mismatch = &finding.Mismatch{Expected: miss.Have, Actual: miss.Want.Text}
		}
		if at := p.AudienceAt; at != nil && c.Claim() == "aud" {
			f.Related = check.See(at, "the token's audience is chosen here")
		}
		return f
	}),
	Command: trustCommand,
}

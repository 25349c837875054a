package aws

import (
	"slices"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A TargetDecision is the answer of an association's target role, which EKS assumes with the first role's credentials.
// Source: "Access AWS Resources using EKS Pod Identity Target IAM Roles" in the EKS user guide.
type TargetDecision struct {
	Trust Evaluation
	// ByName is set when the trust names the first role itself, and not just its account.
	// Within one account that role then needs no policy of its own. Source: AssumeRole in the reference of STS.
	ByName bool
}

// DecideTarget says whether a trust policy lets the role with this ARN in, for a pod. externalID is "" when it is not known.
func DecideTarget(m *sym.Matcher, s PodSession, first, externalID string, trust *inventory.Policy) TargetDecision {
	arn, _ := ParseARN(first)
	r := Request{PrincipalType: "AWS", Principal: first}
	r.Context = slices.Concat([]Key{{"aws:PrincipalArn", first}, {"aws:PrincipalAccount", arn.Account}}, s.tags("aws:RequestTag/"), s.tags("aws:PrincipalTag/"))
	// The guide promises it only when tags are off.
	if s.NoTags && externalID != "" {
		r.Context = append(r.Context, Key{"sts:ExternalId", externalID})
	}
	return TargetDecision{
		ByName: s.assume(m.Fork(), trust, r).Allowed == sym.Yes,
		Trust:  s.assume(m, asSeenBy(m, first, trust), r),
	}
}

// asSeenBy copies a trust policy, with a role's ARN in place of each principal that stands for its whole account or for everyone.
func asSeenBy(m *sym.Matcher, role string, trust *inventory.Policy) *inventory.Policy {
	arn, _ := ParseARN(role)
	root := arn.IAM("root")
	out := *trust
	out.Statements = nil
	for _, s := range trust.Statements {
		copied := *s
		copied.Principals = slices.Clone(s.Principals)
		for i, p := range s.Principals {
			if p.Type != "AWS" {
				continue
			}
			try := m.Fork()
			covers := sym.Of(p.ID.Text == "*").Or(try.Match(p.ID.Text, root)).Or(try.Match(p.ID.Text, arn.Account))
			// The name of the first role's session is not known.
			named, _ := ParseARN(p.ID.Text)
			switch {
			case covers == sym.Yes:
				m.Adopt(try)
				copied.Principals[i].ID.Text = role
			case covers == sym.Maybe && m.Fork().Match(p.ID.Text, role) == sym.No, named.Type == "assumed-role":
				copied.Principals[i].ID.Text = sym.Anything
			}
		}
		out.Statements = append(out.Statements, &copied)
	}
	return &out
}

package awscheck

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The steps that write a role and its trust policy.

// A statement is a part of a trust policy, with its values as HCL.
type statement struct {
	actions                  []*inventory.Node
	principalType, principal string
	conditions               [2][2]string
	isPattern                bool
}

func (s statement) operator() string {
	if s.isPattern {
		return "StringLike"
	}
	return "StringEquals"
}

// ownTrust trusts exactly the path's account.
func ownTrust(w *wire.Wiring) statement {
	namespace, account := w.AccountParts()
	if w.Mechanism == PodIdentity {
		return podStatement(w, w.Quoted(namespace), w.Quoted(account))
	}
	issuer, arn := w.OfCluster(issuerOf(w.Cluster), eksIssuer), ""
	if p := registration(w); p != nil {
		arn = w.Reach(&p.Meta, repair.Refer(&p.Meta, "arn", "oidc_provider_arn", "eks_cluster_identity_oidc_issuer_arn", "arn"))
	}
	if arn == "" {
		arn = w.LookUp("aws_iam_openid_connect_provider", w.Cluster.Name.Text, edit.Expression("url", issuer)) + ".arn"
	}
	return irsaStatement(w.Symbols, issuer, arn, w.SignIn.Subject())
}

// podStatement trusts one account through Pod Identity. namespace and account are HCL.
func podStatement(w *wire.Wiring, namespace, account string) statement {
	return statement{[]*inventory.Node{repair.Text("", aws.AssumeRole), repair.Text("", aws.TagSession)}, "Service", w.Quoted(aws.PodIdentityService),
		[2][2]string{{w.Quoted(aws.NamespaceTag), namespace}, {w.Quoted(aws.AccountTag), account}}, false}
}

// irsaStatement trusts one subject. issuer and arn are references.
func irsaStatement(t *sym.Table, issuer, arn, subject string) statement {
	quoted := func(text string) string { return edit.Source(t, repair.Text("", text)) }
	key := `"${trimprefix(` + issuer + `, "https://")}:`
	return statement{[]*inventory.Node{repair.Text("", aws.AssumeWithWebIdentity)}, "Federated", arn,
		[2][2]string{{key + `sub"`, quoted(subject)}, {key + `aud"`, quoted(aws.Audience)}}, false}
}

// Object is the statement for jsonencode, or with value for text that is JSON.
func (s statement) Object(value func(key, source string) *inventory.Node, key func(string) string) *inventory.Node {
	equal := repair.Object(s.operator())
	for _, c := range s.conditions {
		equal.Items = append(equal.Items, value(key(c[0]), c[1]))
	}
	return repair.Object("", repair.Text("Effect", "Allow"), repair.List("Action", s.actions...), repair.Object("Principal", value(s.principalType, s.principal)), repair.Object("Condition", equal))
}

func (s statement) encoded() *inventory.Node {
	return s.Object(edit.Expression, func(key string) string { return key })
}

// Block is the statement for aws_iam_policy_document.
func (s statement) Block() *inventory.Node {
	items := []*inventory.Node{repair.List("actions", s.actions...), edit.Block("principals", repair.Text("type", s.principalType), repair.List("identifiers", edit.Expression("", s.principal)))}
	for _, c := range s.conditions {
		items = append(items, edit.Block("condition", repair.Text("test", s.operator()), edit.Expression("variable", c[0]), repair.List("values", edit.Expression("", c[1]))))
	}
	return edit.Block("statement", items...)
}

// Input is the statement for a module that passes it on to aws_iam_policy_document.
func (s statement) Input(key string) *inventory.Node {
	principal := repair.Object("", repair.Text("type", s.principalType), repair.List("identifiers", edit.Expression("", s.principal)))
	return repair.Object(key, repair.List("actions", s.actions...), repair.List("principals", principal), s.conditionList("condition"))
}

func (s statement) conditionList(key string) *inventory.Node {
	list := repair.List(key)
	for _, c := range s.conditions {
		list.Items = append(list.Items, repair.Object("", repair.Text("test", s.operator()), edit.Expression("variable", c[0]), repair.List("values", edit.Expression("", c[1]))))
	}
	return list
}

var roleStep = &wire.Step{
	What:     "declare the role",
	Precedes: true,
	Done:     wire.HasTarget,
	Ways: func(w *wire.Wiring) []wire.Way {
		policy := edit.Source(w.Symbols, repair.Object("", repair.Text("Version", "2012-10-17"), repair.List("Statement", ownTrust(w).encoded())))
		role := w.Block("aws_iam_role", w.Identity, repair.Text("name", w.Identity), edit.Expression("assume_role_policy", "jsonencode("+policy+")"))
		if w.Import {
			return wire.Noting("the trust policy replaces the role's present one, so copy in any statement that the plan would drop and that is still needed", w.Add(w.Adopt(role, w.Quoted(w.Identity))...))
		}
		return wire.Plainly(w.Add(role))
	},
}

// within is a place in the statement where it is written. Its own origin may be where the policy is used.
func within(s *inventory.Statement) inventory.Pos {
	if len(s.Actions) == 0 {
		return repair.At(s.Origin)
	}
	return repair.At(s.Actions[0].Origin, s.Origin)
}

// addTo lists the ways to add the statement to a role's trust policy, however that is written.
func (s statement) addTo(role *inventory.Identity) (all edit.Ways) {
	if len(role.Trust.Statements) == 0 || role.Module != nil {
		return nil
	}
	where := within(role.Trust.Statements[0])
	// In a heredoc or a JSON file a string is written as it is, and anything else is interpolated.
	bare := func(source string) string {
		if strings.HasPrefix(source, `"`) {
			return source[1 : len(source)-1]
		}
		return "${" + source + "}"
	}
	inText := s.Object(func(key, source string) *inventory.Node { return repair.Text(key, bare(source)) }, bare)
	for up := range 3 {
		all = append(all, repair.Each(
			edit.Edit{At: where, Up: up, Existing: true, Merge: repair.Object("", repair.List("Statement", s.encoded()))},
			edit.Edit{At: where, Up: up, Existing: true, Merge: repair.Object("", repair.List("Statement", inText))},
		)...)
	}
	return append(all, repair.Each(edit.Edit{At: where, Nest: s.Block()})...)
}

var statementStep = &wire.Step{
	What:    "add the account to the role's trust policy",
	Changes: func(*wire.Wiring) repair.Intent { return repair.Intent{Extends: []string{trustField}} },
	Done: func(w *wire.Wiring) sym.Tri {
		p, role, m := w.SignIn, w.Target, w.Symbols.Matcher()
		if !role.Declared {
			return sym.Maybe
		}
		if w.Mechanism == PodIdentity {
			session := aws.PodSession{
				ClusterARN: cmp.Or(w.Cluster.ID, sym.Anything),
				Cluster:    w.Cluster.Name.Text,
				Namespace:  p.Namespace.Text,
				Account:    p.Account.Text,
			}
			return aws.DecidePodIdentity(m, session, role.Trust).Allowed.And(sym.Of(aws.TrustsPods(role.Trust)))
		}
		arn, _ := aws.ParseARN(role.ID.Text)
		token := inventory.Token{Issuer: w.Cluster.Issuer.Text, Subject: p.Subject(), Audience: aws.Audience}
		return aws.Decide(m, token, aws.Role{Partition: arn.Partition, Account: arn.Account, Trust: role.Trust}, w.World.Providers).Trust.Allowed
	},
	Ways: func(w *wire.Wiring) []wire.Way {
		s, role := ownTrust(w), w.Target
		if role.Module != nil && w.Mechanism == PodIdentity {
			return trustThroughModule(w, s)
		}
		all := s.addTo(role)
		if w.Mechanism == IRSA {
			all = w.OnlyInRoot(all)
			for _, v := range aws.SubjectValues(role.Trust) {
				all = append(repair.AddSubject(w.Symbols, repair.At(v.Origin), w.SignIn.Subject()), all...)
			}
		}
		return wire.Plainly(w.WithLookups(s.principal+s.conditions[0][0], all))
	},
}

package rehearsal

import (
	"strings"

	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/signin/emulator"
)

const defaultRegion = "us-east-1"

func (p *Plan) joinAWS(s *signIn) {
	if s.Identity == nil && s.M.Opaque(s.asked) {
		p.values.Join(s.asked, "arn:aws:iam::"+sym.StandIn(sym.Account, "account")+":role/"+sym.StandIn(nil, s.asked))
	}
	d := awscheck.DecisionOf(s.Path)
	s.issuer = "https://" + aws.Issuer(defaultRegion, sym.StandIn(sym.ID, "cluster"))
	if s.Cluster != nil {
		s.issuer = s.Cluster.Issuer.Text
	} else if s.Job != nil {
		s.issuer = s.Token.Issuer
	} else if statement := d.Trust.Statement; statement != nil && s.Mechanism == awscheck.IRSA {
		for _, principal := range statement.Principals {
			if issuer, ok := s.M.IssuerOfARN(principal.ID.Text); ok && principal.Type == "Federated" && !strings.HasPrefix(issuer, aws.GitHubIssuer) {
				s.issuer = "https://" + strings.TrimPrefix(issuer, "https://")
				p.assume("the cluster's issuer is the one that " + s.Identity.Address + " names")
			}
		}
	}
	if d.Provider != nil && d.Registered != sym.No {
		p.values.Join(d.Provider.Issuer.Text, s.M.WithoutScheme(s.issuer))
		p.values.Join(d.Provider.Account, d.Role.Account)
	}
	for _, miss := range d.Trust.Misses {
		if !miss.Sure && miss.Have != "" && p.values.Join(miss.Want.Text, miss.Have) {
			p.assume(miss.Want.Text + " in the trust policy is " + miss.Have)
		}
	}
	if arn, ok := aws.ParseARN(s.asked); ok {
		p.values.Join(arn.Partition, "aws")
		p.values.Shape(arn.Account, sym.Account)
		p.values.Shape(arn.Name, sym.Label)
	}
}

func (p *Plan) policy(from *inventory.Policy) *inventory.Policy {
	out := &inventory.Policy{}
	if from == nil {
		return out
	}
	for _, s := range from.Statements {
		made := &inventory.Statement{Effect: p.value(s.Effect), Actions: p.list(s.Actions), NotActions: p.list(s.NotActions)}
		for _, principal := range s.Principals {
			made.Principals = append(made.Principals, inventory.Principal{Type: p.fill(principal.Type), ID: p.value(principal.ID)})
		}
		for _, c := range s.Conditions {
			made.Conditions = append(made.Conditions, inventory.Condition{Operator: p.value(c.Operator), Key: p.value(c.Key), Values: p.list(c.Values)})
		}
		out.Statements = append(out.Statements, made)
	}
	return out
}

func (p *Plan) completeAWS(s *signIn) {
	text := func(s string) inventory.Value { return inventory.Text(s, nil) }
	role, token := p.identity(s), p.token(s, s.Token.Audience)
	arn, isARN := aws.ParseARN(p.fill(s.asked))
	issuer := strings.TrimPrefix(token.Issuer, "https://")
	allow := &inventory.Statement{Effect: text("Allow"), Actions: []inventory.Value{text("sts:*")}}
	var trusted sym.Tri
	switch a := s.Association; {
	case a != nil:
		made := emulator.Association{
			Issuer:    token.Issuer,
			Cluster:   p.fill(a.Cluster.Text),
			Namespace: p.fill(s.Namespace.Text),
			Account:   p.fill(s.Account.Text),
			Role:      p.fill(s.asked),
			NoTags:    a.NoSessionTags == sym.Yes,
		}
		if s.Cluster != nil {
			made.ClusterARN = p.fill(s.Cluster.ID)
		}
		p.Associations = append(p.Associations, made)
		if role != nil {
			trusted = aws.DecidePodIdentity(&sym.Matcher{}, made.Session(), role.Trust).Allowed
		}
		allow.Principals = []inventory.Principal{{Type: "Service", ID: text(aws.PodIdentityService)}}
	case isARN:
		wanted := aws.Role{Partition: arn.Partition, Account: arn.Account}
		if role != nil {
			wanted.Trust = role.Trust
		}
		d := aws.Decide(&sym.Matcher{}, token, wanted, p.Providers)
		trusted = d.Trust.Allowed
		if d.Registered.And(d.Audience) != sym.Yes && !s.faulted(finding.Issuer) {
			whose := "the cluster's"
			if s.Job != nil {
				whose = "GitHub's"
			}
			p.assume("an IAM OIDC provider registers " + whose + " issuer in account " + arn.Account)
			p.Providers = append(p.Providers, &inventory.OIDCProvider{
				Declared:  true,
				Issuer:    text(issuer),
				Account:   arn.Account,
				Audiences: []inventory.Value{text(token.Audience)},
			})
		}
		allow.Principals = []inventory.Principal{{
			Type: "Federated",
			ID:   text(arn.IAM("oidc-provider/" + issuer)),
		}}
		allow.Conditions = []inventory.Condition{{
			Operator: text("StringEquals"),
			Key:      text(issuer + ":sub"),
			Values:   []inventory.Value{text(token.Subject)},
		}}
	}
	if role != nil && trusted == sym.No && s.trustIsOpen() {
		p.assumeTrust(s, role)
		role.Trust.Statements = append(role.Trust.Statements, allow)
	}
}

func (p *Plan) awsNode(s *signIn) emulator.Node {
	if s.Association != nil && awscheck.DeliveryOf(s.SignIn).Agent == sym.Maybe {
		p.assume("the Pod Identity agent runs on the pod's node")
	}
	return emulator.Node{
		Kind:  emulator.EKS,
		Agent: s.Association != nil && awscheck.DeliveryOf(s.SignIn).Agent != sym.No && !s.has(awscheck.PodIdentityUnsupported),
	}
}

var regionOfIssuer = lazy.Compile(`^https://oidc\.eks\.([a-z]{2}(-[a-z]+)+-\d+)\.`)

func (p *Plan) injectAWS(s *signIn, pod *inventory.Pod, account *inventory.Object) inventory.Injection {
	w := aws.EKS(defaultRegion)
	if m := regionOfIssuer.FindStringSubmatch(p.values.Fill(s.issuer)); m != nil {
		w.Region = m[1]
	}
	if w.Selects(pod) == sym.No {
		return inventory.Injection{}
	}
	return w.Inject(pod, account, s.Association != nil)
}

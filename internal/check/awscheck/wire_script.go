package awscheck

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/shell"
)

func script(s *wire.Script) string {
	c, token, request := s.Cluster, s.Token, s.Request
	cluster, _ := aws.ParseARN(c.ID)
	arn := cluster.IAM("role/" + request.Identity)
	pods := request.Mechanism == PodIdentity
	token.Audience = aws.Audience
	if pods {
		token.Issuer = ""
	}
	switch {
	case pods && findAgent(s.SignIn, nil).Agent == sym.No:
		s.Run(aws.AgentCommand(c.ID))
	case !pods && !slices.ContainsFunc(s.World.Providers, func(p *inventory.OIDCProvider) bool { return "https://"+p.Issuer.Text == token.Issuer }):
		s.Run(aws.ProviderCommand(token))
	}
	if role := s.Found; role == nil {
		s.Run(aws.CreateCommand(arn, token))
	} else {
		arn = role.ID.Text
		allowed := aws.Decide(s.M, token, aws.Role{Partition: cluster.Partition, Account: cluster.Account, Trust: role.Trust}, s.World.Providers).Trust.Allowed
		if pods {
			allowed = aws.DecidePodIdentity(s.M, aws.PodSession{
				ClusterARN: c.ID,
				Cluster:    c.Name.Text,
				Namespace:  s.Namespace.Text,
				Account:    s.RunAs,
			}, role.Trust).Allowed
		}
		if allowed != sym.Yes {
			s.Run(aws.TrustCommand(role, token))
		}
	}
	if request.Policy != "" && !s.Granted(request.Identity, request.Policy, check.LastPart) {
		s.Run(aws.AttachCommand(arn, request.Policy))
	}
	if !pods {
		return shell.Quote(arn)
	}
	if s.Association == nil {
		s.Run(aws.AssociateCommand(c.ID, s.Namespace.Text, s.RunAs, arn))
	}
	return ""
}

package probe

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

var (
	awsKeys = []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
	region  = lazy.Compile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
)

// sts returns a client that tries once, and the address that it calls.
func (p *prober) sts() (*sts.Client, string) {
	options := sts.Options{
		Region:     cmp.Or(p.Getenv("AWS_REGION"), p.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		HTTPClient: p.Entra,
		Retryer:    sdk.NopRetryer{},
	}
	address := cmp.Or(p.Getenv("AWS_ENDPOINT_URL_STS"), p.Getenv("AWS_ENDPOINT_URL"))
	if address != "" {
		options.BaseEndpoint = &address
	}
	return sts.New(options), cmp.Or(address, "https://sts."+options.Region+".amazonaws.com")
}

func assumedRole(arn string) finding.Principal {
	parts, _ := aws.ParseARN(arn)
	return finding.Principal{Type: "assumedRole", ID: arn, Tenant: parts.Account}
}

func (p *prober) irsa(ctx context.Context) {
	if a := p.start(inventory.AWS, awscheck.IRSA.ID, "IRSA", p.Getenv(aws.EnvRoleARN)); a.readToken(aws.EnvTokenFile) {
		a.exchangeWithSTS(ctx)
	}
}

func (a *attempt) exchangeWithSTS(ctx context.Context) {
	a.shadowed(awsKeys)
	a.discover(ctx)
	if !a.has(aws.EnvRoleARN) {
		a.fail(kube.VariableSuppressesInjection, aws.EnvTokenFile, aws.EnvTokenFile+" is set, and "+aws.EnvRoleARN+" is not", "role ARN is not set", "remove the variable, and let the webhook set both")
		return
	}
	if variable := a.either("AWS_REGION", "AWS_DEFAULT_REGION"); a.has(variable) && !region.MatchString(a.Getenv(variable)) {
		a.fail(crosscloud.NetworkDNS, variable, variable+" is "+a.Getenv(variable)+", which is no region, so STS has no address", "", "set it to a region such as eu-west-1, or remove it")
		return
	}
	client, address := a.sts()
	out, err := client.AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn:          new(a.Getenv(aws.EnvRoleARN)),
		RoleSessionName:  new(cmp.Or(a.Getenv("AWS_ROLE_SESSION_NAME"), "idpath-probe")),
		WebIdentityToken: &a.secret,
	})
	if err != nil {
		a.diagnose(err, address, aws.EnvRoleARN)
		return
	}
	arn := a.Getenv(aws.EnvRoleARN)
	if out.AssumedRoleUser != nil {
		arn = sdk.ToString(out.AssumedRoleUser.Arn)
	}
	a.signedIn(assumedRole(arn), "STS accepts "+a.claims.Subject)
}

func (p *prober) podIdentity(ctx context.Context) {
	a := p.start(inventory.AWS, awscheck.PodIdentity.ID, "EKS Pod Identity", "")
	address := p.Getenv(aws.EnvAgentURI)
	const noIssuer = "Pod Identity uses no OIDC provider"
	a.set(finding.Issuer, finding.Skipped, noIssuer)
	if !a.readToken(aws.EnvAgentTokenFile) {
		return
	}
	a.shadowed(awsKeys)
	var ip netip.Addr
	if agent, err := url.Parse(address); err == nil {
		ip, _ = netip.ParseAddr(strings.Replace(agent.Hostname(), "localhost", "127.0.0.1", 1)) // a name is refused below
	}
	switch {
	// The SDKs send the token nowhere else.
	case !ip.IsLoopback() && ip.String() != aws.AgentIPv4 && ip.String() != aws.AgentIPv6:
		a.fail(kube.VariableSuppressesInjection, aws.EnvAgentURI, aws.EnvAgentURI+" is not the agent's address", "", "remove both variables, and let the webhook set them")
		return
	case p.NoMetadata && !ip.IsLoopback():
		a.fail(crosscloud.IdentityNotInjected, aws.EnvAgentURI, "the agent is at a metadata address, which may not be asked", "", "leave out --no-metadata")
		return
	}
	keys, err := endpointcreds.New(address, func(o *endpointcreds.Options) {
		o.HTTPClient = p.Local
		o.Retryer = sdk.NopRetryer{}
		o.AuthorizationToken = a.secret
	}).Retrieve(ctx)
	if err != nil && a.isSilence(err) {
		a.fail(awscheck.PodIdentityAgentMissing.Rule, aws.EnvAgentURI, "nothing answers at "+address, a.answerOf(err), "add the add-on "+aws.Agent+", and see that it runs on this pod's node")
		return
	} else if err != nil {
		a.diagnose(err, address, "")
		return
	}
	a.signedIn(p.caller(ctx, keys), "the associated role trusts "+aws.PodIdentityService)
	a.set(finding.Issuer, finding.Skipped, noIssuer)
}

// caller asks STS whose keys these are. A private cluster may have no route to it, and needs none.
func (p *prober) caller(ctx context.Context, keys sdk.Credentials) finding.Principal {
	client, _ := p.sts()
	out, err := client.GetCallerIdentity(ctx, nil, func(o *sts.Options) { o.Credentials = credentials.StaticCredentialsProvider{Value: keys} })
	if err != nil {
		return finding.Principal{Type: "assumedRole", Tenant: keys.AccountID}
	}
	return assumedRole(sdk.ToString(out.Arn))
}

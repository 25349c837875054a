package probe

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"cloud.google.com/go/compute/metadata"
	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/check/gcpcheck"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/signin/host"
)

// knockTimeout is short, because on most machines nothing answers.
const knockTimeout = 2 * time.Second

func (p *prober) metadataURL() string {
	switch {
	case p.Metadata != nil:
		return p.Metadata.Scheme + "://" + p.Metadata.Host
	case p.has("GCE_METADATA_HOST"):
		return "http://" + p.Getenv("GCE_METADATA_HOST")
	case p.has("AWS_EC2_METADATA_SERVICE_ENDPOINT"):
		return strings.TrimSuffix(p.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
	}
	return "http://" + host.MetadataHost
}

// knock asks for a path that gives no token, to learn what answers.
func (p *prober) knock(ctx context.Context, path string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, min(knockTimeout, p.Timeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.metadataURL()+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Metadata": {"true"}, "Metadata-Flavor": {"Google"}}
	response, err := p.Local.Do(request)
	if err != nil {
		return nil, err
	}
	return response, response.Body.Close()
}

// node tries whatever answers at the metadata address.
func (p *prober) node(ctx context.Context) {
	var answer *http.Response
	err := errors.New("the metadata address may not be asked")
	if !p.NoMetadata {
		const path = "/metadata/instance?api-version=2021-02-01"
		answer, err = p.knock(ctx, path)
		// GKE's server takes a few seconds to know a new pod.
		for try := 0; err != nil && try < 3 && strings.Contains(p.ownAccount().Issuer, "container.googleapis.com"); try++ {
			time.Sleep(time.Second)
			answer, err = p.knock(ctx, path)
		}
		if err != nil {
			err = errors.New("nothing answers at " + p.metadataURL())
		}
	}
	switch issuer := p.ownAccount().Issuer; {
	case err != nil && strings.Contains(issuer, aws.IssuerStart):
		p.withoutRole(ctx, false)
	case err != nil && (aksIssuer.MatchString(issuer)):
		a := p.start(inventory.Azure, azurecheck.WorkloadIdentity.ID, "AKS", "")
		a.path().ServiceAccount = p.ownAccount().account()
		a.fail(crosscloud.IdentityNotInjected, "", "the pod has no token of its own, and "+err.Error(), "", labelAdvice)
	case err != nil:
		p.add(nil, crosscloud.IdentityNotInjected, "", "no variable gives this process an identity, and "+err.Error(), "",
			"run probe in the workload's own container, or beside it with --pid; on GKE, allow egress to "+host.MetadataHost)
	case answer.Header.Get("Metadata-Flavor") == "Google":
		p.google(ctx, answer.Header.Get("Server") == gcp.NodeServer)
	case answer.Header.Get("Server") == "EC2ws":
		p.withoutRole(ctx, true)
	case p.inPod():
		p.managed(ctx, "AKS", true)
	case answer.StatusCode == http.StatusNotFound:
		p.managed(ctx, "Container Instances", false) // it serves tokens and no instance metadata
	default:
		p.managed(ctx, "Azure VM", false)
	}
}

// withoutRole is a process on AWS that has no token.
func (p *prober) withoutRole(ctx context.Context, reachable bool) {
	var who *finding.Principal
	if reachable {
		client := imds.New(imds.Options{Endpoint: p.metadataURL(), HTTPClient: p.Local, Retryer: sdk.NopRetryer{}, ClientEnableState: imds.ClientEnabled})
		if keys, err := ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client }).Retrieve(ctx); err == nil {
			who = new(p.caller(ctx, keys))
		}
	}
	if who != nil && !p.inPod() {
		a := p.start(inventory.AWS, azurecheck.ManagedIdentity.ID, "EC2", "")
		a.shadowed(awsKeys)
		a.ok(finding.Injection, "the instance has a role")
		a.signedIn(*who, "")
		return
	}
	a := p.start(inventory.AWS, awscheck.IRSA.ID, "EKS", p.Getenv(aws.EnvRoleARN))
	a.path().ServiceAccount = p.ownAccount().account()
	a.path().Principal = who
	const fix = "annotate the ServiceAccount itself with " + inventory.AWSRoleARN + ", or add a Pod Identity association; then recreate the pod"
	switch {
	case p.has(aws.EnvRoleARN):
		a.fail(kube.VariableSuppressesInjection, aws.EnvRoleARN, aws.EnvRoleARN+" is set without "+aws.EnvTokenFile+"; the webhook adds them only as a pair", aws.ErrNoCredentials, "remove the variable from the pod")
	case who != nil:
		a.fail(crosscloud.NodeIdentityUsed, aws.EnvTokenFile, "the pod has no token of its own, and fell through to its node's role "+who.ID, "", fix)
	default:
		a.fail(crosscloud.IdentityNotInjected, aws.EnvTokenFile, "the process has no token of its own, and its node gives it no role", aws.ErrNoCredentials, fix)
	}
}

func (p *prober) google(ctx context.Context, ofNode bool) {
	address, _ := url.Parse(p.metadataURL()) // it has answered
	client := metadata.NewClient(&http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Scheme = address.Scheme
		r.URL.Host = address.Host
		r.Host = ""
		return p.Local.Do(r)
	})})
	// The client retries, which covers the seconds that the server needs to learn of a new pod.
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	email, err := client.EmailWithContext(ctx, "default")
	project, _ := client.GetWithContext(ctx, "project/project-id") // it only adds to the answer
	who := finding.Principal{Type: "serviceAccount", ID: email, Tenant: project}
	a := p.start(inventory.GCP, gcpcheck.Impersonation.ID, "GKE", email)
	a.path().ServiceAccount = p.ownAccount().account()
	trust := "a binding lets the pod's account act as " + email
	switch {
	case ofNode && p.inPod():
		a.path().Principal = &who
		a.fail(crosscloud.NodeIdentityUsed, "", "Compute Engine's metadata server answers this pod, so it acts as its node, "+email, "",
			"set the node pool's metadata mode to GKE_METADATA, and keep the pod off the host network")
		return
	case ofNode:
		a.path().Mechanism = azurecheck.ManagedIdentity.ID
		a.path().Platform = "Compute Engine"
		trust = ""
	case strings.HasSuffix(email, gcp.PoolSuffix):
		a.path().Mechanism = gcpcheck.Direct.ID
		who.Type = "kubernetesServiceAccount"
		trust = "the account names no Google service account, and is itself the principal"
	}
	a.ok(finding.Injection, "the metadata server answers")
	a.shadowed([]string{"GOOGLE_APPLICATION_CREDENTIALS"})
	if err == nil {
		_, err = client.GetWithContext(ctx, "instance/service-accounts/default/token")
	}
	if _, missing := errors.AsType[metadata.NotDefinedError](err); missing {
		err = errors.New(strings.Replace(gcp.ErrNoAccount, "<email>", email, 1)) // the client drops the body of a 404
	} else if refusal, ok := errors.AsType[*metadata.Error](err); ok {
		err = errors.New(refusal.Message)
	}
	if err != nil {
		a.diagnose(err, address.String(), "")
		return
	}
	a.signedIn(who, trust)
}

// aksIssuer matches that of an AKS cluster in any cloud, with its public issuer on or off.
var aksIssuer = lazy.Compile(`prod-aks\.azure|azmk8s|azk8s\.cn|aks\.containerservice\.azure\.us`)

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	semver "github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/signin/admission"
	"github.com/idpath/idpath/internal/source/cluster"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/load"
)

type webhookFlags struct {
	admission.Server
	kube   kubeFlags
	like   *choice
	rotate string
	warn   bool
	linger time.Duration
}

func webhookCommand(p Process) *cobra.Command {
	f := &webhookFlags{like: newChoice(azure.LastFixedPath.String(), azure.MovedPath.String())}
	cmd := &cobra.Command{
		Use:     "webhook",
		Short:   "Warn of broken links at kubectl apply, and inject identity into pods",
		Example: `  idpath webhook --kubeconfig ~/.kube/config --cert-dir certs`,
		Long: `It serves the admission routes /warn, /inject/terraform, /inject/azure and /inject/aws over TLS.
The cluster's webhook configurations decide which are used. The chart in deploy/chart runs this
command in a cluster, and writes those.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), p) },
	}
	flags, eks := cmd.Flags(), aws.EKS("")
	flags.StringVar(&f.kube.kubeconfig, "kubeconfig", "", "use the kubeconfig in `FILE`, and not the pod's account")
	flags.StringVar(&f.Host, "host", "127.0.0.1", "listen on this `ADDRESS`; empty for all")
	flags.IntVar(&f.Port, "port", 9443, "serve admission on `PORT`")
	flags.IntVar(&f.HealthPort, "health-port", 8081, "serve /healthz and /readyz on `PORT`")
	flags.IntVar(&f.MetricsPort, "metrics-port", 8080, "serve /metrics on `PORT`")
	flags.StringVar(&f.CertDir, "cert-dir", "/certs", "read tls.crt and tls.key from `DIR`, and again when they change")
	flags.StringVar(&f.rotate, "rotate", "", "keep a certificate in the Secret `NAMESPACE/NAME`, for the Service and configurations of that name")
	flags.DurationVar(&f.linger, "shutdown-delay", 0, "go on serving for `DURATION` after SIGTERM, while the Service lets go of the pod")
	flags.BoolVar(&f.warn, "read-surroundings", true, "read custom resources and webhook configurations, which make warnings exact")
	flags.StringVar(&f.Image, "image", "", "idpath's own `IMAGE`, for the proxy sidecar")
	flags.StringVar(&f.Azure.TenantID, "azure-tenant-id", "", "the `TENANT` of accounts that name none")
	flags.StringVar(&f.Azure.Cloud, "azure-cloud", "AzurePublicCloud", "the Azure `CLOUD`")
	flags.StringVar(&f.Azure.Audience, "azure-audience", azure.Audience, "the `AUDIENCE` of tokens for Azure")
	flags.Var(f.like, "azure-version", "inject as this version of Azure's webhook does")
	flags.StringVar(&f.AzureProxyImage, "azure-proxy-image", "", "the `IMAGE` of Azure's own proxy (default Microsoft's, of that version)")
	flags.StringVar(&f.AzureProxyInitImage, "azure-proxy-init-image", "", "the `IMAGE` that sets that proxy up (default Microsoft's)")
	flags.StringVar(&f.AWS.Audience, "aws-audience", eks.Audience, "the `AUDIENCE` of tokens for AWS")
	flags.Int64Var(&f.AWS.Seconds, "aws-token-seconds", eks.Seconds, "their life in `SECONDS`")
	flags.StringVar(&f.AWS.Region, "aws-region", "", "give pods this `REGION`")
	flags.BoolVar(&f.AWS.Regional, "aws-regional-sts", false, "make pods use regional STS")
	flags.StringArrayVar(&f.Associations, "aws-association", nil, "give account `NAMESPACE/NAME` Pod Identity's variables")
	flags.StringVar(&f.AWS.AgentURI, "aws-agent-uri", eks.AgentURI, "the `URL` of the Pod Identity agent")
	return cmd
}

func (f *webhookFlags) run(ctx context.Context, p Process) (err error) {
	f.Rotate.Namespace, f.Rotate.Name, _ = strings.Cut(f.rotate, "/")
	switch {
	case f.rotate != "" && (f.Rotate.Namespace == "" || f.Rotate.Name == ""):
		return hint.With(errors.New("--rotate takes NAMESPACE/NAME"), "write it as in --rotate idpath/idpath")
	case !slices.Contains(azure.CloudOf(f.Azure.Cloud).Names, strings.ToLower(f.Azure.Cloud)):
		return hint.With(fmt.Errorf("--azure-cloud %s is not known", f.Azure.Cloud),
			"it is AzurePublicCloud, AzureUSGovernmentCloud or AzureChinaCloud")
	case f.AWS.Seconds < 600:
		return errors.New("--aws-token-seconds must be 600 or more, or the API server would refuse the pods")
	}
	f.Azure.Version = semver.Tag(f.like.value).Max
	f.Log = slog.NewJSONHandler(p.Stderr, nil)
	f.AzureProxyImage = cmp.Or(f.AzureProxyImage, azure.ImageRegistry+"/proxy:v"+f.like.value)
	f.AzureProxyInitImage = cmp.Or(f.AzureProxyInitImage, azure.ImageRegistry+"/proxy-init:v"+f.like.value)
	if f.Config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.kube.rules(p), &f.kube.overrides).ClientConfig(); err != nil {
		return hint.With(fmt.Errorf("finding the cluster: %w", err), "run it in a pod, or give --kubeconfig")
	}
	f.Config.QPS = -1 // the API server's own fairness applies
	// This file system may read nothing.
	f.ReadStacks = func(inv *inventory.Inventory) { load.ReadStacks(context.WithoutCancel(ctx), files.New(p.Dir), inv) }
	if f.warn {
		f.ReadSurroundings = func(ctx context.Context) (*admission.Surroundings, error) { return f.surroundings(ctx, p) }
	}
	told, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(told, func() { time.AfterFunc(f.linger, cancel) })
	return f.Run(ctx)
}

func (f *webhookFlags) surroundings(ctx context.Context, p Process) (*admission.Surroundings, error) {
	client, err := cluster.Connect(ctx, f.kube.rules(p), &f.kube.overrides)
	if err != nil {
		return nil, err
	}
	reader := &cluster.Reader{Client: client, Scope: cluster.Scope{Custom: program.Watches()}, Symbols: sym.NewTable()}
	inv := reader.ReadSurroundings(ctx)
	for _, g := range inv.Gaps {
		if !g.Quiet {
			slog.New(f.Log).Warn("not read", "what", g.What, "reason", g.Reason)
		}
	}
	controllers := program.Images()
	return admission.NewSurroundings(inv.Live.Webhooks, slices.DeleteFunc(inv.Objects, func(o *inventory.Object) bool { return o.Pod != nil && o.Pod.Runs(controllers...) == nil })), nil
}

package helm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// What the table of charts cannot say. The source of each is the chart's own _helpers.tpl and ServiceAccount template.

// clusterAutoscaler drops the release name only when it equals the base, and
// up to 8 (the helm/charts repository) reads annotations from another key.
func clusterAutoscaler(rel *release, p *piece) {
	base := cmp.Or(rel.Values.String("nameOverride"), cmp.Or(rel.Values.String("cloudProvider"), "aws")+"-"+rel.Chart)
	p.name = rel.Name.Text + "-" + base
	if rel.Name.Text == base {
		p.name = base
	}
	overridable(rel, p)
	p.name = rel.cut(p.name, longestName)
	p.accountNeeds = rel.Values.Value("rbac", "create")
	if old := strings.Contains(rel.Repository, "stable") || strings.Contains(rel.Repository, "kubernetes-charts") ||
		rel.Chart == "cluster-autoscaler" && rel.Version.AtLeast(9, 0, 0) == sym.No; old {
		p.annotations = "rbac.serviceAccountAnnotations"
	}
}

func overridable(rel *release, p *piece) {
	p.name = cmp.Or(rel.Values.String("fullnameOverride"), p.name)
}

func nodeComponentOnly(rel *release, p *piece) {
	if p.scope() == "controller" {
		p.off = rel.Values.Value("nodeComponentOnly").Bool(sym.No) == sym.Yes
	}
}

// efsController still makes its account when the controller is off.
func efsController(rel *release, p *piece) {
	p.noPod = p.scope() == "controller" && rel.Values.Value("controller", "create").Bool(sym.Yes) == sym.No
}

func karpenter(rel *release, p *piece) { p.alsoAnnotate(rel, "additionalAnnotations") }

// nodeAgent is Velero's DaemonSet, which runs as the server's account. From 8.4.0 it has labels of its own.
func nodeAgent(rel *release, p piece) *piece {
	p.enabled = "deployNodeAgent"
	if rel.at(p.enabled).Value().Bool(sym.No) == sym.No {
		return nil
	}
	p.workload = "node-agent"
	p.env += " nodeAgent.extraEnvVars"
	if rel.Version.AtLeast(8, 4, 0) == sym.Yes {
		p.otherLabels = p.labels
		p.labels = "nodeAgent.podLabels"
	}
	return &p
}

// atlantis writes extraAnnotations last, so they win.
func atlantis(rel *release, p *piece) {
	p.overriding = rel.Values.Each("extraAnnotations")
	p.reads = append(p.reads, "extraAnnotations")
}

// runner is for tofu-controller, which makes the runner's pods itself, in any namespace that is allowed.
func runner(rel *release, p *piece) {
	if p.scope() != "runner" {
		return
	}
	p.noPod = true
	p.reads = append(p.reads, "runner.serviceAccount.allowedNamespaces")
	p.alsoIn = p.settings.Values("allowedNamespaces")
	if p.settings.Get("allowedNamespaces").Kind == inventory.Absent {
		p.alsoIn = []inventory.Value{inventory.Text("flux-system", rel.Origin)}
	}
}

func prometheus(rel *release, p *piece) {
	server := rel.Values.Get("server")
	p.name = rel.cut(cmp.Or(server.String("fullnameOverride"), rel.joined(rel.Chart)+"-"+cmp.Or(server.String("name"), "server")), longestName)
	p.reads = append(p.reads, "server.fullnameOverride")
}

func prometheusStack(rel *release, p *piece) {
	const longestBase, longestOperator = 26, 35
	p.name = strings.ReplaceAll(p.name, "*", rel.cut(rel.fullname(rel.Chart), longestBase))
	own := rel.Values.Get(p.scope())
	switch p.scope() {
	case "prometheusOperator":
		p.name = cmp.Or(rel.cut(own.String("fullnameOverride"), longestOperator), p.name)
		p.reads = append(p.reads, "prometheusOperator.fullnameOverride")
	case "grafana":
		// It is a subchart, which sees none of the keys at the top.
		p.name = rel.cut(cmp.Or(own.String("fullnameOverride"), rel.withRelease(cmp.Or(own.String("nameOverride"), "grafana"))), longestName)
		p.home = rel.Namespace
		p.reads = append(p.reads, "grafana.fullnameOverride", "grafana.nameOverride")
	}
}

// stackAccounts matches the keys of the accounts that the model of kube-prometheus-stack leaves out, and those that hold whole objects.
var stackAccounts = lazy.Compile(`^(thanosRuler|crds|kube-state-metrics|prometheus-(node|windows)-exporter|prometheusOperator\.admissionWebhooks|grafana\.imageRenderer)\.|extra(Manifests|Objects)`)

// misplacedInStack holds for charts 9 to 88, which all take an account's annotations only as COMPONENT.serviceAccount.annotations.
// The Thanos sidecar has no account of its own: it runs in Prometheus's pod.
func misplacedInStack(rel *release, key string) string {
	first, _, _ := strings.Cut(key, ".")
	switch {
	case stackAccounts.MatchString(key):
		return ""
	case first == "grafana" || first == "prometheus" || first == "alertmanager":
		return first
	case first == "prometheusSpec", plausible.MatchString(key) && key != "annotations",
		strings.HasPrefix(first, "thanos") && rel.at("prometheus.prometheusSpec.thanos").Present() == sym.Yes:
		return "prometheus"
	}
	return ""
}

func argoCD(rel *release, p *piece) { component(rel, p, "argocd") }

func argoWorkflows(rel *release, p *piece) { component(rel, p, rel.Chart) }

// component makes a name that ends in the component's own name key.
func component(rel *release, p *piece, chart string) {
	if suffix, generated := strings.CutPrefix(p.name, "*-"); generated {
		p.name = rel.cut(rel.fullname(chart)+"-"+cmp.Or(rel.Values.String(p.scope(), "name"), suffix), longestName)
	}
}

// vault runs no server when it is pointed at another, or switched off. In server.enabled, a dash defers to global.enabled.
func vault(rel *release, p *piece) {
	v := rel.Values
	server, global := v.Value("server", "enabled").Or("-"), v.Value("global", "enabled").Bool(sym.Yes)
	p.off = global == sym.No && (server.Text == "-" || server.Bool(sym.Yes) == sym.No)
	p.noPod = server.Bool(sym.Yes) == sym.No || v.String("global", "externalVaultAddr")+v.String("injector", "externalVaultAddr") != ""
}

func keda(rel *release, p *piece) {
	// The flat keys were the only ones up to 2.13. Their annotations still apply when the operator has none of its own.
	flat := rel.Values.Get("serviceAccount")
	switch {
	case rel.Version.AtLeast(2, 14, 0) == sym.No:
		p.settings = flat
		p.annotations = "serviceAccount.annotations"
	case rel.Version.AtLeast(2, 14, 2) == sym.No:
		// 2.14.0 and 2.14.1 write the operator's own, even if it has none. Source: kedacore/charts#636.
	case len(p.settings.Each("annotations")) == 0:
		p.alsoAnnotate(rel, "serviceAccount.annotations")
	default:
		// The other two accounts get them.
		p.reads = append(p.reads, "serviceAccount.annotations")
	}
	p.reads = append(p.reads, "serviceAccount.metricServer", "serviceAccount.webhooks", "serviceAccount.operator")
	identity := rel.Values.Get("podIdentity")
	if azure := identity.Get("azureWorkload"); azure.Value("enabled").Bool(sym.No) != sym.No {
		p.annotate(inventory.AzureClientID, azure.Get("clientId"))
		p.annotate(inventory.AzureTenantID, azure.Get("tenantId"))
		p.annotate("azure.workload.identity/service-account-token-expiration", azure.Get("tokenExpiration"))
		p.label = azure.Value("enabled")
	}
	if irsa := identity.Get("aws", "irsa"); irsa.Value("enabled").Bool(sym.No) != sym.No {
		p.annotate(inventory.AWSRoleARN, irsa.Get("roleArn"))
		p.annotate("eks.amazonaws.com/audience", irsa.Get("audience"))
		p.annotate("eks.amazonaws.com/sts-regional-endpoints", irsa.Get("stsRegionalEndpoints"))
		p.annotate("eks.amazonaws.com/token-expiration", irsa.Get("tokenExpiration"))
	}
	if gcp := identity.Get("gcp"); gcp.Value("enabled").Bool(sym.No) != sym.No {
		p.annotate(inventory.GCPAccount, gcp.Get("gcpIAMServiceAccount"))
	}
	p.labelSetting = "podIdentity.azureWorkload.enabled"
	// These are written first, and only beside others.
	if len(p.extra)+len(p.settings.Each("annotations")) > 0 {
		p.extra = slices.Concat(rel.Values.Each("additionalAnnotations"), p.extra)
	}
}

func appConfiguration(rel *release, p *piece) {
	overridable(rel, p)
	p.label = rel.Values.Value("workloadIdentity", "enabled").Or("true")
	p.labelSetting = "workloadIdentity.enabled"
	p.variables = append(p.variables, rel.Values.Get("env", "azureClientId").Under("AZURE_CLIENT_ID"), rel.Values.Get("env", "azureTenantId").Under("AZURE_TENANT_ID"))
}

// albController follows Microsoft's pages "ALB Controller Helm Chart" and "Deploy Application Gateway for Containers ALB Controller",
// and not the chart itself. They give no key for the account, only one for its client id.
func albController(rel *release, p *piece) {
	const clientID = "albController.podIdentity.clientID"
	p.settings = inventory.NewMap("", rel.Origin)
	p.annotations = ""
	p.home = inventory.Text("azure-alb-system", rel.Origin)
	p.label = inventory.Text("true", rel.Origin)
	p.annotate(inventory.AzureClientID, rel.at(clientID))
	p.reads = append(p.reads, clientID)
}

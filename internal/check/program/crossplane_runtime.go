package program

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Crossplane makes each package's pod and account from a DeploymentRuntimeConfig, or from the older ControllerConfig.
// Source: internal/controller/pkg/runtime in crossplane/crossplane, which was part of pkg/revision in version 1.

const (
	packageGroup     = "pkg.crossplane.io"
	runtimeContainer = "package-runtime"
)

// podMetadataPaths say where each kind of config has the pod's labels and annotations.
var podMetadataPaths = map[string]string{
	"DeploymentRuntimeConfig": "spec.deploymentTemplate.spec.template.metadata",
	"ControllerConfig":        "spec.metadata",
}

// A provider is a Crossplane package that runs in a pod.
type provider struct {
	*view
	object     *inventory.Object
	repository string
	version    version.Range
	// runtime is nil when its config is not in view.
	runtime *inventory.Object
	// workload stands for its Deployment. account is nil unless Crossplane makes the one that the pod runs as.
	workload, account *inventory.Object
}

func objectMeta(o *inventory.Object) *inventory.Meta { return &o.Meta }

func newProvider(v *view, o *inventory.Object) *provider {
	repository, tag := inventory.SplitImage(o.Spec().String("package"))
	p := &provider{view: v, object: o, repository: repository, version: version.Tag(tag)}
	kind, ref := "DeploymentRuntimeConfig", o.Spec().Value("runtimeConfigRef", "name").Or("default")
	if older := o.Spec().Value("controllerConfigRef", "name"); older.Text != "" {
		kind, ref = "ControllerConfig", older
	}
	configs := check.Filter(v.Named(o, kind, ref.Text), func(c *inventory.Object) bool { return c.Group == packageGroup })
	configs = inventory.Nearest(o.Unit, configs, objectMeta)
	if len(configs) == 1 {
		p.runtime = configs[0]
	}

	metadata, template := p.templates()
	name := metadata.Value("name").Else(p.revisionName())
	doubt, makesAccount := o.Doubt, true
	switch {
	case p.runtime != nil:
		doubt = cmp.Or(doubt, p.runtime.Doubt)
	case ref.Text == "default" && len(configs) == 0:
		doubt = cmp.Or(doubt, inventory.Guess("no DeploymentRuntimeConfig named default is in view, so it is taken to be empty"))
	default:
		what := v.Symbols.Show(kind + " " + ref.Text)
		name = inventory.Text(v.Symbols.New(sym.Symbol{
			Key: o.Unit.Dir + " " + what, Label: "account of " + what, Shape: sym.Label, Needs: "exactly one " + what + " in view", NeedsFiles: true,
		}), ref.Origin)
		unknown := &inventory.Node{Kind: inventory.Unknown, Text: sym.Anything, Origin: ref.Origin}
		template = inventory.NewMap("", ref.Origin, unknown.Under("metadata"), inventory.NewMap("spec", ref.Origin, unknown.Under("volumes")))
		makesAccount = false
	}
	namespace, placement := p.home()

	workload := *o
	workload.Namespace = namespace
	workload.Placement = placement
	workload.Address = "Crossplane " + o.Kind + " " + o.Name.Text
	workload.Modelled = true
	workload.Doubt = doubt
	workload.Pod = inventory.NewPod(template)
	workload.Pod.Path = podMetadataPaths[kind]
	workload.Pod.Account = workload.Pod.Account.Else(name)
	// Only the package's own container signs in.
	own := slices.IndexFunc(workload.Pod.Containers, func(c inventory.Container) bool { return c.Name == runtimeContainer })
	container := inventory.Container{Name: runtimeContainer, Origin: o.Origin}
	if own >= 0 {
		container = workload.Pod.Containers[own]
	}
	container.Image = o.Spec().Value("package")
	workload.Pod.Containers = []inventory.Container{container}
	p.workload = &workload
	if workload.Pod.Account.Text == name.Text && makesAccount {
		meta := workload.Meta
		meta.Origin = inventory.FirstOf(metadata.Origin, o.Origin)
		p.account = inventory.Build(meta, "v1", "ServiceAccount", namespace, name, []*inventory.Node{metadata.Get("annotations"), metadata.Get("labels")})
		p.account.Placement = placement
	}
	return p
}

// templates returns the metadata of the provider's account, and its pod template.
func (p *provider) templates() (metadata, pod *inventory.Node) {
	if p.runtime == nil {
		return inventory.NewMap("", p.object.Origin), inventory.NewMap("", p.object.Origin)
	}
	spec, at := p.runtime.Spec(), p.runtime.Origin
	if p.runtime.Kind == "DeploymentRuntimeConfig" {
		return spec.Get("serviceAccountTemplate", "metadata"), spec.Get("deploymentTemplate", "spec", "template")
	}
	// The account gets the ControllerConfig's own labels and annotations.
	metadata = inventory.NewMap("", at, spec.Get("serviceAccountName").Under("name"), p.runtime.Annotations(), p.runtime.Labels())
	container := inventory.NewMap("", at, inventory.Text(runtimeContainer, at).Node("name"), spec.Get("env"), spec.Get("envFrom"), spec.Get("volumeMounts"))
	podSpec := inventory.NewMap("spec", at, inventory.NewList("containers", at, container), spec.Get("volumes"), spec.Get("nodeSelector"), spec.Get("tolerations"))
	return metadata, inventory.NewMap("", at, spec.Get("metadata"), podSpec)
}

// revisionName is the account's name when no config gives one: at most 50 characters of the provider's, and the start
// of the package's digest. Source: FriendlyID in pkg/xpkg of crossplane/crossplane-runtime.
func (p *provider) revisionName() inventory.Value {
	name := p.object.Name
	if p.Symbols.Known(name.Text) {
		name.Text = strings.ReplaceAll(name.Text[:min(len(name.Text), 50)], ".", "-")
	}
	name.Text += "-" + p.Symbols.New(sym.Symbol{
		Key: "Crossplane revision " + p.object.Spec().String("package"), Label: "hash", Shape: sym.ID,
		Needs: "a fixed name for the provider's account, in the serviceAccountTemplate of a DeploymentRuntimeConfig",
	})
	return name
}

// home returns the namespace that Crossplane is installed in, where it runs every package, and the provider's cluster.
func (p *provider) home() (inventory.Value, inventory.Placement) {
	type installation struct {
		*inventory.Meta
		inventory.Placement
		namespace inventory.Value
	}
	var found []installation
	for _, r := range p.Releases {
		if r.Chart == "crossplane" || r.Chart == "universal-crossplane" {
			found = append(found, installation{&r.Meta, r.Placement, r.Namespace})
		}
	}
	for _, w := range p.Running("crossplane/crossplane", "upbound/crossplane") {
		found = append(found, installation{&w.Meta, w.Placement, w.Namespace})
	}
	found = inventory.Nearest(p.object.Unit, found, func(i installation) *inventory.Meta { return i.Meta })

	placement := p.object.Placement
	madeElsewhere := func(c *inventory.Cluster) bool { return c.Operator != "Crossplane" }
	if placement == (inventory.Placement{}) && len(p.Clusters) > 0 && !slices.ContainsFunc(p.Clusters, madeElsewhere) {
		placement.Server = inventory.ManagementCluster
	}
	if len(found) > 0 && !slices.ContainsFunc(found, func(i installation) bool { return i.namespace.Text != found[0].namespace.Text }) {
		return found[0].namespace, placement
	}
	return inventory.Text(p.Symbols.New(sym.Symbol{
		Key: "Crossplane's namespace", Label: "namespace of Crossplane", Shape: sym.Label, Default: "crossplane-system",
		Needs: "Crossplane's own installation, added to the paths", NeedsFiles: true,
	}), p.object.Origin), placement
}

// attempt is the provider's sign-in as far as its pod and account show it.
func (p *provider) attempt() *kube.Attempt {
	s := podOf(p.workload, p.workload)
	s.Implied = p.account
	if s.Account.Text == p.revisionName().Text {
		s.Whose = "Crossplane names the account after the provider and its package's hash, which changes with each version"
	}
	return s
}

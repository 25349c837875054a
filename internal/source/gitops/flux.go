package gitops

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/schema"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/manifest"
)

func (d *deployer) referred(ref *inventory.Node) *inventory.Object {
	return d.Find(d.Object, ref.String("kind"), cmp.Or(ref.String("namespace"), d.Namespace.Text), ref.String("name"))
}

// placement keeps what is deployed through a kubeconfig apart from the deployer's own cluster.
func (d *deployer) placement() inventory.Placement {
	if name := d.Spec().String("kubeConfig", "secretRef", "name"); name != "" {
		return inventory.Placement{Server: "the kubeconfig in Secret " + name}
	}
	name := d.Spec().String("kubeConfig", "configMapRef", "name")
	if name == "" {
		return d.Placement
	}
	// The cluster is its whole id in its cloud. Source: "Secret-less authentication" in the Kustomization spec of fluxcd/kustomize-controller.
	at := inventory.Placement{Server: "the kubeconfig in ConfigMap " + name}
	if holder := d.Find(d.Object, "ConfigMap", d.Namespace.Text, name); holder != nil {
		at.Cluster = holder.Root.String("data", "cluster")
		at.Server = cmp.Or(holder.Root.String("data", "address"), at.Server)
	}
	return at
}

func (d *deployer) helmRelease() {
	spec := d.Spec()
	chart, ref := spec.Get("chart", "spec"), spec.Get("chartRef")
	if chart.String("chart") == "" && ref.String("name") == "" {
		return // a patch for a release that is declared elsewhere
	}
	d.notRead(schema.OfObject(d.Object))
	if own := d.helmChart(ref); own != nil {
		chart = own
		ref = nil
	}
	c := &source.Chart{
		Placement: d.placement(), Name: spec.Value("releaseName"), Namespace: spec.Value("targetNamespace").Else(d.Namespace),
		Chart: chart.String("chart"), Version: chart.Value("version"), ValuesAt: d.Root.Get("kind").Origin, ValuesKey: "spec.values",
	}
	if target := spec.String("targetNamespace"); c.Name.Text == "" {
		c.Name = d.Name
		if target != "" {
			c.Name.Text = target + "-" + d.Name.Text
		}
		if d.Symbols.Known(c.Name.Text) {
			c.Name.Text = shortened(c.Name.Text)
		}
	}
	switch from := chart.Get("sourceRef"); {
	case ref.String("name") != "":
		c.Chart = ref.String("name")
		if repository := d.referred(ref); repository != nil && repository.Kind == "OCIRepository" {
			c.Chart = repository.Spec().String("url")
			c.Version = repository.Spec().Value("ref", "tag").Else(repository.Spec().Value("ref", "semver"))
		}
	case from.String("kind") == "HelmRepository":
		c.Repository = from.String("name")
		if d.referred(from) != nil {
			c.Repository = d.referred(from).Spec().String("url")
		}
	default:
		if git := d.referred(from); git != nil && git.Kind == "GitRepository" {
			ref := git.Spec().Get("ref")
			c.Download = gitAddress(git.Spec().String("url"), cmp.Or(ref.String("commit"), ref.String("tag"), ref.String("branch")))
		}
		if dir := d.dir(c.Chart); d.FS.IsFile(dir + "/Chart.yaml") {
			c.Path = dir
		}
	}
	d.valuesFiles(c, chart)
	for _, from := range spec.Each("valuesFrom") {
		d.valuesFrom(c, from)
	}
	c.Values = append(c.Values, spec.Get("values"))
	for _, renderer := range spec.Each("postRenderers") {
		k := renderer.Get("kustomize")
		c.PostRender = append(c.PostRender, inventory.NewMap("", k.Origin, patchesOf(k), k.Get("images")))
	}
	if common := spec.Get("commonMetadata"); len(common.Each("labels"))+len(common.Each("annotations")) > 0 {
		c.PostRender = append(c.PostRender, inventory.NewMap("", common.Origin, inventory.NewList("patches", common.Origin, metadataPatch(common))))
	}
	if spec.Value("install", "disableHooks").Bool(sym.No).Or(spec.Value("upgrade", "disableHooks").Bool(sym.No)) != sym.No {
		c.HookDoubt = inventory.Guess(d.meta.Address + " sets disableHooks, so the chart's hooks may not be applied")
	}
	c.Meta = d.meta
	d.result.Charts = append(d.result.Charts, c)
}

// shortened fits a default release name to Helm's limit. Source: ShortenName in fluxcd/helm-controller.
func shortened(name string) string {
	const longest, kept, hashBytes = 53, 40, 6
	if len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:kept], sum[:hashBytes])
}

// valuesFiles reads the files that take the place of a chart's values.yaml. Their paths start at the top of the source.
// Source: internal/helm/chart/builder_local.go in fluxcd/source-controller.
func (d *deployer) valuesFiles(c *source.Chart, chart *inventory.Node) {
	names := append(chart.Values("valuesFile"), chart.Values("valuesFiles")...)
	if c.Path == "" {
		isDefault := func(name string) bool { return name == "values.yaml" || name == path.Join(c.Chart, "values.yaml") }
		if slices.ContainsFunc(names, func(name inventory.Value) bool { return !isDefault(path.Clean(name.Text)) }) {
			d.notRead(schema.Field("spec.chart.spec.valuesFiles of a chart that is not in view", names[0].Origin))
		}
		return
	}
	top := strings.TrimSuffix(c.Path, strings.Trim(c.Chart, "./"))
	for _, name := range names {
		missing := d.Symbols.Known(name.Text) && !d.FS.IsFile(files.Join(top, strings.TrimPrefix(name.Text, "/")))
		if !missing || !d.isOn(chart, "ignoreMissingValuesFiles") {
			c.Values = append(c.Values, d.valuesFile(top, name)...)
		}
	}
	// Files that hold nothing replace nothing. One that cannot be read is in doubt, and the chart may not render without its defaults.
	c.NoDefaults = slices.ContainsFunc(c.Values, func(doc *inventory.Node) bool { return len(doc.Items) > 0 }) &&
		!slices.ContainsFunc(c.Values, func(doc *inventory.Node) bool { return doc.Rest() != "" })
}

// metadataPatch adds labels and annotations to each object itself, and not to its pods, as commonMetadata does.
func metadataPatch(common *inventory.Node) *inventory.Node {
	at := common.Origin
	metadata := inventory.NewMap("", at, inventory.Text("all", at).Node("name"), common.Get("labels"), common.Get("annotations"))
	text, _ := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "All", "metadata": metadata.Data()}) // plain data cannot fail
	return inventory.NewMap("", at, inventory.Text(string(text), at).Node("patch"), inventory.NewMap("target", at, inventory.Text(".*", at).Node("name")))
}

// patchesOf gathers patches, also from the two fields of older Flux versions that hold them as data. It returns nil for none.
func patchesOf(n *inventory.Node) *inventory.Node {
	patches := inventory.NewList("patches", n.Origin, slices.Clone(n.Each("patches"))...)
	for _, entry := range slices.Concat(n.Each("patchesStrategicMerge"), n.Each("patchesJson6902")) {
		body := entry
		if entry.Get("patch").Kind == inventory.List {
			body = entry.Get("patch")
		}
		text, _ := json.Marshal(body.Data()) // plain data cannot fail
		patches.Items = append(patches.Items, inventory.NewMap("", entry.Origin, inventory.Text(string(text), entry.Origin).Node("patch"), entry.Get("target")))
	}
	if len(patches.Items) == 0 {
		return nil
	}
	return patches
}

func (d *deployer) valuesFrom(c *source.Chart, from *inventory.Node) {
	value := d.unknown(from.String("kind")+" "+from.String("name"), from.Origin).Value()
	if holder := d.referred(from); holder != nil {
		if entry := holder.Entry(from.Value("valuesKey").Or("values.yaml").Text); entry.Set == sym.Yes {
			value = entry
		}
	}
	if target := from.Value("targetPath"); target.Text != "" {
		set := source.Set{Name: target, Value: value}
		if d.isOn(from, "literal") {
			set = verbatim(target, value)
		}
		c.Sets = append(c.Sets, set)
		return
	}
	doc, _ := manifest.Document(d.Symbols, value.Node("")) // one that does not parse comes back unknown
	c.Values = append(c.Values, doc)
}

func (d *deployer) kustomization() {
	spec := d.Spec()
	if spec.Get("sourceRef").Present() == sym.No {
		return // a patch
	}
	path := spec.String("path")
	dir, assumption := d.sourceFolder()
	if dir == "" {
		d.gap("its path " + cmp.Or(path, "./") + " in source " + spec.String("sourceRef", "name") + " is not in view")
		return
	}
	d.notRead(schema.OfObject(d.Object))
	overlay := inventory.NewMap("", spec.Origin, spec.Get("targetNamespace").Under("namespace"), patchesOf(spec), d.components(spec, dir),
		spec.Get("namePrefix"), spec.Get("nameSuffix"), spec.Get("images"))
	if labels := spec.Get("commonMetadata", "labels"); len(labels.Items) > 0 {
		// These reach no pod template.
		overlay.Items = append(overlay.Items, inventory.NewList("labels", labels.Origin, inventory.NewMap("", labels.Origin, labels.Under("pairs"))))
	}
	f := &source.Folder{Apply: source.Apply{Meta: d.meta, Placement: d.placement()}, Dir: dir, Recurse: true, Assumption: assumption}
	f.Annotations = spec.Get("commonMetadata", "annotations")
	f.Variables, f.AllVariables = d.variables(spec.Get("postBuild"))
	// With no variable at all, Flux substitutes nothing unless it is told to. Source: SubstituteVariables in fluxcd/pkg.
	f.Substitutes = len(f.Variables.Each()) > 0 || !f.AllVariables || spec.String("postBuild", "substituteStrategy") == "Always"
	if len(overlay.Items) > 0 {
		f.Overlay = overlay
	}
	d.result.Folders = append(d.result.Folders, f)
}

// variables gathers what postBuild substitutes, and reports whether that is surely all.
// Later sources win, and the inline ones over those.
func (d *deployer) variables(postBuild *inventory.Node) (vars *inventory.Node, all bool) {
	vars = inventory.NewMap("", postBuild.Origin)
	all = postBuild.Rest() == "" && postBuild.Get("substitute").Rest() == ""
	for _, from := range postBuild.Each("substituteFrom") {
		holder := d.referred(from)
		if holder == nil {
			vars, all = inventory.NewMap("", postBuild.Origin), false // it may replace any before it
			continue
		}
		for _, data := range []*inventory.Node{holder.Root.Get("data"), holder.Root.Get("stringData")} {
			all = all && data.Rest() == "" && len(holder.When) == 0
			for _, entry := range data.Each() {
				value := holder.Entry(entry.Key)
				if value.Text == sym.Anything {
					value.Text = "${" + entry.Key + "}" // encrypted, but the same wherever it is used
				}
				vars = vars.Merge(inventory.NewMap("", entry.Origin, value.Node(entry.Key)))
			}
		}
	}
	vars = vars.Merge(postBuild.Get("substitute"))
	return vars, all && postBuild.Get("substituteFrom").Rest() == ""
}

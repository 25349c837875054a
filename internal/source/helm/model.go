package helm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// A piece is a part of a known chart, worked out for one release.
type piece struct {
	part
	settings *inventory.Node
	// home is its namespace.
	home inventory.Value
	// annotations is the values key for the account's annotations.
	annotations string
	// reads lists the keys that it reads beside those that its part names.
	reads []string
	// extra holds annotations, and variables env entries, that the chart sets from its own keys.
	extra, variables []*inventory.Node
	// overriding holds annotations that win over the account's own.
	overriding []*inventory.Node
	// label is a switch that gives the pod Azure's label, and labelSetting its key.
	label        inventory.Value
	labelSetting string
	alsoIn       []inventory.Value
	// accountNeeds is a second switch, on by default, without which the account is not made though the pod names it.
	accountNeeds inventory.Value
	// off leaves out both objects, and noPod the workload.
	off, noPod bool
	// workload is the name of a companion, which makes no account. otherLabels is the key whose labels are known not to reach it.
	workload, otherLabels string
	// checked is set unless the release is of an earlier major version than the model.
	checked            bool
	doubt, clientDoubt *inventory.Doubt
}

// scope is the key of the part's component, or "" if its settings are at the top.
func (p part) scope() string {
	if name, ok := strings.CutPrefix(p.prefix, "serviceAccounts."); ok {
		return name
	}
	if name, ok := strings.CutSuffix(p.prefix, ".serviceAccount"); ok && name != "rbac" {
		return name
	}
	return ""
}

// keys lists all that a piece reads.
func (p *piece) keys() []string {
	keys := slices.Concat(p.reads, strings.Fields(p.env), strings.Fields(p.envFrom), []string{p.annotations, p.prefix + ".create"})
	if !p.fixed {
		keys = append(keys, p.prefix+".name")
	}
	return keys
}

// annotate adds an annotation that the chart leaves out when it is empty.
func (p *piece) annotate(key string, value *inventory.Node) {
	if value.Text != "" {
		p.extra = append(p.extra, value.Value().Node(key))
	}
}

// alsoAnnotate adds the annotations under a second key.
func (p *piece) alsoAnnotate(rel *release, key string) {
	p.extra = append(p.extra, rel.at(key).Items...)
	p.reads = append(p.reads, key)
}

// move puts a piece in the namespace that a key names, if this version of the chart reads it.
func (p *piece) move(rel *release, k key) {
	if k.name == "" || rel.Version.Min < k.since {
		return
	}
	p.reads = append(p.reads, k.name)
	if namespace := rel.at(k.name).Value(); namespace.Text != "" {
		p.home = namespace
	}
}

func (rel *release) at(key string) *inventory.Node { return rel.Values.Get(strings.Split(key, ".")...) }

// joined is the name that `helm create` templates give, short of fullnameOverride.
func (rel *release) joined(chart string) string {
	return rel.withRelease(cmp.Or(rel.Values.String("nameOverride"), chart))
}

func (rel *release) withRelease(name string) string {
	if strings.Contains(rel.Name.Text, name) {
		return rel.Name.Text
	}
	if !rel.table.Known(rel.Name.Text) {
		return rel.table.Derive("fullname of "+name, rel.Name.Text, sym.Symbol{Text: true})
	}
	return rel.Name.Text + "-" + name
}

const longestName = 63

func (rel *release) fullname(chart string) string {
	return rel.cut(cmp.Or(rel.Values.String("fullnameOverride"), rel.joined(chart)), longestName)
}

// cut is a template's trunc and trimSuffix "-".
func (rel *release) cut(name string, length int) string {
	if len(name) > length && rel.table.Known(name) {
		return strings.TrimSuffix(name[:length], "-")
	}
	return name
}

// plausible matches the keys under which people put an account's annotations when they misremember a chart.
var plausible = lazy.Compile(`(?i)^((rbac|controller|server)\.)?(serviceAccounts?(\.server)?(\.?annotations?)?|annotations)$`)

// knownChart returns the release's row in the table, or nil.
func (rel *release) knownChart() *known {
	fits := func(k known) bool {
		return k.chart == rel.Chart && !strings.Contains(rel.Repository, "bitnami") &&
			slices.ContainsFunc(k.publisher, func(p string) bool { return strings.Contains(rel.Repository, p) })
	}
	if i := slices.IndexFunc(charts, fits); i >= 0 {
		return &charts[i]
	}
	// ack-chart installs several controllers as subcharts.
	if k := ackController(strings.TrimSuffix(rel.Chart, "-chart")); fits(k) && rel.Chart != "ack-chart" {
		return &k
	}
	return nil
}

// model makes the objects of a known chart, and reports whether it is one.
func (rel *release) model() bool {
	k := rel.knownChart()
	if k == nil {
		return false
	}
	rel.Modelled = true
	checked := k.major == anyMajor || rel.Version.Max.Major() >= k.major
	var pieces []*piece
	var read []string
	for _, part := range k.parts {
		p := &piece{part: part, settings: rel.at(part.prefix), annotations: part.prefix + ".annotations", home: rel.Namespace, checked: checked}
		if k.unplaced {
			p.home = rel.destination()
		}
		p.off = p.enabled != "" && rel.at(p.enabled).Value().Bool(sym.Yes) == sym.No
		p.move(rel, k.namespace)
		if k.adjust != nil {
			k.adjust(rel, p)
		}
		p.move(rel, p.namespace)
		pieces = append(pieces, p)
		read = append(append(read, p.annotations), p.reads...)
	}
	var others []stray
	for _, s := range rel.strays(read) {
		holder := strings.TrimPrefix(s.holder(), rel.Chart+".")
		switch meant := rel.meantFor(k, pieces, holder); {
		case meant != nil && !slices.Contains(s.path, ""):
			rel.Ignored = append(rel.Ignored, inventory.Ignored{Path: s.holder(), Node: s.node, Cloud: s.cloud, Instead: meant.annotations, Component: meant.scope()})
		case len(pieces) == 0 || pieces[0].annotations == "" || !plausible.MatchString(holder):
			others = append(others, s)
		case checked:
			rel.Ignored = append(rel.Ignored, inventory.Ignored{Path: s.holder(), Node: s.node, Cloud: s.cloud, Instead: pieces[0].annotations})
		default:
			// An older version may well read this key, and name its account otherwise.
			rel.Modelled = false
			return false
		}
	}
	rel.weigh(k, pieces)
	for _, p := range pieces {
		if !p.off {
			rel.build(p)
		}
		if k.companion != nil {
			if second := k.companion(rel, *p); second != nil {
				rel.build(second)
			}
		}
	}
	if len(pieces) > 0 {
		rel.Namespace = pieces[0].home
	}
	rel.guessAccounts(others, read)
	return true
}

// meantFor finds the component for whose account an annotation was put under a key that the chart does not read. It may return nil.
func (rel *release) meantFor(k *known, pieces []*piece, key string) *piece {
	for _, p := range pieces {
		if p.scope() == "" {
			continue
		}
		rest, isUnder := strings.CutPrefix(key, p.scope()+".")
		isKnownMistake := k.misplaced != nil && k.misplaced(rel, key) == p.scope()
		looksMeant := p.checked && isUnder && rest != "annotations" && plausible.MatchString(rest) && !plausible.MatchString(key)
		if isKnownMistake || looksMeant {
			return p
		}
	}
	return nil
}

func (rel *release) build(p *piece) {
	name := p.settings.Value("name")
	// A template writes the name bare, so a line break that a file ends in is lost.
	name.Text = strings.TrimSpace(name.Text)
	created := p.settings.Value("create").Bool(sym.Yes)
	if name.Text == "" || p.fixed {
		text := strings.ReplaceAll(p.name, "*", rel.fullname(rel.Chart))
		name = inventory.Text(text, inventory.OriginFunc(func() inventory.Trail {
			trail := inventory.Locate(rel.Origin)
			if !p.keeps || text != p.name {
				trail.Via = append(trail.Via, rel.nameSteps(text)...)
			}
			return trail
		}))
	}
	podMeta := rel.Meta
	podMeta.Doubt = cmp.Or(podMeta.Doubt, p.doubt)
	if p.enabled != "" {
		podMeta = onlyIf(podMeta, rel.at(p.enabled).Value())
	}
	meta := onlyIf(onlyIf(podMeta, p.settings.Value("create")), p.accountNeeds)
	annotations := inventory.NewMap("annotations", rel.Origin, p.extra...).Merge(rel.at(p.annotations).Under("annotations"))
	if len(p.overriding) > 0 {
		annotations = annotations.Merge(inventory.NewMap("annotations", annotations.Origin, p.overriding...))
	}
	if p.workload == "" && created != sym.No && p.accountNeeds.Bool(sym.Yes) != sym.No {
		namespaces := slices.DeleteFunc(p.alsoIn, func(ns inventory.Value) bool { return ns.Text == p.home.Text })
		for _, namespace := range append(namespaces, p.home) {
			o := inventory.Build(meta, "v1", "ServiceAccount", namespace, name, []*inventory.Node{annotations, p.settings.Get("labels")})
			o.Setting = p.annotations
			rel.add(o)
		}
	}
	if p.noPod {
		return
	}
	account := name
	if created == sym.No && p.settings.String("name") == "" && !p.keeps {
		account = inventory.Value{Origin: p.settings.Get("create").Origin}
	}
	container := rel.container(p)
	template := inventory.NewMap("template", rel.Origin,
		inventory.NewMap("metadata", rel.Origin, rel.podLabels(p), rel.Values.Get("podAnnotations").Under("annotations")),
		inventory.NewMap("spec", rel.Origin, account.Node("serviceAccountName"), inventory.NewList("containers", rel.Origin, container),
			rel.Values.Get("nodeSelector"), rel.Values.Get("tolerations"), rel.Values.Get("affinity"), rel.Values.Get("hostNetwork")),
	)
	workload := rel.Name
	if strings.Contains(p.prefix, ".") && p.prefix != "rbac.serviceAccount" && !strings.HasPrefix(p.prefix, "serviceAccount") {
		workload = inventory.Text(strings.TrimSuffix(name.Text, "-sa"), name.Origin)
	}
	if p.workload != "" {
		workload = inventory.Text(p.workload, rel.at(p.enabled).Origin)
	}
	o := inventory.Build(podMeta, "apps/v1", "Deployment", p.home, workload, nil, inventory.NewMap("spec", rel.Origin, template))
	// The table does not say which kind of workload a chart makes.
	o.Kind = inventory.ChartWorkload
	o.Setting = p.labelSetting
	if keys := strings.Fields(p.labels); o.Setting == "" && len(keys) > 0 {
		o.Setting = keys[len(keys)-1]
	}
	o.ClientDoubt = p.clientDoubt
	o.Component = p.scope()
	rel.add(o)
}

// onlyIf makes a thing's existence hang on a switch, if that is not known.
func onlyIf(meta inventory.Meta, on inventory.Value) inventory.Meta {
	if on.Bool(sym.Yes) == sym.Maybe {
		meta.When = append(slices.Clip(meta.When), on.Text)
	}
	return meta
}

func (rel *release) container(p *piece) *inventory.Node {
	env, envFrom := inventory.NewList("env", rel.Origin), inventory.NewList("envFrom", rel.Origin)
	for _, v := range p.variables {
		if v.Text != "" {
			env.Items = append(env.Items, inventory.NewMap("", v.Origin, inventory.Text(v.Key, v.Origin).Node("name"), v.Under("value")))
		}
	}
	for key := range strings.FieldsSeq(p.env) {
		for _, entry := range rel.at(key).Items {
			switch {
			case entry.Kind == inventory.Map && entry.Key == "":
				env.Items = append(env.Items, entry)
			case entry.Key != "" && entry.Key == strings.ToUpper(entry.Key):
				env.Items = append(env.Items, inventory.NewMap("", entry.Origin, inventory.Text(entry.Key, inventory.KeyOrigin(entry.Origin)).Node("name"), entry.Under("value")))
			}
		}
	}
	for key := range strings.FieldsSeq(p.envFrom) {
		envFrom.Items = append(envFrom.Items, rel.at(key).Items...)
	}
	return inventory.NewMap("", rel.Origin, inventory.Text(rel.Chart, rel.Origin).Node("name"), inventory.Text(p.image, rel.VersionAt).Node("image"), env, envFrom)
}

func (rel *release) podLabels(p *piece) *inventory.Node {
	labels := inventory.NewMap("labels", rel.Origin)
	switch p.label.Bool(sym.No) {
	case sym.Yes:
		labels.Items = append(labels.Items, inventory.Text("true", p.label.Origin).Node(inventory.AzureUse))
	case sym.Maybe:
		labels.Open = p.label.Text
	case sym.No:
	}
	for key := range strings.FieldsSeq(p.labels) {
		labels = labels.Merge(rel.at(key).Under("labels"))
	}
	// Charts have other keys for labels, such as commonLabels, and not all of them reach the pod.
	rel.Values.Walk(func(path []string, n *inventory.Node) {
		holder := strings.ToLower(strings.Join(path, "."))
		isLacking := (n.Key == inventory.AzureUse || n.Key == "aadpodidbinding") && labels.Kind == inventory.Map && labels.Get(n.Key).Kind == inventory.Absent
		isForOthers := holder == strings.ToLower(p.otherLabels+"."+n.Key) || strings.Contains(holder, "serviceaccount") || strings.Contains(holder, "annotations")
		if isLacking && !isForOthers {
			labels.Items = append(slices.Clip(labels.Items), inventory.Value{Text: sym.Anything, Set: sym.Maybe, Origin: n.Origin}.Node(n.Key))
		}
	})
	return labels
}

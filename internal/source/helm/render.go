package helm

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/manifest"
)

// separated breaks the line after each --- that a template has run into the next. Helm splits there, though YAML does not.
// Source: SplitManifests in helm/helm.
func separated(output string) []byte {
	text := make([]byte, 0, len(output))
	for line := range strings.Lines(output) {
		if rest, ok := strings.CutPrefix(line, "---"); ok && rest != "" && !strings.ContainsAny(rest[:1], " \t\n\f\r-") {
			text = append(text, "---\n"...)
			line = rest
		}
		text = append(text, line...)
	}
	return text
}

var annotationsKey = lazy.Compile(`\.Values\.([\w.]*[aA]nnotations)\b`)

func (rel *release) render(ctx context.Context, r *Reader, path string) error {
	l := r.chart(path, !rel.request.NoDefaults)
	rel.result.Used = append(rel.result.Used, l.used...)
	if l.err != nil {
		return l.err
	}
	c := l.local
	rel.Chart = cmp.Or(c.metadata.String("name"), filepath.Base(path))
	rel.Version = version.Tag(c.metadata.String("version"))
	missing := rel.missingDependencies(c)
	j := job{Files: c.files, Values: rel.values, Name: rel.Name.Text, Namespace: rel.Namespace.Text, Lenient: rel.request.Draft}
	output, err := r.run(ctx, c, j)
	if err != nil {
		return err
	}
	if rel.request.Draft && len(rel.request.Values) == 0 && !identityText.MatchString(strings.Join(slices.Collect(maps.Values(output)), "")) {
		if names := rel.switchOn(c); len(names) > 0 {
			// If it needs more values than its switches, it stays as it was.
			if again, err := r.run(ctx, c, j); err == nil {
				output = again
				rel.Doubt = &inventory.Doubt{Reason: rel.Doubt.Reason + ", and " + inventory.SwitchedOn(names), Flag: rel.Doubt.Flag}
			}
		}
	}
	rel.Rendered = true
	guesses := rel.guessedBranches(c)
	var all strings.Builder
	var instead string
	for _, key := range slices.Sorted(maps.Keys(output)) {
		_, name, _ := strings.Cut(key, "/")
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		all.WriteString(output[key])
		docs, errs := manifest.ParseObjects(rel.table, key, separated(output[key]), manifest.Skipped(r.Everything))
		for _, e := range errs {
			rel.result.Gaps = append(rel.result.Gaps, &inventory.Gap{
				What: key + " of " + rel.Address, Reason: "what it renders does not parse: " + e.Error(),
				Origin: inventory.FirstOf(inventory.Pos{File: c.places[name], Line: 1, Column: 1}, rel.Origin), Unit: rel.Unit, Hides: inventory.HidesObjects,
			})
		}
		for _, doc := range manifest.Flatten(docs) {
			kind := doc.String("kind")
			manifest.Reorigin(doc, func(path []string, n *inventory.Node) inventory.Trail { return rel.blame(c, name, kind, path, n) })
			meta := rel.Meta
			meta.Origin = nil
			meta.Doubt = cmp.Or(meta.Doubt, inventory.Guess(guesses[name]), inventory.Guess(guesses[""]))
			if doc.String("metadata", "annotations", "helm.sh/hook") != "" {
				meta.Doubt = cmp.Or(meta.Doubt, rel.request.HookDoubt)
			}
			o := inventory.NewObject(doc, meta, rel.destination())
			// A test hook runs only under helm test.
			if o != nil && !strings.HasPrefix(o.Annotations().String("helm.sh/hook"), "test") {
				rel.add(o)
				if o.Pod != nil || kind == "ServiceAccount" {
					o.Reads = c.reads(name, kind)
				}
			}
			if kind == "ServiceAccount" {
				if m := annotationsKey.FindStringSubmatch(c.template(name).document(kind)); m != nil {
					instead = m[1]
				}
			}
		}
	}
	for _, dep := range missing {
		for _, layer := range dep.Values {
			layer.Walk(func(_ []string, n *inventory.Node) { all.WriteString(n.Text) })
		}
	}
	rel.result.Charts = missing
	rel.noteIgnored(all.String(), instead)
	return nil
}

var valuesKey = lazy.Compile(`\.Values\.([\w.]+)`)

// reads lists the values keys in the part of a template that makes a kind, as the release's values have them.
func (c *local) reads(template, kind string) (keys []string) {
	prefix := ""
	if sub, _, ok := strings.Cut(strings.TrimPrefix(template, "charts/"), "/templates/"); ok {
		prefix = sub + "."
	}
	for _, m := range valuesKey.FindAllStringSubmatch(c.template(template).document(kind), -1) {
		keys = append(keys, prefix+m[1])
	}
	return keys
}

// missingDependencies asks for each enabled subchart that is not vendored to be read as a remote chart.
func (rel *release) missingDependencies(c *local) []*source.Chart {
	var out []*source.Chart
	values := c.defaults.Merge(rel.Values)
	for _, dep := range c.metadata.Each("dependencies") {
		condition, _, _ := strings.Cut(dep.String("condition"), ",")
		if c.vendors(dep) || values.Value(strings.Split(condition, ".")...).Bool(sym.Yes) == sym.No {
			continue
		}
		key := cmp.Or(dep.String("alias"), dep.String("name"))
		sub := &source.Chart{
			Meta: rel.Meta, Placement: rel.Placement, Name: rel.Name, Namespace: rel.Namespace, Destination: rel.request.Destination,
			Chart: dep.String("name"), Repository: dep.String("repository"), Version: dep.Value("version"),
			Values: []*inventory.Node{inventory.NewMap("", dep.Origin, dep.Value("alias").Node("nameOverride"), values.Get("global")), values.Get(key)},
		}
		sub.ValuesAt = rel.ValuesAt
		sub.ValuesKey = rel.ValuesKey + "." + key
		sub.Address = "dependency " + key + " of " + rel.Address
		sub.Origin = inventory.FirstOf(dep.Get("name").Origin, rel.Origin)
		out = append(out, sub)
	}
	return out
}

// blame finds the line behind a rendered field: the last values that set it, else the template, else the deployer.
func (rel *release) blame(c *local, template, kind string, path []string, n *inventory.Node) inventory.Trail {
	var written inventory.Pos
	literal := false
	if c.places[template] != "" {
		text := c.template(template).text
		start, end := c.template(template).span(kind)
		offset, width, exact := manifest.Search(text[:end], start, path, n.Text)
		written, literal = manifest.PosAt(c.places[template], text, max(offset, start), width), exact && n.Text != ""
	}
	trail := inventory.Locate(written, rel.Origin)
	var set *inventory.Node
	if !literal {
		set = rel.setter(c.defaults, n)
	}
	if set != nil {
		trail = inventory.Locate(set.Origin, written, rel.Origin)
		if written.File != "" {
			trail.Via = append(trail.Via, inventory.Step{Pos: written, Note: "the chart uses it here"})
		}
	} else if (n.Key == "name" || n.Key == "serviceAccountName") && !literal {
		trail.Via = append(trail.Via, rel.nameSteps(n.Text)...)
	} else if at := inventory.Locate(rel.Origin).At; at != trail.At && !rel.request.Draft {
		trail.Via = append(trail.Via, inventory.Step{Pos: at, Note: "the chart is deployed here"})
	}
	return trail
}

// nameSteps says that a generated name comes from the release's, if it does.
func (rel *release) nameSteps(name string) []inventory.Step {
	if rel.Name.Text == "" || !strings.Contains(name, rel.Name.Text) {
		return nil
	}
	return []inventory.Step{{Pos: inventory.Locate(rel.Name.Origin, rel.Origin).At, Note: "the chart builds the name from the release name " + rel.Name.Text, Role: inventory.Names}}
}

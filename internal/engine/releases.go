package engine

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Resolve lets a user call a chart's workload what kubectl calls it, though the files do not give the release's name.
// It changes nothing if something has the very name, or if the new name would choose another chart's workload too.
func (s Selection) Resolve(worlds ...*check.World) Selection {
	if s.Workload == "" || slices.ContainsFunc(worlds, s.hasObject) || slices.ContainsFunc(worlds, s.hasPath) {
		return s
	}
	kind, name := s.parts()
	var best *inventory.Object
	resolved := s
	for _, w := range worlds {
		for _, o := range w.Objects {
			// Of several that fit, the longest name leaves the least to the release's.
			if !mayBeCalled(w.Symbols, o, name) || best != nil && len(o.Name.Text) <= len(best.Name.Text) {
				continue
			}
			ref := refOf(w, o)
			if candidate := (Selection{Workload: kind + "/" + ref.Name, Namespace: s.Namespace}); candidate.Matches(ref) {
				best = o
				resolved = candidate
			}
		}
	}
	if best == nil {
		return s
	}
	for _, w := range worlds {
		for _, o := range w.Objects {
			if o.Release != nil && o.Release.Chart != best.Release.Chart && resolved.Matches(refOf(w, o)) {
				return s
			}
		}
	}
	return resolved
}

func (s Selection) hasPath(w *check.World) bool {
	return slices.ContainsFunc(w.Paths, func(p *check.Path) bool { return s.Keeps(p.Names()) })
}

// mayBeCalled reports whether some release's name gives an object this one. Only a name that holds the chart's is evidence of that.
func mayBeCalled(t *sym.Table, o *inventory.Object, name string) bool {
	r := o.Release
	if r == nil || r.Chart == "" || t.Known(r.Name.Text) || !strings.Contains("-"+name+"-", "-"+r.Chart+"-") {
		return false
	}
	// The usual fullname helper leaves the chart's name out after a release's name that holds it.
	short := strings.Replace(o.Name.Text, r.Name.Text+"-"+r.Chart, r.Name.Text, 1)
	before, after, found := strings.Cut(short, r.Name.Text)
	release, starts := strings.CutPrefix(name, before)
	release, ends := strings.CutSuffix(release, after)
	return found && starts && ends && release != ""
}

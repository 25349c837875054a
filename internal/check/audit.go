package check

import (
	"slices"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// A Flaw is a fault in one end of a sign-in, which is one whether or not the other end is in view.
type Flaw struct {
	Fault
	// In is what has it. A doubt on that lowers an error to a warning.
	In *inventory.Meta
	// Always is set when no input could mend it, so that it is certain in wiring that has only been switched on.
	Always bool
	// Spoils picks the paths that it breaks. It may be nil.
	Spoils func(*Path) bool
}

type flaws []*Flaw

// flawsOf runs every rule's audit, once all paths have been added.
func flawsOf(w *World) flaws {
	return *Kept(w, func(w *World) *flaws {
		var all flaws
		for _, r := range w.Catalog.rules {
			if r.Audit == nil {
				continue
			}
			for _, f := range r.Audit(w) {
				f.Rule = r
				f.Undeployed = f.Undeployed || f.In.IsUndeployed()
				switch doubt := f.In.Doubt; {
				case doubt == nil || !f.IsError():
				case f.Always && doubt.Switched:
					f.Message += " (" + doubt.String() + ")"
					f.Spoils = nil // those paths are only supposed, and a change that adds one has not brought the fault
				default:
					f.Doubt = Because(doubt.String())
				}
				f.after(changeTo(f.In, r.Link))
				all = append(all, &f)
			}
		}
		return &all
	})
}

// addFlaws adds those that spoil a path. An error that the path has on that link says more, and a warning says less.
func (j *judgement) addFlaws(p *Path) {
	for _, flaw := range flawsOf(p.World) {
		link := flaw.Rule.Link
		if flaw.Spoils == nil || j.link(link).Status == finding.Broken || !flaw.Spoils(p) {
			continue
		}
		fault := flaw.Fault
		fault.after(changeOn(p, link))
		if fault.IsError() {
			fault.Doubt = p.doubtOfSnapshot(fault)
		}
		if fault.IsError() {
			j.faults = slices.DeleteFunc(j.faults, func(f Fault) bool { return f.Rule.Link == link && !f.Rule.Risk })
		}
		j.add(fault)
	}
}

// addLoneFlaws reports the flaws of which no path has spoken.
func (b *builder) addLoneFlaws(w *World) {
	type line struct {
		file, object string
		number       int
	}
	said := map[line]finding.Severity{}
	for _, f := range b.report.Findings {
		for _, at := range append([]finding.Related{{Location: f.Location}}, f.Related...) {
			key := line{at.File, at.Object, at.Line}
			if said[key] != finding.Error && !b.risks[f.Rule] {
				said[key] = f.Severity
			}
		}
	}
	for _, flaw := range flawsOf(w) {
		at := inventory.Locate(flaw.At, flaw.In.Origin).At
		if severity := said[line{at.File, at.Object, at.Line}]; severity == "" || severity == finding.Warning && flaw.IsError() {
			b.Add(flaw.Fault, flaw.In.Origin)
		}
	}
}

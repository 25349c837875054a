package check

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// The ledger accounts for each setting that a plain search has found: it is judged, or is listed with the reason why not.

// A Part is something on a path that settings of one kind are written in.
type Part struct {
	*inventory.Meta
	Kind inventory.SettingKind
}

// An OrphanFinder is a Cloud whose trusts are declared apart from their identity, which may then be out of view.
type OrphanFinder interface {
	Orphans(*World) []*inventory.Meta
}

// A Composed is a Caller or Decision that can say which parts it is made of.
type Composed interface{ Parts() []Part }

type ledger struct {
	*World
	// judged holds the addresses of the parts on paths, under their own unit and each that deploys it.
	judged map[unitKind][]string
	// subjects holds those whose trusts have been added. Many paths may share one.
	subjects map[string]bool
	// orphans are the trusts whose identity is not in view.
	orphans []*inventory.Meta
	// spoken holds the lines that findings point at.
	spoken map[inventory.Pos]bool
}

type unitKind struct {
	unit *inventory.Unit
	kind inventory.SettingKind
}

func account(w *World, r *finding.Report) []finding.Setting {
	l := &ledger{World: w, judged: map[unitKind][]string{}, subjects: map[string]bool{}, spoken: map[inventory.Pos]bool{}}
	for _, name := range inventory.Clouds {
		if cloud, ok := w.Catalog.Cloud(name).(OrphanFinder); ok {
			l.orphans = append(l.orphans, cloud.Orphans(w)...)
		}
	}
	for _, p := range w.Paths {
		l.addPath(p)
		for _, alternative := range p.Alternatives {
			l.addPath(alternative)
		}
	}
	for _, f := range r.Findings {
		l.spoken[inventory.Pos{File: f.Location.File, Line: f.Location.Line, Column: 1}] = true
	}
	var out []finding.Setting
	for _, s := range w.Settings {
		entry := finding.Setting{Location: finding.At(s.At), Judged: l.spoken[s.At] || l.isOnPath(s)}
		if !entry.Judged {
			entry.Reason = w.Symbols.Show(l.whyNot(s))
		}
		out = append(out, entry)
	}
	return out
}

// isOrphan reports whether a setting is in a trust whose identity is not in view.
func (l *ledger) isOrphan(s *inventory.Setting) bool {
	return slices.ContainsFunc(l.orphans, func(m *inventory.Meta) bool {
		if !slices.Contains(s.ReadBy, m.Unit) {
			return false
		}
		if s.Block == "" {
			return inventory.Locate(m.Origin).At.File == s.At.File
		}
		return isOf(m.Address, s.Block)
	})
}

func (l *ledger) addPath(p *Path) {
	var parts []Part
	if caller, ok := p.Caller.(Composed); ok {
		parts = caller.Parts()
	}
	if !l.subjects[p.Subject()] {
		l.subjects[p.Subject()] = true
		for _, t := range l.Trusting(p.Subject()) {
			parts = append(parts, Part{t.Meta, inventory.TrustSetting})
		}
	}
	if decision, ok := p.Decision.(Composed); ok {
		parts = append(parts, decision.Parts()...)
	}
	if p.Identity != nil {
		parts = append(parts, Part{&p.Identity.Meta, inventory.TrustSetting})
		for _, t := range l.TrustedBy(p.Identity) {
			parts = append(parts, Part{t.Meta, inventory.TrustSetting})
		}
	}
	for _, part := range parts {
		for unit := part.Unit; unit != nil; unit = unit.Parent {
			key := unitKind{unit, part.Kind}
			l.judged[key] = append(l.judged[key], part.Address)
		}
	}
}

var instanceKey = lazy.Compile(`\[[^\]]*\]`)

// isOf reports whether an address is that of a block, or of something inside the module that it calls.
func isOf(address, block string) bool {
	return strings.Contains("."+instanceKey.ReplaceAllString(address, "")+".", "."+block+".")
}

// isOnPath reports whether a unit that has read a setting has such a part on a path. In Terraform it must be the setting's own block.
func (l *ledger) isOnPath(s *inventory.Setting) bool {
	return slices.ContainsFunc(s.ReadBy, func(unit *inventory.Unit) bool {
		// A part that a block's manifest or chart deploys has no address in the root.
		return slices.ContainsFunc(l.judged[unitKind{unit, s.Kind}], func(address string) bool {
			return s.Block == "" || isOf(address, s.Block) || !strings.Contains(address, ".") && deploysMore(s.Block)
		})
	})
}

func deploysMore(block string) bool {
	return strings.HasPrefix(block, "module.") || strings.Contains(block, "manifest.") || strings.HasPrefix(block, "helm_release.")
}

func (l *ledger) whyNot(s *inventory.Setting) string {
	switch {
	case s.Language == "shell" && len(s.ReadBy) == 0:
		return "it is set in a shell script, by a command that is not followed"
	case s.Language != "" && s.Language != "shell":
		return "it is set in " + s.Language + ", which is only searched"
	case len(s.ReadBy) == 0:
		return "nothing in view deploys the file, or it holds no kind that idpath reads"
	}
	for _, off := range l.Disabled {
		if s.Block != "" && slices.Contains(s.ReadBy, off.Unit) && isOf(off.Address, s.Block) && len(off.Switches) > 0 {
			return "it is switched off, by " + off.Switches[0].Setting
		}
	}
	if s.Kind == inventory.JobSetting {
		return "no job in view is known to sign in through it"
	}
	if s.Kind == inventory.TrustSetting && l.isOrphan(s) {
		return "it is a federated credential whose identity is not in view, and no workload in view is known to use it; add the identity's Terraform or the workload to the paths"
	}
	if s.Kind == inventory.TrustSetting {
		return "it is switched off, is a pattern that no account in view matches, or is in something that idpath does not read"
	}
	return "it is switched off or empty, or is in something that idpath does not read"
}

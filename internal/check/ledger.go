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

// A Composed is a Caller that can say which parts it is made of.
type Composed interface{ Parts() []Part }

type ledger struct {
	*World
	// judged holds the addresses of the parts on paths, under their own unit and each that deploys it.
	judged map[unitKind][]string
	// subjects holds those whose trusts have been added. Many paths may share one.
	subjects map[string]bool
	// orphans holds, by subject, the federated credentials whose identity is not in view.
	orphans map[string][]*inventory.Credential
	// spoken holds the lines that findings point at.
	spoken map[inventory.Pos]bool
}

type unitKind struct {
	unit *inventory.Unit
	kind inventory.SettingKind
}

func account(w *World, r *finding.Report) []finding.Setting {
	l := &ledger{World: w, judged: map[unitKind][]string{}, subjects: map[string]bool{}, spoken: map[inventory.Pos]bool{}}
	l.findOrphans()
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

func (l *ledger) findOrphans() {
	placed := map[*inventory.Meta]bool{}
	for _, t := range l.AllTrusted() {
		placed[t.Meta] = true
	}
	l.orphans = map[string][]*inventory.Credential{}
	for _, c := range l.Credentials {
		if !placed[&c.Meta] && strings.HasPrefix(c.Subject.Text, inventory.SubjectPrefix) {
			l.orphans[c.Subject.Text] = append(l.orphans[c.Subject.Text], c)
		}
	}
}

// isOrphan reports whether a setting is in such a credential.
func (l *ledger) isOrphan(s *inventory.Setting) bool {
	for _, credentials := range l.orphans {
		for _, c := range credentials {
			isThere := s.Block != "" && isOf(c.Address, s.Block) || s.Block == "" && inventory.Locate(c.Origin).At.File == s.At.File
			if isThere && slices.Contains(s.ReadBy, c.Unit) {
				return true
			}
		}
	}
	return false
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
	if p.Identity == nil && p.Cloud == inventory.Azure {
		for _, c := range l.orphans[p.Subject()] {
			parts = append(parts, Part{&c.Meta, inventory.TrustSetting})
		}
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

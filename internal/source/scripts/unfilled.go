package scripts

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Text that a script sends on with a variable or placeholder still in it.

// A sending is a command that gives a cluster the text of a file.
type sending struct {
	at inventory.Pos
	// own is set when the text is in a script, where only the shell can fill it in.
	own bool
	// set names the variables that the script has given a value by then. missed is as in value.
	set    []string
	missed bool
	// mayHaveEdited is as in run.
	mayHaveEdited bool
}

var (
	// editors may change files that they are not given by name, and editingAction matches the actions that do.
	editors       = lazy.Compile(`^(python[\d.]*|perl|ruby|node|npm|npx|find|xargs|make|task|just|g?awk|g?sed|yq|sd|gomplate|pwsh|(ba|z)?sh)$|/`)
	editingAction = lazy.Compile(`subst|replace|token|render|templat|yq|sed|^\./`)
	shellVariable = lazy.Compile(`^\$\{?[A-Za-z_]\w*\}?$`)
)

// mayEdit reports whether a command that is not followed could fill in a file.
func (r *run) mayEdit(name string, c *command) bool {
	if onlyReads(name) || slices.Contains(clients, name) {
		return false
	}
	return editors.MatchString(name) || r.Symbols.HasToken(name) || slices.ContainsFunc(c.words[1:], func(w value) bool {
		return strings.ContainsAny(w.text, "./") && (r.FS.IsFile(r.find(w.text)) || r.FS.IsDir(r.find(w.text)))
	})
}

// sends records that a command passes on a text with no further tool in between.
func (r *run) sends(c *command, content value) {
	s := sending{at: c.at, missed: content.missed, mayHaveEdited: r.mayHaveEdited}
	r.spend(len(r.vars) / 8)
	for name, v := range r.vars {
		// One that holds a placeholder is for the reader to edit first.
		if v.text() != "" && r.Symbols.Placeholder(v.text()) != v.text() {
			s.set = append(s.set, name)
		}
	}
	sent := map[string]sending{}
	for _, path := range content.sources {
		sent[r.FS.Rel(path)] = s
	}
	if len(content.sources) == 0 && content.folder == "" && content.at.File != "" {
		s.own = true
		sent[content.at.File] = s
	}
	r.emit(c, "", "", nil).sent = sent
}

// sendsFolder is sends for the files of a folder, unless that is an overlay, which has its own ways to fill them in.
func (r *run) sendsFolder(c *command, dir string) {
	entries, _ := r.FS.ReadDir(dir) // what is no folder sends nothing
	var content value
	for _, e := range entries {
		if strings.HasPrefix(strings.ToLower(e.Name()), "kustomization") {
			return
		}
		content.sources = append(content.sources, filepath.Join(dir, e.Name()))
	}
	r.sends(c, content)
}

// findUnfilled lists what is left in the accounts that scripts apply, and in the trusts that they make.
func (b *builder) findUnfilled(inv *inventory.Inventory) {
	for _, o := range inv.Objects {
		if o.Kind != "ServiceAccount" || o.Unit.Parent != nil {
			continue
		}
		values := []inventory.Value{o.Name, o.Namespace}
		for _, cloud := range inventory.Clouds {
			values = append(values, o.Annotations().Value(inventory.IdentityKeys[cloud]))
		}
		for _, v := range slices.Backward(values) {
			if found, ok := b.unfilledIn(v); ok && !isFilledElsewhere(b.Symbols, inv, o, found) {
				found.Account = o
				inv.Unfilled = append(inv.Unfilled, found)
				break
			}
		}
	}
	for _, i := range inv.Identities {
		for _, v := range b.trustValues(i) {
			if found, ok := b.unfilledInTrust(v); ok {
				found.Identity = i
				inv.Unfilled = append(inv.Unfilled, found)
				break
			}
		}
	}
}

func (b *builder) unexportedIn(v inventory.Value) (found inventory.Unfilled, ok bool) {
	b.Symbols.Replace(v.Text, func(token string, _ *sym.Symbol) string {
		if !ok {
			found, ok = b.unexported[token]
		}
		return ""
	})
	found.At = v.Origin
	return found, ok
}

func (b *builder) unfilledIn(v inventory.Value) (inventory.Unfilled, bool) {
	if found, ok := b.unexportedIn(v); ok {
		return found, true
	}
	text := b.Symbols.Placeholder(v.Text)
	if text == "" {
		return inventory.Unfilled{}, false
	}
	file := inventory.Locate(v.Origin).At.File
	s, isSent := b.sent[file]
	isVariable := shellVariable.MatchString(text)
	isMeant := s.missed || s.own && isVariable || slices.Contains(s.set, strings.Trim(text, "${}<>_%"))
	// A file may be filled in by a tool that is not followed, by another script, or by hand.
	isShown := s.own || s.missed
	isWritten := !isShown && b.written[b.FS.Abs(file)]
	isSure := isMeant && !isWritten && !s.mayHaveEdited
	if !isSent || !isShown && s.mayHaveEdited || !isVariable && !isSure {
		return inventory.Unfilled{}, false
	}
	return inventory.Unfilled{Text: text, At: v.Origin, By: s.at, Sure: isSure}, true
}

// isFilledElsewhere reports whether a command applies the same account with the text filled in, and so may replace this one.
func isFilledElsewhere(t *sym.Table, inv *inventory.Inventory, o *inventory.Object, found inventory.Unfilled) bool {
	return slices.ContainsFunc(inv.Objects, func(other *inventory.Object) bool {
		if other == o || other.Kind != o.Kind || other.Name.Text != o.Name.Text || !other.Unit.Scripted || other.Unit.Apart(o.Unit) {
			return false
		}
		return slices.ContainsFunc(inventory.Clouds[:], func(cloud inventory.Cloud) bool {
			id, own := other.Annotations().String(inventory.IdentityKeys[cloud]), o.Annotations().String(inventory.IdentityKeys[cloud])
			return id != "" && id != own && t.Placeholder(id) == "" && strings.Contains(own, found.Text)
		})
	})
}

// trustValues lists what commands have put in an identity's trust.
func (b *builder) trustValues(i *inventory.Identity) (values []inventory.Value) {
	for _, c := range b.Credentials {
		if c.Parent.Text == i.ResourceID {
			values = append(values, c.Subject, c.Issuer)
		}
	}
	for _, g := range b.Grants {
		if g.Cloud == inventory.GCP && g.Scope.Text == i.ResourceID {
			values = append(values, g.Principal)
		}
	}
	if _, isOwn := b.policies[i]; isOwn {
		for _, s := range i.Trust.Statements {
			for _, principal := range s.Principals {
				values = append(values, principal.ID)
			}
			for _, c := range s.Conditions {
				values = append(append(values, c.Key), c.Values...)
			}
		}
	}
	return values
}

// unfilledInTrust takes only the shell's variables. IAM has its own, as in ${aws:username}.
func (b *builder) unfilledInTrust(v inventory.Value) (inventory.Unfilled, bool) {
	if found, ok := b.unexportedIn(v); ok {
		return found, true
	}
	text, at := b.Symbols.Placeholder(v.Text), inventory.Locate(v.Origin).At
	inScript := slices.ContainsFunc(b.files, func(f *file) bool { return f.path == b.FS.Abs(at.File) })
	return inventory.Unfilled{Text: text, At: v.Origin, Sure: inScript}, shellVariable.MatchString(text)
}

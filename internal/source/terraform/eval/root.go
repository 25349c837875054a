package eval

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/files"
)

// Options says how to evaluate a root module.
type Options struct {
	FS      *files.FS
	Symbols *sym.Table
	// Variables are the values given to the root, lowest precedence first.
	Variables []Assignment
	// Unsettled names variables whose default must not be trusted, with the input that would settle each.
	Unsettled map[string]string
	// OpenVariables is such an input for all of them, or "".
	OpenVariables string
	// Environment keeps the ids of this reading apart from those of the same root with other variables. It may be empty.
	Environment string
	// Workspace is "" if it is not known.
	Workspace string
	State     *State
	// Suppose is empty for a root that is read as it stands.
	Suppose Supposition
	// Computed gives attributes their real shape.
	Computed Schema
	// Resolve finds the module that a call names.
	Resolve func(Call) Resolution
	// Outputs finds the root module whose outputs a data source reads, or returns nil.
	Outputs func(*Block) *Scope
}

// A Call is a module block.
type Call struct {
	Dir     string // of the caller
	Key     string // the names of the calls from the root down, with dots, as in modules.json
	Source  string
	Version string
	Inputs  []string
	// Offered is set when they are Terragrunt's, which gives every module all its inputs. One that the module lacks is dropped.
	Offered bool
}

// A Resolution is the module that a call stands for.
type Resolution struct {
	Module *Module // nil if it cannot be read
	// Source and Versions are as in inventory.Module.
	Source   string
	Versions version.Range
	// Preset holds variables that a built-in model takes beside the call's own.
	Preset map[string]cty.Value
	// Doubt is set when it is a guess that this is the module.
	Doubt string
	// Unread says what the call asks for that a built-in model does not cover. It follows the call's address in a sentence.
	Unread string
	// Grants are the call's inputs that add permissions which a built-in model leaves out.
	Grants []string
	// Reason says why there is no module, and Harmless that it holds nothing about identity.
	Reason   string
	Harmless bool
}

// A Root is one root module with one set of variables. It is not safe for concurrent use.
type Root struct {
	opts  Options
	table *sym.Table
	name  string
	top   *Scope
	unit  *Unit // nil unless Terragrunt applies it

	budget
	modules, templates int
	// guesses counts the symbols derived so far, and trying the try and can calls under way.
	guesses, trying int

	gaps    []*inventory.Gap
	seen    map[string]bool
	read    map[string]bool
	sources map[string][]byte
	places  map[hcl.Range]string
	// encoded maps the symbol for a base64 string back to its text.
	encoded map[string]string
	// secrets holds this root's own sensitive values. Roots are read side by side, so the run's table may or may not have another's.
	secrets    *sym.Table
	hasSecrets bool
	// blaming is set while a finding is traced, which evaluates again and must report nothing new.
	blaming bool
}

// New prepares a root for evaluation.
func New(m *Module, opts Options) *Root {
	r := &Root{
		opts: opts, table: opts.Symbols, name: opts.FS.Rel(m.Dir), secrets: sym.NewTable(),
		seen: map[string]bool{}, read: map[string]bool{}, sources: map[string][]byte{}, encoded: map[string]string{},
		places: map[hcl.Range]string{},
	}
	r.top = r.newScope(m, nil)
	return r
}

// key is the same for two readings only if their ids are.
func (r *Root) key() string { return r.name + r.opts.Environment }

// Top returns the root module's own scope.
func (r *Root) Top() *Scope { return r.top }

// Gaps lists what could not be read or evaluated so far.
func (r *Root) Gaps() []*inventory.Gap { return r.gaps }

// FilesRead lists the files that functions have read so far.
func (r *Root) FilesRead() []string { return slices.Sorted(maps.Keys(r.read)) }

func (r *Root) gap(g inventory.Gap) {
	if key := g.What + "\x00" + g.Reason; !r.seen[key] && !r.blaming {
		r.seen[key] = true
		r.gaps = append(r.gaps, &g)
	}
}

// symbol returns the token for something in this root.
func (r *Root) symbol(key string, s sym.Symbol) cty.Value {
	s.Key, s.Group = r.key()+"\x00"+key, r.key()
	if s.Label == "" {
		s.Label = key
	}
	return cty.StringVal(r.table.New(s))
}

// A memo holds the value of one local, variable, output or argument.
type memo struct {
	value      cty.Value
	busy, done bool
}

// once evaluates a named value at most once. Coming back to it meanwhile is a cycle.
func (s *Scope) once(name string, at hcl.Range, evaluate func() cty.Value) cty.Value {
	m := s.memos[name]
	if m == nil {
		m = &memo{}
		s.memos[name] = m
	}
	if m.busy {
		s.gap(inventory.Gap{What: s.prefix + name, Reason: "it depends on itself; break the cycle", Origin: s.at(at)})
		return s.symbol(s.prefix+name, sym.Symbol{Needs: "a configuration in which " + s.prefix + name + " does not depend on itself"})
	}
	if !m.done {
		// The value must not depend on whether try() was the first to ask for it.
		guesses, trying := s.guesses, s.trying
		m.busy, s.trying = true, 0
		m.value = evaluate()
		m.busy = false
		m.done = true
		s.guesses = guesses
		s.trying = trying
	}
	return m.value
}

// must evaluates an expression that has to have a value. One that fails is listed, and is unknown.
func (e *env) must(expr hclsyntax.Expression) (v cty.Value) {
	defer func() {
		// cty reports some type errors by panicking.
		if p := recover(); p != nil {
			v = e.failed(expr, errors.New(redact.ParseError(fmt.Sprint(p))))
		}
	}()
	if at := expr.Range(); at.Filename != "" && !e.exhausted() && !e.foreign() {
		e.last = at
	}
	v, err := e.stored(expr)
	if err != nil {
		return e.failed(expr, err)
	}
	return v
}

func (e *env) failed(expr hclsyntax.Expression, err error) cty.Value {
	if e.exhausted() {
		return cty.StringVal(sym.Anything) // TooLarge reports the whole root
	}
	at := e.at(expr.Range())
	what := fmt.Sprintf("the expression at %s:%d", at.File, at.Line)
	e.gap(inventory.Gap{What: what, Reason: "it cannot be evaluated: " + err.Error(), Origin: at})
	return e.symbol(e.where(expr), sym.Symbol{Label: what, Needs: "a fix for " + what})
}

// where identifies one evaluation of an expression, in a way that edits elsewhere in its file leave alone.
func (e *env) where(expr hclsyntax.Expression) string {
	var b strings.Builder
	b.WriteString(e.Root.key() + e.prefix + e.place(expr.Range()))
	for bound := e; bound.outer != nil; bound = bound.outer {
		writeKey(&b, bound.value)
	}
	e.spend(b.Len() / bytesPerStep)
	return b.String()
}

// place names a range by its text, and by how often its file has that text before it.
func (r *Root) place(at hcl.Range) string {
	source := r.sources[at.Filename]
	if at.Empty() || !at.CanSliceBytes(source) {
		return at.String()
	}
	if r.places[at] == "" {
		text := at.SliceBytes(source)
		r.places[at] = fmt.Sprintf("%s %d %x", at.Filename, bytes.Count(source[:at.Start.Byte], text), sha256.Sum224(text))
	}
	return r.places[at]
}

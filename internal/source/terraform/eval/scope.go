package eval

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// A Scope is one instance of a module.
type Scope struct {
	*Root
	Module *Module // nil for a module that cannot be read

	prefix string // "module.a[0]." for addresses
	key    string // "a.b" for modules.json
	call   *Block // the module block in the caller; nil for the root
	preset map[string]cty.Value
	doubt  string
	file   *unitFile // set for one of Terragrunt's files
	grants []string  // as in its Resolution
	// source and versions are those of its Resolution.
	source   string
	versions version.Range

	env       *env
	memos     map[string]*memo
	groups    map[string]*group
	providers map[string]*Block
}

func (r *Root) newScope(m *Module, call *Block) *Scope {
	s := &Scope{Root: r, Module: m, call: call, memos: map[string]*memo{}, groups: map[string]*group{}, providers: map[string]*Block{}}
	s.env = &env{Scope: s}
	if m != nil {
		for name, text := range m.sources {
			r.sources[name] = text
		}
		for _, name := range m.sensitive {
			r.table.SecretVariable(name)
		}
		for _, e := range m.Errors {
			r.gap(inventory.Gap{What: e.Pos.File, Reason: e.Reason, Origin: e.Pos, Hides: inventory.HidesCloud | inventory.HidesObjects})
		}
	}
	return s
}

func (s *Scope) foreign() bool {
	return s.call != nil && (s.Module == nil || s.Module.Foreign || s.call.env.foreign())
}

// at is the place to show for a range: itself, or the call of the foreign module that holds it.
func (s *Scope) at(r hcl.Range) inventory.Pos {
	if s.foreign() {
		return s.call.env.at(s.call.def)
	}
	return pos(r)
}

// A Scope is the object that a module reference gives.

func (s *Scope) id() string { return s.Root.key() + "\x00" + s.prefix }

func (s *Scope) conditional() bool { return s.call != nil && s.call.unsure }

func (s *Scope) names() (names []string, complete bool) {
	if s.Module == nil {
		return nil, false
	}
	for _, b := range s.Module.blocks {
		if b.Type == "output" && len(b.Labels) == 1 {
			names = append(names, b.Labels[0])
		}
	}
	return names, s.Module.Dir != "" && len(s.Module.Errors) == 0
}

func (s *Scope) attr(name string) cty.Value {
	if def := s.output(name); def.expr != nil {
		return s.once("output."+name, def.expr.Range(), func() cty.Value {
			v := s.env.must(def.expr)
			if isSensitive(s.Module.byName["output."+name].Body) {
				s.hide(v, "output."+name)
			}
			return v
		})
	}
	if inner := s.sourced(); inner != nil {
		return inner.attr(name)
	}
	if s.call == nil {
		return s.symbol("output."+name, sym.Symbol{Filled: true, Needs: "an output " + name + " in " + s.name})
	}
	// Like an unset variable, an output that is wired to something is taken to have a value.
	return s.symbol(s.prefix+name, sym.Symbol{Filled: true, Needs: "the source of " + s.call.Address() + " (--download, or terraform init)"})
}

func (s *Scope) output(name string) site {
	if s.Module != nil {
		if b := s.Module.byName["output."+name]; b != nil && b.Body.Attributes["value"] != nil {
			return site{s.env, b.Body.Attributes["value"].Expr}
		}
	}
	return site{}
}

// referent splits a traversal into the name of what it refers to and the steps after that.
func referent(t hcl.Traversal) (string, hcl.Traversal) {
	n := 2
	if root := t.RootName(); root == "data" || root == "ephemeral" {
		n = 3
	}
	n = min(n, len(t))
	parts := make([]string, n)
	for i := range parts {
		parts[i], _ = primitive(stepKey(t[i]))
	}
	return strings.Join(parts, "."), t[n:]
}

// reference resolves the start of a traversal, and returns the steps that remain.
func (e *env) reference(t hcl.Traversal) (cty.Value, hcl.Traversal) {
	if b := e.binding(t.RootName()); b != nil {
		return b.value, t[1:]
	}
	if e.file != nil {
		return e.file.resolve(t)
	}
	name, rest := referent(t)
	e = e.home(name)
	switch kind, short, _ := strings.Cut(name, "."); kind {
	case "var":
		return e.variable(short), rest
	case "local":
		if attr := e.Module.locals[short]; attr != nil {
			return e.once(name, attr.NameRange, func() cty.Value { return e.env.must(attr.Expr) }), rest
		}
	case "path":
		dir, err := filepath.Rel(e.workingDir(), e.Module.Dir)
		if err != nil || short != "module" || e.isRoot() {
			dir = "."
		}
		return cty.StringVal(filepath.ToSlash(dir)), rest
	case "self":
		return e.symbol(e.prefix+e.place(t.SourceRange()), sym.Symbol{Label: name}), rest
	case "terraform", "tofu":
		if short == "workspace" && e.opts.Workspace != "" {
			return cty.StringVal(e.opts.Workspace), rest
		}
		return e.symbol(name, sym.Symbol{Text: true, Filled: true, Alias: name, Needs: "the name of the workspace, in place of " + name}), rest
	default:
		if e.Module.Declares(name) {
			return e.group(name).value, rest
		}
	}
	if len(e.Module.Errors) == 0 && e.sourced() == nil {
		e.gap(inventory.Gap{
			What: e.prefix + name, Reason: "it is not declared in this folder, so the folder is taken to be a fragment",
			Origin: e.at(t.SourceRange()), Hides: inventory.HidesCloud | inventory.HidesObjects,
		})
	}
	return e.symbol(e.prefix+name, sym.Symbol{Filled: true, Needs: "the file that declares " + e.prefix + name}), rest
}

// Undeclared returns the text of another attribute of the resource that an argument refers to,
// when the folder does not declare that resource. address is "" otherwise.
func (b *Block) Undeclared(argument, attribute string) (address, text string) {
	attr := b.body.Attributes[argument]
	if attr == nil {
		return "", ""
	}
	expr, ok := attr.Expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || !strings.Contains(expr.Traversal.RootName(), "_") || b.env.binding(expr.Traversal.RootName()) != nil {
		return "", ""
	}
	name, rest := referent(expr.Traversal)
	if len(rest) != 1 || b.env.Module.Declares(name) {
		return "", ""
	}
	other := *expr
	other.Traversal = append(slices.Clone(expr.Traversal[:2]), hcl.TraverseAttr{Name: attribute})
	text, _ = primitive(b.env.must(&other))
	return b.env.prefix + name, text
}

// Walk calls visit on this scope and on every module instance below it that could be read.
func (s *Scope) Walk(visit func(*Scope)) {
	if s.Module == nil {
		return
	}
	visit(s)
	for _, b := range s.Module.blocks {
		if b.Type == "module" {
			for _, instance := range s.group(blockName(b)).instances {
				instance.child.Walk(visit)
			}
		}
	}
}

// A Declaration is a resource or data block, before count and for_each.
type Declaration struct {
	Type  string // with "data." in front for a data source
	scope *Scope
	block *hclsyntax.Block
}

// Declarations lists the scope's resource and data blocks in order.
func (s *Scope) Declarations() []Declaration {
	var out []Declaration
	for _, b := range s.Module.blocks {
		if t := resourceType(b); t != "" {
			out = append(out, Declaration{t, s, b})
		}
	}
	return out
}

func resourceType(b *hclsyntax.Block) string {
	switch {
	case len(b.Labels) != 2:
	case b.Type == "resource":
		return b.Labels[0]
	case b.Type == "data":
		return "data." + b.Labels[0]
	}
	return ""
}

// Instances expands the block.
func (d Declaration) Instances() []*Block { return d.scope.group(blockName(d.block)).instances }

// Has reports whether the block holds a nested block of this type.
func (d Declaration) Has(blockType string) bool {
	return slices.ContainsFunc(d.block.Body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == blockType })
}

// Provider returns the configuration of the provider that the block uses.
func (d Declaration) Provider() *Block { return d.scope.providerOf(d.block) }

// Backend returns the root's backend block, or nil.
func (s *Scope) Backend() *Block {
	if all := s.Backends(); len(all) > 0 {
		return all[0]
	}
	return nil
}

// Backends lists every backend block, in the order of the files.
func (s *Scope) Backends() (all []*Block) {
	for _, b := range s.Module.settings("backend") {
		if len(b.Labels) == 1 {
			all = append(all, &Block{env: s.env, body: b.Body, def: b.DefRange(), address: "backend" + strings.Repeat("'", len(all)), Type: b.Labels[0]})
		}
	}
	return all
}

// FirstReference is where one of the block's arguments refers to anything, or nil.
func (b *Block) FirstReference() inventory.Origin {
	for _, name := range slices.Sorted(maps.Keys(b.body.Attributes)) {
		if uses := b.body.Attributes[name].Expr.Variables(); len(uses) > 0 {
			return pos(uses[0].SourceRange())
		}
	}
	return nil
}

func traversalName(expr hcl.Expression) string {
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		expr = key.Wrapped
	}
	if index, ok := expr.(*hclsyntax.IndexExpr); ok {
		expr = index.Collection
	}
	if t, diags := hcl.AbsTraversalForExpr(expr); !diags.HasErrors() {
		name, _ := referent(t)
		return name
	}
	name, _ := primitive(constant(expr)) // JSON and Terraform 0.11 quote the name
	return name
}

func (s *Scope) providerOf(b *hclsyntax.Block) *Block {
	name, _, _ := strings.Cut(b.Labels[0], "_")
	if attr := b.Body.Attributes["provider"]; attr != nil {
		name = traversalName(attr.Expr)
	}
	return s.provider(name)
}

// provider finds a configuration such as aws or aws.east: here, through the call's providers map, or inherited.
func (s *Scope) provider(name string) *Block {
	if p := s.providers[name]; p != nil {
		return p
	}
	def := s.Module.byName["provider."+name]
	// An empty provider block in a child module is a proxy for the caller's.
	configured := def != nil && (len(def.Body.Blocks) > 0 || len(def.Body.Attributes) > 1 || len(def.Body.Attributes) == 1 && def.Body.Attributes["alias"] == nil)
	if s.call != nil && !configured {
		if attr := s.call.body.Attributes["providers"]; attr != nil {
			pairs, _ := hcl.ExprMap(attr.Expr) // anything but a map passes nothing
			for _, pair := range pairs {
				if traversalName(pair.Key) == name {
					return s.call.env.provider(traversalName(pair.Value))
				}
			}
		}
		return s.call.env.provider(name)
	}
	kind, _, _ := strings.Cut(name, ".")
	p := &Block{env: s.env, body: &hclsyntax.Body{}, address: s.prefix + "provider." + name, Type: kind}
	if def != nil {
		p.body, p.def = def.Body, def.DefRange()
	}
	s.providers[name] = p
	return p
}

// DisabledCalls describes the module calls that a switch leaves with no instance.
func (s *Scope) DisabledCalls() (all []*inventory.Disabled) {
	for _, call := range s.Calls() {
		if off := call.Disabled(); off != nil && len(off.Switches) > 0 {
			all = append(all, off)
		}
	}
	return all
}

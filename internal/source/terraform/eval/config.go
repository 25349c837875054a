// Package eval evaluates Terraform configuration on demand, with symbols for
// what is known only after apply.
//
// Values are ordinary cty values and are never cty's unknown. An unknown is a
// string holding a sym token: alone ("bare") it may stand for a value of any
// type. A collection that holds a Many symbol is open: it may have any number
// of further entries. Resources and module instances are capsules whose
// attributes are evaluated when read, so two modules may feed each other.
package eval

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/redact"
)

// A Module is the parsed files of one folder. It is not changed after parsing, so roots can share it.
type Module struct {
	Dir string // absolute; empty for a built-in model
	// Foreign is set when the user does not edit these files, so findings point at the call.
	Foreign bool
	// Errors lists the files that could not be read.
	Errors []FileError

	blocks  []*hclsyntax.Block
	byName  map[string]*hclsyntax.Block
	locals  map[string]*hclsyntax.Attribute
	sources map[string][]byte
	// sensitive names the variables that are.
	sensitive []string
	// repeated are the second declarations of outputs and data sources, which Terraform refuses.
	repeated []*hclsyntax.Block
}

// A FileError is a file that does not parse.
type FileError struct {
	Pos    inventory.Pos
	Reason string
}

// A File is the text of one configuration file, under the name that reports use.
type File struct {
	Name string
	Text []byte
}

// IsConfig reports whether Terraform or OpenTofu reads a file of this name.
func IsConfig(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".json")
	return (strings.HasSuffix(name, ".tf") || strings.HasSuffix(name, ".tofu")) && !strings.HasPrefix(path.Base(name), ".")
}

// Parse builds a module from its files.
func Parse(dir string, files []File) *Module {
	m := &Module{Dir: dir, byName: map[string]*hclsyntax.Block{}, locals: map[string]*hclsyntax.Attribute{}, sources: map[string][]byte{}}
	names := map[string]bool{}
	for _, f := range files {
		names[strings.ToLower(f.Name)] = true
	}
	for _, overrides := range []bool{false, true} {
		for _, f := range files {
			lower := strings.ToLower(f.Name)
			name := strings.TrimSuffix(lower, ".json")
			stem := strings.TrimSuffix(name, path.Ext(name))
			// OpenTofu ignores x.tf when there is an x.tofu.
			shadowed := path.Ext(name) == ".tf" && names[stem+".tofu"+lower[len(name):]]
			if !shadowed && overrides == (path.Base(stem) == "override" || strings.HasSuffix(stem, "_override")) {
				m.add(f, overrides)
			}
		}
	}
	return m
}

// Syntax parses one file, in either of Terraform's two syntaxes.
func Syntax(f File) (*hclsyntax.Body, hcl.Diagnostics) {
	if strings.EqualFold(path.Ext(f.Name), ".json") {
		return parseJSON(f)
	}
	return parseNative(f)
}

func (m *Module) add(f File, override bool) {
	m.sources[f.Name] = f.Text
	body, diags := Syntax(f)
	if diags.HasErrors() {
		m.Errors = append(m.Errors, fileError(f.Name, diags))
		return
	}
	for _, block := range body.Blocks {
		if block.Type == "locals" {
			maps.Copy(m.locals, block.Body.Attributes)
			continue
		}
		name := blockName(block)
		if block.Type == "variable" && isSensitive(block.Body) {
			m.sensitive = append(m.sensitive, block.Labels...)
		}
		switch base := m.byName[name]; {
		case base != nil && override:
			base.Body = overridden(base.Body, block.Body)
		case base == nil || len(block.Labels) == 0:
			m.byName[name] = block
			m.blocks = append(m.blocks, block)
		case block.Type == "resource" || block.Type == "module":
			m.Errors = append(m.Errors, FileError{pos(block.DefRange()), "it declares " + name + " a second time"})
		case block.Type == "data" || block.Type == "output":
			m.repeated = append(m.repeated, block)
		}
	}
}

func parseNative(f File) (*hclsyntax.Body, hcl.Diagnostics) {
	if diags := checkNesting(f); diags != nil {
		return nil, diags
	}
	file, diags := hclsyntax.ParseConfig(withoutProse(f.Text), f.Name, hcl.InitialPos)
	return file.Body.(*hclsyntax.Body), diags
}

// checkNesting refuses text that nests so deeply that the recursive parsers would overflow the stack, which cannot be recovered.
// Conditions, directives and signs nest without brackets, so all that there are count.
func checkNesting(f File) hcl.Diagnostics {
	const deepest, mostOperators = 10_000, 100_000
	depth, operators, signs := 0, 0, 0
	for _, c := range f.Text {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		case '?', '!', '%':
			operators++
		case '-':
			signs++
		case '=', '"':
			signs = 0
		}
		if depth > deepest || operators > mostOperators || signs > mostOperators {
			return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "It nests too deeply"}}
		}
	}
	return nil
}

func fileError(name string, diags hcl.Diagnostics) FileError {
	d := diags[0]
	at := written(inventory.Pos{File: name, Line: 1, Column: 1})
	if d.Subject != nil {
		at = pos(*d.Subject)
	}
	return FileError{at, describeSyntax(d)}
}

// describeSyntax is describe for a parser's complaint, which may quote any part of the file.
func describeSyntax(d *hcl.Diagnostic) string { return redact.ParseError(describe(d)) }

// describe keeps the summary and the first sentence of the detail.
func describe(d *hcl.Diagnostic) string {
	summary := strings.ToLower(d.Summary[:1]) + d.Summary[1:]
	if detail, _, _ := strings.Cut(strings.ReplaceAll(d.Detail, "\n", " "), ". "); detail != "" {
		return summary + ": " + strings.TrimSuffix(detail, ".")
	}
	return summary
}

// blockName is the name that references use: var.x, data.t.n, t.n, module.m.
func blockName(b *hclsyntax.Block) string {
	labels := strings.Join(b.Labels, ".")
	switch b.Type {
	case "resource":
		return labels
	case "variable":
		return "var." + labels
	case "provider":
		if alias := literal(b.Body, "alias"); alias != "" {
			labels += "." + alias
		}
	}
	return b.Type + "." + labels
}

// overridden merges as Terraform does: arguments one by one, nested blocks type by type.
func overridden(base, over *hclsyntax.Body) *hclsyntax.Body {
	out := &hclsyntax.Body{Attributes: maps.Clone(base.Attributes), SrcRange: base.SrcRange}
	maps.Copy(out.Attributes, over.Attributes)
	replaces := func(b *hclsyntax.Block) int {
		return slices.IndexFunc(over.Blocks, func(o *hclsyntax.Block) bool { return nestedType(o) == nestedType(b) })
	}
	rest := slices.Clone(over.Blocks)
	for _, b := range base.Blocks {
		switch i := replaces(b); {
		case i < 0:
			out.Blocks = append(out.Blocks, b)
		case b.Type == "required_providers":
			merged := *b
			merged.Body = overridden(b.Body, over.Blocks[i].Body)
			rest[i] = &merged
		}
	}
	out.Blocks = append(out.Blocks, rest...)
	return out
}

func nestedType(b *hclsyntax.Block) string {
	if b.Type == "dynamic" && len(b.Labels) == 1 {
		return b.Labels[0]
	}
	return b.Type
}

// literal reads an argument that must be a constant.
func literal(body *hclsyntax.Body, name string) string {
	if attr := body.Attributes[name]; attr != nil {
		s, _ := primitive(constant(attr.Expr))
		return s
	}
	return ""
}

// Declares reports whether the module has a block of this name, such as module.eks or var.region.
func (m *Module) Declares(name string) bool { return m.byName[name] != nil }

// Variables lists the module's variables, and for each whether it lacks a default.
func (m *Module) Variables() map[string]bool {
	all := map[string]bool{}
	for _, b := range m.blocks {
		if b.Type == "variable" && len(b.Labels) == 1 {
			all[b.Labels[0]] = b.Body.Attributes["default"] == nil
		}
	}
	return all
}

// IsRoot reports whether the module has a backend or provider block, which only roots should.
func (m *Module) IsRoot() bool {
	return len(m.settings("backend")) > 0 || len(m.settings("cloud")) > 0 ||
		slices.ContainsFunc(m.blocks, func(b *hclsyntax.Block) bool { return b.Type == "provider" })
}

// BackendSettings returns the backend's type and its literal arguments, those of its workspaces block among them.
func (m *Module) BackendSettings() (backend string, settings map[string]string) {
	settings = map[string]string{}
	for _, b := range append(m.settings("backend"), m.settings("cloud")...) {
		backend = "remote" // a cloud block has no label
		if len(b.Labels) > 0 {
			backend = b.Labels[0]
		}
		for _, part := range append(slices.Clip(b.Body.Blocks), b) {
			for name := range part.Body.Attributes {
				settings[name] = literal(part.Body, name)
			}
		}
	}
	return backend, settings
}

// LocalSources lists the source paths of the local modules that it calls.
func (m *Module) LocalSources() []string {
	var out []string
	for _, b := range m.blocks {
		if source := literal(b.Body, "source"); b.Type == "module" && IsLocal(source) {
			out = append(out, source)
		}
	}
	return out
}

// IsLocal reports whether a module source is a path.
func IsLocal(source string) bool {
	source = strings.ReplaceAll(source, `\`, "/")
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") || source == "." || source == ".."
}

// settings returns the blocks of one type inside terraform blocks.
func (m *Module) settings(blockType string) []*hclsyntax.Block {
	var out []*hclsyntax.Block
	for _, b := range m.blocks {
		if b.Type == "terraform" {
			for _, inner := range b.Body.Blocks {
				if inner.Type == blockType {
					out = append(out, inner)
				}
			}
		}
	}
	return out
}

// Constraint returns the version constraint that the module puts on a provider.
func (m *Module) Constraint(provider string) (constraint string, at inventory.Pos) {
	for _, b := range m.settings("required_providers") {
		attr := b.Body.Attributes[provider]
		if attr == nil {
			continue
		}
		expr := attr.Expr
		if object, ok := expr.(*hclsyntax.ObjectConsExpr); ok {
			for _, item := range object.Items {
				if constant(item.KeyExpr).RawEquals(cty.StringVal("version")) {
					expr = item.ValueExpr
				}
			}
		}
		constraint, _ = primitive(constant(expr))
		return constraint, pos(expr.Range())
	}
	if b := m.byName["provider."+provider]; b != nil && b.Body.Attributes["version"] != nil {
		return literal(b.Body, "version"), pos(b.Body.Attributes["version"].Expr.Range())
	}
	return "", inventory.Pos{}
}

// LockedVersion reads a provider's version from a parsed .terraform.lock.hcl.
func (m *Module) LockedVersion(provider string) (string, inventory.Pos) {
	for _, b := range m.blocks {
		if attr := b.Body.Attributes["version"]; attr != nil && len(b.Labels) == 1 && path.Base(b.Labels[0]) == provider {
			return literal(b.Body, "version"), pos(attr.Expr.Range())
		}
	}
	return "", inventory.Pos{}
}

func pos(r hcl.Range) inventory.Pos {
	p := inventory.Pos{File: r.Filename, Line: r.Start.Line, Column: r.Start.Column}
	if r.End.Line == r.Start.Line {
		p.Width = r.End.Column - r.Start.Column
	}
	return written(p)
}

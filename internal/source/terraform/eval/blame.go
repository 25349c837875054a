package eval

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/manifest"
)

// An origin is a part of an argument's value. When a finding is made, it is
// traced back through references and functions to where it is written: at each
// step, into the operand that holds it.
type origin struct {
	site
	name hcl.Range // of the argument
	path []string  // keys from the argument down; "" for a list element
	text string    // of a scalar
	// key asks for where the last key of the path is written, not its value.
	key bool
}

func (o *origin) below(key string) *origin {
	return &origin{site: o.site, name: o.name, path: append(slices.Clip(o.path), key)}
}

func (o *origin) Inside(_ inventory.Pos, path []string, text string) inventory.Origin {
	return &origin{site: o.site, name: o.name, path: slices.Concat(o.path, path), text: text}
}

func (o *origin) KeyOrigin() inventory.Origin {
	if len(o.path) == 0 {
		return o
	}
	return &origin{site: o.site, name: o.name, path: o.path[:len(o.path)-1], text: o.path[len(o.path)-1], key: true}
}

func (o *origin) Trail() inventory.Trail {
	r := o.env.Root
	// Tracing evaluates again, with a budget of its own.
	before := r.budget
	r.blaming, r.budget = true, budget{}
	defer func() { r.blaming, r.budget = false, before }()

	t := &tracer{Root: r, key: o.key, budget: 2000}
	if len(o.path) == 0 && o.text == "" && o.name.Filename != "" {
		t.mark(o.env, o.name) // a whole collection
	} else {
		t.follow(o.site, slices.DeleteFunc(slices.Clone(o.path), func(key string) bool { return key == "" }), o.text)
	}
	trail := inventory.Trail{At: o.env.at(o.name)}
	if n := len(t.marks); n > 0 {
		trail.At = t.marks[n-1]
		if n > 1 {
			trail.Used = t.marks[0]
		}
		// Of the places in other files that pass the value on, the first says most.
		if t.marks[0].File != trail.At.File {
			trail.Via = append(trail.Via, inventory.UsedAt(t.marks[0]))
		}
	} else if len(t.inputs) > 0 {
		trail.At, t.inputs = t.inputs[0].Pos, t.inputs[1:]
	} else if o.name.Filename == "" {
		trail.At = o.env.at(o.expr.Range())
	}
	trail.Via = append(trail.Via, t.inputs...)
	return trail
}

type tracer struct {
	*Root
	key    bool
	budget int
	// marks are the user's own places that hold the value, from its use to its definition.
	marks []inventory.Pos
	// inputs are where the parts of a composed value are written.
	inputs []inventory.Step
}

func (t *tracer) mark(e *env, r hcl.Range) {
	if !e.foreign() && r.Filename != "" {
		t.marks = append(t.marks, pos(r))
	}
}

// holds reports whether the value of s contains the text, and the last key of path.
func (t *tracer) holds(s site, path []string, text string) bool {
	v := t.searchable(s.env.must(s.expr))
	has := func(want string) bool {
		return want == "" || eachText(v, func(got string) bool { return strings.Contains(got, want) })
	}
	return has(text) && (len(path) == 0 || has(path[len(path)-1]))
}

// descend follows the first operand that holds the value, preferring one that has its key too.
func (t *tracer) descend(operands []site, path []string, text string) bool {
	for _, keys := range [][]string{path, nil} {
		if text == "" && len(keys) == 0 {
			break
		}
		for _, s := range operands {
			if t.holds(s, keys, text) {
				t.follow(s, keys, text)
				return true
			}
		}
	}
	return false
}

func sites(e *env, exprs ...hclsyntax.Expression) []site {
	out := make([]site, len(exprs))
	for i, expr := range exprs {
		out[i] = site{e, expr}
	}
	return out
}

func (t *tracer) follow(s site, path []string, text string) {
	t.budget--
	if t.budget < 0 || t.unit != nil && t.terragrunt(s, path, text) {
		return
	}
	e := s.env
	var operands []site
	switch x := s.expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		operands = sites(e, x.Expression)
	case *hclsyntax.TemplateWrapExpr:
		operands = sites(e, x.Wrapped)
	case *hclsyntax.ObjectConsKeyExpr:
		if hcl.ExprAsKeyword(x.Wrapped) == "" || x.ForceNonLiteral {
			operands = sites(e, x.Wrapped)
		}
	case *hclsyntax.ObjectConsExpr:
		if t.object(e, x, path, text) {
			return
		}
	case *hclsyntax.TupleConsExpr:
		operands = sites(e, x.Exprs...)
	case *hclsyntax.ConditionalExpr:
		operands = sites(e, x.TrueResult)
		if e.must(x.Condition).RawEquals(cty.False) {
			operands = sites(e, x.FalseResult)
		}
	case *hclsyntax.IndexExpr:
		operands = sites(e, x.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		operands = sites(e, x.Source)
	case *hclsyntax.SplatExpr:
		operands = sites(e, x.Source)
	case *hclsyntax.ForExpr:
		entries, _ := e.entries(e.must(x.CollExpr)) // no entries, no operands
		for _, en := range entries {
			operands = append(operands, site{e.iteration(x, en), x.ValExpr})
			if x.KeyExpr != nil {
				operands = append(operands, site{e.iteration(x, en), x.KeyExpr})
			}
		}
	case *hclsyntax.FunctionCallExpr:
		if t.file(e, x, path, text) {
			return
		}
		operands = sites(e, x.Args...)
		if x.Name == "merge" {
			slices.Reverse(operands)
		}
	case *hclsyntax.TemplateExpr:
		if t.template(e, x, path, text) {
			return
		}
	case *hclsyntax.ScopeTraversalExpr:
		t.mark(e, x.Range())
		definitions, keys := e.definitions(x.Traversal)
		if text == "" && len(path) == 0 && len(definitions) == 1 {
			t.follow(definitions[0], keys, "")
		} else {
			t.descend(definitions, append(keys, path...), text)
		}
		return
	}
	if !t.descend(operands, path, text) {
		t.mark(e, s.expr.Range())
		t.parts(s, text)
	}
}

func (t *tracer) object(e *env, x *hclsyntax.ObjectConsExpr, path []string, text string) bool {
	var values, keys []site
	for _, item := range slices.Backward(x.Items) {
		value := site{e, item.ValueExpr}
		key, _ := e.key(item.KeyExpr)
		if i := slices.Index(path, key); i >= 0 && t.holds(value, nil, text) {
			if rest := path[i+1:]; len(rest) > 0 || text != "" {
				t.follow(value, rest, text)
			} else {
				t.mark(e, item.KeyExpr.Range())
			}
			return true
		}
		values, keys = append(values, value), append(keys, site{e, item.KeyExpr})
	}
	if t.key {
		values, keys = keys, values
	}
	return t.descend(append(values, keys...), path, text)
}

// template looks inside a string that is a document, or that holds the value in one of its parts.
func (t *tracer) template(e *env, x *hclsyntax.TemplateExpr, path []string, text string) bool {
	whole, _ := primitive(e.must(x))
	var interpolated []site
	for _, part := range x.Parts {
		if _, fixed := part.(*hclsyntax.LiteralValueExpr); !fixed {
			interpolated = append(interpolated, site{e, part})
		}
	}
	source, at := t.sources[x.SrcRange.Filename], x.SrcRange
	if whole != text && at.Start.Line != at.End.Line && at.End.Byte <= len(source) {
		exact := t.search(e, at.Filename, string(source[:at.End.Byte]), at.Start.Byte, path, text)
		if !exact && text != "" {
			t.descend(interpolated, nil, text)
		}
		return len(t.marks) > 0
	}
	return t.descend(interpolated, path, text)
}

// search marks a value in the text of a heredoc or template file, and reports whether it is written out there.
func (t *tracer) search(e *env, file, source string, from int, path []string, text string) bool {
	offset, width, exact := manifest.Search(source, from, path, text)
	// The keys lead to a policy's first statement, and the value may be in a later one or on a line of its own.
	if !exact && offset >= 0 && text != "" && len(path) == 2 && path[0] == "Statement" {
		if i := strings.Index(source[offset:], `"`+text+`"`); i >= 0 {
			offset += i + 1
			width = len(text)
			exact = true
		}
	}
	if _, claim, isKey := strings.Cut(text, ":"); !exact && (t.key && isKey || len(path) > 0) {
		// A condition key is mostly interpolated, and only its ending is written out.
		if !t.key {
			claim = path[len(path)-1]
		}
		ending := ":" + claim[strings.LastIndex(claim, ":")+1:] + `"`
		if i := strings.Index(source[from:], ending); i >= 0 {
			offset, width = from+i, len(ending)-1
		}
	}
	if offset >= 0 && !e.foreign() {
		t.marks = append(t.marks, written(manifest.PosAt(file, source, offset, width)))
	}
	return exact
}

// file follows a value into the file that file() or templatefile() reads.
func (t *tracer) file(e *env, x *hclsyntax.FunctionCallExpr, path []string, text string) bool {
	if x.Name != "file" && x.Name != "templatefile" || len(x.Args) == 0 {
		return false
	}
	name, _ := primitive(e.must(x.Args[0]))
	file := e.locate(name)
	source, err := t.opts.FS.ReadText(file)
	if err != nil {
		return false
	}
	t.mark(e, x.NameRange)
	if !t.search(e, t.opts.FS.Rel(file), string(source), 0, path, text) && text != "" {
		t.descend(sites(e, x.Args[1:]...), nil, text)
	}
	return true
}

// parts notes where the pieces of a composed scalar are written, the longest first.
func (t *tracer) parts(s site, text string) {
	type part struct {
		step inventory.Step
		size int
	}
	var parts []part
	_ = hclsyntax.VisitAll(s.expr, func(n hclsyntax.Node) hcl.Diagnostics { // the visitor reports nothing
		ref, ok := n.(*hclsyntax.ScopeTraversalExpr)
		if !ok || text == "" {
			return nil
		}
		value, ok := primitive(s.env.must(ref))
		if !ok || value == "" || !strings.Contains(value, text) && !strings.Contains(text, strings.TrimPrefix(value, "https://")) {
			return nil
		}
		inner := &tracer{Root: t.Root, budget: t.budget / 2}
		inner.follow(site{s.env, ref}, nil, value)
		if n := len(inner.marks); n > 0 && inner.marks[n-1] != pos(ref.Range()) {
			set := inventory.Step{Pos: inner.marks[n-1], Note: "part of it is set here"}
			if !s.env.foreign() {
				name, _ := referent(ref.Traversal)
				set.Note = name + " is set here"
				if strings.Contains(name, "name") {
					set.Role = inventory.Names
				}
			}
			inRoot := func(at inventory.Pos) bool {
				return filepath.ToSlash(filepath.Dir(at.File)) == t.opts.FS.Rel(t.top.Module.Dir)
			}
			i := t.passedIn(s.env, inner.marks)
			if i < 0 && s.env.Scope != t.top && s.env.file == nil {
				i = slices.IndexFunc(inner.marks, inRoot)
			}
			if i >= 0 && !s.env.foreign() {
				parts = append(parts, part{inventory.Step{Pos: inner.marks[i], Note: "it is passed in here", Argument: value}, len(value)})
			}
			parts = append(parts, part{set, len(value)})
		}
		for _, step := range inner.inputs {
			parts = append(parts, part{step: step})
		}
		return nil
	})
	slices.SortStableFunc(parts, func(a, b part) int { return b.size - a.size })
	for _, p := range parts {
		t.inputs = append(t.inputs, p.step)
	}
}

// documentTypes are the data sources whose results are only their arguments, rearranged.
var documentTypes = []string{"data.aws_iam_policy_document", "data.template_file"}

// definitions returns the expressions that a reference reads, and the keys that it takes from them.
// A managed resource's arguments are not followed: they are that resource's own to get right.
func (e *env) definitions(t hcl.Traversal) (out []site, keys []string) {
	name, rest := referent(t)
	kind, short, _ := strings.Cut(name, ".")
	switch b := e.binding(t.RootName()); {
	case b != nil:
		out = []site{b.source}
		if short != "key" && short != "value" {
			rest = t[1:]
		}
	case e.home(name) != e:
		return e.home(name).definitions(t)
	case kind == "var" && e.file == nil:
		out = []site{e.definition(short, e.declared(short))}
	case kind == "local" && e.Module.locals[short] != nil:
		out = []site{{e.env, e.Module.locals[short].Expr}}
	case e.Module.Declares(name):
		for _, instance := range e.group(name).instances {
			if instance.child != nil && len(rest) > 0 {
				output, _ := primitive(stepKey(rest[len(rest)-1]))
				first, _ := primitive(stepKey(rest[0]))
				out = append(out, instance.child.output(first), instance.child.output(output))
			} else if slices.Contains(documentTypes, instance.Type) {
				out = append(out, instance.expressions()...)
			}
		}
		rest = nil
	}
	for _, step := range rest {
		if key := stepKey(step); isString(key) {
			keys = append(keys, key.AsString())
		}
	}
	return slices.DeleteFunc(out, func(s site) bool { return s.expr == nil }), keys
}

// expressions lists every argument of a block and of the blocks in it.
func (b *Block) expressions() []site {
	var out []site
	for _, name := range b.arguments() {
		if attr := b.body.Attributes[name]; attr != nil {
			out = append(out, site{b.env, attr.Expr})
		}
		for _, inner := range b.blocks(name) {
			out = append(out, inner.expressions()...)
		}
	}
	return out
}

// Duplicates lists keys written twice in one object of an argument, or of the locals and variables that it reads.
func (b *Block) Duplicates(name string) []inventory.Duplicate {
	var out []inventory.Duplicate
	seen := map[hclsyntax.Expression]bool{}
	var search func(site)
	search = func(s site) {
		if seen[s.expr] {
			return
		}
		seen[s.expr] = true
		_ = hclsyntax.VisitAll(s.expr, func(n hclsyntax.Node) hcl.Diagnostics { // the visitor reports nothing
			switch x := n.(type) {
			case *hclsyntax.ScopeTraversalExpr:
				if root := x.Traversal.RootName(); root == "local" || root == "var" {
					definitions, _ := s.env.definitions(x.Traversal)
					for _, d := range definitions {
						search(d)
					}
				}
			case *hclsyntax.ObjectConsExpr:
				first := map[string]hcl.Range{}
				for _, item := range x.Items {
					key, err := s.env.key(item.KeyExpr)
					if at, again := first[key]; again && err == nil {
						out = append(out, inventory.Duplicate{Key: key, First: s.env.at(at), Last: s.env.at(item.KeyExpr.Range()), Sure: true})
					}
					first[key] = item.KeyExpr.Range()
				}
			}
			return nil
		})
	}
	if attr := b.body.Attributes[name]; attr != nil {
		// Keys inside for expressions are evaluated without their variables, which must not be reported.
		b.env.blaming = true
		search(site{b.env, attr.Expr})
		b.env.blaming = false
	}
	return out
}

package eval

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A group is the instances of one resource or module block.
type group struct {
	instances []*Block
	value     cty.Value
}

func (s *Scope) group(name string) *group {
	if g := s.groups[name]; g != nil {
		return g
	}
	def := s.Module.byName[name]
	g := &group{}
	g.value = s.once(name, def.DefRange(), func() cty.Value {
		v := s.instantiate(g, name, def)
		g.value, s.groups[name] = v, g
		return v
	})
	return g
}

// instantiate applies count or for_each. An unknown one gives one instance that may exist.
func (s *Scope) instantiate(g *group, name string, def *hclsyntax.Block) cty.Value {
	add := func(e *env, suffix, when string) cty.Value {
		if !s.spend(stepsPerInstance + len(suffix)/bytesPerStep) {
			return cty.StringVal(sym.Anything)
		}
		b := &Block{env: e, body: def.Body, def: def.DefRange(), address: s.prefix + name + suffix, Type: resourceType(def), declaration: def}
		if s.call != nil {
			b.when = slices.Clip(s.call.when)
		}
		b.unsure = when != ""
		if b.unsure {
			b.when = append(b.when, when)
		}
		b.resource = b
		g.instances = append(g.instances, b)
		if def.Type == "module" {
			b.child = s.enter(b)
			return objectVal(b.child)
		}
		return objectVal(b)
	}
	count, forEach := def.Body.Attributes["count"], def.Body.Attributes["for_each"]
	switch {
	case count != nil:
		var items []cty.Value
		for _, en := range s.counted(count.Expr) {
			index, _ := primitive(en.key)
			inner := s.env.with("count", cty.ObjectVal(map[string]cty.Value{"index": en.key}), site{})
			items = append(items, add(inner, "["+index+"]", en.when))
		}
		return cty.TupleVal(items)
	case forEach != nil:
		attrs := map[string]cty.Value{}
		for _, en := range s.env.keyed(forEach.Expr, true) {
			key, _ := primitive(en.key)
			attrs[key] = add(s.env.with("each", en.pair(), site{s.env, forEach.Expr}), "["+strconv.Quote(key)+"]", en.when)
		}
		return cty.ObjectVal(attrs)
	}
	return add(s.env, "", "")
}

func (en entry) pair() cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"key": en.key, "value": en.value})
}

func (s *Scope) counted(expr hclsyntax.Expression) []entry {
	v := s.env.must(expr)
	if text, _ := primitive(v); s.spend(numberCost(text)) && !s.symbolic(v) {
		n, err := convert.Convert(v, cty.Number)
		if err == nil && !n.IsNull() {
			if count, _ := n.AsBigFloat().Int64(); count >= 0 && count <= maxInstances {
				out := make([]entry, count)
				for i := range out {
					out[i].key = cty.NumberIntVal(int64(i))
				}
				return out
			}
		}
		v = s.env.failed(expr, fmt.Errorf("count is not a number from 0 to %d", maxInstances))
	}
	when, _ := primitive(v)
	if _, onOff := expr.(*hclsyntax.ConditionalExpr); onOff {
		return []entry{{key: cty.Zero, when: when}}
	}
	return []entry{{key: s.derive("count.index", sym.Symbol{Many: true, Label: "count.index"}, v), when: when}}
}

// keyed lists the entries of a for_each. For a resource, a sequence is a set of keys.
func (e *env) keyed(expr hclsyntax.Expression, resource bool) []entry {
	v := e.must(expr)
	entries, err := e.entries(v)
	if err == nil && len(entries) > maxInstances {
		err = fmt.Errorf("for_each has more than %d entries", maxInstances)
	}
	if v.IsNull() || e.exhausted() {
		return nil
	}
	if err != nil {
		entries, _ = e.entries(e.failed(expr, err)) // a symbol always has entries
		return entries
	}
	for i, en := range entries {
		if _, ok := primitive(en.value); ok && resource && isSequence(v) {
			entries[i].key = en.value
		}
	}
	return entries
}

// metaArguments are the arguments of a module block that are not its inputs.
var metaArguments = []string{"source", "version", "count", "for_each", "providers", "depends_on"}

// enter makes the scope of one module instance.
func (s *Scope) enter(call *Block) *Scope {
	inputs := slices.DeleteFunc(slices.Sorted(maps.Keys(call.body.Attributes)), func(name string) bool { return slices.Contains(metaArguments, name) })
	key := strings.TrimPrefix(s.key+"."+strings.Join(call.declaration.Labels, "."), ".")
	found := s.opts.Resolve(Call{Dir: s.Module.Dir, Key: key, Source: call.Text("source"), Version: call.Text("version"), Inputs: inputs})
	depth := 0
	for outer := s; found.Module != nil; outer = outer.call.env.Scope {
		depth++
		if outer.Module == found.Module || depth > maxDepth {
			found = Resolution{Reason: "it calls itself, or modules nest more than " + strconv.Itoa(maxDepth) + " deep"}
		}
		if outer.call == nil {
			break
		}
	}
	s.modules++
	if s.modules > maxModules {
		found = Resolution{Reason: "the root has more than " + strconv.Itoa(maxModules) + " module instances"}
	}
	child := s.newScope(found.Module, call)
	child.prefix = call.address + "."
	child.key = key
	child.preset = found.Preset
	child.doubt = s.doubt
	child.source, child.versions = found.Source, found.Versions
	if found.Doubt != "" {
		child.doubt = call.Address() + " " + found.Doubt
	}
	child.grants = found.Grants
	if found.Unread != "" {
		child.doubt = call.Address() + " " + found.Unread + " (add --download, or run terraform init)"
		found.Reason = "it " + found.Unread + "; add --download, or run terraform init"
	}
	if found.Reason != "" {
		what := s.prefix + blockName(call.declaration)
		gap := inventory.Gap{What: what, Reason: found.Reason, Origin: s.at(call.def), Inputs: func() []string {
			var texts []string
			for _, instance := range s.group(blockName(call.declaration)).instances {
				texts = append(texts, instance.texts(inputs)...)
			}
			return texts
		}}
		if !found.Harmless && found.Module == nil {
			gap.Hides = inventory.HidesCloud | inventory.HidesObjects
		} else if found.Unread != "" {
			gap.Hides = inventory.HidesCloud
		}
		s.gap(gap)
	}
	return child
}

// UnreadGrants lists the inputs that are on or filled in the call of the block's built-in model, and add permissions that it leaves out.
func (b *Block) UnreadGrants() []string {
	return slices.DeleteFunc(slices.Clone(b.env.grants), func(input string) bool {
		n := b.env.call.Arg(input)
		return len(n.Items) == 0 && n.Open == "" && (n.Text == "" || n.Text == "false")
	})
}

// texts returns every string in the named arguments, and in the resources that they pass whole.
func (b *Block) texts(names []string) []string {
	blaming := b.env.blaming
	b.env.blaming = true
	defer func() { b.env.blaming = blaming }()
	var out []string
	for _, name := range names {
		eachText(b.env.plain(b.argument(name)), func(text string) bool {
			out = append(out, text)
			return false
		})
	}
	return out
}

// Disabled describes a block that has no instances, or returns nil if it has some.
func (d Declaration) Disabled() *inventory.Disabled {
	if len(d.Instances()) > 0 {
		return nil
	}
	s := d.scope
	b := &Block{env: s.env, def: d.block.DefRange(), address: s.prefix + blockName(d.block)}
	off := &inventory.Disabled{Meta: b.Meta(), Type: d.Type}
	off.Gates = s.gates(d.block.Body)
	var search func(hclsyntax.Expression, int)
	searched := map[hclsyntax.Expression]bool{}
	search = func(expr hclsyntax.Expression, depth int) {
		if searched[expr] {
			return
		}
		searched[expr] = true
		for _, t := range expr.Variables() {
			name, _ := referent(t)
			switch kind, short, _ := strings.Cut(name, "."); {
			case kind == "local" && s.Module.locals[short] != nil && depth < maxDepth:
				search(s.Module.locals[short].Expr, depth+1)
			case kind == "var" && s.env.must(&hclsyntax.ScopeTraversalExpr{Traversal: t[:2]}).RawEquals(cty.False):
				ref := &hclsyntax.ScopeTraversalExpr{Traversal: t[:2], SrcRange: t.SourceRange()}
				value := inventory.Text("false", &origin{site: site{s.env, ref}, text: "false"})
				if s.given(short, s.declared(short)).expr == nil {
					value.Set = sym.No
				}
				off.Switches = append(off.Switches, inventory.Switch{Setting: short, Value: value, ByDefault: s.isDefault(short)})
			}
		}
	}
	for _, name := range []string{"count", "for_each"} {
		if attr := d.block.Body.Attributes[name]; attr != nil {
			search(attr.Expr, 0)
		}
	}
	for _, attr := range d.block.Body.Attributes {
		for _, t := range attr.Expr.Variables() {
			name, _ := referent(t)
			off.Refers = append(off.Refers, s.prefix+name)
		}
	}
	return off
}

// isDefault reports whether nothing sets the root's variable of this name.
func (s *Scope) isDefault(name string) bool {
	top := s.env.top
	return top.Module.Declares("var."+name) && top.given(name, top.declared(name)).expr == nil
}

package eval

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/sym"
)

// This file finds the inputs that would give a block an instance, and evaluates a root as if they were given.

// An Input is a variable that a module's user can set, or a key inside one.
type Input struct {
	// Call names the module call that leaves it out, and is "" for a variable of the root.
	Call, Variable string
	// Keys lead into the variable, with dots.
	Keys string
}

func (in Input) String() string { return strings.TrimSuffix(in.Variable+"."+in.Keys, ".") }

// A Supposition is what a root is read with beside its real inputs.
type Supposition struct {
	// On are taken to be true.
	On []Input
	// Filled picks the variables with an empty default that are taken to have some value. It may be nil.
	Filled func(Input) bool
	// Example is set when the root only shows how to call a module, so that the inputs which it leaves out are the user's too.
	Example bool
}

// input names a variable of this scope, if a user can set it.
func (s *Scope) input(variable string, keys []string) (Input, bool) {
	isShown := s.opts.Suppose.Example && s.call != nil && s.call.env.Scope == s.top && !s.foreign()
	return Input{Call: s.key, Variable: variable, Keys: strings.Join(keys, ".")}, s == s.top || isShown
}

// supposed lays the supposition over a variable's value.
func (s *Scope) supposed(name string, d declaredVariable, v cty.Value) cty.Value {
	suppose := s.opts.Suppose
	if len(suppose.On) == 0 {
		return v
	}
	own, settable := s.input(name, nil)
	if !settable {
		return v
	}
	for _, in := range suppose.On {
		if in.Call == own.Call && in.Variable == name {
			v = withTrue(v, strings.FieldsFunc(in.Keys, func(r rune) bool { return r == '.' }))
		}
	}
	if suppose.Filled != nil && isBlank(v, d.ty) && s.given(name, d).expr == nil && suppose.Filled(own) {
		return s.unset(name, d.ty)
	}
	return v
}

// orSupposed stands in for a key that a variable's default lacks, and that whoever switches a feature on must give.
func (e *env) orSupposed(expr hclsyntax.Expression, v cty.Value, err error) (cty.Value, error) {
	if err == nil || e.trying > 0 || len(e.opts.Suppose.On) == 0 {
		return v, err
	}
	whole, keys := selection(site{e, expr})
	if !whole.isReference() {
		return v, err
	}
	name, _ := referent(whole.expr.(*hclsyntax.ScopeTraversalExpr).Traversal)
	short, isVariable := strings.CutPrefix(name, "var.")
	if in, settable := e.input(short, keys); isVariable && settable && e.given(short, e.declared(short)).expr == nil {
		return e.symbol(e.prefix+"var."+in.String(), sym.Symbol{Filled: true, Needs: "a value for " + e.prefix + "var." + in.String()}), nil
	}
	return v, err
}

func isBlank(v cty.Value, ty cty.Type) bool {
	if v.IsNull() {
		return ty == cty.String
	}
	return isString(v) && v.AsString() == "" || isSequence(v) && v.LengthInt() == 0
}

func withTrue(v cty.Value, keys []string) cty.Value {
	if len(keys) == 0 {
		return cty.True
	}
	attrs := map[string]cty.Value{}
	if isMap(v) {
		maps.Copy(attrs, v.AsValueMap())
	}
	inner, found := attrs[keys[0]]
	if !found {
		inner = null
	}
	attrs[keys[0]] = withTrue(inner, keys[1:])
	return cty.ObjectVal(attrs)
}

// HasRead reports whether the evaluation so far has used a variable.
func (r *Root) HasRead(in Input) (read bool) {
	r.top.Walk(func(s *Scope) { read = read || s.key == in.Call && s.memos["var."+in.Variable] != nil })
	return read
}

// Calls lists the scope's module blocks. Each one's Type is "module " and its source.
func (s *Scope) Calls() (all []Declaration) {
	for _, b := range s.Module.blocks {
		if b.Type == "module" {
			all = append(all, Declaration{"module " + literal(b.Body, "source"), s, b})
		}
	}
	return all
}

// Address is the block's, without an index. Inside a foreign module it is that of the module call.
func (d Declaration) Address() string {
	return (&Block{env: d.scope.env, address: d.scope.prefix + blockName(d.block)}).Address()
}

// Foreign reports whether the block is in a module that the user does not edit.
func (d Declaration) Foreign() bool { return d.scope.foreign() }

// IsCounted reports whether the block has a count or for_each.
func (d Declaration) IsCounted() bool {
	return d.block.Body.Attributes["count"] != nil || d.block.Body.Attributes["for_each"] != nil
}

// FileMatches searches the file that holds the block.
func (d Declaration) FileMatches(pattern *regexp.Regexp) bool {
	return pattern.Match(d.scope.Module.sources[d.block.TypeRange.Filename])
}

// Matches searches the module's files.
func (m *Module) Matches(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.sources)), pattern.Match)
}

// Switches lists the inputs that a block's count or for_each needs to be true, and that are false only by default.
// possible is false if one that it needs is written as false, or something that is on keeps it off.
func (d Declaration) Switches() (inputs []Input, possible bool) {
	// Parts of expressions are evaluated out of their place, which must not be reported.
	r := d.scope.Root
	before, blaming := r.budget, r.blaming
	r.blaming = true
	defer func() { r.budget, r.blaming = before, blaming }()
	f := &switchFinder{}
	for _, name := range []string{"count", "for_each"} {
		if attr := d.block.Body.Attributes[name]; attr != nil && !f.need(site{d.scope.env, attr.Expr}) {
			return nil, false
		}
	}
	return f.found, true
}

type switchFinder struct {
	found []Input
	steps int
}

// need finds what would make an expression true, or not empty. It returns false if something keeps it off on purpose.
// It may find too little, which a reading with those switches on then shows.
func (f *switchFinder) need(s site) bool {
	f.steps++
	if f.steps > maxGateSteps {
		return false
	}
	all := func(exprs ...hclsyntax.Expression) bool {
		return !slices.ContainsFunc(exprs, func(expr hclsyntax.Expression) bool { return expr != nil && !f.need(site{s.env, expr}) })
	}
	v := s.env.must(s.expr)
	if v.RawEquals(cty.True) {
		return true
	}
	if whole, keys := selection(s); len(keys) > 0 || whole.isReference() {
		if v.RawEquals(cty.False) {
			return f.value(whole, keys)
		}
		if len(keys) == 0 {
			from, _ := whole.env.definitions(whole.expr.(*hclsyntax.ScopeTraversalExpr).Traversal)
			return len(from) != 1 || f.need(from[0])
		}
		return true
	}
	switch x := s.expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return !v.RawEquals(cty.False)
	case *hclsyntax.ParenthesesExpr:
		return all(x.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return all(x.Wrapped)
	case *hclsyntax.ConditionalExpr:
		return all(x.Condition, x.TrueResult)
	case *hclsyntax.ForExpr:
		return all(x.CollExpr, x.CondExpr)
	case *hclsyntax.FunctionCallExpr:
		return all(x.Args...)
	case *hclsyntax.UnaryOpExpr:
		return !v.RawEquals(cty.False) // it is off because something else is on
	case *hclsyntax.BinaryOpExpr:
		switch {
		case x.Op == hclsyntax.OpLogicalAnd:
			return all(x.LHS, x.RHS)
		case x.Op == hclsyntax.OpLogicalOr:
			n := len(f.found)
			if all(x.LHS) && len(f.found) > n {
				return true
			}
			f.found = f.found[:n]
			return all(x.RHS)
		case x.Op == hclsyntax.OpEqual && s.env.must(x.RHS).RawEquals(cty.True):
			return all(x.LHS)
		}
	}
	return true
}

func (s site) isReference() bool {
	x, ok := s.expr.(*hclsyntax.ScopeTraversalExpr)
	return ok && (x.Traversal.RootName() == "var" || x.Traversal.RootName() == "local") && s.env.binding(x.Traversal.RootName()) == nil
}

// selection takes apart a.b, a["b"], lookup(a, "b", x) and try(a.b, x).
func selection(s site) (whole site, keys []string) {
	along := func(from hclsyntax.Expression, steps ...cty.Value) (site, []string) {
		inner, path := selection(site{s.env, from})
		for _, step := range steps {
			key, _ := primitive(step)
			path = append(path, key)
		}
		return inner, path
	}
	keysOf := func(t hcl.Traversal) (steps []cty.Value) {
		for _, step := range t {
			steps = append(steps, stepKey(step))
		}
		return steps
	}
	switch x := s.expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		if len(x.Traversal) > 2 && s.isReference() {
			return along(&hclsyntax.ScopeTraversalExpr{Traversal: x.Traversal[:2], SrcRange: x.SrcRange}, keysOf(x.Traversal[2:])...)
		}
	case *hclsyntax.RelativeTraversalExpr:
		return along(x.Source, keysOf(x.Traversal)...)
	case *hclsyntax.IndexExpr:
		return along(x.Collection, s.env.must(x.Key))
	case *hclsyntax.FunctionCallExpr:
		if x.Name == "lookup" && len(x.Args) > 1 {
			return along(x.Args[0], s.env.must(x.Args[1]))
		}
		if x.Name == "try" && len(x.Args) > 0 {
			return along(x.Args[0])
		}
	}
	return s, nil
}

// value finds the input that decides a part of a value, which is false or absent.
func (f *switchFinder) value(s site, keys []string) bool {
	f.steps++
	if f.steps > maxGateSteps {
		return false
	}
	s, outer := selection(s)
	keys = slices.Concat(outer, keys)
	if s.isReference() {
		return f.referred(s, keys)
	}
	if len(keys) == 0 {
		return f.need(s)
	}
	switch x := s.expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		for _, item := range slices.Backward(x.Items) {
			if key, _ := s.env.key(item.KeyExpr); key == keys[0] {
				return f.value(site{s.env, item.ValueExpr}, keys[1:])
			}
		}
	case *hclsyntax.FunctionCallExpr:
		if x.Name != "merge" {
			break
		}
		// An argument can replace the key only if none after it has it.
		for _, arg := range slices.Backward(x.Args) {
			from := site{s.env, arg}
			if f.value(from, keys) {
				return true
			}
			if from.has(keys) {
				break
			}
		}
	}
	return false
}

func (f *switchFinder) referred(s site, keys []string) bool {
	name, _ := referent(s.expr.(*hclsyntax.ScopeTraversalExpr).Traversal)
	e := s.env
	kind, short, _ := strings.Cut(name, ".")
	if kind == "local" {
		return e.Module.locals[short] != nil && f.value(site{e.env, e.Module.locals[short].Expr}, keys)
	}
	if given := e.given(short, e.declared(short)); given.expr != nil {
		if f.value(given, keys) {
			return true
		}
		if given.has(keys) {
			return false
		}
	}
	in, settable := e.input(short, keys)
	if !settable || !e.Module.Declares(name) || slices.ContainsFunc(keys, func(key string) bool { return key == "" || strings.Contains(key, ".") }) {
		return false
	}
	if !slices.Contains(f.found, in) {
		f.found = append(f.found, in)
	}
	return true
}

// has reports whether a value may have a part.
func (s site) has(keys []string) bool {
	v := s.env.must(s.expr)
	for _, key := range keys {
		if !isMap(v) {
			return !v.IsNull()
		}
		var found sym.Tri
		if v, found = s.env.lookup(v, key); found == sym.No {
			return false
		}
	}
	return true
}

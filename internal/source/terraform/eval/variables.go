package eval

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// An Assignment gives a root variable a value.
type Assignment struct {
	Name string
	// Raw is the text of a --var flag or TF_VAR_ variable, which the variable's type says how to read.
	Raw  string
	expr hclsyntax.Expression
	text []byte // of the file that holds expr
}

// ParseVariables reads a .tfvars or .tfvars.json file.
func ParseVariables(f File) ([]Assignment, *FileError) {
	var body *hclsyntax.Body
	var diags hcl.Diagnostics
	if strings.HasSuffix(strings.ToLower(f.Name), ".json") {
		var expr hcl.Expression
		if expr, diags = parseJSONExpression(f); !diags.HasErrors() {
			body = jsonBody(expr, nil, "tfvars")
		}
	} else {
		body, diags = parseNative(f)
	}
	if diags.HasErrors() {
		err := fileError(f.Name, diags)
		return nil, &err
	}
	var out []Assignment
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		out = append(out, Assignment{Name: name, expr: body.Attributes[name].Expr, text: f.Text})
	}
	return out, nil
}

// Assignments makes one of each entry of a map. A value is then blamed on its entry.
func Assignments(n *inventory.Node) (all []Assignment) {
	for _, entry := range n.Items {
		all = append(all, Assignment{Name: entry.Key, expr: nodeExpression(entry)})
	}
	return all
}

func nodeExpression(n *inventory.Node) hclsyntax.Expression {
	p := inventory.Locate(n.Origin).At
	at := hcl.Range{Filename: p.File, Start: hcl.Pos{Line: p.Line, Column: p.Column}, End: hcl.Pos{Line: p.Line, Column: p.Column + p.Width}}
	value := cty.StringVal(n.Text)
	switch n.Kind {
	case inventory.Map:
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, item := range n.Items {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: lit(cty.StringVal(item.Key)), ValueExpr: nodeExpression(item)})
		}
		return object
	case inventory.List:
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, item := range n.Items {
			tuple.Exprs = append(tuple.Exprs, nodeExpression(item))
		}
		return tuple
	case inventory.Absent, inventory.Null:
		value = null
	case inventory.Bool:
		value = cty.BoolVal(n.Text == "true")
	case inventory.Number:
		if number, err := cty.ParseNumberVal(n.Text); err == nil {
			value = number
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}
}

// given returns the expression that a caller, a file or a flag gives a variable.
func (s *Scope) given(name string, d declaredVariable) site {
	if !s.isRoot() {
		if attr := s.call.body.Attributes[name]; attr != nil {
			return site{s.call.env, attr.Expr}
		}
		return site{}
	}
	for _, a := range slices.Backward(s.opts.Variables) {
		switch in, isInput := a.expr.(*input); {
		case a.Name != name:
			continue
		case isInput:
			return site{s.top.env, s.received(name, in, d)}
		case a.expr != nil:
			s.sources[a.expr.Range().Filename] = a.text
			return site{s.top.env, a.expr}
		case d.takesExpression:
			if expr := parseFlag(a.Raw); expr != nil {
				return site{s.env, expr}
			}
		}
		return site{s.env, lit(cty.StringVal(a.Raw))}
	}
	if v, ok := s.opts.State.variable(name); ok {
		return site{s.env, lit(v)}
	}
	return site{}
}

// parseFlag reads the value of a flag as an expression. It returns nil for one that Terraform would refuse.
func parseFlag(raw string) hclsyntax.Expression {
	if checkNesting(File{Text: []byte(raw)}) != nil {
		return nil
	}
	expr, diags := hclsyntax.ParseExpression([]byte(raw), "", hcl.InitialPos)
	if diags.HasErrors() || len(expr.Variables()) > 0 {
		return nil
	}
	return expr
}

// A declaredVariable is a variable block. One that is missing has no type and no default.
type declaredVariable struct {
	ty       cty.Type
	defaults *typeexpr.Defaults
	fallback hclsyntax.Expression
	body     *hclsyntax.Body
	// takesExpression is set when --var and TF_VAR_ give HCL and not text: for any written type but a primitive one.
	takesExpression bool
}

func (s *Scope) declared(name string) declaredVariable {
	d := declaredVariable{ty: cty.DynamicPseudoType, body: &hclsyntax.Body{}}
	if b := s.Module.byName["var."+name]; b != nil {
		d.body = b.Body
	}
	if attr := d.body.Attributes["type"]; attr != nil && isBounded(attr.Expr) {
		if ty, defaults, diags := typeexpr.TypeConstraintWithDefaults(attr.Expr); !diags.HasErrors() {
			d.ty, d.defaults = ty, defaults
		}
		// Terraform 0.11 quoted its types.
		d.takesExpression = !d.ty.IsPrimitiveType() && literal(d.body, "type") != "string"
	}
	if attr := d.body.Attributes["default"]; attr != nil && (!s.isRoot() || s.unsettled(name) == "") {
		d.fallback = attr.Expr
	}
	return d
}

// unsettled is the input that may replace a root variable's default, or "".
func (s *Scope) unsettled(name string) string {
	return cmp.Or(s.opts.Unsettled[name], s.opts.OpenVariables)
}

// definition returns the expression that a variable takes its value from.
func (s *Scope) definition(name string, d declaredVariable) site {
	from := s.given(name, d)
	if d.fallback != nil && (from.expr == nil || literal(d.body, "nullable") == "false" && from.env.must(from.expr).IsNull()) {
		return site{s.env, d.fallback}
	}
	return from
}

func (s *Scope) variable(name string) cty.Value {
	if v, ok := s.preset[name]; ok {
		return v
	}
	var at hcl.Range
	if b := s.Module.byName["var."+name]; b != nil {
		at = b.DefRange()
	}
	return s.once("var."+name, at, func() cty.Value {
		d := s.declared(name)
		from := s.definition(name, d)
		if from.expr == nil {
			return s.unset(name, d.ty)
		}
		v, err := s.convert(from.env.must(from.expr), d.ty, d.defaults)
		if err != nil {
			return from.env.failed(from.expr, fmt.Errorf("it does not fit the type of var.%s", name))
		}
		if isSensitive(d.body) {
			s.hide(v, "var."+name)
		}
		return s.supposed(name, d, v)
	})
}

// unset is a variable with no value. Whoever applies must give it one, so it is taken to be neither null nor empty.
func (s *Scope) unset(name string, ty cty.Type) cty.Value {
	symbol := sym.Symbol{Text: ty == cty.String, Filled: true, Needs: "a value for " + s.prefix + "var." + name}
	if s.isRoot() {
		symbol.Alias = "var." + name
		symbol.Needs += " (--var or --var-file)"
		if needs := s.unsettled(name); needs != "" {
			symbol.Needs, symbol.Filled = needs, false
		}
	}
	return s.symbol(s.prefix+"var."+name, symbol)
}

var errType = errors.New("wrong type")

// convert is Terraform's type conversion, except that symbols and lazy objects fit every type.
func (r *Root) convert(v cty.Value, ty cty.Type, defaults *typeexpr.Defaults) (cty.Value, error) {
	if ty == cty.DynamicPseudoType || v.IsNull() || r.bare(v) != nil || asObject(v) != nil {
		return v, nil
	}
	if ty.IsPrimitiveType() {
		if isString(v) && r.symbolic(v) {
			return v, nil
		}
		if ty == cty.Number && isString(v) && !r.spend(numberCost(v.AsString())) {
			return null, errTooLarge
		}
		return convert.Convert(v, ty)
	}
	child := func(key string) *typeexpr.Defaults {
		if defaults == nil {
			return nil
		}
		return defaults.Children[key]
	}
	var err error
	switch {
	case ty.IsObjectType() && isMap(v):
		attrs := map[string]cty.Value{}
		for name, attrType := range ty.AttributeTypes() {
			item, found := r.lookup(v, name)
			if found == sym.No && !ty.AttributeOptional(name) {
				return null, errType
			}
			if item.IsNull() && defaults != nil && defaults.DefaultValues[name] != cty.NilVal {
				item = defaults.DefaultValues[name]
				if !r.pay(item) {
					return null, errTooLarge
				}
			}
			if attrs[name], err = r.convert(item, attrType, child(name)); err != nil {
				return null, err
			}
		}
		v = cty.ObjectVal(attrs)
	case ty.IsMapType() && isMap(v):
		attrs := map[string]cty.Value{}
		for key, item := range v.Elements() {
			if attrs[key.AsString()], err = r.convert(item, ty.ElementType(), child("")); err != nil {
				return null, err
			}
		}
		v = cty.ObjectVal(attrs)
	case (ty.IsListType() || ty.IsSetType()) && isSequence(v):
		items := v.AsValueSlice()
		for i := range items {
			if items[i], err = r.convert(items[i], ty.ElementType(), child("")); err != nil {
				return null, err
			}
		}
		v = cty.TupleVal(items)
	case !ty.IsTupleType():
		return null, errType
	}
	if ty.IsCollectionType() {
		v = uniform(v)
		if !v.Type().IsCollectionType() && !r.spend(unifyCost(v)) {
			return null, errTooLarge
		}
	}
	// With symbols in place of collections the elements' types differ, and it stays a tuple or object.
	if typed, err := convert.Convert(v, ty); err == nil && typed.IsWhollyKnown() {
		return typed, nil
	}
	return v, nil
}

package eval

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/sym"
)

// This file walks HCL's syntax tree. Where no symbol is involved the work goes
// to HCL's own operations; what is here is the guards for what would take a
// symbol for text and lie.

var errNotBool = errors.New("a condition is not true or false")

// An env is a module instance and the names bound around an expression.
type env struct {
	*Scope
	outer *env
	name  string
	value cty.Value
	// source is the expression that the value was drawn from, for blame.
	source site
	// item is set instead of name for the element of a splat.
	item *hclsyntax.AnonSymbolExpr
}

// A site is an expression in its surroundings.
type site struct {
	env  *env
	expr hclsyntax.Expression
}

func (e *env) with(name string, value cty.Value, source site) *env {
	return &env{Scope: e.Scope, outer: e, name: name, value: value, source: source}
}

func (e *env) binding(name string) *env {
	for ; e != nil; e = e.outer {
		if e.name == name {
			return e
		}
	}
	return nil
}

func stock(v cty.Value, diags hcl.Diagnostics) (cty.Value, error) {
	if diags.HasErrors() {
		return null, errors.New(describe(diags[0]))
	}
	if !v.IsWhollyKnown() {
		return null, errors.New("the result has no definite type")
	}
	return v, nil
}

func lit(v cty.Value) hclsyntax.Expression { return &hclsyntax.LiteralValueExpr{Val: v} }

func (e *env) eval(expr hclsyntax.Expression) (cty.Value, error) {
	defer e.ascend()
	if !e.descend() {
		return null, errTooLarge
	}
	switch x := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if x.Val.Type() == cty.Number && !e.pay(x.Val) {
			return null, errTooLarge
		}
		return x.Val, nil
	case *input:
		return x.Val, nil
	case *hclsyntax.ParenthesesExpr:
		return e.eval(x.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return e.eval(x.Wrapped)
	case *hclsyntax.TemplateExpr:
		parts, err := e.evalAll(x.Parts)
		if err != nil {
			return null, err
		}
		return e.concatenate(parts)
	case *hclsyntax.TemplateJoinExpr:
		parts, err := e.eval(x.Tuple)
		if err != nil || e.open(parts) {
			return e.unknown("join", parts), err
		}
		return e.concatenate(parts.AsValueSlice())
	case *hclsyntax.TupleConsExpr:
		return e.tupleCons(x)
	case *hclsyntax.ObjectConsExpr:
		return e.objectCons(x)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(x.Wrapped); name != "" && !x.ForceNonLiteral {
			return cty.StringVal(name), nil
		}
		return e.eval(x.Wrapped)
	case *hclsyntax.ScopeTraversalExpr:
		v, rest := e.reference(x.Traversal)
		v, err := e.traverse(v, rest)
		return e.orSupposed(x, v, err)
	case *hclsyntax.RelativeTraversalExpr:
		v, err := e.eval(x.Source)
		if err != nil {
			return null, err
		}
		return e.traverse(v, x.Traversal)
	case *hclsyntax.IndexExpr:
		v, err := e.indexExpr(x)
		return e.orSupposed(x, v, err)
	case *hclsyntax.SplatExpr:
		return e.splat(x)
	case *hclsyntax.AnonSymbolExpr:
		for b := e; b != nil; b = b.outer {
			if b.item == x {
				return b.value, nil
			}
		}
	case *hclsyntax.ConditionalExpr:
		return e.conditional(x)
	case *hclsyntax.UnaryOpExpr:
		v, err := e.eval(x.Val)
		if err != nil || e.symbolic(v) {
			return e.unknown(operators[x.Op], v), err
		}
		return e.operate(operators[x.Op], &hclsyntax.UnaryOpExpr{Op: x.Op, Val: lit(v)}, v)
	case *hclsyntax.BinaryOpExpr:
		return e.binary(x)
	case *hclsyntax.ForExpr:
		return e.forExpr(x)
	case *hclsyntax.FunctionCallExpr:
		return e.callFunction(x)
	}
	return null, fmt.Errorf("an expression of type %T is not supported", expr)
}

func (e *env) evalAll(exprs []hclsyntax.Expression) ([]cty.Value, error) {
	values := make([]cty.Value, len(exprs))
	for i, expr := range exprs {
		var err error
		if values[i], err = e.eval(expr); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (r *Root) concatenate(parts []cty.Value) (cty.Value, error) {
	var b strings.Builder
	for _, part := range parts {
		text, ok := primitive(part)
		if !ok {
			return null, errors.New("a template holds a value that is null or not text")
		}
		if !r.spend(len(text) / bytesPerStep) {
			return null, errTooLarge
		}
		b.WriteString(text)
	}
	return cty.StringVal(b.String()), nil
}

func (e *env) key(expr hclsyntax.Expression) (string, error) {
	v, err := e.eval(expr)
	text, ok := primitive(v)
	e.spend(len(text) / bytesPerStep)
	if err == nil && !ok {
		err = errors.New("a key is null or not text")
	}
	return text, err
}

func (e *env) tupleCons(x *hclsyntax.TupleConsExpr) (cty.Value, error) {
	items := make([]cty.Value, len(x.Exprs))
	for i, expr := range x.Exprs {
		var err error
		if items[i], err = e.stored(expr); err != nil {
			return null, err
		}
	}
	return cty.TupleVal(items), nil
}

func (e *env) objectCons(x *hclsyntax.ObjectConsExpr) (cty.Value, error) {
	attrs := make(map[string]cty.Value, len(x.Items))
	for _, item := range x.Items {
		key, err := e.key(item.KeyExpr)
		if err != nil {
			return null, err
		}
		if attrs[key], err = e.stored(item.ValueExpr); err != nil {
			if e.trying > 0 {
				return null, err
			}
			// One bad entry need not make a whole policy or manifest unknown.
			attrs[key] = e.failed(item.ValueExpr, err)
		}
	}
	return cty.ObjectVal(attrs), nil
}

func (e *env) conditional(x *hclsyntax.ConditionalExpr) (cty.Value, error) {
	condition, err := e.eval(x.Condition)
	if err != nil {
		return null, err
	}
	holds, err := e.truth(condition)
	if err != nil {
		return null, err
	}
	taken, other := x.TrueResult, x.FalseResult
	if holds == sym.No {
		taken, other = other, taken
	}
	v, err := e.eval(taken)
	if holds != sym.Maybe {
		// A number or bool opposite a string is converted to one.
		if _, isText := other.(*hclsyntax.TemplateExpr); isText && err == nil {
			if text, ok := primitive(v); ok {
				v = cty.StringVal(text)
			}
		}
		return v, err
	}
	w, otherErr := e.eval(other)
	switch {
	case err != nil:
		return w, otherErr // a configuration that applies does not take a branch that fails
	case otherErr != nil || e.pay(v) && v.RawEquals(w):
		return v, nil //nolint:nilerr // likewise
	}
	return e.derive("if", sym.Symbol{Text: e.isText(v) && e.isText(w)}, condition, v, w), nil
}

func (r *Root) isText(v cty.Value) bool { return isString(v) && (r.bare(v) == nil || r.bare(v).Text) }

var operators = map[*hclsyntax.Operation]string{
	hclsyntax.OpLogicalOr: "||", hclsyntax.OpLogicalAnd: "&&", hclsyntax.OpLogicalNot: "!",
	hclsyntax.OpEqual: "==", hclsyntax.OpNotEqual: "!=",
	hclsyntax.OpGreaterThan: ">", hclsyntax.OpGreaterThanOrEqual: ">=", hclsyntax.OpLessThan: "<", hclsyntax.OpLessThanOrEqual: "<=",
	hclsyntax.OpAdd: "+", hclsyntax.OpSubtract: "-", hclsyntax.OpMultiply: "*", hclsyntax.OpDivide: "/", hclsyntax.OpModulo: "%",
	hclsyntax.OpNegate: "negate",
}

// operate has HCL carry out an operation whose operands hold no symbol.
func (r *Root) operate(name string, operation hclsyntax.Expression, operands ...cty.Value) (cty.Value, error) {
	for _, v := range operands {
		if isString(v) && !r.spend(numberCost(v.AsString())) {
			return null, errTooLarge
		}
	}
	v, err := stock(operation.Value(nil))
	if !r.pay(v) {
		return null, errTooLarge
	}
	return r.taint(name, operands, v), err
}

func (e *env) binary(x *hclsyntax.BinaryOpExpr) (cty.Value, error) {
	a, err := e.eval(x.LHS)
	if err != nil {
		return null, err
	}
	logical := x.Op == hclsyntax.OpLogicalAnd || x.Op == hclsyntax.OpLogicalOr
	decides := cty.BoolVal(x.Op == hclsyntax.OpLogicalOr)
	if logical && a.RawEquals(decides) {
		return a, nil
	}
	b, err := e.eval(x.RHS)
	switch {
	case err != nil:
		return null, err
	case x.Op == hclsyntax.OpEqual:
		return e.boolVal(e.equal(a, b), "==", a, b), nil
	case x.Op == hclsyntax.OpNotEqual:
		return e.boolVal(e.equal(a, b).Not(), "!=", a, b), nil
	case !e.symbolic(a, b):
		return e.operate(operators[x.Op], &hclsyntax.BinaryOpExpr{Op: x.Op, LHS: lit(a), RHS: lit(b)}, a, b)
	case logical && (b.RawEquals(decides) || a.Type() == cty.Bool):
		return b, nil
	case logical && b.Type() == cty.Bool:
		return a, nil
	}
	return e.unknown(operators[x.Op], a, b), nil
}

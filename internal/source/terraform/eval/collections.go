package eval

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/sym"
)

func (r *Root) traverse(v cty.Value, steps hcl.Traversal) (cty.Value, error) {
	for _, step := range steps {
		var err error
		if v, err = r.index(v, stepKey(step)); err != nil {
			return null, err
		}
	}
	return v, nil
}

func stepKey(step hcl.Traverser) cty.Value {
	switch s := step.(type) {
	case hcl.TraverseRoot:
		return cty.StringVal(s.Name)
	case hcl.TraverseAttr:
		return cty.StringVal(s.Name)
	case hcl.TraverseIndex:
		return s.Key
	}
	return null
}

// A missingKey is the error for a key that a map lacks.
type missingKey string

func (k missingKey) Error() string { return fmt.Sprintf("there is no key %q", string(k)) }

func (e *env) indexExpr(x *hclsyntax.IndexExpr) (cty.Value, error) {
	operands, err := e.evalAll([]hclsyntax.Expression{x.Collection, x.Key})
	if err != nil {
		return null, err
	}
	v, err := e.index(operands[0], operands[1])
	// A key that is written out is a name. One that is computed may be any value of the user's.
	if _, missing := errors.AsType[missingKey](err); missing {
		from := "its index"
		if ref, ok := x.Key.(*hclsyntax.ScopeTraversalExpr); ok {
			from, _ = referent(ref.Traversal)
		}
		return null, errors.New("there is no key for the value of " + from)
	}
	return v, err
}

// index is both v.key and v[key].
func (r *Root) index(v, key cty.Value) (cty.Value, error) {
	name, ok := primitive(key)
	if !ok {
		return null, errors.New("an index is null, or neither text nor a number")
	}
	if s := r.bare(v); s != nil {
		label := s.Label + "." + r.table.Show(name)
		if key.Type() == cty.Number {
			label = s.Label + "[" + name + "]"
		}
		return r.derive("."+name, sym.Symbol{Label: label, Filled: s.Filled}, v), nil
	}
	if o := asObject(v); o != nil {
		if r.symbolic(key) {
			return r.unknown("index", v, key), nil
		}
		return o.attr(name), nil
	}
	if isMap(v) {
		if item, found := r.lookup(v, name); found != sym.No {
			return item, nil
		}
		if name == "0" {
			return v, nil // a nested block written in JSON
		}
		return null, missingKey(name)
	}
	if !isSequence(v) || v.Type().IsSetType() {
		return stock(hcl.Index(v, key, nil))
	}
	if !r.spend(v.LengthInt()/bytesPerStep + numberCost(name)) {
		return null, errTooLarge
	}
	items := v.AsValueSlice()
	if r.symbolic(key) {
		if len(items) == 1 && asObject(items[0]) != nil && r.many(items[0]) {
			return items[0], nil
		}
		return r.unknown("index", v, key), nil
	}
	at, _ := strconv.Atoi(name) // HCL reports an index that is no number
	for i, item := range items[:min(max(at+1, 0), len(items))] {
		// After an entry that stands for many, no position is known.
		if r.many(item) && (i < at || r.bare(item) != nil && len(items) > 1) {
			return r.unknown("index", v, key), nil
		}
	}
	return stock(hcl.Index(v, key, nil))
}

// lookup finds a key in a map. With Maybe the value is a symbol.
func (r *Root) lookup(m cty.Value, name string) (cty.Value, sym.Tri) {
	key := cty.StringVal(name)
	if m.Type().IsObjectType() && m.Type().HasAttribute(name) {
		return m.GetAttr(name), sym.Yes
	}
	if m.Type().IsMapType() && m.HasIndex(key).True() {
		return m.Index(key), sym.Yes
	}
	for other := range m.Elements() {
		if r.equal(other, key) != sym.No {
			return r.unknown("index", m, key), sym.Maybe
		}
	}
	return null, sym.No
}

func (e *env) splat(x *hclsyntax.SplatExpr) (cty.Value, error) {
	source, err := e.eval(x.Source)
	if err != nil {
		return null, err
	}
	var items []cty.Value
	switch {
	case source.IsNull():
	case isSequence(source):
		items = source.AsValueSlice()
	case e.bare(source) != nil && !e.bare(source).Text:
		items = []cty.Value{e.rest(source)}
	default:
		items = []cty.Value{source}
	}
	for i, item := range items {
		if items[i], err = (&env{Scope: e.Scope, outer: e, item: x.Item, value: item}).stored(x.Each); err != nil {
			return null, err
		}
	}
	if len(items) > 0 && cty.CanListVal(items) && items[0].Type() == cty.String && !source.Type().IsTupleType() {
		return cty.ListVal(items), nil
	}
	return cty.TupleVal(items), nil
}

// An entry is one element of a collection, or the stand-in for all its unknown ones.
type entry struct {
	key, value cty.Value
	// when is the symbol that the entry's existence hangs on, or "".
	when string
}

// entries lists a collection for a for expression, for_each or dynamic block.
func (r *Root) entries(v cty.Value) ([]entry, error) {
	if s := r.bare(v); s != nil {
		key := r.derive("key", sym.Symbol{Many: true, Text: true, Filled: true, Label: "each key of " + s.Label}, v)
		return []entry{{key, r.rest(v), v.AsString()}}, nil
	}
	v = r.expand(v)
	if !isMap(v) && !isSequence(v) {
		return nil, errors.New("a loop is over a value that is not a collection")
	}
	if !r.spend(v.LengthInt()) {
		return nil, errTooLarge
	}
	out := make([]entry, 0, v.LengthInt())
	shifted := false
	for key, item := range v.Elements() {
		en := entry{key: key, value: item}
		if isMap(v) && r.many(key) {
			en.when = key.AsString()
		} else if !isMap(v) && r.many(item) {
			en.when, shifted = r.rest(item).AsString(), true
		}
		if shifted && !v.Type().IsSetType() {
			en.key = r.unknown("position", v, key)
		}
		out = append(out, en)
	}
	return out, nil
}

// iteration binds the variables of a for expression to one entry.
func (e *env) iteration(x *hclsyntax.ForExpr, en entry) *env {
	source := site{e, x.CollExpr}
	inner := e.with(x.ValVar, en.value, source)
	if x.KeyVar != "" {
		inner = inner.with(x.KeyVar, en.key, source)
	}
	return inner
}

func (e *env) forExpr(x *hclsyntax.ForExpr) (cty.Value, error) {
	collection, err := e.eval(x.CollExpr)
	if err != nil {
		return null, err
	}
	entries, err := e.entries(collection)
	if err != nil {
		return null, err
	}
	var items []cty.Value
	groups := map[string][]cty.Value{}
	for _, en := range entries {
		inner := e.iteration(x, en)
		keep, condition := sym.Yes, cty.StringVal(en.when)
		if x.CondExpr != nil {
			if condition, err = inner.eval(x.CondExpr); err == nil {
				keep, err = e.truth(condition)
			}
		}
		if err != nil {
			return null, err
		}
		if keep == sym.No {
			continue
		}
		item, err := inner.stored(x.ValExpr)
		var key string
		if x.KeyExpr != nil && err == nil {
			key, err = inner.key(x.KeyExpr)
		}
		if err != nil && (keep == sym.Yes || e.exhausted()) {
			return null, err
		}
		// An entry that may not be there gives way to a stand-in, unless it already is one.
		standsForMany := x.KeyExpr == nil && e.many(item) || e.many(cty.StringVal(key))
		if err != nil || (keep == sym.Maybe || en.when != "") && !standsForMany {
			item = e.rest(collection, condition, cty.StringVal(e.where(x)))
			key = item.AsString()
		} else if x.KeyExpr != nil && !x.Group && len(groups[key]) > 0 {
			return null, errors.New("a for expression gives the same key twice")
		}
		if x.KeyExpr == nil {
			items = append(items, item)
		} else {
			groups[key] = append(groups[key], item)
		}
	}
	if x.KeyExpr == nil {
		return cty.TupleVal(items), nil
	}
	attrs := make(map[string]cty.Value, len(groups))
	for key, group := range groups {
		attrs[key] = group[0]
		if x.Group {
			attrs[key] = cty.TupleVal(group)
		}
	}
	return cty.ObjectVal(attrs), nil
}

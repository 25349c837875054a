package edit

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
)

func (d *document) mergeBlock(block *hclsyntax.Block, tree *inventory.Node) error {
	body, fresh := block.Body, inventory.NewMap("", nil)
	for _, item := range tree.Items {
		var err error
		attribute := body.Attributes[item.Key]
		nested := slices.DeleteFunc(slices.Clone(body.Blocks), func(b *hclsyntax.Block) bool { return b.Type != item.Key })
		switch {
		case attribute != nil && item.Kind == inventory.Null:
			d.removeEntry(attribute.Range())
		case attribute != nil:
			err = d.mergeExpression(attribute.Expr, item)
		case item.Text == asBlock && len(item.Items) > 0 && strings.HasPrefix(item.Items[0].Key, "#"):
			var more []*inventory.Node
			more, err = d.mergeNamed(nested, item)
			fresh.Items = append(fresh.Items, more...)
		case len(nested) > 0 && item.Kind == inventory.Map:
			err = d.mergeBlock(nested[0], item)
		case item.Key == "values" && item.Kind == inventory.Map:
			if added := withoutRemovals(item); added != nil {
				fresh.Items = append(fresh.Items, Expression(item.Key, "[yamlencode("+d.expression(added)+")]"))
			}
		default:
			fresh.Items = append(fresh.Items, item)
		}
		if err != nil {
			return err
		}
	}
	fresh = withoutRemovals(fresh)
	if fresh == nil || len(fresh.Items) == 0 {
		return nil
	}
	open, closing := block.OpenBraceRange.End, block.CloseBraceRange.Start
	if open.Line == closing.Line {
		d.unfold(open.Byte, closing.Byte, d.body(fresh))
		return nil
	}
	// Arguments go after the first run of them, and blocks at the end.
	after := open.Byte
	for _, a := range body.Attributes {
		if len(body.Blocks) == 0 || a.SrcRange.End.Byte < body.Blocks[0].Range().Start.Byte {
			after = max(after, a.SrcRange.End.Byte)
		}
	}
	for _, item := range fresh.Items {
		text := indent(string(hclwrite.Format([]byte(d.body(inventory.NewMap("", nil, item))))), d.indentAt(closing.Byte)+"  ")
		if item.Text == asBlock {
			d.insertLines(d.lineStart(closing.Byte), "\n"+text)
		} else {
			d.insertLines(d.nextLine(after), text)
		}
	}
	return nil
}

// mergeNamed merges into the repeated blocks that have the items' names, and returns those that are new.
func (d *document) mergeNamed(blocks []*hclsyntax.Block, items *inventory.Node) (fresh []*inventory.Node, err error) {
	for _, item := range items.Items {
		i := slices.IndexFunc(blocks, func(b *hclsyntax.Block) bool {
			name := b.Body.Attributes["name"]
			return name != nil && ("#"+textOf(name.Expr) == item.Key || textOf(name.Expr) == "" && len(blocks) == 1 && items.Key == "container")
		})
		switch {
		case i < 0 && item.Kind != inventory.Null:
			fresh = append(fresh, Block(items.Key, append([]*inventory.Node{inventory.Text(item.Key[1:], nil).Node("name")}, item.Items...)...))
		case i < 0:
		case item.Kind == inventory.Null:
			d.removeEntry(blocks[i].Range())
		default:
			if err := d.mergeBlock(blocks[i], item); err != nil {
				return nil, err
			}
		}
	}
	return fresh, nil
}

// unfold adds lines between braces that are on one line.
func (d *document) unfold(open, closing int, lines string) {
	outer := d.indentAt(open)
	if there := strings.TrimSpace(d.text[open:closing]); there != "" {
		lines = there + "\n" + lines
	}
	d.put(open, closing, "\n"+indent(string(hclwrite.Format([]byte(lines))), outer+"  ")+outer)
}

func textOf(expr hclsyntax.Expression) string {
	if v, diags := expr.Value(nil); !diags.HasErrors() && v.Type() == cty.String && !v.IsNull() {
		return v.AsString()
	}
	return ""
}

func itemOf(object *hclsyntax.ObjectConsExpr, key string) *hclsyntax.ObjectConsItem {
	for i, item := range slices.Backward(object.Items) {
		if textOf(item.KeyExpr) == key {
			return &object.Items[i]
		}
	}
	return nil
}

func (d *document) mergeExpression(expr hclsyntax.Expression, value *inventory.Node) error {
	if value.Kind != inventory.Map && value.Kind != inventory.List {
		d.replace(expr.Range(), d.expression(value))
		return nil
	}
	if inner, ok := d.heredoc(expr); ok {
		return inner.mergeTop(d.interpolated(value))
	}
	switch x := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		return d.mergeObject(x, value)
	case *hclsyntax.TupleConsExpr:
		return d.mergeTuple(x, value)
	case *hclsyntax.FunctionCallExpr:
		if (x.Name == "yamlencode" || x.Name == "jsonencode" || x.Name == "toset") && len(x.Args) == 1 {
			return d.mergeExpression(x.Args[0], value)
		}
	}
	// What is written elsewhere may have other users, such as a selector.
	source, added := d.text[expr.Range().Start.Byte:expr.Range().End.Byte], withoutRemovals(value)
	switch {
	case added == nil || slices.ContainsFunc(added.Items, func(n *inventory.Node) bool { return len(n.Items) > 0 && added.Kind == inventory.Map }):
		return errNoPlace
	case value.Key == "values" && added.Kind == inventory.Map:
		return errNoPlace
	case added.Kind == inventory.Map:
		d.replace(expr.Range(), "merge("+source+", "+d.expression(added)+")")
	case source[0] == '"':
		d.replace(expr.Range(), "["+source+", "+d.expression(added)[1:])
	default:
		d.replace(expr.Range(), "concat("+source+", "+d.expression(added)+")")
	}
	return nil
}

func (d *document) mergeObject(object *hclsyntax.ObjectConsExpr, tree *inventory.Node) error {
	fresh := inventory.NewMap("", nil)
	for _, item := range tree.Items {
		switch there := itemOf(object, item.Key); {
		case there == nil:
			fresh.Items = append(fresh.Items, item)
		case item.Kind == inventory.Null:
			d.removeEntry(hcl.RangeBetween(there.KeyExpr.Range(), there.ValueExpr.Range()))
		default:
			if err := d.mergeExpression(there.ValueExpr, item); err != nil {
				return err
			}
		}
	}
	fresh = withoutRemovals(fresh)
	if fresh == nil || len(fresh.Items) == 0 {
		return nil
	}
	text, closing := d.expression(fresh), object.SrcRange.End.Byte-1
	switch lines := text[2 : len(text)-1]; {
	case d.startsLine(closing):
		d.insertLines(d.lineStart(closing), indent(string(hclwrite.Format([]byte(lines))), d.indentAt(closing)+"  "))
	case len(object.Items) == 0:
		d.unfold(object.SrcRange.Start.Byte+1, closing, lines)
	default:
		end := object.Items[len(object.Items)-1].ValueExpr.Range().End.Byte
		d.put(end, end, ", "+strings.NewReplacer("{\n", "{ ", "[\n", "[", ",\n", ", ", "\n}", " }", "\n", ", ").Replace(strings.TrimSpace(lines)))
	}
	return nil
}

func (d *document) mergeTuple(tuple *hclsyntax.TupleConsExpr, value *inventory.Node) error {
	fresh := *value
	if value.Kind == inventory.Map && !strings.HasPrefix(value.Items[0].Key, "#") {
		// These are a release's values, of which the last wins.
		if before := len(d.splices); len(tuple.Exprs) > 0 && isDocument(tuple.Exprs[len(tuple.Exprs)-1]) {
			if d.mergeExpression(tuple.Exprs[len(tuple.Exprs)-1], value.Under("")) == nil {
				return nil
			}
			d.splices = d.splices[:before]
		}
		value = withoutRemovals(value)
		if value == nil {
			return errNoPlace
		}
		fresh = *inventory.NewList("", nil, Expression("", "yamlencode("+d.expression(value)+")"))
	}
	for _, expr := range tuple.Exprs {
		object, ok := expr.(*hclsyntax.ObjectConsExpr)
		if !ok || itemOf(object, "name") == nil {
			continue
		}
		named := func(n *inventory.Node) bool { return n.Key == "#"+textOf(itemOf(object, "name").ValueExpr) }
		if i := slices.IndexFunc(fresh.Items, named); i >= 0 && fresh.Items[i].Kind == inventory.Null {
			d.removeEntry(object.Range())
		} else if i >= 0 && d.mergeObject(object, fresh.Items[i]) != nil {
			return errNoPlace
		}
		fresh.Items = slices.DeleteFunc(slices.Clone(fresh.Items), named)
	}
	closing := tuple.SrcRange.End.Byte - 1
	end := len(strings.TrimRight(d.text[:closing], " \t\n"))
	if len(tuple.Exprs) > 0 {
		end = tuple.Exprs[len(tuple.Exprs)-1].Range().End.Byte
	}
	for i, item := range withoutRemovals(&fresh).Each() {
		text := strings.TrimPrefix(string(hclwrite.Format([]byte("a = "+d.expression(item)))), "a = ")
		if d.startsLine(closing) {
			text = "\n" + indent(text, d.indentAt(closing)+"  ")
		} else {
			text = " " + strings.TrimLeft(indent(text, d.indentAt(closing)), " \t")
		}
		if i == 0 && len(tuple.Exprs) == 0 {
			d.put(end, end, strings.TrimPrefix(text, " "))
		} else {
			d.put(end, end, ","+text)
		}
	}
	return nil
}

func isDocument(expr hclsyntax.Expression) bool {
	call, isCall := expr.(*hclsyntax.FunctionCallExpr)
	_, isTemplate := expr.(*hclsyntax.TemplateExpr)
	return isTemplate || isCall && strings.HasSuffix(call.Name, "encode")
}

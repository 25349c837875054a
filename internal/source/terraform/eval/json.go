package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// JSON configuration is rewritten to the native syntax tree, so that nothing
// else needs to know of it. Without provider schemas a nested block looks like
// an argument holding an object, and readers accept both.

var topLabels = map[string]int{
	"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1, "provider": 1, "locals": 0, "terraform": 0, "moved": 0, "removed": 0,
}

var nestedLabels = map[string]int{"dynamic": 1, "content": 0, "backend": 1, "cloud": 0, "required_providers": 0, "lifecycle": 0}

func parseJSON(f File) (*hclsyntax.Body, hcl.Diagnostics) {
	expr, diags := parseJSONExpression(f)
	if diags.HasErrors() {
		return nil, diags
	}
	return jsonBody(expr, topLabels, ""), nil
}

func parseJSONExpression(f File) (hcl.Expression, hcl.Diagnostics) {
	if diags := checkNesting(f); diags != nil {
		return nil, diags
	}
	return hcljson.ParseExpression(f.Text, f.Name)
}

func jsonKey(pair hcl.KeyValuePair) string {
	key, _ := pair.Key.Value(nil) // a JSON key is always a string
	return key.AsString()
}

func jsonBody(expr hcl.Expression, labels map[string]int, blockType string) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: expr.Range()}
	pairs, _ := hcl.ExprMap(expr) // anything but an object is an empty body
	for _, pair := range pairs {
		name := jsonKey(pair)
		count, isBlock := labels[name]
		switch {
		case name == "//":
		case isBlock && blockType != "locals" && blockType != "module" && (name != "content" || blockType == "dynamic"):
			body.Blocks = append(body.Blocks, jsonBlocks(name, nil, count, pair)...)
		default:
			value := jsonExpression(pair.Value, blockType != "variable" && blockType != "tfvars")
			if name == "type" && blockType == "variable" || name == "provider" || name == "iterator" {
				value = jsonReference(pair.Value, value)
			}
			body.Attributes[name] = &hclsyntax.Attribute{Name: name, Expr: value, NameRange: pair.Key.Range(), SrcRange: pair.Key.Range()}
		}
	}
	return body
}

func jsonBlocks(blockType string, labels []string, missing int, pair hcl.KeyValuePair) []*hclsyntax.Block {
	var out []*hclsyntax.Block
	if items, diags := hcl.ExprList(pair.Value); !diags.HasErrors() {
		for _, item := range items {
			out = append(out, jsonBlocks(blockType, labels, missing, hcl.KeyValuePair{Key: pair.Key, Value: item})...)
		}
		return out
	}
	if missing == 0 {
		at := pair.Key.Range()
		return []*hclsyntax.Block{{Type: blockType, Labels: labels, Body: jsonBody(pair.Value, nestedLabels, blockType), TypeRange: at}}
	}
	pairs, _ := hcl.ExprMap(pair.Value)
	for _, inner := range pairs {
		if label := jsonKey(inner); label != "//" {
			out = append(out, jsonBlocks(blockType, append(slices.Clip(labels), label), missing-1, inner)...)
		}
	}
	return out
}

// jsonReference reads a string that holds an expression, such as a type.
func jsonReference(expr hcl.Expression, fallback hclsyntax.Expression) hclsyntax.Expression {
	v, _ := expr.Value(nil)
	if text, ok := primitive(v); ok {
		if parsed, diags := hclsyntax.ParseExpression([]byte(text), expr.Range().Filename, expr.Range().Start); !diags.HasErrors() {
			return parsed
		}
	}
	return fallback
}

func jsonExpression(expr hcl.Expression, templates bool) hclsyntax.Expression {
	at := expr.Range()
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, jsonExpression(item, templates))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr: jsonExpression(pair.Key, templates), ValueExpr: jsonExpression(pair.Value, templates),
			})
		}
		return object
	}
	v, _ := expr.Value(nil) // with no context a JSON scalar is itself
	if templates && v.Type() == cty.String {
		start := at.Start
		start.Column++
		start.Byte++
		if parsed, diags := hclsyntax.ParseTemplate([]byte(v.AsString()), at.Filename, start); !diags.HasErrors() {
			return parsed
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: v, SrcRange: at}
}

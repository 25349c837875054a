package edit

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// HCL writes a top-level block, such as resource "a" "b", as terraform fmt would.
func HCL(t *sym.Table, header string, items ...*inventory.Node) string {
	d := &document{table: t}
	return string(hclwrite.Format([]byte(header + " {\n" + d.body(inventory.NewMap("", nil, items...)) + "}\n")))
}

// Source writes one value as HCL.
func Source(t *sym.Table, n *inventory.Node) string { return (&document{table: t}).expression(n) }

func (d *document) body(n *inventory.Node) string {
	var out strings.Builder
	for i, item := range n.Items {
		if item.Text != asBlock || item.Kind != inventory.Map {
			out.WriteString(item.Key + " = " + d.expression(item) + "\n")
			continue
		}
		if i > 0 {
			out.WriteString("\n")
		}
		out.WriteString(item.Key + " {\n" + d.body(item) + "}\n")
	}
	return out.String()
}

// reference matches the labels of symbols that are themselves references.
var reference = lazy.Compile(`^(var\.[\w-]+|data\.\w+\.[\w-]+\.\w+|(module|[a-z]+_\w+)\.[\w-]+\.\w+)$`)

// interpolated turns the symbols in a value's strings into references, where they are such. Others stay, and fail the edit.
func (d *document) interpolated(n *inventory.Node) *inventory.Node {
	out := *n
	out.Items = nil
	if n.Kind == inventory.Unknown {
		out.Kind = inventory.String
		out.Text = "${" + n.Text + "}"
	}
	out.Text = d.table.Replace(d.table.Resolve(out.Text), func(token string, s *sym.Symbol) string {
		if reference.MatchString(s.Label) && !s.Part {
			return "${" + s.Label + "}"
		}
		return token
	})
	for _, item := range n.Items {
		out.Items = append(out.Items, d.interpolated(item))
	}
	return &out
}

var onlyReference = lazy.Compile(`^"\$\{([^{}]+)\}"$`)

func (d *document) expression(n *inventory.Node) string {
	var items []string
	for _, item := range n.Items {
		text := d.expression(item)
		switch key := item.Key; {
		case n.Kind == inventory.List:
		case hclsyntax.ValidIdentifier(key), strings.HasPrefix(key, `"`):
			text = key + " = " + text + "\n"
		default:
			text = d.expression(inventory.Text(key, nil).Node("")) + " = " + text + "\n"
		}
		items = append(items, text)
	}
	switch n.Kind {
	case inventory.Map:
		if len(items) == 0 {
			return "{}"
		}
		return "{\n" + strings.Join(items, "") + "}"
	case inventory.List:
		return "[" + strings.Join(items, ", ") + "]"
	case inventory.String:
		literal := string(hclwrite.TokensForValue(cty.StringVal(n.Text)).Bytes())
		if !d.table.HasToken(n.Text) {
			return literal
		}
		return onlyReference.ReplaceAllString(d.interpolated(inventory.Text(literal, nil).Node("")).Text, "$1")
	}
	return n.Text
}

var (
	capital = lazy.Compile(`[A-Z]`)
	// singular gives the blocks that the kubernetes provider has for the API's lists.
	singular   = map[string]string{"containers": "container", "volumes": "volume", "volumeMounts": "volume_mount"}
	stringMaps = []string{"labels", "annotations", "nodeSelector"}
)

// typed rewrites a part of a Kubernetes object as the kubernetes provider's own resources take it.
func typed(n *inventory.Node) *inventory.Node {
	out := *n
	out.Key = capital.ReplaceAllStringFunc(n.Key, func(c string) string { return "_" + strings.ToLower(c) })
	if name, ok := singular[n.Key]; ok || strings.HasPrefix(n.Key, "#") {
		out.Key = n.Key
		if ok {
			out.Key = name
		}
	}
	if n.Kind == inventory.List && len(n.Items) == 1 && n.Items[0].Kind == inventory.Map {
		return typed(n.Items[0].Under(n.Key))
	}
	if n.Kind == inventory.Map && !slices.Contains(stringMaps, n.Key) {
		out.Text = asBlock
		out.Items = nil
		for _, item := range n.Items {
			out.Items = append(out.Items, typed(item))
		}
	}
	return &out
}

// CanWrite reports whether every symbol in a text is a reference, which HCL can hold.
func CanWrite(t *sym.Table, text string) bool {
	return !t.HasToken(Source(t, inventory.Text(text, nil).Node("")))
}

package edit

import (
	"encoding/json"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

var (
	// bare is text that YAML 1.1 reads as a string without quotes, unless it is one of the words.
	bare  = lazy.Compile(`^[A-Za-z/][\w@./-]*(:[\w@./-]+|::[\w@./-]+|://[\w@./-]*)*$`)
	words = lazy.Compile(`(?i)^(true|false|yes|no|on|off|y|n|null)$`)
)

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return strings.TrimSpace(out.String())
}

func yamlScalar(n *inventory.Node) string {
	if n.Kind == inventory.Bool || n.Kind == inventory.Number || bare.MatchString(n.Text) && !words.MatchString(n.Text) {
		return n.Text
	}
	return jsonString(n.Text)
}

// inline writes a value on one line, as JSON unless the file is YAML.
func (r region) inline(n *inventory.Node) string {
	var items []string
	for _, item := range n.Items {
		items = append(items, r.inline(item))
		if n.Kind == inventory.Map {
			items[len(items)-1] = r.inline(inventory.Text(item.Key, nil).Node("")) + ": " + items[len(items)-1]
		}
	}
	switch {
	case n.Kind == inventory.Map:
		return "{" + strings.Join(items, ", ") + "}"
	case n.Kind == inventory.List:
		return "[" + strings.Join(items, ", ") + "]"
	case n.Kind == inventory.String && (strings.Contains(n.Text, ":") || strings.HasPrefix(strings.Join(strings.Fields(r.text[r.start:min(r.start+80, r.end)]), ""), `{"`)):
		return jsonString(n.Text)
	}
	return yamlScalar(n)
}

// YAML writes a map or list in block style.
func YAML(n *inventory.Node) string {
	var out strings.Builder
	for _, item := range n.Items {
		lead := "-"
		if n.Kind == inventory.Map {
			lead = yamlScalar(inventory.Text(item.Key, nil).Node("")) + ":"
		}
		switch {
		case item.Kind == inventory.Map && len(item.Items) == 0:
			out.WriteString(lead + " {}\n")
		case len(item.Items) == 0:
			out.WriteString(lead + " " + yamlScalar(item) + "\n")
		case n.Kind == inventory.List:
			out.WriteString("-" + indent(YAML(item), "  ")[1:])
		default:
			out.WriteString(lead + "\n" + indent(YAML(item), "  "))
		}
	}
	return out.String()
}

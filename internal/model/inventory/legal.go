package inventory

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idpath/idpath/internal/model/sym"
)

// A NameForm is one of Kubernetes' rules for a text.
type NameForm func(string) []string

// The forms.
var (
	ObjectName    NameForm = validation.IsDNS1123Subdomain
	NamespaceName NameForm = validation.IsDNS1123Label
	LabelValue    NameForm = validation.IsValidLabelValue
)

// Refuses reports whether the API server refuses a text, whatever is put in its open parts. An empty one stands for a default.
func (form NameForm) Refuses(t *sym.Table, text string) bool {
	const legal = "x"
	text = t.Replace(t.Resolve(text), func(string, *sym.Symbol) string { return legal })
	for found := t.Placeholder(text); found != "" && strings.Contains(text, found); found = t.Placeholder(text) {
		text = strings.ReplaceAll(text, found, legal)
	}
	isTemplate := strings.Contains(text, "$") || strings.Contains(text, "{{")
	return text != "" && !isTemplate && len(form(text)) > 0
}

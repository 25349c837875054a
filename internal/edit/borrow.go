package edit

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/idpath/idpath/internal/model/inventory"
)

// A Loan is an argument of a Terraform block whose expression an edit repeats, so that the two stay equal in every environment.
type Loan struct {
	// Mark is the text in the edit's With that it replaces.
	Mark string
	// At is within the block, which has the Argument in its nested block Within.
	At               inventory.Pos
	Within, Argument string
	// Else is written if the expression cannot be repeated.
	Else string
}

// lendable are the starts of the references that mean the same in any block of a module. One to another resource could close a cycle.
var lendable = []string{"var", "local", "data", "module", "terraform", "kubernetes_namespace", "kubernetes_namespace_v1"}

// Lend returns a loan's expression as it is written between quotes, or "" if it is a literal or cannot be repeated.
func (f *File) Lend(l Loan) string {
	if !f.isHCL() || f.parseHCL() == nil {
		return ""
	}
	for _, block := range f.parseHCL().Blocks {
		if l.At.Line < block.Range().Start.Line || l.At.Line > block.Range().End.Line {
			continue
		}
		for _, nested := range block.Body.Blocks {
			if argument := nested.Body.Attributes[l.Argument]; nested.Type == l.Within && argument != nil {
				return f.asTemplate(argument.Expr)
			}
		}
	}
	return ""
}

func (f *File) asTemplate(expr hclsyntax.Expression) string {
	references := expr.Variables()
	text := f.text[expr.Range().Start.Byte:expr.Range().End.Byte]
	if len(references) == 0 || strings.Contains(text, "\n") {
		return ""
	}
	for _, reference := range references {
		if !slices.Contains(lendable, reference.RootName()) {
			return ""
		}
	}
	switch expr.(type) {
	case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr:
		return text[1 : len(text)-1]
	}
	return "${" + text + "}"
}

package eval

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// gates lists the variables that must all be on for a block to exist, whatever their values: those that its count joins with &&.
func (s *Scope) gates(body *hclsyntax.Body) (names []string) {
	count := body.Attributes["count"]
	if count == nil {
		return nil
	}
	steps := 0
	var search func(hclsyntax.Expression)
	search = func(expr hclsyntax.Expression) {
		steps++
		if steps > maxGateSteps {
			return
		}
		switch e := expr.(type) {
		case *hclsyntax.ParenthesesExpr:
			search(e.Expression)
		case *hclsyntax.ConditionalExpr:
			search(e.Condition)
		case *hclsyntax.BinaryOpExpr:
			if e.Op == hclsyntax.OpLogicalAnd || e.Op == hclsyntax.OpEqual {
				search(e.LHS)
				search(e.RHS)
			}
		case *hclsyntax.ScopeTraversalExpr:
			name, _ := referent(e.Traversal)
			switch kind, short, _ := strings.Cut(name, "."); {
			case kind == "local" && s.Module.locals[short] != nil:
				search(s.Module.locals[short].Expr)
			case kind == "var":
				names = append(names, short)
			}
		}
	}
	search(count.Expr)
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// maxGateSteps ends the search through locals that refer to each other.
const maxGateSteps = 200

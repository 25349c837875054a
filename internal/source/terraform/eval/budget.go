package eval

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/inventory"
)

// A few lines can describe more than fits in memory, so each root has one budget of steps for all its work.
// A step is an expression, a value that is built or looked at, or bytesPerStep of text. Values share their parts,
// so one is paid for in full wherever it is stored: then nothing that walks it later can cost more than was paid.

// Limits, each far above what real configurations use. docs/limits.md states them.
const (
	maxSteps     = 4_000_000 // in one root
	maxNesting   = 10_000    // of expressions, through the references between them
	maxInstances = 20_000    // of one block
	maxModules   = 50_000    // module instances in one root
	maxDepth     = 32        // of modules, and of templates

	bytesPerStep     = 16
	stepsPerInstance = 10
)

var errTooLarge = errors.New("it is too large to evaluate")

type budget struct {
	spent, nesting int
	// last is the latest place that was reached within the budget.
	last hcl.Range
}

func (b *budget) exhausted() bool { return b.spent > maxSteps }

// spend reports whether the budget covers some steps. Once it does not, it covers nothing more.
func (b *budget) spend(steps int) bool {
	b.spent = min(b.spent+min(steps, maxSteps+1), maxSteps+1)
	return !b.exhausted()
}

// afford is spend for the most that something may take. What it does take is paid for afterwards.
func (b *budget) afford(steps int) bool {
	if steps > maxSteps-b.spent {
		return b.spend(steps)
	}
	return true
}

// pay spends the weight of some values.
func (b *budget) pay(values ...cty.Value) bool {
	for _, v := range values {
		b.spend(weigh(v, maxSteps-b.spent))
	}
	return !b.exhausted()
}

// descend takes a step into something that may recur. A stack that overflows cannot be recovered.
func (b *budget) descend() bool {
	b.nesting++
	if b.nesting > maxNesting {
		b.spend(maxSteps + 1)
	}
	return b.spend(1)
}

func (b *budget) ascend() { b.nesting-- }

// stored evaluates an expression whose value is to be kept, and pays for a value that it only refers to.
func (e *env) stored(expr hclsyntax.Expression) (cty.Value, error) {
	v, err := e.eval(expr)
	switch expr.(type) {
	case *hclsyntax.TupleConsExpr, *hclsyntax.ObjectConsExpr, *hclsyntax.ForExpr, *hclsyntax.TemplateExpr:
		return v, err // paid for as it was built
	}
	if err == nil && !e.pay(v) {
		return null, errTooLarge
	}
	return v, err
}

// weigh counts the steps that v is worth, and stops past limit.
func weigh(v cty.Value, limit int) int {
	switch {
	case v.IsNull():
		return 1
	case v.Type() == cty.String:
		return 1 + len(v.AsString())/bytesPerStep
	case v.Type() == cty.Number:
		return 1 + digitsCost(v.AsBigFloat().MantExp(nil)/3)
	case !isMap(v) && !isSequence(v):
		return 1
	}
	weight := 1
	for key, item := range v.Elements() {
		if key.Type() == cty.String {
			weight += len(key.AsString()) / bytesPerStep
		}
		weight += weigh(item, limit-weight)
		if weight > limit {
			break
		}
	}
	return weight
}

// TooLarge returns the gap of a root that has run out of steps, or nil. Nothing that was read from such a root can be trusted.
func (r *Root) TooLarge() *inventory.Gap {
	if !r.exhausted() {
		return nil
	}
	return &inventory.Gap{
		What:   "the root module " + r.name,
		Reason: fmt.Sprintf("it is too large to evaluate: it takes more than %d million steps, or nests more than %d deep", maxSteps/1_000_000, maxNesting),
		Origin: pos(r.last),
		Hides:  inventory.HidesCloud | inventory.HidesObjects,
	}
}

// constant evaluates an expression outside any root. With no budget to draw on, it takes no loop and no arithmetic.
func constant(expr hcl.Expression) cty.Value {
	if !isBounded(expr) {
		return null
	}
	v, diags := expr.Value(nil)
	if diags.HasErrors() {
		return null
	}
	return v
}

func isBounded(expr hcl.Expression) bool {
	node, ok := expr.(hclsyntax.Expression)
	return ok && !hclsyntax.VisitAll(node, func(n hclsyntax.Node) hcl.Diagnostics {
		switch x := n.(type) {
		case *hclsyntax.ForExpr, *hclsyntax.BinaryOpExpr:
		case *hclsyntax.LiteralValueExpr:
			if weigh(x.Val, maxSteps) <= maxSteps {
				return nil
			}
		default:
			return nil
		}
		return hcl.Diagnostics{{Severity: hcl.DiagError}}
	}).HasErrors()
}

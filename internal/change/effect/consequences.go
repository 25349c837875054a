package effect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Consequence is what a change does to things that it does not itself touch.
type Consequence = check.Consequence

func harm(text string) []Consequence { return []Consequence{{Text: text, Harmful: true}} }

func notice(text string) []Consequence { return []Consequence{{Text: text}} }

// An After is one environment as it is once the edits are made.
type After struct {
	inv *inventory.Inventory
	// names is shared by all the environments of a check.
	names *Names

	// These are found when they are first needed.
	selectors map[string][]selector
	ties      map[string][]tie
	byKind    map[string][]*inventory.Made
}

// NewAfter looks among the things of an inventory. names is over that and the other environments.
func NewAfter(inv *inventory.Inventory, names *Names) *After { return &After{inv: inv, names: names} }

// Consequences lists those of one change.
func (a *After) Consequences(c Change) []Consequence {
	return slices.Concat(a.ofRefusedText(c), a.toOthers(c), ofImmutable(c))
}

func (a *After) toOthers(c Change) []Consequence {
	o := c.Thing.Object
	switch {
	case c.Thing.Form == inventory.BrokenExpression && c.Op == Added:
		return harm("leave Terraform that does not evaluate: " + c.Thing.Name)
	case c.Thing.Form == inventory.ChartRelease && c.Op == Replaced && c.New.Kind == inventory.Null:
		return harm("leave " + c.Field() + " null in " + Describe(c.Thing) + ", which deletes the chart's defaults")
	case c.Thing.Form == inventory.ResourceBlock:
		return a.ofResource(c)
	case o == nil:
		return nil
	case c.Whole() && c.Op == Added:
		return a.ofNewBinding(c.Thing)
	case c.Whole():
		return nil
	case o.Pod != nil && c.In("spec.selector"):
		return harm("change the selector of " + Describe(c.Thing) + ", which the API server refuses")
	case o.Pod != nil && strings.HasPrefix(c.Field(), o.Pod.Path+".labels."):
		return a.ofLabel(o, c)
	case o.Pod != nil && c.In("serviceAccountName"):
		return a.ofNewAccount(o, cmp.Or(o.Pod.Account.Text, "default"), cmp.Or(c.New.Text, "default"))
	case o.Kind == "ServiceAccount" && c.Field() == "metadata.namespace":
		return a.ofMovedAccount(o)
	case c.Op == Removed && c.In("env") && c.Keys[len(c.Keys)-1] == "name":
		return a.ofLostVariable(c.Thing, c.Old.Text)
	}
	return nil
}

func (a *After) ofKind(kind string) []*inventory.Made {
	if a.byKind == nil {
		a.byKind = map[string][]*inventory.Made{}
		for _, m := range a.inv.Made {
			a.byKind[m.Kind] = append(a.byKind[m.Kind], m)
		}
	}
	return a.byKind[kind]
}

// apart reports whether two namespaces surely differ.
func (a *After) apart(x, y string) bool {
	return x != "" && y != "" && a.inv.Symbols.Equal(x, y) == sym.No
}

// only takes the one block out of the list that Terraform makes of it.
func only(n *inventory.Node) *inventory.Node {
	if n.Kind == inventory.List && len(n.Items) == 1 {
		return n.Items[0]
	}
	return n
}

// either reads a field under the API's name for it, or under the kubernetes provider's.
func either(n *inventory.Node, api, provider string) *inventory.Node {
	if found := n.Get(api); found.Present() == sym.Yes {
		return found
	}
	return n.Get(provider)
}

func (a *After) ofLostVariable(before *inventory.Made, name string) (all []Consequence) {
	for _, m := range a.ofKind(before.Kind) {
		if m.Name != before.Name || keyOf(m) != keyOf(before) {
			continue
		}
		m.Fields.Walk(func(_ []string, n *inventory.Node) {
			if strings.Contains(n.Text, "$("+name+")") {
				all = harm("remove " + name + " from " + Describe(m) + ", which also uses it as $(" + name + ")")
			}
		})
	}
	return all
}

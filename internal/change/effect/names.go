package effect

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// identifying lists, for the kinds that edits add, the arguments that no two in one account may share.
var identifying = map[string][]string{
	"aws_iam_role":                     {"name"},
	"aws_iam_openid_connect_provider":  {"url"},
	"aws_eks_addon":                    {"cluster_name", "addon_name"},
	"aws_eks_pod_identity_association": {"cluster_name", "namespace", "service_account"},
	"azurerm_user_assigned_identity":   {"name", "resource_group_name"},
	"google_service_account":           {"account_id", "project"},
}

// accountArguments are those of each provider's block that say which account it works in.
var accountArguments = map[string]string{"aws": "allowed_account_ids", "azurerm": "subscription_id", "google": "project"}

// A deployment is one root, applied with one set of variables.
type deployment struct {
	inv     *inventory.Inventory
	unit    *inventory.Unit
	variant string
}

// Names finds the resources that would make one and the same cloud object, in any environment.
type Names struct {
	all []*inventory.Inventory
	// These are found when they are first needed.
	byName map[string][]named
	things map[deployment]map[string]*inventory.Made
}

type named struct {
	*inventory.Made
	in deployment
}

// NewNames looks among the environments of a check.
func NewNames(all []*inventory.Inventory) *Names { return &Names{all: all} }

// cloudName is "" unless it is known.
func cloudName(inv *inventory.Inventory, m *inventory.Made) string {
	name := ""
	for _, argument := range identifying[m.Kind] {
		name += "\x00" + m.Fields.String(argument)
	}
	if name == "" || m.Form != inventory.ResourceBlock || m.Fields.String(identifying[m.Kind][0]) == "" || !inv.Symbols.Known(name) {
		return ""
	}
	return m.Kind + name
}

func (n *Names) index() {
	n.byName = map[string][]named{}
	n.things = map[deployment]map[string]*inventory.Made{}
	for _, inv := range n.all {
		for _, m := range inv.Made {
			if m.Form != inventory.ResourceBlock && m.Form != inventory.RootSetting && m.Form != inventory.ModuleCall {
				continue
			}
			d := deployment{inv, m.Unit, m.Variant}
			if n.things[d] == nil {
				n.things[d] = map[string]*inventory.Made{}
			}
			n.things[d][m.Name] = m
			if name := cloudName(inv, m); name != "" {
				n.byName[name] = append(n.byName[name], named{m, d})
			}
		}
	}
}

// clash objects to a new resource whose name another has in the same account, and tells of one that may.
func (n *Names) clash(inv *inventory.Inventory, m *inventory.Made) (all []Consequence) {
	name := cloudName(inv, m)
	if name == "" || m.Variant != "" {
		return nil
	}
	if n.byName == nil {
		n.index()
	}
	here := deployment{inv, m.Unit, ""}
	for _, other := range n.byName[name] {
		rival := Describe(other.Made)
		if other.Address == m.Address && other.Unit.Dir == m.Unit.Dir {
			if !n.sideBySide(here, other.in) {
				continue
			}
			rival = "its twin in another environment"
			if other.Variant != "" {
				rival = "its twin with " + other.Variant
			}
		}
		text := "give " + Describe(m) + " the same name as " + rival
		switch n.sameAccount(m, here, other.in) {
		case sym.Yes:
			return harm(text + ", and both are in one account")
		case sym.Maybe:
			all = notice(text + ", so the apply fails if both are in one account")
		case sym.No:
		}
	}
	return all
}

// sideBySide reports whether one root's two sets of variables are two deployments: something has another name in each.
func (n *Names) sideBySide(a, b deployment) bool {
	for address, m := range n.things[a] {
		twin := n.things[b][address]
		if twin == nil {
			continue
		}
		x, y := m.Fields.String("name"), twin.Fields.String("name")
		if x != y && a.inv.Symbols.Known(x) && b.inv.Symbols.Known(y) {
			return true
		}
	}
	return false
}

func (n *Names) sameAccount(m *inventory.Made, a, b deployment) sym.Tri {
	if a == b || m.Fields.String("project") != "" {
		return sym.Yes
	}
	provider, _, _ := strings.Cut(m.Kind, "_")
	x, y := n.accounts(a, provider), n.accounts(b, provider)
	switch {
	case len(x) == 0 || len(y) == 0:
		return sym.Maybe
	case !slices.ContainsFunc(x, func(account string) bool { return slices.Contains(y, account) }):
		return sym.No
	case len(x) == 1 && len(y) == 1:
		return sym.Yes
	}
	return sym.Maybe
}

// accounts lists those that a deployment's provider may work in. It is empty if they are not known.
func (n *Names) accounts(d deployment, provider string) (all []string) {
	block := n.things[d]["provider."+provider]
	if block == nil {
		return nil
	}
	for _, item := range asList(block.Fields.Get(accountArguments[provider])) {
		if !d.inv.Symbols.Known(item.Text) {
			return nil
		}
		all = append(all, item.Text)
	}
	return all
}

package effect

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
)

// ofRefusedText objects to a name, namespace or label value that Kubernetes does not take, wherever an edit has copied it from.
func (a *After) ofRefusedText(c Change) (all []Consequence) {
	if c.Op == Removed || !isForKubernetes(c.Thing) {
		return nil
	}
	c.New.Walk(func(below []string, n *inventory.Node) {
		keys := slices.DeleteFunc(slices.Concat(c.Keys, below), func(key string) bool { return key == "" })
		if n.Kind != inventory.String || len(keys) == 0 || all != nil {
			return
		}
		if what, form := formOf(c.Thing, keys); form != nil && form.Refuses(a.inv.Symbols, n.Text) {
			all = harm("write " + n.Text + " into " + Describe(c.Thing) + ", and Kubernetes refuses that as " + what)
		}
	})
	return all
}

func isForKubernetes(m *inventory.Made) bool {
	switch m.Form {
	case inventory.KubernetesObject, inventory.ChartRelease:
		return true
	case inventory.ResourceBlock:
		return strings.HasPrefix(m.Kind, "kubernetes_") || isAssociation(m)
	default:
		return false
	}
}

func isAssociation(m *inventory.Made) bool {
	return m.Kind == "aws_eks_pod_identity_association" || m.Kind == "PodIdentityAssociation"
}

// formOf says which rule a field must meet. The form is nil for a field that has none.
func formOf(m *inventory.Made, keys []string) (what string, form inventory.NameForm) {
	// The provider writes service_account_name for serviceAccountName.
	plain := func(key string) string { return spelling.Replace(strings.ToLower(key)) }
	key, parent := plain(keys[len(keys)-1]), ""
	if len(keys) > 1 {
		parent = plain(keys[len(keys)-2])
	}
	isOfAccount := parent == "serviceaccount" || parent == "serviceaccountref"
	// Only RBAC's kinds take names such as system:node.
	isRBAC := strings.Contains(strings.ToLower(m.Kind), "role")
	switch {
	case parent == "podlabels", parent == "matchlabels", parent == "labels" && slices.Contains(keys, "metadata"):
		return "a label's value", inventory.LabelValue
	case key == "namespace" && (parent == "metadata" || isOfAccount || isRBAC || isAssociation(m)):
		return "a namespace", inventory.NamespaceName
	case key == "serviceaccountname" && parent != "data", key == "name" && isOfAccount, key == "serviceaccount" && isAssociation(m):
		return "an account's name", inventory.ObjectName
	case key == "name" && parent == "metadata" && !isRBAC:
		return "a name", inventory.ObjectName
	}
	return "", nil
}

package effect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A tie is something that a pod has because it runs as one ServiceAccount.
type tie struct {
	of *inventory.Made
	// namespace is "" if it may be any.
	namespace string
	// At most one of these is set. With neither, the thing only names the account, as a mesh's policy does.
	role, setting string
}

func (t tie) sameAs(other tie) bool {
	return t.role == other.role && t.setting == other.setting && (t.role+t.setting != "" || t.of == other.of)
}

const noToken = "the setting automountServiceAccountToken: false"

// accountInText is a subject or a SPIFFE id.
var accountInText = lazy.Compile(`system:serviceaccount:([^:\s"]+):([a-z0-9.-]+)|\bns/([^/\s"]+)/sa/([a-z0-9.-]+)`)

func (a *After) tiesOf(namespace, account string) (found []tie) {
	if a.ties == nil {
		a.ties = map[string][]tie{}
		for _, m := range a.inv.Made {
			a.findTies(m)
		}
	}
	for _, t := range a.ties[account] {
		if !a.apart(t.namespace, namespace) {
			found = append(found, t)
		}
	}
	return found
}

func (a *After) addTie(account string, t tie) { a.ties[account] = append(a.ties[account], t) }

func roleOf(binding *inventory.Made) string {
	if role := only(either(binding.Fields, "roleRef", "role_ref")); role.Kind == inventory.Map {
		return role.String("name")
	}
	return ""
}

func (a *After) findTies(m *inventory.Made) {
	switch {
	case m.Form == inventory.ChartRelease && m.Release.Rendered, m.Carrier && m.Kind != "ConfigMap", m.Kind == "kubernetes_manifest", m.Kind == "kubectl_manifest":
		// Skip them: the objects that they make are read as things of their own.
	case roleOf(m) != "":
		a.readBinding(m)
	case m.Kind == "ServiceAccount" || strings.HasPrefix(m.Kind, "kubernetes_") && strings.Contains(m.Kind, "_service_account"):
		a.readAccount(m)
	default:
		m.Fields.Walk(func(_ []string, n *inventory.Node) { a.readMentions(m, n) })
	}
}

func (a *After) readBinding(m *inventory.Made) {
	for _, s := range either(m.Fields, "subjects", "subject").Items {
		if s.String("kind") == "ServiceAccount" {
			a.addTie(s.String("name"), tie{of: m, namespace: cmp.Or(s.String("namespace"), namespaceOf(m)), role: roleOf(m)})
		} else if user := accountInText.FindStringSubmatch(s.String("name")); user != nil {
			a.addTie(user[2], tie{of: m, namespace: user[1], role: roleOf(m)})
		}
	}
}

func (a *After) readAccount(m *inventory.Made) {
	name := cmp.Or(only(m.Fields.Get("metadata")).String("name"), "default")
	for _, secret := range asList(either(m.Fields, "imagePullSecrets", "image_pull_secret")) {
		a.addTie(name, tie{of: m, namespace: namespaceOf(m), setting: "the pull secret " + secret.String("name")})
	}
	if either(m.Fields, "automountServiceAccountToken", "automount_service_account_token").Text == "false" {
		a.addTie(name, tie{of: m, namespace: namespaceOf(m), setting: noToken})
	}
}

// readMentions finds accounts in one field: in its text, or listed under a key that says so, as in Vault's roles and in Calico, Cilium and Istio.
func (a *After) readMentions(m *inventory.Made, n *inventory.Node) {
	if strings.Contains(n.Text, inventory.SubjectPrefix) || strings.Contains(n.Text, "/sa/") {
		for _, found := range accountInText.FindAllStringSubmatch(n.Text, -1) {
			a.addTie(found[2]+found[4], tie{of: m, namespace: found[1] + found[3]})
		}
	}
	if n.Key == "serviceAccountSelector" {
		a.readAccountSelector(m, n)
	}
	for _, field := range n.Items {
		key := spelling.Replace(strings.ToLower(field.Key))
		if !strings.HasSuffix(key, "serviceaccounts") && !strings.HasSuffix(key, "serviceaccountnames") && !strings.HasSuffix(key, "policy.serviceaccount") {
			continue
		}
		names := field
		if field.Kind == inventory.Map {
			names = field.Get("names")
		}
		for _, name := range asList(names) {
			namespaces := namespacesBeside(m, n)
			account := name.Text
			if namespace, rest, both := strings.Cut(account, "/"); both {
				namespaces = []string{namespace}
				account = rest
			}
			for _, namespace := range namespaces {
				a.addTie(account, tie{of: m, namespace: namespace})
			}
		}
	}
}

// readAccountSelector ties a thing to the accounts in view that have a label which it asks for, as a SecurityGroupPolicy does.
func (a *After) readAccountSelector(m *inventory.Made, n *inventory.Node) {
	for _, account := range a.ofKind("ServiceAccount") {
		labels := account.Fields.Get("metadata", "labels")
		has := func(label *inventory.Node) bool { return entry(labels, label.Key).Text == label.Text }
		hasKey := func(term *inventory.Node) bool { return entry(labels, term.String("key")).Text != "" }
		if !a.apart(namespaceOf(m), namespaceOf(account)) && (slices.ContainsFunc(n.Each("matchLabels"), has) || slices.ContainsFunc(n.Each("matchExpressions"), hasKey)) {
			a.addTie(account.Object.Name.Text, tie{of: m, namespace: namespaceOf(account)})
		}
	}
}

// namespacesBeside lists those that a map gives beside a list of accounts, or else the thing's own.
func namespacesBeside(m *inventory.Made, n *inventory.Node) (all []string) {
	for _, field := range n.Items {
		if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(field.Key), "s"), "namespace") {
			for _, item := range asList(field) {
				all = append(all, strings.TrimPrefix(item.Text, "*"))
			}
		}
	}
	if len(all) == 0 {
		return []string{namespaceOf(m)}
	}
	return all
}

// isCloud reports whether a thing is a cloud's, whose trusts and grants the check itself judges.
func isCloud(m *inventory.Made) bool {
	provider, _, _ := strings.Cut(m.Kind, "_")
	return m.Form == inventory.ModuleCall || slices.Contains([]string{"aws", "azurerm", "azuread", "google"}, provider)
}

// isGrant reports whether a cloud's resource gives an account access of its own, and not only the use of an identity.
func isGrant(m *inventory.Made) bool {
	role := entry(m.Fields, "role").Text
	return strings.HasPrefix(m.Kind, "google_") && role != "" && role != gcp.WorkloadIdentityUser
}

// ofNewAccount lists what a pod loses and gains when it runs as another account.
func (a *After) ofNewAccount(pod *inventory.Object, from, to string) (all []Consequence) {
	had, has := a.tiesOf(pod.Namespace.Text, from), a.tiesOf(pod.Namespace.Text, to)
	for _, t := range had {
		switch {
		case slices.ContainsFunc(has, t.sameAs):
		case t.setting == noToken && pod.Pod.Spec.String("automountServiceAccountToken") != "": // the pod's own setting wins
		case t.role != "":
			return harm("take from " + pod.String() + " the role that " + Describe(t.of) + " gives to the account " + from)
		case t.setting != "":
			return harm("take from " + pod.String() + " " + t.setting + " of the account " + from)
		default:
			text := "take " + pod.String() + " off the account " + from + ", which " + Describe(t.of) + " names"
			all = append(all, Consequence{Text: text, Harmful: !isCloud(t.of) || isGrant(t.of)})
		}
	}
	for _, t := range has {
		if t.role != "" && !slices.ContainsFunc(had, t.sameAs) {
			text := "give " + pod.String() + " the role " + t.role + ", which " + Describe(t.of) + " binds to the account " + to
			all = append(all, Consequence{Text: text, Harmful: a.isBroad(t.role)})
		}
	}
	return all
}

// ofNewBinding judges a role binding that comes with an account, as in many charts.
func (a *After) ofNewBinding(m *inventory.Made) []Consequence {
	role := roleOf(m)
	if role == "" {
		return nil
	}
	return []Consequence{{Text: "add " + Describe(m) + ", which gives the role " + role, Harmful: a.isBroad(role)}}
}

// isBroad is true of the built-in roles that can write, and of one in view that allows every verb on every resource.
// https://kubernetes.io/docs/reference/access-authn-authz/rbac/#user-facing-roles
func (a *After) isBroad(role string) bool {
	if role == "cluster-admin" || role == "admin" || role == "edit" {
		return true
	}
	hasStar := func(list *inventory.Node) bool {
		return slices.ContainsFunc(list.Items, func(n *inventory.Node) bool { return n.Text == "*" })
	}
	for _, m := range slices.Concat(a.ofKind("ClusterRole"), a.ofKind("Role")) {
		for _, rule := range m.Fields.Each("rules") {
			if m.Fields.String("metadata", "name") == role && hasStar(rule.Get("verbs")) && hasStar(rule.Get("resources")) {
				return true
			}
		}
	}
	return false
}

func (a *After) ofMovedAccount(account *inventory.Object) []Consequence {
	namespace := account.Namespace.Text
	for _, t := range a.tiesOf(namespace, account.Name.Text) {
		if t.setting == "" && !isCloud(t.of) {
			return harm("move " + account.String() + " away from " + Describe(t.of) + ", which names it")
		}
	}
	for _, o := range a.inv.Objects {
		if o.Pod != nil && o.Pod.Account.Text == account.Name.Text && o.Namespace.Text == namespace {
			return harm("move " + account.String() + " away from " + o.String() + ", which runs as it")
		}
	}
	return nil
}

// RunningAs lists the objects that are not known as workloads, and yet name an account for their pods, as a CronWorkflow does.
func RunningAs(inv *inventory.Inventory, namespace, account string) (found []*inventory.Object) {
	a := &After{inv: inv}
	for _, m := range inv.Made {
		if m.Object == nil || m.Object.Pod != nil || m.Carrier || a.apart(namespaceOf(m), namespace) {
			continue
		}
		runs := false
		m.Fields.Walk(func(_ []string, n *inventory.Node) {
			runs = runs || (n.Key == "serviceAccountName" || n.Key == "serviceAccount") && n.Text == account
		})
		if runs {
			found = append(found, m.Object)
		}
	}
	return found
}

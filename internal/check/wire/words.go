package wire

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
)

// Names are those of the parts of a sign-in, as they are or will be.
type Names struct{ Workload, Namespace, Account, Identity, Cluster string }

// Subject is that of the account's token.
func (n Names) Subject() string { return inventory.Subject(n.Namespace, n.Account) }

// RunAs is the first thing to do in Kubernetes, whatever the mechanism.
func (n Names) RunAs() string {
	account := "ServiceAccount " + n.Namespace + "/" + n.Account
	if n.Workload == account {
		return "take " + account
	}
	return "let " + n.Workload + " use a " + account
}

// InWords says all that the sign-in needs, in the cloud and in Kubernetes, for a user who makes the edits by hand.
func (w *Wiring) InWords(r *Recipe) []string {
	var calls []string
	for _, a := range w.Plan().Calls {
		calls = append(calls, w.Symbols.Show("in the cloud: let "+w.Target.Address+" "+a.Described()))
	}
	if w.OnlyAccess && w.Role+w.Policy == "" {
		return calls
	}
	if w.OnlyAccess {
		return []string{w.Symbols.Show("in the cloud: grant " + w.Target.Address + " " + strings.TrimSuffix(w.Role+w.Policy+" on "+w.Scope, " on "))}
	}
	n, half := Names{Identity: w.Identity}, "on the host: "
	if w.Host != nil {
		n.Workload = w.Host.Address
	} else {
		half = "in Kubernetes: "
		n = Names{Workload: w.Object.String(), Namespace: w.Object.Namespace.Text, Account: w.OwnAccount(), Identity: w.Identity, Cluster: w.Cluster.Address}
	}
	if p := w.SignIn; p != nil && !sharesAccount(p) {
		n.Namespace = p.Namespace.Text
		n.Account = p.Account.Text
	}
	if w.Target != nil {
		n.Identity = cmp.Or(w.Target.Name.Text, w.Target.ResourceID, w.Identity)
	}
	cloud, kubernetes := r.InWords(n)
	if role := w.Role + w.Policy; role != "" {
		cloud += "; grant it " + role
	}
	if w.Scope != "" {
		cloud += " on " + w.Scope
	}
	return append([]string{w.Symbols.Show("in the cloud: " + cloud), w.Symbols.Show(half + kubernetes)}, calls...)
}

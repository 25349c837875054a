package kube

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

var RoleBindingMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "runner-role-binding-missing",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "No RoleBinding gives the tofu-controller runner's ServiceAccount its role",
		Doc: "A tofu-controller runner reads its certificate from a Secret as it starts, and exits if it may not. The chart binds tf-runner-role only to its own account. " +
			"The object's status names no cause; the runner's log does.",
		Symptoms: finding.Errors(`secrets "terraform-runner.tls-<number>" is forbidden`),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		role, account := p.Role, p.ServiceAccount
		if role == nil || p.Presence != Found || account == nil || p.Account.Text == role.Own {
			return nil
		}
		isInFiles := account.Source == "" && account.Snapshot() == nil && !account.Modelled
		if !isInFiles || p.isBound() || p.Hidden(inventory.HidesObjects, &account.Meta) != nil {
			return nil
		}
		return &check.Fault{
			At:      p.Account.Origin,
			Related: check.See(account.Origin, "the account"),
			Message: "no role binding in view names ServiceAccount " + p.AccountRef() + ", and a runner without " + role.Name + " exits at its start",
			Advice:  "bind the ClusterRole " + role.Name + " to the account, with a RoleBinding in " + p.Namespace.Text,
		}
	}),
}

// isBound reports whether any binding may name the account. Which role it gives is not looked at, since others allow as much.
func (p *SignIn) isBound() bool {
	const rbac = "rbac.authorization.k8s.io"
	may := func(a, b string) bool { return p.M.Equal(a, b) != sym.No }
	for _, binding := range slices.Concat(p.World.OfKind(rbac, "RoleBinding"), p.World.OfKind(rbac, "ClusterRoleBinding")) {
		subjects := binding.Root.Get("subjects")
		names := func(s *inventory.Node) bool {
			name := s.String("name")
			if s.String("kind") == "ServiceAccount" {
				return may(name, p.Account.Text) && may(cmp.Or(s.String("namespace"), binding.Namespace.Text), p.Namespace.Text)
			}
			return may(name, p.Subject()) || name == "system:serviceaccounts" || may(name, "system:serviceaccounts:"+p.Namespace.Text)
		}
		if subjects.Rest() != "" || slices.ContainsFunc(subjects.Items, names) {
			return true
		}
	}
	return false
}

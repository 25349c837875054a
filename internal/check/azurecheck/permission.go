package azurecheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

var VaultModelMismatch = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-vault-ignores-grant",
		Link:     finding.Permission,
		Severity: finding.Error,
		Title:    "The key vault ignores this kind of grant",
		Doc:      "A key vault uses either roles or access policies, as its RBAC setting says, and ignores the other. The setting is off by default.",
		Symptoms: finding.Errors(
			azure.ReadSecrets.Symptom,
			"does not have secrets get permission on key vault",
		),
	},
	On: append(slices.Clip(onPods), ManagedIdentity),
	Check: check.EachRefusal(func(p *check.Path, a *check.Permission) *check.Fault {
		i := slices.IndexFunc(a.Failing, func(f check.Failure) bool { return f.Ignored })
		if i < 0 {
			return nil
		}
		return &check.Fault{
			At:      a.Failing[i].At,
			Related: check.See(a.Target.RBAC.Value.Origin, "the vault's "+a.Target.RBAC.Setting),
			Advice:  a.Advice,
			Message: p.IdentityName() + " must " + a.What + ", and has " + a.Failing[i].Why,
		}
	}),
	Command: check.GrantCommand,
}

var GrantDoesNotWork = &check.Rule{
	Rule:    crosscloud.GrantDoesNotWork.Rule,
	On:      onPods,
	Check:   crosscloud.GrantDoesNotWork.Check,
	Repair:  &check.Repair{Title: "assign a role that allows it", Unsafe: true, Changes: grantsAtFault, Ways: kube.Ways(grantRole)},
	Command: check.GrantCommand,
}

// grantsAtFault lets a grant be corrected that goes to the identity's client id, which is no principal.
func grantsAtFault(p *check.Path, _ *check.Fault) repair.Intent {
	intent := repair.Intent{Sets: []string{"principal_id", "object_id"}}
	for _, g := range p.World.Grants {
		if g.Principal.Text == p.Identity.ID.Text || g.Principal.Text == p.Identity.ObjectID {
			intent.Of = append(intent.Of, &g.Meta)
		}
	}
	return intent
}

// grantRole adds an assignment beside the one that does not do, which may be there for something else.
func grantRole(p *kube.SignIn, f *check.Fault) edit.Ways {
	out := repair.Each(repair.Swap(repair.At(f.At), `\.client_id\b`, ".principal_id"))
	for _, need := range p.Needs {
		for _, g := range p.World.GrantsTo(p.Identity.ObjectID) {
			// On a wider scope the new role would reach more than is needed.
			if need.Cloud == inventory.Azure && repair.At(g.Role.Origin) == repair.At(f.At) && strings.HasSuffix(g.Scope.Text, "/"+need.Resource.Text) {
				role := azure.ActionFor(need.Action).Role()
				if role == "" {
					continue
				}
				out = append(out, repair.Each(edit.Edit{
					At:    repair.At(g.Origin),
					Copy:  repair.Label(p.M.Table, p.Account.Text, role),
					Merge: repair.Object("", repair.Text("role_definition_name", role), repair.Remove("name")),
				})...)
			}
		}
	}
	return out
}

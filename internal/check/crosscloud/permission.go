package crosscloud

import (
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
)

var GrantDoesNotWork = &check.Rule{
	Rule: &finding.Rule{
		ID:       "grant-does-not-allow",
		Link:     finding.Permission,
		Severity: finding.Error,
		Title:    "The identity's grants on the resource do not allow what the program does",
		Doc: "A grant must name both the action and the resource. On Azure, Owner, Contributor and Reader give no access to data, and roles must go to the principal id. " +
			"It is an error only when the identity and the resource are both declared in view.",
		Symptoms: finding.Errors(
			azure.ReadSecrets.Symptom,
			azure.WriteBlobs.Symptom,
			azure.ListKeys.Symptom,
			"does not have authorization to perform action",
		),
	},
	Check: check.EachRefusal(func(p *check.Path, a *check.Permission) *check.Fault {
		if a.Refused != nil {
			return &check.Fault{At: a.Refused.At, Advice: a.Advice, Message: p.IdentityName() + " must " + a.What + ", and " + a.Refused.Why}
		}
		if len(a.Failing) == 0 {
			return nil
		}
		f := check.Narrowest(a.Failing)
		return &check.Fault{At: f.At, Doubt: check.UnprovenIf(a.Guessed), Advice: a.Advice, Message: p.IdentityName() + " must " + a.What + ", and has only " + f.Why}
	}),
	Command: check.GrantCommand,
}

var GrantMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "grant-missing",
		Link:     finding.Permission,
		Severity: finding.Warning,
		Title:    "No grant in view allows what the program does",
		Doc: "No grant in the files allows a call that the program makes. The grant may be made elsewhere, such as through a group. " +
			"If it is not, the sign-in works and the call is refused.",
		Symptoms: finding.Errors(
			azure.ReadSettings.Symptom,
			"AccessDenied: not authorized to perform <action>",
			"with additional claims does not have <permission> access",
			"The caller does not have permission",
			"Error retrieving keys for Storage Account",
			"error listing access keys on the storage account",
			"failed to decrypt sops data key with",
		),
	},
	Check: check.EachRefusal(func(p *check.Path, a *check.Permission) *check.Fault {
		if a.Refused != nil {
			return nil
		}
		return &check.Fault{At: p.Given()[0].Origin, Advice: a.Advice, Message: "nothing in view lets " + p.IdentityName() + " " + a.What}
	}),
	Command: check.GrantCommand,
}

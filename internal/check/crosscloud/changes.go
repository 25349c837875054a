package crosscloud

import "github.com/idpath/idpath/internal/model/finding"

// The rules that only a comparison with an earlier check sets off.
var (
	ChangeBreaksJoin = &finding.Rule{
		ID:       "change-breaks-join",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Only:     finding.WhenCompared,
		Title:    "The change renames, moves or removes something that is still referred to",
		Doc: "Before the change, a workload's ServiceAccount or a ServiceAccount's identity was in the files. After it, the name that is used matches nothing. " +
			"It is a warning when the change also adds something that idpath cannot read, which may declare what is missing.",
	}
	ChangeLosesIdentity = &finding.Rule{
		ID:       "change-loses-identity",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Only:     finding.WhenCompared,
		Title:    "The change takes a workload's identity away",
		Doc: "The workload is still there after the change, but no longer asks for an identity. " +
			"It is an error when the identity still trusts it, and a warning when the trust is removed too or is not in the files.",
	}
	ChangeOneEnd = &finding.Rule{
		ID:       "change-one-end",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Only:     finding.WhenCompared,
		Title:    "The change alters a value whose counterpart idpath cannot see",
		Doc: "A subject, client id, role or ServiceAccount name has changed. " +
			"What must agree with it is in another repository, chart or module, or in a language that idpath does not evaluate. Check that it changes too.",
	}
	ChangeUnsettles = &finding.Rule{
		ID:       "change-unsettles-link",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Only:     finding.WhenCompared,
		Title:    "A link was ok before the change, and can no longer be checked",
		Doc: "idpath could prove this link before the change, and cannot after it. " +
			"For example, a value now comes from a variable that is not given, or a chart or overlay no longer renders. " +
			"The sign-in may still work, but a fault there would go unnoticed. The finding names the link, and the input that would decide it.",
	}
	ChangeWidensTrust = &finding.Rule{
		ID:       "change-widens-trust",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		Only:     finding.WhenCompared,
		Title:    "The change lets more callers use an identity",
		Doc: "After the change, an existing identity trusts one more subject, or a pattern in place of an exact name. " +
			"Check that everything which now matches should be able to use it.",
	}
	ChangeWidensAccess = &finding.Rule{
		ID:       "change-widens-access",
		Link:     finding.Permission,
		Severity: finding.Warning,
		Risk:     true,
		Only:     finding.WhenCompared,
		Title:    "The change gives a workload more access",
		Doc:      "After the change, the workload's identity has a role, an action or a resource that none of its earlier grants covered.",
	}
	ChangeRemovesAccess = &finding.Rule{
		ID:       "change-removes-access",
		Link:     finding.Permission,
		Severity: finding.Warning,
		Risk:     true,
		Only:     finding.WhenCompared,
		Title:    "The change takes access from a workload",
		Doc:      "Before the change, the workload's identity had a role, an action or a resource that none of its grants covers now.",
	}
)

package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/shell"
)

// Rules for a workload that runs as another account than the one with the identity.

// spare describes the unused account or association of a near miss.
func spare(miss *NearMiss) (what string, namespace, name inventory.Value, meta *inventory.Meta) {
	if a := miss.Association; a != nil {
		return "the Pod Identity association is for", a.Namespace, a.Account, &a.Meta
	}
	return "the unused account with the identity is", miss.Account.Namespace, miss.Account.Name, &miss.Account.Meta
}

// spareFault starts a fault that compares the path's account with an unused one.
func spareFault(p *SignIn, miss *NearMiss) *check.Fault {
	what, namespace, name, meta := spare(miss)
	namespace = namespace.Or(p.Namespace.Text) // an add-on's association names none
	state := "names no identity"
	if p.Presence == Missing {
		state = "is not declared"
	}
	f := &check.Fault{
		Message:  fmt.Sprintf("%s uses ServiceAccount %s, which %s; %s %s/%s", p.Owner(), p.AccountRef(), state, what, namespace.Text, name.Text),
		Mismatch: &finding.Mismatch{Expected: p.AccountRef(), Actual: namespace.Text + "/" + name.Text},
		Related:  check.See(p.Account.Origin, cmp.Or(p.Whose, "the account is named here")),
	}
	if hider := p.AccountMayBeHidden(meta); hider != "" && p.Presence == Missing && miss.Account != nil {
		f.Doubt = check.Unless(hider, "creates it")
	}
	if miss.Association != nil {
		check.UnlessHidden(f, p.Hidden(inventory.HidesTrusts, meta, p.Account.Text))
	}
	f.DoubtIf(meta.Doubt != nil)
	return f
}

var AccountInOtherNamespace = &check.Rule{
	Rule: &finding.Rule{
		ID:       "account-in-other-namespace",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The ServiceAccount with the identity is in another namespace",
		Doc: "A pod or custom resource can use only a ServiceAccount of its own namespace. " +
			"An unused ServiceAccount, or Pod Identity association, has the right name but is in another namespace.",
		Symptoms: finding.Errors(
			errNoAccount,
			`serviceaccounts "<name>" not found`,
		),
	},
	Check: Check(OnMiss(OtherNamespace, func(p *SignIn, miss *NearMiss) *check.Fault {
		f := spareFault(p, miss)
		_, namespace, name, _ := spare(miss)
		f.At = namespace.Origin
		f.Advice = "use namespace " + p.Namespace.Text + " for " + name.Text + ", and in the subject that its identity trusts"
		if miss.Association != nil {
			f.Advice = "set the association's namespace to " + p.Namespace.Text
		}
		if inventory.NamespaceName.Refuses(p.M.Table, p.Namespace.Text) {
			f.Advice = "move the workload to namespace " + namespace.Text + ", since Kubernetes refuses the name " + p.Namespace.Text
		}
		return f
	})),
	Repair: &check.Repair{
		Title: "move the account to the workload's namespace, or add an association there",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			if account := Of(p).NearMiss.Account; account != nil && Of(p).NearMiss.Association == nil {
				return movingIntent(p.World, account)
			}
			return AssociationFields(p, f)
		},
		Unsafe: true,
		Ways:   Ways(moveAccount),
	},
}

// accountFields are those in which an object names the account that it runs as.
var accountFields = []string{"serviceAccountName", "spec.serviceAccount", "serviceAccountRef.name"}

// movingIntent is to move an account. The edit is to the account alone, so a trust changes only if it is written to follow it.
func movingIntent(w *check.World, account *inventory.Object) repair.Intent {
	intent := repair.Intent{Objects: []*inventory.Object{account}, Sets: []string{"subject", "member", "assume_role_policy.Condition"}}
	for _, t := range w.Trusting(inventory.Subject(account.Namespace.Text, account.Name.Text)) {
		intent.Of = append(intent.Of, t.Meta)
	}
	return intent
}

// AssociationFields is the Changes of a repair that adds an association beside the near miss, which may serve another account.
func AssociationFields(p *check.Path, _ *check.Fault) repair.Intent {
	a := Of(p).NearMiss.Association
	if a == nil {
		return repair.Intent{}
	}
	return repair.Intent{Of: []*inventory.Meta{&a.Meta}, Extends: []string{"cluster_name", "namespace", "service_account"}}
}

// CopyAssociation adds one that is like the near miss, but for one argument.
func (p *SignIn) CopyAssociation(argument *inventory.Node) edit.Ways {
	return repair.Each(edit.Edit{
		At:    repair.At(p.NearMiss.Association.Origin),
		Copy:  repair.Label(p.M.Table, p.Namespace.Text, p.Account.Text),
		Merge: repair.Object("", argument),
	})
}

func moveAccount(p *SignIn, _ *check.Fault) edit.Ways {
	if a := p.NearMiss.Association; a != nil {
		// The second way repoints an association that may serve others. It is listed so that the gate withholds it with that reason.
		return append(p.CopyAssociation(repair.Text("namespace", p.Namespace.Text)), repair.Set(a.Namespace, p.Namespace.Text)...)
	}
	// The namespace may come from a variable that others use too, so the account's own field is set.
	return repair.InSource(p.NearMiss.Account, repair.Under("metadata", repair.Text("namespace", p.Namespace.Text)))
}

var AccountNameDiffers = &check.Rule{
	Rule: &finding.Rule{
		ID:       "account-name-differs",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The workload's ServiceAccount name does not quite match the one with the identity",
		Doc: "The workload names one ServiceAccount, and an unused ServiceAccount or Pod Identity association has almost the same name. " +
			"The two differ by a typo, or by a prefix or suffix that Helm adds.",
		Symptoms: append(finding.Errors(errNoAccount), noIdentitySymptoms...),
	},
	Check: Check(OnMiss(OtherName, func(p *SignIn, miss *NearMiss) *check.Fault {
		f := spareFault(p, miss)
		_, _, name, _ := spare(miss)
		f.At = name.Origin
		f.Advice = "set the association's service account to " + p.Account.Text
		switch {
		case !p.misnamesAccount():
		case p.isRefusedName(name.Text):
			f.Advice = "rename the account " + name.Text + " to " + p.Account.Text + ", since Kubernetes refuses the name that it has"
		default:
			f.At = p.Account.Origin
			f.Related = check.See(name.Origin, "the account with the identity")
			f.Advice = "name the account " + name.Text + " in the workload"
			f.Mismatch.Expected, f.Mismatch.Actual = f.Mismatch.Actual, f.Mismatch.Expected
		}
		if p.M.Placeholder(p.Account.Text) == p.Account.Text && p.Home().Unit.Parent == nil {
			f.Doubt = check.Explained("the name is a placeholder", "the name that is put in its place")
		}
		return f
	})),
	Repair: &check.Repair{
		Title: "name the account that exists, or add an association for the one that is named",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			return AssociationFields(p, f).And(repair.Intent{Sets: accountFields})
		},
		Unsafe: true,
		Ways:   Ways(renameAccount),
	},
}

// misnamesAccount reports whether the wrong name is the workload's, and not an association's. The name that an account has is the right one.
func (p *SignIn) misnamesAccount() bool {
	a := p.NearMiss.Association
	return a == nil || p.isRefusedName(p.Account.Text) || p.Pod != nil && p.Presence == Missing && p.AccountExists(a.Namespace.Text, a.Account.Text)
}

func (p *SignIn) isRefusedName(name string) bool {
	return inventory.ObjectName.Refuses(p.M.Table, name)
}

func renameAccount(p *SignIn, _ *check.Fault) edit.Ways {
	_, _, name, _ := spare(p.NearMiss)
	switch {
	case !p.misnamesAccount():
	case p.isRefusedName(name.Text):
		return nil
	default:
		return repair.Set(p.Account, name.Text)
	}
	return append(p.CopyAssociation(repair.Text("service_account", p.Account.Text)), repair.Set(name, p.Account.Text)...)
}

var PodUsesDefaultAccount = &check.Rule{
	Rule: &finding.Rule{
		ID:       "pod-uses-default-account",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "The pod runs as the default ServiceAccount, and not the one made for it",
		Doc:      "A pod that names no ServiceAccount runs as default. Its token is then for default, and the annotations of the ServiceAccount that was made for it do not apply.",
		Symptoms: noIdentitySymptoms,
	},
	Check: Check(OnMiss(Beside, func(p *SignIn, miss *NearMiss) *check.Fault {
		what, namespace, name, meta := spare(miss)
		fix := "set serviceAccountName: " + name.Text + " in the pod's spec"
		if p.Owner().Modelled {
			fix = "name the account " + name.Text + " in the chart's values"
		}
		if p.isRefusedName(name.Text) {
			fix = "rename the account " + name.Text + ", since Kubernetes refuses that name, and run the pod as it"
		}
		related := check.See(name.Origin, "the account that nothing uses")
		if miss.Sibling != nil {
			what = "it has the same proxy as " + miss.Sibling.String() + ", which gets its identity from"
			related = check.See(signerOf(p.Pod, p.Cloud).Image.Origin, "the proxy, which has no key")
		}
		return &check.Fault{
			At:      p.Account.Origin,
			Related: related,
			Advice:  fix,
			Doubt:   check.UnprovenIf(meta.Doubt != nil),
			Message: fmt.Sprintf("%s runs as the account default; %s %s/%s", p.Owner(), what, namespace.Text, name.Text),
		}
	})),
	Repair: &check.Repair{
		Title:   "run the pod as the account that was made for it",
		Changes: check.Sets(accountFields...),
		Unsafe:  true,
		Ways:    Ways(nameAccount),
	},
}

func nameAccount(p *SignIn, _ *check.Fault) edit.Ways {
	var name string
	if miss := p.NearMiss; miss.Association != nil {
		name = miss.Association.Account.Text
	} else {
		name = miss.Account.Name.Text
	}
	if p.Owner().Pod == nil {
		return nil
	}
	return repair.RunAs(p.Owner(), repair.Text("", name))
}

var AccountMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "account-missing",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		Title:    "Nothing that was read declares the ServiceAccount",
		Doc:      "The ServiceAccount may be created in another repository or by a script. If it is not, the pod cannot be created or the controller cannot get a token.",
		Symptoms: finding.Errors(errNoAccount),
	},
	Check: Check((*SignIn).missingAccount),
}

func (p *SignIn) missingAccount() *check.Fault {
	if p.Presence != Missing || p.TrustOnly || p.Guessed != "" || !p.M.Known(p.Account.Text) || p.Home().Doubt != nil || p.Denial(inventory.HidesObjects) != nil {
		return nil
	}
	// A trust for the account shows that something out of view makes it.
	if p.NearMiss != nil && p.NearMiss.Kind == Unnamed && !p.optsIn() && p.Requested == "" {
		return nil
	}
	if p.Role != nil && p.AccountRef() == p.Role.Home+"/"+p.Role.Own {
		return nil
	}
	if slices.ContainsFunc(p.World.OfKind("", "ServiceAccount"), func(o *inventory.Object) bool {
		return o.Unit == p.Home().Unit && p.M.Equal(o.Namespace.Text+"/"+o.Name.Text, p.AccountRef()) == sym.Maybe
	}) {
		return nil // it may be that one
	}
	if slices.ContainsFunc(p.World.Objects, p.mayMakeAccount) || p.mayBeMadeElsewhere() || p.isMadeBeside() {
		return nil
	}
	return &check.Fault{
		At:      p.Account.Origin,
		Symptom: p.symptomOfAccount(),
		Advice:  "create it, or add the folder that does to the paths",
		Message: p.Owner().String() + " uses ServiceAccount " + p.AccountRef() + ", which nothing in view creates",
	}
}

// mayMakeAccount reports whether an object asks a platform's own operator for an identity under the account's name. Azure's kinds make no account.
func (p *SignIn) mayMakeAccount(o *inventory.Object) bool {
	return strings.HasSuffix(o.Kind, "Identity") && o.Kind != "AzureIdentity" && o.Kind != "UserAssignedIdentity" &&
		o.Name.Text == p.Account.Text && p.M.Equal(o.Namespace.Text, p.Namespace.Text) != sym.No
}

var AccountNotInCluster = &check.Rule{
	Rule: &finding.Rule{
		ID:       "account-not-in-cluster",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Only:     finding.WhenLive,
		Title:    "The ServiceAccount does not exist",
		Doc:      "The cluster has no ServiceAccount of the name that is used. No pod can be created with it, and no controller can get a token for it.",
		Symptoms: finding.Errors(errNoAccount),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		if _, absent := p.Absence(p.AccountRef()); !absent || p.Presence != Missing {
			return nil
		}
		return &check.Fault{
			At:      p.Account.Origin,
			Symptom: p.symptomOfAccount(),
			Doubt:   check.UnprovenIf(p.TrustOnly),
			Message: "the cluster has no ServiceAccount " + p.AccountRef(),
			Advice:  shell.Command("kubectl create serviceaccount", p.Account.Text, "-n", p.Namespace.Text),
		}
	}),
}

var LiveDiffers = &check.Rule{
	Rule: &finding.Rule{
		ID:       "live-differs-from-files",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		Risk:     true,
		Only:     finding.WhenLive,
		Title:    "The cluster differs from the files",
		Doc:      "A workload's account, or an account's identity, is not what the files say. If the path is broken as it runs now, that is reported as an error of its own.",
	},
	Check: Check(func(p *SignIn) *check.Fault {
		var pairs [][2]inventory.Value
		if o := p.Holder; o != nil && o.Live != nil && o.Pod != nil && o.Live.Pod != nil {
			pairs = append(pairs, [2]inventory.Value{o.Pod.AccountName(), o.Live.Pod.AccountName()})
		}
		if o, key := p.ServiceAccount, p.IdentityKey(); o != nil && o.Live != nil {
			pairs = append(pairs, [2]inventory.Value{p.Annotation(key), o.Live.Annotations().Value(key)})
		}
		for _, pair := range pairs {
			if written, running := pair[0], pair[1]; p.M.Fork().MatchFold(written.Text, running.Text) == sym.No {
				return &check.Fault{
					At:       written.Origin,
					Related:  check.See(running.Origin, "the live value"),
					Mismatch: &finding.Mismatch{Expected: written.Text, Actual: running.Text},
					Message:  "the files say " + written.Text + ", and the cluster has " + cmp.Or(running.Text, "nothing"),
					Advice:   "apply the files, or bring them up to date",
				}
			}
		}
		return nil
	}),
}

var TrustDefaultAccount = &check.Rule{
	Rule: &finding.Rule{
		ID:       "trust-in-default-account",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "The identity trusts a default ServiceAccount",
		Doc:      "Every pod of that namespace that names no account runs as default, and can use the identity.",
	},
	Survey: func(w *check.World, identity *inventory.Identity) []check.Fault {
		var out []check.Fault
		for _, t := range w.TrustedBy(identity) {
			if t.Name.Text == "default" {
				out = append(out, check.Fault{
					At:      t.Name.Origin,
					Message: identity.Address + " trusts the default account of namespace " + t.Namespace.Text,
					Advice:  "give the workload an account of its own, and trust that",
				})
			}
		}
		return out
	},
}

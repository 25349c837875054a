package gcpcheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for the bindings on a Google service account, and for direct grants.

// trustCommand adds a binding for the account. It never takes one away.
func trustCommand(p *check.Path) string {
	if !p.TrustIsLive() {
		return ""
	}
	return gcp.TrustCommand(p.Identity.ID.Text, Of(kube.Of(p)).Principal)
}

var BindingOnEmail = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-binding-account-id",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "A binding names its service account by e-mail alone",
		Doc:      "service_account_id takes the whole name, projects/PROJECT/serviceAccounts/EMAIL, so Terraform refuses the binding.",
	},
	On: onImpersonate,
	Check: func(p *check.Path) *check.Fault {
		b := DecisionOf(p).Closest
		if b == nil || DecisionOf(p).Accepted != sym.Yes || b.Source != "" || p.Identity == nil {
			return nil
		}
		isEmailAlone := strings.Contains(b.Scope.Text, "@") && !strings.Contains(b.Scope.Text, "/")
		if !isEmailAlone || b.Scope.Text != p.Identity.ID.Text {
			return nil
		}
		return &check.Fault{
			At:      b.Scope.Origin,
			Blocks:  true,
			Message: b.Address + " gives " + b.Scope.Text + " where the account's whole name belongs",
			Advice:  "use the service account's name attribute",
		}
	},
	Repair: &check.Repair{
		Title: "name the service account by its whole name",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			intent := repair.Intent{Sets: []string{"service_account_id"}}
			for _, g := range p.World.Grants {
				if g.Scope.Text == p.Identity.ID.Text && repair.At(g.Scope.Origin) == repair.At(f.At) {
					intent.Of = append(intent.Of, &g.Meta)
				}
			}
			return intent
		},
		Unsafe: true,
		Ways: func(_ *check.Path, f *check.Fault) edit.Ways {
			return repair.Each(repair.Swap(repair.At(f.At), `\.email\b`, ".name"))
		},
	},
	Command: trustCommand,
}

var BindingMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-binding-missing",
		Link:     finding.Trust,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "No binding lets the account act as the Google service account",
		Doc:      "Each Kubernetes account needs roles/iam.workloadIdentityUser on the service account, as serviceAccount:PROJECT.svc.id.goog[NAMESPACE/NAME], where PROJECT is the cluster's.",
		Symptoms: []finding.Symptom{
			{
				Text: gcp.ErrNoBinding,
				Means: &finding.Meaning{
					Fragments: []string{"getAccessToken"},
					Message:   "no binding lets this pod's account act as {ID}",
					Advice:    "grant roles/iam.workloadIdentityUser on it to the Kubernetes account",
				},
			},
			{Text: "could be caused by a missing IAM policy binding on the target IAM service account"},
			{Text: "Unexpected Error code 403 trying to get security access token from Compute Engine metadata"},
		},
	},
	On: onImpersonate,
	Check: check.Refused(func(p *check.Path) *check.Fault {
		d, member := DecisionOf(p).Decision, p.Member
		if !p.Identity.Declared && d.Closest == nil {
			return nil
		}
		f := &check.Fault{
			At:      p.Identity.Origin,
			Related: p.Presenter().SubjectNotes(member),
			Advice:  "grant " + gcp.WorkloadIdentityUser + " on it to " + member,
			Message: "no binding on " + p.Identity.Address + " lets " + member + " act as it",
		}
		switch b := d.Closest; {
		case b == nil && boundElsewhere(p):
			f.Doubt = check.Because("other service accounts of its root are in use with no binding either, so bindings may be made elsewhere")
		case b == nil:
		case d.Member == sym.No && b.Role.Text != gcp.WorkloadIdentityUser && strings.HasSuffix(b.Principal.Text, ".gserviceaccount.com"):
			// Another role for a Google account is there for something else, such as signing.
		case d.Member == sym.No:
			f.At = b.Principal.Origin
			f.Related = p.Presenter().SubjectNotes(b.Principal.Text)
			f.Mismatch = &finding.Mismatch{Expected: member, Actual: b.Principal.Text}
			if !p.ServesOther(b.Principal.Text) {
				f.Advice = "set the member to " + member
			}
			if Of(kube.Of(p)).spellsOut(b.Principal.Text) {
				f.Advice += "; the pool is that of the cluster's project (k8s_sa_project_id in the workload-identity module)"
			}
		default:
			f.At = b.Role.Origin
			f.Advice = "use the role " + gcp.WorkloadIdentityUser
			f.Message = b.Address + " gives " + member + " the role " + b.Role.Text + ", which does not let it get tokens"
		}
		return f
	}),
	Repair: &check.Repair{
		Title: "let the account act as the Google service account",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			intent := repair.Trusting(servesNoOne(p, f), "member")
			if b := DecisionOf(p).Closest; b != nil {
				intent.Of = append(intent.Of, &b.Meta)
			}
			return intent
		},
		Unsafe: true,
		Ways:   kube.Ways(bindMember),
	},
	Command: trustCommand,
}

// someone matches the members that can be a principal: an account of a workload pool, or any other kind.
var someone = lazy.Compile(`^serviceAccount:[^[]+\[[a-z0-9-]+/[a-z0-9.-]+\]$|^(serviceAccount|user|group):[^[]+@|^(domain|principal|principalSet):|^all\w*Users$`)

// servesNoOne reports whether the member that a fault finds written can be no principal.
func servesNoOne(p *check.Path, f *check.Fault) bool {
	if f.Mismatch == nil {
		return false
	}
	// With no bracket, a part that is not known could be all of an e-mail address.
	member := f.Mismatch.Actual
	return !someone.MatchString(member) && (p.M.Known(member) || strings.Contains(member, "["))
}

// bindMember corrects a member that serves no one, or else adds a binding after the service account.
func bindMember(p *kube.SignIn, f *check.Fault) (out edit.Ways) {
	if servesNoOne(p.Path, f) {
		out = check.UseExpected(p.Path, f)
	}
	if p.Cluster == nil || !repair.IsTerraform(&p.Identity.Meta) {
		return out
	}
	block := binding(p.M.Table, repair.Label(p.M.Table, p.Namespace.Text, p.Account.Text), wholeName(p.Identity), repair.Text("", p.Member))
	return append(out, repair.Each(edit.Edit{At: repair.At(p.Identity.Origin), Add: block})...)
}

// wholeName refers to what a binding names a service account by.
func wholeName(i *inventory.Identity) string {
	return repair.Refer(&i.Meta, "name", "gcp_service_account.name")
}

func binding(t *sym.Table, name, account string, member *inventory.Node) string {
	return repair.Resource(t, "google_service_account_iam_member", name, edit.Expression("service_account_id", account), repair.Text("role", gcp.WorkloadIdentityUser), member.Under("member"))
}

var BindingConflict = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-binding-conflict",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Title:    "Two IAM resources undo each other",
		Doc:      "A google_service_account_iam_binding owns its whole role on the account, so beside another binding or a member for that role, each apply removes the other's members.",
		Symptoms: finding.Errors(gcp.ErrNoBinding),
	},
	Survey: func(w *check.World, identity *inventory.Identity) []check.Fault {
		grants := slices.DeleteFunc(ownBindings(w, identity), func(g *inventory.Grant) bool {
			return g.Role.Text != gcp.WorkloadIdentityUser || g.Unit != identity.Unit
		})
		for _, owner := range grants {
			// A member that the owner lists too stays.
			isRemoved := func(g *inventory.Grant) bool {
				return !slices.ContainsFunc(grants, func(kept *inventory.Grant) bool {
					return kept.Address == owner.Address && kept.Principal.Text == g.Principal.Text
				})
			}
			if i := slices.IndexFunc(grants, isRemoved); owner.Authoritative && i >= 0 {
				return []check.Fault{{
					At:      owner.Origin,
					Related: check.See(grants[i].Origin, "the other"),
					Advice:  "use google_service_account_iam_member for both",
					Message: owner.Address + " owns " + gcp.WorkloadIdentityUser + " on " + identity.Address + ", and removes what " + grants[i].Address + " adds",
				}}
			}
		}
		return nil
	},
}

var TrustAcrossNamespaces = &check.Rule{
	Rule: crosscloud.TrustAcrossNamespaces,
	Survey: func(w *check.World, identity *inventory.Identity) (faults []check.Fault) {
		for _, g := range ownBindings(w, identity) {
			if gcp.IsKubernetes(g.Principal.Text) && strings.HasSuffix(g.Principal.Text, "/*") {
				faults = append(faults, crosscloud.OpenToAllNamespaces(identity, g.Principal))
			}
		}
		return faults
	},
}

var MemberMalformed = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-member-does-not-select",
		Link:     finding.Permission,
		Severity: finding.Error,
		Title:    "A direct grant's member does not match the ServiceAccount that it is meant for",
		Doc: "A principal:// member takes the project's number after projects/, and the cluster's project id in the pool's name. " +
			"Use principal:// for one ServiceAccount, and principalSet:// for a namespace. " +
			"A member is also reported when no ServiceAccount in the files has its namespace and name, and one has almost those.",
		Symptoms: finding.Errors("403 Forbidden, naming <project>.svc.id.goog"),
	},
	On: []*check.Mechanism{Direct},
	Check: onPod(func(p *SignIn) *check.Fault {
		for _, g := range p.Meant {
			if p.Principal.Selects(p.M.Fork(), g.Principal.Text) == sym.No {
				pool, _, _ := strings.Cut(strings.TrimPrefix(p.Principal.Member(), "serviceAccount:"), "[")
				f := &check.Fault{
					// With other grants that work, this one may be for another cluster's project.
					At:      g.Principal.Origin,
					Doubt:   check.UnprovenIf(len(p.Grants) > 0),
					Message: "the member " + g.Principal.Text + " does not select " + p.AccountRef(),
					Advice:  "write principal://iam.googleapis.com/projects/PROJECT_NUMBER/locations/global/workloadIdentityPools/" + pool + "/subject/ns/" + p.Namespace.Text + "/sa/" + p.Account.Text,
				}
				if strings.HasPrefix(g.Principal.Text, "principal:") && strings.Contains(g.Principal.Text, "/namespace/") {
					f.Advice = "write principalSet:// for a whole namespace"
				}
				if hider := p.AccountMayBeHidden(&g.Meta); hider != "" && !p.spellsOut(g.Principal.Text) {
					f.Doubt = check.Unless(hider, "creates the account that it names")
				}
				return f
			}
		}
		return nil
	}),
}

// boundElsewhere reports whether it is a root's habit to leave out the bindings of accounts that it does not deploy.
func boundElsewhere(p *check.Path) bool {
	root := p.Identity.Unit.Top()
	unbound := check.Filter(p.World.Identities, func(i *inventory.Identity) bool {
		return i != p.Identity && i.Cloud == inventory.GCP && i.Declared && i.Unit.Top() == root && p.World.Claimed(i) && len(p.World.TrustedBy(i)) == 0
	})
	return len(unbound) > 1 && p.Caller.Site().Workload.Unit.Top() != root
}

package azurecheck

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

const errNoAssignedIdentity = "getting assigned identities for pod <namespace>/<pod> in CREATED state failed after 16 attempts"

var AADBindingUnmatched = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aad-pod-identity-unmatched",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "AAD Pod Identity's label, binding and identity do not line up",
		Doc:      "The pod's aadpodidbinding label must equal a binding's selector, not its name, and the binding must name an AzureIdentity of its own namespace.",
		Symptoms: []finding.Symptom{
			{Text: errNoAssignedIdentity, Means: meansPodIdentityUnmatched},
			{Text: "ASSIGNED state failed after <n> attempts", Means: meansPodIdentityUnmatched},
			{Text: "no azure identity found for request clientID", Means: meansPodIdentityUnmatched},
		},
	},
	On: onAADPod,
	Check: onPod(func(p *SignIn) *check.Fault {
		facts := p.PodIdentity
		switch {
		case !p.M.Known(facts.Label.Text):
		case facts.Binding == nil:
			f := &check.Fault{
				At:      facts.Label.Origin,
				Doubt:   check.Unproven,
				Advice:  "add a binding with that selector, or the folder that has one to the paths",
				Message: "no AzureIdentityBinding in view has the selector " + facts.Label.Text + " of the pod's " + azure.PodIdentityLabel + " label",
			}
			isPlain := p.Program == "" && len(p.Clients) == 0 && p.Annotation(inventory.AzureClientID).Text == ""
			if isPlain && p.Cluster == nil && len(p.World.OfKind(azure.PodIdentityGroup, "AzureIdentityBinding")) == 0 {
				f.Doubt = check.Explained("neither its cluster nor any binding is in view", "the AzureIdentityBinding and AzureIdentity, added to the paths")
			}
			if len(facts.Unused) == 0 || p.Cluster == nil && len(facts.Unused) > 1 {
				return f
			}
			likeness := func(b *inventory.Object) int {
				return max(sym.Likeness(b.Name.Text, facts.Label.Text), sym.Likeness(selectorOf(b).Text, facts.Label.Text))
			}
			binding := slices.MaxFunc(facts.Unused, func(a, b *inventory.Object) int { return likeness(a) - likeness(b) })
			selector := selectorOf(binding)
			f.Message += "; the unused " + binding.String() + " selects " + selector.Text
			f.Advice = "set the label to " + selector.Text
			f.Related = check.See(selector.Origin, "the binding's selector")
			f.Mismatch = &finding.Mismatch{Expected: selector.Text, Actual: facts.Label.Text}
			f.Doubt = check.UnprovenIf(p.Cluster == nil || !p.M.Known(selector.Text))
			return check.UnlessHidden(f, p.Hidden(inventory.HidesObjects, &binding.Meta))
		case facts.Unbound.Text != "":
			return &check.Fault{
				At:       facts.Unbound.Origin,
				Related:  check.See(p.Asked.Origin, "the client id that is bound"),
				Mismatch: &finding.Mismatch{Expected: p.Asked.Text, Actual: facts.Unbound.Text},
				Message:  facts.Unbound.Name + " asks for " + facts.Unbound.Text + ", and no binding gives the pod that client id",
				Advice:   "use the bound identity's client_id",
			}
		case facts.Separated:
			return &check.Fault{
				At:      facts.Binding.Namespace.Origin,
				Related: check.See(facts.Label.Origin, "the pod's label"),
				Advice:  "move the binding and its identity to namespace " + p.Namespace.Text,
				Message: facts.Binding.String() + " is limited to its own namespace, and the pod is in " + p.Namespace.Text,
			}
		case facts.Identity == nil && len(p.World.Lookup(facts.Binding, "AzureIdentity", facts.Binding.Namespace.Text, BoundName(facts.Binding).Text)) == 0:
			name := BoundName(facts.Binding)
			near := slices.ContainsFunc(p.World.OfKind(azure.PodIdentityGroup, "AzureIdentity"), func(o *inventory.Object) bool {
				return o.Name.Text == name.Text || o.Namespace.Text == facts.Binding.Namespace.Text && check.Resembles(o.Name.Text, name.Text)
			})
			return check.UnlessHidden(&check.Fault{
				At:      name.Origin,
				Doubt:   check.UnprovenIf(!near),
				Advice:  "name an AzureIdentity of namespace " + facts.Binding.Namespace.Text,
				Message: facts.Binding.String() + " names AzureIdentity " + name.Text + ", which is not in its namespace",
			}, p.Hidden(inventory.HidesObjects, &facts.Binding.Meta))
		}
		return nil
	}),
	Repair: &check.Repair{
		Title: "make the pod's label and client id those of the binding",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			return kube.AskedFields(p, f).And(repair.Intent{Sets: []string{"labels." + azure.PodIdentityLabel}})
		},
		Unsafe: true,
		Ways:   check.UseExpected,
	},
}

var meansPodIdentityUnmatched = &finding.Meaning{
	Fragments: []string{"getting assigned identities for pod", "no azure identity found"},
	Message:   "AAD Pod Identity takes this pod's metadata calls, and has no identity for it",
	Advice:    "make the pod's aadpodidbinding label equal a binding's selector, or move the pod to workload identity",
}

var AADPodIdentityRetired = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aad-pod-identity-retired",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "The pod still uses, or still carries the label of, AAD Pod Identity",
		Doc:      "AAD Pod Identity was archived in 2023. Its label mounts nothing, and while its node agent runs it catches the metadata calls of pods that fall back to them.",
		Symptoms: finding.Errors(errNoAssignedIdentity),
	},
	On: onPods,
	Check: onPod(func(p *SignIn) *check.Fault {
		label := p.PodIdentity.Label
		f := &check.Fault{At: inventory.KeyOrigin(label.Origin)}
		switch {
		case label.Set != sym.Yes || p.Mechanism == AADPodIdentity && p.PodIdentity.Identity == nil:
			return nil
		case p.Mechanism == WorkloadIdentity && p.Selected != sym.Yes && !p.UsesOwnToken():
			return nil // the missing label's finding speaks of it
		case p.Mechanism == WorkloadIdentity:
			f.Message = "the pod uses workload identity, and its " + azure.PodIdentityLabel + " label is left over"
			f.Advice = "remove the label, then the binding and the AzureIdentity"
		case p.Annotation(inventory.AzureClientID).Text != "":
			f.Message = "the account is set up for workload identity, but the pod still signs in through AAD Pod Identity"
			f.Advice = "finish the migration: give the pod the label " + inventory.AzureUse + `: "true" and a client that reads the token, then remove ` + azure.PodIdentityLabel
		default:
			f.Message = "the pod signs in through AAD Pod Identity, which is no longer maintained"
			f.Advice = "migrate to workload identity; the identity and its roles can stay"
		}
		return f
	}),
}

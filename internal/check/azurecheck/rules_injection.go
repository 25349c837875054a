package azurecheck

import (
	"cmp"
	"path"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for a pod that the webhook gives no token.

// symptomWithoutToken is what the pod's program says when nothing was injected.
func symptomWithoutToken(p *SignIn) string {
	for _, program := range p.Programs {
		switch {
		case program.Client == nil:
		case p.planOf(program).Method == azure.Federated && !program.TokenFile.Injected:
			return p.planOf(program).ErrNoFile(program.TokenFile.Text)
		case p.planOf(program).Method == azure.Federated:
			return p.planOf(program).ErrNoMethod()
		}
	}
	if p.Asked.Injected {
		return azure.ErrNoClientID
	}
	return azure.ErrNoTokenFile
}

var LabelValue = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-pod-label-value",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    `The pod's label is not the string "true"`,
		Doc:      `The webhook selects pods whose label is exactly "true". An unquoted true is a boolean, which the API server refuses, and Helm's set makes one unless its type is string.`,
		Symptoms: finding.Errors(
			"json: cannot unmarshal bool into Go struct field ObjectMeta.spec.template.metadata.labels of type string",
			azure.ErrNoTokenFile,
		),
	},
	On: onAzure,
	Check: onPod(func(p *SignIn) *check.Fault {
		if p.Pod == nil {
			return nil
		}
		switch label := p.Pod.Labels.Get(inventory.AzureUse); {
		case label.Kind == inventory.Bool:
			// Whether a chart that is not in view quotes its labels is not known.
			return &check.Fault{
				At:      label.Origin,
				Doubt:   check.UnprovenIf(p.Holder.Modelled),
				Blocks:  true,
				Message: "the label " + inventory.AzureUse + " is a boolean, and labels must be strings",
				Advice:  `write "true" in quotes; in a Helm set, add type = "string" or use --set-string`,
			}
		case label.Present() == sym.Yes && p.Selected == sym.No && p.NeedsWebhook() && p.Version.AtLeast(1, 0, 0) == sym.Yes:
			return &check.Fault{
				At:      label.Origin,
				Symptom: symptomWithoutToken(p),
				Advice:  `set it to "true"`,
				Doubt:   check.UnprovenIf(label.Text == "false" && p.Program == "" && len(p.Clients) == 0),
				Message: "the label " + inventory.AzureUse + ` is "` + label.Text + `", and the webhook selects only "true"`,
			}
		}
		return nil
	}),
	Repair: &check.Repair{
		Title:   "make the label the string true",
		Changes: check.Sets(labelField),
		Ways:    podWays(quoteLabel),
	},
}

func quoteLabel(p *SignIn, f *check.Fault) edit.Ways {
	label := p.Pod.Labels.Get(inventory.AzureUse)
	return repair.Each(edit.Edit{At: repair.At(f.At), Old: label.Text, Value: repair.Text("", "true")}, edit.Edit{At: repair.At(f.At), Merge: repair.Object("", repair.Text("type", "string"))})
}

var LabelMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-pod-label-missing",
		Link:     finding.Injection,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "The pod lacks the webhook's label",
		Doc: `From version 1.0 the webhook changes only pods labelled azure.workload.identity/use: "true". The label does nothing on the ServiceAccount, ` +
			"on the workload's own metadata, or as an annotation. It is a warning when the account is shared and nothing says that this pod signs in.",
		Symptoms: finding.Errors(
			azure.ErrNoTokenFile,
			azure.ErrNoClientID,
			`reading OIDC Token "<path>": open <path>: no such file or directory`,
			"WorkloadIdentityCredential authentication unavailable. The workload options are not fully configured.",
			"reading token file: reading OIDC Token",
			"AZURE_FEDERATED_TOKEN_FILE env var is not set",
			"AZURE_FEDERATED_TOKEN_FILE is not set",
			`reading OIDC Token from file "<path>": open <path>: no such file or directory`,
			"open /var/run/secrets/azure/tokens/azure-identity-token: no such file",
			"failed to read the service account token from the filesystem",
			"azure tenant id environment variable is empty",
		),
	},
	On: onAzure,
	Check: onPod(func(p *SignIn) *check.Fault {
		if !p.NeedsWebhook() || p.Selected != sym.No || p.NearMiss != nil && p.NearMiss.Kind == kube.Unnamed && p.Object == p.Holder && !p.mentionsAzure() {
			return nil
		}
		if p.missesOwnToken() || p.mayUseOwnToken() {
			return nil // a label would not mend the path
		}
		pod := "the pod of " + p.Holder.String()
		if p.Holder.Kind == "Pod" {
			pod = p.Holder.String()
		}
		if len(p.Clients) > 0 {
			pod = "the runner pod"
		}
		f := &check.Fault{
			At:      p.Pod.Labels.Origin,
			Symptom: symptomWithoutToken(p),
			Doubt:   check.UnprovenIf(!meantToSignIn(p)),
			Message: pod + " lacks the label " + inventory.AzureUse + `: "true", so no token is mounted`,
			Advice:  "add the label under " + p.Pod.Path + ".labels",
		}
		if p.Holder.Setting != "" {
			f.Advice = "set it through the chart's value " + p.Holder.Setting
		}
		if stray := p.Stray; stray != nil {
			f.Message += "; it is " + stray.Where + ", which does not count"
			f.Related = check.See(inventory.KeyOrigin(stray.Origin), "the label that has no effect")
			if stray.InValues {
				f.At = inventory.KeyOrigin(stray.Origin)
				f.Related = check.See(p.Pod.Labels.Origin, "the pod's labels")
				f.Advice = "move it to the value that the chart puts in " + p.Pod.Path + ".labels"
			}
			if name := inventory.Locate(stray.Origin).At.File; strings.Contains(strings.ToLower(name), "kustomization") {
				f.Advice += "; in a kustomization's labels, set includeTemplates: true"
			}
		}
		if p.PodIdentity.Label.Set == sym.Yes {
			f.Advice += ", and remove " + azure.PodIdentityLabel + ", which belongs to AAD Pod Identity and mounts nothing"
		}
		check.UnlessHidden(f, p.Hidden(inventory.HidesEdits, &p.Holder.Meta))
		f.Doubt = cmp.Or(p.whyUnlabelled(), f.Doubt)
		return f
	}),
	Repair: &check.Repair{
		Title:   "label the pod",
		Changes: check.Sets(labelField),
		Ways:    podWays(addLabel),
	},
}

func addLabel(p *SignIn, _ *check.Fault) (out edit.Ways) {
	if stray := p.Stray; stray != nil && strings.HasPrefix(strings.ToLower(path.Base(repair.At(stray.Origin).File)), "kustomization") {
		out = repair.Each(edit.Edit{At: repair.At(stray.Origin), Up: 1, Merge: repair.Object("", repair.Yes("includeTemplates"))})
	}
	return append(out, repair.LabelPod(p.Holder, repair.Text(inventory.AzureUse, "true"))...)
}

var WebhookOff = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-webhook-off",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    "The cluster has no workload identity webhook",
		Doc:      "A standard AKS cluster has no workload identity webhook until you enable it, even when its OIDC issuer is on. Installing the webhook's own chart works too.",
		Symptoms: finding.Errors(
			azure.ErrNoTokenFile,
			azure.ErrNoClientID,
		),
	},
	On: onAzure,
	Check: onPod(func(p *SignIn) *check.Fault {
		c := p.Cluster
		if p.Webhook == sym.No && p.Object != nil && !p.HasWorkload() && len(p.Users()) <= 1 {
			return check.UnlessHidden(&check.Fault{
				At:      c.Webhook.Value.Origin,
				Related: check.See(p.Annotation(inventory.AzureClientID).Origin, "an account that names an identity"),
				Doubt:   check.Because("no pod of the account is in view, and a driver or controller would need no webhook"),
				Message: c.Address + " has " + c.Webhook.Setting + " " + check.OffHow(c.Webhook) + ", so no webhook gives its pods a token",
				Advice:  "set " + c.Webhook.Setting + " = true",
			}, p.ClusterGap())
		}
		if !p.NeedsWebhook() || p.Webhook != sym.No || p.missesOwnToken() || p.mayUseOwnToken() {
			return nil
		}
		return check.UnlessHidden(&check.Fault{
			At:      c.Webhook.Value.Origin,
			Symptom: azure.ErrNoTokenFile,
			Related: check.See(p.Pod.Labels.Get(inventory.AzureUse).Origin, "a pod that needs it"),
			Message: c.Address + " has " + c.Webhook.Setting + " " + check.OffHow(c.Webhook) + ", so no webhook gives its pods a token",
			Advice:  "set " + c.Webhook.Setting + " = true, apply, and restart the pods",
		}, p.ClusterGap())
	}),
	Repair: &check.Repair{
		Title:   "turn on the cluster's workload identity",
		Changes: check.Sets(webhookFields...),
		Ways:    func(p *check.Path, _ *check.Fault) edit.Ways { return repair.TurnOn(p.Cluster.Webhook) },
	},
}

var PodDenied = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-pod-denied",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    "The webhook refuses the pod",
		Doc:      "The token's expiry must be a whole number of seconds from 3600 to 86400, and the proxy sidecar needs a numeric port and a pod off the host network.",
		Symptoms: finding.Errors(
			"token expiration <n> not valid. Expected value to be between 3600 and 86400",
			"hostNetwork is set to true, cannot inject proxy sidecar",
			"failed to parse proxy sidecar port",
		),
	},
	On: onAzure,
	Check: onPod(func(p *SignIn) *check.Fault {
		denied := p.Injection.Denied
		if denied == "" || p.Selected != sym.Yes {
			return nil
		}
		fix := "set " + azure.Expiry + ` to a number of seconds from "3600" to "86400"`
		if p.Injection.DeniedForProxy {
			fix = "remove " + azure.InjectProxy + ", or give the pod its own network and a numeric port"
		}
		return &check.Fault{
			At:      p.Injection.DeniedAt,
			Message: "the webhook refuses the pod: " + denied,
			Advice:  fix,
			Blocks:  true,
			Symptom: `admission webhook "mutation.azure-workload-identity.io" denied the request: ` + denied,
		}
	}),
}

var VariableEmpty = &check.Rule{
	Rule: kube.VariableSuppressesInjection,
	On:   onAzure,
	Check: eachProgram(func(p *SignIn, program *kube.Program) *check.Fault {
		// A controller that is told the id by its objects leaves its own empty on purpose.
		if program.Client != nil || p.Program != "" {
			return nil
		}
		for _, name := range []string{azure.EnvClientID, azure.EnvTenantID, azure.EnvTokenFile} {
			if v := program.Env.Get(name); program.Container.Sets(name) && v.Set == sym.Yes && v.Text == "" {
				return &check.Fault{
					At:      v.NameAt,
					Symptom: azure.ErrNoClientID,
					Message: program.Name + " sets " + name + " to nothing, and the webhook does not replace it",
					Advice:  "remove the variable",
				}
			}
		}
		return nil
	}),
	Repair: kube.RemoveVariable,
}

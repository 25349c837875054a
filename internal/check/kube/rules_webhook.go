package kube

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/shell"
)

// Rules for a webhook that leaves a pod or a container without its token.

var ContainerSkipped = &check.Rule{
	Rule: &finding.Rule{
		ID:       "container-skipped",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    "skip-containers leaves out the container that signs in",
		Doc:      "A skipped container gets neither the token nor the variables. Azure separates names with semicolons, and EKS with commas.",
		Symptoms: finding.Errors(
			azure.ErrNoClientID,
			aws.ErrNoCredentials,
		),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		if !p.NeedsWebhook() {
			return nil
		}
		key, skipped := p.Injector.SkipKey, p.Injector.Skipped(p.Pod)
		main := slices.DeleteFunc(slices.Clone(p.Pod.Containers), func(c inventory.Container) bool { return c.Init })
		every := !slices.ContainsFunc(p.Pod.Containers, func(c inventory.Container) bool { return !slices.Contains(skipped, c.Name) })
		for _, c := range main {
			uses := slices.ContainsFunc(c.Env, func(e inventory.EnvVar) bool { return strings.HasPrefix(e.Name, p.Injector.Prefix) })
			// The one named like the workload may be the application too.
			if !slices.Contains(skipped, c.Name) || !every && !uses && c.Name != p.Pod.Main().Name && c.Name != p.Holder.Name.Text {
				continue
			}
			return &check.Fault{
				At:      p.Pod.Annotations.Get(key).Origin,
				Related: check.See(c.Origin, "the container"),
				Symptom: p.Injector.ErrNoID,
				Doubt:   check.UnprovenIf(!every && !uses && c.Name != p.Holder.Name.Text && c.Name == main[0].Name),
				Message: key + " names container " + c.Name + ", so it gets no token",
				Advice:  "take " + c.Name + " out of the list",
			}
		}
		return nil
	}),
}

var VariableSuppressesInjection = &finding.Rule{
	ID:       "variable-suppresses-injection",
	Link:     finding.Injection,
	Severity: finding.Error,
	Title:    "A variable set by hand keeps the webhook from adding its own",
	Doc: "EKS adds AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE only as a pair, so setting either loses the other, and the SDK falls back to the node's role. " +
		"Azure's webhook leaves a variable alone even when it is empty.",
	Symptoms: finding.Errors(
		aws.ErrNoCredentials,
		"role ARN is not set",
		azure.ErrNoClientID,
		"configured to assume role with web identity but has no role ARN configured",
	),
}

// RemoveVariable is the repair of a variable that is in the way, and names no other identity.
var RemoveVariable = &check.Repair{Title: "remove the variable", Changes: check.Sets("env"), Ways: check.DropSetting}

// forNewPods lowers a fault of the webhook while the pods that it once served still run.
func forNewPods(p *SignIn, f *check.Fault) *check.Fault {
	f.Symptom = cmp.Or(f.Symptom, p.Injector.ErrNoToken)
	if p.RunsInjected() {
		f.Doubt = check.Unproven
		f.Message += "; the running pods have their token, and the next ones will not"
	}
	return f
}

var WebhookAbsent = &check.Rule{
	Rule: &finding.Rule{
		ID:       "webhook-absent",
		Link:     finding.Injection,
		Severity: finding.Error,
		Only:     finding.WhenLive,
		Title:    "The cluster has no identity webhook",
		Doc: "The cloud's webhook is what gives a pod its token, and the cluster has no MutatingWebhookConfiguration for it. " +
			"EKS is assumed to have its own webhook, even when that is not listed.",
		Symptoms: finding.Errors(
			azure.ErrNoTokenFile,
			aws.ErrNoCredentials,
		),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		if hook, read := p.LiveWebhook(); hook != nil || !read || !p.awaitsWebhook() || p.Injector.BuiltIn && p.Native() {
			return nil
		}
		return forNewPods(p, &check.Fault{
			At:      p.Holder.Origin,
			Message: "the cluster has no webhook that gives pods a token for " + p.Cloud.Title(),
			Advice:  "turn on or install the webhook, and restart the pods",
		})
	}),
	Command: EnableCommand,
}

// EnableCommand is the command that gives a live cluster of the path's own cloud its webhook and issuer, or "".
func EnableCommand(p *check.Path) string {
	enable := Of(p).Injector.EnableCommand
	if enable == nil || !p.Native() || p.LiveClusterID() == "" {
		return ""
	}
	return enable(p.LiveClusterID())
}

var WebhookSkipsNamespace = &check.Rule{
	Rule: &finding.Rule{
		ID:       "webhook-skips-namespace",
		Link:     finding.Injection,
		Severity: finding.Error,
		Only:     finding.WhenLive,
		Title:    "The webhook's selector leaves the namespace out",
		Doc: "The webhook's namespace selector does not match, so pods in this namespace start with no token and no error. " +
			"On AKS, a webhook that you install yourself is kept out of kube-system.",
		Symptoms: finding.Errors(
			azure.ErrNoTokenFile,
			aws.ErrNoCredentials,
		),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		hook, _ := p.LiveWebhook()
		if hook == nil || !p.awaitsWebhook() || hook.Selects(p.Namespace.Text) != sym.No {
			return nil
		}
		return forNewPods(p, &check.Fault{
			At:      hook.SelectorAt,
			Message: "the namespaceSelector of " + hook.Address + " leaves out namespace " + p.Namespace.Text,
			Advice:  "label the namespace to match, or widen the selector; then restart the pods",
		})
	}),
}

var WebhookNotReady = &check.Rule{
	Rule: &finding.Rule{
		ID:       "webhook-not-ready",
		Link:     finding.Injection,
		Severity: finding.Error,
		Only:     finding.WhenLive,
		Title:    "The webhook has no ready endpoint",
		Doc:      "While Azure's webhook is down, pods with its label cannot be created. While a self-hosted EKS webhook is down, pods start with no token.",
		Symptoms: finding.Errors(azure.ErrWebhookDown),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		hook, _ := p.LiveWebhook()
		if hook == nil || !p.awaitsWebhook() || hook.Ready != sym.No {
			return nil
		}
		namespace, _, _ := strings.Cut(hook.Service, "/")
		return forNewPods(p, &check.Fault{
			At:      hook.Origin,
			Symptom: p.Injector.ErrDown,
			Message: "Service " + hook.Service + " of " + hook.Address + " has no ready endpoint",
			Advice:  "find out why its pods are not ready: " + shell.Command("kubectl get pods -n", namespace),
		})
	}),
}

var PodNeedsRestart = &check.Rule{
	Rule: &finding.Rule{
		ID:       "pod-needs-restart",
		Link:     finding.Injection,
		Severity: finding.Error,
		Odds:     finding.Common,
		Only:     finding.WhenLive,
		Title:    "A running pod must be restarted to get its identity",
		Doc: "Webhooks act only when a pod is created. " +
			"A pod that is older than its ServiceAccount's annotation, its association or the webhook keeps the settings that it started with.",
		Symptoms: finding.Errors(
			azure.ErrNoTokenFile,
			azure.ErrNoClientID,
			aws.ErrNoCredentials,
		),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		// A new pod would get what the cluster's account says, whatever the files do.
		written := p.ServiceAccount != nil && p.ServiceAccount.Source == ""
		if !p.OnLive() || written || p.Selected != sym.Yes || p.UsesOwnToken() && !p.Holder.Admitted {
			return nil
		}
		id, token := p.Injector.IDVariable, p.Injector.TokenVariable
		for _, pod := range p.Running() {
			for _, c := range pod.Containers {
				for _, e := range p.Injection.Containers[c.Name].Env {
					f := &check.Fault{At: pod.Origin, Advice: restart(p.Holder, pod), Symptom: p.Injector.ErrNoToken}
					switch has := c.Env[e.Name]; {
					case e.Name == token && !holds(pod, token) && !p.UsesOwnToken():
						f.Message = "pod " + pod.Name + " has no " + token + ", though a new pod would get it: it was created before its identity was set up, or while the webhook was down"
						// It goes on working through the older mechanism.
						f.DoubtIf(holds(pod, p.Injector.OlderVariable))
					case e.Name == id && e.Value.Set == sym.Yes && c.Env[token] != "" && p.M.Equal(has, e.Value.Text) == sym.No:
						f.Message = "pod " + pod.Name + " has " + id + " " + cmp.Or(has, "unset") + ", and a new pod would get " + e.Value.Text
						f.Related = check.See(e.Value.Origin, "the account's annotation")
						f.Symptom = p.Injector.ErrNoID
						if has != "" {
							f.Symptom = ""
							f.Silent = true
						}
					default:
						continue
					}
					return f
				}
			}
		}
		return nil
	}),
}

func restart(o *inventory.Object, pod *inventory.Instance) string {
	if slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, o.Kind) {
		return shell.Command("kubectl rollout restart", strings.ToLower(o.Kind)+"/"+o.Name.Text, "-n", o.Namespace.Text)
	}
	return "have the pod made again: " + shell.Command("kubectl delete pod", pod.Name, "-n", o.Namespace.Text)
}

var ContainerNotInjected = &check.Rule{
	Rule: &finding.Rule{
		ID:       "container-not-injected",
		Link:     finding.Injection,
		Severity: finding.Error,
		Only:     finding.WhenLive,
		Title:    "A container was added after injection",
		Doc: "Another webhook added the container after the identity webhook had run, so it has no token. " +
			"It is an error for the application's container, and a warning for any other.",
		Symptoms: finding.Errors(
			azure.ErrNoTokenFile,
			aws.ErrNoCredentials,
		),
	},
	Check: Check(func(p *SignIn) *check.Fault {
		if !p.OnLive() || p.Selected != sym.Yes {
			return nil
		}
		token, skipped := p.Injector.TokenVariable, p.Injector.Skipped(p.Pod)
		main := p.Pod.Main().Name
		for _, pod := range p.Running() {
			for _, c := range pod.Containers {
				if c.Env[token] == "" && holds(pod, token) && !slices.Contains(skipped, c.Name) && len(p.Injection.Containers) > 0 {
					return &check.Fault{
						At:      pod.Origin,
						Doubt:   check.UnprovenIf(c.Name != main),
						Symptom: p.Injector.ErrNoToken,
						Message: "container " + c.Name + " of pod " + pod.Name + " has no " + token + ", though others have",
						Advice:  "if it signs in, give the identity webhook reinvocationPolicy: IfNeeded, or put the container in the pod's template; if not, name it in skip-containers",
					}
				}
			}
		}
		return nil
	}),
}

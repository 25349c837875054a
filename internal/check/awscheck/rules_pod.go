package awscheck

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Rules for a pod that gets no token, or does not use it.

var WebhookSkipped = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-webhook-skipped",
		Link:     finding.Injection,
		Severity: finding.Warning,
		Title:    "The pod opts out of the EKS webhook",
		Doc: "The upstream webhook ignores a pod with the label eks.amazonaws.com/skip-pod-identity-webhook, whatever its value, \"false\" included. " +
			"It is a warning, because AWS does not document whether the webhook built into EKS does the same.",
		Symptoms: finding.Errors(aws.ErrNoCredentials),
	},
	On: onAWS,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		if !p.NeedsWebhook() || p.Selected != sym.No {
			return nil
		}
		return &check.Fault{
			At:      inventory.KeyOrigin(p.Pod.Labels.Get(aws.SkipLabel).Origin),
			Message: "the label " + aws.SkipLabel + " keeps the webhook from the pod, whatever its value",
			Advice:  "remove the label",
		}
	}),
}

var HalfOfPairSet = &check.Rule{
	Rule: kube.VariableSuppressesInjection,
	On:   onAWS,
	Check: kube.Check(kube.EachProgram(func(p *kube.SignIn, program *kube.Program) *check.Fault {
		id, token := aws.EnvRoleARN, aws.EnvTokenFile
		if p.Association != nil {
			id = aws.EnvAgentURI
			token = aws.EnvAgentTokenFile
		} else if p.Annotation(inventory.AWSRoleARN).Text == "" {
			return nil
		}
		alone := func(name, other, symptom string) *check.Fault {
			if !program.Container.Sets(name) || program.Env.Get(other).Text != "" {
				return nil
			}
			return &check.Fault{
				At:      program.Env.Get(name).NameAt,
				Symptom: symptom,
				Message: program.Name + " sets " + name + " itself, so the webhook adds neither that nor " + other,
				Advice:  "remove the variable, and let the webhook set both",
			}
		}
		return cmp.Or(alone(id, token, aws.ErrNoCredentials), alone(token, id, "role ARN is not set"))
	})),
	Repair: &check.Repair{Title: kube.RemoveVariable.Title, Changes: kube.RemoveVariable.Changes, Ways: kube.Ways(removeHalf)},
}

// removeHalf has no way if the variable names another role than the account does, since either may be meant.
func removeHalf(p *kube.SignIn, f *check.Fault) edit.Ways {
	for _, program := range p.Programs {
		own := program.Env.Get(aws.EnvRoleARN).Text
		if program.Container.Sets(aws.EnvRoleARN) && own != "" && p.M.Equal(own, p.Annotation(inventory.AWSRoleARN).Text) != sym.Yes {
			return nil
		}
	}
	return check.DropSetting(p.Path, f)
}

var shadows = []kube.Shadow{{Variables: []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}}}

var StaticCredentials = &check.Rule{
	Rule:  kube.StaticCredentials,
	On:    onAWS,
	Check: kube.Check(kube.EachProgram(func(p *kube.SignIn, program *kube.Program) *check.Fault { return p.Shadowed(program, shadows) })),
}

var TokenPathWrong = &check.Rule{
	Rule: kube.TokenPathWrong,
	On:   onAWS,
	Check: kube.Check(kube.EachProgram(func(p *kube.SignIn, program *kube.Program) *check.Fault {
		// An account that is not in view may have the role that brings the mount.
		if program.Source != kube.NoToken || p.Presence != kube.Found {
			return nil
		}
		return kube.NoTokenFault(program)
	})),
	Repair: kube.RemoveVariable,
}

// oldClients gives the first version of some images that can use IRSA and Pod Identity, from the EKS user guide's SDK table.
var oldClients = []struct {
	image             string
	irsa, podIdentity version.V
}{
	{"amazon/aws-cli", 0, version.Of(2, 15, 0)},
	{"aws-cli/aws-cli", 0, version.Of(2, 15, 0)},
	{"hashicorp/terraform", version.Of(0, 13, 0), version.Of(1, 6, 4)},
}

const errOldAWSClient = `invalid endpoint host, "169.254.170.23", only loopback hosts are allowed.`

var ClientTooOld = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-client-too-old",
		Link:     finding.Client,
		Severity: finding.Error,
		Title:    "The AWS client is too old for IRSA or Pod Identity",
		Doc: "Pod Identity needs an SDK from late 2023 or later: AWS CLI 2.15 or later, or Terraform 1.6.4 or later for the s3 backend. Older ones refuse the agent's address. " +
			"For IRSA, the s3 backend needs Terraform 0.13 or later. Only images whose tag gives the version are checked.",
		Symptoms: finding.Errors(errOldAWSClient),
	},
	On: onAWS,
	Check: kube.Check(kube.EachProgram(func(p *kube.SignIn, program *kube.Program) *check.Fault {
		const fix = "use a newer image, or IRSA"
		for _, c := range p.Clients {
			if binary := c.Releases[0]; c.Backend && p.Association != nil && len(c.Releases) == 1 && binary.Version < version.Of(1, 6, 4) {
				return &check.Fault{
					At:      c.VersionAt,
					Advice:  fix,
					Message: "the runner has " + binary.String() + ", whose s3 backend cannot use Pod Identity; that needs 1.6.4 or later",
				}
			}
		}
		repository, tag := inventory.SplitImage(program.Container.Image.Text)
		for _, c := range oldClients {
			needed := c.irsa
			if p.Association != nil {
				needed = c.podIdentity
			}
			if strings.HasSuffix("/"+repository, "/"+c.image) && version.Tag(tag).Max < needed {
				return &check.Fault{
					// Terraform's own SDK is used only by its backend.
					At:      program.Container.Image.Origin,
					Advice:  fix,
					Doubt:   check.UnprovenIf(strings.Contains(c.image, "terraform")),
					Message: program.Container.Image.Text + " is too old for " + p.Mechanism.ID + "; that needs " + needed.String() + " or later",
				}
			}
		}
		return nil
	})),
}

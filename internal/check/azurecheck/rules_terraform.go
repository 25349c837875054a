package azurecheck

import (
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Rules for Terraform's Azure backend and providers in a runner pod.

const (
	errNoAuthorizer = "could not configure AzureCli Authorizer"
	errNoCLI        = `exec: "az": <executable file> not found`
	errNoRoute      = "One of `access_key`, `sas_token`, `use_azuread_auth` and `resource_group_name` must be specified"
	oidcAdvice      = "set ARM_USE_OIDC, ARM_CLIENT_ID, ARM_TENANT_ID and ARM_OIDC_TOKEN_FILE_PATH, the last naming a token volume of the runner's own"
)

// eachClient makes a check over the clients whose way of signing in does not hang on an unknown version.
func eachClient(find func(*SignIn, *kube.Program, azure.Plan) *check.Fault) func(*check.Path) *check.Fault {
	return eachProgram(func(p *SignIn, program *kube.Program) *check.Fault {
		if program.Client == nil || p.versioned[program] || p.Injection.Denied != "" {
			return nil
		}
		return find(p, program, p.planOf(program))
	})
}

var TerraformUsesManagedIdentity = &check.Rule{
	Rule: &finding.Rule{
		ID:       "terraform-uses-managed-identity",
		Link:     finding.Client,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "Terraform is set to managed identity in a pod that has a federated token",
		Doc:      "use_msi makes Terraform ask the metadata endpoint, which is the node's or AAD Pod Identity's, and never read the token. It works only with the webhook's proxy sidecar.",
		Symptoms: finding.Errors(
			"adal: Refresh request failed",
			azure.ErrManagedAuthorizer,
			errNoAssignedIdentity,
			"Failed to get existing workspaces: <details> "+errNoAssignedIdentity,
			"Error retrieving keys for Storage Account <details> "+errNoAssignedIdentity,
			"error running <step>: rpc error: <details> "+errNoAssignedIdentity,
			"ManagedIdentityAuthorizer: <details> "+errNoAssignedIdentity,
		),
	},
	On: onAzure,
	Check: eachClient(func(p *SignIn, program *kube.Program, plan azure.Plan) *check.Fault {
		if plan.Method != azure.ManagedIdentity || p.Proxy {
			return nil
		}
		f := &check.Fault{
			At:      plan.Cause.NameAt,
			Symptom: plan.ErrManagedIdentity(),
			// Another endpoint, or another identity than the account's, may be meant.
			Doubt:   check.UnprovenIf(program.Env.Setting(program.Client.Args, "msi_endpoint", "ARM_MSI_ENDPOINT").Set == sym.Yes || p.Default != nil && p.M.Equal(p.Asked.Text, p.Default.Asked.Text) == sym.No),
			Message: plan.Cause.Name + " makes " + program.Name + " ask the metadata endpoint, so the pod's federated token is never used",
			Advice:  "remove " + plan.Cause.Name + " and " + oidcAdvice + "; or keep it and annotate the pod with " + azure.InjectProxy,
		}
		if p.PodIdentity.Installed {
			f.Message += "; AAD Pod Identity is still installed, and takes that call"
			f.Symptom = errNoAssignedIdentity
		}
		if plan.Cause.Set != sym.Yes {
			f.At = program.Client.Origin
			f.Message = program.Name + " uses managed identity by default, so the pod's federated token is never used"
		}
		return f
	}),
	Repair: &check.Repair{
		Title:   "make the runner's Terraform use the token",
		Changes: runnerChanges(),
		Ways:    podWays(configureRunner),
	},
}

var TerraformTooOld = &check.Rule{
	Rule: &finding.Rule{
		ID:       "terraform-version-cannot-use-token",
		Link:     finding.Client,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "This version of the backend or provider cannot use these settings",
		Doc: "Reading the token from a file needs at least Terraform 1.3.4, azurerm 3.25 or azuread 2.29; azurerm 3.44 to 3.46 never read it. " +
			"use_aks_workload_identity is enough by itself only from Terraform or OpenTofu 1.11, azurerm 3.85 and azapi 2, and never for azuread.",
		Symptoms: finding.Errors(
			errNoAuthorizer,
			"please ensure you have installed Azure CLI",
			errNoCLI,
		),
	},
	On: onAzure,
	Check: eachClient(func(_ *SignIn, program *kube.Program, plan azure.Plan) *check.Fault {
		c := program.Client
		f := &check.Fault{Symptom: plan.ErrNoMethod()}
		switch plan.Obstacle {
		case azure.TooOld:
			f.At = inventory.FirstOf(c.VersionAt, c.Origin)
			f.Related = check.See(plan.Cause.NameAt, "the runner is told to use the token here")
			f.Message = program.Name + " is " + plan.String() + ", which does not read a token file"
			f.Advice = "use " + plan.Program + " " + plan.Upgrade + " or later"
		case azure.AKSFlagUnsupported:
			f.At = plan.Cause.NameAt
			f.Related = check.See(inventory.FirstOf(c.VersionAt, c.Origin), "the version is set here")
			f.Message = plan.Cause.Name + " is not enough for " + program.Name
			if plan.Version.String() != version.Any.Max.String() {
				f.Message += ", which is " + plan.String()
			}
			f.Advice = oidcAdvice
			if plan.Upgrade != "" {
				f.Advice += "; or use " + plan.Program + " " + plan.Upgrade + " or later"
			}
		default:
			return nil
		}
		if plan.IsBackend() && plan.Obstacle == azure.TooOld {
			f.Advice += ", through a newer runner image"
		}
		return f
	}),
	Repair: &check.Repair{
		Title:   "raise the provider's version, or give the runner a token of its own",
		Changes: runnerChanges("version"),
		Ways:    podWays(upgradeClient),
	},
}

func upgradeClient(p *SignIn, f *check.Fault) edit.Ways {
	for _, program := range p.Programs {
		// A new major version, or a new runner image, is the user's to choose.
		if plan := p.planOf(program); plan.Obstacle == azure.TooOld && !plan.IsBackend() && strings.HasPrefix(plan.Upgrade, plan.Version.String()[:2]) {
			return repair.Each(repair.Swap(repair.At(program.Client.VersionAt), `\d+\.\d+(\.\d+)?`, plan.Upgrade+strings.Repeat(".0", 2-strings.Count(plan.Upgrade, "."))))
		}
	}
	return configureRunner(p, f)
}

var TerraformNotConfigured = &check.Rule{
	Rule: &finding.Rule{
		ID:       "terraform-setting-missing",
		Link:     finding.Client,
		Severity: finding.Error,
		InFiles:  true,
		Odds:     finding.Common,
		Title:    "Terraform lacks a setting that it needs to use the token",
		Doc: "No Terraform backend or provider signs in with only the four AZURE_ variables that the webhook injects. " +
			"Each needs either use_oidc with a token path, a client id and a tenant id, or use_aks_workload_identity. " +
			"Terraform silently skips a method that lacks an input, so its error speaks of the Azure CLI. The webhook does not set the subscription id either.",
		Symptoms: finding.Errors(
			errNoAuthorizer,
			"please ensure you have installed Azure CLI",
			errNoCLI,
			"Error looking for command az in your PATH",
			errNoRoute,
			"Either an Access Key / SAS Token or the Resource Group for the Storage Account must be specified",
			"No valid azure auth methods found",
			"`subscription_id` is a required provider property when performing a plan/apply operation",
			"An access token must be provided, either directly with a variable or through a file",
			"Authenticating using the Azure CLI is only supported as a User",
			"a Client ID must be configured when authenticating with OIDC",
			"no Authorizer could be configured",
			"subscription id not specified",
			"subscription ID could not be determined and was not specified",
		),
	},
	On: onAzure,
	Check: eachClient(func(p *SignIn, program *kube.Program, plan azure.Plan) *check.Fault {
		f := &check.Fault{At: program.Env.Origin, Symptom: plan.ErrNoMethod(), Related: check.See(program.Client.Origin, program.Name)}
		subscription := program.Env.Setting(program.Client.Args, "subscription_id", "ARM_SUBSCRIPTION_ID")
		switch {
		case plan.Obstacle == azure.NoFlag:
			f.Message = program.Name + " has neither use_oidc nor use_aks_workload_identity on, so it ignores the token; each backend and provider needs its own, or the variable"
			f.Advice = oidcAdvice
		case plan.Obstacle == azure.SettingMissing && plan.Cause.Name == azure.EnvClientID:
			if p.Presence != kube.Found || p.NearMiss != nil && p.NearMiss.Sure {
				return nil // the account's link says why
			}
			f.Message = program.Name + " takes its client id from the account, which has no " + inventory.AzureClientID + " annotation"
			f.Advice = "add the annotation"
		case plan.Obstacle == azure.SettingMissing && !program.Skipped:
			f.Message = program.Name + " is set to use OIDC, but " + plan.Cause.Name + " is not set"
			f.Advice = "set " + plan.Cause.Name
			if from := plan.Cause.Source; from != nil && from.Key != "" && plan.Cause.Set == sym.Yes {
				f.At = plan.Cause.NameAt
				f.Message = plan.Cause.Name + " is empty, since " + from.Kind + " " + from.Name.Text + " has no value under " + from.Key + "; the controller passes that on, over any other value"
				f.Advice = "remove the entry, or add the key"
			} else if plan.Cause.Name == plan.TokenFile.Name {
				f.Advice = ownVolumeAdvice + ", in ARM_OIDC_TOKEN_FILE_PATH"
			}
		case plan.Method == azure.Federated && plan.IsBackend() && plan.NeedsSubscription(program.Client.Args, program.Env) &&
			program.Client.Args.Get("resource_group_name").Present() == sym.No:
			f.At = program.Client.Origin
			f.Related = nil
			f.Message = program.Name + " has neither use_azuread_auth nor resource_group_name, so it has no way to the state"
			f.Advice = "set use_azuread_auth = true, and give the identity a blob role"
			f.Symptom = errNoRoute
		case plan.Method == azure.Federated && subscription.Set == sym.No && plan.NeedsSubscription(program.Client.Args, program.Env):
			f.Message = program.Name + " has no subscription, and nothing injects one"
			f.Advice = "set ARM_SUBSCRIPTION_ID"
			f.Symptom = "subscription ID could not be determined and was not specified"
			if plan.IsBackend() {
				f.Symptom = "subscription id not specified"
			}
		default:
			return nil
		}
		return f
	}),
	Repair: &check.Repair{
		Title:   "make the runner's Terraform use the token",
		Changes: runnerChanges(),
		Ways:    podWays(configureRunner),
	},
}

const errClientIDConflict = "mismatch between supplied Client ID and that provided by AKS Workload Identity"

var TerraformClientIDConflict = &check.Rule{
	Rule: &finding.Rule{
		ID:       "terraform-client-id-conflict",
		Link:     finding.Client,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "Terraform is given two client ids that differ",
		Doc:      "With use_aks_workload_identity, the backend and the azurerm provider compare the client id that they are given with the one that the webhook injects, and stop if the two differ.",
		Symptoms: finding.Errors(errClientIDConflict),
	},
	On: onAzure,
	Check: eachClient(func(_ *SignIn, program *kube.Program, plan azure.Plan) *check.Fault {
		if plan.Obstacle != azure.ClientIDConflict {
			return nil
		}
		injected := program.Env.Get(azure.EnvClientID)
		return &check.Fault{
			At:       plan.Cause.Origin,
			Related:  check.See(injected.Origin, "the account's client id"),
			Mismatch: &finding.Mismatch{Expected: injected.Text, Actual: plan.Cause.Text},
			Message:  plan.Cause.Name + " differs from the account's client id, which " + program.Name + " refuses under the AKS flag",
			Advice:   "remove " + plan.Cause.Name,
		}
	}),
	Repair: &check.Repair{
		Title:   "remove the second client id",
		Changes: check.Sets("env.ARM_CLIENT_ID"),
		Unsafe:  true,
		Ways:    check.DropSetting,
	},
}

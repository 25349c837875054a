package azurecheck

import (
	"slices"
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

// Rules for a program that does not use its token.

var shadows = []kube.Shadow{
	{Variables: []string{"AZURE_CLIENT_SECRET"}},
	{Variables: []string{"AZURE_CLIENT_CERTIFICATE_PATH"}},
	{Variables: []string{"AZURE_USERNAME", "AZURE_PASSWORD"}},
}

var StaticCredentials = &check.Rule{
	Rule: kube.StaticCredentials,
	On:   onAzure,
	Check: eachProgram(func(p *SignIn, program *kube.Program) *check.Fault {
		if program.Client != nil {
			return terraformSecret(p, program)
		}
		// These programs pick the workload's identity by name, whatever else is set.
		if p.Program != "" && !p.DefaultChain {
			return nil
		}
		if chain := strings.ToLower(program.Env.Get(envChain).Text); !slices.Contains([]string{"", "prod", "environmentcredential"}, chain) {
			return nil
		}
		return p.Shadowed(program, shadows)
	}),
}

func terraformSecret(p *SignIn, program *kube.Program) *check.Fault {
	plan := p.planOf(program)
	// One provider with a secret of its own, beside others that use the token, is a choice.
	mixed := slices.ContainsFunc(p.Programs, func(other *kube.Program) bool { return p.planOf(other).Method != azure.Secret })
	if plan.Method != azure.Secret || mixed && !strings.HasPrefix(plan.Cause.Name, "ARM_") {
		return nil
	}
	p.M.Secret(plan.Cause.Text, plan.Cause.Name)
	return kube.ShadowFault(program, plan.Cause, plan.Cause.Name)
}

// envChain narrows the credentials that DefaultAzureCredential tries.
const envChain = "AZURE_TOKEN_CREDENTIALS"

var ClientSkipsToken = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-client-skips-token",
		Link:     finding.Client,
		Severity: finding.Error,
		Title:    "The program is told to sign in some other way",
		Doc: "az login --identity asks the node's metadata service, and never reads the pod's token unless the proxy sidecar answers. Nor does a program built on adal. " +
			envChain + " can leave workload identity out of DefaultAzureCredential.",
		Symptoms: finding.Errors(
			"Identity not found",
			azure.ErrSeveralIdentities,
			"adal: <details> "+errNoAssignedIdentity,
		),
	},
	On: onAzure,
	Check: eachProgram(func(p *SignIn, program *kube.Program) *check.Fault {
		chain := program.Env.Get(envChain)
		if name := strings.ToLower(chain.Text); program.Client == nil && (name == "dev" || name == "environmentcredential" || strings.HasPrefix(name, "azure")) {
			return &check.Fault{
				At:      chain.Origin,
				Doubt:   check.Unproven,
				Silent:  true,
				Advice:  "remove it, or set it to WorkloadIdentityCredential",
				Message: envChain + " is " + chain.Text + ", so DefaultAzureCredential does not try the pod's token",
			}
		}
		script := ""
		for _, arg := range program.Container.Args {
			script += arg.Text + " "
		}
		i := slices.IndexFunc(program.Container.Args, func(arg inventory.Value) bool { return strings.Contains(arg.Text, "--identity") })
		if i < 0 || p.Proxy || !logsInAsHost(script) || strings.Contains(script, "--federated-token") {
			return nil
		}
		return &check.Fault{
			At:      program.Container.Args[i].Origin,
			Doubt:   check.UnprovenIf(p.PodIdentity.Label.Set == sym.Yes),
			Message: program.Name + " runs az login --identity, which asks the node and not the pod's token",
			Advice:  `use az login --service-principal -u "$AZURE_CLIENT_ID" -t "$AZURE_TENANT_ID" --federated-token "$(cat "$AZURE_FEDERATED_TOKEN_FILE")"`,
		}
	}),
}

var TokenPathWrong = &check.Rule{
	Rule: kube.TokenPathWrong,
	On:   onAzure,
	Check: eachProgram(func(p *SignIn, program *kube.Program) *check.Fault {
		file, plan := program.TokenFile, p.planOf(program)
		// With a denied pod or a skipped container, the missing mount has another cause.
		if program.Source != kube.NoToken || p.Injection.Denied != "" || slices.Contains(azure.Skipped(p.Pod), program.Container.Name) {
			return nil
		}
		if program.Client != nil && plan.Method != azure.Federated {
			return nil
		}
		f := kube.NoTokenFault(program)
		if program.Client != nil {
			f.Symptom = plan.ErrNoFile(file.Text)
		}
		if file.Injected {
			return f
		}
		if program.Client != nil || file.Name == envTerraformTokenFile {
			f.Advice = ownVolumeAdvice
		}
		// Outside a runner the binary is not known, and OpenTofu goes on to the AKS flag.
		f.DoubtIf(program.Client == nil && file.Name == envTerraformTokenFile && program.Env.Get("ARM_USE_AKS_WORKLOAD_IDENTITY").Bool(sym.No) != sym.No)
		if p.VersionAt != nil {
			f.Message += "; webhook " + p.Version.String() + " mounts it at " + p.TokenFile
			f.Related = check.See(p.VersionAt, "the webhook's version")
			f.Mismatch = &finding.Mismatch{Expected: p.TokenFile, Actual: file.Text}
		}
		return f
	}),
	Repair: &check.Repair{Title: "make the program read a token that is mounted", Changes: runnerChanges("env"), Ways: podWays(mendTokenPath)},
}

func mendTokenPath(p *SignIn, f *check.Fault) edit.Ways {
	if len(p.Clients) > 0 {
		return configureRunner(p, f)
	}
	for _, program := range p.Programs {
		if file := program.TokenFile; file.Name == envTerraformTokenFile {
			// Terraform does not read the webhook's variable, and only a known version has a known path.
			if p.VersionAt == nil || !p.M.Known(p.TokenFile) || p.Selected != sym.Yes {
				return nil
			}
			return repair.Set(file.Value, p.TokenFile)
		}
	}
	return check.DropSetting(p.Path, f)
}

const ownVolumeAdvice = "project a token volume of the pod's own, with audience " + azure.Audience + ", and name the file in it; that works with every webhook version"

var TokenPathHardCoded = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-token-path-hard-coded",
		Link:     finding.Client,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "The path of the webhook's token is hard-coded",
		Doc:      "The path is right only for some versions of the webhook: it moved in 1.6, and later versions make it differ from pod to pod. Only AZURE_FEDERATED_TOKEN_FILE is stable.",
		Symptoms: finding.Errors(
			`reading OIDC Token from file "<path>": open <path>: no such file or directory`,
			`reading OIDC Token "<path>": open <path>: no such file or directory`,
			"open /var/run/secrets/azure/tokens/azure-identity-token: no such file",
		),
	},
	On: onAzure,
	Check: eachProgram(func(p *SignIn, program *kube.Program) *check.Fault {
		file := program.TokenFile
		if program.Source != kube.InjectedToken || file.Injected || !azure.IsWebhookPath(file.Text) || p.Holder.Admitted {
			return nil
		}
		f := &check.Fault{
			At:      file.Origin,
			Message: file.Name + " names the webhook's own token path, which changes between webhook versions (it moved in 1.6)",
			Symptom: "open " + file.Text + ": no such file or directory",
			Advice:  ownVolumeAdvice,
		}
		if program.Client == nil && file.Name != envTerraformTokenFile {
			f.Advice = "remove the variable; the webhook sets it"
		}
		return f
	}),
}

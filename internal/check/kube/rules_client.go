package kube

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for a program that does not use the token that it is given.

// EachProgram makes a check that reports the first program with a fault.
func EachProgram(find func(*SignIn, *Program) *check.Fault) func(*SignIn) *check.Fault {
	return func(p *SignIn) *check.Fault {
		for _, program := range p.Programs {
			if f := find(p, program); f != nil {
				return f
			}
		}
		return nil
	}
}

var StaticCredentials = &finding.Rule{
	ID:       "static-credentials-shadow-identity",
	Link:     finding.Client,
	Severity: finding.Error,
	Title:    "A key or secret is used in place of the identity",
	Doc: "The SDKs and Terraform take keys from the environment before they look for a token, and say nothing. The workload then acts as whoever owns the keys, until they expire. " +
		"Empty keys, and optional references to a Secret that is not in view, are not reported.",
	Symptoms: finding.Errors(
		azure.ErrBadSecret,
		"InvalidClientTokenId: The security token included in the request is invalid.",
		"Partial credentials found in env",
	),
}

// A Shadow is a set of variables that a cloud's SDKs take before the workload's identity.
type Shadow struct {
	Variables []string
	// MayFederate is set when they name a file that can describe federation as well as hold a key.
	MayFederate bool
}

// Shadowed finds the fault of StaticCredentials in a program's variables.
func (p *SignIn) Shadowed(program *Program, shadows []Shadow) *check.Fault {
	for _, shadow := range shadows {
		if slices.ContainsFunc(shadow.Variables, func(name string) bool { return program.Env.Get(name).Filled(p.M.Table) != sym.Yes }) {
			continue
		}
		v := program.Env.Get(shadow.Variables[0])
		volume := volumeHolding(p, program, v.Text)
		if len(volume.Tokens) > 0 {
			continue // a credentials file beside a projected token describes federation
		}
		f := ShadowFault(program, v, strings.Join(shadow.Variables, " and "))
		isKey := slices.ContainsFunc(volume.Sources, func(s inventory.Source) bool { return s.Kind == "Secret" && !s.Optional })
		f.DoubtIf(program.Container != p.Pod.Main() || shadow.MayFederate && !isKey)
		if signer := signerOf(p.Pod, p.Cloud); signer != nil && signer != program.Container || forOtherStore(program, v) {
			continue // the identity is there for something else
		}
		return f
	}
	return nil
}

var (
	otherStore   = lazy.Compile(`(?i)minio|ceph|\brgw\b|\br2\b|seaweed|garage|localstack|wasabi|backblaze|digitaloceanspaces`)
	storeAddress = lazy.Compile(`(?i)(S3|AWS|MINIO).*ENDPOINT`)
)

// forOtherStore reports whether a key is for a store that only speaks the cloud's protocol, as its Secret's name or the program's endpoint shows.
func forOtherStore(program *Program, key inventory.Var) bool {
	if key.Source != nil && otherStore.MatchString(key.Source.Name.Text) {
		return true
	}
	for name, v := range program.Env.Vars {
		if storeAddress.MatchString(name) && strings.Contains(v.Text, "://") && !strings.Contains(v.Text, ".amazonaws.com") {
			return true
		}
	}
	return false
}

// ShadowFault is the fault of a program that gets a key. names are all the variables that make it up, of which v is the first.
func ShadowFault(program *Program, v inventory.Var, names string) *check.Fault {
	f := &check.Fault{At: v.NameAt, Silent: true, Advice: "remove " + names, Message: program.Name + " gets " + names}
	if v.Source != nil && v.Source.Kind != "" {
		f.Message += " from " + v.Source.Kind + " " + v.Source.Name.Text
		f.Related = check.See(v.Source.Name.Origin, "the "+v.Source.Kind+" is named here")
	}
	f.Message += ", which is used before the token"
	return f
}

// volumeHolding returns the volume that a container sees a file in, or the zero Volume.
func volumeHolding(p *SignIn, program *Program, file string) inventory.Volume {
	for _, m := range program.Container.Mounts {
		for _, v := range p.Pod.Volumes {
			if _, under := m.Holds(file); under && v.Name == m.Name {
				return v
			}
		}
	}
	return inventory.Volume{}
}

var injectedReference = lazy.Compile(`\$[({]?(AZURE_(?:CLIENT_ID|TENANT_ID|FEDERATED_TOKEN_FILE)|AWS_(?:ROLE_ARN|WEB_IDENTITY_TOKEN_FILE))\b[)}]?`)

var ReferenceNotExpanded = &check.Rule{
	Rule: &finding.Rule{
		ID:       "variable-reference-not-expanded",
		Link:     finding.Client,
		Severity: finding.Error,
		Title:    "A variable refers to an injected one, and stays literal",
		Doc:      "Kubernetes expands $(VAR) only from earlier entries of env, and the webhook appends its own last. tofu-controller passes each value on as written.",
		Symptoms: finding.Errors("open $(AZURE_FEDERATED_TOKEN_FILE): no such file or directory"),
	},
	Check: Check(EachProgram(func(p *SignIn, program *Program) *check.Fault {
		for _, e := range program.Container.Env {
			// ${VAR} may be meant for a tool that fills in the manifest, and a long value may be a script.
			text := program.Env.Get(e.Name).Text
			if use := injectedReference.FindString(text); use == text && use != "" && e.From == nil && !strings.HasPrefix(use, "${") && (use[1] == '(' || strings.Contains(use, "TOKEN_FILE")) {
				return &check.Fault{
					At:      e.Value.Origin,
					Silent:  !strings.Contains(use, "TOKEN_FILE"),
					Doubt:   check.UnprovenIf(program.Client == nil && e.Name != program.TokenFile.Name),
					Message: e.Name + " is " + use + ", which is never expanded, because that variable is injected after this one is read",
					Advice:  "write the value out; for the token, project a volume of the pod's own and name its path",
				}
			}
		}
		for _, v := range []inventory.Var{program.TokenFile, program.ID} {
			use := reference.FindStringSubmatch(v.Text)
			if p.Literal && use != nil && program.Env.Get(use[1]).Set == sym.Yes {
				return &check.Fault{
					At:      v.Origin,
					Symptom: "open " + v.Text + ": no such file or directory",
					Silent:  v.Name != program.TokenFile.Name,
					Message: v.Name + " holds " + use[0] + ", which the controller hands to Terraform as it is written",
					Advice:  "write the value out",
				}
			}
		}
		return nil
	})),
}

var TokenPathWrong = &finding.Rule{
	ID:       "token-path-wrong",
	Link:     finding.Client,
	Severity: finding.Error,
	Title:    "Nothing is mounted at the token's path",
	Doc:      "The program is told to read its token from a literal path where neither the webhook nor the pod's own volumes put one. Azure's webhook moved its token in version 1.6.",
	Symptoms: finding.Errors(
		`reading OIDC Token from file "<path>": open <path>: no such file or directory`,
		`reading OIDC Token "<path>": open <path>: no such file or directory`,
		"open /var/run/secrets/azure/tokens/azure-identity-token: no such file",
		"failed to retrieve jwt from provide source, unable to read file at <path>",
		"error reading token file: open <path>: no such file or directory",
		"[Errno 2] No such file or directory: <path>token",
	),
}

// NoTokenFault is the fault of TokenPathWrong, for a program whose Source is NoToken.
func NoTokenFault(program *Program) *check.Fault {
	file := program.TokenFile
	f := &check.Fault{
		At:      file.Origin,
		Message: file.Name + " is " + file.Text + ", and no token is mounted there",
		Symptom: "open " + file.Text + ": no such file or directory",
		Advice:  "remove the variable, or project a token volume of the pod's own at that path",
	}
	if file.Injected {
		f.At = program.Container.Origin
		f.Message = "the pod has a volume or mount with the name that the webhook uses, so no token is at " + file.Text
		f.Advice = "rename that volume"
	}
	return f
}

var VariableOverridesIdentity = &check.Rule{
	Rule: &finding.Rule{
		ID:       "variable-overrides-identity",
		Link:     finding.Client,
		Severity: finding.Error,
		Title:    "A variable names another identity than the account does",
		Doc:      "A client id or role that the container sets beats the account's annotation. It is an error when that identity does not trust the account and the annotation's does.",
		Symptoms: finding.Errors(
			"AADSTS700213: No matching federated identity record found for presented assertion subject",
			aws.ErrNotAuthorized,
		),
	},
	Check: func(p *check.Path) *check.Fault {
		if !p.Overridden() {
			return nil
		}
		return &check.Fault{
			At:       p.Asked.Origin,
			Related:  check.See(p.Default.Asked.Origin, "the account's annotation"),
			Doubt:    check.UnprovenIf(p.Accepted() != sym.No || p.Default.Accepted() != sym.Yes || p.Join != check.Exactly),
			Message:  p.Asked.Name + " asks for " + p.IdentityName() + " in place of the account's " + p.Default.IdentityName() + ", and nothing shows that it trusts the account",
			Advice:   "remove " + p.Asked.Name + ", or set it to the annotation's value",
			Symptom:  p.Refusal(),
			Mismatch: &finding.Mismatch{Expected: p.Default.Asked.Text, Actual: p.Asked.Text},
		}
	},
	Repair: &check.Repair{
		Title: "remove the variable",
		Changes: func(p *check.Path, _ *check.Fault) repair.Intent {
			return repair.Intent{Sets: []string{"env." + p.Asked.Name}}
		},
		Unsafe: true,
		Ways:   check.DropSetting,
	},
}

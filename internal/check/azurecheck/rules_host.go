package azurecheck

import (
	"fmt"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// onMachine adapts a rule's check to a path whose caller is a Host.
func onMachine(find func(*Host) *check.Fault) func(*check.Path) *check.Fault {
	return func(p *check.Path) *check.Fault { return find(HostOf(p)) }
}

var HostIdentityNotAttached = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-host-identity-not-attached",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The host does not have the managed identity that is asked for",
		Doc:      "A container group, container app or virtual machine gets tokens only for the identities in its identity block.",
		Symptoms: []finding.Symptom{
			{Text: `{"error":"invalid_request","error_description":"Identity not found"}`, Means: meansHostIdentityNotAttached},
			{Text: errNotOnApp, Means: meansHostIdentityNotAttached},
			{Text: azure.ErrNotAssigned, Means: meansHostIdentityNotAttached},
		},
	},
	On: onHost,
	Check: onMachine(func(p *Host) *check.Fault {
		h := p.Machine
		if p.Attached != sym.No || p.Asked.Text == "" && len(h.UserAssigned) > 0 {
			return nil
		}
		f := &check.Fault{
			At:      h.IdentityAt,
			Message: h.Address + " has no managed identity, and its program asks for one",
			Advice:  "add an identity block",
			// A client id alone may be for a certificate or a federated token.
			Doubt: check.UnprovenIf(!p.SignsIn && len(h.UserAssigned) == 0 && p.Identity == nil),
		}
		if p.Asked.Text != "" {
			f.Message = p.Asked.Name + " asks for " + p.IdentityName() + ", which is not attached to " + h.Address
			f.Advice = "add its id to identity_ids, with a type that includes UserAssigned"
			f.Related = check.See(p.Asked.Origin, "it is asked for here")
		}
		if h.Kind == inventory.ContainerApp {
			f.Symptom = errNotOnApp
		}
		if strings.EqualFold(p.Asked.Text, systemIdentity) {
			f.Message = p.Asked.Name + " asks for the system-assigned identity, which " + h.Address + " does not have"
			f.Advice = "name a user-assigned identity's id there, or give the identity block a type that includes SystemAssigned"
		}
		// An image can also be pulled with an identity of the app's environment.
		f.DoubtIf(p.Asked.Name == inventory.RegistryIdentity)
		return f
	}),
	Repair: &check.Repair{Title: "attach the identity", Unsafe: true, Changes: check.Sets(attachFields...), Ways: hostWays(attachAsked)},
}

const errNotOnApp = "No User Assigned or Delegated Managed Identity found for specified ClientId/ResourceId/PrincipalId"

var meansHostIdentityNotAttached = &finding.Meaning{
	Fragments: []string{"Identity not found"},
	Message:   "the host does not have the managed identity that is asked for",
	Advice:    "attach it, or correct the client id",
}

var HostIdentityAmbiguous = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-host-identity-not-chosen",
		Link:     finding.Client,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The program does not say which user-assigned identity it means",
		Doc: "With more than one user-assigned identity and no system-assigned one, a token request must say which it means. " +
			"On Container Apps it must do so even if there is only one. It is a warning when the id is in a variable whose name is nearly AZURE_CLIENT_ID.",
		Symptoms: []finding.Symptom{
			{
				Text: azure.ErrSeveralIdentities,
				Means: &finding.Meaning{
					Fragments: []string{"Multiple user assigned identities"},
					Message:   "the host has several identities, and none is chosen",
					Advice:    "set AZURE_CLIENT_ID",
				},
			},
			{Text: azure.ErrNoSuchManagedIdentity},
		},
	},
	On: onHost,
	Check: onMachine(func(p *Host) *check.Fault {
		h := p.Machine
		if isNearlyClientID(p.Asked.Name) && p.Program.Env.Rest() == "" {
			return misspeltClientID(p)
		}
		if p.Asked.Text != "" || h.SystemAssigned != sym.No || !p.mustChoose() || h.UserAssigned[min(1, len(h.UserAssigned)-1)].Set != sym.Yes || p.Program.Env.Rest() != "" {
			return nil
		}
		f := &check.Fault{
			At:      h.IdentityAt,
			Doubt:   check.UnprovenIf(!p.SignsIn && p.Uses == nil),
			Related: check.See(inventory.FirstOf(p.Program.Command.Origin, p.Program.Image.Origin), "the program"),
			Message: fmt.Sprintf("%s has %d user-assigned identities, and its program names none", h.Address, len(h.UserAssigned)),
			Advice:  "set AZURE_CLIENT_ID, or pass --client-id to az login",
		}
		if p.Terraform {
			f.Advice = "set ARM_CLIENT_ID; Terraform does not read AZURE_CLIENT_ID"
		}
		if h.Kind == inventory.ContainerApp {
			f.Symptom = azure.ErrNoSuchManagedIdentity
			f.Message = "the container of " + h.Address + " names no identity, so it asks for a system-assigned one, which the app does not have"
		}
		if p.Uses != nil {
			f.Related = append(f.Related, check.See(p.Uses.Origin, "it uses a resource on which the user-assigned identity has a role")...)
		}
		return f
	}),
	Repair: &check.Repair{Title: "name the host's only identity", Changes: check.Sets(askFields...), Ways: hostWays(askForOnly)},
}

// isNearlyClientID leaves out AzureClientId and Azure__ClientId, which is how a program's own settings are named.
func isNearlyClientID(name string) bool {
	isOwnStyle := strings.Contains(name, "__") || !strings.ContainsAny(name, "_-") && name != strings.ToUpper(name)
	return !isOwnStyle && check.Near(name, azure.EnvClientID)
}

// misspeltClientID is never sure, since the program may read that very name.
func misspeltClientID(p *Host) *check.Fault {
	f := &check.Fault{
		At:      p.Asked.Origin,
		Doubt:   check.Unproven,
		Message: p.Machine.Address + " has the client id in " + p.Asked.Name + ", which the Azure SDKs do not read, so they ask for a system-assigned identity",
		Advice:  "rename the variable to " + azure.EnvClientID + ", unless the program reads it itself",
	}
	if p.Machine.SystemAssigned == sym.No {
		f.Symptom = azure.ErrNoSuchManagedIdentity
	}
	return f
}

// Source: get_logged_user_object_id in scripts/functions.sh of aztfmod/rover.
var RoverSystemAssigned = &check.Rule{
	Rule: &finding.Rule{
		ID:       "rover-system-assigned-identity",
		Link:     finding.Client,
		Severity: finding.Error,
		Title:    "rover cannot use a system-assigned identity on Container Instances",
		Doc:      "With a system-assigned identity rover asks for virtual-machine instance metadata to learn its own name. Container Instances serves tokens but not that path, and no variable avoids the call.",
		Symptoms: finding.Errors(
			"404 Not Found from http://169.254.169.254/metadata/instance?api-version=2020-09-01",
			"404 <from> /metadata/instance",
			"/metadata/instance <answers> 404",
			"/metadata/instance <answers> Not Found",
		),
	},
	On: onHost,
	Check: onMachine(func(p *Host) *check.Fault {
		h := p.Machine
		if h.Kind != inventory.ContainerGroup || !isRover(p.Program.Image.Text) || h.SystemAssigned != sym.Yes || p.Asked.Name == "MSI_ID" || p.Asked.Name == askedByLogin {
			return nil
		}
		return &check.Fault{
			At:      h.IdentityAt,
			Related: check.See(p.Program.Image.Origin, "the rover image"),
			Doubt:   check.UnprovenIf(len(h.UserAssigned) > 0),
			Message: "rover runs on Container Instances with a SystemAssigned identity, and asks for instance metadata that is not served there",
			Advice:  "attach a UserAssigned identity, and sign in with az login --identity " + loginFlag(p.Program) + " $MSI_ID",
		}
	}),
	Repair: &check.Repair{
		Title:   "give rover a user-assigned identity, with the roles of the system-assigned one",
		Unsafe:  true,
		Changes: roverChanges,
		Ways:    hostWays(giveRoverIdentity),
	},
}

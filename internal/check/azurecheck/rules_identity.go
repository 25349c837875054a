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
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for an id that is named but is not the right one.

var quotedReference = lazy.Compile(`^(azurerm_\w+|azuread_\w+|module|data|var|local)\.[\w.-]+$`)

var WrongID = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-not-a-client-id",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The client id is some other id",
		Doc:      "An Azure identity has a client id, a principal (object) id and a resource id, and only the first signs in. The principal id is for role assignments.",
		Symptoms: finding.Errors(azure.ErrUnknownApplication),
	},
	On: []*check.Mechanism{WorkloadIdentity, AADPodIdentity, ManagedIdentity},
	Check: func(p *check.Path) *check.Fault {
		id := p.Asked.Text
		// On a host, az login and rover take other ids too.
		isHost := p.Mechanism == ManagedIdentity
		if id == "" || p.Join == check.Exactly && (!isHost || id == p.Identity.ID.Text) || isHost && !strings.HasSuffix(p.Asked.Name, "CLIENT_ID") {
			return nil
		}
		fault := func(is, fix string) *check.Fault {
			return &check.Fault{
				At:      p.Asked.Origin,
				Message: p.Asked.Name + " holds " + is + ", not a client id",
				Advice:  fix,
				Symptom: strings.Replace(azure.ErrUnknownApplication, "<id>", id, 1),
			}
		}
		if identity := p.World.WithOtherID(inventory.Azure, id); identity != nil {
			for _, other := range [][2]string{{"principal_id", identity.ObjectID}, {"resource id", identity.ResourceID}, {"name", identity.Name.Text}, {"tenant id", identity.Account}} {
				if p.M.Equal(other[1], id) == sym.Yes {
					if identity.Application && other[0] == "principal_id" {
						other[0] = "object_id"
					}
					return fault("the "+other[0]+" of "+identity.Address, "use its client_id")
				}
			}
		}
		for _, principal := range p.World.Principals {
			if p.M.Equal(principal.ObjectID, id) == sym.Yes {
				return fault("the object_id of "+principal.Address, "use the application's client_id")
			}
		}
		if s := p.M.Bare(id); s != nil && (strings.HasSuffix(s.Label, ".principal_id") || strings.HasSuffix(s.Label, ".object_id")) {
			f := fault(s.Label, "use the identity's client_id")
			f.DoubtIf(s.Shape == nil) // only its name says what it is
			return f
		}
		anyGUID := p.M.New(sym.Symbol{Key: "any GUID", Shape: sym.GUID})
		if p.M.Equal(id, anyGUID) == sym.No && p.M.Placeholder(id) == "" {
			f := fault(id, "use the identity's client_id, which is a GUID")
			// Words are often a stand-in that a pipeline replaces; a resource id or a cut GUID is not.
			if quotedReference.MatchString(id) {
				f.Advice = "remove the quotes, so that Terraform reads it as a reference"
				return f
			}
			f.DoubtIf(!strings.HasPrefix(id, "/") && strings.Trim(strings.ToLower(id), "0123456789abcdef- \n\"'") != "")
			return f
		}
		return nil
	},
	Repair: &check.Repair{
		Title:   "use the identity's client id",
		Changes: kube.AskedFields,
		Ways:    useClientID,
	},
}

func useClientID(p *check.Path, f *check.Fault) edit.Ways {
	out := repair.Each(repair.Swap(repair.At(f.At), `\.(principal_id|object_id|id|name|tenant_id)\b`, ".client_id"), repair.Swap(repair.At(f.At), `^"([\w.-]+)"`, "$1"))
	if identity := p.World.WithOtherID(inventory.Azure, p.Asked.Text); identity != nil && p.Asked.Text != identity.Account {
		out = append(out, kube.AskFor(p, f, identity, identity.ID.Text)...)
	}
	return out
}

var TenantWrong = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-tenant-wrong",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The tenant id is empty or is not the identity's",
		Doc:      "The ServiceAccount's tenant-id annotation overrides the cluster's tenant, even when it is empty. Entra then does not find the identity.",
		Symptoms: []finding.Symptom{
			{Text: azure.ErrNoTenantID},
			{Text: azure.ErrUnknownApplication},
			{Text: "AADSTS90002: Tenant '<id>' not found.", Means: meansTenantWrong},
			{Text: "AADSTS900023: Specified tenant identifier '<id>' is neither a valid DNS name, nor a valid external domain.", Means: meansTenantWrong},
		},
	},
	On: onAzure,
	Check: onPod(func(p *SignIn) *check.Fault {
		tenant := p.Annotation(inventory.AzureTenantID)
		injected := slices.ContainsFunc(p.Programs, func(pr *kube.Program) bool {
			return pr.Client == nil && !pr.Container.Sets(azure.EnvTenantID) && pr.Env.Get(azure.EnvTenantID).Text == tenant.Text
		})
		name := inventory.AzureTenantID
		if p.Tenant.Text != "" {
			tenant, name = p.Tenant, "the tenant id"
		}
		switch {
		case tenant.Set != sym.Yes || !injected && len(p.Demands) == 0 && p.Tenant.Text == "":
		case tenant.Text == "" && injected && p.Program == "":
			return &check.Fault{
				At:      tenant.Origin,
				Message: inventory.AzureTenantID + " is empty, which leaves the pod without a tenant",
				Advice:  "remove the annotation, or give it the tenant's id",
			}
		case p.Join == check.Exactly && !p.Identity.Application && sym.GUID.Fits(tenant.Text) && p.M.MatchFold(tenant.Text, p.Identity.Account) == sym.No,
			p.Join == check.Exactly && slices.Contains([]string{p.Identity.ID.Text, p.Identity.ObjectID}, tenant.Text),
			p.Join == check.Exactly && strings.HasPrefix(p.Identity.ResourceID, "/subscriptions/"+tenant.Text+"/"):
			return &check.Fault{
				At:       tenant.Origin,
				Symptom:  azure.ErrUnknownApplication,
				Mismatch: &finding.Mismatch{Expected: p.Identity.Account, Actual: tenant.Text},
				Message:  name + " is not the tenant of " + p.Identity.Address,
				Advice:   "use the identity's tenant_id",
			}
		}
		return nil
	}),
}

var meansTenantWrong = &finding.Meaning{
	Message: "Entra does not know the tenant",
	Advice:  "use the identity's tenant id",
}

var NoServicePrincipal = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-service-principal-missing",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		Title:    "The application has no service principal",
		Doc:      "An app registration can sign in only where it has a service principal, and the azuread provider does not make one by itself.",
		Symptoms: []finding.Symptom{
			{
				Text: "AADSTS7000229: The client application <id> is missing service principal in the tenant <tenant>.",
				Means: &finding.Meaning{
					Message: "application {ID} has no service principal",
					Advice:  "create one in this tenant",
				},
			},
		},
	},
	On: onAzure,
	Check: func(p *check.Path) *check.Fault {
		if p.Identity == nil || !p.Identity.Application || !p.Identity.Declared ||
			slices.ContainsFunc(p.World.Principals, func(sp *inventory.ServicePrincipal) bool { return p.M.Equal(sp.ClientID, p.Identity.ID.Text) != sym.No }) {
			return nil
		}
		return &check.Fault{
			At:      p.Identity.Origin,
			Message: "no service principal for " + p.Identity.Address + " is in view",
			Advice:  "add an azuread_service_principal with its client_id",
		}
	},
}

package azurecheck

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Wiring is how grant and migrate work on Azure.
var Wiring = &wire.Cloud{
	Name: inventory.Azure,
	Recipes: []*wire.Recipe{{
		Mechanism: WorkloadIdentity,
		Steps: []*wire.Step{
			issuerStep, webhookStep, managedIdentityStep, program.EnableStep(true), wire.AccountStep, credentialStep,
			wire.AnnotationStep, tenantStep, program.ClassStep, labelStep, runnerStep, granter.Step(), wire.CallsStep,
		},
		InWords:   inWords,
		Migration: fromPodIdentity,
	}},
	Host:        hostRecipe,
	Names:       lazy.Compile(`^[a-zA-Z0-9][\w-]{2,127}$`),
	NameRule:    "3 to 128 letters, digits, dashes and underscores, and starts with a letter or digit",
	CheckGrant:  func(r wire.Request) error { return r.CheckRoleAndScope(inventory.Azure) },
	HasGroups:   true,
	Access:      []*wire.Step{granter.Step(), wire.CallsStep},
	Narrower:    narrower,
	IDAttribute: "client_id",
	LookUpCluster: func(w *wire.Wiring) string {
		return w.LookUpBy(&w.Cluster.Meta, "azurerm_kubernetes_cluster", w.Cluster.Name.Node("name"), groupArgument(w.Cluster.ID))
	},
	LookUpIdentity: func(w *wire.Wiring) string {
		return w.LookUpBy(&w.Target.Meta, "azurerm_user_assigned_identity", w.Target.Name.Node("name"), groupArgument(w.Target.ResourceID))
	},
	Script: script,
	Scriptable: func(p *kube.SignIn) bool {
		return len(p.Clients) == 0 || Of(p).planOf(p.Programs[0]).Method == azure.Federated
	},
}

func inWords(n wire.Names) (cloud, kubernetes string) {
	cloud = "turn on the OIDC issuer and workload identity of " + n.Cluster + ", and give the managed identity " + n.Identity +
		" a federated credential with that issuer, the subject " + n.Subject() + " and the audience " + azure.Audience
	return cloud, n.RunAs() + ", annotate that with " + inventory.AzureClientID + ": <the identity's client id>, and label the pod " + inventory.AzureUse + `: "true"`
}

var resourceGroup = lazy.Compile(`(?i)/resourceGroups/([^/]+)`)

func groupOf(id string) string {
	if m := resourceGroup.FindStringSubmatch(id); m != nil {
		return m[1]
	}
	return ""
}

func groupArgument(id string) *inventory.Node { return repair.Text("resource_group_name", groupOf(id)) }

// These are the cluster's two switches, as azurerm and Azure Service Operator call them.
var (
	issuerFields  = []string{"oidc_issuer_enabled", "oidcIssuerProfile.enabled"}
	webhookFields = []string{"workload_identity_enabled", "workloadIdentity.enabled"}
)

var issuerStep = &wire.Step{
	What:    "turn on the cluster's OIDC issuer",
	Changes: wire.Sets(issuerFields...),
	// Left out, it is Azure's to decide, but it goes with the webhook.
	Done: func(w *wire.Wiring) sym.Tri {
		c := w.Cluster
		return c.HasIssuer.On.And(sym.Of(c.HasIssuer.On == sym.Yes || !c.Declared || !w.Symbols.Known(c.HasIssuer.Value.Text)))
	},
	Ways: func(w *wire.Wiring) []wire.Way { return wire.Plainly(repair.TurnOn(w.Cluster.HasIssuer)) },
}

var webhookStep = &wire.Step{
	What:    "turn on the cluster's workload identity",
	Changes: wire.Sets(webhookFields...),
	Done: func(w *wire.Wiring) sym.Tri {
		if w.SignIn != nil && !w.SignIn.Stopped {
			return Of(w.SignIn).Webhook
		}
		return w.Cluster.Webhook.On
	},
	Ways: func(w *wire.Wiring) []wire.Way { return wire.Plainly(repair.TurnOn(w.Cluster.Webhook)) },
}

// likeCluster is the cluster's resource group or location, as the cluster's own block gives it if it can be.
func likeCluster(w *wire.Wiring, name string) *inventory.Node {
	if w.Host != nil {
		return likeHost(w, name)
	}
	c := w.Cluster
	if source := w.Root.Argument(c.Address, name); source != "" && repair.IsModule(c.Address) {
		return edit.Expression(name, source)
	} else if repair.IsModule(c.Address) {
		return edit.Expression(name, w.OfCluster("", name))
	}
	return edit.Expression(name, w.OfCluster(repair.Refer(&c.Meta, name), name))
}

var managedIdentityStep = &wire.Step{
	What:     "declare the managed identity",
	Precedes: true,
	Done:     wire.HasTarget,
	Ways: func(w *wire.Wiring) []wire.Way {
		const kind = "azurerm_user_assigned_identity"
		name, group := repair.Text("name", w.Identity), repair.Text("resource_group_name", w.ResourceGroup)
		if w.ResourceGroup == "" {
			group = likeCluster(w, group.Key)
		}
		if w.Existing {
			return wire.Plainly(w.Add(edit.HCL(w.Symbols, `data "`+kind+`" "`+w.Fresh("data."+kind, w.Identity)+`"`, name, group)))
		}
		id := `"/subscriptions/${` + w.LookUp("azurerm_client_config", "current") + `.subscription_id}/resourceGroups/` +
			cmp.Or(w.ResourceGroup, "${"+group.Text+"}") + `/providers/Microsoft.ManagedIdentity/userAssignedIdentities/` + w.Identity + `"`
		return wire.Plainly(w.Add(w.Adopt(w.Block(kind, w.Identity, name, group, likeCluster(w, "location")), id)...))
	},
}

var credentialStep = &wire.Step{
	What: "add a federated credential",
	Done: func(w *wire.Wiring) sym.Tri {
		own := slices.DeleteFunc(slices.Clone(w.World.Credentials), func(c *inventory.Credential) bool {
			return c.Subject.Text != w.SignIn.Subject() || w.Symbols.Matcher().MatchFold(c.Parent.Text, w.Target.ResourceID) != sym.Yes
		})
		return azure.Decide(w.Symbols.Matcher(), inventory.Token{
			Issuer:   w.Cluster.Issuer.Text,
			Subject:  w.SignIn.Subject(),
			Audience: cmp.Or(w.SignIn.Token.Audience, azure.Audience),
		}, own).Accepted
	},
	Ways: func(w *wire.Wiring) []wire.Way {
		i := w.Target
		p := parent{w.Quoted(i.ResourceID), w.Quoted(groupOf(i.ResourceID)), i.Application, w.Unit}
		if i.Unit != nil {
			own := parentOf(i)
			p.id = w.OfIdentity(own.id, "id")
			if w.Reach(&i.Meta, own.group) != "" || p.id != w.Reach(&i.Meta, own.id) {
				p.group = w.OfIdentity(own.group, "resource_group_name")
			}
		}
		namespace, account := w.AccountParts()
		kind := managedCredential
		if i.Application {
			kind = applicationCredential
		}
		// Two credentials of one name would overwrite each other.
		name := azure.CredentialName(w.Symbols.Replace(w.SignIn.Subject(), func(string, *sym.Symbol) string { return "" }), func(name string) bool {
			return slices.ContainsFunc(CredentialsOn(w.World, i), func(c *inventory.Credential) bool { return c.Name.Text == name })
		})
		return wire.Plainly(w.Add(credential(w.Symbols, w.Fresh(kind, namespace, account), name, p, w.OfCluster(w.World.ReferToIssuer(w.Cluster), "oidc_issuer_url"), w.SignIn.Subject())))
	},
}

const (
	managedCredential     = "azurerm_federated_identity_credential"
	applicationCredential = "azuread_application_federated_identity_credential"
)

// A parent is an Azure identity as a credential refers to it.
type parent struct {
	id, group   string
	application bool
	// unit is the root module, whose version of azurerm says what the arguments are called.
	unit *inventory.Unit
}

func parentOf(i *inventory.Identity) parent {
	return parent{repair.Refer(&i.Meta, "id", "resource_id"), repair.Refer(&i.Meta, "resource_group_name", "resource.resource_group_name"), i.Application, i.Unit}
}

func credential(t *sym.Table, name, displayName string, p parent, issuer, subject string) string {
	display := repair.Text("name", displayName)
	claims := []*inventory.Node{edit.Expression("issuer", issuer), repair.Text("subject", subject), repair.List("audience", repair.Text("", azure.Audience))}
	if p.application {
		claims[2].Key = "audiences"
		return repair.Resource(t, applicationCredential, name, append([]*inventory.Node{display.Under("display_name"), edit.Expression("application_id", p.id)}, claims...)...)
	}
	arguments := []*inventory.Node{display, edit.Expression("user_assigned_identity_id", p.id)}
	provider := version.Any
	if pinned := p.unit.Top().Pinned; pinned != nil {
		provider = pinned("azurerm").Newest()
	}
	if provider.AtLeast(4, 65, 0) == sym.No {
		arguments[1].Key = "parent_id"
	}
	if provider.AtLeast(4, 60, 0) == sym.No {
		arguments = append(arguments, edit.Expression("resource_group_name", p.group))
	}
	return repair.Resource(t, managedCredential, name, append(arguments, claims...)...)
}

const labelField = "labels." + inventory.AzureUse

var labelStep = &wire.Step{
	What:    "label its pod",
	Changes: wire.Sets(labelField),
	Done: func(w *wire.Wiring) sym.Tri {
		return sym.Of(w.SignIn.Pod == nil || w.SignIn.Pod.Labels.String(inventory.AzureUse) == "true")
	},
	Ways: func(w *wire.Wiring) []wire.Way {
		return wire.Plainly(repair.LabelPod(w.SignIn.Holder, repair.Text(inventory.AzureUse, "true")))
	},
}

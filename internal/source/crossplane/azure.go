package crossplane

import (
	"strings"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

var azureKinds = map[string]kind{
	"managedidentity.azure.upbound.io/UserAssignedIdentity": {
		read:   resource.managedIdentity,
		lookup: true,
	},
	"managedidentity.azure.upbound.io/FederatedIdentityCredential": {
		hides: inventory.HidesTrusts,
		read: func(r resource) {
			identity := func(field string) inventory.Value {
				return r.resolve(field, "managedidentity", "UserAssignedIdentity", resource.identityID)
			}
			r.Out.Credentials = append(r.Out.Credentials, &inventory.Credential{
				Meta: r.Meta, Parent: identity("userAssignedIdentityId").Else(identity("parentId")).Or(sym.Anything),
				Issuer: r.Required("issuer"), Subject: r.Required("subject"), Audiences: r.Fields.Values("audience"),
			})
		},
	},
	"authorization.azure.upbound.io/RoleAssignment": {
		hides: inventory.HidesGrants,
		read: func(r resource) {
			r.Out.Grants = append(r.Out.Grants, &inventory.Grant{
				Meta: r.Meta, Cloud: inventory.Azure, Principal: r.Required("principalId"), Scope: r.Required("scope"),
				Role:        r.Fields.Value("roleDefinitionName").Else(r.Required("roleDefinitionId")),
				Conditional: r.Fields.String("condition") != "" || r.Meta.Doubt != nil,
			})
		},
	},
}

// identityID is the resource id of a managed identity. Its external name is that id, once it exists.
func (r resource) identityID() inventory.Value {
	name := r.Fields.Value("name").Else(r.name())
	if strings.HasPrefix(r.name().Text, "/subscriptions/") {
		return r.name()
	}
	configName, config := r.config()
	subscription := config.String("subscriptionID")
	if !sym.GUID.Fits(subscription) {
		subscription = r.Ambient("Azure subscription", configName, sym.GUID)
	}
	group := r.resolve("resourceGroupName", "", "ResourceGroup", resource.name).Else(r.Unresolved("resource group of "+r.Meta.Address, nil))
	name.Text = azure.ID(subscription, group.Text, azure.IdentityType, name.Text)
	return name
}

func (r resource) managedIdentity() {
	id := r.identityID()
	guid := func(what string) string {
		if r.observes() {
			return r.Unresolved("declaration that gives the "+what+" of "+r.Object.Name.Text, nil).Text
		}
		return r.Minted(what, id.Text, sym.GUID)
	}
	r.Out.Identities = append(r.Out.Identities, &inventory.Identity{
		Meta: r.Meta, Cloud: inventory.Azure, Declared: !r.observes(), Name: inventory.Text(id.Text[strings.LastIndex(id.Text, "/")+1:], id.Origin),
		ResourceID: id.Text, ID: r.Text(guid("client id")), ObjectID: guid("principal id"), Account: sym.Anything,
	})
}

package aso

import (
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/operator"
)

// scopes are the owners, by GROUP/KIND, that a known program may need.
var scopes = map[string]inventory.ResourceKind{
	"keyvault.azure.com/Vault":                      inventory.KeyVault,
	"storage.azure.com/StorageAccount":              inventory.StorageAccount,
	"appconfiguration.azure.com/ConfigurationStore": inventory.AppConfiguration,
}

func roleAssignment(env *source.Env, o *inventory.Object) *inventory.Inventory {
	r := operator.New(env, "Azure Service Operator", o, o.Spec())
	if observes(o) {
		return r.LooksUp(inventory.HidesGrants)
	}
	principal := principalOf(r)
	if principal.Text == "" {
		return r.Unread("the identity or ConfigMap that gives its principal is not in view", inventory.HidesGrants)
	}
	r.Check(o.Group+"/"+o.Kind, inventory.HidesGrants)
	r.Exclusive(r.Fields, "principalId", "principalIdFromConfig", inventory.HidesGrants)
	role := r.Fields.Get("roleDefinitionReference")
	r.Out.Grants = append(r.Out.Grants, &inventory.Grant{
		Meta: r.Meta, Cloud: inventory.Azure, Principal: principal, Scope: scopeOf(r),
		Role:        role.Value("armId").Else(role.Value("wellKnownName")).Or(sym.Anything),
		Conditional: r.Fields.String("condition") != "" || r.Meta.Doubt != nil,
	})
	return r.Out
}

// principalOf follows principalIdFromConfig to the identity that exports that key, or else to a ConfigMap in view.
func principalOf(r *operator.Resource) inventory.Value {
	from, namespace := r.Fields.Get("principalIdFromConfig"), r.Object.Namespace.Text
	name, key := from.String("name"), from.Value("key")
	if name == "" {
		return r.Fields.Value("principalId")
	}
	for _, id := range []struct{ export, what string }{{"principalId", principalID}, {"clientId", clientID}} {
		exports := func(o *inventory.Object) bool {
			export := o.Spec().Get("operatorSpec", "configMaps", id.export)
			return export.String("name") == name && export.String("key") == key.Text
		}
		if identity := r.Find(operator.Target{Group: group, Kind: "UserAssignedIdentity", Namespace: namespace}, exports); identity != nil {
			return inventory.Text(guid(r.Env, identity, id.what), key.Origin)
		}
	}
	if configMap := r.Named(operator.Target{Kind: "ConfigMap", Namespace: namespace}, name); configMap != nil {
		return configMap.Entry(key.Text)
	}
	return inventory.Value{}
}

func scopeOf(r *operator.Resource) inventory.Value {
	owner := r.Fields.Get("owner")
	if id := owner.Value("armId"); id.Text != "" {
		return id
	}
	name := owner.Value("name")
	o := r.Named(operator.Target{Group: owner.String("group"), Kind: owner.String("kind"), Namespace: r.Object.Namespace.Text}, name.Text)
	if o == nil {
		return r.Unresolved(owner.String("kind")+" "+name.Text, name.Origin)
	}
	azureName := o.Spec().Value("azureName").Else(o.Name).Text
	if kind, known := scopes[o.Group+"/"+o.Kind]; known {
		return inventory.Text(azure.ResourceID(kind, azureName), name.Origin)
	}
	if o.Is("resources.azure.com", "ResourceGroup") {
		return inventory.Text("/subscriptions/"+r.Ambient("Azure subscription", o.Namespace.Text, sym.GUID)+"/resourceGroups/"+azureName, name.Origin)
	}
	return inventory.Text(sym.Anything, name.Origin)
}

package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

var azureReaders = readerTable{
	"azurerm_kubernetes_cluster":                        aksCluster,
	"azurerm_kubernetes_automatic_cluster":              aksCluster,
	"data.azurerm_kubernetes_cluster":                   aksCluster,
	"azurerm_kubernetes_cluster_extension":              aksExtension,
	"azurerm_user_assigned_identity":                    managedIdentity,
	"data.azurerm_user_assigned_identity":               managedIdentity,
	"azuread_application":                               application,
	"azuread_application_registration":                  application,
	"data.azuread_application":                          application,
	"azuread_service_principal":                         servicePrincipal,
	"data.azuread_service_principal":                    servicePrincipal,
	"azurerm_federated_identity_credential":             federatedCredential,
	"azuread_application_federated_identity_credential": federatedCredential,
	"azurerm_role_assignment":                           roleAssignment,
	"azurerm_key_vault_access_policy":                   func(r *reader, b *eval.Block) { r.accessPolicy(b, b.Args(), b.Value("key_vault_id")) },
	"azurerm_key_vault":                                 keyVault,
	"data.azurerm_key_vault":                            keyVault,
	"azurerm_storage_account":                           azureResource(inventory.StorageAccount),
	"data.azurerm_storage_account":                      azureResource(inventory.StorageAccount),
	"azurerm_app_configuration":                         store,
	"data.azurerm_app_configuration":                    azureResource(inventory.AppConfiguration),
	"azurerm_app_configuration_key":                     storeKey,
	"azurerm_key_vault_secret":                          vaultSecret,
	"data.azurerm_key_vault_secret":                     vaultSecret,
	"azurerm_container_group":                           containerGroup,
	"azurerm_container_app":                             containerApp,
	"azurerm_container_app_job":                         containerApp,
	"azurerm_linux_virtual_machine":                     virtualMachine,
	"azurerm_windows_virtual_machine":                   virtualMachine,
	"azurerm_linux_virtual_machine_scale_set":           virtualMachine,
	"azurerm_windows_virtual_machine_scale_set":         virtualMachine,
	"azapi_resource":                                    azapiResource,
	"azapi_update_resource":                             azapiResource,
	"azurerm_resource_group_template_deployment":        func(r *reader, b *eval.Block) { r.opaque(b, "ARM templates are not read") },

	"azuread_application_flexible_federated_identity_credential": federatedCredential,
}

func aksCluster(r *reader, b *eval.Block) {
	if isData(b) && b.Twin("name") != nil {
		return
	}
	c := &inventory.Cluster{
		Meta: r.meta(b), Cloud: inventory.Azure, Declared: !isData(b), Name: b.Value("name"), ID: b.Attr("id"),
		Endpoints: []string{b.Attr("kube_config.0.host"), b.Attr("fqdn")}, Version: version.Tag(b.Text("kubernetes_version")),
		Account: tenant(b).(string), Issuer: attribute(b, "oidc_issuer_url"), FormerIssuer: b.Former("oidc_issuer_url"),
		Environment: strings.ToLower(b.Provider().Text("environment")),
	}
	issuer, webhook := b.Value("oidc_issuer_enabled"), b.Value("workload_identity_enabled")
	c.HasIssuer = inventory.Switch{On: sym.Maybe, Setting: "oidc_issuer_enabled", Value: issuer}
	c.Webhook = inventory.Switch{On: sym.Maybe, Setting: "workload_identity_enabled", Value: webhook}
	switch {
	case isData(b):
		c.HasIssuer.On = attribute(b, "oidc_issuer_enabled").Bool(sym.Maybe)
	case b.Type == "azurerm_kubernetes_automatic_cluster":
		c.HasIssuer.On, c.Webhook.On = sym.Yes, sym.Yes
	default:
		c.Webhook.On = webhook.Bool(sym.No)
		c.HasIssuer.On = r.aksIssuer(b, c)
	}
	r.Clusters = append(r.Clusters, c)
	if keda := block(b.Arg("workload_autoscaler_profile")).Value("keda_enabled"); keda.Bool(sym.No) == sym.Yes {
		r.Addons = append(r.Addons, &inventory.Addon{Meta: c.Meta, Cluster: c.Name, Name: inventory.Text(inventory.KEDAAddon, keda.Origin), Version: version.Any})
	}
}

// aksIssuer says whether the issuer is on. Left out, it is on from azurerm 5.
// Before that nothing is sent, nor before 4.68 for false, and Azure turns it
// on for clusters created on Kubernetes 1.34 or later.
func (r *reader) aksIssuer(b *eval.Block, c *inventory.Cluster) sym.Tri {
	setting := c.HasIssuer.Value
	if setting.Text != "" && setting.Bool(sym.No) != sym.No {
		return setting.Bool(sym.No)
	}
	provider, _ := r.providerVersion("azurerm")
	switch {
	case setting.Text == "" && provider.AtLeast(5, 0, 0) == sym.Yes, b.Stored("oidc_issuer_enabled") == "true":
		return sym.Yes // it cannot be switched off again
	case setting.Text != "" && provider.AtLeast(4, 68, 0) == sym.Yes:
		return sym.No
	case setting.Text == "" && provider.AtLeast(5, 0, 0) == sym.Maybe:
		return sym.Maybe
	case c.Version.AtLeast(1, 34, 0) == sym.No, c.Webhook.On == sym.Yes, b.Stored("oidc_issuer_enabled") == "false":
		return sym.No // with the webhook on, the provider refuses to create the cluster
	}
	return sym.Maybe
}

func aksExtension(r *reader, b *eval.Block) {
	r.Addons = append(r.Addons, &inventory.Addon{
		Meta: r.meta(b), Cluster: b.Value("cluster_id"), Name: b.Value("extension_type"), Version: version.Tag(b.Text("version")).Newest(),
		Namespace: b.Value("release_namespace").Else(b.Value("target_namespace")), Settings: b.Arg("configuration_settings"),
	})
}

func managedIdentity(r *reader, b *eval.Block) {
	if isData(b) && b.Twin("name") != nil {
		return
	}
	r.Identities = append(r.Identities, &inventory.Identity{
		Meta: r.meta(b), Cloud: inventory.Azure, Declared: !isData(b), Name: b.Value("name"), ID: attribute(b, "client_id"),
		ResourceID: b.Attr("id"), ObjectID: b.Attr("principal_id"), Account: b.Attr("tenant_id"),
	})
}

func application(r *reader, b *eval.Block) {
	r.Identities = append(r.Identities, &inventory.Identity{
		Meta: r.meta(b), Cloud: inventory.Azure, Declared: !isData(b), Application: true, Name: b.Value("display_name"),
		ID: attribute(b, "client_id"), ResourceID: b.Attr("id"), ObjectID: b.Attr("object_id"), Account: tenant(b).(string),
	})
}

func servicePrincipal(r *reader, b *eval.Block) {
	r.Principals = append(r.Principals, &inventory.ServicePrincipal{
		Meta: r.meta(b), ClientID: b.Attr("client_id"), ObjectID: b.Attr("object_id"), Enabled: b.Value("account_enabled"),
	})
}

func federatedCredential(r *reader, b *eval.Block) {
	parent := b.Value("user_assigned_identity_id").Else(b.Value("parent_id")).Else(b.Value("application_id"))
	if objectID := b.Value("application_object_id"); objectID.Text != "" {
		parent = inventory.Text("/applications/"+strings.TrimPrefix(objectID.Text, "/applications/"), objectID.Origin)
	}
	// A pasted fragment often leaves out the identity that its credential and its account refer to.
	for _, argument := range []string{"user_assigned_identity_id", "parent_id"} {
		address, clientID := b.Undeclared(argument, "client_id")
		if address != "" && !slices.ContainsFunc(r.Identities, func(i *inventory.Identity) bool { return i.Address == address }) {
			meta := inventory.Meta{Address: address, Origin: parent.Origin, Unit: r.unit}
			r.Identities = append(r.Identities, &inventory.Identity{
				Meta: meta, Cloud: inventory.Azure, ID: inventory.Text(clientID, parent.Origin), Name: inventory.Text(sym.Anything, parent.Origin),
				ResourceID: parent.Text, ObjectID: sym.Anything, Account: sym.Anything,
			})
		}
	}
	subject := b.Value("subject").Else(r.flexibleSubject(b.Value("claims_matching_expression")))
	var under inventory.Value
	if b.Type == "azurerm_federated_identity_credential" {
		under = inventory.Text(subscription(b).(string), b.Provider().Value("subscription_id").Origin)
	}
	r.Credentials = append(r.Credentials, &inventory.Credential{
		Meta: r.meta(b), Name: b.Value("name"), Parent: parent.Or(sym.Anything), Issuer: b.Value("issuer").Or(sym.Anything), Subject: subject.Or(sym.Anything),
		Group: b.Value("resource_group_name"), Audiences: append(b.Arg("audience").Values(), b.Arg("audiences").Values()...),
		Expression: b.Value("claims_matching_expression"), Subscription: under,
	})
}

// flexibleSubject stands for the subjects that a flexible credential's expression matches, which is not evaluated.
// Source: "Flexible federated identity credentials" in MicrosoftDocs/entra-docs.
func (r *reader) flexibleSubject(expression inventory.Value) inventory.Value {
	if expression.Text == "" {
		return inventory.Value{}
	}
	subject := r.Symbols.New(sym.Symbol{
		Key: "subjects of " + expression.Text, Label: r.Symbols.Show(expression.Text), Text: true, Filled: true,
		Needs: "a look at the flexible credential's expression",
	})
	// The words in front keep it from being taken for the subject of a ServiceAccount.
	if !r.Symbols.Opaque(expression.Text) && !strings.Contains(expression.Text, "system:") {
		subject = "whatever matches " + subject
	}
	return inventory.Text(subject, expression.Origin)
}

func roleAssignment(r *reader, b *eval.Block) {
	r.Grants = append(r.Grants, &inventory.Grant{
		Meta: r.meta(b), Cloud: inventory.Azure, Principal: b.Value("principal_id"), Scope: b.Value("scope"),
		Role: b.Value("role_definition_name").Else(b.Value("role_definition_id")), Conditional: b.Text("condition") != "",
	})
}

func (r *reader) accessPolicy(b *eval.Block, n *inventory.Node, vault inventory.Value) {
	g := &inventory.Grant{Meta: r.meta(b), Cloud: inventory.Azure, Principal: n.Value("object_id"), Scope: vault, Permissions: []inventory.Value{}}
	g.Origin = n.Origin
	for _, kind := range []string{"secret", "key", "certificate"} {
		for _, v := range n.Values(kind + "_permissions") {
			g.Permissions = append(g.Permissions, inventory.Text(kind+"s/"+v.Text, v.Origin))
		}
	}
	r.Grants = append(r.Grants, g)
}

func azureResource(kind inventory.ResourceKind) func(*reader, *eval.Block) {
	return func(r *reader, b *eval.Block) {
		r.Resources = append(r.Resources, &inventory.Resource{Meta: r.meta(b), Kind: kind, Declared: !isData(b), Name: b.Value("name"), ID: b.Attr("id")})
	}
}

// store reads an App Configuration store. A replica answers under a name of its own, with the store's roles.
func store(r *reader, b *eval.Block) {
	azureResource(inventory.AppConfiguration)(r, b)
	origin := *r.Resources[len(r.Resources)-1]
	for _, replica := range blocks(b.Arg("replica")) {
		resource := origin
		resource.Name = inventory.Text(origin.Name.Text+"-"+replica.String("name"), replica.Origin)
		r.Resources = append(r.Resources, &resource)
	}
}

func keyVault(r *reader, b *eval.Block) {
	azureResource(inventory.KeyVault)(r, b)
	vault, setting := r.Resources[len(r.Resources)-1], "rbac_authorization_enabled"
	if b.Text("enable_rbac_authorization") != "" {
		setting = "enable_rbac_authorization"
	}
	vault.RBAC = inventory.Switch{On: b.Value(setting).Bool(sym.Maybe.And(sym.Of(isData(b)))), Setting: setting, Value: b.Value(setting)}
	policies := b.Arg("access_policy")
	for _, p := range blocks(policies) {
		r.accessPolicy(b, p, attribute(b, "id"))
	}
	if rest := policies.Rest(); rest != "" {
		r.accessPolicy(b, inventory.Text(rest, policies.Origin).Node(""), attribute(b, "id"))
	}
}

func storeKey(r *reader, b *eval.Block) {
	e := &inventory.Entry{Meta: r.meta(b), Parent: b.Value("configuration_store_id"), Kind: inventory.AppConfiguration, Name: b.Value("key"), Label: b.Value("label")}
	if b.Text("type") == "vault" {
		e.Reference = b.Value("vault_key_reference")
	}
	r.Entries = append(r.Entries, e)
}

func vaultSecret(r *reader, b *eval.Block) {
	r.Entries = append(r.Entries, &inventory.Entry{Meta: r.meta(b), Parent: b.Value("key_vault_id"), Kind: inventory.KeyVault, Name: b.Value("name")})
}

var identityTypes = lazy.Compile(`(?i)managedClusters(/identityBindings)?@|userAssignedIdentities|roleAssignments|accessPolicies`)

func azapiResource(r *reader, b *eval.Block) {
	resourceType, _, _ := strings.Cut(b.Text("type"), "@")
	if body := b.Arg("body"); strings.HasSuffix(strings.ToLower(resourceType), "/federatedidentitycredentials") && body.Kind == inventory.Map {
		p := body.Get("properties")
		r.Credentials = append(r.Credentials, &inventory.Credential{
			Meta: r.meta(b), Parent: b.Value("parent_id"), Issuer: p.Value("issuer"), Audiences: p.Values("audiences"),
			Subject: p.Value("subject").Else(r.flexibleSubject(p.Value("claimsMatchingExpression", "value"))),
		})
	} else if b.Type == "azapi_resource" && strings.EqualFold(resourceType, fluxConfigurationType) {
		azapiFluxConfiguration(r, b)
	} else if identityTypes.MatchString(b.Text("type")) {
		r.opaque(b, "azapi resources of type "+cmp.Or(resourceType, "unknown")+" are not read")
	}
}

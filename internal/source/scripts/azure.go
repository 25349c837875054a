package scripts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/manifest"
)

var azTakes = except("enable-oidc-issuer enable-workload-identity generate-ssh-keys enable-managed-identity only-show-errors otsv ojson no-wait yes y debug verbose")

func (r *run) az(c *command) (printed value, understood bool) {
	o := c.options(azTakes)
	name, group := o.get("n", "name"), o.get("g", "resource-group")
	var answer *inventory.Node
	switch {
	case o.is("account show"):
		answer = record("id", r.subscription(), "tenantId", r.tenant(), "homeTenantId", r.tenant())
	case o.is("aks get-credentials"):
		r.signIn(inventory.Azure, name, o)
	case o.is("aks create", "aks update", "aks show") && name.text != "":
		answer = r.aks(c, o, name, group)
	case o.is("identity create", "identity show") && name.text != "":
		if o.is("identity create") {
			r.makes("identity", group.text, name.text)
		}
		i := r.managedIdentity(name, group)
		r.addIdentity(c, "identity", i, o.is("identity create"))
		answer = record("clientId", i.ID.Text, "principalId", i.ObjectID, "id", i.ResourceID, "tenantId", i.Account, "name", name.text)
	case o.is("identity federated-credential create", "identity federated-credential update") && o.has("identity-name"):
		audiences := o.all("audiences", "audience")
		if len(audiences) > 0 {
			audiences = append(audiences, o.operands[3:]...)
		}
		i := r.managedIdentity(o.get("identity-name"), group)
		if o.is("identity federated-credential update") {
			r.changesCredential(c, i, name)
		}
		r.federate(c, i, &inventory.Credential{Name: name.setting(), Issuer: o.get("issuer").setting(), Subject: o.get("subject").setting(), Audiences: settings(audiences)})
	case o.is("identity federated-credential delete") && o.has("identity-name"):
		r.changesCredential(c, r.managedIdentity(o.get("identity-name"), group), name)
	case o.is("ad app create", "ad app list", "ad sp list", "ad sp create-for-rbac") && o.has("display-name", "name", "n"):
		i := r.application(o.get("display-name", "name", "n"))
		answer = record("appId", i.ID.Text, "tenant", i.Account)
		if o.is("ad app") {
			answer = record("appId", i.ID.Text, "id", i.ObjectID)
		}
		if o.is("ad app list", "ad sp list") {
			answer = inventory.NewList("", nil, answer)
		}
	case o.is("ad app show"):
		if i := r.applicationWith(o.get("id").text); i != nil {
			answer = record("appId", i.ID.Text, "id", i.ObjectID)
		}
	case o.is("ad app federated-credential create"):
		r.applicationCredential(c, o)
	}
	return r.answer(answer, o, "AZURE_CORE_OUTPUT", "tsv")
}

func settings(values []value) (out []inventory.Value) {
	for _, v := range values {
		out = append(out, v.setting())
	}
	return out
}

func (g *reading) subscription() string { return g.ambient("Azure subscription", sym.GUID) }

func (g *reading) tenant() string { return g.ambient("Entra tenant", sym.GUID) }

func (g *reading) armID(group, resourceType, name string) string {
	return azure.ID(g.subscription(), cmp.Or(group, g.ambient("default resource group", sym.HostPath)), resourceType, name)
}

// aks follows the commands on one cluster. Left out, the webhook is off, and the issuer is on only from Kubernetes 1.34. AKS Automatic has both.
func (r *run) aks(c *command, o options, name, group value) *inventory.Node {
	creates := o.is("aks create")
	if creates {
		r.makes("aks", group.text, name.text)
	}
	key := r.key("aks", group.text, name.text)
	cluster := cmp.Or(r.rootCluster(inventory.Azure, name.text, group.text), r.clusters[key])
	if cluster == nil {
		cluster = newCluster(inventory.Azure, name, r.tenant(), scheme+r.id(key, "issuer", name.text, sym.HostPath)+"/")
		cluster.ID = r.armID(group.text, azure.ClusterType, name.text)
		r.clusters[key] = cluster
	}
	issuer, webhook := o.get("enable-oidc-issuer"), o.get("enable-workload-identity")
	if strings.EqualFold(o.get("sku").text, "automatic") {
		issuer, webhook = o.get("sku").with("true"), o.get("sku").with("true")
	}
	otherwise := sym.Maybe
	if creates && !r.isOpen(o, 2) {
		otherwise = sym.No
	}
	switch {
	case creates || issuer.text+webhook.text != "":
		r.changeCluster(c, cluster, creates, func(b *builder) {
			switchOn(&cluster.HasIssuer, "--enable-oidc-issuer", issuer, sym.Maybe, c.at)
			switchOn(&cluster.Webhook, "--enable-workload-identity", webhook, otherwise, c.at)
			b.used[cluster] = b.used[cluster] || issuer.text+webhook.text != ""
			if creates {
				cluster.Version = version.Tag(o.get("k", "kubernetes-version").text)
			}
		})
	case strings.Contains(o.get("query").text, "oidcIssuerProfile.issuer"), !o.has("query") && strings.Contains(r.entry.text, "oidcIssuerProfile"):
		r.mention(c, cluster)
	}
	return record("oidcIssuerProfile.issuerUrl", cluster.Issuer.Text, "id", cluster.ID, "name", name.text)
}

func (r *run) managedIdentity(name, group value) *inventory.Identity {
	key := r.key("identity", group.text, name.text)
	found := cmp.Or(r.rootIdentity(inventory.Azure, func(i *inventory.Identity) bool {
		return !i.Application && r.isNamed(name.text, i.Name.Text) && r.mayBeIn(i.ResourceID, group.text)
	}), r.identities[key])
	if found == nil {
		found = &inventory.Identity{
			Cloud: inventory.Azure, Name: name.setting(), ID: inventory.Text(r.id(key, "client id", name.text, sym.GUID), name.at), Account: r.tenant(),
			ObjectID: r.id(key, "principal id", name.text, sym.GUID), ResourceID: r.armID(group.text, azure.IdentityType, name.text),
		}
		r.identities[key] = found
	}
	return found
}

// application is never taken to be wholly in view, since its name need not be unique.
func (r *run) application(name value) *inventory.Identity {
	key := r.key("application", name.text)
	found := cmp.Or(r.rootIdentity(inventory.Azure, func(i *inventory.Identity) bool { return i.Application && r.isNamed(name.text, i.Name.Text) }), r.identities[key])
	if found == nil {
		objectID := r.id(key, "object id", name.text, sym.GUID)
		found = &inventory.Identity{
			Cloud: inventory.Azure, Application: true, Name: name.setting(), ID: inventory.Text(r.id(key, "client id", name.text, sym.GUID), name.at),
			ObjectID: objectID, ResourceID: "/applications/" + objectID, Account: r.tenant(),
		}
		r.identities[key] = found
	}
	return found
}

// applicationWith finds one by its client id or object id.
func (r *run) applicationWith(id string) *inventory.Identity {
	fits := func(i *inventory.Identity) bool { return i.Application && (i.ID.Text == id || i.ObjectID == id) }
	for _, key := range slices.Sorted(maps.Keys(r.identities)) {
		if fits(r.identities[key]) {
			return r.identities[key]
		}
	}
	return r.rootIdentity(inventory.Azure, fits)
}

func (r *run) applicationCredential(c *command, o options) {
	parameters := r.textOf(o.get("parameters"), "@")
	if !strings.Contains(parameters.text, "{") && parameters.sources == nil {
		parameters = r.read(parameters)
	}
	docs, err := manifest.ParseEmbedded(r.Symbols, parameters.setting())
	if err != nil || len(docs) != 1 || docs[0].Kind != inventory.Map {
		return
	}
	doc := docs[0]
	r.federate(c, r.applicationWith(o.get("id").text), &inventory.Credential{Issuer: doc.Value("issuer"), Subject: doc.Value("subject"), Audiences: doc.Values("audiences")})
	for _, path := range parameters.sources {
		r.FS.MarkTemplate(path)
	}
}

// federate adds a credential to an identity, which may be nil.
func (r *run) federate(c *command, identity *inventory.Identity, credential *inventory.Credential) {
	if identity == nil || credential.Issuer.Text == "" || credential.Subject.Text == "" {
		return
	}
	// The CLI's default. A release without it refuses the command (Azure/azure-cli#31598).
	if len(credential.Audiences) == 0 {
		credential.Audiences = []inventory.Value{inventory.Text(azure.Audience, c.at)}
	}
	credential.Parent = inventory.Text(identity.ResourceID, c.at)
	// Another script may look the identity up by names that cannot be compared with these.
	if !r.Symbols.Known(r.usual(identity.Name.Text)) && (r.Declared == nil || !slices.Contains(r.Declared.Identities, identity)) {
		r.mayTrust(c)
	}
	r.addIdentity(c, "identity", identity, false)
	r.declares(c, "federated credential "+cmp.Or(credential.Name.Text, "of "+identity.Name.Text), func(b *builder, meta inventory.Meta) {
		b.readBy(inventory.Locate(credential.Subject.Origin).At.File, meta.Unit)
		b.addCredential(*credential, meta)
	}, "credential", credential.Issuer.Text, credential.Subject.Text)
}

// addCredential takes a credential once, though a script may create it or else update it. A second of the same name replaces the first.
func (b *builder) addCredential(c inventory.Credential, meta inventory.Meta) {
	c.Meta = meta
	for _, other := range b.Credentials {
		switch {
		case other.Parent.Text != c.Parent.Text:
		case other.Issuer.Text == c.Issuer.Text && other.Subject.Text == c.Subject.Text && slices.EqualFunc(other.Audiences, c.Audiences, sameText):
			if other.Unit.Environment != c.Unit.Environment {
				other.Unit = b.unit(inventory.Locate(other.Origin).At.File, "")
			}
			return
		case c.Name.Text != "" && other.Name.Text == c.Name.Text && other.Unit.Environment == c.Unit.Environment:
			c.Doubt = inventory.Guess("scripts give " + c.Address + " different settings, and the last to run replaces the others")
			other.Doubt = c.Doubt
		}
	}
	b.Credentials = append(b.Credentials, &c)
}

func sameText(a, b inventory.Value) bool { return a.Text == b.Text }

// azwi follows serviceaccount create, whole or by its phases. Source: "azwi serviceaccount create" in the Azure Workload Identity book.
func (r *run) azwi(c *command) (value, bool) {
	o := c.options(except("debug"))
	if !o.is("serviceaccount create", "sa create") {
		return value{}, false
	}
	runs := func(names ...string) bool {
		if o.operand(2).text == "phase" {
			return slices.Contains(names, o.operand(3).text)
		}
		return !strings.Contains(strings.Join(texts(o.all("skip-phases")), ","), names[0])
	}
	name, namespace := o.get("service-account-name"), o.get("service-account-namespace")
	if namespace.text == "" {
		namespace = value{text: "default", at: c.at}
	}
	identity := r.applicationWith(o.get("aad-application-client-id", "aad-application-object-id").text)
	if o.has("aad-application-name") {
		identity = r.application(o.get("aad-application-name"))
	} else if !o.has("aad-application-client-id", "aad-application-object-id") && name.text != "" {
		identity = r.application(name.with(namespace.text + "-" + name.text + "-" + r.derived("hash", o.get("service-account-issuer-url").text)))
	}
	if identity == nil {
		return value{}, false
	}
	r.addIdentity(c, "identity", identity, false)
	if runs("service-account", "sa") && !r.kube.local {
		annotation := inventory.Text(identity.ID.Text, c.at).Node(inventory.AzureClientID)
		r.changeAccount(c, target{namespace: namespace.setting(), cluster: r.kube.cluster}, name, "annotations", []*inventory.Node{annotation})
	}
	if runs("federated-identity", "fi") {
		subject := name.with(inventory.Subject(namespace.text, name.text))
		r.federate(c, identity, &inventory.Credential{Issuer: o.get("service-account-issuer-url").setting(), Subject: subject.setting()})
	}
	if runs("role-assignment", "ra") && o.has("azure-role") {
		r.trouble(c.at, notFollowed, inventory.HidesGrants)
	}
	return value{}, false
}

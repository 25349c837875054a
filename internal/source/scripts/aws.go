package scripts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/manifest"
)

var (
	awsTakes    = except("no-cli-pager no-paginate debug no-verify-ssl disable-session-tags")
	eksctlTakes = except("approve with-oidc override-existing-serviceaccounts role-only managed fargate enable-auto-mode force wait create-service-account dry-run")
)

func (r *run) aws(c *command) (printed value, understood bool) {
	o := c.options(awsTakes)
	var answer *inventory.Node
	switch {
	case o.is("sts get-caller-identity"):
		answer = record("Account", r.awsAccount())
	case o.is("eks update-kubeconfig"):
		r.signIn(inventory.AWS, o.get("name"), o)
	case o.is("eks describe-cluster", "eks create-cluster") && o.has("name"):
		answer = r.eksCommand(c, o)
	case o.is("iam get-role", "iam create-role", "iam update-assume-role-policy") && o.has("role-name"):
		answer = r.roleCommand(c, o)
	case o.is("iam attach-role-policy") && o.has("role-name"):
		r.attach(c, o.get("role-name"), o.all("policy-arn"))
	case o.is("iam create-open-id-connect-provider") && o.has("url") && o.has("client-id-list"):
		r.provider(c, r.awsAccount(), o.get("url"), append(o.all("client-id-list"), o.operands[2:]...))
	case o.is("eks create-pod-identity-association") && !o.has("cli-input-json", "target-role-arn", "policy"):
		r.associate(c, o.get("cluster-name"), o.get("namespace"), o.get("service-account"), o.get("role-arn"), o.has("disable-session-tags"))
	case o.is("eks create-addon") && !o.has("pod-identity-associations", "configuration-values", "namespace-config"):
		r.addon(c, o.get("cluster-name"), o.get("addon-name"), o.get("addon-version"), o.get("service-account-role-arn"))
	}
	return r.answer(answer, o, "AWS_DEFAULT_OUTPUT", "text")
}

func (g *reading) awsAccount() string { return g.ambient("AWS account", sym.Account) }

// region is the one that a command works in, or a symbol for it.
func (r *run) region(o options) string {
	region := r.usual(cmp.Or(o.get("region", "r").text, r.vars["AWS_REGION"].text(), r.vars["AWS_DEFAULT_REGION"].text()))
	if region == "" || !r.Symbols.Known(region) {
		return r.ambient("AWS region", sym.Label)
	}
	return region
}

// iamARN leaves the partition open, so that it matches the one that a script spells out.
func (g *reading) iamARN(account, resource string) string {
	return aws.IAMARN(g.ambient("AWS partition", sym.Label), account, resource)
}

func (r *run) eksCluster(name value, o options) *inventory.Cluster {
	key, region := r.key("eks", name.text), r.region(o)
	isElsewhere := func(c *inventory.Cluster) bool {
		return c != nil && r.Symbols.Equal(c.Issuer.Text, scheme+aws.IssuerStart+region+"."+sym.Anything) == sym.No
	}
	if declared := r.rootCluster(inventory.AWS, name.text, ""); declared != nil && !isElsewhere(declared) {
		return declared
	}
	if isElsewhere(r.clusters[key]) {
		key += " " + region
	}
	if r.clusters[key] == nil {
		r.clusters[key] = newCluster(inventory.AWS, name, r.awsAccount(), scheme+aws.Issuer(region, r.id(key, "issuer id", name.text, sym.ID)))
	}
	return r.clusters[key]
}

func (r *run) eksCommand(c *command, o options) *inventory.Node {
	name := o.get("name")
	if o.is("eks create-cluster") {
		r.makes("eks", name.text)
	}
	cluster := r.eksCluster(name, o)
	switch query := o.get("query").text; {
	case o.is("eks create-cluster"):
		r.changeCluster(c, cluster, true, func(*builder) {})
	case strings.Contains(query, "oidc"), query == "" && strings.Contains(r.entry.text, "identity.oidc"):
		r.mention(c, cluster)
	}
	return record("cluster.identity.oidc.issuer", cluster.Issuer.Text, "cluster.name", name.text)
}

func (r *run) role(name value) *inventory.Identity {
	key := r.key("role", name.text)
	found := cmp.Or(r.rootIdentity(inventory.AWS, func(i *inventory.Identity) bool { return r.isNamed(name.text, i.Name.Text) }), r.identities[key])
	if found == nil {
		arn := r.iamARN(r.awsAccount(), "role"+cmp.Or(r.rolePaths[key], "/")+name.text)
		found = &inventory.Identity{Cloud: inventory.AWS, Name: name.setting(), ID: inventory.Text(arn, name.at), Account: r.awsAccount()}
		r.identities[key] = found
	}
	return found
}

func (r *run) roleCommand(c *command, o options) *inventory.Node {
	name := o.get("role-name")
	if o.has("path") {
		r.rolePaths[r.key("role", name.text)] = o.get("path").text
	}
	role := r.role(name)
	if o.is("iam create-role") {
		r.created[r.key("role", name.text)] = true
	} else if o.is("iam update-assume-role-policy") {
		r.replacesRoleTrust(c, name)
	}
	text := r.textOf(o.get("assume-role-policy-document", "policy-document"), "file://")
	if text.text != "" {
		r.spend(len(text.text) / 32)
		doc, err := manifest.Document(r.Symbols, text.setting().Node(""))
		switch {
		case err != nil || doc.Kind != inventory.Map || text.partial:
			// The role is then not in view, unless another command gives it a trust that this one may replace.
			r.declares(c, "role "+name.text, func(*builder, inventory.Meta) {
				role.Doubt = inventory.Guess("a trust policy that " + c.at.File + " gives role " + name.text + " is not known")
			})
			r.trouble(c.at, "the trust policy that it gives a role is not known", inventory.HidesTrusts)
		default:
			r.trust(c, role, inventory.ParsePolicy(doc), text)
		}
	}
	return record("Role.Arn", role.ID.Text, "Role.RoleName", name.text)
}

// trust gives a role its policy. When commands give it different ones, it is not known which it ends up with.
func (r *run) trust(c *command, role *inventory.Identity, policy *inventory.Policy, text value) {
	if r.Declared != nil && slices.Contains(r.Declared.Identities, role) {
		r.trouble(c.at, "it replaces the trust policy of "+role.Address, inventory.HidesTrusts)
		return
	}
	r.declares(c, "role "+role.Name.Text, func(b *builder, meta inventory.Meta) {
		// Each environment may have a role of this name, in an account of its own.
		i := slices.IndexFunc(b.Identities, func(other *inventory.Identity) bool {
			return other.ID.Text == role.ID.Text && other.Unit.Environment == meta.Unit.Environment
		})
		b.readBy(text.at.File, meta.Unit)
		b.Used = append(b.Used, b.templates(text)...)
		if i < 0 {
			added := *role
			added.Trust = policy
			meta.Doubt = role.Doubt
			b.addIdentity(&added, meta, true)
			b.policies[&added] = text.text
			return
		}
		if old := b.Identities[i]; b.policies[old] != text.text {
			old.Trust = &inventory.Policy{Origin: policy.Origin, Statements: slices.Concat(old.Trust.Statements, policy.Statements), Open: old.Trust.Open + policy.Open}
			old.Doubt = inventory.Guess("scripts give " + old.Address + " different trust policies")
		}
	}, text.text)
}

func (r *run) attach(c *command, role value, policies []value) {
	r.declares(c, "policy of role "+role.text, func(b *builder, meta inventory.Meta) {
		for _, policy := range policies {
			b.Grants = append(b.Grants, &inventory.Grant{Meta: meta, Cloud: inventory.AWS, Principal: role.setting(), Role: policy.setting()})
		}
	}, "attach")
}

func (r *run) provider(c *command, account string, url value, audiences []value) {
	issuer := r.Symbols.WithoutScheme(url.text)
	r.declares(c, "the OIDC provider made in "+c.at.File, func(b *builder, meta inventory.Meta) {
		if !slices.ContainsFunc(b.Providers, func(p *inventory.OIDCProvider) bool { return p.Issuer.Text == issuer }) {
			b.Providers = append(b.Providers, &inventory.OIDCProvider{
				Meta: meta, Declared: true, Issuer: inventory.Text(issuer, c.at), ARN: b.iamARN(account, "oidc-provider/"+issuer), Account: account, Audiences: settings(audiences),
			})
		}
	}, "provider", issuer)
}

func (r *run) associate(c *command, cluster, namespace, account, role value, noTags bool) {
	if cluster.text == "" || namespace.text == "" || account.text == "" || role.text == "" {
		return
	}
	r.declares(c, "the association for "+namespace.text+"/"+account.text, func(b *builder, meta inventory.Meta) {
		b.placed[cluster.text] = true
		if slices.ContainsFunc(b.Associations, func(a *inventory.Association) bool {
			return a.Cluster.Text == cluster.text && a.Address == meta.Address && a.Role.Text == role.text
		}) {
			return
		}
		b.Associations = append(b.Associations, &inventory.Association{
			Meta: meta, Cluster: cluster.setting(), Namespace: namespace.setting(), Account: account.setting(), Role: role.setting(), NoSessionTags: sym.Of(noTags),
		})
	})
	if !r.Symbols.Known(cluster.text) {
		r.mayTrust(c)
	}
}

func (r *run) addon(c *command, cluster, name, release, role value) {
	if cluster.text == "" || r.Symbols.HasToken(name.text) || !r.Symbols.Known(cluster.text) && r.rootCluster(inventory.AWS, cluster.text, "") == nil && r.clusters[r.key("eks", cluster.text)] == nil {
		return
	}
	r.declares(c, "add-on "+name.text, func(b *builder, meta inventory.Meta) {
		b.Addons = append(b.Addons, &inventory.Addon{Meta: meta, Cluster: cluster.setting(), Name: name.setting(), Version: version.Tag(release.text), Role: role.setting()})
	})
}

// eksctl follows the commands that take flags. A ClusterConfig is read as it stands, by its own format.
func (r *run) eksctl(c *command) (value, bool) {
	o := c.options(eksctlTakes)
	name := o.get("cluster", "c")
	if o.is("create cluster") {
		name = firstGiven(o.get("name", "n"), o.operand(2))
	}
	if name.text == "" || o.has("f", "config-file", "dry-run") {
		return value{}, false
	}
	if o.is("create cluster") {
		r.makes("eks", name.text)
	}
	cluster := r.eksCluster(name, o)
	audiences := []value{{text: aws.Audience, at: c.at}}
	switch {
	case o.is("utils write-kubeconfig"):
		r.signIn(inventory.AWS, name, o)
	case o.is("create cluster"):
		r.signIn(inventory.AWS, name, o)
		r.changeCluster(c, cluster, true, func(b *builder) {
			cluster.Version = version.Tag(o.get("version").text)
			cluster.Managed = sym.Of(o.has("enable-auto-mode"))
			b.used[cluster] = b.used[cluster] || o.has("with-oidc")
		})
		if o.has("with-oidc") {
			r.provider(c, cluster.Account, value{text: cluster.Issuer.Text}, audiences)
		}
	case o.is("utils associate-iam-oidc-provider") && o.has("approve"):
		r.mention(c, cluster)
		r.provider(c, cluster.Account, value{text: cluster.Issuer.Text}, audiences)
	case o.is("create iamserviceaccount") && o.has("approve") && o.has("name"):
		r.mention(c, cluster)
		r.iamServiceAccount(c, o, cluster)
	case o.is("create podidentityassociation") && !o.has("target-role-arn"):
		r.associate(c, name, o.get("namespace"), o.get("service-account-name"), o.get("role-arn"), false)
	case o.is("create addon") && !o.has("auto-apply-pod-identity-associations", "attach-policy-arn"):
		r.addon(c, name, o.get("name"), o.get("version"), o.get("service-account-role-arn"))
	}
	return value{}, false
}

func firstGiven(first, second value) value {
	if first.text != "" {
		return first
	}
	return second
}

// iamServiceAccount makes what an entry of a ClusterConfig's iam.serviceAccounts does.
func (r *run) iamServiceAccount(c *command, o options, cluster *inventory.Cluster) {
	name, namespace := o.get("name"), firstGiven(o.get("namespace"), value{text: "default", at: c.at})
	arn := o.get("attach-role-arn")
	if arn.text == "" {
		owner := namespace.text + "/" + name.text
		key := r.key("eksctl role", cluster.Name.Text, owner)
		r.made[key] = true
		roleName := firstGiven(o.get("role-name"), name.with("eksctl-"+r.id(key, "generated role name", owner, sym.HostPath)))
		role, issuer := r.role(roleName), r.Symbols.WithoutScheme(cluster.Issuer.Text)
		text := func(s string) inventory.Value { return inventory.Text(s, c.at) }
		subject := inventory.Text(inventory.Subject(namespace.text, name.text), name.at)
		r.trust(c, role, &inventory.Policy{Origin: c.at, Statements: []*inventory.Statement{{
			Origin: c.at, Effect: text("Allow"), Actions: []inventory.Value{text(aws.AssumeWithWebIdentity)},
			Principals: []inventory.Principal{{Type: "Federated", ID: text(r.iamARN(cluster.Account, "oidc-provider/"+issuer))}},
			Conditions: []inventory.Condition{
				{Operator: text("StringEquals"), Key: text(issuer + ":sub"), Values: []inventory.Value{subject}},
				{Operator: text("StringEquals"), Key: text(issuer + ":aud"), Values: []inventory.Value{text(aws.Audience)}},
			},
		}}}, value{text: issuer + subject.Text, at: c.at})
		r.attach(c, roleName, o.all("attach-policy-arn"))
		arn = value{text: role.ID.Text, at: c.at}
	}
	r.understood(c)
	if !o.has("role-only") {
		annotation := inventory.Text(arn.text, arn.at).Node(inventory.AWSRoleARN)
		r.changeAccount(c, target{namespace: namespace.setting(), cluster: cluster.Name.Text}, name, "annotations", []*inventory.Node{annotation})
	}
}

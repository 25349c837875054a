// Package eksctl reads an eksctl ClusterConfig as the resources that eksctl makes from it.
package eksctl

import (
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source"
)

type config struct {
	*inventory.Inventory
	*inventory.Object
	table                      *sym.Table
	partition, account, issuer string
}

// Format is eksctl's ClusterConfig.
var Format = &source.Format{Declares: declares}

func declares(env *source.Env, o *inventory.Object) *inventory.Inventory {
	if !o.Is("eksctl.io", "ClusterConfig") {
		return nil
	}
	c := &config{Inventory: &inventory.Inventory{}, Object: o, table: env.Symbols}
	region := o.Root.Value("metadata", "region").Or(sym.Anything).Text
	c.partition = aws.Partition(region)
	c.account = c.symbol(sym.Symbol{Label: "AWS account", Kind: sym.Ambient, Shape: sym.Account})
	id := sym.Symbol{Label: "issuer id of cluster " + o.Name.Text, Kind: sym.Minted, Shape: sym.ID}
	if !c.makesCluster() {
		// Something else makes the cluster, so its id may be that of one in view.
		id.Kind = sym.Free
		id.Key = "looked up"
	}
	c.issuer = aws.Issuer(region, c.symbol(id))
	c = c.checked("iam", o.Root.Get("iam"))
	c.cluster()
	for _, sa := range o.Root.Each("iam", "serviceAccounts") {
		c.checked("iam.serviceAccounts", sa).serviceAccount(sa)
	}
	for _, a := range o.Root.Each("iam", "podIdentityAssociations") {
		c.checked("iam.podIdentityAssociations", a).association(a, nil)
	}
	for _, a := range o.Root.Each("addons") {
		c.checked("addons", a).addon(a)
	}
	for _, profile := range o.Root.Each("fargateProfiles") {
		for _, s := range profile.Each("selectors") {
			c.Fargate = append(c.Fargate, &inventory.FargateProfile{Meta: c.meta("Fargate profile "+profile.String("name"), s), Cluster: o.Name, Namespace: s.Value("namespace"), Labels: s.Get("labels")})
		}
	}
	return c.Inventory
}

func (c *config) symbol(s sym.Symbol) string {
	s.Group = "eksctl " + c.Unit.Dir + " " + c.Name.Text
	s.Key = s.Group + s.Label + s.Key
	s.Needs = "the ids that eksctl generates for cluster " + c.Name.Text
	return c.table.New(s)
}

func (c *config) meta(address string, n *inventory.Node) inventory.Meta {
	m := c.Meta
	m.Address, m.Origin = address, n.Origin
	return m
}

func (c *config) arn(resource string) string {
	return aws.IAMARN(c.partition, c.account, resource)
}

// makesCluster is false for a file with no nodes, which is mostly a fragment for one command, such as create iamserviceaccount.
func (c *config) makesCluster() bool {
	auto := c.Root.Value("autoModeConfig", "enabled").Bool(sym.No)
	whole := auto != sym.No || len(c.Root.Each("nodeGroups"))+len(c.Root.Each("managedNodeGroups"))+len(c.Root.Each("fargateProfiles")) > 0
	// Associations and add-ons are made by different commands, unless the file makes the cluster.
	return whole || len(c.Root.Each("iam", "podIdentityAssociations")) > 0 && len(c.Root.Each("addons")) > 0
}

func (c *config) cluster() {
	meta := c.meta("cluster "+c.Name.Text, c.Root.Get("kind"))
	auto := c.Root.Value("autoModeConfig", "enabled").Bool(sym.No)
	with := c.Root.Value("iam", "withOIDC")
	// eksctl refuses serviceAccounts without withOIDC, whatever the cluster has.
	whole := c.makesCluster() || with.Bool(sym.No) == sym.No && len(c.Root.Each("iam", "serviceAccounts")) > 0
	c.Clusters = append(c.Clusters, &inventory.Cluster{
		Meta: meta, Cloud: inventory.AWS, Declared: whole, Name: c.Name, Account: c.account, Managed: auto,
		Version: version.Tag(c.Root.String("metadata", "version")), Issuer: inventory.Text("https://"+c.issuer, meta.Origin),
	})
	meta.Address = "the OIDC provider of " + meta.Address
	meta.Origin = with.Origin
	switch with.Bool(sym.No) {
	case sym.No:
		c.Disabled = append(c.Disabled, &inventory.Disabled{
			Meta: meta, Type: "aws_iam_openid_connect_provider", Switches: []inventory.Switch{{Setting: "iam.withOIDC", Value: with}},
		})
		return
	case sym.Maybe:
		meta.When = append(meta.When, with.Text)
	case sym.Yes:
	}
	c.Providers = append(c.Providers, &inventory.OIDCProvider{
		Meta: meta, Declared: true, Issuer: inventory.Text(c.issuer, with.Origin), ARN: c.arn("oidc-provider/" + c.issuer), Account: c.account,
		Audiences: []inventory.Value{inventory.Text(aws.Audience, with.Origin)},
	})
}

// role declares the role that eksctl makes for an entry, and returns its ARN.
func (c *config) role(n *inventory.Node, owner string, trust *inventory.Statement) inventory.Value {
	name := n.Value("roleName")
	meta := c.meta("eksctl role "+name.Or("for "+owner).Text, n)
	if name.Text == "" {
		name.Text = "eksctl-" + c.symbol(sym.Symbol{Label: "generated name of the role for " + owner, Kind: sym.Minted, Shape: sym.HostPath})
	}
	arn := inventory.Text(c.arn("role/"+name.Text), name.Origin)
	trust.Origin = n.Origin
	trust.Effect = inventory.Text("Allow", n.Origin)
	moreGrants := ""
	if n.Get("wellKnownPolicies").Present() != sym.No {
		moreGrants = "wellKnownPolicies of " + meta.Address
	}
	c.Identities = append(c.Identities, &inventory.Identity{
		Meta: meta, Cloud: inventory.AWS, Declared: true, Name: name, ID: arn, Account: c.account, MoreGrants: moreGrants,
		Trust: &inventory.Policy{Origin: n.Origin, Statements: []*inventory.Statement{trust}},
	})
	for _, policy := range append(n.Values("attachPolicyARNs"), n.Values("permissionPolicyARNs")...) {
		c.Grants = append(c.Grants, &inventory.Grant{Meta: meta, Cloud: inventory.AWS, Principal: name, Role: policy})
	}
	for _, key := range []string{"attachPolicy", "permissionPolicy"} {
		if doc := n.Get(key); doc.Present() == sym.Yes {
			c.Grants = append(c.Grants, &inventory.Grant{Meta: meta, Cloud: inventory.AWS, Principal: name, Policy: inventory.ParsePolicy(doc)})
		}
	}
	return arn
}

func (c *config) serviceAccount(n *inventory.Node) {
	name, namespace := n.Value("metadata", "name"), n.Value("metadata", "namespace").Or("default")
	arn := n.Value("attachRoleARN")
	if arn.Text == "" {
		text := func(s string) inventory.Value { return inventory.Text(s, n.Origin) }
		operator, pattern := "StringEquals", n.Value("subjectPattern")
		if pattern.Text != "" {
			operator = "StringLike"
		}
		subject := inventory.Text(inventory.SubjectPrefix+namespace.Text+":"+pattern.Else(name).Text, inventory.OriginFunc(func() inventory.Trail {
			trail := inventory.Locate(pattern.Else(name).Origin)
			trail.Via = append(trail.Via, inventory.Step{Pos: inventory.Locate(namespace.Origin).At, Note: "eksctl trusts it in namespace " + namespace.Text, Role: inventory.Names, Argument: namespace.Text})
			return trail
		}))
		arn = c.role(n, namespace.Text+"/"+name.Text, &inventory.Statement{
			Principals: []inventory.Principal{{Type: "Federated", ID: text(c.arn("oidc-provider/" + c.issuer))}},
			Actions:    []inventory.Value{text(aws.AssumeWithWebIdentity)},
			Conditions: []inventory.Condition{
				{Operator: text(operator), Key: text(c.issuer + ":sub"), Values: []inventory.Value{subject}},
				{Operator: text("StringEquals"), Key: text(c.issuer + ":aud"), Values: []inventory.Value{text(aws.Audience)}},
			},
		})
	}
	if n.Value("roleOnly").Bool(sym.No) != sym.Yes {
		c.addAccount(n, namespace, name, arn)
	}
}

func (c *config) addAccount(n *inventory.Node, namespace, name, arn inventory.Value) {
	o := inventory.BuildAccount(c.meta("", n), namespace, name, inventory.AWSRoleARN, arn)
	o.Cluster = c.Name.Text
	// eksctl annotates an account that is already there.
	o.Patch = true
	c.Objects = append(c.Objects, o)
}

func (c *config) association(n *inventory.Node, addon *inventory.Addon) {
	namespace, name := n.Value("namespace"), n.Value("serviceAccountName")
	arn := n.Value("roleARN")
	if arn.Text == "" {
		arn = c.role(n, namespace.Text+"/"+name.Text, &inventory.Statement{
			Principals: []inventory.Principal{{Type: "Service", ID: inventory.Text(aws.PodIdentityService, n.Origin)}},
			Actions:    []inventory.Value{inventory.Text(aws.AssumeRole, n.Origin), inventory.Text(aws.TagSession, n.Origin)},
		})
	}
	c.Associations = append(c.Associations, &inventory.Association{
		Meta: c.meta("the association for "+namespace.Text+"/"+name.Text, n), Cluster: c.Name, Namespace: namespace, Account: name, Role: arn,
		NoSessionTags: n.Value("disableSessionTags").Bool(sym.No), Addon: addon,
		Target: n.Value("targetRoleARN"), Narrowed: n.String("policy") != "",
	})
	if n.Value("createServiceAccount").Bool(sym.No) == sym.Yes {
		c.addAccount(n, namespace, name, inventory.Value{})
	}
}

func (c *config) addon(n *inventory.Node) {
	addon := &inventory.Addon{
		Meta: c.meta("add-on "+n.String("name"), n), Cluster: c.Name, Name: n.Value("name"),
		Version: version.Tag(n.String("version")), Role: n.Value("serviceAccountRoleARN"),
		Namespace: n.Value("namespaceConfig", "namespace"),
	}
	c.Addons = append(c.Addons, addon)
	for _, a := range n.Each("podIdentityAssociations") {
		c.association(a, addon)
	}
}

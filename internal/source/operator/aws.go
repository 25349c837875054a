package operator

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/manifest"
)

// An AWS is a resource in an AWS account.
type AWS struct {
	*Resource
	Partition, Account, Region string
}

// InAWS places a resource. The account and the region may be "", and are then those of the way in which its controller signs in.
func InAWS(r *Resource, signIn, account, region string) *AWS {
	a := &AWS{Resource: r, Partition: aws.Partition(region), Account: account, Region: region}
	if !sym.Account.Fits(account) {
		a.Account = r.Ambient("AWS account", signIn+account, sym.Account)
	}
	if region == "" || !r.Env.Symbols.Known(region) {
		a.Region = r.Ambient("AWS region", signIn+region, sym.Label)
		a.Partition = r.Ambient("AWS partition", "", sym.Label)
	}
	return a
}

// ARN is that of an IAM role or policy, with the path in the resource's fields.
func (a *AWS) ARN(kind string, name inventory.Value) inventory.Value {
	return inventory.Text(a.iam(kind+cmp.Or(a.Fields.String("path"), "/")+name.Text), name.Origin)
}

func (a *AWS) iam(resource string) string {
	return aws.IAMARN(a.Partition, a.Account, resource)
}

// ObservedARN is that of a role which is only looked up. Its path is then its declaration's, if that is in view.
func (a *AWS) ObservedARN(name inventory.Value) inventory.Value {
	for _, i := range a.Env.View.Identities {
		if _, path, ok := strings.Cut(i.ID.Text, ":role/"); ok && i.Cloud == inventory.AWS && i.Name.Text == name.Text {
			return inventory.Text(a.iam("role/"+path), name.Origin)
		}
	}
	return a.ARN("role", name)
}

// Document reads a field that holds a policy.
func (a *AWS) Document(n *inventory.Node) *inventory.Policy {
	doc, err := manifest.Document(a.Env.Symbols, n)
	if err != nil {
		a.Out.Gaps = append(a.Out.Gaps, &inventory.Gap{
			What: "the " + n.Key + " of " + a.Meta.Address, Reason: "it is not JSON: " + err.Error(), Origin: n.Origin, Unit: a.Meta.Unit,
		})
	}
	p := inventory.ParsePolicy(doc)
	if doc.Present() == sym.No {
		p.Open = sym.Anything // a fragment; the API requires the field
	}
	return p
}

// Role declares an IAM role.
func (a *AWS) Role(name inventory.Value, trust *inventory.Node) {
	a.Out.Identities = append(a.Out.Identities, &inventory.Identity{
		Meta: a.Meta, Cloud: inventory.AWS, Declared: true, Name: name, ID: a.ARN("role", name), Account: a.Account, Trust: a.Document(trust),
	})
}

// Policy declares a managed policy.
func (a *AWS) Policy(name inventory.Value, document *inventory.Node) {
	a.Out.Policies = append(a.Out.Policies, &inventory.PermissionPolicy{Meta: a.Meta, ARN: a.ARN("policy", name).Text, Policy: a.Document(document)})
}

// Attach gives a role a managed policy.
func (a *AWS) Attach(role, arn inventory.Value) {
	a.Out.Grants = append(a.Out.Grants, &inventory.Grant{Meta: a.Meta, Cloud: inventory.AWS, Principal: role, Role: arn})
}

// Inline gives a role a policy of its own.
func (a *AWS) Inline(role inventory.Value, document *inventory.Node) {
	a.Out.Grants = append(a.Out.Grants, &inventory.Grant{Meta: a.Meta, Cloud: inventory.AWS, Principal: role, Policy: a.Document(document)})
}

// Provider declares an IAM OIDC provider.
func (a *AWS) Provider(url inventory.Value, audiences []inventory.Value) {
	issuer := a.Env.Symbols.WithoutScheme(url.Text)
	if len(audiences) == 0 {
		audiences = []inventory.Value{a.Text(sym.Anything)}
	}
	a.Out.Providers = append(a.Out.Providers, &inventory.OIDCProvider{
		Meta: a.Meta, Declared: true, Issuer: inventory.Text(issuer, url.Origin), ARN: a.iam("oidc-provider/" + issuer), Account: a.Account, Audiences: audiences,
	})
}

// Cluster declares or looks up an EKS cluster.
func (a *AWS) Cluster(name inventory.Value, declared bool) {
	arn := "arn:" + a.Partition + ":eks:" + a.Region + ":" + a.Account + ":cluster/" + name.Text
	c := &inventory.Cluster{
		Meta: a.Meta, Cloud: inventory.AWS, Declared: declared, Name: name, ID: arn, Account: a.Account, Version: version.Tag(a.Fields.String("version")),
		Issuer:  a.Text("https://" + aws.Issuer(a.Region, a.Minted("issuer id", arn, sym.ID))),
		Managed: block(a.Fields.Get("computeConfig")).Value("enabled").Bool(sym.No),
	}
	if !declared {
		// It may be any cluster in view, so its id is not one of its own.
		id := a.Env.Symbols.New(sym.Symbol{
			Key: arn, Label: "issuer id of " + a.Env.Symbols.Show(name.Text), Shape: sym.ID, Needs: "the declaration of cluster " + a.Env.Symbols.Show(name.Text),
		})
		c.Issuer.Text = "https://" + aws.Issuer(a.Region, id)
	}
	a.Out.Clusters = append(a.Out.Clusters, c)
}

// Associate declares a Pod Identity association. Its namespace field is the pod's, and the object's own plays no part.
func (a *AWS) Associate(cluster, role, target inventory.Value) {
	a.Out.Associations = append(a.Out.Associations, &inventory.Association{
		Meta: a.Meta, Cluster: cluster, Namespace: a.Required("namespace"), Account: a.Required("serviceAccount"), Role: role.Or(sym.Anything),
		Target: target, NoSessionTags: a.Fields.Value("disableSessionTags").Bool(sym.No), Narrowed: a.Fields.String("policy") != "",
	})
}

// Addon declares an EKS add-on. roleOf reads the role of each of its associations.
func (a *AWS) Addon(cluster, name, role inventory.Value, associations *inventory.Node, roleOf func(*inventory.Node) inventory.Value) {
	addon := &inventory.Addon{
		Meta: a.Meta, Cluster: cluster, Name: name, Version: version.Tag(a.Fields.String("addonVersion")), Role: role,
		Namespace: block(a.Fields.Get("namespaceConfig")).Value("namespace"),
	}
	a.Out.Addons = append(a.Out.Addons, addon)
	for _, n := range Blocks(associations) {
		a.Out.Associations = append(a.Out.Associations, &inventory.Association{
			Meta: a.Meta, Cluster: cluster, Account: n.Value("serviceAccount").Or(sym.Anything), Role: roleOf(n).Or(sym.Anything), Addon: addon,
		})
	}
}

// Fargate declares a Fargate profile.
func (a *AWS) Fargate(cluster inventory.Value, selectors *inventory.Node) {
	for _, s := range Blocks(selectors) {
		a.Out.Fargate = append(a.Out.Fargate, &inventory.FargateProfile{Meta: a.Meta, Cluster: cluster, Namespace: s.Value("namespace"), Labels: s.Get("labels")})
	}
}

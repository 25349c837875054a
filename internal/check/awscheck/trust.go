package awscheck

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Decision is the answer of STS to a path's token, or of EKS to its association.
type Decision struct {
	aws.Decision
	// Role is the one that is asked for.
	Role aws.Role
	// Target is nil unless an association leads on from that role to another.
	Target *Target
}

// Outcome is that of the trust policy alone, since the provider belongs to the issuer link.
func (d *Decision) Outcome() check.Outcome {
	out := check.Outcome{Accepted: d.Trust.Allowed, Refusal: d.Message}
	if d.Provider != nil {
		out.Registration = &d.Provider.Meta
	}
	return out
}

// DecisionOf returns that of a path, which is empty if AWS was not asked.
func DecisionOf(p *check.Path) *Decision {
	if d, ok := p.Decision.(*Decision); ok {
		return d
	}
	return &Decision{}
}

// findRole finds the identity that a path asks for, and what AWS needs to know of it.
func findRole(p *check.Path) aws.Role {
	p.FindIdentity()
	role, id := aws.Role{Partition: sym.Anything, Account: sym.Anything}, p.Asked.Text
	if p.Identity != nil {
		id = p.Identity.ID.Text
		role.Trust = p.Identity.Trust
	}
	if arn, ok := aws.ParseARN(id); ok {
		role.Partition = arn.Partition
		role.Account = arn.Account
	}
	return role
}

// decide asks STS about a path's token.
func decide(p *check.Path) *Decision {
	role := findRole(p)
	return &Decision{Decision: aws.Decide(p.M, p.Token, role, providers(p)), Role: role}
}

// providers lists the OIDC providers that could be the cluster's. One whose
// issuer is not known, in a root that has nothing to do with the path, is left out.
func providers(p *check.Path) []*inventory.OIDCProvider {
	return check.Filter(p.World.Providers, func(provider *inventory.OIDCProvider) bool {
		return p.Cluster == nil || provider.Unit == p.Cluster.Unit || p.Identity != nil && provider.Unit == p.Identity.Unit ||
			!slices.ContainsFunc(p.World.ClustersOf(provider.Unit), func(c *inventory.Cluster) bool { return c.Declared })
	})
}

func proveProvider(p *check.Path) check.Verdict {
	c, d := p.Cluster, DecisionOf(p)
	needsProvider := check.AddToPaths("the Terraform that declares the OIDC provider").OfCluster()
	switch {
	case p.Mechanism == PodIdentity:
		return check.Skipped("Pod Identity uses no OIDC provider")
	case c == nil:
		return check.Unknown("the cluster is not in view", p.ClusterNeeds)
	case d.Registered == sym.No:
		return check.Unknown("no IAM OIDC provider for "+c.Address+" is in view", needsProvider)
	case d.Registered.And(d.Audience).And(d.Provider.Exists(&c.Meta, p.Caller.Site().Owner)) == sym.Yes && d.Provider.Doubt == nil:
		return check.OK(d.Provider.Address + " registers the cluster's issuer")
	case !d.Provider.Declared:
		return check.Unknown("the OIDC provider is only looked up, so its audiences are not in view", needsProvider)
	}
	open := append([]string{d.Provider.Issuer.Text, c.Issuer.Text, d.Role.Account, p.Asked.Text}, d.Provider.When...)
	return check.Unknown(d.Provider.Address+" may register the cluster's issuer in the role's account", p.Settles(check.NeedsIdentity, open...))
}

func proveTrust(p *check.Path) check.Verdict {
	if p.Identity == nil {
		return p.ProveTrust(nil)
	}
	v := p.ProveTrust(&p.Identity.Meta, DecisionOf(p).Trust.Unknown, p.Subject())
	if v.Status == finding.OK && p.Mechanism == PodIdentity {
		v.Detail = p.Identity.Address + " trusts " + aws.PodIdentityService
	}
	if t := DecisionOf(p).Target; t != nil && v.Status == finding.OK {
		return t.prove(p, v)
	}
	return v
}

func (cloud) Trusted(_ *check.World, role *inventory.Identity) (out []check.Trusted) {
	for _, v := range aws.SubjectValues(role.Trust) {
		out = append(out, check.SpeltOut(&role.Meta, role, check.SubjectForm, v)...)
	}
	return out
}

func (cloud) Issuers(_ *check.World, role *inventory.Identity) []inventory.Value {
	return aws.FederatedPrincipals(role.Trust)
}

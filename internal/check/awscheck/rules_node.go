package awscheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// fallbackNodes lists the node groups whose role is all that a known program has. It is empty if the program may have anything else.
func fallbackNodes(p *kube.SignIn) []*inventory.NodeGroup {
	mustSignIn := slices.ContainsFunc(p.Needs, func(need check.Access) bool { return need.Feature == "" })
	hasNone := p.Asked.Text == "" && p.Association == nil && p.NearMiss == nil && p.Presence == kube.Found &&
		p.ServiceAccount.Annotations().Get(inventory.AWSRoleARN).Kind == inventory.Absent // an empty one has its own rule
	if !p.Recognised || !mustSignIn || !hasNone || !p.Native() {
		return nil
	}
	nodesAreInView := p.Cluster.Declared && p.Cluster.Snapshot() == nil && p.Cluster.Managed == sym.No
	if !nodesAreInView || mayHaveOwnCredentials(p) {
		return nil
	}
	groups := check.Filter(p.World.NodeGroups, func(g *inventory.NodeGroup) bool {
		return g.Cluster.Text == "" && g.Unit == p.Cluster.Unit || g.Cluster.Text != "" && p.World.On(p.Cluster, g.Cluster.Text, g.Unit) == sym.Yes
	})
	if !slices.ContainsFunc(groups, func(g *inventory.NodeGroup) bool { return g.Cluster.Text != "" }) {
		return nil
	}
	return groups
}

func mayHaveOwnCredentials(p *kube.SignIn) bool {
	if p.Home().Doubt != nil || p.ServiceAccount.Annotations().Rest() != "" {
		return true
	}
	if p.Pod == nil {
		return p.Object.Kind != "Addon" // a chart that is not at hand may give it keys
	}
	// The annotation is that of kube2iam and kiam.
	return p.Holder.ClientDoubt != nil || p.Pod.Annotations.Get("iam.amazonaws.com/role").Present() != sym.No ||
		slices.ContainsFunc(p.Programs, func(program *kube.Program) bool {
			return slices.ContainsFunc(credentialVariables, func(name string) bool { return program.Env.Get(name).Set != sym.No })
		}) || slices.ContainsFunc(p.Pod.Main().Mounts, func(m inventory.Mount) bool { return strings.Contains(m.Path, ".aws") })
}

var credentialVariables = []string{"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", aws.EnvAgentURI}

// nodePolicies are those that the EKS user guide gives every node. None allows what a known program needs.
var nodePolicies = []string{
	"AmazonEKSWorkerNodePolicy", "AmazonEKSWorkerNodeMinimalPolicy", "AmazonEKS_CNI_Policy",
	"AmazonEC2ContainerRegistryReadOnly", "AmazonEC2ContainerRegistryPullOnly", "AmazonSSMManagedInstanceCore",
}

// hasOnlyNodePolicies reports whether a group's role is in view, and is given nothing for programs.
func hasOnlyNodePolicies(p *kube.SignIn, group *inventory.NodeGroup) bool {
	role := check.First(check.Filter(p.World.Identities, func(i *inventory.Identity) bool { return i.Declared && i.ID.Text == group.Role.Text }))
	if role == nil || role.MoreGrants != "" || p.Hidden(inventory.HidesGrants, &role.Meta, role.Name.Text, role.ID.Text) != nil {
		return false
	}
	return !slices.ContainsFunc(p.World.Grants, func(g *inventory.Grant) bool {
		// A module's outputs for its nodes' roles are not known, so a grant to any role of unknown name may be one.
		return g.Cloud == inventory.AWS && !g.OnResource && p.M.Equal(g.Principal.Text, role.Name.Text) != sym.No && !slices.Contains(nodePolicies, check.LastPart(g.Role.Text))
	})
}

var NodeFallback = &check.Rule{
	Rule: &finding.Rule{
		ID:       "program-falls-back-to-node",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "A known program has no identity, and cannot use its node's role instead",
		Doc: "With no role of its own, a program asks the instance metadata service for the node's. A hop limit of 1 keeps pods from that service; " +
			"it is the default for AL2023 nodes with no launch template, and from version 21 of the eks module. " +
			"Where pods do reach it, the node's role needs the program's permissions.",
		Symptoms: finding.Errors("no EC2 IMDS role found, operation error ec2imds: GetMetadata"),
	},
	On: onIRSA,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		groups := fallbackNodes(p)
		if len(groups) == 0 || p.Hidden(inventory.HidesTrusts, &p.Cluster.Meta, p.Account.Text) != nil {
			return nil
		}
		f := &check.Fault{At: p.Account.Origin, Message: p.Program + " has no role of its own, and ", Advice: adviceForRole(p)}
		onHost := p.Pod != nil && p.Pod.HostNetwork.Bool(sym.No) != sym.No
		blocked := func(g *inventory.NodeGroup) bool { return g.ServesPods == sym.No && !onHost }
		if slices.ContainsFunc(groups, func(g *inventory.NodeGroup) bool { return !blocked(g) && !hasOnlyNodePolicies(p, g) }) {
			return nil
		}
		if g := groups[0]; blocked(g) {
			f.Message += "cannot reach the node's: " + g.Why
			f.Related = check.See(inventory.FirstOf(g.WhyAt, g.Origin), "the nodes")
		} else {
			f.Message += "the nodes' role has only the policies that nodes need"
			f.Related = check.See(g.Origin, "the nodes")
			f.Silent = true
		}
		switch {
		case p.Home().Unit.Top() != p.Cluster.Unit.Top():
			f.Doubt = check.Because("a Pod Identity association for it may be made elsewhere")
		case len(p.World.OfKind("karpenter.k8s.aws", "EC2NodeClass")) > 0 || slices.ContainsFunc(p.World.Releases, func(r *inventory.Release) bool { return r.Chart == "karpenter" }):
			f.Doubt = check.Because("it may run on Karpenter's nodes")
		}
		return f
	}),
}

func adviceForRole(p *kube.SignIn) string {
	switch {
	case p.Object.Kind == "Addon":
		return "give the add-on a role, with pod_identity_association or service_account_role_arn"
	case p.ServiceAccount.Setting != "":
		return "give it a role, with a Pod Identity association or with " + inventory.AWSRoleARN + " under the chart's value " + p.ServiceAccount.Setting
	}
	return "give it a role, with a Pod Identity association or with the annotation " + inventory.AWSRoleARN + " on its account"
}

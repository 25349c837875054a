package awscheck

import (
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for EKS Pod Identity's associations and agent.

var AssociationOnOtherCluster = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-association-on-other-cluster",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The Pod Identity association is on another cluster",
		Doc:      "An association belongs to one cluster. An unused one has the right namespace and account, and names another cluster than the workload's.",
		Symptoms: finding.Errors(aws.ErrNoCredentials),
	},
	Check: kube.Check(kube.OnMiss(kube.OtherCluster, func(p *kube.SignIn, miss *kube.NearMiss) *check.Fault {
		a := miss.Association
		return &check.Fault{
			At:       a.Cluster.Origin,
			Related:  check.See(p.Cluster.Origin, "the workload's cluster"),
			Advice:   "set the association's cluster_name to " + p.Cluster.Name.Text,
			Mismatch: &finding.Mismatch{Expected: p.Cluster.Name.Text, Actual: a.Cluster.Text},
			Message:  "the association for " + p.AccountRef() + " is on cluster " + a.Cluster.Text + ", but " + p.Owner().String() + " runs on " + p.Cluster.Name.Text,
		}
	})),
	On: onAWS,
	Repair: &check.Repair{
		Title:   "add an association on the workload's cluster",
		Unsafe:  true,
		Changes: kube.AssociationFields,
		Ways:    kube.Ways(associateHere),
	},
}

var AssociationShadowsAnnotation = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-association-shadows-annotation",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "A Pod Identity association overrides the role annotation",
		Doc:      "When a ServiceAccount has both a Pod Identity association and a role annotation, EKS injects Pod Identity only, and the annotation's role is never used.",
	},
	On: onPodIdentity,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		role := p.Annotation(inventory.AWSRoleARN)
		if p.Association == nil || role.Set != sym.Yes || role.Text == "" || p.M.Match(role.Text, p.Association.Role.Text) == sym.Yes {
			return nil
		}
		return &check.Fault{
			At:      role.Origin,
			Related: check.See(p.Association.Origin, "the association"),
			Advice:  "remove the one that is not meant",
			Message: "ServiceAccount " + p.AccountRef() + " names " + role.Text + ", but its Pod Identity association wins",
		}
	}),
}

var PodIdentityUnsupported = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-pod-identity-unsupported-node",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    "EKS Pod Identity does not work on Fargate or Windows",
		Doc:      "The agent is a Linux DaemonSet, so a pod that a Fargate profile selects, or that runs on Windows, has nothing to ask. IRSA works on both.",
		Symptoms: finding.Errors(aws.ErrNoCredentials),
	},
	On: onPodIdentity,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		const fix = "use IRSA for this account, or run the pod on a Linux node"
		switch {
		case DeliveryOf(p).OnFargate == sym.Yes:
			return &check.Fault{
				At:      DeliveryOf(p).Fargate.Namespace.Origin,
				Related: check.See(p.Association.Origin, "the association"),
				Advice:  fix,
				Message: "a Fargate profile selects the pods of " + p.AccountRef() + ", and Pod Identity does not work on Fargate",
			}
		case p.Association != nil && p.Pod != nil && p.Pod.Windows():
			return &check.Fault{At: p.Pod.Spec.Get("nodeSelector").Origin, Advice: fix, Message: "the pod runs on Windows, where Pod Identity does not work"}
		}
		return nil
	}),
}

var PodIdentityAgentMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-pod-identity-agent-missing",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    "The cluster lacks the Pod Identity agent",
		Doc:      "Pods get their credentials from the eks-pod-identity-agent add-on, which no module installs unless it is listed. Auto Mode has it built in.",
		Symptoms: finding.Errors(aws.ErrNoCredentials, errAgentSilent),
	},
	On: onPodIdentity,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		if p.Association == nil || DeliveryOf(p).Agent != sym.No {
			return nil
		}
		return check.UnlessHidden(&check.Fault{
			At:      p.Cluster.Origin,
			Related: check.See(p.Association.Origin, "an association that needs it"),
			Message: p.Cluster.Address + " does not have the add-on " + aws.Agent + ", so nothing hands credentials to its pods",
			Advice:  "add " + aws.Agent + " to the cluster's add-ons",
		}, p.ClusterGap())
	}),
	Repair: &check.Repair{
		Title:   "add the Pod Identity agent to the cluster",
		Changes: func(*check.Path, *check.Fault) repair.Intent { return addsAgent },
		Ways:    func(p *check.Path, _ *check.Fault) edit.Ways { return addAgent(p.Cluster) },
	},
	Command: func(p *check.Path) string {
		if p.LiveClusterID() == "" {
			return ""
		}
		return aws.AgentCommand(p.LiveClusterID())
	},
}

func associateHere(p *kube.SignIn, _ *check.Fault) edit.Ways {
	byReference := edit.Expression("cluster_name", nameOf(p.Cluster))
	return append(p.CopyAssociation(byReference), p.CopyAssociation(repair.Text(byReference.Key, p.Cluster.Name.Text))...)
}

var addsAgent = repair.Intent{Adds: []string{"aws_eks_addon"}}

func addAgent(c *inventory.Cluster) edit.Ways {
	where := repair.At(c.Origin)
	if !repair.IsTerraform(&c.Meta) {
		return repair.Each(edit.Edit{
			At:    where,
			Merge: repair.Object("", repair.List("addons", repair.Object("", repair.Text("name", aws.Agent)))),
		}) // eksctl
	}
	return repair.Each(
		edit.Edit{At: where, Existing: true, Merge: repair.Under("addons", repair.Object(aws.Agent))},
		edit.Edit{At: where, Existing: true, Merge: repair.Under("cluster_addons", repair.Object(aws.Agent))},
		edit.Edit{
			At:  where,
			Add: repair.Resource(nil, "aws_eks_addon", "pod_identity_agent", edit.Expression("cluster_name", nameOf(c)), repair.Text("addon_name", aws.Agent)),
		},
	)
}

var AssociationCrossAccount = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-association-cross-account",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The association's role is in another account than the cluster",
		Doc:      "An association takes only a role of the cluster's own account. A role elsewhere is reached through target_role_arn.",
	},
	On: onPodIdentity,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		if p.Association == nil || p.Cluster == nil || p.M.Fork().Match(DecisionOf(p.Path).Role.Account, p.Cluster.Account) != sym.No {
			return nil
		}
		return &check.Fault{
			At:      p.Association.Role.Origin,
			Blocks:  true,
			Advice:  "associate a role of the cluster's account, and name this one in target_role_arn",
			Message: "the role is in account " + DecisionOf(p.Path).Role.Account + ", and " + p.Cluster.Address + " in " + p.Cluster.Account,
		}
	}),
}

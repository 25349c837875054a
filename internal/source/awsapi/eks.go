package awsapi

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// ReadCluster finds the cluster in EKS, with the associations in scope and whether it has the agent.
// Only the associations of the accounts that wanted accepts are read whole.
func (r *Reader) ReadCluster(ctx context.Context, wanted func(namespace, account string) bool) {
	if !r.signIn(ctx) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*callTimeout)
	defer cancel()
	found, action, err := r.findCluster(ctx)
	if err != nil {
		r.fail("the EKS cluster", action, err, inventory.HidesAssociations)
		return
	} else if found == nil {
		r.Fail(inventory.AWS, "the EKS cluster", "account "+r.caller.Account+" has none with this issuer or endpoint", "a sign-in to the cluster's account (AWS_PROFILE)", inventory.HidesAssociations)
		return
	}
	c, id := r.Cluster, sdk.ToString(found.Arn)
	c.Cloud = inventory.AWS
	c.ID = id
	c.Account = r.caller.Account
	c.Name = source.Field(sdk.ToString(found.Name), id, "name")
	c.Managed = sym.Of(found.ComputeConfig != nil && sdk.ToBool(found.ComputeConfig.Enabled))
	if r.Issuer == "" {
		r.Issuer = issuerOf(found)
		c.Issuer = source.Field(r.Issuer, id, "identity.oidc.issuer")
	}
	if action, err := r.readAssociations(ctx, wanted); err != nil {
		r.fail("the Pod Identity associations", action, err, inventory.HidesAssociations)
	}
	if len(r.Associations) == 0 {
		return
	}
	for pages := eks.NewListAddonsPaginator(r.eks, &eks.ListAddonsInput{ClusterName: found.Name}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			r.fail("the cluster's add-ons", "eks:ListAddons", err, inventory.HidesNodes)
			return
		}
		if slices.Contains(page.Addons, aws.Agent) {
			r.Addons = append(r.Addons, &inventory.Addon{Meta: r.Meta("add-on "+aws.Agent, id), Cluster: c.Name, Name: source.Field(aws.Agent, id, "addons")})
		}
	}
}

func issuerOf(c *types.Cluster) string {
	if c.Identity == nil || c.Identity.Oidc == nil {
		return ""
	}
	return sdk.ToString(c.Identity.Oidc.Issuer)
}

// findCluster tries the names in the kubeconfig, and then every cluster of the region.
func (r *Reader) findCluster(ctx context.Context) (found *types.Cluster, action string, err error) {
	try := func(names []string) {
		for _, name := range names {
			out, failed := r.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
			if failed != nil && !slices.Contains([]string{"ResourceNotFoundException", "InvalidParameterException"}, codeOf(failed)) {
				action, err = "eks:DescribeCluster", failed
			} else if failed == nil && (r.Issuer != "" && issuerOf(out.Cluster) == r.Issuer || strings.EqualFold(sdk.ToString(out.Cluster.Endpoint), r.Server)) {
				found, err = out.Cluster, nil
				return
			}
		}
	}
	try(r.Names)
	for pages := eks.NewListClustersPaginator(r.eks, nil); found == nil && pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, "eks:ListClusters", err
		}
		try(page.Clusters)
	}
	return found, action, err
}

func (r *Reader) readAssociations(ctx context.Context, wanted func(namespace, account string) bool) (action string, err error) {
	input := &eks.ListPodIdentityAssociationsInput{ClusterName: &r.Cluster.Name.Text}
	var summaries []types.PodIdentityAssociationSummary
	for pages := eks.NewListPodIdentityAssociationsPaginator(r.eks, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "eks:ListPodIdentityAssociations", err
		}
		summaries = append(summaries, page.Associations...)
	}
	source.Each(summaries, func(s types.PodIdentityAssociationSummary) {
		id := sdk.ToString(s.AssociationArn)
		namespace := sdk.ToString(s.Namespace)
		account := sdk.ToString(s.ServiceAccount)
		a := &inventory.Association{
			Meta: r.Meta("the association for "+namespace+"/"+account, id), Cluster: r.Cluster.Name, NoSessionTags: sym.Maybe,
			Namespace: source.Field(namespace, id, "namespace"), Account: source.Field(account, id, "serviceAccount"), Role: source.Field(sym.Anything, id, "roleArn"),
		}
		if wanted(namespace, account) {
			out, failed := r.eks.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: input.ClusterName, AssociationId: s.AssociationId})
			if failed != nil {
				r.Record(func() { action, err = "eks:DescribePodIdentityAssociation", failed })
			} else {
				a.Role.Text = sdk.ToString(out.Association.RoleArn)
				a.NoSessionTags = sym.Of(sdk.ToBool(out.Association.DisableSessionTags))
				a.Target = source.Field(sdk.ToString(out.Association.TargetRoleArn), id, "targetRoleArn")
				a.ExternalID = sdk.ToString(out.Association.ExternalId)
				a.Narrowed = sdk.ToString(out.Association.Policy) != ""
			}
		}
		r.Record(func() { r.Associations = append(r.Associations, a) })
	})
	return action, err
}

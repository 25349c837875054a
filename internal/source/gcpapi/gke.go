package gcpapi

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// Source: google/container/v1/cluster_service.proto in googleapis/googleapis.
type gkeCluster struct {
	Endpoint                    string
	PrivateClusterConfig        ipEndpoints
	ControlPlaneEndpointsConfig struct {
		DNSEndpointConfig struct{ Endpoint string }
		IPEndpointsConfig ipEndpoints
	}
	WorkloadIdentityConfig struct{ WorkloadPool string }
	Autopilot              struct{ Enabled bool }
	NodePools              []struct {
		Name   string
		Config struct {
			WorkloadMetadataConfig struct{ Mode string }
			Labels                 map[string]string
			Taints                 []inventory.Taint
		}
	}
}

type ipEndpoints struct{ PublicEndpoint, PrivateEndpoint string }

func (c *gkeCluster) servesAt(server string) bool {
	address, err := url.Parse(server)
	older, newer := c.PrivateClusterConfig, c.ControlPlaneEndpointsConfig
	return err == nil && address.Hostname() != "" && slices.Contains([]string{
		c.Endpoint, older.PublicEndpoint, older.PrivateEndpoint,
		newer.DNSEndpointConfig.Endpoint, newer.IPEndpointsConfig.PublicEndpoint, newer.IPEndpointsConfig.PrivateEndpoint,
	}, address.Hostname())
}

// ReadCluster reads the GKE cluster that the issuer names, or else the kubeconfig, with its node pools and its project's direct grants.
func (r *Reader) ReadCluster(ctx context.Context, _ func(namespace, account string) bool) {
	const hides = inventory.HidesIssuer | inventory.HidesNodes
	c := r.Cluster
	id := c.ID
	for _, name := range r.Names {
		id = cmp.Or(id, gcp.ClusterCalled(name))
	}
	if id == "" || !r.signIn(ctx) {
		return
	}
	parts := strings.Split(id, "/")
	project, name := parts[1], parts[5]
	var found gkeCluster
	switch err := r.call(ctx, "container", "/v1/"+id, nil, &found); {
	case err != nil:
		r.fail("cluster "+name, "container.clusters.get", err, hides)
	case c.ID == "" && !found.servesAt(r.Server):
		// Anyone can give a kubeconfig's entry any name.
		r.Fail(inventory.GCP, "cluster "+name, "the kubeconfig names it, but with another address", "a kubeconfig from gcloud container clusters get-credentials", hides)
	default:
		c.ID = id
		c.Account = project
		c.Name.Text = name
		r.addCluster(&found)
	}
	if c.ID != "" {
		r.readProject(ctx, project)
	}
}

func (r *Reader) addCluster(found *gkeCluster) {
	c := r.Cluster
	pool := source.Field(found.WorkloadIdentityConfig.WorkloadPool, c.ID, "workloadIdentityConfig.workloadPool")
	c.Managed = sym.Of(found.Autopilot.Enabled)
	c.Issuer = pool.Or(c.Issuer.Text)
	c.HasIssuer.On = sym.Of(pool.Text != "" || found.Autopilot.Enabled)
	c.HasIssuer.Value = pool
	for _, p := range found.NodePools {
		id := c.ID + "/nodePools/" + p.Name
		made := &inventory.NodePool{
			Meta: r.Meta("node pool "+p.Name, id), Cluster: c.Name, Name: source.Field(p.Name, id, "name"), Labels: inventory.NewMap("", nil),
			// A pool with no mode gives its pods the node's account.
			MetadataMode: source.Field(cmp.Or(p.Config.WorkloadMetadataConfig.Mode, "GCE_METADATA"), id, "config.workloadMetadataConfig.mode"),
		}
		for label, value := range p.Config.Labels {
			made.Labels.Items = append(made.Labels.Items, source.Field(value, id, "config.labels").Node(label))
		}
		for _, taint := range p.Config.Taints {
			taint.Effect = strings.ReplaceAll(taint.Effect, "_", "") // NO_SCHEDULE
			made.Taints = append(made.Taints, taint)
		}
		r.NodePools = append(r.NodePools, made)
	}
}

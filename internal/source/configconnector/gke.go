package configconnector

import (
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

func (r resource) clusterID() string {
	return "projects/" + r.project() + "/locations/" + r.set(r.Required("location")).Text + "/clusters/" + r.name().Text
}

func (r resource) cluster() {
	config := r.Fields.Get("workloadIdentityConfig")
	pool := r.set(config.Value("workloadPool").Else(config.Value("identityNamespace")))
	c := &inventory.Cluster{
		Meta: r.Meta, Cloud: inventory.GCP, Declared: true, Name: r.name(), ID: r.clusterID(), Version: version.Any, Account: r.project(),
		Issuer: pool.Or(r.project() + gcp.PoolSuffix), Managed: r.set(r.Fields.Value("enableAutopilot")).Bool(sym.No),
	}
	c.HasIssuer = inventory.Switch{On: c.Managed.Or(r.Env.Symbols.Empty(pool.Text).Not()), Setting: "workloadIdentityConfig", Value: pool}
	r.Out.Clusters = append(r.Out.Clusters, c)
	if r.Object.Annotations().Value("cnrm.cloud.google.com/remove-default-node-pool").Bool(sym.No) != sym.Yes {
		r.addPool(r.Text(c.ID), r.Text("default-pool"))
	}
}

func (r resource) nodePool() {
	ref := r.Fields.Get("clusterRef")
	cluster := r.set(ref.Value("external")).Else(r.Unresolved("ContainerCluster "+ref.String("name"), ref.Origin))
	if c, found := r.referred(ref, container, "ContainerCluster"); found {
		cluster.Text = c.clusterID()
	}
	r.addPool(cluster, r.name())
}

func (r resource) addPool(cluster, name inventory.Value) {
	config := r.Fields.Get("nodeConfig")
	metadata := config.Get("workloadMetadataConfig")
	pool := &inventory.NodePool{
		Meta: r.Meta, Cluster: cluster, Name: name, Labels: config.Get("labels"),
		MetadataMode: r.set(metadata.Value("mode").Else(metadata.Value("nodeMetadata"))),
	}
	// Google spells the effect NO_SCHEDULE, and Kubernetes NoSchedule.
	for _, t := range config.Each("taint") {
		pool.Taints = append(pool.Taints, inventory.Taint{Key: t.String("key"), Value: t.String("value"), Effect: strings.ReplaceAll(t.String("effect"), "_", "")})
	}
	r.Out.NodePools = append(r.Out.NodePools, pool)
}

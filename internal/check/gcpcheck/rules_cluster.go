package gcpcheck

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for a pod that acts as its node.

var HostNetwork = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-host-network",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    "A pod on the host network does not get its account's identity",
		Doc:      "GKE tells pods apart by their own network address, so the calls of a hostNetwork pod do not go through its metadata server.",
		Symptoms: finding.Errors(gcp.ErrActsAsNode),
	},
	On: onGKE,
	Check: onPod(func(p *SignIn) *check.Fault {
		if p.Pod == nil || p.Pod.HostNetwork.Bool(sym.No) != sym.Yes {
			return nil
		}
		return &check.Fault{
			At:      p.Pod.HostNetwork.Origin,
			Message: "the pod has hostNetwork: true, so it does not act as " + p.AccountRef(),
			Advice:  "take the pod off the host network",
		}
	}),
}

var MetadataServerOff = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-metadata-server-off",
		Link:     finding.Injection,
		Severity: finding.Error,
		Title:    "The pod's node pool does not run the GKE metadata server",
		Doc: "On a node pool in mode GCE_METADATA, pods silently get the node's identity in place of their own. " +
			"It is a warning when the pod may also be scheduled on a pool in mode GKE_METADATA.",
		Symptoms: finding.Errors(gcp.ErrActsAsNode),
	},
	On: onGKE,
	Check: onPod(func(p *SignIn) *check.Fault {
		if p.Requested != "" || p.Cluster == nil || p.Cluster.Managed != sym.No || p.Cluster.HasIssuer.On == sym.No {
			return nil
		}
		pools := p.Landing
		// A pod that asks for the server's label lands nowhere if no pool has it.
		if len(pools) == 0 && p.Pod != nil && p.Pod.Spec.String("nodeSelector", gcp.MetadataLabel) != "" {
			pools = p.Pools
		}
		off := slices.DeleteFunc(slices.Clone(pools), func(pool *inventory.NodePool) bool { return gcp.Serves(pool) != sym.No })
		if len(off) == 0 {
			return nil
		}
		f := &check.Fault{
			At:      off[0].MetadataMode.Origin,
			Advice:  `set the pool's workload_metadata_config mode to "GKE_METADATA"`,
			Message: "node pool " + off[0].Name.Text + " has metadata mode " + off[0].MetadataMode.Text + ", so its pods act as the node",
		}
		if len(off) < len(pools) {
			f.Doubt = check.Unproven
			f.Message += ", and the pod may be scheduled there"
			f.Advice += ", or give the pod the nodeSelector " + gcp.MetadataLabel + `: "true"`
			return f
		}
		return check.UnlessHidden(f, p.Hidden(inventory.HidesCluster, &p.Cluster.Meta, p.Cluster.Name.Text, p.Cluster.ID))
	}),
	Repair: &check.Repair{
		Title:   "make the node pool run the GKE metadata server",
		Changes: poolChanges,
		Unsafe:  true,
		Ways:    serveMetadata,
	},
	Command: nodePoolCommand,
}

func serveMetadata(_ *check.Path, f *check.Fault) edit.Ways {
	return repair.Each(repair.Swap(repair.At(f.At), `GCE_METADATA`, "GKE_METADATA"), repair.Swap(repair.At(f.At), `EXPOSE|SECURE`, "GKE_METADATA_SERVER"))
}

func nodePoolCommand(path *check.Path) string {
	p := Of(kube.Of(path))
	for _, pool := range slices.Concat(p.Landing, p.Pools) {
		if p.LiveClusterID() != "" && gcp.Serves(pool) == sym.No {
			return gcp.NodePoolCommand(p.LiveClusterID(), pool.Name.Text)
		}
	}
	return ""
}

var PoolMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-workload-pool-missing",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Title:    "The GKE cluster has no workload pool",
		Doc:      "A Standard cluster has Workload Identity off until workload_identity_config names the pool. Autopilot always has it.",
		Symptoms: finding.Errors(
			"Error 400: Identity Pool does not exist (<pool>)",
			gcp.ErrActsAsNode,
		),
	},
	On: onGKE,
	Check: func(p *check.Path) *check.Fault {
		c := p.Cluster
		if !p.Native() {
			return nil
		}
		if c.HasIssuer.On == sym.Yes && p.M.Like("*.id.goog", c.Issuer.Text) == sym.No {
			return &check.Fault{
				At:      c.Issuer.Origin,
				Silent:  true,
				Blocks:  true,
				Message: "the workload pool of " + c.Address + " is " + c.Issuer.Text + ", which is no pool's name",
				Advice:  "set it to " + c.Account + gcp.PoolSuffix,
			}
		}
		if c.HasIssuer.On != sym.No {
			return nil
		}
		return check.UnlessHidden(&check.Fault{
			At:      c.HasIssuer.Value.Origin,
			Blocks:  true,
			Symptom: "Error 400: Identity Pool does not exist (" + c.Issuer.Text + ")",
			Message: c.Address + " has no workload_identity_config, so its pods act as their nodes",
			Advice:  `add workload_identity_config { workload_pool = "` + c.Issuer.Text + `" }, and set each node pool's metadata mode to GKE_METADATA`,
		}, p.Hidden(inventory.HidesCluster, &c.Meta, c.Name.Text, c.ID))
	},
	Repair: &check.Repair{
		Title:   "give the cluster a workload pool",
		Changes: poolChanges,
		Unsafe:  true,
		Ways:    func(p *check.Path, _ *check.Fault) edit.Ways { return addPool(p.World, p.Cluster) },
	},
	Command: func(p *check.Path) string {
		if p.LiveClusterID() == "" {
			return ""
		}
		return gcp.PoolCommand(p.LiveClusterID())
	},
}

func poolChanges(p *check.Path, _ *check.Fault) repair.Intent { return poolIntent(p.World, p.Cluster) }

// poolIntent is to turn on workload identity in a cluster and its node pools.
func poolIntent(w *check.World, c *inventory.Cluster) repair.Intent {
	intent := repair.Intent{Sets: []string{"workload_identity_config", "workload_metadata_config"}}
	for _, pool := range w.NodePools {
		if w.On(c, pool.Cluster.Text, pool.Unit) == sym.Yes {
			intent.Of = append(intent.Of, &pool.Meta)
		}
	}
	return intent
}

func addPool(w *check.World, c *inventory.Cluster) (out edit.Ways) {
	if repair.IsModule(c.Address) {
		return repair.Each(edit.Edit{At: repair.At(c.Origin), Merge: repair.Object("", repair.Text("identity_namespace", "enabled"))})
	}
	cluster := repair.Each(edit.Edit{
		At:    repair.At(c.Origin),
		Merge: repair.Object("", edit.Block("workload_identity_config", repair.Text("workload_pool", c.Account+gcp.PoolSuffix))),
	})
	return repair.Both(cluster, servePools(w, c))
}

// servePools makes each node pool of a cluster run the metadata server.
func servePools(w *check.World, c *inventory.Cluster) edit.Ways {
	var edits []edit.Edit
	for _, pool := range w.NodePools {
		if w.On(c, pool.Cluster.Text, pool.Unit) == sym.Yes && gcp.Serves(pool) != sym.Yes && !repair.IsModule(pool.Address) && pool.Address != c.Address {
			edits = append(edits, edit.Edit{
				At:    repair.At(pool.Origin),
				Merge: repair.Object("", edit.Block("node_config", edit.Block("workload_metadata_config", repair.Text("mode", "GKE_METADATA")))),
			})
		}
	}
	return edit.Ways{edits}
}

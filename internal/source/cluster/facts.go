package cluster

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// facts are about the cluster as a whole.
type facts struct {
	live   inventory.Live
	pools  map[string]*inventory.NodePool
	poolOf map[string]string
	// computeTypes holds the values of EKS's label among the nodes.
	computeTypes map[string]bool
}

// aksServer matches the API servers of AKS in the public cloud, US Government and China. Source: the outbound network rules of AKS on Microsoft Learn.
const aksServer = `\.azmk8s\.|\.cx\.aks\.containerservice\.azure\.us|\.cx\.prod\.service\.azk8s\.cn`

// signs tell a cloud from a cluster's issuer, its server's address or a node's provider id.
var signs = map[inventory.Cloud]*lazy.Regexp{
	inventory.Azure: lazy.Compile(aksIssuer.String() + `|` + aksServer),
	inventory.AWS:   lazy.Compile(`oidc[.-]eks\.|\.eks\.amazonaws\.`),
	inventory.GCP:   lazy.Compile(`container\.googleapis\.com|gce://.*/gk[e3]-`), // Autopilot's nodes start with gk3
}

var (
	aksIssuer = lazy.Compile(`\.prod-aks\.azure\.`)
	gkeIssuer = lazy.Compile(`^https://container\.googleapis\.com/v1/(projects/([^/]+)/(?:locations|zones)/[^/]+/clusters/([^/]+))$`)
	// unpublished matches the issuer of a cluster that has been given no public one.
	unpublished = lazy.Compile(aksServer + `|kubernetes\.default|^kubernetes/`)
)

func (r *Reader) readFacts(ctx context.Context) {
	r.facts = facts{pools: map[string]*inventory.NodePool{}, poolOf: map[string]string{}, computeTypes: map[string]bool{}}
	r.live.Absent = map[string]inventory.Absence{}
	r.Hint.Server = r.Server
	r.Hint.Names = r.names
	const discoveryPath = "/.well-known/openid-configuration"
	var discovery struct{ Issuer string }
	var release struct{ GitVersion string }
	var nodesRead, agentsRead bool
	parallel(
		func() {
			if err := r.get(ctx, discoveryPath, nil, &discovery); err != nil {
				r.fail("the cluster's issuer", err, "permission to get "+discoveryPath+", as in ClusterRole system:service-account-issuer-discovery", inventory.HidesIssuer)
			}
		},
		func() { _ = r.get(ctx, "/version", nil, &release) }, // it only sharpens what the proxy sidecar looks like
		func() {
			nodesRead = r.read(ctx, query{Watch: inventory.Watch{Resource: "nodes"}}, inventory.HidesNodes, r.addNode)
		},
		func() { agentsRead = r.readAgents(ctx) },
		func() { r.readWebhooks(ctx) },
	)
	r.Hint.Issuer = discovery.Issuer
	at := inventory.Pos{Object: r.Unit.Dir, Field: "issuer"}
	c := &inventory.Cluster{
		Meta: inventory.Meta{Address: "the cluster of context " + r.Context, Origin: inventory.Pos{Object: r.Unit.Dir}, Unit: r.Unit, Source: inventory.FromCluster},
		Name: inventory.Text(r.Context, at), Endpoints: []string{r.Server}, Version: version.Tag(release.GitVersion), Account: sym.Anything, Managed: sym.Maybe,
		Issuer:    inventory.Text(discovery.Issuer, at).Or(r.Symbols.New(sym.Symbol{Key: "live issuer", Label: "the cluster's issuer", Text: true, Filled: true})),
		HasIssuer: inventory.Switch{On: sym.Maybe, Setting: "the OIDC issuer", Value: inventory.Text(discovery.Issuer, at)}, Webhook: inventory.Switch{On: sym.Maybe},
	}
	for _, cloud := range inventory.Clouds {
		if signs[cloud].MatchString(discovery.Issuer + " " + r.Server + " " + r.Hint.ProviderID) {
			c.Cloud = cloud
		}
	}
	if c.Cloud == "" && discovery.Issuer == "" && slices.ContainsFunc(r.names, func(name string) bool { return gcp.ClusterCalled(name) != "" }) {
		c.Cloud = inventory.GCP // its reader confirms which cluster it is
	}
	switch m := gkeIssuer.FindStringSubmatch(discovery.Issuer); {
	case m != nil:
		c.ID = m[1]
		c.Account = m[2]
		c.Name.Text = m[3]
		c.Issuer.Text = m[2] + gcp.PoolSuffix
		// How the pool of a domain-scoped project is spelt is not documented, so only GKE can say.
		if strings.Contains(c.Account, ":") {
			c.Issuer.Text = r.Symbols.New(sym.Symbol{Key: "live pool", Label: "the cluster's workload pool", Text: true, Filled: true}) + gcp.PoolSuffix
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(r.pools)), func(p *inventory.NodePool) bool { return gcp.Serves(p) == sym.Yes }) {
			c.HasIssuer.On = sym.Yes
		}
		if len(r.pools) > 0 {
			c.Managed = sym.No // the nodes themselves say what they run
		}
	case unpublished.MatchString(discovery.Issuer):
		c.HasIssuer.On = sym.No
	case c.Cloud == inventory.Azure && !aksIssuer.MatchString(discovery.Issuer):
		// It is of neither form, so only AKS can say.
	case c.Cloud != "" && discovery.Issuer != "":
		c.HasIssuer.On = sym.Yes
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Auto Mode has the agent built in, and its nodes may not have been started yet.
	r.live.Agent = sym.Maybe
	if agentsRead && nodesRead && len(r.poolOf) > 0 {
		r.live.Agent = sym.No
	}
	for k, o := range r.objects {
		if k.kind == daemonSets.Kind && (k.name == aws.Agent || o.Pod != nil && o.Pod.Runs(aws.Agent) != nil) {
			r.live.Agent = sym.Yes
		}
	}
	r.live.Cluster = c
	if r.computeTypes["auto"] {
		r.live.Agent = sym.Yes
	}
}

// readAgents finds the DaemonSets that answer pods' calls for credentials.
func (r *Reader) readAgents(ctx context.Context) bool {
	add := func(apiVersion string, item json.RawMessage) { r.addObject(apiVersion, daemonSets.Kind, item) }
	if len(r.versions[podIdentity[0].Group]) > 0 {
		r.read(ctx, query{Watch: daemonSets, labels: "app.kubernetes.io/component=nmi"}, inventory.HidesNodes, add)
	}
	return r.read(ctx, query{Watch: daemonSets, namespace: "kube-system"}, inventory.HidesNodes, add)
}

func (r *Reader) addNode(_ string, item json.RawMessage) {
	var node struct {
		Metadata struct {
			Name   string
			Labels map[string]string
		}
		Spec struct {
			ProviderID string
			Taints     []inventory.Taint
		}
	}
	_ = json.Unmarshal(item, &node) // the API server has validated it
	labels, k := node.Metadata.Labels, key{kind: "Node", name: node.Metadata.Name}
	name := labels[gcp.PoolLabel]
	r.Hint.ProviderID = node.Spec.ProviderID
	r.poolOf[k.name] = name
	r.computeTypes[labels["eks.amazonaws.com/compute-type"]] = true
	if name == "" || r.pools[name] != nil {
		return
	}
	at, mode := inventory.Pos{Object: k.String(), Field: "metadata.labels"}, "GCE_METADATA"
	if labels[gcp.MetadataLabel] == "true" {
		mode = "GKE_METADATA"
	}
	pool := &inventory.NodePool{Meta: r.meta(k), Name: inventory.Text(name, at), MetadataMode: inventory.Text(mode, at), Labels: inventory.NewMap("", at)}
	for label, value := range labels {
		pool.Labels.Items = append(pool.Labels.Items, inventory.Text(value, at).Node(label))
	}
	// Those of Kubernetes itself come and go with one node's state.
	pool.Taints = slices.DeleteFunc(node.Spec.Taints, func(t inventory.Taint) bool {
		return strings.Contains(t.Key, "kubernetes.io/") || strings.Contains(t.Key, "Autoscaler")
	})
	r.pools[name] = pool
}

func (r *Reader) nodePools() (out []*inventory.NodePool) {
	for _, name := range slices.Sorted(maps.Keys(r.pools)) {
		r.pools[name].Cluster = r.live.Cluster.Name
		out = append(out, r.pools[name])
	}
	return out
}

package terraform

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/manifest"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

var gkeAttributes = attributes{
	"project":  project,
	"endpoint": minted("endpoint", nil),
	"id": func(b *eval.Block) any {
		return "projects/" + b.Attr("project") + "/locations/" + b.Attr("location") + "/clusters/" + b.Attr("name")
	},
	"workload_identity_config.0.workload_pool": func(b *eval.Block) any {
		return cmp.Or(workloadPool(b).Text, b.Attr("project")+gcp.PoolSuffix)
	},
}

var serviceAccountAttributes = attributes{
	"project": project,
	"email": func(b *eval.Block) any {
		id := b.Attr("account_id")
		if strings.Contains(id, "@") {
			return id[strings.LastIndex(id, "/")+1:]
		}
		return gcp.Email(id, b.Attr("project"))
	},
	"member": func(b *eval.Block) any { return "serviceAccount:" + b.Attr("email") },
	"name": func(b *eval.Block) any {
		return "projects/" + b.Attr("project") + "/serviceAccounts/" + b.Attr("email")
	},
	"id":        argument("name"),
	"unique_id": minted("unique_id", sym.Number),
}

var projectAttributes = attributes{
	"project_id": func(b *eval.Block) any { return cmp.Or(b.Text("project_id"), project(b).(string)) },
	"id":         func(b *eval.Block) any { return "projects/" + b.Attr("project_id") },
	"number": func(b *eval.Block) any {
		return cmp.Or(b.Stored("number"), b.Ambient("project number", b.Attr("project_id"), sym.Number))
	},
}

var googleSchema = eval.Schema{
	"google_container_cluster":      gkeAttributes,
	"data.google_container_cluster": orTwin(gkeAttributes),
	"google_service_account":        serviceAccountAttributes,
	"data.google_service_account":   serviceAccountAttributes,
	"google_service_account_key":    {"private_key": minted("private_key", nil)},
	"google_project":                projectAttributes,
	"data.google_project":           projectAttributes,
	"data.google_client_config":     {"project": project},
	"data.google_iam_policy": {"policy_data": func(b *eval.Block) any {
		text, _ := json.Marshal(inventory.NewMap("", nil, b.Arg("binding").Under("bindings")).Data()) // plain data cannot fail
		return string(text)
	}},
}

var googleReaders = readerTable{
	"google_container_cluster":      gkeCluster,
	"data.google_container_cluster": gkeCluster,
	"google_container_node_pool":    func(r *reader, b *eval.Block) { r.nodePool(b, b.Args(), b.Value("cluster")) },
	"google_service_account":        googleServiceAccount,
	"data.google_service_account":   googleServiceAccount,
}

// project keeps an unset variable as it is, since users write the same variable into members and e-mails.
func project(b *eval.Block) any {
	return cmp.Or(b.Text("project"), b.Provider().Text("project"), b.Stored("project"), b.Ambient("Google project", "", sym.Label))
}

func workloadPool(b *eval.Block) inventory.Value {
	config := block(b.Arg("workload_identity_config"))
	return config.Value("workload_pool").Else(config.Value("identity_namespace"))
}

func gkeCluster(r *reader, b *eval.Block) {
	if isData(b) && b.Twin("name") != nil {
		return
	}
	pool := workloadPool(b)
	c := &inventory.Cluster{
		Meta: r.meta(b), Cloud: inventory.GCP, Declared: !isData(b), Name: b.Value("name"), ID: b.Attr("id"),
		Endpoints: []string{b.Attr("endpoint")}, Version: version.Any, Account: b.Attr("project"),
		Issuer:  inventory.Text(b.Attr("workload_identity_config.0.workload_pool"), pool.Origin),
		Managed: b.Value("enable_autopilot").Bool(sym.No),
	}
	c.HasIssuer = inventory.Switch{On: c.Managed.Or(r.Loader.Symbols.Empty(pool.Text).Not()), Setting: "workload_identity_config", Value: pool}
	r.Clusters = append(r.Clusters, c)
	if isData(b) {
		c.Managed, c.HasIssuer.On = sym.Maybe, sym.Maybe
		return
	}
	inline := b.Arg("node_pool")
	removesDefault := b.Value("remove_default_node_pool").Bool(sym.No) == sym.Yes
	for _, n := range blocks(inline) {
		if !removesDefault || n.String("name") != "default-pool" {
			r.nodePool(b, n, attribute(b, "id"))
		}
	}
	switch {
	case inline.Open != "":
		r.nodePool(b, inventory.Text(inline.Open, inline.Origin).Node(""), attribute(b, "id"))
	case len(inline.Items) == 0 && !removesDefault:
		name := inventory.Text("default-pool", c.Origin).Node("name")
		r.nodePool(b, inventory.NewMap("", c.Origin, name, b.Arg("node_config")), attribute(b, "id"))
	}
}

func (r *reader) nodePool(b *eval.Block, n *inventory.Node, cluster inventory.Value) {
	config := block(n.Get("node_config"))
	metadata := block(config, "workload_metadata_config")
	pool := &inventory.NodePool{
		Meta: r.meta(b), Cluster: cluster, Name: n.Value("name").Or(sym.Anything), Labels: config.Get("labels"),
		MetadataMode: metadata.Value("mode").Else(metadata.Value("node_metadata")),
	}
	// Terraform spells the effect NO_SCHEDULE, and Kubernetes NoSchedule.
	for _, t := range blocks(config.Get("taint")) {
		pool.Taints = append(pool.Taints, inventory.Taint{Key: t.String("key"), Value: t.String("value"), Effect: strings.ReplaceAll(t.String("effect"), "_", "")})
	}
	r.NodePools = append(r.NodePools, pool)
}

func googleServiceAccount(r *reader, b *eval.Block) {
	r.Identities = append(r.Identities, &inventory.Identity{
		Meta: r.meta(b), Cloud: inventory.GCP, Declared: !isData(b), Name: b.Value("account_id"),
		ID: inventory.Text(b.Attr("email"), b.Value("account_id").Origin), ResourceID: b.Attr("name"), Account: b.Attr("project"),
		ObjectID: b.Attr("unique_id"), Disabled: b.Value("disabled"), MoreGrants: moreGrants(b),
	})
}

var iamResource = lazy.Compile(`^google_(\w+)_iam_(member|binding|policy)$`)

// googleGrantReader reads the three IAM resources that every kind of Google resource has. It is nil for other types.
func googleGrantReader(resourceType string) func(*reader, *eval.Block) {
	if !strings.HasPrefix(resourceType, "google_") {
		return nil
	}
	m := iamResource.FindStringSubmatch(resourceType)
	if m == nil {
		return nil
	}
	return func(r *reader, b *eval.Block) {
		scope := inventory.Text(m[1], b.Meta().Origin)
		switch m[1] {
		case "service_account":
			scope = b.Value("service_account_id")
		case "project":
			scope.Text = "projects/" + project(b).(string)
		default:
			if resource, known := googleResources[m[1]]; known {
				scope = resource.scopeOf(b, m[1])
			}
		}
		bindings := []*inventory.Node{b.Args()}
		if m[2] == "policy" {
			doc, _ := manifest.Document(r.Symbols, b.Arg("policy_data")) // one that does not parse comes back unknown
			bindings = doc.Each("bindings")
			if doc.Get("bindings").Rest() != "" {
				bindings = append(bindings, inventory.Text(doc.Get("bindings").Rest(), doc.Origin).Node(""))
			}
		}
		for _, binding := range bindings {
			for _, member := range append(binding.Values("member"), binding.Values("members")...) {
				r.Grants = append(r.Grants, &inventory.Grant{
					Meta: r.meta(b), Cloud: inventory.GCP, Principal: member, Role: binding.Value("role"), Scope: scope,
					Conditional: binding.Get("condition").Present() != sym.No, Authoritative: m[2] != "member",
				})
			}
		}
	}
}

package scripts

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var (
	valueFormat  = lazy.Compile(`^(?:value|get)\((.*)\)$`)
	workloadUser = lazy.Compile(`svc\.id\.goog|/workloadIdentityPools/`)
)

func gcloudTakes(name string) bool {
	return name != "quiet" && name != "q" && name != "async" && !strings.HasPrefix(name, "enable-") && !strings.HasPrefix(name, "no-")
}

func (r *run) gcloud(c *command) (printed value, understood bool) {
	o := c.options(gcloudTakes)
	if o.is("alpha", "beta") {
		o.operands = o.operands[1:]
	}
	project := cmp.Or(o.get("project").text, r.vars["CLOUDSDK_CORE_PROJECT"].text(), r.project, r.ambient("Google project", sym.Label))
	var answer *inventory.Node
	switch {
	case o.is("config set project", "config set core/project"):
		r.project = o.operand(3).text
	case o.is("config get-value project", "config get project", "config get-value core/project", "config get core/project", "config list"):
		answer = record("core.project", project)
		if !o.is("config list") {
			return r.pick(answer, "core.project")
		}
	case o.is("projects describe"):
		answer = record("projectId", o.operand(2).text, "projectNumber", r.Symbols.New(sym.Symbol{
			Key: "script number of " + o.operand(2).text, Group: "scripts", Label: "project number", Kind: sym.Ambient, Shape: sym.Number, Needs: "the project's number",
		}))
	case o.is("container clusters get-credentials"):
		r.signIn(inventory.GCP, o.operand(3), o)
	case o.is("container clusters create", "container clusters create-auto", "container clusters update") && len(o.operands) > 3:
		r.gke(c, o, project)
	case o.is("iam service-accounts create") && len(o.operands) > 3:
		name := o.operand(3)
		account := r.googleAccount(name.with(gcp.Email(name.text, project)))
		r.addIdentity(c, "Google service account", account, true)
		answer = record("email", account.ID.Text)
	case o.is("iam service-accounts describe"):
		answer = record("email", o.operand(3).text)
	case o.is("iam service-accounts add-iam-policy-binding") && strings.Contains(r.usual(o.operand(3).text), "@"):
		account := r.googleAccount(o.operand(3))
		if workloadUser.MatchString(r.usual(o.get("member").text)) {
			r.addIdentity(c, "Google service account", account, false)
			if !r.Symbols.Known(account.ID.Text) {
				r.mayTrust(c)
			}
		}
		r.bind(c, o, o.operand(3).with(account.ResourceID))
	case o.is("iam service-accounts add-iam-policy-binding") && strings.Contains(o.get("member").text, "attribute.repository"):
		r.understood(c)
	case o.is("iam service-accounts set-iam-policy") && len(o.operands) > 3:
		email := o.operand(3).text
		email = email[strings.LastIndex(email, "/")+1:] // it may be given by its resource name
		r.replacesTrust(c, inventory.GCP, func(i *inventory.Identity) bool { return r.mayBe(email, i.ID.Text) })
	case o.is("iam service-accounts remove-iam-policy-binding") && len(o.operands) > 3:
		email := o.operand(3).text
		r.removesBindings(c, "projects/"+sym.Anything+"/serviceAccounts/"+email[strings.LastIndex(email, "/")+1:], o.get("member").text, o.get("role").text)
	case o.is("projects remove-iam-policy-binding", "projects set-iam-policy") && len(o.operands) > 2:
		r.removesBindings(c, "projects/"+o.operand(2).text, o.get("member").text, o.get("role").text)
		if o.is("projects set-iam-policy") && workloadUser.MatchString(r.read(o.operand(3)).text) {
			r.replacesTrust(c, inventory.GCP, func(i *inventory.Identity) bool { return r.mayBe(o.operand(2).text, i.Account) })
		}
	case o.is("projects add-iam-policy-binding"):
		r.bind(c, o, o.operand(2).with("projects/"+o.operand(2).text))
	}
	format := o.get("format").text
	if m := valueFormat.FindStringSubmatch(format); m != nil {
		return r.pick(answer, m[1])
	} else if format == "json" {
		return r.pick(answer, ".")
	}
	return value{}, false
}

func (r *run) googleAccount(email value) *inventory.Identity {
	key := r.key("account", email.text)
	found := cmp.Or(r.rootIdentity(inventory.GCP, func(i *inventory.Identity) bool { return r.isNamed(email.text, i.ID.Text) }), r.identities[key])
	if found != nil {
		return found
	}
	if !strings.Contains(email.text, "@") {
		email.text = r.usual(email.text)
	}
	name, _, _ := strings.Cut(email.text, "@")
	project := cmp.Or(gcp.ProjectOf(email.text), sym.Anything)
	r.identities[key] = &inventory.Identity{
		Cloud: inventory.GCP, Name: inventory.Text(name, email.at), ID: email.setting(), Account: project,
		ResourceID: "projects/" + project + "/serviceAccounts/" + email.text, ObjectID: r.id(key, "unique id", name, sym.Number),
	}
	return r.identities[key]
}

func (r *run) bind(c *command, o options, scope value) {
	member, role := o.get("member"), o.get("role")
	if member.text == "" || role.text == "" {
		return
	}
	conditional := o.has("condition-from-file") || o.has("condition") && o.get("condition").text != "None"
	r.declares(c, "the binding of "+role.text+" in "+c.at.File, func(b *builder, meta inventory.Meta) {
		b.Grants = append(b.Grants, &inventory.Grant{
			Meta: meta, Cloud: inventory.GCP, Principal: member.setting(), Role: role.setting(), Scope: scope.setting(), Conditional: conditional,
		})
	}, "binding")
}

// gke follows the commands that make a cluster or give it a pool. The default node pool of a cluster that is made with one
// uses the GKE metadata server, and so do all of Autopilot's. Node pools that are there before an update are not changed.
func (r *run) gke(c *command, o options, project string) {
	name, pool := o.operand(3), o.get("workload-pool")
	creates, autopilot := !o.is("container clusters update"), o.is("container clusters create-auto")
	if creates {
		r.signIn(inventory.GCP, name, o)
	} else if pool.text == "" {
		return
	}
	key := r.key("gke", name.text)
	cluster := cmp.Or(r.rootCluster(inventory.GCP, name.text, ""), r.clusters[key])
	if cluster == nil {
		cluster = newCluster(inventory.GCP, name, project, project+gcp.PoolSuffix)
		r.clusters[key] = cluster
	}
	on, otherwise := value{}, sym.Maybe
	if pool.text != "" || autopilot {
		on = value{text: "true", at: firstGiven(pool, name).at}
	}
	if creates && !r.isOpen(o, 4) {
		otherwise = sym.No
	}
	r.changeCluster(c, cluster, creates, func(b *builder) {
		switchOn(&cluster.HasIssuer, "--workload-pool", on, otherwise, c.at)
		if pool.text != "" {
			b.used[cluster] = true
			cluster.Issuer = pool.setting()
		}
		if creates {
			cluster.Managed = sym.Of(autopilot)
		}
		if creates && !autopilot {
			mode := o.get("workload-metadata").setting()
			if pool.text == "" {
				mode = mode.Or(sym.Anything)
			}
			mode = mode.Or("GKE_METADATA")
			b.NodePools = append(b.NodePools, &inventory.NodePool{Meta: cluster.Meta, Cluster: cluster.Name, Name: inventory.Text("default-pool", c.at), MetadataMode: mode})
		}
	})
}

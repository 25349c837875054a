package gcpcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var granter = wire.Granter{Gives: gives, Block: memberBlock}

// Wiring is how grant works on Google Cloud.
var Wiring = &wire.Cloud{
	Name: inventory.GCP,
	Recipes: []*wire.Recipe{{
		Mechanism: Impersonation,
		Steps: []*wire.Step{
			googleAccountStep, program.EnableStep(true), wire.AccountStep, poolStep, nodePoolStep, bindingStep,
			wire.AnnotationStep, granter.Step(), wire.CallsStep,
		},
		InWords: inWords,
	}},
	Names:       lazy.Compile(`^[a-z][a-z0-9-]{4,28}[a-z0-9]$`),
	NameRule:    "6 to 30 lower-case letters, digits and dashes, starts with a letter, and does not end with a dash",
	CheckGrant:  checkGrant,
	Access:      []*wire.Step{granter.Step(), wire.CallsStep},
	Narrower:    narrower,
	IDAttribute: "email",
	LookUpCluster: func(w *wire.Wiring) string {
		return w.LookUpBy(&w.Cluster.Meta, "google_container_cluster", w.Cluster.Name.Node("name"))
	},
	LookUpIdentity: func(w *wire.Wiring) string {
		return w.LookUpBy(&w.Target.Meta, "google_service_account", w.Target.ID.Node("account_id"))
	},
	Script: script,
}

func inWords(n wire.Names) (cloud, kubernetes string) {
	cloud = "give " + n.Cluster + " a workload pool and its node pools GKE_METADATA, and grant " + gcp.WorkloadIdentityUser + " on the Google service account " +
		n.Identity + " to serviceAccount:<project>" + gcp.PoolSuffix + "[" + n.Namespace + "/" + n.Account + "]"
	return cloud, n.RunAs() + ", and annotate that with " + inventory.GCPAccount + ": <its e-mail address>"
}

func checkGrant(r wire.Request) error {
	if err := r.CheckRoleAndScope(inventory.GCP); err != nil || r.Scope == "" {
		return err
	}
	if kind, _, _ := gcp.MemberResource(r.Scope); kind == "" {
		return hint.With(fmt.Errorf("--scope %s is no project, bucket, secret, topic or subscription", r.Scope), "give its block's address, projects/..., or gs://BUCKET")
	}
	return nil
}

// projectArgument is the cluster's, where its block names one.
func projectArgument(w *wire.Wiring) *inventory.Node {
	for _, name := range []string{"project", "project_id"} {
		if source := w.Root.Argument(w.Cluster.Address, name); source != "" && w.InRoot(repair.At(w.Cluster.Origin)) {
			return edit.Expression("project", source)
		}
	}
	if !w.InRoot(repair.At(w.Cluster.Origin)) && w.Symbols.Known(w.Cluster.Account) {
		return repair.Text("project", w.Cluster.Account)
	}
	return nil
}

var googleAccountStep = &wire.Step{
	What:     "declare the Google service account",
	Precedes: true,
	Done:     wire.HasTarget,
	Ways: func(w *wire.Wiring) []wire.Way {
		const kind = "google_service_account"
		id := repair.Text("account_id", w.Identity)
		if w.Existing {
			return wire.Plainly(w.Add(edit.HCL(w.Symbols, `data "`+kind+`" "`+w.Fresh("data."+kind, w.Identity)+`"`, id, projectArgument(w))))
		}
		project := w.Cluster.Account
		if w.Import && !edit.CanWrite(w.Symbols, project) {
			return w.Fail("the project is not known, and the import needs it; give --var-file")
		}
		return wire.Plainly(w.Add(w.Adopt(w.Block(kind, w.Identity, id, projectArgument(w)), w.Quoted("projects/"+project+"/serviceAccounts/"+gcp.Email(w.Identity, project)))...))
	},
}

var poolStep = &wire.Step{
	What:    "give the cluster a workload pool",
	Changes: func(w *wire.Wiring) repair.Intent { return poolIntent(w.World, w.Cluster) },
	Done:    func(w *wire.Wiring) sym.Tri { return w.Cluster.HasIssuer.On },
	Ways: func(w *wire.Wiring) []wire.Way {
		all := addPool(w.World, w.Cluster)
		if !edit.CanWrite(w.Symbols, w.Cluster.Account) {
			pool := edit.Expression("workload_pool", `"${`+w.LookUp("google_project", "current")+`.project_id}`+gcp.PoolSuffix+`"`)
			all = append(all, w.WithLookups(pool.Text, w.OnlyInRoot(repair.Each(edit.Edit{
				At:    repair.At(w.Cluster.Origin),
				Merge: repair.Object("", edit.Block("workload_identity_config", pool)),
			})))...)
		}
		return wire.Noting(replacesNodes, all)
	},
}

const replacesNodes = "a node pool that turns to GKE_METADATA has its nodes replaced, and its other pods lose the node's identity"

var nodePoolStep = &wire.Step{
	What:    "make its node pools run the GKE metadata server",
	Changes: func(w *wire.Wiring) repair.Intent { return poolIntent(w.World, w.Cluster) },
	Done: func(w *wire.Wiring) sym.Tri {
		return sym.Of(!slices.ContainsFunc(Of(w.SignIn).Landing, func(p *inventory.NodePool) bool { return gcp.Serves(p) == sym.No }))
	},
	Ways: func(w *wire.Wiring) []wire.Way { return wire.Plainly(servePools(w.World, w.Cluster)) },
}

var bindingStep = &wire.Step{
	What: "let the account act as the Google service account",
	Done: func(w *wire.Wiring) sym.Tri {
		own := slices.DeleteFunc(ownBindings(w.World, w.Target), func(g *inventory.Grant) bool { return !Of(w.SignIn).spellsOut(g.Principal.Text) })
		return gcp.Decide(w.Symbols.Matcher(), Of(w.SignIn).Principal, own).Accepted
	},
	Ways: func(w *wire.Wiring) []wire.Way {
		namespace, account := w.AccountParts()
		name, target := w.Fresh("google_service_account_iam_member", namespace, account), w.OfIdentity(wholeName(w.Target), "name")
		var all edit.Ways
		// The pool exists only once the cluster does, and the reference makes Terraform wait for that.
		if pool := w.Reach(&w.Cluster.Meta, w.World.ReferToIssuer(w.Cluster)); pool != "" {
			all = w.Add(binding(w.Symbols, name, target, edit.Expression("", `"serviceAccount:${`+pool+`}`+w.Quoted("[" + namespace + "/" + account + "]")[1:])))
		}
		return wire.Plainly(append(all, w.Add(binding(w.Symbols, name, target, repair.Text("", w.SignIn.Member)))...))
	},
}

func gives(w *wire.Wiring, g *inventory.Grant, p wire.Permit) bool {
	return w.GoesTo(g, "serviceAccount:"+w.Target.ID.Text) && w.IsWrittenAs(p, g)
}

var blockAddress = lazy.Compile(`^(data\.)?[a-z]+_\w+\.[\w-]+$`)

func memberBlock(w *wire.Wiring, p wire.Permit) (string, func() []*inventory.Node) {
	kind, key, attribute := gcp.MemberResource(p.Scope)
	return kind, func() []*inventory.Node {
		var on string
		switch {
		case blockAddress.MatchString(p.Scope):
			on = w.ReferTo(p.Scope, attribute)
		case key == "project":
			on = w.Quoted(strings.TrimPrefix(p.Scope, "projects/"))
		default:
			on = w.Quoted(strings.TrimPrefix(p.Scope, "gs://"))
		}
		return []*inventory.Node{edit.Expression(key, on), repair.Text("role", p.Role), edit.Expression("member", `"serviceAccount:${`+w.IDReference()+`}"`)}
	}
}

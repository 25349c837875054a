package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

var (
	accounts   = inventory.Watch{Kind: "ServiceAccount", Resource: "serviceaccounts"}
	pods       = inventory.Watch{Kind: "Pod", Resource: "pods"}
	configMaps = inventory.Watch{Kind: "ConfigMap", Resource: "configmaps"}

	deployments = inventory.Watch{Group: "apps", Kind: "Deployment", Resource: "deployments"}
	daemonSets  = inventory.Watch{Group: "apps", Kind: "DaemonSet", Resource: "daemonsets"}
	workloads   = []inventory.Watch{
		deployments, daemonSets, {Group: "apps", Kind: "StatefulSet", Resource: "statefulsets"},
		{Group: "batch", Kind: "CronJob", Resource: "cronjobs"}, {Group: "batch", Kind: "Job", Resource: "jobs"},
		{Group: "argoproj.io", Kind: "Rollout", Resource: "rollouts"}, {Group: "keda.sh", Kind: "ScaledJob", Resource: "scaledjobs"},
	}
	// AAD Pod Identity matches across namespaces.
	podIdentity = []inventory.Watch{
		{Group: azure.PodIdentityGroup, Kind: "AzureIdentity", Resource: "azureidentities"},
		{Group: azure.PodIdentityGroup, Kind: "AzureIdentityBinding", Resource: "azureidentitybindings"},
	}
)

// Watches lists every kind that is read as an object, beside those of the consumers.
func Watches() []inventory.Watch {
	return slices.Concat([]inventory.Watch{accounts, pods}, workloads, podIdentity)
}

// A Scope says how much to read.
type Scope struct {
	// Namespace is "" for all.
	Namespace string
	// Kind, in lower case, and Name choose one object.
	Kind, Name string
	// Custom are the consumers' kinds.
	Custom []inventory.Watch
}

// A Reader reads one scope. What it may not read is a gap.
type Reader struct {
	*Client
	Scope
	Symbols *sym.Table
	Unit    *inventory.Unit
	Hint    source.Hint
	// ClusterScoped is set when the chosen object is in no namespace.
	ClusterScoped bool

	mu      sync.Mutex
	objects map[key]*inventory.Object
	// owners maps a Job to its CronJob, and a pod to what made it.
	owners  map[key]key
	running map[key][]*inventory.Instance
	// listed holds the namespaces all of whose accounts were read; "" stands for every one.
	listed map[string]bool
	gaps   []*inventory.Gap
	// failed holds, by resource, why a list of the scope's own namespace gave nothing.
	failed map[string]error
	facts
}

type key struct{ kind, namespace, name string }

func (k key) String() string { return k.kind + "/" + strings.TrimPrefix(k.namespace+"/"+k.name, "/") }

func (r *Reader) meta(k key) inventory.Meta {
	return inventory.Meta{Origin: inventory.Pos{Object: k.String()}, Unit: r.Unit, Source: inventory.FromCluster}
}

func parallel(work ...func()) {
	var g errgroup.Group
	g.SetLimit(8)
	for _, f := range work {
		g.Go(func() error {
			f()
			return nil
		})
	}
	_ = g.Wait() // f returns no error
}

// read runs a query. visit is called under the lock.
func (r *Reader) read(ctx context.Context, q query, hides inventory.Hides, visit func(apiVersion string, item json.RawMessage)) (whole bool) {
	q.onePage = q.onePage || r.Name != ""
	whole, err := r.each(ctx, q, func(apiVersion string, item json.RawMessage) {
		r.mu.Lock()
		defer r.mu.Unlock()
		visit(apiVersion, item)
	})
	if err != nil {
		r.fail(strings.TrimSuffix(q.Resource+"/"+q.name, "/"), err, q.permission(), hides)
	}
	if err != nil && q.name == "" && q.namespace == r.Scope.Namespace {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failed[q.Resource] = err
	}
	return whole
}

// Blind returns an error if none of the scope's accounts, Deployments and pods could be listed. Finding no sign-in then means nothing.
func (r *Reader) Blind() error {
	err := r.failed[accounts.Resource]
	if err == nil || r.failed[deployments.Resource] == nil || r.failed[pods.Resource] == nil {
		return nil
	}
	where, otherwise := "in namespace "+r.Scope.Namespace, ""
	if r.Scope.Namespace == "" {
		where, otherwise = "across the cluster", "; -n in place of -A needs that in one namespace only"
	}
	reason, needs := failure(err, "permission to list serviceaccounts, pods and workloads "+where+", which idpath's deploy/rbac.yaml gives"+otherwise)
	return hint.With(fmt.Errorf("nothing could be listed %s of context %s: %s", where, r.Context, reason), "it needs "+needs)
}

func (r *Reader) fail(what string, err error, permission string, hides inventory.Hides) {
	reason, needs := failure(err, permission)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gaps = append(r.gaps, inventory.Unreadable(what, reason, needs, hides))
}

func (r *Reader) readObjects(ctx context.Context, q query) bool {
	hides := inventory.Hides(0)
	if q.Kind == accounts.Kind || q.Group == podIdentity[0].Group {
		hides = inventory.HidesObjects
	}
	return r.read(ctx, q, hides, func(apiVersion string, item json.RawMessage) { r.addObject(apiVersion, q.Kind, item) })
}

func (r *Reader) begin() {
	r.objects = map[key]*inventory.Object{}
	r.owners = map[key]key{}
	r.running = map[key][]*inventory.Instance{}
	r.listed = map[string]bool{}
	r.failed = map[string]error{}
	r.Unit = &inventory.Unit{Dir: "context " + r.Context}
}

// ReadSurroundings reads only the identity webhooks, the custom resources, and the Deployments where their controllers usually are.
func (r *Reader) ReadSurroundings(ctx context.Context) *inventory.Inventory {
	r.begin()
	r.readWebhooks(ctx)
	var homes []string
	for _, w := range slices.Concat(r.Custom, podIdentity) {
		r.readObjects(ctx, query{Watch: w})
		if len(r.versions[w.Group]) > 0 {
			homes = append(homes, w.Homes...)
		}
	}
	for _, home := range slices.Compact(slices.Sorted(slices.Values(homes))) {
		r.readObjects(ctx, query{Watch: deployments, namespace: home})
	}
	return r.Inventory()
}

// Read reads the scope. It fails only if the chosen object cannot be had.
func (r *Reader) Read(ctx context.Context) error {
	r.begin()
	namespace := r.Scope.Namespace
	selector, err := r.readChosen(ctx)
	if err != nil {
		return err
	}
	work := []func(){
		func() { r.readFacts(ctx) },
		func() { r.readNamespace(ctx, namespace, append([]inventory.Watch{accounts}, workloads...), selector) },
	}
	for _, w := range r.Custom {
		if namespace == "" || !strings.HasPrefix(w.Kind, "Cluster") {
			work = append(work, func() { r.readObjects(ctx, query{Watch: w, namespace: namespace}) })
		}
	}
	for _, w := range podIdentity {
		work = append(work, func() { r.readObjects(ctx, query{Watch: w}) })
	}
	parallel(work...)
	work = []func(){func() { r.readEvents(ctx) }}
	for _, home := range r.homes() {
		work = append(work, func() { r.readNamespace(ctx, home, []inventory.Watch{accounts, deployments}, "") })
	}
	parallel(work...)
	return nil
}

// readNamespace reads pods last, so that it is known which have a workload.
func (r *Reader) readNamespace(ctx context.Context, namespace string, kinds []inventory.Watch, selector string) {
	var work []func()
	for _, w := range kinds {
		work = append(work, func() {
			if r.readObjects(ctx, query{Watch: w, namespace: namespace}) && w.Kind == accounts.Kind {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.listed[namespace] = true
			}
		})
	}
	parallel(work...)
	r.read(ctx, query{Watch: pods, namespace: namespace, labels: selector}, inventory.HidesPods, func(_ string, item json.RawMessage) { r.addPod(item) })
}

// homes lists the other namespaces in which the controllers of the objects in scope usually run.
func (r *Reader) homes() []string {
	var homes []string
	for k := range r.objects {
		if i := slices.IndexFunc(r.Custom, func(w inventory.Watch) bool { return w.Kind == k.kind }); i >= 0 && r.Scope.Namespace != "" {
			homes = append(homes, r.Custom[i].Homes...)
		}
	}
	slices.Sort(homes)
	return slices.DeleteFunc(slices.Compact(homes), func(home string) bool { return home == r.Scope.Namespace })
}

// readChosen gets the chosen object, and returns the selector of its pods. A pod stands for its workload.
func (r *Reader) readChosen(ctx context.Context) (selector string, err error) {
	if r.Name == "" {
		return "", nil
	}
	all := append(Watches(), r.Custom...)
	i := slices.IndexFunc(all, func(w inventory.Watch) bool { return strings.EqualFold(w.Kind, r.Kind) || w.Resource == r.Kind })
	if i < 0 || r.Scope.Namespace == "" {
		return "", nil // an operator's object is known by its pods
	}
	q := query{Watch: all[i], namespace: r.Scope.Namespace, name: r.Name}
	if strings.HasPrefix(q.Kind, "Cluster") {
		q.namespace, r.ClusterScoped = "", true
	}
	k := key{q.Kind, q.namespace, q.name}
	var found json.RawMessage
	_, err = r.each(ctx, q, func(apiVersion string, item json.RawMessage) {
		if found = item; q.Kind != pods.Kind {
			r.addObject(apiVersion, q.Kind, item)
		}
	})
	switch {
	case err != nil:
		reason, needs := failure(err, q.permission())
		return "", hint.With(fmt.Errorf("reading %s in context %s: %s", k, r.Context, reason), "it needs "+needs)
	case found == nil:
		return "", hint.With(fmt.Errorf("context %s has no %s", r.Context, k),
			"give its namespace with -n if it is in another; kubectl get "+q.Resource+" -A lists them")
	case q.Kind == pods.Kind:
		if owner := r.ownerOf(parseHead(found), pods.Kind); owner != k {
			r.Kind, r.Name = strings.ToLower(owner.kind), owner.name
			return r.readChosen(ctx)
		}
		r.addPod(found)
	case r.owners[k] != key{}:
		r.Kind = strings.ToLower(r.owners[k].kind)
		r.Name = r.owners[k].name
		return r.readChosen(ctx)
	}
	var terms []string
	if o := r.objects[k]; o != nil {
		for _, label := range o.Spec().Each("selector", "matchLabels") {
			terms = append(terms, label.Key+"="+label.Text)
		}
	}
	return strings.Join(terms, ","), nil
}

// Fetch gets the accounts and ConfigMaps that paths name and that have not been read. It returns the accounts that do not exist.
func (r *Reader) Fetch(ctx context.Context, wantedAccounts, wantedConfigMaps [][2]string) (absent []string) {
	var work []func()
	for _, ref := range wantedAccounts {
		work = append(work, func() {
			whole := r.listed[""] || r.listed[ref[0]] || r.readObjects(ctx, query{Watch: accounts, namespace: ref[0], name: ref[1]})
			r.mu.Lock()
			defer r.mu.Unlock()
			if whole && r.objects[key{accounts.Kind, ref[0], ref[1]}] == nil {
				absent = append(absent, ref[0]+"/"+ref[1])
			}
		})
	}
	for _, ref := range wantedConfigMaps {
		work = append(work, func() { r.readObjects(ctx, query{Watch: configMaps, namespace: ref[0], name: ref[1]}) })
	}
	parallel(work...)
	return absent
}

// Inventory is all that has been read, in a fixed order.
func (r *Reader) Inventory() *inventory.Inventory {
	inv := &inventory.Inventory{Symbols: r.Symbols, Gaps: slices.Clone(r.gaps), NodePools: r.nodePools(), Clusters: []*inventory.Cluster{r.live.Cluster}, Live: &r.live}
	order := func(a, b key) int {
		return cmp.Or(strings.Compare(a.namespace, b.namespace), strings.Compare(a.name, b.name), strings.Compare(a.kind, b.kind))
	}
	for _, k := range slices.SortedFunc(maps.Keys(r.objects), order) {
		o := r.objects[k]
		o.Running = r.instances(k)
		o.Chosen = o.Chosen || r.Name == k.name && strings.EqualFold(k.kind, strings.TrimSuffix(r.Kind, "s"))
		inv.Objects = append(inv.Objects, o)
	}
	slices.SortFunc(inv.Gaps, func(a, b *inventory.Gap) int { return strings.Compare(a.What+a.Reason, b.What+b.Reason) })
	return inv
}

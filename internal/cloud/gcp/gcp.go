// Package gcp is how Workload Identity Federation for GKE behaves. It does no I/O.
//
// Nothing is injected into a pod: the node's metadata server answers for it.
// So what stands for Inject here is which nodes a pod can land on.
package gcp

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Names from Google's GKE Workload Identity documentation.
const (
	WorkloadIdentityUser = "roles/iam.workloadIdentityUser"
	tokenCreator         = "roles/iam.serviceAccountTokenCreator"
	PoolSuffix           = ".svc.id.goog"

	PoolLabel     = "cloud.google.com/gke-nodepool"
	MetadataLabel = "iam.gke.io/gke-metadata-server-enabled"
	// NodeServer is the Server header of Compute Engine's own metadata server, as seen in public logs.
	NodeServer = "Metadata Server for VM"

	ErrNoBinding = "Unable to generate access token; IAM returned 403 Forbidden: Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist)."
	ErrNoAccount = "Unable to generate access token; IAM returned 404 Not Found: Not found; Gaia id not found for email <email>"
	// A pod that signs in as someone else learns so only from the first service that it calls.
	ErrActsAsPool = "403 Forbidden: the caller is the workload pool's principal, and not the Google service account"
	ErrActsAsNode = "403 Forbidden, naming the node's service account"
)

// A Principal is a Kubernetes ServiceAccount as Google IAM sees it. An empty Pool means that the cluster is not known.
type Principal struct{ Pool, Namespace, Name, Cluster string }

// Member is the usual way to write the principal in a binding.
func (p Principal) Member() string {
	pool := p.Pool
	if pool == "" {
		pool = "<project>" + PoolSuffix
	}
	return "serviceAccount:" + pool + "[" + p.Namespace + "/" + p.Name + "]"
}

// IsKubernetes reports whether a member is meant to select Kubernetes ServiceAccounts.
func IsKubernetes(member string) bool {
	return strings.Contains(member, PoolSuffix) || strings.HasPrefix(member, "serviceAccount:") && strings.HasSuffix(member, "]") ||
		strings.Contains(member, "/subject/ns/")
}

// Selects reports whether a member of a binding includes the principal.
func (p Principal) Selects(m *sym.Matcher, member string) sym.Tri {
	pool := func(written string) sym.Tri {
		if p.Pool == "" {
			return m.Like("*"+PoolSuffix, written).Or(sym.Of(m.Opaque(written)))
		}
		return m.Match(written, p.Pool)
	}
	if rest, ok := strings.CutPrefix(member, "serviceAccount:"); ok && strings.HasSuffix(rest, "]") {
		written, account, _ := strings.Cut(strings.TrimSuffix(rest, "]"), "[")
		return m.Match(account, p.Namespace+"/"+p.Name).And(pool(written))
	}
	scheme, rest, _ := strings.Cut(member, "://iam.googleapis.com/projects/")
	number, rest, isPool := strings.Cut(rest, pools)
	if !isPool {
		// Only a member with unknown parts could still turn out to be one of the forms.
		if m.Known(member) || strings.Contains(member, "@") {
			return sym.No
		}
		return sym.Maybe
	}
	written, selector, _ := strings.Cut(rest, "/")
	// The project is named by its number here, which is seldom known; its id is a mistake.
	holds := pool(written).And(sym.Of(!m.Known(number) || sym.Number.Fits(number)))
	switch {
	case scheme == "principal" && strings.HasPrefix(selector, "kubernetes.serviceaccount.uid/"):
		return holds.And(sym.Maybe)
	case scheme == "principal":
		return holds.And(m.Match(selector, "subject/ns/"+p.Namespace+"/sa/"+p.Name))
	case scheme != "principalSet":
		return sym.No
	case selector == "*":
		return holds
	case strings.HasPrefix(selector, "kubernetes.cluster/"):
		return holds.And(m.Match(selector[strings.LastIndex(selector, "/")+1:], p.Cluster))
	}
	return holds.And(m.Match(selector, "namespace/"+p.Namespace))
}

// A Decision says whether a principal may act as a Google service account.
type Decision struct {
	Accepted sym.Tri
	// Closest is the binding that accepts it, or that comes nearest.
	Closest *inventory.Grant
	// Member and Role say how each part of Closest compares.
	Member, Role sym.Tri
}

// Decide looks through the bindings on a service account and on its project.
func Decide(m *sym.Matcher, p Principal, bindings []*inventory.Grant) Decision {
	return decide(m, p.Selects, p.Member(), bindings)
}

// decide ranks the bindings that select no one by their likeness to the usual member.
func decide(m *sym.Matcher, selects func(*sym.Matcher, string) sym.Tri, usual string, bindings []*inventory.Grant) Decision {
	var best Decision
	var assumed *sym.Matcher
	bestRank := -1
	for _, b := range bindings {
		try := m.Fork()
		d := Decision{
			Closest: b,
			Member:  selects(try, b.Principal.Text),
			Role:    try.Match(b.Role.Text, WorkloadIdentityUser).Or(try.Match(b.Role.Text, tokenCreator)),
		}
		if d.Role == sym.No && !strings.HasPrefix(b.Role.Text, "roles/") || b.Role.Text == "roles/owner" {
			d.Role = sym.Maybe // a custom role
		}
		d.Accepted = d.Member.And(d.Role)
		if b.Conditional {
			d.Accepted = d.Accepted.And(sym.Maybe)
		}
		if d.Member == sym.No && d.Role != sym.Yes {
			continue
		}
		if rank := 1000*(9*int(d.Accepted)+3*int(d.Member)+int(d.Role)) + min(sym.Likeness(b.Principal.Text, usual), 999); rank > bestRank {
			best = d
			bestRank = rank
			assumed = try
		}
	}
	if best.Accepted != sym.No {
		m.Adopt(assumed)
	}
	return best
}

// GivesTokens reports whether a predefined role lets its holder act as a service account.
func GivesTokens(role string) bool { return role == WorkloadIdentityUser || role == tokenCreator }

// Serves reports whether a node pool runs GKE's metadata server. What a pool with no mode does depends on its age.
func Serves(pool *inventory.NodePool) sym.Tri {
	switch pool.MetadataMode.Text {
	case "GKE_METADATA", "GKE_METADATA_SERVER":
		return sym.Yes
	case "GCE_METADATA", "EXPOSE", "SECURE":
		return sym.No
	}
	return sym.Maybe
}

// Schedulable reports whether a pod can land on a pool, by its node selector, required affinity and tolerations.
func Schedulable(t *sym.Table, pod *inventory.Pod, pool *inventory.NodePool) sym.Tri {
	has := func(key, value string) sym.Tri {
		switch label := pool.Labels.Get(key); {
		case key == PoolLabel:
			return t.Equal(pool.Name.Text, value)
		case key == MetadataLabel:
			return Serves(pool).And(t.Equal(value, "true"))
		case label.Present() != sym.No:
			return t.Equal(label.Text, value)
		case strings.Contains(key, "kubernetes.io/") || strings.Contains(key, "google.com/") || strings.Contains(key, "gke.io/"):
			return sym.Maybe // a label that GKE sets
		}
		return sym.No
	}
	fits := sym.Yes
	if pod.Spec.Get("nodeSelector").Rest() != "" {
		fits = sym.Maybe
	}
	for _, wanted := range pod.Spec.Each("nodeSelector") {
		fits = fits.And(has(wanted.Key, wanted.Text))
	}
	if terms := pod.Spec.Each("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"); len(terms) > 0 {
		some := sym.No
		for _, term := range terms {
			some = some.Or(matches(term, has))
		}
		fits = fits.And(some)
	}
	for _, taint := range pool.Taints {
		if !strings.EqualFold(taint.Effect, "PreferNoSchedule") {
			fits = fits.And(tolerates(t, pod, taint))
		}
	}
	return fits
}

func matches(term *inventory.Node, has func(key, value string) sym.Tri) sym.Tri {
	all := sym.Yes
	for _, e := range term.Each("matchExpressions") {
		in := sym.No
		for _, v := range e.Values("values") {
			in = in.Or(has(e.String("key"), v.Text))
		}
		switch e.String("operator") {
		case "In":
			all = all.And(in)
		case "NotIn":
			all = all.And(in.Not())
		default:
			all = all.And(sym.Maybe)
		}
	}
	return all
}

func tolerates(t *sym.Table, pod *inventory.Pod, taint inventory.Taint) sym.Tri {
	tolerations := pod.Spec.Get("tolerations")
	if slices.ContainsFunc(tolerations.Items, func(n *inventory.Node) bool {
		exists := n.String("operator") == "Exists"
		keyFits := n.String("key") == taint.Key || exists && n.String("key") == ""
		valueFits := exists || n.String("value") == taint.Value
		effectFits := n.String("effect") == "" || strings.EqualFold(n.String("effect"), taint.Effect)
		return keyFits && valueFits && effectFits
	}) {
		return sym.Yes
	}
	return sym.Maybe.And(sym.Of(tolerations.Rest() != "" || !t.Known(taint.Key+taint.Value)))
}

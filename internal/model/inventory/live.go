package inventory

import (
	"fmt"
	"maps"
	"slices"
	"unique"

	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Where a thing was read, when not from files.
const (
	FromCluster = "cluster"
	FromCloud   = "cloud"
)

// Live is what only a running cluster shows.
type Live struct {
	// Cluster is the one that was read. Every workload that names no other runs on it.
	Cluster *Cluster
	// Assumption is set when that is a cluster of the files, and it is only assumed to be this one.
	Assumption string
	// Webhooks is nil when their configuration could not be read. A cloud that has none is left out.
	Webhooks map[Cloud]*Webhook
	// Assists is set when idpath's own webhook serves the pods that ask.
	Assists bool
	// Agent says whether the EKS Pod Identity agent is installed.
	Agent sym.Tri
	// Absent holds the ServiceAccounts, as NAMESPACE/NAME, and the identities, by id, that were asked for and do not exist.
	Absent  map[string]Absence
	NoCloud bool
}

// An Absence is an answer that something does not exist.
type Absence struct {
	// Where is who said so, and Doubt why it might exist all the same.
	Where, Doubt string
}

// A Webhook is an installed identity webhook.
type Webhook struct {
	Meta
	// Ready says whether its Service has a ready endpoint.
	Ready   sym.Tri
	Service string
	// Selects says whether its namespaceSelector takes in a namespace.
	Selects    func(namespace string) sym.Tri
	SelectorAt Origin
	Version    version.Range
	VersionAt  Origin
	Audience   string
}

// An Instance is one running pod. It stands for all the pods of its workload that are alike.
type Instance struct {
	Name, Account, NodePool string
	Origin                  Origin
	Containers              []InstanceContainer
}

// An InstanceContainer has only the variables that webhooks set.
type InstanceContainer struct {
	Name string
	Env  map[string]string
}

// A Signal is an error that the cluster reports of an object.
type Signal struct {
	Text   string
	Origin Origin
	// Current is set for a status condition. An event may be about the past.
	Current bool
	// NoPods is set when it says that pods cannot be created.
	NoPods bool
}

// A Watch is a kind of object that a live check reads.
type Watch struct {
	Group, Kind, Resource string
	// Homes are the usual namespaces of its controller.
	Homes []string
}

// A field is the origin of a part of a live object. It builds its name only when asked.
type field struct {
	parent *field
	// name is a key, an index in brackets, or at the top the object.
	name string
}

func (f *field) Trail() Trail {
	if f.parent == nil {
		return Trail{At: Pos{Object: f.name}}
	}
	t := f.parent.Trail()
	if t.At.Field != "" && (f.name == "" || f.name[0] != '[') {
		t.At.Field += "."
	}
	t.At.Field += f.name
	return t
}

// FromJSON turns decoded JSON into nodes whose origins are fields of the named object. Keys that skip holds are left out.
func FromJSON(object string, v any, skip map[string]bool) *Node {
	return fromJSON(&field{name: object}, "", v, skip)
}

func fromJSON(at *field, key string, v any, skip map[string]bool) *Node {
	n := &Node{Key: key, Origin: at}
	switch v := v.(type) {
	case nil:
		n.Kind = Null
	case string:
		n.Kind = String
		n.Text = v
	case bool:
		n.Kind = Bool
		n.Text = fmt.Sprint(v)
	case []any:
		n.Kind = List
		for i, item := range v {
			n.Items = append(n.Items, fromJSON(&field{at, fmt.Sprint("[", i, "]")}, "", item, skip))
		}
	case map[string]any:
		n.Kind = Map
		for _, name := range slices.Sorted(maps.Keys(v)) {
			// Keys repeat from object to object.
			name = unique.Make(name).Value()
			if !skip[name] {
				n.Items = append(n.Items, fromJSON(&field{at, name}, name, v[name], skip))
			}
		}
	default:
		n.Kind = Number
		n.Text = fmt.Sprint(v)
	}
	return n
}

// Unreadable is the gap of a read that was refused or failed. needs is what would let it through.
func Unreadable(what, reason, needs string, hides Hides, handles ...string) *Gap {
	g := &Gap{What: what, Reason: reason + "; it needs " + needs, Needs: needs, Origin: Pos{Object: what}, Hides: hides}
	if len(handles) > 0 {
		g.Inputs = func() []string { return handles }
	}
	return g
}

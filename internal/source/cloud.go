package source

import (
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/idpath/idpath/internal/model/inventory"
)

// A Wanted is an identity that a cloud is asked about.
type Wanted struct {
	// ID is the client id, role ARN or e-mail. An Azure identity of the files has only a Name.
	ID, Name string
	// Grants is set when it is known what the program needs, and Resources names those on Azure.
	Grants    bool
	Resources map[inventory.ResourceKind][]string
	// Scopes are the ids of other resources on Azure, and the names of those on Google Cloud.
	Scopes []string
	// Everywhere asks for its Azure roles in every subscription, and Chains for the AWS roles that it may assume.
	Everywhere, Chains bool
}

// A Hint is what the kubeconfig and the nodes say of where a cluster is.
type Hint struct {
	Server, Issuer string
	// Names are those that the cluster may have in its cloud, likeliest first.
	Names []string
	// ProviderID is that of one node.
	ProviderID string
}

// A Reading collects what a cloud's API gives.
type Reading struct {
	// Cluster is the live one, to which a reader adds what its cloud knows.
	Cluster *inventory.Cluster
	Hint

	mu sync.Mutex
	inventory.Inventory
	Absent map[string]inventory.Absence
}

// Meta is that of a thing in the cloud, by its id there.
func (r *Reading) Meta(address, id string) inventory.Meta {
	return inventory.Meta{Address: address, Origin: inventory.Pos{Object: id}, Unit: r.Cluster.Unit, Source: inventory.FromCloud}
}

// Field is a value of the thing with this id.
func Field(text, id, field string) inventory.Value {
	return inventory.Text(text, inventory.Pos{Object: id, Field: field})
}

// Record runs a change to the Reading, one at a time.
func (r *Reading) Record(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// Fail records a read that gave no answer. reason is cut to its first line.
func (r *Reading) Fail(cloud inventory.Cloud, what, reason, needs string, hides inventory.Hides, handles ...string) {
	const longest = 200
	reason, _, _ = strings.Cut(strings.TrimSpace(reason), "\n")
	reason = strings.ToValidUTF8(reason[:min(len(reason), longest)], "")
	gap := inventory.Unreadable(what, reason, needs, hides, handles...)
	gap.Cloud = cloud
	r.Record(func() { r.Gaps = append(r.Gaps, gap) })
}

// Each runs read for the items, few at a time, since the clouds' rate limits are low.
func Each[T any](items []T, read func(T)) {
	var g errgroup.Group
	g.SetLimit(4)
	for _, item := range items {
		g.Go(func() error {
			read(item)
			return nil
		})
	}
	_ = g.Wait() // read returns no error
}

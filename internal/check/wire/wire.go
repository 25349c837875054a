// Package wire gives a Kubernetes workload its identity, one step at a time. It does no I/O: a step
// proposes edits, and package change keeps those that a new check bears out.
package wire

import (
	"fmt"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Request says which identity a workload is to have.
type Request struct {
	Mechanism *check.Mechanism
	// Identity is its name. With Existing it is looked up, and with Import adopted.
	Identity, ResourceGroup string
	Existing, Import        bool
	Role, Scope, Policy     string
	// Account names the ServiceAccount of a workload that has none of its own.
	Account string
	// ClientID is the identity's, where only the files of an older mechanism have it.
	ClientID string
	// Denied are calls that were refused, and are to be allowed.
	Denied []check.Access
	// OnlyAccess is set when the workload has its identity, so that only grants are written.
	OnlyAccess bool
}

// ScopesCalls reports whether Scope stands alone, as the resource of the calls that are to be allowed.
func (r Request) ScopesCalls() bool {
	return r.Scope != "" && r.Role+r.Policy == "" && (r.OnlyAccess || len(r.Denied) > 0)
}

// CheckRoleAndScope refuses a grant that does not fit a cloud on which one is a role and its scope.
func (r Request) CheckRoleAndScope(cloud inventory.Cloud) error {
	if r.Policy != "" || (r.Role == "") != (r.Scope == "") {
		return hint.With(fmt.Errorf("a grant on %s is a role and its scope", cloud.Title()), "give both --role and --scope, and no --policy")
	}
	return nil
}

// A Cloud is how identities are wired on one cloud.
type Cloud struct {
	Name inventory.Cloud
	// Recipes has one for each mechanism that can be wired. The first is taken unless Prefer, which may be nil, gives another.
	Recipes []*Recipe
	Prefer  func(o *inventory.Object, p *kube.SignIn) *check.Mechanism
	// Host is the recipe for a host outside Kubernetes, or nil.
	Host *Recipe
	// Names matches what it takes as a new identity's name, and NameRule says that in words.
	Names    *lazy.Regexp
	NameRule string
	// HasGroups is set when an identity lives in a resource group.
	HasGroups bool
	// CheckGrant refuses a role, scope or policy that does not fit.
	CheckGrant func(Request) error
	// Access are the last steps of each recipe, which write the grants.
	Access   []*Step
	Narrower Narrower

	// IDAttribute is that of the Terraform resource which gives what a workload names.
	IDAttribute string
	// LookUpCluster and LookUpIdentity give the address of a data source, for what the root cannot refer to.
	LookUpCluster, LookUpIdentity func(*Wiring) string
	// Outside is set where an identity that is only looked up is not in the inventory. It stands for the one with a name or id.
	Outside func(nameOrID string) *inventory.Identity
	// Remark says what the edits could not do, or returns "". It may be nil.
	Remark func(*Wiring) string

	// Script adds the commands for a live cloud, and returns the identity's id as a word of the shell, or "" if no annotation is needed.
	Script func(*Script) string
	// Scriptable reports whether commands alone can wire a sign-in. It is nil if they always can.
	Scriptable func(*kube.SignIn) bool
}

// Recipe returns that of a mechanism, or nil.
func (c *Cloud) Recipe(m *check.Mechanism) *Recipe {
	return check.First(check.Filter(c.Recipes, func(r *Recipe) bool { return r.Mechanism == m }))
}

// A Recipe lists, in order, the steps that give a workload its identity by one mechanism.
type Recipe struct {
	Mechanism *check.Mechanism
	Steps     []*Step
	// InWords says what the cloud and Kubernetes each need, for a user who makes the edits by hand.
	InWords func(Names) (cloud, kubernetes string)
	// Migration is nil unless workloads can be moved to it from an older one.
	Migration *Migration
}

// A Migration moves a workload from an older mechanism. The identity and its grants stay as they are.
type Migration struct {
	From *check.Mechanism
	// Add sets the new mechanism up beside the older one. Remove takes that away, and each of its steps may fail alone.
	Add, Remove  []*Step
	HasLeftovers func(*kube.SignIn) bool
	// Identify gives the id and resource id of an identity that is not in view, or says why the workload cannot move.
	Identify func(*kube.SignIn) (*inventory.Identity, error)
	// Blocker says why a workload that is on the older mechanism cannot move. It may be nil.
	Blocker func(*kube.SignIn) error
	// InWords, which may be nil, takes the place of the recipe's for a workload whose edits are withheld.
	InWords func(*Wiring) []string
	// Alternative is what else the user can do, when one of these steps or rules stops the move.
	Alternative string
	AfterSteps  []*Step
	AfterFaults []*check.Rule
}

// A Step is one link. It is taken only if it is not done, and a way is kept only if it then is.
type Step struct {
	// What completes "found no way to".
	What string
	// Precedes is set when the steps after it cannot be worked out without it.
	Precedes bool
	Done     func(*Wiring) sym.Tri
	// Changes says what it means to change. It is nil when its edits name all of that themselves.
	Changes func(*Wiring) repair.Intent
	Ways    func(*Wiring) []Way
}

// Sets is the Changes of a step that sets some fields of the workload, its account, cluster or identity.
func Sets(fields ...string) func(*Wiring) repair.Intent {
	return func(*Wiring) repair.Intent { return repair.Intent{Sets: fields} }
}

// A Way is edits that are made together.
type Way struct {
	Edits []edit.Edit
	// Note is what the user must then know or do.
	Note string
}

// Plainly makes ways with nothing to tell the user.
func Plainly(all edit.Ways) []Way { return Noting("", all) }

// Noting gives ways something to tell the user.
func Noting(note string, all edit.Ways) (out []Way) {
	for _, edits := range all {
		out = append(out, Way{Edits: edits, Note: note})
	}
	return out
}

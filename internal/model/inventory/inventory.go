// Package inventory is what the sources found: clusters, Kubernetes objects,
// identities, trusts, grants and gaps, each value with its origin.
package inventory

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// Cloud names a provider as the JSON report does.
type Cloud string

// The clouds.
const (
	Azure Cloud = "azure"
	AWS   Cloud = "aws"
	GCP   Cloud = "gcp"
)

var cloudTitles = map[Cloud]string{Azure: "Azure", AWS: "AWS", GCP: "Google Cloud"}

// Title is the cloud's name in a sentence.
func (c Cloud) Title() string { return cloudTitles[c] }

// Meta is what everything in the inventory has.
type Meta struct {
	Address string // how the user names it
	Origin  Origin
	Unit    *Unit
	// When lists the unknown counts and for_each values that its existence hangs on.
	When []string
	// Gates lists the variables that must all be on for it to exist. It is set only when it is switched off, or may be.
	Gates []string
	// Doubt is nil unless it rests on a guess.
	Doubt *Doubt
	// Changes is empty unless commands alter it afterwards.
	Changes Changes
	// Source is FromCluster or FromCloud, and empty for files.
	Source string
	// Module is set inside a module that is not the user's, whose call Address then is.
	Module *Module
	// Operator names the controller, such as Crossplane, that makes a cloud resource from a Kubernetes object.
	Operator string
	// SettledBy is the snapshot that has given it an id which its files leave open, or nil.
	SettledBy *Snapshot
	// PastErrors is set only for a snapshot.
	PastErrors []PastError
}

// A Doubt is a guess that was made in reading something. What rests on one proves no link,
// and a fault that is found in it is only a warning.
type Doubt struct {
	Reason string
	// Flag gives the values that would end the guess, as in "--values chart/prod.yaml". It may be empty.
	Flag string
	// Fields names the fields that are set and not read, if those are the reason.
	Fields string
	// Values names what would give a release the values that are not known, if those are the reason.
	Values string
	// Switched is set when the only guess is that wiring which is off by default has been switched on.
	Switched bool
}

// Unread returns m's doubt if that comes of fields which are not read, or else nil.
func (m *Meta) Unread() *Doubt {
	if m.Doubt == nil || m.Doubt.Fields == "" {
		return nil
	}
	return m.Doubt
}

// Guess makes a Doubt that no flag is known to end. It returns nil for an empty reason.
func Guess(reason string) *Doubt {
	if reason == "" {
		return nil
	}
	return &Doubt{Reason: reason}
}

func (d *Doubt) String() string {
	if d.Flag == "" {
		return d.Reason
	}
	return d.Reason + " (give " + d.Flag + ")"
}

// A Module is what is known of a registry module's interface.
type Module struct {
	// Major is 0 unless it is a built-in model, which declares the names of several versions.
	Major    int
	Declares func(name string) bool
	// Source is its name in the registry, with //SUBMODULE if it is one, and Versions are those that the call may get.
	Source   string
	Versions version.Range
	// Inner is the thing's address inside the module, which tells it from others of the same call.
	Inner string
}

// Exists reports whether m exists, given that the others do.
func (m *Meta) Exists(given ...*Meta) sym.Tri {
	for _, condition := range m.When {
		if !slices.ContainsFunc(given, func(g *Meta) bool { return g != nil && slices.Contains(g.When, condition) }) {
			return sym.Maybe
		}
	}
	return sym.Yes
}

var fixtureFolder = lazy.Compile(`(^|/)(testdata|(test-?)?fixtures?|__\w+__)(/|$)`)

// IsUndeployed reports whether m is a fixture, or was read in a way that nothing in view is known to deploy it.
func (m *Meta) IsUndeployed() bool {
	return m.Doubt != nil || m.Unit != nil && fixtureFolder.MatchString(m.Unit.Top().Dir)
}

// In returns m as a part of unit u.
func (m Meta) In(u *Unit) Meta {
	m.Unit = u
	return m
}

// A Switch is a setting that turns something on.
type Switch struct {
	On      sym.Tri
	Setting string // its name, for the fix
	Value   Value
	// ByDefault is set when a variable is off because no file or flag sets it.
	ByDefault bool
}

// SwitchedOn is the reason for doubting what was read with switches on that are off by default.
func SwitchedOn(names []string) string {
	const most = 3
	list := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		list += " and more"
	}
	return "its identity wiring is off by default, so it was judged with " + list + " switched on"
}

// Hides says which kinds of thing a gap may hold.
type Hides uint16

// The kinds of thing that can be hidden.
const (
	HidesObjects Hides = 1 << iota // Kubernetes objects
	HidesCluster                   // a cluster's switches, add-ons, node pools and OIDC provider
	HidesTrusts                    // credentials, bindings and associations
	HidesGrants
	HidesEdits // what an admission policy adds to pods

	// A live read that failed hides these.
	HidesIdentities
	HidesAssociations
	HidesIssuer
	HidesWebhook
	HidesNodes // node pools and agents
	HidesPods  // the running ones

	HidesCloud = HidesCluster | HidesTrusts | HidesGrants
)

// A Gap is something that could not be read.
type Gap struct {
	What, Reason string
	Origin       Origin
	Unit         *Unit // nil when it may bear on any
	Hides        Hides
	// Failed is set for a chart or overlay that is in view, and that its engine refuses.
	Failed bool
	// Quiet is set for a gap that is not listed, since nothing in view was left unread.
	Quiet bool
	// Needs is set for a live read that failed: the permission or sign-in that it takes. Cloud is then whose API it was, if any.
	Needs string
	Cloud Cloud
	// Inputs returns the strings handed to an opaque module. When nil, the gap can refer to anything.
	Inputs func() []string
}

// Refers reports whether the gap could refer to something known by one of these names or ids.
func (g *Gap) Refers(handles ...string) bool {
	if g.Inputs == nil {
		return true
	}
	return slices.ContainsFunc(g.Inputs(), func(input string) bool {
		return slices.ContainsFunc(handles, func(h string) bool { return h != "" && strings.Contains(input, h) })
	})
}

// A Disabled is a resource that its count switches off.
type Disabled struct {
	Meta
	Type string
	// Switches are the false variables that the count reads.
	Switches []Switch
	// Refers lists the addresses of the resources that its arguments refer to.
	Refers []string
}

// An Inventory is everything in view.
type Inventory struct {
	Symbols *sym.Table
	// Live is nil unless a cluster was read.
	Live *Live
	// Parse reads a string that holds YAML or JSON, such as a file in a ConfigMap. It is nil unless files were read.
	Parse func(Value) *Node

	Objects  []*Object
	Releases []*Release
	Stacks   []*Stack
	// Unfilled is set only on the whole inventory, once all else is in it.
	Unfilled []Unfilled

	Clusters     []*Cluster
	NodePools    []*NodePool
	NodeGroups   []*NodeGroup
	Addons       []*Addon
	Fargate      []*FargateProfile
	Hosts        []*Host
	Identities   []*Identity
	Principals   []*ServicePrincipal
	Credentials  []*Credential
	Providers    []*OIDCProvider
	Logins       []*LoginProvider
	Associations []*Association
	Grants       []*Grant
	Policies     []*PermissionPolicy
	Roles        []*RoleDefinition
	DenyRules    []*DenyRule
	Guards       []*Guard
	Resources    []*Resource
	Entries      []*Entry

	Jobs          []*Job
	JobValues     []*JobValue
	Templates     []*SubjectTemplate
	PoolProviders []*PoolProvider

	Disabled []*Disabled
	Gaps     []*Gap
	// Environments are those that were found, whether or not they were read.
	Environments []Environment
	// Settings are what a plain search of the files finds.
	Settings []*Setting
	// Terragrunt lists the files and module folders that its units read, as absolute paths.
	Terragrunt []string
	// Snapshots are those that have been added, and Requests come only from them.
	Snapshots []*Snapshot
	Requests  []*Request
	// Made is empty unless it was asked for.
	Made []*Made
}

// Add moves everything in other into inv.
func (inv *Inventory) Add(other *Inventory) {
	inv.Objects = append(inv.Objects, other.Objects...)
	inv.Releases = append(inv.Releases, other.Releases...)
	inv.Terragrunt = append(inv.Terragrunt, other.Terragrunt...)
	inv.Stacks = append(inv.Stacks, other.Stacks...)
	inv.Clusters = append(inv.Clusters, other.Clusters...)
	inv.NodePools = append(inv.NodePools, other.NodePools...)
	inv.NodeGroups = append(inv.NodeGroups, other.NodeGroups...)
	inv.Addons = append(inv.Addons, other.Addons...)
	inv.Fargate = append(inv.Fargate, other.Fargate...)
	inv.Hosts = append(inv.Hosts, other.Hosts...)
	inv.Identities = append(inv.Identities, other.Identities...)
	inv.Principals = append(inv.Principals, other.Principals...)
	inv.Credentials = append(inv.Credentials, other.Credentials...)
	inv.Providers = append(inv.Providers, other.Providers...)
	inv.Logins = append(inv.Logins, other.Logins...)
	inv.Associations = append(inv.Associations, other.Associations...)
	inv.Grants = append(inv.Grants, other.Grants...)
	inv.Policies = append(inv.Policies, other.Policies...)
	inv.Roles = append(inv.Roles, other.Roles...)
	inv.DenyRules = append(inv.DenyRules, other.DenyRules...)
	inv.Guards = append(inv.Guards, other.Guards...)
	inv.Resources = append(inv.Resources, other.Resources...)
	inv.Entries = append(inv.Entries, other.Entries...)
	inv.Jobs = append(inv.Jobs, other.Jobs...)
	inv.JobValues = append(inv.JobValues, other.JobValues...)
	inv.Templates = append(inv.Templates, other.Templates...)
	inv.PoolProviders = append(inv.PoolProviders, other.PoolProviders...)
	inv.Disabled = append(inv.Disabled, other.Disabled...)
	inv.Gaps = append(inv.Gaps, other.Gaps...)
	inv.Snapshots = append(inv.Snapshots, other.Snapshots...)
	inv.Requests = append(inv.Requests, other.Requests...)
	inv.Made = append(inv.Made, other.Made...)
}

// EnvironmentNames lists those that were found, once each.
func (inv *Inventory) EnvironmentNames() []string {
	var names []string
	for _, e := range inv.Environments {
		names = append(names, e.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Package finding holds the result of a check: paths, findings and what was
// not read. Its JSON form is a public contract, which may only gain fields.
package finding

import "github.com/idpath/idpath/internal/model/inventory"

// Schema is the version of the JSON report.
const Schema = 1

// Link is one of the six things that must line up.
type Link string

// The links.
const (
	ServiceAccount Link = "serviceaccount"
	Injection      Link = "injection"
	Client         Link = "client"
	Issuer         Link = "issuer"
	Trust          Link = "trust"
	Permission     Link = "permission"
)

// Links lists the links in order.
var Links = [...]Link{ServiceAccount, Injection, Client, Issuer, Trust, Permission}

// Decisive reports whether a path is ok only when this link is settled.
func (l Link) Decisive() bool { return l != Client && l != Permission }

// Status is the verdict on a link or a path.
type Status string

// The verdicts. Only a link can be skipped.
const (
	OK      Status = "ok"
	Broken  Status = "broken"
	Unknown Status = "unknown"
	Skipped Status = "skipped"
)

// Severity says how sure and how grave a finding is.
type Severity string

// The severities. Only an error breaks a link.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Report is the whole result.
type Report struct {
	Schema     int          `json:"schema"`
	Paths      []Path       `json:"paths"`
	Findings   []Finding    `json:"findings"`
	Unread     []Unread     `json:"unread"`
	Suppressed []Suppressed `json:"suppressed,omitempty"`
	// Coverage is nil when no file was checked. It is drawn from Settings.
	Coverage *Coverage `json:"coverage,omitempty"`
	Settings []Setting `json:"-"`
	// Baseline is set when only what differs from an earlier report is here.
	Baseline *Unchanged `json:"baseline,omitempty"`
	Changes  []Change   `json:"changes,omitzero"`
}

// A Path is one way in which a workload signs in.
type Path struct {
	// Environment is set when the settings name environments, or when one scope is found to be deployed in several.
	Environment    string          `json:"environment,omitempty"`
	Scope          string          `json:"scope"`
	Cloud          inventory.Cloud `json:"cloud"`
	Mechanism      string          `json:"mechanism"`
	Workload       *Ref            `json:"workload,omitempty"`
	ServiceAccount *Ref            `json:"serviceAccount,omitempty"`
	Identity       string          `json:"identity"`
	// Asks is the id that is asked for, if any.
	Asks        string    `json:"asks,omitempty"`
	Status      Status    `json:"status"`
	Links       []Verdict `json:"links"`
	Assumptions []string  `json:"assumptions"`
	// OutOfView is set for a CI job of whose identity nothing is in view.
	OutOfView bool `json:"-"`
	// Snapshots are those that it rests on.
	Snapshots []Snapshot `json:"snapshots,omitempty"`
	// Dependents use what this sign-in fetches, such as a generated ConfigMap.
	Dependents []Ref `json:"dependents,omitempty"`
	// Platform and Principal are set by a real sign-in: where it was tried, and whom it gave.
	Platform  string     `json:"platform,omitempty"`
	Principal *Principal `json:"principal,omitempty"`
}

// A Snapshot is a file of facts, and what it was taken of.
type Snapshot struct {
	File   string `json:"file"`
	Source string `json:"source"`
}

// A Principal is who a cloud says that the caller is.
type Principal struct {
	Type string `json:"type"`
	// ID is an Azure object id, an AWS ARN or a Google e-mail.
	ID       string `json:"id"`
	ClientID string `json:"clientId,omitempty"`
	// Tenant is the Azure tenant, AWS account or Google project.
	Tenant     string `json:"tenant,omitempty"`
	ResourceID string `json:"resourceId,omitempty"`
}

// StatusOf is the status of a path with these links.
func StatusOf(links []Verdict) Status {
	status := OK
	for _, v := range links {
		if v.Status == Broken {
			return Broken
		}
		if v.Status == Unknown && v.Link.Decisive() {
			status = Unknown
		}
	}
	return status
}

// A Ref names a Kubernetes object or a host.
type Ref struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// A Verdict is the state of one link.
type Verdict struct {
	Link   Link   `json:"link"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Needs is the input that would settle an unknown link.
	Needs string `json:"needs,omitempty"`
	// Setting is a line of .idpath.yaml that would settle it too. Named is set when what it needs is one value.
	Setting string `json:"setting,omitempty"`
	Named   bool   `json:"-"`
	// Denied is set when that is a permission or sign-in that a live read lacked.
	Denied bool `json:"-"`
	// Sources says, in a live check, where the facts came from: FromFiles, the cluster or the cloud.
	Sources []string `json:"sources,omitempty"`
}

// FromFiles is the source of what was not read live.
const FromFiles = "files"

// A Finding is one fault or risk.
type Finding struct {
	Rule     string    `json:"rule"`
	Severity Severity  `json:"severity"`
	Link     Link      `json:"link"`
	Message  string    `json:"message"`
	Symptom  string    `json:"symptom"`
	Fix      string    `json:"fix"`
	Location Location  `json:"location"`
	Related  []Related `json:"related"`
	Paths    []int     `json:"paths"`
	Mismatch *Mismatch `json:"mismatch,omitempty"`
	// AlsoRefused lists a job's subjects that are refused beside the expected one.
	AlsoRefused []string `json:"-"`
}

// A Mismatch is two strings that should be equal.
type Mismatch struct {
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
}

// A Location is a place in a file, or a field of a live object.
type Location struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Width  int    `json:"-"`
	Object string `json:"object,omitempty"`
	Field  string `json:"field,omitempty"`
	// Source is set for a line of a snapshot: the place that it was taken from.
	Source string `json:"source,omitempty"`
}

func (l Location) String() string { return inventory.Pos(l).String() }

// At converts a position.
func At(p inventory.Pos) Location { return Location(p) }

// Related is another place that bears on a finding.
type Related struct {
	Location
	Message string `json:"message"`
}

// Unread is something that was not read, and why.
type Unread struct {
	What     string   `json:"what"`
	Reason   string   `json:"reason"`
	Location Location `json:"location"`
	// Setting is set when it is a line that a plain search has found, and no input that failed to be read.
	Setting bool `json:"-"`
}

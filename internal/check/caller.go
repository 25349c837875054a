package check

import (
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// A Caller is a pod, a controller or a host: what gets a token to a program. It keeps its own facts.
type Caller interface {
	// Names is the path with only its scope, cloud, workload, account and dependents.
	Names() finding.Path
	Site() Site
	// Subject is the sub claim of its token, or "" if it presents none.
	Subject() string
	// Prove judges the serviceaccount, injection or client link.
	Prove(finding.Link) Verdict
}

// A Site says where a caller is declared.
type Site struct {
	// Workload is what the user would call the caller, and Owner what names its account. They are often one.
	Workload, Owner *inventory.Meta
	// Account is nil unless it has one in view.
	Account *inventory.Meta
	// Objects are the Kubernetes objects that it is made of, if any.
	Objects []*inventory.Object
	// Guess is set when its account is only a program's default.
	Guess *inventory.Doubt
	// Unused is set when nothing in view uses the trust that the path is known from.
	Unused bool
	// Idle says why the caller has no need to sign in, so that a failure to do so is no error. It is empty for most.
	Idle string
}

// A Presenter is the Caller of a federated mechanism. It says where its token's subject comes from.
type Presenter interface {
	Caller
	// SubjectNotes points at where the parts of the subject are set, as far as they bear on a trusted one.
	SubjectNotes(trusted string) []Note
	// WhoseToken says why the token is that of its subject, where this would surprise.
	WhoseToken() string
	// Unsettled reports whether it is open which identity it asks for.
	Unsettled() bool
	// Excuse says why it may not be meant to sign in, or returns nil.
	Excuse() *Doubt
}

// A Written is a Caller that can say where its names and switches are written.
type Written interface{ WrittenAt() []inventory.Origin }

// An Observed is a Caller that a live cluster can report on.
type Observed interface {
	Caller
	// Observe holds a verdict to what the cluster shows, and says what would settle it there.
	Observe(finding.Link, Verdict) Verdict
	// Reported returns the error that the cluster reports of it, or nil. It is given the status of each link.
	Reported(status func(finding.Link) finding.Status) *Fault
}

// Presenter returns the caller of a path whose mechanism is federated.
func (p *Path) Presenter() Presenter { return p.Caller.(Presenter) }

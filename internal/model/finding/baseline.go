package finding

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
)

// Key is the same for a path in every run.
func (p Path) Key() string {
	return fmt.Sprint(p.Environment, "\x00", p.Scope, "\x00", p.Cloud, *cmp.Or(p.Workload, &Ref{}), *cmp.Or(p.ServiceAccount, &Ref{}))
}

var lineNumber = lazy.Compile(`(\.\w+):\d+`)

// WithoutLines takes the line numbers out of the places that a text names.
func WithoutLines(text string) string { return lineNumber.ReplaceAllString(text, "$1") }

// Who is the path's workload, or else its account. It is empty for an account that has no name.
func (p Path) Who() Ref { return *cmp.Or(p.Workload, p.ServiceAccount, &Ref{}) }

// Title is how a message calls the path's workload, or else its account.
func (p Path) Title() string {
	r := p.Who()
	return cmp.Or(r.Kind, "ServiceAccount") + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// Fingerprints gives each finding a name that stays when lines move or messages are reworded.
// It rests on the rule, the file, the two values that differ, and the first path.
func (r *Report) Fingerprints() []string {
	var out []string
	seen := map[string]int{}
	for _, f := range r.Findings {
		key := f.Subject()
		if len(f.Paths) > 0 {
			key += r.Paths[f.Paths[0]].Key()
		}
		seen[key]++
		sum := sha256.Sum256([]byte(fmt.Sprint(key, seen[key])))
		out = append(out, hex.EncodeToString(sum[:16]))
	}
	return out
}

// Subject is the same for a finding in every run, unless its file is renamed.
func (f Finding) Subject() string {
	about := ""
	if f.Mismatch != nil {
		about = f.Mismatch.Expected + "\x00" + f.Mismatch.Actual
	} else if len(f.Paths) == 0 {
		about = address.FindString(f.Message)
	}
	return fmt.Sprint(f.Rule, "\x00", f.Location.File, f.Location.Object, "\x00", WithoutLines(about))
}

// address finds what a finding with no path is about. A stored report has only the message to say so,
// so the first word with a dot or underscore in such a message must stay the same.
var address = lazy.Compile(`\S*[._]\S*`)

// Unchanged counts what a comparison has taken out, and Gone names the paths that only the earlier check has.
type Unchanged struct {
	// Commit is the merge base, and empty for a stored report.
	Commit   string `json:"commit,omitempty"`
	Paths    int    `json:"paths"`
	Findings int    `json:"findings"`
	Gone     []Path `json:"gone"`
}

// A Change is a sign-in that differs from an earlier check's.
type Change struct {
	Environment    string `json:"environment,omitempty"`
	Scope          string `json:"scope"`
	Workload       *Ref   `json:"workload,omitempty"`
	ServiceAccount *Ref   `json:"serviceAccount,omitempty"`
	// Before is nil for a new one, and After for one that is gone.
	Before *State `json:"before"`
	After  *State `json:"after"`
	// Gained and Lost are access.
	Gained []string `json:"gained"`
	Lost   []string `json:"lost"`
	// Path is its index in the report, or nil for one that is gone with no finding.
	Path *int `json:"path,omitempty"`
}

// Names is a path with only the change's names.
func (c Change) Names() Path {
	return Path{Environment: c.Environment, Scope: c.Scope, Workload: c.Workload, ServiceAccount: c.ServiceAccount}
}

// A State is a sign-in on one side of a change.
type State struct {
	ServiceAccount *Ref   `json:"serviceAccount,omitempty"`
	Identity       string `json:"identity"`
	Asks           string `json:"asks,omitempty"`
	Status         Status `json:"status"`
}

// InEnvironmentsOf repeats each path that names no environment, with its findings, for each in which a later report has found it.
func (r *Report) InEnvironmentsOf(later *Report) *Report {
	found := map[string][]string{}
	for _, p := range later.Paths {
		name := p.Environment
		p.Environment = ""
		if !slices.Contains(found[p.Key()], name) {
			found[p.Key()] = append(found[p.Key()], name)
		}
	}
	out := *r
	out.Paths = nil
	out.Findings = nil
	copies := map[int][]int{}
	for i, p := range r.Paths {
		names := found[p.Key()]
		if len(names) == 0 {
			names = []string{p.Environment}
		}
		for _, name := range names {
			p.Environment = name
			copies[i] = append(copies[i], len(out.Paths))
			out.Paths = append(out.Paths, p)
		}
	}
	for _, f := range r.Findings {
		var paths []int
		for _, i := range f.Paths {
			paths = append(paths, copies[i]...)
		}
		f.Paths = paths
		out.Findings = append(out.Findings, f)
	}
	return &out
}

// Key is the same for an entry in every run.
func (u Unread) Key() string {
	return WithoutLines(u.What) + "\x00" + u.Location.File
}

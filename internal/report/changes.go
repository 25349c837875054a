package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
)

// How a comparison with an earlier check is told.

// earlier says that something is the same as in what a report is compared with.
func earlier(b *finding.Unchanged) string {
	const short = 9
	if b.Commit == "" {
		return "as in the baseline"
	}
	return "unchanged since " + b.Commit[:short]
}

// isQuiet reports whether a change since a commit does nothing to any sign-in.
func isQuiet(r *finding.Report) bool {
	return r.Baseline != nil && r.Baseline.Commit != "" && len(r.Changes)+len(r.Findings)+len(r.Unread)+len(r.Suppressed) == 0
}

// states describes a sign-in before and after, by the parts that differ and its identity.
func states(c finding.Change) (before, after string) {
	describe := func(s, other *finding.State) string {
		if s == nil {
			return "none"
		}
		text := s.Identity
		// One that still trusts the account is named by the path, though nothing asks for it.
		if text == "" || other != nil && s.Asks == "" && other.Asks != "" && s.Status != finding.OK {
			text = "no identity"
		}
		if other != nil && s.Identity == other.Identity && s.Asks != other.Asks && s.Asks != "" {
			text += " (" + s.Asks + ")"
		}
		// An identity that is not in view is known only by the id that is asked for.
		if other != nil && s.Identity != "" && s.Identity == s.Asks && other.Identity != other.Asks {
			text += ", which is not in view"
		}
		if other != nil && s.ServiceAccount != nil && other.ServiceAccount != nil && *s.ServiceAccount != *other.ServiceAccount {
			text += ", as " + s.ServiceAccount.Namespace + "/" + s.ServiceAccount.Name
		}
		return text
	}
	return describe(c.Before, c.After), describe(c.After, c.Before)
}

// changes says what each sign-in that differs was before.
func (t *text) changes() {
	const most = 4 * shown
	var lines []string
	for _, c := range t.Changes {
		before, after := states(c)
		if c.Before != nil && c.After != nil && before != after {
			lines = append(lines, t.title(c.Names())+" was "+before+", and is "+after)
		}
	}
	for _, p := range t.Baseline.Gone {
		line := t.title(p) + " is gone"
		if slices.ContainsFunc(t.Baseline.Gone, func(other finding.Path) bool { return other.Scope != p.Scope && t.title(other) == t.title(p) }) {
			line += " from " + p.Scope
		}
		lines = append(lines, line)
	}
	for i, line := range lines {
		if i == most && !t.verbose {
			t.line("%s and %d more; --verbose shows all", t.paint(dim, "-"), len(lines)-i)
			break
		}
		t.line("%s %s", t.paint(dim, "-"), line)
	}
}

// A changeRow is the workloads to which a change does the same.
type changeRow struct {
	workloads []string
	cells     [5]string
	broken    bool
}

func list(items []string) string {
	var cells []string
	for _, item := range items[:min(len(items), shown)] {
		cells = append(cells, literal(item))
	}
	if len(items) > shown {
		cells = append(cells, fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(cells, "<br>")
}

func (t *text) changeRows() (rows []*changeRow) {
	results := map[int][]string{}
	for _, f := range t.Findings {
		for _, i := range f.Paths {
			results[i] = append(results[i], fmt.Sprintf("%s `%s`", f.Severity, f.Rule))
		}
	}
	known := map[[5]string]*changeRow{}
	for _, c := range t.Changes {
		before, after := states(c)
		status, result := finding.Status(""), "gone"
		if c.Path != nil {
			status = t.Paths[*c.Path].Status
			result = strings.Join(append([]string{marks[status].sign + " " + string(status)}, slices.Compact(results[*c.Path])...), "<br>")
		}
		cells := [5]string{literal(before), literal(after), list(c.Gained), list(c.Lost), result}
		if known[cells] == nil {
			known[cells] = &changeRow{cells: cells, broken: status == finding.Broken}
			rows = append(rows, known[cells])
		}
		known[cells].workloads = append(known[cells].workloads, t.title(c.Names()))
	}
	sound := slices.DeleteFunc(slices.Clone(rows), func(r *changeRow) bool { return r.broken })
	return append(slices.DeleteFunc(rows, func(r *changeRow) bool { return !r.broken }), sound...)
}

// changeTable writes a row for the workloads of each kind of change, the broken ones first, in up to half of a comment.
func (t *text) changeTable(out *strings.Builder) {
	rows := t.changeRows()
	if len(rows) > 0 {
		out.WriteString("\n| Workload | Identity before | Identity after | Access gained | Access lost | Result |\n|---|---|---|---|---|---|\n")
	}
	for i, row := range rows {
		if out.Len() > maxComment/2 {
			fmt.Fprintf(out, "\nAnd %s; run `idpath check` to see all.\n", plural(len(rows)-i, "more row"))
			break
		}
		fmt.Fprintf(out, "| %s | %s |\n", list(row.workloads), strings.Join(row.cells[:], " | "))
	}
}

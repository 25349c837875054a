package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/idpath/idpath/internal/model/finding"
)

var answerMarks = map[finding.Answer]finding.Status{finding.Yes: finding.OK, finding.No: finding.Broken, finding.Undecided: finding.Unknown}

// holderName names a workload and its identity.
func holderName(h finding.Holder) string {
	out := name(*cmp.Or(h.Workload, h.ServiceAccount, &finding.Ref{}))
	if h.Identity != "" {
		out += " → " + h.Identity
	}
	switch {
	case h.Environment != "":
		out += " [" + h.Environment + "]"
	case h.Scope != ".":
		out += " (in " + h.Scope + ")"
	}
	return out
}

func (t *text) ruling(r finding.Ruling) {
	t.line("%s %s", t.mark(answerMarks[r.Answer]), t.paint(bold, holderName(r.Holder)))
	if len(r.Via) > 0 {
		t.line("  acting as %s", strings.Join(r.Via, ", and then as "))
	}
	t.line("  %s", r.Reason)
	if r.Location != nil {
		t.line("    %s", strings.TrimSpace(r.Location.String()+"  "+r.Statement))
	}
	if r.Needs != "" {
		t.line("  %s %s", t.paint(yellow, "needs:"), r.Needs)
	}
	if r.Fix != "" {
		t.line("  %s %s", t.paint(green, "fix:"), r.Fix)
	}
	for _, a := range r.Assumptions {
		t.line("  %s", t.paint(dim, "assuming that "+a))
	}
}

func (t *text) finish(w io.Writer, notes []string) error {
	t.gap()
	for _, note := range notes {
		t.line("%s", t.paint(dim, "note: "+note))
	}
	_, err := io.WriteString(w, strings.TrimRight(t.String(), "\n")+"\n")
	return err
}

// Permit writes the answer alone on the first line, as kubectl does, and then why.
func Permit(w io.Writer, p *finding.Permit, inColour bool) error {
	t := &text{page: page{colour: inColour}}
	t.line("%s", t.paint(marks[answerMarks[p.Answer]].colour, string(p.Answer)))
	if !slices.ContainsFunc(p.Paths, func(r finding.Ruling) bool { return r.Reason == p.Reason }) {
		t.line("%s", p.Reason)
	}
	for _, r := range p.Paths {
		t.gap()
		t.ruling(r)
	}
	return t.finish(w, p.Notes)
}

// Permitted writes the workloads that can do something, then those that may, then a count.
func Permitted(w io.Writer, p *finding.Permitted, inColour bool) error {
	t := &text{page: page{colour: inColour}}
	can := 0
	for _, r := range p.Paths {
		if r.Answer == finding.Yes {
			can++
		}
		t.ruling(r)
		t.gap()
	}
	t.line("%s: %d can, %d unknown, %d cannot", plural(len(p.Paths)+p.Refused, "path"), can, len(p.Paths)-can, p.Refused)
	return t.finish(w, p.Notes)
}

// Listing writes a table for each path.
func Listing(w io.Writer, l *finding.Listing, inColour bool) error {
	t := &text{page: page{colour: inColour}}
	if len(l.Paths) == 0 {
		t.line("no identity path found")
	}
	for _, p := range l.Paths {
		t.gap()
		t.line("%s", t.paint(bold, holderName(p.Holder)))
		if p.Broken != "" {
			t.line("  %s %s", t.mark(finding.Broken), p.Broken)
		}
		if len(p.Access) == 0 {
			t.line("  no grant in view")
		}
		for _, rows := range groups(p.Access, func(h finding.Holding) string { return strings.Join(h.Via, ", and then as ") }) {
			indent := "  "
			if via := rows[0].Via; len(via) > 0 {
				t.line("  acting as %s:", strings.Join(via, ", and then as "))
				indent += "  "
			}
			t.holdings(indent, rows)
		}
		for _, why := range p.Incomplete {
			t.line("  there may be more: %s", why)
		}
	}
	return t.finish(w, l.Notes)
}

func (t *text) holdings(indent string, all []finding.Holding) {
	allBut := func(is bool, text string) string {
		if is {
			return "all but " + text
		}
		return text
	}
	var rows [][4]string
	var widths [4]int
	for _, h := range all {
		row := [4]string{h.Effect, allBut(h.NotAction, cmp.Or(h.Action, h.Role)), allBut(h.NotResource, h.Resource), h.Location.String()}
		if h.Conditional {
			row[3] += " (on a condition)"
		}
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
		rows = append(rows, row)
	}
	for _, row := range rows {
		t.line("%s%-*s  %-*s  %-*s  %s", indent, widths[0], row[0], widths[1], row[1], widths[2], row[2], t.paint(dim, row[3]))
	}
}

// chains writes the workloads that reach an identity from another.
func (t *text) chains(all []finding.Chain) {
	if len(all) > 0 {
		t.gap()
		t.line("  from other identities")
	}
	for _, c := range all {
		status, way := finding.Unknown, holderName(c.Holder)
		if c.Sure {
			status = finding.OK
		}
		for _, step := range c.Via {
			way += " → " + step
		}
		t.line("    %s %s", t.mark(status), way)
		t.line("        %s", t.paint(dim, "let in at "+c.Location.String()))
	}
}

// overarching says once, beside the links that are shown, what no proof of a permission covers.
func (t *text) overarching() {
	isProven := func(v finding.Verdict) bool { return v.Link == finding.Permission && v.Status == finding.OK }
	if t.verbose && slices.ContainsFunc(t.Paths, func(p finding.Path) bool { return slices.ContainsFunc(p.Links, isProven) }) {
		t.gap()
		t.line("%s", t.paint(dim, "note: organisation-wide policies are out of view, and can refuse what a grant allows"))
	}
}

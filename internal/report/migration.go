package report

import (
	"io"

	"github.com/idpath/idpath/internal/model/finding"
)

// Migration writes the workloads, grouped by how far they have come.
func Migration(w io.Writer, m *finding.Migration, inColour bool) error {
	t := &text{page: page{colour: inColour}}
	counts := map[string]int{}
	alike := map[string]int{}
	for _, move := range m.Workloads {
		counts[move.Status]++
		alike[moveTitle(move)]++
	}
	for _, group := range groups(m.Workloads, func(move finding.Move) string { return move.Status + move.Step }) {
		t.gap()
		t.line("%s", t.moveHeading(group[0]))
		for _, move := range group {
			title := moveTitle(move)
			if alike[title] > 1 && move.Cluster != "" {
				title += " on " + move.Cluster
			}
			t.line("  %s", title)
			if move.Blocker != "" {
				t.line("    %s", move.Blocker)
			}
			for _, half := range move.Recipe {
				t.line("    by hand, %s", half)
			}
		}
	}
	t.gap()
	for _, note := range m.Notes {
		t.line("note: %s", note)
	}
	t.line("%d ready, %d blocked, %d done", counts[finding.Ready], counts[finding.Blocked], counts[finding.Done])
	_, err := io.WriteString(w, t.String())
	return err
}

func (t *text) moveHeading(move finding.Move) styled {
	switch {
	case move.Status == finding.Done:
		return t.paint(dim, "done:")
	case move.Status == finding.Ready:
		return t.paint(green, "ready for --step "+move.Step+":")
	case move.Step != "":
		return t.paint(red, "blocked at --step "+move.Step+":")
	}
	return t.paint(red, "blocked:")
}

// moveTitle gives the scope and environment as check's titles do.
func moveTitle(move finding.Move) string {
	title := name(move.Workload)
	if move.Scope != "" && move.Scope != "." {
		title += " (in " + move.Scope + ")"
	}
	if move.Environment != "" {
		title += " [" + move.Environment + "]"
	}
	return title
}

package report

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
)

// The paths that are not decided, under the input that would move them forward.

func isOpen(v finding.Verdict) bool { return v.Status == finding.Unknown && v.Link.Decisive() }

func firstOpen(p finding.Path) finding.Verdict { return p.Links[slices.IndexFunc(p.Links, isOpen)] }

// lacksOneValue reports whether one named value is all that keeps a path from being decided.
func lacksOneValue(p finding.Path) bool {
	first := firstOpen(p)
	return first.Named && !slices.ContainsFunc(p.Links, func(v finding.Verdict) bool { return isOpen(v) && v.Needs != first.Needs })
}

// causes groups the unknown paths that are kept by what they need, the largest group first.
func causes(r *finding.Report, keep func(finding.Path) bool) [][]finding.Path {
	open := slices.DeleteFunc(slices.Clone(r.Paths), func(p finding.Path) bool { return p.Status != finding.Unknown || !keep(p) })
	all := groups(open, func(p finding.Path) string { return firstOpen(p).Needs })
	slices.SortStableFunc(all, func(a, b []finding.Path) int { return len(b) - len(a) })
	return all
}

func lacksMore(p finding.Path) bool { return !lacksOneValue(p) }

const (
	headingOneValue = "unknown until one value is given:"
	headingInputs   = "unknown until more is read:"
)

func (t *text) unknowns(heading string, all [][]finding.Path) {
	if len(all) > 0 && len(t.Paths) > 1 {
		t.gap()
		t.line("%s", t.paint(bold, heading))
	}
	for i, group := range all {
		t.gap()
		if i == shown && !t.verbose {
			t.line("%s %s with %s; --verbose shows all", t.mark(finding.Unknown), plural(len(slices.Concat(all[i:]...)), "more path"), plural(len(all)-i, "other cause"))
			break
		}
		v := firstOpen(group[0])
		switch {
		case t.verbose:
			for _, p := range group {
				t.header(p, true)
			}
			continue
		case len(group) == 1:
			t.header(group[0], true)
			t.line("  %s: %s", string(v.Link), v.Detail)
		default:
			t.group(group)
		}
		t.line("  needs %s", v.Needs)
		for _, line := range statements(group) {
			t.line("  or, in .idpath.yaml: %s", line)
		}
	}
}

// statements lists the first few lines of the settings that would settle some paths.
func statements(paths []finding.Path) (lines []string) {
	for _, p := range paths {
		if line := firstOpen(p).Setting; line != "" && len(lines) < 3 && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func some(names []string, most int) string {
	if len(names) > most {
		names = append(names[:most:most], "and others")
	}
	return strings.Join(names, ", ")
}

// groupTitle names a few of the paths, and their environments.
func groupTitle(paths []finding.Path) string {
	var names, environments []string
	for _, same := range groups(paths, func(p finding.Path) string { return name(p.Who()) }) {
		names = append(names, name(same[0].Who()))
	}
	for _, same := range groups(paths, func(p finding.Path) string { return p.Environment }) {
		if same[0].Environment != "" {
			environments = append(environments, same[0].Environment)
		}
	}
	if len(environments) == 0 {
		return some(names, 2)
	}
	return some(names, 2) + " [" + some(environments, 4) + "]"
}

// group shows what holds for all of its paths.
func (t *text) group(paths []finding.Path) {
	var row []string
	for i, link := range finding.Links {
		status := finding.Skipped
		for _, p := range paths {
			if s := p.Links[i].Status; s != finding.Skipped && status != finding.Unknown {
				status = s
			}
		}
		row = append(row, string(t.mark(status))+" "+string(link))
	}
	t.line("%s %s: %s", t.mark(finding.Unknown), t.paint(bold, plural(len(paths), "path")), groupTitle(paths))
	t.line("  %s", styled(strings.Join(row, "  ")))
}

// isFolded reports whether a path is among the jobs that share one line.
func (t *text) isFolded(p finding.Path) bool {
	return p.OutOfView && p.Status == finding.Unknown && !t.verbose && len(t.Paths) > 1
}

// unfolded narrows a choice of paths to those that are listed.
func (t *text) unfolded(keep func(finding.Path) bool) func(finding.Path) bool {
	return func(p finding.Path) bool { return keep(p) && !t.isFolded(p) }
}

// foldedJobs gives one line to all the CI jobs of which only their own side could be judged.
func (t *text) foldedJobs() {
	if jobs := slices.DeleteFunc(slices.Clone(t.Paths), func(p finding.Path) bool { return !t.isFolded(p) }); len(jobs) > 0 {
		t.gap()
		t.line("%s %s of GitHub Actions, to identities that are not in view; --verbose shows all", t.mark(finding.Unknown), plural(len(jobs), "sign-in"))
	}
}

package finding

import "slices"

// Select returns the report for some of its paths. A finding stays if one of
// its paths does; one with no path belongs to no workload, and goes.
func (r *Report) Select(keep func(Path) bool) *Report {
	out := &Report{Schema: r.Schema, Paths: []Path{}, Findings: []Finding{}, Unread: r.Unread}
	moved := map[int]int{}
	for i, p := range r.Paths {
		if keep(p) {
			moved[i] = len(out.Paths)
			out.Paths = append(out.Paths, p)
		}
	}
	for _, f := range r.Findings {
		var paths []int
		for _, i := range f.Paths {
			if at, ok := moved[i]; ok {
				paths = append(paths, at)
			}
		}
		if f.Paths = paths; len(paths) > 0 {
			out.Findings = append(out.Findings, f)
		}
	}
	return out
}

// Has reports whether there is a finding of this severity.
func (r *Report) Has(s Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == s })
}

// Count is the number of paths with this status.
func (r *Report) Count(s Status) int {
	n := 0
	for _, p := range r.Paths {
		if p.Status == s {
			n++
		}
	}
	return n
}

package since

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/model/finding"
)

// Which of the check's own findings were not there before.

type earlierFindings struct {
	onPath map[int][]finding.Finding
	// loose counts, under each of their keys, those that have no path that is still there.
	loose map[string]int
	// warned holds the keys of all warnings.
	warned map[string]bool
}

// keysOf gives the names under which a finding is known again: in the same file, and in the same words.
func keysOf(f finding.Finding) [2]string {
	return [2]string{f.Subject(), f.Rule + finding.WithoutLines(f.Message)}
}

func (c *comparison) earlierFindings() earlierFindings {
	e := earlierFindings{onPath: map[int][]finding.Finding{}, loose: map[string]int{}, warned: map[string]bool{}}
	stays := map[int]bool{}
	for _, p := range c.pairs {
		if p.was != nil && p.now != nil {
			stays[p.was.index] = true
		}
	}
	for _, f := range c.before.Report.Findings {
		for _, i := range f.Paths {
			e.onPath[i] = append(e.onPath[i], f)
		}
		for i, key := range keysOf(f) {
			if !slices.ContainsFunc(f.Paths, func(path int) bool { return stays[path] }) {
				e.loose[string(f.Severity)+key]++
			}
			// The first key of a finding on a path says only its rule and file.
			e.warned[key] = e.warned[key] || i > 0 || len(f.Paths) == 0
		}
	}
	return e
}

func (c *comparison) addNewFindings() {
	earlier := c.earlierFindings()
	for _, f := range c.after.Report.Findings {
		var fresh []*pair
		for _, i := range f.Paths {
			if p := c.pairs[i]; p.was == nil || !slices.ContainsFunc(earlier.onPath[p.was.index], func(old finding.Finding) bool { return isSame(old, f) }) && !c.wasMasked(f, p) {
				fresh = append(fresh, p)
			}
		}
		keys := keysOf(f)
		switch {
		case len(f.Paths) > 0 && len(fresh) == 0:
		case f.Severity == finding.Warning && (len(fresh) < len(f.Paths) || earlier.warned[keys[1]]):
		case len(fresh) == len(f.Paths) && earlier.take(f.Severity, keys):
		default:
			c.found = append(c.found, &found{Finding: f, about: fresh, ofCheck: true})
		}
	}
}

func (e earlierFindings) take(severity finding.Severity, keys [2]string) bool {
	for _, key := range keys {
		key = string(severity) + key
		if e.loose[key] > 0 {
			e.loose[key]--
			return true
		}
	}
	return false
}

// isSame reports whether a finding is an earlier one of the same path. A warning that has become an error is not.
func isSame(old, now finding.Finding) bool {
	sameValues := old.Mismatch == nil || now.Mismatch == nil ||
		finding.WithoutLines(old.Mismatch.Expected+old.Mismatch.Actual) == finding.WithoutLines(now.Mismatch.Expected+now.Mismatch.Actual)
	return old.Rule == now.Rule && sameValues && (old.Severity == finding.Error || now.Severity == finding.Warning)
}

// wasMasked reports whether a fault only shows now that another of its path is mended: none of its lines has changed.
func (c *comparison) wasMasked(f finding.Finding, p *pair) bool {
	if c.before.Text == nil || p.was.Status != finding.Broken || p.was.holds(f.Link) || p.was.link(f.Link).Status == finding.Broken {
		return false
	}
	return !slices.ContainsFunc(placesOf(f), c.lines.isNew)
}

func placesOf(f finding.Finding) []finding.Location {
	places := []finding.Location{f.Location}
	for _, r := range f.Related {
		places = append(places, r.Location)
	}
	return places
}

// worst is the gravest severity among a pair's findings so far, or "".
func (c *comparison) worst(p *pair) (severity finding.Severity) {
	for _, f := range c.found {
		if slices.Contains(f.about, p) {
			severity = min(cmp.Or(severity, f.Severity), f.Severity)
		}
	}
	return severity
}

package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/model/finding"
)

// mostDenials is how many different ones are described.
const mostDenials = 10

// Denials lists the different denials in a log.
func Denials(log string) []check.Denial {
	text := oneLine(clean(log))
	return denialsIn(text, catalog.Recognise(text))
}

// Calls lists the denied calls that Confirm will ask about. A live cloud's grants are read only for what is asked.
func Calls(e *finding.Explanation) (calls []check.Access) {
	for _, d := range described(e) {
		if d.Action != "" && !d.Astray() {
			calls = append(calls, d.Access())
		}
	}
	return calls
}

// described gives the denial behind each of an explanation's.
func described(e *finding.Explanation) []check.Denial {
	return denialsIn(e.Text, catalog.Recognise(e.Text))[:len(e.Denials)]
}

// refusalWords has a word of every denial that any cloud's patterns know.
var refusalWords = []string{
	"denied", "Denied", "DENIED", "uthoriz", "ermission", "403", "Forbidden", "allowed", "claim(s)", "Login failed", "trusted service",
	"does not have", "prohibited", "vpcServiceControls",
}

// aroundRefusals keeps the parts of a long log that may hold a denial, since the patterns are slow on megabytes. It cuts only at spaces.
func aroundRefusals(text string) string {
	const block, most = 4096, 256
	var blocks []string
	for len(text) > block {
		end := strings.IndexByte(text[block:], ' ')
		if end < 0 {
			break
		}
		blocks = append(blocks, text[:block+end])
		text = text[block+end:]
	}
	blocks = append(blocks, text)
	keep, kept := make([]bool, len(blocks)+2), 0
	for i := len(blocks) - 1; i >= 0 && kept < most; i-- {
		if slices.ContainsFunc(refusalWords, func(word string) bool { return strings.Contains(blocks[i], word) }) {
			// The rest of the message may be in either neighbour.
			keep[i] = true
			keep[i+1] = true
			keep[i+2] = true
			kept++
		}
	}
	var out strings.Builder
	for i, part := range blocks {
		if keep[i+1] {
			out.WriteString(part)
		}
	}
	return out.String()
}

// denialsIn takes a bare one for a denial only if nothing tells more.
func denialsIn(text string, matches []check.Match) (all []check.Denial) {
	found := catalog.Denials(aroundRefusals(text))
	tellsMore := slices.ContainsFunc(found, isNamed) ||
		slices.ContainsFunc(matches, func(m check.Match) bool { return m.Rule.Link != finding.Permission })
	seen := map[[6]string]bool{}
	for _, d := range found {
		key := [6]string{string(d.Cloud), string(d.Kind), d.Caller, d.Action, d.Resource, d.Limit}
		if !seen[key] && (!d.Bare || !tellsMore) {
			seen[key] = true
			all = append(all, d)
		}
	}
	// A client may print one denial twice, and once only in part.
	return check.Filter(all, func(d check.Denial) bool {
		return d.Action != "" || d.Limit != "" || !slices.ContainsFunc(all, func(other check.Denial) bool {
			return other.Action != "" && other.Cloud == d.Cloud && (d.Caller == "" && !d.Astray() || d.Caller == other.Caller)
		})
	})
}

func describe(e *finding.Explanation, denials []check.Denial) {
	for _, d := range denials[:min(len(denials), mostDenials)] {
		e.Denials = append(e.Denials, finding.Denial{
			Cloud:      d.Cloud,
			Caller:     d.Caller,
			CallerKind: string(d.Kind),
			Action:     d.Action,
			Resource:   d.Resource,
			RefusedBy:  d.Limit,
			Rulings:    []finding.Weighing{},
		})
		// The role that a denial names is its resource, and not one that the workload signs in as.
		if e.Facts["role"] == d.Resource {
			delete(e.Facts, "role")
		}
	}
	if more := len(denials) - mostDenials; more > 0 {
		e.Notes = append(e.Notes, fmt.Sprintf("the text holds at least %d more denials", more))
	}
	if slices.ContainsFunc(denials, func(d check.Denial) bool { return d.Kind == check.NodeCaller }) {
		e.Notes = append(e.Notes, "a grant to the node would serve every pod on it; make the pod sign in as its own identity")
	}
}

func isNamed(d check.Denial) bool { return !d.Bare }

// isTelling reports whether a match is more than a wrapper's.
func isTelling(m check.Match) bool { return m.Rule.Odds != finding.Fallback }

// withDenials puts the causes of denials first, in place of those that only their words suggest.
func withDenials(denials []check.Denial, matches []check.Match) []check.Match {
	if len(denials) == 0 {
		return matches
	}
	var all, further []check.Match
	for _, d := range denials[:min(len(denials), mostDenials)] {
		for _, rule := range d.Causes {
			all = append(all, check.Match{Rule: rule})
		}
		further = append(further, catalog.Recognise(d.Like)...)
	}
	explained := !slices.ContainsFunc(denials, func(d check.Denial) bool { return !d.Astray() && d.Limit == "" })
	for _, m := range matches {
		if isTelling(m) && (m.Rule.Link != finding.Permission || !explained) {
			further = append(further, m)
		}
	}
	return once(append(all, further...))
}

// once keeps each rule at its first place, with the first symptom that it was recognised by.
func once(matches []check.Match) (out []check.Match) {
	for _, m := range matches {
		switch i := slices.IndexFunc(out, func(have check.Match) bool { return have.Rule.ID == m.Rule.ID }); {
		case i < 0:
			out = append(out, m)
		case out[i].Symptom == "":
			out[i].Symptom = m.Symptom
		}
	}
	return out
}

package since

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// Which lines a change touches, so that a finding can be put on one.

// A hunk replaces the lines from oldStart with those from newStart. Lines count from 1.
type hunk struct {
	oldStart, newStart int
	removed, added     []string
}

type lines struct {
	before, after func(file string) []byte
	hunks         map[string][]hunk
}

func newLines(before, after func(string) []byte) *lines {
	return &lines{before: before, after: after, hunks: map[string][]hunk{}}
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return string(bytes.TrimSpace(line))
		}
	}
	return ""
}

func (l *lines) of(file string) []hunk {
	hunks, known := l.hunks[file]
	if known || l.before == nil || file == "" {
		return hunks
	}
	before, after := string(l.before(file)), string(l.after(file))
	if before == after {
		l.hunks[file] = nil
		return nil
	}
	offset, oldLine, newLine := 0, 1, 1
	for _, e := range udiff.Lines(before, after) {
		same := strings.Count(before[offset:e.Start], "\n")
		h := hunk{oldLine + same, newLine + same, slices.Collect(strings.Lines(before[e.Start:e.End])), slices.Collect(strings.Lines(e.New))}
		offset = e.End
		oldLine = h.oldStart + len(h.removed)
		newLine = h.newStart + len(h.added)
		if last := len(hunks) - 1; last >= 0 && same == 0 {
			hunks[last].removed = append(hunks[last].removed, h.removed...)
			hunks[last].added = append(hunks[last].added, h.added...)
		} else {
			hunks = append(hunks, h)
		}
	}
	l.hunks[file] = hunks
	return hunks
}

func (l *lines) differs(file string) bool { return len(l.of(file)) > 0 }

// isNew reports whether the change has written the line.
func (l *lines) isNew(at finding.Location) bool {
	return slices.ContainsFunc(l.of(at.File), func(h hunk) bool { return h.newStart <= at.Line && at.Line < h.newStart+len(h.added) })
}

// follow gives the line that an earlier one now is, or that stands where it stood, and whether the change has taken it out.
func (l *lines) follow(at finding.Location) (now finding.Location, removed bool) {
	now = at
	for _, h := range l.of(at.File) {
		switch past := at.Line - h.oldStart; {
		case past < 0:
		case past >= len(h.removed):
			now.Line = h.newStart + len(h.added) + past - len(h.removed)
		default:
			last := bytes.Count(bytes.TrimSuffix(l.after(at.File), []byte("\n")), []byte("\n")) + 1
			return finding.Location{File: at.File, Line: min(h.newStart+min(past, max(len(h.added)-1, 0)), last), Column: 1}, true
		}
	}
	return now, false
}

// trail lists where some values are written, and then the places that shape them.
func trail(origins ...inventory.Origin) (places []finding.Location) {
	var steps []finding.Location
	for _, origin := range origins {
		t := inventory.Locate(origin)
		if t.At.File != "" {
			places = append(places, finding.At(t.At))
		}
		for _, step := range t.Via {
			steps = append(steps, finding.At(step.Pos))
		}
	}
	return append(places, steps...)
}

// places lists the lines that make a path.
func (e *end) places() []finding.Location {
	if e == nil || e.from == nil {
		return nil
	}
	return trail(e.from.Origins()...)
}

// inFiles leaves out the lines of snapshots, which nobody edits.
func inFiles(places []finding.Location) []finding.Location {
	return slices.DeleteFunc(slices.Clone(places), func(at finding.Location) bool { return at.Source != "" })
}

// moveToChange puts a finding on a line that the change has written or taken out, if it has one.
func (c *comparison) moveToChange(f *found) {
	if c.before.Text == nil || f.Location.Source == "" && c.lines.isNew(f.Location) {
		return
	}
	own := placesOf(f.Finding)
	now, was := slices.Clone(own), []finding.Location(nil)
	for _, p := range f.about[:min(len(f.about), 1)] {
		now = append(now, p.now.places()...)
		was = p.was.places()
		if p.was != nil && p.now != nil && p.asksOther() {
			now = append(now, c.linesWith(p.now.Asks)...)
		}
	}
	if i := slices.IndexFunc(inFiles(now), c.lines.isNew); i >= 0 {
		f.moveTo(inFiles(now)[i])
		return
	}
	for _, at := range inFiles(was) {
		switch place, removed := c.lines.follow(at); {
		case !removed:
			continue
		case c.after.Text(at.File) == nil:
			f.Related = append(f.Related, finding.Related{Location: at, Message: "the change removes this file"})
		default:
			f.moveTo(place)
			f.Message += "; the change removes lines here"
		}
		return
	}
}

// linesWith finds an id in the changed files. Its trail ends early where a deployer's variables have shaped the object.
func (c *comparison) linesWith(id string) (places []finding.Location) {
	for _, file := range c.changed {
		number := 0
		for line := range strings.Lines(string(c.after.Text(file))) {
			number++
			if column := strings.Index(line, id); id != "" && column >= 0 {
				places = append(places, finding.Location{File: file, Line: number, Column: column + 1})
			}
		}
	}
	return places
}

func (f *found) moveTo(at finding.Location) {
	if at == f.Location {
		return
	}
	others := slices.DeleteFunc(slices.Clone(f.Related), func(r finding.Related) bool { return r.Location == at })
	f.Related = append([]finding.Related{{Location: f.Location, Message: "it shows here"}}, others...)
	f.Location = at
}

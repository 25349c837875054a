package since

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source/ledger"
)

// Identity settings that no path stands for: those in a language that is only searched, and the inputs of a module that is not read.

// An edit is such a line that the change has taken out, and what it has put there.
type edit struct {
	// from is the line as it was, and at its place now.
	from, at finding.Location
	was, now string
	// matched is set when a path has changed in the same way.
	matched bool
}

func (e *edit) isAt(at finding.Location) bool { return at.File == e.at.File && at.Line == e.at.Line }

var (
	// namesAnEnd matches a Terraform argument that names an account, a role or a client id.
	namesAnEnd = lazy.Compile(`(?i)^\s*\w*(service_?account(_name)?s?|role_(arn|name)|client_id|subjects?)\s*=\s*\S`)
	blockStart = lazy.Compile(`^[a-z]`)
	// makesIdentity matches the call of a module that is about identity.
	makesIdentity = lazy.Compile(`(?im)^(module|\s*source)\b.*(irsa|identity|oidc|federat)`)
)

func (c *comparison) searchedEdits(changed []string) (edits []*edit) {
	if c.before.Text == nil {
		return nil
	}
	// A line that has only moved is still there.
	kept := map[string]int{}
	for _, at := range c.settingLines(c.after, changed, true) {
		if c.lines.isNew(at) {
			kept[squeeze(lineOf(c.after.Text(at.File), at.Line))]++
		}
	}
	for _, at := range c.settingLines(c.before, changed, false) {
		place, removed := c.lines.follow(at)
		was := lineOf(c.before.Text(at.File), at.Line)
		if !removed {
			continue
		}
		if kept[squeeze(was)] > 0 {
			kept[squeeze(was)]--
			continue
		}
		e := &edit{from: at, at: place, was: was}
		if c.lines.isNew(place) {
			e.now = lineOf(c.after.Text(at.File), place.Line)
		}
		if namesIdentity.MatchString(was) && !namesIdentity.MatchString(e.now) {
			e.now = "" // the line that follows it has been rewritten
		}
		edits = append(edits, e)
	}
	return edits
}

// squeeze leaves out the blanks and quotes that a formatter changes.
var squeeze = strings.NewReplacer(" ", "", "\t", "", `"`, "", "'", "").Replace

// settingLines lists those of a side's changed files that no path has judged, or with all, those too.
func (c *comparison) settingLines(s Side, changed []string, all bool) (places []finding.Location) {
	judged := map[finding.Location]bool{}
	for _, setting := range s.Report.Settings {
		judged[setting.Location] = judged[setting.Location] || setting.Judged
	}
	for _, setting := range s.Report.Settings {
		if isJudged, first := judged[setting.Location]; first && (all || !isJudged) && c.lines.differs(setting.File) {
			places = append(places, setting.Location)
		}
		delete(judged, setting.Location)
	}
	for _, name := range changed {
		places = append(places, slices.DeleteFunc(identityLines(s, name), func(at finding.Location) bool {
			return slices.Contains(places, at) || !all && s.reaches(at) && !c.vanishes(at)
		})...)
	}
	for _, u := range s.Report.Unread {
		if path.Ext(u.Location.File) == ".tf" && slices.ContainsFunc(changed, func(name string) bool { return strings.HasPrefix(u.Location.File+"/", name+"/") }) {
			places = append(places, slices.DeleteFunc(inputsOfModule(s.Text(u.Location.File), u.Location), func(at finding.Location) bool { return slices.Contains(places, at) })...)
		}
	}
	return places
}

// namesIdentity matches a line that gives an account its identity.
var namesIdentity = lazy.Compile(`^\s*["']?(eks\.amazonaws\.com/role-arn|azure\.workload\.identity/client-id|iam\.gke\.io/gcp-service-account|service_account_role_arn)["']?\s*[:=]\s*\S`)

// identityLines lists such lines of a file. The ledger counts them as judged with the rest of their chart or module,
// though they may be in a branch that no environment takes.
func identityLines(s Side, file string) (places []finding.Location) {
	if _, isCode := ledger.Language(file); !isCode {
		return nil
	}
	number := 0
	for line := range bytes.Lines(s.Text(file)) {
		number++
		at := finding.Location{File: file, Line: number, Column: 1}
		if namesIdentity.Match(line) {
			places = append(places, at)
		}
	}
	return places
}

// reaches reports whether a line's file has a part in what any path asks for.
func (s Side) reaches(at finding.Location) bool {
	return slices.ContainsFunc(s.Paths, func(p *check.Path) bool {
		return slices.ContainsFunc(trail(p.Asked.Origin), func(on finding.Location) bool { return on.File == at.File })
	})
}

// vanishes reports whether the change takes such a line out, and yet no sign-in differs.
func (c *comparison) vanishes(was finding.Location) bool {
	at, removed := c.lines.follow(was)
	return removed && !namesIdentity.MatchString(lineOf(c.after.Text(at.File), at.Line)) && !slices.ContainsFunc(c.pairs, (*pair).differs)
}

// inputsOfModule lists the arguments that name an end, if a module about identity is called at this line.
func inputsOfModule(text []byte, call finding.Location) (places []finding.Location) {
	all := slices.Collect(strings.Lines(string(text)))
	if call.Line < 1 || call.Line > len(all) || !strings.HasPrefix(all[call.Line-1], "module") {
		return nil
	}
	block := all[call.Line-1:]
	if end := slices.IndexFunc(block[1:], blockStart.MatchString); end >= 0 {
		block = block[:end+1]
	}
	if !makesIdentity.MatchString(strings.Join(block, "")) {
		return nil
	}
	for i, line := range block {
		if namesAnEnd.MatchString(line) {
			places = append(places, finding.Location{File: call.File, Line: call.Line + i, Column: 1})
		}
	}
	return places
}

// isMatchedIn reports whether the names that a path changes are changed alike at its other end, in a line that is only searched.
func (p *pair) isMatchedIn(edits []*edit) (matched bool) {
	if p.now == nil {
		return false
	}
	for _, e := range edits {
		// It may be this very end, or the code that generates it.
		isOtherEnd := !namesIdentity.MatchString(e.was) && !slices.ContainsFunc(p.now.places(), e.isAt)
		for _, names := range [][2]string{{p.was.account().Name, p.now.account().Name}, {p.was.account().Namespace, p.now.account().Namespace}, {p.was.Asks, p.now.Asks}} {
			if names[0] != names[1] && names[0] != "" && strings.Contains(e.was, names[0]) && strings.ReplaceAll(e.was, names[0], names[1]) == e.now {
				e.matched = true
				matched = matched || isOtherEnd
			}
		}
	}
	return matched
}

func (c *comparison) addSearched(edits []*edit) {
	for _, e := range edits {
		isJudged := slices.ContainsFunc(c.after.Report.Settings, func(s finding.Setting) bool { return s.Judged && e.isAt(s.Location) })
		isFollowed := isJudged && e.now != "" && (!namesIdentity.MatchString(e.now) || c.after.reaches(e.at))
		if e.matched || isFollowed || slices.ContainsFunc(c.found, func(f *found) bool { return slices.ContainsFunc(placesOf(f.Finding), e.isAt) }) {
			continue
		}
		f := finding.Finding{Location: e.at, Message: "the change alters an identity setting that idpath cannot follow to its other end", Fix: "see that the other end agrees with it"}
		if e.now == "" {
			f.Message = "the change removes an identity setting here that idpath cannot follow to its other end"
			f.Fix = "see that nothing signs in with it any more"
		}
		if c.after.Text(e.at.File) == nil {
			f.Message = "the change removes this file, with an identity setting that idpath cannot follow to its other end"
		}
		// Lines that are removed together share a place.
		together := check.Filter(edits, func(other *edit) bool { return !other.matched && other.isAt(e.at) })
		if message, advice, ok := c.describe(together); ok {
			f.Message = message
			f.Fix = advice
		}
		c.add(crosscloud.ChangeOneEnd, f)
	}
}

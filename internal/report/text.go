package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// TextOptions says how to write a report for people.
type TextOptions struct {
	Source Source
	Colour bool
	// Verbose shows every link of every path, and cuts no list short.
	Verbose bool
}

type text struct {
	page
	*finding.Report
	source  Source
	verbose bool
	// scopes is set when paths of different scopes would otherwise look alike.
	scopes bool
}

// shown is how many entries of a long list are printed without Verbose.
const shown = 5

// Text writes what is broken, then warnings, then the unknown paths by what would settle them, then those that are ok, then a count.
func Text(w io.Writer, r *finding.Report, opts TextOptions) error {
	t := &text{page: page{colour: opts.Colour}, Report: r, source: opts.Source, verbose: opts.Verbose}
	seen := map[string]string{}
	for _, p := range r.Paths {
		if scope, ok := seen[t.title(p)]; ok && scope != p.Scope {
			t.scopes = true
			break
		}
		seen[t.title(p)] = p.Scope
	}
	t.errors()
	t.warnings()
	t.unknowns(headingOneValue, causes(r, t.unfolded(lacksOneValue)))
	t.unknowns(headingInputs, causes(r, t.unfolded(lacksMore)))
	t.foldedJobs()
	t.sound()
	t.unread()
	t.overarching()
	t.summary()
	_, err := io.WriteString(w, t.String())
	return err
}

// sound gives each path that is ok a line, up to a screenful.
func (t *text) sound() {
	const most = 4 * shown
	t.gap()
	sound := slices.DeleteFunc(slices.Clone(t.Paths), func(p finding.Path) bool { return p.Status != finding.OK })
	for i, p := range sound {
		if i == most && len(sound) > most+1 && !t.verbose {
			t.line("%s %s: %s; --verbose shows all", t.mark(finding.OK), plural(len(sound)-i, "more path"), groupTitle(sound[i:]))
			break
		}
		t.header(p, t.verbose)
	}
}

var marks = map[finding.Status]struct {
	sign   string
	colour colour
}{finding.OK: {"✓", green}, finding.Broken: {"✗", red}, finding.Unknown: {"?", yellow}, finding.Skipped: {"-", dim}}

func (t *text) mark(s finding.Status) styled { return t.paint(marks[s].colour, marks[s].sign) }

func name(r finding.Ref) string {
	return cmp.Or(r.Kind, "ServiceAccount") + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

func (t *text) title(p finding.Path) string {
	title := name(*cmp.Or(p.Workload, p.ServiceAccount, &finding.Ref{}))
	if p.Identity != "" {
		title += " → " + p.Identity
	}
	if t.scopes {
		title += " (in " + p.Scope + ")"
	}
	if p.Environment != "" {
		title += " [" + p.Environment + "]"
	}
	return title
}

func snapshotsOf(p finding.Path) (text string) {
	for _, s := range p.Snapshots {
		text += " (by " + s.File + ")"
	}
	return text
}

func (t *text) header(p finding.Path, links bool) {
	if !links {
		var open []string
		for _, v := range p.Links {
			if v.Status == finding.Unknown {
				open = append(open, "  "+string(t.mark(v.Status))+" "+string(v.Link))
			}
		}
		t.line("%s %s%s", t.mark(p.Status), t.title(p)+snapshotsOf(p), styled(strings.Join(open, "")))
		return
	}
	t.line("%s %s", t.mark(p.Status), t.paint(bold, t.title(p)+snapshotsOf(p)))
	var row []string
	for _, v := range p.Links {
		row = append(row, string(t.mark(v.Status))+" "+string(v.Link))
		if t.verbose {
			t.line("  %s %-14s  %s", t.mark(v.Status), string(v.Link), v.Detail+strings.TrimSuffix(" ["+strings.Join(v.Sources, ", ")+"]", " []"))
		}
		if t.verbose && v.Needs != "" {
			t.line("                    needs %s", v.Needs)
		}
		if t.verbose && v.Setting != "" {
			t.line("                    or, in .idpath.yaml: %s", v.Setting)
		}
	}
	if !t.verbose {
		t.line("  %s", styled(strings.Join(row, "  ")))
	}
	for _, d := range p.Dependents {
		t.line("  %s depends on what it fetches", name(d))
	}
	if t.verbose {
		for _, a := range p.Assumptions {
			t.line("  assumed: %s", a)
		}
	}
}

// errors prints each error once, under the paths that it breaks.
func (t *text) errors() {
	var last []int
	for _, f := range t.sorted(finding.Error) {
		t.gap()
		if !slices.Equal(f.Paths, last) {
			for i, at := range f.Paths {
				if i == shown && !t.verbose {
					t.line("  and %s more", plural(len(f.Paths)-i, "path"))
					break
				}
				t.header(t.Paths[at], true)
			}
			t.gap()
		}
		last = f.Paths
		t.finding(f, t.paint(red, "error:"))
	}
}

func (t *text) sorted(s finding.Severity) []finding.Finding {
	found := slices.DeleteFunc(slices.Clone(t.Findings), func(f finding.Finding) bool { return f.Severity != s })
	slices.SortStableFunc(found, func(a, b finding.Finding) int {
		return cmp.Or(slices.Compare(a.Paths, b.Paths), slices.Index(finding.Links[:], a.Link)-slices.Index(finding.Links[:], b.Link))
	})
	return found
}

func (t *text) warnings() {
	count := map[string]int{}
	var cut []string
	for _, f := range t.sorted(finding.Warning) {
		count[f.Rule]++
		if count[f.Rule] <= shown || t.verbose {
			t.gap()
			f.Message += t.environmentsOf(f)
			t.finding(f, t.paint(yellow, "warning:"))
		} else if !slices.Contains(cut, f.Rule) {
			cut = append(cut, f.Rule)
		}
	}
	for _, rule := range cut {
		t.gap()
		t.line("  %s and %d more of [%s]; --verbose shows all", t.paint(yellow, "warning:"), count[rule]-shown, rule)
	}
}

// environmentsOf names those of a finding's paths, for one that is not printed under them.
func (t *text) environmentsOf(f finding.Finding) string {
	var names []string
	for _, i := range f.Paths {
		if name := t.Paths[i].Environment; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " [" + some(names, 4) + "]"
}

func (t *text) finding(f finding.Finding, label styled) {
	t.line("  %s %s", label, f.Message)
	at := f.Location.String()
	if f.Location.Source != "" {
		at += " (" + f.Location.Source + ")"
	}
	t.line("    %s  %s", at, t.paint(dim, "["+f.Rule+"]"))
	t.excerpt(f)
	if f.Mismatch != nil {
		t.mismatch(*f.Mismatch)
	}
	for i, r := range f.Related {
		if i == shown && len(f.Related) > shown+1 && !t.verbose {
			t.line("    %s %s; --verbose shows all", t.paint(dim, "see"), plural(len(f.Related)-i, "more place"))
			break
		}
		t.line("    %s %s: %s", t.paint(dim, "see"), r.String(), r.Message)
	}
	if verb := "will"; f.Symptom != "" {
		if f.Severity == finding.Warning {
			verb = "may"
		}
		t.line("    you %s see: %s", verb, f.Symptom)
	}
	t.line("    %s %s", t.paint(green, "fix:"), f.Fix)
}

// groups splits items by a key, keeping the order in which keys first appear.
func groups[T any](items []T, key func(T) string) (out [][]T) {
	at := map[string]int{}
	for _, item := range items {
		i, ok := at[key(item)]
		if !ok {
			i, out = len(out), append(out, nil)
			at[key(item)] = i
		}
		out[i] = append(out[i], item)
	}
	return out
}

// unread keeps the inputs that could not be read apart from the settings that are on no path, which may well have been read.
func (t *text) unread() {
	t.leftOut("not read:", slices.DeleteFunc(slices.Clone(t.Unread), func(u finding.Unread) bool { return u.Setting }))
	t.leftOut("not judged:", slices.DeleteFunc(slices.Clone(t.Unread), func(u finding.Unread) bool { return !u.Setting }))
}

func (t *text) leftOut(heading string, entries []finding.Unread) {
	if len(entries) == 0 {
		return
	}
	t.gap()
	t.line("%s", t.paint(bold, heading))
	all := groups(entries, func(u finding.Unread) string {
		if t.verbose {
			return u.Location.String() + u.What + u.Reason
		}
		return u.Reason
	})
	slices.SortStableFunc(all, func(a, b []finding.Unread) int { return len(b) - len(a) })
	for i, group := range all {
		if i == 2*shown && !t.verbose {
			t.line("  and %s more; --verbose shows all", plural(len(all)-i, "reason"))
			break
		}
		u, others := group[0], ""
		if len(group) > 1 {
			others = fmt.Sprintf(" and %d more", len(group)-1)
		}
		switch {
		case u.Location.File == "":
			t.line("  %s%s: %s", u.What, others, u.Reason)
		case u.What == u.Location.File:
			t.line("  %s:%d%s: %s", u.What, u.Location.Line, others, u.Reason)
		default:
			t.line("  %s (%s:%d)%s: %s", u.What, u.Location.File, u.Location.Line, others, u.Reason)
		}
	}
}

func (t *text) summary() {
	t.gap()
	if t.Baseline != nil {
		t.changes()
	} else if len(t.Paths) == 0 && len(t.Findings) == 0 && (t.Coverage == nil || t.Coverage.Found == 0) {
		t.line("no identity path found. idpath looked for:")
		t.line("  ServiceAccounts annotated " + inventory.AzureClientID + ", " + inventory.AWSRoleARN + " or " + inventory.GCPAccount)
		t.line("  pods with an identity label or token volume, and custom resources that sign in")
		t.line("  trusts, bindings and Pod Identity associations that name a ServiceAccount")
		t.line("  programs on Azure hosts that ask for a managed identity")
		t.line("  GitHub Actions jobs that sign in to a cloud with their token")
		return
	}
	if !t.verbose && slices.ContainsFunc(t.Paths, func(p finding.Path) bool { return len(p.Assumptions) > 0 && p.Status == finding.OK }) {
		var all []string
		for _, p := range t.Paths {
			if p.Status == finding.OK {
				all = append(all, p.Assumptions...)
			}
		}
		slices.Sort(all)
		all = slices.Compact(all)
		if len(all) > shown {
			all = append(all[:shown], fmt.Sprintf("and %d more (--verbose)", len(all)-shown))
		}
		t.line("%s", t.paint(dim, "assumed: "+strings.Join(all, "; ")))
	}
	t.line("%s", count(t.Report))
}

// count is the report in one line.
func count(r *finding.Report) string {
	if isQuiet(r) {
		return "no sign-in changes; " + plural(r.Baseline.Paths, "path") + " " + earlier(r.Baseline)
	}
	line := fmt.Sprintf("%d broken, %d unknown, %d ok", r.Count(finding.Broken), r.Count(finding.Unknown), r.Count(finding.OK))
	// An end that is wrong alone breaks no path.
	if n := len(slices.DeleteFunc((&text{Report: r}).sorted(finding.Error), func(f finding.Finding) bool { return len(f.Paths) > 0 })); n > 0 {
		line += "; " + plural(n, "error") + " on no path"
	}
	if n := len((&text{Report: r}).sorted(finding.Warning)); n > 0 {
		line += "; " + plural(n, "warning")
	}
	if n := len(r.Suppressed); n > 0 {
		line += fmt.Sprintf("; %d suppressed", n)
	}
	if b := r.Baseline; b != nil {
		line += "; " + plural(b.Paths, "path") + " and " + plural(b.Findings, "finding") + " " + earlier(b)
	}
	if c := r.Coverage; c != nil && c.Found > 0 {
		line += fmt.Sprintf("; %d of %s judged", c.Judged, plural(c.Found, "identity setting"))
	}
	return line
}

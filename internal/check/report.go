package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

type builder struct {
	*sym.Table
	report finding.Report
	// known finds a finding that several paths share.
	known map[[4]string]int
	// risks holds the ids of those rules among the findings.
	risks map[string]bool
	// snapshots are those of the world.
	snapshots []*inventory.Snapshot
}

// Judge judges every path. The report holds no symbol and no secret, and its order is the same on every run.
func Judge(w *World) *finding.Report {
	b := &builder{
		Table: w.Symbols,
		known: map[[4]string]int{},
		risks: map[string]bool{},
		report: finding.Report{
			Schema:   finding.Schema,
			Paths:    []finding.Path{},
			Findings: []finding.Finding{},
			Unread:   []finding.Unread{},
		},
	}
	b.snapshots = w.Snapshots
	type judged struct {
		finding.Path
		from   *Path
		faults []Fault
	}
	var paths []judged
	for _, p := range w.Paths {
		j := merge(p)
		paths = append(paths, judged{b.path(p, j), p, j.faults})
	}
	slices.SortStableFunc(paths, func(x, y judged) int { return strings.Compare(sortKey(x.Path), sortKey(y.Path)) })
	users := map[*inventory.Identity][]int{}
	w.Reported = nil
	for i, p := range paths {
		b.report.Paths = append(b.report.Paths, p.Path)
		w.Reported = append(w.Reported, p.from)
		users[p.from.Identity] = append(users[p.from.Identity], i)
		for _, f := range p.faults {
			b.Add(f, p.from.Caller.Site().Workload.Origin, i)
		}
	}
	for _, identity := range w.Identities {
		for _, f := range survey(w, identity) {
			b.Add(f, identity.Origin, users[identity]...)
			b.breakLinks(f, users[identity])
		}
	}
	b.addLoneFlaws(w)
	b.nameSnapshots(w.Reported)
	b.report.Settings = account(w, &b.report)
	slices.SortStableFunc(b.report.Findings, func(x, y finding.Finding) int {
		return cmp.Or(strings.Compare(string(x.Severity), string(y.Severity)), compareLocations(x.Location, y.Location), strings.Compare(x.Rule, y.Rule))
	})
	for _, g := range slices.Concat(w.Gaps, w.Unread) {
		if g.Quiet {
			continue
		}
		b.report.Unread = append(b.report.Unread, finding.Unread{
			What:     b.Show(g.What),
			Reason:   b.Show(g.Reason),
			Location: finding.At(inventory.Locate(g.Origin).At),
		})
	}
	slices.SortFunc(b.report.Unread, func(x, y finding.Unread) int {
		return cmp.Or(compareLocations(x.Location, y.Location), strings.Compare(x.What, y.What), strings.Compare(x.Reason, y.Reason))
	})
	b.report.Unread = slices.Compact(b.report.Unread)
	return &b.report
}

// breakLinks marks the paths of an identity in which a survey found an error.
func (b *builder) breakLinks(f Fault, paths []int) {
	for _, i := range paths {
		if p := &b.report.Paths[i]; f.IsError() {
			p.Status = finding.Broken
			p.Links[position(f.Rule.Link)] = finding.Verdict{Link: f.Rule.Link, Status: finding.Broken, Detail: b.Show(f.Text())}
		}
	}
}

// Summary is one path as the report has it.
func (p *Path) Summary() finding.Path { return (&builder{Table: p.World.Symbols}).path(p, merge(p)) }

func compareLocations(a, b finding.Location) int {
	return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Object, b.Object), strings.Compare(a.Field, b.Field))
}

func sortKey(p finding.Path) string {
	account, workload := cmp.Or(p.ServiceAccount, &finding.Ref{}), cmp.Or(p.Workload, &finding.Ref{})
	return strings.Join([]string{p.Environment, p.Scope, account.Namespace, account.Name, workload.Kind, workload.Name, string(p.Cloud), p.Identity}, "\x00")
}

func (b *builder) path(p *Path, j judgement) finding.Path {
	out := p.Names()
	out.Mechanism = p.Mechanism.ID
	out.Identity = b.Show(p.IdentityName())
	out.Asks = b.Show(p.Asked.Text)
	out.Assumptions = []string{}
	for _, s := range p.snapshots() {
		out.Snapshots = append(out.Snapshots, finding.Snapshot(*s))
		out.Assumptions = append(out.Assumptions, s.String()+" is current")
	}
	for i, v := range j.links {
		link := finding.Links[i]
		out.Links = append(out.Links, finding.Verdict{
			Link:    link,
			Status:  v.Status,
			Detail:  b.Show(v.Detail),
			Needs:   b.Show(v.Needs.Text),
			Setting: b.Show(p.statementFor(link, v)),
			Named:   v.Needs.Named,
			Denied:  v.Denied,
			Sources: sourcesOf(p, link),
		})
	}
	out.Status = finding.StatusOf(out.Links)
	assumptions := append(slices.Clone(p.Assumptions), p.M.Assumptions()...)
	for _, link := range finding.Links {
		if doubt := doubtOn(p, link); doubt != nil && doubt.Fields == "" {
			assumptions = append(assumptions, doubt.String())
		}
	}
	for _, m := range restsOn(p, finding.Trust) {
		if m != nil && m.Unit != nil {
			for u := m.Unit; u != nil; u = u.Parent {
				assumptions = append(assumptions, u.Assumptions...)
			}
		}
	}
	for _, a := range assumptions {
		a = b.Show(a)
		if a != "" && !slices.Contains(out.Assumptions, a) {
			out.Assumptions = append(out.Assumptions, a)
		}
	}
	return out
}

// sourcesOf says, in a live check, where the facts of a link came from.
func sourcesOf(p *Path, link finding.Link) (sources []string) {
	if p.World.Live == nil {
		return nil
	}
	metas := restsOn(p, link)
	if link == finding.Issuer && p.Decision != nil {
		metas = append(metas, p.Decision.Outcome().Registration)
	}
	for _, m := range metas {
		if m != nil {
			sources = append(sources, cmp.Or(m.Source, finding.FromFiles))
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

func (b *builder) Add(f Fault, fallback inventory.Origin, paths ...int) {
	if f.isExplained() || b.isElsewhere(f, fallback, paths) {
		return
	}
	trail := inventory.Locate(f.At, fallback)
	if m := f.Mismatch; m != nil {
		trail = trail.Narrow(m.Expected, m.Actual)
	}
	out := finding.Finding{
		Rule:     f.Rule.ID,
		Severity: finding.Warning,
		Link:     f.Rule.Link,
		Message:  b.Show(f.Text()),
		Symptom:  b.Show(f.Symptom),
		Fix:      b.Show(f.Advice),
		Location: finding.At(trail.At),
		Related:  []finding.Related{},
		Paths:    append([]int{}, paths...),
	}
	b.risks[out.Rule] = f.Rule.Risk
	if f.IsError() {
		out.Severity = finding.Error
	}
	if out.Symptom == "" && !f.Silent && len(f.Rule.Symptoms) > 0 {
		out.Symptom = f.Rule.Symptoms[0].Text
	}
	if m := f.Mismatch; m != nil {
		out.Mismatch = &finding.Mismatch{Expected: b.Show(m.Expected), Actual: b.Show(m.Actual)}
	}
	for _, subject := range f.AlsoRefused {
		out.AlsoRefused = append(out.AlsoRefused, b.Show(subject))
	}
	key := [4]string{out.Rule, string(out.Severity), trail.At.String(), out.Message}
	if m := out.Mismatch; m != nil {
		key[3] = m.Expected + "\x00" + m.Actual // one cause, however each path words it
	}
	if out.Severity == finding.Warning && out.Mismatch == nil {
		key[3] = "" // one cause at one line, however many instances it has
	}
	if f.Undeployed && !f.IsError() {
		key = [4]string{out.Rule, "undeployed"}
	}
	if i, ok := b.known[key]; ok {
		shared := &b.report.Findings[i]
		shared.Paths = slices.Compact(append(shared.Paths, paths...))
		isHere := func(r finding.Related) bool { return r.Location == out.Location }
		if shared.Location != out.Location && !slices.ContainsFunc(shared.Related, isHere) {
			shared.Related = append(shared.Related, finding.Related{Location: out.Location, Message: "the same, also in a template or in something that nothing in view deploys"})
		}
		return
	}
	relate := func(at inventory.Pos, text string) {
		sameLine := func(l finding.Location) bool {
			return l.File == at.File && l.Line == at.Line && l.Object == at.Object && l.Field == at.Field
		}
		if at.Known() && !sameLine(out.Location) && !slices.ContainsFunc(out.Related, func(r finding.Related) bool { return sameLine(r.Location) }) {
			out.Related = append(out.Related, finding.Related{Location: finding.At(at), Message: b.Show(text)})
		}
	}
	steps := trail.Via
	for _, note := range f.Related {
		other := inventory.Locate(note.At)
		relate(other.At, note.Text)
		// How the other end is passed around is beside the point; where its name comes from is not.
		steps = append(steps, slices.DeleteFunc(other.Via, func(s inventory.Step) bool { return s.Role != inventory.Names })...)
	}
	for _, step := range steps {
		relate(step.Pos, step.Note)
	}
	b.known[key] = len(b.report.Findings)
	b.report.Findings = append(b.report.Findings, out)
}

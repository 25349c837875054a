package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Reading is what was checked to confirm a cause.
type Reading struct {
	Report *finding.Report
	// Meant has a world for each environment. Now is nil unless their files were laid over a cluster.
	Meant, Now []*check.World
	// Chosen reports whether the user has asked about a path. It is nil when all are meant.
	Chosen func(finding.Path) bool
}

// Confirm marks the causes that a report bears out, and puts them first. e.Read must say what was checked.
func Confirm(e *finding.Explanation, read Reading) {
	r, worlds := read.Report, read.Meant
	denials := described(e)
	innocent := byOthers(denials, worlds)
	mayBeOn := func(i int) bool { return isAbout(e, r.Paths[i]) && !innocent[r.Paths[i].Identity] }
	ruled := weigh(e, denials, read)
	// The evaluator has answered for the very calls, so a finding about what a program needs adds nothing.
	weighed := len(denials) > 0 && !slices.ContainsFunc(e.Denials, func(d finding.Denial) bool { return len(d.Rulings) == 0 || d.Resource == "" })
	// It may know less than the check does, which has the resource in view and not just its id.
	unsure := len(ruled) > 0 && !slices.ContainsFunc(ruled, func(c finding.Cause) bool { return c.Confirmed })
	var confirmed []finding.Cause
	var others []finding.Finding
	for _, f := range r.Findings {
		switch {
		case len(f.Paths) > 0 && !slices.ContainsFunc(f.Paths, mayBeOn):
		case weighed && f.Link == finding.Permission && (!unsure || f.Severity != finding.Error):
		case gives(e, f, r) && !isOfOtherCall(f, denials):
			c := cause(catalog.Rule(f.Rule), e.Facts)
			c.Link = f.Link
			c.Confirmed = f.Severity == finding.Error
			c.Finding = &f
			confirmed = append(confirmed, c)
		case f.Severity == finding.Error:
			others = append(others, f)
		}
	}
	// A guess at the call adds nothing to a fault that is known to give its error.
	if slices.ContainsFunc(confirmed, func(c finding.Cause) bool { return c.Link == finding.Permission && c.Confirmed }) {
		ruled = check.Filter(ruled, func(c finding.Cause) bool { return c.Confirmed })
	}
	confirmed = append(ruled, confirmed...)
	// Of several, the one whose own words the error has most of.
	overlap := func(c finding.Cause) (n int) {
		for _, fact := range e.Facts {
			n += strings.Count(c.Finding.Message+c.Finding.Symptom, fact)
		}
		return n
	}
	slices.SortStableFunc(confirmed, func(a, b finding.Cause) int {
		return cmp.Or(cmp.Compare(a.Finding.Severity, b.Finding.Severity), overlap(b)-overlap(a))
	})
	e.Causes = slices.Concat(confirmed, slices.DeleteFunc(e.Causes, func(c finding.Cause) bool {
		return slices.ContainsFunc(confirmed, func(d finding.Cause) bool { return d.Rule == c.Rule })
	}))
	for i := range e.Causes {
		e.Causes[i].Test = nextTest(e, e.Causes[i])
	}
	e.Notes = append(e.Notes, slices.Concat(compare(e, r, worlds), otherFaults(others))...)
}

// isAbout reports whether the error can be that of a path.
func isAbout(e *finding.Explanation, p finding.Path) bool {
	subject, account := e.Facts["subject"], p.ServiceAccount
	sameAccount := subject == "" || account == nil || strings.Contains(account.Namespace+account.Name, "<") ||
		inventory.Subject(account.Namespace, account.Name) == subject
	return sameAccount && !isOfOtherCaller(e, p) && catalog.MayBeOf(e.Text, p.Cloud)
}

// gives reports whether a finding leads to the error.
func gives(e *finding.Explanation, f finding.Finding, r *finding.Report) bool {
	rule, own := catalog.Rule(f.Rule), catalog.Recognise(f.Symptom)
	ownFacts := Text(f.Symptom).Facts
	for _, name := range []string{"path", "variable"} {
		if e.Facts[name] != "" && ownFacts[name] != "" && e.Facts[name] != ownFacts[name] {
			return false
		}
	}
	if isOfOtherSubject(e, f) {
		return false
	}
	file, ownFile := e.Facts["path"], ownFacts["path"]
	// A risk is no fault today, unless the error names the very file that it is about.
	if rule.Risk && f.Severity == finding.Warning && (file == "" || file != ownFile) {
		return false
	}
	// With no error of its own in the text, a provider's failure may have any cause.
	isVague := func(c finding.Cause) bool {
		return c.Rule == crosscloud.ProviderOutputMissing.ID || c.Rule == kube.ClusterReportsError.ID
	}
	if !slices.ContainsFunc(e.Causes, func(c finding.Cause) bool { return !isVague(c) }) {
		return slices.ContainsFunc(f.Paths, func(i int) bool {
			p := r.Paths[i]
			return len(p.Dependents) > 0 || e.Facts["missing"] == "" && p.Workload != nil && p.Workload.Kind == program.AppConfigKind
		})
	}
	return slices.ContainsFunc(e.Causes, func(c finding.Cause) bool {
		sameError := slices.ContainsFunc(own, func(m check.Match) bool { return m.Rule.ID == c.Rule && m.Symptom == c.Symptom })
		return sameError || c.Rule == f.Rule && (!rule.Varied || c.Symptom == "")
	})
}

// nextTest replaces a test that has just been run with one that sees more.
func nextTest(e *finding.Explanation, c finding.Cause) string {
	rule := catalog.Rule(c.Rule)
	switch {
	case rule.InFiles && !e.Read.Files, !rule.InFiles && !e.Read.Live:
		return c.Test
	case e.Read.Live:
		return finding.ProbeInPod
	}
	return "idpath rehearse PATH -w KIND/NAME -- COMMAND"
}

func otherFaults(all []finding.Finding) (notes []string) {
	const most = 3
	for _, f := range all[:min(len(all), most)] {
		notes = append(notes, fmt.Sprintf("another fault, which does not give this error: %s, at %s [%s]", f.Message, f.Location, f.Rule))
	}
	if len(all) > most {
		notes = append(notes, fmt.Sprintf("%d more faults do not give it either; idpath check shows them all", len(all)-most))
	}
	return notes
}

// compare holds the error's own subject and issuer against what was read.
func compare(e *finding.Explanation, r *finding.Report, worlds []*check.World) (notes []string) {
	subject, issuer := e.Facts["subject"], e.Facts["issuer"]
	if isOfJob(e) {
		subject, issuer = "", ""
		notes = compareJobs(e, worlds)
	}
	subjects, issuers := sym.No, sym.No
	var known []string
	for _, w := range worlds {
		for _, p := range kube.SignIns(w) {
			subjects = subjects.Or(w.Symbols.Equal(p.Subject(), subject))
		}
		for _, c := range w.Clusters {
			issuers = issuers.Or(w.Symbols.Equal(c.Issuer.Text, issuer))
			known = append(known, c.Address+" has "+w.Symbols.Show(c.Issuer.Text))
		}
	}
	if subject != "" && subjects == sym.No {
		notes = append(notes, "nothing that was read signs in as "+subject+", so the error comes from another workload, or from an older version of one")
	}
	if issuer != "" && issuers == sym.No && len(known) > 0 {
		notes = append(notes, "the error's issuer is "+issuer+", and "+strings.Join(known[:min(len(known), 3)], ", and ")+"; so it comes from another cluster, or from one that has been rebuilt")
	}
	ruled := slices.ContainsFunc(e.Denials, func(d finding.Denial) bool { return len(d.Rulings) > 0 })
	if len(e.Causes) > 0 && e.Causes[0].Finding == nil && !ruled {
		note := "nothing that was read shows one of these causes"
		if n := r.Count(finding.Unknown); n > 0 {
			note += ", but not every link could be decided; idpath check says what is missing"
		}
		notes = append(notes, note)
	}
	return notes
}

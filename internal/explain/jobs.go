package explain

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/jobcheck"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// The clouds refuse a CI job in the same words as a pod, so it takes the rest of a text to tell whose error it is.

const jobSubjectPrefix = "repo:"

var jobMarks = lazy.Compile(`(?i)token\.actions\.|ACTIONS_ID_TOKEN|assume role with OIDC|google-github-actions|azure/login|configure-aws-credentials|##\[error\]`)

func isOfJob(e *finding.Explanation) bool {
	subject := e.Facts["subject"]
	return strings.HasPrefix(subject, jobSubjectPrefix) || subject == "" && jobMarks.MatchString(e.Text)
}

// sortOutJobs drops the causes that are for the other kind of caller. When the text does not say which it is, a job's come last.
func sortOutJobs(e *finding.Explanation) {
	isJob := isOfJob(e)
	holds := func(c finding.Cause) bool { return catalog.HoldsForJobs(c.Rule) }
	isOwn := func(c finding.Cause) bool { return catalog.IsOnlyForJobs(c.Rule) }
	all := slices.Clone(e.Causes)
	switch {
	case isJob && slices.ContainsFunc(all, holds):
		e.Causes = slices.DeleteFunc(e.Causes, func(c finding.Cause) bool { return !holds(c) && catalog.Rule(c.Rule).Only == "" })
	case strings.HasPrefix(e.Facts["subject"], inventory.SubjectPrefix):
		e.Causes = slices.DeleteFunc(e.Causes, isOwn)
	}
	// A job's own cause moves only if a pod's symptom holds its own.
	order := func(c finding.Cause) int {
		own := slices.IndexFunc(all, func(other finding.Cause) bool { return other.Rule == c.Rule })
		isShared := func(other finding.Cause) bool { return strings.Contains(other.Symptom, c.Symptom) && !isOwn(other) }
		switch first := slices.IndexFunc(all, isShared); {
		case !isOwn(c) || first < 0:
			return 2 * own
		case isJob:
			return 2*min(own, first) - 1
		}
		return 2*len(all) + own
	}
	slices.SortStableFunc(e.Causes, func(a, b finding.Cause) int { return order(a) - order(b) })
	for i, c := range e.Causes {
		if isJob && holds(c) {
			e.Causes[i].Test = "idpath check PATH"
		}
	}
}

// isOfOtherCaller reports whether a path is a job's and the error a pod's, or the reverse.
func isOfOtherCaller(e *finding.Explanation, p finding.Path) bool {
	if p.Workload != nil && p.Workload.Kind == inventory.WorkflowKind {
		return strings.HasPrefix(e.Facts["subject"], inventory.SubjectPrefix)
	}
	return isOfJob(e)
}

var (
	repositoryPart = lazy.Compile(`^repo:([^:]+):`)
	unknownPart    = lazy.Compile(`<[^>]*>`)
	repositoryIDs  = lazy.Compile(`@\d+`)
)

// isOfOtherSubject reports whether a finding is about another trigger or environment than the one in the error.
func isOfOtherSubject(e *finding.Explanation, f finding.Finding) bool {
	context := func(subject string) string { return repositoryPart.ReplaceAllString(subject, "") }
	if f.Mismatch == nil || !repositoryPart.MatchString(e.Facts["subject"]) || !repositoryPart.MatchString(f.Mismatch.Expected) {
		return false
	}
	pattern := unknownPart.ReplaceAllString(context(f.Mismatch.Expected), "*")
	return (&sym.Matcher{}).Like(pattern, context(e.Facts["subject"])) == sym.No && !slices.Contains(f.AlsoRefused, e.Facts["subject"])
}

// compareJobs holds the error's subject against those of the jobs that were read.
func compareJobs(e *finding.Explanation, worlds []*check.World) []string {
	subject := e.Facts["subject"]
	name := repositoryPart.FindStringSubmatch(subject)
	if name == nil {
		return nil
	}
	isSpeltOtherwise := false
	for _, w := range worlds {
		for _, p := range w.Paths {
			for _, own := range jobcheck.Subjects(p) {
				if w.Symbols.Equal(own, subject) != sym.No {
					return nil
				}
				isSpeltOtherwise = isSpeltOtherwise || w.Symbols.Equal(repositoryPart.ReplaceAllString(own, ""), subject[len(name[0]):]) != sym.No
			}
		}
	}
	if !isSpeltOtherwise {
		return []string{"no job that was read signs in as " + subject + ", so the error comes from another workflow, or from an older version of one"}
	}
	setting := "repository: " + name[1]
	if !repositoryIDs.MatchString(name[1]) {
		setting += ", immutableSubject: false"
	}
	return []string{"the error spells the repository " + name[1] + ", and the files were judged with another spelling, so the trust may have the wrong one; " +
		"to check that, put this in .idpath.yaml: github: {" + setting + "}"}
}

// Package explain leads from an error's text to its causes. What it knows of errors is the rules' own symptoms.
package explain

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/shell"
)

var clues = []struct {
	name    string
	pattern *lazy.Regexp
}{
	{"subject", lazy.Compile(`(system:serviceaccount:[\w.-]+:[\w.-]*\w|\brepo:[\w.@-]+/[\w.@-]+:[\w.@:/%+-]*\w)`)},
	{"issuer", lazy.Compile(`(?i)(?:issuer:? '|in your account for )(https://[\w./:-]*[\w/])`)},
	{"audience", lazy.Compile(`(?i)audience:? '([^']+)'`)},
	{"role", lazy.Compile(`(arn:aws[\w-]*:iam::\d{12}:role/[\w+=,.@/-]*\w)`)},
	{"client id", lazy.Compile(`(?i)(?:identifier '|appid=|client_?id[=: ]+'?)([0-9a-f-]{36})`)},
	{"path", lazy.Compile(`(?:open|file at|directory:) '?(/[\w./-]*\w)`)},
	{"pod", lazy.Compile(`for pod ([a-z0-9-]+/[a-z0-9.-]*\w)`)},
	{"variable", lazy.Compile(`setting of env var "(\w+)"`)},
	{"missing", lazy.Compile(`(?:configmap|secret) "([\w.-]+)" not found`)},
}

// Text lists the causes of the errors in a text, likeliest first. There are none if it holds no known error.
func Text(text string) *finding.Explanation {
	e := &finding.Explanation{Schema: finding.Schema, Causes: []finding.Cause{}, Facts: map[string]string{}, Denials: []finding.Denial{}, Notes: []string{}}
	if rule := catalog.Rule(strings.TrimSpace(text)); rule != nil {
		e.Causes = append(e.Causes, cause(rule, e.Facts))
		return e
	}
	lines := clean(text)
	text = oneLine(lines)
	for _, clue := range clues {
		if fact := findFact(text, clue.pattern); fact != "" {
			e.Facts[clue.name] = fact
		}
	}
	e.Text = text
	matches := catalog.Recognise(text)
	denials := denialsIn(text, matches)
	// A bare denial may be what is left of a refused sign-in.
	onlyBare := len(denials) > 0 && !slices.ContainsFunc(denials, isNamed)
	if onlyBare || len(denials) == 0 && !slices.ContainsFunc(matches, isTelling) {
		matches = once(append(catalog.RecogniseCut(lines), matches...))
		denials = denialsIn(text, matches)
	}
	describe(e, denials)
	for _, match := range withDenials(denials, matches) {
		c := cause(match.Rule, e.Facts)
		c.Symptom = match.Symptom
		e.Causes = append(e.Causes, c)
	}
	sortOutJobs(e)
	return e
}

// masked is what people put in place of a value before they share an error.
var masked = lazy.Compile(`(?i)redact|masked|hidden|[<\[{*…]|\.\.\.|xxxx|00000000-0000`)

// findFact returns the first value of a clue that has not been masked, in whole or from some point on.
func findFact(text string, clue *lazy.Regexp) string {
	for _, at := range clue.FindAllStringSubmatchIndex(text, -1) {
		word := text[at[2]:]
		if end := strings.IndexAny(word[at[3]-at[2]:], ` "',`); end >= 0 {
			word = word[:at[3]-at[2]+end]
		}
		if !masked.MatchString(word) {
			return text[at[2]:at[3]]
		}
	}
	return ""
}

func cause(rule *finding.Rule, facts map[string]string) finding.Cause {
	return finding.Cause{Rule: rule.ID, Link: rule.Link, Title: rule.Title, Explanation: rule.Doc, Test: test(rule, facts)}
}

// test is the command that shows whether a rule applies.
func test(rule *finding.Rule, facts map[string]string) string {
	chosen := "-w KIND/NAME -n NAMESPACE"
	if namespace, name, ok := strings.Cut(strings.TrimPrefix(facts["subject"], inventory.SubjectPrefix), ":"); ok && !strings.HasPrefix(facts["subject"], jobSubjectPrefix) {
		chosen = shell.Command("-w", "sa/"+name, "-n", namespace)
	} else if namespace, name, ok := strings.Cut(facts["pod"], "/"); ok {
		chosen = shell.Command("-w", "pod/"+name, "-n", namespace)
	}
	switch {
	case rule.Only == finding.AtRunTime || rule.Only == finding.InLogs && rule.Link == finding.Client:
		return finding.ProbeInPod
	case rule.InFiles:
		return "idpath check PATH"
	}
	return "idpath check --live " + chosen
}

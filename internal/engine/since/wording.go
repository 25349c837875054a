package since

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file says what a setting that no path stands for was, and is now, so that a reviewer can look for its other end.

// part is some text of a value, in which an interpolation may hold blanks and quotes.
const part = `(?:\$\{[^}]*\}|\{\{[^}]*\}\}|[^\s"',\\` + "`" + `])`

// A meaning is what one kind of setting does. Its pattern's group is the value.
type meaning struct {
	pattern *lazy.Regexp
	// lost and gained go before the old and the new value.
	lost, gained, advice string
}

var meanings = []meaning{
	{lazy.Compile(`((?:system:serviceaccount|\brepo):` + part + `+)`), "stops trusting", "trusts", "see that nothing still signs in with the old subject"},
	{lazy.Compile(`svc\.id\.goog\[((?:\$\{[^}]*\}|[^\]\s"'])+)\]`), "stops binding the account", "binds", "see that nothing still runs as the old account"},
	{
		lazy.Compile(`(?:role-arn|client-id|gcp-service-account|role_arn)["']?\s*[:=]\s*(\S.*)`),
		"stops giving an account the identity", "gives it", "see that the account needs no identity, or that its new one trusts it",
	},
	{lazy.Compile(`^\s*(\w+\s*=\s*\S.*)`), "drops", "sets", "see that the other end agrees with it"},
}

// longestValue keeps a message readable.
const longestValue = 160

// shownLine is a line as an excerpt would print it.
func (c *comparison) shownLine(s Side, at finding.Location) string {
	var known redact.Known
	for _, w := range slices.Concat(c.before.Worlds, c.after.Worlds) {
		known = append(known, w.Symbols)
	}
	file := redact.Read(at.File, s.Text(at.File), known)
	if at.Line < 1 || at.Line > file.Lines() {
		return ""
	}
	return strings.TrimSpace(file.Line(at.Line - 1).String())
}

// valuesIn lists a line's values, or none if any may not be printed.
func (m meaning) valuesIn(line string) (values []string) {
	for _, match := range m.pattern.FindAllStringSubmatch(line, -1) {
		if strings.Contains(match[1], sym.Hidden) || len(match[1]) > longestValue {
			return nil
		}
		values = append(values, strings.Join(strings.Fields(firstValue(match[1])), " "))
	}
	return values
}

// firstValue cuts off what follows a value on its line, and its quotes.
func firstValue(text string) string {
	depth := 0
	end := strings.IndexFunc(text+",", func(r rune) bool {
		if strings.ContainsRune("([{", r) {
			depth++
		} else if strings.ContainsRune(")]}", r) {
			depth--
		}
		return depth < 0 || depth == 0 && (r == ',' || r == '#')
	})
	if end >= 0 {
		text = text[:end]
	}
	return strings.Trim(text, ` "'\`)
}

// describe words the edits at one place. It reports false if their values do not tell what has changed.
func (c *comparison) describe(edits []*edit) (message, advice string, ok bool) {
	i := slices.IndexFunc(meanings, func(m meaning) bool { return m.pattern.MatchString(edits[0].was) })
	if i < 0 {
		return "", "", false
	}
	m := meanings[i]
	var was, now []string
	for _, e := range edits {
		was = append(was, m.valuesIn(c.shownLine(c.before, e.from))...)
		if e.now != "" {
			values := m.valuesIn(c.shownLine(c.after, e.at))
			if len(values) == 0 && m.pattern.MatchString(e.now) {
				return "", "", false
			}
			now = append(now, values...)
		}
	}
	lost, gained := without(was, now), without(now, was)
	if len(lost) == 0 {
		return "", "", false
	}
	message = "the change " + m.lost + " " + listed(lost)
	if len(gained) > 0 {
		message += ", and " + m.gained + " " + listed(gained) + " instead"
	}
	return message + "; idpath cannot follow this to its other end", m.advice, true
}

func without(values, others []string) (rest []string) {
	for _, v := range values {
		if !slices.Contains(others, v) && !slices.Contains(rest, v) {
			rest = append(rest, v)
		}
	}
	return rest
}

func listed(values []string) string {
	const most = 3
	if len(values) > most {
		return strings.Join(values[:most], ", ") + " and more"
	}
	return strings.Join(values, " and ")
}

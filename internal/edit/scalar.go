package edit

import (
	"regexp"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var (
	interpolation = lazy.Compile(`\$\{(?:[^{}]|\{[^{}]*\})*\}|\{\{.*?\}\}`)
	quotedText    = lazy.Compile(`"(?:` + interpolation.String() + `|\\.|[^"\\])*"|'[^']*'`)
	plainText     = lazy.Compile(`^(?:` + interpolation.String() + `|[^\s,\]}])+`)
	// needsNoEscape is what can stand inside any kind of quotes.
	needsNoEscape = lazy.Compile(`^[\w@+=:./*\[\]~<> -]*$`)
)

// scalarAround returns the extent of the scalar at an offset, with its quotes.
func (d *document) scalarAround(at int) (start, end int) {
	line := d.lineStart(at)
	for _, m := range quotedText.FindAllStringIndex(d.text[line:d.lineEnd(at)], -1) {
		if line+m[0] <= at && at < line+m[1] {
			return line + m[0], line + m[1]
		}
	}
	return at, at + len(plainText.FindString(d.text[at:d.lineEnd(at)]))
}

// replaceText changes a scalar of YAML, JSON or a template, or a string of HCL.
func (d *document) replaceText(at int, old string, value *inventory.Node) error {
	start, end := d.scalarAround(at)
	source := d.text[start:end]
	quoted := source != "" && (source[0] == '"' || source[0] == '\'')
	if quoted {
		// Its closing quote is on a later line, or nowhere.
		if len(source) < 2 || source[len(source)-1] != source[0] {
			return errNoPlace
		}
		source = source[1 : len(source)-1]
	}
	text, ok := retext(source, old, value.Text)
	switch {
	case value.Kind == inventory.Unknown:
		return ErrNotKnown
	case !ok:
		return errNoPlace
	case quoted:
		d.put(start+1, end-1, text)
	case interpolation.MatchString(text):
		d.put(start, end, text)
	default:
		d.put(start, end, yamlScalar(&inventory.Node{Kind: value.Kind, Text: text}))
	}
	return nil
}

// retext changes the source of a string so that what held old holds want. It keeps each interpolation that it can.
// The source may be only a part of the string, as a module's argument is.
func retext(source, old, want string) (string, bool) {
	var parts []string
	pattern, last := "", 0
	for _, m := range append(interpolation.FindAllStringIndex(source, -1), []int{len(source), len(source)}) {
		parts = append(parts, source[last:m[0]])
		pattern = pattern + "(" + regexp.QuoteMeta(source[last:m[0]]) + ")"
		last = m[1]
		if m[0] < m[1] {
			parts = append(parts, source[m[0]:m[1]])
			pattern += "(.*?)"
		}
	}
	front, back := sym.Shared(old, want)
	from, to := front, len(old)-back
	spans := regexp.MustCompile("(?s)^" + pattern + "$").FindStringSubmatchIndex(old)
	if i := strings.LastIndex(old[:min(len(old), from+len(source))], source); spans == nil && len(parts) == 1 && source != "" && i >= 0 && to <= i+len(source) {
		spans = []int{0, 0, i, i + len(source)}
	}
	if spans == nil || !needsNoEscape.MatchString(want[front:len(want)-back]) {
		return "", false
	}
	var before, after strings.Builder
	for i, part := range parts {
		switch start, end := spans[2*i+2], spans[2*i+3]; {
		case end <= from:
			before.WriteString(part)
		case start >= to:
			after.WriteString(part)
		default:
			before.WriteString(old[start:max(start, from)])
			after.WriteString(old[min(to, end):end])
		}
	}
	return before.String() + want[front:len(want)-back] + after.String(), true
}

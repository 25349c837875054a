package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Source returns a file that a finding points at.
type Source func(file string) *redact.File

// NewSource parses each file once. read returns a file's text in UTF-8, or nothing.
func NewSource(read func(file string) []byte, known redact.Known) Source {
	parsed := map[string]*redact.File{}
	return func(file string) *redact.File {
		if parsed[file] == nil {
			parsed[file] = redact.Read(file, read(file), known)
		}
		return parsed[file]
	}
}

// longestLine is the length past which only the marked text is shown, as for minified JSON.
const longestLine = 200

// An excerpt is a source line as it may be printed, in three parts.
type excerpt struct{ before, marked, after string }

func (e excerpt) String() string { return e.before + e.marked + e.after }

func excerptOf(source Source, f finding.Finding) excerpt {
	at := f.Location
	if at.File == "" || at.Source != "" {
		return excerpt{}
	}
	file := source(at.File)
	if at.Line < 1 || at.Line > file.Lines() {
		return excerpt{}
	}
	line := file.Line(at.Line - 1)
	text := strings.TrimRight(line.Text, " \t\r\n")
	start, end := advance(text, 0, at.Column-1), len(text)
	if at.Width > 0 {
		end = advance(text, start, at.Width)
	}
	// The marked value may stand under any key. If the finding itself quotes it, it is a name or a setting.
	for _, v := range file.Values() {
		if line.Start+start < v.End && v.Start < line.Start+end && !v.IsComment() && quotes(f, v.Text) {
			file.Reveal(v)
			line = file.Line(at.Line - 1)
			defer file.Conceal(v)
		}
	}
	shown := strings.TrimRight(line.String(), " \t\r\n")
	start = min(shifted(line, start, false), len(shown))
	end = min(shifted(line, end, true), len(shown))
	e := excerpt{shown[:start], shown[start:end], shown[end:]}
	switch {
	case utf8.RuneCountInString(shown) <= longestLine:
		return e
	case at.Width > 0:
		return excerpt{before: "... ", marked: e.marked}
	}
	return excerpt{}
}

// quotes reports whether a finding's own text holds a value, and not only as part of a longer word.
func quotes(f finding.Finding, value string) bool {
	text := " " + f.Message + " " + f.Symptom + " "
	if f.Mismatch != nil {
		text += f.Mismatch.Expected + " " + f.Mismatch.Actual + " "
	}
	return regexp.MustCompile(`[^\pL\pN]` + regexp.QuoteMeta(value) + `[^\pL\pN]`).MatchString(text)
}

// advance returns the offset that lies some characters after another.
func advance(text string, offset, characters int) int {
	for ; characters > 0 && offset < len(text); characters-- {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}

// shifted is where an offset lies once the line's hidden parts are covered. One inside such a part moves to its start or end.
func shifted(line redact.Line, offset int, toEnd bool) int {
	shift := 0
	for _, span := range line.Hidden {
		switch {
		case offset <= span.Start:
			return offset + shift
		case offset < span.End && toEnd:
			return span.Start + shift + len(span.Shown)
		case offset < span.End:
			return span.Start + shift
		}
		shift += len(span.Shown) - (span.End - span.Start)
	}
	return offset + shift
}

func (t *text) excerpt(f finding.Finding) {
	e := excerptOf(t.source, f)
	if e.String() == "" {
		return
	}
	number := strconv.Itoa(f.Location.Line)
	t.line("    %s %s", t.paint(dim, number+" │"), e.String())
	if e.marked != "" {
		indent, marks := utf8.RuneCountInString(Plain(e.before)), utf8.RuneCountInString(Plain(e.marked))
		t.line("    %s %s%s", t.paint(dim, strings.Repeat(" ", len(number))+" │"), strings.Repeat(" ", indent), t.paint(red, strings.Repeat("^", marks)))
	}
}

// mismatch shows two strings one above the other, and marks where they differ.
func (t *text) mismatch(m finding.Mismatch) {
	expected, actual := Plain(m.Expected), Plain(m.Actual)
	front, back := sym.Shared(expected, actual)
	for front > 0 && front < len(expected) && !utf8.RuneStart(expected[front]) {
		front--
	}
	width := max(utf8.RuneCountInString(expected[front:len(expected)-back]), utf8.RuneCountInString(actual[front:len(actual)-back]), 1)
	t.line("    expected: %s", expected)
	t.line("    actual:   %s", actual)
	t.line("              %s%s", strings.Repeat(" ", utf8.RuneCountInString(expected[:front])), t.paint(red, strings.Repeat("^", width)))
}

package eval

import (
	"bytes"
	"unicode"

	"github.com/idpath/idpath/internal/model/lazy"
)

var heredocStart = lazy.Compile(`<<-?([\pL\pN_-]+)$`)

// withoutProse blanks whole-line comments and plain descriptions of variables, and moves nothing.
// They are a sixth of real configuration, and HCL's scanner spends longest on them.
func withoutProse(text []byte) []byte {
	out := bytes.Clone(text)
	var heredoc []byte
	inVariable := false
	for line := range bytes.Lines(out) {
		trimmed := bytes.TrimSpace(line)
		var prose []byte
		switch {
		case heredoc != nil:
			if bytes.Equal(trimmed, heredoc) {
				heredoc = nil
			}
		case len(trimmed) == 0 || bytes.Contains(line, []byte("*/")):
		case trimmed[0] == '#' || bytes.HasPrefix(trimmed, []byte("//")):
			// To its very end: a no-break space, which TrimSpace takes off, is no space to HCL.
			prose = bytes.TrimRight(bytes.TrimLeftFunc(line, unicode.IsSpace), "\r\n")
		case bytes.Contains(line, []byte("<<")):
			inVariable = false
			if m := heredocStart.FindSubmatch(trimmed); m != nil {
				heredoc = m[1]
			}
		case line[0] > ' ' || !bytes.HasPrefix(trimmed, []byte("description ")):
			// Past a bracket, a description may be part of a value.
			opens := bytes.HasPrefix(line, []byte("variable ")) && bytes.HasSuffix(trimmed, []byte(`" {`))
			inVariable = opens || inVariable && !bytes.ContainsAny(line, "{}([")
		case inVariable:
			if _, value, ok := bytes.Cut(trimmed, []byte(`= "`)); ok && len(value) > 0 && bytes.IndexAny(value, `"\{`) == len(value)-1 && value[len(value)-1] == '"' {
				value[0], prose = '"', value[1:]
			}
		}
		for i := range prose {
			prose[i] = ' '
		}
	}
	return out
}

package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

const (
	// MaxValues bounds what is kept of one file. A value takes about 200 bytes.
	MaxValues = 4_000_000
	// maxMarks bounds the YAML that the library is given at once. It takes up to 2 KB for each mark, and cannot be stopped.
	maxMarks = 400_000
	// maxAliasNodes bounds what aliases may expand to in one document.
	maxAliasNodes = 200_000
)

// Marks counts the line ends and punctuation that can start a value. It is about how many the text can hold at most.
func Marks(text []byte) int {
	marks := 0
	for _, mark := range []string{"\n", ",", ":", "[", "{", "- ", "? "} {
		marks += bytes.Count(text, []byte(mark))
	}
	return marks
}

func (p *parser) tooLarge(at span, reason string) *Error {
	return &Error{Pos: at.in(p.file), Reason: reason, TooLarge: true}
}

// count notes one more value.
func (p *parser) count(at span) *Error {
	p.values++
	if p.values > MaxValues {
		p.full = true
		return p.tooLarge(at, fmt.Sprintf("it holds more than %d values", MaxValues))
	}
	return nil
}

// keeps reports whether an object that has just been read can matter. If not, its values no longer count.
// listKind is that of the list that holds it, and before the count of values when it began.
func (p *parser) keeps(object *inventory.Node, listKind string, before int) bool {
	if p.skip != nil && p.skip(object.String("apiVersion"), cmp.Or(object.String("kind"), strings.TrimSuffix(listKind, "List"))) {
		p.values = before
		return false
	}
	return true
}

var alias = lazy.Compile(`(^|[\s,\[])\*\w`)

func hasAlias(text []byte) bool {
	for line := range bytes.Lines(text) {
		// The pattern is slow, and few lines have a star.
		if bytes.IndexByte(line, '*') >= 0 && alias.Match(line) {
			return true
		}
	}
	return false
}

// CheckAliases refuses text whose aliases would exhaust a library that expands them with no limit.
func CheckAliases(t *sym.Table, text []byte) error {
	if !bytes.Contains(text, []byte("&")) || !hasAlias(text) {
		return nil
	}
	_, errs := Parse(t, "", text)
	if i := slices.IndexFunc(errs, func(e Error) bool { return e.TooLarge }); i >= 0 {
		return errs[i]
	}
	return nil
}

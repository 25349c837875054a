package files

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Encode undoes Decode for an edited text: it is saved as the original was, and each line that stays keeps its own end.
func Encode(original []byte, edited string) ([]byte, error) {
	codec := encoding.Nop
	if order, ok := utf16Order(original); ok {
		codec = unicode.UTF16(order, unicode.IgnoreBOM)
	} else if !utf8.Valid(original) {
		codec = charmap.Windows1252
	}
	raw, err := codec.NewDecoder().Bytes(original)
	if err != nil {
		return nil, err
	}
	lines, before, end := bytes.SplitAfter(raw, []byte("\n")), string(Decode(original)), "\n"
	if 2*bytes.Count(raw, []byte("\r\n")) >= len(lines) {
		end = "\r\n"
	}
	if len(lines) != strings.Count(before, "\n")+1 {
		return nil, errors.New("its lines end in a bare carriage return")
	}
	var out []byte
	kept := 0
	for _, change := range udiff.Lines(before, edited) {
		first := strings.Count(before[:change.Start], "\n")
		out = append(out, bytes.Join(lines[kept:first], nil)...)
		if kept = first + strings.Count(strings.TrimSuffix(before[change.Start:change.End], "\n"), "\n") + min(1, change.End-change.Start); first == 0 && bytes.HasPrefix(raw, bom) {
			out, lines[0] = append(out, bom...), lines[0][len(bom):]
		}
		out = append(out, strings.ReplaceAll(change.New, "\n", end)...)
	}
	return codec.NewEncoder().Bytes(append(out, bytes.Join(lines[kept:], nil)...))
}

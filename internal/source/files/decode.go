package files

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

var bom = []byte("\ufeff")

// Decode turns text as editors and PowerShell save it into UTF-8 with \n line ends. It is UTF-8 unless
// a byte-order mark says otherwise. Each stray byte becomes U+FFFD, so line and column numbers are unchanged.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what is malformed, and cannot fail
	text = runes.ReplaceIllFormed().Bytes(text)
	// Files joined with cat keep their marks, at the start of a line.
	if bytes.Contains(text, bom) {
		text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text
}

package files

import (
	"bytes"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"unicode/utf8"
)

// Decode turns text as editors and PowerShell save it into UTF-8 with \n line
// ends. Line and column numbers are unchanged.
func Decode(data []byte) []byte {
	if order, ok := utf16Order(data); ok {
		if text, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err == nil {
			data = text
		}
	} else if !utf8.Valid(data) {
		if text, err := charmap.Windows1252.NewDecoder().Bytes(bytes.TrimPrefix(data, bom)); err == nil {
			data = text
		}
	}
	// Files joined with cat keep their marks, at the start of a line.
	data = bytes.TrimPrefix(data, bom)
	if bytes.Contains(data, bom) {
		data = bytes.ReplaceAll(data, append([]byte("\n"), bom...), []byte("\n"))
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return data
}

var bom = []byte("\ufeff")

// utf16Order knows UTF-16 by its mark, or by the zero half of a first ASCII character.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

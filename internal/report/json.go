// Package report renders findings. It reads only them, and the source lines that they point at.
package report

import (
	"encoding/json"
	"io"
)

// JSON writes a report, or any other result, as indented JSON.
func JSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

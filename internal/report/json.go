// Package report renders findings. It reads only them, and the source lines that they point at.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
)

// JSON writes a report, or any other result, as indented JSON.
func JSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// Findings writes what JSON would, one path at a time, so that a large report is not held in memory twice more.
func Findings(w io.Writer, r *finding.Report) error {
	rest := *r
	rest.Paths = []finding.Path{}
	var frame bytes.Buffer
	if err := JSON(&frame, rest); err != nil {
		return err
	}
	head, tail, _ := strings.Cut(frame.String(), `"paths": [`)
	out, separator := bufio.NewWriter(w), "\n    "
	_, _ = out.WriteString(head + `"paths": [`) // Flush reports a failed write
	for i, p := range r.Paths {
		var text bytes.Buffer
		if err := JSON(&text, p); err != nil {
			return err
		}
		_, _ = out.WriteString(separator + strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n    "))
		separator = ",\n    "
		if i == len(r.Paths)-1 {
			tail = "\n  " + tail
		}
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
}

// Package edit changes YAML, JSON and HCL in place, touching only the bytes that it must.
package edit

import (
	"errors"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// An Edit is one change, at a place that an origin gave. Exactly one of its operations is set.
type Edit struct {
	At inventory.Pos

	// Merge is laid over the map or block that holds At, or the one Up levels above that. Maps merge, lists gain items, and Null removes.
	// In a list, the key #NAME is the item of that name. With Existing, its first key must be there already.
	Merge    *inventory.Node
	Up       int
	Existing bool
	// Beside, in HCL, lays Merge over the block or map that has this argument: the one that holds At, or whose key is at At.
	// In Merge, Same then stands for that argument's expression.
	Beside string
	// Nest adds a block at the end of the top-level block that holds At.
	Nest *inventory.Node
	// Drop removes the list item or nested block that holds At.
	Drop bool
	// Value replaces the scalar at At, which now gives Old.
	Value *inventory.Node
	Old   string
	// Pattern is replaced by With, where it first matches on the line from At on.
	Pattern *regexp.Regexp
	With    string
	// Loans fill in parts of With. The edit is not made unless one of them can be repeated.
	Loans []Loan
	// Add goes after the top-level block or document that holds At, or with no line at the end of the file, which may be new.
	Add string
	// Copy repeats the top-level block that holds At under this name, with Merge laid over the copy.
	Copy string
	// Remove deletes the top-level block or document that holds At.
	Remove bool
}

// Ways are alternatives. The edits of each are made together.
type Ways = [][]Edit

// Expression is a value that only HCL can hold.
func Expression(key, source string) *inventory.Node {
	return &inventory.Node{Kind: inventory.Unknown, Key: key, Text: source}
}

// asBlock, as the Text of a map, makes it a nested block in HCL.
const asBlock = "block"

// Block is a map that HCL writes as a nested block.
func Block(key string, items ...*inventory.Node) *inventory.Node {
	n := inventory.NewMap(key, nil, items...)
	n.Text = asBlock
	return n
}

var (
	errNoPlace = errors.New("the place is written in a way that cannot be edited safely")
	errOneJSON = errors.New("a document cannot be added to or taken from JSON")
	// ErrShared is the answer for a map that has an anchor.
	ErrShared = errors.New("the map has an anchor, so whatever else uses it would change too")
	// ErrNotKnown is the answer for a value that exists only after an apply, where only a literal can stand.
	ErrNotKnown = errors.New("the value is not known before an apply")
)

// A document is a file with a plan in the making. Every edit is placed in its text as it was at the start.
type document struct {
	*File
	table   *sym.Table
	splices Plan
}

func (d *document) put(start, end int, text string) {
	d.splices = append(d.splices, splice{start: start, end: end, text: text})
}

func (d *document) plan(e Edit) error {
	at := len(d.text)
	if line := max(e.At.Line, 1); line <= len(d.lines) {
		at = d.offset(d.lines[line-1], 1, e.At.Column)
	}
	switch {
	case IsJSON(d.name) && (e.Add != "" || e.Remove):
		return errOneJSON
	case e.Add != "" && e.At.Line == 0:
		d.add(len(d.text), e.Add)
		return nil
	case e.Pattern != nil:
		line := d.text[at:d.lineEnd(at)]
		m := e.Pattern.FindStringSubmatchIndex(line)
		if m == nil {
			return errNoPlace
		}
		text := string(e.Pattern.ExpandString(nil, e.With, line, m))
		// A pattern cannot tell a list's item from a map's value, so one that breaks the syntax is for another way of writing.
		if d.isHCL() && d.parseHCL() != nil && Open(d.name, d.text[:at+m[0]]+text+d.text[at+m[1]:]).parseHCL() == nil {
			return errNoPlace
		}
		d.put(at+m[0], at+m[1], text)
		return nil
	case d.isHCL():
		return d.planHCL(e, at)
	case e.Beside != "":
		return errNoPlace
	case e.Value != nil:
		return d.replaceText(at, e.Old, e.Value)
	}
	start, end := d.documentAround(at)
	switch {
	case e.Add != "":
		d.add(end, e.Add)
	case e.Remove:
		d.removeDocument(start, end)
	default:
		return d.planYAML(e, at, start, end)
	}
	return nil
}

// removeDocument takes one separator along. That is a splice of its own, since a neighbour's removal may take the same.
func (d *document) removeDocument(start, end int) {
	if strings.HasPrefix(d.text[start:], "---") {
		d.put(start, d.nextLine(start), "")
		start = d.nextLine(start)
	} else if end < len(d.text) {
		d.put(end, d.nextLine(end), "")
	}
	d.put(start, end, "")
}

// add puts a block or document at the start of a line, or at the end of the text.
func (d *document) add(at int, text string) {
	separator := "---\n"
	if d.isHCL() {
		separator = "\n"
		text = string(hclwrite.Format([]byte(text)))
	}
	d.splices = append(d.splices, splice{start: at, end: at, text: text, separator: separator})
}

func (d *document) insertLines(at int, lines string) {
	if at > 0 && d.text[at-1] != '\n' {
		lines = "\n" + strings.TrimSuffix(lines, "\n")
	}
	d.put(at, at, lines)
}

// offset finds a line and column, counted from the start of a line.
func (d *document) offset(at, line, column int) int {
	for range line - 1 {
		at = d.nextLine(at)
	}
	for i := range d.text[at:] {
		column--
		if column <= 0 || d.text[at+i] == '\n' {
			return at + i
		}
	}
	return len(d.text)
}

func (d *document) lineStart(at int) int { return strings.LastIndex(d.text[:at], "\n") + 1 }

func (d *document) lineEnd(at int) int {
	line, _, _ := strings.Cut(d.text[at:], "\n")
	return at + len(line)
}

func (d *document) nextLine(at int) int { return min(d.lineEnd(at)+1, len(d.text)) }

func (d *document) indentAt(at int) string {
	line := d.text[d.lineStart(at):d.lineEnd(at)]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (d *document) startsLine(at int) bool {
	return strings.TrimSpace(d.text[d.lineStart(at):at]) == ""
}

func indent(text, by string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString(by)
		}
		out.WriteString(line)
	}
	return out.String()
}

// withoutRemovals is what is left of a value where there is nothing to remove from, or nil.
func withoutRemovals(n *inventory.Node) *inventory.Node {
	if n.Kind == inventory.Null {
		return nil
	}
	out := *n
	out.Items = nil
	for _, item := range n.Items {
		if kept := withoutRemovals(item); kept != nil {
			out.Items = append(out.Items, kept)
		}
	}
	if len(n.Items) > 0 && len(out.Items) == 0 {
		return nil
	}
	// Items that are chosen by name make a list.
	if len(out.Items) > 0 && strings.HasPrefix(out.Items[0].Key, "#") {
		out.Kind = inventory.List
		for i, item := range out.Items {
			out.Items[i] = inventory.NewMap("", nil, inventory.Text(item.Key[1:], nil).Node("name")).Merge(item.Under(""))
		}
	}
	return &out
}

package redact

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/idpath/idpath/internal/model/lazy"
)

// A yamlReader marks the keys and values of YAML or JSON.
type yamlReader struct {
	*File
	// clean is the text that is parsed. Its offsets are the file's.
	clean []byte
	// variables is set when the keys at the top are those of Terraform's variables.
	variables bool
	// interpolated is set inside HCL, whose reader has judged the computed parts.
	interpolated bool
}

var secretKind = lazy.Compile(`\bkind["']?:\s*["']?Secret\b`)

// stream reads each document of a range. One that does not parse is read line by line.
func (r yamlReader) stream(start, end int, at place) {
	for start < end {
		stop := end
		if i := bytes.Index(r.clean[start:end], []byte("\n---")); i >= 0 {
			stop = start + i + 1
		}
		if d := r.parse(start, stop); d != nil {
			d.read(at)
		} else {
			r.lines(start, stop, at)
		}
		start = stop
	}
}

// lines has each line of a range read alone, if it is ever asked for.
func (r yamlReader) lines(start, end int, at place) {
	// What a line belongs to is not known, so a key is trusted no more than a variable's name.
	at.key = "env"
	at.secret = at.secret || secretKind.Match(r.clean[start:end])
	r.unparsed = append(r.unparsed, func(from, to int) {
		if from < start || end < to {
			return
		}
		if d := r.parse(from, from+len(bytes.TrimRight(r.clean[from:to], ", \r\n"))); d != nil && d.isCollection() {
			d.read(at)
		}
	})
}

// documentWords are the last words of the keys that take a document as a string.
var documentWords = setOf("value patch merge body manifest object policy")

// documentSign matches a field that only a manifest, a policy or a JSON patch has.
var documentSign = lazy.Compile(`\b(apiVersion|Statement|op)"?\s*:`)

// embedded reads a string as a document, and reports whether it is one.
// Any lines with colons parse as a map, so its key or its fields must say that it is.
func (r yamlReader) embedded(start, end int, at place) bool {
	if at.secret || at.variable || !documentWords[lastWord(at.key)] && !documentSign.Match(r.clean[start:end]) {
		return false
	}
	if bytes.Contains(r.clean[start:end], []byte("\n---")) {
		r.stream(start, end, place{})
		return true
	}
	d := r.parse(start, end)
	if d == nil || !d.isCollection() {
		return false
	}
	d.read(place{})
	return true
}

// A document is a parsed range of a file.
type document struct {
	yamlReader
	root yaml.Node
	end  int
	// line and column are those of offset. Nodes are met in order, so it only moves on.
	line, column, offset int
	// done is the offset up to which comments have been marked.
	done int
	// anchored holds the range of each scalar that has an anchor.
	anchored map[*yaml.Node][2]int
}

// largestDocument bounds the library's memory, which may be some hundred times the size of its text.
const largestDocument = 1 << 20

// parse returns nil if the range is not YAML, or is too large.
func (r yamlReader) parse(start, end int) *document {
	if end-start > largestDocument {
		return nil
	}
	if bytes.HasPrefix(r.clean[start:end], []byte("\ufeff")) {
		start += len("\ufeff")
	}
	text := r.clean[start:end]
	if trimmed := bytes.TrimSpace(text); bytes.HasPrefix(trimmed, []byte("{")) || bytes.HasPrefix(trimmed, []byte("[")) {
		// YAML refuses JSON's tabs and some of its escapes.
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\t"), []byte(" ")), []byte(`\u`), []byte(`\n`))
	}
	d := &document{yamlReader: r, end: end, line: 1, column: 1, offset: start, done: start, anchored: map[*yaml.Node][2]int{}}
	if yaml.NewDecoder(bytes.NewReader(text)).Decode(&d.root) != nil {
		return nil
	}
	return d
}

func (d *document) isCollection() bool {
	return len(d.root.Content) == 1 && (d.root.Content[0].Kind == yaml.MappingNode || d.root.Content[0].Kind == yaml.SequenceNode)
}

func (d *document) read(at place) {
	for _, n := range d.root.Content {
		d.node(n, at, false)
	}
	d.between(d.end)
}

// locate returns the offset at which a node starts.
func (d *document) locate(n *yaml.Node) int {
	for d.offset < d.end && (d.line < n.Line || d.line == n.Line && d.column < n.Column) {
		r, size := utf8.DecodeRune(d.clean[d.offset:])
		d.offset += size
		d.column++
		if r == '\n' {
			d.line++
			d.column = 1
		}
	}
	return d.offset
}

var comment = lazy.Compile(`(?:^|\s)(#.*)`)

// between marks the comments that lie between the last scalar and an offset.
func (d *document) between(end int) {
	if end > d.done && bytes.IndexByte(d.clean[d.done:end], '#') >= 0 {
		for _, m := range comment.FindAllSubmatchIndex(d.clean[d.done:end], -1) {
			d.comment(d.done+m[2], d.done+m[3])
		}
	}
	d.done = max(d.done, end)
}

var properties = lazy.Compile(`^(?:(?:&[\w.-]+|!![a-z]+)\s+)+`)

// begin moves to a node, past its anchor and tag.
func (d *document) begin(n *yaml.Node) int {
	start := d.locate(n)
	d.between(start)
	// An unquoted password that starts with & or ! parses as the anchor or tag of nothing.
	if (n.Anchor != "" || n.Style&yaml.TaggedStyle != 0) && (n.Value != "" || len(n.Content) > 0) {
		length := len(properties.Find(d.clean[start:d.end]))
		d.show(start, start+length)
		start += length
	}
	return start
}

func (d *document) node(n *yaml.Node, at place, flow bool) {
	start := d.begin(n)
	flow = flow || n.Style&yaml.FlowStyle != 0
	switch n.Kind {
	case yaml.AliasNode:
		d.judgeKey(start, min(start+len("*")+len(n.Value), d.end))
		// The value stands here too.
		if r, ok := d.anchored[n.Alias]; ok && !at.shows(n.Alias.Value) {
			d.mark(r[0], r[1], hidden)
		}
	case yaml.SequenceNode:
		for _, item := range n.Content {
			d.node(item, at, flow)
		}
	case yaml.MappingNode:
		d.mapping(n, at, flow)
	case yaml.ScalarNode:
		d.scalar(n, start, at)
	}
}

func (d *document) mapping(n *yaml.Node, at place, flow bool) {
	fields := make(map[string]string, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		fields[pair[0].Value] = pair[1].Value
	}
	sibling := func(key string) string { return fields[key] }
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Kind != yaml.ScalarNode {
			continue
		}
		start, end := d.extent(key, d.begin(key))
		// In {password: a,b} the rest of the password parses as a key with no value.
		if flow && value.Kind == yaml.ScalarNode && value.Value == "" && value.Style == 0 {
			d.mark(start, end, hidden)
		} else {
			d.judgeKey(start, end)
		}
		inner := at.entry(key.Value, sibling)
		isVariable := d.variables && n == d.root.Content[0] || at.parent == "variable"
		if isVariable && d.known.isSecretVariable(key.Value) || key.Value == "default" && fields["sensitive"] == "true" {
			inner = place{secret: true}
		}
		d.node(value, inner, flow)
	}
}

var blockHeader = lazy.Compile(`^[|>][-+\d]*`)

func (d *document) scalar(n *yaml.Node, start int, at place) {
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		d.block(start, at)
		return
	}
	start, end := d.extent(n, start)
	if n.Anchor != "" {
		d.anchored[n] = [2]int{start, end}
	}
	if d.judge(start, end, at) && !d.interpolated && slices.Contains(d.computed[start:end], true) {
		d.judgeLiterals(start, end, at)
	}
}

// extent returns the range of a plain or quoted scalar's text, and moves past it.
func (d *document) extent(n *yaml.Node, start int) (int, int) {
	end := start
	switch text := d.clean[:d.end]; {
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && start < d.end && (text[start] == '"' || text[start] == '\''):
		quote := text[start]
		start++
		for end = start; end < d.end; end++ {
			if quote == '"' && text[end] == '\\' || quote == '\'' && bytes.HasPrefix(text[end:], []byte("''")) {
				end++
			} else if text[end] == quote {
				break
			}
		}
		end = min(end, d.end)
	default:
		// A plain scalar is written as it is, but for the space between its words.
		for word := range strings.FieldsSeq(n.Value) {
			rest := bytes.TrimLeft(text[end:], " \t\r\n")
			if !bytes.HasPrefix(rest, []byte(word)) {
				break
			}
			end = d.end - len(rest) + len(word)
		}
	}
	d.done = max(d.done, end)
	return start, end
}

// block reads a block scalar, whose lines are those that are indented as far as its first.
func (d *document) block(start int, at place) {
	header := start + len(blockHeader.Find(d.clean[start:d.end]))
	d.show(start, header)
	first := d.end
	if i := bytes.IndexByte(d.clean[header:d.end], '\n'); i >= 0 {
		first = header + i + 1
	}
	d.between(first)
	own := d.clean[bytes.LastIndexByte(d.clean[:start], '\n')+1 : start]
	least, end := len(own)-len(bytes.TrimLeft(own, " "))+1, first
	known := false
	for line := range bytes.Lines(d.clean[first:d.end]) {
		if len(bytes.TrimSpace(line)) > 0 {
			indent := len(line) - len(bytes.TrimLeft(line, " "))
			if indent < least {
				break
			}
			if !known {
				least, known = indent, true
			}
		}
		end += len(line)
	}
	d.done = end
	d.multiline(first, end, at)
}

// multiline judges a string of several lines: as a document if it is one, and else as one value.
func (r yamlReader) multiline(start, end int, at place) {
	if r.embedded(start, end, at) {
		return
	}
	body := r.text[start:end]
	start += len(body) - len(strings.TrimLeft(body, " \t\r\n"))
	r.judge(start, start+len(strings.TrimSpace(body)), at)
}

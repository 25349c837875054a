package edit

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A region is YAML within a file: a document, a block scalar or a heredoc.
type region struct {
	*document
	start, end int
}

func (d *document) documentAround(at int) (start, end int) {
	if start, end, ok := d.jsonAround(at); ok {
		return start, end
	}
	separates := func(line int) bool { return strings.HasPrefix(d.text[line:], "---") }
	for start = d.lineStart(at); start > 0 && !separates(start); {
		start = d.lineStart(start - 1)
	}
	for end = d.nextLine(at); end < len(d.text) && !separates(end); {
		end = d.nextLine(end)
	}
	return start, end
}

// jsonAround finds the value that holds an offset, in a stream of JSON values.
func (d *document) jsonAround(at int) (start, end int, ok bool) {
	if !strings.HasPrefix(d.text, "{") {
		return 0, 0, false
	}
	for stream := json.NewDecoder(strings.NewReader(d.text)); end <= at; end = int(stream.InputOffset()) {
		start = len(d.text) - len(strings.TrimLeft(d.text[end:], " \t\n"))
		if stream.Decode(&json.RawMessage{}) != nil {
			return 0, 0, false
		}
	}
	return start, end, true
}

func (r region) at(y *yaml.Node) int { return r.offset(r.start, y.Line, y.Column) }

var templateExpression = lazy.Compile(`\$\{[^{}\n]*\}`)

// asYAML lets a template be parsed, and keeps every offset. Its directives become comments, and its expressions lose their quotes.
func asYAML(text string) string {
	text = templateExpression.ReplaceAllStringFunc(text, func(expression string) string { return strings.ReplaceAll(expression, `"`, "_") })
	return strings.ReplaceAll(text, "%{", "#{")
}

// parse returns nil for a region that holds nothing.
func (r region) parse() (*yaml.Node, error) {
	// The parser counts these as line ends, so its lines would not be ours.
	if strings.ContainsAny(r.text[r.start:r.end], "\u0085\u2028\u2029") {
		return nil, errNoPlace
	}
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(asYAML(r.text[r.start:r.end])), &doc); err != nil {
		return nil, errNoPlace
	}
	if len(doc.Content) == 0 {
		return nil, nil
	}
	return doc.Content[0], nil
}

func (d *document) planYAML(e Edit, at, start, end int) error {
	r := region{d, start, end}
	y, err := r.parse()
	if err != nil || y == nil {
		return r.mergeTop(e.Merge)
	}
	// chain leads from the top to what is at the offset.
	chain := []*yaml.Node{y}
	for len(y.Content) > 0 {
		i := 0
		for i+1 < len(y.Content) && r.at(y.Content[i]) <= at && r.at(y.Content[i+1]) <= at {
			i++
		}
		y = y.Content[i]
		chain = append(chain, y)
	}
	if y.Style&yaml.LiteralStyle != 0 && at >= r.nextLine(r.at(y)) {
		inner := r.inside(y)
		return d.planYAML(e, at, inner.start, inner.end)
	}
	for i, y := range slices.Backward(chain) {
		if y.Kind != yaml.MappingNode {
			continue
		}
		e.Up--
		switch {
		case e.Up >= 0:
		case e.Drop && i > 0 && chain[i-1].Kind == yaml.SequenceNode:
			return r.remove(chain[i-1], slices.Index(chain[i-1].Content, y))
		case e.Merge == nil || e.Copy != "" || e.Existing && find(y, e.Merge.Items[0].Key) < 0:
			return errNoPlace
		default:
			return r.merge(y, e.Merge)
		}
	}
	return errNoPlace
}

func (r region) mergeTop(tree *inventory.Node) error {
	y, err := r.parse()
	switch {
	case err != nil || tree == nil:
		return errNoPlace
	case y != nil && y.Kind == yaml.MappingNode:
		return r.merge(y, tree)
	}
	if added := withoutRemovals(tree); added != nil {
		r.insertLines(r.end, indent(YAML(added), r.indentAt(r.start)))
	}
	return nil
}

// inside is the text of a block scalar.
func (r region) inside(y *yaml.Node) region {
	return region{r.document, r.nextLine(r.at(y)), r.extent(r.at(y), len(r.indentAt(r.at(y))), false)}
}

// extent is the end of the last line of what starts at an offset in a column. A key's list may stand in its column.
func (r region) extent(at, column int, isKey bool) (end int) {
	end = r.nextLine(at)
	for line := end; line < r.end; line = r.nextLine(line) {
		text, depth := strings.TrimSpace(r.text[line:r.lineEnd(line)]), len(r.indentAt(line))
		switch {
		case text == "" || text[0] == '#' && depth <= column:
		case depth > column || isKey && depth == column && strings.HasPrefix(text+" ", "- "):
			end = r.nextLine(line)
		default:
			return end
		}
	}
	return end
}

// find returns the index of a key in a map, or of the item #NAME in a list.
func find(y *yaml.Node, key string) int {
	for i, child := range y.Content {
		if y.Kind == yaml.MappingNode && i%2 == 0 && child.Value == key {
			return i
		}
		if name := find(child, "name"); y.Kind == yaml.SequenceNode && name >= 0 && "#"+child.Content[name+1].Value == key {
			return i
		}
	}
	return -1
}

// merge lays a tree over a map or list.
func (r region) merge(y *yaml.Node, tree *inventory.Node) error {
	if y.Anchor != "" {
		return ErrShared
	}
	fresh := &inventory.Node{Kind: tree.Kind}
	var gone []int
	for _, item := range tree.Items {
		var err error
		switch i := find(y, item.Key); {
		case i < 0 || tree.Kind == inventory.List:
			fresh.Items = append(fresh.Items, item)
		case item.Kind == inventory.Null:
			gone = append(gone, i)
		case y.Kind == yaml.SequenceNode:
			err = r.merge(y.Content[i], item)
		default:
			err = r.mergeValue(y, i, item)
		}
		if err != nil {
			return err
		}
	}
	fresh = withoutRemovals(fresh)
	if fresh != nil && len(fresh.Items) > 0 {
		if err := r.extend(y, fresh); err != nil {
			return err
		}
	}
	for _, i := range gone {
		if err := r.remove(y, i); err != nil {
			return err
		}
	}
	return nil
}

func (r region) mergeValue(parent *yaml.Node, i int, value *inventory.Node) error {
	key, y := parent.Content[i], parent.Content[i+1]
	start, end := r.scalarAround(r.at(y))
	below := strings.Repeat(" ", key.Column+1)
	empty := y.ShortTag() == "!!null" || y.Style&yaml.FlowStyle != 0 && len(y.Content) == 0
	isCollection := y.Kind == yaml.MappingNode || y.Kind == yaml.SequenceNode
	// Nothing is there to remove from.
	if empty || !isCollection && y.Style&yaml.LiteralStyle == 0 {
		value = withoutRemovals(value)
		if value == nil {
			return nil
		}
	}
	switch nested := value.Kind == inventory.Map || value.Kind == inventory.List; {
	case !nested && y.Kind == yaml.ScalarNode && y.Value == "" && y.Style == 0:
		r.put(r.at(y), r.at(y), " "+yamlScalar(value))
	case !nested && y.Kind == yaml.ScalarNode && y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0:
		r.put(start, end, r.inline(value))
	case !nested:
		return errNoPlace
	case parent.Style&yaml.FlowStyle == 0 && y.Line == key.Line && (empty || y.Kind == yaml.AliasNode && value.Kind == inventory.Map):
		text, colon := YAML(value), r.at(key)+strings.LastIndex(r.text[r.at(key):r.at(y)], ":")+1
		switch {
		case y.Kind == yaml.AliasNode:
			text = "<<: *" + y.Value + "\n" + text
		case y.Kind != yaml.ScalarNode:
			end = r.closer(r.at(y)) + 1
		case y.Value != "":
			end = r.at(y) + len(y.Value)
		default:
			end = colon
		}
		r.put(colon, end, "")
		r.insertLines(r.nextLine(r.at(key)), indent(text, below))
	case y.Style&yaml.LiteralStyle != 0:
		return r.inside(y).mergeTop(value)
	case y.Kind == yaml.ScalarNode && value.Kind == inventory.List && !empty:
		r.put(start, end, "["+r.text[start:end]+", "+r.inline(value)[1:])
	case isCollection:
		return r.merge(y, value)
	default:
		return errNoPlace
	}
	return nil
}

// extend adds entries at the end of a map or list.
func (r region) extend(y *yaml.Node, fresh *inventory.Node) error {
	if (y.Kind == yaml.MappingNode) != (fresh.Kind == inventory.Map) {
		return errNoPlace
	}
	if y.Style&yaml.FlowStyle == 0 {
		last := y.Content[len(y.Content)-1]
		if y.Kind == yaml.MappingNode {
			last = y.Content[len(y.Content)-2]
		}
		column := y.Column - 1
		at := r.extent(r.at(last), column, y.Kind == yaml.MappingNode)
		// A line end after a block scalar would become a part of its value.
		if r.text[at-1] != '\n' && endsInBlockScalar(y) && y.Kind == yaml.MappingNode && r.startsLine(r.at(last)) {
			at = r.lineStart(r.at(last))
		}
		r.insertLines(at, indent(YAML(fresh), strings.Repeat(" ", column)))
		return nil
	}
	text, at := r.inline(fresh), r.lastValueEnd(y, r.closer(r.at(y)))
	text = text[1 : len(text)-1]
	if comment := commented.FindString(r.text[at:r.lineEnd(at)]); comment != "" && len(y.Content) > 0 {
		// The comment stays with the entry that it is about.
		below := "\n" + strings.Repeat(" ", y.Content[0].Column-1) + text
		r.put(at, at+len(comment), ","+strings.TrimPrefix(comment, ",")+below)
		return nil
	}
	if len(y.Content) > 0 && r.startsLine(r.at(y.Content[0])) {
		text = ",\n" + r.indentAt(r.at(y.Content[0])) + text
	} else if len(y.Content) > 0 {
		text = ", " + text
	}
	r.put(at, at, text)
	return nil
}

func endsInBlockScalar(y *yaml.Node) bool {
	for len(y.Content) > 0 {
		y = y.Content[len(y.Content)-1]
	}
	return y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
}

// lastValueEnd is where the last text before an offset in a flow map or list ends, commas and comments aside.
func (r region) lastValueEnd(y *yaml.Node, before int) int {
	start := r.at(y)
	blanked := brackets.ReplaceAllStringFunc(r.text[start:before], func(text string) string {
		if strings.HasPrefix(text[1:], "#") && text[0] <= ' ' {
			return strings.Repeat(" ", len(text))
		}
		return text
	})
	return start + len(strings.TrimRight(blanked, " \t\n,"))
}

var commented = lazy.Compile(`^,?[ \t]+#.*`)

var brackets = lazy.Compile(quotedText.String() + `|\s#.*|[\[\]{}]`)

// closer finds the bracket that closes the one at an offset.
func (r region) closer(at int) int {
	depth := 0
	for _, m := range brackets.FindAllStringIndex(asYAML(r.text[at:r.end]), -1) {
		depth += strings.Count("[{", r.text[at+m[0]:at+m[1]]) - strings.Count("]}", r.text[at+m[0]:at+m[1]])
		if depth == 0 {
			return at + m[0]
		}
	}
	return r.end - 1
}

// remove deletes the entry whose key, or the item, has this index.
func (r region) remove(y *yaml.Node, i int) error {
	at, step := r.at(y.Content[i]), 1
	if y.Kind == yaml.MappingNode {
		step = 2
	}
	hasNext := i+step < len(y.Content)
	switch {
	case y.Style&yaml.FlowStyle != 0 && hasNext, step == 2 && !r.startsLine(at) && hasNext:
		r.put(at, r.at(y.Content[i+step]), "")
	case y.Style&yaml.FlowStyle != 0:
		start := r.lastValueEnd(y, at)
		if strings.Contains(r.text[start:at], "#") {
			start = at // a comment on the entry before stays, and so does its comma
		}
		r.put(start, r.lastValueEnd(y, r.closer(r.at(y))), "")
	case step == 2 && !r.startsLine(at):
		return errNoPlace
	default:
		start, end := r.lineStart(at), r.extent(at, y.Column-1, step == 2)
		// A key with nothing left under it goes too, unless something is being added there.
		if len(y.Content) == step && !slices.ContainsFunc(r.splices, func(s splice) bool { return s.start == end }) {
			r.removeEmptied(start, end)
			return nil
		}
		r.put(start, end, "")
	}
	return nil
}

// removeEmptied deletes the lines that are all of a key's value, and each key above that is then empty.
// One that cannot go gets {}, since Helm takes null to delete a chart's defaults.
func (r region) removeEmptied(start, end int) {
	for start > r.start {
		depth := len(r.indentAt(start))
		above := r.lineStart(start - 1)
		for above > r.start && isRemark(r.text[above:r.lineEnd(above)]) {
			above = r.lineStart(above - 1)
		}
		key := emptyKey.FindString(r.text[above:r.lineEnd(above)])
		isList := strings.HasPrefix(r.text[start+depth:], "- ")
		column := len(r.indentAt(above))
		holdsOnlyThis := key != "" && isRemark(r.text[above+len(key):r.lineEnd(above)]) && (column < depth || isList && column == depth)
		if !holdsOnlyThis || r.extent(above, column, true) > end {
			break
		}
		if strings.TrimSpace(r.text[above+len(key):start]) != "" || strings.HasPrefix(key[column:], "- ") {
			empty := " {}"
			if isList {
				empty = " []"
			}
			r.put(above+len(key), above+len(key), empty)
			break
		}
		start = above
	}
	r.put(start, end, "")
}

func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

var emptyKey = lazy.Compile(`^ *(- )?["']?[\w./-]+["']?:`)

package manifest

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// Search finds a value in the source of a template, which cannot be parsed. It
// follows the keys of path for as far as it finds them, then looks for text.
// exact reports that it found the text, or the last key when text is empty.
func Search(source string, from int, path []string, text string) (offset, width int, exact bool) {
	offset = -1
	for _, key := range path {
		if key == "" {
			continue
		}
		i := indexOfKey(source[from:], key)
		exact = i >= 0
		if exact {
			offset = from + i
			width = len(key)
			from = offset + width
		}
	}
	if text == "" {
		return offset, width, exact
	}
	rest := source[from:]
	// Under a key that was found, only its own line can hold the value, unless a list follows.
	if exact && !slices.Contains(path, "") {
		rest, _, _ = strings.Cut(rest, "\n")
	}
	if i := strings.Index(rest, text); i >= 0 {
		return from + i, utf8.RuneCountInString(text), true
	}
	return offset, width, false
}

// indexOfKey finds a word where it is given a value, as a key of YAML, JSON or HCL. It returns -1 if there is none.
func indexOfKey(text, key string) int {
	for from := 0; ; {
		i := strings.Index(text[from:], key)
		if i < 0 {
			return -1
		}
		i += from
		starts := i == 0 || strings.IndexByte(" \t\n\f\r\"'{,", text[i-1]) >= 0
		if starts && afterKey.MatchString(text[i+len(key):]) {
			return i
		}
		from = i + 1
	}
}

var afterKey = lazy.Compile(`^["']?\s*[:=]`)

// PosAt is the position of a byte offset in a file's text.
func PosAt(file, source string, offset, width int) inventory.Pos {
	before := source[:offset]
	return inventory.Pos{
		File: file, Width: width,
		Line:   strings.Count(before, "\n") + 1,
		Column: utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1,
	}
}

// Setter returns the node that most likely gave a rendered scalar its value:
// in the last input that has one, a scalar with the same text under the same
// key or, if the text is telling enough, under any key.
func Setter(inputs []*inventory.Node, key, text string) *inventory.Node {
	telling := len(text) > len("false")
	for _, anyKey := range []bool{false, true} {
		for _, input := range slices.Backward(inputs) {
			if found := scalarIn(input, key, text, anyKey && telling); found != nil {
				return found
			}
		}
	}
	return nil
}

func scalarIn(n *inventory.Node, key, text string, anyKey bool) *inventory.Node {
	if n == nil || n.Kind != inventory.Map && n.Kind != inventory.List && n.Text == text && (n.Key == key || anyKey) {
		return n
	}
	for _, item := range n.Items {
		if found := scalarIn(item, key, text, anyKey); found != nil {
			return found
		}
	}
	return nil
}

// Reorigin gives each part of a rendered document an origin that is worked out when it is needed.
func Reorigin(doc *inventory.Node, find func(path []string, n *inventory.Node) inventory.Trail) {
	var below func(parent *rendered, n *inventory.Node)
	below = func(parent *rendered, n *inventory.Node) {
		here := &rendered{parent, n, find}
		n.Origin = here
		for _, item := range n.Items {
			below(here, item)
		}
	}
	below(nil, doc)
}

type rendered struct {
	parent *rendered
	node   *inventory.Node
	find   func([]string, *inventory.Node) inventory.Trail
}

func (r *rendered) Trail() inventory.Trail {
	var path []string
	for at := r; at.parent != nil; at = at.parent {
		path = append(path, at.node.Key)
	}
	slices.Reverse(path)
	return r.find(path, r.node)
}

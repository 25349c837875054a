package inventory

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/model/sym"
)

// A Value is a string that may hold symbols, with where it came from.
// The zero Value is absent.
type Value struct {
	Text   string
	Set    sym.Tri // whether it is there at all
	Origin Origin  // for an absent value, the place where it would go
}

// Text makes a present Value.
func Text(s string, o Origin) Value { return Value{s, sym.Yes, o} }

// Or returns v, or the default when v is absent or empty.
func (v Value) Or(fallback string) Value {
	if v.Text == "" {
		return Text(fallback, v.Origin)
	}
	return v
}

// Else returns v, or other when v is absent or empty.
func (v Value) Else(other Value) Value {
	if v.Text == "" && (other.Set != sym.No || v.Origin == nil) {
		return other
	}
	return v
}

// Bool reads v as a switch, with the default for an absent or empty one.
func (v Value) Bool(fallback sym.Tri) sym.Tri {
	switch strings.ToLower(v.Text) {
	case "":
		return fallback
	case "true", "t", "1":
		return sym.Yes
	case "false", "f", "0":
		return sym.No
	}
	return sym.Maybe
}

// Kind is the type of a Node.
type Kind uint8

// The kinds of Node. Unknown may be anything, or absent.
const (
	Absent Kind = iota
	Null
	String
	Bool
	Number
	Map
	List
	Unknown
)

// A Node is parsed YAML, JSON or HCL data in which every part keeps its origin.
// A nil *Node is absent, and so lookups chain.
type Node struct {
	Kind   Kind
	Text   string // of a scalar or an Unknown
	Key    string // under which its parent map holds it
	Items  []*Node
	Origin Origin
	// Open, when not empty, is a symbol for further entries of a map or list.
	Open string
}

// Get follows keys down through maps. Of duplicate keys the last wins.
// The result is never nil, and an absent one has its nearest parent's origin.
func (n *Node) Get(keys ...string) *Node {
	if n == nil {
		return &Node{}
	}
	for _, key := range keys {
		n = n.child(key)
	}
	return n
}

func (n *Node) child(key string) *Node {
	if item := n.entry(key); item != nil {
		return item
	}
	if rest := n.Rest(); rest != "" {
		return &Node{Kind: Unknown, Key: key, Text: strings.TrimSuffix(rest, sym.Anything) + sym.Anything, Origin: n.Origin}
	}
	return &Node{Key: key, Origin: n.Origin}
}

// entry returns what a map surely holds under a key, or nil.
func (n *Node) entry(key string) *Node {
	if n.Kind == Map {
		for _, item := range slices.Backward(n.Items) {
			if item.Key == key {
				return item
			}
		}
	}
	return nil
}

// Rest is a symbol for what n may hold beyond its Items, or "". Text where a
// collection belongs is a symbol or a placeholder for all of it.
func (n *Node) Rest() string {
	switch {
	case n == nil:
		return ""
	case n.Kind == String || n.Kind == Unknown:
		return n.Text
	}
	return n.Open
}

// Present reports whether n is there and not null.
func (n *Node) Present() sym.Tri {
	switch {
	case n == nil || n.Kind == Absent || n.Kind == Null:
		return sym.No
	case n.Kind == Unknown:
		return sym.Maybe
	}
	return sym.Yes
}

// Value reads the scalar at keys.
func (n *Node) Value(keys ...string) Value {
	n = n.Get(keys...)
	return Value{n.Text, n.Present(), n.Origin}
}

// String reads the text of the scalar at keys.
func (n *Node) String(keys ...string) string {
	// Most keys that are asked for are absent, and this makes no node for them.
	for n != nil && len(keys) > 0 && n.Rest() == "" {
		n, keys = n.entry(keys[0]), keys[1:]
	}
	if n == nil {
		return ""
	}
	return n.Get(keys...).Text
}

// Each returns the known items of the list or map at keys.
func (n *Node) Each(keys ...string) []*Node { return n.Get(keys...).Items }

// Values reads a scalar or a list of scalars. Unknown further items come as one more value.
func (n *Node) Values(keys ...string) []Value {
	n = n.Get(keys...)
	if n.Kind != List {
		if n.Present() == sym.No {
			return nil
		}
		return []Value{n.Value()}
	}
	var out []Value
	for _, item := range n.Items {
		if item.Present() != sym.No {
			out = append(out, item.Value())
		}
	}
	if n.Open != "" {
		out = append(out, Value{n.Open + sym.Anything, sym.Maybe, n.Origin})
	}
	return out
}

// Walk calls visit on n and all below it, with the keys that lead there. List items have the key "".
// The path is written over afterwards, so visit must clone one that it keeps.
func (n *Node) Walk(visit func(path []string, n *Node)) {
	const usualDepth = 16
	n.walk(make([]string, 0, usualDepth), visit)
}

func (n *Node) walk(path []string, visit func([]string, *Node)) {
	if n == nil {
		return
	}
	visit(path, n)
	for _, item := range n.Items {
		item.walk(append(path, item.Key), visit)
	}
}

// Merge lays over on top of n as Helm merges values: maps key by key, anything else whole.
func (n *Node) Merge(over *Node) *Node {
	switch {
	case over == nil || over.Kind == Absent:
		return n
	case n == nil || n.Kind != Map || over.Kind != Map:
		return over
	}
	out := &Node{Kind: Map, Key: over.Key, Origin: over.Origin, Items: slices.Clone(n.Items), Open: n.Open + over.Open}
	for _, item := range over.Items {
		if i := slices.IndexFunc(out.Items, func(old *Node) bool { return old.Key == item.Key }); i >= 0 {
			out.Items[i] = out.Items[i].Merge(item)
		} else {
			out.Items = append(out.Items, item)
		}
	}
	return out
}

// Under returns a copy of n to be held under key.
func (n *Node) Under(key string) *Node {
	out := *n.Get()
	out.Key = key
	return &out
}

// NewMap builds a map. Absent items are left out.
func NewMap(key string, o Origin, items ...*Node) *Node {
	items = slices.DeleteFunc(slices.Clone(items), func(n *Node) bool { return n == nil || n.Kind == Absent })
	return &Node{Kind: Map, Key: key, Origin: o, Items: items}
}

// NewList builds a list.
func NewList(key string, o Origin, items ...*Node) *Node {
	return &Node{Kind: List, Key: key, Origin: o, Items: items}
}

// Node turns v into a string node held under key.
func (v Value) Node(key string) *Node {
	return &Node{Kind: [...]Kind{Absent, Unknown, String}[v.Set], Key: key, Text: v.Text, Origin: v.Origin}
}

// Append adds an item to a map or list. A key that is wholly unknown, or an
// element that stands for any number of them, opens n instead.
func (n *Node) Append(t *sym.Table, item *Node) {
	if n.Kind == Map {
		if first, _, _ := strings.Cut(item.Key, " "); t.HasToken(first) && t.Opaque(first) {
			n.Open += first
			return
		}
	} else if s := t.Bare(item.Text); s != nil && s.Many {
		n.Open += item.Text
		return
	}
	n.Items = append(n.Items, item)
}

// Data converts n to plain Go values, for libraries that take those.
func (n *Node) Data() any {
	switch n.Kind {
	case Map:
		out := make(map[string]any, len(n.Items))
		for _, item := range n.Items {
			out[item.Key] = item.Data()
		}
		if n.Open != "" {
			out[n.Open] = n.Open
		}
		return out
	case List:
		out := make([]any, 0, len(n.Items))
		for _, item := range n.Items {
			out = append(out, item.Data())
		}
		if n.Open != "" {
			out = append(out, n.Open)
		}
		return out
	case Bool:
		return n.Text == "true"
	case Number:
		if f, err := strconv.ParseFloat(n.Text, 64); err == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
			return f
		}
	case Absent, Null:
		return nil
	}
	return n.Text
}

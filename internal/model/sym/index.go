package sym

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// An Index finds the items whose key could equal a string, without comparing them all.
// It goes by the literal text at either end, in any case, so callers still compare what it returns.
type Index[T any] struct {
	table *Table
	items []T
	// A minted id equals only itself or a literal, so keys that hold one are kept both with it spelt out and with it open.
	plain, spelt, open ends
}

// NewIndex indexes items. Symbols must not be unified afterwards.
func NewIndex[T any](t *Table, items []T, key func(T) string) *Index[T] {
	x := &Index[T]{table: t, items: items}
	for i, item := range items {
		if atoms := t.parse(key(item)); slices.ContainsFunc(atoms, minted) {
			x.spelt.add(atoms, true, i)
			x.open.add(atoms, false, i)
		} else {
			x.plain.add(atoms, false, i)
		}
	}
	for _, e := range []*ends{&x.plain, &x.spelt, &x.open} {
		e[0].sort()
		e[1].sort()
	}
	return x
}

// Possible lists, in order, the items whose key may equal text.
func (x *Index[T]) Possible(text string) []T {
	atoms := x.table.parse(text)
	if slices.ContainsFunc(atoms, minted) {
		return x.at(x.plain.find(atoms, false), x.spelt.find(atoms, true))
	}
	return x.at(x.plain.find(atoms, false), x.open.find(atoms, false))
}

// Likely is Possible without the items that could equal text only if a minted id had some particular value.
func (x *Index[T]) Likely(text string) []T {
	atoms := x.table.parse(text)
	return x.at(x.plain.find(atoms, true), x.spelt.find(atoms, true))
}

func (x *Index[T]) at(a, b []int) []T {
	places := slices.Concat(a, b)
	slices.Sort(places)
	out := slices.Grow([]T(nil), len(places))
	for _, i := range places {
		out = append(out, x.items[i])
	}
	return out
}

// ends holds keys by their literal start, and by their literal end.
type ends [2]edges

func (e *ends) add(atoms []atom, spell bool, item int) {
	for side := range e {
		found := edgeOf(atoms, side == 1, spell)
		found.item = item
		e[side] = append(e[side], found)
	}
}

func (e *ends) find(atoms []atom, spell bool) (items []int) {
	if len(e[0]) == 0 {
		return nil
	}
	runs, size := e[0].fitting(edgeOf(atoms, false, spell))
	if back, backSize := e[1].fitting(edgeOf(atoms, true, spell)); backSize < size {
		runs, size = back, backSize
	}
	items = make([]int, 0, size)
	for _, run := range runs {
		for _, found := range run {
			items = append(items, found.item)
		}
	}
	return items
}

// An edge is the literal text at one end of a key, read inwards. If that is all of the key, it ends in a zero byte.
type edge struct {
	text string
	item int
}

func edgeOf(atoms []atom, backwards, spell bool) edge {
	var text strings.Builder
	for i := range atoms {
		if backwards {
			i = len(atoms) - 1 - i
		}
		switch a := atoms[i]; {
		case a.symbol == nil:
			text.WriteByte(a.char | 0x20)
		case spell && minted(a):
			text.WriteString(a.id)
		default:
			return edge{text: text.String()}
		}
	}
	return edge{text: text.String() + "\x00"}
}

type edges []edge

func (e edges) sort() {
	slices.SortFunc(e, func(a, b edge) int { return cmp.Or(strings.Compare(a.text, b.text), a.item-b.item) })
}

// fitting returns the runs of edges that start with the given one, or that it starts with.
func (e edges) fitting(want edge) (runs []edges, size int) {
	for n := 0; len(e) > 0; n++ {
		if n == len(want.text) {
			return append(runs, e), size + len(e)
		}
		// Those left share n bytes with it, and the ones that end there come first.
		if short := sort.Search(len(e), func(i int) bool { return len(e[i].text) > n }); short > 0 {
			runs = append(runs, e[:short])
			size += short
			e = e[short:]
		}
		e = e[sort.Search(len(e), func(i int) bool { return e[i].text[n] >= want.text[n] }):]
		e = e[:sort.Search(len(e), func(i int) bool { return e[i].text[n] > want.text[n] })]
	}
	return runs, size
}

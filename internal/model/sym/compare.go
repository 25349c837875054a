package sym

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A pair is an unknown part and what stands opposite it in the other string.
type pair struct {
	left  atom
	right []atom
}

// Equal compares two strings with no assumptions. Yes and No hold for every
// value of the unknown parts.
func (t *Table) Equal(a, b string) Tri {
	if t == nil {
		return Of(a == b)
	}
	verdict, _ := compare(t.parse(a), t.parse(b))
	return verdict
}

// compare returns, with Maybe, the pairs whose equality would make it Yes, if there are such.
func compare(a, b []atom) (Tri, []pair) {
	a, b = trimCommon(a, b)
	if len(a) == 0 && len(b) == 0 {
		return Yes, nil
	}
	if len(a) > 0 && len(b) > 0 && (differ(a[0], b[0]) || differ(a[len(a)-1], b[len(b)-1])) {
		return No, nil
	}
	if !overlap(steps(a, false), steps(b, false)) {
		return No, nil
	}
	front, a, b := align(a, b)
	back, a, b := align(reversed(a), reversed(b))
	for _, p := range back {
		front = append(front, pair{p.left, reversed(p.right)})
	}
	for _, p := range front {
		if len(p.right) == 1 && minted(p.left) && minted(p.right[0]) {
			return No, nil
		}
	}
	switch {
	case len(a) == 1 && a[0].symbol != nil && (len(b) == 1 || literal(b)):
		front = append(front, pair{a[0], reversed(b)})
	case len(b) == 1 && b[0].symbol != nil && literal(a):
		front = append(front, pair{b[0], reversed(a)})
	case len(a) > 0 || len(b) > 0:
		return Maybe, nil
	}
	return Maybe, front
}

func differ(a, b atom) bool { return a.symbol == nil && b.symbol == nil && a.char != b.char }

func minted(a atom) bool { return a.symbol != nil && a.symbol.Kind == Minted }

func literal(atoms []atom) bool {
	return !slices.ContainsFunc(atoms, func(a atom) bool { return a.symbol != nil })
}

func reversed(atoms []atom) []atom {
	atoms = slices.Clone(atoms)
	slices.Reverse(atoms)
	return atoms
}

func trimCommon(a, b []atom) ([]atom, []atom) {
	for len(a) > 0 && len(b) > 0 && a[0].same(b[0]) {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1].same(b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

// align walks both strings for as long as their parts must line up, and returns the rest.
func align(a, b []atom) (pairs []pair, restA, restB []atom) {
	for len(a) > 0 && len(b) > 0 {
		if a[0].same(b[0]) {
			a, b = a[1:], b[1:]
		} else if n := opposite(a, b); n > 0 {
			pairs = append(pairs, pair{a[0], b[:n]})
			a, b = a[1:], b[n:]
		} else if n := opposite(b, a); n > 0 {
			pairs = append(pairs, pair{b[0], a[:n]})
			a, b = a[n:], b[1:]
		} else {
			break
		}
	}
	return pairs, a, b
}

// opposite returns how many atoms of b must be the shaped symbol that starts a, or 0.
func opposite(a, b []atom) int {
	if a[0].symbol == nil || a[0].symbol.Shape == nil {
		return 0
	}
	shape := a[0].symbol.Shape
	ends := func(rest []atom) bool {
		return len(rest) == 0 || rest[0].symbol == nil && !shape.chars[rest[0].char]
	}
	if other := b[0].symbol; other != nil {
		if other.Shape == shape && (shape.fixed || ends(a[1:]) && ends(b[1:])) {
			return 1
		}
		return 0
	}
	n := 0
	for n < len(b) && b[n].symbol == nil && shape.chars[b[n].char] {
		n++
	}
	if ends(a[1:]) && ends(b[n:]) {
		return n
	}
	return 0
}

// A Matcher compares the strings of one path. It may assume a value for an
// account, region or tenant, keeps to what it has assumed, and can list it.
// The zero Matcher compares literally.
type Matcher struct {
	*Table
	assumed map[*Symbol]assumption
}

type assumption struct{ value, text string }

// Matcher returns a Matcher that has assumed nothing yet.
func (t *Table) Matcher() *Matcher { return &Matcher{Table: t} }

// Fork returns a copy, for trying a candidate that may be dropped.
func (m *Matcher) Fork() *Matcher { return &Matcher{m.Table, maps.Clone(m.assumed)} }

// Adopt keeps what a fork has assumed.
func (m *Matcher) Adopt(fork *Matcher) { m.assumed = fork.assumed }

// Assumptions lists, sorted, what the Yes answers so far rest on.
func (m *Matcher) Assumptions() []string {
	var out []string
	for _, a := range m.assumed {
		out = append(out, a.text)
	}
	slices.Sort(out)
	return slices.Compact(out)
}

// Match is Equal, but says Yes where an allowed assumption makes it so.
func (m *Matcher) Match(a, b string) Tri {
	if m.Table == nil {
		return Of(a == b)
	}
	x, y := m.parse(a), m.parse(b)
	verdict, pairs := compare(x, y)
	if verdict != Maybe {
		return verdict
	}
	fork := m.Fork()
	if aliased := fork.unalias(x, y); aliased != nil {
		verdict, pairs = compare(aliased, y)
		if verdict == No {
			return Maybe
		}
	}
	if verdict == Maybe && len(pairs) == 0 {
		return Maybe
	}
	for _, p := range pairs {
		if !fork.assume(p.left, p.right) && (len(p.right) != 1 || !fork.assume(p.right[0], []atom{p.left})) {
			return Maybe
		}
	}
	m.Adopt(fork)
	return Yes
}

// MatchFold is Match, ignoring ASCII case.
func (m *Matcher) MatchFold(a, b string) Tri {
	if a == b && m.Match(a, b) == Yes {
		return Yes
	}
	return m.Match(m.Fold(a), m.Fold(b))
}

// Fold lower-cases s but for its placeholders, which their case identifies.
func (t *Table) Fold(s string) string {
	if t == nil {
		return strings.ToLower(s)
	}
	s = t.Resolve(s)
	if folded, known := t.folded.Load(s); known {
		return folded.(string)
	}
	var b strings.Builder
	start := 0
	for _, at := range placeholders(s) {
		b.WriteString(t.lower(s[start:at[0]]) + s[at[0]:at[1]])
		start = at[1]
	}
	folded := b.String() + t.lower(s[start:])
	t.folded.Store(s, folded)
	return folded
}

// lower keeps an upper-cased token from passing for the token itself.
func (t *Table) lower(s string) string {
	for i := 0; i < len(s); i++ {
		if token := s[i:min(i+tokenWidth, len(s))]; s[i]|0x20 == marker[0] && t.Bare(token) == nil {
			if n := t.damaged(token); n > 0 {
				s = s[:i] + Anything + s[i+n:]
			}
		}
	}
	return strings.ToLower(s)
}

// unalias rewrites x to use y's symbols for unset variables of the same name. It returns nil if there are none.
func (m *Matcher) unalias(x, y []atom) []atom {
	var out []atom
	for i, a := range x {
		if a.symbol == nil || a.symbol.Alias == "" {
			continue
		}
		j := slices.IndexFunc(y, func(b atom) bool {
			return b.symbol != nil && b.symbol.Alias == a.symbol.Alias && b.symbol != a.symbol
		})
		if j >= 0 && m.record(a.symbol, y[j].id, a.symbol.Label+" has the same value in every root module") {
			if out == nil {
				out = slices.Clone(x)
			}
			out[i] = y[j]
		}
	}
	return out
}

func (m *Matcher) assume(a atom, value []atom) bool {
	s := a.symbol
	if s == nil {
		return false
	}
	if literal(value) {
		text := make([]byte, len(value))
		for i, c := range value {
			text[i] = c.char
		}
		allowed := s.Kind == Ambient || s.Default != "" && s.Default == string(text)
		return allowed && m.record(s, string(text), fmt.Sprintf("the %s is %s", s.Label, text))
	}
	other := value[0].symbol
	if s.Kind != Ambient || other.Kind == Minted || other.Kind == Ambient && other.Group == s.Group {
		return false
	}
	if mine, theirs := m.assumed[s], m.assumed[other]; mine.value != "" && theirs.value != "" {
		return mine.value == theirs.value
	}
	// Keyed by a copy: being equal to another unknown does not stop s from also being a literal.
	key := *s
	text := fmt.Sprintf("the %s is %s", s.Label, other.Label)
	if s.Label == other.Label {
		text = fmt.Sprintf("the %s is the same in every root module", s.Label)
	}
	return m.record(&key, value[0].id, text)
}

func (m *Matcher) record(s *Symbol, value, text string) bool {
	if old, ok := m.assumed[s]; ok {
		return old.value == value
	}
	if m.assumed == nil {
		m.assumed = map[*Symbol]assumption{}
	}
	m.assumed[s] = assumption{value, text}
	return true
}

// Like matches value against a pattern in which * is any run of characters and ? is one.
func (m *Matcher) Like(pattern, value string) Tri {
	p, v := m.parse(pattern), m.parse(value)
	if covers(p, v) {
		return Yes
	}
	wild := func(a atom) bool { return a.symbol == nil && (a.char == '*' || a.char == '?') }
	if !slices.ContainsFunc(p, wild) {
		if verdict := m.Match(pattern, value); verdict != No {
			return verdict
		}
	}
	// An unknown part on both sides is one name, so it holds no wildcard.
	for len(p) > 0 && len(v) > 0 && !wild(p[0]) && p[0].same(v[0]) {
		p, v = p[1:], v[1:]
	}
	for len(p) > 0 && len(v) > 0 && !wild(p[len(p)-1]) && p[len(p)-1].same(v[len(v)-1]) {
		p, v = p[:len(p)-1], v[:len(v)-1]
	}
	shapeless := func(a atom) bool { return a.symbol != nil && a.symbol.Shape == nil }
	if !slices.ContainsFunc(p, wild) && !slices.ContainsFunc(p, shapeless) {
		return No // Match said so above
	}
	if overlap(steps(p, true), steps(v, false)) {
		return Maybe
	}
	return No
}

// Likeness counts the bytes that two strings share at their two ends. It ranks near misses.
func Likeness(a, b string) int {
	front, back := Shared(a, b)
	return front + back
}

// Shared returns how many bytes two strings have in common at the start, and then at the end.
func Shared(a, b string) (front, back int) {
	n := min(len(a), len(b))
	for front < n && a[front] == b[front] {
		front++
	}
	for front+back < n && a[len(a)-1-back] == b[len(b)-1-back] {
		back++
	}
	return front, back
}

// AssumedValues gives the literal that each account, region or tenant has been assumed to be.
func (m *Matcher) AssumedValues() map[*Symbol]string {
	values := map[*Symbol]string{}
	for s, a := range m.assumed {
		if s.Kind == Ambient && m.Bare(a.value) == nil && m.Known(a.value) {
			values[s] = a.value
		}
	}
	return values
}

package sym

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// StandIns gives unknown parts well-formed values that are the same on every
// run. Unknowns get different values unless they have been joined.
type StandIns struct {
	table  *Table
	usual  map[string]string
	joined map[string][]atom
	// whole holds joins of strings whose parts cannot be paired.
	whole map[string]string
}

// StandIns starts with no joins. usual gives, by label, the values of symbols that must be real names.
func (t *Table) StandIns(usual map[string]string) *StandIns {
	return &StandIns{table: t, usual: usual, joined: map[string][]atom{}, whole: map[string]string{}}
}

func (s *StandIns) expand(atoms []atom) []atom {
	var out []atom
	for _, a := range atoms {
		if value, ok := s.joined[a.id]; ok {
			out = append(out, s.expand(value)...)
		} else {
			out = append(out, a)
		}
	}
	return out
}

func (s *StandIns) atoms(text string) []atom {
	if other, ok := s.whole[text]; ok {
		return s.atoms(other)
	}
	return s.expand(s.table.parse(text))
}

// Join makes a take the value of b, if they may be equal. It reports whether they now are.
func (s *StandIns) Join(a, b string) bool {
	x, y := s.atoms(a), s.atoms(b)
	verdict, pairs := compare(x, y)
	if verdict != Maybe {
		return verdict == Yes
	}
	x, y = trimCommon(x, y)
	if len(pairs) == 0 && len(x) == 1 {
		pairs = []pair{{x[0], y}}
	} else if len(pairs) == 0 && len(y) == 1 {
		pairs = []pair{{y[0], x}}
	}
	for _, p := range pairs {
		from, to := s.expand([]atom{p.left}), s.expand(p.right)
		// What has a shape makes the better value.
		if len(to) == 1 && to[0].symbol != nil && (len(from) != 1 || from[0].symbol == nil || to[0].symbol.Shape == nil && from[0].symbol.Shape != nil) {
			from, to = to, from
		}
		if len(from) == 1 && from[0].id != "" && !slices.ContainsFunc(to, from[0].same) {
			s.joined[from[0].id] = to
		}
	}
	if _, taken := s.whole[b]; s.Fill(a) != s.Fill(b) && !taken && !literal(s.atoms(a)) {
		s.whole[a] = b
	}
	return s.Fill(a) == s.Fill(b)
}

// Shape gives text a well-formed value, if nothing is known of it and it has not been joined to one.
func (s *StandIns) Shape(text string, shape *Shape) {
	if atoms := s.atoms(text); len(atoms) > 0 && !slices.ContainsFunc(atoms, func(a atom) bool { return a.symbol == nil || a.symbol.Shape != nil }) {
		s.Join(text, s.table.New(Symbol{Key: "shape of " + text, Shape: shape}))
	}
}

// Adopt joins what a Matcher has assumed.
func (s *StandIns) Adopt(m *Matcher) {
	order := func(a, b *Symbol) int { return strings.Compare(a.Key+m.assumed[a].value, b.Key+m.assumed[b].value) }
	for _, symbol := range slices.SortedFunc(maps.Keys(m.assumed), order) {
		s.Join(s.table.New(*symbol), m.assumed[symbol].value)
	}
}

// Fill returns text with a value for each symbol. A placeholder that was not joined stays as it is written.
func (s *StandIns) Fill(text string) string {
	var b strings.Builder
	for _, a := range s.atoms(text) {
		switch {
		case a.symbol == nil:
			b.WriteByte(a.char)
		case a.symbol == anything:
		case a.symbol.Key == "":
			b.WriteString(a.symbol.Label)
		case a.symbol.Default != "":
			b.WriteString(a.symbol.Default)
		case s.usual[a.symbol.Label] != "":
			b.WriteString(s.usual[a.symbol.Label])
		default:
			b.WriteString(StandIn(a.symbol.Shape, a.symbol.Key))
		}
	}
	return b.String()
}

// StandIn is the value of a shape, which may be nil, that belongs to a key.
func StandIn(shape *Shape, key string) string {
	sum := sha256.Sum256([]byte(key))
	text := hex.EncodeToString(sum[:16])
	switch shape {
	case GUID:
		return text[:8] + "-" + text[8:12] + "-4" + text[13:16] + "-8" + text[17:20] + "-" + text[20:]
	case Account, Number:
		return fmt.Sprint(100_000_000_000 + binary.BigEndian.Uint64(sum[:])%900_000_000_000)
	case ID:
		return strings.ToUpper(text)
	case Suffix:
		return text[:Suffix.min]
	case HostPath:
		return "issuer.example/" + text
	}
	return "standin-" + text[:8]
}

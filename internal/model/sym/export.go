package sym

import (
	"slices"
	"strings"
)

// What a run needs in order to hand its unknown values to another, and to take them from one.

// Mend puts Anything in place of each cut or upper-cased token, which only this table can tell from text.
func (t *Table) Mend(s string) string {
	for i := 0; i < len(s); i++ {
		token := s[i:min(i+tokenWidth, len(s))]
		if s[i]|0x20 != marker[0] {
			continue
		}
		if t.Bare(token) != nil {
			i += tokenWidth - 1
		} else if n := t.damaged(token); n > 0 {
			s = s[:i] + Anything + s[i+n:]
			i += tokenWidth - 1
		}
	}
	return s
}

// Identify is Unify for two readings of one resource, which have each minted their own ids for it.
// Where both are unknown, the first takes the symbols of the second.
func (t *Table) Identify(a, b string) bool {
	mine, theirs := t.mintedIn(a), t.mintedIn(b)
	if len(mine) == len(theirs) {
		t.mu.Lock()
		for i, token := range mine {
			if !slices.Contains(theirs, token) {
				t.bound[token] = theirs[i]
			}
		}
		t.parsed.Clear()
		t.mu.Unlock()
	}
	return t.Unify(a, b)
}

func (t *Table) mintedIn(s string) (tokens []string) {
	s = t.Resolve(s)
	if strings.Contains(s, marker) {
		t.Replace(s, func(token string, symbol *Symbol) string {
			if symbol.Kind == Minted {
				tokens = append(tokens, token)
			}
			return ""
		})
	}
	return tokens
}

package sym

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
)

// An atom is one literal byte or one unknown part.
type atom struct {
	char byte
	*part
}

type part struct {
	symbol *Symbol
	// id is equal for two uses of one value, and empty when even that is not known.
	id string
}

// noPart is that of every literal byte.
var noPart = &part{}

func (a atom) same(b atom) bool {
	if a.symbol == nil || b.symbol == nil {
		return a.symbol == b.symbol && a.char == b.char
	}
	return a.id != "" && a.id == b.id
}

// Text that someone is meant to fill in is an unknown, never a malformed value.
// A named placeholder equals itself; a blanked-out value does not.
var (
	blanked = `[xX]{4,}(?:-[xX]+)*|\*{3,}|\.\.\.|0{8}-0{4}-0{4}-0{4}-0{12}` +
		`|(?i:[<\[(]?\b(?:redacted|removed|hidden|masked|omitted|snip)[>\])]|\bredacted\b)`
	named = `\$?\{\{.*?\}\}|\$\{[^}]*\}|\$\([A-Za-z_][\w.]*\)|\$[A-Za-z_]\w*|<[A-Za-z][^<>]*>+|#\{[^}]*\}#?|\{[A-Za-z_][\w.-]*\}` +
		`|__[A-Za-z]\w*__|%[A-Z_]+%|\b[A-Z][A-Z_]*[_-](?:ID|ARN|NAME|NUMBER|URL|HERE)\b|\b(?:TBA|TBD|TODO|FIXME|NAMESPACE|REGION)\b` +
		`|(?i:\b(?:your[_-][\w-]+|(?:change|replace)[_-]?me\w*|(?:change|replace) me\b|placeholder\w*))` +
		`|\b(?:(?:PATCHED|REPLACED|SET|FILLED|INJECTED|OVERRIDDEN)_(?:BY|IN|AT)|TO_BE)_[A-Z_]+\b`
	placeholder = lazy.Compile(`(` + blanked + `)|` + named)
)

var placeholderSigns = []string{"xxxx", "...", "__", "00000000-", "redacted", "your", "change", "replace", "placeholder"}

// placeholders finds them as the pattern does. That is slow, and most text has no sign of one.
func placeholders(s string) [][]int {
	possible := strings.ContainsAny(s, "*${<%>])")
	for i := 1; i < len(s) && !possible; i++ {
		possible = capitals[s[i-1]] && capitals[s[i]]
	}
	if lower := strings.ToLower(s); !possible && !slices.ContainsFunc(placeholderSigns, func(sign string) bool { return strings.Contains(lower, sign) }) {
		return nil
	}
	return placeholder.FindAllStringSubmatchIndex(s, -1)
}

var capitals = charsOf(upper)

// longestCompared bounds the memory of a comparison, whose atoms are many times the size of their text.
// No name comes near it. The rest of a longer text is taken to be unknown.
const longestCompared = 64 << 10

func (t *Table) parse(s string) []atom {
	if t == nil {
		return appendLiteral(nil, s)
	}
	if atoms, ok := t.parsed.Load(s); ok {
		return atoms.([]atom)
	}
	var atoms []atom
	text, start := t.Resolve(s), 0
	if len(text) > longestCompared {
		text = text[:longestCompared] + Anything
	}
	for i := 0; i < len(text); i++ {
		if text[i]|0x20 != marker[0] {
			continue
		}
		token := text[i:min(i+tokenWidth, len(text))]
		a := atom{part: &part{t.Bare(token), token}}
		if a.symbol == nil {
			token, a.symbol = token[:t.damaged(token)], anything
		}
		if token == "" {
			continue
		}
		if a.symbol == anything {
			a.id = ""
		}
		atoms = append(appendText(atoms, text[start:i]), a)
		start = i + len(token)
		i = start - 1
	}
	atoms = slices.Clone(appendText(atoms, text[start:]))
	t.parsed.Store(s, atoms)
	return atoms
}

// appendText adds text that holds no token but may hold placeholders.
func appendText(atoms []atom, s string) []atom {
	start := 0
	for _, m := range placeholders(s) {
		text := s[m[0]:m[1]]
		a := atom{part: &part{symbol: &Symbol{Label: text, Needs: "a real value in place of " + text, Text: true, Filled: true}}}
		if m[2] < 0 {
			a.id = text
			// Flux and envsubst may put in the empty string.
			a.symbol.Filled = !strings.HasPrefix(text, "$")
		}
		atoms = append(appendLiteral(atoms, s[start:m[0]]), a)
		start = m[1]
	}
	return appendLiteral(atoms, s[start:])
}

func appendLiteral(atoms []atom, s string) []atom {
	for i := range len(s) {
		atoms = append(atoms, atom{s[i], noPart})
	}
	return atoms
}

// Placeholder returns the first part of s that someone is meant to fill in, or "".
func (t *Table) Placeholder(s string) string {
	for _, a := range t.parse(s) {
		if a.symbol != nil && a.symbol != anything && a.symbol.Key == "" {
			return a.symbol.Label
		}
	}
	return ""
}

// Opaque reports whether s is a single unknown part of no known shape.
func (t *Table) Opaque(s string) bool {
	atoms := t.parse(s)
	for _, a := range atoms {
		if a.symbol == nil || a.symbol.Shape != nil {
			return false
		}
	}
	return len(atoms) > 0
}

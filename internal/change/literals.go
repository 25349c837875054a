package change

import (
	"maps"
	"strings"

	"github.com/idpath/idpath/internal/change/effect"
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
)

// ownLiterals finds, in what an edit writes into a shared file, a name that only the environment it was made for has.
type ownLiterals struct {
	reading *reading
	// byHome and byVariants hold such names: of another environment, and of this one's own variables.
	byHome     map[*check.World]map[string]bool
	byVariants map[string]map[string]bool
}

// in returns one that a change writes, or "". home is where the change was claimed.
func (l *ownLiterals) in(c effect.Change, home *check.World) (found string) {
	names := l.of(home, c.Thing.Variant)
	c.New.Walk(func(_ []string, n *inventory.Node) {
		for _, word := range append(wordsOf(n.Text), n.Text) {
			if names[word] && !strings.Contains(c.Old.Get().Text, word) {
				found = word
			}
		}
	})
	return found
}

// wordsOf splits a subject, member, id or URL into the names that it is made of.
func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(`:/[]", `, r) })
}

func (l *ownLiterals) of(home *check.World, variant string) map[string]bool {
	here := l.reading.before
	if variant != "" {
		if l.byVariants == nil {
			l.byVariants = variantLiterals(here.Made)
		}
		return l.byVariants[variant]
	}
	if l.byHome == nil {
		l.byHome = map[*check.World]map[string]bool{}
	}
	if l.byHome[home] == nil {
		l.byHome[home] = onlyIn(byVariant(home.Made)[""], byVariant(here.Made)[""])
	}
	return l.byHome[home]
}

// variantLiterals lists, for each other variable file of a root, the root's values that it does away with.
func variantLiterals(made []*inventory.Made) map[string]map[string]bool {
	byUnit := map[*inventory.Unit][]*inventory.Made{}
	for _, m := range made {
		if m.Object == nil && m.Release == nil {
			byUnit[m.Unit] = append(byUnit[m.Unit], m)
		}
	}
	all := map[string]map[string]bool{}
	for _, things := range byUnit {
		variants := byVariant(things)
		for name, other := range variants {
			if all[name] == nil {
				all[name] = map[string]bool{}
			}
			maps.Copy(all[name], onlyIn(variants[""], other))
		}
	}
	return all
}

func byVariant(made []*inventory.Made) map[string][]*inventory.Made {
	out := map[string][]*inventory.Made{}
	for _, m := range made {
		out[m.Variant] = append(out[m.Variant], m)
	}
	return out
}

// onlyIn lists the strings that some things have as a field, and others do not.
func onlyIn(some, others []*inventory.Made) map[string]bool {
	texts := map[string]bool{}
	each := func(things []*inventory.Made, visit func(string)) {
		for _, m := range things {
			m.Fields.Walk(func(_ []string, n *inventory.Node) {
				if n.Kind == inventory.String {
					visit(n.Text)
				}
			})
		}
	}
	each(some, func(text string) { texts[text] = true })
	each(others, func(text string) { delete(texts, text) })
	for _, common := range []string{"", "true", "false"} {
		delete(texts, common)
	}
	return texts
}

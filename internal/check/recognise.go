package check

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A Match is a rule one of whose symptoms a text holds.
type Match struct {
	Rule *finding.Rule
	// Score is higher the more of the text the symptom accounts for, and the more typical it is of the rule.
	Score int
	// Symptom is the same for all rules that were recognised by the same words.
	Symptom string
}

type symptom struct {
	rule  *finding.Rule
	means *finding.Meaning
	score int
	// code is set for an error whose text changes while its number stays.
	code *regexp.Regexp
	// series is the letters that all such codes start with.
	series string
	parts  []string
	// written is the rule's own text, place its number among the rule's, and key what all wordings of it share.
	written, key string
	place        int
}

var (
	numberedCode = lazy.Compile(`^([A-Z]{4,})\d+`)
	// Clients differ in how they print an error's name, and agree on its message.
	namedCode = lazy.Compile(`^[A-Z][a-z]+([A-Z][a-z]+)+: `)
	value     = lazy.Compile(`<[^>]*>`)
)

// squeeze leaves only letters and digits, so that quoting, escaping and wrapping make no difference.
func squeeze(text string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// partsOf gives the squeezed words between a text's values.
func partsOf(text string) (parts []string) {
	for _, part := range value.Split(namedCode.ReplaceAllString(numberedCode.ReplaceAllString(text, ""), ""), -1) {
		part = squeeze(part)
		if part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func (c *Catalog) indexSymptoms() (all []symptom) {
	for _, rule := range c.descriptions {
		for i, written := range rule.Symptoms {
			s := symptom{rule: rule, means: written.Means, score: -i, place: i, written: written.Text, parts: partsOf(written.Text)}
			s.key = strings.Join(s.parts, " ")
			for _, part := range s.parts {
				s.score += 10 * min(len(part), 90)
			}
			if code := numberedCode.FindStringSubmatch(s.written); code != nil {
				s.series = code[1]
				s.code = regexp.MustCompile(code[0] + `\b`)
				s.key = s.code.String()
				s.score += 1000
			}
			all = append(all, s)
		}
	}
	return append(all, c.reworded(all)...)
}

func (s symptom) in(text, squeezed string) bool {
	if s.code != nil && strings.Contains(text, s.series) {
		return s.code.MatchString(text)
	}
	for _, part := range s.parts {
		var found bool
		if _, squeezed, found = strings.Cut(squeezed, part); !found {
			return false
		}
	}
	return true
}

// Recognise lists the rules whose symptoms a text holds, likeliest first.
func (c *Catalog) Recognise(text string) []Match {
	squeezed := squeeze(text)
	// Many rules share a symptom, and a log may be long.
	held := map[string]bool{}
	return ranked(Filter(c.symptoms(), func(s symptom) bool {
		words := strings.Join(s.parts, " ")
		if s.code != nil {
			words += s.key
		}
		if _, seen := held[words]; !seen {
			held[words] = s.in(text, squeezed)
		}
		return held[words]
	}))
}

// ranked keeps each rule's best symptom, and puts the likeliest first.
func ranked(symptoms []symptom) (matches []Match) {
	for _, s := range symptoms {
		found := Match{s.rule, s.score, s.key}
		found.Score += 9 * int(s.rule.Odds)
		if s.rule.Odds == finding.Fallback {
			found.Score = 0
		}
		if i := slices.IndexFunc(matches, func(m Match) bool { return m.Rule == s.rule }); i >= 0 {
			matches[i] = slices.MaxFunc([]Match{matches[i], found}, func(a, b Match) int { return a.Score - b.Score })
		} else {
			matches = append(matches, found)
		}
	}
	// Drop a match whose words are only the start of a longer symptom that matched too.
	all := slices.Clone(matches)
	matches = slices.DeleteFunc(matches, func(m Match) bool {
		return slices.ContainsFunc(all, func(other Match) bool {
			return other.Symptom != m.Symptom && strings.HasPrefix(other.Symptom, m.Symptom) && other.Score > 0
		})
	})
	slices.SortStableFunc(matches, func(a, b Match) int { return b.Score - a.Score })
	return matches
}

// MayBeOf reports whether an error can come from a cloud: it is marked as that one's, or as no other's.
func (c *Catalog) MayBeOf(text string, cloud inventory.Cloud) bool {
	marked := Filter(c.clouds, func(other Cloud) bool { return other.Terms().Marks.MatchString(text) })
	return len(marked) == 0 || slices.ContainsFunc(marked, func(other Cloud) bool { return other.Terms().Name == cloud })
}

// A Diagnosis is the rule that an answer to a real sign-in proves.
type Diagnosis struct {
	Rule *finding.Rule
	*finding.Meaning
}

// Diagnose returns nil if the answer proves none.
func (c *Catalog) Diagnose(answer string) *Diagnosis {
	var best *Diagnosis
	squeezed := squeeze(answer)
	holds := func(fragment string) bool { return strings.Contains(answer, fragment) }
	for _, s := range c.symptoms() {
		if s.means == nil || best != nil && best.Kind <= s.means.Kind {
			continue
		}
		if s.in(answer, squeezed) || slices.ContainsFunc(s.means.Fragments, holds) {
			best = &Diagnosis{s.rule, s.means}
		}
	}
	return best
}

var tokenLike = lazy.Compile(`eyJ[\w-]{8,}(\.[\w-]*){0,2}|(?i)(bearer |sig=|secret=|token=|password=)[^\s&"']{8,}`)

// WithoutTokens hides whatever in a log looks like a token or a secret.
func WithoutTokens(text string) string { return tokenLike.ReplaceAllString(text, "${2}<hidden>") }

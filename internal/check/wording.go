package check

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
)

// A Wording lists how other clients put an error that rules already have as a symptom.
type Wording struct {
	// Of are the symptoms that the texts stand for, as the rules write them.
	Of []string
	// Texts are written as symptoms are.
	Texts []string
	// Vague is set for a text that also surrounds more telling ones, such as the last words of a chain of credentials.
	Vague bool
}

// vagueScore is below that of any symptom's own words, and above that of a mere wrapper.
const vagueScore = 50

// With teaches the catalog other wordings of its symptoms. It must be called before any text is looked at.
func (c *Catalog) With(wordings []Wording) *Catalog {
	c.wordings = wordings
	return c
}

// reworded copies each symptom for the wordings that stand for it.
func (c *Catalog) reworded(own []symptom) (all []symptom) {
	for _, wording := range c.wordings {
		for _, s := range own {
			if !slices.Contains(wording.Of, s.written) {
				continue
			}
			s.means = nil
			s.code = nil
			if wording.Vague {
				s.score = vagueScore - s.place
			}
			for _, text := range wording.Texts {
				s.parts = partsOf(text)
				all = append(all, s)
			}
		}
	}
	return all
}

// strayWordings lists the texts in Of that no rule has.
func (c *Catalog) strayWordings() (stray []string) {
	for _, wording := range c.wordings {
		for _, text := range wording.Of {
			if !slices.ContainsFunc(c.symptoms(), func(s symptom) bool { return s.written == text }) {
				stray = append(stray, text)
			}
		}
	}
	return stray
}

// leastPiece is how many letters of a symptom must be left of it. Shorter pieces turn up in other messages.
const leastPiece = 24

var cutMark = lazy.Compile(`\n|\.\.\.|…|(?i:truncated)`)

// pieces splits a text wherever a logger, a terminal or a person may have cut it, and squeezes each piece.
func pieces(text string) (all []string) {
	for _, piece := range cutMark.Split(text, -1) {
		piece = squeeze(piece)
		if len(piece) >= leastPiece {
			all = append(all, piece)
		}
	}
	return all
}

// cutIn returns how many letters of the symptom a piece ends or starts with, or 0 if they are too few.
func (s symptom) cutIn(piece string) int {
	if len(s.parts) == 0 {
		return 0
	}
	if first := s.parts[0]; len(first) >= leastPiece {
		tail := piece[max(0, len(piece)-len(first)):]
		if at := strings.Index(tail, first[:leastPiece]); at >= 0 && strings.HasPrefix(first, tail[at:]) {
			return len(tail) - at
		}
	}
	if last := s.parts[len(s.parts)-1]; len(last) >= leastPiece {
		head := piece[:min(len(piece), len(last))]
		if at := strings.LastIndex(head, last[len(last)-leastPiece:]); at >= 0 && strings.HasSuffix(last, head[:at+leastPiece]) {
			return at + leastPiece
		}
	}
	return 0
}

// RecogniseCut is Recognise for symptoms that have lost their start or their end. It lists those of which the most is left.
func (c *Catalog) RecogniseCut(text string) []Match {
	// The end of a long log is enough, and bounds the cost.
	const most = 500
	all := pieces(text)
	all = all[max(0, len(all)-most):]
	var best []symptom
	longest := leastPiece
	for _, s := range c.symptoms() {
		left := 0
		for _, piece := range all {
			left = max(left, s.cutIn(piece))
		}
		if left > longest {
			longest = left
			best = nil
		}
		if left == longest {
			best = append(best, s)
		}
	}
	return ranked(best)
}

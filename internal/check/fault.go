package check

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// A Fault is what a rule found, before its origins are looked up. Its texts may hold symbols, and are shown, never parsed.
type Fault struct {
	// Rule is set by the judge, unless the caller has found the fault itself.
	Rule            *Rule
	Message, Advice string
	// Doubt lowers an error to a warning. It is nil when there is none.
	Doubt *Doubt

	// Symptom defaults to the rule's first, unless Silent says that no particular error follows.
	Symptom string
	Silent  bool
	// Blocks is set when the caller, or something that it needs, cannot even be created.
	Blocks bool
	// Undeployed is set for a fault in a template, a fixture or a base. A rule's warnings in all of those make one finding.
	Undeployed bool
	// Blank is set when the fault is a setting that is written, and whose value has come out empty.
	Blank bool
	// Passes is set when, as a warning, it does not keep later links from being judged.
	Passes bool

	At       inventory.Origin
	Related  []Note
	Mismatch *finding.Mismatch
	// AddsTrust is set when the mismatch's actual value must stay, and the expected one goes beside it.
	AddsTrust bool
	// AlsoRefused lists a job's other subjects that the same trust refuses.
	AlsoRefused []string
}

// A Note is another place that bears on a fault.
type Note struct {
	At   inventory.Origin
	Text string
}

// See makes a list of one note.
func See(at inventory.Origin, text string) []Note { return []Note{{At: at, Text: text}} }

// IsError reports whether the fault breaks its link.
func (f Fault) IsError() bool { return f.Rule.Severity == finding.Error && f.Doubt == nil }

// Is reports whether the fault has the id of one of these rules.
func (f Fault) Is(rules ...*Rule) bool {
	return slices.ContainsFunc(rules, func(r *Rule) bool { return r.ID == f.Rule.ID })
}

// Text is the message, with the reason for any doubt.
func (f Fault) Text() string {
	switch d := f.Doubt; {
	case d == nil:
	case d.Kind == NotRead:
		return f.Message + " (unless " + d.Unread + ", which was not read, " + d.Reason + ")"
	case d.Kind == Assumed:
		return f.Message + " (a warning, because " + d.Reason + ")"
	case d.Kind == Harmless:
		return f.Message + " (which may be right: " + d.Reason + ")"
	}
	return f.Message
}

// DoubtKind says why a fault may be none.
type DoubtKind uint8

// The kinds of doubt.
const (
	// Inconclusive is a fault that may be meant so, or may be a coincidence. Its message says enough.
	Inconclusive DoubtKind = iota
	// Assumed is a fault that rests on a guess.
	Assumed
	// NotRead is an absence that something unread could make good.
	NotRead
	// Harmless is a fault that something in view explains. It leaves its link unknown, and makes no finding.
	Harmless
)

// A Doubt is why a fault is only a warning.
type Doubt struct {
	Kind DoubtKind
	// Reason is the guess, or what the unread input may do.
	Reason string
	// Unread is the input that would settle it.
	Unread string
}

// Unproven is the doubt that needs no words.
var Unproven = &Doubt{Kind: Inconclusive}

// UnprovenIf returns Unproven or nil.
func UnprovenIf(condition bool) *Doubt {
	if condition {
		return Unproven
	}
	return nil
}

// Because is the doubt of a fault that rests on a guess.
func Because(reason string) *Doubt { return &Doubt{Kind: Assumed, Reason: reason} }

// Unless is the doubt of a fault that is none if something unread does what it may.
func Unless(unread, does string) *Doubt { return &Doubt{Kind: NotRead, Unread: unread, Reason: does} }

// Explained is the doubt of a fault that is probably none, with the input that would settle it.
func Explained(reason, settles string) *Doubt {
	return &Doubt{Kind: Harmless, Reason: reason, Unread: settles}
}

func (f Fault) isExplained() bool { return f.Doubt != nil && f.Doubt.Kind == Harmless }

// DoubtIf makes the fault unproven. A doubt that it has already stays.
func (f *Fault) DoubtIf(condition bool) { f.Doubt = cmp.Or(f.Doubt, UnprovenIf(condition)) }

// UnlessHidden lowers a fault that rests on an absence, when a gap could supply what is absent. g may be nil.
func UnlessHidden(f *Fault, g *inventory.Gap) *Fault {
	if g != nil {
		f.Doubt = Unless(g.What, "provides it")
	}
	return f
}

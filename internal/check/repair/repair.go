// Package repair builds the edits that rules and wiring steps propose. It does no I/O.
package repair

import (
	"regexp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// At is the place of the first origin that has one.
func At(origins ...inventory.Origin) inventory.Pos { return inventory.Locate(origins...).At }

// One makes one way of all the edits.
func One(edits ...edit.Edit) edit.Ways { return edit.Ways{edits} }

// Each makes a way of each edit.
func Each(edits ...edit.Edit) (out edit.Ways) {
	for _, e := range edits {
		out = append(out, []edit.Edit{e})
	}
	return out
}

// Both joins each of a with each of b.
func Both(a, b edit.Ways) (out edit.Ways) {
	for _, first := range a {
		for _, second := range b {
			out = append(out, slices.Concat(first, second))
		}
	}
	return out
}

// Swap replaces the first match of a pattern on the line from a place on.
func Swap(where inventory.Pos, pattern, with string) edit.Edit {
	return edit.Edit{At: where, Pattern: regexp.MustCompile(pattern), With: with}
}

// Set replaces a value, where its caller passes in the part that differs or else where it is written.
func Set(v inventory.Value, want string) edit.Ways {
	trail := inventory.Locate(v.Origin)
	out := Each(edit.Edit{At: trail.Narrow(want, v.Text).At, Old: v.Text, Value: Text("", want)})
	if out[0][0].At != trail.At {
		out = append(out, Each(edit.Edit{At: trail.At, Old: v.Text, Value: Text("", want)})...)
	}
	return out
}

// TurnOn sets a switch to true where it is written, or adds it to its block. If a variable holds it that others
// read too, the last way sets it where that is used.
func TurnOn(s inventory.Switch) edit.Ways {
	where, cut := At(s.Value.Origin), strings.LastIndex(s.Setting, ".")
	out := Each(
		edit.Edit{At: where, Old: "false", Value: Yes("")},
		edit.Edit{At: where, Merge: Object("", Yes(s.Setting[cut+1:]))},
		edit.Edit{At: where, Merge: Under(s.Setting[:max(cut, 0)], Yes(s.Setting[cut+1:]))},
	)
	if used := inventory.Locate(s.Value.Origin).Used; used.File != "" {
		out = append(out, Each(edit.Edit{At: used, Old: "false", Value: Yes("")})...)
	}
	return out
}

// AddSubject puts a subject beside the one at a place. A module takes NAMESPACE:NAME.
func AddSubject(t *sym.Table, where inventory.Pos, subject string) (out edit.Ways) {
	// In a template or a heredoc, a value's place is after its quote.
	quote := where
	quote.Column--
	for _, subject := range []string{subject, strings.TrimPrefix(subject, inventory.SubjectPrefix)} {
		quoted := strings.ReplaceAll(edit.Source(t, Text("", subject)), "$", "$$")
		for _, at := range []inventory.Pos{where, quote} {
			out = append(out, Each(Swap(at, `^("[^"]*")(\s*[,\]])`, "$1, "+quoted+"$2"), Swap(at, `^"[^"]*"`, "[$0, "+quoted+"]"))...)
		}
	}
	return out
}

// AddSubjectOf is AddSubject for an account that Terraform declares. It repeats the expressions of the account's namespace and name,
// where a literal would hold in one environment, and be trusted in all.
func AddSubjectOf(t *sym.Table, where inventory.Pos, account *inventory.Object) edit.Ways {
	if account == nil || account.Release != nil || !IsTerraform(&account.Meta) {
		return nil
	}
	loans := []edit.Loan{
		{Mark: "@namespace@", At: At(account.Origin), Within: "metadata", Argument: "namespace", Else: account.Namespace.Text},
		{Mark: "@name@", At: At(account.Origin), Within: "metadata", Argument: "name", Else: account.Name.Text},
	}
	ways := AddSubject(t, where, inventory.Subject(loans[0].Mark, loans[1].Mark))
	for _, way := range ways {
		way[0].Loans = loans
	}
	return ways
}

package permit

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// No list of every action is at hand. So one is called misspelt only when nothing names it, and a known one is a typo away.

var knownActions = map[inventory.Cloud]func() []string{
	inventory.AWS: aws.KnownActions, inventory.Azure: azure.KnownOperations, inventory.GCP: gcp.KnownPermissions,
}

// meant returns the action that the question's is a typo of, or "".
func (q Question) meant(paths []*check.Path) string {
	known := knownActions[q.cloud]()
	for _, p := range paths {
		if p.Cloud != q.cloud {
			continue
		}
		for _, r := range p.Reach() {
			known = append(known, p.M.Show(r.Action))
		}
	}
	// Only Google tells upper case from lower.
	isSame := func(action string) bool {
		return action == q.Action || q.cloud != inventory.GCP && strings.EqualFold(action, q.Action)
	}
	if slices.ContainsFunc(known, isSame) {
		return ""
	}
	near := check.Filter(known, func(action string) bool {
		return forms[q.cloud].action.MatchString(action) && isTypo(strings.ToLower(q.Action), strings.ToLower(action))
	})
	if len(near) == 0 {
		return ""
	}
	return slices.Min(near)
}

// isTypo reports whether two actions differ by at most one letter, or by two that have changed places.
func isTypo(a, b string) bool {
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	a, b = a[at:], b[at:]
	switch {
	case len(a) != len(b):
		// GetParameter and GetParameters are both real.
		return a+b != "s" && levenshtein.Distance(a, b, nil) == 1
	case len(a) < 2:
		return true
	case strings.HasPrefix(a[1:], "et") && a[1:] == b[1:]:
		return false // so are Get and Set
	}
	return a[1:] == b[1:] || a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}

// doubtSpelling gives a note if the action seems misspelt, and then keeps the rulings from advising a grant of it.
func (q Question) doubtSpelling(paths []*check.Path, rulings []finding.Ruling) (notes []string) {
	meant := q.meant(paths)
	if meant == "" {
		return nil
	}
	for i := range rulings {
		if rulings[i].Fix != "" {
			rulings[i].Fix = "check the spelling, and ask about " + meant + " if you mean that"
		}
	}
	return []string{"no role or policy that idpath knows names " + q.Action + "; did you mean " + meant + "?"}
}

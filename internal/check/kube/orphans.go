package kube

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A trust that no account matches, and an account that no trust matches, are compared by their names.

var TrustForNearAccount = &check.Rule{
	Rule: &finding.Rule{
		ID:       "trust-for-near-account",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "A trust names a ServiceAccount that does not quite match one in the files",
		Doc: "A trust matches no ServiceAccount, a ServiceAccount matches no trust, and their names differ only by a typo or by a word that a tool adds. " +
			"They were probably meant for each other, though the files do not show which identity the ServiceAccount asks for. " +
			"It is a warning when nothing shows that the ServiceAccount signs in.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, p := range SignIns(w) {
			if !p.TrustOnly || p.Association != nil || p.Presence == Found || p.Identity == nil || !p.M.Known(p.AccountRef()) {
				continue
			}
			if found := p.nearOrphans(); len(found) == 1 {
				flaws = append(flaws, p.orphanFlaw(found[0]))
			}
		}
		return flaws
	},
}

// An orphan is an account in view that no trust matches.
type orphan struct {
	*SignIn
	// signsIn is set when it names an identity, or its pod asks for a token.
	signsIn bool
}

// nearOrphans lists the accounts that a lone trust may have been meant for, one for each subject.
func (p *SignIn) nearOrphans() (found []orphan) {
	w := p.World
	namespaceExists := len(w.OfName("Namespace", p.Namespace.Text)) > 0 ||
		slices.ContainsFunc(tracerOf(w).starts, func(q *SignIn) bool { return q.Namespace.Text == p.Namespace.Text })
	for _, start := range tracerOf(w).starts {
		if start.ServiceAccount == nil || start.Presence != Found || start.Home().Doubt != nil || start.Home().Unit.Apart(p.Home().Unit) {
			continue
		}
		sameName, sameNamespace := start.Account.Text == p.Account.Text, start.Namespace.Text == p.Namespace.Text
		if !sameName && !sameNamespace || sameName && sameNamespace {
			continue
		}
		id := start.Annotation(p.IdentityKey()).Text
		signsIn := id != "" || p.Cloud == inventory.Azure && start.Pod != nil && start.Pod.Labels.String(inventory.AzureUse) == "true"
		// A weaker sign: a workload runs as it, in a namespace that is named after the trusted account.
		inUse := signsIn || start.HasWorkload() && check.Related(p.Namespace.Text, p.Account.Text)
		near := sameName && !namespaceExists && check.Near(start.Namespace.Text, p.Namespace.Text) ||
			sameNamespace && (check.Near(start.Account.Text, p.Account.Text) || inUse && check.Related(start.Account.Text, p.Account.Text))
		if !near || len(w.Trusting(start.Subject())) > 0 || id != "" && p.M.Equal(id, p.Identity.ID.Text) == sym.No {
			continue
		}
		if i := slices.IndexFunc(found, func(o orphan) bool { return o.Subject() == start.Subject() }); i >= 0 {
			found[i].signsIn = found[i].signsIn || signsIn
		} else {
			found = append(found, orphan{start, signsIn})
		}
	}
	return found
}

func (p *SignIn) orphanFlaw(o orphan) check.Flaw {
	f := check.Fault{
		At:       p.Account.Origin,
		Doubt:    check.UnprovenIf(!o.signsIn),
		Related:  check.See(o.accountOrigin(), "the account"),
		Mismatch: &finding.Mismatch{Expected: o.AccountRef(), Actual: p.AccountRef()},
		Message:  p.Home().Address + " trusts " + p.AccountRef() + ", which nothing in view creates; ServiceAccount " + o.AccountRef() + " has no trust",
		Advice:   "if it is meant for that account, trust " + o.Subject(),
	}
	return check.Flaw{
		Fault: f,
		In:    p.Home(),
		Spoils: func(q *check.Path) bool {
			return q == p.Path || q.Cloud == p.Cloud && q.Identity == nil && q.Subject() == o.Subject()
		},
	}
}

// AccountNowhere reports a workload that has no path because its account is missing, among accounts that have identities.
var AccountNowhere = &check.Rule{
	Rule: AccountMissing.Rule,
	Audit: func(w *check.World) (flaws []check.Flaw) {
		followed := tracerOf(w).followed()
		wired, wiredUnits := map[string]bool{}, map[*inventory.Unit]bool{}
		for _, p := range SignIns(w) {
			if p.HasWorkload() && p.Presence == Found && p.Asked.Text != "" {
				wired[p.Namespace.Text] = true
				wiredUnits[p.Home().Unit.Top()] = true
			}
		}
		for _, p := range tracerOf(w).starts {
			if p.Pod == nil || followed[p.Subject()] || !wired[p.Namespace.Text] || p.Account.Text == "default" || len(w.OfName("ServiceAccount", p.Account.Text)) > 0 {
				continue
			}
			if f := p.missingAccount(); f != nil {
				// Manifests that name no namespace may have nothing to do with each other, as in a collection of samples.
				f.Undeployed = !p.M.Known(p.Namespace.Text) && !wiredUnits[p.Home().Unit.Top()]
				flaws = append(flaws, check.Flaw{Fault: *f, In: p.Home()})
			}
		}
		return flaws
	},
}

package crosscloud

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// AccountsDisagree holds the paths of one deployment to one account for each provider.
var AccountsDisagree = &check.Rule{
	Rule: &finding.Rule{
		ID:       "identity-accounts-disagree",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "Identities that are created together are named with different accounts or projects",
		Doc: "One Terraform provider creates all these identities, so they are in one AWS account or Google project. " +
			"The ids that ask for them name different ones, so at least one id is wrong.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		type deployment struct {
			unit    *inventory.Unit
			account *sym.Symbol
		}
		groups := map[deployment][]assuming{}
		var order []deployment
		for _, p := range w.Paths {
			if p.Identity == nil || p.Join != check.Exactly || p.TrustOnly {
				continue
			}
			assumed := p.M.AssumedValues()
			for _, s := range w.Symbols.Symbols(w.Symbols.Resolve(p.Identity.Account)) {
				key := deployment{p.Caller.Site().Workload.Unit.Top(), s}
				if assumed[s] == "" {
					continue
				}
				if groups[key] == nil {
					order = append(order, key)
				}
				groups[key] = append(groups[key], assuming{p, assumed[s]})
			}
		}
		for _, key := range order {
			flaws = append(flaws, outliers(groups[key])...)
		}
		return flaws
	},
}

// An assuming is a path, and the account that it takes its identity to be in.
type assuming struct {
	*check.Path
	account string
}

// outliers finds the paths whose account is not that of most. A folder that asks for one identity in several accounts holds several environments.
func outliers(all []assuming) (flaws []check.Flaw) {
	accountOf, votes := map[*inventory.Identity]string{}, map[string]int{}
	for _, a := range all {
		if known, seen := accountOf[a.Identity]; seen && known != a.account {
			return nil
		} else if !seen {
			votes[a.account]++
		}
		accountOf[a.Identity] = a.account
	}
	if len(votes) < 2 {
		return nil
	}
	for _, a := range all {
		i := slices.IndexFunc(all, func(b assuming) bool { return b.account != a.account && votes[b.account] >= votes[a.account] })
		if i < 0 {
			continue
		}
		flaws = append(flaws, check.Flaw{In: a.Caller.Site().Owner, Spoils: func(p *check.Path) bool { return p == a.Path }, Fault: check.Fault{
			At:      a.Asked.Origin,
			Related: check.See(all[i].Asked.Origin, "the other is asked for here"),
			Message: a.Identity.Address + " is asked for in " + a.account + ", and " + all[i].Identity.Address + ", which the same provider makes, in " + all[i].account,
			Advice:  "correct the id that has the wrong account",
		}})
	}
	return flaws
}

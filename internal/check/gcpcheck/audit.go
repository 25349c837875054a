package gcpcheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for members that select no Kubernetes account, whoever signs in.

const memberAdvice = "serviceAccount:PROJECT" + gcp.PoolSuffix + "[NAMESPACE/NAME]"

// impossibleMember judges the bracketed form of a member.
func impossibleMember(t *sym.Table, member string) *kube.Impossibility {
	pool, account, bracketed := strings.Cut(t.Resolve(member), gcp.PoolSuffix+"[")
	switch {
	case !bracketed:
		return nil
	case strings.Count(pool, "serviceAccount:") > 1 || strings.Contains(pool, gcp.PoolSuffix):
		return &kube.Impossibility{Why: "has a part twice"}
	case t.Matcher().Like("serviceAccount:*", pool) == sym.No:
		return &kube.Impossibility{Why: "does not start with serviceAccount:"}
	case t.Matcher().Like("*]", account) == sym.No:
		return &kube.Impossibility{Why: "does not end with ]"}
	}
	return kube.ImpossibleAccount(t, strings.TrimSuffix(account, "]"))
}

var MemberImpossible = &check.Rule{
	Rule: kube.SubjectImpossible,
	Audit: func(w *check.World) (flaws []check.Flaw) {
		owners := map[*inventory.Grant]*inventory.Identity{}
		for _, identity := range w.Identities {
			for _, g := range ownBindings(w, identity) {
				owners[g] = identity
			}
		}
		for _, g := range w.Grants {
			if why := impossibleMember(w.Symbols, g.Principal.Text); why != nil && g.Cloud == inventory.GCP {
				flaws = append(flaws, why.Flaw(&g.Meta, owners[g], g.Principal, memberAdvice))
			}
		}
		return flaws
	},
}

var BindingForNoAccount = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-binding-for-no-account",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "roles/iam.workloadIdentityUser is not given to a Kubernetes ServiceAccount",
		Doc: "This role lets a Kubernetes ServiceAccount, or a principal of another pool, act as the Google service account. " +
			"Giving it to that service account itself lets nobody in, and is an error. Giving it only to another Google account is a warning.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		isGoogleAccount := func(g *inventory.Grant) bool {
			return strings.HasPrefix(g.Principal.Text, "serviceAccount:") && strings.HasSuffix(g.Principal.Text, ".gserviceaccount.com")
		}
		for _, identity := range w.Identities {
			users := check.Filter(ownBindings(w, identity), func(g *inventory.Grant) bool { return g.Role.Text == gcp.WorkloadIdentityUser })
			if len(users) == 0 || slices.ContainsFunc(users, func(g *inventory.Grant) bool { return !isGoogleAccount(g) }) {
				continue
			}
			g := users[0]
			flaws = append(flaws, check.Flaw{
				In:     &g.Meta,
				Spoils: func(p *check.Path) bool { return p.Identity == identity && p.Accepted() != sym.Yes },
				Fault: check.Fault{
					At:      g.Principal.Origin,
					Doubt:   check.UnprovenIf(g.Principal.Text != "serviceAccount:"+identity.ID.Text || len(users) > 1),
					Symptom: gcp.ErrNoBinding,
					Message: g.Address + " gives " + gcp.WorkloadIdentityUser + " on " + identity.Address + " to " + g.Principal.Text + ", which is no Kubernetes account",
					Advice:  "write the member as " + memberAdvice,
				},
			})
		}
		return flaws
	},
}

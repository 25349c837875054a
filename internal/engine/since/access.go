package since

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/model/finding"
)

// What a change does to what an identity may do. It needs the earlier files.

func (c *comparison) judgeAccess() {
	c.eachIdentity(func(was, now *check.Path, about []*pair) {
		// A policy that the cloud now refuses cannot be applied, so it changes no access.
		refused := check.Filter(now.Reach(), func(r check.Reach) bool { return r.Refused })
		allowed, denied := accessOf(was, refused)
		allows, denies := accessOf(now, refused)
		lost, gained := beyond(allowed, allows)
		lifted, added := beyond(denied, denies)
		gained = append(gained, worded("no longer denied ", lifted)...)
		lost = append(lost, worded("now denied ", added)...)
		for _, p := range about {
			p.lost = texts(lost)
			p.gained = texts(gained)
		}
		name := about[0].now.Identity
		if len(lost) > 0 {
			c.add(crosscloud.ChangeRemovesAccess, finding.Finding{
				Location: c.whereChanged(lost[:len(lost)-len(added)], added, about[0]),
				Message:  "the change takes access from " + name + ": " + some(lost),
				Fix:      "see that what signs in with it no longer needs that",
			}, about...)
		}
		if len(gained) > 0 {
			c.add(crosscloud.ChangeWidensAccess, finding.Finding{
				Location: c.whereChanged(lifted, gained[:len(gained)-len(lifted)], about[0]),
				Message:  "the change gives " + name + " more access: " + some(gained),
				Fix:      "see that it is meant, and no wider than needed",
			}, about...)
		}
	})
}

func worded(prefix string, entries []entry) (all []entry) {
	for _, e := range entries {
		e.text = prefix + e.text
		all = append(all, e)
	}
	return all
}

// accessOf lists what a path's identity is given, and what is kept from it, by all but the refused grants.
func accessOf(p *check.Path, refused []check.Reach) (allows, denies []entry) {
	t := p.World.Symbols
	for _, r := range p.Reach() {
		isSameGrant := func(other check.Reach) bool { return r.Grant != nil && r.Grant.Address == other.Grant.Address }
		if r.Refused || slices.ContainsFunc(refused, isSameGrant) {
			continue
		}
		e := entry{what: t.Show(cmp.Or(r.Action, r.Role)), where: t.Show(r.Resource), isOpen: !t.Known(r.Resource), isConditional: r.Conditional, at: r.At}
		if r.NotAction {
			e.what = "all but " + e.what
		}
		if r.NotResource {
			e.where = "all but " + e.where
		}
		if r.Effect == check.Limit {
			e.what = "all beyond " + e.what
		}
		e.text = e.what
		if e.where != "" {
			e.text += " on " + e.where
		}
		if r.Conditional {
			e.text += ", on a condition"
		}
		if r.Effect == check.Allow {
			allows = append(allows, e)
		} else {
			denies = append(denies, e)
		}
	}
	return allows, denies
}

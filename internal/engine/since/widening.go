package since

import (
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// What a change does to who may use an identity. It needs the earlier files.

// An entry is a way into an identity, or something that it may do. Both its parts can be patterns.
type entry struct {
	what, where string
	// isOpen is set when where has a part that is not known, so that it can be named anew and be the same.
	isOpen        bool
	isConditional bool
	text          string
	at            inventory.Origin
}

func (e entry) covers(other entry) bool {
	if e.isConditional && !other.isConditional {
		return false
	}
	literal := &sym.Matcher{}
	return literal.Like(strings.ToLower(e.what), strings.ToLower(other.what)) == sym.Yes && literal.Like(e.where, other.where) == sym.Yes
}

// beyond lists, for each side, the entries that the other does not cover.
func beyond(before, after []entry) (lost, gained []entry) {
	outside := func(these, those []entry) []entry {
		return check.Filter(these, func(e entry) bool {
			return !slices.ContainsFunc(those, func(other entry) bool { return other.covers(e) })
		})
	}
	gained = outside(after, before)
	for _, e := range outside(before, after) {
		if i := slices.IndexFunc(gained, func(g entry) bool {
			return g.what == e.what && g.isOpen && e.isOpen && g.isConditional == e.isConditional
		}); i >= 0 {
			gained = slices.Delete(gained, i, i+1)
		} else {
			lost = append(lost, e)
		}
	}
	return lost, gained
}

func texts(entries []entry) (all []string) {
	for _, e := range entries {
		if !slices.Contains(all, e.text) {
			all = append(all, e.text)
		}
	}
	return all
}

func some(entries []entry) string {
	const most = 3
	all := texts(entries)
	if len(all) > most+1 {
		all = append(all[:most], "and "+strconv.Itoa(len(all)-most)+" more")
	}
	return strings.Join(all, "; ")
}

func origins(entries []entry) (all []inventory.Origin) {
	for _, e := range entries {
		all = append(all, e.at)
	}
	return all
}

// identitiesOf returns a pair's identity before and after, if both are declared in view.
func identitiesOf(p *pair) (was, now *inventory.Identity) {
	if p.was == nil || p.now == nil || p.was.from == nil || p.now.from == nil || !p.was.joined || !p.now.joined {
		return nil, nil
	}
	was, now = p.was.from.Identity, p.now.from.Identity
	if !was.Declared || !now.Declared {
		return nil, nil
	}
	return was, now
}

// eachIdentity calls visit once for the pairs that go from one identity to one other.
func (c *comparison) eachIdentity(visit func(was, now *check.Path, about []*pair)) {
	groups := map[[2]*inventory.Identity][]*pair{}
	for _, p := range c.pairs {
		if was, now := identitiesOf(p); was != nil {
			groups[[2]*inventory.Identity{was, now}] = append(groups[[2]*inventory.Identity{was, now}], p)
		}
	}
	for _, p := range c.pairs {
		if was, now := identitiesOf(p); was != nil && groups[[2]*inventory.Identity{was, now}][0] == p {
			visit(p.was.from, p.now.from, groups[[2]*inventory.Identity{was, now}])
		}
	}
}

func (c *comparison) judgeTrusts() {
	c.eachIdentity(func(was, now *check.Path, about []*pair) {
		if about[0].was.Identity != about[0].now.Identity {
			return
		}
		lost, gained := beyond(entrancesOf(was), entrancesOf(now))
		// One name in place of another is no wider.
		isPattern := func(e entry) bool { return strings.ContainsAny(e.what, "*?") }
		if len(gained) <= len(lost) {
			gained = check.Filter(gained, func(e entry) bool { return isPattern(e) && !slices.ContainsFunc(lost, isPattern) })
		}
		if len(gained) > 0 {
			c.add(crosscloud.ChangeWidensTrust, finding.Finding{
				Location: c.whereChanged(nil, gained, about[0]),
				Message:  "the change lets more callers use " + about[0].now.Identity + ": " + some(gained),
				Fix:      "see that each of them should have all of its access",
			}, about...)
		}
	})
}

// whereChanged finds a line that the change has written for one of the new entries, or taken out for one of the old.
func (c *comparison) whereChanged(old, fresh []entry, p *pair) finding.Location {
	written := trail(origins(fresh)...)
	if i := slices.IndexFunc(written, c.lines.isNew); i >= 0 {
		return written[i]
	}
	for _, at := range trail(origins(old)...) {
		if now, removed := c.lines.follow(at); removed {
			return now
		}
	}
	if len(written) > 0 {
		return written[0]
	}
	return c.placeOf(p, p.now.from.Identity.Origin)
}

func entrancesOf(p *check.Path) (all []entry) {
	t := p.World.Symbols
	for _, e := range p.Mechanism.Cloud.Entrances(p.World, p.Identity) {
		all = append(all, entry{what: t.Show(e.Subject), where: t.Show(e.Issuer), isOpen: !t.Known(e.Issuer), text: t.Show(e.Subject), at: e.At})
	}
	return all
}

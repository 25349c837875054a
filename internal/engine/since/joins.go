package since

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// What a change does to the joins of one sign-in, where the check alone sees only an unknown.

// A harm is one such finding, before its severity is settled.
type harm struct {
	rule         *finding.Rule
	link         finding.Link
	message, fix string
	// at is where it shows in the files as they are now.
	at inventory.Origin
	// doubt lowers an error to a warning. So does something newly unread that may hide this kind of thing.
	doubt string
	hides inventory.Hides
}

func (c *comparison) judgeJoin(p *pair, searched []*edit) {
	if p.was == nil || c.worst(p) == finding.Error {
		return
	}
	h := identityReplaced(p)
	for _, find := range []func(*pair) *harm{c.identityLost, c.accountLost, c.identityGone, c.leftUnread, c.oneEndChanged, c.subjectChanged, c.unsettled} {
		if h == nil && p.differs() {
			h = find(p)
		}
	}
	if h == nil || h.rule == crosscloud.ChangeOneEnd && p.isMatchedIn(searched) {
		return
	}
	if p.was.Status == finding.Broken && h.doubt == "" {
		h.doubt = "it was broken before"
	}
	if gap := c.newGap(h.hides); gap != "" {
		h.doubt = gap + " is not read, and may make up for it"
	}
	f := finding.Finding{Link: h.link, Severity: h.rule.Severity, Message: h.message, Fix: h.fix, Location: c.placeOf(p, h.at)}
	if h.doubt != "" && f.Severity == finding.Error {
		f.Severity = finding.Warning
		f.Message += " (a warning, because " + h.doubt + ")"
	}
	if f.Severity == finding.Error {
		c.absorbWarnings(&f, p)
	}
	if f.Severity == finding.Error || c.worst(p) == "" {
		c.add(h.rule, f, p)
	}
}

// absorbWarnings lets an error stand for the check's own warnings on the same link, which saw the same cause with less evidence.
func (c *comparison) absorbWarnings(f *finding.Finding, p *pair) {
	for _, g := range c.found {
		if g.ofCheck && g.Severity == finding.Warning && g.Link == f.Link && slices.Contains(g.about, p) {
			f.Symptom = cmp.Or(f.Symptom, g.Symptom)
			f.Related = append(f.Related, g.Related...)
			g.about = slices.DeleteFunc(g.about, func(q *pair) bool { return q == p })
			g.absorbed = len(g.about) == 0
		}
	}
}

// placeOf is where an origin is, or else the path; of one that is gone, where it stood.
func (c *comparison) placeOf(p *pair, origin inventory.Origin) finding.Location {
	if places := append(trail(origin), p.now.places()...); len(places) > 0 {
		// A line of a snapshot says less than one of the files, but more than the cluster's.
		own := inFiles(places)
		if p.now != nil && p.now.from != nil && p.now.from.Cluster != nil && places[0].Source != "" {
			ofCluster := trail(p.now.from.Cluster.Origin, p.now.from.Cluster.Issuer.Origin)
			own = slices.DeleteFunc(own, func(at finding.Location) bool { return slices.Contains(ofCluster, at) })
		}
		if len(own) > 0 {
			return own[0]
		}
		return places[0]
	}
	if places := p.was.places(); len(places) > 0 {
		at, _ := c.lines.follow(places[0])
		return at
	}
	return finding.Location{Object: cmp.Or(p.now, p.was).Scope}
}

// newGap names something that the change leaves unread, and that may hold these kinds of thing.
func (c *comparison) newGap(hides inventory.Hides) string {
	for _, w := range c.after.Worlds {
		for _, g := range w.Gaps {
			what := w.Symbols.Show(g.What)
			if g.Hides&hides != 0 && !g.Quiet && !slices.ContainsFunc(c.before.Report.Unread, func(u finding.Unread) bool { return u.What == what }) {
				return what
			}
		}
	}
	return ""
}

// identityLost finds a workload or an account that is still there, and no longer asks for any identity.
func (c *comparison) identityLost(p *pair) *harm {
	was := p.was
	if was.lone || !p.asksNothing() || was.Status == finding.Broken || was.Identity == "" && p.now != nil {
		return nil
	}
	stays := c.object(was, was.Who())
	if stays == nil || c.signsInOtherwise(p) {
		return nil
	}
	h := &harm{
		rule: crosscloud.ChangeLosesIdentity, link: finding.ServiceAccount, at: stays.Origin, hides: inventory.HidesObjects | inventory.HidesTrusts,
		message: "the change takes " + cmp.Or(was.Identity, "its sign-in") + " from " + was.Title() + ", which stays",
		fix:     "give it the identity again; if it needs none any more, remove the trust too",
	}
	switch {
	case !was.joined:
		h.doubt = "its trust is not in view"
		h.fix = "give it the identity again, unless it needs none any more"
	case !c.stillTrusts(was):
		h.doubt = "its trust goes too, so this may be meant"
		h.fix = "see that it needs no identity any more"
	case was.from != nil && was.from.Caller.Site().Owner.IsUndeployed():
		h.doubt = "nothing in view is known to deploy it"
	}
	return h
}

// asksNothing reports whether the sign-in now names no identity, and gets none without naming it.
func (p *pair) asksNothing() bool {
	now := p.now
	if now == nil || now.lone {
		return true
	}
	if now.Asks != "" || !now.hasAccount && now.account().Name != "default" {
		return false
	}
	// A trust that is left behind still holds, though nothing asks for its identity.
	nameIsGone := p.was.Asks != "" && p.was.Mechanism == now.Mechanism && !now.holds(finding.ServiceAccount)
	return nameIsGone || !now.holds(finding.Trust)
}

// signsInOtherwise reports whether the workload has another path with an identity.
func (c *comparison) signsInOtherwise(p *pair) bool {
	return slices.ContainsFunc(c.pairs, func(q *pair) bool {
		if q == p || q.now == nil || q.now.lone || q.now.Identity == "" || q.now.Environment != p.was.Environment {
			return false
		}
		isSameScope := q.now.Scope == p.was.Scope
		if p.was.Workload == nil {
			// An account's own path gives way to that of a workload that starts to use it, from any folder.
			isNewUser := q.now.Identity == p.was.Identity && (q.was == nil || q.was.account() != q.now.account())
			return q.now.account() == p.was.account() && (isSameScope || isNewUser)
		}
		return isSameScope && refKey(q.now.Workload) == refKey(p.was.Workload) && (q.was == nil || q.now.Identity == p.was.Identity)
	})
}

// accountLost finds a workload whose account was in view, and is not now.
func (c *comparison) accountLost(p *pair) *harm {
	was, now := p.was, p.now
	if now == nil || now.Workload == nil || !was.hasAccount || now.from == nil {
		return nil
	}
	if now.hasAccount {
		return accountLeftOut(p)
	}
	if was.account() != now.account() && !now.from.M.Known(now.from.Subject()) {
		return nil // it may be the same account, written in another way
	}
	h := &harm{
		rule: crosscloud.ChangeBreaksJoin, link: finding.ServiceAccount, hides: inventory.HidesObjects,
		message: now.Title() + " runs as ServiceAccount " + now.accountName() + ", which the change removes or renames",
		fix:     "keep the account, or change the workload with it",
	}
	if was.account() != now.account() {
		h.message = now.Title() + " now runs as ServiceAccount " + now.accountName() + ", which nothing in view creates; it ran as " + was.accountName()
		h.fix = "rename the account and its trust with it"
	}
	if was.account() == now.account() && !was.joined && was.from != nil && isFromChart(was) {
		h.doubt = "a chart can be told to use an account that is made with its identity, which is not in view"
	}
	if c.hasAccountNamed(now) {
		h.doubt = "another folder has an account of that name"
	}
	return h
}

// identityGone finds a sign-in that met its identity in view, and meets none now.
func (c *comparison) identityGone(p *pair) *harm {
	was, now := p.was, p.now
	if now == nil || now.lone || now.joined {
		return nil
	}
	if was.lone || !was.joined || was.Status == finding.Broken || was.isGuessed() {
		return nil
	}
	h := &harm{rule: crosscloud.ChangeBreaksJoin, link: finding.ServiceAccount, hides: inventory.HidesCloud | inventory.HidesIdentities}
	stays := c.identity(was)
	switch who := now.Title(); {
	case p.asksOther():
		h.message = who + " now asks for " + now.Asks + ", which is not in view; it asked for " + was.Identity
		h.fix = "change the identity and what asks for it together"
		if stays == nil || now.from == nil || !now.from.M.Known(check.ShortName(now.from.Asked.Text)) {
			h.doubt = "it may be an identity that is made elsewhere"
		}
	case was.account() != now.account():
		h.link = finding.Trust
		h.message = who + " now signs in as " + now.accountName() + ", and " + was.Identity + " trusted " + was.accountName()
		h.fix = "change the account and its trust together"
	case stays == nil:
		h.message = who + " asks for " + cmp.Or(now.Asks, was.Identity) + ", and the change removes " + was.Identity
		h.fix = "keep the identity, or take it from the workload first"
	case c.stillTrusts(was) && (now.from == nil || !now.from.Mechanism.Cloud.Terms().NamedIDs):
		return nil // only which identity it is has become unclear
	default:
		h.at = stays.ID.Origin
		h.message = who + " asks for " + cmp.Or(now.Asks, was.Identity) + ", and the change renames " + was.Identity + " or whom it trusts"
		h.fix = "change the identity and what asks for it together"
	}
	if c.mayStillJoin(now, stays) {
		h.doubt = "a part of the names is not known"
	}
	if was.from != nil && !was.from.Identity.Declared {
		h.doubt = was.Identity + " was only looked up"
	}
	return h
}

// oneEndChanged finds a name that has changed, while what must agree with it is out of view.
func (c *comparison) oneEndChanged(p *pair) *harm {
	was, now := p.was, p.now
	h := &harm{rule: crosscloud.ChangeOneEnd, link: finding.Trust, fix: "change the other end with it; a snapshot of its repository (--facts) lets idpath check that"}
	switch {
	case was.lone && now == nil && !c.hasTwin(was):
		h.message = "the change removes the trust of " + was.Identity + " in " + was.accountName() + ", whose ServiceAccount is not in view"
		h.fix = "see that nothing signs in so any more"
	case now == nil:
		return nil
	case was.lone && now.lone && was.account() != now.account():
		h.message = now.Identity + " now trusts " + now.accountName() + " in place of " + was.accountName() + ", and neither ServiceAccount is in view"
	case was.lone && now.lone && isRenamed(was.from, now.from):
		h.link = finding.ServiceAccount
		h.message = "the change renames " + was.Identity + ", and ServiceAccount " + now.accountName() + ", which asks for it, is not in view"
	case was.lone || now.lone:
		return nil
	case was.account() != now.account() && !now.holds(finding.Trust):
		h.message = now.Title() + " now signs in as " + now.accountName() + " in place of " + was.accountName() + ", and the identity's trust is not in view"
	case p.asksOther() && now.Asks != "" && (!now.joined || !now.holds(finding.ServiceAccount)):
		h.link = finding.ServiceAccount
		h.message = now.Title() + " now asks for " + now.Asks + " in place of " + was.Asks + ", and that identity is not in view"
	default:
		return nil
	}
	return h
}

// isRenamed reports whether a path's identity has another name, and so another id.
func isRenamed(was, now *check.Path) bool {
	return was != nil && now != nil && was.Identity != nil && now.Identity != nil &&
		was.World.Symbols.Show(was.Identity.Name.Text) != now.World.Symbols.Show(now.Identity.Name.Text)
}

// unsettled finds a link that held, and of which that is no longer known.
func (c *comparison) unsettled(p *pair) *harm {
	if p.now == nil || p.now.lone && !p.was.lone {
		return nil
	}
	for _, v := range p.now.Links {
		if v.Status == finding.Unknown && p.was.holds(v.Link) && (p.now.Workload == nil) == (p.was.Workload == nil) {
			return &harm{
				rule: crosscloud.ChangeUnsettles, link: v.Link,
				message: "the " + string(v.Link) + " link of " + p.now.Title() + " held before the change, and now " + v.Detail,
				fix:     "look at the change; what would settle it is " + cmp.Or(v.Needs, "more input"),
			}
		}
	}
	return nil
}

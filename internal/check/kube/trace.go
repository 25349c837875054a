package kube

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A tracer finds the Kubernetes paths of one world, and keeps what it has learnt for later questions.
type tracer struct {
	*check.World
	platforms []*Platform
	// setUp adds what a known program's own settings say to a sign-in that has been followed.
	setUp func(*SignIn)

	// starts are all attempts and idle accounts, whether or not they have a path.
	starts []*SignIn
	// users lists the sign-ins that present each account's token.
	users map[*inventory.Object][]*SignIn
	// spare lists the accounts that name an identity and that nothing runs as.
	spare []*inventory.Object
	// annotated are the namespaces that name an identity, to no effect.
	annotated []*inventory.Object
	strays    []stray
	// mentioned holds the accounts that something may run as, though no sign-in surely does.
	mentioned map[*inventory.Object]bool
	releases  map[string][]*inventory.Release
	associationIndex
}

func tracerOf(w *check.World) *tracer { return check.Kept(w, newTracer) }

func newTracer(w *check.World) *tracer {
	t := &tracer{
		World:            w,
		users:            map[*inventory.Object][]*SignIn{},
		releases:         map[string][]*inventory.Release{},
		annotated:        check.Filter(w.OfKind("", "Namespace"), namesAny),
		strays:           findStrays(w),
		mentioned:        mentionedAccounts(w),
		associationIndex: indexAssociations(w),
	}
	for _, r := range w.Releases {
		t.releases[r.Chart] = append(t.releases[r.Chart], r)
	}
	return t
}

// A candidate is an attempt that shows no sign of signing in to one platform.
type candidate struct {
	start    *SignIn
	platform *Platform
}

// Trace adds every Kubernetes path to a world. Each phase rests on what the earlier ones have left unused, so their order is fixed.
func Trace(w *check.World, platforms []*Platform, attempts []*Attempt, setUp func(*SignIn)) {
	t := tracerOf(w)
	t.platforms = platforms
	t.setUp = setUp

	// Find each attempt's account. That shows which accounts nothing runs as.
	t.startAll(attempts)
	// Follow what plainly signs in. That claims identities and associations.
	silent := t.addPlain()
	// What is still unclaimed may have been meant for a path that lacks it, or for a workload with no path yet.
	t.addNearMisses(silent)
	// A workload that the user has asked about on a live cluster gets a path in any case.
	t.addChosen(silent)
	// A known program that has no identity falls back to its node's.
	t.addStranded(silent)
	// An account that names an identity gets a path, even if all of its pods have opted out.
	t.addOptedOut()
	// With every path known, assumptions that contradict each other show.
	t.doubtJoins()
	// A trust or association that no path has met gets a path of its own.
	t.addUnclaimed()
	// One cause gives one path.
	t.dropUnused()
}

func (t *tracer) startAll(attempts []*Attempt) {
	for _, a := range attempts {
		t.starts = append(t.starts, t.start(t.newSignIn(a)))
	}
	accounts := t.OfKind("", "ServiceAccount")
	// Another environment's copy of an account that is in use is no sign of a fault.
	inUse := map[string]bool{}
	for o := range t.users {
		inUse[o.Ref()] = true
	}
	t.spare = check.Filter(accounts, func(o *inventory.Object) bool { return !inUse[o.Ref()] && !t.mentioned[o] && namesAny(o) })
	for _, o := range accounts {
		if len(t.users[o]) == 0 {
			t.starts = append(t.starts, t.start(t.ofAccount(o)))
		}
	}
}

func (t *tracer) newSignIn(a *Attempt) *SignIn {
	p := &SignIn{Path: t.NewPath(a.Cloud), Bearer: a.Bearer}
	p.Caller = p
	p.Needs = a.Needs
	p.Faults = a.Faults
	p.Stopped = a.Stopped
	p.Assumptions = a.Assumptions
	return p
}

// ofAccount is the sign-in of an account, whatever runs as it.
func (t *tracer) ofAccount(o *inventory.Object) *SignIn {
	return t.newSignIn(&Attempt{Bearer: Bearer{Object: o, Namespace: o.Namespace, Account: o.Name, Implied: merged(patchesOf(t.World, o))}})
}

// start finds the account of a sign-in, and records it as a user of that account.
func (t *tracer) start(p *SignIn) *SignIn {
	for _, o := range p.findAccount() {
		t.users[o] = append(t.users[o], p)
	}
	for _, o := range p.candidates {
		t.mentioned[o] = true
	}
	return p
}

// addPlain follows each attempt to the platforms that it shows, and returns the pairs that a near miss could still join.
func (t *tracer) addPlain() (silent []candidate) {
	for _, start := range t.starts {
		for _, platform := range t.platforms {
			if start.Cloud != "" && start.Cloud != platform.Cloud {
				continue
			}
			p := start.on(platform, nil)
			insists := start.Cloud == platform.Cloud && !start.Optional
			accountIsUsers := p.Guessed == "" && p.Implied == nil
			mayName := slices.ContainsFunc(p.candidates, func(o *inventory.Object) bool { return NamesIdentity(o, platform.Cloud) })
			if insists || platform.Shows(p) || mayName && platform.OptsIn == nil {
				t.add(p)
			} else if accountIsUsers || !p.HasWorkload() || p.Object.Kind == "Addon" {
				silent = append(silent, candidate{start, platform})
			}
		}
	}
	return silent
}

func (t *tracer) addNearMisses(silent []candidate) {
	// A pod that signs in through a driver has its near miss there already.
	diagnosed := map[*inventory.Object]bool{}
	for _, p := range SignIns(t.World) {
		p.findNearMiss()
		for _, other := range p.Alternatives {
			Of(other).NearMiss = p.NearMiss
		}
		diagnosed[p.Object] = diagnosed[p.Object] || p.NearMiss != nil
	}
	for _, c := range silent {
		p := c.start.on(c.platform, nil)
		p.findNearMiss()
		if p.NearMiss != nil && !diagnosed[p.Object] {
			t.add(p)
		}
	}
}

func (t *tracer) addChosen(silent []candidate) {
	for _, c := range silent {
		o := c.start.Object
		if o.Chosen && c.platform.Cloud == t.Live.Cluster.Cloud && !slices.ContainsFunc(SignIns(t.World), func(q *SignIn) bool { return q.Object == o }) {
			t.add(c.start.on(c.platform, nil))
		}
	}
}

func (t *tracer) addStranded(silent []candidate) {
	if len(t.NodeGroups) == 0 {
		return
	}
	hasPath := map[*inventory.Object]bool{}
	for _, p := range SignIns(t.World) {
		hasPath[p.Object] = true
	}
	for _, c := range silent {
		if !c.start.Recognised || c.platform.Stranded == nil || hasPath[c.start.Object] {
			continue
		}
		before := len(t.Paths)
		p := c.start.on(c.platform, nil)
		p.OnNode = true
		t.add(p)
		if !c.platform.Stranded(Of(t.Paths[before])) {
			t.Paths = t.Paths[:before]
		}
	}
}

// followed holds the subjects that have a path.
func (t *tracer) followed() map[string]bool {
	subjects := map[string]bool{}
	for _, p := range t.Paths {
		subjects[p.Subject()] = true
	}
	return subjects
}

func (t *tracer) addOptedOut() {
	followed := t.followed()
	for _, o := range t.OfKind("", "ServiceAccount") {
		for _, platform := range t.platforms {
			users := t.users[o]
			if platform.OptsIn != nil && len(users) > 0 && NamesIdentity(o, platform.Cloud) && !followed[users[0].Subject()] {
				followed[users[0].Subject()] = true
				t.add(t.start(t.ofAccount(o)).on(platform, nil))
			}
		}
	}
}

// follow takes a sign-in to its identity, and reads its program's settings.
func (t *tracer) follow(start *SignIn) []*SignIn {
	paths := start.Platform.Follow(start)
	for _, p := range paths {
		t.setUp(p)
	}
	return paths
}

// add follows a sign-in on each cluster that it may be deployed to.
func (t *tracer) add(start *SignIn) {
	follow := func(c *inventory.Cluster) []*SignIn { return t.follow(start.on(start.Platform, c)) }
	// The identity helps to choose the cluster, so a first pass is made with none.
	for i, p := range follow(nil) {
		var placed []*check.Path
		for _, cluster := range p.chooseClusters() {
			if again := follow(cluster); i < len(again) {
				again[i].Assumptions = p.Assumptions
				placed = append(placed, again[i].Path)
			}
		}
		if len(placed) == 0 {
			placed = []*check.Path{p.Path}
		}
		for _, q := range placed {
			t.claim(Of(q))
		}
		placed[0].Alternatives = placed[1:]
		t.Paths = append(t.Paths, placed[0])
	}
}

func (t *tracer) claim(p *SignIn) {
	t.met[p.Association] = true
	t.running[p.Association] = t.running[p.Association] || p.HasWorkload()
	if !p.TrustOnly && (p.Join != check.BySubject || p.Asked.Text != "") {
		t.Claim(p.Identity)
	}
}

// doubtJoins weakens a refused join that rests on an assumed account, when another path assumes another for the
// same identity. At most one of them is right, and the other means a namesake that is not in view.
func (t *tracer) doubtJoins() {
	assumed := map[*inventory.Identity][]string{}
	for _, p := range t.Paths {
		if p.Identity != nil && p.Join == check.Exactly && t.Symbols.Known(p.Asked.Text) && !t.Symbols.Known(p.Identity.ID.Text) {
			assumed[p.Identity] = append(assumed[p.Identity], p.Asked.Text)
		}
	}
	for _, p := range t.Paths {
		if ids := assumed[p.Identity]; slices.Contains(ids, p.Asked.Text) && slices.Min(ids) != slices.Max(ids) && p.Accepted() != sym.Yes {
			p.Join = check.BySubject
		}
	}
}

// dropUnused removes the refused path of an account that nothing runs as, when another path tells its story:
// one whose near miss it is, or one whose account the same release made from the same annotation.
func (t *tracer) dropUnused() {
	used := check.Filter(SignIns(t.World), func(q *SignIn) bool { return q.HasWorkload() })
	t.Paths = slices.DeleteFunc(t.Paths, func(path *check.Path) bool {
		p := Of(path)
		return !p.HasWorkload() && p.Accepted() == sym.No && slices.ContainsFunc(used, func(q *SignIn) bool {
			if q.NearMiss != nil && q.NearMiss.Sure && p.Object != nil && q.NearMiss.Account == p.Object {
				return true
			}
			return p.sharesAnnotation(q)
		})
	})
}

// sharesAnnotation reports whether two paths have different accounts, to which one release gave one annotation line.
func (p *SignIn) sharesAnnotation(q *SignIn) bool {
	a, b, key := p.ServiceAccount, q.ServiceAccount, p.IdentityKey()
	return a != nil && b != nil && a != b && a.Release != nil && a.Release == b.Release && NamesIdentity(a, p.Cloud) && p.Annotation(key).Text == q.Annotation(key).Text &&
		inventory.Locate(p.Annotation(key).Origin).At == inventory.Locate(q.Annotation(key).Origin).At
}

// addUnclaimed gives a path to each association and trust whose account is not in view.
func (t *tracer) addUnclaimed() {
	followed := t.followed()
	onPath := map[*inventory.Object]bool{}
	for _, p := range SignIns(t.World) {
		onPath[p.ServiceAccount] = p.ServiceAccount != nil
		if miss := p.NearMiss; miss != nil {
			t.met[miss.Association] = true
			t.Claim(miss.Identity)
		}
	}
	for _, platform := range t.platforms {
		for _, a := range t.Associations {
			if platform.Associates && !t.met[a] {
				p := t.ofTrust(&trustSite{a.Meta, inventory.Placement{Cluster: a.Cluster.Text}}, a.Namespace, a.Account)
				p.Association = a
				// An account of this name in another deployment did not use the association, so it is on another cluster.
				if p.ServiceAccount != nil && p.ServiceAccount.Unit.Top() != a.Unit.Top() {
					p.ServiceAccount = nil
					p.Presence = Missing
				}
				t.add(p.on(platform, nil))
			}
		}
	}
	seen := map[[2]string]bool{}
	for _, trusted := range check.Filter(t.AllTrusted(), func(trusted check.Trusted) bool { return !trusted.Wild }) {
		key := [2]string{trusted.Identity.ID.Text + trusted.Meta.Unit.InEnvironment(), trusted.Subject()}
		// An identity that is in use may well serve accounts that are not in view.
		if seen[key] || t.Claimed(trusted.Identity) && (followed[trusted.Subject()] || len(t.OfName("ServiceAccount", trusted.Name.Text)) == 0) {
			continue
		}
		seen[key] = true
		p := t.ofTrust(&trustSite{Meta: *trusted.Meta}, trusted.Namespace, trusted.Name)
		// Skip an account that has a path: that already reports on this trust.
		if !onPath[p.ServiceAccount] && !followed[trusted.Subject()] && (p.ServiceAccount != nil || !t.Claimed(trusted.Identity)) {
			p.Named = trusted.Identity.ID
			t.add(p.on(t.platform(trusted.Identity.Cloud), nil))
		}
	}
}

// ofTrust starts the sign-in of an account that only a trust or an association names.
func (t *tracer) ofTrust(site *trustSite, namespace, name inventory.Value) *SignIn {
	p := t.newSignIn(&Attempt{Bearer: Bearer{Namespace: namespace, Account: name}})
	p.namedBy = site
	p.TrustOnly = true
	return t.start(p)
}

func (t *tracer) platform(cloud inventory.Cloud) *Platform {
	return check.First(check.Filter(t.platforms, func(p *Platform) bool { return p.Cloud == cloud }))
}

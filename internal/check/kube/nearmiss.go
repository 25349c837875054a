package kube

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// MissKind is a way of nearly naming an identity.
type MissKind uint8

// The kinds of near miss.
const (
	// Misspelt is a key on the account that is nearly the annotation.
	Misspelt MissKind = iota
	// Misplaced is the annotation on another object, or as a label.
	Misplaced
	// Unread is a Helm value that the chart never uses.
	Unread
	// OtherNamespace and OtherName are an unused account or association that differs only in that.
	OtherNamespace
	OtherName
	// OtherCluster is an unused association for the account on another cluster.
	OtherCluster
	// Beside is an unused account next to a pod that names none.
	Beside
	// Unnamed is an identity that trusts the account, which does not name it.
	Unnamed
	// Unassociated is an identity that is named after the account, and has no association.
	Unassociated
)

// A NearMiss is something unused that was plainly meant to give a path its identity.
type NearMiss struct {
	Kind MissKind
	// Sure is false when it could be a coincidence.
	Sure bool
	// Node is the stray setting, and Where says where it stands.
	Node  *inventory.Node
	Where string
	// On is the object that has the stray setting, if that is no part of the path.
	On *inventory.Object

	Ignored inventory.Ignored
	Account *inventory.Object
	// Sibling runs the same program as Account, which is then in use.
	Sibling     *inventory.Object
	Association *inventory.Association
	Identity    *inventory.Identity
	At          inventory.Origin
}

// findNearMiss looks for one when the account is missing or names no identity.
func (p *SignIn) findNearMiss() {
	named := p.Association != nil || p.ServiceAccount != nil && NamesIdentity(p.ServiceAccount, p.Cloud)
	// An object that names the identity itself needs only an account that exists and is trusted.
	settled := p.Asked.Text != "" && p.Presence == Found && (p.Account.Set != sym.Yes || p.Account.Text != "default" || p.Accepted() == sym.Yes)
	namesNone := p.Mechanism != nil && !p.Mechanism.Federated
	if named || settled || p.Stopped || p.Presence == Ambiguous || namesNone || p.Idle != "" {
		return
	}
	for _, find := range []func() *NearMiss{p.straySetting, p.unreadValue, p.spareAccount, p.spareAssociation, p.siblingAccount, p.trustingIdentity} {
		p.NearMiss = find()
		if p.NearMiss != nil {
			return
		}
	}
	if p.Platform.NearMiss != nil {
		p.NearMiss = p.Platform.NearMiss(p)
	}
}

// MisspeltIn finds an entry of a map whose key is nearly key. Dots left unescaped in a Helm set nest the key's parts.
func MisspeltIn(m *inventory.Node, key string) (found *inventory.Node, written string) {
	m.Walk(func(path []string, n *inventory.Node) {
		joined := strings.Join(path, ".")
		if found != nil || len(n.Items) > 0 || len(path) == 0 || len(path) == 1 && joined == key || len(joined) < len(key)/2 {
			return
		}
		_, name, _ := strings.Cut(key, "/")
		domain, writtenName, _ := strings.Cut(joined, "/")
		sameName := check.Letters(writtenName) == check.Letters(name) && levenshtein.Distance(domain, key[:len(key)-len(name)-1], nil) <= 5
		if joined == key || check.Near(joined, key) || sameName || joined+"-arn" == key || strings.HasPrefix(check.Letters(joined), check.Letters(key)) {
			found = n
			written = joined
		}
	})
	return found, written
}

func (p *SignIn) straySetting() *NearMiss {
	key := p.IdentityKey()
	if n, written := MisspeltIn(p.ServiceAccount.Annotations(), key); n != nil {
		return &NearMiss{Kind: Misspelt, Sure: true, Node: n, Where: written}
	}
	type place struct {
		where string
		m     *inventory.Node
	}
	var places []place
	if p.ServiceAccount != nil {
		places = append(places, place{"the account's labels", p.ServiceAccount.Labels()}, place{"the account's metadata, outside annotations", p.ServiceAccount.Root.Get("metadata")})
	}
	if p.Pod != nil {
		places = append(places, place{"the pod's annotations", p.Pod.Annotations}, place{"the pod's labels", p.Pod.Labels},
			place{"the annotations of " + p.Holder.String(), p.Holder.Annotations()})
		for _, ns := range tracerOf(p.World).annotated {
			if p.M.Fork().Match(ns.Name.Text, p.Namespace.Text) == sym.Yes && p.World.Together(p.Holder, ns) {
				places = append(places, place{"the namespace's annotations", ns.Annotations()})
			}
		}
	}
	for _, s := range tracerOf(p.World).strays {
		if s.meantFor(p) {
			places = append(places, place{s.where, inventory.NewMap("", s.Origin, s.Node)})
		}
	}
	for _, place := range places {
		if n := place.m.Get(key); n.Kind == inventory.String && n.Text != "" {
			// An account that is not in view may have it as well.
			miss := &NearMiss{Kind: Misplaced, Sure: p.ServiceAccount != nil || p.Account.Text == "default", Node: n, Where: place.where}
			strays := tracerOf(p.World).strays
			if i := slices.IndexFunc(strays, func(s stray) bool { return s.Node == n }); i >= 0 {
				miss.On = strays[i].object
			}
			return miss
		}
	}
	return nil
}

func (p *SignIn) optsIn() bool { return p.Platform.OptsIn != nil && p.Platform.OptsIn(p) }

var generalKey = lazy.Compile(`(?i)^(rbac|global|controller|server|app|deployment|aws|eks|irsa|iam|azure|gcp|gke|google|(workload|pod)?identity|(service_?account|sa$|(pod|common)?annotations).*)$`)

// concerns reports whether a values key is general, or named after the workload, and so is no other part's.
func (p *SignIn) concerns(key string) bool {
	first, _, nested := strings.Cut(key, ".")
	release := p.Owner().Release
	return !nested || generalKey.MatchString(first) || slices.ContainsFunc([]string{release.Chart, release.Name.Text, p.Owner().Name.Text, p.Account.Text}, func(name string) bool {
		return strings.Contains(check.Letters(name), check.Letters(first))
	})
}

// isForOwnPart reports whether an annotation that the chart ignores is under the key of this very component, whatever the others are given.
func (p *SignIn) isForOwnPart(ignored inventory.Ignored) bool {
	owner := p.Owner()
	if ignored.Node.Key != p.IdentityKey() {
		return false
	}
	if !owner.Release.Rendered {
		return ignored.Component != "" && ignored.Component == owner.Component
	}
	first, _, nested := strings.Cut(ignored.Path, ".")
	return nested && !generalKey.MatchString(first) && strings.HasSuffix(p.Account.Text, "-"+strings.ToLower(first))
}

func (p *SignIn) unreadValue() *NearMiss {
	release := p.Owner().Release
	if release == nil {
		return nil
	}
	key := p.IdentityKey()
	if i := slices.IndexFunc(release.Ignored, p.isForOwnPart); i >= 0 {
		ignored := release.Ignored[i]
		// The key that a rendered chart is seen to read may be another component's.
		if first, _, _ := strings.Cut(ignored.Path, "."); release.Rendered && !strings.HasPrefix(ignored.Instead, first+".") {
			ignored.Instead = ""
		}
		return &NearMiss{Kind: Unread, Sure: p.Presence == Found, Ignored: ignored}
	}
	if !p.HasWorkload() && !p.Object.Modelled {
		return nil
	}
	served := slices.ContainsFunc(p.World.OfKind("", "ServiceAccount"), func(o *inventory.Object) bool { return o.Release == release && NamesIdentity(o, p.Cloud) })
	own := p.ServiceAccount != nil && p.ServiceAccount.Release == release
	for _, ignored := range release.Ignored {
		switch {
		case ignored.Cloud != p.Cloud || ignored.Component != "" || served && !p.optsIn():
		case own && p.ServiceAccount.Modelled && p.ServiceAccount.Setting != ignored.Instead:
		case !p.optsIn() && p.Annotation(key).Set != sym.Yes && !p.concerns(ignored.Path):
		// Values that many releases share hold the identity of each.
		case ignored.Node.Key == key:
			return &NearMiss{Kind: Unread, Sure: p.Presence == Found, Ignored: ignored}
		case p.optsIn() || p.Annotation(key).Set == sym.Yes || p.Platform.OptsIn == nil && own:
			// A key of the chart's own invention is only surely meant for this account when the account is waiting for it.
			return &NearMiss{Kind: Unread, Sure: p.optsIn() || p.Annotation(key).Set == sym.Yes, Ignored: ignored}
		}
	}
	return nil
}

// generated reports whether two names differ by a release's or chart's name.
func generated(a, b string, releases ...*inventory.Release) bool {
	return slices.ContainsFunc(releases, func(r *inventory.Release) bool {
		if r == nil {
			return false
		}
		return slices.ContainsFunc([]string{r.Name.Text, r.Chart}, func(affix string) bool {
			return a == affix+"-"+b || a == b+"-"+affix || b == affix+"-"+a || b == a+"-"+affix
		})
	})
}

// CompareAccount says how an unused account or association differs from the path's account, if it is a near miss.
func (p *SignIn) CompareAccount(namespace, name string, release *inventory.Release) *NearMiss {
	here := p.M.Equal(namespace, p.Namespace.Text)
	wanted := p.optsIn() || p.Requested != "" || len(p.Demands) > 0
	switch {
	case here == sym.No && name == p.Account.Text && name != "default":
		// One name in two namespaces is common enough when both accounts exist.
		return &NearMiss{Kind: OtherNamespace, Sure: p.Presence == Missing || wanted || release == nil && !p.AccountExists(namespace, name)}
	case here != sym.Yes || name == p.Account.Text:
	case p.Account.Text != "default":
		sure := generated(name, p.Account.Text, release, p.Owner().Release) || check.Near(name, p.Account.Text)
		// These are common ways to misname this account. A name among them that no account has was meant for it.
		habits := []string{p.Account.Text + "-sa", strings.TrimSuffix(p.Account.Text, "-sa"), p.Namespace.Text + ":" + p.Account.Text, p.AccountRef(), p.Subject()}
		if r := p.Owner().Release; r != nil && check.Related(name, p.Account.Text) {
			habits = append(habits, r.Chart, r.Name.Text)
		}
		sure = sure || p.Presence == Found && slices.Contains(habits, name) && !p.AccountExists(namespace, name)
		if sure || check.Related(name, p.Account.Text) && (wanted || p.Presence == Missing) {
			return &NearMiss{Kind: OtherName, Sure: sure || wanted}
		}
		// Nothing makes the account that it names, and nothing uses the one that is named after it.
		// A cluster knows which accounts it has, and this guess must not hide what it says.
		if p.Presence == Missing && p.Pod != nil && p.World.Live == nil && strings.TrimSuffix(name, "-sa") == p.Owner().Name.Text {
			return &NearMiss{Kind: OtherName}
		}
	case p.Pod != nil || p.Requested != "":
		owner := p.Owner()
		alone := owner.Release != nil && owner.Release == release &&
			!slices.ContainsFunc(p.World.Workloads(), func(w *inventory.Object) bool { return w.Release == release && w != owner })
		if sure := wanted || alone || strings.TrimSuffix(name, "-sa") == owner.Name.Text; sure || check.Related(name, owner.Name.Text) && len(name) > len(owner.Name.Text) {
			return &NearMiss{Kind: Beside, Sure: sure}
		}
	}
	return nil
}

// best prefers a sure near miss, then the one nearest in the tree and in name.
func (p *SignIn) best(misses []*NearMiss, describe func(*NearMiss) (*inventory.Meta, string)) *NearMiss {
	if len(misses) == 0 {
		return nil
	}
	score := func(m *NearMiss) int {
		meta, name := describe(m)
		return 1_000_000*int(sym.Of(m.Sure)) + 100*p.Home().Unit.Closeness(meta.Unit) + min(sym.Likeness(name, p.Owner().Name.Text), 99)
	}
	return slices.MaxFunc(misses, func(a, b *NearMiss) int { return score(a) - score(b) })
}

func (p *SignIn) spareAccount() *NearMiss {
	if !p.HasWorkload() {
		return nil
	}
	var misses []*NearMiss
	for _, o := range tracerOf(p.World).spare {
		if o.Unit.Apart(p.Home().Unit) || !NamesIdentity(o, p.Cloud) || !p.World.Together(p.Owner(), o) {
			continue
		}
		if p.Asked.Text != "" && p.M.Equal(o.Annotations().String(p.IdentityKey()), p.Asked.Text) == sym.No {
			continue
		}
		if miss := p.CompareAccount(o.Namespace.Text, o.Name.Text, o.Release); miss != nil {
			miss.Account = o
			misses = append(misses, miss)
		}
	}
	return p.best(misses, func(m *NearMiss) (*inventory.Meta, string) { return &m.Account.Meta, m.Account.Name.Text })
}

// isNearestTo reports whether nothing that runs as an account of the same name is closer to a unit. What that unit has for the name is then this one's.
func (p *SignIn) isNearestTo(unit *inventory.Unit) bool {
	closeness := func(q *SignIn) int {
		if q.ServiceAccount != nil {
			return unit.Closeness(q.ServiceAccount.Unit)
		}
		return unit.Closeness(q.Home().Unit)
	}
	own := closeness(p)
	return own >= 0 && !slices.ContainsFunc(tracerOf(p.World).starts, func(q *SignIn) bool {
		return q.Account.Text == p.Account.Text && q.Namespace.Text == p.Namespace.Text && closeness(q) > own
	})
}

// siblingAccount finds the account under which a neighbour runs a program that cannot work without an identity, and that this pod runs as default.
func (p *SignIn) siblingAccount() *NearMiss {
	if p.Pod == nil || p.Account.Text != "default" || signerOf(p.Pod, p.Cloud) == nil {
		return nil
	}
	for _, q := range tracerOf(p.World).starts {
		if q.Pod != nil && q.Home().Unit == p.Home().Unit && q.Namespace.Text == p.Namespace.Text && NamesIdentity(q.ServiceAccount, p.Cloud) && signerOf(q.Pod, p.Cloud) != nil {
			return &NearMiss{Kind: Beside, Sure: true, Account: q.ServiceAccount, Sibling: q.Holder}
		}
	}
	return nil
}

func (p *SignIn) trustingIdentity() *NearMiss {
	if p.Asked.Text != "" || p.Quiet {
		return nil
	}
	for _, t := range p.World.MayTrust(p.Subject()) {
		if t.Identity.Cloud == p.Cloud && !p.World.Claimed(t.Identity) &&
			t.Name.Text == p.Account.Text && p.M.Equal(t.Namespace.Text, p.Namespace.Text) == sym.Yes && p.isNearestTo(t.Meta.Unit) {
			return &NearMiss{Kind: Unnamed, Identity: t.Identity, At: t.Name.Origin}
		}
	}
	return nil
}

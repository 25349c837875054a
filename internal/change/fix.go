package change

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// rounds is how many errors, each hidden behind the last, may be mended on one path.
const rounds = 6

// An Outcome is what became of an error that has a repair.
type Outcome struct {
	Rule, Message string
	// Where is the folder and environment of its path, which tell like errors apart. It may be empty.
	Where string
	// The rest is set if its edit is withheld. Title completes "the repair would", and Advice says how to do so by hand.
	Title, Reason, Advice string
	Files                 []string
	// ByHand is set when the edit is sound, and its file only must not be written.
	ByHand bool

	at inventory.Pos
}

// Repairs is the result of Repair.
type Repairs struct {
	*Draft
	Fixed, Withheld []Outcome
	// Unsafe is set if an error is left alone because its repair is unsafe, or may be hidden behind one that is withheld.
	Unsafe bool
}

// A target is one fault on one path.
type target struct {
	path  *check.Path
	fault check.Fault
	key   faultKey
}

// eachFault visits all the faults of a check, in the order of its paths.
func (c *checked) eachFault(visit func(target)) {
	for _, v := range c.Views {
		for _, p := range v.Meant.Paths {
			names := p.Names()
			names.Environment = cmp.Or(v.Environment, names.Environment)
			for _, f := range p.AllFaults() {
				visit(target{p, f, faultKey{f.Rule.ID, keyOfPath(names)}})
			}
		}
	}
}

func (c *checked) indexFaults() {
	if c.faults != nil {
		return
	}
	c.faults = map[faultKey][]target{}
	c.status = map[pathKey]*finding.Path{}
	c.eachFault(func(t target) {
		c.faults[t.key] = append(c.faults[t.key], t)
		c.targets = append(c.targets, t)
	})
	for i, p := range slices.Backward(c.Report.Paths) {
		c.status[keyOfPath(p)] = &c.Report.Paths[i]
	}
}

// A mend is the task of clearing one error.
type mend struct {
	key     faultKey
	message string
}

func (t target) mend() mend { return mend{t.key, t.fault.Message} }

func (t target) intent() repair.Intent {
	return pathIntent(t.path).And(t.fault.Rule.Repair.Changes(t.path, &t.fault))
}

func (m mend) in(c *checked) *target {
	c.indexFaults()
	i := slices.IndexFunc(c.faults[m.key], func(t target) bool { return t.mend() == m })
	if i < 0 {
		return nil
	}
	return &c.faults[m.key][i]
}

func (m mend) propose(d *Draft) *proposal {
	t := m.in(d.own)
	if t == nil {
		return nil
	}
	p := &proposal{world: t.path.World, intent: t.intent()}
	for _, edits := range t.fault.Rule.Repair.Ways(t.path, &t.fault) {
		if dir := t.hardCodes(edits); dir != "" {
			p.obstacle = "it would write one caller's account into the module " + dir + ", which takes that from its arguments"
			p.files = filesOf(edits)
			continue
		}
		p.ways = append(p.ways, wire.Way{Edits: edits})
	}
	return p
}

// hardCodes returns the folder of a local module that edits would add a trust to, though its caller gives the one at fault.
// Every later caller would get that trust.
func (t target) hardCodes(edits []edit.Edit) string {
	identity, mismatch := t.path.Identity, t.fault.Mismatch
	if t.fault.Rule.Link != finding.Trust || mismatch == nil || identity == nil || identity.Unit.Pinned == nil {
		return ""
	}
	given := inventory.Locate(t.fault.At).Narrow(mismatch.Expected, mismatch.Actual).At.File
	for _, e := range edits {
		if dir := path.Dir(e.At.File); e.Value == nil && e.Pattern == nil && path.Ext(e.At.File) == ".tf" && dir != identity.Unit.Dir && dir != path.Dir(given) {
			return dir
		}
	}
	return ""
}

// cleared is false too when the error has only changed its words, or become a warning.
func (m mend) cleared(before, after *checked) bool {
	return m.in(after) == nil && len(after.faults[m.key]) < len(before.faults[m.key])
}

func (m mend) outcome(before, after *Draft) (progress, string) {
	link := slices.Index(finding.Links[:], m.in(before.own).fault.Rule.Link)
	if m.in(after.own) != nil {
		return missed, ""
	}
	was, is := before.own.status[m.key.path], after.own.status[m.key.path]
	switch {
	case is == nil && was != nil && was.Workload != nil:
		return missed, "the workload would no longer sign in at all"
	case !m.cleared(before.own, after.own):
		return moved, ""
	case is != nil && is.Links[link].Status == finding.OK:
		return proved, ""
	}
	return helped, ""
}

// likeFaults gives the claims of the faults that a batch has cleared along with its own, such as those of another overlay on the same base.
func likeFaults(batch []*attempt, _, _ *Draft, before, after *checked) (claims []*claim) {
	byRule := map[string]*attempt{}
	for _, a := range batch {
		byRule[a.task.(mend).key.rule] = a
	}
	before.indexFaults()
	for _, t := range before.targets {
		if like := byRule[t.key.rule]; like != nil && t.fault.Rule.Repair != nil && t.mend().in(after) == nil {
			claims = append(claims, newClaim(t.path.World, t.intent(), like.claim.edits))
		}
	}
	return claims
}

// A repairer mends the errors of one draft.
type repairer struct {
	start  *Draft
	unsafe bool
	// banned holds the ways that have led to an error which could not be mended in turn, and why.
	banned map[mend][]int
	why    map[mend]*refusal
}

// Repair clears what errors it can. Without unsafe it makes no edit that changes who may use an identity, or what it may do.
func (d *Draft) Repair(ctx context.Context, unsafe bool) (*Repairs, error) {
	r := &repairer{start: d, unsafe: unsafe, banned: map[mend][]int{}, why: map[mend]*refusal{}}
	for {
		result, attempts, err := r.run(ctx)
		if err != nil || !r.ban(result.Draft, attempts) {
			return result, err
		}
	}
}

// run mends in rounds, since an edit can bring to light an error that was hidden behind the last.
func (r *repairer) run(ctx context.Context) (result *Repairs, all []*attempt, err error) {
	result = &Repairs{Draft: r.start, Unsafe: !r.unsafe && len(r.banned) > 0}
	s := search{peers: likeFaults, counts: func(h harm) bool { return !h.revealed }}
	outcomes := map[mend]Outcome{}
	for range rounds {
		var attempts []*attempt
		for _, t := range result.errors() {
			m, remedy := t.mend(), t.fault.Rule.Repair
			if _, tried := outcomes[m]; tried || remedy == nil {
				continue
			}
			if remedy.Unsafe && !r.unsafe {
				result.Unsafe = true
				continue
			}
			show := t.path.World.Symbols.Show
			outcomes[m] = Outcome{Rule: t.key.rule, Message: show(t.fault.Text()), Where: t.key.path.where(), Title: remedy.Title, Advice: show(t.fault.Advice), at: repair.At(t.fault.At)}
			attempts = append(attempts, &attempt{task: m, banned: slices.Clone(r.banned[m]), refusal: r.why[m]})
		}
		if len(attempts) == 0 {
			break
		}
		if result.Draft, err = s.run(ctx, result.Draft, attempts); err != nil {
			return nil, nil, err
		}
		all = append(all, attempts...)
	}
	for _, a := range all {
		result.record(a, outcomes[a.task.(mend)])
	}
	result.Withheld = oneForEachCause(result.Withheld)
	return result, all, nil
}

// errors lists those that are reported, and so are neither suppressed nor outside the selection.
func (d *Draft) errors() (out []target) {
	reported := countErrors(d.Report)
	if len(reported) == 0 {
		return nil
	}
	d.own.indexFaults()
	for _, t := range d.own.targets {
		if t.fault.IsError() && reported[t.key] > 0 {
			out = append(out, t)
		}
	}
	return out
}

// record goes by the last draft, so that nothing is called fixed which a later edit has undone.
func (r *Repairs) record(a *attempt, o Outcome) {
	list := &r.Fixed
	if a.task.(mend).in(r.own) != nil {
		why := cmp.Or(a.failure(), &refusal{reason: "another repair needs the opposite edit", files: a.files})
		if why.reason == "" && len(why.files) == 0 {
			return // it has no edit to offer here
		}
		list = &r.Withheld
		o.Reason = cmp.Or(why.reason, "no edit that idpath can make there clears the error")
		o.Files = why.files
		o.ByHand = why.byHand
	}
	*list = append(*list, o)
}

// oneForEachCause keeps the first of the edits that are withheld at one line for one reason, as in a module with many callers.
func oneForEachCause(all []Outcome) (kept []Outcome) {
	for _, o := range all {
		isSame := func(k Outcome) bool {
			return k.Rule == o.Rule && k.at == o.at && k.Reason == o.Reason && k.Advice == o.Advice && slices.Equal(k.Files, o.Files)
		}
		if !slices.ContainsFunc(kept, isSame) {
			kept = append(kept, o)
		}
	}
	return kept
}

// reworded returns a fault that has taken the place of a mended one of its rule, or nil.
func (r *repairer) reworded(end *Draft, m mend) *target {
	end.own.indexFaults()
	for _, t := range end.own.faults[m.key] {
		if t.mend().in(r.start.own) == nil {
			return &t
		}
	}
	return nil
}

// ban rules out the ways that have left a new error. It reports whether there were any.
func (r *repairer) ban(end *Draft, attempts []*attempt) bool {
	taken := slices.DeleteFunc(slices.Clone(attempts), func(a *attempt) bool { return !a.taken })
	if len(taken) == 0 {
		return false
	}
	left := harms(r.start.Report, end.Report)
	for _, a := range taken {
		if t := r.reworded(end, a.task.(mend)); t != nil {
			why := &refusal{reason: t.path.World.Symbols.Show("it would leave this: " + t.fault.Text())}
			left = append(left, harm{refusal: why, path: t.key.path})
		}
	}
	for _, h := range left {
		// The last edit for that path is the likeliest cause, or else the last of all.
		onPath := check.Filter(taken, func(a *attempt) bool { return a.task.(mend).key.path == h.path })
		if len(onPath) == 0 {
			onPath = taken
		}
		culprit := onPath[len(onPath)-1]
		m := culprit.task.(mend)
		r.banned[m] = append(r.banned[m], culprit.way)
		r.why[m] = cmp.Or(r.why[m], &refusal{reason: h.reason, files: culprit.files})
	}
	return len(left) > 0
}

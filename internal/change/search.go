package change

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
)

// A task is one repair, or one step for one workload. Every edit makes a new inventory, so it finds its parts anew in each draft.
type task interface {
	// propose returns nil if nothing is left to do.
	propose(*Draft) *proposal
	// outcome says how far edits have done it. With missed it may say why.
	outcome(before, after *Draft) (progress, string)
}

// A progress is how far a way does its task. More is better.
type progress uint8

const (
	missed progress = iota
	// moved is an error that has given way to another of the same rule.
	moved
	// helped is a task that may be done, though the files do not prove it.
	helped
	proved
)

// A proposal is the ways to do a task, the likeliest first, and what they mean to change.
type proposal struct {
	world  *check.World
	intent repair.Intent
	ways   []wire.Way
	// obstacle is why there may be no way, and files those that it keeps from being edited.
	obstacle string
	files    []string
}

// A refusal is why an edit is withheld.
type refusal struct {
	reason string
	// files are those that it would have edited, and byHand is set if it is sound, and they only must not be written.
	files  []string
	byHand bool
	// step is the one that found no way, and rule the id of the fault that it would bring. Either may be missing.
	step *wire.Step
	rule string
}

// String is the reason, with the files that it does not name itself.
func (r *refusal) String() string {
	unnamed := check.Filter(r.files, func(name string) bool { return !strings.Contains(r.reason, name) })
	if len(unnamed) == 0 {
		return r.reason
	}
	return r.reason + " (the edit is in " + strings.Join(unnamed, ", ") + ")"
}

// An attempt is a task, and how far the search has come with it.
// It takes the first way that proves it done, or else the first of those that come nearest.
type attempt struct {
	task
	// next is the first way that has not been tried. fallbacks fell short of proof, the best first, and banned must not be taken.
	next              int
	fallbacks, banned []int
	reached           map[int]progress

	// These describe the way in hand. final is set when no other is left.
	way   int
	final bool
	claim *claim
	plans plans
	files []string
	note  string

	// taken is set once its edits are in the draft. Otherwise refusal is the first reason against a way that
	// was tried, and miss the reason when there was none; both are nil if it needed no edit.
	taken         bool
	refusal, miss *refusal
}

// failure is why the task was not done, or nil.
func (a *attempt) failure() *refusal {
	if a.taken {
		return nil
	}
	return cmp.Or(a.refusal, a.miss)
}

// reject gives up the way in hand.
func (a *attempt) reject(why *refusal) {
	if why != nil && a.refusal == nil {
		own := *why
		own.files = a.files
		a.refusal = &own
	}
	a.banned = append(a.banned, a.way)
}

// keepInReserve goes on to the next way, and comes back to the one in hand if none does better.
func (a *attempt) keepInReserve(p progress) {
	if a.reached == nil {
		a.reached = map[int]progress{}
	}
	a.reached[a.way] = p
	a.fallbacks = append(a.fallbacks, a.way)
	slices.SortStableFunc(a.fallbacks, func(x, y int) int { return cmp.Compare(a.reached[y], a.reached[x]) })
	a.next = a.way + 1
}

// choose takes the next way whose edits can be placed. It reports whether there is one.
func (a *attempt) choose(d *Draft) bool {
	p := a.propose(d)
	if p == nil {
		a.refusal, a.miss = nil, nil
		return false
	}
	a.miss = cmp.Or(a.miss, &refusal{})
	a.miss.reason = cmp.Or(a.miss.reason, p.obstacle)
	if a.miss.files == nil {
		a.miss.files = p.files
	}
	var order []int
	for i := a.next; i < len(p.ways); i++ {
		order = append(order, i)
	}
	found := false
	for _, i := range append(order, a.fallbacks...) {
		if i >= len(p.ways) || slices.Contains(a.banned, i) {
			continue
		}
		edits := p.ways[i].Edits
		plans, why := d.plan(p.world.Symbols, edits)
		switch {
		case why != nil:
			a.cannotPlace(why)
		case found:
			a.final = false
			return true
		default:
			found = true
			a.way, a.final = i, true
			a.plans = plans
			a.files = filesOf(edits)
			a.note = p.world.Symbols.Show(p.ways[i].Note)
			a.claim = newClaim(p.world, p.intent, edits)
			a.claim.by = a
		}
	}
	return found
}

// cannotPlace keeps the reason of a way that cannot be planned. Most ways are for another way of writing, and have none.
func (a *attempt) cannotPlace(why *refusal) {
	if a.miss.files == nil {
		a.miss.files = why.files
	}
	if why.reason != "" && a.miss.reason == "" {
		a.miss = why
	}
}

// A search makes the edits of many attempts together, and splits them only when something is wrong.
type search struct {
	// peers lists the claims of like tasks that a batch has done as well, as one check before and after it shows.
	peers func(batch []*attempt, before, after *Draft, was, is *checked) []*claim
	// counts says which harms refuse an edit. It is nil when the caller judges them after its last step.
	counts func(harm) bool
	// migrates is as in gate.
	migrates bool
}

// run returns the draft with every attempt that has a sound way. It fails only if ctx ends.
func (s search) run(ctx context.Context, d *Draft, attempts []*attempt) (*Draft, error) {
	for groups := [][]*attempt{attempts}; len(groups) > 0; {
		batch, later := gather(d, groups[0])
		groups = groups[1:]
		var again [][]*attempt
		if len(batch) > 0 {
			d, again = s.try(ctx, d, batch)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(later) > 0 {
			again = append(again, later)
		}
		groups = append(again, groups...)
	}
	return d, nil
}

// try checks a batch. It returns the new draft, or else the old one and the groups to try next.
func (s search) try(ctx context.Context, d *Draft, batch []*attempt) (*Draft, [][]*attempt) {
	next, objections := d.apply(ctx, batch)
	if len(objections) > 0 {
		return d, regroup(batch, objections)
	}
	if !bearsOut(d, next, batch) {
		return d, [][]*attempt{batch}
	}
	g := &gate{before: d, after: next, migrates: s.migrates, peers: func(was, is *checked) []*claim { return s.peers(batch, d, next, was, is) }}
	for _, a := range batch {
		g.claims = append(g.claims, a.claim)
	}
	objections = g.pass(ctx)
	if len(objections) == 0 && s.counts != nil {
		for _, h := range next.harms(ctx, d, s.counts) {
			objections = append(objections, objection{refusal: h.refusal})
		}
	}
	if len(objections) == 0 && !d.byHand {
		objections = unwritten(batch)
	}
	if len(objections) > 0 {
		return d, regroup(batch, objections)
	}
	for _, a := range batch {
		a.taken = true
	}
	for _, note := range g.notes {
		if !slices.Contains(next.Notes, note) {
			next.Notes = append(next.Notes, note)
		}
	}
	return next, nil
}

// bearsOut reports whether every attempt has done its task as well as it can. Each that has not moves on to another way.
func bearsOut(before, after *Draft, batch []*attempt) bool {
	all := true
	for _, a := range batch {
		switch done, why := a.outcome(before, after); {
		case done == missed:
			a.miss.reason = cmp.Or(why, a.miss.reason)
			a.miss.files = a.files
			a.reject(nil)
		case done != proved && a.way >= a.next && !a.final:
			a.keepInReserve(done)
		default:
			continue
		}
		all = false
	}
	return all
}

// unwritten objects to edits that are sound, but are in a file that must not be written.
func unwritten(batch []*attempt) (all []objection) {
	for _, a := range batch {
		for _, p := range a.plans {
			if why := p.source.refuses(a.claim.Intent); why != "" {
				all = append(all, objection{&refusal{reason: p.source.name + " " + why, byHand: true}, []*attempt{a}})
			}
		}
	}
	return all
}

// regroup rejects each way that an objection can be laid on. If there is none, it splits the batch so that one can be next time.
func regroup(batch []*attempt, objections []objection) [][]*attempt {
	laid := false
	for _, o := range objections {
		suspects := o.suspects
		if len(suspects) == 0 {
			suspects = batch
		}
		// Attempts that make the very same edits stand or fall together.
		if !slices.ContainsFunc(suspects, func(a *attempt) bool { return !a.plans.equal(suspects[0].plans) }) {
			laid = true
			for _, a := range suspects {
				a.reject(o.refusal)
			}
		}
	}
	if laid {
		return [][]*attempt{batch}
	}
	half := len(batch) / 2
	return [][]*attempt{batch[:half], batch[half:]}
}

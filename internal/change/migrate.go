package change

import (
	"context"
	"errors"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A mover is a workload that has a step to take.
type mover struct {
	*job
	// at is its place among the moves.
	at int
}

// A stage is the part of a migration that is in one environment.
type stage struct {
	to *wire.Recipe
	// asked is the step whose edits are kept.
	asked  string
	moves  []finding.Move
	movers []mover
}

// Migrate takes one step for each workload that is ready for it: it adds the recipe's mechanism, or with remove takes the older one away.
// The moves say how each workload stood at the start.
//
// Environments take their turns as if each were asked for alone, so the gate holds every edit to the claims of one, and judges it in the others.
func Migrate(ctx context.Context, start *Draft, to *wire.Recipe, remove bool, chosen func(finding.Path) bool) (*Draft, *finding.Migration, error) {
	out := &finding.Migration{Schema: finding.Schema, Workloads: []finding.Move{}}
	d, all := start, &job{notes: []string{}}
	for _, view := range start.Views {
		s := &stage{to: to, asked: finding.AddStep}
		if remove {
			s.asked = finding.RemoveStep
		}
		s.survey(view, chosen)
		if len(s.movers) > 0 {
			here, err := d.only(ctx, view.Environment)
			if err != nil {
				return nil, nil, err
			}
			if d, err = s.run(ctx, here, all); err != nil {
				return nil, nil, err
			}
		}
		out.Workloads = append(out.Workloads, s.moves...)
	}
	all.note(d.Notes...)
	out.Notes = all.notes
	if len(d.Views) == len(start.Views) {
		return d, out, nil
	}
	// A patch is printed by what every environment keeps secret.
	done, err := start.with(ctx, d.changes)
	return done, out, err
}

// only returns the draft, edits and all, as a check of one environment.
func (d *Draft) only(ctx context.Context, environment string) (*Draft, error) {
	if len(d.Views) == 1 && d.Views[0].Environment == environment {
		return d, nil
	}
	narrowed := *d
	narrowed.options.Environment = environment
	next, err := narrowed.with(ctx, d.changes)
	if err != nil {
		return nil, err
	}
	next.surroundings = next.Surroundings(next.options)
	return next, nil
}

func (s *stage) survey(view engine.View, chosen func(finding.Path) bool) {
	seen := map[*inventory.Object]bool{}
	for _, p := range kube.SignIns(view.Meant) {
		if p.Mechanism != s.to.Mechanism && p.Mechanism != s.to.Migration.From || seen[p.Object] || p.TrustOnly || !chosen(p.Names()) {
			continue
		}
		seen[p.Object] = true
		move, j := survey(p, s.to)
		move.Environment = view.Environment
		if move.Status == finding.Ready {
			s.movers = append(s.movers, mover{j, len(s.moves)})
		}
		s.moves = append(s.moves, move)
	}
}

func (s *stage) jobs(step string) (all []*job) {
	for _, m := range s.movers {
		if s.moves[m.at].Step == step {
			all = append(all, m.job)
		}
	}
	return all
}

// run tries the edits, blocks the moves whose edits are withheld, and gives the others' notes to all. It fails only if ctx ends.
func (s *stage) run(ctx context.Context, start *Draft, all *job) (*Draft, error) {
	// The step that is not asked for is tried too, so that each blocker is known.
	added, err := add(ctx, start, s.jobs(finding.AddStep), s.to.Migration)
	if err != nil {
		return nil, err
	}
	removed, err := takeAway(ctx, start, s.jobs(finding.RemoveStep), s.to.Migration)
	if err != nil {
		return nil, err
	}
	for _, m := range s.movers {
		switch move := &s.moves[m.at]; {
		case m.refused != nil:
			move.Status = finding.Blocked
			move.Blocker = m.refused.String()
			if move.Step == finding.AddStep {
				move.Recipe = m.recipe(start, s.to)
			}
		case move.Step == s.asked:
			all.note(m.notes...)
		}
	}
	if s.asked == finding.RemoveStep {
		return removed, nil
	}
	return added, nil
}

// recipe says how to add the new mechanism by hand, if it is the edit that was refused, and not the move itself.
func (j *job) recipe(d *Draft, to *wire.Recipe) []string {
	switch w := j.in(d); {
	case w == nil:
	case to.Migration.InWords != nil && (j.refused.step != nil || len(j.refused.files) > 0):
		return to.Migration.InWords(w)
	case len(j.refused.files) > 0:
		return w.InWords(to)
	}
	return nil
}

// survey says how a workload stands before any edit is tried. The job is for one that is ready.
func survey(p *kube.SignIn, to *wire.Recipe) (finding.Move, *job) {
	names, moved := p.Names(), p.Mechanism == to.Mechanism
	move := finding.Move{Scope: names.Scope, Workload: names.Who(), Status: finding.Ready}
	if p.Cluster != nil && len(p.Alternatives) == 0 {
		move.Cluster = p.M.Show(p.Cluster.Address)
	}
	j, err := migration(p, to)
	switch {
	case !moved:
		move.Step = finding.AddStep
	case slices.ContainsFunc(p.AllFaults(), check.Fault.IsError):
	case to.Migration.HasLeftovers(p):
		move.Step = finding.RemoveStep
	default:
		move.Status = finding.Done
		err = nil
	}
	if err != nil {
		move.Status = finding.Blocked
		move.Blocker = p.M.Show(err.Error())
	}
	return move, j
}

// migration is the job that moves a sign-in, or why there can be none.
func migration(p *kube.SignIn, to *wire.Recipe) (*job, error) {
	if faults := check.Filter(p.AllFaults(), check.Fault.IsError); len(faults) > 0 {
		return nil, errors.New("it is broken as it stands: " + faults[0].Message)
	}
	if !p.Native() || len(p.Alternatives) > 0 {
		return nil, errors.New("its cluster is not known; give the Terraform of one environment")
	}
	j := &job{
		Request:  wire.Request{Mechanism: to.Mechanism},
		object:   workloadKey(p.Object),
		cluster:  keyOf(&p.Cluster.Meta),
		root:     p.Cluster.Unit.Top().Dir,
		file:     to.Mechanism.ID + ".tf",
		migrates: true,
	}
	switch {
	case p.Object.Kind != "Addon" && p.Owner().Modelled && p.Owner().Release == nil:
		return nil, errors.New(p.Owner().Address + " makes its account, in a way that idpath does not edit")
	case p.Identity != nil && p.Join != check.BySubject:
		j.target = keyOf(&p.Identity.Meta)
		j.root = p.Identity.Unit.Top().Dir
		j.Identity = p.Identity.Name.Text
	case p.Mechanism == to.Mechanism:
		j.outside = &inventory.Identity{Trust: &inventory.Policy{}}
	default:
		return j, j.identify(p, to.Migration)
	}
	if p.Mechanism != to.Mechanism && to.Migration.Blocker != nil {
		return j, to.Migration.Blocker(p)
	}
	return j, nil
}

// identify takes the identity from the older mechanism's own objects.
func (j *job) identify(p *kube.SignIn, m *wire.Migration) error {
	named, err := m.Identify(p)
	if err != nil {
		return err
	}
	own := find(p.World.Identities, func(i *inventory.Identity) bool {
		return p.M.Fork().MatchFold(i.ResourceID, named.ResourceID) == sym.Yes
	})
	if own == nil {
		j.outside = named
		return nil
	}
	j.target = keyOf(&own.Meta)
	j.root = own.Unit.Top().Dir
	j.ClientID = named.ID.Text
	return nil
}

// add sets the new mechanism up for each job, unless that would bring any fault.
func add(ctx context.Context, start *Draft, jobs []*job, m *wire.Migration) (*Draft, error) {
	clientFault := func(w *wire.Wiring) (why *refusal) {
		for _, f := range w.SignIn.AllFaults() {
			if f.Rule.Link == finding.Client && !f.Rule.Risk {
				why = &refusal{reason: w.Symbols.Show(f.Text() + "; " + f.Advice), rule: f.Rule.ID}
			}
		}
		return why
	}
	d, err := course{steps: m.Add, object: clientFault}.run(ctx, start, jobs)
	for _, j := range jobs {
		r := j.refused
		if r != nil && (slices.Contains(m.AfterSteps, r.step) || slices.ContainsFunc(m.AfterFaults, func(rule *check.Rule) bool { return rule.ID == r.rule })) {
			r.reason += "; or " + m.Alternative
		}
	}
	return d, err
}

// takeAway removes what it can of the old mechanism. A job is refused only if nothing of it can be removed.
func takeAway(ctx context.Context, d *Draft, jobs []*job, m *wire.Migration) (_ *Draft, err error) {
	// Each step starts a job afresh, so the results so far are kept apart.
	sums := make([]job, len(jobs))
	for _, step := range m.Remove {
		if d, err = (course{steps: []*wire.Step{step}}).run(ctx, d, jobs); err != nil {
			return nil, err
		}
		for i, j := range jobs {
			sum := &sums[i]
			sum.note(j.notes...)
			if j.refused == nil {
				sum.edited = sum.edited || j.edited
				continue
			}
			sum.refused = &refusal{reason: "cannot " + step.What + ": " + j.refused.String()}
			if w := j.in(d); w != nil {
				sum.note(w.Symbols.Show(w.Object.String()) + inEnvironment(d.Views[0].Environment) + ": " + sum.refused.reason)
			}
		}
	}
	for i, j := range jobs {
		j.notes, j.refused = sums[i].notes, sums[i].refused
		if sums[i].edited {
			j.refused = nil
		}
	}
	return d, nil
}

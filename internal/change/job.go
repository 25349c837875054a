package change

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A job is one workload's wiring. Every edit makes a new inventory, so it names its parts and does not point at them.
type job struct {
	wire.Request
	// It has either a host, or an object and a cluster.
	host, object, cluster, target string
	// workflow is set in their place for a job of GitHub Actions, with the environments that are wired.
	workflow     string
	environments []string
	// outside is the identity when it is not in view.
	outside    *inventory.Identity
	root, file string
	// migrates is set when the workload has the identity already, by an older mechanism.
	migrates bool

	// These are the result of the last steps that were taken for it. refused is nil if all were.
	notes   []string
	edited  bool
	refused *refusal
}

func objectKey(o *inventory.Object) string { return o.Unit.Dir + " " + o.String() }

func find[T any](items []*T, fits func(*T) bool) *T {
	if i := slices.IndexFunc(items, fits); i >= 0 {
		return items[i]
	}
	return nil
}

// in finds the job's parts in a draft. It returns nil if an edit has lost one.
func (j *job) in(d *Draft) *wire.Wiring {
	world, parts := d.Views[0].Meant, d.parts()
	w := &wire.Wiring{
		Request: j.Request,
		World:   world,
		Symbols: world.Symbols,
		Root:    parts.module(j.root),
		File:    path.Join(j.root, j.file),
		Unit:    cmp.Or(parts.roots[j.root], &inventory.Unit{Dir: j.root}),
		Object:  parts.objects[j.object],
		Cluster: find(world.Clusters, func(c *inventory.Cluster) bool { return keyOf(&c.Meta) == j.cluster }),
	}
	if j.OnlyAccess {
		return j.accessIn(w, parts.identities[j.target])
	}
	w.Host = find(world.Hosts, func(h *inventory.Host) bool { return keyOf(&h.Meta) == j.host })
	switch {
	case w.Host != nil:
		w.Cloud = catalog.Wiring(w.Host.Cloud)
	case j.workflow != "":
		return j.workflowIn(w, parts.identities[j.target])
	case w.Object == nil || w.Cluster == nil:
		return nil
	default:
		w.Cloud = catalog.Wiring(w.Cluster.Cloud)
		w.SignIn = kube.SignInOf(world, w.Object, w.Cluster)
	}
	w.Target = cmp.Or(j.outside, parts.identities[j.target])
	if w.Target == nil && j.target == "" {
		w.Target = find(world.Identities, func(i *inventory.Identity) bool {
			return i.Unit.Dir == j.root && i.Cloud == w.Cloud.Name && isCalled(world.Symbols, i, j.Identity)
		})
	}
	return w
}

func isCalled(t *sym.Table, i *inventory.Identity, name string) bool {
	return t.Show(i.Address) == name || t.Resolve(i.Name.Text) == name || strings.EqualFold(t.Resolve(i.ID.Text), name)
}

func (j *job) note(texts ...string) {
	for _, text := range texts {
		if text != "" && !slices.Contains(j.notes, text) {
			j.notes = append(j.notes, text)
		}
	}
}

// A stepTask is one step of one job.
type stepTask struct {
	job  *job
	step *wire.Step
}

func (t stepTask) propose(d *Draft) *proposal {
	w := t.job.in(d)
	if w == nil {
		return &proposal{obstacle: "another workload's edit removes it"}
	}
	if t.step.Done(w) != sym.No {
		return nil
	}
	w.Obstacle = ""
	ways := t.step.Ways(w)
	return &proposal{world: w.World, intent: t.intent(w), ways: ways, obstacle: w.Symbols.Show(w.Obstacle)}
}

func (t stepTask) intent(w *wire.Wiring) repair.Intent {
	intent := repair.Intent{Of: []*inventory.Meta{{Unit: w.Unit}}}
	if w.Host != nil {
		intent.Of = append(intent.Of, &w.Host.Meta)
	} else if w.Cluster != nil {
		intent.Of = append(intent.Of, &w.Cluster.Meta)
		intent.Objects = []*inventory.Object{w.Object}
	}
	if w.SignIn != nil {
		intent.Objects = append(intent.Objects, w.SignIn.Site().Objects...)
	}
	if w.Target != nil {
		intent.Of = append(intent.Of, &w.Target.Meta)
	}
	if t.step.Changes == nil {
		return intent
	}
	return intent.And(t.step.Changes(w))
}

func (t stepTask) outcome(before, after *Draft) (progress, string) {
	was, is := t.job.in(before), t.job.in(after)
	if is == nil || is.SignIn == nil && was.SignIn != nil || is.Target == nil && was.Target != nil {
		return missed, ""
	}
	done := [...]progress{sym.No: missed, sym.Maybe: helped, sym.Yes: proved}[t.step.Done(is)]
	return done, is.Symbols.Show(is.Obstacle)
}

// take does one step for all the jobs together, and marks those for which it is refused.
func take(ctx context.Context, d *Draft, jobs []*job, step *wire.Step) (*Draft, error) {
	var attempts []*attempt
	for _, j := range jobs {
		attempts = append(attempts, &attempt{task: stepTask{j, step}})
	}
	// Workloads that share a base are served by one edit, even if they are in different batches.
	peers := func(batch []*attempt, before, after *Draft, _, _ *checked) (claims []*claim) {
		for _, j := range jobs {
			t := stepTask{j, step}
			if w := j.in(before); w != nil && step.Done(w) == sym.No {
				if done, _ := t.outcome(before, after); done != missed {
					claims = append(claims, newClaim(w.World, t.intent(w), batch[0].claim.edits))
				}
			}
		}
		return claims
	}
	migrates := slices.ContainsFunc(jobs, func(j *job) bool { return j.migrates })
	d, err := search{peers: peers, migrates: migrates}.run(ctx, d, attempts)
	for i, j := range jobs {
		if a := attempts[i]; a.taken {
			j.edited = true
			j.note(strings.Split(a.note, "\n")...)
		} else if why := a.failure(); why != nil {
			why.reason = cmp.Or(why.reason, "found no safe edit to "+step.What)
			why.step = step
			j.refused = why
		}
	}
	return d, err
}

// A course is the steps that some jobs take together, all or none for each.
type course struct {
	steps []*wire.Step
	// object says what is wrong with a job once its steps are taken. It may be nil.
	object func(*wire.Wiring) *refusal
}

// run returns the draft with the steps of every job that can take them all. It fails only if ctx ends.
func (c course) run(ctx context.Context, start *Draft, jobs []*job) (d *Draft, err error) {
	going := func() []*job { return check.Filter(jobs, func(j *job) bool { return j.refused == nil }) }
	for _, j := range jobs {
		j.notes = nil
		j.edited = false
		j.refused = nil
	}
	d = start
	for _, step := range c.steps {
		if d, err = take(ctx, d, going(), step); err != nil {
			return nil, err
		}
	}
	if len(going()) == len(jobs) && !c.judge(ctx, start, d, jobs) {
		// The harm is to something else, so the job that does it is found by halves.
		if d, err = c.run(ctx, start, jobs[:len(jobs)/2]); err != nil {
			return nil, err
		}
		return c.run(ctx, d, jobs[len(jobs)/2:])
	}
	if len(going()) < len(jobs) {
		return c.run(ctx, start, going()) // without the edits of those that were refused
	}
	return d, ctx.Err()
}

// judge marks the jobs that have made a verdict worse. It returns false if one has, and it is not known which.
func (c course) judge(ctx context.Context, start, d *Draft, jobs []*job) bool {
	var all []harm
	if d != start {
		all = d.harms(ctx, start, func(harm) bool { return true })
	}
	// A harm on several paths, such as an identity with too many credentials, may be the fault of only some.
	reach := map[string]int{}
	for _, h := range all {
		reach[h.reason]++
	}
	laid := false
	for _, j := range jobs {
		w := j.in(d)
		i := slices.IndexFunc(all, func(h harm) bool {
			return len(jobs) == 1 || reach[h.reason] == 1 && w != nil && w.SignIn != nil && h.path.is(w.SignIn.Names())
		})
		if i >= 0 {
			own := *all[i].refusal
			j.refused = &own
		} else if c.object != nil && w != nil {
			j.refused = c.object(w)
		}
		laid = laid || j.refused != nil
	}
	return laid || len(all) == 0
}

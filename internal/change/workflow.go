package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/jobcheck"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// grant for a job of GitHub Actions. Its identity must be in view, which is what says the cloud.

// jobFiles returns the draft in which a job may ask for a token and an identity trusts it.
func (g *Grant) jobFiles(ctx context.Context, start *Draft) (*Draft, []string, error) {
	w, instances := start.Views[0].Meant, g.Job
	if g.Mechanism != nil || g.Cluster+g.Account+g.ResourceGroup != "" || g.Existing || g.Import {
		return nil, nil, hint.With(errors.New(instances[0].Address+" is a job of GitHub Actions"), "give it only --identity, --root, and a --role and --scope or a --policy")
	}
	target, err := g.declaredTarget(w)
	if err != nil {
		return nil, nil, err
	}
	cloud := catalog.Wiring(target.Cloud)
	environments, err := environmentsFor(w, instances, target)
	err = cmp.Or(g.checkRequest(cloud), err)
	if err != nil {
		return nil, nil, err
	}
	j := &job{Request: g.Request, workflow: keyOf(&instances[0].Meta), environments: environments, target: keyOf(&target.Meta), root: target.Unit.Top().Dir}
	recipe := jobcheck.Recipe(j.in(start))
	if g.Role+g.Policy != "" {
		recipe.Steps = append(recipe.Steps, cloud.Access...)
	}
	done, err := j.wire(ctx, start, target, recipe)
	if err != nil {
		return nil, nil, err
	}
	j.note(jobcheck.Remark(j.in(done)))
	return done, j.notes, nil
}

func (g *Grant) declaredTarget(w *check.World) (*inventory.Identity, error) {
	var all, choices []string
	found := check.Filter(w.Identities, func(i *inventory.Identity) bool {
		all = append(all, w.Symbols.Show(i.Address))
		return i.Declared && isCalled(w.Symbols, i, g.Identity) && (g.Root == "" || i.Unit.Dir == g.Root)
	})
	for _, i := range found {
		choices = append(choices, w.Symbols.Show(i.Address)+" --root "+i.Unit.Dir)
	}
	switch len(found) {
	case 0:
		return nil, hint.With(fmt.Errorf("no identity in view is %s, and for a job grant makes none", g.Identity), "declare it first; those in view: "+hint.SomeOf(all))
	case 1:
		return found[0], nil
	}
	return nil, hint.Ambiguous("several identities in view are called "+g.Identity, "--identity ", choices)
}

// environmentsFor picks those in which a job is meant to be an identity, so that one stage's identity does not come to trust another's.
func environmentsFor(w *check.World, instances []*inventory.Job, target *inventory.Identity) ([]string, error) {
	names := func(keep func(*inventory.Job) bool) (all []string) {
		for _, j := range check.Filter(instances, keep) {
			all = append(all, j.Environment.Text)
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	asksFor := func(j *inventory.Job) sym.Tri {
		if j.Cloud != target.Cloud || j.ID.Text == "" {
			return sym.Maybe
		}
		return w.Symbols.Matcher().Match(j.ID.Text, target.ID.Text)
	}
	if asking := names(func(j *inventory.Job) bool { return asksFor(j) == sym.Yes }); asking != nil {
		return asking, nil
	}
	stages := inventory.StagesIn(w.Symbols.Show(target.Address+" "+target.Name.Text)) | target.Unit.Stages()
	switch open := names(func(j *inventory.Job) bool { return asksFor(j) == sym.Maybe && !stages.Differ(j.Unit.Stages()) }); len(open) {
	case 1:
		return open, nil
	case 0:
		return nil, hint.With(errors.New(w.Symbols.Show(instances[0].Address+" signs in as another identity than "+target.Address+", or in another stage")),
			"name this identity in its login step first, or give that one to --identity")
	default:
		return nil, hint.With(errors.New(w.Symbols.Show(instances[0].Address+" runs in "+strings.Join(open, " and ")+", and it is not known in which it is "+target.Address)),
			"name the identity in its login step, or under github.ids in .idpath.yaml")
	}
}

// workflowIn finds a job's parts in a draft. It returns nil if an edit has lost one.
func (j *job) workflowIn(w *wire.Wiring, target *inventory.Identity) *wire.Wiring {
	if target == nil {
		return nil
	}
	for _, environment := range j.environments {
		found := check.Filter(w.World.Jobs, func(other *inventory.Job) bool {
			return keyOf(&other.Meta) == j.workflow && other.Environment.Text == environment
		})
		if len(found) == 0 {
			return nil
		}
		mayAsk := func(other *inventory.Job) bool {
			return other.Cloud == target.Cloud && w.Symbols.Equal(other.ID.Text, target.ID.Text) != sym.No
		}
		w.Jobs = append(w.Jobs, cmp.Or(find(found, mayAsk), found[0]))
	}
	w.Cloud = catalog.Wiring(target.Cloud)
	w.Target = target
	return w
}

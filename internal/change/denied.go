package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file is the part of grant that gives more access to the identity which a workload has.

const seeExplain = "give the same text to idpath explain --in PATH"

// Access returns the draft with only the grants, for the identity that the chosen workload signs in as. It needs no cluster in view.
func (g *Grant) Access(ctx context.Context, start *Draft, chosen engine.Selection) (*Draft, []string, error) {
	w := start.Views[0].Meant
	p, err := signedIn(w, chosen)
	if err != nil {
		return nil, nil, err
	}
	target, cloud := p.Identity, catalog.Wiring(p.Identity.Cloud)
	g.OnlyAccess = true
	g.Identity = w.Symbols.Show(target.Address)
	left, err := g.takeDenials(w, cloud.Name, target)
	err = cmp.Or(err, g.checkRequest(cloud))
	if err != nil {
		return nil, nil, err
	}
	j := &job{Request: g.Request, object: objectKey(p.Object), root: target.Unit.Top().Dir}
	if start.parts().roots[j.root] == nil {
		return nil, nil, hint.With(errors.New("grant writes Terraform, and "+g.Identity+" is in no root module"), seeExplain+", or run idpath check")
	}
	done, err := j.wire(ctx, start, target, &wire.Recipe{Steps: cloud.Access})
	if err != nil {
		return nil, nil, err
	}
	if j.edited {
		j.note(sharers(w, p)...)
	}
	return done, append(j.notes, left...), nil
}

// signedIn finds the one identity in view that the chosen workload, or the account that is chosen, signs in as.
func signedIn(w *check.World, chosen engine.Selection) (*kube.SignIn, error) {
	var found []*kube.SignIn
	var choices []string
	for _, p := range kube.SignIns(w) {
		names := p.Names()
		if p.Identity == nil || p.Object == nil || !chosen.Matches(names.Workload) && !chosen.Matches(names.ServiceAccount) {
			continue
		}
		if !slices.ContainsFunc(found, func(other *kube.SignIn) bool { return other.Identity == p.Identity }) {
			found = append(found, p)
			choices = append(choices, w.Symbols.Show(p.Identity.Address))
		}
	}
	switch len(found) {
	case 0:
		if err := chosen.InView(w); err != nil {
			return nil, err
		}
		return nil, hint.With(errors.New("nothing in view called "+chosen.Workload+" signs in as an identity that is in view"),
			"to give it one, add --identity NAME; if it has one, add the Terraform that declares that to the paths")
	case 1:
		return found[0], nil
	}
	return nil, hint.Ambiguous(chosen.Workload+" signs in as several identities", "--identity ", choices)
}

// sharers notes the other workloads that get the access too.
func sharers(w *check.World, own *kube.SignIn) (notes []string) {
	for _, p := range kube.SignIns(w) {
		if p.Identity == own.Identity && p.Object != nil && p.Object != own.Object {
			notes = append(notes, w.Symbols.Show(p.Object.String()+" signs in as "+p.Identity.Address+" too, and so gets the same access"))
		}
	}
	return notes
}

// accessIn is in for a job that writes only grants.
func (j *job) accessIn(w *wire.Wiring, target *inventory.Identity) *wire.Wiring {
	w.Target = target
	w.SignIn = find(kube.SignIns(w.World), func(p *kube.SignIn) bool {
		return p.Identity == target && p.Object != nil && objectKey(p.Object) == j.object
	})
	if target == nil || w.SignIn == nil {
		return nil
	}
	w.Object = w.SignIn.Object
	w.Cloud = catalog.Wiring(target.Cloud)
	return w
}

// takeDenials keeps the denied calls that a grant to the identity would allow, and returns why each other is left. target may be nil.
func (g *Grant) takeDenials(w *check.World, cloud inventory.Cloud, target *inventory.Identity) (notes []string, err error) {
	for _, d := range g.Denials {
		why := ""
		switch {
		case d.Cloud != cloud:
			why = fmt.Sprintf("it comes from %s, and the workload's identity is one of %s", d.Cloud.Title(), cloud.Title())
		case d.Limit != "":
			why = "it is refused by " + d.Limit + ", and no new grant lifts that"
		case d.Action == "":
			why = "it does not name the action"
		// Whoever called in the workload's place, the identity that it is now given needs the same access.
		case (d.Astray() || d.Kind == check.AccountCaller) && !g.OnlyAccess:
		case d.Astray() || d.Kind == check.AccountCaller:
			why = "the call was not made as the workload's identity, so mend its sign-in first"
		case target != nil && d.MadeBy(w.Symbols, target) == sym.No:
			why = "the call was made as " + d.Caller + ", and not as " + w.Symbols.Show(target.Address)
		}
		if why == "" {
			g.Denied = append(g.Denied, d.Access())
		} else {
			notes = append(notes, "no grant is written for "+cmp.Or(d.Action, "a denial")+": "+why)
		}
	}
	if len(g.Denials) > 0 && len(g.Denied) == 0 {
		return nil, hint.With(errors.New(notes[0]), seeExplain)
	}
	return notes, nil
}

// remarkOnCalls notes the calls that are left without a grant. It fails if access was asked for, and none of it could be written.
func (j *job) remarkOnCalls(w *wire.Wiring) error {
	plan := w.Plan()
	left := plan.Left
	for i, text := range left {
		left[i] = w.Symbols.Show(text)
	}
	if len(left) > 0 && len(j.Denied) > 0 && !j.edited && j.OnlyAccess {
		return hint.With(errors.New(left[0]), seeExplain)
	}
	j.note(left...)
	for _, text := range plan.Open {
		j.note(w.Symbols.Show(text))
	}
	for _, call := range j.Denied {
		switch a := w.Judge(call); {
		case a == nil:
		case a.Allowed == sym.Yes && !j.edited:
			j.note(w.Symbols.Show(a.By.Address + " lets it " + a.What + " already, so the cloud may not have what the files say"))
		case a.Allowed == sym.No && j.Scope != "" && len(left) == 0:
			j.note(w.Symbols.Show("--scope does not hold the denied resource, so it still may not " + a.What))
		}
	}
	return nil
}

// Package permit answers can-i, and who-can for an action, over all that was read. It prints nothing.
package permit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
)

// chosen lists the selected workloads' own paths, as they run now if that is known, in the order of their names.
func chosen(read *engine.Result) (paths []*check.Path) {
	for _, v := range read.Views {
		own := check.Filter(v.Running().Paths, func(p *check.Path) bool {
			names := p.Names()
			return read.Selection.Matches(names.Workload) || read.Selection.Matches(names.ServiceAccount)
		})
		slices.SortStableFunc(own, func(a, b *check.Path) int { return strings.Compare(key(a.Names()), key(b.Names())) })
		paths = append(paths, own...)
	}
	return paths
}

func key(p finding.Path) string {
	ref := cmp.Or(p.Workload, p.ServiceAccount, &finding.Ref{})
	return strings.Join([]string{p.Environment, p.Scope, ref.Namespace, ref.Kind, ref.Name}, "\x00")
}

// inView returns an error unless the selected workload is there, though it has no identity.
func inView(read *engine.Result) (err error) {
	for _, v := range read.Views {
		if err = read.Selection.InView(v.Running()); err == nil {
			return nil
		}
	}
	return err
}

func notes(clouds ...inventory.Cloud) []string {
	out := []string{}
	for _, cloud := range inventory.Clouds {
		if slices.Contains(clouds, cloud) {
			out = append(out, "organisation-wide policies are out of view: "+catalog.Terms(cloud).Overarching)
		}
	}
	return out
}

func (q Question) rulings(paths []*check.Path) ([]finding.Ruling, error) {
	all := []finding.Ruling{}
	for _, p := range paths {
		if p.Cloud != q.cloud {
			continue
		}
		need, err := q.on(p)
		if err != nil {
			// On Azure the action says which kind of resource a name is for.
			if meant := q.meant(paths); meant != "" {
				return nil, hint.With(err, "did you mean "+meant+"?")
			}
			return nil, err
		}
		all = append(all, p.RuleOn(need))
	}
	return all, nil
}

// CanI says whether the selected workload can do something. Any of its identities will do, but all that it is deployed as must agree.
func CanI(read *engine.Result, q Question) (*finding.Permit, error) {
	paths := chosen(read)
	if len(paths) == 0 {
		if err := inView(read); err != nil {
			return nil, err
		}
	}
	rulings, err := q.rulings(paths)
	if err != nil {
		return nil, err
	}
	out := &finding.Permit{Schema: finding.Schema, Answer: finding.Undecided, Action: q.Action, Resource: q.shown(read), Paths: rulings, Notes: notes(q.cloud)}
	out.Notes = append(q.doubtSpelling(paths, rulings), out.Notes...)
	if len(rulings) == 0 {
		out.Reason = "nothing in view gives " + read.Selection.Workload + " an identity on " + q.cloud.Title() + ", so it would act as its node or with a key"
		return out, nil
	}
	var best []finding.Ruling
	order := []finding.Answer{finding.No, finding.Undecided, finding.Yes}
	for _, r := range rulings {
		switch last := len(best) - 1; {
		case last < 0 || deployment(best[last]) != deployment(r):
			best = append(best, r)
		case slices.Index(order, r.Answer) > slices.Index(order, best[last].Answer):
			best[last] = r
		}
	}
	if slices.ContainsFunc(best, func(r finding.Ruling) bool { return r.Answer != best[0].Answer }) {
		out.Reason = "the answer differs between the places where it runs; choose one with --environment, -n or its folder"
		return out, nil
	}
	out.Answer = best[0].Answer
	out.Reason = best[0].Reason
	out.Location = best[0].Location
	return out, nil
}

func deployment(r finding.Ruling) string {
	return key(finding.Path{Environment: r.Environment, Scope: r.Scope, Workload: r.Workload, ServiceAccount: r.ServiceAccount})
}

// shown is the resource as the user wrote it, without anything that the files mark as sensitive.
func (q Question) shown(read *engine.Result) string {
	text := q.Resource
	for _, v := range read.Views {
		text = v.Meant.Symbols.Show(text)
	}
	return text
}

// WhoCan lists the workloads that can, or may be able to, do something.
func WhoCan(read *engine.Result, q Question) (*finding.Permitted, error) {
	all, err := q.rulings(chosen(read))
	if err != nil {
		return nil, err
	}
	remarks := append(q.doubtSpelling(chosen(read), all), notes(q.cloud)...)
	can := check.Filter(all, func(r finding.Ruling) bool { return r.Answer == finding.Yes })
	can = append(can, check.Filter(all, func(r finding.Ruling) bool { return r.Answer == finding.Undecided })...)
	return &finding.Permitted{Schema: finding.Schema, Action: q.Action, Resource: q.shown(read), Paths: can, Refused: len(all) - len(can), Notes: remarks}, nil
}

// List gives all that the selected workloads can reach.
func List(read *engine.Result) (*finding.Listing, error) {
	out := &finding.Listing{Schema: finding.Schema, Paths: []finding.Holdings{}}
	var clouds []inventory.Cloud
	for _, p := range chosen(read) {
		out.Paths = append(out.Paths, p.Holdings())
		clouds = append(clouds, p.Cloud)
	}
	out.Notes = notes(clouds...)
	if len(out.Paths) == 0 && read.Selection.Workload != "" {
		return out, inView(read)
	}
	return out, nil
}

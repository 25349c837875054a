package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A judgement is the verdicts and faults of one path.
type judgement struct {
	links  [len(finding.Links)]Verdict
	faults []Fault
}

func (j *judgement) link(l finding.Link) *Verdict { return &j.links[position(l)] }

// dependsOn says which links cannot be judged once another has failed. One cause gives one error.
var dependsOn = map[finding.Link][]finding.Link{
	finding.Trust:      {finding.ServiceAccount, finding.Issuer},
	finding.Permission: {finding.ServiceAccount},
}

func judge(p *Path) judgement {
	var j judgement
	failed := map[finding.Link]bool{}
	for _, link := range finding.Links {
		faults := Filter(p.Faults, func(f Fault) bool { return f.Rule.Link == link })
		verdict, blocked := p.blocked(link, failed)
		if !blocked {
			verdict = p.prove(link)
			faults = append(faults, p.runRules(link)...)
		}
		change := changeOn(p, link)
		doubt := cmp.Or(doubtOn(p, link), unreadPart(p, link), change)
		*j.link(link) = verdict.under(doubt)
		if doubt == nil && p.Caller.Site().Unused {
			doubt = inventory.Guess("nothing in view uses this trust")
		}
		for _, f := range faults {
			f.Undeployed = f.Undeployed || p.Caller.Site().Owner.IsUndeployed()
			if f.Blank {
				f.Doubt = cmp.Or(openValues(p, link), f.Doubt)
			}
			if f.IsError() && doubt != nil {
				f.Doubt = Because(doubt.String())
			}
			if idle := p.Caller.Site().Idle; f.IsError() && idle != "" && !f.Blocks {
				f.Doubt = Because(idle)
			}
			if f.IsError() {
				f.Doubt = p.doubtOfSnapshot(f)
			}
			failed[link] = failed[link] || f.Rule.Severity == finding.Error && !f.Rule.Risk && (f.IsError() || !f.Passes)
			j.add(f)
		}
		if v := j.link(link); change != nil && doubt == change && !blocked && v.Status == finding.Unknown {
			v.Needs = needsOutcome
		}
	}
	if observed, ok := p.Caller.(Observed); ok && p.World.Live != nil && !slices.ContainsFunc(j.faults, Fault.IsError) {
		if f := observed.Reported(func(l finding.Link) finding.Status { return j.link(l).Status }); f != nil {
			*j.link(f.Rule.Link) = Verdict{}
			j.add(*f)
		}
	}
	return j
}

// blocked gives the verdict of a link that cannot be judged, because of an earlier fault.
func (p *Path) blocked(link finding.Link, failed map[finding.Link]bool) (Verdict, bool) {
	if p.Stopped {
		return Unknown("not judged, since the program does not get as far as signing in", Input("a fix for the client link")), true
	}
	for _, cause := range dependsOn[link] {
		if failed[cause] && p.Mechanism.Federated {
			return Unknown("not judged until the "+string(cause)+" link holds", Input("a fix for the "+string(cause)+" link")), true
		}
	}
	return Verdict{}, false
}

// prove asks the side of the token that a link is on.
func (p *Path) prove(link finding.Link) Verdict {
	var v Verdict
	if position(link) < position(finding.Issuer) {
		v = p.Caller.Prove(link)
	} else {
		v = p.Mechanism.Cloud.Prove(p, link)
	}
	if observed, ok := p.Caller.(Observed); ok && p.OnLive() {
		return observed.Observe(link, v)
	}
	return v
}

// under weakens a verdict that rests on a guess. doubt may be nil.
func (v Verdict) under(doubt *inventory.Doubt) Verdict {
	switch {
	case doubt == nil:
	case v.Status == finding.OK:
		return Unknown(v.Detail+"; but "+doubt.String(), ends(doubt))
	case v.Status == finding.Unknown && doubt.Flag != "":
		v.Needs = ends(doubt)
	}
	return v
}

// add records a fault. An error breaks its link, a warning leaves it unknown, and a risk leaves it as it is.
func (j *judgement) add(f Fault) {
	switch v := j.link(f.Rule.Link); {
	case f.IsError():
		*v = Verdict{Status: finding.Broken, Detail: f.Text()}
	case f.isExplained() && v.Status != finding.Broken:
		*v = Unknown(f.Text(), Input(f.Doubt.Unread))
	case !f.Rule.Risk && v.Status != finding.Broken:
		*v = Unknown(f.Text(), cmp.Or(v.Needs, Input("a look at the warning "+f.Rule.ID)))
	}
	j.faults = append(j.faults, f)
}

// runRules runs a link's rules in their order. After the first fault only risks are looked for.
func (p *Path) runRules(link finding.Link) []Fault {
	var faults []Fault
	found := false
	for _, r := range p.World.Catalog.rules {
		if r.Link != link || !slices.Contains(r.On, p.Mechanism) || found && !r.Risk {
			continue
		}
		f := r.Check(p)
		if f == nil {
			continue
		}
		f.Rule = r
		if r.Command != nil && p.OnLive() {
			f.Advice = cmp.Or(r.Command(p), f.Advice)
		}
		found = found || !r.Risk
		faults = append(faults, *f)
	}
	return faults
}

// restsOn lists what a link's verdict is drawn from. Some may be nil.
func restsOn(p *Path, link finding.Link) []*inventory.Meta {
	var cluster, identity *inventory.Meta
	if p.Cluster != nil {
		cluster = &p.Cluster.Meta
	}
	if p.Identity != nil {
		identity = &p.Identity.Meta
	}
	site := p.Caller.Site()
	switch link {
	case finding.ServiceAccount:
		return []*inventory.Meta{site.Workload, site.Owner, site.Account, identity}
	case finding.Injection:
		return []*inventory.Meta{site.Workload, site.Owner, cluster}
	case finding.Client:
		return []*inventory.Meta{site.Workload, site.Owner}
	case finding.Issuer:
		return []*inventory.Meta{site.Owner, cluster}
	case finding.Trust:
		return []*inventory.Meta{site.Workload, site.Owner, site.Account, cluster, identity}
	default:
		return []*inventory.Meta{site.Workload, site.Owner, identity}
	}
}

// doubtOn returns the guess that a link rests on, or nil.
func doubtOn(p *Path, link finding.Link) *inventory.Doubt {
	site := p.Caller.Site()
	for _, m := range restsOn(p, link) {
		switch {
		case m == nil:
		case m.Doubt != nil:
			return m.Doubt
		case m.Exists(site.Workload, site.Owner) != sym.Yes && (p.Cluster == nil || m != &p.Cluster.Meta):
			return inventory.Guess(cmp.Or(m.Address, "the account") + " may not be created; that depends on " + p.M.Show(strings.Join(m.When, " and ")))
		}
	}
	if link == finding.ServiceAccount || link == finding.Trust {
		return site.Guess
	}
	return nil
}

// openValues explains a blank setting in a chart that is given values which are not in view, or returns nil.
func openValues(p *Path, link finding.Link) *Doubt {
	for _, m := range restsOn(p, link) {
		if m != nil && m.Doubt != nil && m.Doubt.Values != "" {
			return Explained("its release has values that are not known", m.Doubt.Values)
		}
	}
	return nil
}

// merge combines the judgements of one path on each cluster that it may run on. Only what they agree on stands.
func merge(p *Path) judgement {
	j := judge(p)
	for _, alternative := range p.Alternatives {
		other := judge(alternative)
		for i := range j.links {
			if j.links[i].Status != other.links[i].Status {
				j.links[i] = Unknown("it differs between "+p.clusterBeside(p.Cluster, alternative.Cluster)+" and "+p.clusterBeside(alternative.Cluster, p.Cluster)+", and no file says which it runs on",
					NeedsOneEnvironment)
			}
		}
		j.faults = slices.DeleteFunc(j.faults, func(f Fault) bool {
			return j.links[position(f.Rule.Link)].Status != finding.Broken && f.IsError() ||
				!f.IsError() && !slices.ContainsFunc(other.faults, func(g Fault) bool { return g.Is(f.Rule) })
		})
	}
	j.addFlaws(p)
	j.recallErrors(p)
	return j
}

// AllFaults lists what the rules find on one path, with what they find on its identity.
func (p *Path) AllFaults() []Fault {
	faults := merge(p).faults
	if p.Identity != nil {
		faults = append(faults, survey(p.World, p.Identity)...)
	}
	return faults
}

func survey(w *World, identity *inventory.Identity) (faults []Fault) {
	for _, r := range w.Catalog.rules {
		if r.Survey == nil {
			continue
		}
		for _, f := range r.Survey(w, identity) {
			f.Rule = r
			f.DoubtIf(identity.Doubt != nil)
			f.after(changeTo(&identity.Meta, r.Link))
			faults = append(faults, f)
		}
	}
	return faults
}

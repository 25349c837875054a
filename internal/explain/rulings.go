package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/shell"
)

// mostSuspects is how many identities are asked about when the text does not tell which one called.
const mostSuspects = 3

// A suspect is an identity that may have made a denied call.
type suspect struct {
	path      *check.Path
	workloads []finding.Ref
	isCaller  bool
	// live is set when it was read from the cloud, and planned when the files were laid over that.
	live, planned bool
}

// weigh asks the grants that were read about each denied call, and returns the causes that they bear out.
func weigh(e *finding.Explanation, denials []check.Denial, read Reading) (causes []finding.Cause) {
	for i := range e.Denials {
		d, out := denials[i], &e.Denials[i]
		if d.Astray() || d.Action == "" {
			continue
		}
		all := suspects(d, read, e.Read.Live)
		names := map[string]bool{}
		for _, s := range all {
			names[s.name()] = true
		}
		switch {
		case len(all) == 0 && d.Caller != "" && e.Read.Live:
			addNote(e, "no workload that was read signs in as "+d.Caller+", so its grants are not known; choose its namespace with -n, or add -A")
			continue
		case len(all) == 0 && d.Caller != "":
			addNote(e, "nothing that was read is "+d.Caller+", so its grants are not known; add the Terraform that declares it, or use --live")
			continue
		case len(names) > mostSuspects && !all[0].isCaller:
			addNote(e, fmt.Sprintf("any of %d identities may have made the call; choose its workload with -w KIND/NAME", len(names)))
			continue
		}
		for _, s := range all {
			a := s.path.World.Catalog.Cloud(d.Cloud).Allows(s.path.Fork(), d.Access())
			if a == nil {
				continue
			}
			r := s.ruling(d, a)
			if slices.ContainsFunc(out.Rulings, func(have finding.Weighing) bool { return have.Message == r.Message && have.Location == r.Location }) {
				continue
			}
			// Among several that may have called, one that lacks the grant may never make such a call.
			if rule := ruleFor(d, a); rule != nil && !s.planned && (s.isCaller || len(names) == 1) {
				causes = append(causes, causeOf(e, rule, r, s.isCaller && a.Answer == sym.No))
				r.InCause = true
			}
			out.Rulings = append(out.Rulings, r)
		}
	}
	return causes
}

func addNote(e *finding.Explanation, note string) {
	if !slices.Contains(e.Notes, note) {
		e.Notes = append(e.Notes, note)
	}
}

// suspects lists those that the text shows to be the caller, or else all that may be.
func suspects(d check.Denial, read Reading, live bool) (all []*suspect) {
	for _, w := range slices.Concat(read.Now, read.Meant) {
		for _, s := range suspectsIn(d, w, read.Chosen) {
			s.planned = read.Now != nil && !slices.Contains(read.Now, w)
			s.live = live && !s.planned
			all = append(all, s)
		}
	}
	if sure := check.Filter(all, func(s *suspect) bool { return s.isCaller }); len(sure) > 0 {
		return sure
	}
	return all
}

func suspectsIn(d check.Denial, w *check.World, chosen func(finding.Path) bool) (all []*suspect) {
	for _, p := range w.Paths {
		names, made := p.Names(), d.MadeBy(w.Symbols, p.Identity)
		if p.Cloud != d.Cloud || !p.HasPrincipal() || made == sym.No || chosen != nil && !chosen(names) {
			continue
		}
		// An account that acts as itself is not the service account that the text names.
		if p.Identity == nil && d.Caller != "" && d.Kind != check.AccountCaller {
			continue
		}
		i := slices.IndexFunc(all, func(s *suspect) bool { return s.path.Identity == p.Identity && s.path.Member == p.Member })
		if i < 0 {
			i = len(all)
			all = append(all, &suspect{path: p, isCaller: made == sym.Yes, workloads: []finding.Ref{}})
		}
		if names.Workload != nil && !slices.Contains(all[i].workloads, *names.Workload) {
			all[i].workloads = append(all[i].workloads, *names.Workload)
		}
	}
	// The caller may be on no path, as a role is that a workload goes on to assume.
	for _, identity := range w.Identities {
		if d.MadeBy(w.Symbols, identity) != sym.Yes {
			continue
		}
		i := slices.IndexFunc(all, func(s *suspect) bool { return s.path.Identity == identity })
		if i < 0 && identity.Source != "" {
			continue // a cloud is asked only for the grants of the chosen paths
		}
		if i < 0 {
			all = append(all, &suspect{path: w.PathOf(identity), isCaller: true, workloads: []finding.Ref{}})
		} else if p := all[i].path; p.Join == check.BySubject {
			// The text settles what the files left open: that this identity is the one in use.
			all[i].path = w.PathOf(identity)
		}
	}
	return all
}

func (s *suspect) name() string { return s.path.World.Symbols.Show(s.path.IdentityName()) }

// ruling puts the evaluator's answer into words.
func (s *suspect) ruling(d check.Denial, a *check.Permission) finding.Weighing {
	w, who := s.path.World, s.path.IdentityName()
	r := finding.Weighing{Environment: w.Environment, Identity: s.name(), Workloads: s.workloads, IsCaller: s.isCaller, Live: s.live}
	r.Answer = [...]finding.Answer{sym.No: finding.No, sym.Maybe: finding.Undecided, sym.Yes: finding.Yes}[a.Answer]
	at := a.At
	switch {
	case a.Allowed == sym.Yes:
		r.Message = a.By.Address + " lets " + who + " " + a.What
		r.Next = s.ifAllowed(d)
	case a.Refused != nil:
		at = a.Refused.At
		r.Message = who + " may not " + a.What + ": " + a.Refused.Why
		r.Next = a.Advice
	case a.Allowed == sym.No:
		r.Message = "nothing in view lets " + who + " " + a.What
		if a.Nearest != nil {
			at = a.Nearest.At
			r.Message += "; " + a.Nearest.Why
		} else if len(a.Failing) > 0 {
			at = a.Failing[0].At
			r.Message += "; it has " + a.Failing[0].Why
		}
		r.Next = s.ifMissing(d, a)
	default:
		r.Message = "it is not known whether " + who + " may " + a.What
		r.Next = "settle it with " + a.Needs.Text
	}
	if a.Answer == sym.Maybe && a.Doubt != "" {
		r.Message += ", and " + a.Doubt
	}
	if identity := s.path.Identity; identity != nil {
		at = inventory.FirstOf(at, identity.Origin)
	} else {
		at = inventory.FirstOf(at, s.path.Caller.Site().Workload.Origin)
	}
	if w.Environment != "" {
		r.Message += ", in " + w.Environment
	}
	r.Message = w.Symbols.Show(r.Message)
	r.Next = w.Symbols.Show(r.Next)
	r.Location = finding.At(inventory.Locate(at).At)
	return r
}

// ifAllowed says what is left when the grants allow a call that was refused.
func (s *suspect) ifAllowed(d check.Denial) string {
	switch {
	case d.Limit != "":
		return "the error blames " + d.Limit + ", so look there"
	case !s.isCaller:
		return "the call may have been made as another identity, such as the node's; " + finding.ProbeInPod + " shows which"
	case s.live:
		return "a new grant can take some minutes to count; if it is older, look for an organisation's policy, which is not read"
	}
	return "the cloud may not have what the files say; apply them, or add --live to compare"
}

func (s *suspect) ifMissing(d check.Denial, a *check.Permission) string {
	switch {
	case d.Limit != "":
		return "the error blames " + d.Limit + ", so look there first; then " + a.Advice
	case s.live && a.Command != nil:
		return a.Command()
	case s.live || len(s.workloads) == 0 || s.path.Identity == nil:
		return a.Advice
	}
	ref := s.workloads[0]
	chosen := shell.Command("-w", strings.ToLower(ref.Kind)+"/"+ref.Name, "-n", ref.Namespace)
	return a.Advice + "; or give this text to: idpath grant PATH " + chosen + " --denial -"
}

// ruleFor names the cause that an answer shows, or returns nil if that is not what the text complains of.
func ruleFor(d check.Denial, a *check.Permission) *finding.Rule {
	own := d.Causes[0]
	switch {
	case a.Allowed != sym.No:
		return nil
	case own.Link == finding.Trust && a.Refused != nil && !a.Refused.Explicit, own.Link == finding.Client:
		return own
	case a.Refused != nil && (d.Limit == "" || d.Layer == a.Refused.Layer || d.Layer == "" && a.Refused.Explicit):
		return crosscloud.RequestLimited
	case d.Limit != "":
		return nil
	case slices.ContainsFunc(a.Failing, func(f check.Failure) bool { return f.Ignored }):
		return azurecheck.VaultModelMismatch.Rule
	}
	return crosscloud.GrantMissing.Rule
}

func causeOf(e *finding.Explanation, rule *finding.Rule, r finding.Weighing, sure bool) finding.Cause {
	c := cause(rule, e.Facts)
	c.Confirmed = sure
	c.Finding = &finding.Finding{
		Rule:     rule.ID,
		Severity: finding.Warning,
		Link:     rule.Link,
		Message:  r.Message,
		Fix:      r.Next,
		Location: r.Location,
		Related:  []finding.Related{},
		Paths:    []int{},
	}
	if c.Confirmed {
		c.Finding.Severity = finding.Error
	}
	return c
}

// isOfOtherCall reports whether a finding is about another call than those that the text says were denied.
func isOfOtherCall(f finding.Finding, denials []check.Denial) bool {
	named := check.Filter(denials, func(d check.Denial) bool { return d.Action != "" })
	if f.Link != finding.Permission || len(named) == 0 {
		return false
	}
	own := check.Filter(Denials(f.Symptom), func(d check.Denial) bool { return d.Action != "" })
	return len(own) > 0 && !slices.ContainsFunc(named, func(d check.Denial) bool { return strings.EqualFold(d.Action, own[0].Action) })
}

// byOthers lists the identities in view that surely made none of the denied calls. It is empty unless each names its caller.
func byOthers(denials []check.Denial, worlds []*check.World) map[string]bool {
	others := map[string]bool{}
	if len(denials) == 0 || slices.ContainsFunc(denials, func(d check.Denial) bool { return d.Astray() || d.Is == nil }) {
		return others
	}
	for _, w := range worlds {
		for _, identity := range w.Identities {
			name := w.Symbols.Show(identity.Address)
			innocent, seen := others[name]
			mayHave := slices.ContainsFunc(denials, func(d check.Denial) bool { return d.MadeBy(w.Symbols, identity) != sym.No })
			others[name] = !mayHave && (innocent || !seen)
		}
	}
	return others
}

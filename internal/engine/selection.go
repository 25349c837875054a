package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/shell"
)

// A Selection chooses paths by KIND/NAME and by namespace. What is left empty chooses all.
type Selection struct{ Workload, Namespace string }

// shortKinds are kubectl's short names, and those that the custom resources we know declare.
var shortKinds = map[string]string{
	"po": "pod", "deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset", "rc": "replicationcontroller",
	"cj": "cronjob", "sa": "serviceaccount", "tf": "terraform", "vm": "virtualmachine", "ks": "kustomization",
	"ss": "secretstore", "css": "clustersecretstore", "ta": "triggerauthentication", "cta": "clustertriggerauthentication",
}

func (s Selection) validate() error {
	if kind, name, _ := strings.Cut(s.Workload, "/"); s.Workload != "" && (kind == "" || name == "") {
		return hint.With(fmt.Errorf("--workload takes KIND/NAME, not %q", s.Workload),
			"write it as in -w deploy/"+cmp.Or(kind, name)+"; other kinds are sts, ds, cronjob, job, pod and sa")
	}
	return nil
}

// Matches reports whether an object is chosen. r may be nil.
func (s Selection) Matches(r *finding.Ref) bool {
	if r == nil || s.Namespace != "" && r.Namespace != s.Namespace {
		return false
	}
	if s.Workload == "" {
		return true
	}
	kind, name := s.parts()
	have := strings.ToLower(cmp.Or(r.Kind, "ServiceAccount"))
	// Which kind a chart that is not in view makes is not known.
	anyKind := r.Kind == inventory.ChartWorkload && slices.Contains([]string{"deployment", "statefulset", "daemonset"}, kind)
	// A workflow's name stands for all its jobs, and a calling job's for those that it calls.
	isInside := r.Kind == inventory.WorkflowKind && strings.HasPrefix(r.Name, name+"/")
	return (r.Name == name || isInside) && (kind == have || kind == have+"s" || anyKind)
}

// Keeps reports whether a path is that of the chosen workload, or one that it depends on.
func (s Selection) Keeps(p finding.Path) bool {
	return s.Matches(p.Workload) || s.Matches(p.ServiceAccount) || slices.ContainsFunc(p.Dependents, func(d finding.Ref) bool { return s.Matches(&d) })
}

// parts gives the kind, in lower case and in full, and the name.
func (s Selection) parts() (kind, name string) {
	kind, name, _ = strings.Cut(s.Workload, "/")
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".") // as in deployments.apps
	return cmp.Or(shortKinds[kind], kind), name
}

// Apply keeps the paths of the chosen workload, and those that it depends on. The worlds tell one with no identity from a wrong name.
func (s Selection) Apply(r *finding.Report, worlds ...*check.World) (*finding.Report, error) {
	if s == (Selection{}) {
		return r, nil
	}
	chosen := r.Select(s.Keeps, false)
	if len(chosen.Paths) > 0 || s.Workload == "" {
		return chosen, nil
	}
	var choices []string
	for _, p := range r.Paths {
		ref := p.Who()
		choices = append(choices, shell.Quote(strings.ToLower(cmp.Or(ref.Kind, "sa"))+"/"+ref.Name)+namespaceFlag(ref.Namespace))
	}
	what := s.Workload
	if s.Namespace != "" {
		what += " in namespace " + s.Namespace
	}
	err := fmt.Errorf("%s has no identity path", what)
	if slices.ContainsFunc(worlds, s.hasObject) {
		err = hint.With(err, "it is in view, and nothing gives it a cloud identity; idpath grant writes one")
	} else if len(worlds) > 0 && worlds[0].Live == nil {
		err = fmt.Errorf("%s is not in view, and so has no identity path", what)
	}
	return nil, hint.With(err, "those that have one: "+hint.SomeOf(choices))
}

func refOf(w *check.World, o *inventory.Object) *finding.Ref {
	return &finding.Ref{Kind: o.Kind, Namespace: w.Symbols.Show(o.Namespace.Text), Name: w.Symbols.Show(o.Name.Text)}
}

func (s Selection) hasObject(w *check.World) bool {
	return slices.ContainsFunc(w.Objects, func(o *inventory.Object) bool { return s.Matches(refOf(w, o)) })
}

// InView returns an error unless the chosen workload is there, with or without an identity.
func (s Selection) InView(w *check.World) error {
	if host, _ := s.Host(w); host != nil || s.hasObject(w) {
		return nil
	}
	_, err := s.Object(w)
	return err
}

// namespaceFlag is empty for a namespace that the files leave open, which -n would fill in and not choose.
func namespaceFlag(namespace string) string {
	if namespace == "" || shell.Quote(namespace) != namespace {
		return ""
	}
	return " -n " + namespace
}

// Host returns the chosen workload if it is a host, and otherwise nil.
func (s Selection) Host(w *check.World) (*inventory.Host, error) {
	found := check.Filter(w.Hosts, func(h *inventory.Host) bool {
		return s.Matches(&finding.Ref{Kind: h.Kind, Name: w.Symbols.Show(h.Name.Text)})
	})
	if len(found) < 2 {
		return check.First(found), nil
	}
	var places []string
	for _, h := range found {
		places = append(places, h.Unit.Dir)
	}
	return nil, hint.Ambiguous(s.Workload+" is declared more than once, so give one folder", "", places)
}

// Job returns the sign-ins and environments of the chosen workload if it is a job of GitHub Actions, and otherwise nil.
func (s Selection) Job(w *check.World) ([]*inventory.Job, error) {
	if kind, _ := s.parts(); strings.TrimSuffix(kind, "s") != strings.ToLower(inventory.WorkflowKind) {
		return nil, nil
	}
	var all, chosen []string
	found := check.Filter(w.Jobs, func(j *inventory.Job) bool {
		all = append(all, "workflow/"+j.Address)
		return s.Matches(&finding.Ref{Kind: inventory.WorkflowKind, Name: j.Address})
	})
	for _, j := range found {
		if choice := "workflow/" + j.Address + " in " + j.Unit.Dir; !slices.Contains(chosen, choice) {
			chosen = append(chosen, choice)
		}
	}
	switch len(chosen) {
	case 0:
		return nil, hint.With(fmt.Errorf("%s is not in view", s.Workload), "the jobs that are: "+hint.SomeOf(all))
	case 1:
		return found, nil
	}
	return nil, hint.Ambiguous(s.Workload+" is more than one job", "-w ", chosen)
}

// Object finds the one that is chosen, whether or not it has an identity.
func (s Selection) Object(w *check.World) (*inventory.Object, error) {
	var found []*inventory.Object
	var all, places, flags []string
	for _, o := range w.Objects {
		if o.Patch || !program.SignsIn(w, o) {
			continue
		}
		ref := refOf(w, o)
		choice := shell.Quote(strings.ToLower(o.Kind) + "/" + ref.Name)
		if s.Namespace != "" && ref.Namespace != s.Namespace {
			choice += namespaceFlag(ref.Namespace)
		}
		all = append(all, choice)
		if s.Matches(ref) {
			found = append(found, o)
			places = append(places, o.Unit.Dir+namespaceFlag(ref.Namespace))
			if flag := strings.TrimSpace(namespaceFlag(ref.Namespace)); flag != "" && !slices.Contains(flags, flag) {
				flags = append(flags, flag)
			}
		}
	}
	for _, h := range w.Hosts {
		all = append(all, strings.ToLower(h.Kind)+"/"+w.Symbols.Show(h.Name.Text))
	}
	switch len(found) {
	case 0:
		return nil, hint.With(fmt.Errorf("%s is not in view", s.Workload), "those that are: "+hint.SomeOf(all))
	case 1:
		return found[0], nil
	}
	if len(flags) == len(found) {
		return nil, hint.Ambiguous(s.Workload+" is deployed more than once, so give its namespace", "", flags)
	}
	return nil, hint.Ambiguous(s.Workload+" is deployed more than once, so give the Terraform's folder and one of its own as the paths", "", places)
}

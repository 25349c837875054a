package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/shell"
	"github.com/idpath/idpath/internal/signin/emulator"
	"github.com/idpath/idpath/internal/signin/rehearsal"
)

// localCloud is the flags and steps that emulate and rehearse share.
type localCloud struct {
	inputs
	emulator.Options
	identity, container string
}

func (l *localCloud) addFlags(flags *pflag.FlagSet) {
	l.inputs.addFlags(flags, "act as")
	flags.StringVar(&l.identity, "identity", "", "of the workload's sign-ins, take the one whose identity holds `TEXT`")
	flags.StringVar(&l.container, "container", "", "act as container `NAME` of the pod")
	flags.Func("blob", "pass verified blob calls to the Azurite at `URL`", loopbackURL(&l.Blob))
	flags.Func("aws", "pass verified AWS calls to the moto at `URL`", loopbackURL(&l.AWS))
}

func loopbackURL(into **url.URL) func(string) error {
	return func(text string) error {
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "http" || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
			return fmt.Errorf("it must be a plain http server on loopback, such as http://127.0.0.1:10000")
		}
		*into = &url.URL{Scheme: u.Scheme, Host: u.Host}
		return nil
	}
}

type candidate struct {
	*check.Path
	summary finding.Path
}

// pod is nil when the caller has none in view.
func (c candidate) pod() *inventory.Pod {
	if p := kube.Of(c.Path); p != nil {
		return p.Pod
	}
	return nil
}

func (c candidate) String() string {
	ref := cmp.Or(c.summary.Workload, c.summary.ServiceAccount)
	return strings.TrimSuffix(cmp.Or(ref.Kind, "ServiceAccount")+" "+strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/")+" → "+c.summary.Identity, " → ")
}

// choose returns the sign-in to act out, and then those of the same pod to other clouds.
func (l *localCloud) choose(p Process, w *check.World) (chosen []candidate, plain bool, err error) {
	var own, ofAccount, needed []candidate
	for _, path := range w.Paths {
		switch c := (candidate{path, path.Summary()}); {
		case !strings.Contains(c.summary.Identity+" "+w.Symbols.Show(path.Asked.Text), l.identity):
		case l.Matches(c.summary.Workload):
			own = append(own, c)
		case l.Matches(c.summary.ServiceAccount):
			ofAccount = append(ofAccount, c)
		case slices.ContainsFunc(c.summary.Dependents, func(d finding.Ref) bool { return l.Matches(&d) }):
			needed = append(needed, c)
		}
	}
	// A plain pod asks for the identity that its account names.
	plain = len(own) == 0 && len(ofAccount) > 0
	if plain {
		own = slices.DeleteFunc(slices.Clone(ofAccount), func(c candidate) bool { return !c.Asked.Injected })
		if len(own) == 0 {
			own = ofAccount
		}
	} else if len(own) == 0 {
		own = needed
	}
	if len(own) == 0 {
		if _, err = l.Apply(check.Judge(w), w); err == nil {
			err = hint.With(fmt.Errorf("no sign-in of %s has an identity that holds %q", l.Workload, l.identity),
				shell.Command("idpath check -w", l.Workload)+" lists them")
		}
		return nil, false, err
	}
	var places []string
	for _, c := range own {
		ref := cmp.Or(c.summary.Workload, c.summary.ServiceAccount)
		if plain {
			places = append(places, "namespace "+c.summary.ServiceAccount.Namespace+" in "+cmp.Or(c.Caller.Site().Account, c.Caller.Site().Workload).Unit.Dir)
		} else {
			places = append(places, "namespace "+ref.Namespace+" in "+c.summary.Scope)
		}
	}
	places = slices.Compact(slices.Sorted(slices.Values(places)))
	if len(places) > 1 {
		return nil, false, hint.With(fmt.Errorf("%s is deployed more than once: %s", l.Workload, strings.Join(places, "; ")),
			"add -n, or give only one environment's folders")
	}
	first := own[max(0, slices.IndexFunc(own, func(c candidate) bool { return c.summary.Status == finding.Broken }))]
	chosen = []candidate{first}
	for _, c := range own {
		switch {
		case c.Path == first.Path:
		case c.pod() == first.pod() && !slices.ContainsFunc(chosen, func(other candidate) bool { return other.Cloud == c.Cloud }):
			chosen = append(chosen, c)
		case c.summary.Identity != first.summary.Identity:
			p.say("it also signs in as %s; --identity chooses", c.summary.Identity)
		}
	}
	return chosen, plain, nil
}

// actAs plans the cloud and the pod of the chosen workload, and lists what check predicts for it.
func (l *localCloud) actAs(ctx context.Context, p Process, o engine.Options, w *check.World, issuer string) (*rehearsal.Plan, *rehearsal.Pod, []string, error) {
	l.Selection = l.Resolve(w)
	chosen, plain, err := l.choose(p, w)
	if err != nil {
		return nil, nil, nil, withEnvironments(ctx, o, err)
	}
	if chosen[0].summary.Status != finding.OK {
		if advice := environmentAdvice(ctx, o); advice != "" {
			p.say("note: %s", advice)
		}
	}
	var paths []*check.Path
	for _, c := range chosen {
		paths = append(paths, c.Path)
	}
	if account := chosen[0].summary.ServiceAccount; plain {
		p.say("acting as a plain pod of ServiceAccount %s/%s", account.Namespace, account.Name)
	} else {
		p.say("acting as %s", chosen[0].String())
	}
	plan := rehearsal.New(w, paths, issuer)
	for _, f := range plan.Faults(plain) {
		if !f.Blocks || !f.IsError() {
			continue
		}
		p.say("the %s link is broken, so it never gets as far as signing in: %s [%s]", string(f.Rule.Link), w.Symbols.Show(f.Text()), f.Rule.ID)
		if !f.Silent && len(f.Rule.Symptoms) > 0 {
			p.say("you would see: %s", w.Symbols.Show(cmp.Or(f.Symptom, f.Rule.Symptoms[0].Text)))
		}
		p.say("fix: %s", w.Symbols.Show(f.Advice))
		return nil, nil, nil, errFound
	}
	pod, err := plan.Pod(rehearsal.Choice{Plain: plain, Container: l.container})
	if err != nil {
		return nil, nil, nil, err
	}
	for _, note := range pod.Notes {
		p.say("%s", note)
	}
	var predictions []string
	for _, f := range plan.Faults(plain) {
		if f.IsError() {
			predictions = append(predictions, "check finds the "+string(f.Rule.Link)+" link broken: "+w.Symbols.Show(f.Text()))
		} else if !f.Rule.Risk {
			predictions = append(predictions, "check warns, and this rehearsal may not show it: "+w.Symbols.Show(f.Text()))
		}
	}
	return plan, pod, predictions, nil
}

// stage makes the cloud, and keeps the pod's files fresh until the returned function removes them.
func (l *localCloud) stage(ctx context.Context, p Process, plan *rehearsal.Plan, pod *rehearsal.Pod) (*emulator.Cloud, *rehearsal.Stage, func(), error) {
	for _, text := range plan.Assumptions {
		p.say("assumed: %s", text)
	}
	cloud, err := emulator.New(&plan.Model, l.Options)
	if err != nil {
		return nil, nil, nil, err
	}
	stage, err := rehearsal.NewStage(cloud, pod)
	if err != nil {
		return nil, nil, nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	go func() {
		for tick := time.Tick(10 * time.Minute); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				_ = stage.Rotate() // the cloud says so when the old token ends
			}
		}
	}()
	return cloud, stage, func() {
		stop()
		if err := os.RemoveAll(stage.Dir); err != nil {
			p.say("warning: %s", err.Error())
		}
	}, nil
}

// say writes a line of progress. Its arguments may be users' text.
func (p Process) say(format string, args ...any) {
	_, _ = fmt.Fprintln(p.Stderr, "idpath: "+report.Plain(p.secrets.Redact(fmt.Sprintf(format, args...)))) // there is nowhere else to say it
}

func describe(e emulator.Event) string {
	if e.Accepted {
		return "✓ " + e.Service + ": " + e.Why
	}
	return "✗ " + strings.TrimSpace(e.Service+" "+e.Code) + ": " + e.Why
}

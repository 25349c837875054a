package change

import (
	"context"
	"fmt"

	"github.com/idpath/idpath/internal/change/effect"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

// A checked is one check of a draft's files. Its report has every path, whatever was selected.
type checked struct {
	*engine.Result
	options engine.Options
	overlay map[string][]byte

	// These are worked out when they are first needed.
	targets  []target
	faults   map[faultKey][]target
	status   map[pathKey]*finding.Path
	unstable map[string]bool
}

func runCheck(ctx context.Context, o engine.Options, overlay map[string][]byte) (*checked, error) {
	o.KeepAll = true
	result, err := engine.Check(ctx, o, overlay)
	if err != nil {
		return nil, err
	}
	return &checked{Result: result, options: o, overlay: overlay}, nil
}

// varies reports whether a field differs from one rendering of a chart to the next, as a generated password does.
func (c *checked) varies(ctx context.Context, view int, change effect.Change) bool {
	if o := change.Thing.Object; o == nil || o.Release == nil || !o.Release.Rendered {
		return false
	}
	if c.unstable == nil {
		c.unstable = map[string]bool{}
		again, err := engine.Read(ctx, c.options, c.overlay)
		for i := 0; err == nil && i < len(c.Views); i++ {
			for _, other := range effect.Between(c.Views[i].Meant.Inventory, again.Views[i].Meant.Inventory) {
				c.unstable[fmt.Sprint(i, other.Place())] = true
			}
		}
	}
	return c.unstable[fmt.Sprint(view, change.Place())]
}

// loses returns something that could be read in an earlier check and no longer can, or nil.
func (c *checked) loses(earlier *checked) *finding.Unread {
	room := map[string]int{}
	for _, u := range earlier.Report.Unread {
		if !u.Setting {
			room[u.Location.File]++
		}
	}
	for i, u := range c.Report.Unread {
		if u.Setting {
			continue
		}
		room[u.Location.File]--
		if room[u.Location.File] < 0 {
			return &c.Report.Unread[i]
		}
	}
	return nil
}

// A pathKey is the same for a workload's path before and after an edit.
type pathKey struct {
	environment, scope string
	cloud              inventory.Cloud
	workload           finding.Ref
}

func keyOfPath(p finding.Path) pathKey {
	return pathKey{p.Environment, p.Scope, p.Cloud, p.Who()}
}

func (k pathKey) where() string {
	if k.scope == "" || k.scope == "." {
		return inEnvironment(k.environment)
	}
	return " in " + k.scope + inEnvironment(k.environment)
}

// is reports whether the key is that of a path, in whichever environment.
func (k pathKey) is(p finding.Path) bool {
	p.Environment = k.environment
	return keyOfPath(p) == k
}

// A faultKey is a rule on a path. A finding that is on no path has an empty one.
type faultKey struct {
	rule string
	path pathKey
}

// eachError visits each error of a report, once for each of its paths.
func eachError(r *finding.Report, visit func(faultKey, *finding.Finding)) {
	for i, f := range r.Findings {
		if f.Severity != finding.Error {
			continue
		}
		if len(f.Paths) == 0 {
			visit(faultKey{rule: f.Rule}, &r.Findings[i])
		}
		for _, p := range f.Paths {
			visit(faultKey{f.Rule, keyOfPath(r.Paths[p])}, &r.Findings[i])
		}
	}
}

func countErrors(r *finding.Report) map[faultKey]int {
	counts := map[faultKey]int{}
	eachError(r, func(key faultKey, _ *finding.Finding) { counts[key]++ })
	return counts
}

// A harm is a verdict that has got worse.
type harm struct {
	*refusal
	path pathKey
	// revealed is set for an error on a path that was broken already, which may only have been hidden behind another.
	revealed bool
}

// harms lists what is worse in a report than in an earlier one.
func harms(earlier, now *finding.Report) (all []harm) {
	sound, broken := map[pathKey]int{}, map[pathKey]bool{}
	for _, p := range earlier.Paths {
		broken[keyOfPath(p)] = broken[keyOfPath(p)] || p.Status == finding.Broken
	}
	room := countErrors(earlier)
	eachError(now, func(key faultKey, f *finding.Finding) {
		room[key]--
		if room[key] < 0 {
			reason := "it would leave another error" + inEnvironment(key.path.environment) + ": " + f.Message
			all = append(all, harm{&refusal{reason: reason, rule: f.Rule}, key.path, broken[key.path]})
		}
	})
	for _, p := range now.Paths {
		if p.Status == finding.OK {
			sound[keyOfPath(p)]++
		}
	}
	// An account's own path gives way to that of a workload which comes to use it.
	for _, p := range earlier.Paths {
		if p.Status != finding.OK || p.Workload == nil {
			continue
		}
		key := keyOfPath(p)
		sound[key]--
		if sound[key] < 0 {
			reason := p.Workload.Kind + " " + p.Workload.Name + inEnvironment(p.Environment) + " would no longer be ok"
			all = append(all, harm{refusal: &refusal{reason: reason}, path: key})
		}
	}
	return all
}

func inEnvironment(name string) string {
	if name == "" {
		return ""
	}
	return " in environment " + name
}

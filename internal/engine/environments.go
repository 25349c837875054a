package engine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/engine/config"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/load"
	"github.com/idpath/idpath/internal/source/remote"
)

func names(all []config.Environment) string {
	var list []string
	for _, e := range all {
		list = append(list, e.Name)
	}
	return cmp.Or(strings.Join(list, ", "), "none")
}

// environments lists what to load: those of the settings when their whole folder is checked, or else the paths as one.
func (r *run) environments() ([]config.Environment, error) {
	o, paths := r.options, r.options.Paths
	if len(paths) == 0 {
		paths = []string{"."}
	}
	r.paths = paths
	if err := r.findSettings(paths); err != nil {
		return nil, err
	}
	var all []config.Environment
	holdsSettings := func(path string) bool { return r.FS.Abs(path) == r.settings.Dir }
	if r.settings != nil && (o.Environment != "" || o.Settings != "" || slices.ContainsFunc(paths, holdsSettings)) {
		all = slices.Clone(r.settings.Environments)
		r.whole = o.Environment == ""
	}
	r.named = r.inPlaceOfFound(all)
	if r.named != nil {
		all = nil
	}
	r.finds = len(all) == 0 && (o.Environment != "" || !o.AsOne && o.Live == nil)
	if o.Environment != "" && !r.finds {
		i := slices.IndexFunc(all, func(e config.Environment) bool { return e.Name == o.Environment })
		if i < 0 {
			return nil, hint.With(fmt.Errorf("there is no environment %q", o.Environment), "those of "+config.Name+" are: "+names(all))
		}
		all = all[i : i+1]
	}
	if len(all) == 0 {
		all = []config.Environment{{}}
	}
	for i := range all {
		if len(all[i].Paths) == 0 {
			all[i].Paths = paths
		}
	}
	return all, nil
}

// inPlaceOfFound returns the environments if all only give files to roots and charts, as init writes them, and otherwise nil.
// They are then read together and paired with overlays and cluster folders, as those that are found are.
func (r *run) inPlaceOfFound(all []config.Environment) (named []load.Named) {
	o := r.options
	hasFlags := len(o.Values)+len(o.States) > 0 || slices.ContainsFunc(o.Variables, func(v load.Variable) bool { return v.File != "" })
	if hasFlags || o.Live != nil || o.AsOne && o.Environment == "" || slices.ContainsFunc(all, func(e config.Environment) bool { return !e.OnlyFiles }) {
		return nil
	}
	add := func(e load.Named, file string) {
		if last := len(named) - 1; last < 0 || named[last].Name != e.Name || named[last].Root != e.Root || named[last].Chart != e.Chart {
			named = append(named, e)
		}
		named[len(named)-1].Files = append(named[len(named)-1].Files, file)
	}
	for _, e := range all {
		for _, in := range e.VarFiles {
			add(load.Named{Name: e.Name, Root: in.For}, in.File)
		}
		for _, in := range e.Values {
			add(load.Named{Name: e.Name, Chart: in.For}, in.File)
		}
	}
	return named
}

// findSettings looks in each folder that is given, and then in the working directory.
func (r *run) findSettings(paths []string) (err error) {
	fs := r.FS
	var places []string
	for _, path := range paths {
		if path != "-" && fs.AllowWorkTree(fs.Abs(path)) == nil { // loading says what is wrong with a path
			places = append(places, filepath.Join(fs.Abs(path), config.Name))
		}
	}
	places = append(places, fs.Abs(config.Name))
	if named := r.options.Settings; named != "" {
		places = []string{fs.Abs(named)}
		if err := fs.Allow(places[0]); err != nil {
			return fmt.Errorf("--config %s: %w", named, err)
		}
	}
	if i := slices.IndexFunc(places, fs.IsFile); i >= 0 && !r.options.NoSettings {
		r.settings, err = config.Read(fs, places[i], func(id string) bool { return catalog.Rule(id) != nil })
	}
	return err
}

func (r *run) loadOne(ctx context.Context) (*inventory.Inventory, error) {
	all, err := r.environments()
	if err != nil {
		return nil, err
	}
	if len(all) > 1 {
		return nil, hint.With(fmt.Errorf("%s has several environments: %s", config.Name, names(all)), "choose one with --environment")
	}
	return r.load(ctx, all[0], newUnusedFlags(r.options, all))
}

// unusedFlags finds the flags that apply in none of the environments.
type unusedFlags struct {
	environments []config.Environment
	// missed holds, for each flag, the names of the environments in which it applies to nothing.
	missed map[load.Given]map[string]bool
}

func newUnusedFlags(o Options, environments []config.Environment) *unusedFlags {
	u := &unusedFlags{environments: environments, missed: map[load.Given]map[string]bool{}}
	for _, flag := range (load.Options{Variables: o.Variables, Values: o.Values, States: o.States}).Given() {
		u.missed[flag] = map[string]bool{}
	}
	return u
}

// miss returns nil while another environment may take a flag. What the settings give an environment must apply in that one.
func (u *unusedFlags) miss(environment string, g load.Given, why error) error {
	missed, isFlag := u.missed[g]
	if !isFlag || len(u.environments) == 1 {
		return why
	}
	missed[environment] = true
	if len(missed) < len(u.environments) {
		return nil
	}
	return hint.With(why, "it applies in none of the environments: "+names(u.environments))
}

func (o Options) getenv(name string) string {
	for _, entry := range o.Environ {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// load reads one environment. What the options give comes after what the settings do, and so wins.
func (r *run) load(ctx context.Context, e config.Environment, unused *unusedFlags) (*inventory.Inventory, error) {
	given := r.options
	cache := &remote.Cache{Dir: given.CacheDir, Online: given.Download, Getenv: given.getenv, Say: func(string) {}}
	o := load.Options{
		Paths:       e.Paths,
		Stdin:       given.Stdin,
		Environment: given.Environ,
		Namespace:   cmp.Or(r.Selection.Namespace, e.Namespace),
		Excludes:    func(path string) bool { return r.settings.Excludes(path) || given.skips != nil && given.skips(path) },
		States:      slices.Concat(e.States, given.States),
		Stated:      e.Stated,
		Current:     e.Name,
		Whole:       r.whole && (len(r.settings.Environments) == 0 || r.named != nil),
		Facts:       r.facts(e),
		Unused:      func(g load.Given, why error) error { return unused.miss(e.Name, g, why) },
		Cache:       cache,
		Everything:  given.Everything,
		Streams:     given.Streams,
		Renders:     given.Renders,
		Progress:    func(int, int) {},
	}
	if r.finds {
		o.FindEnvironments = true
		o.Only = given.Environment
		o.Named = r.named
	}
	if r.settings != nil {
		o.Stated = r.settings.Stated.And(e.Stated)
	}
	for _, in := range e.Values {
		o.Values = append(o.Values, strings.TrimPrefix(in.For+"="+in.File, "="))
	}
	o.Values = append(o.Values, given.Values...)
	for _, in := range e.VarFiles {
		o.Variables = append(o.Variables, load.Variable{File: in.File, Root: in.For})
	}
	for _, assignment := range e.Vars {
		o.Variables = append(o.Variables, load.Variable{Assignment: assignment})
	}
	o.Variables = append(o.Variables, given.Variables...)
	if given.Watch != nil {
		watcher := given.Watch()
		defer watcher.Done()
		o.Progress = watcher.Progress
		cache.Say = watcher.Downloading
	}
	inv, err := load.Load(ctx, r.FS, o)
	if err == nil && o.Only != "" && !slices.Contains(inv.EnvironmentNames(), o.Only) {
		choices := config.Name + " names none, and those that were found are: "
		if r.named != nil {
			choices = "those of " + config.Name + " and those that were found are: "
		}
		return nil, hint.With(fmt.Errorf("there is no environment %q", o.Only), choices+cmp.Or(strings.Join(inv.EnvironmentNames(), ", "), "none"))
	}
	return inv, err
}

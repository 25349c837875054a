package terraform

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// openUnit makes the reader's root of the Terragrunt unit in its folder.
func (r *reader) openUnit(in Inputs) {
	hooks := eval.UnitHooks{Assume: func(text string) {
		if r.unit != nil {
			r.unit.Assume(text)
		}
	}}
	hooks.Prepare = func(u *eval.Unit) {
		// What the user gives the other unit must hold here too, or its outputs would differ from its own reading.
		given := Inputs{Environment: in.Environment}
		if i := slices.IndexFunc(r.Peers, func(p *Peer) bool { return p.Inputs.Terragrunt && p.Sources.dir == u.Dir }); i >= 0 {
			given = r.Peers[i].Inputs
		}
		r.nested(&eval.Module{Dir: u.Dir}).enterUnit(u, given)
	}
	u := eval.OpenUnit(r.module.Dir, eval.Options{FS: r.FS, Symbols: r.Symbols}, hooks)
	r.enterUnit(u, in)
	for _, hook := range u.Hooks() {
		if hides := source.ScriptHides(hook.Command); hides != 0 {
			r.Gaps = append(r.Gaps, &inventory.Gap{What: hook.What, Reason: "it runs commands that are not followed", Origin: hook.At, Hides: hides})
		}
	}
	if at, skipped := u.Skipped(); skipped {
		// It may have been applied before it was skipped, so what it makes stays in view.
		r.doubt = cmp.Or(r.doubt, "Terragrunt skips the unit "+r.FS.Rel(u.Dir))
		r.Gaps = append(r.Gaps, &inventory.Gap{What: "the unit " + r.FS.Rel(u.Dir), Reason: "Terragrunt skips it, so nothing in it is proved or is an error", Origin: at})
	}
	r.doubt = cmp.Or(r.doubt, u.Doubt)
}

// A workingFolder is what Terraform runs in: the source's files, the unit's over them, and then the generated ones.
type workingFolder struct {
	// dir is the local source, or else the unit's folder.
	dir string
	// paths holds the files on disk, by name. generated replaces those that it names.
	paths     map[string]string
	generated map[string]eval.File
}

func (l *Loader) workingFolder(unit string, from eval.UnitSource) *workingFolder {
	w := &workingFolder{dir: cmp.Or(from.Dir, unit), paths: map[string]string{}, generated: map[string]eval.File{}}
	for _, dir := range []string{w.dir, unit} {
		for _, name := range l.list(dir) {
			w.paths[name] = filepath.Join(dir, name)
		}
	}
	return w
}

func (w *workingFolder) names(keep func(string) bool) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(w.paths)), maps.Keys(w.generated))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !keep(name) || strings.Contains(name, "/") })
}

func (l *Loader) configuration(w *workingFolder) *Sources {
	all := &Sources{dir: w.dir}
	for _, name := range w.names(eval.IsConfig) {
		if file, ok := w.generated[name]; ok {
			all.texts = append(all.texts, file)
			continue
		}
		one := l.Sources(filepath.Dir(w.paths[name]), []string{name})
		all.texts = append(all.texts, one.texts...)
		all.failed = append(all.failed, one.failed...)
	}
	return all
}

// enterUnit gives a unit its module and its variables.
func (r *reader) enterUnit(u *eval.Unit, in Inputs) {
	r.root = u.Root
	from := u.Source()
	w := r.workingFolder(u.Dir, from)
	for _, g := range u.Generated() {
		exists := r.FS.IsFile(files.Join(u.Dir, g.Path)) || r.FS.IsFile(files.Join(w.dir, g.Path))
		switch {
		case exists && g.Yields:
		case exists && !eval.IsConfig(g.Path) && !IsVariables(g.Path), eval.IsConfig(g.Path) && strings.Contains(g.Path, "/"):
			u.NotRead("a generated file of "+r.FS.Rel(u.Dir), "it is not one of the root module's own", g.At)
		default:
			w.generated[g.Path] = g.File
		}
	}
	opts := eval.Options{FS: r.FS, Symbols: r.Symbols, Computed: r.schema(), Outputs: r.outputs}
	r.unitVariables(u, w, in, &opts)
	sources := r.configuration(w)
	m := sources.Parse()

	var remote *eval.Remote
	what := "the source of " + r.FS.Rel(u.Dir)
	switch {
	case from.Unknown:
		u.NotRead(what, "the files do not decide it", from.Pos())
	case from.Dir != "" && !r.FS.IsDir(from.Dir):
		u.NotRead(what, "it is missing, or "+files.Outside, from.Pos())
	case from.Dir != "" && len(sources.texts) == 0:
		u.NotRead(what, "it holds no Terraform files", from.Pos())
	case from.Address != "":
		remote = &eval.Remote{Call: remoteCall(u.Dir, from, sources), At: from}
		for _, a := range opts.Variables {
			remote.Inputs = append(remote.Inputs, a.Name)
		}
		for _, name := range w.names(isOverride) {
			u.NotRead(name+" of "+r.FS.Rel(u.Dir), "overrides are not applied to a remote source", from.Pos())
		}
	}
	opts.Resolve = r.unitResolver(u, w, from, remote)
	r.useFolder(u.Dir)
	r.useFolder(w.dir)
	u.Enter(m, remote, opts)
}

func isOverride(name string) bool {
	return eval.IsConfig(name) && (strings.HasPrefix(name, "override.") || strings.Contains(name, "_override."))
}

// useFolder lists a module's folder as used. One that is a chart too is listed by its files, or the chart would count as deployed.
func (r *reader) useFolder(dir string) {
	if r.FS.IsFile(filepath.Join(dir, "Chart.yaml")) {
		dir = filepath.Join(dir, "*.tf")
	}
	if !slices.Contains(r.Used, dir) {
		r.Used = append(r.Used, dir)
	}
}

var notInName = lazy.Compile(`[^\w-]`)

// remoteCall writes a source as a module block would. tfr://HOST/NAME?version=V is a registry's module, and HOST may be empty.
func remoteCall(unit string, from eval.UnitSource, own *Sources) eval.Call {
	c := eval.Call{Dir: unit, Key: notInName.ReplaceAllString(filepath.Base(unit), "_"), Version: from.Version}
	for own.matches(regexp.MustCompile(`module[\s".]+` + c.Key + `\b`)) {
		c.Key += "_source"
	}
	address, query, hasQuery := strings.Cut(from.Address, "?")
	// Terragrunt asks for // even when the module is at the top.
	address = strings.TrimSuffix(strings.TrimSuffix(address, "//."), "//")
	c.Source = address
	if name, ok := strings.CutPrefix(address, "tfr://"); ok {
		values, _ := url.ParseQuery(query) // what parses is kept
		c.Source = strings.TrimPrefix(name, "/")
		c.Version = cmp.Or(values.Get("version"), c.Version)
	} else if hasQuery {
		c.Source += "?" + query
	}
	return c
}

func (r *reader) unitResolver(u *eval.Unit, w *workingFolder, from eval.UnitSource, remote *eval.Remote) func(eval.Call) eval.Resolution {
	installed := sync.OnceValue(func() map[string]installedModule { return r.installedForUnit(u.Dir, from) })
	return func(c eval.Call) eval.Resolution {
		if remote != nil && c.Key == remote.Key {
			c.Offered = true
			return r.resolve(c, func() map[string]installedModule { return nil })
		}
		if remote != nil {
			c.Key = strings.TrimPrefix(c.Key, remote.Key+".")
		}
		if eval.IsLocal(c.Source) && c.Dir == w.dir && filepath.IsLocal(c.Source) && r.FS.IsDir(files.Join(u.Dir, c.Source)) {
			c.Dir = u.Dir
		}
		found := r.resolve(c, installed)
		if found.Module != nil && !found.Module.Foreign {
			r.useFolder(found.Module.Dir)
		}
		return found
	}
}

// installedForUnit finds what terraform init has installed: in the unit, or in the only copy of its source that Terragrunt has made.
func (l *Loader) installedForUnit(unit string, from eval.UnitSource) map[string]installedModule {
	var found []map[string]installedModule
	for _, outer := range l.folders(filepath.Join(unit, ".terragrunt-cache")) {
		for _, inner := range l.folders(outer) {
			if modules := l.installed(files.Join(inner, from.Subfolder)); modules != nil {
				found = append(found, modules)
			}
		}
	}
	if len(found) == 1 {
		return found[0]
	}
	return l.installed(unit)
}

func (l *Loader) folders(dir string) (paths []string) {
	entries, _ := l.FS.ReadDir(dir) // most units have no cache
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// nullsFile is where Terragrunt writes the inputs that are null, which no TF_VAR_ variable can say.
const nullsFile = ".terragrunt-null-vars.auto.tfvars.json"

// unitVariables is gather for a unit. Inputs are TF_VAR_ variables that Terragrunt sets only if they are unset, so all else beats them.
func (r *reader) unitVariables(u *eval.Unit, w *workingFolder, in Inputs, opts *eval.Options) {
	inputs, nulls, open := u.Inputs()
	environment, flags := u.Arguments()
	opts.Variables = slices.Concat(inputs, in.Environment, environment)
	opts.OpenVariables = open
	load := func(name string, optional bool, at inventory.Pos) {
		path := files.Join(u.Dir, name)
		if !r.FS.IsFile(path) && filepath.IsLocal(name) {
			path = files.Join(w.dir, name)
		}
		var found []eval.Assignment
		var failure *eval.FileError
		if file, ok := w.generated[name]; ok {
			found, failure = eval.ParseVariables(file)
		} else if _, err := r.FS.Stat(path); optional && errors.Is(err, fs.ErrNotExist) {
			return
		} else if err != nil {
			failure = &eval.FileError{Pos: at, Reason: err.Error()}
		} else {
			found, failure = r.Variables(path)
			r.Used = append(r.Used, path)
		}
		if failure != nil {
			u.NotRead("a variable file of "+r.FS.Rel(u.Dir), failure.Reason, failure.Pos)
		}
		opts.Variables = append(opts.Variables, found...)
	}
	automatic := slices.Compact(slices.Sorted(slices.Values(append(w.names(IsAutomatic), nullsFile))))
	slices.SortStableFunc(automatic, byPrecedence)
	for _, name := range automatic {
		if name == nullsFile {
			opts.Variables = append(opts.Variables, nulls...)
			continue
		}
		load(name, false, inventory.Pos{File: r.FS.Rel(w.paths[name]), Line: 1, Column: 1})
	}
	for _, flag := range flags {
		if flag.File != "" {
			load(flag.File, flag.Optional, flag.At)
		} else {
			opts.Variables = append(opts.Variables, flag.Variable)
		}
	}
	r.gatherGiven(in, opts)
}

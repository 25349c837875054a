// Package engine runs a check: it finds the settings, loads each environment or the live cluster,
// judges the paths, and applies suppressions and the selection. It prints nothing.
package engine

import (
	"cmp"
	"context"
	"io"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/engine/config"
	"github.com/idpath/idpath/internal/engine/live"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/load"
	"github.com/idpath/idpath/internal/source/worker"
)

// Options says what to check. Only Dir is required.
type Options struct {
	// Dir is the working directory, to which all names are relative.
	Dir string
	// Paths are files and folders; "-" is Stdin. With none, Dir is checked, or only the live cluster.
	Paths []string
	Stdin io.Reader
	// Environ is as os.Environ gives it.
	Environ        []string
	Variables      []load.Variable
	Values, States []string
	// Facts are snapshots to add to those of the settings. NoFacts reads none at all.
	Facts   []string
	NoFacts bool
	// Settings names a file to read in place of .idpath.yaml, and Environment the only one of its environments to take.
	Settings, Environment string
	// NoSettings checks as if there were none.
	NoSettings bool
	// AsOne is for the commands that act on one deployment. They look for environments only if Environment names one.
	AsOne bool

	Selection Selection
	// KeepAll leaves in the report the paths that Selection does not choose.
	KeepAll bool
	// Everything reads all that the files make, so that an edit can be judged.
	Everything bool
	// Streams keeps what pipes have given, for the checks that follow. It may be nil.
	Streams map[string][]byte
	// Renders does the same for what Helm and Kustomize have made.
	Renders *worker.Memo
	// Live is nil unless a cluster is to be read.
	Live *Live

	// CacheDir holds remote modules and charts, and Download allows more to be fetched into it.
	CacheDir string
	Download bool
	// Watch is called before each environment is loaded. It may be nil.
	Watch func() Watcher

	// earlier is set to check the files as they were.
	earlier *files.Earlier
	// skips says which folders to leave out, beside those that the settings exclude. It may be nil.
	skips func(path string) bool
}

// A Watcher is told how the loading of one environment goes.
type Watcher interface {
	Progress(done, all int)
	Downloading(what string)
	Done()
}

// A View is what was read of one environment.
type View struct {
	Environment string
	// Meant is what the files say, or the cluster if there are no files. Now is nil unless files were laid over a cluster.
	Meant, Now *check.World
}

// Running is the world as it runs now, as far as that is known.
func (v View) Running() *check.World { return cmp.Or(v.Now, v.Meant) }

// A Result is what a check read and found.
type Result struct {
	// FS gives the files as they were read, overlay included.
	FS    *files.FS
	Views []View
	// Selection is that of the options, as a live cluster has narrowed it or Resolve has respelt it.
	Selection Selection
	// Report is nil after Read.
	Report *finding.Report

	// settings is nil when there are none, and whole is set when all that they cover is checked.
	settings *config.Config
	whole    bool
	// finds is set when environments are looked for, since the settings name none.
	finds bool
	// named are the settings' environments, when they only stand in for some that would be found.
	named []load.Named
	// keptAll is set when the report has the paths that Selection does not choose.
	keptAll bool
	// paths are the files and folders that were asked for.
	paths []string
}

// Worlds lists what the files of each environment say.
func (r *Result) Worlds() []*check.World {
	var worlds []*check.World
	for _, v := range r.Views {
		worlds = append(worlds, v.Meant)
	}
	return worlds
}

// A run is one reading in progress.
type run struct {
	*Result
	options Options
}

func start(o Options, overlay map[string][]byte) (*run, error) {
	if o.Streams == nil {
		o.Streams = map[string][]byte{}
	}
	if o.Renders == nil {
		o.Renders = &worker.Memo{}
	}
	fs := files.New(o.Dir)
	fs.AsOf(o.earlier)
	for name, data := range overlay {
		fs.Overlay(fs.Abs(name), data)
	}
	return &run{Result: &Result{FS: fs, Selection: o.Selection, keptAll: o.KeepAll || o.Selection == Selection{}}, options: o}, o.Selection.validate()
}

// Read follows every path, and judges none. The overlay holds edited files, by the names that reports use.
func Read(ctx context.Context, o Options, overlay map[string][]byte) (*Result, error) {
	r, err := start(o, overlay)
	if err != nil {
		return nil, err
	}
	if o.Live != nil {
		return r.Result, r.readLive(ctx)
	}
	environments, err := r.environments()
	if err != nil {
		return nil, err
	}
	unused := newUnusedFlags(o, environments)
	for _, e := range environments {
		inv, err := r.load(ctx, e, unused)
		if err != nil {
			return nil, err
		}
		w := catalog.Build(inv)
		w.Environment = e.Name
		r.Views = append(r.Views, View{Environment: e.Name, Meant: w})
	}
	r.Selection = r.Selection.Resolve(r.Worlds()...)
	return r.Result, nil
}

// ReadOne follows every path in the files of one environment. It fails if the settings have several and none is chosen.
func ReadOne(ctx context.Context, o Options) (*check.World, error) {
	o.AsOne = true
	r, err := start(o, nil)
	if err != nil {
		return nil, err
	}
	inv, err := r.loadOne(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.Build(inv), nil
}

// Check reads and judges.
func Check(ctx context.Context, o Options, overlay map[string][]byte) (*Result, error) {
	r, err := Read(ctx, o, overlay)
	if err != nil {
		return nil, err
	}
	r.judge(o)
	if !o.KeepAll {
		r.Report, err = r.Selection.Apply(r.Report, r.Worlds()...)
	}
	return r, err
}

func (r *Result) judge(o Options) {
	r.Report = nil
	for _, v := range r.Views {
		report := v.judge()
		if o.Environment != "" {
			explainOtherStages(report, v.Meant, o.Environment)
		}
		r.Report = r.Report.Append(report)
	}
	if o.Live == nil || len(o.Paths) > 0 {
		r.Report.Account()
	}
	r.suppress()
}

func (v View) judge() *finding.Report {
	report := check.Judge(v.Meant)
	if v.Now != nil {
		report = live.Combine(report, check.Judge(v.Now))
	}
	for i := range report.Paths {
		report.Paths[i].Environment = cmp.Or(v.Environment, report.Paths[i].Environment)
	}
	return report
}

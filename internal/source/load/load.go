// Package load finds the deploy units under the given paths, has the sources
// read them and whatever they deploy, and returns the inventory.
package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/foreign"
	"github.com/idpath/idpath/internal/source/helm"
	"github.com/idpath/idpath/internal/source/kustomize"
	"github.com/idpath/idpath/internal/source/manifest"
	"github.com/idpath/idpath/internal/source/remote"
	"github.com/idpath/idpath/internal/source/scripts"
	"github.com/idpath/idpath/internal/source/terraform"
	"github.com/idpath/idpath/internal/source/worker"
)

// Options says what to read.
type Options struct {
	// Paths are files and folders; "-" is Stdin.
	Paths []string
	Stdin io.Reader
	// Variables are the --var and --var-file flags in order; Environment is as os.Environ gives it.
	Variables      []Variable
	Environment    []string
	States, Values []string
	// Unused is told why a variable, values file or state applies to nothing. It returns the error to fail with,
	// or nil to go on without it. When Unused is nil, the load fails.
	Unused func(g Given, why error) error
	// Excludes says which files and folders to leave out, and Progress is told how many units have been read.
	Excludes func(path string) bool
	Progress func(done, all int)
	Cache    *remote.Cache
	// Namespace is where objects that name none are applied, if the user says.
	Namespace string
	// Stated is what the settings say. Whole is set when all that they cover is read, so that each statement must apply.
	Stated inventory.Stated
	Whole  bool
	// FindEnvironments reads a root or chart once for each set of files that it is found to be deployed with. Only names the one to take, if any.
	FindEnvironments bool
	Only             string
	Named            []Named
	// Current is the environment of the settings that is read, if any.
	Current string
	// Facts are the snapshots to add.
	Facts Facts
	// Everything fills in the inventory's Made.
	Everything bool
	// Streams keeps what pipes have given, for the loads that follow. It may be nil.
	Streams map[string][]byte
	// Renders does the same for what Helm and Kustomize have made.
	Renders *worker.Memo
}

// A Variable is either NAME=VALUE or a file of variables. Root is the only folder that the file is for, if that is said.
type Variable struct{ Assignment, File, Root string }

type loader struct {
	Options
	fs        *files.FS
	table     *sym.Table
	formats   []*source.Format
	terraform *terraform.Loader
	helm      *helm.Reader
	kustomize *kustomize.Builder
	// defaultNamespace stands for the namespace that kubectl will be given.
	defaultNamespace inventory.Value

	tree   tree
	roots  map[string]*root
	values []*givenValues
	gaps   []*inventory.Gap
	// settings holds what a plain search finds in each file, and found the environments.
	settings map[string][]*inventory.Setting
	found    []inventory.Environment
	// rewrites are the edits that scripts make to manifests.
	rewrites []source.Rewrite
	// outside holds the values files that lie outside each chart, once they are looked for.
	outside      map[string][]string
	parsedValues map[string][]*inventory.Node
	// bearing remembers the answers of mayBear.
	bearing map[string]bool
	// skip says which kinds of object are not read, and carriers holds the objects that stand for other things.
	skip     func(apiVersion, kind string) bool
	carriers map[*inventory.Object]bool
	// streams counts the pipes that flags have named.
	streams   int
	readStdin bool

	jobs []*job
	// requests holds the job of each request that has been met, by its key.
	requests map[string]*job
	done     atomic.Int32
}

// ServeIfChild must be the first call in main: charts and overlays are built in child copies of the program.
func ServeIfChild() { worker.ServeIfChild(helm.Task, kustomize.Task) }

// Load reads everything under the paths. It fails only when it cannot start, nothing could be read, an option applies to nothing or ctx ends;
// anything else that goes wrong is a gap in the inventory.
func Load(ctx context.Context, fs *files.FS, opts Options) (*inventory.Inventory, error) {
	return newLoader(ctx, fs, opts, formats).load(ctx)
}

func newLoader(ctx context.Context, fs *files.FS, opts Options, formats []*source.Format) *loader {
	table := sym.NewTable()
	var placeholders []string
	for _, entry := range opts.Stated.Placeholders {
		placeholders = append(placeholders, entry.Key, entry.Text)
	}
	for _, entry := range opts.Stated.Identities {
		if standIn := standInFor(table, entry); standIn != "" {
			placeholders = append(placeholders, entry.Key, standIn)
		}
	}
	table.SetPlaceholders(placeholders)
	l := &loader{
		Options:   opts,
		fs:        fs,
		table:     table,
		formats:   formats,
		terraform: &terraform.Loader{FS: fs, Symbols: table, Everything: opts.Everything, Memo: opts.Renders},
		skip:      manifest.Skipped(opts.Everything),
		carriers:  map[*inventory.Object]bool{},
		helm:      helm.NewReader(fs, table),
		kustomize: kustomize.NewBuilder(fs, table),
		tree:      newTree(),
		roots:     map[string]*root{},
		requests:  map[string]*job{},
		bearing:   map[string]bool{},

		parsedValues: map[string][]*inventory.Node{},
	}
	l.helm.Everything = opts.Everything
	l.helm.Memo = opts.Renders
	l.kustomize.Everything = opts.Everything
	l.kustomize.Memo = opts.Renders
	cached := func(path string, err error) (string, error) {
		if err == nil {
			fs.UseCache(opts.Cache.Dir)
		}
		return path, err
	}
	l.terraform.Download = func(source, version string) (string, error) {
		return cached(opts.Cache.Module(ctx, source, version))
	}
	l.helm.Download = func(repository, chart, version string) (string, error) {
		return cached(opts.Cache.Chart(ctx, repository, chart, version))
	}
	l.defaultNamespace = inventory.Text(opts.Namespace, nil).Or(table.New(sym.Symbol{
		Key: "kubectl namespace", Label: "namespace given at apply time", Shape: sym.Label, Default: "default",
		Needs: "the namespace that the manifests are applied to (-n)",
	}))
	return l
}

// warmChildren is how many renderers are started before they are needed. Any more start side by side with their jobs.
const warmChildren = 2

func (l *loader) load(ctx context.Context) (*inventory.Inventory, error) {
	if err := l.scan(ctx); err != nil {
		return nil, err
	}
	facts, err := l.readFacts(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.readValues(ctx); err != nil {
		return nil, err
	}
	worker.Warm(min(len(l.tree.charts)+len(l.tree.overlays), warmChildren))
	l.search(ctx)
	roots := l.withUnits(ctx, l.findRoots(ctx))
	if err := l.checkNamed(roots); err != nil {
		return nil, err
	}
	env := l.env()
	asked := l.start(ctx, env, roots)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := l.readRoots(ctx, roots, asked); err != nil {
		return nil, err
	}
	l.rewrites = append(l.rewrites, l.azdRewrites()...)
	l.finish(ctx, env)
	l.readManifests(ctx)
	l.follow(ctx)

	inv := &inventory.Inventory{Symbols: l.table, Gaps: l.gaps, Environments: l.environments()}
	for _, j := range l.jobs {
		if j.counts() && !l.isOfOtherStage(j) {
			inv.Add(&j.result.Inventory)
		}
	}
	l.declare(inv)
	inv.Settings = l.readersOfSettings()
	for _, j := range l.jobs {
		if j.result.Settle != nil {
			j.result.Settle(inv)
		}
	}
	l.readStacks(ctx, inv)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := l.checkValuesApplied(); err != nil {
		return nil, err
	}
	l.addFacts(inv, facts)
	joinLookups(inv)
	if err := l.applyStated(inv); err != nil {
		return nil, err
	}
	if err := l.readJobs(ctx, env, inv); err != nil {
		return nil, err
	}
	if l.Everything {
		l.listMade(inv)
	}
	return inv, l.nothingRead(inv)
}

// nothingRead is the error when every input file was unreadable.
func (l *loader) nothingRead(inv *inventory.Inventory) error {
	if unread := l.tree.claimed[foreign.Format]; len(l.tree.inputs) == 0 && len(unread) > 0 {
		return hint.With(fmt.Errorf("found only files that idpath does not read, such as %s (%s)", l.fs.Rel(unread[0]), foreign.Language(unread[0])),
			"give what they render, or use --live")
	}
	isScript := func(g *inventory.Gap) bool {
		return !g.Quiet && slices.Contains(l.tree.claimed[scripts.Format], l.fs.Abs(g.What))
	}
	// A script that sets up identity and is not followed is listed in the report.
	if len(l.tree.inputs) == 0 && slices.ContainsFunc(inv.Gaps, isScript) {
		return nil
	}
	if len(l.tree.inputs) == 0 {
		return hint.With(fmt.Errorf("found no Terraform, YAML or JSON files in %s", strings.Join(l.Paths, ", ")),
			"name the folder that holds the .tf files, manifests or charts")
	}
	var reasons []string
	for _, path := range l.tree.inputs {
		i := slices.IndexFunc(inv.Gaps, func(g *inventory.Gap) bool { return g.What == l.fs.Rel(path) })
		if i < 0 || len(inv.Objects)+len(inv.Identities)+len(inv.Clusters) > 0 {
			return nil
		}
		reasons = append(reasons, inventory.Locate(inv.Gaps[i].Origin).At.String()+": "+l.table.Show(inv.Gaps[i].Reason))
	}
	return errors.New("no input could be read\n" + strings.Join(reasons, "\n"))
}

func (l *loader) top(path string) inventory.Pos {
	return inventory.Pos{File: l.fs.Rel(path), Line: 1, Column: 1}
}

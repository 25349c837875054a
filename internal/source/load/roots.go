package load

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// A root is a Terraform folder to evaluate.
type root struct {
	dir   string
	files *terraform.Sources
	calls []string
	// inputs are what the user gives it. chosen lists the variable files among them.
	inputs terraform.Inputs
	chosen []string
	// state is the path of the state that the user gives it.
	state string
	// asked holds the formats' requests for it. With none it is read as it stands.
	asked []*source.Root
}

// findRoots returns the Terraform folders that no other calls.
func (l *loader) findRoots(ctx context.Context) []*root {
	modules := make([]*root, len(l.tree.modules))
	for i, dir := range l.tree.modules {
		modules[i] = &root{dir: dir}
	}
	parallel(ctx, modules, func(m *root) {
		m.files = l.terraform.Sources(m.dir, l.tree.named[m.dir])
		if m.files != nil {
			m.calls = append(m.files.LocalCalls(), l.terraform.OwnCalls(m.files)...)
		}
	})
	var dirs []string
	byDir, calls, called := map[string]*root{}, map[string][]string{}, map[string]bool{}
	for _, m := range modules {
		if m.files == nil {
			continue
		}
		dirs = append(dirs, m.dir)
		byDir[m.dir] = m
		calls[m.dir] = m.calls
		for _, dir := range m.calls {
			called[dir] = true
		}
	}
	var roots []*root
	for _, dir := range tops(dirs, called, calls) {
		roots = append(roots, byDir[dir])
	}
	return roots
}

// readRoots evaluates each root once for each request for it, or else as it stands.
func (l *loader) readRoots(ctx context.Context, roots []*root, asked []*source.Root) error {
	for _, r := range roots {
		l.roots[r.dir] = r
	}
	for _, request := range asked {
		r := l.roots[request.Dir]
		if r == nil {
			r = &root{dir: request.Dir, files: l.terraform.Sources(request.Dir, nil)}
			if r.files == nil {
				l.gaps = append(l.gaps, l.noRoot(request.Dir))
				continue
			}
			l.roots[r.dir] = r
			roots = append(roots, r)
		}
		r.asked = append(r.asked, request)
	}
	if err := l.assignVariables(ctx, roots); err != nil {
		return err
	}
	l.assignAlternatives(roots)
	if err := l.assignStates(ctx, roots); err != nil {
		return err
	}
	var jobs []*job
	for _, r := range roots {
		l.settleRequests(r)
		for _, request := range r.asked {
			inputs, gaps := l.askedInputs(request, r.inputs)
			l.gaps = append(l.gaps, gaps...)
			j := l.rootJob(r, inputs)
			if request.Assumption != "" {
				j.unit.Assume(request.Assumption)
			}
			jobs = append(jobs, j)
		}
		if len(r.asked) > 0 {
			continue
		}
		inputs := r.inputs
		if l.underModules(r.dir) {
			inputs.Library = "no root module in view calls " + l.fs.Rel(r.dir) + ", so it was read with its defaults"
		}
		j := l.rootJob(r, inputs)
		j.path = rootPath(r.dir)
		jobs = append(jobs, j)
	}
	l.run(ctx, jobs...)
	stale := l.terraform.SettleRoles()
	l.run(ctx, slices.DeleteFunc(jobs, func(j *job) bool { return !stale[j.unit] })...)
	return nil
}

// rootPath stands for a root in a list of used files. The folder alone may also be a chart's.
func rootPath(dir string) string { return filepath.Join(dir, "*.tf") }

func (l *loader) rootJob(r *root, inputs terraform.Inputs) *job {
	peer := &terraform.Peer{Sources: r.files, Inputs: inputs}
	l.terraform.Peers = append(l.terraform.Peers, peer)
	unit := &inventory.Unit{Dir: l.fs.Rel(r.dir), Environment: inputs.Name}
	return l.newJob(unit.Dir, unit, func(context.Context) *source.Result {
		result := l.terraform.ReadPeer(peer, unit)
		result.Used = append(result.Used, inputs.Chosen...)
		if named := l.tree.named[r.dir]; named != nil && !inputs.Terragrunt && l.hasOtherModuleFiles(r.dir, named) {
			result.Gaps = append(result.Gaps, &inventory.Gap{
				What:   "the other Terraform files in " + unit.Dir,
				Reason: "they were not named; name the folder to read them",
				Origin: l.top(filepath.Join(r.dir, named[0])),
				Unit:   unit,
				Hides:  inventory.HidesCloud | inventory.HidesObjects,
			})
		}
		return result
	})
}

// readDeployedRoot evaluates a root that an object asks for. The others have been read by then, so they do not see its outputs.
func (l *loader) readDeployedRoot(request *source.Root, unit *inventory.Unit) *source.Result {
	sources := l.terraform.Sources(request.Dir, nil)
	if sources == nil {
		result := &source.Result{}
		result.Gaps = append(result.Gaps, l.noRoot(request.Dir))
		return result
	}
	var given terraform.Inputs
	if r := l.roots[request.Dir]; r != nil {
		given = r.inputs
	}
	inputs, gaps := l.askedInputs(request, given)
	result := l.terraform.Read(sources, inputs, unit)
	result.Gaps = append(result.Gaps, gaps...)
	result.Used = append(result.Used, rootPath(request.Dir))
	return result
}

// askedInputs lays what the user gives a root over what a request does. A variable file that cannot be read is a gap.
func (l *loader) askedInputs(request *source.Root, given terraform.Inputs) (inputs terraform.Inputs, gaps []*inventory.Gap) {
	inputs = given
	inputs.Doubt = request.Doubt
	inputs.Name = request.Environment
	var flags []eval.Assignment
	for _, path := range request.VarFiles {
		found, err := l.terraform.Variables(path)
		flags = append(flags, found...)
		if err != nil {
			gaps = append(gaps, &inventory.Gap{What: err.Pos.File, Reason: err.Reason, Origin: err.Pos})
			inputs.Doubt = err.Pos.File + " cannot be read, so the variables' defaults were used"
		}
	}
	if len(request.VarFiles) > 0 {
		inputs.Alternatives = nil // the request has chosen among them
		inputs.Chosen = request.VarFiles
		inputs.Variants = slices.DeleteFunc(slices.Clone(given.Variants), func(path string) bool { return slices.Contains(request.VarFiles, path) })
	}
	if request.Environment != "" && l.Only == "" {
		inputs.Variants = nil // each is read as an environment of its own
	}
	for _, v := range request.Variables {
		flags = append(flags, eval.Assignment{Name: v.Name, Raw: v.Value})
	}
	inputs.Flags = slices.Concat(flags, given.Flags)
	inputs.Open = request.Open
	for _, v := range request.Exported {
		inputs.Environment = slices.Concat([]eval.Assignment{{Name: v.Name, Raw: v.Value}}, inputs.Environment)
	}
	return inputs, gaps
}

func (l *loader) noRoot(dir string) *inventory.Gap {
	return &inventory.Gap{
		What:   l.fs.Rel(dir),
		Reason: "it is deployed as a root module, but has no Terraform files in view",
		Origin: l.top(dir),
		Hides:  inventory.HidesCloud | inventory.HidesObjects,
	}
}

func (l *loader) underModules(dir string) bool {
	return slices.ContainsFunc(l.tree.given, func(top string) bool {
		return files.Within(dir, top) && strings.Contains(filepath.ToSlash(strings.TrimPrefix(dir, top)), "/modules/")
	})
}

func (l *loader) hasOtherModuleFiles(dir string, named []string) bool {
	// Only names are looked at, so the folder need not be one that may be read.
	others, _ := filepath.Glob(filepath.Join(dir, "*.tf"))
	return !strings.HasPrefix(named[0], stdinName) && slices.ContainsFunc(others, func(path string) bool { return !slices.Contains(named, filepath.Base(path)) })
}

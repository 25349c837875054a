// Package scripts follows shell scripts, the steps of GitHub's workflows, Task's commands and Make's Terraform commands.
// It runs nothing: what the files do not decide is a symbol, and both sides of such a condition are followed.
//
// Scripts are followed twice. The first time finds the variable files of each root. The second comes after the roots
// are read, so that their outputs and what they declare can be looked up.
package scripts

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
)

// Format is shell and PowerShell scripts, task runners' files and GitHub's workflows.
var Format = &source.Format{Claims: claims, Start: start, Finish: finish}

// The limits on one file, and on one way through it.
const (
	maxFile         = 512 << 10
	maxText         = 1 << 20
	maxNesting      = 200
	maxCalls        = 12
	maxTurns        = 64
	maxEnvironments = 32
	maxSteps        = 200_000
	// maxAllSteps is for all files together.
	maxAllSteps = 4_000_000
)

// claims takes every file without an extension, since only its first line says whether it is a script.
func claims(path string, named bool) bool {
	return source.IsScript(path, "") || !named && filepath.Ext(path) == ""
}

type language uint8

const (
	shell language = iota
	workflow
	makefile
	taskfile
	// other is only searched.
	other
)

// A file is one of the claimed files that is a script of some kind.
type file struct {
	path, text string
	language   language
}

// A library is what both readings share.
type library struct {
	*source.Env
	files []*file
	// parsed holds each text's syntax tree, which is nil if it has none.
	parsed map[string]*syntax.File
	// formulas does the same for the expressions of workflows.
	formulas map[string]*formula
	// texts holds the files that have been read, and data what yq and jq have parsed. A loop may ask one file hundreds of questions.
	texts map[string]value
	data  map[queried]*inventory.Node
	// made holds the keys of the clusters and identities that some script makes under a literal name, and rolePaths the paths of its roles.
	made      map[string]bool
	rolePaths map[string]string
}

func newLibrary(env *source.Env) *library {
	return &library{
		Env: env, parsed: map[string]*syntax.File{}, formulas: map[string]*formula{}, texts: map[string]value{}, data: map[queried]*inventory.Node{},
		made: map[string]bool{}, rolePaths: map[string]string{},
	}
}

type libraryKey struct{}

func start(env *source.Env, paths []string) *source.Result {
	lib := newLibrary(env)
	env.Kept[libraryKey{}] = lib
	for _, path := range paths {
		if f := lib.open(path); f != nil {
			lib.files = append(lib.files, f)
		}
	}
	// Workflows go first, so that their names for an environment win.
	slices.SortStableFunc(lib.files, func(a, b *file) int { return order(a) - order(b) })
	result := &source.Result{}
	result.Roots = lib.rootRequests(newReading(lib).follow())
	return result
}

func order(f *file) int {
	if f.language == workflow {
		return 0
	}
	return 1
}

func finish(env *source.Env) *source.Result {
	g := newReading(env.Kept[libraryKey{}].(*library))
	out := g.build(g.follow())
	out.Gaps = append(out.Gaps, g.unread()...)
	return &out.Result
}

func (lib *library) open(path string) *file {
	name := strings.ToLower(filepath.Base(path))
	info, err := lib.FS.Stat(path)
	if err != nil || info.Size() > maxFile && !source.IsScript(path, "") {
		return nil
	}
	text, _ := lib.FS.ReadText(path) // scripts are not inputs, so one that cannot be read is no gap
	f := &file{path: path, text: string(text), language: other}
	switch {
	case !source.IsScript(path, f.text):
		return nil
	case len(text) > maxFile:
	case filepath.Base(filepath.Dir(path)) == "workflows" && strings.HasSuffix(name, "ml"):
		f.language = workflow
	case name == "makefile":
		f.language = makefile
	case strings.HasPrefix(name, "taskfile."):
		f.language = taskfile
	case slices.Contains([]string{".sh", ".bash", ".azcli"}, filepath.Ext(name)), filepath.Ext(name) == "" && name != "justfile":
		f.language = shell
	}
	return f
}

// parse returns nil for text that is not shell, or that nests deep enough to strain the parser's stack.
func (lib *library) parse(text string) *syntax.File {
	tree, tried := lib.parsed[text]
	if tried {
		return tree
	}
	depth, deepest := 0, 0
	for _, c := range []byte(text) {
		if c == '(' || c == '{' {
			depth++
			deepest = max(deepest, depth)
		} else if (c == ')' || c == '}') && depth > 0 {
			depth--
		}
	}
	if deepest <= maxNesting {
		if parsed, err := syntax.NewParser().Parse(strings.NewReader(text), ""); err == nil {
			tree = parsed
		}
	}
	lib.parsed[text] = tree
	return tree
}

// top is the top of the repository that holds a file, or else of the tree that was given.
func (lib *library) top(path string) string {
	if before, _, found := strings.Cut(path, string(filepath.Separator)+".github"+string(filepath.Separator)); found {
		return before
	}
	for _, dir := range slices.Concat(lib.FS.WorkTrees(), lib.Given) {
		if files.Within(path, dir) {
			return dir
		}
	}
	return filepath.Dir(path)
}

var (
	tools = []string{"kubectl", "helm", "terraform", "tofu", "var-file", "az ", "aws ", "gcloud", "eksctl", "azwi", "envsubst", "sed -i", "yq ", "k8s-deploy"}
	// tries matches the names of what tests or takes down. In deploys, "test" is an environment.
	tries   = lazy.Compile(`(?i)(^|[^a-z])(tests?|testdata|e2e|smoke|lint|validate|verify|teardown|destroy|clean-?up|uninstall)($|[^a-z])`)
	deploys = lazy.Compile(`(?i)^(deploy|install|setup|create|provision)[-_.]([a-z]+[-_.])*test\.`)
)

// entries lists the files that are worth following: those that use a tool, and those that name such a file.
func (lib *library) entries() (found []*file) {
	var names []string
	usesTool := map[*file]bool{}
	for _, f := range lib.files {
		usesTool[f] = slices.ContainsFunc(tools, func(tool string) bool { return strings.Contains(f.text, tool) })
		if usesTool[f] && f.language == shell {
			names = append(names, "/"+filepath.Base(f.path))
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, f := range lib.files {
		if f.language == other || lib.isTrial(f.path) {
			continue
		}
		if usesTool[f] || slices.ContainsFunc(names, func(name string) bool { return strings.Contains(f.text, name) }) {
			found = append(found, f)
		}
	}
	return found
}

func (lib *library) isTrial(path string) bool {
	from := filepath.Dir(path)
	if i := slices.IndexFunc(lib.Given, func(dir string) bool { return files.Within(path, dir) }); i >= 0 {
		from = lib.Given[i]
	}
	return tries.MatchString(strings.TrimPrefix(path, from)) && !deploys.MatchString(filepath.Base(path))
}

// A reading is one pass over all the scripts.
type reading struct {
	*library
	steps int
	// defaults holds the value that an input has unless someone gives another, by its token.
	defaults map[string]string
	// lookedUp holds the texts that a cloud or a root has answered with.
	lookedUp map[string]bool
	// users lists, for each variable that no script sets, the scripts that read it.
	users map[string][]string
	// unexported holds the tokens of variables that envsubst is not given, and written the files in the tree that some script writes.
	unexported map[string]inventory.Unfilled
	written    map[string]bool
	// followed holds the lines of the commands that were understood, and troubles what else must be listed.
	followed map[inventory.Pos]bool
	troubles []*inventory.Gap
	// clusters and identities are those that scripts name and no root declares, by their keys.
	clusters   map[string]*inventory.Cluster
	identities map[string]*inventory.Identity
	// created holds the keys of the roles that some command creates, whether or not their names are known.
	created map[string]bool
}

func newReading(lib *library) *reading {
	return &reading{
		library: lib, defaults: map[string]string{}, lookedUp: map[string]bool{}, followed: map[inventory.Pos]bool{},
		users: map[string][]string{}, unexported: map[string]inventory.Unfilled{}, written: map[string]bool{},
		clusters: map[string]*inventory.Cluster{}, identities: map[string]*inventory.Identity{}, created: map[string]bool{},
	}
}

// follow returns the effects of each file that no other runs or sources.
func (g *reading) follow() (effects []*effect) {
	entries := g.entries()
	found := map[string][]*effect{}
	callers := map[string][]string{}
	for _, f := range entries {
		for _, r := range g.runs(f) {
			found[f.path] = append(found[f.path], r.effects...)
			for path := range r.entered {
				callers[path] = append(callers[path], f.path)
			}
		}
	}
	for _, f := range entries {
		isCalled := slices.ContainsFunc(callers[f.path], func(caller string) bool { return !slices.Contains(callers[caller], f.path) })
		if !isCalled {
			effects = append(effects, found[f.path]...)
		}
	}
	return effects
}

// runs follows a file once, or once for each environment if it turns out to be given one.
func (g *reading) runs(f *file) (all []*run) {
	switch f.language {
	case makefile, taskfile:
		for _, recipe := range g.recipes(f) {
			all = append(all, g.forEachChoice(f, recipe)...)
		}
		return all
	case workflow:
		return g.forEachChoice(f, (*run).workflow)
	}
	return g.forEachChoice(f, func(r *run) { r.enter(f.path, f.text) })
}

func (g *reading) forEachChoice(f *file, follow func(*run)) (all []*run) {
	first := g.newRun(f, choice{})
	first.attempt(follow)
	if len(first.choices) == 0 {
		return []*run{first}
	}
	for _, c := range first.choices {
		r := g.newRun(f, c)
		r.attempt(follow)
		all = append(all, r)
	}
	return all
}

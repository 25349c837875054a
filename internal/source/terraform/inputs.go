package terraform

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// Inputs are what a root is given beside its own folder.
type Inputs struct {
	// Environment holds TF_VAR_ values, which the root's own files beat, and Flags those that beat the files.
	Environment, Flags []eval.Assignment
	// Alternatives are variable files that belong to the root but that Terraform does not load by itself.
	Alternatives []string
	// Unsettled and Open are as in source.Root.
	Unsettled map[string]string
	Open      string
	// Variants are those files too, but the others stay when one is chosen.
	Variants []string
	// Name is that of the environment, for a root that is read once for each. Chosen are the variable files that make it.
	Name   string
	Chosen []string
	State  *eval.State
	// Terragrunt is set when the folder is a unit, whose terragrunt.hcl names the module and gives it inputs.
	Terragrunt bool
	// Run is set when a runner applies the root.
	Run *inventory.Run
	// Doubt is set when the folder is probably not deployed as it stands, and Library when that is so unless it has a backend or provider.
	Doubt, Library string

	// supposal is nil unless the root may be read with more switched on than its variables say.
	supposal *supposal
}

// IsVariables reports whether a file name is that of a variable file.
func IsVariables(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".json"), ".tfvars")
}

// IsAutomatic reports whether Terraform loads this variable file by itself.
func IsAutomatic(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// Variables reads a variable file.
func (l *Loader) Variables(path string) ([]eval.Assignment, *eval.FileError) {
	text, err := l.FS.ReadText(path)
	if err != nil {
		return nil, &eval.FileError{Pos: inventory.Pos{File: l.FS.Rel(path), Line: 1, Column: 1}, Reason: err.Error()}
	}
	return eval.ParseVariables(eval.File{Name: l.FS.Rel(path), Text: text})
}

// State reads a state or plan.
func (l *Loader) State(path string) (*eval.State, error) {
	text, err := l.FS.ReadText(path)
	if err != nil {
		return nil, err
	}
	return eval.ParseState(eval.File{Name: l.FS.Rel(path), Text: text})
}

// gather finds the root's variables and state, in Terraform's order of precedence.
func (r *reader) gather(in Inputs, opts *eval.Options) {
	names := r.list(r.module.Dir)
	automatic := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !IsAutomatic(name) })
	if in.Run != nil {
		automatic = slices.Compact(slices.Sorted(slices.Values(append(automatic, generatedFile))))
		opts.Workspace = in.Run.Workspace.Text
		opts.OpenVariables = r.Symbols.Needs(in.Run.Variables.Open)
	}
	slices.SortStableFunc(automatic, byPrecedence)
	opts.Variables = slices.Clone(in.Environment)
	for _, name := range automatic {
		if in.Run != nil && name == generatedFile {
			opts.Variables = append(opts.Variables, eval.Assignments(in.Run.Variables)...)
			continue
		}
		found, err := r.Variables(filepath.Join(r.module.Dir, name))
		opts.Variables = append(opts.Variables, found...)
		if err != nil {
			r.Gaps = append(r.Gaps, &inventory.Gap{What: err.Pos.File, Reason: err.Reason, Origin: err.Pos})
			r.doubt = err.Pos.File + " does not parse, so the variables' defaults were used"
		}
	}
	r.gatherGiven(in, opts)
}

// byPrecedence puts terraform.tfvars before the other automatic files.
func byPrecedence(a, b string) int {
	return strings.Count(strings.ToLower(a), ".auto.") - strings.Count(strings.ToLower(b), ".auto.")
}

// gatherGiven adds the flags and the state, and notes which defaults other variable files replace.
func (r *reader) gatherGiven(in Inputs, opts *eval.Options) {
	opts.Variables = append(opts.Variables, in.Flags...)
	opts.Unsettled = map[string]string{}
	maps.Copy(opts.Unsettled, in.Unsettled)
	opts.OpenVariables = cmp.Or(opts.OpenVariables, in.Open)
	opts.Environment = in.Name
	// A default that some environment's file replaces says nothing of the other environments' manifests.
	for _, path := range in.Alternatives {
		found, _ := r.Variables(path) // a file that is not in use cannot make the result wrong
		for _, a := range found {
			if opts.Unsettled[a.Name] == "" {
				opts.Unsettled[a.Name] = fmt.Sprintf("one environment's variables, such as --var-file %s", r.FS.Rel(path))
			}
		}
	}
	opts.State = in.State
	if opts.State == nil {
		opts.State = r.findState(r.list(r.module.Dir))
	}
}

// findState takes terraform.tfstate, or else the only state or saved `show -json` output in the root.
func (r *reader) findState(names []string) *eval.State {
	found := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		switch strings.ToLower(filepath.Ext(name)) {
		case ".tfstate":
			return false
		case ".json":
			text, err := r.FS.ReadText(filepath.Join(r.module.Dir, name))
			return err != nil || !eval.LooksShown(text)
		}
		return true
	})
	if slices.Contains(found, "terraform.tfstate") {
		found = []string{"terraform.tfstate"}
	}
	for _, name := range found {
		path := filepath.Join(r.module.Dir, name)
		r.Used = append(r.Used, path)
		reason := "the root has several states or plans; choose one with --state"
		if len(found) == 1 {
			state, err := r.State(path)
			if err == nil {
				return state
			}
			reason = err.Error()
		}
		r.Gaps = append(r.Gaps, &inventory.Gap{What: r.FS.Rel(path), Reason: reason, Origin: inventory.Pos{File: r.FS.Rel(path), Line: 1, Column: 1}})
	}
	return nil
}

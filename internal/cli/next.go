package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/change"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/shell"
	"github.com/idpath/idpath/internal/source/files"
)

// This file says what to try next, when a result is thin because of how the command was run.

// sayNextSteps follows a check's report.
func (f *checkFlags) sayNextSteps(p Process, o engine.Options, checked *engine.Result) {
	if f.baseline != "" || f.since != "" {
		return
	}
	if len(checked.Report.Paths) == 0 && checked.Selection.Namespace != "" {
		p.sayEmptyNamespace(o, checked)
	}
	if f.format.value != "text" {
		return
	}
	p.sayBlanks(checked)
	isThin := len(checked.Report.Paths) == 0 || checked.Report.Count(finding.Unknown) > 0
	if top := widerFolder(o, checked); isThin && top != "" {
		p.say("note: this is a part of a repository; to read all of it, run %s", shell.Command("idpath check", top))
	}
	f.sayRepairs(p, o, checked)
}

// sayRepairs points at --diff and --fix, if they can be added to this command and have an edit to try.
func (f *checkFlags) sayRepairs(p Process, o engine.Options, checked *engine.Result) {
	isStream := func(path string) bool { return path == "-" || files.IsPipe(files.Join(o.Dir, path)) }
	if f.fix || f.diff || len(f.outputs) > 0 || o.Live != nil || slices.ContainsFunc(o.Paths, isStream) {
		return
	}
	switch safe, unsafe := change.Offers(checked); {
	case safe:
		p.say("note: there is a repair to try; add --diff to see it, or --fix to make it")
	case unsafe:
		p.say("note: there is a repair to try, which changes access; add --diff --unsafe-fixes to see it")
	}
}

func (p Process) sayEmptyNamespace(o engine.Options, checked *engine.Result) {
	namespace := checked.Selection.Namespace
	switch {
	case o.Live == nil:
		var others []string
		for _, w := range checked.Worlds() {
			for _, path := range w.Paths {
				names := path.Names()
				if ref := cmp.Or(names.Workload, names.ServiceAccount); ref != nil && ref.Namespace != "" && ref.Namespace != namespace {
					others = append(others, ref.Namespace)
				}
			}
		}
		if len(others) > 0 {
			p.say("nothing in namespace %s signs in; the namespaces where something does: %s", namespace, hint.SomeOf(others))
		}
	case len(checked.Report.Unread) > 0:
		p.say("no sign-in was seen in namespace %s, but what was not read may hold some", namespace)
	default:
		p.say("nothing in namespace %s signs in; -n chooses another, and -A looks in all", namespace)
	}
}

// sayBlanks explains each stand-in that keeps a fix from being copied. A Terraform reference needs no explaining.
func (p Process) sayBlanks(checked *engine.Result) {
	said := map[string]bool{}
	for _, w := range checked.Worlds() {
		for _, path := range w.Paths {
			for _, s := range w.Symbols.Symbols(path.Subject()) {
				blank := "<" + s.Label + ">"
				if said[blank] || s.Needs == "" || !strings.Contains(s.Label, " ") {
					continue
				}
				said[blank] = true
				if slices.ContainsFunc(checked.Report.Findings, func(f finding.Finding) bool { return strings.Contains(f.Fix, blank) }) {
					p.say("note: the files do not give %s; that needs %s", blank, w.Symbols.Show(s.Needs))
				}
			}
		}
	}
}

// widerFolder returns the top of the Git work tree if only one folder or file inside it was checked, and otherwise "".
func widerFolder(o engine.Options, checked *engine.Result) string {
	tops := checked.FS.WorkTrees()
	if o.Live != nil || len(o.Paths) > 1 || len(o.Facts) > 0 || len(tops) != 1 || slices.Contains(o.Paths, "-") {
		return ""
	}
	given := checked.FS.Abs(filepath.Join(o.Paths...))
	if files.Within(tops[0], given) {
		return ""
	}
	return checked.FS.Rel(tops[0])
}

// environmentAdvice is for the commands that read one deployment, and so leave out the environments that check would find.
// It returns "" if there are none.
func environmentAdvice(ctx context.Context, o engine.Options) string {
	names := engine.Unchosen(ctx, o)
	if len(names) == 0 {
		return ""
	}
	return "no environment's variables or values were read; add --environment with one of: " + hint.SomeOf(names)
}

// withEnvironments gives an error that advice, if there is any.
func withEnvironments(ctx context.Context, o engine.Options, err error) error {
	if advice := environmentAdvice(ctx, o); advice != "" {
		return hint.With(err, advice)
	}
	return err
}

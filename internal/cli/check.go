package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/history"
)

type checkFlags struct {
	sources
	format, failOn             *choice
	baseline, since            string
	outputs                    []string
	verbose, fix, diff, unsafe bool
}

var formats = []string{"text", "json", "sarif", "github", "markdown", "html"}

func checkCommand(p Process) *cobra.Command {
	f := &checkFlags{format: newChoice(formats...), failOn: newChoice("error", "warning", "unknown", "never")}
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Find the broken links in a repository or a cluster, and fix them",
		Example: `  idpath check .                            # a whole repository
  idpath check . --diff                     # show the repairs; --fix makes them
  idpath check . --since origin/main        # only what this branch breaks
  idpath check infra deploy --var-file infra/prod.tfvars
  idpath check --live -w deploy/api -n shop
  helm template ./chart | idpath check - infra -n shop`,
		Long: `Give it both the Terraform and the manifests or charts. PATH defaults to the working directory,
and - is standard input. Each sign-in of a workload is one "path", with a mark for each link:

  ✓ holds   ✗ is broken   ? is not decided by what was read   - is not judged

What was read is "in view". An "identity setting" is a line that names an identity or a trust;
the last line of the report counts how many of them were judged.

Without --download or --live it opens no socket, runs no other program, and reads nothing outside
the paths, their Git work tree and the files that flags name. --live reads the cluster of your
kubeconfig and its cloud account. It changes nothing there, and never reads a Secret.

Exit status: 0 if no error is found, 1 if one is (see --fail-on), 2 if it could not run.`,
		RunE: func(cmd *cobra.Command, paths []string) error { return f.run(cmd.Context(), p, paths) },
	}
	flags := cmd.Flags()
	flags.Var(f.format, "format", "how to print the result")
	flags.Var(f.failOn, "fail-on", "exit 1 on this, or anything worse")
	f.addFlags(flags, "show only")
	flags.StringVar(&f.baseline, "baseline", "", "report only what differs from `FILE`, an earlier JSON report")
	flags.StringVar(&f.since, "since", "", "report only what has changed since this branch left the Git `REF`")
	flags.StringArrayVar(&f.outputs, "output", nil, "also write the result in another format, given as `FORMAT=FILE`")
	flags.BoolVar(&f.fix, "fix", false, "edit the files to repair the errors that have one right answer")
	flags.BoolVar(&f.diff, "diff", false, "print the patch of --fix, and write nothing")
	flags.BoolVar(&f.unsafe, "unsafe-fixes", false, "also make edits that change who may use an identity, or what it may do")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show what each link rests on, and cut no list short")
	return cmd
}

func (f *checkFlags) validate(paths []string) error {
	switch {
	case f.unsafe && !f.fix && !f.diff:
		return hint.With(errors.New("--unsafe-fixes goes with --fix or --diff"), "add one of them")
	case f.diff && (f.format.value != "text" || len(f.outputs) > 0):
		return hint.With(errors.New("--diff prints a patch, and takes no --format"), "leave one of them out")
	case f.since != "" && (f.baseline != "" || f.fix || f.diff || f.live.on):
		return hint.With(errors.New("--since does not go with --baseline, --fix, --diff or --live"), "leave one of them out")
	case f.since != "" && slices.ContainsFunc(paths, func(path string) bool { return path == "-" || files.IsPipe(path) }):
		return hint.With(errors.New("--since cannot know what a pipe held before"), "name the files that it is made from, or compare with --baseline")
	}
	for _, output := range f.outputs {
		if format, file, _ := strings.Cut(output, "="); !slices.Contains(formats, format) || file == "" {
			return hint.With(fmt.Errorf("--output takes FORMAT=FILE, not %q", output),
				"write it as in --output sarif=idpath.sarif, or print one with --format; the formats are "+strings.Join(formats, ", "))
		}
	}
	return nil
}

func (f *checkFlags) run(ctx context.Context, p Process, paths []string) error {
	if err := f.validate(paths); err != nil {
		return err
	}
	o, err := f.options(p, paths)
	if err != nil {
		return err
	}
	// The report is made when most is in memory, so this lasts beyond the loading.
	sides := 1
	if f.since != "" {
		sides = 2
	}
	defer p.collectLate(sides)()
	checked, err := f.check(ctx, p, o)
	if err != nil {
		return err
	}
	if !f.diff {
		err = f.print(p.Stdout, f.format.value, p.colour(), checked)
	}
	for _, output := range f.outputs {
		err = errors.Join(err, f.write(p, output, checked))
	}
	f.sayNextSteps(p, o, checked)
	if err == nil && fails(checked.Report, f.failOn.value) {
		return errFound
	}
	return err
}

// check reads what there is to compare with first, since that fails soonest.
func (f *checkFlags) check(ctx context.Context, p Process, o engine.Options) (checked *engine.Result, err error) {
	var old *finding.Report
	var base *history.Base
	if f.baseline != "" {
		old, err = engine.ReadBaseline(p.Dir, f.baseline)
	} else if f.since != "" {
		base, err = engine.OpenBase(o, f.since)
		o.KeepAll = true
	}
	sayUnchecked := func(why error) {
		p.say("all is taken to be new, since the files could not be checked as they were: %s", why)
	}
	switch {
	case err != nil:
	case f.fix || f.diff:
		checked, err = f.repair(ctx, p, o)
	case base != nil:
		return engine.CheckSince(ctx, o, base, sayUnchecked)
	default:
		checked, err = engine.Check(ctx, o, nil)
	}
	switch {
	case err != nil:
	case old != nil:
		checked.SinceReport(old)
	case base != nil:
		err = checked.Since(ctx, o, base, sayUnchecked)
	}
	return checked, err
}

func (f *checkFlags) write(p Process, output string, checked *engine.Result) error {
	format, name, _ := strings.Cut(output, "=")
	var text bytes.Buffer
	err := f.print(&text, format, false, checked)
	if err == nil {
		err = os.WriteFile(files.Join(p.Dir, name), text.Bytes(), 0o644) //nolint:gosec // a report holds no secret
	}
	if err != nil {
		return hint.With(fmt.Errorf("--output %s: %w", output, err), "name a file in a folder that exists")
	}
	return nil
}

func (f *checkFlags) print(w io.Writer, format string, colour bool, checked *engine.Result) error {
	r, source := checked.Report, sourceLines(checked.FS, checked.Worlds())
	switch format {
	case "json":
		return report.Findings(w, r)
	case "sarif":
		return report.SARIF(w, r, catalog.Rules(), version(), checked.FS.FromTop)
	case "github":
		return report.GitHub(w, r, checked.FS.FromTop)
	case "markdown":
		return report.Markdown(w, r, source)
	case "html":
		return report.HTML(w, r, source)
	}
	return report.Text(w, r, report.TextOptions{Source: source, Colour: colour, Verbose: f.verbose})
}

func fails(r *finding.Report, on string) bool {
	switch on {
	case "never":
		return false
	case "unknown":
		return len(r.Findings) > 0 || r.Count(finding.Unknown) > 0
	case "warning":
		return len(r.Findings) > 0
	}
	return r.Has(finding.Error)
}

func sourceLines(fs *files.FS, worlds []*check.World) report.Source {
	read := func(file string) []byte {
		text, _ := fs.ReadText(fs.Abs(file)) // a finding stands without its excerpt
		return text
	}
	return report.NewSource(read, redactor(worlds))
}

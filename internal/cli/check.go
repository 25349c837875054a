package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/finding"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/source/files"
)

type checkFlags struct {
	inputs
	live           liveFlags
	format, failOn *choice
	verbose        bool
}

func checkCommand(p Process) *cobra.Command {
	f := &checkFlags{format: newChoice("text", "json"), failOn: newChoice("error", "warning", "unknown", "never")}
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Follow every identity path in Terraform, YAML, Helm and Kustomize files",
		Long: `Follow every identity path in the given folders and files, and say which link is broken.
PATH defaults to the working directory; - is standard input.

Without --download it works offline: it opens no socket, runs no other program, and reads nothing outside
the paths, their Git work tree and the files that flags name.

With --live it reads the cluster of your kubeconfig and its cloud account instead, or as well
if paths are given. It changes nothing there, and never reads a Secret.

Exit status: 0 if no error is found, 1 if one is (see --fail-on), 2 if it could not run.`,
		Example: `  idpath check .
  idpath check infra deploy --var-file infra/prod.tfvars
  idpath check . -w deploy/api -n shop --verbose
  idpath check --live -w deploy/api -n shop
  helm template ./chart | idpath check - infra -n shop`,
		RunE: func(cmd *cobra.Command, paths []string) error { return f.run(cmd.Context(), p, paths) },
	}
	flags := cmd.Flags()
	flags.Var(f.format, "format", "how to print the result")
	flags.Var(f.failOn, "fail-on", "the mildest result that gives exit status 1")
	f.addFlags(flags, "show only")
	f.live.addFlags(flags)
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show what each link rests on, and cut no list short")
	return cmd
}

func (f *checkFlags) run(ctx context.Context, p Process, paths []string) error {
	fs := files.New(p.Dir)
	view, err := f.live.look(ctx, p, fs, &f.inputs, paths)
	if err != nil {
		return err
	}
	result, err := f.apply(view.judge())
	if err != nil {
		return err
	}
	if f.format.value == "json" {
		err = report.Findings(p.Stdout, result)
	} else {
		err = report.Text(p.Stdout, result, report.TextOptions{Source: sourceLines(fs, view.redact), Colour: p.colour(), Verbose: f.verbose})
	}
	if err == nil && fails(result, f.failOn.value) {
		return errFound
	}
	return err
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

func sourceLines(fs *files.FS, redact func(string) string) report.Source {
	cache := map[string][]string{}
	return func(file string, line int) (string, bool) {
		if cache[file] == nil {
			text, _ := fs.ReadText(fs.Abs(file)) // a finding stands without its excerpt
			cache[file] = strings.Split(string(text), "\n")
		}
		if line < 1 || line > len(cache[file]) {
			return "", false
		}
		shown := redact(cache[file][line-1])
		return shown, shown != cache[file][line-1]
	}
}

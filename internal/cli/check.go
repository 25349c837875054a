package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/finding"
	"github.com/idpath/idpath/internal/load"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/rules"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/sym"
	"github.com/idpath/idpath/internal/trace"
)

type checkFlags struct {
	load.Options
	selection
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

It works offline: it opens no socket, runs no other program, and reads nothing outside
the paths, their Git work tree and the files that flags name.

Exit status: 0 if no error is found, 1 if one is (see --fail-on), 2 if it could not run.`,
		Example: `  idpath check .
  idpath check infra deploy --var-file infra/prod.tfvars
  idpath check . -w deploy/api -n shop --verbose
  helm template ./chart | idpath check - infra -n shop`,
		RunE: func(_ *cobra.Command, paths []string) error { return f.run(p, paths) },
	}
	flags := cmd.Flags()
	flags.Var(f.format, "format", "how to print the result")
	flags.Var(f.failOn, "fail-on", "the mildest result that gives exit status 1")
	flags.Func("var", "set a Terraform variable, as `NAME=VALUE`", func(s string) error {
		f.Variables = append(f.Variables, load.Variable{Assignment: s})
		return nil
	})
	flags.Func("var-file", "read Terraform variables from `FILE`", func(s string) error {
		f.Variables = append(f.Variables, load.Variable{File: s})
		return nil
	})
	flags.StringArrayVar(&f.States, "state", nil, "fill in ids from `FILE`, a state or the output of terraform show -json")
	flags.StringVarP(&f.workload, "workload", "w", "", "show only `KIND/NAME`, such as deploy/api or sa/api")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "show only `NAMESPACE`, and take manifests that name none to be in it")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show what each link rests on, and cut no list short")
	return cmd
}

func (f *checkFlags) run(p Process, paths []string) error {
	if err := f.validate(); err != nil {
		return err
	}
	if f.Paths = paths; len(paths) == 0 {
		f.Paths = []string{"."}
	}
	f.Stdin, f.Environment, f.Namespace = p.Stdin, p.Environ, f.namespace
	fs := files.New(p.Dir)
	inv, err := load.Load(fs, f.Options)
	if err != nil {
		return err
	}
	result, err := f.apply(rules.Judge(trace.Build(inv)))
	if err != nil {
		return err
	}
	if f.format.value == "json" {
		err = report.JSON(p.Stdout, result)
	} else {
		err = report.Text(p.Stdout, result, report.TextOptions{Source: sourceLines(fs, inv.Symbols), Colour: p.colour(), Verbose: f.verbose})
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

func sourceLines(fs *files.FS, table *sym.Table) report.Source {
	cache := map[string][]string{}
	return func(file string, line int) (string, bool) {
		if cache[file] == nil {
			text, _ := fs.ReadText(fs.Abs(file)) // a finding stands without its excerpt
			cache[file] = strings.Split(string(text), "\n")
		}
		if line < 1 || line > len(cache[file]) {
			return "", false
		}
		shown := table.Redact(cache[file][line-1])
		return shown, shown != cache[file][line-1]
	}
}

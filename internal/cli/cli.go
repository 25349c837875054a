// Package cli is the command line: flags, wiring and exit status.
//
// Results go to stdout, and everything else to stderr. Errors are in lower case,
// and are followed by their hints.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/signin/sandbox"
	"github.com/idpath/idpath/internal/source/load"
)

// Exit statuses.
const (
	exitOK      = 0
	exitFound   = 1
	exitFailure = 2
)

// errFound ends a command that has already printed what it found.
var errFound = errors.New("found")

// A Process is what a command may use of the world outside.
type Process struct {
	Args, Environ []string
	// Name is what the program was started as.
	Name, Dir      string
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// secrets are kept out of what say prints. A local cloud holds real values, and logs them.
	secrets redact.Known
}

// Main runs idpath as this process, and returns its exit status.
func Main() int {
	load.ServeIfChild()
	dir, err := os.Getwd()
	if err != nil {
		fmt.Fprintln(os.Stderr, "idpath: error: finding the working directory:", err)
		return exitFailure
	}
	if entered, err := sandbox.Enter(); entered {
		p := Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
		if err != nil {
			return exitFailure // the parent has been told why
		}
		return p.status(p.runChild(os.Args[1], os.Args[2:], os.Environ()))
	}
	args := os.Args[1:]
	if name := programName(os.Args[0]); slices.Contains(wrapped, name) {
		args = append([]string{"exec", "--", name}, args...)
	}
	return Run(Process{Name: os.Args[0], Args: args, Environ: os.Environ(), Dir: dir, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}

// Run runs one command.
func Run(p Process) int {
	root := rootCommand(p)
	if programName(p.Name) == "kubectl-idpath" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl idpath"}
	}
	root.SetFlagErrorFunc(explainFlagError)
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if c, ok := f.Value.(*choice); ok {
				_ = cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp)) // each flag is met once
			}
		})
	}
	p.refuseUnknownTopics(root)
	root.SetArgs(append([]string{}, p.Args...))
	root.SetIn(p.Stdin)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	cmd, err := root.ExecuteC()
	if cmd == root && err != nil {
		err = p.explainUnknownCommand(root, err)
	}
	return p.status(err)
}

// status reports how a command ended, and returns its exit status.
func (p Process) status(err error) int {
	if status, ok := errors.AsType[childStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFound):
		return exitFound
	default:
		for line := range strings.SplitSeq("idpath: error: "+strings.TrimSpace(hint.Text(err)), "\n") {
			_, _ = fmt.Fprintln(p.Stderr, report.Plain(p.secrets.Redact(line))) // there is nowhere else to say it
		}
		return exitFailure
	}
}

// colour reports whether stdout is a terminal whose user has not asked for plain text.
func (p Process) colour() bool {
	file, ok := p.Stdout.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && p.getenv("NO_COLOR") == "" && p.getenv("TERM") != "dumb"
}

func (p Process) getenv(name string) string {
	for _, entry := range p.Environ {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// A choice is a flag that takes one of some words; the first is its default.
type choice struct {
	value   string
	allowed []string
}

func newChoice(allowed ...string) *choice { return &choice{allowed[0], allowed} }

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.allowed, "|") }

func (c *choice) Set(s string) error {
	if !slices.Contains(c.allowed, s) {
		return errors.New("it must be one of " + strings.Join(c.allowed, ", "))
	}
	c.value = s
	return nil
}

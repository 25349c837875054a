package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/explain"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/shell"
	"github.com/idpath/idpath/internal/source/files"
)

// maxLog is how much of the end of a log is read.
const maxLog = 8 << 20

func explainCommand(p Process) *cobra.Command {
	var s sources
	var paths []string
	options, format := report.TextOptions{Colour: p.colour()}, newChoice("text", "json")
	cmd := &cobra.Command{
		Use:   "explain [TEXT | FILE | RULE]",
		Short: "Find the cause of an error or a log",
		Example: `  kubectl logs deploy/api | idpath explain --in .       # which cause, and on which line
  idpath explain api.log --in .
  kubectl describe pod api-0 | idpath explain --live
  idpath explain 'AADSTS700213: No matching federated identity record found'`,
		Long: `Given only the text, it lists the likely causes. With --in or --live it says which of them applies.
It never prints a token that the log holds.

Exit status: 0 if the text is recognised, 1 if not, 2 if it could not run.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkExplainFlags(p, &s, paths); err != nil {
				return err
			}
			if len(args) == 1 && explainsNothing(args[0]) && p.isFolder(args[0]) {
				return hint.With(fmt.Errorf("%s is a folder, and explain takes an error's text", args[0]), "give the folder with "+shell.Command("--in", args[0]))
			}
			text, err := p.textOf(args, paths)
			if err != nil {
				return err
			}
			e := explain.Text(text)
			if len(e.Causes) > 0 && (len(paths) > 0 || s.live.on) {
				if parts := strings.Split(e.Facts["subject"], ":"); s.live.on && !s.live.everywhere && s.Namespace == "" && len(parts) == 4 && parts[0] == "system" {
					s.Namespace = parts[2]
				}
				s.live.asks = explain.Calls(e)
				checked, err := s.check(cmd.Context(), p, paths)
				if err != nil {
					return err
				}
				e.Read.Files = len(paths) > 0
				e.Read.Live = s.live.on
				explain.Confirm(e, readingOf(checked))
				options.Source = sourceLines(checked.FS, checked.Worlds())
			}
			switch rule := catalog.Rule(strings.TrimSpace(text)); {
			case format.value == "json":
				err = report.JSON(p.Stdout, e)
			case rule != nil && options.Source == nil:
				err = report.RuleDetails(p.Stdout, []*finding.Rule{rule})
			case len(e.Causes) > 0:
				err = report.Explanation(p.Stdout, e, options)
			}
			if err == nil && len(e.Causes) == 0 {
				p.sayUnrecognised(text)
				return errFound
			}
			return err
		},
	}
	s.addFlags(cmd.Flags(), "look only at")
	cmd.Flags().StringArrayVar(&paths, "in", nil, "confirm the cause in the files under `PATH`")
	cmd.Flags().Var(format, "format", "how to print the result")
	cmd.Flags().BoolVarP(&options.Verbose, "verbose", "v", false, "describe every possible cause")
	return cmd
}

func readingOf(checked *engine.Result) explain.Reading {
	read := explain.Reading{Report: checked.Report, Meant: checked.Worlds()}
	if checked.Selection != (engine.Selection{}) {
		read.Chosen = checked.Selection.Keeps
	}
	for _, v := range checked.Views {
		if v.Now != nil {
			read.Now = append(read.Now, v.Now)
		}
	}
	return read
}

// checkExplainFlags refuses the flags that would apply to nothing, whether or not the text is recognised.
func checkExplainFlags(p Process, s *sources, paths []string) error {
	if len(paths) == 0 {
		if name := firstGiven(s.fileFlags); name != "" {
			return hint.With(fmt.Errorf("--%s is for files, and explain reads none without --in", name), "add --in PATH, or leave it out")
		}
		if !s.live.on && s.Workload+s.Namespace != "" {
			return hint.With(errors.New("--workload and --namespace choose among what is read, and explain reads only the text"), "add --in PATH or --live")
		}
	}
	_, err := s.options(p, paths)
	return err
}

func (p Process) sayUnrecognised(text string) {
	if strings.TrimSpace(text) == "" {
		p.say("the text is empty; pipe a log in, or give an error in quotes. If the pod has not started, try kubectl describe pod in place of its log")
		return
	}
	p.say("that holds no error about signing in that idpath knows; idpath check looks at the set-up itself")
}

// explainsNothing tells a word that may be a path from a rule's id or an error's code, whatever is on disk.
func explainsNothing(word string) bool { return len(explain.Text(word).Causes) == 0 }

func (p Process) isFolder(name string) bool {
	info, err := os.Stat(files.Join(p.Dir, name))
	return err == nil && info.IsDir()
}

// textOf returns the error that was given: as words, as the name of a log, or on standard input.
func (p Process) textOf(args, paths []string) (string, error) {
	if len(args) == 1 && args[0] != "-" && explainsNothing(args[0]) && !p.isFolder(args[0]) {
		log, err := os.Open(files.Join(p.Dir, args[0]))
		if err == nil {
			defer func() { _ = log.Close() }() // it is only read
			return endOfLog(log)
		}
		if errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("reading the log: %w", err)
		}
	}
	if len(args) > 0 && args[0] != "-" {
		return strings.Join(args, " "), nil
	}
	if file, ok := p.Stdin.(*os.File); p.Stdin == nil || slices.Contains(paths, "-") || len(args) == 0 && ok && term.IsTerminal(int(file.Fd())) {
		return "", hint.With(errors.New("explain needs an error's text"), "give it in quotes, name a log file, or pipe a log in")
	}
	return endOfLog(p.Stdin)
}

func endOfLog(log io.Reader) (string, error) {
	// The first two bytes are kept with the end of a long log, since they may be UTF-16's mark.
	const mark = 2
	var text []byte
	for {
		more, err := io.ReadAll(io.LimitReader(log, maxLog))
		text = append(text, more...)
		if extra := (len(text) - maxLog) &^ 1; extra > 0 {
			text = slices.Delete(text, mark, mark+extra)
		}
		if err != nil || len(more) < maxLog {
			return string(files.Decode(text)), err
		}
	}
}

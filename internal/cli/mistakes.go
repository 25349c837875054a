package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/shell"
	"github.com/idpath/idpath/internal/source/files"
)

// This file says what was meant by a command or flag that does not exist.

// explainUnknownCommand adds a next step to an error of the root command. One about a flag has its own.
func (p Process) explainUnknownCommand(root *cobra.Command, err error) error {
	if len(p.Args) == 0 || strings.HasPrefix(p.Args[0], "-") {
		return err
	}
	return p.unknownCommand(root, p.Args[0])
}

// refuseUnknownTopics makes help for a command that does not exist the same mistake as running it.
func (p Process) refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"}) // it has just been added
	help.Args = func(_ *cobra.Command, words []string) error {
		if _, _, err := root.Find(words); err != nil {
			return p.unknownCommand(root, words[0])
		}
		return nil
	}
}

func (p Process) unknownCommand(root *cobra.Command, word string) error {
	name := root.CommandPath()
	err := fmt.Errorf("unknown command %q", word)
	if word == "fix" {
		return hint.With(err, name+" check --fix repairs the files, and "+name+" check --diff shows how")
	}
	if _, missing := os.Stat(files.Join(p.Dir, word)); missing == nil {
		return hint.With(err, "to check it, run "+shell.Command(name+" check", word))
	}
	root.SuggestionsMinimumDistance = 2
	if near := root.SuggestionsFor(word); len(near) > 0 {
		return hint.With(err, "did you mean "+name+" "+near[0]+"?")
	}
	return hint.With(err, name+" --help lists the commands")
}

// habits are the flags of other tools, each with ours that do the same. The first that a command has is offered.
var habits = map[string][]string{
	"o": {"format"}, "output": {"format"}, "json": {"format json"},
	"fix": {"write"}, "write": {"fix"}, "apply": {"fix", "write"}, "dry-run": {"diff", "print"},
	"env": {"environment"}, "f": {"in", "values"}, "path": {"in"},
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if meant := flagMeant(cmd, unknown.GetSpecifiedName()); meant != "" {
			err = hint.With(err, meant)
		}
	}
	return hint.With(err, "see "+cmd.CommandPath()+" --help")
}

func flagMeant(cmd *cobra.Command, name string) (advice string) {
	for _, ours := range habits[name] {
		if flag, _, _ := strings.Cut(ours, " "); cmd.Flags().Lookup(flag) != nil {
			return "did you mean --" + ours + "?"
		}
	}
	if (name == "diff" || name == "dry-run") && cmd.Flags().Lookup("write") != nil {
		return "leave it out; without --write no file is changed"
	}
	// Two edits make one short word of any other.
	limit := min(2, len(name)/3)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if distance := levenshtein.Distance(name, f.Name, nil); distance <= limit && !f.Hidden {
			advice = "did you mean --" + f.Name + "?"
			limit = distance - 1
		}
	})
	return advice
}

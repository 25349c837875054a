package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/engine/config"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/source/files"
)

func initCommand(p Process) *cobra.Command {
	var toStdout bool
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a first .idpath.yaml, with the environments that are found",
		Example: `  idpath init
  idpath init --print    # only show it`,
		Long: `idpath works without this file. Use it to correct which variable and values files make each
environment, and to state what the files cannot show, such as which identity has a client id.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o := (&inputs{}).options(p, nil)
			o.Dir = files.Join(p.Dir, filepath.Join(args...))
			o.NoSettings = true
			result, err := engine.Check(cmd.Context(), o, nil)
			if err != nil {
				return err
			}
			text := config.Write(result.Views[0].Meant.Environments, statementsOf(result))
			if toStdout {
				_, err = io.WriteString(p.Stdout, text)
				return err
			}
			name := filepath.Join(append(args, config.Name)...)
			if err := writeNew(files.Join(p.Dir, name), text); errors.Is(err, fs.ErrExist) {
				return hint.With(fmt.Errorf("%s exists already", name), "add --print to see what would be written")
			} else if err != nil {
				return fmt.Errorf("writing %s: %w", name, err)
			}
			p.say("wrote %s; read it, and correct what is wrong", name)
			return nil
		},
	}
	cmd.Flags().BoolVar(&toStdout, "print", false, "print the settings, and write no file")
	return cmd
}

// statementsOf lists the lines of the settings that would settle the report's unknowns.
func statementsOf(result *engine.Result) []string {
	const most = 20
	var lines []string
	for _, path := range result.Report.Paths {
		for _, link := range path.Links {
			if link.Setting != "" && len(lines) < most && !slices.Contains(lines, link.Setting) {
				lines = append(lines, link.Setting)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // it is to be committed
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

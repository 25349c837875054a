package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A command's own flags come first in its help, and then those that many commands share.
const (
	headingOwn   = "Flags:"
	headingFiles = "Flags for reading files:"
	headingLive  = "Flags for --live:"
)

// headingKey is the annotation that holds a shared flag's heading.
const headingKey = "heading"

func addUnder(heading string, flags, shared *pflag.FlagSet) {
	shared.VisitAll(func(f *pflag.Flag) { f.Annotations = map[string][]string{headingKey: {heading}} })
	flags.AddFlagSet(shared)
}

// printHelp leads with the examples, where cobra's own help puts them after the prose.
func printHelp(cmd *cobra.Command, _ []string) {
	sections := []string{cmd.Short + "."}
	add := func(heading, body string) {
		if body != "" {
			sections = append(sections, strings.TrimSpace(heading+"\n"+body))
		}
	}
	add("Examples:", cmd.Example)
	add("", cmd.Long)
	if cmd.HasAvailableSubCommands() {
		add("Usage:", "  "+cmd.CommandPath()+" [command]")
	} else {
		add("Usage:", "  "+cmd.UseLine())
	}
	for _, group := range cmd.Groups() {
		add(group.Title, commandRows(cmd, group.ID))
	}
	add("Commands:", commandRows(cmd, ""))
	for _, heading := range []string{headingOwn, headingFiles, headingLive} {
		add(heading, flagRows(cmd.Flags(), heading))
	}
	if cmd.HasAvailableSubCommands() {
		add("", fmt.Sprintf("Use %q for examples and flags.", cmd.CommandPath()+" [command] --help"))
	}
	_, _ = io.WriteString(cmd.OutOrStdout(), strings.Join(sections, "\n\n")+"\n") // cobra takes no error from help
}

func commandRows(parent *cobra.Command, group string) (rows string) {
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group && !cmd.Hidden {
			rows += fmt.Sprintf("  %-*s %s\n", cmd.NamePadding(), cmd.Name(), cmd.Short)
		}
	}
	return rows
}

// flagRows has pflag word each flag alone, so that one long list of choices does not push every description to the right.
func flagRows(flags *pflag.FlagSet, heading string) (rows string) {
	const width = 30
	flags.VisitAll(func(f *pflag.Flag) {
		own := f.Annotations[headingKey]
		if f.Hidden || !slices.Contains(own, heading) && (len(own) > 0 || heading != headingOwn) {
			return
		}
		one := pflag.NewFlagSet("", pflag.ContinueOnError)
		one.AddFlag(f)
		row := one.FlagUsages()
		name, description, _ := strings.Cut(strings.TrimLeft(row, " "), "   ")
		indent, _, _ := strings.Cut(row, "-")
		rows += fmt.Sprintf("%-*s  %s", width, indent+name, description)
	})
	return rows
}

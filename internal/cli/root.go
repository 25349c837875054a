package cli

import "github.com/spf13/cobra"

// A commandGroup is one of the ways in that the README shows, with its commands in the order that a user meets them.
type commandGroup struct {
	cobra.Group
	commands []func(Process) *cobra.Command
}

const otherCommands = "other"

var commandGroups = []commandGroup{
	{cobra.Group{ID: "error", Title: "I have an error:"}, []func(Process) *cobra.Command{explainCommand, canICommand, whoCanCommand, probeCommand}},
	{cobra.Group{ID: "gate", Title: "I want a gate:"}, []func(Process) *cobra.Command{checkCommand, initCommand, snapshotCommand, webhookCommand}},
	{cobra.Group{ID: "setup", Title: "I am setting up:"}, []func(Process) *cobra.Command{grantCommand, rehearseCommand, emulateCommand, migrateCommand}},
	{cobra.Group{ID: otherCommands, Title: "Other commands:"}, []func(Process) *cobra.Command{execCommand, proxyCommand, rulesCommand, versionCommand}},
}

func init() { cobra.EnableCommandSorting = false }

func allCommands(p Process) (all []*cobra.Command) {
	for _, group := range commandGroups {
		for _, newCommand := range group.commands {
			cmd := newCommand(p)
			cmd.GroupID = group.ID
			all = append(all, cmd)
		}
	}
	return all
}

func rootCommand(p Process) *cobra.Command {
	root := &cobra.Command{
		Use:   "idpath",
		Short: "idpath finds out why a pod cannot sign in to Azure, AWS or Google Cloud without a secret",
		Example: `  idpath check .                                     # find what is broken in a repository
  kubectl logs deploy/api | idpath explain --in .    # find the line behind an error
  idpath check . --since origin/main                 # gate a pull request
  idpath grant . -w deploy/api --identity shop-api   # write a new sign-in`,
		Long: `Six links must line up: the serviceaccount, the token's injection, the client's settings, the
cluster's issuer, the identity's trust and its permission. idpath reads Terraform, YAML, Helm and
Kustomize files, or a cluster, and names the broken link, its line and the fix.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, group := range commandGroups {
		root.AddGroup(&group.Group)
	}
	root.AddCommand(allCommands(p)...)
	root.SetHelpCommandGroupID(otherCommands)
	root.SetCompletionCommandGroupID(otherCommands)
	root.SetHelpFunc(printHelp)
	return root
}

package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/change"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/report"
)

func migrateCommand(p Process) *cobra.Command {
	var in inputs
	var diff, write bool
	to := &choice{}
	for _, recipe := range catalog.Recipes() {
		if recipe.Migration != nil {
			to.allowed = append(to.allowed, recipe.Mechanism.ID)
		}
	}
	step, format := newChoice(finding.AddStep, finding.RemoveStep), newChoice("text", "json")
	cmd := &cobra.Command{
		Use:   "migrate [PATH...] --to workload-identity|pod-identity",
		Short: "Move from AAD Pod Identity to Workload Identity, or from IRSA to EKS Pod Identity",
		Example: `  idpath migrate . --to workload-identity                          # which workloads are ready
  idpath migrate . --to workload-identity --write                  # set it up beside the old
  idpath migrate . --to workload-identity --step remove --write    # take the old away
  idpath migrate . --to pod-identity --diff                        # on EKS, as a patch`,
		Long: `It shows each workload as ready, blocked or done, and edits only those that are ready.
After the first step, apply the Terraform and then the manifests. Take the second step once the
pods have restarted and sign in.

It covers every environment that .idpath.yaml names, unless --environment chooses one.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if !cmd.Flags().Changed("to") {
				return hint.With(errors.New("migrate needs --to"), "add --to workload-identity on Azure, or --to pod-identity on EKS")
			}
			if diff && (write || format.value != "text") {
				return hint.With(errors.New("--diff prints a patch, and goes with neither --write nor --format"), "leave one of them out")
			}
			o := in.options(p, paths)
			o.AsOne = true
			start, err := openFiles(cmd.Context(), o)
			if err != nil {
				return err
			}
			if _, err := start.Selection.Apply(start.Report, start.Worlds()...); err != nil {
				return withEnvironments(cmd.Context(), o, err)
			}
			recipe := catalog.Recipe(to.value)
			done, result, err := change.Migrate(cmd.Context(), start, recipe, step.value == finding.RemoveStep, start.Selection.Keeps)
			if err != nil {
				return err
			}
			if len(result.Workloads) == 0 {
				result.Notes = append(result.Notes, "nothing in view signs in with "+recipe.Migration.From.ID+" or "+recipe.Mechanism.ID)
			}
			if len(result.Workloads) == 0 || slices.ContainsFunc(result.Workloads, func(m finding.Move) bool { return m.Status == finding.Blocked }) {
				if advice := environmentAdvice(cmd.Context(), o); advice != "" {
					result.Notes = append(result.Notes, advice)
				}
			}
			if diff || write {
				if err := p.deliver(done, start, write); err != nil {
					return err
				}
			}
			switch {
			case diff:
				return report.Migration(p.Stderr, result, false)
			case format.value == "json":
				return report.JSON(p.Stdout, result)
			}
			return report.Migration(p.Stdout, result, p.colour())
		},
	}
	in.addFlags(cmd.Flags(), "move only")
	cmd.Flags().Var(to, "to", "the mechanism to move to")
	cmd.Flags().Var(step, "step", "add the new mechanism, or remove the old")
	cmd.Flags().BoolVar(&diff, "diff", false, "print the step's patch")
	cmd.Flags().BoolVar(&write, "write", false, "edit the files")
	cmd.Flags().Var(format, "format", "how to print the result")
	return cmd
}

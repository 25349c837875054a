package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/report"
)

func rulesCommand(p Process) *cobra.Command {
	format := newChoice("text", "json", "markdown")
	cmd := &cobra.Command{
		Use:   "rules [ID...]",
		Short: "List the rules, or describe some",
		Example: `  idpath rules
  idpath rules azure-pod-label-missing`,
		Long: `A report gives each finding's rule in brackets. A rule's id never changes.`,
		RunE: func(_ *cobra.Command, ids []string) error {
			chosen := catalog.Rules()
			if len(ids) > 0 {
				chosen = nil
			}
			for _, id := range ids {
				rule := catalog.Rule(id)
				if rule == nil {
					return hint.With(fmt.Errorf("there is no rule %q", id), "idpath rules lists them")
				}
				chosen = append(chosen, rule)
			}
			switch {
			case format.value == "json":
				return report.JSON(p.Stdout, struct {
					Schema int             `json:"schema"`
					Rules  []*finding.Rule `json:"rules"`
				}{finding.Schema, chosen})
			case format.value == "markdown":
				return report.RuleMarkdown(p.Stdout, chosen)
			case len(ids) > 0:
				return report.RuleDetails(p.Stdout, chosen)
			}
			return report.RuleList(p.Stdout, chosen)
		},
	}
	cmd.Flags().Var(format, "format", "how to print the rules")
	return cmd
}

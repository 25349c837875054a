package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/engine/permit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/shell"
)

// permitFlags are those of the commands that ask what a workload may do.
type permitFlags struct {
	sources
	format     *choice
	conditions []string
}

func (f *permitFlags) addFlags(flags *pflag.FlagSet, verb string) {
	f.sources.addFlags(flags, verb)
	f.format = newChoice("text", "json")
	flags.Var(f.format, "format", "how to print the result")
	flags.StringArrayVar(&f.conditions, "condition", nil, "give the call an AWS condition key, as `KEY=VALUE`; with no value the call lacks it")
}

func canICommand(p Process) *cobra.Command {
	var f permitFlags
	var list bool
	cmd := &cobra.Command{
		Use:   "can-i ACTION RESOURCE [PATH...] -w KIND/NAME",
		Short: "Say whether a workload may do something in the cloud",
		Example: `  idpath can-i s3:GetObject s3://shop-orders/today.csv -w deploy/orders
  idpath can-i storage.objects.get gs://shop-reports/today.csv -w cronjob/reports
  idpath can-i Microsoft.KeyVault/vaults/secrets/getSecret/action kv-shop -w deploy/orders --live
  idpath can-i --list . -w deploy/orders    # all that it may do`,
		Long: `It answers yes, no or unknown, and shows the grant that decides or the one to add.
ACTION is an IAM action, an Azure operation or a Google permission.
RESOURCE is an ARN, an id, a URL or a Terraform address.

Exit status: 0 for yes, 1 for no or unknown, 2 if it could not run.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if list {
				return f.list(cmd, p, args)
			}
			return f.canI(cmd, p, args)
		},
	}
	f.addFlags(cmd.Flags(), "ask about")
	cmd.Flags().BoolVar(&list, "list", false, "show all that the workload is given or denied; with no -w, do so for each")
	return cmd
}

func (f *permitFlags) canI(cmd *cobra.Command, p Process, args []string) error {
	const example = "write it as in idpath can-i s3:GetObject s3://shop-orders/today.csv -w deploy/orders"
	if len(args) < 2 || args[1] == "" {
		return hint.With(errors.New("can-i needs an action and a resource"), example)
	}
	q, err := permit.Parse(args[0], args[1], f.conditions)
	if err != nil {
		return err
	}
	if f.Workload == "" {
		return hint.With(errors.New("can-i needs a workload"),
			"add -w KIND/NAME, or ask about all with "+shell.Command("idpath who-can", slices.Concat([]string{"--action", args[0], "--resource", args[1]}, args[2:])...))
	}
	f.live.asks = []check.Access{q.Access()}
	read, err := f.read(cmd.Context(), p, args[2:])
	if err != nil {
		return err
	}
	answer, err := permit.CanI(read, q)
	if err != nil {
		return err
	}
	if f.format.value == "json" {
		err = report.JSON(p.Stdout, answer)
	} else {
		err = report.Permit(p.Stdout, answer, p.colour())
	}
	if err == nil && answer.Answer != finding.Yes {
		return errFound
	}
	return err
}

func (f *permitFlags) list(cmd *cobra.Command, p Process, paths []string) error {
	if len(f.conditions) > 0 {
		return hint.With(errors.New("--condition is for one call, and --list evaluates none"), "leave it out")
	}
	f.live.asks = []check.Access{{}}
	read, err := f.read(cmd.Context(), p, paths)
	if err != nil {
		return err
	}
	listing, err := permit.List(read)
	switch {
	case err != nil:
		return err
	case f.format.value == "json":
		return report.JSON(p.Stdout, listing)
	}
	return report.Listing(p.Stdout, listing, p.colour())
}

// whoCanDo is who-can for an action.
func (f *permitFlags) whoCanDo(cmd *cobra.Command, p Process, action, resource string, paths []string) error {
	q, err := permit.Parse(action, resource, f.conditions)
	if err != nil {
		return err
	}
	f.live.asks = []check.Access{q.Access()}
	read, err := f.read(cmd.Context(), p, paths)
	if err != nil {
		return err
	}
	found, err := permit.WhoCan(read, q)
	switch {
	case err != nil:
		return err
	case f.format.value == "json":
		return report.JSON(p.Stdout, found)
	}
	return report.Permitted(p.Stdout, found, p.colour())
}

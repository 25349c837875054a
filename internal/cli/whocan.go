package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/jobcheck"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/shell"
	"github.com/idpath/idpath/internal/source"
)

func whoCanCommand(p Process) *cobra.Command {
	var s permitFlags
	var action, resource string
	cmd := &cobra.Command{
		Use:   "who-can IDENTITY [PATH...]",
		Short: "List who can use an identity, or do something in the cloud",
		Example: `  idpath who-can shop-orders .
  idpath who-can arn:aws:iam::111122223333:role/orders --live
  idpath who-can --action s3:GetObject --resource s3://shop-orders/today.csv .`,
		Long: `It lists each subject that the identity trusts, with the workloads that sign in as it, and marks
those that nothing uses. IDENTITY is a name, a Terraform address, a role's ARN, a client id or an
e-mail address. With --live it reads every namespace, unless -n or -w is given.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if s.live.on && s.Namespace+s.Workload == "" {
				s.live.everywhere = true
			}
			if action != "" {
				return s.whoCanDo(cmd, p, action, resource, args)
			}
			if resource != "" || len(s.conditions) > 0 {
				return hint.With(errors.New("--resource and --condition go with --action"), "write it as in idpath who-can --action s3:GetObject --resource s3://shop-orders/today.csv")
			}
			if len(args) == 0 {
				return hint.With(errors.New("who-can needs an identity"), "write it as in idpath who-can shop-orders")
			}
			if s.Workload != "" && (!s.live.on || s.live.everywhere) {
				return hint.With(errors.New("who-can takes --workload only with --live, and not with -A"), "leave it out to list every workload")
			}
			if isAction(args[0]) {
				return hint.With(fmt.Errorf("%s is an action, and who-can takes an identity", args[0]),
					"write it as in "+shell.Command("idpath who-can --action", args[0])+", with --resource for one resource")
			}
			s.live.also = wantedAs(args[0])
			// A chain can start from any workload's grants.
			s.live.asks = []check.Access{{Cloud: inventory.AWS}}
			if s.live.also[inventory.GCP] != nil {
				s.live.asks[0].Cloud = inventory.GCP
			}
			read, err := s.read(cmd.Context(), p, args[1:])
			if err != nil {
				return err
			}
			var found []finding.Access
			var others []string
			for _, v := range read.Views {
				// What runs now is what can get in now.
				w := v.Running()
				for _, identity := range w.Identities {
					others = append(others, w.Symbols.Show(identity.Address))
					if isCalled(w.Symbols, identity, args[0]) {
						access := kube.WhoCan(w, identity)
						jobcheck.AddAdmitted(w, identity, &access)
						access.Chains = w.ChainsTo(identity)
						if v.Environment != "" {
							access.Scope += " of " + v.Environment
						}
						found = append(found, access)
					}
				}
				for _, g := range w.Gaps {
					if g.Needs != "" && g.Hides&inventory.HidesIdentities != 0 {
						p.say("warning: %s: %s", g.What, g.Reason)
					}
				}
			}
			switch {
			case len(found) == 0:
				return s.noSuchIdentity(args[0], others)
			case s.format.value == "json":
				return report.JSON(p.Stdout, struct {
					Schema     int              `json:"schema"`
					Identities []finding.Access `json:"identities"`
				}{finding.Schema, found})
			}
			return report.Access(p.Stdout, found, p.colour())
		},
	}
	s.addFlags(cmd.Flags(), "with --live, read only")
	cmd.Flags().StringVar(&action, "action", "", "list the workloads that can do `ACTION`, as can-i takes it")
	cmd.Flags().StringVar(&resource, "resource", "", "with --action, ask about `RESOURCE` and not about any")
	return cmd
}

// isAction knows the forms that no identity's name has: AWS's service:Action, and an Azure operation.
func isAction(word string) bool {
	service, action, found := strings.Cut(word, ":")
	return found && service != "arn" && !strings.ContainsAny(service, `."[`) && !strings.ContainsAny(action, ":.@") || strings.HasPrefix(word, "Microsoft.") && strings.Contains(word, "/")
}

func (f *permitFlags) noSuchIdentity(name string, others []string) error {
	err := fmt.Errorf("no identity in view is %s", name)
	switch {
	case len(others) == 0 && f.live.noCloud:
		return hint.With(err, "identities are in the cloud; leave out --no-cloud, or add their Terraform to the paths")
	case len(others) == 0 && !f.live.on:
		return hint.With(err, "none is in view; add the Terraform that declares it to the paths, or use --live")
	}
	err = hint.With(err, "those in view: "+hint.SomeOf(others))
	if sym.GUID.Fits(name) && !f.live.on && len(f.states) == 0 {
		return hint.With(err, "a client id is made at apply time, so the files lack it; add --state FILE, or use --live")
	}
	return err
}

func isCalled(t *sym.Table, identity *inventory.Identity, name string) bool {
	return slices.Contains([]string{t.Show(identity.Address), t.Show(identity.Name.Text)}, name) || strings.HasSuffix(identity.Address, "."+name) ||
		t.Matcher().MatchFold(identity.ID.Text, name) == sym.Yes
}

// wantedAs says which clouds to ask for an identity, by the form of its name.
func wantedAs(name string) map[inventory.Cloud][]source.Wanted {
	switch byID := []source.Wanted{{ID: name}}; {
	case strings.HasPrefix(name, "arn:"):
		return map[inventory.Cloud][]source.Wanted{inventory.AWS: byID}
	case strings.Contains(name, "@"):
		return map[inventory.Cloud][]source.Wanted{inventory.GCP: byID}
	case sym.GUID.Fits(name):
		return map[inventory.Cloud][]source.Wanted{inventory.Azure: byID}
	}
	return map[inventory.Cloud][]source.Wanted{"": {{Name: name}}}
}

package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/hint"
)

func snapshotCommand(p Process) *cobra.Command {
	var s sources
	var source string
	cmd := &cobra.Command{
		Use:   "snapshot [PATH...]",
		Short: "Save the identity facts of one repository, to check another against them",
		Example: `  idpath snapshot ../platform > platform.json
  idpath check . --facts platform.json

  idpath snapshot infra --state prod.tfstate > ids.json
  idpath snapshot --live > prod.json`,
		Long: `It prints the clusters, identities, trusts, grants and ServiceAccounts as JSON that is safe to commit.
Other commands take it with --facts, or with facts: in .idpath.yaml. It reads what check reads, but
no other snapshot. With --live it reads every namespace, unless -n is given.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			switch {
			case s.Workload != "":
				return hint.With(errors.New("a snapshot is of all that is in view, and takes no --workload"), "name fewer folders, or with --live give -n")
			case len(s.facts) > 0:
				return hint.With(errors.New("a snapshot holds nothing of another, and takes no --facts"), "give both to the command that needs them")
			}
			if s.live.on && s.Namespace == "" {
				s.live.everywhere = true
			}
			// It is not known what will be asked of the grants.
			s.live.asks = []check.Access{{}}
			o, err := s.options(p, paths)
			if err != nil {
				return err
			}
			text, read, err := engine.Snapshot(cmd.Context(), o, source)
			if err != nil {
				return err
			}
			p.sayMissed(read)
			_, err = p.Stdout.Write(text)
			return err
		},
	}
	flags := cmd.Flags()
	s.addFlags(flags, "")
	flags.StringVar(&source, "source", "", "the `NAME` that reports give it (default: the repository, folder or cluster)")
	flags.Lookup("workload").Hidden = true
	flags.Lookup("facts").Hidden = true
	flags.Lookup("namespace").Usage = "take manifests that name no namespace to be in `NAMESPACE`; with --live, read only that one"
	return cmd
}

// sayMissed warns of what a snapshot lacks because it could not be read.
func (p Process) sayMissed(read *engine.Result) {
	unread := map[string]bool{}
	for _, w := range read.Worlds() {
		for _, g := range w.Gaps {
			if g.Needs != "" && !g.Quiet {
				p.say("warning: %s was not read: %s", w.Symbols.Show(g.What), w.Symbols.Show(g.Reason))
			} else if g.Hides != 0 && !g.Quiet {
				unread[g.What] = true
			}
		}
	}
	if len(unread) > 0 {
		p.say("warning: %d of the inputs could not be read, and may hold more facts; idpath check lists them", len(unread))
	}
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/cluster"
	"github.com/idpath/idpath/internal/source/files"
)

// kubeFlags are kubectl's for choosing a cluster.
type kubeFlags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

func (k *kubeFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&k.kubeconfig, "kubeconfig", "", "use the kubeconfig in `FILE`")
	flags.StringVar(&k.overrides.CurrentContext, "context", "", "use the kubeconfig's context `NAME`")
	flags.StringVar(&k.overrides.Context.Cluster, "cluster", "", "use the kubeconfig's cluster `NAME`")
	flags.StringVar(&k.overrides.Context.AuthInfo, "user", "", "use the kubeconfig's user `NAME`")
	flags.StringVar(&k.overrides.AuthInfo.Impersonate, "as", "", "act on the cluster as `USER`")
	flags.StringArrayVar(&k.overrides.AuthInfo.ImpersonateGroups, "as-group", nil, "act on the cluster as a member of `GROUP`")
	flags.StringVar(&k.overrides.Timeout, "request-timeout", "", "give up on a request to the cluster after `DURATION` (default 30s)")
}

func (k *kubeFlags) rules(p Process) *clientcmd.ClientConfigLoadingRules {
	found := &clientcmd.ClientConfigLoadingRules{Precedence: filepath.SplitList(p.getenv("KUBECONFIG"))}
	if home := cmp.Or(p.getenv("HOME"), p.getenv("USERPROFILE")); len(found.Precedence) == 0 && home != "" {
		found.Precedence = []string{filepath.Join(home, ".kube", "config")}
	}
	if k.kubeconfig != "" {
		found.ExplicitPath = files.Join(p.Dir, k.kubeconfig)
	}
	return found
}

// liveFlags are those of every command that can look at a cluster.
type liveFlags struct {
	kubeFlags
	on, noCloud, everywhere bool
	// also are identities to ask the cloud about, whether or not a workload names them.
	also map[inventory.Cloud][]source.Wanted
	// asks are what each workload is to be asked about.
	asks  []check.Access
	flags *pflag.FlagSet
}

func (l *liveFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&l.on, "live", false, "read the running cluster and its cloud account")
	l.flags = pflag.NewFlagSet("live", pflag.ContinueOnError)
	l.flags.BoolVar(&l.noCloud, "no-cloud", false, "read the cluster only")
	l.flags.BoolVarP(&l.everywhere, "all-namespaces", "A", false, "read every namespace")
	l.kubeFlags.addFlags(l.flags)
	addUnder(headingLive, flags, l.flags)
}

// options returns nil without --live, and refuses the flags that need it.
func (l *liveFlags) options(p Process, namespace string) (live *engine.Live, err error) {
	if name := firstGiven(l.flags); name != "" && !l.on {
		err = hint.With(fmt.Errorf("--%s is for a live check", name), "add --live")
	}
	if l.everywhere && namespace != "" {
		err = hint.With(errors.New("-A and -n both say which namespaces to read"), "give one of them")
	}
	if err != nil || !l.on {
		return nil, err
	}
	connect := func(ctx context.Context) (*cluster.Client, error) {
		// Most of the time goes to waiting for the cluster, so the collector can run more often.
		if p.getenv("GOGC") == "" {
			debug.SetGCPercent(35)
		}
		return cluster.Connect(ctx, l.rules(p), &l.overrides)
	}
	return &engine.Live{Connect: connect, NoCloud: l.noCloud, Everywhere: l.everywhere, Also: l.also, Asks: l.asks}, nil
}

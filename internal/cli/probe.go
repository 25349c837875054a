package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpproxy"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/signin/probe"
)

func probeCommand(p Process) *cobra.Command {
	var metadata metadataFlags
	var pid uint32
	options, format := probe.Options{Locate: func(path string) string { return path }}, newChoice("text", "json", "env")
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Sign in for real from inside a pod or host, and report each link",
		Example: `  # In a pod whose image has idpath.
  kubectl exec deploy/api -- idpath probe

  # Beside any other pod. IMAGE holds idpath and root certificates.
  kubectl debug -it POD --target=CONTAINER --profile=general --image=IMAGE -- idpath probe --pid 1

  eval "$(idpath probe --format env)"`,
		Long: `It finds the platform that it runs on, asks the real cloud for a token, and says who it is.
It tells a refusal from a failure of the network, and never prints a token.

Exit status: 0 if it signed in as the workload's own identity, 1 if not, 2 if it could not run.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Timeout <= 0 {
				return hint.With(errors.New("--timeout must be more than 0"), "write it as in --timeout 10s")
			}
			if options.Options, err = metadata.options(p); err != nil {
				return err
			}
			if pid != 0 {
				if err := lookThrough(&options, pid); err != nil {
					return err
				}
			}
			get := func(name string) string { return cmp.Or(options.Getenv(name), options.Getenv(strings.ToLower(name))) }
			proxy := (&httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}).ProxyFunc()
			options.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
			options.Entra = client(options.Proxy)
			return p.printProbe(probe.Run(cmd.Context(), options), format.value)
		},
	}
	metadata.addFlags(cmd.Flags())
	cmd.Flags().Var(format, "format", "how to print the result")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 10*time.Second, "give up on each call after `DURATION`")
	cmd.Flags().StringVar(&options.Expect, "expect", p.getenv("IDPATH_EXPECT"), "fail unless the identity's id holds `TEXT` (or set IDPATH_EXPECT)")
	cmd.Flags().Uint32Var(&pid, "pid", 0, "use the variables and files of process `PID`, as from an ephemeral container")
	return cmd
}

// lookThrough makes the probe see what another process does.
func lookThrough(o *probe.Options, pid uint32) error {
	dir := fmt.Sprint("/proc/", pid)
	environ, err := os.ReadFile(dir + "/environ")
	if err != nil {
		return hint.With(fmt.Errorf("reading the variables of process %d: %w", pid, err),
			"use kubectl debug --target=CONTAINER, and run as that container's user or with --profile=general")
	}
	o.Getenv = Process{Environ: strings.Split(string(environ), "\x00")}.getenv
	o.Locate = func(path string) string {
		// /var/run is a link to /run, which must be followed in that process's root and not in ours.
		inside, err := securejoin.SecureJoin(dir+"/root", path)
		if err != nil {
			return dir + "/root/" + path // opening it says why
		}
		return inside
	}
	return nil
}

func (p Process) printProbe(r *finding.Report, format string) (err error) {
	failed := r.Has(finding.Error)
	switch {
	case format == "json":
		err = report.JSON(p.Stdout, r)
	case format == "text":
		err = report.Probe(p.Stdout, r, p.colour())
	case failed:
		err = report.Probe(p.Stderr, r, false)
	default:
		who := r.Paths[slices.IndexFunc(r.Paths, func(path finding.Path) bool { return path.Principal != nil })].Principal
		err = report.Exports(p.Stdout, []string{"IDPATH_PRINCIPAL_TYPE", "IDPATH_PRINCIPAL_ID", "IDPATH_CLIENT_ID", "IDPATH_TENANT_ID"}, map[string]string{
			"IDPATH_PRINCIPAL_TYPE": who.Type, "IDPATH_PRINCIPAL_ID": who.ID, "IDPATH_CLIENT_ID": who.ClientID, "IDPATH_TENANT_ID": who.Tenant,
		})
	}
	if err == nil && failed {
		return errFound
	}
	return err
}

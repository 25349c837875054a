package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/report"
	"github.com/idpath/idpath/internal/signin/emulator"
	"github.com/idpath/idpath/internal/signin/rehearsal"
	"github.com/idpath/idpath/internal/source/files"
)

type emulateFlags struct {
	localCloud
	port                   uint16
	as                     *choice
	issuer, issuerCA, keys string
}

func emulateCommand(p Process) *cobra.Command {
	f := &emulateFlags{as: newChoice(string(emulator.VirtualMachine), string(emulator.ContainerInstances), string(emulator.AppService), string(emulator.AADPodIdentity))}
	cmd := &cobra.Command{
		Use:   "emulate [PATH...]",
		Short: "Serve the identities and trusts in the files as a local cloud",
		Example: `  idpath emulate . -w deploy/api > cloud.env &
  (. ./cloud.env && idpath probe)    # once it says that it is listening

  idpath emulate . --issuer https://127.0.0.1:6443 --issuer-ca ca.crt`,
		Long: `It answers on loopback as Entra, STS and the metadata services would, until it is stopped. It verifies
each token, refuses in the cloud's own words, and logs why. Nothing goes on to a real cloud.

It prints the variables that lead a client to it. With -w the client is that workload's pod;
without, it is an Azure host that has every managed identity in the files.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if f.Workload != "" && cmd.Flags().Changed("as") {
				return hint.With(errors.New("--as and --workload both say where the client runs"), "give one of them")
			}
			if f.Workload == "" && f.identity+f.container != "" {
				return hint.With(errors.New("--identity and --container choose within a workload"), "add -w KIND/NAME")
			}
			if f.issuerCA != "" && f.keys != "" {
				return hint.With(errors.New("--issuer-ca is for asking the issuer, and with --jwks it is not asked"), "give one of them")
			}
			return f.run(cmd.Context(), p, paths)
		},
	}
	flags := cmd.Flags()
	f.addFlags(flags)
	flags.Uint16Var(&f.port, "port", 8170, "listen on this `PORT` of 127.0.0.1; 0 picks a free one")
	flags.Var(f.as, "as", "the kind of Azure host that answers metadata calls")
	flags.StringVar(&f.issuer, "issuer", "", "take the tokens of the real cluster whose issuer is `URL`")
	flags.StringVar(&f.issuerCA, "issuer-ca", "", "trust the certificates in `FILE` when asking that issuer")
	flags.StringVar(&f.keys, "jwks", "", "take that issuer's keys from `FILE`, and do not ask it")
	return cmd
}

func (f *emulateFlags) run(ctx context.Context, p Process, paths []string) error {
	fs := files.New(p.Dir)
	o := f.options(p, paths)
	w, err := engine.ReadOne(ctx, o)
	if err == nil {
		f.Issuer, err = f.realIssuer(ctx, fs)
	}
	if err != nil {
		return err
	}
	p.secrets = redact.Known{w.Symbols}
	var plan *rehearsal.Plan
	pod := &rehearsal.Pod{}
	if f.Workload == "" {
		plan = rehearsal.New(w, w.Paths, f.issuer)
		plan.AsHost(emulator.NodeKind(f.as.value))
	} else if plan, pod, _, err = f.actAs(ctx, p, o, w, f.issuer); err != nil {
		return err
	}
	if removed := redact.Environment(pod.Env, p.secrets); len(removed) > 0 {
		p.say("the pod also sets %s, whose values are not printed", strings.Join(removed, ", "))
	}
	f.MintsTokens = true
	f.Report = func(e emulator.Event) { p.say("%s", describe(e)) }
	cloud, stage, remove, err := f.stage(ctx, p, plan, pod)
	if err != nil {
		return err
	}
	defer remove()
	return serve(ctx, f.port, cloud, func(address net.Addr) {
		for _, issuer := range plan.Issuers {
			p.say("issuer %s", issuer)
		}
		for _, identity := range plan.Identities {
			if identity.Cloud == inventory.Azure {
				p.say("identity %s is %s in tenant %s", identity.Address, identity.ID, identity.Tenant)
			} else {
				p.say("identity %s is %s", identity.Address, identity.ID)
			}
		}
		env := stage.Env(address.String(), false)
		if err := report.Exports(p.Stdout, slices.Sorted(maps.Keys(env)), env); err != nil {
			p.say("warning: %s", err.Error())
		}
		p.say("listening on %s", address.String())
	})
}

func (f *emulateFlags) realIssuer(ctx context.Context, fs *files.FS) (*emulator.RealIssuer, error) {
	if f.issuer == "" && f.issuerCA+f.keys == "" {
		return nil, nil
	}
	if !strings.HasPrefix(f.issuer, "https://") {
		return nil, hint.With(errors.New("--issuer takes the cluster's issuer, an https URL"),
			"kubectl get --raw /.well-known/openid-configuration shows it")
	}
	// The shell may already hold this command's own proxy variables.
	issuer := &emulator.RealIssuer{URL: f.issuer, Client: client(nil)}
	issuer.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if f.issuerCA != "" {
		roots := x509.NewCertPool()
		text, err := os.ReadFile(fs.Abs(f.issuerCA))
		if err == nil && !roots.AppendCertsFromPEM(text) {
			err = errors.New("it holds no PEM certificate")
		}
		if err != nil {
			return nil, hint.With(fmt.Errorf("--issuer-ca %s: %w", f.issuerCA, err), "give the cluster's CA certificate")
		}
		issuer.Client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	const saveKeys = "save the keys with kubectl get --raw /openid/v1/jwks, and give them with --jwks"
	if f.keys != "" {
		text, err := os.ReadFile(fs.Abs(f.keys))
		if err == nil && (json.Unmarshal(text, &issuer.Keys) != nil || issuer.Keys == nil || len(issuer.Keys.Keys) == 0) {
			err = errors.New("it holds no JSON web key set")
		}
		if err != nil {
			return nil, hint.With(fmt.Errorf("--jwks %s: %w", f.keys, err), saveKeys)
		}
	}
	if _, err := issuer.FetchKeys(ctx); err != nil {
		return nil, hint.With(fmt.Errorf("asking issuer %s for its keys: %w", f.issuer, err), saveKeys)
	}
	return issuer, nil
}

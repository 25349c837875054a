package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/shell"
	"github.com/idpath/idpath/internal/signin/emulator"
	"github.com/idpath/idpath/internal/signin/host"
	"github.com/idpath/idpath/internal/signin/rehearsal"
	"github.com/idpath/idpath/internal/signin/sandbox"
)

// exitTimedOut is the status of timeout(1).
const exitTimedOut = 124

type rehearseFlags struct {
	localCloud
	env         []string
	timeout     time.Duration
	noIsolation bool
}

func rehearseCommand(p Process) *cobra.Command {
	f := &rehearseFlags{}
	cmd := &cobra.Command{
		Use:   "rehearse [PATH...] -w KIND/NAME [flags] -- COMMAND [ARG...]",
		Short: "Run a program as its pod would, against a local cloud built from the files",
		Example: `  idpath rehearse . -w deploy/api -- idpath probe    # does the sign-in work?
  idpath rehearse . -w sa/api -n shop -- aws sts get-caller-identity
  idpath rehearse . -w tf/network --blob http://127.0.0.1:10000 --timeout 1m -- tofu init`,
		Long: `The program gets the variables and token that the pod would get, and none of your credentials.
On Linux it can reach nothing but the local cloud, so no cluster or cloud account is needed.
For a tofu-controller object, Terraform runs in a copy of the stack, with the runner's settings.

Exit status: the program's; 124 after --timeout; 1 if the pod or its role could not even be created.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash < 0 && len(args) > 1 && f.Workload != "" {
				return hint.With(errors.New("rehearse needs -- before its command"), "write it as in "+shell.Command("idpath rehearse . -w", f.Workload)+" -- idpath probe")
			}
			if dash < 0 || dash == len(args) || f.Workload == "" {
				return hint.With(errors.New("rehearse needs a workload and a command"),
					"write it as in idpath rehearse . -w deploy/api -- idpath probe")
			}
			if f.timeout < 0 || slices.ContainsFunc(f.env, func(entry string) bool { return entry == "" || entry[0] == '=' }) {
				return hint.With(errors.New("--timeout takes a duration of 0 or more, and --env a name"),
					"write them as in --timeout 1m -e NAME=VALUE")
			}
			return f.run(cmd.Context(), p, args[:dash], args[dash:])
		},
	}
	f.addFlags(cmd.Flags())
	cmd.Flags().StringArrayVarP(&f.env, "env", "e", nil, "also give the program `NAME=VALUE`, or your own NAME")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "stop the program after `DURATION`; some clients retry a refusal for minutes")
	cmd.Flags().BoolVar(&f.noIsolation, "no-isolation", false, "run without a network namespace, steering clients by variables alone")
	return cmd
}

func (f *rehearseFlags) run(ctx context.Context, p Process, paths, args []string) error {
	program, err := p.findOrSelf(args[0])
	if err != nil {
		return err
	}
	o := f.options(p, paths)
	w, err := engine.ReadOne(ctx, o)
	if err != nil {
		return err
	}
	p.secrets = redact.Known{w.Symbols}
	plan, pod, predictions, err := f.actAs(ctx, p, o, w, "")
	if err != nil {
		return err
	}
	var attempts attempts
	f.Report = attempts.add
	cloud, stage, remove, err := f.stage(ctx, p, plan, pod)
	if err != nil {
		return err
	}
	defer remove()
	child, signals := p.command(program, args, nil), catchSignals()
	defer signal.Stop(signals)
	if err := f.enterStack(p, child, stage, pod.Run); err != nil {
		return err
	}
	listeners, err := f.start(p, child, stage)
	if err != nil {
		return err
	}
	server := newServer(cloud)
	defer func() { _ = server.Close() }()
	for _, l := range listeners {
		go func() { _ = server.Serve(l) }() // it ends when closed
	}
	err = await(child, signals, f.timeout)
	if errors.Is(err, context.DeadlineExceeded) {
		p.say("stopped %s after %s", args[0], f.timeout.String())
		err = childStatus(exitTimedOut)
	}
	attempts.print(p)
	for _, text := range predictions {
		p.say("%s", text)
	}
	return err
}

// The addresses inside the sandbox: the proxy, the metadata service and the Pod Identity agent.
var sandboxed = []string{"127.0.0.1:8170", host.MetadataHost + ":80", aws.AgentIPv4 + ":80"}

// Where the clouds' tools keep sign-ins: under the home folder, or where a variable says.
var (
	homeCaches     = []string{".aws", ".azure", ".Azure", ".azd", ".IdentityService", ".config/gcloud", ".boto", ".gsutil", ".kube", ".terraform.d/credentials.tfrc.json"}
	cacheVariables = []string{
		"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", aws.EnvTokenFile, "AZURE_CONFIG_DIR", azure.EnvTokenFile,
		"AZURE_CLIENT_CERTIFICATE_PATH", "CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG",
	}
)

func (f *rehearseFlags) start(p Process, child *exec.Cmd, stage *rehearsal.Stage) ([]net.Listener, error) {
	if f.noIsolation {
		p.say("warning: without isolation, a program that ignores the variables can reach this machine's network and metadata service")
		if runtime.GOOS != "linux" {
			p.say("warning: Go programs such as Terraform ignore SSL_CERT_FILE on %s, and will not trust the local cloud", runtime.GOOS)
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("starting the local cloud: %w", err)
		}
		child.Env = f.environ(p, stage, listener.Addr().String())
		if err := child.Start(); err != nil {
			return nil, errors.Join(fmt.Errorf("running %s: %w", child.Path, err), listener.Close())
		}
		return []net.Listener{listener}, nil
	}
	spec := sandbox.Spec{Listen: sandboxed, Secrets: stage.Secrets()}
	for _, name := range homeCaches {
		spec.Hide = append(spec.Hide, filepath.Join(p.getenv("HOME"), name))
	}
	for _, variable := range cacheVariables {
		spec.Hide = append(spec.Hide, filepath.SplitList(p.getenv(variable))...)
	}
	child.Env = f.environ(p, stage, sandboxed[0])
	listeners, err := sandbox.Start(child, spec)
	if err != nil {
		return nil, hint.With(fmt.Errorf("the program cannot be isolated: %w", err),
			"--no-isolation runs it anyway, with every metadata endpoint overridden by variables")
	}
	return listeners, nil
}

// inherited are the only variables of the user's that the program gets unasked.
var inherited = lazy.Compile(`(?i)^(PATH|TERM|COLORTERM|NO_COLOR|LANG|LC_\w+|TZ|SYSTEMROOT|PATHEXT|COMSPEC)$`)

func (f *rehearseFlags) environ(p Process, stage *rehearsal.Stage, address string) []string {
	env := stage.Env(address, !f.noIsolation)
	env["HOME"] = stage.Home()
	if runtime.GOOS == "windows" {
		env["USERPROFILE"] = stage.Home()
		env["APPDATA"] = stage.Home()
		env["TEMP"] = stage.Home()
	}
	for _, entry := range p.Environ {
		if name, value, _ := strings.Cut(entry, "="); inherited.MatchString(name) {
			env[name] = value
		}
	}
	for _, entry := range f.env {
		name, value, given := strings.Cut(entry, "=")
		env[name] = value
		if !given {
			env[name] = p.getenv(name)
		}
	}
	var out []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		out = append(out, name+"="+env[name])
	}
	return out
}

// attempts counts equal events, in the order that each first came.
type attempts struct {
	mu     sync.Mutex
	events []emulator.Event
	counts map[emulator.Event]int
}

func (a *attempts) add(e emulator.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.counts == nil {
		a.counts = map[emulator.Event]int{}
	}
	a.counts[e]++
	if a.counts[e] == 1 {
		a.events = append(a.events, e)
	}
}

func (a *attempts) print(p Process) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.events) == 0 {
		p.say("the program made no attempt to sign in")
	}
	for _, e := range a.events {
		p.say("%s%s", describe(e), strings.TrimSuffix(fmt.Sprintf(" (%d times)", a.counts[e]), " (1 times)"))
	}
}

package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/signin/host"
)

// wrapped lists the programs that idpath stands in for, when it is linked under their names.
var wrapped = []string{"terraform", "tofu"}

func execCommand(p Process) *cobra.Command {
	var metadata metadataFlags
	cmd := &cobra.Command{
		Use:     "exec [flags] -- COMMAND [ARG...]",
		Short:   "Run Terraform, or any program, signed in to Azure as this pod or host",
		Example: `  idpath exec -- terraform apply`,
		Long: `It sets the variables that Terraform, OpenTofu and their Azure providers need to sign in.
Variables that you have set win. The exit status is the program's.

Linked as terraform or tofu, earlier on PATH than the real one, idpath does this for that program.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return hint.With(errors.New("exec needs a command"), "write it as in idpath exec -- terraform plan")
			}
			program, err := findProgram(args[0], p.getenv("PATH"))
			if err != nil {
				return err
			}
			options, err := metadata.options(p)
			if err != nil {
				return err
			}
			return p.runSignedIn(cmd.Context(), options, program, args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	metadata.addFlags(cmd.Flags())
	return cmd
}

func (p Process) runSignedIn(ctx context.Context, options host.Options, program string, args []string) error {
	settings, err := host.TerraformSettings(ctx, options)
	if err != nil {
		return err
	}
	if settings.Note != "" {
		p.say("warning: %s", settings.Note)
	}
	if settings.Adapt == nil {
		return p.become(program, args, p.environ(settings))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("starting the token adapter: %w", err)
	}
	// Terraform sends no secret header, so the secret is in the URL, which only the program is told.
	secret := rand.Text()
	cache := &host.Cache{Source: settings.Adapt, Log: slog.New(slog.DiscardHandler), Now: time.Now}
	server := newServer(http.StripPrefix("/"+secret, &host.Adapter{Source: cache.Token, Secret: secret}))
	go func() { _ = server.Serve(listener) }() // it ends when closed
	defer func() { _ = server.Close() }()

	base := "http://" + listener.Addr().String() + "/" + secret
	settings.Defaults["ARM_MSI_ENDPOINT"] = base + azure.IMDSPath
	if p.getenv("IDENTITY_ENDPOINT")+p.getenv("IDENTITY_HEADER") == "" {
		settings.Defaults["IDENTITY_ENDPOINT"] = base + azure.AppServicePath
		settings.Defaults["IDENTITY_HEADER"] = secret
	}
	return p.runChild(program, args, p.environ(settings))
}

func (p Process) environ(s host.Settings) []string {
	env := slices.DeleteFunc(slices.Clone(p.Environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return slices.Contains(s.Remove, name) || value == "" && s.Defaults[name] != ""
	})
	for _, name := range slices.Sorted(maps.Keys(s.Defaults)) {
		if p.getenv(name) == "" && s.Defaults[name] != "" {
			env = append(env, name+"="+s.Defaults[name])
		}
	}
	return env
}

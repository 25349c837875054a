package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/signin/host"
)

func proxyCommand(p Process) *cobra.Command {
	var port uint16
	var await bool
	cmd := &cobra.Command{
		Use:     "proxy",
		Short:   "Serve Azure managed identity tokens on loopback, from the pod's own token",
		Example: `  idpath proxy --port 8169`,
		Long: `It serves programs that know nothing of workload identity. Run it as a sidecar in a pod that has
the Azure webhook's variables. It needs no privileges.

Point a program at it with one of:
  ARM_MSI_ENDPOINT=http://127.0.0.1:PORT` + azure.IMDSPath + `
  IDENTITY_ENDPOINT=http://127.0.0.1:PORT` + azure.AppServicePath + `, and one IDENTITY_HEADER for it and the proxy`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if await {
				return awaitPort(port)
			}
			federation, err := host.FederationFrom(p.getenv, http.DefaultClient)
			if err != nil {
				return err
			}
			log := slog.New(slog.NewTextHandler(p.Stderr, nil))
			cache := &host.Cache{Source: federation.Token, Log: log, Now: time.Now}
			return serve(cmd.Context(), port, &host.Adapter{Source: cache.Token, Secret: p.getenv("IDENTITY_HEADER")}, func(address net.Addr) {
				log.Info("listening", "address", address.String())
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", azure.SidecarPort, "listen on this `PORT` of 127.0.0.1; 0 picks a free one")
	cmd.Flags().BoolVar(&await, "await", false, "only wait until another proxy listens, as a postStart hook does")
	return cmd
}

func awaitPort(port uint16) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		if err == nil {
			return conn.Close()
		} else if time.Now().After(deadline) {
			return fmt.Errorf("no proxy has started in 30 seconds: %w", err)
		}
	}
}

// newServer drops a client that stalls, in its request or in taking the answer.
func newServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:     handler,
		ReadTimeout: 10 * time.Second,
		// It includes the handler's time, of which a token exchange takes up to 15 seconds.
		WriteTimeout: time.Minute,
		IdleTimeout:  time.Minute,
	}
}

// serve runs a server on loopback until the process is told to stop, and then lets its requests finish.
func serve(ctx context.Context, port uint16, handler http.Handler, listening func(net.Addr)) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return hint.With(err, "choose another --port")
	}
	server := newServer(handler)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	listening(listener.Addr())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	return shutDown(server)
}

// shutDown lets requests finish. A client that holds one up for too long is dropped, which is no failure of the server's.
func shutDown(server *http.Server) error {
	grace, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

package sandbox

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// startServer runs a program that is to live as long as the cluster.
func (c *Cluster) startServer(ctx context.Context, name string, program programs.Program, env []string, args ...string) error {
	path, err := program.Path(ctx, c.progress)
	if err != nil {
		return err
	}
	server, err := process.Start(process.Spec{Path: path, Args: args, Env: env, Dir: c.Dir, LogFile: c.path("logs", name+".log")})
	if err != nil {
		return err
	}
	c.servers = append(c.servers, server)
	return nil
}

// serve answers HTTP in this process for as long as the cluster lives.
func (c *Cluster) serve(listener net.Listener, handler http.Handler, log *slog.Logger) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError)}
	go func() { _ = server.Serve(listener) }() // it returns when closed
	c.cleanups = append(c.cleanups, func() { _ = server.Close() })
}

// newLog is the log of a part that runs in this process.
func (c *Cluster) newLog(name string) (*slog.Logger, error) {
	file, err := os.Create(c.path("logs", name+".log"))
	if err != nil {
		return nil, err
	}
	c.cleanups = append(c.cleanups, func() { _ = file.Close() })
	return slog.New(slog.NewTextHandler(file, nil)), nil
}

// background runs a function until the cluster stops, which waits for it.
func (c *Cluster) background(run func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		run(ctx)
	}()
	c.cleanups = append(c.cleanups, func() {
		cancel()
		<-done
	})
}

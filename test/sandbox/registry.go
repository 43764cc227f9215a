package sandbox

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

func (c *Cluster) startRegistry(context.Context) error {
	log, err := c.newLog("registry")
	if err != nil {
		return err
	}
	certificate, err := c.pair(serving).Load()
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(process.Loopback)})
	if err != nil {
		return err
	}
	// Argo CD does not take 127.0.0.1:PORT for an OCI registry.
	c.Registry = fmt.Sprintf("localhost:%d/kueue/charts", listener.Addr().(*net.TCPAddr).Port)
	c.serve(tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}),
		registry.New(registry.Logger(slog.NewLogLogger(log.Handler(), slog.LevelInfo))), log)
	return nil
}

// ChartSource is a repository as a stack's chartRepository: an oci:// URL for the Argo CD that takes one.
func ChartSource(repository string) string {
	if programs.ArgoCD3 {
		return "oci://" + repository + "/kueue"
	}
	return repository
}

// PublishChart puts the chart of a Kueue release, such as 0.19.0, in a repository on the Registry's host.
func (c *Cluster) PublishChart(ctx context.Context, repository, version string) error {
	chartOf := programs.KueueChart
	if c.smallChart {
		chartOf = programs.SmallKueueChart
	}
	chart, err := chartOf(ctx, version)
	if err != nil {
		return err
	}
	return c.PushChart(ctx, repository, chart)
}

// PushChart puts a chart's archive in a repository on the Registry's host.
func (c *Cluster) PushChart(ctx context.Context, repository, archive string) error {
	_, err := c.tool(ctx, programs.Helm, "push", archive, "oci://"+repository,
		"--ca-file", c.pair(authority).CertFile(), "--registry-config", c.path("registry-config.json"))
	return err
}

package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// ServeHelmRepository returns the https URL of a Helm repository that has the small chart of a Kueue release.
// This cluster's Argo CD trusts its certificate.
func (c *Cluster) ServeHelmRepository(ctx context.Context, version string) (string, error) {
	chart, chartErr := programs.SmallKueueChart(ctx, version)
	certificate, certificateErr := c.pair(serving).Load()
	log, logErr := c.newLog("helm-repository")
	dir := c.path("helm-repository")
	if err := errors.Join(chartErr, certificateErr, logErr, os.Mkdir(dir, 0o700), os.Symlink(chart, filepath.Join(dir, filepath.Base(chart)))); err != nil {
		return "", err
	}
	listener, err := tls.Listen("tcp", process.Address(0), &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return "", err
	}
	c.serve(listener, http.StripPrefix("/stable", http.FileServer(http.Dir(dir))), log)
	url := fmt.Sprintf("https://localhost:%d/stable", listener.Addr().(*net.TCPAddr).Port)
	_, err = c.tool(ctx, programs.Helm, "repo", "index", dir, "--url", url)
	return url, err
}

// FreezeAPIServer makes the API server keep its connections and answer nothing, as one behind a broken network does.
func (c *Cluster) FreezeAPIServer() (thaw func() error, err error) {
	i := slices.IndexFunc(c.servers, func(p *process.Process) bool { return strings.HasSuffix(p.Spec.Path, programs.APIServer.Name) })
	if i < 0 {
		return nil, errAttached
	}
	pid := c.servers[i].PID()
	return func() error { return syscall.Kill(pid, syscall.SIGCONT) }, syscall.Kill(pid, syscall.SIGSTOP)
}

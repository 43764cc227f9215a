package main

import (
	"crypto/tls"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kueuestack/kueuestack/internal/controller/install"
)

// settings holds the flags.
type settings struct {
	namespace       string
	hubKubeconfig   string
	leaderElect     bool
	nodeSettleTime  time.Duration
	retirementGrace time.Duration
	probeAddress    string
	pprofAddress    string
	metricsServer   metricsserver.Options
	enableHTTP2     bool
	logging         zap.Options
	printVersion    bool

	// hub is set by check, if there is a hubKubeconfig.
	hub *install.Hub
}

func (s *settings) bind(flags *flag.FlagSet) {
	flags.StringVar(&s.namespace, "namespace", os.Getenv("POD_NAMESPACE"),
		"The operator's own namespace, which holds its Lease and is kept out of Kueue's webhooks. POD_NAMESPACE gives the default.")
	flags.StringVar(&s.hubKubeconfig, "argocd-kubeconfig", os.Getenv("ARGOCD_KUBECONFIG"),
		"A kubeconfig file for the cluster of a central Argo CD. The Application is then kept there, and not in this cluster. ARGOCD_KUBECONFIG gives the default.")
	flags.BoolVar(&s.leaderElect, "leader-elect", false, "Work only while holding the Lease, so that several replicas can run.")
	flags.DurationVar(&s.nodeSettleTime, "node-settle-time", 30*time.Second,
		"How long a change to a node must last before discovered flavors and fromNodes quotas follow it.")
	flags.DurationVar(&s.retirementGrace, "retirement-grace-period", 2*time.Minute,
		"How long a LocalQueue or WorkloadPriorityClass that has left its stack must be unused before it is deleted.")
	flags.StringVar(&s.probeAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz, or 0 for nowhere.")
	flags.StringVar(&s.pprofAddress, "pprof-bind-address", "0", "Where to serve profiles, with no authentication, or 0 for nowhere.")
	flags.StringVar(&s.metricsServer.BindAddress, "metrics-bind-address", "0", "Where to serve metrics, such as :8443, or 0 for nowhere.")
	flags.BoolVar(&s.metricsServer.SecureServing, "metrics-secure", true, "Serve metrics over HTTPS, and only to those who may get /metrics.")
	flags.StringVar(&s.metricsServer.CertDir, "metrics-cert-path", "", "The folder of the metrics certificate. Without it, a self-signed one is made.")
	flags.StringVar(&s.metricsServer.CertName, "metrics-cert-name", "tls.crt", "The file name of the metrics certificate.")
	flags.StringVar(&s.metricsServer.KeyName, "metrics-cert-key", "tls.key", "The file name of the metrics key.")
	flags.BoolVar(&s.enableHTTP2, "enable-http2", false, "Offer HTTP/2 on the metrics server.")
	flags.BoolVar(&s.printVersion, "version", false, "Print the version and exit.")
	s.logging.BindFlags(flags)
}

func (s *settings) check(arguments []string) error {
	switch {
	case len(arguments) > 0:
		return fmt.Errorf("unexpected argument %q: the manager takes only flags, written as --flag=value", arguments[0])
	case s.nodeSettleTime < 0:
		return fmt.Errorf("--node-settle-time is %s: use 0s or more", s.nodeSettleTime)
	case s.retirementGrace < 0:
		return fmt.Errorf("--retirement-grace-period is %s: use 0s or more", s.retirementGrace)
	}
	if s.hubKubeconfig != "" {
		var err error
		if s.hub, err = install.NewHub(s.hubKubeconfig); err != nil {
			return fmt.Errorf("--argocd-kubeconfig must name a kubeconfig file for the hub: %w", err)
		}
	}
	// The server would fall back to a self-signed certificate, and say nothing.
	if server := &s.metricsServer; server.SecureServing && server.CertDir != "" {
		if _, err := tls.LoadX509KeyPair(filepath.Join(server.CertDir, server.CertName), filepath.Join(server.CertDir, server.KeyName)); err != nil {
			return fmt.Errorf("--metrics-cert-path must hold the certificate and its key: %w", err)
		}
	}
	return nil
}

func (s *settings) metrics() metricsserver.Options {
	options := s.metricsServer
	if options.SecureServing {
		options.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	// HTTP/2 lets a client that has not authenticated exhaust a server by resetting streams.
	if !s.enableHTTP2 {
		options.TLSOpts = append(options.TLSOpts, func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} })
	}
	return options
}

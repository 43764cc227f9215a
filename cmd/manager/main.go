// Command manager is the KueueStack operator. It needs neither Kueue's nor Argo CD's CRDs to start.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // For a kubeconfig that uses OIDC.
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/controller/install"
	"github.com/kueuestack/kueuestack/internal/controller/report"
	"github.com/kueuestack/kueuestack/internal/controller/stack"
	"github.com/kueuestack/kueuestack/internal/version"
)

func main() {
	var settings settings
	settings.bind(flag.CommandLine)
	flag.Parse()
	if settings.printVersion {
		fmt.Println(version.String())
		return
	}
	logger := zap.New(zap.UseFlagOptions(&settings.logging))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)

	if err := run(&settings); err != nil {
		logger.Error(err, "The manager has failed")
		os.Exit(1)
	}
}

func run(settings *settings) error {
	if err := settings.check(flag.Args()); err != nil {
		return err
	}
	// The collector must know the container's limit, or it lets garbage grow past it. GOMEMLIMIT wins if it is set.
	limit, err := memlimit.SetGoMemLimitWithOpts()
	if err != nil {
		ctrl.Log.V(1).Info("No memory limit was taken from the container", "cause", err.Error())
	}
	mgr, err := newManager(settings)
	if err != nil {
		return fmt.Errorf("making the manager: %w", err)
	}
	if err := addControllers(mgr, settings); err != nil {
		return err
	}
	// A replica is ready without being the leader, or a rolling update could not end.
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	ctrl.Log.Info("Starting", "version", version.String(), "memoryLimit", limit)
	return mgr.Start(ctrl.SetupSignalHandler())
}

func newManager(settings *settings) (ctrl.Manager, error) {
	config, err := ctrl.GetConfig()
	if err != nil {
		return nil, err
	}
	// A request that hung would otherwise hold its worker for good.
	config.Wrap(observe.SilenceLimit{Limit: observe.MaxSilence}.Wrap)
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), kueue.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return ctrl.NewManager(config, ctrl.Options{
		Scheme:                  scheme,
		Cache:                   cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                 settings.metrics(),
		HealthProbeBindAddress:  settings.probeAddress,
		PprofBindAddress:        settings.pprofAddress,
		LeaderElection:          settings.leaderElect,
		LeaderElectionID:        "manager.kueuestack.io",
		LeaderElectionNamespace: settings.namespace,
		// This is safe because the process ends as soon as the manager has stopped.
		LeaderElectionReleaseOnCancel: true,
	})
}

func addControllers(mgr ctrl.Manager, settings *settings) error {
	watcher, err := observe.NewWatcher(mgr.GetConfig(), "")
	if err != nil {
		return err
	}
	watcher.TrimFinished()
	if err := mgr.Add(watcher); err != nil {
		return err
	}
	options := stack.Options{Watcher: watcher, NodeSettleTime: settings.nodeSettleTime, RetirementGracePeriod: settings.retirementGrace}
	if options.Installer, err = install.Setup(mgr, watcher, settings.namespace, settings.hub); err != nil {
		return err
	}
	if options.Diagnoser, err = report.Setup(mgr, watcher); err != nil {
		return err
	}
	return stack.Setup(mgr, options)
}

// Command sandbox keeps a local cluster running in the background. See docs/sandbox.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

const usage = `Usage: sandbox COMMAND [flags]

  up               start a cluster in the background, and print how to reach it
  down             stop it
  restart-manager  rebuild the manager, apply config/default again, and restart the operator
  provision        fill the cache of programs

Flags:
`

func main() {
	ctrllog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	cache, err := programs.CacheDir()
	if err != nil {
		return err
	}
	var d daemon
	flags := flag.NewFlagSet("sandbox", flag.ExitOnError)
	flags.StringVar(&d.home, "dir", filepath.Join(cache, "sandbox"), "folder for the cluster's state and logs")
	flags.BoolVar(&d.forTests, "for-tests", false, "start the cluster that test/e2e attaches to, in place of the demo's")
	flags.BoolVar(&d.allKinds, "all-kinds", false, "with -for-tests or provision: also what the tests with the build tag kinds need")
	installers := flags.Bool("installers", false, "with provision: also OLM, Flux and the last release")
	flags.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flags.PrintDefaults()
	}
	if len(args) == 0 {
		flags.Usage()
		return errors.New("no command given")
	}
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if d.home, err = filepath.Abs(d.home); err != nil {
		return err
	}
	switch args[0] {
	case "up":
		return up(ctx, d)
	case "down":
		return d.stop(ctx)
	case serveCommand:
		return d.serve(ctx)
	case "restart-manager":
		cluster, err := sandbox.Attach(d.clusterDir())
		if err != nil {
			return err
		}
		return cluster.RestartOperator(ctx)
	case "provision":
		if *installers {
			if err := programs.ProvisionInstallers(ctx, os.Stderr); err != nil {
				return err
			}
		}
		return sandbox.Provision(ctx, os.Stderr, harness.EndToEnd(d.allKinds).Controllers)
	default:
		flags.Usage()
		return fmt.Errorf("unknown command %q", args[0])
	}
}

func up(ctx context.Context, d daemon) error {
	if err := d.start(ctx); err != nil {
		return err
	}
	cluster, err := sandbox.Attach(d.clusterDir())
	if err != nil {
		return err
	}
	fmt.Printf("# The sandbox is up. Its logs are in %s.\n", cluster.LogsDir())
	fmt.Printf("export KUBECONFIG=%q\nexport PATH=%q:\"$PATH\"\n", cluster.Kubeconfig, cluster.BinDir())
	if d.forTests {
		fmt.Printf("export %s=%q\n", harness.AttachVariable, cluster.Dir)
	}
	return nil
}

// Command bench measures the manager and the plugin against Kueue's controller, kubectl and a bare informer,
// all in one run on the sandbox, and prints a Markdown table. See docs/performance.md. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var (
		names    = flag.String("sizes", "small", "What to run, separated by commas: "+sizeNames()+".")
		churn    = flag.Duration("churn", time.Minute, "How long to measure under churn.")
		soak     = flag.Duration("soak", 0, "Only churn, for this long, and print the manager's memory and goroutines over time.")
		profiles = flag.String("profiles", "", "Save profiles of the manager and the API server under churn in this folder. It adds to their CPU.")
		reader   = flag.String("reader", "", "Used by the benchmark itself: sync this reader from the cluster of KUBECONFIG, and exit.")
	)
	flag.Parse()
	if runtime.GOOS != "linux" {
		return fmt.Errorf("the benchmark reads /proc, which %s lacks", runtime.GOOS)
	}
	if *reader != "" {
		return syncReader(ctx, *reader)
	}
	if *soak > 0 && *profiles != "" {
		return errors.New("-profiles does not go with -soak: drop one")
	}
	var chosen []size
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.IndexFunc(sizes, func(s size) bool { return s.name == name })
		if i < 0 {
			return fmt.Errorf("-sizes has %q; choose from %s", name, sizeNames())
		}
		chosen = append(chosen, sizes[i])
	}
	fmt.Printf("Measured on %s.\n\n", machine())
	all := &results{}
	if *soak == 0 {
		// The table is printed even if a step fails, since the figures so far were costly.
		defer func() { fmt.Print(all) }()
	}
	for _, size := range chosen {
		all.sizes = append(all.sizes, size)
		b := &bench{size: size, profiles: *profiles, results: all}
		steps := b.soak(*soak)
		if *soak == 0 {
			b.measureEngine()
			steps = b.measurement(*churn)
		}
		if err := b.run(ctx, steps); err != nil {
			return fmt.Errorf("size %s: %w", size.name, err)
		}
	}
	return nil
}

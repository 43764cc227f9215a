// Command replay measures forecasts. It runs a trace of jobs through the model of Kueue to learn when each would start, and then
// forecasts that start from the moment at which the job was submitted, with only what was known then.
package main

import (
	"flag"
	"fmt"
	"os"
	"text/tabwriter"
	"time"
)

func main() {
	path := flag.String("trace", "", "A CSV `file` with the columns submitted and seconds, and gpus, cpus or memory_mib. Without it, a trace is drawn")
	seed := flag.Uint64("seed", 1, "The seed of the trace that is drawn")
	load := flag.Float64("load", 0.85, "The part of the quota that the trace uses on average, which sets the quota")
	asked := flag.Int("jobs", 300, "How many of the jobs that wait get a forecast")
	flag.Parse()
	if err := run(*path, *seed, *load, *asked); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(path string, seed uint64, load float64, asked int) error {
	if load <= 0 || asked <= 0 {
		return fmt.Errorf("-load and -jobs must be above 0")
	}
	jobs := drawTrace(seed, 6000)
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if jobs, err = readTrace(file); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	r := newReplay(jobs, load)
	s := r.score(asked)
	if s.forecasts == 0 {
		return fmt.Errorf("%d of %d jobs waited, and none had a forecast: raise -load", s.waited, len(jobs))
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	percent := func(part, whole int) string { return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole)) }
	fmt.Fprintf(out, "Jobs\t%d, of which %d waited\n", len(jobs), s.waited)
	fmt.Fprintf(out, "Quota\t%s\n", r.quota)
	fmt.Fprintf(out, "Had a forecast\t%d of %d asked about (%s)\n", s.forecasts, s.asked, percent(s.forecasts, s.asked))
	fmt.Fprintf(out, "Median wait\t%s\n", s.wait.Round(time.Second))
	fmt.Fprintf(out, "Median error of the forecast\t%s\n", s.forecastError.Round(time.Second))
	fmt.Fprintf(out, "Median error of a moving average\t%s\n", s.averageError.Round(time.Second))
	fmt.Fprintf(out, "Forecast against moving average\t%.2f (target 0.5)\n", s.forecastError.Seconds()/s.averageError.Seconds())
	fmt.Fprintf(out, "Started within the range\t%s (target 80%%); %s before it, %s after it\n",
		percent(s.forecasts-s.early-s.late, s.forecasts), percent(s.early, s.forecasts), percent(s.late, s.forecasts))
	fmt.Fprintf(out, "Median width of the range\t%s, or %.1f times the wait; %s had no end\n", s.width.Round(time.Second), s.relativeWidth, percent(s.unbounded, s.forecasts))
	return out.Flush()
}

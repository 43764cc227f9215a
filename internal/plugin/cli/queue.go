package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/queuetext"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
)

// A watch reads again after watchInterval. After a slow read it rests watchRest times as long, to spare a large cluster.
const watchInterval, watchRest = 2 * time.Second, 10

type queueOptions struct {
	*app
	output               *outputFlag
	allNamespaces, watch bool
}

func newQueueCommand(a *app) *cobra.Command {
	o := &queueOptions{app: a}
	cmd := &cobra.Command{
		Use:   "queue [-A] [-l SELECTOR] [-w]",
		Short: "List the jobs that run and wait, with when each is expected to start",
		Long: `List the jobs that run, and then those that wait, in the order in which Kueue tries
them. A job that waits has its place in line, its cause, and when it is expected
to start if no other job is submitted.

A time rests on how long jobs run. That comes from the annotation
` + v1alpha1.ExpectedDurationAnnotation + `, from like jobs that have finished, or from a time
limit. Without any of these, no time is given.`,
		Example: `  # My namespace's jobs
  kubectl kueuestack queue

  # One sweep, kept up to date
  kubectl kueuestack queue -l sweep=lr -w

  # When will each waiting job of the cluster start?
  kubectl kueuestack queue -A -o json | jq -r '.items[] | select(.forecast) | [.name, .forecast.start] | @tsv'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("queue takes no arguments: choose jobs with -n, -A or -l, or ask about one with 'why TYPE/NAME'")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "List the jobs of all namespaces")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Keep the list up to date")
	o.output = addOutputFlag(cmd, formatText, formatJSON, formatYAML)
	addSelectorFlag(cmd, a)
	addSnapshotFlag(cmd, a, snapshotAsCluster)
	return cmd
}

func (o *queueOptions) run(ctx context.Context) (err error) {
	var namespace string
	if !o.allNamespaces {
		if namespace, err = o.namespace(); err != nil {
			return err
		}
	}
	if o.watch && o.snapshot != "" {
		return errors.New("a snapshot does not change: give only one of -w and --snapshot")
	}
	began := time.Now()
	list, err := o.read(ctx, namespace)
	if err == nil {
		err = o.show(list)
	}
	if err != nil || !o.watch {
		return err
	}
	return o.follow(ctx, list, time.Since(began))
}

func (o *queueOptions) read(ctx context.Context, namespace string) (*queuetext.List, error) {
	view, err := o.viewOfJobs(ctx, namespace)
	if err != nil {
		return nil, err
	}
	diagnosis := view.Diagnose()
	return &queuetext.List{Diagnosis: diagnosis, In: namespace, Entries: diagnosis.Queue(namespace), Style: outlookStyle}, nil
}

func (o *queueOptions) redraws() bool {
	_, isTerminal := terminal.WidthOf(o.Out)
	return o.watch && isTerminal && o.output.format == formatText
}

func (o *queueOptions) show(list *queuetext.List) error {
	if o.output.format != formatText {
		return printItems(o.Out, o.output.format, slices.Values(list.Entries))
	}
	p := o.answers(o.stdout(), list.Diagnosis.View)
	if o.redraws() {
		_, p.Err = fmt.Fprint(o.Out, "\x1b[H\x1b[2J")
		list.MostRows = terminal.HeightOf(o.Out)
	}
	list.Width, _ = terminal.WidthOf(o.Out)
	if o.watch {
		p.Linef("%s", terminal.Faint("At "+list.Diagnosis.Now.Format(time.TimeOnly)))
	}
	list.Print(p.Printer, o.whyCommand)
	incomplete, age := list.Diagnosis.QueueCaveats(list.In)
	if p.caveat(list.Diagnosis.Source(), incomplete); age.InDoubt() || !o.redraws() {
		p.reportAge(age)
	}
	return p.Err
}

// follow shows the list again until it is interrupted. Into a pipe it writes only when a job has changed its state or its place.
func (o *queueOptions) follow(ctx context.Context, shown *queuetext.List, took time.Duration) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(watchInterval, watchRest*took)):
		}
		began := time.Now()
		list, err := o.read(ctx, shown.In)
		switch took = time.Since(began); {
		case errors.Is(err, context.Canceled):
		case err != nil:
			o.stderr().Warning(fmt.Sprintf("the list above is from %s, and cannot be renewed now: %v", shown.Diagnosis.Now.Format(time.TimeOnly), err))
			took = 0
		case o.redraws() || !slices.EqualFunc(shown.Entries, list.Entries, func(a, b *query.QueueEntry) bool { return a.SameAs(b, list.Diagnosis.Now) }):
			if shown = list; !o.redraws() && o.output.format != formatJSON {
				_, _ = fmt.Fprintln(o.Out, map[format]string{formatYAML: "---"}[o.output.format]) // The next write reports a failure.
			}
			if err := o.show(list); err != nil {
				return err
			}
		}
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/draft"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/source"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/plugin/workers"
)

type whyOptions struct {
	*app
	output        *outputFlag
	input         *manifest.Input
	allNamespaces bool
	workers       workers.Contexts
}

func newWhyCommand(a *app) *cobra.Command {
	o := &whyOptions{app: a, workers: workers.Contexts{}}
	cmd := &cobra.Command{
		Use:   "why [TYPE/NAME | -A | -l SELECTOR | -f FILE]",
		Short: "Say why jobs wait, and what would start them",
		Long: `Say why a job is not running, when it is expected to, and what would start it.

Name a job of any kind, one of its Pods, or its Workload. With no name, all that
waits is listed by cause. With -f, a job is judged before it is submitted. Name a
node to see what runs on it, and why the waiting jobs do not use it.

The answer is worked out from the cluster's queues. If you may not read them, it
comes from the AdmissionReport that the operator keeps in your namespace.`,
		Example: `  # Why is this job not running?
  kubectl kueuestack why job/train -n team-a

  # Everything that waits, in all namespaces
  kubectl kueuestack why -A

  # The jobs of one sweep
  kubectl kueuestack why -l sweep=lr

  # Would this job start?
  kubectl kueuestack why -f job.yaml

  # Why is this node idle?
  kubectl kueuestack why node/gpu-7

  # What does the MultiKueue worker west say? Its context is gke-west.
  kubectl kueuestack why job/train --worker west=gke-west

  # Only the reason, for a script
  kubectl kueuestack why job/train -o json | jq -r .reason`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeJobs,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "List what waits in all namespaces")
	o.output = addOutputFlag(cmd, formatText, formatJSON, formatYAML)
	o.input = addFilenameFlag(cmd, "Jobs that are not yet submitted")
	cmd.Flags().Func("worker", "Also ask this MultiKueue worker, given as `NAME=CONTEXT` of your kubeconfig. Can be repeated", o.workers.Add)
	addSelectorFlag(cmd, a)
	addSnapshotFlag(cmd, a, snapshotAsCluster)
	return cmd
}

func (o *whyOptions) run(ctx context.Context, args []string) error {
	named, files := len(args) > 0, len(o.input.Paths) > 0
	if err := o.checkWorkers(named); err != nil {
		return err
	}
	switch {
	case (named && files) || (o.allNamespaces && (named || files)):
		return errors.New("give only one of TYPE/NAME, -A and -f")
	case o.selector != nil && (named || files):
		return errors.New("give only one of TYPE/NAME, -l and -f")
	case o.allNamespaces:
		return o.list(ctx, "")
	}
	namespace, err := o.namespace()
	switch {
	case err != nil:
		return err
	case files:
		return o.predict(ctx, namespace)
	case !named:
		return o.list(ctx, namespace)
	}
	kind, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if !strings.Contains(args[0], "/") && len(args) == 1 && kind != "" {
		return fmt.Errorf("name one job as TYPE/NAME, such as job/%s", kind)
	}
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("name one job as TYPE/NAME, such as job/train, not %q", strings.Join(args, " "))
	}
	question := query.Question{Namespace: namespace, Type: kind, Name: name}
	if question.NamesNode() {
		if err := o.checkWorkers(false); err != nil {
			return err
		}
		return o.explainNode(ctx, name)
	}
	return o.explain(ctx, question)
}

func (o *whyOptions) explain(ctx context.Context, question query.Question) error {
	var object *query.Object
	view, err := o.view(ctx, func(live *source.Live) (view *query.View, err error) {
		view, object, err = live.ViewOfJob(ctx, question)
		return view, err
	})
	if err == nil && object == nil {
		object, err = view.Find(question)
	}
	if err != nil {
		return err
	}
	explanation, err := view.Diagnose().About(object)
	if err == nil {
		err = o.askWorkers(ctx, &explanation)
	}
	if err != nil {
		return err
	}
	return o.print(o.output.format, explanation, func(p *terminal.Printer) { o.answers(p, view).job(&explanation) })
}

func (o *whyOptions) list(ctx context.Context, namespace string) error {
	view, err := o.viewOfJobs(ctx, namespace)
	if err != nil {
		return err
	}
	diagnosis := view.Diagnose()
	groups := diagnosis.Waiting(namespace)
	if o.output.format == formatText {
		p := o.answers(o.stdout(), view)
		p.listing(diagnosis, groups, namespace)
		return p.Err
	}
	return printItems(o.Out, o.output.format, func(yield func(answer.Explanation) bool) {
		for _, group := range groups {
			for _, member := range group.Members {
				if !yield(diagnosis.Explain(member)) {
					return
				}
			}
		}
	})
}

func (o *whyOptions) predict(ctx context.Context, namespace string) error {
	drafts, err := draft.Read(o.input, o.In, namespace)
	if err != nil {
		return err
	}
	var view *query.View
	answers := make([]answer.Explanation, len(drafts))
	for i, job := range drafts {
		if *o.kube.Namespace != "" && job.Namespace() != namespace {
			return fmt.Errorf("a job in the input is for namespace %s, but -n says %s", job.Namespace(), namespace)
		}
		if view == nil || !view.Covers(job.Namespace()) {
			if view, err = o.view(ctx, func(live *source.Live) (*query.View, error) {
				return live.ViewOfDrafts(ctx, job.Namespace(), drafts)
			}); err != nil {
				return err
			}
		}
		if answers[i], err = view.Predict(job); err != nil {
			return err
		}
	}
	if o.output.format != formatText && len(answers) > 1 {
		return printItems(o.Out, o.output.format, slices.Values(answers))
	}
	return o.print(o.output.format, answers[0], func(p *terminal.Printer) { o.answers(p, view).predictions(answers) })
}

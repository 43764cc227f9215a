// Package cli is the command line of the kubectl plugin. It parses flags, and prints what query, plan, lint and importer
// give it. It may not decide anything about a job or a stack.
package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
)

// Exit statuses.
const (
	exitAnswered = 0
	exitFindings = 1
	exitError    = 2
)

// errFindings ends a command that has printed findings which fail its gate.
var errFindings = errors.New("findings fail the gate")

// app is what all commands share.
type app struct {
	genericiooptions.IOStreams
	kube *genericclioptions.ConfigFlags
	// snapshot is the value of --snapshot, and empty without it.
	snapshot string
	// selector is the value of -l, and nil without it.
	selector labels.Selector
	// slowServer receives the API server's address, once, when a request has had to wait for it.
	slowServer chan string
}

// client-go logs the errors that it also returns, and those are worded here. Its logger is global, and has no lock.
var silenceClientGo = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Run runs the plugin with the given arguments and returns its exit status.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	silenceClientGo()
	a := &app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true)}
	a.limitWaiting()
	root := newRootCommand(a)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args

	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitAnswered
	case errors.Is(err, errFindings):
		return exitFindings
	default:
		printError(a.stderr(), explainTimeout(err))
		return exitError
	}
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-kueuestack",
		Short: "Say why Kueue jobs wait, and check a KueueStack before it is applied",
		Long: `Say why Kueue jobs wait, and check a KueueStack before it is applied.

No command writes to the cluster. The exit status is 0 for an answer, 1 for
findings that fail a gate, and 2 for an error.`,
		Example: `  # Why is my job not running, and what would start it?
  kubectl kueuestack why job/train

  # Everything that waits, grouped by cause
  kubectl kueuestack why -A

  # What runs and waits, and when will each job start?
  kubectl kueuestack queue

  # What is the largest job that would start now, and why are GPUs idle?
  kubectl kueuestack capacity

  # What would this change do to waiting and running jobs?
  kubectl kueuestack plan -f stack.yaml`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kueuestack"},
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	addKubectlFlags(root, a)

	root.AddCommand(
		newCapacityCommand(a),
		newLintCommand(a),
		newRenderCommand(a),
		newImportCommand(a),
		newCompletionCommand(a),
		newOptionsCommand(a),
		newPlanCommand(a),
		newQueueCommand(a),
		newSnapshotCommand(a),
		newStatusCommand(a),
		newUICommand(a),
		newVersionCommand(a),
		newWhyCommand(a),
	)
	return root
}

func printError(p *terminal.Printer, err error) {
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	first, rest, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	p.Linef("%s %s", terminal.Red("error:"), first)
	for line := range strings.Lines(rest) {
		p.Linef("%s", strings.TrimSuffix(line, "\n"))
	}
}

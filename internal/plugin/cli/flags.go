package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
)

// format is a value of --output.
type format string

const (
	formatText     format = "text"
	formatJSON     format = "json"
	formatYAML     format = "yaml"
	formatMarkdown format = "markdown"
)

// outputFlag is --output, limited to the formats of one command.
type outputFlag struct {
	format  format
	allowed []string
}

// addOutputFlag adds -o to cmd. The first format is the default.
func addOutputFlag(cmd *cobra.Command, formats ...format) *outputFlag {
	flag := &outputFlag{format: formats[0]}
	for _, f := range formats {
		flag.allowed = append(flag.allowed, string(f))
	}
	cmd.Flags().VarP(flag, "output", "o", "Output format: "+strings.Join(flag.allowed, ", "))
	must(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(flag.allowed, cobra.ShellCompDirectiveNoFileComp)))
	return flag
}

func (f *outputFlag) String() string { return string(f.format) }
func (f *outputFlag) Type() string   { return "format" }

func (f *outputFlag) Set(value string) error {
	if !slices.Contains(f.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
	}
	f.format = format(value)
	return nil
}

// addFilenameFlag adds the repeatable -f, and -R, to cmd. The usage says what the files hold.
func addFilenameFlag(cmd *cobra.Command, usage string) *manifest.Input {
	input := &manifest.Input{}
	cmd.Flags().BoolVarP(&input.Recursive, "recursive", "R", false, "Also read the folders within a folder given with -f")
	cmd.Flags().StringArrayVarP(&input.Paths, "filename", "f", nil, usage+": a `file`, a folder, or - for standard input; may be repeated")
	must(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	return input
}

// The two uses of --snapshot.
const (
	snapshotAsCluster = "Read this snapshot `file` in place of the cluster"
	snapshotAsFacts   = "Take nodes and namespaces from this snapshot `file`"
)

// addSnapshotFlag refuses an empty name, as from an unset variable, which would get an answer about another cluster.
func addSnapshotFlag(cmd *cobra.Command, a *app, usage string) {
	cmd.Flags().Func("snapshot", usage, func(path string) error {
		if path == "" {
			return errors.New("name a file")
		}
		a.snapshot = path
		return nil
	})
}

func addSelectorFlag(cmd *cobra.Command, a *app) {
	cmd.Flags().FuncP("selector", "l", "Only the jobs whose own labels match this `selector`, such as sweep=lr", func(text string) (err error) {
		if a.selector, err = labels.Parse(text); err == nil && a.selector.Empty() {
			return errors.New("give a selector, such as sweep=lr")
		}
		return err
	})
	must(cmd.RegisterFlagCompletionFunc("selector", cobra.NoFileCompletions))
}

// addKubectlFlags adds kubectl's connection flags to every command. As in
// kubectl, help shows the everyday ones and leaves the rest to "options".
func addKubectlFlags(root *cobra.Command, a *app) {
	flags := root.PersistentFlags()
	a.kube.AddFlags(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig"}, flag.Name)
	})
	flags.Lookup("request-timeout").Usage = fmt.Sprintf("How long one request may take, such as 5s or 2m; 0 is no limit. "+
		"Without it, a request ends when the API server has sent nothing for %s", maxSilence)
	must(root.RegisterFlagCompletionFunc("context", a.completeContexts))
	must(root.RegisterFlagCompletionFunc("namespace", a.completeKind(cluster.KindNamespace)))
}

func newOptionsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "options",
		Short:             "List the kubectl flags that every command takes",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags := cmd.Root().PersistentFlags()
			flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = false })
			_, err := fmt.Fprint(a.Out, flags.FlagUsages())
			return err
		},
	}
}

// must is for cobra's set-up calls, which fail only on a misspelt flag name.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// filesNeedFlag refuses arguments, which cobra would call unknown commands.
func filesNeedFlag(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments: to read a file, use -f %s", cmd.Name(), args[0])
	}
	return nil
}

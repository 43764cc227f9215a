package cli

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// completer is the program that kubectl runs to complete this plugin's arguments.
const completer = "kubectl_complete-kueuestack"

// Arguments returns the arguments for Run from those of the process. Started
// through a link named kubectl_complete-kueuestack, the plugin completes them.
func Arguments(process []string) []string {
	if strings.TrimSuffix(filepath.Base(process[0]), ".exe") == completer {
		return append([]string{cobra.ShellCompRequestCmd}, process[1:]...)
	}
	return process[1:]
}

func newCompletionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell completion script",
		Long: `Print a script that completes the command kubectl-kueuestack.

To complete "kubectl kueuestack" no script is needed beyond kubectl's own: put a
link to the plugin on PATH under the name ` + completer + `.`,
		Example: `  # Complete "kubectl kueuestack"
  plugin=$(command -v kubectl-kueuestack)
  ln -s "$plugin" "$(dirname "$plugin")/` + completer + `"

  # Complete "kubectl-kueuestack" in this shell
  source <(kubectl kueuestack completion bash)`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.Out, true)
			case "zsh":
				return root.GenZshCompletion(a.Out)
			case "fish":
				return root.GenFishCompletion(a.Out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(a.Out)
			}
		},
	}
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	config, err := a.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return completions(slices.Collect(maps.Keys(config.Contexts)), prefix)
}

// completions offers the names that start with prefix.
func completions(names []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	slices.Sort(names)
	return names, cobra.ShellCompDirectiveNoFileComp
}

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func heading(text string) {
	fmt.Printf("\n%s\n%s\n", text, strings.Repeat("=", len(text)))
}

// kubectl shows a command as a person would type it, and runs it.
func (d *demo) kubectl(ctx context.Context, args ...string) error {
	typed := "kubectl"
	for _, arg := range args {
		if strings.Contains(arg, `"`) {
			arg = "'" + arg + "'"
		}
		typed += " " + arg
	}
	fmt.Printf("\n$ %s\n", typed)
	cmd := exec.CommandContext(ctx, filepath.Join(d.BinDir(), "kubectl"), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+d.Kubeconfig, "KUBECACHEDIR="+filepath.Join(d.Dir, "kubectl-cache"), "PATH="+d.BinDir())
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", typed, err)
	}
	return nil
}

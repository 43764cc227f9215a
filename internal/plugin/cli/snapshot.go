package cli

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/source"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

func newSnapshotCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "snapshot [FILE]",
		Short: "Save the cluster's queues and jobs to one redacted file",
		Long: `Save the cluster's queues and jobs to FILE, or to standard output. The commands
why, queue, capacity, status, plan, ui, lint and render read it with --snapshot.
A FILE whose name ends in .gz is compressed.

It holds names, labels, quotas, resource requests and status messages, from every
namespace, and the names and requests of all Pods on the nodes.

It holds no Secrets or Helm values, and nothing of what jobs run: no images,
commands, arguments, environment or volumes.`,
		Example: `  # Take a snapshot, and ask it a question later
  kubectl kueuestack snapshot cluster.json
  kubectl kueuestack why -A --snapshot cluster.json

  # Compress it for a bug report; it can be read as it is
  kubectl kueuestack snapshot cluster.json.gz`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			take := func(out io.Writer) error { return a.takeSnapshot(cmd.Context(), out) }
			if len(args) == 0 || args[0] == "-" {
				return take(a.Out)
			}
			return replaceFile(args[0], compressedFor(args[0], take))
		},
	}
}

func (a *app) takeSnapshot(ctx context.Context, out io.Writer) error {
	unread, err := read(a, func(live *source.Live) (map[cluster.Kind]cluster.Access, error) { return live.WriteSnapshot(ctx, out) })
	if err != nil {
		return err
	}
	p := a.stderr()
	if unread[cluster.KindWorkload] == cluster.NotServed {
		p.Warning("Kueue is not installed in this cluster, so the snapshot holds no queues or Workloads")
	}
	maps.DeleteFunc(unread, func(_ cluster.Kind, access cluster.Access) bool { return access != cluster.Forbidden })
	// These are Pods and Events, which are named as such.
	delete(unread, cluster.KindBoundPod)
	delete(unread, cluster.KindScaleUp)
	if len(unread) > 0 {
		p.Warning("the snapshot lacks what you may not list in all namespaces: " + prose.Join(slices.Sorted(maps.Keys(unread))))
	}
	return p.Err
}

// compressedFor returns write, through gzip if the file's name asks for that.
func compressedFor(path string, write func(io.Writer) error) func(io.Writer) error {
	if filepath.Ext(path) != ".gz" {
		return write
	}
	return func(out io.Writer) error {
		compressed := gzip.NewWriter(out)
		return errors.Join(write(compressed), compressed.Close())
	}
}

// replaceFile leaves the file as it was unless write succeeds. What it writes is readable by its owner only.
func replaceFile(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name one, or none to write to standard output", path)
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	if err := errors.Join(write(temp), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

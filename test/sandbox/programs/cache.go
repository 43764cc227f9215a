package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/kueuestack/kueuestack/test/sandbox/filelock"
)

// CacheDir is where programs and charts are kept. It is safe to delete while no sandbox runs.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "kueuestack"), err
}

// cached returns the folder named key, which create makes if no earlier call has finished making it.
func cached(ctx context.Context, key string, create func(dir string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, key)
	lock, err := filelock.Acquire(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()

	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := create(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o600)
}

// Step announces a long step, and keeps saying that it runs until the result is called. progress may be nil.
func Step(progress io.Writer, format string, args ...any) (done func()) {
	if progress == nil {
		return func() {}
	}
	_, _ = fmt.Fprintf(progress, format+"\n", args...)
	start, stop := time.Now(), make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(30 * time.Second):
				_, _ = fmt.Fprintf(progress, "  still at it after %s\n", time.Since(start).Round(time.Second))
			}
		}
	}()
	return func() { stop <- struct{}{} }
}

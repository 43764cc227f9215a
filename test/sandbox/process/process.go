// Package process runs the sandbox's programs: servers that log to a file and die with their
// parent, and short commands whose output is wanted.
package process

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Spec says how to run a server.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment, so that the user's proxies and credentials stay out.
	Env []string
	Dir string
	// LogFile is appended to.
	LogFile string
}

// Process is a server that has been started.
type Process struct {
	Spec Spec
	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs a server in a process group of its own.
func Start(spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(spec.Path, spec.Args...)
	cmd.Env = append([]string{}, spec.Env...) // nil would inherit ours
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = spec.Dir, log, log, childAttributes()
	p := &Process{Spec: spec, cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Err reports how it ended
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", spec.Path, err)
	}
	return p, nil
}

// PID is the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err is nil while the process runs. Afterwards it says how it ended, and what it logged last.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return fmt.Errorf("%s ended (%s); %s ends:\n%s",
			filepath.Base(p.Spec.Path), p.cmd.ProcessState, p.Spec.LogFile, tail(p.Spec.LogFile))
	default:
		return nil
	}
}

// Stop asks the process to end, kills its group after the grace period, and waits for it.
func (p *Process) Stop(grace time.Duration) {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	select {
	case <-p.done:
	case <-time.After(grace):
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
		<-p.done
	}
}

func tail(path string) string {
	const length = 2000
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-length):])
}

// Output runs a command in dir and returns what it printed. An error includes its stderr.
func Output(ctx context.Context, dir, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(name), strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}

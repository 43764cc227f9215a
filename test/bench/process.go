package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// usage is what a process has cost so far.
type usage struct {
	cpu          time.Duration
	rss, peakRSS uint64
	age          time.Duration
}

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

func usageOf(pid int) (usage, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return usage{}, err
	}
	text, err := os.ReadFile("/proc/uptime")
	if err != nil {
		return usage{}, err
	}
	uptime, err := time.ParseDuration(strings.Fields(string(text))[0] + "s")
	return usage{
		cpu: time.Duration(stat.UTime+stat.STime) * clockTick, rss: status.VmRSS, peakRSS: status.VmHWM,
		age: uptime - time.Duration(stat.Starttime)*clockTick,
	}, err
}

// measure runs a command to its end, drops its output, and returns its wall time and peak RSS. The peak is polled,
// because the one that the kernel reports at exit is never below the parent's.
func measure(ctx context.Context, env []string, program string, args ...string) (usage, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return usage{}, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for peak := uint64(0); ; {
		select {
		case err := <-done:
			if err != nil {
				return usage{}, fmt.Errorf("%s: %w: %s", cmd, err, stderr.String())
			}
			return usage{age: time.Since(started), peakRSS: peak}, nil
		case <-time.After(clockTick):
			if now, err := usageOf(cmd.Process.Pid); err == nil {
				peak = max(peak, now.peakRSS)
			}
		}
	}
}

func machine() string {
	text := fmt.Sprintf("%d cores", runtime.NumCPU())
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := fs.CPUInfo(); err == nil && len(cpus) > 0 && cpus[0].ModelName != "" {
			text += " (" + cpus[0].ModelName + ")"
		}
		if memory, err := fs.Meminfo(); err == nil && memory.MemTotalBytes != nil {
			text += fmt.Sprintf(", %d GiB", *memory.MemTotalBytes>>30)
		}
	}
	return fmt.Sprintf("%s, %s/%s, %s", text, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

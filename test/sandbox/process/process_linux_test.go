package process_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kueuestack/kueuestack/test/sandbox/filelock"
	"github.com/kueuestack/kueuestack/test/sandbox/process"
)

// TestMain lets the test binary play a server. A parent starts a child; a child holds a lock for as long as it lives.
func TestMain(m *testing.M) {
	dir := os.Getenv("DIR")
	switch os.Getenv("PROCESS_TEST_ROLE") {
	case "parent":
		if _, err := play("child", dir); err != nil {
			panic(err)
		}
	case "child":
		lock, err := filelock.Try(filepath.Join(dir, "alive"))
		if err != nil {
			panic(err)
		}
		defer func() { _ = lock.Close() }()
		println("locked")
	default:
		m.Run()
		return
	}
	time.Sleep(2 * time.Minute)
}

func play(role, dir string) (*process.Process, error) {
	return process.Start(process.Spec{
		Path: os.Args[0], Env: []string{"PROCESS_TEST_ROLE=" + role, "DIR=" + dir}, LogFile: filepath.Join(dir, role+".log"),
	})
}

func TestAServerDiesWithItsKilledParent(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	parent, err := play("parent", dir)
	if err != nil {
		t.Fatal(err)
	}
	defer parent.Stop(0)
	for log := []byte{}; !strings.Contains(string(log), "locked"); log, _ = os.ReadFile(filepath.Join(dir, "child.log")) {
		if ctx.Err() != nil {
			t.Fatalf("the child did not start: %v", parent.Err())
		}
		time.Sleep(10 * time.Millisecond)
	}

	if err := syscall.Kill(parent.PID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	lock, err := filelock.Acquire(ctx, filepath.Join(dir, "alive"))
	if err != nil {
		t.Fatalf("the child outlived its parent: %v", err)
	}
	_ = lock.Close()
}

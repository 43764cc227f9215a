package browser

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// seesOldData waits for a notice. It must come as soon as the manual says, be in view at the end of the page, and give an age that grows.
func (b *tab) seesOldData(selector, phrase string) {
	b.e.T.Helper()
	began := time.Now()
	first := b.sees(selector, phrase)
	if took := time.Since(began); took > 15*time.Second {
		b.e.T.Errorf("The notice took %s: %s", took, first)
	}
	if !regexp.MustCompile(`\b\d+s (old|ago)`).MatchString(first) {
		b.e.T.Errorf("The notice has no age: %s", first)
	}
	b.e.Must(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: 800, Height: 300}))
	b.until(`s => {
		scrollTo(0, document.body.scrollHeight);
		const box = document.querySelector(s).getBoundingClientRect();
		return scrollY > 100 && box.top >= 0 && box.bottom <= innerHeight;
	}`, selector)
	b.until(`(s, first) => document.querySelector(s).innerText.trim() !== first`, selector, first)
	if source, _ := b.read("#source"); regexp.MustCompile(`\bLive\b`).MatchString(source) {
		b.e.T.Errorf("The page still says %s", source)
	}
}

func TestASuspendedCommandIsNoticed(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	address, command := start(t, e.Kubeconfig)
	b := openTab(e, address)
	b.sees("#source", "Live")

	e.Must(command.Signal(syscall.SIGSTOP))
	resume := func() { _ = command.Signal(syscall.SIGCONT) }
	defer resume()
	b.seesOldData("#offline", "does not update")
	resume()
	b.sees("#source", "Live")
	b.until(`() => !document.getElementById("offline").checkVisibility()`)
}

func TestASuspendedProxyIsNoticed(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	proxy, kubeconfig := e.StartProxy()
	tm := newTeam(e)
	address, _ := serve(t, kubeconfig)
	b := openTab(e, address)
	b.visit(b.root + tm.jobPath()) // This page also lists Events, which must not hang it.
	b.sees("#source", "Live")
	b.sees(".verdict", "ExceedsMaxQuota")

	resume := proxy.Hang()
	defer resume()
	b.seesOldData("#stale", "the API server has sent nothing")
	b.sees(".verdict", "ExceedsMaxQuota")
	resume()
	b.sees("#source", "Live")
}

func TestAStoppedOperatorsConditionsAreCalledOld(t *testing.T) {
	e := harness.Shared(t)
	tm := newTeam(e)
	address, _ := serve(t, e.Kubeconfig)
	b := openTab(e, address)
	b.sees("#stacks", "Ready: True")
	b.until(`() => document.querySelector("#stacks .icon.good")`)

	e.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 0)
	resume := sync.OnceFunc(func() { e.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 1) })
	defer resume()
	b.sees("#notices", "The operator is down")
	b.sees("#stacks", "This is what it last wrote")
	b.until(`() => !document.querySelector("#stacks .icon.good")`)
	snapshot := filepath.Join(t.TempDir(), "snapshot")
	e.Plugin("snapshot", snapshot)
	if status := e.Plugin("status", tm.name, "--snapshot", snapshot); !strings.Contains(status.Stdout, "the operator has no available pod") {
		t.Errorf("status says %+v", status)
	}
	resume()
	b.until(`() => !document.querySelector("#notices") && document.querySelector("#stacks .icon.good")`)
}

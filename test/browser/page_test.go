package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/test/harness"
)

// team is a stack whose flavor, cohort and queue have one name, and a job that is too large for them.
type team struct {
	name, namespace string
	big             *batchv1.Job
}

func newTeam(e *harness.Env) team {
	name, namespace := e.Name("team"), e.Namespace(nil)
	e.Apply(`
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata: {name: %[1]s}
spec:
  deletionPolicy: Delete
  diagnostics: {scope: OwnQueues}
  flavors: [{name: %[1]s}]
  queues:
  - name: %[1]s
    cohortName: %[1]s
    quotas: [{flavor: %[1]s, nominalQuota: {cpu: 2}}]
    localQueues: [{namespace: %[2]s, name: batch}]
`, name, namespace)
	e.WaitStack(name, v1alpha1.ConditionReady, metav1.ConditionTrue, "")
	big := harness.Job(namespace, "big", "batch", harness.Pods(3))
	e.Create(big)
	e.WorkloadOf(big)
	return team{name, namespace, big}
}

func (tm team) jobPath() string { return "/jobs/" + tm.namespace + "/Job/" + tm.big.Name }

func TestFromTheOverviewToAFixThatStartsTheJob(t *testing.T) {
	e := harness.Shared(t)
	tm := newTeam(e)
	address, _ := serve(t, e.Kubeconfig)

	b := openTab(e, address)
	b.sees("main", "blocked", "ExceedsMaxQuota", "KueueStack "+tm.name, "Ready: True")
	b.click("#Blocked-ExceedsMaxQuota a.count")
	b.click(`a[href*="` + tm.jobPath() + `"]`)
	b.sees(".verdict", "Blocked ExceedsMaxQuota", "3 pods × 1 cpu", "for admission", "Admin fix")
	b.sees(".stop.stuck", "Blocked here", tm.name)

	b.click("#fixes .copy")
	b.sees("#announcer", "Copied")
	command := b.eval(`() => navigator.clipboard.readText()`).Str()
	if why := e.Plugin("why", "-n", tm.namespace, "job/big"); !strings.Contains(why.Stdout, command+"\n") {
		t.Errorf("The page gives the command\n%s\nbut why says\n%s%s", command, why.Stdout, why.Stderr)
	}

	stayed := b.forbidReload()
	b.runFix("#fixes")
	e.WaitStarted(tm.big)
	b.sees(".verdict .badge", "Running")
	b.sees("#pod-sets", "3 on "+tm.name)
	b.sees("#events", "Admitted")
	b.until(`() => document.title.startsWith("Running") && !document.querySelector("#fixes, .stuck")`)
	stayed()
}

func TestAUserOfOneNamespaceSeesThatOne(t *testing.T) {
	e := harness.Shared(t)
	own, other := newTeam(e), newTeam(e)
	user := e.Name("owner")
	e.MustKubectl("create", "rolebinding", user, "-n", own.namespace, "--user", user, "--clusterrole", "kueue-batch-user-role")
	kubeconfig := e.User(user)
	address, _ := serve(t, kubeconfig, "-n", own.namespace)

	b := openTab(e, address)
	b.until(`want => location.search === want`, "?namespace="+own.namespace)
	b.visit(b.root + "/")
	seen := b.sees("main", "You see namespace "+own.namespace+" only", "1 job is blocked", "ExceedsMaxQuota", "You may not read ClusterQueues")
	b.click(".cause .row-link")
	var why answer.Explanation
	e.Must(json.Unmarshal([]byte(e.As(kubeconfig).Plugin("why", "-n", own.namespace, "job/big", "-o", "json").Stdout), &why))
	b.sees(".verdict", "Blocked ExceedsMaxQuota", why.Message)
	seen += b.sees("main", "Blocked here", "Not visible")
	for path, phrase := range map[string]string{
		"/workloads":                 "1–1 of 1",
		"/localqueues":               own.namespace + "/batch",
		"/clusterqueues/" + own.name: "You may not read ClusterQueue",
	} {
		b.visit(b.root + path)
		seen += b.sees("main", phrase)
	}
	if strings.Contains(seen, other.namespace) || strings.Contains(seen, other.name) {
		t.Errorf("The pages name another team:\n%s", seen)
	}
	b.visit(b.root + other.jobPath())
	b.sees("main", "You may not read Job")

	address, _ = serve(t, kubeconfig, "-n", other.namespace)
	b.signIn(address)
	b.sees("main", "You may not list Workloads", other.namespace)
}

func TestUsingThePage(t *testing.T) {
	e := harness.Shared(t)
	tm := newTeam(e)
	address, stop := serve(t, e.Kubeconfig)
	run := openTab(e, address).run
	list := "/workloads?namespace=" + tm.namespace

	run("by keyboard, with the filters kept in the address", list, func(b *tab) {
		b.sees("#results", "1–1 of 1")
		stayed := b.forbidReload()
		b.press(input.Slash, input.KeyS, input.KeyM, input.KeyA, input.KeyL)
		b.sees("#results", "No job matches")
		b.until(`want => location.search === want`, "?q=smal&namespace="+tm.namespace)

		e.Create(harness.Job(tm.namespace, "small", "batch"))
		b.sees("#results", "small", "Running")
		b.until(`() => document.activeElement.value === "smal"`)
		stayed()
		b.press(input.Escape, input.KeyJ, input.Enter)
		b.sees("h1", "small")
	})

	run("with the focus kept on a row that moves, and on the next if it goes", list, func(b *tab) {
		first, second := harness.Job(tm.namespace, "first", "batch", harness.Pods(4)), harness.Job(tm.namespace, "second", "batch", harness.Pods(4))
		e.Create(first, second)
		b.sees("#results", "first Job in "+tm.namespace+" Blocked", "second Job in "+tm.namespace+" Blocked")
		b.press(input.KeyJ, input.KeyJ, input.KeyJ)
		e.Delete(first)
		b.until(`() => !document.querySelector("#results").innerText.includes("first") && document.activeElement.text === "second"`)

		e.Create(harness.Job(tm.namespace, "third", "batch", harness.Pods(4)))
		b.sees("#results", "third Job in "+tm.namespace+" Blocked")
		e.Delete(second)
		b.until(`() => document.activeElement.text === "third"`)
	})

	run("with the search key on a page that has no search box", "/", func(b *tab) {
		b.press(input.Slash)
		b.sees("#results", tm.big.Name)
	})

	run("with the cookie kept from a server on another port", "/", func(b *tab) {
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprintf(w, "%d cookies", len(r.Cookies()))
		}))
		defer other.Close()
		b.visit(other.URL)
		b.sees("body", "0 cookies")
	})

	run("in both themes", "/", func(b *tab) {
		const background = `() => getComputedStyle(document.documentElement).backgroundColor`
		b.click("#theme")
		light := b.eval(background).Str()
		b.click("#theme")
		b.visit(b.root + list)
		if dark := b.eval(background).Str(); dark == light {
			b.e.T.Errorf("The background is %s in both", dark)
		}
	})

	run("with markup in a message", list, func(b *tab) {
		const markup = `<b id="injected">bold</b> & <img src="/nothing">`
		e.Create(&corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: tm.namespace, Name: "markup"},
			InvolvedObject: corev1.ObjectReference{Namespace: tm.namespace, Kind: "Job", Name: tm.big.Name, UID: tm.big.UID},
			Reason:         "Noted", Message: markup,
		})
		b.visit(b.root + tm.jobPath())
		b.sees("#events", markup)
		b.until(`() => !document.querySelector("#injected, main img")`)
	})

	run("while the command stops, and starts again on a snapshot", tm.jobPath(), func(b *tab) {
		snapshot := filepath.Join(b.e.T.TempDir(), "snapshot")
		b.e.Must(os.WriteFile(snapshot, []byte(e.Plugin("snapshot").Stdout), 0o600))
		b.sees("#source", "Live")
		stop()
		b.sees("#offline", "Disconnected")

		parsed, err := url.Parse(address)
		b.e.Must(err)
		again, _ := serve(b.e.T, os.DevNull, "--snapshot", snapshot, "--port", parsed.Port())
		b.visit(b.root + tm.jobPath())
		b.sees("body", "Refused")
		b.signIn(again)
		b.visit(b.root + tm.jobPath())
		b.sees("#source", "Snapshot of")
		b.sees(".verdict", "ExceedsMaxQuota")
		b.until(`() => !document.getElementById("offline").checkVisibility()`)
	})
}

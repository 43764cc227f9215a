package browser

import (
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// crawl returns the HTML of some pages, and of all that they lead to. It follows no link into a filtered list.
func (b *tab) crawl(paths ...string) string {
	b.e.T.Helper()
	result, err := b.patient().Eval(`async (root, paths) => {
		const seen = new Set(paths.map(path => root + path));
		let all = "";
		for (const address of seen) {
			const html = await (await fetch(address)).text();
			all += html;
			for (const link of new DOMParser().parseFromString(html, "text/html").querySelectorAll("main a, nav a")) {
				if (!link.href.includes("outlook=")) seen.add(link.href);
			}
		}
		return all;
	}`, b.root, paths)
	b.e.Must(err)
	return result.Value.Str()
}

func TestNoViewTellsATenantOfTheOneThatPreemptedIt(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	name, own, other := e.Name("pool"), e.Namespace(nil), e.Namespace(nil)
	e.AddNode(sandbox.Node{Name: name, Labels: map[string]string{"pool": name}})
	e.Apply(`
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata: {name: %[1]s}
spec:
  deletionPolicy: Delete
  diagnostics: {scope: OwnQueues}
  flavors: [{name: %[1]s, nodeLabels: {pool: %[1]s}}]
  queues:
  - {name: %[1]s, cohortName: %[1]s, quotas: [{flavor: %[1]s, nominalQuota: {cpu: 0}}], localQueues: [{namespace: %[2]s, name: batch}]}
  - name: %[1]s-rival
    cohortName: %[1]s
    preemption: {reclaimWithinCohort: Any}
    quotas: [{flavor: %[1]s, nominalQuota: {cpu: 1}}]
    localQueues: [{namespace: %[3]s, name: batch}]
`, name, own, other)
	mine := harness.Job(own, "mine", "batch")
	e.Create(mine)
	e.WaitStarted(mine)
	e.Create(harness.Job(other, "rival", "batch", harness.Annotation(v1alpha1.ExpectedDurationAnnotation, "3h")))
	job, queue := "/jobs/"+own+"/Job/mine", "/localqueues/"+own+"/batch"
	others := []string{"/capacity/" + name, "/nodes/" + name, "/cohorts/" + name, "/flavors/" + name}

	// An admin is told on each view, or the check below would prove nothing.
	address, _ := serve(t, e.Kubeconfig)
	b := openTab(e, address)
	b.visit(b.root + job)
	b.sees("#evictions", "Preempted by Job "+other+"/rival")
	b.sees("#forecast", "After the end of Job "+other+"/rival")
	for _, path := range append([]string{queue}, others...) {
		b.visit(b.root + path)
		b.until(`() => document.querySelector("main").innerHTML.includes("rival")`)
	}

	e.MustKubectl("create", "rolebinding", name, "-n", own, "--user", name, "--clusterrole", "kueue-batch-user-role")
	address, _ = serve(t, e.User(name), "-n", own)
	b.signIn(address)
	b.visit(b.root + job)
	b.sees("#evictions", "preempted", "1 × Preempted")
	b.sees("#forecast", "After the end of a job in another namespace")
	b.visit(b.root + queue)
	b.sees("#timeline", "mine", "after a job in another namespace")
	seen := b.crawl(append(others, "/", job, queue)...)
	for _, secret := range []string{"rival", other} {
		if at := strings.Index(seen, secret); at >= 0 {
			t.Errorf("A page names %s: %s", secret, seen[max(0, at-300):at+len(secret)])
		}
	}
	if !strings.Contains(seen, "The capacity cannot be shown") {
		t.Error("No page says why there is no map")
	}
}

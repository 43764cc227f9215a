package browser

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

// crowd has ten idle queues with a blocked job each, a full queue, one with a long line, and a cohort with a loan.
func crowd() []cluster.Object {
	objects := []cluster.Object{ct.Controller(1), ct.Config(""), ct.Namespace("ml", nil), ct.Flavor("plain", nil), ct.Flavor("z-gpu", nil)}
	queue := func(name, cohort string, quotas ...kueue.FlavorQuotas) {
		objects = append(objects, ct.ClusterQueue(name, cohort, quotas...), ct.LocalQueue("ml", name))
	}
	for i := range 10 {
		name := fmt.Sprint("idle-", i)
		queue(name, "", ct.Quota("plain", fmt.Sprint("cpu=", i+1)))
		objects = append(objects, ct.Workload("ml", "huge-"+name, name, 1, "cpu=99"))
	}
	var quotas []kueue.FlavorQuotas
	for _, flavor := range []string{"a", "b", "c"} {
		objects, quotas = append(objects, ct.Flavor(flavor, nil)), append(quotas, ct.Quota(flavor, "cpu=0 memory=0 x.io/gpu=0"))
	}
	queue("wanted", "", append(quotas, ct.Quota("z-gpu", "cpu=64 memory=64Gi x.io/gpu=8"))...)
	objects = append(objects, ct.Admitted(ct.Workload("ml", "holder", "wanted", 1, "cpu=1 x.io/gpu=8"), "z-gpu"))
	for i := range 2100 {
		objects = append(objects, ct.Workload("ml", fmt.Sprintf("line-%04d", i), "wanted", 1, "cpu=1 x.io/gpu=1"))
	}
	queue("zero-left", "", ct.Quota("plain", "cpu=4"))
	queue("borrower", "pool", ct.Quota("plain", "cpu=8"))
	queue("lender", "pool", ct.Quota("plain", "cpu=8"))
	ended := func(name, reason string) cluster.Object {
		return ct.Condition(ct.Workload("ml", name, "lender", 1, "cpu=1"), kueue.WorkloadFinished, metav1.ConditionTrue, reason, "")
	}
	return append(objects, ended("good", "Succeeded"), ended("bad", "Failed"),
		ct.Admitted(ct.Workload("ml", "filler", "zero-left", 1, "cpu=4"), "plain"),
		ct.Admitted(ct.Workload("ml", "greedy", "borrower", 1, "cpu=10"), "plain"),
		ct.Admitted(ct.Workload("ml", "modest", "lender", 1, "cpu=3"), "plain"))
}

func TestACrowdedCluster(t *testing.T) {
	t.Parallel()
	e := withoutCluster(t)
	shared := openSnapshot(e, scene(e, crowd()...))
	focused := func(b *tab, job string) { b.until(`want => document.activeElement?.text === want`, job) }

	shared.run("the busiest queues are the contended and the full", "/", func(b *tab) {
		names := b.sees("#quota .row-link", "wanted")
		if !strings.HasPrefix(names, "wanted borrower zero-left lender idle-") {
			b.e.T.Errorf("The order is %s", names)
		}
		bars := b.sees("#quota .queue:first-child .gauges", "waiting")
		if !strings.HasPrefix(bars, "x.io/gpu on z-gpu 8 of 8 used") || strings.Contains(bars, "0 of 0") || strings.Contains(bars, "more") {
			b.e.T.Errorf("The bars are %s", bars)
		}
	})

	shared.run("a cause has each queue's own message and count", "/", func(b *tab) {
		b.sees("#Blocked-ExceedsMaxQuota", "10 jobs", "7 more jobs in 7 other queues")
		b.sees("#Blocked-ExceedsMaxQuota .in-queue:nth-of-type(2)", "ClusterQueue idle-1 can give at most 2", "ml/huge-idle-1", "in ClusterQueue idle-1")
		b.sees("#Waiting-WaitingForQuota", "the oldest of 2,100 in ClusterQueue wanted")
	})

	shared.run("lent quota adds up, and is explained", "/clusterqueues/lender", func(b *tab) {
		b.sees("#quota", "3 of 8 used · 2 lent · 3 free", "Lent is unused quota that its owner cannot get now")
	})

	shared.run("Esc keeps the search and its filter together", "/workloads", func(b *tab) {
		b.press(input.Slash, input.KeyG, input.KeyR, input.KeyE, input.Escape)
		b.sees("#results", "1–1 of 1", "greedy")
		b.until(`() => document.getElementById("search").value === "gre"`)
		b.until(`() => document.activeElement === document.body && location.search === "?q=gre"`)
	})

	shared.run("the row is kept through Back and a reload", "/workloads", func(b *tab) {
		for range 30 {
			b.press(input.KeyJ)
		}
		focused(b, "line-0019")
		b.press(input.Enter)
		b.sees("h1", "line-0019")
		b.e.Must(b.page.NavigateBack())
		b.sees("h1", "Workloads")
		focused(b, "line-0019")
		b.press(input.KeyJ)
		focused(b, "line-0020")
		b.e.Must(b.patient().Reload())
		focused(b, "line-0020")
		b.press(input.KeyK)
		focused(b, "line-0019")
	})

	shared.run("search takes kubectl's names, and states", "/workloads", func(b *tab) {
		for search, want := range map[string]string{
			"job/greedy": "1–1 of 1", "jobs.batch/greedy": "1–1 of 1", "workload/greedy": "1–1 of 1", "blocked": "1–10 of 10",
			"failed": "1–1 of 1", "finished": "1–2 of 2", "pod/greedy": "No job matches",
		} {
			b.visit(b.root + "/workloads?q=" + search)
			b.sees("#results", want)
		}
	})

	shared.run("any page is one step away", "/workloads?namespace=ml", func(b *tab) {
		b.click(`.pager a[aria-label="Page 43"]`)
		b.sees(".pager", "2,101–2,116 of 2,116")
		b.sees("#results", "bad Job in ml Failed", "good Job in ml Succeeded")
		b.click("#go-to-page [name=page]")
		b.press(input.Digit2, input.Digit1, input.Enter)
		b.sees(".pager", "1,001–1,050")
		b.until(`() => location.search === "?namespace=ml&page=21"`)
		b.fitsAndShoots("pager")
	})

	shared.run("a failed job says so", "/jobs/ml/Job/bad", func(b *tab) { b.sees(".verdict", "Failed Job ml/bad has failed.") })

	shared.run("a trailing slash is dropped", "/workloads/?q=greedy", func(b *tab) {
		b.sees("#results", "1–1 of 1")
		b.visit(b.root)
		b.sees("h1", "10 jobs are blocked")
	})

	shared.run("another job's Workload does not replace the job", "/jobs/ml/Job/greedy?workload=modest", func(b *tab) { b.sees("h1", "greedy") })
}

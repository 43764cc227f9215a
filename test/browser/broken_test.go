package browser

import (
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

func TestInactiveQueuesComeFirstThoughNoJobWaits(t *testing.T) {
	e := harness.Shared(t)
	name := e.Name("idle")
	object := func(kind, suffix, spec string) {
		e.Apply(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: %s, metadata: {name: %s-%s}, spec: {%s}}`, kind, name, suffix, strings.ReplaceAll(spec, "$", name+"-"))
	}
	queue := func(suffix, flavor, more string) {
		object("ClusterQueue", suffix, `resourceGroups: [{coveredResources: [cpu], flavors: [{name: $`+flavor+`, resources: [{name: cpu, nominalQuota: 1}]}]}], `+more)
	}
	object("ResourceFlavor", "plain", "")
	object("ResourceFlavor", "racks", "nodeLabels: {pool: $racks}, topologyName: $gone")
	object("Cohort", "team", "parentName: $org")
	queue("typo", "plein", "")
	queue("flavor", "nothing-like-it", "")
	queue("topology", "racks", "")
	queue("check", "plain", "admissionChecksStrategy: {admissionChecks: [{name: $gone}]}")
	queue("cycle", "plain", "cohortName: $team")
	// Kueue crashes on a queue that it first sees below a cycle.
	e.MustKubectl("wait", "clusterqueue", name+"-cycle", "--for=condition=Active", "--timeout=1m")
	object("Cohort", "org", "parentName: $team")

	address, _ := serve(t, e.Kubeconfig)
	b := openTab(e, address)
	b.sees("h1", "5 ClusterQueues admit nothing")
	b.sees("#broken", "FlavorNotFound", "TopologyNotFound", "AdmissionCheckInactive", "CohortCycle", "each other's parents", "Admin fix")
	b.until(`() => document.querySelector("#broken").offsetTop < document.querySelector(".tiles").offsetTop`)
	b.visit(b.root + "/clusterqueues")
	b.until(`() => [...document.querySelectorAll(".queue")].slice(0, 5).every(queue => queue.querySelector(".marked").innerText.includes("Inactive"))`)

	b.visit(b.root + "/clusterqueues/" + name + "-cycle")
	if text := b.sees("main", "CohortCycle"); strings.Contains(text, "Can admit") {
		t.Errorf("The page of a queue in a cycle says %s", text)
	}
	b.runFix("#broken")
	b.until(`() => !document.querySelector("#broken")`)
	b.visit(b.root + "/clusterqueues/" + name + "-typo")
	b.runFix("#broken")
	b.sees("#conditions", "Active: True")
	b.visit(b.root + "/")
	b.sees("h1", "3 ClusterQueues admit nothing")
}

func TestAnOpenPageSaysThatKueueHasStopped(t *testing.T) {
	e := harness.Shared(t)
	address, _ := serve(t, e.Kubeconfig)
	b := openTab(e, address)
	b.sees("#source", "Live")

	e.Scale(sandbox.KueueNamespace, sandbox.KueueDeployment, 0)
	resume := sync.OnceFunc(func() { e.Scale(sandbox.KueueNamespace, sandbox.KueueDeployment, 1) })
	defer resume()
	b.sees("h1, #broken", "Kueue is down", "KueueUnavailable")
	b.visit(b.root + "/workloads")
	b.sees("#notices", "Kueue is down")
	resume()
	b.until(`() => !document.querySelector("#notices")`)
}

func TestKueueIsDownAndThereIsNoStack(t *testing.T) {
	t.Parallel()
	e := withoutCluster(t)
	// This is what Kueue writes for a queue that is created below a cycle.
	cyclic := ct.ClusterQueue("cyclic", "a", ct.Quota("plain", "cpu=1"))
	cyclic.Status.Conditions = []metav1.Condition{{Type: kueue.ClusterQueueActive, Status: metav1.ConditionFalse, Reason: "Ready", Message: "Can admit new workloads"}}
	path := scene(e, ct.Controller(0), ct.Flavor("plain", nil), ct.Cohort("a", "b"), ct.Cohort("b", "a"), cyclic)

	b := openSnapshot(e, path)
	b.sees("h1, .lede", "Kueue is down No job waits yet, but no new one would start.")
	b.sees("#broken", "KueueUnavailable", "has no available pod", "Bring Kueue's controller back")
	b.fitsAndShoots("broken")
	b.visit(b.root + "/clusterqueues/cyclic")
	status := e.Plugin("status", "--snapshot", path).Stdout
	if text := b.sees("main", "Kueue is down", "CohortCycle") + status; strings.Contains(text, "Can admit") || !strings.Contains(status, "admits nothing (CohortCycle)") {
		t.Errorf("The page and status say %s", text)
	}
}

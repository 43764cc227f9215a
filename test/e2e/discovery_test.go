package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

func (p *platform) addNode(pool string, taints ...corev1.Taint) *corev1.Node {
	p.T.Helper()
	return p.AddNode(sandbox.Node{Name: p.Name("node"), Labels: map[string]string{"site": p.stack, "pool": p.expand(pool)}, Taints: taints})
}

func TestFlavorsAndQuotasFollowSettledNodes(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	steady, shrinking, unused := p.addNode("@steady"), p.addNode("@Shrinking"), p.addNode("@unused")
	second := p.addNode("@Shrinking")
	p.addNode("@system", corev1.Taint{Key: "CriticalAddonsOnly", Effect: corev1.TaintEffectNoSchedule})
	p.declare(`flavorDiscovery: {groupBy: [pool], nodeSelector: {site: @main}}, queues: [
    {name: @steady, quotas: [{flavor: @steady, fromNodes: {resources: [cpu], percent: 50}}], localQueues: [{namespace: $ns, name: batch}]},
    {name: @shrinking, quotas: [{flavor: @shrinking, nominalQuota: {cpu: 2}, fromNodes: {resources: [cpu]}}]}]`)
	p.awaitQuota("@steady", "4")
	p.awaitQuota("@shrinking", "16")
	p.ready()
	p.Get(p.flavor("@unused"))
	jobs, before := p.fill(harness.Requests("cpu", "4")), len(p.objectChanges())

	// One node flaps, one pool scales to zero and one goes for good.
	p.Update(steady, func() { steady.Spec.Unschedulable = true })
	p.Update(second, func() { second.Spec.Unschedulable = true })
	p.Delete(shrinking, unused)
	p.Update(steady, func() { steady.Spec.Unschedulable = false })
	p.awaitQuota("@shrinking", "2")
	p.WaitGone(p.flavor("@unused"))
	changes := p.objectChanges()
	if slices.Contains(changes[before:], "patch clusterqueues @steady") || slices.Contains(changes, "patch resourceflavors @system") {
		t.Errorf("a flapping or a system node caused a write: %q", changes)
	}
	p.ready()
	jobs.drain()
}

func TestPoolScaledToZeroKeepsItsFlavor(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	node := p.addNode("@gpu")
	p.declare(`flavorDiscovery: {groupBy: [pool], nodeSelector: {site: @main}},
    queues: [{name: @q, quotas: [{flavor: @gpu, nominalQuota: {cpu: 2}, fromNodes: {resources: [cpu]}}]}]`)
	p.awaitQuota("@q", "8")

	p.Delete(node)
	p.awaitQuota("@q", "2")
	p.awaitFindings(v1alpha1.FindingFlavorMatchesNoNode)
	flavor := p.flavor("@gpu")
	p.awaitField(flavor, "nodeLabels", func() any { return labels.Set(flavor.Spec.NodeLabels) }, "pool=@gpu,site=@main")
	if retiring := p.ready().Status.Retiring; len(retiring) > 0 {
		t.Errorf("%v is retiring", retiring)
	}
}

func TestStandardPrioritiesOrderTheQueue(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue + `, priorityPreset: Standard, adoptionPolicy: Unowned`)
	p.ready()
	jobs, urgent := p.fill(harness.Priority("medium-priority")), harness.Job(p.ns, "urgent", "batch", harness.Priority("high-priority"))
	p.Create(urgent)
	queue := p.clusterQueue("@q")
	p.awaitField(queue, "pendingWorkloads", func() any { return queue.Status.PendingWorkloads }, "2")
	p.Finish(jobs.running)
	p.WaitStarted(urgent)
	low := &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "low-priority"}}
	p.awaitField(low, "the value", func() any { return low.Value }, "100")
}

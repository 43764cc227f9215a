package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
)

func (p *platform) deletions() []string {
	p.T.Helper()
	return slices.Compact(slices.DeleteFunc(p.objectChanges(), func(change string) bool { return !strings.HasPrefix(change, "delete ") }))
}

func TestRemovedEntriesServeUntilTheirJobsEnd(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	const spec = oneQueue + `, workloadPriorityClasses: [{name: @p, value: 1}]`
	p.declare(spec)
	p.ready()
	jobs, created := p.fill(harness.Priority(p.expand("@p"))), p.objectChanges()

	p.declare("")
	p.awaitRetiring("batch @q @p @f")
	p.ready()
	p.declare(spec)
	p.awaitRetiring("")
	if diff := cmp.Diff(created, p.objectChanges()); diff != "" {
		t.Errorf("putting the entries back wrote:\n%s", diff)
	}

	p.declare("")
	p.awaitRetiring("batch @q @p @f")
	jobs.drain()
	p.awaitRetiring("")
	p.WaitGone(p.flavor("@f"))
	p.WaitGone(p.clusterQueue("@q"))
}

func TestRemovedLocalQueueStillAdmitsWhatWaitsInIt(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue)
	p.ready()
	jobs := p.fill()

	p.declare(oneQueue, "{namespace: $ns, name: batch}", "")
	p.awaitRetiring("batch")
	p.ready()
	jobs.drain()
	p.WaitGone(p.localQueue("batch"))
	queue := p.clusterQueue("@q")
	p.awaitField(queue, "the selector", func() any { return metav1.FormatLabelSelector(queue.Spec.NamespaceSelector) }, "!kubernetes.io/metadata.name")
}

func TestRenamedQueueTakesTheWaitingJobsAlong(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue)
	p.ready()
	jobs := p.fill()

	p.declare(oneQueue, "@q", "@renamed")
	p.WaitStarted(jobs.waiting)
	p.awaitRetiring("@q")
	p.awaitFindings(v1alpha1.FindingQuotaDoubled)
	p.ready()
	jobs.drain()
	p.WaitGone(p.clusterQueue("@q"))
	p.awaitFindings()
}

func TestLocalQueueMovesOnceItsTargetIsActiveAndItsChecksHavePassed(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	check := &kueue.AdmissionCheck{ObjectMeta: metav1.ObjectMeta{Name: p.expand("@check")}, Spec: kueue.AdmissionCheckSpec{ControllerName: "example.com/test"}}
	p.Create(check)
	p.UpdateStatus(check, func() {
		meta.SetStatusCondition(&check.Status.Conditions, metav1.Condition{Type: kueue.AdmissionCheckActive, Status: metav1.ConditionTrue, Reason: "Active"})
	})
	const spec = `flavors: [{name: @f}], queues: [
    {name: @old, quotas: [{flavor: @f, nominalQuota: {cpu: 1}}], admissionChecksStrategy: {admissionChecks: [{name: @check}]}, OLD},
    {name: @new, quotas: [{flavor: @f, nominalQuota: {cpu: 1}}], NEW}]`
	const local = "localQueues: [{namespace: $ns, name: batch}]"
	p.declare(spec, "OLD", local, "NEW", "")
	p.ready()
	jobs := load{platform: p, running: harness.Job(p.ns, "checked", "batch"), waiting: harness.Job(p.ns, "waiting", "batch")}
	p.Create(jobs.running)
	workload := p.WorkloadOf(jobs.running)
	p.awaitField(workload, "the reservation", func() any { return workload.Status.Admission != nil && len(workload.Status.AdmissionChecks) == 1 }, "true")
	p.Create(jobs.waiting)

	p.declare(spec, "OLD", "", "NEW", local+", stopPolicy: Hold")
	p.reconciling(v1alpha1.ReasonMovePending, "once ClusterQueue @new is active")
	p.declare(spec, "OLD", "", "NEW", local)
	p.reconciling(v1alpha1.ReasonMovePending, "Workload "+workload.Name)
	p.staysQuiet([]string{}, p.deletions)

	p.UpdateStatus(workload, func() { workload.Status.AdmissionChecks[0].State = kueue.CheckStateReady })
	p.ready()
	p.WaitStarted(jobs.waiting)
	p.WaitStarted(jobs.running)
	jobs.drain()
}

func TestImmutableFieldStallsAndNothingIsRecreated(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	const spec = oneQueue + `, topologies: [{name: @t, levels: [{nodeLabel: rack}]}]`
	declare := func(oldNew ...string) {
		p.declare(strings.Replace(spec, "flavors: [", "flavors: [{name: @tas, topologyName: @t, nodeLabels: {pool: a}}, ", 1), oldNew...)
	}
	declare()
	p.ready()
	jobs, before := p.fill(), p.objectChanges()

	declare("rack", "row")
	p.stalled(v1alpha1.ReasonImmutableFieldChanged, "Topology @t cannot have its levels changed")
	declare("pool: a", "pool: b")
	p.stalled(v1alpha1.ReasonImmutableFieldChanged, "ResourceFlavor @tas cannot have its nodeLabels changed")
	declare()
	p.ready()
	if diff := cmp.Diff(before, p.objectChanges()); diff != "" {
		t.Errorf("the operator wrote:\n%s", diff)
	}
	jobs.drain()
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
)

func TestMetricsNeedAuthorization(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	unbound, err := e.Token(t.Context(), e.Namespace(nil), "default")
	e.Must(err)
	for status, token := range map[string]string{"401 Unauthorized": "", "403 Forbidden": unbound} {
		e.Eventually("the answer "+status, func() error {
			if _, err := e.ScrapeOperator(t.Context(), token); err == nil {
				t.Fatalf("the metrics were served, where %s was due", status)
			} else if !strings.Contains(err.Error(), status) {
				return err
			}
			return nil
		})
	}
}

func TestMetricsCountWaitsByQueueAndCause(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	r := newReportee(e, e.Name("flavor"), "preemption: {withinClusterQueue: LowerPriority}")
	stack := e.Name("stack")
	e.Apply(`{apiVersion: kueuestack.io/v1alpha1, kind: KueueStack, metadata: {name: %s}, spec: {diagnostics: {scope: OwnQueues}}}`, stack)
	holder := r.submit("measured-holder", "main", "1500m")
	e.WaitStarted(holder)
	r.submit("measured-a", "main", "1")
	r.submit("measured-b", "main", "2")
	huge := r.submit("measured-huge", "main", "3")
	since := float64(e.WorkloadOf(huge).CreationTimestamp.Unix())

	await := func(want float64, name string, labels ...string) {
		t.Helper()
		e.Eventually(fmt.Sprintf("%s%v to be %g", name, labels, want), func() error {
			metrics, err := e.OperatorMetrics(t.Context())
			if err != nil {
				return err
			}
			if text := fmt.Sprint(metrics); strings.Contains(text, "measured-") {
				t.Fatalf("a label names a job: %s", text)
			}
			if got := metrics.Sum(name, labels...); got != want {
				return fmt.Errorf("it is %g", got)
			}
			return nil
		})
	}
	tooLarge := []string{"cluster_queue", r.queue, "reason", v1alpha1.ReasonExceedsMaxQuota, "outlook", "Blocked"}
	await(2, "kueuestack_waiting_workloads", "cluster_queue", r.queue, "reason", v1alpha1.ReasonWaitingForQuota, "outlook", "Waiting")
	await(1, "kueuestack_waiting_workloads", tooLarge...)
	await(since, "kueuestack_oldest_wait_start_timestamp_seconds", tooLarge...)
	await(1, "kueuestack_admitted_workloads", "cluster_queue", r.queue)
	await(2, "kueuestack_quota_nominal", "cluster_queue", r.queue, "flavor", r.flavor, "resource", "cpu")
	await(1.5, "kueuestack_quota_reserved", "cluster_queue", r.queue, "flavor", r.flavor, "resource", "cpu")
	await(1, "kueuestack_stack_condition", "stack", stack, "type", v1alpha1.ConditionReady, "status", "True")
	await(1.5, "kueuestack_namespace_reserved", "workload_namespace", r.namespace, "cluster_queue", r.queue, "flavor", r.flavor, "resource", "cpu")
	await(3, "kueuestack_waiting_demand", "cluster_queue", r.queue, "flavor", r.flavor, "resource", "cpu", "outlook", "Waiting")
	await(3, "kueuestack_waiting_demand", "cluster_queue", r.queue, "flavor", r.flavor, "resource", "cpu", "outlook", "Blocked")
	await(1, "kueuestack_wait_seconds", "cluster_queue", r.queue)
	metrics, err := e.OperatorMetrics(t.Context())
	if e.Must(err); metrics.Sum("kueuestack_idle_while_waiting", "flavor", r.flavor, "resource", "cpu", "cause", "Quota") < 1 {
		t.Error("the nodes have room for a job that lacks quota, and nothing is idle for that cause")
	}
	e.Delete(huge)
	await(0, "kueuestack_waiting_workloads", tooLarge...)

	started := meta.FindStatusCondition(e.WorkloadOf(holder).Status.Conditions, kueue.WorkloadQuotaReserved).LastTransitionTime
	r.submitWorkload("measured-urgent", 1, 2000)
	await(1, "kueuestack_evictions_total", "cluster_queue", r.queue, "reason", kueue.WorkloadEvictedByPreemption)
	held := meta.FindStatusCondition(e.WorkloadOf(holder).Status.Conditions, kueue.WorkloadEvicted).LastTransitionTime.Sub(started.Time)
	await(1.5*held.Seconds(), "kueuestack_evicted_resource_seconds_total", "flavor", r.flavor, "resource", "cpu", "reason", kueue.WorkloadEvictedByPreemption)
	await(2, "kueuestack_wait_seconds", "cluster_queue", r.queue)
}

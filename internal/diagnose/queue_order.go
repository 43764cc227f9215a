package diagnose

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

func (c *catalog) priority(workload *cluster.Workload) int64 {
	if workload.PriorityBoost != 0 && c.settings.Gate("PriorityBoost", false) {
		return int64(workload.Priority) + int64(workload.PriorityBoost)
	}
	return int64(workload.Priority)
}

// compare is Kueue's order within a ClusterQueue, but for admission fair sharing, whose state is in Kueue's memory.
func (c *catalog) compare(a, b *cluster.Workload) int {
	if order := cmp.Or(cmp.Compare(c.priority(b), c.priority(a)), c.queuedAt(a).Compare(c.queuedAt(b))); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.UID, b.UID), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func (c *catalog) queuedAt(workload *cluster.Workload) time.Time {
	evicted := workload.Condition(kueue.WorkloadEvicted, metav1.ConditionTrue)
	if evicted == nil {
		return workload.Created
	}
	byTimeout := evicted.Reason == kueue.WorkloadEvictedByPodsReadyTimeout && c.settings.WaitForPodsReady.RequeuingStrategy.Timestamp != "Creation"
	if byTimeout || evicted.Reason == kueue.WorkloadEvictedByAdmissionCheck {
		return evicted.LastTransitionTime.Time
	}
	return workload.Created
}

// orderIsApproximate says that Kueue orders by past usage, which cannot be read exactly.
func (q *queue) orderIsApproximate() bool {
	scope := q.object.Spec.AdmissionScope
	return scope != nil && scope.AdmissionMode == kueue.UsageBasedAdmissionFairSharing
}

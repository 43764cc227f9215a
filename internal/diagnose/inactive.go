package diagnose

import (
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Inactive returns why the queue admits nothing, and a copy of it that has its Faults. Begin is not called for a queue
// in which nothing waits.
func (q *Queue) Inactive() (*Queue, []Cause) {
	alone := &Queue{Tree: &Tree{Clock: q.Clock}, Queue: q.Queue, Name: q.Name}
	alone.Begin(&Pending{})
	return alone, alone.inactive
}

// InactiveReason returns the first reason of Inactive, or "".
func (q *Queue) InactiveReason() string {
	if _, causes := q.Inactive(); len(causes) > 0 {
		return causes[0].Reason
	}
	return ""
}

// LocalQueueCauses returns what is known to stop every job of a Workload's LocalQueue, short of its ClusterQueue.
func LocalQueueCauses(c *cluster.Catalog, workload *cluster.Workload) []Cause {
	if clusterQueue, causes := Route(c, workload); clusterQueue == "" {
		return slices.DeleteFunc(causes, func(cause Cause) bool { return cause.Kind == Forbidden })
	}
	return stopped(c.LocalQueueOf(workload))
}

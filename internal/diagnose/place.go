package diagnose

import (
	"cmp"
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
)

// line is the queued Workloads of a Queue, sorted by compare.
type line struct {
	members []Member
	compare func(a, b *cluster.Workload) int
}

// Ahead counts the queued Workloads that Kueue tries before this one.
func (q *Queue) Ahead(workload *cluster.Workload) int {
	l := q.line()
	ahead, _ := slices.BinarySearchFunc(l.members, workload, func(m Member, w *cluster.Workload) int { return l.compare(m.Workload, w) })
	return ahead
}

// newLine is Order, but under admission fair sharing the LocalQueue that has used the least comes first.
func (q *Queue) newLine() line {
	settings := q.Catalog.Settings
	if !order.ByUsage(q.Object) || !order.TracksUsage(settings) {
		return line{q.Order(), func(a, b *cluster.Workload) int { return order.Compare(settings, a, b) }}
	}
	usage := map[*kueue.LocalQueue]float64{}
	for _, member := range q.Order() {
		local := q.Catalog.LocalQueueOf(member.Workload)
		if _, known := usage[local]; !known {
			usage[local], _ = order.PastUsage(settings, local)
		}
	}
	for _, holder := range q.Holders {
		local := q.Catalog.LocalQueueOf(holder.Workload)
		usage[local] += order.UnreportedPenalty(settings, local, holder.Workload)
	}
	for local, used := range usage {
		usage[local] = order.Weighted(used, local)
	}
	compare := func(a, b *cluster.Workload) int {
		return cmp.Or(cmp.Compare(usage[q.Catalog.LocalQueueOf(a)], usage[q.Catalog.LocalQueueOf(b)]), order.Compare(settings, a, b))
	}
	return line{slices.SortedFunc(slices.Values(q.Order()), func(a, b Member) int { return compare(a.Workload, b.Workload) }), compare}
}

package preemption

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// holderQueue is a ClusterQueue with its own holders, in the same order.
type holderQueue struct {
	*quota.Node
	holders []*holder
	// exposed says, during a search for candidates, that the job may reclaim from it.
	exposed bool
}

// holder is a Workload with what is asked of it again and again.
type holder struct {
	*cluster.Workload
	queue            *quota.Node
	of               *holderQueue
	evicted          bool
	priority         int64
	queued, reserved time.Time
}

func (p *Preemptor) holderOf(workload *cluster.Workload) *holder {
	h := &holder{
		Workload: workload, queue: p.Tree.Queue(workload.Admission.ClusterQueue), of: p.byName[workload.Admission.ClusterQueue], evicted: workload.Eviction() != nil,
		priority: order.Priority(p.catalog.Settings, workload), queued: order.Timestamp(p.catalog.Settings, workload),
	}
	if reserved := workload.Condition(kueue.WorkloadQuotaReserved, metav1.ConditionTrue); reserved != nil {
		h.reserved = reserved.LastTransitionTime.Time
	}
	return h
}

// evictedSooner puts first those that are stopping anyway, then the lowest priority, then the latest admitted.
func evictedSooner(a, b *holder) int {
	if first := cmp.Or(order.FalseFirst(b.evicted, a.evicted), cmp.Compare(a.priority, b.priority), b.reserved.Compare(a.reserved)); first != 0 {
		return first
	}
	return cmp.Or(cmp.Compare(a.UID, b.UID), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Add makes a Workload a holder, and charges it.
func (p *Preemptor) Add(workload *cluster.Workload) {
	h := p.holderOf(workload)
	for _, list := range []*[]*holder{&p.holders, &h.of.holders} {
		at, _ := slices.BinarySearchFunc(*list, h, evictedSooner)
		*list = slices.Insert(*list, at, h)
	}
	p.Tree.Add(workload.Admission)
}

// Remove undoes Add.
func (p *Preemptor) Remove(workload *cluster.Workload) {
	h := p.holderOf(workload)
	if at, found := slices.BinarySearchFunc(p.holders, h, evictedSooner); found {
		own, _ := slices.BinarySearchFunc(h.of.holders, h, evictedSooner)
		p.holders, h.of.holders = slices.Delete(p.holders, at, at+1), slices.Delete(h.of.holders, own, own+1)
		p.Tree.Remove(workload.Admission)
	}
}

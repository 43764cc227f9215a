package cycle

import (
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Each time that a job ends, Kueue tries every class of a queue again, so a run ahead through a sweep would cost the square of
// its length in tries. In a long queue, such a run parks a job untried if a smaller one that goes before it has just been refused.
// Kueue would refuse it too, a few cycles later.
const (
	longQueue = 32
	// mostSmallest bounds the refused jobs that each other is compared with.
	mostSmallest = 8
)

// noteRefused is called for a head that is parked.
func (s *scheduler) noteRefused(q *queue, h *head) {
	if s.ahead != nil && !q.byUsage && len(q.pending) > longQueue && h.Info != nil && h.Info.Violation == nil && !h.Info.ClaimsDevices && h.Replaces == "" {
		info := s.chargeOf(h.job)
		q.smallest = slices.DeleteFunc(q.smallest, func(other *requests.Info) bool { return asksAtLeast(other, info) })
		if len(q.smallest) < mostSmallest {
			q.smallest = append(q.smallest, info)
		}
	}
}

func (s *scheduler) isLargerThanRefused(q *queue, j *job) bool {
	return j.Replaces == "" && j != q.sticky && slices.ContainsFunc(q.smallest, func(refused *requests.Info) bool { return asksAtLeast(s.chargeOf(j), refused) })
}

func (s *scheduler) chargeOf(j *job) *requests.Info {
	if j.charge == nil {
		j.charge = s.requests.Of(s.catalog, j.Namespace, j.Shape)
	}
	return j.charge
}

// asksAtLeast says that one job asks for the same nodes and resources as another, and for no less of any.
func asksAtLeast(a, b *requests.Info) bool {
	return slices.EqualFunc(a.PodSets, b.PodSets, func(x, y requests.PodSet) bool {
		return x.Placement == y.Placement && x.Count >= y.Count && x.MinCount >= y.MinCount &&
			slices.EqualFunc(x.PerPod, y.PerPod, func(x, y requests.Request) bool { return x.Resource == y.Resource && x.Amount >= y.Amount }) &&
			slices.EqualFunc(x.OnNode, y.OnNode, func(x, y cluster.ResourceAmount) bool { return x.Resource == y.Resource && x.Amount >= y.Amount })
	})
}

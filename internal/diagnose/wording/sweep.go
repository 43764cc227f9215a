package wording

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// WordCovering is Word, but a fix that raises quota is also enough for each of the other requests, one at a time.
// Those must be of jobs with the same cause in the same ClusterQueue.
func (x *Explainer) WordCovering(member *diagnose.Member, others []*requests.Info, audience v1alpha1.Actor) answer.Verdict {
	r := x.reader(member, audience == v1alpha1.ActorAdmin)
	r.others = others
	return r.verdict()
}

// withOthers returns, for each key, the most that the job or any of the others wants.
func (r reader) withOthers(wanted []cluster.Usage, table flavors.Capacity) []cluster.Usage {
	most := slices.Clone(wanted)
	for _, other := range r.others {
		for _, usage := range r.Closest(other, table) {
			if at := slices.IndexFunc(most, func(u cluster.Usage) bool { return u.Key == usage.Key }); at >= 0 {
				most[at].Amount = max(most[at].Amount, usage.Amount)
			} else {
				most = append(most, usage)
			}
		}
	}
	slices.SortFunc(most[len(wanted):], func(a, b cluster.Usage) int { return a.Compare(b.Key) })
	return most
}

// limitsOn words the most that the queue can ever give of each resource that is short.
func (r reader) limitsOn(short []cluster.Usage) string {
	var limits []string
	named := map[corev1.ResourceName]bool{}
	for _, usage := range short {
		if !named[usage.Resource] {
			named[usage.Resource], limits = true, append(limits, amountOf(r.Node.Potential(usage.Key), usage.Resource))
		}
	}
	return prose.FewOf(limits, len(limits))
}

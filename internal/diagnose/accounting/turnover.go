package accounting

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

// otherReason stands for any reason of an eviction that is not in the list, which keeps the number of series bounded.
const otherReason = "Other"

// EvictionReasons lists every Eviction.Reason.
var EvictionReasons = []string{
	kueue.WorkloadEvictedByPreemption, kueue.WorkloadEvictedByPodsReadyTimeout, kueue.WorkloadEvictedByAdmissionCheck,
	kueue.WorkloadEvictedDueToNodeFailures, kueue.WorkloadEvictedByClusterQueueStopped, kueue.WorkloadEvictedByLocalQueueStopped,
	kueue.WorkloadDeactivated, otherReason,
}

// clockSkew is how far Kueue's clock may be behind ours.
const clockSkew = time.Minute

// Turnover is what has happened between two diagnoses. It misses a job that got its quota and lost it between them.
type Turnover struct {
	Starts    []Start
	Evictions []Eviction
}

// Start is a job that has got its quota.
type Start struct {
	ClusterQueue string
	// Waited counts from its creation, or from when Kueue queued it again.
	Waited time.Duration
}

// Eviction is a job that Kueue has evicted.
type Eviction struct {
	Reason string
	// Admission is the quota that it had, and Held for how long until then.
	Admission *cluster.Admission
	Held      time.Duration
}

// Tracker compares each diagnosis with the last. The zero Tracker is ready to use. It is not safe for concurrent use.
type Tracker struct {
	queues map[string]*diagnose.Queue
	at     time.Time
}

// Next returns what has changed since the last call, and nothing for the first. The Result must be of the State.
func (t *Tracker) Next(state *cluster.State, result *engine.Result, now time.Time) (turnover Turnover) {
	last := *t
	t.queues, t.at = result.Queues, now
	if last.at.IsZero() {
		return turnover
	}
	before := map[types.UID]*cluster.Workload{}
	for name, q := range last.queues {
		if q == result.Queues[name] {
			continue
		}
		for _, holder := range q.Holders {
			old := holder.Workload
			before[old.UID] = old
			if current := state.Workload(old.Namespace, old.Name); current != nil && current != old && current.UID == old.UID {
				turnover.addEvictions(old, current, now)
			}
		}
	}
	for name, q := range result.Queues {
		if q == last.queues[name] {
			continue
		}
		for _, holder := range q.Holders {
			// One that has held its quota for long is new only to us, as when a lost right to read it comes back.
			if old := before[holder.Workload.UID]; old != holder.Workload && reservedAt(holder.Workload).After(last.at.Add(-clockSkew)) {
				turnover.addStart(old, holder.Workload)
			}
		}
	}
	return turnover
}

func reservedAt(holder *cluster.Workload) time.Time {
	return holder.Condition(kueue.WorkloadQuotaReserved, metav1.ConditionTrue).LastTransitionTime.Time
}

// addStart is given the same Workload as it was in the last diagnosis, if it held quota then.
func (t *Turnover) addStart(old, holder *cluster.Workload) {
	reserved, queued := reservedAt(holder), holder.Created
	if old != nil && reserved.Equal(reservedAt(old)) {
		return
	}
	if requeued := holder.Condition(kueue.WorkloadRequeued, metav1.ConditionTrue); requeued != nil {
		queued = requeued.LastTransitionTime.Time
	}
	t.Starts = append(t.Starts, Start{holder.Admission.ClusterQueue, max(0, reserved.Sub(queued))})
	if evicted := holder.Eviction(); evicted != nil {
		t.Evictions = append(t.Evictions, Eviction{known(evicted.Reason), holder.Admission, max(0, evicted.LastTransitionTime.Sub(reserved))})
	}
}

// addEvictions goes by Kueue's own counts, which outlast the condition if the job gets quota again at once. A run
// ends only once, so a job that is evicted again while it stops does not count again.
func (t *Turnover) addEvictions(old, current *cluster.Workload, now time.Time) {
	at := slices.IndexFunc(current.Evictions, func(count cluster.EvictionCount) bool { return !slices.Contains(old.Evictions, count) })
	if at < 0 || old.Eviction() != nil {
		return
	}
	end := now
	switch evicted := current.Eviction(); {
	case current.Admission != nil && !reservedAt(current).Equal(reservedAt(old)):
		end = reservedAt(current)
	case evicted != nil:
		end = evicted.LastTransitionTime.Time
	}
	t.Evictions = append(t.Evictions, Eviction{known(current.Evictions[at].Reason), old.Admission, max(0, end.Sub(reservedAt(old)))})
}

// known takes the reason of a count or of a condition. That of a condition may go on, as in DeactivatedDueToAdmissionCheck.
func known(reason string) string {
	for _, listed := range EvictionReasons {
		if strings.HasPrefix(reason, listed) {
			return listed
		}
	}
	return otherReason
}

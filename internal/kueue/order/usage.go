package order

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// ByUsage says that the queue asks to serve first the LocalQueue that has used the least. Compare then holds only
// within a LocalQueue.
func ByUsage(queue *kueue.ClusterQueue) bool {
	return queue.Spec.AdmissionScope != nil && queue.Spec.AdmissionScope.AdmissionMode == kueue.UsageBasedAdmissionFairSharing
}

// TracksUsage says that Kueue measures past usage, without which ByUsage has no effect. Settings that are not known may.
func TracksUsage(settings *cluster.Settings) bool {
	return settings == nil || (settings.AdmissionFairSharing != nil && settings.Gate("AdmissionFairSharing", true))
}

// PastUsage returns what a LocalQueue had used when Kueue last reported it, if it has.
func PastUsage(settings *cluster.Settings, local *kueue.LocalQueue) (usage float64, reported bool) {
	if local == nil || local.Status.FairSharing == nil || local.Status.FairSharing.AdmissionFairSharingStatus == nil {
		return 0, false
	}
	consumed := local.Status.FairSharing.AdmissionFairSharingStatus.ConsumedResources
	for _, name := range slices.Sorted(maps.Keys(consumed)) {
		quantity := consumed[name]
		usage += resourceWeight(settings, name) * quantity.AsApproximateFloat64()
	}
	return usage, true
}

// Penalty returns what an admission adds to the past usage at once: as much as one sample of it would.
func Penalty(settings *cluster.Settings, admission *cluster.Admission) (usage float64) {
	if settings == nil || settings.AdmissionFairSharing == nil || settings.AdmissionFairSharing.UsageHalfLifeTime.Duration == 0 {
		return 0
	}
	for held := range admission.Usage {
		if quantity := held.Amount.Quantity(held.Resource); held.Resource != corev1.ResourcePods {
			usage += resourceWeight(settings, held.Resource) * quantity.AsApproximateFloat64()
		}
	}
	interval := cmp.Or(settings.AdmissionFairSharing.UsageSamplingInterval.Duration, 5*time.Minute)
	return usage * (1 - math.Exp2(-interval.Seconds()/settings.AdmissionFairSharing.UsageHalfLifeTime.Seconds()))
}

// UnreportedPenalty returns the Penalty of a holder that got its quota after Kueue last reported on its LocalQueue, or 0.
func UnreportedPenalty(settings *cluster.Settings, local *kueue.LocalQueue, holder *cluster.Workload) float64 {
	if local != nil && local.Status.FairSharing != nil && local.Status.FairSharing.AdmissionFairSharingStatus != nil {
		reserved := holder.Condition(kueue.WorkloadQuotaReserved, metav1.ConditionTrue)
		if reserved == nil || !reserved.LastTransitionTime.After(local.Status.FairSharing.AdmissionFairSharingStatus.LastUpdate.Time) {
			return 0
		}
	}
	return Penalty(settings, holder.Admission)
}

// Weighted returns the number by which a LocalQueue with some past usage is ordered. The lowest goes first.
func Weighted(usage float64, local *kueue.LocalQueue) float64 {
	if local == nil {
		return usage
	}
	if weight := quota.WeightOf(local.Spec.FairSharing); weight > 0 {
		return usage / weight
	}
	return math.Inf(1)
}

func resourceWeight(settings *cluster.Settings, name corev1.ResourceName) float64 {
	if settings != nil && settings.AdmissionFairSharing != nil {
		if weight, set := settings.AdmissionFairSharing.ResourceWeights[name]; set {
			return weight
		}
	}
	return 1
}

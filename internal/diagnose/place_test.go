package diagnose_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

func TestThePlaceInLineFollowsPastUsage(t *testing.T) {
	const tracked = "admissionFairSharing: {usageHalfLifeTime: 1h}"
	before, after := ct.Epoch.Add(-time.Hour), ct.Epoch.Add(time.Hour)
	used := func(namespace, cpu, weight string, at time.Time) *kueue.LocalQueue {
		local := ct.LocalQueue(namespace, "lab")
		local.Spec.FairSharing = &kueue.FairSharing{Weight: new(resource.MustParse(weight))}
		local.Status.FairSharing = &kueue.LocalQueueFairSharingStatus{AdmissionFairSharingStatus: &kueue.LocalQueueAdmissionFairSharingStatus{
			ConsumedResources: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}, LastUpdate: metav1.NewTime(at),
		}}
		return local
	}
	// The students have a job that runs, and one that waits with a higher priority than that of the staff.
	for name, tc := range map[string]struct {
		config          string
		students, staff *kueue.LocalQueue
		place           int
	}{
		"more usage":                         {tracked, used("students", "2", "1", after), used("staff", "1", "1", after), 2},
		"more usage, and much more weight":   {tracked, used("students", "2", "3", after), used("staff", "1", "1", after), 1},
		"the same usage":                     {tracked, used("students", "1", "1", after), used("staff", "1", "1", after), 1},
		"an admission since the last report": {tracked, used("students", "1", "1", before), used("staff", "1", "1", before), 2},
		"no report yet":                      {tracked, ct.LocalQueue("students", "lab"), ct.LocalQueue("staff", "lab"), 2},
		"Kueue does not measure usage":       {"{}", used("students", "2", "1", after), used("staff", "1", "1", after), 1},
	} {
		queue := ct.ClusterQueue("lab", "", ct.Quota("f", "cpu=1"))
		queue.Spec.AdmissionScope = &kueue.AdmissionScope{AdmissionMode: kueue.UsageBasedAdmissionFairSharing}
		state := ct.State(ct.Config(tc.config), ct.Flavor("f", nil), queue, tc.students, tc.staff, ct.Namespace("students", nil), ct.Namespace("staff", nil),
			ct.Admitted(ct.Workload("students", "runs", "lab", 1, "cpu=1"), "f"),
			ct.With(ct.Workload("students", "waits", "lab", 1, "cpu=1"), priority(9)), ct.Workload("staff", "waits", "lab", 1, "cpu=1"))
		result := engine.Run(state, after)
		for namespace, want := range map[string]int{"students": tc.place, "staff": 3 - tc.place} {
			if got := result.Position(new(result.MemberOf(state.Workload(namespace, "waits")))); got == nil || got.Place != want {
				t.Errorf("%s: the job of the %s is at %+v, want place %d", name, namespace, got, want)
			}
		}
	}
}

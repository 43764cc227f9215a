package summary

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

func withMemory(objects ...cluster.Object) *cluster.State {
	return twoTenants(append(objects, ct.ClusterQueue("red", "", ct.Quota("default", "cpu=4 memory=100Gi")))...)
}

func TestASweepIsOneGroupForEachCause(t *testing.T) {
	state := withMemory(running("red", "holder", 4), job("blue", "theirs", 5))
	for i := 1; i <= 300; i++ {
		state.Put(ct.Workload("red", fmt.Sprint("sweep-", i), "red", 1, fmt.Sprintf("cpu=1 memory=%dGi", i)))
	}
	status := forStack(state, stack("", 0), later)
	if got, want := brief(status), "301,201,1 ExceedsMaxQuota×200 ExceedsMaxQuota×1 WaitingForQuota×100"; !strings.HasSuffix(got, want) {
		t.Fatalf("got %s, want %s", got, want)
	}
	_, report := reportOf(state)
	for _, got := range []v1alpha1.Diagnosis{status.Diagnoses[0], report.Status.Diagnoses[0]} {
		sizes, _ := json.Marshal(got.Sizes)
		if string(sizes) != `[{"resource":"memory","min":"101Gi","max":"300Gi"}]` || !strings.Contains(got.Fix.Summary, "from 100Gi to 300Gi") ||
			!strings.HasPrefix(got.Message, "The jobs with this cause each ask for 101 to 300 GiB memory. For the largest, Job red/sweep-300: 1 pod × 300 GiB") {
			t.Errorf("got %s, %q and %+v", sizes, got.Message, got.Fix)
		}
	}
	if got := report.Status.Diagnoses[0].OwnerFix; got == nil || got.Summary != "Or submit the job again asking for at most 100Gi memory in all" {
		t.Errorf("the owner's fix is %+v", got)
	}
}

func TestWhatASweepJoins(t *testing.T) {
	limits := &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: "red", Name: "limits"},
		Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Max: ct.Resources("cpu=1")}}},
	}
	sized := func(format string) func(int) *kueue.Workload {
		return func(i int) *kueue.Workload { return ct.Workload("red", "", "red", 1, fmt.Sprintf(format, 5+i)) }
	}
	for name, tc := range map[string]struct {
		jobs    int
		job     func(int) *kueue.Workload
		objects []cluster.Object
		want    string
	}{
		"a few sizes keep their numbers": {3, sized("cpu=%d"), nil, "ExceedsMaxQuota×1 ExceedsMaxQuota×1 ExceedsMaxQuota×1"},
		"above a LimitRange":             {20, sized("cpu=%d"), []cluster.Object{limits}, "InvalidRequests×20"},
		"a resource with no quota":       {20, sized("example.com/gpu=%d"), nil, "ResourceNotCovered×20"},
		"two such resources": {20, func(i int) *kueue.Workload { return sized([]string{"a.io/x=%d", "a.io/y=%d"}[i%2])(i) }, nil,
			"ResourceNotCovered×10 ResourceNotCovered×10"},
		"a job that the fix for the largest would not help": {20, func(i int) *kueue.Workload {
			if i == 0 {
				return ct.Workload("red", "", "red", 1, "a.io/x=1 a.io/y=100")
			}
			return sized("a.io/x=%d a.io/y=50")(i)
		}, nil, "ResourceNotCovered×19 ResourceNotCovered×1"},
		"names of containers": {20, func(i int) *kueue.Workload {
			return ct.With(job("red", "", 5), func(w *kueue.Workload) { w.Spec.PodSets[0].Template.Spec.Containers[0].Name = fmt.Sprint("c", i) })
		}, nil, "ExceedsMaxQuota×20"},
	} {
		t.Run(name, func(t *testing.T) {
			state := withMemory(tc.objects...)
			for i := range tc.jobs {
				workload := job("red", fmt.Sprint("job-", i), 1)
				workload.Spec = tc.job(i).Spec
				state.Put(workload)
			}
			if got := brief(forStack(state, stack("", 0), later)); !strings.HasSuffix(got, ",0 "+tc.want) {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestTheFixOfASweepUnblocksEveryJob(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		queue := ct.ClusterQueue("red", "", ct.Quota("default", "cpu=4 memory=100Gi"), ct.Quota("spot", "cpu=12 memory=20Gi"))
		state := twoTenants(queue, ct.Flavor("spot", nil))
		for i := range 40 {
			requests := fmt.Sprintf("cpu=%d memory=%dGi", 1+random.IntN(10), 1+random.IntN(150))
			state.Put(ct.Workload("red", fmt.Sprint("job-", i), "red", 1+random.Int32N(3), requests))
		}
		got := forStack(state, stack("", 0), later)
		if first := got.Diagnoses[0]; first.Reason != v1alpha1.ReasonExceedsMaxQuota || first.Count != got.Workloads.Blocked {
			t.Fatalf("seed %d: got %s", seed, brief(got))
		}
		patch, err := jsonpatch.DecodePatch([]byte(got.Diagnoses[0].Fix.Patch.Body))
		if err != nil {
			t.Fatal(err)
		}
		before, _ := json.Marshal(queue)
		after, err := patch.Apply(before)
		if err != nil {
			t.Fatal(err)
		}
		state.Put(ct.Decode[kueue.ClusterQueue](t, string(after)))
		if then := forStack(state, stack("", 0), later); then.Workloads.Blocked > 0 {
			t.Errorf("seed %d: after %q: %s", seed, got.Diagnoses[0].Fix.Summary, brief(then))
		}
	}
}

func TestNamespacesShareTheRoomOfAStatus(t *testing.T) {
	state := twoTenants(running("blue", "holder", 4), job("blue", "waits", 1), job("blue", "blocked", 5))
	for i := range 600 {
		state.Put(ct.Workload("red", fmt.Sprint("job-", i), fmt.Sprint("missing-", i/2), 1, "cpu=1"))
	}
	got := forStack(state, stack("", 0), later)
	if want := " LocalQueueNotFound×2 ExceedsMaxQuota×1 WaitingForQuota×1"; !strings.HasSuffix(brief(got), want) || got.OmittedDiagnoses != 302-v1alpha1.MaxDiagnoses {
		t.Errorf("got %s, with %d omitted", brief(got), got.OmittedDiagnoses)
	}
}

func TestManyNamespacesThatOnlyWaitHideNoBlockedJob(t *testing.T) {
	state := ct.Busy(100, 1000, 1)
	for i := range firstTurns {
		state.Put(ct.Workload("team-7", fmt.Sprint("lost-", i), fmt.Sprint("missing-", i), 1, "cpu=1"))
	}
	result := engine.Run(state, later)
	chosen := Share(Entries(All(result).Parts), 10)
	if blocked := slices.DeleteFunc(chosen, func(e *Entry) bool { return e.Group().Outlook != v1alpha1.OutlookBlocked }); len(blocked) != firstTurns {
		t.Errorf("%d of %d blocked groups were chosen", len(blocked), firstTurns)
	}
}

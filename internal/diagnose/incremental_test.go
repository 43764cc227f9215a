package diagnose_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

// walk changes a small cluster at random.
type walk struct {
	*rand.Rand
	state *cluster.State
	now   time.Time
}

func (w *walk) pick(prefix string, n int) string { return fmt.Sprintf("%s-%d", prefix, w.IntN(n)) }

func (w *walk) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *walk) cpu(most int) string { return fmt.Sprintf("cpu=%d", w.IntN(most+1)) }

func (w *walk) step() {
	switch roll := w.IntN(20); {
	case roll < 9:
		w.state.Put(w.workload())
	case roll < 12:
		w.remove(cluster.KindWorkload)
	case roll < 14:
		w.state.Put(w.jobOrPod())
	case roll < 16:
		w.now = w.now.Add(time.Duration(w.IntN(20)) * time.Second)
	case roll < 19:
		w.state.Put(w.catalogObject())
	default:
		w.remove(cluster.Kinds[w.IntN(len(cluster.Kinds))].Kind)
	}
}

func (w *walk) remove(kind cluster.Kind) {
	names := w.state.Names(kind)
	slices.SortFunc(names, func(a, b cluster.Name) int {
		return slices.Compare([]string{a.Namespace, a.Name}, []string{b.Namespace, b.Name})
	})
	if len(names) > 0 {
		name := names[w.IntN(len(names))]
		w.state.Remove(kind, name.Namespace, name.Name)
	}
}

func (w *walk) workload() *kueue.Workload {
	workload := ct.Workload(w.pick("ns", 3), w.pick("job", 12), w.pick("queue", 4), 1+w.Int32N(3), w.cpu(2))
	workload.CreationTimestamp.Time = w.now
	workload.Spec.Priority, workload.Spec.Active = new(w.Int32N(2)), new(!w.oneIn(15))
	if w.oneIn(5) {
		workload.Spec.PodSets = append(workload.Spec.PodSets, ct.PodSet("second", 2, w.cpu(2)))
		workload.Spec.PodSets[1].MinCount = new(1 + w.Int32N(2))
	}
	switch w.IntN(10) {
	case 0, 1, 2:
		ct.Admitted(workload, w.pick("flavor", 2))
		if w.oneIn(4) {
			ct.Condition(workload, kueue.WorkloadPreempted, metav1.ConditionTrue, "InClusterQueue", fmt.Sprintf("(UID: %s-%s)", w.pick("ns", 3), w.pick("job", 12)))
		}
	case 5:
		ct.Condition(workload, kueue.WorkloadQuotaReserved, metav1.ConditionFalse, "Pending", "couldn't assign flavors to pod set main: topology "+w.pick("rack", 2))
	case 3:
		workload.Status.RequeueState = &kueue.RequeueState{RequeueAt: new(metav1.NewTime(w.now.Add(15 * time.Second)))}
	case 4:
		ct.Condition(workload, kueue.WorkloadFinished, metav1.ConditionTrue, "Succeeded", "")
	}
	return workload
}

func (w *walk) jobOrPod() cluster.Object {
	namespace, name := w.pick("ns", 3), w.pick("job", 12)
	object := metav1.ObjectMeta{Namespace: namespace, Name: name, UID: ct.JobUID(namespace, name), CreationTimestamp: metav1.NewTime(w.now)}
	if w.oneIn(2) {
		object.Labels = map[string]string{cluster.QueueLabel: "queue-0"}
		return &batchv1.Job{ObjectMeta: object, Spec: batchv1.JobSpec{Suspend: new(w.oneIn(2))}}
	}
	object.UID, object.Annotations = "", map[string]string{cluster.WorkloadAnnotation: name}
	return &corev1.Pod{ObjectMeta: object, Status: corev1.PodStatus{Phase: corev1.PodPending}}
}

func (w *walk) catalogObject() cluster.Object {
	switch w.IntN(10) {
	case 0:
		return ct.Cohort(w.pick("cohort", 3), []string{"", "", w.pick("cohort", 3)}[w.IntN(3)], ct.Quota("flavor-0", w.cpu(3)))
	case 1:
		return ct.LocalQueue(w.pick("ns", 3), w.pick("queue", 4))
	case 2:
		return ct.Flavor(w.pick("flavor", 2), nil, []corev1.Taint{{Key: "spot", Effect: corev1.TaintEffectNoSchedule}}[:w.IntN(4)/3]...)
	case 3:
		return ct.With(limitRange(corev1.LimitRangeItem{Max: ct.Resources(w.cpu(4))}), func(r *corev1.LimitRange) { r.Namespace = w.pick("ns", 3) })
	case 4:
		return ct.Config([]string{"", "", "waitForPodsReady: {blockAdmission: true}", "resources: {excludeResourcePrefixes: [cpu]}"}[w.IntN(4)])
	case 5:
		return ct.Controller(w.Int32N(3))
	case 6:
		return &kueue.AdmissionCheck{ObjectMeta: metav1.ObjectMeta{Name: "check", CreationTimestamp: metav1.NewTime(w.now)}}
	}
	return w.clusterQueue(w.pick("queue", 4))
}

func (w *walk) clusterQueue(name string) *kueue.ClusterQueue {
	limit := func() string { return []string{"", w.cpu(2)}[w.IntN(2)] }
	queue := ct.ClusterQueue(name, w.pick("cohort", 3), ct.Quota("flavor-0", w.cpu(5), limit(), limit()), ct.Quota("flavor-1", w.cpu(2)))
	if w.oneIn(3) {
		strict(queue)
	}
	if w.oneIn(4) {
		queue.Spec.FlavorFungibility = &kueue.FlavorFungibility{WhenCanBorrow: kueue.TryNextFlavor}
	}
	if w.oneIn(10) {
		queue.Spec.AdmissionChecksStrategy = &kueue.AdmissionChecksStrategy{AdmissionChecks: []kueue.AdmissionCheckStrategyRule{{Name: "check"}}}
	}
	return queue
}

func newWalk(seed uint64) *walk {
	w := &walk{rand.New(rand.NewPCG(seed, 0)), ct.State(ct.Flavor("flavor-0", nil), ct.Flavor("flavor-1", nil)), ct.Epoch}
	for i := range 4 {
		w.state.Put(w.clusterQueue(fmt.Sprintf("queue-%d", i)))
		for n := range 3 {
			w.state.Put(ct.Namespace(fmt.Sprintf("ns-%d", n), nil))
			w.state.Put(ct.LocalQueue(fmt.Sprintf("ns-%d", n), fmt.Sprintf("queue-%d", i)))
		}
	}
	return w
}

// answers is all that a Result says, in an order that can be compared.
func answers(result *engine.Result) []string {
	lines := []string{fmt.Sprint(result.NextChange, result.Admitted)}
	byOldest := func(a, b *diagnose.Group) int { return diagnose.CompareMembers(&a.Members[0], &b.Members[0]) }
	for _, group := range slices.SortedFunc(slices.Values(result.Groups), byOldest) {
		lines = append(lines, fmt.Sprint(group.Stage, group.Reason, group.Outlook, group.ClusterQueue, result.Word(&group.Members[0], v1alpha1.ActorAdmin).Message))
		members := slices.Clone(group.Members)
		slices.SortFunc(members, func(a, b diagnose.Member) int { return diagnose.CompareMembers(&a, &b) })
		for i := range members {
			encoded, err := json.Marshal(result.Explain(&members[i]))
			lines = append(lines, fmt.Sprint(string(encoded), err))
		}
	}
	return lines
}

// walkAndCompare fails unless an Engine that is reused answers as a new one does. It returns the reasons that it met.
func walkAndCompare(t *testing.T, seeds uint64, begin func(seed uint64) *walk, step func(*walk)) map[string]bool {
	t.Helper()
	seen := map[string]bool{}
	for seed := range seeds {
		w := begin(seed)
		var reused engine.Engine
		for round := range 80 {
			for range 1 + w.IntN(3) {
				step(w)
			}
			incremental := reused.Run(w.state, w.now)
			if diff := cmp.Diff(answers(engine.Run(w.state, w.now)), answers(incremental)); diff != "" {
				t.Fatalf("seed %d, round %d (-full +incremental):\n%s", seed, round, diff)
			}
			for _, group := range incremental.Groups {
				seen[group.Reason] = true
			}
		}
	}
	return seen
}

func TestIncrementalEqualsFull(t *testing.T) {
	if seen := walkAndCompare(t, 40, newWalk, (*walk).step); len(seen) < 20 {
		t.Errorf("the walks met only %d reasons: %v", len(seen), seen)
	}
}

func TestTrimmingFinishedJobsChangesNoAnswer(t *testing.T) {
	for seed := range uint64(20) {
		whole, trimmed := newWalk(seed), newWalk(seed)
		trimmed.state.TrimsFinished = true
		for round := range 100 {
			whole.step()
			trimmed.step()
			if diff := cmp.Diff(answers(engine.Run(whole.state, whole.now)), answers(engine.Run(trimmed.state, trimmed.now))); diff != "" {
				t.Fatalf("seed %d, round %d (-whole +trimmed):\n%s", seed, round, diff)
			}
		}
	}
}

func TestAChangeRedoesOnlyItsOwnTreeAndRegroupsOnlyItsOwnQueue(t *testing.T) {
	state := ct.Busy(10, 200, 3)
	var reused engine.Engine
	before := reused.Run(state, now)
	state.Put(ct.Workload("team-0", "late", "team-0", 1, "cpu=1"))
	after := reused.Run(state, now)
	for _, group := range after.Groups {
		queue := group.ClusterQueue
		if kept := slices.Contains(before.Groups, group); kept != (queue != "team-0") {
			t.Errorf("group of %s: kept is %t", queue, kept)
		}
		if kept := before.Quota(queue) == after.Quota(queue); kept != (queue >= "team-5") {
			t.Errorf("quota of %s: kept is %t", queue, kept)
		}
	}
}

func TestAGroupThatIsKeptIsWordedFromEachResultsOwnUsage(t *testing.T) {
	state := ct.Busy(5, 30, 1)
	state.Put(ct.Workload("team-1", "large", "team-1", 8, "cpu=1"))
	var reused engine.Engine
	state.Remove(cluster.KindWorkload, "team-0", "job-0")
	for i := range 5 {
		state.Remove(cluster.KindWorkload, fmt.Sprintf("team-%d", i), fmt.Sprintf("job-%d", 25+i))
	}
	before := reused.Run(state, now)
	state.Put(ct.Admitted(ct.Workload("team-0", "small", "team-0", 1, "cpu=1"), "spot"))
	after := reused.Run(state, now)
	if len(after.Groups) != 1 || after.Groups[0] != before.Groups[0] {
		t.Fatalf("got groups %v, want only %v", after.Groups, before.Groups)
	}
	for want, result := range map[string]*engine.Result{"has 4 free": before, "has 3 free": after} {
		if got := result.Word(&after.Groups[0].Members[0], v1alpha1.ActorAdmin).Message; !strings.Contains(got, want) {
			t.Errorf("got %q, want it to say %q", got, want)
		}
	}
}

func BenchmarkFullPass(b *testing.B) {
	for _, size := range []struct{ queues, workloads, shapes int }{{100, 5_000, 12}, {30, 15_000, 12}, {1000, 50_000, 12}, {1000, 50_000, 50_000}} {
		b.Run(fmt.Sprintf("queues=%d/workloads=%d/shapes=%d", size.queues, size.workloads, size.shapes), func(b *testing.B) {
			state := ct.Busy(size.queues, size.workloads, size.shapes)
			b.ReportAllocs()
			for b.Loop() {
				engine.Run(state, now)
			}
		})
	}
}

func BenchmarkOneChange(b *testing.B) {
	state := ct.Busy(1000, 50_000, 12)
	var reused engine.Engine
	reused.Run(state, now)
	b.ReportAllocs()
	for pods := int32(1); b.Loop(); pods = pods%4 + 1 {
		state.Put(ct.Workload("team-0", "late", "team-0", pods, "cpu=1"))
		reused.Run(state, now)
	}
}

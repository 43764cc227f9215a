package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/cluster/snapshot"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// The changes that real Kueue confirms are in test/e2e. These are the rest.

// stackOf returns a stack with queues a and b of 2 cpu each, after replacing each old text with the new.
func stackOf(t testing.TB, oldNew ...string) *v1alpha1.KueueStack {
	t.Helper()
	const spec = `{TOP flavors: [{name: f}], workloadPriorityClasses: [{name: gold, value: 9}], queues: [
	  {name: a, IN_A quotas: [{flavor: f, nominalQuota: {cpu: 2}}], localQueues: [{namespace: team}]},
	  {name: b, IN_B quotas: [{flavor: f, nominalQuota: {cpu: 2 }}], localQueues: [{namespace: team}]}]}`
	stack := &v1alpha1.KueueStack{}
	stack.Name = "platform"
	text := strings.NewReplacer(append(oldNew, "TOP", "", "IN_A", "", "IN_B", "", "\t", "")...).Replace(spec)
	if err := yaml.UnmarshalStrict([]byte(text), &stack.Spec); err != nil {
		t.Fatal(err)
	}
	return stack
}

func applied(stack *v1alpha1.KueueStack, objects ...cluster.Object) *cluster.State {
	state := ct.State(append(objects, stack, ct.Namespace("team", nil))...)
	for _, object := range queues.Render(stack, queues.Facts{}).Objects() {
		state.Put(object)
	}
	return state
}

func pending(name, queue string, priority int32) *kueue.Workload {
	return ct.With(ct.Workload("team", name, queue, 1, "cpu=1"), func(w *kueue.Workload) { w.Spec.Priority = &priority })
}

func running(name string, priority int32) *kueue.Workload {
	return ct.Admitted(pending(name, "a", priority), "f")
}

func outline(p *Plan) []string {
	var lines []string
	for _, change := range p.Changes {
		lines = append(lines, fmt.Sprint(change.Action, " ", change.Object))
	}
	add := func(title string, jobs []Job) {
		for _, job := range jobs {
			title += " " + job.Name
		}
		if len(jobs) > 0 {
			lines = append(lines, title)
		}
	}
	add("start", p.Start)
	add("unblock", p.Unblock)
	add("strand", p.Strand)
	add("evict", p.Evict)
	add("preemptible", p.Preemptible)
	add("recheck", p.Recheck)
	for _, race := range p.Undetermined {
		add(fmt.Sprint(race.Outcome, " ", race.Count, " of"), race.Among)
	}
	return lines
}

func TestOutcomes(t *testing.T) {
	const within, cohort = "preemption: {withinClusterQueue: LowerPriority},", "cohortName: c,"
	raise := []string{"{cpu: 2}", "{cpu: 3}"}
	full := []cluster.Object{running("r1", 0), running("r2", 1)}
	borrowing := slices.Concat(full, []cluster.Object{running("r3", 2), running("r4", 3), pending("w", "b", 9)})
	for name, tc := range map[string]struct {
		base, edit []string
		objects    []cluster.Object
		want       []string
		harms      bool
	}{
		"a job that would start anyway is not the change's doing": {
			edit: raise, objects: []cluster.Object{pending("w", "b", 0)},
			want: []string{"Update ClusterQueue a"},
		},
		"nor is a race that there would be anyway": {
			base: []string{"IN_B", "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing},"}, edit: []string{"IN_A", within},
			objects: []cluster.Object{pending("w1", "b", 0), pending("w2", "b", 0), pending("w3", "b", 0), pending("w4", "b", 0)},
			want:    []string{"Update ClusterQueue a"},
		},
		"lowering quota evicts nothing": {
			edit: []string{"{cpu: 2}", "{cpu: 1}"}, objects: full,
			want: []string{"Update ClusterQueue a"},
		},
		"a strict queue stops at the first job that does not fit": {
			base: []string{"IN_A", "queueingStrategy: StrictFIFO,"}, edit: []string{"{cpu: 2}", "{cpu: 4}"},
			objects: append(slices.Clone(full), pending("first", "a", 1), ct.Workload("team", "second", "a", 2, "cpu=1"), pending("third", "a", -1)),
			want:    []string{"Update ClusterQueue a", "start first"},
		},
		"within one LocalQueue, past usage changes no order": {
			base: []string{"IN_A", "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing},"}, edit: raise,
			objects: append(slices.Clone(full), pending("w1", "a", 0), pending("w2", "a", 0), ct.Config("admissionFairSharing: {usageHalfLifeTime: 1h}")),
			want:    []string{"Update ClusterQueue a", "start w1"},
		},
		"fair sharing takes the lowest priority": {
			base: []string{"IN_A", cohort, "IN_B", cohort}, edit: []string{"IN_B", cohort + "preemption: {reclaimWithinCohort: Any},"},
			objects: append(slices.Clone(borrowing), ct.Config("fairSharing: {}")),
			want:    []string{"Update ClusterQueue b", "start w", "evict r1", "preemptible r2 r3 r4"}, harms: true,
		},
		"a running job's class is lowered": {
			base: []string{"IN_A", within}, edit: []string{"value: 9", "value: 1"},
			objects: []cluster.Object{running("plain", 0), ct.With(running("gold", 9), func(w *kueue.Workload) {
				w.Spec.PriorityClassRef = &kueue.PriorityClassRef{Name: "gold"}
			})},
			want: []string{"Update WorkloadPriorityClass gold", "preemptible gold"}, harms: true,
		},
		"a boost counts in preemption as it does in the queue": {
			edit: []string{"IN_A", within},
			objects: append(slices.Clone(full), ct.Config("featureGates: {PriorityBoost: true}"), ct.With(pending("w", "a", 0), func(w *kueue.Workload) {
				w.Annotations = map[string]string{cluster.PriorityBoostAnnotation: "5"}
			})),
			want: []string{"Update ClusterQueue a", "start w", "evict r1", "preemptible r2"}, harms: true,
		},
		"narrowing preemption exposes nothing": {
			base: []string{"IN_A", "preemption: {withinClusterQueue: LowerOrNewerEqualPriority},"}, edit: []string{"IN_A", within}, objects: full,
			want: []string{"Update ClusterQueue a"},
		},
		"a renamed queue that is idle goes, in the operator's order": {
			edit: []string{"name: b,", "name: d,"},
			want: []string{"Create ClusterQueue d", "Create LocalQueue team/d", "Delete LocalQueue team/b", "Delete ClusterQueue b"},
		},
		"another's object is refused": {
			edit: []string{"[{name: f}]", "[{name: f}, {name: theirs}]"}, objects: []cluster.Object{ct.Flavor("theirs", nil)},
			want: []string{"Refuse ResourceFlavor theirs"}, harms: true,
		},
		"a suspended stack changes nothing": {edit: append([]string{"TOP", "suspend: true,"}, raise...)},
	} {
		t.Run(name, func(t *testing.T) {
			state := applied(stackOf(t, tc.base...), tc.objects...)
			in := Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, slices.Concat(tc.edit, tc.base)...)}, State: state, Now: ct.Epoch.Add(time.Hour)}
			made := Make(in)
			if diff := cmp.Diff(tc.want, outline(made)); diff != "" || made.Harms() != tc.harms {
				t.Errorf("harms is %t, want %t; outline (-want +got):\n%s", made.Harms(), tc.harms, diff)
			}
			if diff := cmp.Diff(made, Make(in)); diff != "" {
				t.Errorf("a second plan differs, so the first changed its input:\n%s", diff)
			}
		})
	}
}

func TestADowngradeIsRefused(t *testing.T) {
	state := applied(stackOf(t, "TOP", "install: {version: 0.19.1},"))
	state.Controllers[cluster.Name{Name: "kueue"}] = &cluster.Controller{Name: "kueue", Version: "0.19.1", Available: true}
	for version, want := range map[string]string{"0.18.3": v1alpha1.ReasonUnsupportedVersionChange, "0.19.0": ""} {
		made := Make(Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, "TOP", "install: {version: "+version+"},")}, State: state})
		if len(made.Changes) != 1 || made.Changes[0].Reason != want || made.Harms() != (want != "") {
			t.Errorf("to %s: got %+v, want one change with reason %q", version, made.Changes, want)
		}
	}
}

func TestAnUpgradeThatCouldNotReadStoredObjectsIsRefused(t *testing.T) {
	state := applied(stackOf(t, "TOP", "install: {version: 0.19.0},"))
	state.Controllers[cluster.Name{Name: "kueue"}] = &cluster.Controller{Name: "kueue", Version: "0.19.0", Available: true}
	reasonFor := func(version string) string {
		return Make(Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, "TOP", "install: {version: "+version+"},")}, State: state}).Changes[0].Reason
	}
	if reason := reasonFor("0.20.0"); reason != "" {
		t.Errorf("with no old objects, 0.20.0 has the reason %q", reason)
	}
	for _, live := range state.Stacks {
		live.Status.Findings = []v1alpha1.Finding{{Reason: v1alpha1.FindingOldStorageVersion}}
	}
	for version, want := range map[string]string{"0.20.0": v1alpha1.ReasonUnsupportedVersionChange, "0.19.1": ""} {
		if reason := reasonFor(version); reason != want {
			t.Errorf("%s has the reason %q, want %q", version, reason, want)
		}
	}
}

func TestAPlanSaysThatClosingNeedsThePolicyUnlessAQueueIsClosedAlready(t *testing.T) {
	open, closed := stackOf(t), stackOf(t, "TOP", "queueDefaults: {closed: true},")
	for name, tc := range map[string]struct {
		from, to *v1alpha1.KueueStack
		noted    bool
	}{"the first closing": {open, closed, true}, "closed already": {closed, closed, false}, "nothing closes": {open, open, false}} {
		notes := Make(Input{Stacks: []*v1alpha1.KueueStack{tc.to}, State: applied(tc.from)}).Notes
		if strings.Contains(strings.Join(notes, "\n"), v1alpha1.ReasonClosePolicyMissing) != tc.noted {
			t.Errorf("%s: the notes are %q", name, notes)
		}
	}
}

func TestOfTwoStacksOfOneNameTheLastCounts(t *testing.T) {
	stacks := []*v1alpha1.KueueStack{stackOf(t, "name: b,", "name: d,"), stackOf(t, "{cpu: 2}", "{cpu: 3}")}
	if diff := cmp.Diff([]string{"Update ClusterQueue a"}, outline(Make(Input{Stacks: stacks, State: applied(stackOf(t))}))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAChangeOfInstallerIsNoted(t *testing.T) {
	stack := func(name, spec string) *v1alpha1.KueueStack {
		return &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *ct.Decode[v1alpha1.KueueStackSpec](t, spec)}
	}
	state := ct.State(stack("a", "{install: {version: 0.19.1}}"), stack("b", "{install: {version: 0.19.2}}"))
	const want = "KueueStack b would install Kueue in place of a, at version 0.19.2"
	if got := Make(Input{Stacks: []*v1alpha1.KueueStack{stack("a", "{}")}, State: state}).Notes; !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %q, want %q among them", got, want)
	}
}

func TestOnlyOneStackMayInstall(t *testing.T) {
	const install = "{install: {version: 0.19.1}}"
	stack := func(name, spec string, age time.Duration, conditions ...metav1.Condition) *v1alpha1.KueueStack {
		s := &v1alpha1.KueueStack{Spec: *ct.Decode[v1alpha1.KueueStackSpec](t, spec)}
		s.Name, s.CreationTimestamp, s.Status.Conditions = name, metav1.NewTime(ct.Epoch.Add(-age)), conditions
		return s
	}
	lost := metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonInstallConflict}
	a, b := stack("a", install, 0), stack("b", install, 0)
	for name, tc := range map[string]struct {
		live     []cluster.Object
		proposed []*v1alpha1.KueueStack
		want     []string
	}{
		"both are new":           {nil, []*v1alpha1.KueueStack{a, b}, []string{"a Create", "b Refuse InstallConflict"}},
		"another installs":       {[]cluster.Object{b}, []*v1alpha1.KueueStack{a}, []string{"a Refuse InstallConflict"}},
		"a younger one installs": {[]cluster.Object{stack("a", "{}", time.Hour), b}, []*v1alpha1.KueueStack{a}, []string{"a Refuse InstallConflict"}},
		"an older one has lost":  {[]cluster.Object{stack("a", install, time.Hour, lost), b}, []*v1alpha1.KueueStack{b}, nil},
		"the other lets go":      {[]cluster.Object{b}, []*v1alpha1.KueueStack{a, stack("b", "{}", 0)}, []string{"a Create"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, change := range Make(Input{Stacks: tc.proposed, State: ct.State(tc.live...)}).Changes {
				got = append(got, strings.TrimSpace(fmt.Sprint(change.Stack, " ", change.Action, " ", change.Reason)))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnInstallOverARunningKueueIsNoted(t *testing.T) {
	made := Make(Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, "TOP", "install: {version: 0.19.1},")}, State: applied(stackOf(t), ct.Controller(1))})
	if len(made.Notes) == 0 || !strings.HasPrefix(made.Notes[0], "Kueue runs already") {
		t.Errorf("got the notes %q", made.Notes)
	}
}

func TestWhatOthersSetOutlastsAnEdit(t *testing.T) {
	const preemption = "preemption: {withinClusterQueue: LowerPriority},"
	state := applied(stackOf(t, "IN_A", preemption+"queueingStrategy: StrictFIFO,"), pending("w", "a", 0))
	queue := &state.ClusterQueues["a"].Spec
	queue.StopPolicy, queue.Preemption.ReclaimWithinCohort = new(kueue.Hold), kueue.PreemptionPolicyAny

	made := Make(Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, "IN_A", preemption)}, State: state, Now: ct.Epoch.Add(time.Hour)})
	if diff := cmp.Diff([]Field{{"queueingStrategy", "StrictFIFO", "BestEffortFIFO"}}, made.Changes[0].Fields); diff != "" || len(made.Start) > 0 {
		t.Errorf("%v would start; fields (-want +got):\n%s", made.Start, diff)
	}
}

func TestAGuessAboutAnAdmissionCheckIsNoted(t *testing.T) {
	checks := func(list string) *v1alpha1.KueueStack {
		return stackOf(t, "IN_A", "admissionChecksStrategy: {admissionChecks: ["+list+"]},")
	}
	made := Make(Input{Stacks: []*v1alpha1.KueueStack{checks("{name: one}")}, State: applied(checks("{name: one}, {name: two}"))})
	if len(made.Notes) != 1 || !strings.Contains(made.Notes[0], "admission check two") {
		t.Errorf("got the notes %q", made.Notes)
	}
}

func TestHelmValuesAreWithheld(t *testing.T) {
	install := func(version, password string) *v1alpha1.KueueStack {
		return stackOf(t, "TOP", fmt.Sprintf("install: {version: %s, helmValues: {db: {password: %s}}},", version, password))
	}
	made := Make(Input{Stacks: []*v1alpha1.KueueStack{install("0.19.2", "new")}, State: applied(install("0.19.1", "old"))})
	want := []Field{{"helmValues.db.password", "(withheld)", "(withheld)"}, {"version", "0.19.1", "0.19.2"}}
	if diff := cmp.Diff(want, made.Changes[0].Fields); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhatASnapshotLacksIsNoChange(t *testing.T) {
	stack := stackOf(t, "TOP", "install: {version: 0.19.1, helmValues: {a: b}},", "IN_A", "annotations: {note: text},")
	state := applied(stack.DeepCopy())
	state.Stacks[stack.Name].Spec.Install = snapshot.Install(stack.Spec.Install)
	delete(state.ClusterQueues["a"].Annotations, "note")

	in := Input{Stacks: []*v1alpha1.KueueStack{stack}, State: state}
	if got := outline(Make(in)); len(got) != 2 {
		t.Errorf("on a live cluster got %q, want two updates", got)
	}
	in.Redacted = true
	if got := Make(in); len(got.Changes) > 0 || len(got.Notes) != 1 {
		t.Errorf("on a snapshot got %+v, want only a note", got)
	}
}

// BenchmarkMake turns preemption on in every queue of a busy cluster, which is the most work that a plan can be.
func BenchmarkMake(b *testing.B) {
	state := ct.Busy(1000, 50_000, 12)
	stack := &v1alpha1.KueueStack{Spec: v1alpha1.KueueStackSpec{AdoptionPolicy: v1alpha1.AdoptUnowned}}
	stack.Name = "platform"
	for name, live := range state.ClusterQueues {
		var queue v1alpha1.Queue
		text := fmt.Sprintf(`{name: %s, cohortName: %s, namespaceSelector: {}, preemption: {withinClusterQueue: LowerOrNewerEqualPriority, reclaimWithinCohort: Any},
  quotas: [{flavor: spot, nominalQuota: {cpu: 30, memory: 80Gi}}]}`, name, live.Spec.CohortName)
		if err := yaml.UnmarshalStrict([]byte(text), &queue); err != nil {
			b.Fatal(err)
		}
		stack.Spec.Queues = append(stack.Spec.Queues, queue)
	}
	for b.Loop() {
		if made := Make(Input{Stacks: []*v1alpha1.KueueStack{stack}, State: state, Now: ct.Epoch.Add(time.Hour)}); len(made.Start) == 0 {
			b.Fatal("nothing starts")
		}
	}
}

func TestThePodOfADeploymentHasTheDeploymentsName(t *testing.T) {
	pod := ct.With(running("pod", 0), func(w *kueue.Workload) {
		w.OwnerReferences[0].APIVersion, w.OwnerReferences[0].Kind, w.OwnerReferences[0].Name = "v1", "Pod", "serve-6d4b7c9f8b-x2x4z"
	})
	p := Make(Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, "IN_A", "stopPolicy: HoldAndDrain,")}, State: applied(stackOf(t), pod), Now: time.Now()})
	if len(p.Evict) != 1 || p.Evict[0].String() != "Deployment team/serve" {
		t.Errorf("got %+v", p.Evict)
	}
}

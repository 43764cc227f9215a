package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/test/harness"
)

func TestFixesForQueuesWithDefaults(t *testing.T) {
	teams := func(defaults string) string {
		return `
flavors: [{name: $standard}]
queueDefaults: {cohortName: $org, ` + defaults + `}
queues: [{name: $other}, {name: $main, localQueues: [{namespace: $ns, name: batch}]}]
`
	}
	testCauses(t, map[string]cause{
		"inherited limit": {
			spec:    teams(`quotas: [{flavor: $standard, nominalQuota: {cpu: 2}, borrowingLimit: {cpu: 0}}]`),
			arrange: submitting(harness.Pods(3)), want: isBlocked(v1alpha1.ReasonExceedsMaxQuota), patches: "KueueStack",
		},
		"inherited check": {
			spec:    teams(`quotas: [{flavor: $standard, nominalQuota: {cpu: 2}}], admissionChecksStrategy: {admissionChecks: [{name: $absent}]}`),
			arrange: submitting(), want: isBlocked(v1alpha1.ReasonAdmissionCheckInactive), patches: "KueueStack",
		},
	})
}

func TestAClosedQueueFinishesItsJobsAndTakesNoMore(t *testing.T) {
	t.Parallel()
	const (
		team  = `{name: @team, localQueues: [{namespace: $ns, name: batch}]}, `
		teams = `flavors: [{name: @f}], queueDefaults: {quotas: [{flavor: @f, nominalQuota: {cpu: 1}}]},
  queues: [` + team + `{name: @spare, localQueues: [{namespace: $ns, name: spare}]}]`
	)
	closed := []string{"name: @team,", "name: @team, closed: true,"}
	p := newPlatform(t)
	s := &scene{Env: p.Env, prefix: p.id, ns: p.ns}
	p.declare(teams)
	p.ready()
	running, waiting := s.start("running", "batch"), s.submit("waiting", "batch")
	probe := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: p.ns, Name: "probe"}, Spec: p.WorkloadOf(waiting).Spec}

	preview := p.WithStdin(p.manifest(teams, closed...)).Plugin("plan", "-f", "-")
	if preview.ExitCode != 0 || !strings.Contains(preview.Stdout, v1alpha1.ClosedLabel) {
		t.Errorf("the plan does not show the closing as harmless: %+v", preview)
	}
	p.declare(teams, closed...)
	p.reconciling(v1alpha1.ReasonClosePolicyMissing, "batch still takes new jobs")
	if local := p.localQueue("batch"); p.Client.Get(t.Context(), client.ObjectKeyFromObject(local), local) != nil || cluster.IsClosed(local) {
		t.Errorf("with no policy, the LocalQueue is %+v", local.ObjectMeta)
	}
	policy, err := os.ReadFile("../../config/closed-queues/policy.yaml")
	p.Must(err)
	p.Apply(string(policy))
	p.ready()
	s.awaitRefusal(probe, true)
	checkWhoEnters(s, probe)

	late, moved := s.submit("late", "batch"), s.submit("moved", "batch")
	s.applyFix(s.expect("job/moved", isBlocked(v1alpha1.ReasonQueueClosed, "LocalQueue batch is closed", "LocalQueue spare")), "Job")
	s.WaitStarted(moved)
	s.Eventually("the owner's report to say why", func() error {
		var reports v1alpha1.AdmissionReportList
		if p.Must(p.Client.List(t.Context(), &reports, client.InNamespace(p.ns))); !strings.Contains(fmt.Sprint(reports.Items), v1alpha1.ReasonQueueClosed) {
			return fmt.Errorf("it is %+v", reports.Items)
		}
		return nil
	})
	draft := p.WithStdin(p.MustKubectl("create", "job", "draft", "--image=none", "--dry-run=client", "-o", "yaml")).
		MustKubectl("label", "--local", "-f", "-", "-o", "yaml", cluster.QueueLabel+"=batch")
	probe.SetGroupVersionKind(kueue.SchemeGroupVersion.WithKind("Workload"))
	bare, err := json.Marshal(probe)
	p.Must(err)
	for _, manifest := range []string{draft, string(bare)} {
		if foreseen, err := whyOne(p.WithStdin(manifest), "-n", p.ns, "-f", "-"); err != nil || foreseen.Reason != v1alpha1.ReasonQueueClosed {
			t.Errorf("why -f says %+v, %v of %s", foreseen.Verdict, err, manifest)
		}
	}

	// The team leaves. Its waiting job still gets its turn, and the late one does not keep the queue.
	p.declare(teams, team, "")
	p.awaitRetiring("batch @team")
	p.Finish(running)
	p.WaitStarted(waiting)
	p.Finish(waiting)
	p.WaitGone(p.clusterQueue("@team"))
	if p.Get(late); !*late.Spec.Suspend {
		t.Error("the late job ran")
	}

	// A queue that was closed by hand opens by the fix.
	p.Finish(moved)
	p.MustKubectl("label", "localqueue", "spare", "-n", p.ns, v1alpha1.ClosedLabel+"=true")
	probe.Spec.QueueName = "spare"
	s.awaitRefusal(probe, true)
	last := s.submit("last", "spare")
	s.applyFix(s.expect("job/last", isBlocked(v1alpha1.ReasonQueueClosed)), "LocalQueue")
	s.awaitRefusal(probe, false)
	p.MustKubectl("annotate", "job", "last", "-n", p.ns, "example.com/again=1")
	p.WaitStarted(last)
}

// awaitRefusal waits until the API server has seen the policy, and the labels of the Workload's LocalQueue.
func (s *scene) awaitRefusal(probe *kueue.Workload, refused bool) {
	s.T.Helper()
	s.Eventually(fmt.Sprintf("new Workloads to be refused: %t", refused), func() error {
		err := s.Client.Create(s.T.Context(), probe.DeepCopy(), client.DryRunAll)
		switch {
		case refused && err == nil:
			return errors.New("one is accepted")
		case refused && apierrors.IsForbidden(err):
			return nil
		}
		return err
	})
}

// checkWhoEnters tries the other ways for a Workload to come into the closed LocalQueue batch.
func checkWhoEnters(s *scene, probe *kueue.Workload) {
	s.T.Helper()
	for name, edit := range map[string]func(*kueue.Workload){
		"a namesake elsewhere": func(w *kueue.Workload) { w.Namespace = metav1.NamespaceDefault },
		"an elastic job grows": func(w *kueue.Workload) {
			w.Annotations = map[string]string{cluster.ReplacesSliceAnnotation: s.ns + "/old"}
		},
		"a variant": func(w *kueue.Workload) {
			w.OwnerReferences = []metav1.OwnerReference{{APIVersion: kueue.SchemeGroupVersion.String(), Kind: "Workload", Name: "parent", UID: "parent"}}
		},
	} {
		workload := probe.DeepCopy()
		edit(workload)
		if err := s.Client.Create(s.T.Context(), workload, client.DryRunAll); err != nil {
			s.T.Errorf("%s: %v", name, err)
		}
	}
	outside := probe.DeepCopy()
	outside.Spec.QueueName = "nowhere"
	s.Create(outside)
	defer s.Delete(outside)
	if got := s.Kubectl("patch", "workload", outside.Name, "-n", s.ns, "--type=merge", "-p", `{"spec": {"queueName": "batch"}}`); !strings.Contains(got.Stderr, "batch is closed") {
		s.T.Errorf("moving a Workload in: %+v", got)
	}
}

func TestAConcurrentAdmissionPolicyIsWrittenOnceAndNeverChanged(t *testing.T) {
	if t.Parallel(); !kueueIsRecent {
		t.Skip("Kueue 0.17 has no such field")
	}
	const mode = "TryPreferredFlavors, constraints: {lastAcceptableFlavorName: @f}"
	spec := strings.Replace(oneQueue, "name: @q,", "name: @q, concurrentAdmissionPolicy: {migration: {mode: "+mode+"}},", 1)
	p := newPlatform(t)
	p.declare(spec)
	if found := p.ready().Status.Findings; len(found) != 1 || found[0].Reason != v1alpha1.FindingConcurrentAdmissionOff {
		t.Errorf("the findings are %+v", found)
	}
	p.declare(spec, mode, "RetainFirstAdmission")
	p.stalled(v1alpha1.ReasonImmutableFieldChanged, "concurrentAdmissionPolicy")
	if got := p.Kubectl("patch", "clusterqueue", p.expand("@q"), "--type=merge", "-p", `{"spec": {"concurrentAdmissionPolicy": null}}`); !strings.Contains(got.Stderr, "immutable") {
		t.Errorf("Kueue itself answers %+v", got)
	}
}

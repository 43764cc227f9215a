package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// reportee is a namespace whose LocalQueue "main" leads to a ClusterQueue of 2 cpu that no stack manages.
type reportee struct {
	*harness.Env
	namespace, queue, flavor string
}

func newReportee(e *harness.Env, flavor, queueSpec string) *reportee {
	r := &reportee{Env: e, namespace: e.Namespace(nil), queue: e.Name("queue"), flavor: flavor}
	e.Apply(`
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: %[1]s}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[2]s}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: %[1]s, resources: [{name: cpu, nominalQuota: 2}]}]}]
  %[3]s
`, flavor, r.queue, queueSpec)
	r.addLocalQueue("main", r.queue)
	return r
}

func (r *reportee) addLocalQueue(name, clusterQueue string) {
	r.Create(&kueue.LocalQueue{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: name},
		Spec:       kueue.LocalQueueSpec{ClusterQueue: kueue.ClusterQueueReference(clusterQueue)},
	})
}

func (r *reportee) submit(name, localQueue, cpu string) *batchv1.Job {
	job := harness.Job(r.namespace, name, localQueue, harness.Requests("cpu", cpu))
	r.Create(job)
	return job
}

func (r *reportee) emptyReport() *v1alpha1.AdmissionReport {
	return &v1alpha1.AdmissionReport{ObjectMeta: metav1.ObjectMeta{Namespace: r.namespace, Name: v1alpha1.AdmissionReportName}}
}

// awaitReport waits until the report has these reasons, in any order.
func (r *reportee) awaitReport(reasons ...string) *v1alpha1.AdmissionReport {
	r.T.Helper()
	var report *v1alpha1.AdmissionReport
	r.Eventually(fmt.Sprintf("a report of %v", reasons), func() error {
		report = r.emptyReport()
		if err := r.Client.Get(r.T.Context(), client.ObjectKeyFromObject(report), report); err != nil {
			return err
		}
		var got []string
		for _, diagnosis := range report.Status.Diagnoses {
			got = append(got, diagnosis.Reason)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(reasons))) {
			return fmt.Errorf("it has %+v", report.Status.Diagnoses)
		}
		return nil
	})
	return report
}

func (r *reportee) events() []corev1.Event {
	var events corev1.EventList
	r.Must(r.Client.List(r.T.Context(), &events, client.InNamespace(r.namespace), client.MatchingFields{"reportingComponent": v1alpha1.DiagnosisEventSource}))
	return events.Items
}

func (r *reportee) awaitEvent(about client.Object, eventType, reason string) {
	r.T.Helper()
	r.Eventually(fmt.Sprintf("an Event %s on %T %s", reason, about, about.GetName()), func() error {
		events := r.events()
		if !slices.ContainsFunc(events, func(e corev1.Event) bool {
			return e.InvolvedObject.UID == about.GetUID() && e.Type == eventType && e.Reason == reason
		}) {
			return fmt.Errorf("there are %d others", len(events))
		}
		return nil
	})
}

func TestAReportComesAndGoesWithTheWait(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	r := newReportee(e, e.Name("flavor"), "")
	holder := r.submit("holder", "main", "2")
	e.WaitStarted(holder)
	next, huge := r.submit("next", "main", "1"), r.submit("huge", "main", "3")

	report := r.awaitReport(v1alpha1.ReasonExceedsMaxQuota, v1alpha1.ReasonWaitingForQuota)
	if got := *report.Status.Workloads; got != (v1alpha1.WorkloadCounts{Pending: 2, Blocked: 1, Admitted: 1}) {
		t.Errorf("the counts are %+v", got)
	}
	if blocked := meta.FindStatusCondition(report.Status.Conditions, v1alpha1.ConditionWorkloadsBlocked); blocked.Reason != v1alpha1.ReasonNeedsAdmin {
		t.Errorf("WorkloadsBlocked is %+v", blocked)
	}

	e.Update(report, func() { report.Status.Diagnoses[0].Reason = "Edited" })
	e.Delete(r.awaitReport(v1alpha1.ReasonExceedsMaxQuota, v1alpha1.ReasonWaitingForQuota))
	r.awaitReport(v1alpha1.ReasonExceedsMaxQuota, v1alpha1.ReasonWaitingForQuota)

	e.Delete(huge)
	r.awaitReport(v1alpha1.ReasonWaitingForQuota)
	e.Finish(holder)
	e.WaitStarted(next)
	e.WaitGone(r.emptyReport())
}

func TestEventsFollowTheCauseAndThenWritesStop(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	r := newReportee(e, e.Name("flavor"), "")
	e.WaitStarted(r.submit("holder", "main", "2"))
	job := r.submit("train", "later", "1")
	workload := e.WorkloadOf(job)
	r.awaitEvent(job, corev1.EventTypeWarning, v1alpha1.ReasonLocalQueueNotFound)
	r.awaitEvent(workload, corev1.EventTypeWarning, v1alpha1.ReasonLocalQueueNotFound)

	r.addLocalQueue("later", r.queue)
	r.awaitEvent(job, corev1.EventTypeNormal, v1alpha1.ReasonWaitingForQuota)
	r.awaitEvent(workload, corev1.EventTypeNormal, v1alpha1.ReasonWaitingForQuota)
	for _, object := range []string{"job/train", "workload/" + workload.Name} {
		if text := e.MustKubectl("describe", "-n", r.namespace, object); !strings.Contains(text, "ClusterQueue "+r.queue+" has 0 of 2 free") {
			t.Errorf("kubectl describe %s does not give the cause:\n%s", object, text)
		}
	}

	r.awaitReport(v1alpha1.ReasonWaitingForQuota)
	quietFrom := time.Now()
	e.Consistently(12*time.Second, "no write at rest", func() error {
		for _, write := range e.Writes(sandbox.OperatorUser) {
			if write.Namespace == r.namespace && write.Time.After(quietFrom) {
				return fmt.Errorf("the operator made %+v", write)
			}
		}
		return nil
	})
}

func TestReportsAndEventsNameNoOtherTenant(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	flavor, inCohort := e.Name("flavor"), "cohortName: "+e.Name("cohort")
	us, them := newReportee(e, flavor, inCohort), newReportee(e, flavor, inCohort)
	// The tenants also share two queues: one that is full of their work, and one that their job blocks.
	shared, strict := newReportee(e, flavor, ""), newReportee(e, flavor, "queueingStrategy: StrictFIFO")
	for _, tenant := range []*reportee{us, them} {
		tenant.addLocalQueue("shared", shared.queue)
		tenant.addLocalQueue("strict", strict.queue)
	}
	them.addLocalQueue("secret-queue", them.queue)
	e.WaitStarted(them.submit("secret-borrower", "main", "4"))
	e.WaitStarted(them.submit("secret-holder", "shared", "2"))
	them.submit("secret-twin", "shared", "1")
	e.WaitInLine(them.submit("secret-head", "strict", "3"))

	behind, lost, tooBig := us.submit("behind", "strict", "1"), us.submit("lost", "secret-queu", "1"), us.submit("too-big", "main", "5")
	lent, twin := us.submit("lent", "main", "1"), us.submit("twin", "shared", "1")
	// Both have a sweep that is too large for the shared queue, and theirs has the largest job.
	for cpu := 3; cpu <= 6; cpu++ {
		us.submit(fmt.Sprint("sweep-", cpu), "shared", fmt.Sprint(cpu))
	}
	e.WaitInLine(them.submit("secret-largest", "shared", "9876543"))
	us.awaitEvent(behind, corev1.EventTypeWarning, v1alpha1.ReasonBehindQueueHead)
	us.awaitEvent(lost, corev1.EventTypeWarning, v1alpha1.ReasonLocalQueueNotFound)
	us.awaitEvent(tooBig, corev1.EventTypeWarning, v1alpha1.ReasonExceedsMaxQuota)
	us.awaitEvent(lent, corev1.EventTypeNormal, v1alpha1.ReasonQuotaLentOut)
	us.awaitEvent(twin, corev1.EventTypeNormal, v1alpha1.ReasonWaitingForQuota)
	report := us.awaitReport(v1alpha1.ReasonBehindQueueHead, v1alpha1.ReasonLocalQueueNotFound, v1alpha1.ReasonExceedsMaxQuota,
		v1alpha1.ReasonQuotaLentOut, v1alpha1.ReasonWaitingForQuota, v1alpha1.ReasonExceedsMaxQuota)
	if sweep := report.Status.Diagnoses[0]; len(sweep.Sizes) != 1 || sweep.Sizes[0].Max.String() != "6" || sweep.Count != 4 || sweep.OwnerFix == nil {
		t.Errorf("the sweep is %+v", sweep)
	}

	published, err := json.Marshal([]any{report, us.events()})
	e.Must(err)
	for _, secret := range []string{them.namespace, them.queue, "secret-queue", "secret-borrower", "secret-holder", "secret-twin", "secret-head", "secret-largest", "9876543"} {
		if strings.Contains(string(published), secret) {
			t.Errorf("%s is named in %s", secret, published)
		}
	}
	for _, diagnosis := range report.Status.Diagnoses[1:] {
		if fix := diagnosis.Fix; diagnosis.Count != 1 || (fix != nil && fix.Patch != nil && fix.Patch.Target.Namespace != us.namespace) {
			t.Errorf("%s counts %d jobs and has the fix %+v", diagnosis.Reason, diagnosis.Count, fix)
		}
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// asOwner acts as a user who has Kueue's batch-user role in the namespace, and nothing else.
func (r *reportee) asOwner() *harness.Env {
	user := r.Name("owner")
	r.MustKubectl("create", "rolebinding", user, "-n", r.namespace, "--clusterrole=kueue-batch-user-role", "--user="+user)
	return r.As(r.User(user))
}

// submitWorkload costs the cluster less than a Job.
func (r *reportee) submitWorkload(name string, priority int32, milliCPU int) {
	workload := &kueue.Workload{Spec: ct.Workload("", "", "main", 1, fmt.Sprintf("cpu=%dm", milliCPU)).Spec}
	workload.Namespace, workload.Name, workload.Spec.Priority = r.namespace, name, &priority
	r.Must(r.Client.Create(r.T.Context(), workload))
}

func TestEveryJobOfASweepHasAnAnswerAndAPlaceForItsOwner(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	r := newReportee(e, e.Name("flavor"), "")
	them := &reportee{Env: e, namespace: e.Namespace(nil)}
	them.addLocalQueue("main", r.queue)
	e.WaitStarted(them.submit("secret-holder", "main", "2"))
	them.submitWorkload("secret-first", 1, 1000)
	const waiting, blocked = 70, 5
	for i := range waiting {
		r.submitWorkload(fmt.Sprint("fits-", i), 0, 100+i)
	}
	r.awaitReport(v1alpha1.ReasonWaitingForQuota) // This takes a second, so the rest are newer.
	for i := range blocked {
		r.submit(fmt.Sprint("large-", i), "main", fmt.Sprint(3+i))
	}
	owner := r.asOwner()

	e.Eventually("the owner to know what an admin does", func() error {
		var own, admins whyList
		e.Must(why(e, &admins, "-n", r.namespace))
		if err := why(owner, &own, "-n", r.namespace); err != nil || len(own.Items) != waiting+blocked {
			return fmt.Errorf("%d jobs are listed: %w", len(own.Items), err)
		}
		told := map[string]answer.Explanation{}
		for _, got := range own.Items {
			told[got.Name] = got
		}
		for _, want := range admins.Items {
			if got := told[want.Name]; got.Reason != want.Reason || got.Position == nil || want.Position == nil || got.Position.Place != want.Position.Place || got.Position.Place < 2 {
				return fmt.Errorf("%s has %s at %+v, and for an admin %s at %+v", want.Name, got.Reason, got.Position, want.Reason, want.Position)
			}
		}
		return nil
	})
	report := r.awaitReport(v1alpha1.ReasonExceedsMaxQuota, v1alpha1.ReasonWaitingForQuota)
	if len(report.Status.Remainders) != 1 {
		t.Errorf("the answers above did not rest on a remainder: %+v", report.Status)
	}
	for as, wanted := range map[*harness.Env][]string{
		e:     {"5 jobs blocked, 70 waiting", "each ask for 3 to 7 cpu", "each ask for 0.1 to 0.169 cpu", "from 2 to 9"},
		owner: {"5 jobs blocked, 70 waiting", "each ask for 3 to 7 cpu", "Admin: Raise", "Job owner: Or submit the job again asking for at most 2 cpu", "last changed the report"},
	} {
		got := as.Plugin("why", "-n", r.namespace).Stdout
		t.Log(got)
		for _, want := range wanted {
			if !strings.Contains(strings.Join(strings.Fields(got), " "), want) || (as == owner && strings.Contains(got, "secret")) {
				t.Errorf("want %q, and no other tenant for the owner, in:\n%s", want, got)
			}
		}
	}
	if got := owner.Plugin("why", "workload/fits-0", "-n", r.namespace).Stdout; !strings.Contains(got, " in line in ClusterQueue "+r.queue) || strings.Contains(got, "secret") {
		t.Errorf("the owner is told:\n%s", got)
	}
}

func TestAnOwnerIsNotMisledWhileTheOperatorIsAway(t *testing.T) {
	e := harness.Shared(t)
	r := newReportee(e, e.Name("flavor"), "")
	owner := r.asOwner()
	ask := func(job, reason string, source answer.Source) answer.Explanation {
		t.Helper()
		return askWhy(owner, reason, source, "job/"+job, "-n", r.namespace)
	}
	r.submit("huge", "main", "3")
	if got := ask("huge", v1alpha1.ReasonExceedsMaxQuota, answer.SourceReport); got.Report == nil || got.Report.InDoubt() {
		t.Fatalf("with the operator at work, the report is %+v", got.Report)
	}

	e.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 0)
	defer e.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 1)
	e.WaitInLine(r.submit("unreported", "main", "4"))

	// Without waitForPodsReady, which is off by default before 0.19, a Workload says nothing of its pods.
	if programs.KueueVersion >= "0.19" {
		reconfigureKueue(e, "featureGates: {DisableWaitForPodsReady: true}")
	}
	stuck := harness.Job(r.namespace, "stuck", "main", harness.Image("sandbox.invalid/never-ready"))
	e.Create(stuck)
	e.WaitStarted(r.submit("runs", "main", "1"))
	ask("runs", v1alpha1.ReasonRunning, answer.SourceLive)
	e.Eventually("the stuck job to be resumed", func() error {
		got, err := whyOne(owner, "job/stuck", "-n", r.namespace)
		if got.Outlook == v1alpha1.OutlookRunning {
			t.Fatalf("a job whose pod cannot start is told %+v", got.Verdict)
		}
		if err != nil || !strings.Contains(got.Message, "the Job counts 0 of 1 as ready") {
			return fmt.Errorf("it gives %+v: %w", got.Verdict, err)
		}
		return nil
	})

	e.Eventually("a sign that the operator is away", func() error {
		got := strings.Join(strings.Fields(owner.Plugin("why", "job/unreported", "-n", r.namespace).Stdout), " ")
		if !strings.Contains(got, "last changed the report") || !strings.Contains(got, "may not be running") {
			return fmt.Errorf("the owner is told: %s", got)
		}
		return nil
	})
	if got := ask("huge", v1alpha1.ReasonExceedsMaxQuota, answer.SourceReport); !got.Report.InDoubt() {
		t.Errorf("the old answer has no warning: %+v", got.Report)
	}

	e.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 1)
	if got := ask("unreported", v1alpha1.ReasonExceedsMaxQuota, answer.SourceReport); got.Report.InDoubt() {
		t.Errorf("with the operator back, the report is %+v", got.Report)
	}
}

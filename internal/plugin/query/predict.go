package query

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/plugin/draft"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Covers says whether the View holds what decides about the jobs of a namespace.
func (v *View) Covers(namespace string) bool {
	return v.Namespace == "" || v.Namespace == namespace
}

// Predict explains a job as if it had just been submitted. One that would start has the reason PendingEvaluation.
func (v *View) Predict(unsubmitted *draft.Draft) (answer.Explanation, error) {
	job, workload := unsubmitted.Submitted(v.State, v.Now)
	if err := cmp.Or(v.RequireNamespace(job.Namespace), unsubmitted.Refusal(&v.State.Catalog)); err != nil {
		return answer.Explanation{}, err
	}

	if unsubmitted.UsesExistingCluster() {
		return v.onExistingCluster(job), nil
	}
	then := &trial{View: *v, workload: workload}
	then.State, then.Published, then.Reports = v.State.Clone(), nil, nil
	member := then.submit()
	// A closed queue refuses even a Workload that is written by hand.
	if blocked := then.last.Result.MemberWithoutWorkload(job, v.Now); blocked.Outlook() == v1alpha1.OutlookBlocked &&
		(job.Kind != string(cluster.KindWorkload) || blocked.Reason() == v1alpha1.ReasonQueueClosed) {
		member = blocked
	}
	member.Job = &workload.Owner
	e, admission := then.explain(&member), then.admission(&member)
	switch replicas := unsubmitted.Workloads(); {
	case replicas == 0:
		e.Message = "It has no replicas, so this is the answer for one. " + e.Message
	case replicas > 1 && wouldStart(&e):
		e = then.replicate(member, e, replicas)
	}
	switch {
	case member.Class.Lead().Kind == diagnose.Forbidden:
		// One more right would only lead to the next that is missing.
		e.Fixes = []v1alpha1.Fix{
			fix.Owner("Submit the job, and ask why about it. The operator can tell why a submitted job waits, and when it starts"),
			fix.Admin("Or bind the user to the ClusterRoles kueuestack-viewer and view, which show the jobs of all namespaces"),
		}
	case !wouldStart(&e):
		e.Forecast, e.NoForecast = then.last.Forecast(new(then.last.Result.MemberOf(workload)), e.Outlook)
	case e.Reason != v1alpha1.ReasonPendingEvaluation:
	default:
		if unsubmitted.Workloads() <= 1 {
			e.Message += chosenFlavors(&e, admission)
		}
		if checks := then.checks(admission); len(checks) > 0 {
			e.Stage, e.Reason = v1alpha1.StageChecks, v1alpha1.ReasonAdmissionCheckPending
			e.Message += ". It would hold that quota, and start only after it passes AdmissionCheck " + prose.Few(checks)
		} else {
			e.Message += uncheckedRoom(&v.State.Catalog)
		}
	}
	return e, nil
}

// onExistingCluster is the answer for a RayJob that Kueue leaves alone.
func (v *View) onExistingCluster(job *cluster.Job) answer.Explanation {
	return answer.Explanation{Namespace: job.Namespace, Kind: job.Kind, Name: job.Name, Source: v.Source(), Verdict: answer.Verdict{
		Stage: v1alpha1.StageSubmission, Reason: v1alpha1.ReasonNotQueued, Outlook: v1alpha1.OutlookRunning,
		Message: "The job runs on the RayCluster that its clusterSelector names, so Kueue does not queue it. It is that RayCluster which needs quota",
	}}
}

// trial is a copy of a View to which the Workloads of a draft are added.
type trial struct {
	View
	workload *cluster.Workload
	engine   engine.Engine
	last     *Diagnosis
}

// submit returns the draft's Workload as it would be if it waited now.
func (t *trial) submit() diagnose.Member {
	t.State.PutWorkload(t.workload)
	t.last = t.DiagnoseWith(&t.engine)
	return t.last.Result.Foresee(t.last.Result.MemberOf(t.workload))
}

func (t *trial) explain(member *diagnose.Member) answer.Explanation {
	return hypothetical(preempting(t.last.explain(member)))
}

// chosenFlavors words the flavors that the job would get, if its queue has others too. The admission may be nil.
func chosenFlavors(e *answer.Explanation, admission *cluster.Admission) string {
	if admission == nil {
		return ""
	}
	var chosen []string
	for _, set := range admission.PodSets {
		for _, usage := range set.Usage {
			if !slices.Contains(chosen, usage.Flavor) {
				chosen = append(chosen, usage.Flavor)
			}
		}
	}
	if len(chosen) == 0 || !slices.ContainsFunc(e.Trace, func(hop answer.Hop) bool { return hop.Type == answer.HopFlavor && !slices.Contains(chosen, hop.Name) }) {
		return ""
	}
	return ", and would get flavor " + prose.Few(chosen)
}

// checks names the admission checks of the quota that the job would get at once. The admission may be nil.
func (t *trial) checks(admission *cluster.Admission) []string {
	if admission != nil {
		return admissible.ChecksOn(t.State.ClusterQueues[admission.ClusterQueue], admission)
	}
	return nil
}

func wouldStart(e *answer.Explanation) bool {
	return e.Reason == v1alpha1.ReasonPendingEvaluation || e.Reason == v1alpha1.ReasonWaitingForPreemptedWorkloads
}

// uncheckedRoom words what is not known of the nodes of a job that fits in the quota, or returns "".
func uncheckedRoom(c *cluster.Catalog) string {
	switch {
	case !c.KnowsNodes():
		return ". Whether a node can hold its pods was not checked"
	case !c.KnowsBoundPods():
		return ". Whether other pods leave it room on the nodes was not checked"
	}
	return ""
}

// preempting gives the answer that a job with victims would get a moment after it is submitted.
func preempting(e answer.Explanation) answer.Explanation {
	if e.Preemption == nil || len(e.Preemption.Victims) == 0 {
		return e
	}
	var names []string
	victims := e.Preemption.Victims
	for _, victim := range victims[:min(len(victims), v1alpha1.MaxExamples)] {
		names = append(names, victim.String())
	}
	for i := range e.Trace {
		if e.Trace[i].Reason == e.Reason {
			e.Trace[i].Reason = v1alpha1.ReasonWaitingForPreemptedWorkloads
		}
	}
	e.Reason, e.Fixes = v1alpha1.ReasonWaitingForPreemptedWorkloads, nil
	e.Message = "To make room for the job, Kueue would preempt " + prose.FewOf(names, len(victims)+e.Preemption.OmittedVictims)
	return e
}

// hypothetical takes out what refers to objects that do not exist yet.
func hypothetical(e answer.Explanation) answer.Explanation {
	e.Workload, e.WaitingSince = "", metav1.Time{}
	for i := range e.Trace {
		if e.Trace[i].Type == answer.HopWorkload {
			e.Trace[i].Name = ""
			if e.Reason == v1alpha1.ReasonPendingEvaluation {
				e.Trace[i].Verdict, e.Trace[i].Reason = answer.HopPassed, ""
			}
		}
	}
	if e.Reason == v1alpha1.ReasonPendingEvaluation {
		e.Message = "The job fits in the quota that is free now"
	}
	for _, verdict := range append(slices.Clone(e.OtherCauses), e.Verdict) {
		for i := range verdict.Fixes {
			if verdict.Fixes[i].Actor == v1alpha1.ActorOwner {
				verdict.Fixes[i].Patch = nil
			}
		}
	}
	return e
}

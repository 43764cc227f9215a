package query

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording/unscheduled"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Published holds what the operator and Kueue tell a user with limited rights. Any part may be missing.
type Published struct {
	// Reports is by namespace.
	Reports map[string]*v1alpha1.AdmissionReport
	// ReportsForbidden says that the user may not read them, so that the lack of one means nothing.
	ReportsForbidden bool
	// Events holds the operator's latest Event on each job and Workload.
	Events map[types.UID]*corev1.Event
	// UnreadSince is set while Reports and Events are an earlier copy, because they cannot be read now.
	UnreadSince time.Time
	// Places has the place of pending Workloads in their ClusterQueue, counted from 1. It is from Kueue's visibility API.
	Places map[cluster.Name]int
}

// ReadsQueues says that the user can read all the queues, and the jobs that compete for them.
func (v *View) ReadsQueues() bool {
	return !v.Confined && v.knows(cluster.KindClusterQueue, cluster.KindLocalQueue, cluster.KindResourceFlavor, cluster.KindCohort, cluster.KindWorkload)
}

// NeedsPublished says that the operator may know of a cause that the user cannot see. Kueue's batch-admin role, for one,
// reads the queues, but not the labels of a namespace, nor the Pods on the nodes.
func (v *View) NeedsPublished() bool {
	return !v.ReadsQueues() || !v.knows(cluster.KindNamespace, cluster.KindLimitRange, cluster.KindRuntimeClass) ||
		v.State.Unread[cluster.KindBoundPod] == cluster.Forbidden
}

func (v *View) knows(kinds ...cluster.Kind) bool {
	return !slices.ContainsFunc(kinds, func(kind cluster.Kind) bool { return !v.State.Knows(kind) })
}

// Quote returns a message of Kueue's. A user with limited rights is not told the queue of a job that preempted theirs.
func (v *View) Quote(message string) string {
	if v.Published != nil {
		message, _, _ = strings.Cut(message, "; preemptor path:")
	}
	return prose.Printable(message)
}

// withPublished replaces an answer that was worked out from too little with the operator's: that of the report, else
// that of the Event. An answer that the user's own data settles stands, since it is the fresher.
func (d *Diagnosis) withPublished(own answer.Explanation, member *diagnose.Member) answer.Explanation {
	if member.Workload != nil && member.Workload.Condition(kueue.WorkloadPreempted, metav1.ConditionTrue) != nil {
		own.KueueMessage = "" // It names the queue of the job that preempted this one.
	}
	reported := d.fromReport(member)
	if reported != nil {
		own = withPreemptor(own, member, reported.Preempted)
	}
	// Only the operator can tell a job that is kept suspended from a Kueue that is down.
	if own.Outlook != v1alpha1.OutlookWaiting && own.Outlook != v1alpha1.OutlookRunning && own.Reason != v1alpha1.ReasonAdmittedButSuspended {
		// That the queues cannot be read is no further cause.
		own.OtherCauses = slices.DeleteFunc(slices.Clone(own.OtherCauses), func(other answer.Verdict) bool { return other.Reason == v1alpha1.ReasonUnknown })
		return own
	}
	if reported != nil {
		// For a user who reads the queues, their own answer has more detail, unless it rests on the nodes too.
		lacksNodes := (own.Reason == v1alpha1.ReasonPodsUnschedulable || own.Reason == v1alpha1.ReasonTopologyPlacementFailed) &&
			!d.knows(cluster.KindNode, cluster.KindBoundPod)
		lacksChecks := reported.Stage == v1alpha1.StageChecks && !d.knows(cluster.KindAdmissionCheck)
		if d.ReadsQueues() && reported.Reason == own.Reason && !lacksNodes && !lacksChecks {
			return own
		}
		own.WaitingSince, own.Report = metav1.NewTime(member.Since), d.ReportAge(member.Namespace)
		return overruledBy(own, reported)
	}
	if member.Class.Lead().Kind == diagnose.PodsNotSeen {
		return own
	}
	// Nothing withdraws an Event, so one is used only for a job that is seen to wait.
	if verdict, found := d.Published.fromEvent(member); found && member.Waits() && !d.ReadsQueues() {
		if age := d.ReportAge(member.Namespace); age.InDoubt() {
			own.Report = age
		}
		return diagnose.Overruled(own, verdict, answer.SourceEvent)
	}
	// The operator reads the nodes, but reports on an admitted job only after a grace.
	if at := slices.IndexFunc(own.Fixes, unscheduled.AsksForRights); at >= 0 && d.Now.Sub(member.Since) <= v1alpha1.DefaultPodsGraceSeconds*time.Second {
		own.Fixes = fix.Alternatives(slices.Replace(slices.Clone(own.Fixes), at, at+1, fix.Owner(
			"Ask again once the pods have waited two minutes. By default, the KueueStack operator, if it runs here, then reports the cause"))...)
	}
	if own.Reason == v1alpha1.ReasonUnknown {
		first := fix.Owner("Ask again in a moment: the KueueStack operator, if it runs here, has yet to report on this job")
		if age := d.ReportAge(member.Namespace); age.InDoubt() {
			if own.Report = age; !age.BehindSince.IsZero() {
				first = fix.Admin("See that the KueueStack operator is installed and running: it has yet to report on this job, and should have by now")
			}
		}
		own.Fixes = append([]v1alpha1.Fix{first}, own.Fixes...)
	}
	return own
}

// onlyReported returns the jobs with no Workload that a report names, and that the user may not list.
func (v *View) onlyReported() (members []*diagnose.Member) {
	if v.Published == nil {
		return nil
	}
	for namespace, report := range v.Published.Reports {
		for _, diagnosis := range report.Status.Diagnoses {
			for _, job := range diagnosis.Examples {
				kind := cluster.KindOfJob(jobkind.Of(job.APIVersion, job.Kind))
				if diagnosis.Stage == v1alpha1.StageSubmission && kind.IsOtherJob() && v.State.Unread[kind] == cluster.Forbidden && !sees(workIn(v.State, namespace), job) {
					job.Namespace = namespace
					members = append(members, new(diagnose.MemberUnread(job, kind, diagnosis.WaitingSince.Time)))
				}
			}
		}
	}
	return members
}

// sees says that the job was read by name, or is listed by its Pods.
func sees(work *cluster.Work, job v1alpha1.ObjectReference) bool {
	return slices.ContainsFunc(jobsAndPods(work), func(read *cluster.Job) bool {
		return (read.Kind == job.Kind && read.Name == job.Name) || read.Child.BelongsTo(job.Kind, job.Name, nil)
	})
}

func (d *Diagnosis) fromReport(member *diagnose.Member) *v1alpha1.Diagnosis {
	d.readersOnce.Do(func() {
		d.readers = map[string]*summary.Reader{}
		for namespace, report := range d.Published.Reports {
			d.readers[namespace] = summary.NewReader(report)
		}
	})
	if reader := d.readers[member.Namespace]; reader != nil {
		return reader.Lookup(member)
	}
	return nil
}

func overruledBy(own answer.Explanation, reported *v1alpha1.Diagnosis) answer.Explanation {
	verdict := answer.Verdict{Stage: reported.Stage, Reason: reported.Reason, Outlook: reported.Outlook, Message: reported.Message}
	for _, offered := range []*v1alpha1.Fix{reported.Fix, reported.OwnerFix} {
		if offered != nil {
			verdict.Fixes = append(verdict.Fixes, *offered)
		}
	}
	own = diagnose.Overruled(own, verdict, answer.SourceReport)
	if reported.PreemptionRefusal != "" {
		own.Preemption = &answer.Preemption{Refusal: &answer.Refusal{Reason: answer.RefusalReason(reported.PreemptionRefusal)}}
	}
	return own
}

// withPreemptor takes the operator's word on who preempted a job, where the user's own data does not say.
func withPreemptor(own answer.Explanation, member *diagnose.Member, reported []v1alpha1.PreemptedJob) answer.Explanation {
	cause, last := own.Cause(), own.History.Preempted()
	for _, job := range reported {
		if last == nil || last.By != nil || job.Job != member.Reference() || !job.Time.Equal(&last.Time) {
			continue
		}
		if last.Message = job.Message; job.By != nil {
			last.By = &answer.Job{APIVersion: job.By.APIVersion, Namespace: job.By.Namespace, Kind: job.By.Kind, Name: job.By.Name}
		}
		own.Message = own.History.Lead(cause)
	}
	return own
}

func (p *Published) fromEvent(member *diagnose.Member) (answer.Verdict, bool) {
	event := p.Events[member.Job.UID]
	if member.Workload != nil && p.Events[member.Workload.UID] != nil {
		event = p.Events[member.Workload.UID]
	}
	if event == nil {
		return answer.Verdict{}, false
	}
	verdict, valid := summary.VerdictOf(event)
	heldQuota := verdict.Stage == v1alpha1.StageChecks || verdict.Stage == v1alpha1.StagePods
	current := (verdict.Stage == v1alpha1.StageSubmission) == (member.Workload == nil) &&
		heldQuota == (member.Workload != nil && member.Workload.Admission != nil)
	return verdict, valid && current
}

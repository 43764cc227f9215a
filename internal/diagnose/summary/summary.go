package summary

import (
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// maxDiagnosesSize, in bytes of JSON, leaves a third of the 64 KiB of a status to the rest of it.
const maxDiagnosesSize = 40 << 10

// The bounds of an ObjectReference. An owner reference has none, and anyone who can create a Workload writes one.
const (
	maxAPIVersionLength = 317
	maxKindLength       = 63
	maxNameLength       = 253
)

// Summary is the part of a stack's status that is about Workloads.
type Summary struct {
	// Conditions are WorkloadsAdmitted, WorkloadsBlocked and PodsRunning, with no time and no generation.
	Conditions []metav1.Condition
	v1alpha1.WorkloadSummary
}

// ForStack words a Result for an admin, within the stack's scope and with its grace.
func ForStack(result *engine.Result, forecasts forecast.Steady, stack *v1alpha1.KueueStack, now time.Time) (summary Summary, nextChange time.Time) {
	if !result.Catalog.Knows(cluster.KindWorkload) {
		return Summary{Conditions: forbiddenConditions()}, time.Time{}
	}
	covered := func(clusterQueue string) bool { return covers(result.Catalog, stack, clusterQueue) }
	selection := selectParts(result, now, covered, func(string) time.Duration { return graceOf(stack) })
	admitted := 0
	for clusterQueue, count := range result.Admitted {
		if covered(clusterQueue) {
			admitted += count
		}
	}
	entries := Entries(selection.Parts)
	summary = summarize(result, entries, admitted, v1alpha1.ActorAdmin)
	summary.addForecasts(summary.list(result, entries, v1alpha1.ActorAdmin), forecasts)
	return summary, selection.NextChange
}

// Report words a namespace's share for its owners, and is nil if nothing waits there. It has no times of its own.
func (s *Selection) Report(namespace string) *v1alpha1.AdmissionReportStatus {
	all := Entries(s.In(namespace))
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, compareEntries)
	summary := summarize(s.Result, all, s.Result.AdmittedIn[namespace], v1alpha1.ActorOwner)
	// The owner may have no other source, so detail gives way until every job has a group.
	var entries, shown []*Entry
	for entries = range coarser(all) {
		if len(entries) > v1alpha1.MaxDiagnoses {
			continue
		}
		if shown = summary.list(s.Result, entries, v1alpha1.ActorOwner); len(shown) == len(entries) {
			break
		}
	}
	if len(entries) > v1alpha1.MaxDiagnoses {
		shown = summary.list(s.Result, entries, v1alpha1.ActorOwner)
	}
	report := &v1alpha1.AdmissionReportStatus{Conditions: summary.Conditions, WorkloadSummary: summary.WorkloadSummary}
	report.Index, report.Remainders = buildIndex(entries, shown, maxKeys)
	listForecasts(report, shown, s.Forecasts, namespace)
	return report
}

func summarize(result *engine.Result, entries []*Entry, admitted int, audience v1alpha1.Actor) Summary {
	counted := count(entries)
	summary := Summary{Conditions: counted.conditions(func(entry *Entry) string { return entry.Word(result, audience).Message })}
	summary.Workloads = &v1alpha1.WorkloadCounts{Pending: int32(counted.pending.workloads), Blocked: int32(counted.blocked.workloads), Admitted: int32(admitted)}
	return summary
}

// list sets the diagnoses to as many of the entries as fit, and returns those in the same order.
func (s *Summary) list(result *engine.Result, entries []*Entry, audience v1alpha1.Actor) (shown []*Entry) {
	room, worded := maxDiagnosesSize, map[*Entry]v1alpha1.Diagnosis{}
	for _, entry := range Share(entries, v1alpha1.MaxDiagnoses) {
		diagnosis := diagnosisOf(result, entry, audience)
		encoded, _ := json.Marshal(&diagnosis) // The API's types hold nothing that JSON cannot encode.
		if room -= len(encoded); room < 0 {
			break
		}
		shown, worded[entry] = append(shown, entry), diagnosis
	}
	slices.SortFunc(shown, compareEntries)
	s.Diagnoses, s.OmittedDiagnoses = nil, int32(len(entries)-len(shown))
	for _, entry := range shown {
		s.Diagnoses = append(s.Diagnoses, worded[entry])
	}
	return shown
}

func diagnosisOf(result *engine.Result, entry *Entry, audience v1alpha1.Actor) v1alpha1.Diagnosis {
	members, verdict := entry.all(), entry.Word(result, audience)
	diagnosis := v1alpha1.Diagnosis{
		Reason:       entry.Group().Reason,
		Outlook:      entry.Group().Outlook,
		Stage:        entry.Group().Stage,
		ClusterQueue: entry.ClusterQueue(),
		Message:      verdict.Message,
		Sizes:        entry.sizeRanges(),
		Count:        int32(diagnose.CountJobs(entry.Jobs)),
		WaitingSince: metav1.NewTime(entry.oldest.Since).Rfc3339Copy(),
		Examples:     examples(members),
	}
	if !entry.mixed {
		diagnosis.PreemptionRefusal = string(result.RefusalOf(entry.example()))
	}
	diagnosis.Preempted, diagnosis.PreemptedCount = preempted(result, members, audience)
	if len(members) == 1 && diagnosis.PreemptedCount == 1 {
		diagnosis.Message = prose.Clip(diagnosis.Preempted[0].Message+". "+verdict.Message, v1alpha1.MaxMessageLength)
	}
	if len(members) == 1 {
		diagnosis.Message = result.WithParticulars(entry.oldest, diagnosis.Message)
	}
	if len(verdict.Fixes) > 0 {
		diagnosis.Fix = storable(verdict.Fixes[0])
	}
	own := slices.IndexFunc(verdict.Fixes, func(fix v1alpha1.Fix) bool { return fix.Actor == v1alpha1.ActorOwner })
	if own > 0 && audience == v1alpha1.ActorOwner {
		diagnosis.OwnerFix = storable(verdict.Fixes[own])
	}
	return diagnosis
}

func storable(fix v1alpha1.Fix) *v1alpha1.Fix {
	if fix.Patch != nil && bounded(fix.Patch.Target) != fix.Patch.Target {
		fix.Patch = nil
	}
	return &fix
}

// examples names the jobs that have waited longest. A job with several Workloads is named once.
func examples(members []*diagnose.Member) []v1alpha1.ObjectReference {
	var references []v1alpha1.ObjectReference
	for range v1alpha1.MaxExamples {
		var oldest *diagnose.Member
		for _, member := range members {
			if (oldest == nil || diagnose.CompareMembers(member, oldest) < 0) && !slices.Contains(references, bounded(member.Reference())) {
				oldest = member
			}
		}
		if oldest != nil {
			references = append(references, bounded(oldest.Reference()))
		}
	}
	return references
}

// preempted returns the few jobs that were preempted last, and counts all that were.
func preempted(result *engine.Result, members []*diagnose.Member, audience v1alpha1.Actor) ([]v1alpha1.PreemptedJob, int32) {
	var all []*diagnose.Member
	for _, member := range members {
		if !member.PreemptedAt().IsZero() {
			all = append(all, member)
		}
	}
	var jobs []v1alpha1.PreemptedJob
	for _, member := range diagnose.First(all, v1alpha1.MaxExamples, func(a, b *diagnose.Member) int { return diagnose.CompareMembers(b, a) }) {
		last := result.History(member, audience).Last
		job := v1alpha1.PreemptedJob{Job: bounded(member.Reference()), Time: last.Time.Rfc3339Copy(), Cause: last.Cause, Message: last.Message}
		if by := last.By; by != nil {
			job.By = new(bounded(v1alpha1.ObjectReference{APIVersion: by.APIVersion, Kind: by.Kind, Namespace: by.Namespace, Name: by.Name}))
		}
		jobs = append(jobs, job)
	}
	return jobs, int32(len(all))
}

func bounded(reference v1alpha1.ObjectReference) v1alpha1.ObjectReference {
	reference.APIVersion = prose.Clip(reference.APIVersion, maxAPIVersionLength)
	reference.Kind = prose.Clip(reference.Kind, maxKindLength)
	reference.Name = prose.Clip(reference.Name, maxNameLength)
	return reference
}

package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// Timing is what a Workload tells of how long it runs. A duration is zero if it is not set.
type Timing struct {
	// Expected is from the annotation, on the Workload or on a pod template. It may be InvalidDuration.
	Expected time.Duration
	// Limit bounds all its runs together, of which the earlier ones have Spent some. Deadline bounds each run.
	Limit, Spent, Deadline time.Duration
	// Submitted is the shape that it had before some of its pods were done, if any are.
	Submitted Shape
	// End is zero unless the job has run to its end.
	End End
}

// End is the last run of a job.
type End struct {
	At   time.Time
	Took time.Duration
	// OutOfTime says that it was stopped at a time limit.
	OutOfTime bool
}

// InvalidDuration stands for an annotation that is no positive duration.
const InvalidDuration time.Duration = -1

// longestDuration is far beyond any forecast, and keeps sums of durations from overflowing.
const longestDuration = 10 * 365 * 24 * time.Hour

var inDays = regexp.MustCompile(`^(\d{1,3})d(.*)$`)

func expectedIn(annotations map[string]string) time.Duration {
	text, found := annotations[v1alpha1.ExpectedDurationAnnotation]
	if !found {
		return 0
	}
	var days int64
	if match := inDays.FindStringSubmatch(text); match != nil {
		days, _ = strconv.ParseInt(match[1], 10, 64) // Three digits fit.
		text = cmp.Or(match[2], "0")
	}
	if rest, err := time.ParseDuration(text); err == nil && rest >= 0 && (rest > 0 || days > 0) {
		return min(rest, longestDuration) + time.Duration(days)*24*time.Hour
	}
	return InvalidDuration
}

func seconds[N int32 | int64](count *N) time.Duration {
	return time.Duration(min(int64(ptr.Deref(count, 0)), int64(longestDuration/time.Second))) * time.Second
}

// IsPlainPods says that the job is one Pod, or a group of them.
func (o *Owner) IsPlainPods() bool { return o.Kind == string(KindPod) || o.Kind == PodGroupKind }

// timingOf returns nil for a Workload that tells nothing, as most do.
func timingOf(from *kueue.Workload, owner *Owner) *Timing {
	t := Timing{
		Expected: expectedIn(from.Annotations),
		Limit:    seconds(from.Spec.MaximumExecutionTimeSeconds), Spent: seconds(from.Status.AccumulatedPastExecutionTimeSeconds),
	}
	for i := range from.Spec.PodSets {
		template := &from.Spec.PodSets[i].Template
		// A controller replaces a pod that is past its deadline.
		if t.Expected = cmp.Or(t.Expected, expectedIn(template.Annotations)); owner.IsPlainPods() {
			if deadline := seconds(template.Spec.ActiveDeadlineSeconds); i == 0 || deadline == 0 || (t.Deadline > 0 && deadline > t.Deadline) {
				t.Deadline = deadline
			}
		}
	}
	if len(from.Status.ReclaimablePods) > 0 {
		t.Submitted = ShapeOf(from.Spec.PodSets, nil)
	}
	if t.End = endOf(from, t.Limit); t == (Timing{}) {
		return nil
	}
	return &t
}

const (
	// outOfTime is the reason of the eviction at Kueue's time limit.
	outOfTime = kueue.WorkloadDeactivated + "DueTo" + kueue.WorkloadMaximumExecutionTimeExceeded
	// pastDeadline is the Job controller's message, which Kueue copies without its reason.
	pastDeadline = "Job was active longer than specified deadline"
	// failedStart allows for a Job's default of six retries, which take about that long.
	failedStart = 15 * time.Minute
)

// endOf counts a job that failed or met its limit too, since what matters to others is when its quota was free again. A job that
// failed as it started says nothing of how long it will run once it is mended.
func endOf(from *kueue.Workload, limit time.Duration) End {
	conditions := from.Status.Conditions
	if evicted := meta.FindStatusCondition(conditions, kueue.WorkloadEvicted); evicted != nil && evicted.Reason == outOfTime && limit > 0 {
		return End{evicted.LastTransitionTime.Time, limit, true}
	}
	finished := meta.FindStatusCondition(conditions, kueue.WorkloadFinished)
	if finished == nil || !meta.IsStatusConditionTrue(conditions, kueue.WorkloadAdmitted) ||
		(finished.Reason != kueue.WorkloadFinishedReasonSucceeded && finished.Reason != kueue.WorkloadFinishedReasonFailed) {
		return End{}
	}
	took := finished.LastTransitionTime.Sub(meta.FindStatusCondition(conditions, kueue.WorkloadAdmitted).LastTransitionTime.Time)
	if finished.Reason == kueue.WorkloadFinishedReasonFailed && finished.Message != pastDeadline && took < failedStart {
		return End{}
	}
	return End{finished.LastTransitionTime.Time, max(time.Second, took), finished.Message == pastDeadline}
}

// Likeness is what a job has in common with others that may take as long.
type Likeness struct {
	LocalQueue string
	// CronJob is empty for a job that no CronJob made.
	CronJob string
	Shape   Shape
}

// Run is a job that has come to its end.
type Run struct {
	Likeness
	End
}

// scheduledName ends with the minute, in Unix time, for which a CronJob made the Job.
var scheduledName = regexp.MustCompile(`^(.+)-(\d{8})$`)

// Likeness tells the CronJob by the Job's name, since the Job is often deleted before its Workload is.
func (w *Workload) Likeness() Likeness {
	likeness := Likeness{LocalQueue: w.LocalQueue, Shape: w.Shape}
	if w.Timing != nil {
		likeness.Shape = cmp.Or(w.Timing.Submitted, w.Shape)
	}
	if match := scheduledName.FindStringSubmatch(w.Owner.Name); match != nil && w.Owner.Kind == string(KindJob) {
		minute, _ := strconv.ParseInt(match[2], 10, 64) // Eight digits fit.
		if w.Created.Sub(time.Unix(60*minute, 0)).Abs() < 366*24*time.Hour {
			likeness.CronJob = match[1]
		}
	}
	return likeness
}

// Run is false for a Workload that has not run to its end.
func (w *Workload) Run() (Run, bool) {
	if w == nil || w.Timing == nil || w.Timing.End.Took == 0 {
		return Run{}, false
	}
	return Run{w.Likeness(), w.Timing.End}, true
}

// A State remembers so many runs of deleted Workloads. The first bound keeps a frequent job from pushing out a rare one.
const deletedRunsAlike, deletedRunsInNamespace = 40, 200

// rememberRun replaces the namespace's list, which a clone of the State may share.
func (s *State) rememberRun(namespace, workload string) {
	run, ended := cmp.Or(s.Work[namespace], &Work{}).runOf(workload)
	if !ended || s.Namespaces[namespace] == nil {
		return
	}
	runs, oldest, alike := s.deletedRuns[namespace], 0, 0
	for i, other := range slices.Backward(runs) {
		if other.Likeness == run.Likeness {
			oldest, alike = i, alike+1
		}
	}
	if alike >= deletedRunsAlike {
		runs = slices.Concat(runs[:oldest], runs[oldest+1:])
	}
	s.deletedRuns[namespace] = slices.Concat(runs[max(0, len(runs)+1-deletedRunsInNamespace):], []Run{run})
}

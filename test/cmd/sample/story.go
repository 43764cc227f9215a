package main

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/test/demo/platform"
	"github.com/kueuestack/kueuestack/test/harness"
)

const h, m = time.Hour, time.Minute

// takenAt is when the story ends. Its other times count back from there.
var takenAt = time.Date(2026, time.March, 10, 14, 0, 0, 0, time.UTC)

// run is the life of one Job.
type run struct {
	*batchv1.Job
	// submitted and ended are times before takenAt. ended is zero for a job that has not.
	submitted, ended time.Duration
	fails            bool
	// reason is what why must say of the job in the sample.
	reason string
}

// starts says that the job starts as soon as it is submitted.
func (r run) starts() bool {
	return r.reason == v1alpha1.ReasonRunning || r.reason == v1alpha1.ReasonFinished || r.Name == preempted
}

// preempted runs on borrowed quota, until the team that owns it submits a job.
const preempted = "rl-sweep"

func runs() []run {
	const running, finished = v1alpha1.ReasonRunning, v1alpha1.ReasonFinished
	rack, block := within(platform.Rack), within(platform.Block)
	all := []run{
		{Job: gang("language", "pretrain-7", 12, block, expects(30*h), limit(36*h)), submitted: 26 * h, reason: running},
		{Job: gang("speech", "asr-base", 6, rack, limit(24*h)), submitted: 20 * h, ended: 50 * m, reason: finished},
		{Job: gang("vision", "segment-3", 6, rack, expects(15*h+30*m), limit(18*h)), submitted: 14 * h, reason: running},
		{Job: gang("biology", "fold-batch", 5, rack, limit(12*h)), submitted: 9 * h, reason: running},
		{Job: gang("robotics", "grasp-policy", 4, rack, expects(12*h), limit(14*h)), submitted: 7 * h, reason: running},
		{Job: gang("search", "ranker", 3, rack, expects(11*h), limit(12*h)), submitted: 6 * h, reason: running},
		{Job: gang("ads", "ctr-daily", 3, rack, expects(6*h+15*m), limit(8*h)), submitted: 5*h + 30*m, reason: running},
		{Job: gang("climate", "downscale", 2, rack, limit(10*h)), submitted: 5 * h, reason: running},
		{Job: gang("robotics", preempted, 6, rack, expects(3*h), harness.Priority("low-priority")), submitted: 4 * h, reason: v1alpha1.ReasonTopologyPlacementFailed},
		{Job: job("translate", "distill", 6, rack, expects(6*h), limit(8*h)), submitted: 3 * h, reason: running},
		{Job: gang("assistant", "rlhf", 3, rack, expects(8*h), limit(10*h), harness.Priority("high-priority")), submitted: 2 * h, reason: running},

		{Job: gang("language", "pretrain-8", 12, block, expects(30*h), limit(36*h)), submitted: 95 * m, reason: v1alpha1.ReasonWaitingForQuota},
		{Job: gang("speech", "asr-large", 8, rack, limit(24*h)), submitted: 70 * m, reason: v1alpha1.ReasonTopologyTooSmall},
		{Job: gang("ads", "ctr-ablation", 2, rack, expects(2*h), limit(4*h)), submitted: 65 * m, reason: v1alpha1.ReasonBorrowingLimitReached},
		{Job: gang("climate", "reanalysis", 1, rack, limit(6*h), queue("archive")), submitted: 60 * m, reason: v1alpha1.ReasonLocalQueueStopped},
		{Job: job("interns", "debug-run", 4, rack, expects(h), limit(2*h)), submitted: 25 * m, reason: running},
		{Job: gang("vision", "finetune", 5, rack, expects(4*h), limit(6*h)), submitted: 22 * m, reason: v1alpha1.ReasonTopologyPlacementFailed},
		{Job: gang("interns", "big-idea", 2, rack, limit(2*h)), submitted: 16 * m, reason: v1alpha1.ReasonExceedsMaxQuota},
		{Job: gang("biology", "dock-screen", 1, rack, limit(3*h), queue("trainig")), submitted: 4 * m, reason: v1alpha1.ReasonLocalQueueNotFound},
	}
	// The evaluations are alike, so those that have finished tell how long the others take.
	number := 100
	evaluation := func(submitted, ended time.Duration, reason string) {
		number++
		all = append(all, run{Job: job("evals", fmt.Sprint("eval-", number), 4, rack, limit(2*h)), submitted: submitted, ended: ended, reason: reason})
	}
	for i, took := range []time.Duration{44 * m, 51 * m, 39 * m, 47 * m, 62 * m, 45 * m, 6 * m} {
		submitted := 25*h + 30*m - time.Duration(i)*35*m
		evaluation(submitted, submitted-took, finished)
	}
	all[len(all)-1].fails, all[len(all)-1].Spec.BackoffLimit = true, new(int32(0))
	for _, submitted := range []time.Duration{40 * m, 34 * m, 28 * m} {
		evaluation(submitted, 0, running)
	}
	for _, submitted := range []time.Duration{11 * m, 8 * m, 2 * m} {
		evaluation(submitted, 0, v1alpha1.ReasonBorrowingLimitReached)
	}
	return all
}

// job is a Job whose pods each take so many H100s.
func job(team, name string, gpus int, options ...harness.JobOption) *batchv1.Job {
	return harness.Job(team, name, "training", append(options, harness.NodeSelector(pool, "h100"),
		harness.Requests(gpu, fmt.Sprint(gpus), "cpu", fmt.Sprint(8*gpus), "memory", fmt.Sprint(96*gpus, "Gi")))...)
}

// gang is a Job whose pods each take a whole node.
func gang(team, name string, nodes int32, options ...harness.JobOption) *batchv1.Job {
	return job(team, name, 8, append(options, harness.Pods(nodes))...)
}

func within(level string) harness.JobOption {
	return func(job *batchv1.Job) {
		metav1.SetMetaDataAnnotation(&job.Spec.Template.ObjectMeta, kueue.PodSetRequiredTopologyAnnotation, level)
	}
}

func expects(runTime time.Duration) harness.JobOption {
	return harness.Annotation(v1alpha1.ExpectedDurationAnnotation, runTime.String())
}

func limit(runTime time.Duration) harness.JobOption {
	return func(job *batchv1.Job) { job.Spec.ActiveDeadlineSeconds = new(int64(runTime.Seconds())) }
}

func queue(name string) harness.JobOption { return harness.Label(cluster.QueueLabel, name) }

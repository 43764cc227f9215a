package cluster

import (
	"hash/maphash"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// finished is what a State that TrimsFinished keeps of a Workload whose job has succeeded or failed.
type finished struct {
	// run is zero if it tells nothing of run times.
	run Run
	job jobHash
}

// jobHash stands for the UID of a job, at a sixth of the size.
type jobHash uint64

var jobSeed = maphash.MakeSeed()

func hashOfJob(uid types.UID) jobHash { return jobHash(maphash.String(jobSeed, string(uid))) }

func (w *Workload) succeededOrFailed() bool {
	ended := w.Condition(kueue.WorkloadFinished, metav1.ConditionTrue)
	return ended != nil && (ended.Reason == kueue.WorkloadFinishedReasonSucceeded || ended.Reason == kueue.WorkloadFinishedReasonFailed)
}

// HasWorkload is also true of a finished Workload that was trimmed.
func (w *Work) HasWorkload(name string) bool {
	_, trimmed := w.finished[name]
	return trimmed || w.Workloads[name] != nil
}

func (w *Work) putFinished(workload *Workload) bool {
	run, _ := workload.Run()
	record := finished{run, hashOfJob(workload.Owner.UID)}
	if old, had := w.finished[workload.Name]; had && old == record {
		return false
	}
	w.removeWorkload(workload.Name)
	w.finished[workload.Name], w.finishedJobs[record.job] = record, struct{}{}
	if job := w.JobOf(&workload.Owner); job != nil && w.isOver(job) {
		delete(w.Jobs, job.Name)
	}
	return true
}

// isOver says that a Job and its Workload have both finished. The Jobs of other jobs, and other kinds, can still tell why a job failed.
func (w *Work) isOver(job *Job) bool {
	_, ended := w.finishedJobs[hashOfJob(job.UID)]
	return ended && job.Kind == string(KindJob) && job.Finished && (job.Parent == nil || job.Parent.Kind == "CronJob")
}

func (w *Work) putBatchJob(job *Job) bool {
	if w.isOver(job) {
		return remove(w.Jobs, job.Name)
	}
	return putRecord(w.Jobs, job.Name, job)
}

func (w *Work) removeWorkload(name string) bool {
	if old, had := w.finished[name]; had {
		delete(w.finishedJobs, old.job)
	}
	return remove(w.finished, name) || remove(w.Workloads, name)
}

// runOf returns the run of a Workload that has ended, trimmed or not.
func (w *Work) runOf(name string) (Run, bool) {
	if record, trimmed := w.finished[name]; trimmed {
		return record.run, record.run.Took > 0
	}
	return w.Workloads[name].Run()
}

// Runs yields each run that is known, with its namespace, in no order. Those of deleted Workloads are among them.
func (s *State) Runs(yield func(string, Run) bool) {
	for namespace, work := range s.Work {
		for _, workload := range work.Workloads {
			if run, ended := workload.Run(); ended && !yield(namespace, run) {
				return
			}
		}
		for _, record := range work.finished {
			if record.run.Took > 0 && !yield(namespace, record.run) {
				return
			}
		}
	}
	for namespace, runs := range s.deletedRuns {
		for _, run := range runs {
			if !yield(namespace, run) {
				return
			}
		}
	}
}

// workloadTable is the table of a namespace's Workloads, trimmed or not.
type workloadTable struct{ *Work }

func (t workloadTable) remove(name Name) bool { return t.removeWorkload(name.Name) }

func (t workloadTable) names() []Name {
	return append(named(t.Workloads).names(), named(t.finished).names()...)
}

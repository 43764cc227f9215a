package query

import (
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// Outlooks is the order in which jobs are listed.
var Outlooks = []v1alpha1.Outlook{
	v1alpha1.OutlookBlocked, v1alpha1.OutlookHeld, v1alpha1.OutlookWaiting, v1alpha1.OutlookRunning, v1alpha1.OutlookFinished,
}

func compareOutlooks(a, b v1alpha1.Outlook) int {
	return slices.Index(Outlooks, a) - slices.Index(Outlooks, b)
}

// Job is one entry in a list of jobs. Its outlook and reason are those that Explain gives, which are not the Member's
// where the operator knows better.
type Job struct {
	diagnose.Member
	Outlook                          v1alpha1.Outlook
	Reason, LocalQueue, ClusterQueue string
	// Others are the job's other replicas, in a list of jobs. None of them is more urgent.
	Others []*Job
}

// Waits says that the job neither runs nor has finished.
func (j *Job) Waits() bool {
	return j.Outlook != v1alpha1.OutlookRunning && j.Outlook != v1alpha1.OutlookFinished
}

// Jobs returns every job, the most urgent first, and within an outlook the one that has waited longest.
func (d *Diagnosis) Jobs() []*Job {
	var jobs []*Job
	for workload := range d.State.Workloads() {
		jobs = append(jobs, d.jobOf(d.memberOf(workload)))
	}
	for member := range d.withoutWorkload {
		jobs = append(jobs, d.jobOf(*member))
	}
	slices.SortFunc(jobs, func(x, y *Job) int {
		if x.Outlook != y.Outlook {
			return compareOutlooks(x.Outlook, y.Outlook)
		}
		return diagnose.CompareMembers(&x.Member, &y.Member)
	})
	return foldReplicas(jobs)
}

func (d *Diagnosis) jobOf(member diagnose.Member) *Job {
	j := &Job{Member: member, Outlook: member.Outlook(), Reason: member.Reason()}
	if d.Published != nil {
		explanation := d.explain(&member)
		j.Outlook, j.Reason = explanation.Outlook, explanation.Reason
	}
	if member.Workload != nil {
		j.LocalQueue = member.Workload.LocalQueue
	} else if submitted := d.submitted(member.Namespace, member.Job.Kind, member.Job.Name); submitted != nil {
		j.LocalQueue = submitted.LocalQueue
	}
	if member.Workload != nil && member.Workload.Admission != nil {
		j.ClusterQueue = member.Workload.Admission.ClusterQueue
	} else if local := d.State.LocalQueues[cluster.Name{Namespace: j.Namespace, Name: j.LocalQueue}]; local != nil {
		j.ClusterQueue = string(local.Spec.ClusterQueue)
	}
	return j
}

// submitted returns the Job or Pod itself, if the State holds it.
func (d *Diagnosis) submitted(namespace, kind, name string) *cluster.Job {
	work := workIn(d.State, namespace)
	if found := work.JobOf(&cluster.Owner{Kind: kind, Name: name}); found != nil {
		return found
	}
	if found := work.Pods[name]; found != nil && found.Kind == kind {
		return &found.Job
	}
	return nil
}

// Pick returns one job, given the result of Jobs, or nil. It prefers the named Workload if that is the job's. A fix
// may make Kueue replace the Workload.
func (d *Diagnosis) Pick(jobs []*Job, namespace, kind, name, workload string) *Job {
	if found := d.State.Workload(namespace, workload); found != nil {
		member := d.memberOf(found)
		if (member.Job.Kind == kind && member.Job.Name == name) || (found.Owner.Kind == kind && found.Owner.Name == name) {
			return d.jobOf(member)
		}
	}
	for _, j := range jobs {
		if j.Job.Name == name && j.Namespace == namespace && j.Job.Kind == kind {
			return j
		}
	}
	if submitted := d.submitted(namespace, kind, name); submitted != nil {
		return d.jobOf(d.Result.MemberWithoutWorkload(submitted, d.Now))
	}
	return nil
}

// Demand adds up what the waiting jobs of a ClusterQueue would get if it were idle. The node is the queue's, in a tree with no usage.
// A job that could not start even then is no demand on any quota.
func (d *Diagnosis) Demand(jobs []*Job, idle *quota.Node) map[cluster.Key]cluster.Amount {
	assigned := map[order.EquivalenceKey][]cluster.Usage{}
	total := map[cluster.Key]cluster.Amount{}
	replicas := slices.Clone(jobs)
	for _, j := range jobs {
		replicas = append(replicas, j.Others...)
	}
	for _, j := range replicas {
		if j.Outlook != v1alpha1.OutlookWaiting || j.ClusterQueue != idle.Layout.Name || j.Workload == nil || j.Workload.Admission != nil {
			continue
		}
		class := order.KeyOf(d.State.Settings, j.Workload)
		usages, known := assigned[class]
		if !known {
			if wanted, fits := d.Result.Assign(&j.Member, idle); fits {
				usages = wanted
			}
			assigned[class] = usages
		}
		for _, usage := range usages {
			total[usage.Key] = total[usage.Key].Plus(usage.Amount)
		}
	}
	return total
}

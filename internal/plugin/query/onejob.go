package query

import (
	"cmp"
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
)

// memberOf also names the Deployment of a Pod that a diagnosis passes over: one that has finished, or runs in a queue that was not read.
func (d *Diagnosis) memberOf(workload *cluster.Workload) diagnose.Member {
	member := d.Result.MemberOf(workload)
	if member.Job.Kind == string(cluster.KindPod) {
		member.Job = workIn(d.State, workload.Namespace).OwnerOf(workload)
	}
	return member
}

// Replicas counts the Workloads of a job that has several, and is nil for any other.
func (d *Diagnosis) Replicas(member *diagnose.Member) *answer.Replicas {
	if !member.Job.HasReplicas() {
		return nil
	}
	d.countOnce.Do(d.countReplicas)
	if counted := d.counted[member.Reference()]; counted.Running+counted.Waiting > 1 {
		return &counted
	}
	return nil
}

func (d *Diagnosis) countReplicas() {
	d.counted = map[v1alpha1.ObjectReference]answer.Replicas{}
	count := func(member *diagnose.Member) {
		if !member.Job.HasReplicas() || member.Outlook() == v1alpha1.OutlookFinished {
			return
		}
		counted := d.counted[member.Reference()]
		if member.Waits() {
			counted.Waiting++
		} else {
			counted.Running++
		}
		d.counted[member.Reference()] = counted
	}
	for workload := range d.State.Workloads() {
		count(new(d.memberOf(workload)))
	}
	for member := range d.withoutWorkload {
		count(member)
	}
}

// withoutWorkload yields the jobs that wait and have no Workload.
func (d *Diagnosis) withoutWorkload(yield func(*diagnose.Member) bool) {
	for _, group := range d.Result.Groups {
		for i := range group.Members {
			if member := &group.Members[i]; member.Workload == nil && !yield(member) {
				return
			}
		}
	}
	for _, member := range d.onlyReported() {
		if !yield(member) {
			return
		}
	}
}

// foldReplicas keeps the first entry of each job, and gives it the rest as its Others.
func foldReplicas(jobs []*Job) []*Job {
	first := map[v1alpha1.ObjectReference]*Job{}
	return slices.DeleteFunc(jobs, func(j *Job) bool {
		if !j.Job.HasReplicas() {
			return false
		}
		kept := first[j.Reference()]
		if kept == nil {
			first[j.Reference()] = j
			return false
		}
		kept.Others = append(kept.Others, j)
		return true
	})
}

// keepMostUrgent leaves each job in one group, with the replica that why would explain. It drops the groups that this empties.
func keepMostUrgent(groups []*Group) []*Group {
	type entry struct {
		outlook v1alpha1.Outlook
		member  *diagnose.Member
	}
	best := map[v1alpha1.ObjectReference]entry{}
	for _, group := range groups {
		for _, member := range group.Members {
			if !member.Job.HasReplicas() {
				continue
			}
			if old, seen := best[member.Reference()]; !seen || cmp.Or(compareOutlooks(group.Outlook, old.outlook), diagnose.CompareMembers(member, old.member)) < 0 {
				best[member.Reference()] = entry{group.Outlook, member}
			}
		}
	}
	return slices.DeleteFunc(groups, func(group *Group) bool {
		group.Members = slices.DeleteFunc(group.Members, func(m *diagnose.Member) bool { return m.Job.HasReplicas() && best[m.Reference()].member != m })
		return len(group.Members) == 0
	})
}

package engine

import (
	"sync"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// Result is the diagnosis of a whole State. It never changes, and is safe for concurrent use.
type Result struct {
	wording.Explainer
	// Admitted counts the admitted Workloads of each ClusterQueue, those at the Pods stage included.
	Admitted map[string]int
	// AdmittedIn counts the same by namespace.
	AdmittedIn map[string]int
	// Trees holds the quota and usage of each cohort tree, in order of name. Charge only a copy.
	Trees []*quota.Tree
	// NextChange is when time alone will first change an answer, or zero for never.
	NextChange time.Time

	indexOnce sync.Once
	index     map[cluster.Name]*diagnose.Member
}

// Quota returns a ClusterQueue's place in its tree, or nil. It is another pointer than in the Engine's last run
// if anything has changed that the words for the queue's jobs could depend on.
func (r *Result) Quota(clusterQueue string) *quota.Node {
	if q := r.Queues[clusterQueue]; q != nil {
		return q.Node
	}
	return nil
}

// Assign returns the quota that Kueue would give a job that waits for it, if it fits, whatever the room on the nodes.
// The node is that of its ClusterQueue, in a copy of the tree that a simulation may have charged.
func (r *Result) Assign(member *diagnose.Member, node *quota.Node) ([]cluster.Usage, bool) {
	if q := r.Queues[member.Class.ClusterQueue]; q != nil {
		byQuota := q.In(node.Tree)
		byQuota.Room = nil
		return byQuota.Assign(member.Class.Requests)
	}
	return nil, false
}

// MemberOf returns the job of any Workload of the diagnosed State, running and finished ones too.
func (r *Result) MemberOf(workload *cluster.Workload) diagnose.Member {
	r.indexOnce.Do(func() {
		r.index = map[cluster.Name]*diagnose.Member{}
		for _, group := range r.Groups {
			for i := range group.Members {
				if member := &group.Members[i]; member.Workload != nil {
					r.index[cluster.Name{Namespace: member.Namespace, Name: member.Workload.Name}] = member
				}
			}
		}
	})
	if member := r.index[cluster.Name{Namespace: workload.Namespace, Name: workload.Name}]; member != nil {
		return *member
	}
	member := diagnose.MemberOf(workload)
	if workload.Admission != nil && workload.Owner.Kind == string(cluster.KindPod) {
		if holder := r.HolderOf(cluster.Name{Namespace: workload.Namespace, Name: workload.Name}); holder != nil {
			member.Job = holder.Job
		}
	}
	member.Class = diagnose.ClassOf(diagnose.NotWaiting(workload))
	return member
}

// MemberWithoutWorkload returns the member for a job of any kind that is asked about and has no Workload.
// For a Pod of a pod group, pass the one from the State.
func (r *Result) MemberWithoutWorkload(job *cluster.Job, now time.Time) diagnose.Member {
	for _, group := range r.Groups {
		for _, member := range group.Members {
			inGroup := member.Job.Kind == cluster.PodGroupKind && member.Job.Name == job.Workload
			if member.Workload == nil && member.Namespace == job.Namespace && (inGroup || *member.Job == job.Owner) {
				return member
			}
		}
	}
	member := diagnose.MemberOfJob(job)
	member.Class = diagnose.ClassOf(diagnose.SubmissionCauses(r.Catalog, job, &diagnose.Clock{Now: now}))
	return member
}

package diagnose

import (
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
)

// gatesPods says that Kueue holds back the job's Pods, and not the job.
func gatesPods(job *cluster.Job) bool {
	return job.HasReplicas() || job.Kind == cluster.StatefulSetKind
}

// Refused gives the one cause of a job that has a Workload and that its own controller will not run, or none.
func (x *PodIndex) Refused(member *Member, at *Clock) []Cause {
	if member.Status != nil {
		return x.refusedByController(x.work.JobOf(member.Job), at)
	}
	// Kueue puts a RayJob on hold for no other cause.
	if member.Job.Kind == "RayJob" && admissible.HoldsOf(member.Workload, at.Now).OnHold {
		return only(RefusedByController)
	}
	return nil
}

func (x *PodIndex) refusedByController(job *cluster.Job, at *Clock) []Cause {
	if causes := refusalInStatus(job); causes != nil || job.Status == nil || job.Finished || !job.Status.Unacknowledged {
		return causes
	}
	// An Event outlives its cure, and the cause of one may pass by itself.
	if event := x.rejections[job.UID]; event != nil && at.reached(job.Created.Add(kueueGrace)) {
		return []Cause{{Kind: RefusedByController, Qualifier: job.Kind, Text: event.Message}}
	}
	return nil
}

// refusalInStatus stands for a job that has failed by that refusal too, but not for one that is being deleted.
func refusalInStatus(job *cluster.Job) []Cause {
	if job.Status == nil || job.Status.Refusal == nil || (job.Finished && !job.Status.Finished) {
		return nil
	}
	return []Cause{{Kind: RefusedByController, Name: job.Status.Refusal.Reason, Qualifier: job.Kind, Text: job.Status.Refusal.Message}}
}

// obstacleCauses says what, in the job itself, keeps Kueue from making a Workload.
func obstacleCauses(c *cluster.Catalog, job *cluster.Job) []Cause {
	if job.Status == nil {
		return nil
	}
	switch status, most := job.Status, release.MaxPodSets(c); {
	case status.Obstacle == jobkind.NoReplicas:
		return only(OnHold)
	case status.Obstacle == jobkind.UsesExistingCluster:
		return only(UsesExistingCluster)
	case len(status.Parts) > most:
		return []Cause{{Kind: RefusedByKueue, Qualifier: string(jobkind.TooManyPodSets), Count: int64(len(status.Parts)), Number: int64(most)}}
	case status.Obstacle == "":
		return nil
	default:
		return []Cause{{Kind: RefusedByKueue, Qualifier: string(status.Obstacle), Name: status.BadPodSet}}
	}
}

// awaitsWorkload is false of a job that Kueue rightly leaves alone, and of one whose gated Pods are explained instead.
func awaitsWorkload(job *cluster.Job) bool {
	switch status := job.Status; {
	case !job.Suspended || job.Finished:
		return false
	case status == nil:
		return true
	case status.Obstacle == jobkind.NoReplicas || status.Obstacle == jobkind.UsesExistingCluster:
		return false
	default:
		return !gatesPods(job) || (status.Rollout != nil && status.Rollout.Current == 0)
	}
}

// noReplicaCauses says why a Deployment has no pod, and so no Workload. The refusals are those of its ReplicaSets.
func (x *PodIndex) noReplicaCauses(job *cluster.Job, at *Clock) []Cause {
	refusal := x.byJobStem[job.Name]
	switch {
	case refusal == nil || refusal.At.Before(job.Created) || at.reached(refusal.At.Add(refusalLife)):
		if !at.reached(job.Created.Add(kueueGrace)) {
			return only(WorkloadPending)
		}
		return only(NoReplicaYet)
	case refusalKind(refusal.Message, at.reached(job.Created.Add(refusalGrace))).Outlook == ReplicasRefused.Outlook:
		return []Cause{{Kind: ReplicasRefused, Text: refusal.Message}}
	}
	return []Cause{{Kind: NoReplicaYet, Text: refusal.Message}}
}

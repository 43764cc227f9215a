package diagnose

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
)

// rolloutGrace is how long after its last new pod a rollout counts as at rest. A job's status and its Workloads are
// written by different controllers, so they can disagree for a moment.
const rolloutGrace = 5 * time.Second

// Replicas is what one replica of a Deployment or LeaderWorkerSet needs to know of the others.
type Replicas struct {
	// Holders are the job's Workloads that hold quota, the oldest first.
	Holders []*cluster.Workload
	// Stalled is the job, if the replica is a new one and no holder will stop until such a replica is ready.
	Stalled *cluster.Job
	// Old are those of the Holders that the rollout replaces. It is set with Stalled.
	Old []*cluster.Workload
	// Starting counts the new Holders whose pod finds no node.
	Starting int32
}

// ReplicasIn covers the Workloads that wait, or whose pod finds no node, while others of the same job hold quota.
func ReplicasIn(work *cluster.Work, pods *PodIndex, at *Clock) map[*cluster.Workload]*Replicas {
	var byJob map[cluster.Owner][]*cluster.Workload
	for _, workload := range work.Workloads {
		if kind := workload.Owner.Kind; workload.Finished || (kind != string(cluster.KindPod) && kind != cluster.LeaderWorkerSetKind) {
			continue
		}
		if job := work.OwnerOf(workload); job.HasReplicas() {
			if byJob == nil {
				byJob = map[cluster.Owner][]*cluster.Workload{}
			}
			byJob[*job] = append(byJob[*job], workload)
		}
	}
	found := map[*cluster.Workload]*Replicas{}
	// Times of creation are whole seconds. Of two replicas with the same, one that has started is taken to be the older.
	unstarted := func(workload *cluster.Workload) bool { return !holdsQuota(workload) || len(pods.pending(workload)) > 0 }
	for owner, all := range byJob {
		slices.SortFunc(all, func(a, b *cluster.Workload) int {
			if byAge := a.Created.Compare(b.Created); byAge != 0 {
				return byAge
			}
			return cmp.Or(order.FalseFirst(unstarted(a), unstarted(b)), cmp.Compare(a.Name, b.Name))
		})
		set := replicaSet{work: work, pods: pods, job: work.JobOf(&owner), all: all, holders: matching(all, holdsQuota)}
		if len(set.holders) == 0 {
			continue
		}
		plain := &Replicas{Holders: set.holders}
		for _, workload := range all {
			if !holdsQuota(workload) {
				found[workload] = plain
			}
		}
		stalled, replicas := set.stalled(at)
		for _, workload := range stalled {
			found[workload] = replicas
		}
	}
	return found
}

// replicaSet is the unfinished Workloads of one job, the oldest first.
type replicaSet struct {
	work         *cluster.Work
	pods         *PodIndex
	job          *cluster.Job
	all, holders []*cluster.Workload
}

func holdsQuota(workload *cluster.Workload) bool { return workload.Admission != nil }

func matching(workloads []*cluster.Workload, wanted func(*cluster.Workload) bool) []*cluster.Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w *cluster.Workload) bool { return !wanted(w) })
}

// rolloutOf returns a job's rollout if it is under way, and the status tells of the present spec.
func rolloutOf(job *cluster.Job) *jobkind.Rollout {
	if job == nil || job.Finished || job.Status == nil {
		return nil
	}
	if rollout := job.Status.Rollout; rollout != nil && rollout.InProgress && !rollout.Stale && rollout.Terminating == 0 {
		return rollout
	}
	return nil
}

// stalled returns the new replicas that the rollout waits for before it stops anything.
func (s *replicaSet) stalled(at *Clock) ([]*cluster.Workload, *Replicas) {
	rollout := rolloutOf(s.job)
	if rollout == nil || int(rollout.Current) != len(s.all) || !at.reached(s.all[len(s.all)-1].Created.Add(rolloutGrace)) {
		return nil, nil
	}
	if s.job.Kind == cluster.LeaderWorkerSetKind {
		return s.stalledGroups(rollout)
	}
	return s.stalledPods(rollout)
}

// keepsQuota is false of a holder that Kueue is evicting, or will evict if its pods do not get ready in time.
func keepsQuota(holder *cluster.Workload) bool {
	return holder.Admitted && !holder.Inactive && holder.Eviction() == nil && holder.Condition(kueue.WorkloadPodsReady, metav1.ConditionFalse) == nil
}

// stalledPods follows the Deployment controller. It stops an old pod, ready or not, only while the old pods and the
// ready new ones are more than replicas less maxUnavailable.
func (s *replicaSet) stalledPods(rollout *jobkind.Rollout) ([]*cluster.Workload, *Replicas) {
	updated := s.updated(int(rollout.Updated))
	isUpdated := make(map[*cluster.Workload]bool, len(updated))
	for _, workload := range updated {
		isUpdated[workload] = true
	}
	starting := matching(updated, func(w *cluster.Workload) bool { return w.Admitted && len(unschedulable(s.pods.pending(w))) > 0 })
	replicas := &Replicas{
		Holders: s.holders, Stalled: s.job, Old: matching(s.holders, func(w *cluster.Workload) bool { return !isUpdated[w] }), Starting: int32(len(starting)),
	}
	willBeReady := len(s.holders) - len(replicas.Old) - len(starting)
	switch {
	case len(replicas.Old) == 0 || int32(len(s.all)-len(updated)+willBeReady) > rollout.Replicas-rollout.MaxUnavailable:
		return nil, nil
	case len(starting) > 0:
		return starting, replicas
	case len(matching(s.holders, keepsQuota)) < len(s.holders):
		return nil, nil
	}
	return matching(updated, func(w *cluster.Workload) bool { return !holdsQuota(w) }), replicas
}

// updated returns the pods of a Deployment's newest template. Its status says only how many there are, so they are
// those of the youngest revision that has so many. It returns none if no revision has.
func (s *replicaSet) updated(count int) []*cluster.Workload {
	byRevision, revisions := map[string][]*cluster.Workload{}, make([]string, len(s.all))
	for i, workload := range s.all {
		replica, _ := s.work.ReplicaOf(workload)
		revisions[i], byRevision[replica.Revision] = replica.Revision, append(byRevision[replica.Revision], workload)
	}
	if len(byRevision) == 1 && len(revisions[0]) < 2 && count <= len(s.all) {
		return s.all[len(s.all)-max(0, count):] // The names are too long to have room for the revision.
	}
	for _, revision := range slices.Backward(revisions) {
		if len(byRevision[revision]) == count {
			return byRevision[revision]
		}
	}
	return nil
}

// stalledGroups returns the surge groups of a LeaderWorkerSet that wait. The other groups keep their Workloads when
// they are updated, so quota comes free only when the controller removes a surge group.
func (s *replicaSet) stalledGroups(rollout *jobkind.Rollout) ([]*cluster.Workload, *Replicas) {
	var waiting []*cluster.Workload
	var last int32
	for _, workload := range s.all {
		switch _, index, named := cluster.GroupOf(workload.Name); {
		case !named || (holdsQuota(workload) && !keepsQuota(workload)):
			return nil, nil
		case holdsQuota(workload):
		case index < rollout.Replicas:
			return nil, nil // It waits with or without a rollout.
		default:
			waiting, last = append(waiting, workload), max(last, index)
		}
	}
	if len(waiting) == 0 || !keepsSurge(rollout, rollout.Current-1-last) {
		return nil, nil
	}
	return waiting, &Replicas{Holders: s.holders, Stalled: s.job, Old: s.holders}
}

// keepsSurge follows the LeaderWorkerSet controller, for a surge group that never gets ready and has some ready groups
// above it. The controller updates groups from the highest index down, at most maxUnavailable beyond those ready ones.
// It says whether the controller then stops, with old groups left and every surge group still there.
func keepsSurge(rollout *jobkind.Rollout, readyAbove int32) bool {
	old := min(rollout.Replicas-rollout.MaxUnavailable-readyAbove, rollout.Current-rollout.Updated)
	wanted := rollout.Replicas + rollout.MaxSurge
	if old <= rollout.MaxSurge {
		wanted = rollout.Replicas + max(0, old-rollout.MaxUnavailable)
	}
	return old > rollout.Partition && wanted >= rollout.Current
}

// surgeNotQueued says that a pod is of a surge group for which Kueue makes no Workload, and that the rollout waits for it.
// Kueue reads a maxSurge in percent as 0, and takes the rollout for over once as many groups are updated as are wanted,
// although the gated surge groups count as updated.
func surgeNotQueued(job *cluster.Job, pod *cluster.Pod, at *Clock) bool {
	_, index, named := cluster.GroupOf(pod.Workload)
	rollout := rolloutOf(job)
	return named && rollout != nil && index >= rollout.Replicas && (rollout.SurgeUnqueued || rollout.Updated >= rollout.Replicas) &&
		keepsSurge(rollout, 0) && at.reached(pod.Created.Add(rolloutGrace))
}

package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose/nodefit"
)

// PodIndex finds, in one namespace, the Pods that have yet to run and the refusals of a Workload.
type PodIndex struct {
	work       *cluster.Work
	byWorkload map[string][]*cluster.Pod
	byOwner    map[types.UID][]*cluster.Pod
	refusals   map[types.UID]*cluster.Refusal
	// rejections are the Events by which a controller refuses a whole job.
	rejections map[types.UID]*cluster.Refusal
	// byJobStem holds refusals by their Job's name, less its last part.
	byJobStem     map[string]*cluster.Refusal
	byStatefulSet map[string]*cluster.Refusal
	// scaleUps has an autoscaler's last word on each Pod.
	scaleUps    map[types.UID]*cluster.ScaleUp
	unscheduled nodefit.Index
}

// IndexPods indexes one namespace.
func IndexPods(work *cluster.Work) *PodIndex {
	index := &PodIndex{
		work: work, byWorkload: map[string][]*cluster.Pod{}, byOwner: map[types.UID][]*cluster.Pod{}, refusals: map[types.UID]*cluster.Refusal{},
		rejections: map[types.UID]*cluster.Refusal{}, byJobStem: map[string]*cluster.Refusal{}, scaleUps: latestScaleUps(work), unscheduled: nodefit.Index{},
		byStatefulSet: map[string]*cluster.Refusal{},
	}
	for _, pod := range work.Pods {
		if pod.Workload != "" {
			index.byWorkload[pod.Workload] = append(index.byWorkload[pod.Workload], pod)
			continue
		}
		index.byOwner[pod.UID] = append(index.byOwner[pod.UID], pod)
		if pod.Parent != nil && pod.Parent.UID != "" {
			index.byOwner[pod.Parent.UID] = append(index.byOwner[pod.Parent.UID], pod)
		}
	}
	for _, refusal := range work.Refusals {
		owner := refusal.Job
		if job := work.Jobs[refusal.JobName]; job != nil && job.UID == refusal.Job && job.Parent != nil && jobkind.IsListed(job.Parent.APIVersion, job.Parent.Kind) {
			owner = job.Parent.UID
		}
		index.refusals[owner] = later(index.refusals[owner], refusal)
		if refusal.JobKind == cluster.StatefulSetKind {
			index.byStatefulSet[refusal.JobName] = later(index.byStatefulSet[refusal.JobName], refusal)
			continue
		}
		stem := refusal.JobName[:max(0, strings.LastIndexByte(refusal.JobName, '-'))]
		index.byJobStem[stem] = later(index.byJobStem[stem], refusal)
	}
	for _, event := range work.JobEvents {
		index.rejections[event.Job] = later(index.rejections[event.Job], event)
	}
	return index
}

func later(a, b *cluster.Refusal) *cluster.Refusal {
	if a == nil || (b != nil && cmp.Or(b.At.Compare(a.At), cmp.Compare(b.Message, a.Message)) > 0) {
		return b
	}
	return a
}

func (x *PodIndex) job(workload *cluster.Workload) *cluster.Job {
	if job := x.work.Jobs[workload.Owner.Name]; job != nil && job.UID == workload.Owner.UID {
		return job
	}
	return nil
}

// podCauses says why an admitted Workload lacks its pods. It returns none if it has them.
func podCauses(c *cluster.Catalog, member *Member, index *PodIndex, at *Clock) []Cause {
	workload := member.Workload
	if job := index.job(workload); job != nil && job.Finished {
		return nil
	}
	if whole := index.work.JobOf(&workload.Owner); whole != nil && whole.Suspended && !whole.Finished && !gatesPods(whole) {
		switch {
		case KueueIsDown(c):
			return only(KueueDown)
		case at.reached(member.Since.Add(kueueGrace)):
			return only(StillSuspended)
		}
		return only(NotResumed)
	}
	causes := index.refusalCauses(member, at)
	// A clash that the objects show too needs no time to prove that it lasts.
	if len(causes) > 0 && strings.Contains(causes[0].Text, runtimeClassConflict) {
		if pods := index.unscheduled.Refused(c, workload); pods != nil {
			causes[0] = Cause{Kind: RuntimeClassClash, Pods: pods}
		}
	}
	causes = append(causes, index.pendingPodCauses(c, member, at)...)
	if len(causes) == 0 && notReady(member) {
		return only(PodsNotReady)
	}
	if len(causes) == 0 && !c.Knows(cluster.KindPod) {
		return index.unreadPodCauses(member)
	}
	return causes
}

// notReady goes by the job's own controller where Kueue does not follow the readiness of pods.
func notReady(member *Member) bool {
	if ready := meta.FindStatusCondition(member.Workload.Conditions, kueue.WorkloadPodsReady); ready != nil {
		return ready.Status == metav1.ConditionFalse
	}
	// A LeaderWorkerSet counts only whole groups, so it tells of this one only if none is ready.
	status := member.Status
	return status != nil && !status.Finished && (lacksPart(status) || (member.Job.Kind == cluster.LeaderWorkerSetKind && status.Suspended))
}

// pending returns the pods of a Workload that have yet to run, in order of name.
func (x *PodIndex) pending(workload *cluster.Workload) []*cluster.Pod {
	pods := slices.Concat(x.byWorkload[workload.Name], x.byOwner[workload.Owner.UID])
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods
}

// pendingPodCauses takes its cause from the first pod by name that has a message.
func (x *PodIndex) pendingPodCauses(c *cluster.Catalog, member *Member, at *Clock) []Cause {
	workload := member.Workload
	pods := x.pending(workload)
	if len(pods) == 0 {
		return nil
	}
	if refused := unschedulable(pods); len(refused) > 0 {
		return []Cause{x.unschedulableCause(c, workload, refused, at)}
	}
	if failed := workload.Admission.UnhealthyNodes; len(failed) > 0 {
		return []Cause{{Kind: NodesFailed, Name: strings.Join(failed, ",")}}
	}
	if slices.ContainsFunc(pods, func(p *cluster.Pod) bool {
		return p.Suspended && !p.Finished && at.reached(member.Since.Add(kueueGrace)) && at.reached(p.Created.Add(kueueGrace))
	}) {
		if KueueIsDown(c) {
			return only(KueueDown)
		}
		return only(StillGated)
	}
	i := max(0, slices.IndexFunc(pods, func(p *cluster.Pod) bool { return p.Stuck != "" }))
	return []Cause{{Kind: PodsNotReady, Text: pods[i].Stuck}}
}

// Abandoned gives a cause for a Workload that Kueue has ended while its Job stays suspended.
func Abandoned(workload *cluster.Workload, work *cluster.Work) []Cause {
	ended, job := workload.Condition(kueue.WorkloadFinished, metav1.ConditionTrue), work.Jobs[workload.Owner.Name]
	if ended == nil || ended.Reason != "FailedToStart" || job == nil || job.UID != workload.Owner.UID || !job.Suspended || job.Finished {
		return nil
	}
	return []Cause{{Kind: FailedToStart, Text: ended.Message}}
}

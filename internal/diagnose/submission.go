package diagnose

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
)

// kueueGrace is how long Kueue may take over a step of its own before the delay itself is reported.
const kueueGrace = 30 * time.Second

// JobsWithoutWorkload yields the jobs and pod groups that name a queue, and wait for Kueue to notice them or are refused.
func (x *PodIndex) JobsWithoutWorkload(c *cluster.Catalog, at *Clock) iter.Seq2[Member, []Cause] {
	work := x.work
	return func(yield func(Member, []Cause) bool) {
		if len(work.Jobs)+len(work.Pods) == 0 {
			return
		}
		owners := make(map[types.UID]struct{}, len(work.Workloads))
		for _, workload := range work.Workloads {
			if !workload.Finished || Abandoned(workload, work) != nil {
				owners[workload.Owner.UID] = struct{}{}
				if job := work.OwnerOf(workload); job != &workload.Owner && job.UID != "" {
					owners[job.UID] = struct{}{}
				}
			}
		}
		lacksWorkload := func(job *cluster.Job) bool {
			_, owns := owners[job.UID]
			return !owns && job.LocalQueue != "" && !work.HasWorkload(job.Workload)
		}
		for _, job := range work.Jobs {
			// The child of a job that Kueue manages waits for its parent, which is explained instead.
			if !lacksWorkload(job) || (job.Parent != nil && jobkind.IsListed(job.Parent.APIVersion, job.Parent.Kind)) {
				continue
			}
			if causes := x.causesWithoutWorkload(c, job, at); len(causes) > 0 && !yield(MemberOfJob(job), causes) {
				return
			}
		}
		for _, pods := range podGroups(work, func(pod *cluster.Job) bool { return lacksWorkload(pod) && pod.Suspended && !pod.Finished }) {
			member, causes := podGroupCauses(c, pods, at)
			if job := replicatedBy(work, pods[0]); job != nil {
				if member.Job, member.Status = &job.Owner, job.Status; surgeNotQueued(job, pods[0], at) {
					causes = []Cause{{Kind: SurgeNotQueued, Job: job}}
				} else if obstacles := obstacleCauses(c, job); len(obstacles) > 0 {
					causes = obstacles
				}
			}
			if !yield(member, causes) {
				return
			}
		}
	}
}

// causesWithoutWorkload returns none for a job that does not wait.
func (x *PodIndex) causesWithoutWorkload(c *cluster.Catalog, job *cluster.Job, at *Clock) []Cause {
	switch refused := x.refusedByController(job, at); {
	case refused != nil || !awaitsWorkload(job):
		return refused
	case job.Kind == string(cluster.KindDeployment):
		return x.noReplicaCauses(job, at)
	}
	return SubmissionCauses(c, job, at)
}

// replicatedBy returns the Deployment, StatefulSet or LeaderWorkerSet of a Pod, if that was read.
func replicatedBy(work *cluster.Work, pod *cluster.Pod) *cluster.Job {
	if name, _, named := cluster.GroupOf(pod.Workload); named {
		return work.JobOf(&cluster.Owner{Kind: cluster.LeaderWorkerSetKind, Name: name})
	}
	if pod.Parent == nil {
		return nil
	}
	if job := work.JobOf(pod.Parent); job != nil && job.Parent == nil && gatesPods(job) {
		return job
	}
	return nil
}

// MemberOfJob returns a job that has no Workload.
func MemberOfJob(job *cluster.Job) Member {
	member := Member{Namespace: job.Namespace, Job: &job.Owner, Since: job.Created}
	if job.Kind != string(cluster.KindJob) {
		member.Status = job.Status
	}
	return member
}

// MemberUnread returns a job with no Workload, of a kind that may not be listed.
func MemberUnread(job v1alpha1.ObjectReference, kind cluster.Kind, since time.Time) Member {
	owner := &cluster.Owner{APIVersion: job.APIVersion, Kind: job.Kind, Name: job.Name}
	return Member{Namespace: job.Namespace, Job: owner, Since: since, Class: ClassOf([]Cause{forbidden(kind)})}
}

// podGroups gathers Pods by group, oldest first. A Pod in no group is one of its own.
func podGroups(work *cluster.Work, wanted func(*cluster.Job) bool) map[string][]*cluster.Pod {
	groups := map[string][]*cluster.Pod{}
	for _, pod := range work.Pods {
		if wanted(&pod.Job) {
			key := cmp.Or(pod.Group, "/"+pod.Name)
			groups[key] = append(groups[key], pod)
		}
	}
	for _, pods := range groups {
		slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) })
	}
	return groups
}

func podGroupCauses(c *cluster.Catalog, pods []*cluster.Pod, at *Clock) (Member, []Cause) {
	first := pods[0]
	member := MemberOfJob(&first.Job)
	if first.Group == "" {
		return member, SubmissionCauses(c, &first.Job, at)
	}
	member.Job = &cluster.Owner{Kind: cluster.PodGroupKind, Name: first.Group}
	causes := configurationCauses(c, &first.Job)
	switch {
	case slices.ContainsFunc(pods, func(p *cluster.Pod) bool { return p.LocalQueue != first.LocalQueue || p.GroupSize != first.GroupSize }):
		causes = append(causes, Cause{Kind: PodsDisagree})
	case len(pods) < int(first.GroupSize):
		causes = append(causes, Cause{Kind: PodsMissing, Count: int64(len(pods)), Number: int64(first.GroupSize)})
	case len(causes) == 0:
		causes = append(causes, noWorkloadCause(c, &pods[len(pods)-1].Job, at))
	}
	return member, causes
}

// SubmissionCauses says why a job has no Workload. It never returns none.
func SubmissionCauses(c *cluster.Catalog, job *cluster.Job, at *Clock) []Cause {
	if refused := refusalInStatus(job); refused != nil {
		return refused
	}
	if job.Finished {
		return only(JobFinished)
	}
	causes := configurationCauses(c, job)
	if job.LocalQueue == "" && !c.Config().ManageJobsWithoutQueueName {
		if job.Suspended {
			return append(causes, Cause{Kind: NotQueued})
		}
		return append(causes, Cause{Kind: RunsUnqueued})
	}
	if causes = append(causes, obstacleCauses(c, job)...); len(causes) == 0 {
		return []Cause{noWorkloadCause(c, job, at)}
	}
	return causes
}

// configurationCauses returns the settings, closed queue and missing classes that keep Kueue from making a Workload.
func configurationCauses(c *cluster.Catalog, job *cluster.Job) []Cause {
	var causes []Cause
	if c.Settings != nil {
		if admissible.Excludes(c, admissible.Selector(c.Settings.ManagedJobsNamespaceSelector), job.Namespace) {
			causes = append(causes, Cause{Kind: NamespaceNotManaged, Name: job.Namespace})
		}
		if framework := jobkind.Of(job.APIVersion, job.Kind).Framework; framework != "" && !integrates(c.Settings, framework) {
			causes = append(causes, Cause{Kind: IntegrationDisabled, Name: framework})
		}
	}
	// A job whose Workload cannot be seen may have come before the queue was closed.
	if c.Knows(cluster.KindWorkload) && cluster.IsClosed(c.LocalQueues[cluster.Name{Namespace: job.Namespace, Name: job.LocalQueue}]) {
		causes = append(causes, Cause{Kind: QueueClosed, Name: job.LocalQueue, Qualifier: job.Namespace})
	}
	kind, name, exists := cluster.KindWorkloadPriorityClass, job.WorkloadPriorityClass, c.WorkloadPriorityClasses[job.WorkloadPriorityClass] != nil
	if name == "" {
		kind, name, exists = cluster.KindPriorityClass, job.PriorityClass, c.PriorityClasses[job.PriorityClass] != nil
	}
	if name != "" && !exists && c.Unread[kind] == cluster.Readable {
		causes = append(causes, Cause{Kind: NoPriorityClass, Name: name, Qualifier: string(kind)})
	}
	return causes
}

// integrates knows that the kinds which Kueue manages through their Pods turn the pod integration on.
func integrates(settings *cluster.Settings, framework string) bool {
	return slices.ContainsFunc(settings.Integrations.Frameworks, func(enabled string) bool {
		return enabled == framework ||
			(framework == "pod" && (enabled == "deployment" || enabled == "statefulset" || strings.HasSuffix(enabled, "/leaderworkerset")))
	})
}

// noWorkloadCause is the answer when nothing is seen to keep Kueue from making a Workload.
func noWorkloadCause(c *cluster.Catalog, job *cluster.Job, at *Clock) Cause {
	switch {
	case !c.Knows(cluster.KindWorkload):
		return forbidden(cluster.KindWorkload)
	case KueueIsDown(c):
		return Cause{Kind: KueueDown}
	case c.Unread[cluster.KindWorkload] == cluster.NotServed:
		return Cause{Kind: KueueNotInstalled}
	case !at.reached(job.Created.Add(kueueGrace)):
		return Cause{Kind: WorkloadPending}
	case job.Workload != "" && job.Kind != string(cluster.KindPod):
		return Cause{Kind: NoPrebuiltWorkload, Name: job.Workload}
	}
	return Cause{Kind: NoWorkload}
}

// Package wording turns causes into answers: messages, the fixes to offer, and the trace of a job. It finds no cause
// and builds no patch. What it words for a job's owner must name no other namespace, job or queue.
package wording

import (
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording/jobstate"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Explainer words the jobs of one diagnosis, on demand. It is safe for concurrent use.
type Explainer struct {
	// Catalog is the catalog that was diagnosed. The status of stacks and LocalQueues, and the counters of ClusterQueues, may lag.
	Catalog *cluster.Catalog
	Queues  map[string]*diagnose.Queue
	// Groups holds every job that waits or lacks its pods. It is in no order, since most readers want only a few.
	// A group with the same jobs and cause as in the last diagnosis is often the same pointer.
	Groups []*diagnose.Group
	// Lookup finds any Workload, such as a preemptor that has finished. A caller that keeps the State may set it before it asks.
	Lookup func(types.UID) *cluster.Workload

	lock    sync.Mutex
	details map[detailsKey]*details

	indexOnce sync.Once
	index     map[types.UID]*diagnose.Member

	nodeFacts nodeFacts
}

type detailsKey struct {
	class        *diagnose.Class
	newerHolders int
}

// reader is a cause of one job, with who it is worded for. Whatever might belong to another tenant must be named through it.
type reader struct {
	*Explainer
	admin  bool
	member *diagnose.Member
	cause  *diagnose.Cause
	// Attempt is set if the job waits for the quota of a ClusterQueue.
	diagnose.Attempt
	// others are the requests of further jobs that a fix of the quota must cover.
	others []*requests.Info
}

func (x *Explainer) reader(member *diagnose.Member, admin bool) reader {
	r := reader{Explainer: x, admin: admin, member: member, cause: member.Class.Lead()}
	if q := x.Queues[member.Class.ClusterQueue]; q != nil {
		r.Attempt = q.AttemptOf(member.Class)
	}
	return r
}

// Word returns a job's leading cause. For ActorOwner it names no other namespace, job or queue, and has no
// patch that is meant for an admin. All members of a group get the same words, but for the target of an
// owner's patch, for whom their age lets them preempt and, for ActorOwner, what their namespace lets them see.
func (x *Explainer) Word(member *diagnose.Member, audience v1alpha1.Actor) answer.Verdict {
	return x.reader(member, audience == v1alpha1.ActorAdmin).verdict()
}

func (r reader) verdict() answer.Verdict {
	text, offered := r.unlessOversized(messages[r.cause.Kind](r))
	text, offered = jobstate.WithSetback(r.cause, text, offered)
	for i := range offered {
		offered[i].Summary = prose.Clip(offered[i].Summary, v1alpha1.MaxMessageLength)
		if !r.admin && offered[i].Actor == v1alpha1.ActorAdmin {
			offered[i].Patch = nil
		}
	}
	return answer.Verdict{
		Stage: r.cause.Stage(r.member.Workload), Reason: r.cause.Reason, Outlook: r.cause.Outlook,
		Message: prose.Clip(text, v1alpha1.MaxMessageLength), Fixes: offered,
	}
}

func (r reader) sees(other *diagnose.Member) bool {
	return r.admin || other.Namespace == r.member.Namespace
}

// job names another job, if the reader may know of it.
func (r reader) job(other *diagnose.Member) string {
	if r.sees(other) {
		return other.Reference().String()
	}
	return "a job in another namespace"
}

// jobs names the first few of other jobs that the reader may know of, and counts the rest.
func (r reader) jobs(others []diagnose.Member) string { return r.inOrder(oldestFirst(others)) }

func oldestFirst(members []diagnose.Member) []*diagnose.Member {
	sorted := make([]*diagnose.Member, len(members))
	for i := range members {
		sorted[i] = &members[i]
	}
	slices.SortFunc(sorted, diagnose.CompareMembers)
	return sorted
}

// inOrder is jobs for a list that has an order of its own.
func (r reader) inOrder(others []*diagnose.Member) string {
	var names []string
	hidden, seen := 0, map[v1alpha1.ObjectReference]bool{}
	for _, other := range others {
		switch job := other.Reference(); {
		case seen[job]:
		case r.sees(other):
			seen[job], names = true, append(names, job.String())
		default:
			seen[job], hidden = true, hidden+1
		}
	}
	if hidden == 0 {
		return prose.Few(names)
	}
	return strings.TrimPrefix(prose.Few(names)+", and "+prose.Counted(hidden, "job")+" in other namespaces", ", and ")
}

// node names a queue or cohort of the job's tree. An owner is told only of those between the job's queue and the root.
func (r reader) node(node *quota.Node) string {
	switch {
	case !r.admin && !slices.Contains(r.Node.Path(), node):
		return "another member of the cohort"
	case node.Layout.IsQueue:
		return "ClusterQueue " + node.Layout.Name
	}
	return "Cohort " + node.Layout.Name
}

// details is the costly part of an Explanation, worked out once for a class.
type details struct {
	// about is the job that the verdicts were worded for.
	about      v1alpha1.ObjectReference
	verdicts   []answer.Verdict
	podSets    []answer.PodSetTrace
	queues     []answer.Hop
	holders    []answer.Holder
	omitted    int
	preemption *answer.Preemption
	// unchecked says why the room on the nodes was not looked at.
	unchecked string
	placement *answer.Placement
}

// Explain returns all that is known of a job, for someone who may read the objects of the State.
func (x *Explainer) Explain(member *diagnose.Member) answer.Explanation {
	shared := x.detailsFor(member)
	verdicts := slices.Clone(shared.verdicts)
	for v := range verdicts {
		// A patch that was made for an equivalent job is aimed at this one.
		verdicts[v].Fixes = slices.Clone(verdicts[v].Fixes)
		for i, offered := range verdicts[v].Fixes {
			if patch := offered.Patch; patch != nil && patch.Target == shared.about {
				verdicts[v].Fixes[i].Patch = &v1alpha1.Patch{Target: member.Reference(), Type: patch.Type, Body: patch.Body}
			}
		}
	}
	explanation := answer.Explanation{
		Namespace: member.Namespace, Kind: member.Job.Kind, Name: member.Job.Name, Workload: member.WorkloadName(), Outcome: member.Outcome(),
		Verdict: verdicts[0], OtherCauses: verdicts[1:], Trace: trace(member, shared), Position: x.Position(member),
		Holders: shared.holders, OmittedHolders: shared.omitted, Source: answer.SourceLive, Incomplete: x.Incomplete(),
		Placement: shared.placement, Preemption: shared.preemption, History: x.History(member, v1alpha1.ActorAdmin),
	}
	explanation.Message = explanation.History.Lead(explanation.Message)
	if kind := cluster.KindOfJob(jobkind.Of(member.Job.APIVersion, member.Job.Kind)); kind.IsOtherJob() && x.Catalog.Unread[kind] == cluster.Forbidden && member.Status == nil {
		explanation.Incomplete = append(explanation.Incomplete, answer.NoRightToRead+kind.Info().Resource.GroupResource().String())
	}
	if shared.unchecked != "" {
		explanation.Incomplete = append(explanation.Incomplete, shared.unchecked)
	}
	if member.Waits() {
		explanation.WaitingSince = metav1.NewTime(member.Since)
	}
	if member.Workload != nil {
		explanation.KueueMessage = member.Workload.KueueMessage()
	}
	return explanation
}

// detailsFor keeps details only for the classes of queues, since others may be made for one question.
func (x *Explainer) detailsFor(member *diagnose.Member) *details {
	if member.Class.ClusterQueue == "" {
		return x.reader(member, true).details()
	}
	key := detailsKey{member.Class, x.Queues[member.Class.ClusterQueue].NewerHolders(member.Workload)}
	x.lock.Lock()
	defer x.lock.Unlock()
	if x.details == nil {
		x.details = map[detailsKey]*details{}
	}
	if x.details[key] == nil {
		x.details[key] = x.reader(member, true).details()
	}
	return x.details[key]
}

func (r reader) details() *details {
	d, workload := &details{about: r.member.Reference()}, r.member.Workload
	for i := range r.member.Class.Causes {
		r.cause = &r.member.Class.Causes[i]
		d.verdicts = append(d.verdicts, r.verdict())
	}
	if workload == nil {
		return d
	}
	if r.Queue == nil {
		r.Info = requests.NewCache(r.Catalog).Of(r.Catalog, workload.Namespace, workload.Shape)
	}
	d.podSets, d.queues = podSetTraces(r.Info, workload.Admission), r.queueHops(workload)
	if r.cause = r.member.Class.Lead(); r.cause.Pods != nil {
		d.placement, d.holders, d.omitted = r.unscheduled().Details()
		return d
	}
	if r.Queue == nil {
		return d
	}
	// This is no cause of the wait, since Kueue will admit the job, but its owner should hear of it before that.
	if uneven := diagnose.UnevenSlices(r.Info.PodSets...); len(uneven) > 0 && r.cause.Kind != diagnose.SlicesUneven {
		later := r
		later.cause = &uneven[0]
		d.verdicts = append(d.verdicts, later.verdict())
	}
	d.holders, d.omitted = r.holders()
	d.preemption, d.placement, d.unchecked = r.preemption(), r.oversizedPlacement(), r.uncheckedRoom()
	if m, found := r.misfit(); found {
		ways := m.waysBeyondJobs()
		if d.placement = m.placement(ways); !r.member.Class.LacksQuota() {
			d.holders, d.omitted = m.roomHolders(ways)
		}
	}
	return d
}

// Position returns a job's place in its ClusterQueue, or nil if it is not queued there.
func (x *Explainer) Position(member *diagnose.Member) *answer.Position {
	q := x.Queues[member.Class.ClusterQueue]
	if q == nil || !member.Class.Queued {
		return nil
	}
	return &answer.Position{ClusterQueue: q.Name, Place: q.Ahead(member.Workload) + 1, Of: len(q.Order()), Approximate: order.ByUsage(q.Object)}
}

// Incomplete says what could not be read.
func (x *Explainer) Incomplete() []string {
	var notes []string
	for _, kind := range x.Catalog.ForbiddenKinds() {
		notes = append(notes, answer.NoRightToRead+kind.Info().Resource.GroupResource().String())
	}
	if x.Catalog.Settings == nil && x.Catalog.Unread[cluster.KindWorkload] != cluster.NotServed {
		notes = append(notes, "Kueue's configuration was not found, so its defaults are assumed")
	}
	return notes
}

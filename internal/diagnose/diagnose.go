// Package diagnose finds the causes of a wait, from what the model of Kueue says and from the state of a job's pods.
// It works them out from the objects, because Kueue's own message is mostly absent and sometimes out of date.
//
// It has no client and no messages, keeps nothing between calls, and is told the time. Below it, engine runs it over
// a whole cluster, wording and fix turn a Cause into an answer, and summary cuts answers down for publishing.
package diagnose

import (
	"cmp"
	"iter"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Member is one job.
type Member struct {
	Namespace string
	// Job is the job as its owner knows it. Workload.Owner may differ: it is the Pod, for a Deployment.
	Job *cluster.Owner
	// Status is what the job says of itself. It is nil for a batch Job, a Pod and a job that was not read.
	Status *jobkind.Status
	// Workload is nil at the Submission stage.
	Workload *cluster.Workload
	// Since is when the wait began: creation, the last eviction, or at the Pods stage admission or the loss of its pods.
	Since time.Time
	// Class is nil until the job's causes are known.
	Class *Class
}

// MemberOf returns the job of a Workload.
func MemberOf(workload *cluster.Workload) Member {
	member := Member{Namespace: workload.Namespace, Job: &workload.Owner, Workload: workload, Since: workload.Created}
	if last := cmp.Or(workload.Eviction(), workload.Condition(kueue.WorkloadAdmitted, metav1.ConditionTrue)); last != nil {
		member.Since = last.LastTransitionTime.Time
	}
	return member
}

// MemberIn is MemberOf with what the Workload's namespace tells of the job.
func MemberIn(work *cluster.Work, workload *cluster.Workload) Member {
	member := MemberOf(workload)
	if member.Job = work.OwnerOf(workload); member.Job.Kind != string(cluster.KindJob) && member.Job.Kind != string(cluster.KindPod) {
		if job := work.JobOf(member.Job); job != nil {
			member.Status = job.Status
		}
	}
	return member
}

// Reference names the job.
func (m *Member) Reference() v1alpha1.ObjectReference { return m.Job.Reference(m.Namespace) }

// CountJobs counts a job with several replicas among the members once.
func CountJobs(members iter.Seq[*Member]) int {
	count, replicated := 0, map[v1alpha1.ObjectReference]bool{}
	for member := range members {
		if member.Job.HasReplicas() {
			replicated[member.Reference()] = true
		} else {
			count++
		}
	}
	return count + len(replicated)
}

// Waits says that the job is neither running nor finished.
func (m *Member) Waits() bool { return m.Class.Lead().rank < Running.rank }

// Reason returns the job's leading cause, without the cost of wording it.
func (m *Member) Reason() string { return m.Class.Lead().Reason }

// Outlook returns the outlook of that cause.
func (m *Member) Outlook() v1alpha1.Outlook { return m.Class.Lead().Outlook }

// Outcome says how the job has ended. It is empty if it has not, or if Kueue does not say.
func (m *Member) Outcome() answer.Outcome {
	if lead := m.Class.Lead(); lead.Kind == WorkloadFinished {
		switch lead.Name {
		case kueue.WorkloadFinishedReasonSucceeded:
			return answer.Succeeded
		case kueue.WorkloadFinishedReasonFailed:
			return answer.Failed
		}
	}
	return ""
}

// WorkloadName is empty for a job that has no Workload.
func (m *Member) WorkloadName() string {
	if m.Workload == nil {
		return ""
	}
	return m.Workload.Name
}

// PreemptedAt is zero unless the job waits because it was preempted.
func (m *Member) PreemptedAt() time.Time {
	if m.Workload == nil {
		return time.Time{}
	}
	return m.Workload.PreemptedAt()
}

// CompareMembers puts the job that has waited longest first, and leaves no ties.
func CompareMembers(a, b *Member) int {
	if order := a.Since.Compare(b.Since); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Job.Name, b.Job.Name)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.WorkloadName(), b.WorkloadName()), cmp.Compare(a.Job.Kind, b.Job.Kind))
}

// Class is the causes that equivalent jobs share.
type Class struct {
	// Causes has the one that leads first.
	Causes []Cause

	// The rest is set for jobs that wait for the quota of a ClusterQueue.
	ClusterQueue string
	Requests     *requests.Info
	// Queued says that Kueue has these Workloads in the ClusterQueue's order.
	Queued bool
	// reqs is nil where usage makes no difference. Otherwise shortage is why they do not fit now, or nil.
	reqs     []flavors.Request
	shortage *Kind
}

// ClassOf returns a Class with these causes. It keeps the slice.
func ClassOf(causes []Cause) *Class {
	c := &Class{Causes: causes}
	c.add()
	return c
}

func (c *Class) add(causes ...Cause) {
	c.Causes = append(c.Causes, causes...)
	slices.SortStableFunc(c.Causes, func(a, b Cause) int { return cmp.Compare(a.precedence(), b.precedence()) })
}

// LacksQuota says that one of the causes is a lack of quota.
func (c *Class) LacksQuota() bool { return c.shortage != nil && c.shortage.LacksQuota() }

// Lead returns the cause that is shown first.
func (c *Class) Lead() *Cause { return &c.Causes[0] }

// Group is the jobs that have one leading cause. They may be in several namespaces.
type Group struct {
	*Kind
	Stage v1alpha1.Stage
	// ClusterQueue is empty for jobs that reach none.
	ClusterQueue string
	// Members has the job that has waited longest first, and the rest in no order.
	Members []Member
}

// AppendMember appends a job to others, and keeps the one that has waited longest first.
func AppendMember(members []Member, member Member) []Member {
	if len(members) > 0 && CompareMembers(&member, &members[0]) < 0 {
		members[0], member = member, members[0]
	}
	return append(members, member)
}

// Clock is the time of a computation. Next is when its answer would first change by time alone, or zero.
type Clock struct{ Now, Next time.Time }

func (c *Clock) reached(moment time.Time) bool {
	if !c.Now.Before(moment) {
		return true
	}
	c.Next = Earlier(c.Next, moment)
	return false
}

// Expired says that the computation may not hold at another time.
func (c *Clock) Expired(now time.Time) bool {
	return now.Before(c.Now) || (!c.Next.IsZero() && !now.Before(c.Next))
}

// Rank is what groups are shown in order of.
type Rank struct {
	Outlook v1alpha1.Outlook
	Jobs    int
	Oldest  *Member
}

// Compare puts Blocked before Held before Waiting, and within each the largest first.
func (a Rank) Compare(b Rank) int {
	if order := cmp.Or(Urgency(a.Outlook)-Urgency(b.Outlook), b.Jobs-a.Jobs); order != 0 {
		return order
	}
	return CompareMembers(a.Oldest, b.Oldest)
}

// Urgency ranks outlooks: the lower, the more urgent.
func Urgency(outlook v1alpha1.Outlook) int {
	switch outlook {
	case v1alpha1.OutlookBlocked:
		return 0
	case v1alpha1.OutlookHeld:
		return 1
	case v1alpha1.OutlookWaiting:
		return 2
	default:
		return 3
	}
}

// Earlier returns the earlier of two times, taking the zero time for never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// First returns the least items in order, at most count of them. It is cheaper than sorting them all.
func First[T any](items []T, count int, compare func(a, b T) int) []T {
	var first []T
	for _, item := range items {
		if len(first) < count || (count > 0 && compare(item, first[count-1]) < 0) {
			at, _ := slices.BinarySearchFunc(first, item, compare)
			first = slices.Insert(first, at, item)[:min(len(first)+1, count)]
		}
	}
	return first
}

package preemption

import (
	"cmp"
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Preemptor finds flavors and targets for the Workloads that wait in one cohort tree. It is not safe for concurrent use.
type Preemptor struct {
	// Tree is the Preemptor's own copy of the tree.
	Tree *quota.Tree
	// Tie picks one of several cohorts with the same share, where Kueue takes any. If it is nil, the first is taken.
	Tie func(among int) int
	// PastUsage returns the weighted past usage of a Workload's LocalQueue. It starts as what Kueue has reported.
	PastUsage func(*cluster.Workload) float64
	// OwnsRoom says that no one else reads the Room of a job's queue during a search, which then needs no copy of it.
	OwnsRoom bool
	// Steps counts the holders that were looked at, as a measure of work.
	Steps int

	catalog *cluster.Catalog
	matches flavors.MatchCache
	// holders is in the order of eviction, apart from what depends on the preemptor.
	holders []*holder
	byUsage []*quota.Node
	queues  []*holderQueue
	byName  map[string]*holderQueue
}

// New returns the Preemptor of a tree that is charged with its holders. It does not change that tree.
func New(c *cluster.Catalog, tree *quota.Tree, holders iter.Seq[*cluster.Workload]) *Preemptor {
	p := &Preemptor{Tree: tree.Edited(nil), catalog: c, matches: flavors.MatchCache{}, byName: map[string]*holderQueue{}}
	p.PastUsage = func(workload *cluster.Workload) float64 {
		usage, _ := order.PastUsage(c.Settings, c.LocalQueueOf(workload))
		return order.Weighted(usage, c.LocalQueueOf(workload))
	}
	for _, name := range tree.Root.Layout.Queues() {
		p.byName[name] = &holderQueue{Node: p.Tree.Queue(name)}
		p.queues = append(p.queues, p.byName[name])
		if queue := c.ClusterQueues[name]; !admissible.FaultsOf(c, queue).Active() {
			p.Tree.Queue(name).Deactivate()
		} else if order.ByUsage(queue) && order.TracksUsage(c.Settings) {
			p.byUsage = append(p.byUsage, p.Tree.Queue(name))
		}
	}
	for workload := range holders {
		p.holders = append(p.holders, p.holderOf(workload))
	}
	slices.SortFunc(p.holders, evictedSooner)
	for _, h := range p.holders {
		h.of.holders = append(h.of.holders, h)
	}
	return p
}

// Ground is the rule by which a target is evicted.
type Ground int8

// Values of Ground.
const (
	InClusterQueue Ground = iota
	Reclamation
	ReclaimWhileBorrowing
	FairSharing
)

// Target is a Workload to evict.
type Target struct {
	*cluster.Workload
	Ground Ground
}

// Nomination is what one try gives a Workload.
type Nomination struct {
	flavors.Assignment
	Targets []Target
}

// Starts says that the Workload gets quota, at once or when its targets have stopped.
func (n *Nomination) Starts() bool { return n.Mode == flavors.Fit || len(n.Targets) > 0 }

// Job is a Workload that waits in a ClusterQueue.
type Job struct {
	Workload *cluster.Workload
	Requests *requests.Info
	Queue    *flavors.Queue
	// From and Only narrow the flavors, as those of a flavors.Assigner do.
	From flavors.Progress
	Only *flavors.Assignment
}

// Nominate is one try of Kueue's scheduler. Flavors are chosen first and targets after them, and a job shrinks only if
// it cannot preempt at full size.
func (p *Preemptor) Nominate(job Job) Nomination {
	s := p.search(job)
	nomination := s.nominate()
	s.place(&nomination)
	return nomination
}

// search is one job's look for targets. Explain changes its rules, to find the one that is in the way.
type search struct {
	*Preemptor
	job      Job
	own      *quota.Node
	policy   Policy
	priority int64
	queued   time.Time
	fair     bool
	// anyShare and anyQueue lift the rule on shares, and the protection of inactive queues.
	anyShare, anyQueue bool
	// While the targets must free room for gangs too, room is set.
	gangs []topology.Gang
	room  topology.Trial
}

func (p *Preemptor) search(job Job) search {
	job.Queue = job.Queue.In(p.Tree)
	return search{
		Preemptor: p, job: job, own: job.Queue.Node, policy: PolicyOf(job.Queue.Object), fair: p.catalog.Config().FairSharing != nil,
		priority: order.Priority(p.catalog.Settings, job.Workload), queued: order.Timestamp(p.catalog.Settings, job.Workload),
	}
}

func (s search) nominate() Nomination {
	if s.job.Requests.Violation != nil || s.job.Queue.HaltsAt(s.job.Requests) != "" {
		return Nomination{Assignment: flavors.Assignment{Info: s.job.Requests}}
	}
	var result Nomination
	assigner := flavors.Assigner{Queue: s.job.Queue, Preemption: &s, From: s.job.From, Only: s.job.Only, Matches: s.matches}
	result.Assignment, _ = assigner.Largest(s.job.Requests, func(a *flavors.Assignment) bool {
		var targets []Target
		if a.NeedsTargets() {
			// Kueue leaves the number of pods out of what the targets must free.
			targets = s.targets(slices.DeleteFunc(slices.Clone(a.Usage), func(u cluster.Usage) bool { return u.Resource == corev1.ResourcePods }), a.Short, a.Gangs)
		}
		if a.Mode != flavors.Fit && len(targets) == 0 {
			return false
		}
		result.Targets = targets
		return true
	})
	return result
}

// WhileBorrowing is part of flavors.Preemption.
func (s *search) WhileBorrowing() bool {
	return s.policy.WhileBorrowing || (s.fair && s.policy.ReclaimWithinCohort != never)
}

// Simulate is part of flavors.Preemption.
func (s *search) Simulate(usage cluster.Usage) (flavors.Mode, int) {
	targets, mode := s.targets([]cluster.Usage{usage}, []cluster.Key{usage.Key}, nil), flavors.NoCandidates
	if len(targets) > 0 {
		mode = flavors.Reclaim
	}
	for _, target := range targets {
		if s.Tree.Remove(target.Admission); target.Ground == InClusterQueue {
			mode = flavors.Preempt
		}
	}
	defer s.restore(targets)
	return mode, s.own.BorrowHeight(usage)
}

// targets returns whom to evict so that all of need is available and the gangs fit, from among those that hold a short key.
func (s search) targets(need []cluster.Usage, short []cluster.Key, gangs []topology.Gang) []Target {
	candidates := s.candidates(short)
	if len(candidates) == 0 {
		return nil
	}
	if len(gangs) > 0 {
		s.gangs, s.room = gangs, s.trial()
	}
	if s.fair {
		return s.byShare(candidates, need, short)
	}
	return s.classic(candidates, need, short)
}

// candidates returns, in order, the holders of a short key that the policy allows: those of the job's own queue, and of
// queues that borrow such a key.
func (s *search) candidates(short []cluster.Key) []*holder {
	if !s.policy.Preempts() {
		return nil
	}
	from := s.byName[s.own.Layout.Name].holders
	for _, queue := range s.queues {
		queue.exposed = s.policy.ReclaimWithinCohort != never && queue.Node != s.own && (!queue.Inactive || s.anyQueue) && borrowsAny(queue.Node, short)
		if queue.exposed {
			from = s.holders
		}
	}
	s.Steps += len(s.queues) + len(from)
	var found []*holder
	for _, h := range from {
		policy := s.policy.WithinClusterQueue
		if h.queue != s.own {
			if policy = s.policy.ReclaimWithinCohort; !h.of.exposed {
				continue
			}
		}
		if s.permits(policy, h) && holdsAny(h.Admission, short) {
			found = append(found, h)
		}
	}
	for _, queue := range s.byUsage {
		s.sortByUsage(found, queue)
	}
	return found
}

// sortByUsage puts first, in the places that one queue's candidates have, those of the LocalQueue that used the most.
func (s *search) sortByUsage(candidates []*holder, queue *quota.Node) {
	members := slices.DeleteFunc(slices.Clone(candidates), func(h *holder) bool { return h.queue != queue })
	slices.SortStableFunc(members, func(a, b *holder) int {
		return cmp.Or(order.FalseFirst(b.evicted, a.evicted), cmp.Compare(s.PastUsage(b.Workload), s.PastUsage(a.Workload)))
	})
	for i, h := range candidates {
		if h.queue == queue {
			candidates[i], members = members[0], members[1:]
		}
	}
}

// newerByMore is how much newer a job of the same priority must be, behind a gate, to be preempted.
const newerByMore = 5 * time.Minute

func (s *search) permits(policy kueue.PreemptionPolicy, h *holder) bool {
	switch {
	case policy == never || policy == kueue.PreemptionPolicyAny:
		return policy != never
	case h.priority != s.priority || policy == kueue.PreemptionPolicyLowerPriority:
		return h.priority < s.priority
	case s.catalog.Settings.Gate("SchedulerTimestampPreemptionBuffer", false):
		return h.queued.Sub(s.queued) > newerByMore
	}
	return h.queued.After(s.queued)
}

func borrowsAny(node *quota.Node, keys []cluster.Key) bool {
	return slices.ContainsFunc(keys, func(key cluster.Key) bool { return node.Borrowed(key) > 0 })
}

func holdsAny(admission *cluster.Admission, keys []cluster.Key) bool {
	for usage := range admission.Usage {
		if slices.Contains(keys, usage.Key) {
			return true
		}
	}
	return false
}

// spare takes targets that are off the tree, the last of which made the job fit. It drops each that the job can do
// without, latest first, and puts all back on the tree.
func (s *search) spare(targets []Target, fits func() bool) []Target {
	for i := len(targets) - 2; i >= 0; i-- {
		if s.add(targets[i].Workload); fits() {
			targets = slices.Delete(targets, i, i+1)
		} else {
			s.remove(targets[i].Workload)
		}
	}
	s.restore(targets)
	return targets
}

func (s *search) restore(targets []Target) {
	for _, target := range targets {
		s.add(target.Workload)
	}
}

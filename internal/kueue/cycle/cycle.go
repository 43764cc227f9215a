package cycle

import (
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// verdict is what a cycle does with a head.
type verdict int8

const (
	// refused is a head that neither fits nor finds targets.
	refused verdict = iota
	// skipped is a head that has lost its quota, or its targets, to an earlier head.
	skipped
	// preempting is a head that waits for evicted jobs to stop.
	preempting
	admitted
)

// head is the job that a queue tries in one cycle.
type head struct {
	*job
	preemption.Nomination
	verdict verdict
	// replaced is the Workload that an elastic job has now.
	replaced *job
	// taken and takenRoom are what the head keeps from later heads in this cycle.
	taken     []cluster.Usage
	takenRoom []topology.Placed
}

// cycle tries the head of every queue once. It says whether a job changed its state, and else whether the same cycle could end otherwise.
func (s *scheduler) cycle() (changed, varies bool) {
	s.cycles++
	s.tied = false
	var heads []*head
	for i, t := range s.trees {
		for _, q := range t.queues {
			if j := s.head(q); j != nil {
				heads = append(heads, s.nominate(j, nil))
			}
		}
		// Trees that share nodes are served together.
		if s.room != nil && i < len(s.trees)-1 {
			continue
		}
		s.serve(heads)
		for _, h := range heads {
			varies = varies || h.progress != nil || h.Next != nil
			changed = s.conclude(h) || changed
		}
		heads = nil
	}
	return changed, varies || s.tied
}

// nominate finds a job's flavors and targets, as if no other head were served.
func (s *scheduler) nominate(j *job, only *flavors.Assignment) *head {
	s.steps += 50
	q, h := j.queue, &head{job: j}
	if j.progress != nil && q.changed >= j.triedIn && (s.cycles-j.triedIn > 1 || !release.KeepScanProgress.In(s.catalog)) {
		j.progress = nil
	}
	try := preemption.Job{Workload: j.Workload, Requests: s.requests.Of(s.catalog, j.Namespace, j.Shape), Queue: &q.Queue, From: j.progress, Only: only}
	if at, found := s.index[cluster.Name{Namespace: j.Namespace, Name: j.Replaces}]; found && j.Replaces != "" {
		if old := &s.jobs[at]; old.Admission != nil && old.Admission.ClusterQueue == q.Object.Name {
			if try.Requests = try.Requests.Replacing(s.catalog, j.Workload, old.Workload); try.Requests.Replaced != nil {
				h.replaced = old
			}
		}
	}
	if h.Nomination = q.tree.Nominate(try); h.Mode == flavors.Fit && !h.placed() {
		h.Nomination = preemption.Nomination{}
	}
	return h
}

// placed says that a head which has quota also finds devices and, where there is no Room to ask, nodes. The model knows
// that only from Kueue's own word.
func (h *head) placed() bool {
	q := h.queue
	return !q.MayLackDevices(h.Info, h.refusal) && (q.Room != nil || !q.LacksNodes(q.Requests(h.Info, flavors.FullSize, nil), h.refusal))
}

// serve gives each head its verdict. Each takes its quota and room from those after it, while the targets still hold theirs.
func (s *scheduler) serve(heads []*head) {
	var evicted []*cluster.Workload
	room, contested := topology.Trial{Room: s.room}, false
	for h := range s.inOrder(heads) {
		overlaps := func() bool {
			return slices.ContainsFunc(h.Targets, func(target preemption.Target) bool { return slices.Contains(evicted, target.Workload) })
		}
		deferred := false
		if overlaps() && release.RetryOnOverlap.In(s.catalog) {
			deferred = s.nominateAgain(h, evicted)
		} else if contested && len(h.Placed) > 0 && release.PlaceAgain.In(s.catalog) {
			if hasQuota, hasRoom := s.fitsWithout(h, evicted); hasQuota && !hasRoom {
				s.nominateAgain(h, nil)
			}
		}
		fits := func() bool {
			hasQuota, hasRoom := s.fitsWithout(h, evicted)
			return hasQuota && hasRoom
		}
		switch {
		case h.Mode == flavors.NoFit:
		case !h.Starts():
			h.taken = reservation(h)
		case deferred:
			h.verdict, h.taken, h.Next = preempting, h.Usage, nil
		case overlaps() || !fits():
			if h.verdict = skipped; !release.KeepScanProgress.In(s.catalog) {
				h.Next = nil
			}
		case h.Mode == flavors.Fit:
			h.verdict, h.taken = admitted, h.Usage
		default:
			h.verdict, h.taken, h.Next = preempting, h.Usage, nil
			for _, target := range h.Targets {
				evicted = append(evicted, target.Workload)
			}
		}
		if h.queue.Node.Take(h.taken); len(h.taken) > 0 && len(h.Placed) > 0 {
			h.takenRoom, contested = h.Placed, true
			room.Take(h.takenRoom)
		}
	}
	for _, h := range heads {
		if h.queue.Node.Return(h.taken); h.takenRoom != nil {
			room.Return(h.takenRoom)
		}
	}
}

// nominateAgain keeps a head's flavors, and finds its targets as if those of earlier heads were gone. It says whether
// the head then needs none.
func (s *scheduler) nominateAgain(h *head, evicted []*cluster.Workload) bool {
	t := h.queue.tree
	defer s.without(t, evicted, t.Remove, t.Add)()
	h.progress = nil
	*h = *s.nominate(h.job, new(h.Assignment))
	return h.Mode == flavors.Fit
}

// fitsWithout says whether a head still has its quota, and its nodes, once its own targets and those of earlier heads are gone.
func (s *scheduler) fitsWithout(h *head, evicted []*cluster.Workload) (hasQuota, hasRoom bool) {
	leaving, t := slices.Clone(evicted), h.queue.tree
	for _, target := range h.Targets {
		if !slices.Contains(evicted, target.Workload) {
			leaving = append(leaving, target.Workload)
		}
	}
	defer s.without(t, leaving, func(w *cluster.Workload) { t.Tree.Remove(w.Admission) }, func(w *cluster.Workload) { t.Tree.Add(w.Admission) })()
	return h.queue.Node.HasRoom(h.Usage), len(h.Placed) == 0 || s.room.HasRoom(h.Placed)
}

// without takes holders off their nodes, and removes those that are of one tree from it, until the result is called.
func (s *scheduler) without(t *tree, holders []*cluster.Workload, remove, add func(*cluster.Workload)) (restore func()) {
	room := topology.Trial{Room: s.room}
	each := func(inTree, inRoom func(*cluster.Workload)) {
		for _, workload := range holders {
			if t.Tree.Queue(workload.Admission.ClusterQueue) != nil {
				inTree(workload)
			}
			if s.room != nil {
				inRoom(workload)
			}
		}
	}
	each(remove, room.Remove)
	return func() { each(add, room.Add) }
}

// reservation returns what Kueue keeps from later heads for one that may preempt and finds no targets. A queue that
// can reclaim from any job needs none.
func reservation(h *head) []cluster.Usage {
	if preemption.PolicyOf(h.queue.Object).ReclaimWithinCohort == kueue.PreemptionPolicyAny {
		return nil
	}
	node, kept := h.queue.Node, slices.Clone(h.Usage)
	for i, usage := range kept {
		most := node.Unused(usage.Key)
		if limit := node.Limits(usage.Key).Borrowing; h.Borrowing > 0 && limit == nil {
			most = usage.Amount
		} else if h.Borrowing > 0 {
			most = node.Total(usage.Key).Plus(*limit).Minus(node.Used(usage.Key))
		}
		kept[i].Amount = max(0, min(usage.Amount, most))
	}
	return kept
}

// conclude acts on a verdict, and says whether any job changed its state.
func (s *scheduler) conclude(h *head) (changed bool) {
	q := h.queue
	h.progress, h.triedIn = h.Next, s.cycles
	switch {
	case h.verdict == admitted:
		s.admit(h)
		return true
	case h.verdict == preempting:
		if h.refusal, h.preempted = "", true; !order.Strict(q.Object) {
			s.stick(q, h.job)
		}
		for _, target := range h.Targets {
			if victim := s.jobOf(target.Workload); victim.state == holding {
				s.evict(victim, Eviction{By: []*cluster.Workload{h.Workload}, Ground: target.Ground})
				changed = true
			}
		}
	case h.verdict == refused && h.Next == nil && !order.Strict(q.Object):
		s.park(q, h.job, h.Info == nil || h.Info.Violation == nil)
		s.noteRefused(q, h)
		return true
	}
	return changed
}

package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// evictionGrace is twice the time that a pod has to stop, unless it asks for more.
const evictionGrace = time.Minute

// overdue says that Kueue evicted a holder so long ago that it should have given its quota back.
func overdue(holder *cluster.Workload, at *Clock) bool {
	evicted := holder.Eviction()
	return evicted != nil && at.reached(evicted.LastTransitionTime.Add(evictionGrace))
}

// Overdue says that the eviction of one of the tree's holders is overdue.
func (t *Tree) Overdue(holder *cluster.Workload) bool { return t.evicted[holder] }

// QuotaHolder is a job whose end would give another some of the quota that it lacks.
type QuotaHolder struct {
	*Member
	// Others are the job's other replicas that help too.
	Others []*Member
	queue  *Queue
	// help is the part of what is lacking that its end would cure, and size the same with no upper bound.
	help, size float64
	// entitled says that it runs within the quota of a queue that is not the other job's.
	entitled bool
	evicted  bool
}

// shortfall is how much of one key a request lacks.
type shortfall struct {
	cluster.Usage
	request int
	// part is one over the number of resources that the request lacks in this flavor.
	part float64
}

// shortfalls covers each request that has no flavor with room, in each flavor that could ever hold it.
func (a Attempt) shortfalls() []shortfall {
	chosen, _ := a.Available.Choose(a.Reqs)
	var short []shortfall
	for i, req := range a.Reqs {
		if chosen[i] < 0 || a.Available.Overflow(a.Reqs, chosen[:i], chosen[i]) == 0 {
			continue
		}
		for f, available := range a.Available[req.Group] {
			if !req.Eligible.Has(f) || a.Potential.Overflow(a.Reqs, chosen[:i], f) > 0 {
				continue
			}
			first := len(short)
			for r := range available {
				if key, needed := a.Key(req.Group, f, r), flavors.Need(a.Reqs, chosen[:i], f, r); needed > available[r] {
					short = append(short, shortfall{Usage: cluster.Usage{Key: key, Amount: needed.Minus(a.Node.Balance(key))}, request: i})
				}
			}
			for at := first; at < len(short); at++ {
				short[at].part = 1 / float64(len(short)-first)
			}
		}
	}
	return short
}

// InTheWay returns, in no order, the jobs whose end would help. A limit can keep what a job gives back from this one.
func (a Attempt) InTheWay() []QuotaHolder {
	var holders []QuotaHolder
	short := a.shortfalls()
	gains := make([]cluster.Amount, len(short))
	for _, q := range a.Queues {
		helps, borrows := false, false
		for i := range short {
			gains[i] = a.Node.Gain(q.Node, short[i].Key)
			helps, borrows = helps || gains[i] > 0, borrows || (gains[i] > 0 && q.Node.Borrowed(short[i].Key) > 0)
		}
		first := len(holders)
		for i := 0; helps && i < len(q.Holders); i++ {
			h := QuotaHolder{Member: &q.Holders[i], queue: q, entitled: q != a.Queue && !borrows}
			if h.weigh(short, gains); h.help > 0 {
				_, h.evicted = a.evicted[h.Workload]
				holders = append(holders, h)
			}
		}
		holders = holders[:first+len(joinReplicas(holders[first:], short, gains))]
	}
	return holders
}

// joinReplicas makes one holder of the replicas of a job, in place. The oldest stands for them.
func joinReplicas(holders []QuotaHolder, short []shortfall, gains []cluster.Amount) []QuotaHolder {
	joined, at := holders[:0], map[v1alpha1.ObjectReference]int{}
	for _, h := range holders {
		if !h.Job.HasReplicas() {
			joined = append(joined, h)
			continue
		}
		i, seen := at[h.Reference()]
		if !seen {
			at[h.Reference()], joined = len(joined), append(joined, h)
			continue
		}
		job := &joined[i]
		if CompareMembers(h.Member, job.Member) < 0 {
			job.Member, h.Member = h.Member, job.Member
		}
		job.Others, job.evicted = append(job.Others, h.Member), job.evicted && h.evicted
	}
	for _, i := range at {
		joined[i].help, joined[i].size = 0, 0
		joined[i].weigh(short, gains)
	}
	return joined
}

// Replicas returns the member and the others.
func (h *QuotaHolder) Replicas() []*Member { return append([]*Member{h.Member}, h.Others...) }

func (h *QuotaHolder) held(key cluster.Key) cluster.Amount {
	held := h.Workload.Admission.Held(key)
	for _, other := range h.Others {
		held = held.Plus(other.Workload.Admission.Held(key))
	}
	return held
}

// HeldBy is as much of InTheWay as a message tells.
type HeldBy struct {
	Count int
	// First has the few whose end would help most.
	First   []QuotaHolder
	Overdue []Member
	// OnlyServices says that there are holders, and that each runs until someone stops it.
	OnlyServices bool
}

type heldByKey struct {
	queue    *Queue
	requests *requests.Info
}

// HeldBy keeps its answer, since the same groups are worded again after each diagnosis that leaves their tree alone.
// It is safe for concurrent use.
func (a Attempt) HeldBy() *HeldBy {
	key := heldByKey{a.Queue, a.Info}
	a.heldByLock.Lock()
	defer a.heldByLock.Unlock()
	if a.heldBy == nil {
		a.heldBy = map[heldByKey]*HeldBy{}
	} else if known := a.heldBy[key]; known != nil {
		return known
	}
	all := a.InTheWay()
	held := &HeldBy{Count: len(all), First: First(all, v1alpha1.MaxExamples, CompareHolders)}
	held.OnlyServices = len(all) > 0 && !slices.ContainsFunc(all, func(h QuotaHolder) bool {
		return !answer.IsService(h.Job.Kind) || slices.ContainsFunc(h.Replicas(), func(m *Member) bool { return m.Workload.Eviction() != nil })
	})
	for _, h := range all {
		if len(a.evicted) == 0 {
			break
		}
		for _, replica := range h.Replicas() {
			if a.Overdue(replica.Workload) {
				held.Overdue = append(held.Overdue, *replica)
			}
		}
	}
	a.heldBy[key] = held
	return held
}

// weigh counts, for each request, the flavor in which the holder helps most, since the request takes only one.
func (h *QuotaHolder) weigh(short []shortfall, gains []cluster.Amount) {
	var inFlavor, best float64
	for i := range short {
		s, last := &short[i], i == len(short)-1
		cured := float64(min(gains[i], h.held(s.Key))) / float64(s.Amount)
		h.size, inFlavor = max(h.size, cured), inFlavor+min(1, cured)*s.part
		best = max(best, inFlavor)
		switch {
		case last || short[i+1].request != s.request:
			h.help, inFlavor, best = h.help+best, 0, 0
		case short[i+1].Flavor != s.Flavor:
			inFlavor = 0
		}
	}
}

// CompareHolders puts first the job whose end would cure the most. Of equals, one that is stopping anyway comes first,
// and one that has borrowed nothing last.
func CompareHolders(a, b QuotaHolder) int {
	if a.help != b.help {
		return cmp.Compare(b.help, a.help)
	}
	if first := cmp.Or(order.FalseFirst(b.evicted, a.evicted), order.FalseFirst(a.entitled, b.entitled), cmp.Compare(b.size, a.size)); first != 0 {
		return first
	}
	return CompareMembers(a.Member, b.Member)
}

// Frees returns what a holder has of the quota that the job lacks, and whether its end alone would make room.
func (a Attempt) Frees(h QuotaHolder) (held []cluster.Usage, enough bool) {
	gain := func(key cluster.Key) cluster.Amount {
		return min(h.held(key), a.Node.Gain(h.queue.Node, key))
	}
	for _, s := range a.shortfalls() {
		if usage := (cluster.Usage{Key: s.Key, Amount: h.held(s.Key)}); gain(s.Key) > 0 && !slices.Contains(held, usage) {
			held = append(held, usage)
		}
	}
	then := a.Capacity(func(key cluster.Key) cluster.Amount { return max(0, a.Node.Balance(key).Plus(gain(key))) })
	return held, then.Fits(a.Reqs) && a.fitsWithout(h.Replicas(), then)
}

package engine

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// tree is one cohort tree with its last diagnosis, which is nil before the first.
type tree struct {
	layout      *quota.Layout
	queueNames  []string
	flavors     []string
	hasTopology bool

	*diagnose.Tree
	hash         uint64
	nodeChange   nodeChange
	otherKeepers []cycle.Keeper
	// backlogs is in the order of the Tree's Queues.
	backlogs []*backlog
}

// backlog is the Workloads that wait in one ClusterQueue, with their causes. It passes from one diagnosis of its tree
// to the next for as long as those Workloads and causes stay the same.
type backlog struct {
	diagnose.Pending
	hash    uint64
	classes []*diagnose.Class
	groups  []*diagnose.Group
}

var noBacklog = &backlog{Pending: diagnose.Pending{Order: func() []diagnose.Member { return nil }}}

// ungrouped is a class with its members, before the causes that depend on their place in the queue are added.
type ungrouped struct {
	class   *diagnose.Class
	members []diagnose.Member
	setback diagnose.Setback
}

func (w *worker) diagnoseTree(c *cluster.Catalog, t *tree, work *queuedWork, now time.Time) {
	last := *t
	t.Tree = &diagnose.Tree{Clock: diagnose.Clock{Now: now}, Quota: quota.NewTree(t.layout), NotReady: work.notReady.holders, OtherKeepers: t.otherKeepers, Ways: work.ways}
	for _, name := range t.queueNames {
		var holders []diagnose.Member
		for _, b := range work.buckets[name] {
			holders = append(holders, b.holders...)
		}
		t.AddQueue(c, name, holders)
	}
	// A backlog can be reused only if the nodes are the same, the same Workloads wait for victims, and blockAdmission holds as it did.
	reusable := last.Tree != nil && t.nodeChange != nodeChanged && (len(t.NotReady) > 0) == (len(last.NotReady) > 0) &&
		maps.EqualFunc(t.Victims, last.Victims, func(_, _ []diagnose.Member) bool { return true })
	t.backlogs = make([]*backlog, len(t.Queues))
	fresh := make([][]ungrouped, len(t.Queues))
	for i, q := range t.Queues {
		var hash uint64
		for _, b := range work.buckets[q.Name] {
			hash += b.pendingHash
		}
		if t.backlogs[i], q.Pending = noBacklog, &noBacklog.Pending; hash == 0 {
			continue
		}
		if q.UsesTopology() {
			q.Room = work.room()
		}
		q.Measure()
		if reusable && last.backlogs[i].hash == hash && !last.backlogs[i].Volatile && !slices.ContainsFunc(last.backlogs[i].classes, q.Changed) {
			t.backlogs[i], q.Pending = last.backlogs[i], &last.backlogs[i].Pending
		} else {
			t.backlogs[i] = &backlog{hash: hash}
			q.Begin(&t.backlogs[i].Pending)
			fresh[i] = w.classify(q, work.buckets[q.Name])
		}
		q.ReserveForHead()
	}
	for i, q := range t.Queues {
		if fresh[i] != nil {
			w.finish(q, t.backlogs[i], fresh[i])
		}
	}
}

func (w *worker) classify(q *diagnose.Queue, buckets []*bucket) []ungrouped {
	var pending []*equivalenceClass
	for _, b := range buckets {
		pending = append(pending, b.pending...)
	}
	for _, class := range pending {
		for i := range class.members {
			q.Refusals.Add(class.members[i].Workload)
		}
	}
	all := make([]ungrouped, 0, len(pending)+1)
	add := func(members []diagnose.Member, of *equivalenceClass) {
		workload := members[0].Workload
		info := w.requests.Of(q.Catalog, workload.Namespace, workload.Shape)
		if workload.Replaces != "" {
			q.Volatile = true // What it is charged depends on a holder.
			for _, holder := range q.Holders {
				info = info.Replacing(q.Catalog, workload, holder.Workload)
			}
		}
		class := q.Classify(workload, of.own, info, w.matches)
		q.AddReplicas(class, members, of.replicas)
		all = append(all, ungrouped{class, members, of.setback})
	}
	for _, class := range pending {
		rest := class.members
		if len(q.Victims) > 0 {
			rest = nil
			for i, member := range class.members {
				if len(q.Victims[member.Workload.UID]) > 0 {
					add(class.members[i:i+1], class)
				} else {
					rest = append(rest, member)
				}
			}
		}
		if len(rest) > 0 {
			add(rest, class)
		}
	}
	if order.Strict(q.Object) {
		return headFirst(q, all)
	}
	return all
}

// headFirst finds the queue's head and puts it first, in a class of its own, since the rest of its class is behind it.
func headFirst(q *diagnose.Queue, all []ungrouped) []ungrouped {
	var head *cluster.Workload
	var inClass, at int
	for i, u := range all {
		for m := range u.members {
			if workload := u.members[m].Workload; u.class.Queued && (head == nil || order.Compare(q.Catalog.Settings, workload, head) < 0) {
				head, inClass, at = workload, i, m
			}
		}
	}
	if head == nil {
		return all
	}
	from := &all[inClass]
	q.Head = new(from.members[at])
	q.Head.Class = new(*from.class)
	q.Head.Class.Causes = slices.Clone(from.class.Causes)
	first := ungrouped{q.Head.Class, []diagnose.Member{*q.Head}, from.setback}
	if from.members = slices.Concat(from.members[:at], from.members[at+1:]); len(from.members) == 0 {
		all = slices.Delete(all, inClass, inClass+1)
	}
	return slices.Insert(all, 0, first)
}

// finish adds the last causes to a backlog, and groups its jobs.
func (w *worker) finish(q *diagnose.Queue, b *backlog, all []ungrouped) {
	defer w.groups.empty()
	b.classes, b.groups = make([]*diagnose.Class, len(all)), make([]*diagnose.Group, 0, len(all))
	firstOf := func(u ungrouped) diagnose.Member {
		first := u.members[0]
		if len(u.class.Causes) == 0 { // Only for a job that fits can its place matter.
			first = slices.MinFunc(u.members, func(a, b diagnose.Member) int { return order.Compare(q.Catalog.Settings, a.Workload, b.Workload) })
		}
		first.Class = u.class
		return first
	}
	for _, u := range all {
		if len(u.class.Causes) == 0 {
			q.NoteIfSkipped(new(firstOf(u)))
		}
	}
	for i, u := range all {
		first := firstOf(u)
		b.classes[i] = u.class
		q.Finish(&first)
		u.class.Lead().Setback = u.setback
		b.groups = w.group(b.groups, q.Name, u.class, u.members...)
	}
	settings := q.Catalog.Settings // The backlog must not keep the Queue, and so its Tree, alive.
	b.Order = sync.OnceValue(func() []diagnose.Member {
		var queued []diagnose.Member
		for _, group := range b.groups {
			queued = append(queued, group.Members...)
		}
		queued = slices.DeleteFunc(queued, func(m diagnose.Member) bool { return !m.Class.Queued })
		slices.SortFunc(queued, func(a, b diagnose.Member) int { return order.Compare(settings, a.Workload, b.Workload) })
		return queued
	})
}

type groupKey struct {
	cause        diagnose.Cause
	stage        v1alpha1.Stage
	clusterQueue string
}

// group puts the members of a class in the group of its leading cause, which it appends to groups if it is new.
func (w *worker) group(groups []*diagnose.Group, clusterQueue string, class *diagnose.Class, members ...diagnose.Member) []*diagnose.Group {
	key := groupKey{*class.Lead(), class.Lead().Stage(members[0].Workload), clusterQueue}
	group := w.groups.entries[key]
	if group == nil {
		group = &diagnose.Group{Kind: key.cause.Kind, Stage: key.stage, ClusterQueue: clusterQueue}
		w.groups.entries[key], groups = group, append(groups, group)
	}
	group.Members = slices.Grow(group.Members, len(members))
	for _, member := range members {
		member.Class = class
		group.Members = diagnose.AppendMember(group.Members, member)
	}
	return groups
}

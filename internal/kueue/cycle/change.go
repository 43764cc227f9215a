package cycle

import (
	"maps"
	"slices"
	"time"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Change is what is done to a cluster.
type Change struct {
	// Batches follow each other. The writes of one batch can land in any order.
	Batches [][]Write
	// Restart, if it is set, has the Controller and Settings with which Kueue starts again after the writes.
	Restart *cluster.Catalog
	// Drain has nodes that are cordoned before the writes, and lose their pods once Kueue has acted on those.
	Drain Drained
	// Remade has the Workloads of plain pods that a controller makes again when the drain deletes them.
	Remade map[cluster.Name]bool
}

// Write is a change to the spec of one of Kueue's objects.
type Write struct {
	Kind cluster.Kind
	Name cluster.Name
	// Object is nil for a deletion.
	Object cluster.Object
	// Pass counts the times that the writer has waited to see its earlier writes.
	Pass int
}

// own returns a copy of a catalog to which a Write can be applied.
func own(c *cluster.Catalog) *cluster.Catalog {
	copied := *c
	copied.ClusterQueues, copied.Cohorts, copied.LocalQueues = maps.Clone(c.ClusterQueues), maps.Clone(c.Cohorts), maps.Clone(c.LocalQueues)
	copied.Flavors, copied.Topologies, copied.AdmissionChecks = maps.Clone(c.Flavors), maps.Clone(c.Topologies), maps.Clone(c.AdmissionChecks)
	return &copied
}

// mostStates bounds the states between writes that a run looks at. In a larger batch several writes land together.
const mostStates = 16

// begin sets the writes of a change to happen.
func (s *scheduler) begin(change Change) {
	before, when, pass := own(s.catalog), s.now.Add(s.about(batchPeriod)), 0
	for _, batch := range change.Batches {
		if batch[0].Pass != pass {
			pass, when = batch[0].Pass, when.Add(s.about(s.pace.Pass))
		}
		batch = slices.Clone(batch)
		s.random.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
		for together := range slices.Chunk(batch, 1+len(batch)/mostStates) {
			when = when.Add(1 + s.about(s.pace.Write*time.Duration(len(together))))
			s.at(when, func() {
				for _, write := range together {
					s.write(write)
				}
				s.configure()
				s.stopJobs(before)
			})
		}
	}
	if s.pace.Busy {
		s.at(when.Add(batchPeriod+s.about(batchPeriod)), s.wakeAll)
	}
	if after := change.Restart; after != nil {
		s.at(when.Add(s.about(30*batchPeriod)+1), func() { s.restart(after) })
	}
}

func set[K comparable, T any](objects map[K]*T, key K, object cluster.Object) (old *T) {
	old = objects[key]
	if delete(objects, key); object != nil {
		objects[key] = any(object).(*T)
	}
	return old
}

// write applies a write to the catalog, and wakes what Kueue wakes. That is never the tree that a queue or cohort has left.
func (s *scheduler) write(w Write) {
	c, name := s.catalog, w.Name.Name
	switch w.Kind {
	case cluster.KindClusterQueue:
		old, now := set(c.ClusterQueues, name, w.Object), c.ClusterQueues[name]
		s.unwoken = s.unwoken || (old != nil && old.Spec.CohortName != "" && (now == nil || now.Spec.CohortName != old.Spec.CohortName))
		s.wakeSoon(name)
	case cluster.KindCohort:
		old, now := set(c.Cohorts, name, w.Object), c.Cohorts[name]
		if s.unwoken = s.unwoken || (old != nil && (now == nil || (old.Spec.ParentName != "" && now.Spec.ParentName != old.Spec.ParentName))); now != nil {
			s.wakeCohortSoon(name)
		}
	case cluster.KindLocalQueue:
		if old, now := set(c.LocalQueues, w.Name, w.Object), c.LocalQueues[w.Name]; old != nil && now != nil {
			// A write leaves the past usage in the status.
			c.LocalQueues[w.Name] = &kueue.LocalQueue{ObjectMeta: now.ObjectMeta, Spec: now.Spec, Status: old.Status}
		}
	case cluster.KindResourceFlavor:
		set(c.Flavors, name, w.Object)
		s.measured = false
	case cluster.KindTopology:
		set(c.Topologies, name, w.Object)
		s.measured = false
	case cluster.KindAdmissionCheck:
		set(c.AdmissionChecks, name, w.Object)
	case cluster.KindWorkloadPriorityClass:
		if class, exists := w.Object.(*kueue.WorkloadPriorityClass); exists {
			s.reprioritize(class)
		}
	}
	for _, t := range s.trees {
		for _, q := range t.queues {
			if refersTo(c, q.Object, w) {
				s.wakeSoon(q.Object.Name)
			}
		}
	}
}

// refersTo says whether a write is to a flavor, Topology or admission check of a ClusterQueue.
func refersTo(c *cluster.Catalog, queue *kueue.ClusterQueue, w Write) bool {
	switch w.Kind {
	case cluster.KindAdmissionCheck:
		return slices.ContainsFunc(admissible.Checks(queue), func(rule kueue.AdmissionCheckStrategyRule) bool { return string(rule.Name) == w.Name.Name })
	case cluster.KindResourceFlavor:
		return slices.Contains(slices.Collect(flavors.Names(queue)), w.Name.Name)
	case cluster.KindTopology:
		return slices.ContainsFunc(slices.Collect(flavors.Names(queue)), func(flavor string) bool { return flavors.TopologyOf(c, flavor) == w.Name.Name })
	}
	return false
}

// reprioritize passes a class's value on to its Workloads, one by one. One that waits is tried again at once.
func (s *scheduler) reprioritize(class *kueue.WorkloadPriorityClass) {
	for i := range s.jobs {
		j := &s.jobs[i]
		if j.PriorityClass != class.Name || j.Priority == class.Value {
			continue
		}
		s.after(s.pace.Update, func() {
			waited := j.state == queued || j.state == parked
			if waited {
				s.dequeue(j)
			}
			if s.edit(j, func(w *cluster.Workload) { w.Priority = class.Value }); waited {
				s.enqueue(j)
			} else if j.Admission != nil && j.queue != nil {
				s.wakeSoon(j.queue.Object.Name)
			}
		})
	}
}

// stopJobs evicts the jobs that the catalog does not let run, whatever their quota.
func (s *scheduler) stopJobs(before *cluster.Catalog) {
	for i := range s.jobs {
		j := &s.jobs[i]
		switch rejected := admissible.RejectedByMultiKueue(before, s.catalog, j.Workload); {
		case j.state == holding && rejected:
			s.evict(j, Eviction{Stop: admissible.ByMultiKueue})
		case j.state == holding:
			if stop := admissible.StopOf(s.catalog, j.Workload); stop != admissible.NotStopped {
				s.evict(j, Eviction{Stop: stop})
			}
		case rejected && j.state <= parked:
			if j.state != outside {
				s.dequeue(j)
			}
			j.state = gone
		}
	}
}

// restart is a new Kueue process. It remembers nothing, so it tries every job. Those that run keep what they were charged.
func (s *scheduler) restart(after *cluster.Catalog) {
	s.catalog = own(s.catalog)
	s.catalog.Controllers, s.catalog.Settings = after.Controllers, after.Settings
	s.requests, s.measured = requests.NewCache(s.catalog), false
	for i := range s.jobs {
		s.jobs[i].sticky, s.jobs[i].progress, s.jobs[i].charge = false, nil, nil
	}
	s.configure()
	for _, q := range s.queues {
		q.byUsage = order.ByUsage(q.Object) && order.TracksUsage(s.catalog.Settings)
		s.wake(q)
	}
}

package engine

import (
	"hash/maphash"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/placement"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// namespace is the diagnosis of one namespace, as far as it does not depend on quota.
type namespace struct {
	revision uint64
	clock    diagnose.Clock
	// groups holds the jobs whose causes are known, and buckets the Workloads of each ClusterQueue.
	groups  []*diagnose.Group
	buckets map[string]*bucket
	// notReady holds, under blockAdmission, the quota holders whose pods are not ready.
	notReady bucket
	// placedHash is a hash of the quota holders that have a topology assignment.
	placedHash uint64
	readsNodes bool
}

// bucket is the Workloads that one namespace has in one ClusterQueue.
type bucket struct {
	pending  []*equivalenceClass
	holders  []diagnose.Member
	admitted int
	// A hash is the same for the same records in any order.
	pendingHash, holdersHash uint64
}

var hashSeed = maphash.MakeSeed()

// hashOf relies on records being replaced, never changed, so that a pointer stands for a content. Only the
// number of a Workload's own causes changes with time.
func hashOf(member *diagnose.Member, ownCauses int) uint64 {
	var job uint64
	if member.Job != &member.Workload.Owner {
		job = maphash.Comparable(hashSeed, *member.Job) // That of a Deployment may be made anew in each run.
	}
	return maphash.Comparable(hashSeed, struct {
		workload  *cluster.Workload
		job       uint64
		ownCauses int
	}{member.Workload, job, ownCauses})
}

// hashOfPending adds what a pending Workload's causes and fixes take from its job, and from the job's other replicas.
func hashOfPending(member *diagnose.Member, ownCauses int, replicas uint64) uint64 {
	if member.Status == nil && replicas == 0 {
		return hashOf(member, ownCauses)
	}
	return maphash.Comparable(hashSeed, struct {
		workload, replicas uint64
		status             *jobkind.Status
	}{hashOf(member, ownCauses), replicas, member.Status})
}

// replicaHashes keeps the hash of each Replicas, which are made anew in each run.
type replicaHashes map[*diagnose.Replicas]uint64

func (known replicaHashes) of(replicas *diagnose.Replicas) uint64 {
	if replicas == nil || known[replicas] != 0 {
		return known[replicas]
	}
	sum := maphash.Comparable(hashSeed, replicas.Stalled)
	for _, holder := range slices.Concat(replicas.Holders, replicas.Old) {
		sum += maphash.Comparable(hashSeed, holder)
	}
	known[replicas] = sum
	return sum
}

func (b *bucket) addHolder(member diagnose.Member) {
	b.holders = append(b.holders, member)
	b.holdersHash += hashOf(&member, 0)
}

func (ns *namespace) bucket(clusterQueue string) *bucket {
	if ns.buckets[clusterQueue] == nil {
		ns.buckets[clusterQueue] = &bucket{}
	}
	return ns.buckets[clusterQueue]
}

func (w *worker) diagnoseNamespace(c *cluster.Catalog, work *cluster.Work, now time.Time) *namespace {
	ns := &namespace{revision: work.Revision, clock: diagnose.Clock{Now: now}, buckets: map[string]*bucket{}, readsNodes: work.DependsOnNodes()}
	defer w.groups.empty()
	conclude := func(member diagnose.Member, clusterQueue string, causes []diagnose.Cause) {
		if len(causes) > 0 {
			if member.Class = diagnose.ClassOf(causes); member.Workload != nil {
				member.Class.Lead().Setback = diagnose.SetbackOf(&member, member.Class.Lead().Kind)
			}
			ns.groups = w.group(ns.groups, clusterQueue, member.Class, member)
		}
	}
	pods, routes := diagnose.IndexPods(work), map[string]*bucket{}
	replicas, hashes := diagnose.ReplicasIn(work, pods, &ns.clock), replicaHashes{}
	for _, workload := range work.Workloads {
		if workload.Finished {
			conclude(diagnose.MemberOf(workload), "", diagnose.Abandoned(workload, work))
			continue
		}
		member := diagnose.MemberIn(work, workload)
		causes := pods.Refused(&member, &ns.clock)
		if admission := workload.Admission; admission != nil {
			if ns.addHolder(c, member); causes == nil {
				causes = diagnose.HolderCauses(c, &member, pods, &ns.clock)
			}
			if len(causes) > 0 && causes[0].Pods != nil {
				causes[0].Replicas = replicas[workload]
			}
			member.Since = pods.WaitsSince(&member, causes)
			conclude(member, admission.ClusterQueue, causes)
			continue
		}
		if causes != nil {
			clusterQueue, _ := diagnose.Route(c, workload)
			conclude(member, clusterQueue, causes)
			continue
		}
		own, into := diagnose.OwnCauses(workload, &ns.clock), routes[workload.LocalQueue]
		if into == nil {
			clusterQueue, broken := diagnose.Route(c, workload)
			if broken != nil {
				conclude(member, "", append(own, broken...))
				continue
			}
			into = ns.bucket(clusterQueue)
			routes[workload.LocalQueue] = into
		}
		into.pendingHash += hashOfPending(&member, len(own), hashes.of(replicas[workload]))
		w.classifier.add(into, classKeyOf(c, &member, replicas[workload]), member, own)
	}
	w.classifier.finish()
	for member, causes := range pods.JobsWithoutWorkload(c, &ns.clock) {
		conclude(member, "", causes)
	}
	return ns
}

func (ns *namespace) addHolder(c *cluster.Catalog, member diagnose.Member) {
	workload := member.Workload
	into := ns.bucket(workload.Admission.ClusterQueue)
	into.addHolder(member)
	if workload.Admitted && !workload.Inactive && workload.Eviction() == nil {
		into.admitted++
	}
	if workload.Admission.IsPlaced() {
		ns.placedHash += hashOf(&member, 0)
	}
	if admissible.BlocksAdmission(c, workload) {
		ns.notReady.addHolder(member)
	}
}

// equivalenceClass is a set of pending Workloads that Kueue treats the same.
type equivalenceClass struct {
	// own is set for a Workload whose own state sets it apart. It is then the only member.
	own []diagnose.Cause
	ofJob
	// members have no Class.
	members []diagnose.Member
	size    int
}

// classKey also has what the job adds to the causes of a Workload, and what decides which patches it accepts.
type classKey struct {
	order.EquivalenceKey
	kind                    string
	takesLabel, isSuspended bool
	ofJob
}

// ofJob is zero for most jobs.
type ofJob struct {
	setback  diagnose.Setback
	replicas *diagnose.Replicas
}

func classKeyOf(c *cluster.Catalog, member *diagnose.Member, replicas *diagnose.Replicas) classKey {
	key := classKey{EquivalenceKey: order.KeyOf(c.Settings, member.Workload), kind: member.Job.Kind, ofJob: ofJob{diagnose.SetbackOf(member, nil), replicas}}
	if status := member.Status; status != nil {
		key.takesLabel, key.isSuspended = status.Patches.QueueLabel, status.Suspended
	}
	return key
}

// classifier sorts the pending Workloads of one namespace after another into equivalence classes.
type classifier struct {
	byKey scratch[classKey, *equivalenceClass]
	added []classified
}

type classified struct {
	member diagnose.Member
	class  *equivalenceClass
}

func (c *classifier) add(into *bucket, key classKey, member diagnose.Member, own []diagnose.Cause) {
	class := c.byKey.entries[key]
	if class == nil || len(own) > 0 {
		class = &equivalenceClass{own: own, ofJob: key.ofJob}
		into.pending = append(into.pending, class)
		if len(own) == 0 {
			c.byKey.entries[key] = class
		}
	}
	class.size++
	c.added = append(c.added, classified{member, class})
}

// finish gives all classes their members, out of one allocation, and makes ready for the next namespace.
func (c *classifier) finish() {
	room := make([]diagnose.Member, len(c.added))
	for _, added := range c.added {
		class := added.class
		if class.members == nil {
			class.members, room = room[:0:class.size], room[class.size:]
		}
		class.members = append(class.members, added.member)
	}
	clear(c.added)
	c.added = c.added[:0]
	c.byKey.empty()
}

// queuedWork is the buckets of all namespaces, by ClusterQueue.
type queuedWork struct {
	buckets    map[string][]*bucket
	notReady   bucket
	placedHash uint64
	room       func() *topology.Room
	ways       *placement.KnownWays
}

// hash changes when any Workload that matters to the tree does.
func (w *queuedWork) hash(t *tree) uint64 {
	sum := w.notReady.holdersHash
	if t.hasTopology {
		sum += w.placedHash // Trees share nodes.
	}
	for _, name := range t.queueNames {
		for _, b := range w.buckets[name] {
			sum += b.pendingHash + b.holdersHash
		}
	}
	return sum
}

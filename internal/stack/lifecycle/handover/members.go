package handover

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// member is a ClusterQueue or a Cohort.
type member struct {
	ref     queues.Ref
	isQueue bool
	// object is the declared one if there is one, and else the live one.
	object             queues.Object
	declared, retiring bool
	exists             bool
	parent, liveParent string
	// root and liveRoot name the member's tree as declared, and as it is.
	root, liveRoot queues.Ref
	// origin is the name that the member had before any rename.
	origin queues.Ref
	// regrouping says that the member's tree is being renamed, and paused that its quota has been cut to its usage for that.
	regrouping, paused bool
	// localQueues are those through which the member's jobs come.
	localQueues sets.Set[cluster.Name]
	namespaces  sets.Set[string]

	shares []*share
	byKey  map[cluster.Key]*share
}

// share is one member's quota of one resource in one flavor.
type share struct {
	member *member
	key    cluster.Key
	// declared is the quota with nothing withheld, and full its nominalQuota.
	declared kueue.ResourceQuota
	full     cluster.Amount
	// live is the nominalQuota that Kueue has, and before the one that it had when the handover began.
	live, before  cluster.Amount
	liveBorrowing *cluster.Amount
	// dropped says that the member's spec is to lack the share, and added that its live spec does.
	dropped, added bool
	recorded       bool

	// used is what jobs hold. waiting is what all waiting jobs request, and largest what the largest of them does.
	used, waiting, largest cluster.Amount

	takesPart, finished bool
	// lineage is the part of the share's pool that belongs to the names of its member.
	lineage *pool
	// target is the nominalQuota that the share is due, and grant as much of that as is safe now.
	target, grant cluster.Amount
	// borrowed is how much of the borrowingLimit the predecessor's jobs still use.
	borrowed cluster.Amount
	heldBy   []string
}

// members holds every ClusterQueue and Cohort that exists or is declared.
type members struct {
	byRef map[queues.Ref]*member
	// own are the declared ones, then the retiring ones.
	own []*member
}

func membersOf(in Input) *members {
	all := &members{byRef: map[queues.Ref]*member{}}
	for _, object := range slices.Concat(in.Declared, in.Retiring) {
		if parentIn(object) != nil {
			all.own = append(all.own, all.open(object))
		}
	}
	for _, object := range in.Declared {
		if m := all.byRef[queues.RefOf(object)]; m != nil {
			m.declare()
		}
	}
	for _, live := range in.State.ClusterQueues {
		all.open(live).observe(live)
	}
	for _, live := range in.State.Cohorts {
		all.open(live).observe(live)
	}
	for _, m := range all.own {
		m.retiring = !m.declared
	}
	all.findTrees()
	return all
}

func (all *members) open(object queues.Object) *member {
	ref := queues.RefOf(object)
	if all.byRef[ref] == nil {
		all.byRef[ref] = &member{
			ref: ref, origin: ref, isQueue: ref.Kind == string(cluster.KindClusterQueue), object: object, parent: string(*parentIn(object)), byKey: map[cluster.Key]*share{},
		}
	}
	return all.byRef[ref]
}

// share returns a dropped one for a key that the member does not have.
func (m *member) share(key cluster.Key) *share {
	if m.byKey[key] == nil {
		m.byKey[key] = &share{member: m, key: key, dropped: true, added: true}
		m.shares = append(m.shares, m.byKey[key])
	}
	return m.byKey[key]
}

func (s *share) declare(declared *kueue.ResourceQuota) {
	s.declared, s.full, s.dropped = *declared, quota.LimitsOf(declared).Nominal, false
}

func (m *member) declare() {
	m.declared = true
	for key, entry := range quotasIn(m.object) {
		m.share(key).declare(entry)
	}
}

func (m *member) observe(live queues.Object) {
	m.exists, m.liveParent = true, string(*parentIn(live))
	for key, entry := range quotasIn(live) {
		s, limits := m.share(key), quota.LimitsOf(entry)
		s.live, s.before, s.liveBorrowing, s.added = limits.Nominal, limits.Nominal, limits.Borrowing, false
		if !m.declared {
			s.declare(entry)
		}
	}
	record := quota.HandoverOf(live)
	m.paused, m.origin.Name = record.Paused, cmp.Or(record.Origin, m.ref.Name)
	for _, full := range record.Quotas {
		if s := m.byKey[full.Key()]; s != nil && !s.added {
			s.recorded, s.before = true, cluster.AmountOf(full.Name, full.Before)
			if !m.declared {
				s.declare(&full.ResourceQuota)
			}
		}
	}
}

// findTrees takes a tree to be renamed if the stack no longer names its root, and its members go to another.
func (all *members) findTrees() {
	named := sets.New[queues.Ref]()
	for _, m := range all.byRef {
		m.root = all.rootOf(m, func(m *member) string { return m.parent })
		m.liveRoot = all.rootOf(m, func(m *member) string { return m.liveParent })
		if m.declared {
			named.Insert(m.ref, cohortRef(m.parent))
		}
	}
	renamed := sets.New[queues.Ref]()
	for _, m := range all.own {
		if m.parent != "" && m.liveParent != "" && m.root != m.liveRoot && !named.Has(m.liveRoot) {
			renamed.Insert(m.liveRoot)
		}
	}
	for _, m := range all.own {
		m.regrouping = m.exists && renamed.Has(m.liveRoot)
	}
}

// rootOf gives up on a cycle, in which Kueue admits nothing.
func (all *members) rootOf(m *member, parentOf func(*member) string) queues.Ref {
	root := m.ref
	for steps := len(all.byRef); m != nil && parentOf(m) != "" && steps > 0; steps-- {
		root = cohortRef(parentOf(m))
		m = all.byRef[root]
	}
	return root
}

// mayTakePart is false for every member of a stack that is at rest, which spares it a look at the Workloads.
func (m *member) mayTakePart() bool {
	return m.regrouping || m.paused || slices.ContainsFunc(m.shares, func(s *share) bool { return s.recorded || s.grows() })
}

func (s *share) grows() bool { return s.member.declared && !s.dropped && (s.added || s.full > s.live) }

// isLeaving says that the stack has removed the share, and that it still matters.
func (s *share) isLeaving() bool {
	return (s.member.retiring || (s.member.declared && s.dropped)) && (s.live > 0 || s.used > 0 || (s.recorded && !s.dropped))
}

func (s *share) borrowingLimit() cluster.Amount {
	if limit := quota.LimitsOf(&s.declared).Borrowing; limit != nil {
		return max(0, limit.Minus(s.borrowed))
	}
	return cluster.Unlimited
}

func (s *share) raisesBorrowingLimit() bool {
	return s.liveBorrowing != nil && !s.member.regrouping && s.borrowingLimit() > *s.liveBorrowing
}

var cohortKind = cluster.KindCohort.Reference("", "")

func cohortRef(name string) queues.Ref {
	ref := cohortKind
	ref.Name = name
	return ref
}

// parentIn points into an object's spec. It is nil for one that is neither a ClusterQueue nor a Cohort.
func parentIn(object queues.Object) *kueue.CohortReference {
	switch object := object.(type) {
	case *kueue.ClusterQueue:
		return &object.Spec.CohortName
	case *kueue.Cohort:
		return &object.Spec.ParentName
	}
	return nil
}

func quotasIn(object queues.Object) iter.Seq2[cluster.Key, *kueue.ResourceQuota] {
	return func(yield func(cluster.Key, *kueue.ResourceQuota) bool) {
		for _, group := range queues.ResourceGroupsOf(object) {
			for _, flavor := range group.Flavors {
				for i := range flavor.Resources {
					if !yield(cluster.Key{Flavor: string(flavor.Name), Resource: flavor.Resources[i].Name}, &flavor.Resources[i]) {
						return
					}
				}
			}
		}
	}
}

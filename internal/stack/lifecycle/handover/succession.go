package handover

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// findOrigins takes each new queue for the next name of the nearest retiring one that has no successor yet.
// The record keeps that guess, since the evidence for it goes with the old jobs.
func (all *members) findOrigins() {
	succeeded := sets.New[queues.Ref]()
	for _, m := range all.own {
		if m.declared && m.exists {
			succeeded.Insert(m.origin)
		}
	}
	unclaimed := slices.DeleteFunc(slices.Clone(all.own), func(old *member) bool { return !old.retiring || succeeded.Has(old.origin) })
	for _, m := range all.own {
		if m.exists || len(unclaimed) == 0 {
			continue
		}
		nearest := slices.MinFunc(unclaimed, func(a, b *member) int {
			return cmp.Or(cmp.Compare(a.distanceTo(m), b.distanceTo(m)), cmp.Compare(commonPrefix(b.ref.Name, m.ref.Name), commonPrefix(a.ref.Name, m.ref.Name)))
		})
		if nearest.distanceTo(m) <= sameNamespace {
			m.origin = nearest.origin
		}
	}
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// The ways in which one member can succeed another, the likeliest first.
const (
	sameMember = iota
	sameLocalQueue
	sameNamespace
	sameKindAndTree
	sameTree
	unrelated
)

func (m *member) distanceTo(other *member) int {
	switch {
	case m == other:
		return sameMember
	case overlap(m.localQueues, other.localQueues):
		return sameLocalQueue
	case overlap(m.namespaces, other.namespaces):
		return sameNamespace
	case m.isQueue == other.isQueue && (m.root == other.root || !m.isQueue):
		return sameKindAndTree
	case m.root == other.root:
		return sameTree
	}
	return unrelated
}

// bySuccession puts a share of the same flavor first among those at one distance.
func (s *share) bySuccession(a, b *share) int {
	rank := func(other *share) int {
		if other.key == s.key {
			return 2 * s.member.distanceTo(other.member)
		}
		return 2*s.member.distanceTo(other.member) + 1
	}
	return cmp.Compare(rank(a), rank(b))
}

func overlap[T comparable](a, b sets.Set[T]) bool {
	for item := range a {
		if b.Has(item) {
			return true
		}
	}
	return false
}

package quota

import (
	"cmp"
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Share is a node's dominant resource share: of the resource that it borrows the most of, the part that it borrows.
// Flavors are added up. A node that borrows nothing, or has no parent, has a share of zero.
type Share struct {
	Resource corev1.ResourceName
	// Borrowed is the usage above the node's own quota, and Lendable all that its parent could get.
	Borrowed, Lendable cluster.Amount
	Weight             float64
	// Borrows can be true of a share of zero, where the parent has nothing to lend.
	Borrows bool

	// ratio is in thousandths, and is computed as Kueue computes it so that ties are the same.
	ratio float64
}

// Weighted returns the share in thousandths over the weight, as in Kueue's status. A weight of zero makes it infinite.
func (s Share) Weighted() float64 {
	switch {
	case s.ratio == 0:
		return 0
	case s.Weight == 0:
		return math.Inf(1)
	}
	return s.ratio / s.Weight
}

// Compare puts the lower share first. Two that are infinite go by what they borrow.
func (s Share) Compare(other Share) int {
	a, b := s.Weighted(), other.Weighted()
	if math.IsInf(a, 1) && math.IsInf(b, 1) {
		a, b = s.ratio, other.ratio
	}
	return cmp.Compare(a, b)
}

// Share returns the node's share with the usage that it has.
func (n *Node) Share() Share {
	share := Share{Weight: n.Layout.Weight}
	if n.Parent == nil {
		return share
	}
	for _, pool := range n.pools() {
		var borrowed cluster.Amount
		for _, account := range pool.accounts {
			borrowed = borrowed.Plus(max(0, account.usage.Minus(account.subtree)))
		}
		if share.Borrows = share.Borrows || borrowed > 0; borrowed == 0 || pool.lendable == 0 {
			continue
		}
		if ratio := float64(borrowed) * 1000 / float64(pool.lendable); ratio > share.ratio || (ratio == share.ratio && pool.resource < share.Resource) {
			share.Resource, share.Borrowed, share.Lendable, share.ratio = pool.resource, borrowed, pool.lendable, ratio
		}
	}
	return share
}

// BorrowsForShare says whether the key adds to the node's share. Usage of a flavor that has left the spec does not.
func (n *Node) BorrowsForShare(key cluster.Key) bool {
	return n.Parent != nil && n.account(key).declared && n.Borrowed(key) > 0
}

// pool is one resource at one node, in all flavors.
type pool struct {
	resource corev1.ResourceName
	accounts []*account
	lendable cluster.Amount
}

// pools are worked out on first use, since most trees are never asked for a share.
func (n *Node) pools() []pool {
	n.pooled.Do(func() {
		byResource := map[corev1.ResourceName]pool{}
		for _, key := range n.Tree.Root.Keys() {
			p := byResource[key.Resource]
			p.resource, p.lendable = key.Resource, p.lendable.Plus(n.Parent.Grantable(key))
			if account := n.account(key); account.declared {
				p.accounts = append(p.accounts, account)
			}
			byResource[key.Resource] = p
		}
		for _, p := range byResource {
			n.byResource = append(n.byResource, p)
		}
	})
	return n.byResource
}

// Branches returns, for two ClusterQueues of one tree, the nodes whose shares Kueue compares: the two children of
// their lowest common cohort.
func Branches(a, b *Node) (*Node, *Node) {
	for ; a.Parent != nil; a = a.Parent {
		for other := b; other.Parent != nil; other = other.Parent {
			if other.Parent == a.Parent {
				return a, other
			}
		}
	}
	return a, b
}

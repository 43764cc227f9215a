package quota

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Tree is a Layout with usage.
type Tree struct {
	Root   *Node
	queues map[string]*Node
	// limited says which limits are set anywhere in the tree.
	limited struct{ borrowing, lending bool }
}

// Node is a ClusterQueue or a cohort in a Tree.
type Node struct {
	Tree     *Tree
	Layout   *Layout
	Parent   *Node
	Children []*Node
	// Inactive marks a ClusterQueue that the scheduler leaves out. Its quota and its usage still count.
	Inactive bool

	// accounts is in no order. byKey is nil unless there are more than fewKeys.
	accounts   []*account
	byKey      map[cluster.Key]*account
	pooled     sync.Once
	byResource []pool
	// height is the number of levels below the node.
	height int
	// full is the same node with nothing withheld, and nil unless its tree has a handover.
	full *Node
}

// Edit changes what a node declares for a key.
type Edit func(node *Layout, key cluster.Key, declared Limits) Limits

// NewTree returns the layout's tree with nothing in use.
func NewTree(layout *Layout) *Tree { return build(layout, nil) }

// Edited returns a tree with the same usage and edited limits. A nil edit gives a copy.
func (t *Tree) Edited(edit Edit) *Tree {
	edited := build(t.Root.Layout, edit)
	for name, queue := range t.queues {
		for _, account := range queue.accounts {
			edited.queues[name].Charge(cluster.Usage{Key: account.key, Amount: account.usage})
		}
	}
	return edited
}

func build(layout *Layout, edit Edit) *Tree {
	tree := &Tree{queues: map[string]*Node{}}
	tree.Root = tree.grow(layout, nil, edit)
	tree.addFullQuotas(edit)
	return tree
}

func (t *Tree) grow(layout *Layout, parent *Node, edit Edit) *Node {
	node := &Node{Tree: t, Layout: layout, Parent: parent, accounts: make([]*account, 0, len(layout.limits))}
	for key, limits := range layout.limits {
		if edit != nil {
			limits = edit(layout, key, limits)
		}
		*node.open(key) = account{key: key, Limits: limits, subtree: limits.Nominal, declared: true}
		t.limited.borrowing = t.limited.borrowing || limits.Borrowing != nil
		t.limited.lending = t.limited.lending || limits.Lending != nil
	}
	for _, childLayout := range layout.Children {
		child := t.grow(childLayout, node, edit)
		node.Children = append(node.Children, child)
		node.height = max(node.height, child.height+1)
		for _, lender := range child.accounts {
			shared := node.open(lender.key)
			shared.subtree, shared.declared = shared.subtree.Plus(lender.subtree.Minus(lender.kept())), true
		}
	}
	if layout.IsQueue {
		t.queues[layout.Name] = node
	}
	return node
}

// Queue returns the named ClusterQueue, or nil.
func (t *Tree) Queue(name string) *Node { return t.queues[name] }

// Deactivate marks a ClusterQueue as Inactive. It then adds no level to the cohorts above it.
func (n *Node) Deactivate() {
	n.Inactive = true
	for cohort := n.Parent; cohort != nil; cohort = cohort.Parent {
		cohort.height = 0
		for _, child := range cohort.Children {
			if !child.Inactive {
				cohort.height = max(cohort.height, child.height+1)
			}
		}
	}
}

// Nodes yields every node, parents first.
func (t *Tree) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { t.Root.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Children, func(child *Node) bool { return !child.walk(yield) })
}

// Charge adds usage to a ClusterQueue. A negative amount releases it.
func (n *Node) Charge(usage cluster.Usage) {
	change := usage.Amount
	for node := n; node != nil && change != 0; node = node.Parent {
		account := node.open(usage.Key)
		before := account.usageInParent()
		account.usage = account.usage.Plus(change)
		change = account.usageInParent().Minus(before)
	}
}

// Take charges several amounts to a ClusterQueue.
func (n *Node) Take(usages []cluster.Usage) {
	for _, usage := range usages {
		n.Charge(usage)
	}
}

// Return undoes Take.
func (n *Node) Return(usages []cluster.Usage) {
	for _, usage := range usages {
		n.Charge(cluster.Usage{Key: usage.Key, Amount: -usage.Amount})
	}
}

// HasRoom says whether all the amounts are available.
func (n *Node) HasRoom(usages []cluster.Usage) bool {
	return !slices.ContainsFunc(usages, func(usage cluster.Usage) bool { return usage.Amount > n.Available(usage.Key) })
}

// Add charges what a Workload holds to its ClusterQueue.
func (t *Tree) Add(admission *cluster.Admission) {
	node := t.queues[admission.ClusterQueue]
	for usage := range admission.Usage {
		node.Charge(usage)
	}
}

// Remove undoes Add.
func (t *Tree) Remove(admission *cluster.Admission) {
	node := t.queues[admission.ClusterQueue]
	for usage := range admission.Usage {
		node.Charge(cluster.Usage{Key: usage.Key, Amount: -usage.Amount})
	}
}

// ChargeFromStatus charges what a ClusterQueue's status reports, if not all its holders were read. It says whether it did.
func (n *Node) ChargeFromStatus(c *cluster.Catalog) bool {
	if !c.Partial || c.HoldersRead.Has(n.Layout.Name) {
		return false
	}
	for _, flavor := range c.ClusterQueues[n.Layout.Name].Status.FlavorsReservation {
		for _, used := range flavor.Resources {
			n.Charge(cluster.Usage{Key: cluster.Key{Flavor: string(flavor.Name), Resource: used.Name}, Amount: cluster.AmountOf(used.Name, used.Total)})
		}
	}
	return true
}

// Keys returns, in order, the keys that the node or anything below it declares or uses.
func (n *Node) Keys() []cluster.Key {
	keys := make([]cluster.Key, len(n.accounts))
	for i, account := range n.accounts {
		keys[i] = account.key
	}
	slices.SortFunc(keys, cluster.Key.Compare)
	return keys
}

// Limits returns what the node itself declares.
func (n *Node) Limits(key cluster.Key) Limits { return n.account(key).Limits }

// Total returns the node's own quota plus all that its children lend.
func (n *Node) Total(key cluster.Key) cluster.Amount { return n.account(key).subtree }

// Used returns how much of Total is in use, borrowed quota included.
func (n *Node) Used(key cluster.Key) cluster.Amount { return n.account(key).usage }

// Borrowed returns the usage above Total.
func (n *Node) Borrowed(key cluster.Key) cluster.Amount {
	account := n.account(key)
	return max(0, account.usage.Minus(account.subtree))
}

// Unused returns what the node could get without borrowing, if others had not borrowed from it.
func (n *Node) Unused(key cluster.Key) cluster.Amount { return max(0, n.Total(key).Minus(n.Used(key))) }

// WouldBorrow says whether more usage would take the node above Total.
func (n *Node) WouldBorrow(usage cluster.Usage) bool { return usage.Amount > n.Unused(usage.Key) }

// Lent returns the unused quota of the node that it cannot get now, because others have borrowed it.
func (n *Node) Lent(key cluster.Key) cluster.Amount {
	return max(0, n.Unused(key).Minus(n.Available(key)))
}

// Available returns what a job could get now, without preemption.
func (n *Node) Available(key cluster.Key) cluster.Amount { return max(0, n.Balance(key)) }

// Balance is Available before it is cut off at zero: it is negative where more is in use than there is.
func (n *Node) Balance(key cluster.Key) cluster.Amount {
	account := n.account(key)
	if n.Parent == nil {
		return account.subtree.Minus(account.usage)
	}
	fromParent := n.Parent.Balance(key)
	if account.Borrowing != nil {
		lent := account.subtree.Minus(account.kept())
		fromParent = min(fromParent, lent.Minus(account.usageInParent()).Plus(*account.Borrowing))
	}
	return max(0, account.kept().Minus(account.usage)).Plus(fromParent)
}

// Lender returns the lowest of the node and the cohorts above it whose own quota has room for all the amounts, or nil.
func (n *Node) Lender(usages ...cluster.Usage) *Node {
	lender := n
	for lender != nil && slices.ContainsFunc(usages, func(usage cluster.Usage) bool {
		for below := n; below != lender; below = below.Parent {
			account := below.account(usage.Key)
			usage.Amount = max(0, usage.Amount.Minus(max(0, account.kept().Minus(account.usage))))
		}
		return lender.Used(usage.Key).Plus(usage.Amount) > lender.Total(usage.Key)
	}) {
		lender = lender.Parent
	}
	return lender
}

// BorrowHeight says how far up the tree the node must go for an amount: 0 if it need not borrow.
func (n *Node) BorrowHeight(usage cluster.Usage) int {
	return cmp.Or(n.Lender(usage), n.Tree.Root).height
}

// Potential returns what a job could get if nothing else ran, and so if no quota were withheld for a handover.
func (n *Node) Potential(key cluster.Key) cluster.Amount { return cmp.Or(n.full, n).Grantable(key) }

// Grantable is Potential by the limits that Kueue has now.
func (n *Node) Grantable(key cluster.Key) cluster.Amount {
	account := n.account(key)
	if n.Parent == nil {
		return account.subtree
	}
	most := account.kept().Plus(n.Parent.Grantable(key))
	if account.Borrowing != nil {
		most = min(most, account.subtree.Plus(*account.Borrowing))
	}
	return most
}

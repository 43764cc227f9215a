package quota

import "github.com/kueuestack/kueuestack/internal/cluster"

// account is one key at one node.
type account struct {
	key cluster.Key
	Limits
	// subtree is the node's own quota and all that its children lend.
	subtree cluster.Amount
	// usage is, for a cohort, what its children use beyond the quota that they keep.
	usage cluster.Amount
	// declared is false for a key that is in use, but in no spec of the subtree.
	declared bool
}

// kept is the quota that a lendingLimit holds back from the parent.
func (a *account) kept() cluster.Amount {
	if a.Lending == nil {
		return 0
	}
	return max(0, a.subtree.Minus(*a.Lending))
}

func (a *account) usageInParent() cluster.Amount { return max(0, a.usage.Minus(a.kept())) }

// fewKeys is how many keys are quicker to go through than one is to hash. Most nodes have no more.
const fewKeys = 12

var noAccount account

// account returns noAccount, which must not be changed, for a key that the node does not have.
func (n *Node) account(key cluster.Key) *account {
	if n.byKey != nil {
		if found := n.byKey[key]; found != nil {
			return found
		}
		return &noAccount
	}
	for _, a := range n.accounts {
		if a.key.Resource == key.Resource && a.key.Flavor == key.Flavor {
			return a
		}
	}
	return &noAccount
}

func (n *Node) open(key cluster.Key) *account {
	if found := n.account(key); found != &noAccount {
		return found
	}
	opened := &account{key: key}
	n.accounts = append(n.accounts, opened)
	if len(n.accounts) > fewKeys {
		if n.byKey == nil {
			n.byKey = map[cluster.Key]*account{}
		}
		for _, a := range n.accounts[len(n.byKey):] {
			n.byKey[a.key] = a
		}
	}
	return opened
}

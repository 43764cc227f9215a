package quota

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/text/quantity"
)

// HandoverAnnotation holds a Handover, as JSON.
const HandoverAnnotation = "kueuestack.io/handover"

// Handover is the record on a ClusterQueue or Cohort that gives up or takes over quota. Its spec has what Kueue may
// grant now, and the record has the full amounts. It is all that the operator needs to go on after a restart.
type Handover struct {
	// Retiring says that the object has left its stack.
	Retiring bool `json:"retiring,omitempty"`
	// Paused says that the object has no quota to spare, so that its cohort can be renamed.
	Paused bool `json:"paused,omitempty"`
	// Origin is the first name of a ClusterQueue that is taken to have been renamed.
	Origin string      `json:"origin,omitempty"`
	Quotas []FullQuota `json:"quotas,omitempty"`
}

// FullQuota is the quota of one resource of one flavor, with nothing withheld.
type FullQuota struct {
	Flavor string `json:"flavor"`
	kueue.ResourceQuota
	// Before is the nominalQuota that the object had when the handover began.
	Before resource.Quantity `json:"before"`
}

// Key returns what the quota is for.
func (q *FullQuota) Key() cluster.Key { return cluster.Key{Flavor: q.Flavor, Resource: q.Name} }

// HandoverOf returns the zero Handover for an object that has no readable record.
func HandoverOf(object metav1.Object) Handover {
	var handover Handover
	data := []byte(object.GetAnnotations()[HandoverAnnotation])
	if len(data) == 0 || quantity.Guard(data, &handover, func() error { return json.Unmarshal(data, &handover) }) != nil {
		return Handover{}
	}
	return handover
}

// LimitsOf converts one resource's quota.
func LimitsOf(declared *kueue.ResourceQuota) Limits {
	return Limits{
		Nominal:   cluster.AmountOf(declared.Name, declared.NominalQuota),
		Borrowing: optionalAmount(declared.Name, declared.BorrowingLimit),
		Lending:   optionalAmount(declared.Name, declared.LendingLimit),
	}
}

func optionalAmount(name corev1.ResourceName, amount *resource.Quantity) *cluster.Amount {
	if amount == nil {
		return nil
	}
	return new(cluster.AmountOf(name, *amount))
}

// addFullQuotas gives each node its counterpart in a tree with nothing withheld. A retiring member lends nothing
// there, since its successor has the same quota, unless no queue in the tree is left that could be the successor.
func (t *Tree) addFullQuotas(edit Edit) {
	var handsOver, staying bool
	for node := range t.Nodes() {
		handsOver = handsOver || len(node.Layout.handover.Quotas) > 0
		staying = staying || (node.Layout.IsQueue && !node.Layout.handover.Retiring)
	}
	if !handsOver {
		return
	}
	full := &Tree{queues: map[string]*Node{}}
	full.Root = full.grow(t.Root.Layout, nil, func(node *Layout, key cluster.Key, limits Limits) Limits {
		if at := slices.IndexFunc(node.handover.Quotas, func(q FullQuota) bool { return q.Key() == key }); at >= 0 {
			if limits = LimitsOf(&node.handover.Quotas[at].ResourceQuota); node.handover.Retiring && staying {
				limits.Lending = new(cluster.Amount)
			}
		}
		if edit != nil {
			return edit(node, key, limits)
		}
		return limits
	})
	counterparts := slices.Collect(full.Nodes())
	for i, node := range slices.Collect(t.Nodes()) {
		node.full = counterparts[i]
	}
}

// FullLimits returns what the node itself declares, with nothing withheld.
func (n *Node) FullLimits(key cluster.Key) Limits { return cmp.Or(n.full, n).Limits(key) }

// Withheld returns how much of the node's own quota a handover keeps from Kueue.
func (n *Node) Withheld(key cluster.Key) cluster.Amount {
	return n.FullLimits(key).Nominal.Minus(n.Limits(key).Nominal)
}

package cycle

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Loss is what a drain takes from a job that Kueue has placed on hosts.
type Loss struct {
	Nodes []*cluster.Node
	Pods  int32
	// Unnoticed is set if Kueue takes the job for healthy, and so leaves its pods assigned to those nodes.
	Unnoticed Oversight
}

// Oversight is why Kueue does not react to a drain.
type Oversight int8

// Values of Oversight.
const (
	Noticed Oversight = iota
	// NoReplacement is a Kueue that does not replace a node for its taints.
	NoReplacement
	// ToleratesCordon is a job whose new pods can run on the cordoned nodes.
	ToleratesCordon
	// OtherHostname is a node whose hostname label is not its name. Kueue looks for assignments by the name.
	OtherHostname
)

// Drained holds the nodes that are cordoned and then emptied of their pods, by hostname label.
type Drained map[string][]*cluster.Node

// Drain returns the Drained of some nodes.
func Drain(nodes []*cluster.Node) Drained {
	drained := Drained{}
	for _, node := range nodes {
		drained[node.Hostname()] = append(drained[node.Hostname()], node)
	}
	return drained
}

// LossOf returns what a Workload loses, which is nothing unless it is assigned to one of the hosts.
func (d Drained) LossOf(c *cluster.Catalog, cache *requests.Cache, workload *cluster.Workload) (loss Loss) {
	if workload.Admission == nil {
		return loss
	}
	tolerates := true
	for _, held := range workload.Admission.PodSets {
		if held.Topology == nil || !held.Topology.ByHostname() {
			continue
		}
		before := loss.Pods
		for _, domain := range held.Topology.Domains {
			if nodes := d[domain.Values[0]]; nodes != nil {
				if loss.Pods += domain.Count; !slices.Contains(loss.Nodes, nodes[0]) {
					loss.Nodes = append(loss.Nodes, nodes...)
				}
			}
		}
		tolerates = tolerates && (loss.Pods == before || toleratesCordon(c, cache.Of(c, workload.Namespace, workload.Shape), &held))
	}
	switch {
	case loss.Pods == 0:
	case tolerates:
		loss.Unnoticed = ToleratesCordon
	case !release.ReplacesNodes.In(c) || !release.ReplacesTaintedNodes.In(c):
		loss.Unnoticed = NoReplacement
	case slices.ContainsFunc(loss.Nodes, func(node *cluster.Node) bool { return node.Name != node.Hostname() }):
		loss.Unnoticed = OtherHostname
	}
	return loss
}

var cordonedNode = &cluster.Node{Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}}

func toleratesCordon(c *cluster.Catalog, info *requests.Info, held *cluster.Assignment) bool {
	var ofFlavors []corev1.Toleration
	for _, usage := range held.Usage {
		if flavor := c.Flavors[usage.Flavor]; flavor != nil {
			ofFlavors = append(ofFlavors, flavor.Spec.Tolerations...)
		}
	}
	return slices.ContainsFunc(info.PodSets, func(set requests.PodSet) bool {
		return set.Name == held.Name && topology.NewFilter(&requests.Placement{Tolerations: set.Placement.Tolerations}, ofFlavors...).Taint(cordonedNode) == nil
	})
}

// cordon takes all the nodes out of use at once, before any pod is evicted, as kubectl drain does.
func (s *scheduler) cordon(drained Drained) {
	s.catalog.Nodes = maps.Clone(s.catalog.Nodes)
	s.steps += len(s.catalog.Nodes)
	for _, nodes := range drained {
		for _, node := range nodes {
			if delete(s.catalog.Nodes, node.Name); s.room != nil {
				s.room.Drain(node.Name)
			}
		}
	}
	// A change to a node makes Kueue try the jobs of its flavors again.
	for _, t := range s.trees {
		if at := slices.IndexFunc(t.queues, func(q *queue) bool { return q.UsesTopology() }); at >= 0 {
			s.wakeSoon(t.queues[at].Object.Name)
		}
	}
}

// drain evicts the pods of the nodes. Kueue looks for other nodes for a job that has lost one, and evicts a job that
// has lost more, or for which it finds none.
func (s *scheduler) drain(change Change) {
	s.unplaced = map[string][]func(){}
	for i := range s.jobs {
		j := &s.jobs[i]
		loss := change.Drain.LossOf(s.catalog, s.requests, j.Workload)
		if loss.Pods == 0 || loss.Unnoticed != Noticed || s.room == nil {
			continue
		}
		held, remade := j.Admission, change.Remade[nameOf(j.Workload)]
		s.after(s.pace.Stop, func() {
			replace := func() { s.replace(j, held, loss, remade) }
			if len(loss.Nodes) == 1 && !remade && s.placesNoHolder(held.ClusterQueue) {
				s.unplaced[held.ClusterQueue] = append(s.unplaced[held.ClusterQueue], replace)
			} else {
				replace()
			}
		})
	}
}

func (s *scheduler) replace(j *job, held *cluster.Admission, loss Loss, remade bool) {
	if j.state != holding || j.Admission != held {
		return
	}
	var moved *cluster.Admission
	if len(loss.Nodes) == 1 && j.Owner.Kind != string(cluster.KindPod) {
		moved = s.room.Replace(j.Workload, loss.Nodes[0].Hostname())
	}
	switch {
	case remade:
		// The Workload stands in for that of the new pod, which is the newest of its priority.
		s.edit(j, func(w *cluster.Workload) { w.Created = s.now })
		j.remade = true
		s.evict(j, Eviction{Stop: admissible.ByLostNodes})
	case moved != nil:
		s.edit(j, func(w *cluster.Workload) { w.Admission = moved })
	case len(loss.Nodes) > 1 || release.EvictsUnreplaced.In(s.catalog):
		s.evict(j, Eviction{Stop: admissible.ByLostNodes})
	}
	j.moved = moved
}

func (s *scheduler) placesNoHolder(clusterQueue string) bool {
	q := s.queues[clusterQueue]
	return q != nil && order.HeadComesBeforeHolders(s.catalog.Settings, q.Object) && s.head(q) != nil
}

// placeHolders replaces the nodes that had to wait for a queue's line to empty, if it has.
func (s *scheduler) placeHolders(clusterQueue string) {
	if len(s.unplaced[clusterQueue]) > 0 && !s.placesNoHolder(clusterQueue) {
		for _, replace := range s.unplaced[clusterQueue] {
			s.after(s.pace.Update, replace)
		}
		delete(s.unplaced, clusterQueue)
	}
}

package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Drain is what taking nodes away does to what runs on them.
type Drain struct {
	Nodes []string `json:"nodes"`
	// Jobs holds those that lose pods. They are in no other list of the Plan.
	Jobs []HitJob `json:"jobs"`
	// OutsidePods are evicted too, and are no job of Kueue's. The pods of DaemonSets and static pods stay, and are left out.
	OutsidePods []v1alpha1.ObjectReference `json:"outsidePods"`
}

// HitJob is a job that has pods on drained nodes.
type HitJob struct {
	Job
	Outcome  Recovery `json:"outcome"`
	Nodes    []string `json:"nodes"`
	LostPods int32    `json:"lostPods"`
}

// Recovery is what becomes of a HitJob.
type Recovery string

// Values of Recovery.
const (
	// Moves keeps its quota, and its lost pods start on other nodes.
	Moves Recovery = "Move"
	// Restarts is evicted, and admitted again on other nodes.
	Restarts Recovery = "Restart"
	// MayRestart competes with other jobs for what is left.
	MayRestart Recovery = "MayRestart"
	// Waits runs again once other jobs end.
	Waits Recovery = "Wait"
	// Stranded does not run again until the nodes return.
	Stranded Recovery = "Strand"
	// Stays is left assigned to the drained nodes.
	Stays Recovery = "Stay"
	// Ends is made of pods that nothing is known to make again.
	Ends      Recovery = "End"
	Unchecked Recovery = "Unchecked"
)

// SelectNodes returns, in order, the nodes that any of the selectors gives. Each is the name of a node or a label selector.
func SelectNodes(c *cluster.Catalog, selectors ...string) ([]*cluster.Node, error) {
	var all []*cluster.Node
	for _, selector := range selectors {
		nodes, err := nodesOf(c, selector)
		if err != nil {
			return nil, err
		}
		all = append(all, nodes...)
	}
	slices.SortFunc(all, func(a, b *cluster.Node) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(all), nil
}

func nodesOf(c *cluster.Catalog, selector string) ([]*cluster.Node, error) {
	if node := c.Nodes[strings.TrimPrefix(selector, "node/")]; node != nil {
		return []*cluster.Node{node}, nil
	}
	parsed, err := labels.Parse(selector)
	if err != nil {
		return nil, fmt.Errorf("--drain takes the name of a node or a label selector: %w", err)
	}
	if parsed.Empty() {
		return nil, errors.New("--drain needs the name of a node or a label selector")
	}
	nodes := slices.DeleteFunc(slices.Collect(maps.Values(c.Nodes)), func(node *cluster.Node) bool { return !parsed.Matches(labels.Set(node.Labels)) })
	if len(nodes) == 0 {
		return nil, fmt.Errorf("no node has the name or the labels %q: 'kubectl get nodes --show-labels' lists them. To name several nodes, repeat --drain", selector)
	}
	return nodes, nil
}

// hit is a job with what it loses. If Kueue has placed it on hosts, it has a Loss. Otherwise it has pods.
type hit struct {
	*cluster.Workload
	cycle.Loss
	pods []lostPod
	fate cycle.Fate
}

type lostPod struct {
	*cluster.BoundPod
	node *cluster.Node
}

// findHits starts the Drain, and returns the jobs that it hits in order.
func (p *Plan) findHits(state *cluster.State, nodes []*cluster.Node) []*hit {
	p.Drain = &Drain{Jobs: []HitJob{}, OutsidePods: []v1alpha1.ObjectReference{}}
	drained, cache := cycle.Drain(nodes), requests.NewCache(&state.Catalog)
	hits, byOwner := map[*cluster.Workload]*hit{}, map[cluster.Owner]*cluster.Workload{}
	for workload := range state.Workloads() {
		if workload.Admission != nil && workload.Owner.UID != "" {
			byOwner[workload.Owner] = workload
		}
		if loss := drained.LossOf(&state.Catalog, cache, workload); loss.Pods > 0 {
			hits[workload] = &hit{Workload: workload, Loss: loss}
		}
	}
	for _, node := range nodes {
		p.Drain.Nodes = append(p.Drain.Nodes, node.Name)
		for _, pod := range state.UsageOn(node.Name).Pods {
			switch workload := cmp.Or(state.Workload(pod.Namespace, pod.Workload), byOwner[pod.Owner]); {
			case pod.StaysWithNode() || pod.Terminating:
			case workload == nil || workload.Admission == nil:
				p.Drain.OutsidePods = append(p.Drain.OutsidePods, cluster.KindPod.Reference(pod.Namespace, pod.Name))
			case hits[workload] == nil || hits[workload].Pods == 0:
				hits[workload] = cmp.Or(hits[workload], &hit{Workload: workload})
				hits[workload].pods = append(hits[workload].pods, lostPod{pod, node})
			}
		}
	}
	// A job that is evicted already loses nothing by the drain.
	running := slices.DeleteFunc(slices.Collect(maps.Values(hits)), func(h *hit) bool { return h.Eviction() != nil || h.Inactive })
	slices.SortFunc(running, func(a, b *hit) int { return compareJobs(holderJob(state, a.Workload), holderJob(state, b.Workload)) })
	return running
}

// remade returns the hits that are pods of a Deployment.
func remade(state *cluster.State, hits []*hit) map[cluster.Name]bool {
	names := map[cluster.Name]bool{}
	for _, h := range hits {
		if holderJob(state, h.Workload).Kind == string(cluster.KindDeployment) {
			names[cluster.Name{Namespace: h.Namespace, Name: h.Name}] = true
		}
	}
	return names
}

// takeAway removes the nodes from a State, and leaves each job as the likeliest run does. A diagnosis of it then tells
// a job that waits for others from one that waits for the nodes.
func takeAway(after *cluster.State, nodes []*cluster.Node, outcomes []cycle.Outcome) {
	for _, node := range nodes {
		for _, pod := range after.UsageOn(node.Name).Pods {
			after.Remove(cluster.KindBoundPod, pod.Namespace, pod.Name)
		}
		after.Remove(cluster.KindNode, "", node.Name)
	}
	for _, outcome := range outcomes {
		for _, fate := range outcome.Fates {
			edited := *after.Workload(fate.Workload.Namespace, fate.Workload.Name)
			switch {
			case fate.Starts.Likely:
				edited.Admission = fate.Start.Admission
			case fate.Evicted.Likely:
				edited.Admission, edited.Admitted, edited.Conditions = nil, false, nil
			case fate.Moved != nil:
				edited.Admission = fate.Moved
			}
			after.PutWorkload(&edited)
		}
	}
}

// takeFates takes the fates of the jobs that lose hosts out of the outcomes.
func takeFates(hits []*hit, outcomes []cycle.Outcome) {
	byID := map[id]*hit{}
	for _, h := range hits {
		if h.Pods > 0 && h.Unnoticed == cycle.Noticed {
			byID[workloadID(h.Workload)] = h
		}
	}
	for i := range outcomes {
		outcomes[i].Fates = slices.DeleteFunc(outcomes[i].Fates, func(fate cycle.Fate) bool {
			h := byID[workloadID(fate.Workload)]
			if h != nil {
				h.fate = fate
			}
			return h != nil
		})
	}
}

// recordHits words what becomes of each job.
func (p *Plan) recordHits(hits []*hit, after *diagnosis) {
	scheduler := newRescheduler(after.state)
	for _, h := range hits {
		job := HitJob{Job: holderJob(after.state, h.Workload), LostPods: h.Pods + int32(len(h.pods))}
		for _, node := range h.Nodes {
			job.Nodes = append(job.Nodes, node.Name)
		}
		for _, pod := range h.pods {
			job.Nodes = append(job.Nodes, pod.node.Name)
		}
		slices.Sort(job.Nodes)
		switch job.Nodes = slices.Compact(job.Nodes); {
		case job.Kind == string(cluster.KindDeployment) && h.Pods > 0 && h.Unnoticed == cycle.Noticed:
			after.recovery(h, &job)
		case job.Kind == string(cluster.KindDeployment):
			job.Outcome, job.Message = Unchecked, newReplica+". The plan does not say when it starts, or whom it preempts"
		case !admissible.ReturnsAtOnce(h.Workload, ""):
			job.Outcome, job.Message = Ends, "Its pods on these nodes are deleted. It runs again only if a controller makes new ones"
		case h.Unnoticed != cycle.Noticed:
			job.Outcome, job.Message = Stays, oversights[h.Unnoticed]
		case h.Pods > 0:
			after.recovery(h, &job)
		case after.state.Workload(h.Namespace, h.Name).Admission == nil:
			continue // The change to the stack evicts it first.
		default:
			job.Outcome, job.Message = scheduler.reschedule(h)
		}
		p.Drain.Jobs = append(p.Drain.Jobs, job)
	}
	// What becomes of the job says more than that it could be preempted.
	p.Preemptible = slices.DeleteFunc(p.Preemptible, func(job Job) bool {
		_, found := slices.BinarySearchFunc(p.Drain.Jobs, job, func(h HitJob, job Job) int { return compareJobs(h.Job, job) })
		return found
	})
	if len(p.Drain.Jobs) > 0 {
		p.note("The plan assumes that each job makes its lost pods again. A Job fails instead if that exceeds its backoffLimit")
	}
}

const newReplica = "The Deployment makes a new pod, which is queued as a new job"

var oversights = map[cycle.Oversight]string{
	cycle.ToleratesCordon: "It tolerates the taint of a cordon, so its new pods go back to the same nodes",
	cycle.NoReplacement:   "This Kueue does not replace a cordoned node, so the job keeps its quota, and its new pods wait for the same nodes",
	cycle.OtherHostname:   "Kueue replaces only a node whose hostname label is its name, so the job keeps its quota, and its new pods wait for the same nodes",
}

// recovery is for a job that Kueue has placed on hosts.
func (d *diagnosis) recovery(h *hit, job *HitJob) {
	fate, q := h.fate, d.result.Queues[job.ClusterQueue]
	evicted := "Kueue evicts it, because no other node can take its pods"
	switch {
	case fate.Eviction != nil && fate.Eviction.Stop != admissible.ByLostNodes:
		evicted = d.evicted(fate).Message
	case job.Kind == string(cluster.KindDeployment):
		evicted = newReplica
	case len(h.Nodes) > 1:
		evicted = "Kueue evicts it, because it loses more than one node"
	}
	switch waiting, waits := d.waiting[workloadID(h.Workload)]; {
	case d.uncheckedPlacement() != "":
		job.Outcome, job.Message = Unchecked, "Where it would go was not checked: "+d.uncheckedPlacement()
	case fate.Recovers.Always && !fate.Evicted.Ever():
		job.Outcome, job.Message = Moves, "It keeps its quota, and Kueue assigns its lost pods to other nodes"
	case fate.Recovers.Always && fate.Moved != nil:
		job.Outcome, job.Message = Restarts, "Kueue assigns its lost pods to other nodes or, if another job takes those first, evicts it and admits it again"
	case fate.Recovers.Always:
		started := d.started(fate)
		job.Outcome, job.Flavors, job.Pods = Restarts, started.Flavors, started.Pods
		job.Message = evicted + ". It starts again in " + strings.TrimPrefix(started.Message, startsAgain)
	case fate.Recovers.Ever():
		job.Outcome, job.Likely, job.Message = MayRestart, fate.Recovers.Likely, "It competes with other jobs for what is left, and the order of events decides"
	case !waits && q != nil && q.PlacesNoHolder():
		job.Outcome, job.Message = Waits, "It keeps its quota. Under fair sharing, Kueue does not replace its node while any job waits in ClusterQueue "+
			job.ClusterQueue+", because that is StrictFIFO"
	case !waits:
		job.Outcome, job.Message = Waits, "It keeps its quota, and no other node can take its pods now"
	default:
		if job.Outcome = Waits; waiting.isStuck() {
			job.Outcome = Stranded
		}
		job.Reason, job.Message = waiting.Reason(), evicted+". "+d.result.Word(waiting.Member, v1alpha1.ActorAdmin).Message
	}
}

package placement

import (
	"maps"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Change is a sort of edit to a job.
type Change int8

// Values of Change, in the order in which they are offered.
const (
	// LabelNodes alone is a change to the nodes.
	LabelNodes Change = iota
	WiderLevel
	PreferredLevel
	Tolerate
	DropSelector
	DropAffinity
	DropSlices
	SmallerPods
	FewerPods
)

// Remedy is an edit with which a job fits.
type Remedy struct {
	Change Change
	// PodSets names those to edit.
	PodSets []string
	// Label is the level to ask for, or the key to drop from the nodeSelector.
	Label  string
	Taints []corev1.Taint
	// Pods and PerPod are the most that fit.
	Pods   int32
	PerPod cluster.ResourceAmount
	// Nodes lack Label, and would make room in Domain. That is nil for a flavor that has no domain yet.
	Nodes  []*cluster.Node
	Domain *topology.Domain
}

// SliceSize returns how many pods Kueue places at a time, which is 1 for a pod set without slices.
func SliceSize(set *requests.PodSet) int32 {
	if layers := topology.Layers(set); len(layers) > 0 {
		return max(1, layers[0].Size)
	}
	return 1
}

// edited returns the Trial of a job with some pod sets changed. The edit may change a set and its topology request in place.
func (t Trial) edited(podSets []string, edit func(*requests.PodSet)) Trial {
	t.Info = new(*t.Info)
	t.Info.PodSets = slices.Clone(t.Info.PodSets)
	for i := range t.Info.PodSets {
		if set := &t.Info.PodSets[i]; slices.Contains(podSets, set.Name) {
			edit(set)
		}
	}
	return t
}

// placing turns an edit of a private copy of a Placement, which has a topology request, into one of a pod set.
func placing(edit func(*requests.Placement)) func(*requests.PodSet) {
	return func(set *requests.PodSet) {
		set.Placement = new(*set.Placement)
		set.Placement.Topology = new(ptr.Deref(set.Placement.Topology, kueue.PodSetTopologyRequest{}))
		edit(set.Placement)
	}
}

// Annotated returns the pod sets that ask for no topology, if the job would be placed once they ask for any nodes.
func (t Trial) Annotated() []string {
	var silent []string
	for i := range t.Info.PodSets {
		if set := &t.Info.PodSets[i]; !topology.Asks(set) {
			silent = append(silent, set.Name)
		}
	}
	annotate := func(set *requests.PodSet) {
		placing(func(p *requests.Placement) { p.Topology.Unconstrained = new(true) })(set)
		set.Named = nil
		for _, entry := range set.OnNode {
			if entry.Resource != corev1.ResourcePods {
				set.Named = append(set.Named, entry.Resource)
			}
		}
	}
	// A launcher may have to stay in a flavor without a topology.
	for _, podSets := range append([][]string{silent}, slices.Collect(slices.Chunk(silent, 1))...) {
		if len(podSets) > 0 && t.edited(podSets, annotate).Verdict().Fits {
			return podSets
		}
	}
	return nil
}

// FitsRenamed says whether the job fits once each mention of one level is changed to another.
func (t Trial) FitsRenamed(from, to string) bool {
	return t.edited(t.podSets(), placing(func(p *requests.Placement) {
		for _, label := range []**string{&p.Topology.Required, &p.Topology.Preferred, &p.Topology.PodSetSliceRequiredTopology} {
			if *label != nil && **label == from {
				*label = &to
			}
		}
	})).Verdict().Fits
}

// FitsUnannotated says whether the job fits once it asks for no topology.
func (t Trial) FitsUnannotated() bool {
	return t.edited(t.podSets(), placing(func(p *requests.Placement) { p.Topology = nil })).Verdict().Fits
}

func (t Trial) podSets() (names []string) {
	for i := range t.Info.PodSets {
		names = append(names, t.Info.PodSets[i].Name)
	}
	return names
}

// remedies collects those that work.
type remedies struct {
	*Misfit
	// bench is where they are tried. Its room is private, so that the counts for edited pod sets do not crowd a shared one.
	bench Trial
	found []Remedy
}

func (m *Misfit) findRemedies() []Remedy {
	r := remedies{Misfit: m, bench: m.trial}
	lasting := m.IsEmpty() || (len(m.Ways()) > 0 && m.Ways()[0].Stays())
	if lasting {
		r.bench.Room = Lasting(m.trial.Queue.Catalog, m.trial.Room)
	} else {
		r.bench.Room = m.trial.Room.Copy(m.Gangs...)
	}
	if m.trial.Grantable != nil {
		r.bench.Quota = m.trial.Grantable
	}
	if m.IsEmpty() {
		r.label()
	}
	r.widen()
	// A job that will fit as it is should not go to nodes that it was kept from, nor give up what its pods need.
	if lasting {
		r.admit()
		r.shrinkPods()
	}
	r.shrinkGang()
	return r.found
}

// try edits the gang, and if that is not enough, also each other pod set that is alike in what is edited.
func (r *remedies) try(remedy Remedy, alike func(*requests.Placement) bool, edit func(*requests.Placement)) bool {
	var gang, all []string
	for _, set := range r.bench.Info.PodSets {
		inGang := set.Name == r.Workers.Name || (r.Leader != nil && set.Name == r.Leader.Name)
		if inGang {
			gang = append(gang, set.Name)
		}
		if inGang || alike(set.Placement) {
			all = append(all, set.Name)
		}
	}
	for _, remedy.PodSets = range slices.CompactFunc([][]string{gang, all}, slices.Equal) {
		if r.bench.edited(remedy.PodSets, placing(edit)).Verdict().Fits {
			r.found = append(r.found, remedy)
			return true
		}
	}
	return false
}

// label tries the nodes that lack the label of a level in the domain that holds the most.
func (r *remedies) label() {
	if len(r.Nodes.Unlabelled) == 0 {
		return
	}
	remedy := Remedy{Change: LabelNodes, Nodes: r.Nodes.Unlabelled, Label: r.Survey.Exclusion(r.Nodes.Unlabelled[0]).Key}
	var like map[string]string
	if len(r.Nodes.Root.Nodes) > 0 {
		remedy.Domain = r.Survey.Best(r.Survey.Level)[0]
		like = remedy.Domain.Nodes[0].Labels
	}
	catalog := *r.bench.Queue.Catalog
	catalog.Nodes = maps.Clone(catalog.Nodes)
	for _, node := range remedy.Nodes {
		labelled := *node
		labelled.Labels = map[string]string{corev1.LabelHostname: node.Name}
		maps.Copy(labelled.Labels, node.Labels)
		for _, level := range r.Nodes.Levels {
			if _, has := labelled.Labels[level]; !has {
				labelled.Labels[level] = like[level]
			}
		}
		catalog.Nodes[node.Name] = &labelled
	}
	bench := r.bench
	if bench.Room = Lasting(&catalog, topology.NewOf(&catalog, slices.Values([]*cluster.Workload{}), nil)); bench.Verdict().Fits {
		r.found = append(r.found, remedy)
	}
}

func (r *remedies) widen() {
	if r.Survey.Level < 0 {
		return
	}
	label := r.Nodes.Levels[r.Survey.Level]
	alike := func(p *requests.Placement) bool {
		return p.Topology != nil && ptr.Deref(p.Topology.Required, "") == label
	}
	for _, wider := range slices.Backward(r.Nodes.Levels[:r.Survey.Level]) {
		if r.try(Remedy{Change: WiderLevel, Label: wider}, alike, func(p *requests.Placement) { p.Topology.Required = &wider }) {
			break
		}
	}
	r.try(Remedy{Change: PreferredLevel, Label: label}, alike, func(p *requests.Placement) { p.Topology.Required, p.Topology.Preferred = nil, &label })
}

// mostExclusions bounds the causes that are tried, since each node may have a taint of its own.
const mostExclusions = 4

// admit tries to let the pods onto nodes that are left out, and out of slices that no domain holds.
func (r *remedies) admit() {
	excluded := r.Survey.Excluded()
	for _, group := range excluded[:min(len(excluded), mostExclusions)] {
		switch group.Cause {
		case topology.Tainted:
			taints := r.taintsOn(group.Nodes[0])
			r.try(Remedy{Change: Tolerate, Taints: taints}, func(*requests.Placement) bool { return true }, func(p *requests.Placement) {
				p.Tolerations = slices.Concat(p.Tolerations, Tolerations(taints))
			})
		case topology.Selector:
			r.try(Remedy{Change: DropSelector, Label: group.Key}, func(p *requests.Placement) bool { return p.NodeSelector[group.Key] != "" }, func(p *requests.Placement) {
				p.NodeSelector = maps.Clone(p.NodeSelector)
				delete(p.NodeSelector, group.Key)
			})
		case topology.Affinity:
			r.try(Remedy{Change: DropAffinity}, func(p *requests.Placement) bool { return p.Affinity != nil }, func(p *requests.Placement) { p.Affinity = nil })
		}
	}
	if len(topology.Layers(r.Workers)) > 0 {
		r.try(Remedy{Change: DropSlices}, func(*requests.Placement) bool { return false }, func(p *requests.Placement) {
			t := p.Topology
			t.PodSetSliceRequiredTopology, t.PodSetSliceSize, t.PodsetSliceRequiredTopologyConstraints = nil, nil, nil
		})
	}
}

// taintsOn returns all that keep the pods off a node, other than those of an outage.
func (r *remedies) taintsOn(node *cluster.Node) (taints []corev1.Taint) {
	gang := r.Gang
	for range node.Taints {
		exclusion := r.bench.Room.Survey(gang).Exclusion(node)
		if exclusion.Cause != topology.Tainted {
			break
		}
		taints, gang.Workers = append(taints, *exclusion.Taint), new(*gang.Workers)
		placing(func(p *requests.Placement) { p.Tolerations = slices.Concat(p.Tolerations, Tolerations(taints)) })(gang.Workers)
	}
	return taints
}

// Tolerations returns one for each taint.
func Tolerations(taints []corev1.Taint) (tolerations []corev1.Toleration) {
	for _, taint := range taints {
		tolerations = append(tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect})
	}
	return tolerations
}

// largest returns the largest number from 1 to below limit with which the workers fit, or 0.
func (r *remedies) largest(limit int64, edit func(*requests.PodSet, int64)) int64 {
	return int64(sort.Search(int(limit-1), func(below int) bool {
		return !r.bench.edited([]string{r.Workers.Name}, func(set *requests.PodSet) { edit(set, int64(below)+1) }).Verdict().Fits
	}))
}

// shrinkPods is for pods of which not even one fits, or that leave no room for those of a DaemonSet.
func (r *remedies) shrinkPods() {
	scarce, found := r.Scarce(r.Nodes.Root)
	if !r.IsEmpty() {
		lasting := Misfit{Failure: r.Failure, Nodes: r.Nodes, Survey: r.bench.Room.Survey(r.Gang)}
		scarce, found = lasting.Scarce(r.Nodes.Root)
	} else if r.Survey.Pods(r.Nodes.Root) > 0 {
		return
	}
	if !found || scarce.Resource == corev1.ResourcePods {
		return
	}
	most := r.largest(int64(scarce.Amount), func(set *requests.PodSet, amount int64) {
		set.OnNode, set.PerPod = slices.Clone(set.OnNode), slices.Clone(set.PerPod)
		set.OnNode[slices.Index(set.OnNode, scarce)].Amount = cluster.Amount(amount)
		if at := slices.Index(set.PerPod, requests.Request(scarce)); at >= 0 {
			set.PerPod[at].Amount = cluster.Amount(amount)
		}
	})
	if scarce.Amount = cluster.Amount(most); most > 0 {
		r.found = append(r.found, Remedy{Change: SmallerPods, PodSets: []string{r.Workers.Name}, PerPod: scarce})
	}
}

func (r *remedies) shrinkGang() {
	size := int64(SliceSize(r.Workers))
	slices := r.largest(int64(r.Workers.Count)/size, func(set *requests.PodSet, slices int64) {
		set.Count, set.MinCount = int32(slices*size), int32(slices*size)
	})
	if slices > 0 {
		r.found = append(r.found, Remedy{Change: FewerPods, PodSets: []string{r.Workers.Name}, Pods: int32(slices * size)})
	}
}

package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Capacity says where each flavor's resources have gone, and what would start now.
func (v *View) Capacity(question capacity.Question) (*capacity.Report, error) {
	return v.capacityOf(v.Diagnose, question)
}

// Areas is Capacity for every flavor, with its domains as a tree.
func (d *Diagnosis) Areas() (*capacity.Report, error) {
	if d.Confined {
		return nil, errors.New("you have no right to list Workloads across the cluster")
	}
	return d.capacityOf(func() *Diagnosis { return d }, capacity.Question{Areas: true})
}

func (v *View) capacityOf(diagnosis func() *Diagnosis, question capacity.Question) (*capacity.Report, error) {
	if err := v.RequireKueue(); err != nil {
		return nil, err
	}
	if err := v.Require(cluster.KindResourceFlavor, cluster.KindClusterQueue, cluster.KindCohort); err != nil {
		return nil, err
	}
	if name := question.Flavor; name != "" && v.State.Flavors[name] == nil {
		return nil, notFound("flavor", name, v.State.Flavors, "resourceflavors")
	}
	if err := v.requireQueue(question.ClusterQueue, question.Flavor); err != nil {
		return nil, err
	}
	report := capacity.Of(diagnosis().Result, question)
	report.Source = v.Source()
	return &report, nil
}

// requireQueue returns an error unless the ClusterQueue exists and lists the flavor. Either name may be empty.
func (v *View) requireQueue(name, flavor string) error {
	if name == "" {
		return nil
	}
	if queue := v.State.ClusterQueues[name]; queue != nil {
		if listed := slices.Collect(flavors.Names(queue)); flavor != "" && !slices.Contains(listed, flavor) {
			return fmt.Errorf("there is no quota of flavor %s in ClusterQueue %s, which has %s", flavor, name, cmp.Or(prose.Few(listed), "no flavor"))
		}
		return nil
	}
	targets := sets.New[string]()
	for local, queue := range v.State.LocalQueues {
		if local.Name == name && string(queue.Spec.ClusterQueue) != name {
			targets.Insert(string(queue.Spec.ClusterQueue))
		}
	}
	if len(targets) > 0 {
		return fmt.Errorf("%s is a LocalQueue: name the ClusterQueue that it leads to (%s)", name, prose.Few(sets.List(targets)))
	}
	return notFound("ClusterQueue", name, v.State.ClusterQueues, "clusterqueues")
}

// NamesNode says whether the Question is about a node.
func (q Question) NamesNode() bool {
	return q.Names(corev1.SchemeGroupVersion.WithKind(string(cluster.KindNode)))
}

// Node says what is on a node, and why the waiting jobs do not use it.
func (v *View) Node(name string) (*capacity.Node, error) {
	if err := v.Require(cluster.KindNode); err != nil {
		return nil, err
	}
	if err := v.RequireKueue(); err != nil {
		return nil, err
	}
	if err := v.Require(cluster.KindResourceFlavor, cluster.KindClusterQueue); err != nil {
		return nil, err
	}
	if v.State.Nodes[name] == nil {
		return nil, notFound("node", name, v.State.Nodes, "nodes")
	}
	node := capacity.OfNode(v.Diagnose().Result, v.State.Nodes[name])
	node.Source = v.Source()
	return &node, nil
}

// nearest returns the nearest name, or "" if more than half of the given one is wrong. It sorts names.
func nearest(name string, names []string) string {
	slices.Sort(names)
	if at, _ := prose.Nearest(name, names, (len(name)+1)/2); at >= 0 {
		return names[at]
	}
	return ""
}

func notFound[T any](kind, name string, existing map[string]T, resource string) error {
	if meant := nearest(name, slices.Collect(maps.Keys(existing))); meant != "" {
		return fmt.Errorf("there is no %s %s: did you mean %s?", kind, name, meant)
	}
	return fmt.Errorf("there is no %s %s: 'kubectl get %s' lists them", kind, name, resource)
}

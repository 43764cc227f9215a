// Package cluster is the in-memory picture of a cluster that rendering, diagnosis and planning decide on.
//
// A State is filled with typed objects from watches, lists or a snapshot, and trims each as it enters.
// It has no client and no lock. What it holds is replaced, never changed, so a record may be kept and read
// after the State has moved on. Callers read the maps and write only through the methods.
package cluster

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// Name is the key of a namespaced object.
type Name = types.NamespacedName

// State is a cluster at one moment.
type State struct {
	Catalog
	// Work holds what comes and goes, by namespace. A namespace with none has no entry.
	Work map[string]*Work
	// TrimsFinished keeps only the name and the run of a job that has succeeded or failed, where no diagnosis needs more.
	// A cluster often has more of those than of all others.
	TrimsFinished bool

	// deletedRuns has, by namespace, the latest runs of Workloads that were removed from the State.
	deletedRuns map[string][]Run
	revision    uint64
	// boundTo names the node of each BoundPod.
	boundTo map[Name]string
}

// Catalog is the part of a State that belongs to no job. All but its nodes and their usage changes seldom.
// Objects lack managedFields and the last-applied annotation.
type Catalog struct {
	Stacks                  map[string]*v1alpha1.KueueStack
	ClusterQueues           map[string]*kueue.ClusterQueue
	LocalQueues             map[Name]*kueue.LocalQueue
	Flavors                 map[string]*kueue.ResourceFlavor
	Cohorts                 map[string]*kueue.Cohort
	Topologies              map[string]*kueue.Topology
	WorkloadPriorityClasses map[string]*kueue.WorkloadPriorityClass
	AdmissionChecks         map[string]*kueue.AdmissionCheck
	Namespaces              map[string]*Namespace
	Nodes                   map[string]*Node
	NodeUsage               map[string]*NodeUsage
	DaemonSets              map[Name]*DaemonSet
	StaticPods              map[Name]*StaticPod
	LimitRanges             map[Name]*corev1.LimitRange
	RuntimeClasses          map[string]*nodev1.RuntimeClass
	PriorityClasses         map[string]*schedulingv1.PriorityClass
	Controllers             map[Name]*Controller
	// Operators says of each Deployment of KueueStack's operator whether it has an available pod.
	Operators map[Name]bool

	ProvisioningRequestConfigs map[string]*kueue.ProvisioningRequestConfig
	MultiKueueConfigs          map[string]*kueue.MultiKueueConfig
	MultiKueueClusters         map[string]*kueue.MultiKueueCluster

	// Settings is the configuration of the Controller, and nil when that is not known.
	Settings *Settings
	// Unread holds the kinds that could not be read. Absence from a map means nothing unless Knows says so.
	Unread map[Kind]Access
	// Partial says that only some Workloads were read, so that usage must come from each ClusterQueue's status.
	Partial bool
	// HoldersRead names the ClusterQueues whose holders were all read even so. Those are fresher than the status.
	HoldersRead sets.Set[string]

	// Revision grows with each change to the catalog that can change a diagnosis, other than to Nodes and NodeUsage.
	Revision uint64
	// NodesRevision grows with each change to Nodes or NodeUsage.
	NodesRevision uint64
	// RequestsRevision grows with those that can change what a Workload asks for.
	RequestsRevision uint64

	configFiles map[Name]map[string]string
}

// Work is the jobs of one namespace, by name.
type Work struct {
	Workloads map[string]*Workload
	// Jobs goes by JobKey.
	Jobs      map[string]*Job
	Pods      map[string]*Pod
	Refusals  map[string]*Refusal
	JobEvents map[string]*Refusal
	ScaleUps  map[string]*ScaleUp

	ProvisioningRequests map[string]*ProvisioningRequest

	// Revision grows with each change.
	Revision uint64

	finished     map[string]finished
	finishedJobs map[jobHash]struct{}
}

// NewState returns an empty State.
func NewState() *State {
	return &State{Catalog: (&Catalog{}).Clone(), Work: map[string]*Work{}, deletedRuns: map[string][]Run{}, boundTo: map[Name]string{}}
}

// Clone returns a State that shares its records with s but can change apart from it.
func (s *State) Clone() *State {
	clone := &State{
		Catalog: s.Catalog.Clone(), Work: make(map[string]*Work, len(s.Work)), deletedRuns: copied(s.deletedRuns),
		TrimsFinished: s.TrimsFinished, revision: s.revision, boundTo: copied(s.boundTo),
	}
	for namespace, work := range s.Work {
		clone.Work[namespace] = work.clone()
	}
	return clone
}

// Clone returns a Catalog that later changes to c do not reach.
func (c *Catalog) Clone() Catalog {
	clone := *c
	clone.Stacks = copied(c.Stacks)
	clone.ClusterQueues = copied(c.ClusterQueues)
	clone.LocalQueues = copied(c.LocalQueues)
	clone.Flavors = copied(c.Flavors)
	clone.Cohorts = copied(c.Cohorts)
	clone.Topologies = copied(c.Topologies)
	clone.WorkloadPriorityClasses = copied(c.WorkloadPriorityClasses)
	clone.AdmissionChecks = copied(c.AdmissionChecks)
	clone.ProvisioningRequestConfigs = copied(c.ProvisioningRequestConfigs)
	clone.MultiKueueConfigs = copied(c.MultiKueueConfigs)
	clone.MultiKueueClusters = copied(c.MultiKueueClusters)
	clone.Namespaces = copied(c.Namespaces)
	clone.Nodes = copied(c.Nodes)
	clone.NodeUsage = copied(c.NodeUsage)
	clone.DaemonSets = copied(c.DaemonSets)
	clone.StaticPods = copied(c.StaticPods)
	clone.LimitRanges = copied(c.LimitRanges)
	clone.RuntimeClasses = copied(c.RuntimeClasses)
	clone.PriorityClasses = copied(c.PriorityClasses)
	clone.Controllers = copied(c.Controllers)
	clone.Operators = copied(c.Operators)
	clone.Unread = copied(c.Unread)
	clone.configFiles = copied(c.configFiles)
	return clone
}

// HasUnschedulablePod says that the scheduler has found no node for one of the Pods.
func (w *Work) HasUnschedulablePod() bool {
	for _, pod := range w.Pods {
		if pod.Unschedulable != "" {
			return true
		}
	}
	return false
}

// DependsOnNodes says that nodes may be why a job that holds quota lacks its pods.
func (w *Work) DependsOnNodes() bool {
	for _, workload := range w.Workloads {
		if held := workload.Admission; held != nil && (held.TopologyPending || len(held.UnhealthyNodes) > 0) {
			return true
		}
	}
	return len(w.Refusals) > 0 || w.HasUnschedulablePod()
}

func (w *Work) clone() *Work {
	return &Work{
		copied(w.Workloads), copied(w.Jobs), copied(w.Pods), copied(w.Refusals), copied(w.JobEvents), copied(w.ScaleUps), copied(w.ProvisioningRequests),
		w.Revision, copied(w.finished), copied(w.finishedJobs),
	}
}

func (w *Work) isEmpty() bool {
	return len(w.Workloads)+len(w.finished)+len(w.Jobs)+len(w.Pods)+len(w.Refusals)+len(w.JobEvents)+len(w.ScaleUps)+len(w.ProvisioningRequests) == 0
}

// copied differs from maps.Clone in that it never returns nil.
func copied[K comparable, V any](from map[K]V) map[K]V {
	if from == nil {
		return map[K]V{}
	}
	return maps.Clone(from)
}

// Knows says whether the absence of an object of this kind can be believed.
func (c *Catalog) Knows(kind Kind) bool {
	return c.Unread[kind] == Readable || c.Unread[kind] == NotServed
}

// ForbiddenKinds lists, in order, the kinds that every diagnosis needs and that could not be read for want of rights.
func (c *Catalog) ForbiddenKinds() []Kind {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Unread)), func(kind Kind) bool {
		return c.Unread[kind] != Forbidden || kind.IsSupplementary()
	})
}

// Workloads yields every Workload, finished ones too unless they are trimmed, in no order.
func (s *State) Workloads() iter.Seq[*Workload] {
	return func(yield func(*Workload) bool) {
		for _, work := range s.Work {
			for _, workload := range work.Workloads {
				if !yield(workload) {
					return
				}
			}
		}
	}
}

// Workload returns the named Workload, or nil.
func (s *State) Workload(namespace, name string) *Workload {
	if work := s.Work[namespace]; work != nil {
		return work.Workloads[name]
	}
	return nil
}

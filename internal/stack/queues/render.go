// Package queues renders the Kueue objects of a KueueStack: topologies, flavors, priority classes, admission checks,
// cohorts, ClusterQueues and LocalQueues. It is pure, and leaves to lifecycle what is done with them.
//
// Each object has the name of its entry and the stack's label. It has no field that the stack omits, so that
// Kueue's defaults, and what others set, are left alone.
package queues

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Facts is what rendering takes from a cluster. The zero Facts is offline: no nodes and no namespaces.
type Facts struct {
	catalog    cluster.Catalog
	nodes      bool
	namespaces bool
	// LacksClosePolicy leaves every LocalQueue unmarked, so that none is called closed while it takes new jobs.
	LacksClosePolicy bool
}

// FactsOf returns the facts of a State, which may be nil. They hold until the State next changes.
func FactsOf(state *cluster.State) Facts {
	if state == nil {
		return Facts{}
	}
	return Facts{catalog: state.Catalog, nodes: state.Knows(cluster.KindNode), namespaces: state.Knows(cluster.KindNamespace)}
}

// Result is all that a stack produces. It shares memory with the stack: copy an object before changing it.
type Result struct {
	Topologies      []*kueue.Topology
	Flavors         []*kueue.ResourceFlavor
	PriorityClasses []*kueue.WorkloadPriorityClass
	Cohorts         []*kueue.Cohort
	ClusterQueues   []*kueue.ClusterQueue
	LocalQueues     []*kueue.LocalQueue

	MultiKueueClusters         []*kueue.MultiKueueCluster
	MultiKueueConfigs          []*kueue.MultiKueueConfig
	ProvisioningRequestConfigs []*kueue.ProvisioningRequestConfig
	AdmissionChecks            []*kueue.AdmissionCheck

	// Withheld lists the LocalQueues that an entry asks for and does not get.
	Withheld []Withheld
	// LackedNodes says that flavorDiscovery or fromNodes needed nodes and the Facts had none, so that no
	// flavor was discovered and quotas are at their floors.
	LackedNodes bool
	// LackedDaemons lists the DaemonKinds that fromNodes needed and that could not be read, so that quotas may be too large.
	LackedDaemons []cluster.Kind
	// LackedNamespaces says that LocalQueues by selector needed namespaces and the Facts had none.
	LackedNamespaces bool
	// Closed lists the LocalQueues that are to take no new jobs.
	Closed []Ref
}

// Objects returns every object, each after those that it refers to.
func (r *Result) Objects() []Object {
	return slices.Concat(
		asObjects(r.Topologies), asObjects(r.Flavors), asObjects(r.PriorityClasses),
		asObjects(r.MultiKueueClusters), asObjects(r.MultiKueueConfigs), asObjects(r.ProvisioningRequestConfigs), asObjects(r.AdmissionChecks),
		asObjects(r.Cohorts), asObjects(r.ClusterQueues), asObjects(r.LocalQueues),
	)
}

func asObjects[T Object](typed []T) []Object {
	objects := make([]Object, len(typed))
	for i, object := range typed {
		objects[i] = object
	}
	return objects
}

type renderer struct {
	Result
	stack *v1alpha1.KueueStack
	facts Facts
	// capacity is nil until fromNodes needs it.
	capacity *Capacity
	// capacities remembers, by flavor, what its nodes have left for jobs.
	capacities map[string]corev1.ResourceList
}

// Render returns the objects of a stack. For an invalid stack only their names can be relied on.
func Render(stack *v1alpha1.KueueStack, facts Facts) *Result {
	r := &renderer{stack: WithDefaults(stack), facts: facts, capacities: map[string]corev1.ResourceList{}}
	r.topologies()
	r.flavors()
	r.discoverFlavors()
	r.priorityClasses()
	r.admissionChecks()
	r.cohorts()
	r.clusterQueues()
	r.localQueues()
	for _, object := range r.Objects() {
		object.GetObjectKind().SetGroupVersionKind(kueue.SchemeGroupVersion.WithKind(RefOf(object).Kind))
		Seal(object)
	}
	return &r.Result
}

func (r *renderer) topologies() {
	for _, topology := range r.stack.Spec.Topologies {
		rendered := &kueue.Topology{ObjectMeta: objectMeta(r.stack.Name, topology.Name, topology.Metadata)}
		for _, level := range topology.Levels {
			rendered.Spec.Levels = append(rendered.Spec.Levels, kueue.TopologyLevel(level))
		}
		r.Topologies = append(r.Topologies, rendered)
	}
}

func (r *renderer) flavors() {
	for _, flavor := range r.stack.Spec.Flavors {
		r.Flavors = append(r.Flavors, &kueue.ResourceFlavor{
			ObjectMeta: objectMeta(r.stack.Name, flavor.Name, flavor.Metadata),
			Spec:       flavorSpec(&flavor),
		})
	}
}

// LowPriority names the lowest class of the Standard preset.
const LowPriority = "low-priority"

// StandardPriorities are the classes of the Standard preset.
var StandardPriorities = []v1alpha1.WorkloadPriorityClass{
	{Name: LowPriority, Value: 100, Description: "Work that can wait."},
	{Name: "medium-priority", Value: 500, Description: "Everyday work."},
	{Name: "high-priority", Value: 1000, Description: "Work that should go first."},
}

// priorityClasses lets a declared class take the place of the preset's of the same name.
func (r *renderer) priorityClasses() {
	classes := slices.Clone(r.stack.Spec.WorkloadPriorityClasses)
	if r.stack.Spec.PriorityPreset == v1alpha1.PriorityPresetStandard {
		for _, preset := range StandardPriorities {
			if !slices.ContainsFunc(classes, func(class v1alpha1.WorkloadPriorityClass) bool { return class.Name == preset.Name }) {
				classes = append(classes, preset)
			}
		}
	}
	for _, class := range classes {
		r.PriorityClasses = append(r.PriorityClasses, &kueue.WorkloadPriorityClass{
			ObjectMeta:  objectMeta(r.stack.Name, class.Name, class.Metadata),
			Value:       class.Value,
			Description: class.Description,
		})
	}
}

func (r *renderer) cohorts() {
	for _, cohort := range r.stack.Spec.Cohorts {
		r.Cohorts = append(r.Cohorts, &kueue.Cohort{
			ObjectMeta: objectMeta(r.stack.Name, cohort.Name, cohort.Metadata),
			Spec: kueue.CohortSpec{
				ParentName:     kueue.CohortReference(cohort.ParentName),
				ResourceGroups: r.resourceGroups(cohort.Quotas),
				FairSharing:    fairSharing(cohort.FairSharing),
			},
		})
	}
}

func (r *renderer) clusterQueues() {
	admitted := r.admittedLocalQueues()
	for _, queue := range r.stack.Spec.Queues {
		rendered := &kueue.ClusterQueue{
			ObjectMeta: objectMeta(r.stack.Name, queue.Name, queue.Metadata),
			Spec: kueue.ClusterQueueSpec{
				ResourceGroups:          r.resourceGroups(queue.Quotas),
				NamespaceSelector:       queue.NamespaceSelector.ToMeta(),
				CohortName:              kueue.CohortReference(queue.CohortName),
				QueueingStrategy:        kueue.QueueingStrategy(queue.QueueingStrategy),
				Preemption:              preemption(queue.Preemption),
				FlavorFungibility:       flavorFungibility(queue.FlavorFungibility),
				FairSharing:             fairSharing(queue.FairSharing),
				StopPolicy:              Optional(kueue.StopPolicy(queue.StopPolicy)),
				AdmissionChecksStrategy: checksStrategy(queue.AdmissionChecksStrategy),
				AdmissionScope:          admissionScope(queue.AdmissionScope),

				ConcurrentAdmissionPolicy: concurrentAdmission(queue.ConcurrentAdmissionPolicy),
			},
		}
		if queue.NamespaceSelector == nil {
			r.deriveSelector(rendered, &queue, admitted[queue.Name])
		}
		r.ClusterQueues = append(r.ClusterQueues, rendered)
	}
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KueueStack describes a cluster's batch platform: how Kueue is installed, and its queues and flavors.
// Its status says why waiting jobs wait. The right to write one equals cluster-admin.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=kstack
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name becomes a label value: use at most 63 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kueueVersion`
// +kubebuilder:printcolumn:name="Pending",type=integer,JSONPath=`.status.workloads.pending`
// +kubebuilder:printcolumn:name="Blocked",type=integer,JSONPath=`.status.workloads.blocked`
// +kubebuilder:printcolumn:name="Top Reason",type=string,JSONPath=`.status.diagnoses[0].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type KueueStack struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec is the platform that is wanted. An empty one only diagnoses.
	// +optional
	// +kubebuilder:default={}
	Spec KueueStackSpec `json:"spec,omitzero"`

	// status is the health of the platform and the causes of waiting.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status KueueStackStatus `json:"status,omitzero"`
}

// KueueStackList is a list of stacks.
// +kubebuilder:object:root=true
type KueueStackList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []KueueStack `json:"items"`
}

// KueueStackSpec is the platform that is wanted.
type KueueStackSpec struct {
	// install has Argo CD install Kueue. Omit it to use a Kueue that something else manages.
	// +optional
	Install *Install `json:"install,omitempty"`

	// flavors become ResourceFlavors: the kinds of node that quota is given for.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Flavors []Flavor `json:"flavors,omitempty"`

	// flavorDiscovery makes a ResourceFlavor for each pool of nodes.
	// +optional
	FlavorDiscovery *FlavorDiscovery `json:"flavorDiscovery,omitempty"`

	// topologies become Topologies, for topology-aware scheduling.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Topologies []Topology `json:"topologies,omitempty"`

	// admissionChecks become AdmissionChecks, with their configs and worker clusters. Queues list them by name.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	AdmissionChecks []AdmissionCheck `json:"admissionChecks,omitempty"`

	// cohorts become Cohorts. A cohort that has no quota or parent need not be listed.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Cohorts []Cohort `json:"cohorts,omitempty"`

	// queueDefaults holds what each queue has unless it says otherwise. Labels and annotations are merged by key.
	// +optional
	QueueDefaults *QueueDefaults `json:"queueDefaults,omitempty"`

	// queues each become a ClusterQueue and its LocalQueues.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=1000
	Queues []Queue `json:"queues,omitempty"`

	// workloadPriorityClasses become WorkloadPriorityClasses.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	WorkloadPriorityClasses []WorkloadPriorityClass `json:"workloadPriorityClasses,omitempty"`

	// priorityPreset Standard adds the classes low-priority (100), medium-priority (500) and high-priority (1000).
	// +optional
	// +kubebuilder:default=None
	PriorityPreset PriorityPreset `json:"priorityPreset,omitempty"`

	// diagnostics tunes what this stack's status says about waiting jobs.
	// +optional
	// +kubebuilder:default={}
	Diagnostics Diagnostics `json:"diagnostics,omitzero"`

	// adoptionPolicy says what to do about an object that exists already. Never reports it. Unowned takes it
	// unless something else manages it. Always takes it from Argo CD, Flux, Helm and controllers too, but
	// never from another stack or from AKS.
	// +optional
	// +kubebuilder:default=Never
	AdoptionPolicy AdoptionPolicy `json:"adoptionPolicy,omitempty"`

	// deletionPolicy says what deleting the stack does. Retain leaves everything in place. Delete waits for
	// unfinished Workloads, then removes the queues and, last, Kueue.
	// +optional
	// +kubebuilder:default=Retain
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// suspend pauses every write and deletion of managed objects. Diagnosis and Argo CD go on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	Acknowledgements `json:",inline"`
}

// PriorityPreset is a ready-made set of priority classes.
// +kubebuilder:validation:Enum=None;Standard
type PriorityPreset string

// Values of priorityPreset.
const (
	PriorityPresetNone     PriorityPreset = "None"
	PriorityPresetStandard PriorityPreset = "Standard"
)

// AdoptionPolicy says which existing objects a stack may take over.
// +kubebuilder:validation:Enum=Never;Unowned;Always
type AdoptionPolicy string

// Values of adoptionPolicy.
const (
	AdoptNever   AdoptionPolicy = "Never"
	AdoptUnowned AdoptionPolicy = "Unowned"
	AdoptAlways  AdoptionPolicy = "Always"
)

// DeletionPolicy says what happens to a stack's objects when the stack is deleted.
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// Values of deletionPolicy.
const (
	DeletionRetain DeletionPolicy = "Retain"
	DeletionDelete DeletionPolicy = "Delete"
)

// DefaultPodsGraceSeconds is the default of diagnostics.podsGraceSeconds.
const DefaultPodsGraceSeconds = 120

// Diagnostics tunes what a stack's status says about waiting jobs.
type Diagnostics struct {
	// scope is Cluster for every Workload, or OwnQueues for those in this stack's queues.
	// +optional
	// +kubebuilder:default=Cluster
	Scope DiagnosticsScope `json:"scope,omitempty"`

	// podsGraceSeconds is how long admitted work may lack its pods before status mentions it.
	// +optional
	// +kubebuilder:default=120
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=86400
	PodsGraceSeconds *int32 `json:"podsGraceSeconds,omitempty"`
}

// DiagnosticsScope says which Workloads a stack's status covers.
// +kubebuilder:validation:Enum=Cluster;OwnQueues
type DiagnosticsScope string

// Values of diagnostics.scope.
const (
	ScopeCluster   DiagnosticsScope = "Cluster"
	ScopeOwnQueues DiagnosticsScope = "OwnQueues"
)

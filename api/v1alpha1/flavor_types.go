package v1alpha1

// Flavor becomes a ResourceFlavor.
// +kubebuilder:validation:XValidation:rule="!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)",message="a flavor with topologyName needs at least one entry in nodeLabels"
type Flavor struct {
	// name names the ResourceFlavor.
	// +required
	Name ObjectName `json:"name"`

	Metadata `json:",inline"`

	// nodeLabels select the flavor's nodes. Kueue adds them to the node selector of the pods that it admits.
	// +optional
	// +kubebuilder:validation:Type=object
	// +mapType=atomic
	// +kubebuilder:validation:XValidation:rule="size(self) <= 8",message="Kueue allows a flavor at most 8 nodeLabels"
	NodeLabels Labels `json:"nodeLabels,omitempty"`

	// nodeTaints must be tolerated by a job for it to get this flavor.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	NodeTaints []Taint `json:"nodeTaints,omitempty"`

	// tolerations are added to the pods that Kueue admits to this flavor.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Tolerations []Toleration `json:"tolerations,omitempty"`

	// topologyName turns on topology-aware scheduling. Kueue then refuses changes to it and, before 0.20, to
	// nodeLabels and tolerations.
	// +optional
	TopologyName ObjectName `json:"topologyName,omitempty"`

	Acknowledgements `json:",inline"`
}

// FlavorDiscovery makes a ResourceFlavor for each pool of nodes, leaving out control-plane and system nodes.
type FlavorDiscovery struct {
	// groupBy holds the node labels whose values tell pools apart. A flavor is named from those values.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(key, self.exists_one(other, other == key))",message="list each label once"
	GroupBy []QualifiedName `json:"groupBy"`

	// nodeSelector limits discovery to the nodes that have these labels.
	// +optional
	// +kubebuilder:validation:Type=object
	// +mapType=atomic
	NodeSelector Labels `json:"nodeSelector,omitempty"`
}

// Topology becomes a Topology.
type Topology struct {
	// name names the Topology.
	// +required
	Name ObjectName `json:"name"`

	Metadata `json:",inline"`

	// levels run from the widest domain to the narrowest. Kueue refuses changes to them. From 0.20, it allows those
	// that keep kubernetes.io/hostname last.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Levels []TopologyLevel `json:"levels"`

	Acknowledgements `json:",inline"`
}

// TopologyLevel is one level of a topology.
type TopologyLevel struct {
	// nodeLabel is the label whose value names a node's domain. kubernetes.io/hostname may only come last.
	// +required
	NodeLabel QualifiedName `json:"nodeLabel"`
}

// WorkloadPriorityClass becomes a WorkloadPriorityClass.
type WorkloadPriorityClass struct {
	// name is what jobs put in the label kueue.x-k8s.io/priority-class.
	// +required
	Name ObjectName `json:"name"`

	Metadata `json:",inline"`

	// value is the priority. Higher goes first.
	// +required
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	Value int32 `json:"value"`

	// description says when to use the class.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Description string `json:"description,omitempty"`

	Acknowledgements `json:",inline"`
}

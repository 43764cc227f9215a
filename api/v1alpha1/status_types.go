package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Bounds of status. They agree with the schema.
const (
	MaxDiagnoses     = 50
	MaxExamples      = 3
	MaxFindings      = 50
	MaxRetiring      = 50
	MaxMessageLength = 2048
	MaxPatchLength   = 4096
)

// KueueStackStatus is the health of the platform and the causes of waiting.
type KueueStackStatus struct {
	// observedGeneration is the generation of the spec that this status describes, and -1 before the first pass.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Ready, Reconciling and Stalled, as kstatus reads them; ApplicationSynced, KueueAvailable,
	// KueueVizAvailable and QueuesReady, which count for Ready; and WorkloadsAdmitted, WorkloadsBlocked and
	// PodsRunning, which do not.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// kueueVersion is the version of the Kueue controller that runs.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	KueueVersion string `json:"kueueVersion,omitempty"`

	WorkloadSummary `json:",inline"`

	// findings are warnings about the configuration. They do not count for Ready.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Findings []Finding `json:"findings,omitempty"`

	// omittedFindings counts the findings that did not fit.
	// +optional
	OmittedFindings int32 `json:"omittedFindings,omitempty"`

	// retiring lists the objects that have left the spec and keep serving until nothing refers to them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Retiring []RetiringObject `json:"retiring,omitempty"`

	// omittedRetiring counts the retiring objects that did not fit.
	// +optional
	OmittedRetiring int32 `json:"omittedRetiring,omitempty"`
}

// Finding is a warning about the configuration.
type Finding struct {
	// reason names the kind of finding. More may be added.
	// +required
	// +kubebuilder:validation:MaxLength=128
	Reason string `json:"reason"`

	// object is what the finding is about.
	// +optional
	Object ObjectReference `json:"object,omitzero"`

	// message says what was found.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message"`

	// cure says what to do about it.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Cure string `json:"cure,omitempty"`
}

// RetiringObject is an object that has left the spec but is still in use.
type RetiringObject struct {
	ObjectReference `json:",inline"`

	// message says what still refers to the object.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message,omitempty"`
}

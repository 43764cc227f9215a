package v1alpha1

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The aliases below put bounds in the schema while Go code keeps plain strings and quantities.

// ObjectName is a DNS subdomain.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName = string

// NamespaceName is a DNS label.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type NamespaceName = string

// QualifiedName is a label key or a resource name, such as example.com/gpu.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$`
type QualifiedName = string

// LabelValue is the value of a label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$`
type LabelValue = string

// AnnotationValue is the value of an annotation.
// +kubebuilder:validation:MaxLength=16384
type AnnotationValue = string

// Quantity is an amount that is not negative, such as 8, 500m, "1.5" or 64Gi.
// It is resource.Quantity, by way of a second alias because controller-gen looks through the first.
type Quantity = boundedQuantity

// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:MaxLength=64
// +kubebuilder:validation:Pattern=`^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`
type boundedQuantity = resource.Quantity

// Labels are label keys with their values.
// +kubebuilder:object:generate=false
// +kubebuilder:validation:MaxProperties=64
type Labels map[string]LabelValue

// DeepCopyInto is written out, here and below, because controller-gen cannot copy a map of aliases.
func (l Labels) DeepCopyInto(out *Labels) { *out = l.DeepCopy() }

// DeepCopy returns a copy.
func (l Labels) DeepCopy() Labels { return maps.Clone(l) }

// Annotations are annotation keys with their values.
// +kubebuilder:object:generate=false
// +kubebuilder:validation:MaxProperties=64
type Annotations map[string]AnnotationValue

// DeepCopyInto copies a into out.
func (a Annotations) DeepCopyInto(out *Annotations) { *out = a.DeepCopy() }

// DeepCopy returns a copy.
func (a Annotations) DeepCopy() Annotations { return maps.Clone(a) }

// Quantities are amounts by resource. The type converts to and from corev1.ResourceList.
// +kubebuilder:object:generate=false
// +kubebuilder:validation:MaxProperties=64
type Quantities map[corev1.ResourceName]Quantity

// DeepCopyInto copies q into out.
func (q Quantities) DeepCopyInto(out *Quantities) { *out = q.DeepCopy() }

// DeepCopy returns a copy.
func (q Quantities) DeepCopy() Quantities { return Quantities(corev1.ResourceList(q).DeepCopy()) }

// Metadata is copied to the object that an entry becomes.
type Metadata struct {
	// labels are set on the object.
	// +optional
	Labels Labels `json:"labels,omitempty"`

	// annotations are set on the object.
	// +optional
	Annotations Annotations `json:"annotations,omitempty"`
}

// LabelSelector is a Kubernetes label selector with bounds. An empty one matches everything.
// +structType=atomic
type LabelSelector struct {
	// matchLabels must all be present with these values.
	// +optional
	MatchLabels Labels `json:"matchLabels,omitempty"`

	// matchExpressions must all hold.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelRequirement relates a label's key to values.
type LabelRequirement struct {
	// key is the label's key.
	// +required
	Key QualifiedName `json:"key"`

	// operator is In, NotIn, Exists or DoesNotExist.
	// +required
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// values are required for In and NotIn, and refused otherwise.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Values []LabelValue `json:"values,omitempty"`
}

// ToMeta returns the selector in Kubernetes' own type, and nil for nil.
func (s *LabelSelector) ToMeta() *metav1.LabelSelector {
	if s == nil {
		return nil
	}
	out := &metav1.LabelSelector{MatchLabels: s.MatchLabels}
	for _, requirement := range s.MatchExpressions {
		out.MatchExpressions = append(out.MatchExpressions, metav1.LabelSelectorRequirement(requirement))
	}
	return out
}

// LabelSelectorFromMeta is the inverse of ToMeta.
func LabelSelectorFromMeta(s *metav1.LabelSelector) *LabelSelector {
	if s == nil {
		return nil
	}
	out := &LabelSelector{MatchLabels: s.MatchLabels}
	for _, requirement := range s.MatchExpressions {
		out.MatchExpressions = append(out.MatchExpressions, LabelRequirement(requirement))
	}
	return out
}

// Toleration is a pod's toleration with bounds. It converts to and from corev1.Toleration.
type Toleration struct {
	// key is the taint's key. Without one, operator must be Exists and every taint is tolerated.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key,omitempty"`

	// operator is Equal, which is assumed when unset, or Exists.
	// +optional
	// +kubebuilder:validation:Enum=Equal;Exists
	Operator corev1.TolerationOperator `json:"operator,omitempty"`

	// value is the taint's value, for Equal.
	// +optional
	Value LabelValue `json:"value,omitempty"`

	// effect is the taint's effect. Unset tolerates all effects.
	// +optional
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect,omitempty"`

	// tolerationSeconds limits how long a NoExecute taint is tolerated.
	// +optional
	TolerationSeconds *int64 `json:"tolerationSeconds,omitempty"`
}

// Taint is a taint that the nodes of a flavor carry.
type Taint struct {
	// key is the taint's key.
	// +required
	Key QualifiedName `json:"key"`

	// value is the taint's value.
	// +optional
	Value LabelValue `json:"value,omitempty"`

	// effect is NoSchedule, PreferNoSchedule or NoExecute.
	// +required
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// ObjectReference names an object.
type ObjectReference struct {
	// apiVersion is the object's API group and version.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion,omitempty"`

	// kind is the object's kind.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// namespace is unset for a cluster-scoped object.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// name is the object's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// String gives the kind and name as messages show them, such as "LocalQueue team-a/batch".
func (r ObjectReference) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

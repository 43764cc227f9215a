// Package v1alpha1 holds the kueuestack.io API: KueueStack, which describes a cluster's batch platform,
// and AdmissionReport, which tells the owners of a namespace why their jobs wait.
//
// The types repeat Kueue's field names without embedding Kueue's types, so that Kueue's defaults,
// transition rules and future changes never become part of this API.
//
// +kubebuilder:object:generate=true
// +groupName=kueuestack.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kinds of this API.
const (
	KueueStackKind      = "KueueStack"
	AdmissionReportKind = "AdmissionReport"
)

const (
	// StackLabel holds the name of the stack that manages an object.
	StackLabel = "kueuestack.io/stack"
	// ClosedLabel is true on a LocalQueue that takes no new jobs.
	ClosedLabel = "kueuestack.io/closed"
	// Finalizer holds a stack whose deletionPolicy is Delete until its objects are gone.
	Finalizer = "kueuestack.io/delete-managed-objects"
	// FieldManager is the name under which the operator writes.
	FieldManager = "kueuestack"
)

var (
	// GroupVersion identifies this API.
	GroupVersion = schema.GroupVersion{Group: "kueuestack.io", Version: "v1alpha1"}

	schemeBuilder = runtime.NewSchemeBuilder(addKnownTypes)

	// AddToScheme registers the kinds of this API.
	AddToScheme = schemeBuilder.AddToScheme
)

func addKnownTypes(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &KueueStack{}, &KueueStackList{}, &AdmissionReport{}, &AdmissionReportList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

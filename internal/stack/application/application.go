// Package application turns a stack's install field into the Argo CD Application that installs Kueue,
// checks that field, and turns an existing Application back into one. It is pure.
//
// Argo CD's Go types cannot share a module with Kueue's, so the part of them that matters is declared here.
package application

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersionKind identifies Argo CD's Application.
var GroupVersionKind = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}

// Application is the part of Argo CD's Application that the operator writes or reads.
type Application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   Spec    `json:"spec"`
	Status *Status `json:"status,omitempty"`
}

// Spec says what Argo CD installs, where, and how.
type Spec struct {
	Project     string      `json:"project"`
	Source      *Source     `json:"source,omitempty"`
	Sources     []Source    `json:"sources,omitempty"`
	Destination Destination `json:"destination"`
	SyncPolicy  *SyncPolicy `json:"syncPolicy,omitempty"`
}

// Source is a chart and its values.
type Source struct {
	RepoURL        string `json:"repoURL"`
	Chart          string `json:"chart,omitempty"`
	Path           string `json:"path,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
	Helm           *Helm  `json:"helm,omitempty"`
}

// Helm holds a release's name and values. Only the first two fields are ever rendered.
type Helm struct {
	ReleaseName  string          `json:"releaseName,omitempty"`
	Values       string          `json:"values,omitempty"`
	ValuesObject map[string]any  `json:"valuesObject,omitempty"`
	ValueFiles   []string        `json:"valueFiles,omitempty"`
	Parameters   []HelmParameter `json:"parameters,omitempty"`
}

// HelmParameter is one --set of Helm.
type HelmParameter struct {
	Name        string `json:"name,omitempty"`
	Value       string `json:"value,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// Destination is a cluster, by server or by name, and a namespace in it.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// SyncPolicy says when and how Argo CD syncs.
type SyncPolicy struct {
	Automated   *Automated `json:"automated,omitempty"`
	SyncOptions []string   `json:"syncOptions,omitempty"`
	Retry       *Retry     `json:"retry,omitempty"`
}

// Automated makes Argo CD sync without being asked.
type Automated struct {
	Prune    bool `json:"prune,omitempty"`
	SelfHeal bool `json:"selfHeal,omitempty"`
}

// Retry says how often one sync is attempted.
type Retry struct {
	Limit   int64   `json:"limit,omitempty"`
	Backoff Backoff `json:"backoff"`
}

// Backoff spaces the attempts of a sync.
type Backoff struct {
	Duration    string `json:"duration,omitempty"`
	Factor      int64  `json:"factor,omitempty"`
	MaxDuration string `json:"maxDuration,omitempty"`
}

// Status is what Argo CD reports.
type Status struct {
	Sync           SyncStatus      `json:"sync"`
	Health         Health          `json:"health"`
	Conditions     []Condition     `json:"conditions,omitempty"`
	OperationState *OperationState `json:"operationState,omitempty"`
	Resources      []Resource      `json:"resources,omitempty"`
	ReconciledAt   *metav1.Time    `json:"reconciledAt,omitempty"`
}

// SyncStatus is the result of Argo CD's last comparison.
type SyncStatus struct {
	Status     string     `json:"status"`
	Revision   string     `json:"revision,omitempty"`
	ComparedTo ComparedTo `json:"comparedTo"`
}

// ComparedTo is the spec that the last comparison used.
type ComparedTo struct {
	Source      Source      `json:"source"`
	Destination Destination `json:"destination"`
}

// Health is the health of an Application or of one of its resources.
type Health struct {
	Status string `json:"status,omitempty"`
}

// Condition is an error or a warning of Argo CD.
type Condition struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// OperationState describes the running or the last sync.
type OperationState struct {
	Phase      string       `json:"phase"`
	Message    string       `json:"message,omitempty"`
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	SyncResult SyncResult   `json:"syncResult"`
}

// SyncResult says what a sync did with each object.
type SyncResult struct {
	Source    Source     `json:"source"`
	Resources []Resource `json:"resources,omitempty"`
}

// Resource is an object that the Application holds or should hold.
type Resource struct {
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Status    string `json:"status,omitempty"`
	Message   string `json:"message,omitempty"`
	Health    Health `json:"health"`
	// RequiresPruning says that the sources lack it.
	RequiresPruning bool `json:"requiresPruning,omitempty"`
}

// Unstructured returns the Application as it is applied or printed.
func (a *Application) Unstructured() (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(a)
	if err != nil {
		return nil, fmt.Errorf("encoding Application %s: %w", a.Name, err)
	}
	return &unstructured.Unstructured{Object: content}, nil
}

// FromUnstructured reads an Application, and drops the fields that are not declared here.
func FromUnstructured(object *unstructured.Unstructured) (*Application, error) {
	app := &Application{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, app); err != nil {
		return nil, fmt.Errorf("decoding Application %s: %w", object.GetName(), err)
	}
	return app, nil
}

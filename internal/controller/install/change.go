package install

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// wholeFields are the parts of the spec that must hold what is rendered and nothing else. A stray valuesObject,
// parameter or second source would silently win over ours. All other fields are left to whoever set them.
var wholeFields = [][]string{
	{"spec", "project"},
	{"spec", "source"},
	{"spec", "sources"},
	{"spec", "destination"},
	{"spec", "syncPolicy", "automated"},
	{"spec", "syncPolicy", "syncOptions"},
	{"spec", "syncPolicy", "retry"},
}

// change is what brings an Application in line.
type change struct {
	// takeover is a merge patch that removes what others have set and a server-side apply would leave. It sets the
	// new spec in the same write, so that Argo CD never syncs a mixture. It is nil when there is nothing to remove.
	takeover map[string]any
	desired  *unstructured.Unstructured
}

// planChange returns nil when live, which may be nil, is as rendered.
func planChange(rendered *application.Application, live *unstructured.Unstructured) (*change, error) {
	desired, err := withHash(rendered)
	if err != nil {
		return nil, err
	}
	c := &change{desired: desired}
	// Two clusters that race for a name on a hub must not take it from each other.
	desired.SetResourceVersion(lifecycle.OnlyIfAbsent)
	if live != nil {
		patch, err := takeoverPatch(live, desired)
		if err != nil {
			return nil, err
		}
		if len(patch) == 0 && lifecycle.HasAll(live.GetLabels(), desired.GetLabels()) && lifecycle.HasAll(live.GetAnnotations(), desired.GetAnnotations()) {
			return nil, nil
		}
		if removes(patch) {
			c.takeover = patch
			if err := unstructured.SetNestedField(patch, live.GetResourceVersion(), "metadata", "resourceVersion"); err != nil {
				return nil, err
			}
		}
		desired.SetResourceVersion(live.GetResourceVersion())
	}
	// Argo CD would take minutes to notice a new project, and until it removes this its errors are those of the old spec.
	annotations := desired.GetAnnotations()
	annotations[application.RefreshAnnotation] = "normal"
	desired.SetAnnotations(annotations)
	return c, nil
}

// withHash makes it show that the stack dropped a label or an annotation, which the live object alone cannot.
func withHash(rendered *application.Application) (*unstructured.Unstructured, error) {
	desired, err := rendered.Unstructured()
	if err != nil {
		return nil, err
	}
	data, err := desired.MarshalJSON()
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(data)
	annotations := desired.GetAnnotations()
	annotations[queues.HashAnnotation] = hex.EncodeToString(sum[:8])
	desired.SetAnnotations(annotations)
	return desired, nil
}

// takeoverPatch is the merge patch that makes the wholeFields of live those of desired. On adoption it also
// removes the marks of the tool that managed the Application.
func takeoverPatch(live, desired *unstructured.Unstructured) (map[string]any, error) {
	goal := live.DeepCopy()
	if live.GetLabels()[v1alpha1.StackLabel] != desired.GetLabels()[v1alpha1.StackLabel] {
		cluster.RemoveTrackingMarks(goal)
		if len(goal.GetOwnerReferences()) == 0 {
			goal.SetOwnerReferences(nil)
		}
	}
	for _, path := range wholeFields {
		unstructured.RemoveNestedField(goal.Object, path...)
		if value, found, _ := unstructured.NestedFieldNoCopy(desired.Object, path...); found {
			if err := unstructured.SetNestedField(goal.Object, value, path...); err != nil {
				return nil, err
			}
		}
	}
	data, err := client.MergeFrom(live).Data(goal)
	if err != nil {
		return nil, err
	}
	var patch map[string]any
	err = json.Unmarshal(data, &patch)
	return patch, err
}

// removes reports whether a merge patch holds a null.
func removes(patch map[string]any) bool {
	for _, value := range patch {
		if object, ok := value.(map[string]any); value == nil || (ok && removes(object)) {
			return true
		}
	}
	return false
}

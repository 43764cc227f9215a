package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// differences lists the fields that the stack sets and the live object has otherwise. Quantities are compared by
// value, and what the stack omits is not compared, so defaults and the fields of others are no difference.
func differences(desired, live queues.Object) []string {
	var fields []string
	if !HasAll(live.GetLabels(), desired.GetLabels()) {
		fields = append(fields, "metadata.labels")
	}
	if !HasAll(live.GetAnnotations(), desired.GetAnnotations(), bookkeeping...) {
		fields = append(fields, "metadata.annotations")
	}
	if class, isClass := desired.(*kueue.WorkloadPriorityClass); isClass {
		return append(fields, classDifferences(class, live.(*kueue.WorkloadPriorityClass))...)
	}
	want, have := queues.SpecOf(desired), queues.SpecOf(live)
	for i := range want.NumField() {
		if !want.Field(i).IsZero() && !satisfies(have.Field(i).Interface(), want.Field(i).Interface()) {
			fields = append(fields, "spec."+queues.FieldName(want, i))
		}
	}
	return fields
}

func classDifferences(desired, live *kueue.WorkloadPriorityClass) []string {
	var fields []string
	if desired.Value != live.Value {
		fields = append(fields, "value")
	}
	if desired.Description != "" && desired.Description != live.Description {
		fields = append(fields, "description")
	}
	return fields
}

// satisfies follows the way in which server-side apply merges each field of Kueue's specs. It must find no
// difference that an apply would leave in place, or the controller would write for ever.
func satisfies(have, want any) bool {
	switch want := want.(type) {
	case *kueue.ClusterQueuePreemption, *kueue.FlavorFungibility, *kueue.FairSharing:
		return equality.Semantic.DeepDerivative(want, have)
	case *kueue.AdmissionChecksStrategy:
		return hasChecks(have.(*kueue.AdmissionChecksStrategy), want)
	case *kueue.ProvisioningRequestRetryStrategy:
		have, _ := have.(*kueue.ProvisioningRequestRetryStrategy)
		same := func(have, want *int32) bool { return want == nil || ptr.Equal(have, want) }
		return have != nil && same(have.BackoffLimitCount, want.BackoffLimitCount) &&
			same(have.BackoffBaseSeconds, want.BackoffBaseSeconds) && same(have.BackoffMaxSeconds, want.BackoffMaxSeconds)
	case *kueue.ProvisioningRequestPodSetUpdates:
		have, _ := have.(*kueue.ProvisioningRequestPodSetUpdates)
		return have != nil && sets.New(have.NodeSelector...).HasAll(want.NodeSelector...)
	case []corev1.ResourceName:
		return sets.New(have.([]corev1.ResourceName)...).HasAll(want...)
	case map[string]kueue.Parameter:
		return HasAll(have.(map[string]kueue.Parameter), want)
	default:
		return equality.Semantic.DeepEqual(want, have)
	}
}

func hasChecks(have, want *kueue.AdmissionChecksStrategy) bool {
	if have == nil {
		return false
	}
	for _, wanted := range want.AdmissionChecks {
		at := slices.IndexFunc(have.AdmissionChecks, func(rule kueue.AdmissionCheckStrategyRule) bool { return rule.Name == wanted.Name })
		if at < 0 || slices.ContainsFunc(wanted.OnFlavors, func(flavor kueue.ResourceFlavorReference) bool {
			return !slices.Contains(have.AdmissionChecks[at].OnFlavors, flavor)
		}) {
			return false
		}
	}
	return true
}

// HasAll says whether have holds every entry of want, apart from those of some keys.
func HasAll[V comparable](have, want map[string]V, except ...string) bool {
	for key, value := range want {
		if found, has := have[key]; (!has || found != value) && !slices.Contains(except, key) {
			return false
		}
	}
	return true
}

// bookkeeping holds the annotations that describe a rendering, and are no part of it.
var bookkeeping = []string{queues.HashAnnotation, queues.FieldsAnnotation, queues.AdoptedAnnotation, quota.HandoverAnnotation}

func sameRendering(desired, live queues.Object) bool {
	return sameAnnotation(desired, live, queues.HashAnnotation) && sameAnnotation(desired, live, queues.FieldsAnnotation)
}

func sameAnnotation(a, b queues.Object, key string) bool {
	return a.GetAnnotations()[key] == b.GetAnnotations()[key]
}

// immutableChange names a field that Kueue would not let change, or is empty.
func immutableChange(desired, live queues.Object, catalog *cluster.Catalog) string {
	switch desired := desired.(type) {
	case *kueue.ClusterQueue:
		// A policy that others have set stays. Kueue checks this even with the feature gate off.
		want, have := desired.Spec.ConcurrentAdmissionPolicy, live.(*kueue.ClusterQueue).Spec.ConcurrentAdmissionPolicy
		if (want != nil || (have != nil && queues.WasRendered(live, "concurrentAdmissionPolicy"))) && !equality.Semantic.DeepEqual(want, have) {
			return "concurrentAdmissionPolicy"
		}
	case *kueue.AdmissionCheck:
		if desired.Spec.ControllerName != live.(*kueue.AdmissionCheck).Spec.ControllerName {
			return "controllerName"
		}
	case *kueue.Topology:
		want, have := desired.Spec.Levels, live.(*kueue.Topology).Spec.Levels
		if !slices.Equal(want, have) && (!release.MutableTopologies.In(catalog) || !endsInHost(want) || !endsInHost(have)) {
			return "levels"
		}
	case *kueue.ResourceFlavor:
		have := &live.(*kueue.ResourceFlavor).Spec
		if have.TopologyName == nil {
			return ""
		}
		switch want := &queues.AppliedOver(desired, live).(*kueue.ResourceFlavor).Spec; {
		case !equality.Semantic.DeepEqual(want.TopologyName, have.TopologyName):
			return "topologyName"
		case release.MutableTopologies.In(catalog):
		case !equality.Semantic.DeepEqual(want.NodeLabels, have.NodeLabels):
			return "nodeLabels"
		case !equality.Semantic.DeepEqual(want.Tolerations, have.Tolerations):
			return "tolerations"
		}
	}
	return ""
}

func endsInHost(levels []kueue.TopologyLevel) bool {
	return len(levels) > 0 && levels[len(levels)-1].NodeLabel == corev1.LabelHostname
}

// Merged returns the object as it would be after a step that writes it, without Kueue's defaults.
func Merged(step Step) queues.Object {
	if step.Action == Create {
		return step.Desired.DeepCopyObject().(queues.Object)
	}
	merged, live := queues.AppliedOver(step.Desired, step.Live), step.Live.DeepCopyObject().(queues.Object)
	if step.Action == Adopt {
		cluster.RemoveTrackingMarks(live)
	}
	for _, key := range bookkeeping {
		delete(live.GetAnnotations(), key)
	}
	merged.SetUID(live.GetUID())
	merged.SetCreationTimestamp(live.GetCreationTimestamp())
	merged.SetLabels(labels.Merge(live.GetLabels(), merged.GetLabels()))
	merged.SetAnnotations(labels.Merge(live.GetAnnotations(), merged.GetAnnotations()))
	return merged
}

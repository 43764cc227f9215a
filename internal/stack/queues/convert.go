package queues

import (
	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// The functions here carry fields that have Kueue's names over to Kueue's types. What is unset stays unset.

func flavorSpec(flavor *v1alpha1.Flavor) kueue.ResourceFlavorSpec {
	spec := kueue.ResourceFlavorSpec{
		NodeLabels:   flavor.NodeLabels,
		TopologyName: Optional(kueue.TopologyReference(flavor.TopologyName)),
	}
	for _, taint := range flavor.NodeTaints {
		spec.NodeTaints = append(spec.NodeTaints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	for _, toleration := range flavor.Tolerations {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration(toleration))
	}
	return spec
}

func preemption(in *v1alpha1.Preemption) *kueue.ClusterQueuePreemption {
	if in == nil {
		return nil
	}
	out := kueue.ClusterQueuePreemption{
		WithinClusterQueue:  kueue.PreemptionPolicy(in.WithinClusterQueue),
		ReclaimWithinCohort: kueue.PreemptionPolicy(in.ReclaimWithinCohort),
	}
	if borrow := in.BorrowWithinCohort; borrow != nil {
		out.BorrowWithinCohort = Optional(kueue.BorrowWithinCohort{
			Policy:               kueue.BorrowWithinCohortPolicy(borrow.Policy),
			MaxPriorityThreshold: borrow.MaxPriorityThreshold,
		})
	}
	return Optional(out)
}

func flavorFungibility(in *v1alpha1.FlavorFungibility) *kueue.FlavorFungibility {
	if in == nil {
		return nil
	}
	return Optional(kueue.FlavorFungibility{
		WhenCanBorrow:  kueue.FlavorFungibilityPolicy(in.WhenCanBorrow),
		WhenCanPreempt: kueue.FlavorFungibilityPolicy(in.WhenCanPreempt),
		Preference:     Optional(kueue.FlavorFungibilityPreference(in.Preference)),
	})
}

func fairSharing(in *v1alpha1.FairSharing) *kueue.FairSharing {
	if in == nil {
		return nil
	}
	return &kueue.FairSharing{Weight: in.Weight}
}

func checksStrategy(in *v1alpha1.AdmissionChecksStrategy) *kueue.AdmissionChecksStrategy {
	if in == nil || len(in.AdmissionChecks) == 0 {
		return nil
	}
	out := &kueue.AdmissionChecksStrategy{}
	for _, check := range in.AdmissionChecks {
		rule := kueue.AdmissionCheckStrategyRule{Name: kueue.AdmissionCheckReference(check.Name)}
		for _, flavor := range check.OnFlavors {
			rule.OnFlavors = append(rule.OnFlavors, kueue.ResourceFlavorReference(flavor))
		}
		out.AdmissionChecks = append(out.AdmissionChecks, rule)
	}
	return out
}

func admissionScope(in *v1alpha1.AdmissionScope) *kueue.AdmissionScope {
	if in == nil {
		return nil
	}
	return &kueue.AdmissionScope{AdmissionMode: kueue.AdmissionMode(in.AdmissionMode)}
}

func concurrentAdmission(in *v1alpha1.ConcurrentAdmissionPolicy) *kueue.ConcurrentAdmissionPolicy {
	if in == nil {
		return nil
	}
	migration := kueue.ConcurrentAdmissionMigration{Mode: kueue.ConcurrentAdmissionMigrationMode(in.Migration.Mode)}
	if constraints := in.Migration.Constraints; constraints != nil {
		migration.Constraints = &kueue.ConcurrentAdmissionConstraints{
			LastAcceptableFlavorName: Optional(kueue.ResourceFlavorReference(constraints.LastAcceptableFlavorName)),
		}
	}
	return &kueue.ConcurrentAdmissionPolicy{Migration: migration}
}

// Optional returns a pointer to the value, or nil for the zero value.
func Optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

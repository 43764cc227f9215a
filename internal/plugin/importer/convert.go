package importer

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

func flavor(_ source, object *kueue.ResourceFlavor) v1alpha1.Flavor {
	flavor := v1alpha1.Flavor{
		Name:         object.Name,
		Metadata:     metadata(object),
		NodeLabels:   object.Spec.NodeLabels,
		TopologyName: string(ptr.Deref(object.Spec.TopologyName, "")),
	}
	for _, taint := range object.Spec.NodeTaints {
		flavor.NodeTaints = append(flavor.NodeTaints, v1alpha1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	// Even a default operator stays: with a topology, Kueue refuses any change to the list.
	for _, toleration := range object.Spec.Tolerations {
		flavor.Tolerations = append(flavor.Tolerations, v1alpha1.Toleration(toleration))
	}
	return flavor
}

func topology(_ source, object *kueue.Topology) v1alpha1.Topology {
	topology := v1alpha1.Topology{Name: object.Name, Metadata: metadata(object)}
	for _, level := range object.Spec.Levels {
		topology.Levels = append(topology.Levels, v1alpha1.TopologyLevel(level))
	}
	return topology
}

func (im *importer) priorityClass(s source, object *kueue.WorkloadPriorityClass) v1alpha1.WorkloadPriorityClass {
	if s.Object.Object["value"] == nil {
		im.lose(s, "value", "not set, which Kueue would refuse; the stack says 0")
	}
	return v1alpha1.WorkloadPriorityClass{
		Name:        object.Name,
		Metadata:    metadata(object),
		Value:       object.Value,
		Description: object.Description,
	}
}

func (im *importer) cohort(s source, object *kueue.Cohort) v1alpha1.Cohort {
	return v1alpha1.Cohort{
		Name:        object.Name,
		Metadata:    metadata(object),
		ParentName:  string(object.Spec.ParentName),
		Quotas:      im.quotas(s, object.Spec.ResourceGroups),
		FairSharing: fairSharing(object.Spec.FairSharing),
	}
}

func (im *importer) queue(s source, object *kueue.ClusterQueue) v1alpha1.Queue {
	spec := &object.Spec
	queue := v1alpha1.Queue{
		Name:                    object.Name,
		Metadata:                metadata(object),
		Quotas:                  im.quotas(s, spec.ResourceGroups),
		NamespaceSelector:       v1alpha1.LabelSelectorFromMeta(spec.NamespaceSelector),
		CohortName:              string(spec.CohortName),
		QueueingStrategy:        unlessDefault(spec.QueueingStrategy, kueue.BestEffortFIFO),
		Preemption:              preemption(spec.Preemption),
		FlavorFungibility:       fungibility(spec.FlavorFungibility),
		FairSharing:             fairSharing(spec.FairSharing),
		StopPolicy:              stopPolicy(spec.StopPolicy),
		AdmissionChecksStrategy: admissionChecks(spec.AdmissionChecksStrategy),
	}
	if spec.AdmissionScope != nil {
		queue.AdmissionScope = &v1alpha1.AdmissionScope{AdmissionMode: string(spec.AdmissionScope.AdmissionMode)}
	}
	if policy := spec.ConcurrentAdmissionPolicy; policy != nil {
		migration := v1alpha1.Migration{Mode: string(policy.Migration.Mode)}
		if constraints := policy.Migration.Constraints; constraints != nil {
			migration.Constraints = &v1alpha1.MigrationConstraints{LastAcceptableFlavorName: string(ptr.Deref(constraints.LastAcceptableFlavorName, ""))}
		}
		queue.ConcurrentAdmissionPolicy = &v1alpha1.ConcurrentAdmissionPolicy{Migration: migration}
	}
	return queue
}

func localQueue(s source, object *kueue.LocalQueue) v1alpha1.LocalQueue {
	return v1alpha1.LocalQueue{
		Namespace:   s.ref.Namespace,
		Name:        unlessDefault(object.Name, string(object.Spec.ClusterQueue)),
		Metadata:    metadata(object),
		StopPolicy:  stopPolicy(object.Spec.StopPolicy),
		Closed:      queues.Optional(cluster.IsClosed(object)),
		FairSharing: fairSharing(object.Spec.FairSharing),
	}
}

func preemption(from *kueue.ClusterQueuePreemption) *v1alpha1.Preemption {
	policies := ptr.Deref(from, kueue.ClusterQueuePreemption{})
	borrow := ptr.Deref(policies.BorrowWithinCohort, kueue.BorrowWithinCohort{})
	return queues.Optional(v1alpha1.Preemption{
		WithinClusterQueue:  unlessDefault(policies.WithinClusterQueue, kueue.PreemptionPolicyNever),
		ReclaimWithinCohort: unlessDefault(policies.ReclaimWithinCohort, kueue.PreemptionPolicyNever),
		BorrowWithinCohort: queues.Optional(v1alpha1.BorrowWithinCohort{
			Policy:               unlessDefault(borrow.Policy, kueue.BorrowWithinCohortPolicyNever),
			MaxPriorityThreshold: borrow.MaxPriorityThreshold,
		}),
	})
}

func fungibility(from *kueue.FlavorFungibility) *v1alpha1.FlavorFungibility {
	policies := ptr.Deref(from, kueue.FlavorFungibility{})
	return queues.Optional(v1alpha1.FlavorFungibility{
		WhenCanBorrow:  unlessDefault(policies.WhenCanBorrow, kueue.MayStopSearch),
		WhenCanPreempt: unlessDefault(policies.WhenCanPreempt, kueue.TryNextFlavor),
		Preference:     string(ptr.Deref(policies.Preference, "")),
	})
}

func fairSharing(from *kueue.FairSharing) *v1alpha1.FairSharing {
	if from == nil || from.Weight == nil || from.Weight.Equal(resource.MustParse("1")) {
		return nil
	}
	return &v1alpha1.FairSharing{Weight: from.Weight}
}

func stopPolicy(from *kueue.StopPolicy) v1alpha1.StopPolicy {
	return v1alpha1.StopPolicy(unlessDefault(ptr.Deref(from, ""), kueue.None))
}

func admissionChecks(from *kueue.AdmissionChecksStrategy) *v1alpha1.AdmissionChecksStrategy {
	if from == nil || len(from.AdmissionChecks) == 0 {
		return nil
	}
	strategy := &v1alpha1.AdmissionChecksStrategy{}
	for _, check := range from.AdmissionChecks {
		rule := v1alpha1.AdmissionCheckRule{Name: string(check.Name)}
		for _, flavor := range check.OnFlavors {
			rule.OnFlavors = append(rule.OnFlavors, string(flavor))
		}
		strategy.AdmissionChecks = append(strategy.AdmissionChecks, rule)
	}
	return strategy
}

func unlessDefault[T ~string](value, assumed T) string {
	if value == assumed {
		return ""
	}
	return string(value)
}

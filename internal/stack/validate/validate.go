// Package validate makes the checks of a KueueStack that its schema cannot afford. It refuses whatever Kueue's
// own schema and webhooks would refuse of the rendered objects, so that a stack is applied whole or not at all.
// It looks at the stack alone, never at a cluster.
package validate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/stack/validate/fieldcheck"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Stack returns every fault of a stack that has passed its schema, in an order that depends only on the stack.
// The detail of each says how to cure it.
func Stack(stack *v1alpha1.KueueStack) field.ErrorList {
	if size := queues.DefaultsSize(&stack.Spec); size > queues.MaxDefaultsSize {
		return field.ErrorList{field.Forbidden(field.NewPath(queues.DefaultsPath), fmt.Sprintf(
			"repeated in %d queues it comes to %d KiB, and the limit is %d KiB: shorten it, or split the queues over several stacks",
			len(stack.Spec.Queues), size>>10, queues.MaxDefaultsSize>>10))}
	}
	return asWritten(&stack.Spec, faultsOf(stack))
}

// asWritten lays each fault where its field is written. One in queueDefaults is given once, with the queues that have it.
func asWritten(spec *v1alpha1.KueueStackSpec, faults field.ErrorList) field.ErrorList {
	var kept field.ErrorList
	inheritors := map[string][]string{}
	for _, fault := range faults {
		var queue string
		if fault.Field, queue = queues.WrittenAt(spec, fault.Field); queue != "" {
			if inheritors[fault.Error()] = append(inheritors[fault.Error()], queue); len(inheritors[fault.Error()]) > 1 {
				continue
			}
		}
		kept = append(kept, fault)
	}
	for _, fault := range kept {
		if names := inheritors[fault.Error()]; names != nil {
			fault.Detail += " (in queue " + prose.Few(names) + ")"
		}
	}
	return kept
}

func faultsOf(stack *v1alpha1.KueueStack) field.ErrorList {
	spec, path := &queues.WithDefaults(stack).Spec, field.NewPath("spec")
	c := &checker{errs: application.Validate(spec.Install)}
	if defaults := stack.Spec.QueueDefaults; defaults != nil {
		c.inherited = defaults.Quotas
	}
	for i := range spec.Flavors {
		c.flavor(&spec.Flavors[i], path.Child("flavors").Index(i))
	}
	if spec.FlavorDiscovery != nil {
		c.discovery(spec.FlavorDiscovery, path.Child("flavorDiscovery"))
	}
	for i := range spec.Topologies {
		c.topology(&spec.Topologies[i], path.Child("topologies").Index(i))
	}
	c.admissionChecks(spec.AdmissionChecks, path.Child("admissionChecks"))
	c.cohorts(spec.Cohorts, path.Child("cohorts"))
	for i := range spec.Queues {
		c.queue(&spec.Queues[i], path.Child("queues").Index(i))
		c.concurrentAdmission(&spec.Queues[i], spec.Install, path.Child("queues").Index(i).Child("concurrentAdmissionPolicy"))
	}
	c.combinedChecks(spec, path.Child("queues"))
	c.uniqueLocalQueues(spec.Queues, path.Child("queues"))
	for i, class := range spec.WorkloadPriorityClasses {
		c.add(fieldcheck.Metadata(class.Metadata, path.Child("workloadPriorityClasses").Index(i))...)
	}
	return c.errs
}

// checker collects the faults of one stack.
type checker struct {
	errs field.ErrorList
	// inherited are the quotas of queueDefaults.
	inherited []v1alpha1.Quota
}

func (c *checker) add(errs ...*field.Error) { c.errs = append(c.errs, errs...) }

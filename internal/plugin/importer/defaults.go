package importer

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// minQueuesForDefaults keeps a small stack readable without looking in two places.
const minQueuesForDefaults = 3

// factorDefaults moves to queueDefaults the values that most queues have, of the fields that all of them set. A queue
// could not unset the others. A stopPolicy stays where it is, or the next queue to be added would be stopped too.
func factorDefaults(spec *v1alpha1.KueueStackSpec) {
	if len(spec.Queues) < minQueuesForDefaults {
		return
	}
	short := spec.DeepCopy()
	all, d := short.Queues, &v1alpha1.QueueDefaults{}
	short.QueueDefaults = d
	d.Labels = factorMap(all, func(q *v1alpha1.Queue) v1alpha1.Labels { return q.Labels }, nil)
	d.Annotations = factorMap(all, func(q *v1alpha1.Queue) v1alpha1.Annotations { return q.Annotations }, nil)
	d.Quotas = factorQuotas(all)
	d.NamespaceSelector = factor(all, func(q *v1alpha1.Queue) **v1alpha1.LabelSelector { return &q.NamespaceSelector })
	d.CohortName = factor(all, func(q *v1alpha1.Queue) *string { return &q.CohortName })
	d.QueueingStrategy = factor(all, func(q *v1alpha1.Queue) *string { return &q.QueueingStrategy })
	d.FairSharing = factor(all, func(q *v1alpha1.Queue) **v1alpha1.FairSharing { return &q.FairSharing })
	d.AdmissionChecksStrategy = factor(all, func(q *v1alpha1.Queue) **v1alpha1.AdmissionChecksStrategy { return &q.AdmissionChecksStrategy })
	d.AdmissionScope = factor(all, func(q *v1alpha1.Queue) **v1alpha1.AdmissionScope { return &q.AdmissionScope })
	d.ConcurrentAdmissionPolicy = factor(all, func(q *v1alpha1.Queue) **v1alpha1.ConcurrentAdmissionPolicy { return &q.ConcurrentAdmissionPolicy })
	d.Preemption = factorPolicies(all, func(q *v1alpha1.Queue) **v1alpha1.Preemption { return &q.Preemption },
		func(shared *v1alpha1.Preemption) *v1alpha1.QueueDefaults {
			return &v1alpha1.QueueDefaults{Preemption: shared}
		})
	d.FlavorFungibility = factorPolicies(all, func(q *v1alpha1.Queue) **v1alpha1.FlavorFungibility { return &q.FlavorFungibility },
		func(shared *v1alpha1.FlavorFungibility) *v1alpha1.QueueDefaults {
			return &v1alpha1.QueueDefaults{FlavorFungibility: shared}
		})
	for i := range all {
		if slices.ContainsFunc(all[i].Quotas, hasLimit) {
			all[i].CohortName = spec.Queues[i].CohortName // The schema wants it beside a limit.
		}
	}
	if len(keyOf(short)) < len(keyOf(spec)) && queues.DefaultsSize(short) <= queues.MaxDefaultsSize {
		spec.QueueDefaults, spec.Queues = d, all
	}
}

func hasLimit(quota v1alpha1.Quota) bool {
	return len(quota.BorrowingLimit)+len(quota.LendingLimit) > 0
}

// keyOf is the same for values that are written the same.
func keyOf[T any](value T) string {
	encoded, _ := json.Marshal(&value) // The API's types hold nothing that JSON cannot encode.
	return string(encoded)
}

// majority returns the value that more than half of some are.
func majority[T any](values []T) (most T, found bool) {
	counts := map[string]int{}
	for _, value := range values {
		key := keyOf(value)
		if counts[key]++; 2*counts[key] > len(values) {
			return value, true
		}
	}
	return most, false
}

// shared returns the value that most queues have in a field which all of them set, or else the zero value.
func shared[T comparable](all []v1alpha1.Queue, field func(*v1alpha1.Queue) *T) (most T) {
	values := make([]T, len(all))
	for i := range all {
		values[i] = *field(&all[i])
	}
	if !slices.Contains(values, most) {
		most, _ = majority(values)
	}
	return most
}

// factor returns the shared value of a field, and takes it out of the queues that have it.
func factor[T comparable](all []v1alpha1.Queue, field func(*v1alpha1.Queue) *T) T {
	var unset T
	most := shared(all, field)
	for i := range all {
		if value := field(&all[i]); keyOf(*value) == keyOf(most) {
			*value = unset
		}
	}
	return most
}

// factorPolicies is factor for a field that is merged policy by policy, so that a queue which differs might gain one.
func factorPolicies[T any](all []v1alpha1.Queue, field func(*v1alpha1.Queue) **T, alone func(*T) *v1alpha1.QueueDefaults) *T {
	defaults := alone(shared(all, field))
	if slices.ContainsFunc(all, func(queue v1alpha1.Queue) bool { return !equality.Semantic.DeepEqual(defaults.Apply(queue), queue) }) {
		return nil
	}
	return factor(all, field)
}

// factorMap does as factor for each key. Where no value has a majority, one that is a natural default will do.
func factorMap[Entry any, M ~map[K]V, K comparable, V any](all []Entry, field func(*Entry) M, natural func(V) bool) M {
	defaults := M{}
	for key := range maps.Clone(field(&all[0])) {
		var values []V
		for i := range all {
			if value, has := field(&all[i])[key]; has {
				values = append(values, value)
			}
		}
		most, found := majority(values)
		if !found && natural != nil {
			if at := slices.IndexFunc(values, natural); at >= 0 {
				most, found = values[at], true
			}
		}
		if !found || len(values) < len(all) {
			continue
		}
		defaults[key] = most
		for i := range all {
			if own := field(&all[i]); keyOf(own[key]) == keyOf(most) {
				delete(own, key)
			}
		}
	}
	return defaults
}

// factorQuotas looks only at the flavors with which all queues begin, since those of the defaults come first.
func factorQuotas(all []v1alpha1.Queue) (defaults []v1alpha1.Quota) {
	for at := 0; at < len(all[0].Quotas); at++ {
		flavor := all[0].Quotas[at].Flavor
		if slices.ContainsFunc(all, func(q v1alpha1.Queue) bool { return at >= len(q.Quotas) || q.Quotas[at].Flavor != flavor }) ||
			slices.ContainsFunc(defaults, func(earlier v1alpha1.Quota) bool { return earlier.Flavor == flavor }) {
			break
		}
		isZero := func(amount v1alpha1.Quantity) bool { return amount.IsZero() }
		defaults = append(defaults, v1alpha1.Quota{
			Flavor:         flavor,
			NominalQuota:   factorMap(all, func(q *v1alpha1.Queue) v1alpha1.Quantities { return q.Quotas[at].NominalQuota }, isZero),
			BorrowingLimit: factorMap(all, func(q *v1alpha1.Queue) v1alpha1.Quantities { return q.Quotas[at].BorrowingLimit }, nil),
			LendingLimit:   factorMap(all, func(q *v1alpha1.Queue) v1alpha1.Quantities { return q.Quotas[at].LendingLimit }, nil),
		})
	}
	isEmpty := func(quota v1alpha1.Quota) bool { return len(quota.NominalQuota) == 0 && !hasLimit(quota) }
	for len(defaults) > 0 && isEmpty(defaults[len(defaults)-1]) {
		defaults = defaults[:len(defaults)-1]
	}
	for i := range all {
		first, rest := all[i].Quotas[:len(defaults)], all[i].Quotas[len(defaults):]
		all[i].Quotas = slices.Concat(slices.DeleteFunc(slices.Clone(first), isEmpty), rest)
	}
	return defaults
}

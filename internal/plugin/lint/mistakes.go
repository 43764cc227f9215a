package lint

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// checkEmptyValues finds the keys that have no value. The API server drops these without a word, and YAML makes
// them of {cpu:8} and {cpu: 1,000}.
func (r *review) checkEmptyValues() {
	spec := stackDefinition().structural.Properties["spec"]
	paths := emptyValues(r.object.Object["spec"], &spec, field.NewPath("spec"))
	for _, path := range paths[:min(len(paths), maxListed)] {
		r.add(SeverityWarning, ReasonEmptyValue, path.String(), "has no value, so it is ignored",
			`Give it one or remove it. Within { }, a colon needs a space after it, and a comma starts the next key.`)
	}
}

func emptyValues(value any, s *schema.Structural, path *field.Path) (paths []*field.Path) {
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && s.Items != nil; i++ {
			paths = append(paths, emptyValues(value[i], s.Items, path.Index(i))...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch child := childSchema(s, key); {
			case child == nil:
			case value[key] != nil:
				paths = append(paths, emptyValues(value[key], child, path.Child(key))...)
			// An absent list or map is an empty one, which is what its writer meant.
			case child.Items == nil && child.AdditionalProperties == nil && !child.XPreserveUnknownFields:
				paths = append(paths, path.Child(key))
			}
		}
	}
	return paths
}

// childSchema is nil within config and helmValues, where null has a meaning.
func childSchema(s *schema.Structural, key string) *schema.Structural {
	if child, known := s.Properties[key]; known {
		return &child
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural
	}
	return nil
}

// leastBytes is less than any container needs.
var leastBytes = resource.MustParse("1Mi")

// checkUnits finds the memory that lacks its unit, or has m, a thousandth, for M.
func (r *review) checkUnits(stack *v1alpha1.KueueStack) {
	entries := cluster.Entries(&stack.Spec)
	if defaults := stack.Spec.QueueDefaults; defaults != nil {
		entries = append(entries, cluster.Entry{Path: field.NewPath(queues.DefaultsPath), Quotas: defaults.Quotas})
	}
	for _, entry := range entries {
		for i, quota := range entry.Quotas {
			for key, amounts := range map[string]v1alpha1.Quantities{
				"nominalQuota": quota.NominalQuota, "borrowingLimit": quota.BorrowingLimit, "lendingLimit": quota.LendingLimit,
			} {
				for _, name := range []corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
					if amount := amounts[name]; amount.Sign() > 0 && amount.Cmp(leastBytes) < 0 {
						r.add(SeverityWarning, ReasonUnitMissing, fmt.Sprintf("%s.quotas[%d].%s.%s", entry.Path, i, key, name),
							fmt.Sprintf("%s is %s bytes", amount.String(), amount.AsDec()), "Use a unit such as Mi or Gi.")
					}
				}
			}
		}
	}
}

package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/stack/validate/fieldcheck"
)

func (c *checker) queue(queue *v1alpha1.Queue, path *field.Path) {
	c.add(fieldcheck.Metadata(queue.Metadata, path)...)
	c.quotas(queue.Quotas, c.inherited, path.Child("quotas"))
	c.queueBounds(queue.Quotas, path.Child("quotas"))
	c.lendingWithinNominal(queue.Quotas, path.Child("quotas"))
	c.limitsNeedCohort(queue, path.Child("quotas"))
	c.add(fieldcheck.Sorted(metavalidation.ValidateLabelSelector(
		queue.NamespaceSelector.ToMeta(), metavalidation.LabelSelectorValidationOptions{}, path.Child("namespaceSelector")))...)
	c.fairSharing(queue.FairSharing, path)
	c.checkedFlavors(queue, path)
	for i, local := range queue.LocalQueues {
		path := path.Child("localQueues").Index(i)
		c.add(fieldcheck.Metadata(local.Metadata, path)...)
		c.fairSharing(local.FairSharing, path)
	}
}

// limitsNeedCohort repeats a rule of the schema, which cannot see the limits that a queue inherits.
func (c *checker) limitsNeedCohort(queue *v1alpha1.Queue, path *field.Path) {
	const cure = "a limit needs a cohort to share with: set cohortName, or remove the limit"
	for i := 0; i < len(queue.Quotas) && queue.CohortName == ""; i++ {
		if len(queue.Quotas[i].BorrowingLimit) > 0 {
			c.add(field.Forbidden(path.Index(i).Child("borrowingLimit"), cure))
		}
		if len(queue.Quotas[i].LendingLimit) > 0 {
			c.add(field.Forbidden(path.Index(i).Child("lendingLimit"), cure))
		}
	}
}

func (c *checker) concurrentAdmission(queue *v1alpha1.Queue, install *v1alpha1.Install, path *field.Path) {
	policy := queue.ConcurrentAdmissionPolicy
	if policy == nil {
		return
	}
	maxFlavors := 32
	if install != nil && application.IsBefore(install.Version, "0.20.0") {
		maxFlavors = 16
	}
	switch groups := queues.Groups(queue.Quotas); {
	case install != nil && application.IsBefore(install.Version, "0.18.0"):
		c.add(field.Forbidden(path, "Kueue has this field from 0.18: raise spec.install.version, or remove it"))
	case len(groups) != 1:
		c.add(field.Forbidden(path, "the queue must have exactly one resource group: list the same resources for all its flavors, or remove the policy"))
	case len(queue.Quotas) > maxFlavors:
		c.add(field.Forbidden(path, fmt.Sprintf("the queue has %d flavors, and Kueue allows %d with this policy: remove some", len(queue.Quotas), maxFlavors)))
	case queue.QueueingStrategy == string(kueue.StrictFIFO):
		c.add(field.Forbidden(path, "Kueue refuses it in a StrictFIFO queue: set queueingStrategy to BestEffortFIFO, or remove the policy"))
	}
	if constraints := policy.Migration.Constraints; constraints != nil && constraints.LastAcceptableFlavorName != "" {
		c.hasFlavor(queue, constraints.LastAcceptableFlavorName, path.Child("migration", "constraints", "lastAcceptableFlavorName"))
	}
}

func (c *checker) hasFlavor(queue *v1alpha1.Queue, name string, path *field.Path) {
	if !slices.ContainsFunc(queue.Quotas, func(quota v1alpha1.Quota) bool { return quota.Flavor == name }) {
		c.add(field.Invalid(path, name, "the queue has no quota of this flavor: add it to quotas, or remove it here"))
	}
}

func (c *checker) checkedFlavors(queue *v1alpha1.Queue, path *field.Path) {
	if queue.AdmissionChecksStrategy == nil {
		return
	}
	for i, check := range queue.AdmissionChecksStrategy.AdmissionChecks {
		path := path.Child("admissionChecksStrategy", "admissionChecks").Index(i).Child("onFlavors")
		for j, name := range check.OnFlavors {
			c.hasFlavor(queue, name, path.Index(j))
		}
	}
}

func (c *checker) fairSharing(sharing *v1alpha1.FairSharing, owner *field.Path) {
	if sharing == nil || sharing.Weight == nil {
		return
	}
	weight := sharing.Weight.DeepCopy()
	if !weight.IsZero() && weight.Cmp(*resource.NewScaledQuantity(1, resource.Nano)) <= 0 {
		c.add(field.Invalid(owner.Child("fairSharing", "weight"), weight.String(), "use 0, or a weight above 1n"))
	}
}

// uniqueLocalQueues refuses two entries for one LocalQueue. Entries by selector in different queues may share a
// name, since their selectors may match different namespaces.
func (c *checker) uniqueLocalQueues(all []v1alpha1.Queue, path *field.Path) {
	type entryKey struct {
		types.NamespacedName
		selectingQueue string
	}
	first := map[entryKey]*field.Path{}
	for i, queue := range all {
		for j, local := range queue.LocalQueues {
			key := entryKey{NamespacedName: types.NamespacedName{Namespace: local.Namespace, Name: cmp.Or(local.Name, queue.Name)}}
			if local.Namespace == "" {
				key.selectingQueue = queue.Name
			}
			path := path.Index(i).Child("localQueues").Index(j)
			if earlier, taken := first[key]; taken {
				c.add(field.Invalid(path, strings.TrimPrefix(key.String(), "/"),
					fmt.Sprintf("%s is the same LocalQueue: rename or remove one of them", earlier)))
				continue
			}
			first[key] = path
		}
	}
}

func (c *checker) cohorts(cohorts []v1alpha1.Cohort, path *field.Path) {
	parents := make(map[string]string, len(cohorts))
	for _, cohort := range cohorts {
		parents[cohort.Name] = cohort.ParentName
	}
	for i, cohort := range cohorts {
		path := path.Index(i)
		c.add(fieldcheck.Metadata(cohort.Metadata, path)...)
		c.quotas(cohort.Quotas, nil, path.Child("quotas"))
		c.fairSharing(cohort.FairSharing, path)
		// Kueue accepts a cycle, and then admits nothing in it. Each is reported once, at its first name.
		if cycle := cycleThrough(cohort.Name, parents); cycle != nil && slices.Min(cycle) == cohort.Name {
			c.add(field.Invalid(path.Child("parentName"), cohort.ParentName,
				fmt.Sprintf("the cohorts form a cycle (%s): remove one parentName", strings.Join(cycle, " → "))))
		}
	}
}

func cycleThrough(name string, parents map[string]string) []string {
	chain := []string{name}
	for next := parents[name]; next != "" && len(chain) <= len(parents); next = parents[next] {
		chain = append(chain, next)
		if next == name {
			return chain
		}
	}
	return nil
}

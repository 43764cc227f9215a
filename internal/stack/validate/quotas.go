package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Kueue's bounds on the resource groups of one ClusterQueue or Cohort.
const (
	maxGroups         = 16
	maxGroupFlavors   = 64
	maxGroupResources = 64
)

// Kueue's further bounds on those of a ClusterQueue.
const (
	maxGroupPairs = 512
	maxResources  = 256
)

const maxTypos = 2

// quotas checks those of a queue or cohort. inherited are those of queueDefaults, which the first entries were laid over.
func (c *checker) quotas(quotas, inherited []v1alpha1.Quota, path *field.Path) {
	seen := sets.New[string]()
	for i := range quotas {
		entry := &quotas[i]
		if seen.Has(entry.Flavor) {
			c.add(field.Invalid(path.Index(i).Child("flavor"), entry.Flavor,
				"an earlier entry has this flavor: put all its resources in one entry"))
		}
		seen.Insert(entry.Flavor)
		c.quota(entry, path.Index(i))
	}
	groups := queues.Groups(quotas)
	c.overlaps(quotas, inherited, groups, path)
	c.groupBounds(quotas, groups, path)
}

func (c *checker) quota(quota *v1alpha1.Quota, path *field.Path) {
	covered := queues.Resources(quota)
	if len(covered) == 0 {
		c.add(field.Required(path.Child("nominalQuota"), "give at least one resource, such as cpu: 8, or set fromNodes"))
		return
	}
	c.amounts(quota.NominalQuota, covered, path.Child("nominalQuota"))
	c.amounts(quota.BorrowingLimit, covered, path.Child("borrowingLimit"))
	c.amounts(quota.LendingLimit, covered, path.Child("lendingLimit"))
	if quota.FromNodes != nil {
		for i, name := range quota.FromNodes.Resources {
			c.add(metavalidation.ValidateLabelName(name, path.Child("fromNodes", "resources").Index(i))...)
		}
	}
}

func (c *checker) amounts(amounts v1alpha1.Quantities, covered []corev1.ResourceName, path *field.Path) {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		amount, path := amounts[name], path.Key(string(name))
		c.add(metavalidation.ValidateLabelName(string(name), path)...)
		if amount.Sign() < 0 {
			c.add(field.Invalid(path, amount.String(), "use 0 or more"))
		}
		if !slices.Contains(covered, name) {
			c.add(field.Forbidden(path, fmt.Sprintf(
				"nominalQuota does not list this resource: add %q there, or remove the limit", name+": 0")))
		}
	}
}

// lendingWithinNominal holds for queues only, since a cohort may also lend what its members bring.
func (c *checker) lendingWithinNominal(quotas []v1alpha1.Quota, path *field.Path) {
	for i := range quotas {
		for _, name := range queues.Resources(&quotas[i]) {
			limit, limited := quotas[i].LendingLimit[name]
			if nominal := quotas[i].NominalQuota[name]; limited && limit.Cmp(nominal) > 0 {
				c.add(field.Invalid(path.Index(i).Child("lendingLimit").Key(string(name)), limit.String(),
					fmt.Sprintf("a queue cannot lend more than its nominalQuota of %s: lower the limit or raise that", nominal.String())))
			}
		}
	}
}

// overlaps refuses a resource that is in two groups. Filling in the zeros silently could stop a queue: a job takes
// all the resources of a group from one flavor.
func (c *checker) overlaps(quotas, inherited []v1alpha1.Quota, groups []queues.Group, path *field.Path) {
	owners := map[corev1.ResourceName]queues.Group{}
	for _, group := range groups {
		at := slices.IndexFunc(group.Resources, func(name corev1.ResourceName) bool { return owners[name].Entries != nil })
		if at < 0 {
			for _, name := range group.Resources {
				owners[name] = group
			}
			continue
		}
		shared := group.Resources[at]
		other := owners[shared]
		cures := slices.Concat(zerosToAdd(quotas, group, other), zerosToAdd(quotas, other, group))
		where, typo := blame(quotas, inherited, group, other, path)
		c.add(field.Forbidden(where, fmt.Sprintf(
			"flavors %s and %s both give %s, so they must list the same resources: %s%s",
			quotas[other.Entries[0]].Flavor, quotas[group.Entries[0]].Flavor, shared, strings.Join(cures, ", and "), typo)))
	}
}

// blame finds the entry that made two groups differ. A queue that misspells a default's resource or flavor adds a
// new one, and would otherwise be told only to add the misspelling everywhere.
func blame(quotas, inherited []v1alpha1.Quota, group, other queues.Group, path *field.Path) (where *field.Path, typo string) {
	for _, i := range slices.Concat(group.Entries, other.Entries) {
		if i >= len(inherited) {
			continue
		}
		var known []string
		for _, name := range queues.Resources(&inherited[i]) {
			known = append(known, string(name))
		}
		for _, name := range queues.Resources(&quotas[i]) {
			if !slices.Contains(known, string(name)) {
				return path.Index(i), typoHint(string(name), known)
			}
		}
	}
	var flavors []string
	for _, quota := range inherited {
		flavors = append(flavors, quota.Flavor)
	}
	return path.Index(group.Entries[0]).Child("nominalQuota"), typoHint(quotas[group.Entries[0]].Flavor, flavors)
}

func typoHint(name string, inDefaults []string) string {
	// A device without its domain is nearer to cpu than to what was meant.
	at := slices.IndexFunc(inDefaults, func(known string) bool { return strings.HasSuffix(known, "/"+name) })
	if at < 0 {
		at, _ = prose.Nearest(name, inDefaults, min(maxTypos, len(name)/3))
	}
	if at >= 0 && inDefaults[at] != name {
		return fmt.Sprintf(". Or, if %s is a typo, write %s as in queueDefaults", name, inDefaults[at])
	}
	return ""
}

// zerosToAdd words what the flavors of group lack of other's resources, if anything.
func zerosToAdd(quotas []v1alpha1.Quota, group, other queues.Group) []string {
	var zeros, flavors []string
	for _, name := range other.Resources {
		if !slices.Contains(group.Resources, name) {
			zeros = append(zeros, string(name)+": 0")
		}
	}
	if zeros == nil {
		return nil
	}
	for _, i := range group.Entries {
		flavors = append(flavors, quotas[i].Flavor)
	}
	return []string{fmt.Sprintf("add {%s} to the nominalQuota of %s", strings.Join(zeros, ", "), strings.Join(flavors, ", "))}
}

func (c *checker) groupBounds(quotas []v1alpha1.Quota, groups []queues.Group, path *field.Path) {
	for _, group := range groups {
		c.atMost(maxGroupFlavors, len(group.Entries), "flavors"+within(quotas, group), path)
		c.atMost(maxGroupResources, len(group.Resources), "resources"+within(quotas, group), path)
	}
	c.atMost(maxGroups, len(groups), "different lists of resources", path)
}

func (c *checker) queueBounds(quotas []v1alpha1.Quota, path *field.Path) {
	resources := 0
	for _, group := range queues.Groups(quotas) {
		pairs := len(group.Entries) * len(group.Resources)
		c.atMost(maxGroupPairs, pairs, "pairs of flavor and resource"+within(quotas, group), path)
		resources += len(group.Resources)
	}
	c.atMost(maxResources, resources, "resources", path)
}

func within(quotas []v1alpha1.Quota, group queues.Group) string {
	return " in the resource group of flavor " + quotas[group.Entries[0]].Flavor
}

func (c *checker) atMost(limit, count int, what string, path *field.Path) {
	if count > limit {
		c.add(field.Forbidden(path, fmt.Sprintf(
			"%d %s, and Kueue allows %d: remove some, or split them over two queues or cohorts", count, what, limit)))
	}
}

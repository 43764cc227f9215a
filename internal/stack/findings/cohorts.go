package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

// mistypedCohorts looks for a typo that Kueue hides: a cohort exists as soon as it is named, so a wrong name
// leaves a queue alone with nothing to borrow.
func (c *checker) mistypedCohorts() {
	members, declared := c.cohortMembers()
	names := slices.Sorted(maps.Keys(members))
	checked := map[string]bool{}
	check := func(member v1alpha1.ObjectReference, cohort string, path *field.Path) {
		if cohort == "" || declared[cohort] || checked[cohort] {
			return
		}
		checked[cohort] = true
		// A typo in queueDefaults has many members, and leaves the declared cohort with none.
		at := slices.IndexFunc(names, func(other string) bool {
			return (members[cohort] == 1 || members[other] == 0) && resembles(cohort, other)
		})
		if at < 0 {
			return
		}
		message := fmt.Sprintf("%s is the only member of cohort %s, which resembles cohort %s", member, cohort, names[at])
		if members[cohort] > 1 {
			message = fmt.Sprintf("Cohort %s is not declared, and resembles cohort %s, which has no member", cohort, names[at])
		}
		c.warn(v1alpha1.FindingCohortLooksMistyped, member, path, message,
			fmt.Sprintf("Change the name to %s or, if both are meant, declare %s under cohorts", names[at], cohort))
	}
	for i, queue := range c.stack.Spec.Queues {
		check(cluster.KindClusterQueue.Reference("", queue.Name), queue.CohortName, queuesPath.Index(i).Child("cohortName"))
	}
	for i, cohort := range c.stack.Spec.Cohorts {
		check(cluster.KindCohort.Reference("", cohort.Name), cohort.ParentName, specPath.Child("cohorts").Index(i).Child("parentName"))
	}
}

// cohortMembers counts the members of every cohort, and says which cohorts are objects.
func (c *checker) cohortMembers() (members map[string]int, declared map[string]bool) {
	members, declared = map[string]int{}, map[string]bool{}
	for _, queue := range c.clusterQueues() {
		members[string(queue.Spec.CohortName)]++
	}
	for name, cohort := range c.cohorts() {
		members[string(cohort.Spec.ParentName)]++
		members[name] += 0
		declared[name] = true
	}
	delete(members, "")
	return members, declared
}

// resembles allows for two typos in a name. Names that differ only in a short last part, as team-a and team-b or
// pool1 and pool2 do, are a series.
func resembles(name, other string) bool {
	const typos = 2
	if name == other || min(len(name), len(other)) <= typos || len(name) > len(other)+typos || len(other) > len(name)+typos ||
		stem(name) == stem(other) {
		return false
	}
	return levenshtein.ComputeDistance(name, other) <= min(typos, max(len(name), len(other))/3)
}

func stem(name string) string {
	name = strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, name)
	if dash := strings.LastIndexByte(name, '-'); dash >= 0 && len(name)-dash <= 3 {
		return name[:dash+1]
	}
	return name
}

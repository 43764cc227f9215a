package diagnose

import (
	"cmp"
	"slices"
)

// rankedGroup puts beside a group what it is sorted by, so that sorting many follows few pointers.
type rankedGroup struct {
	urgency   int
	size      int
	since     int64
	namespace string
	group     *Group
}

func rank(group *Group) rankedGroup {
	first := &group.Members[0]
	return rankedGroup{Urgency(group.Outlook), len(group.Members), first.Since.UnixNano(), first.Namespace, group}
}

func (a rankedGroup) compare(b rankedGroup) int {
	if order := cmp.Or(a.urgency-b.urgency, b.size-a.size, cmp.Compare(a.since, b.since)); order != 0 {
		return order
	}
	if a.namespace != b.namespace {
		return cmp.Compare(a.namespace, b.namespace)
	}
	return CompareMembers(&a.group.Members[0], &b.group.Members[0])
}

// sortGroups sorts only the groups that were not in the last run's order, and merges them with those that were.
// It marks groups with the run's number, in a field that nothing else reads.
func sortGroups(groups []*Group, last []rankedGroup, run uint64) []rankedGroup {
	fresh := make([]rankedGroup, 0, max(0, len(groups)-len(last)))
	for _, group := range groups {
		if group.run == 0 {
			fresh = append(fresh, rank(group))
		}
		group.run = run
	}
	slices.SortFunc(fresh, rankedGroup.compare)
	if len(fresh) == len(groups) {
		return fresh
	}
	merged := make([]rankedGroup, 0, len(groups))
	for _, kept := range last {
		if kept.group.run != run {
			continue
		}
		for len(fresh) > 0 && fresh[0].compare(kept) < 0 {
			merged, fresh = append(merged, fresh[0]), fresh[1:]
		}
		merged = append(merged, kept)
	}
	return append(merged, fresh...)
}

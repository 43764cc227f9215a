package summary

import (
	"cmp"
	"slices"

	"github.com/kueuestack/kueuestack/internal/diagnose"
)

// Ranked is a group of jobs that competes with others for room in a list.
type Ranked interface {
	Rank() diagnose.Rank
	Jobs(yield func(*diagnose.Member) bool)
}

// firstTurns is how many groups of each namespace compete by urgency, before any namespace gets more.
const firstTurns = 3

// Share returns at most count of the groups, in the order in which they should get room. The namespaces take
// turns, so that one with many groups does not push out another.
func Share[G Ranked](groups []G, count int) []G {
	type claim struct {
		group G
		rank  diagnose.Rank
		turn  int
	}
	claims := make([]claim, len(groups))
	for i, group := range groups {
		claims[i] = claim{group, group.Rank(), len(groups)}
	}
	slices.SortFunc(claims, func(a, b claim) int { return a.rank.Compare(b.rank) })
	// A group has the earliest turn of any of its namespaces.
	type taken struct{ turns, lastClaim int }
	byNamespace := map[string]taken{}
	for i := range claims {
		previous := ""
		for member := range claims[i].group.Jobs {
			if member.Namespace == previous {
				continue
			}
			previous = member.Namespace
			if t := byNamespace[previous]; t.turns == 0 || t.lastClaim != i {
				claims[i].turn, byNamespace[previous] = min(claims[i].turn, t.turns), taken{t.turns + 1, i}
			}
		}
	}
	var chosen []G
	for _, c := range diagnose.First(claims, count, func(a, b claim) int {
		if order := cmp.Or(max(a.turn, firstTurns-1)-max(b.turn, firstTurns-1),
			diagnose.Urgency(a.rank.Outlook)-diagnose.Urgency(b.rank.Outlook), a.turn-b.turn); order != 0 {
			return order
		}
		return a.rank.Compare(b.rank)
	}) {
		chosen = append(chosen, c.group)
	}
	return chosen
}

package diagnoser

import (
	"hash/maphash"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/summary"
)

var hashSeed = maphash.MakeSeed()

// outline tells whether a namespace's report may have changed, at far less cost than wording it.
type outline struct {
	// jobs is a hash of how many jobs are admitted, and of since when each of the others waits for which reason.
	// A change that it misses still shows in groups.
	jobs uint64
	// groups are replaced whenever anything that their words depend on changes.
	groups []*diagnose.Group
}

func outlinesOf(selection *summary.Selection) map[string]*outline {
	outlines := map[string]*outline{}
	for _, part := range selection.Parts {
		var (
			namespace string
			current   *outline
		)
		// It is odd, so that multiplying by it loses nothing.
		cause := causeOf(part.Group) | 1
		for i := range part.Members {
			member := &part.Members[i]
			if current == nil || member.Namespace != namespace {
				namespace, current = member.Namespace, outlines[member.Namespace]
				if current == nil {
					current = &outline{jobs: uint64(selection.Result.AdmittedIn[namespace])}
					outlines[namespace] = current
				}
				if last := len(current.groups) - 1; last < 0 || current.groups[last] != part.Group {
					current.groups = append(current.groups, part.Group)
				}
			}
			current.jobs += cause * uint64(member.Since.Unix())
		}
	}
	return outlines
}

func causeOf(group *diagnose.Group) uint64 {
	return hashCause(group.Reason, group.Outlook, group.ClusterQueue)
}

func hashCause(reason string, outlook v1alpha1.Outlook, clusterQueue string) uint64 {
	return maphash.Comparable(hashSeed, [3]string{reason, string(outlook), clusterQueue})
}

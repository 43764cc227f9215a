package report

import (
	"hash/maphash"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

var hashSeed = maphash.MakeSeed()

// fingerprint tells whether a namespace's report may have changed, at far less cost than wording it.
type fingerprint struct {
	// jobs is a hash of how many jobs are admitted, and of since when each of the others waits for which reason.
	// A change that it misses still shows in inputs.
	jobs      uint64
	inputs    []messageInput
	forecasts *forecast.Namespace
}

// messageInput changes whenever anything does that the words for a group depend on.
type messageInput struct {
	group *diagnose.Group
	quota *quota.Node
}

func fingerprintsOf(selection *summary.Selection) map[string]*fingerprint {
	fingerprints := map[string]*fingerprint{}
	for _, part := range selection.Parts {
		var (
			namespace string
			current   *fingerprint
		)
		input := messageInput{part.Group, selection.Result.Quota(part.Group.ClusterQueue)}
		// It is odd, so that multiplying by it loses nothing.
		cause := causeOf(part.Group) | 1
		for i := range part.Members {
			member := &part.Members[i]
			if current == nil || member.Namespace != namespace {
				namespace, current = member.Namespace, fingerprints[member.Namespace]
				if current == nil {
					current = &fingerprint{jobs: uint64(selection.Result.AdmittedIn[namespace]), forecasts: selection.Forecasts[namespace]}
					fingerprints[namespace] = current
				}
				if last := len(current.inputs) - 1; last < 0 || current.inputs[last] != input {
					current.inputs = append(current.inputs, input)
				}
			}
			current.jobs += cause * uint64(member.Since.Unix())
		}
	}
	return fingerprints
}

func causeOf(group *diagnose.Group) uint64 {
	return hashCause(group.Reason, group.Outlook, group.ClusterQueue)
}

func hashCause(reason string, outlook v1alpha1.Outlook, clusterQueue string) uint64 {
	return maphash.Comparable(hashSeed, [3]string{reason, string(outlook), clusterQueue})
}

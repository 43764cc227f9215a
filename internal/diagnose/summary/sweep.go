package summary

import (
	"hash/maphash"
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

const (
	// maxSeparateSizes is how many sizes of job with one cause each keep their own numbers. More are a sweep.
	maxSeparateSizes = 3
	// maxSplits bounds the work on a sweep in which few jobs are larger than others in every way.
	maxSplits = 16
)

var hashSeed = maphash.MakeSeed()

// sweepKey is a cause without what depends on the size of the job.
type sweepKey struct {
	cause        diagnose.Cause
	violation    requests.Violation
	stage        v1alpha1.Stage
	clusterQueue string
	// layout is a hash of the job's pod sets without their counts and amounts.
	layout uint64
}

// sweepKeyOf is false for a cause that is the same for any size, or whose fix is not.
func sweepKeyOf(part Part) (sweepKey, bool) {
	member := &part.Members[0]
	key := sweepKey{cause: *member.Class.Lead(), stage: part.Group.Stage, clusterQueue: part.Group.ClusterQueue}
	switch cause := &key.cause; {
	case cause.Requests != nil:
		key.layout, cause.Requests = layoutOf(cause.Requests), nil
	case cause.Kind == diagnose.InvalidRequests:
		key.violation, cause.Name = *member.Class.Requests.Violation, ""
		key.violation.Value, key.violation.Name = 0, ""
	case member.Workload == nil || member.Workload.Admission == nil:
		return key, false
	case cause.Kind == diagnose.PodsUnschedulable:
		cause.Pods = nil
	case cause.Kind == diagnose.ResourceQuotaFull, cause.Kind == diagnose.ResourceQuotaTooSmall, cause.Kind == diagnose.OutsideLimitRange:
		cause.Text, cause.Qualifier = "", member.Namespace // The API server's text has the job's numbers.
	default:
		return key, false
	}
	return key, true
}

// layoutOf relies on equal placements being the same pointer within a ClusterQueue.
func layoutOf(info *requests.Info) uint64 {
	var hash maphash.Hash
	hash.SetSeed(hashSeed)
	for i := range info.PodSets {
		set := &info.PodSets[i]
		maphash.WriteComparable(&hash, set.Placement)
		hash.WriteString(set.Name)
		for _, request := range set.PerPod {
			hash.WriteByte(0)
			hash.WriteString(string(request.Resource))
			maphash.WriteComparable(&hash, request.Amount > 0)
		}
	}
	return hash.Sum64()
}

// Entries joins the parts that have one cause in one queue and differ only in size. The result is in no order.
func Entries(parts []Part) []*Entry {
	var entries []*Entry
	alone := func(parts []Part) {
		for i := range parts {
			entries = append(entries, newEntry(parts[i:i+1]))
		}
	}
	sweeps := map[sweepKey]*[]Part{}
	for i, part := range parts {
		key, bySize := sweepKeyOf(part)
		if !bySize {
			alone(parts[i : i+1])
		} else if known := sweeps[key]; known != nil {
			*known = append(*known, part)
		} else {
			sweeps[key] = &[]Part{part}
		}
	}
	for _, sweep := range sweeps {
		rest := *sweep
		for splits := 0; len(rest) > maxSeparateSizes && splits < maxSplits; splits++ {
			var covered []Part
			covered, rest = coveredByOneFix(rest)
			entries = append(entries, newEntry(covered))
		}
		alone(rest)
	}
	return entries
}

// coveredByOneFix splits a sweep. Waiting helps every job, and so does quota for the most that any asks for. Any other
// fix is worked out for the largest job, and helps only those that are no larger in any way.
func coveredByOneFix(parts []Part) (covered, rest []Part) {
	cause := parts[0].Members[0].Class.Lead()
	if cause.Requests == nil || cause.Outlook == v1alpha1.OutlookWaiting || cause.Kind == diagnose.TooLarge {
		return parts, nil
	}
	largest := measure(parts).largest.Class.Requests
	for _, part := range parts {
		if isWithin(part.Members[0].Class.Requests, largest) {
			covered = append(covered, part)
		} else {
			rest = append(rest, part)
		}
	}
	return covered, rest
}

// isWithin says that a job has no more pods, and no larger ones, than another of the same layout.
func isWithin(info, other *requests.Info) bool {
	return slices.EqualFunc(info.PodSets, other.PodSets, func(a, b requests.PodSet) bool {
		return a.Count <= b.Count && a.MinCount <= b.MinCount &&
			slices.EqualFunc(a.PerPod, b.PerPod, func(a, b requests.Request) bool { return a.Amount <= b.Amount })
	})
}

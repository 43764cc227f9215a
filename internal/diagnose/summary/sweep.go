package summary

import (
	"hash/maphash"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

const (
	// maxSeparateSizes is how many sizes of job with one cause each keep their own numbers. More are a sweep.
	maxSeparateSizes = 3
	// maxSplits bounds the work on a sweep in which few jobs are larger than others in every way.
	maxSplits = 16
	// maxResourceLength is that of a qualified name. Kueue does not check the names in a Workload.
	maxResourceLength = 317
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

type amountRange struct{ least, most cluster.Amount }

// measures is what the jobs of a sweep ask for.
type measures struct {
	// ranges has only the resources in which they differ.
	ranges  map[corev1.ResourceName]amountRange
	largest *diagnose.Member
	// uncovered are the requests that are larger than those of the largest job in some way.
	uncovered []*requests.Info
}

func (e *Entry) measure() *measures {
	if e.measured == nil {
		e.measured = measure(e.parts)
	}
	return e.measured
}

func measure(parts []Part) *measures {
	m := &measures{ranges: map[corev1.ResourceName]amountRange{}}
	sizes := make([]map[corev1.ResourceName]cluster.Amount, len(parts))
	for i, part := range parts {
		sizes[i] = sizeOf(&part.Members[0])
		for name, amount := range sizes[i] {
			m.ranges[name] = amountRange{amount, max(amount, m.ranges[name].most)}
		}
	}
	for name, r := range m.ranges {
		for _, size := range sizes {
			r.least = min(r.least, size[name])
		}
		if m.ranges[name] = r; r.least == r.most {
			delete(m.ranges, name)
		}
	}
	names, best := m.names(), -1.0
	for i, part := range parts {
		var share float64
		for _, name := range names {
			share += float64(sizes[i][name]) / float64(m.ranges[name].most)
		}
		if member := &part.Members[0]; share > best || (share == best && diagnose.CompareMembers(member, m.largest) < 0) {
			m.largest, best = member, share
		}
	}
	for _, part := range parts {
		if info := part.Members[0].Class.Lead().Requests; info != nil && !isWithin(info, m.largest.Class.Requests) {
			m.uncovered = append(m.uncovered, info)
		}
	}
	return m
}

// sizeOf returns what a job asks for over all its pods, or what it holds.
func sizeOf(member *diagnose.Member) map[corev1.ResourceName]cluster.Amount {
	size, pods := map[corev1.ResourceName]cluster.Amount{}, cluster.Amount(0)
	if info := member.Class.Requests; info != nil {
		for i := range info.PodSets {
			set := &info.PodSets[i]
			pods += cluster.Amount(set.Count)
			for _, request := range set.PerPod {
				size[request.Resource] = size[request.Resource].Plus(request.Amount.Times(set.Count))
			}
		}
	} else {
		for _, set := range member.Workload.Admission.PodSets {
			pods += cluster.Amount(set.Count)
			for _, usage := range set.Usage {
				size[usage.Resource] = size[usage.Resource].Plus(usage.Amount)
			}
		}
	}
	size[corev1.ResourcePods] = pods
	return size
}

func (m *measures) names() []corev1.ResourceName { return slices.Sorted(maps.Keys(m.ranges)) }

// String words the ranges, such as "1 to 8 cpu and 2 to 64 GiB memory".
func (m *measures) String() string {
	var words []string
	for _, name := range m.names() {
		r := m.ranges[name]
		unit := cluster.UnitFor(name, r.least, r.most)
		words = append(words, unit.Number(r.least)+" to "+unit.Named(r.most))
	}
	return prose.Few(words)
}

func (e *Entry) sizeRanges() (ranges []v1alpha1.SizeRange) {
	if !e.IsSweep() {
		return nil
	}
	names := e.measure().names()
	for _, name := range names[:min(len(names), v1alpha1.MaxSizes)] {
		r := e.measure().ranges[name]
		ranges = append(ranges, v1alpha1.SizeRange{Resource: prose.Clip(string(name), maxResourceLength), Min: r.least.Quantity(name), Max: r.most.Quantity(name)})
	}
	return ranges
}

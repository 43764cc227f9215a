package application

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// release is what is known about one minor of Kueue.
type release struct {
	minor uint
	// newest is the latest patch whose source was read, and nil if none was.
	newest *version.Version
	// gates has the feature gates of that patch, one a line. A locked one is followed by = and its value.
	gates string

	frameworks                    []string
	workloadWorkers, queueWorkers int64
	qps, burst                    int64
}

var (
	//go:embed gates/0.17.txt
	gates017 string
	//go:embed gates/0.19.txt
	gates019 string

	frameworks019 = []string{
		"batch/job", "kubeflow.org/mpijob", "ray.io/rayjob", "ray.io/rayservice", "ray.io/raycluster",
		"jobset.x-k8s.io/jobset", "workload.codeflare.dev/appwrapper", "trainer.kubeflow.org/trainjob",
		"pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset",
	}
	frameworks017 = slices.Concat(frameworks019, []string{
		"kubeflow.org/paddlejob", "kubeflow.org/pytorchjob", "kubeflow.org/tfjob", "kubeflow.org/xgboostjob", "kubeflow.org/jaxjob",
	})

	// releases is in order. Kueue's changelog dates every difference between the first and the last to 0.19.
	releases = []release{
		{
			minor: 17, newest: version.MustParseSemantic("0.17.8"), gates: gates017,
			frameworks: frameworks017, workloadWorkers: 5, queueWorkers: 1, qps: 50, burst: 100,
		},
		{
			minor:      18,
			frameworks: frameworks017, workloadWorkers: 5, queueWorkers: 1, qps: 50, burst: 100,
		},
		{
			minor: 19, newest: version.MustParseSemantic("0.19.2"), gates: gates019,
			frameworks: frameworks019, workloadWorkers: 10, queueWorkers: 5, qps: 300, burst: 500,
		},
	}
	oldestRelease, newestRelease = &releases[0], &releases[len(releases)-1]
)

// lateGates lists, for each patch whose source was read, the gates that the next one read has and it lacks.
var lateGates = map[string][]string{
	"0.17.0": {"FinishOrphanedWorkloads", "RejectUpdatesToCQWithInvalidOnFlavors"},
	"0.17.1": {
		"CleanupProvisioningRequestsOnEviction", "DeferRayServiceFinalizationForRedisCleanup", "SkipReassignmentForPodOwnedWorkloads",
		"TASCacheNodeMatchResults", "TASCachingRemainingResources", "TASHandleOverlappingFlavors",
		"TASRecomputeAssignmentWithinSchedulingCycle", "TASReplaceNodeDueToNotReadyOverFixedTime", "VectorizedResourceRequests",
		"WorkloadIdentifierAnnotations",
	},
	"0.19.0": {
		"FlavorFungibilityPreserveScanProgress", "LWSImmutableGroupSize", "MultiKueueRemoteSpecSync",
		"RecomputeAssignmentUponPreemptionTargetsOverlap", "SkipAncestorCheckForDeletedWorkloads", "TASValidateWorkloadSliceSize",
		"WorkloadValidateResourcesAreNonNegative", "WorkloadValidationForPodSetMetadata",
	},
	"0.19.1": {"PodIntegrationValidateGroupOwner", "PrioritizePreemptorWorkloads", "TASCacheTopologyTree", "ValidateRayAndSparkJobUpdates"},
}

// predates reports whether a version is known to be older than the patch of its minor that added a gate.
func predates(text, gate string) bool {
	exact, err := version.ParseSemantic(text)
	if err != nil {
		return false
	}
	for patch, gates := range lateGates {
		if lacking := version.MustParseSemantic(patch); exact.Minor() == lacking.Minor() && lacking.AtLeast(exact) && slices.Contains(gates, gate) {
			return true
		}
	}
	return false
}

// releaseOf returns the known release that is nearest to a version.
func releaseOf(text string) *release {
	if wanted, ok := minorOf(text); ok {
		for i := range releases {
			if !wanted.GreaterThan(releases[i].version()) {
				return &releases[i]
			}
		}
	}
	return newestRelease
}

func (r *release) version() *version.Version { return version.MajorMinor(0, r.minor) }

// isKnown reports whether a version can have no gate or setting that is unknown here. Patches add both.
func isKnown(text string) bool {
	exact, err := version.ParseSemantic(text)
	known := releaseOf(text).newest
	return err == nil && known != nil && exact.Minor() == known.Minor() && known.AtLeast(exact)
}

// featureGates maps each gate to the value at which it is locked, or to nil.
func (r *release) featureGates() map[string]*bool {
	gates := map[string]*bool{}
	for line := range strings.FieldsSeq(r.gates) {
		name, value, _ := strings.Cut(line, "=")
		gates[name] = nil
		if locked, err := strconv.ParseBool(value); err == nil {
			gates[name] = &locked
		}
	}
	return gates
}

// minorOf reads the major and minor of 0.19.1, v0.19.1-rc.0 or 0.19.*.
func minorOf(text string) (*version.Version, bool) {
	parsed, err := version.ParseGeneric(strings.TrimSuffix(text, ".*"))
	if err != nil {
		return nil, false
	}
	return version.MajorMinor(parsed.Major(), parsed.Minor()), true
}

// CheckVersion refuses a wanted version that is too old, or that is an earlier minor than the one that runs.
// running is empty when none does. Another major is not compared: it is likely the tag of a rebuilt image, such as 2026.12.1.
func CheckVersion(wanted, running string) error {
	want, ok := minorOf(wanted)
	if !ok {
		return nil // Validate reports it.
	}
	if have, ok := minorOf(running); ok && want.Major() == have.Major() && want.LessThan(have) && have.AtLeast(oldestRelease.version()) {
		return fmt.Errorf("version %s is an earlier minor than the running Kueue %s, whose objects it may not read: "+
			"set spec.install.version to %s.* or later", wanted, running, have)
	}
	if want.LessThan(oldestRelease.version()) {
		return fmt.Errorf("version %s is older than %s, the oldest supported Kueue: raise spec.install.version",
			wanted, oldestRelease.version())
	}
	return nil
}

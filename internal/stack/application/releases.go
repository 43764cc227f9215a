package application

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// release is what is known about one minor of Kueue.
type release struct {
	minor uint
	// newest is the latest patch whose source was read, and gates are its feature gates.
	newest *version.Version
	gates  map[string]gate
	// partlyKnown says that the gates were read from Kueue's main branch at the time of the release, and that its
	// Configuration is newer than the one that is linked here.
	partlyKnown bool
	// authReaderSince is the first chart that has AuthReaderKey.
	authReaderSince string

	frameworks                    []any
	workloadWorkers, queueWorkers int64
	qps, burst                    int64
}

var (
	frameworks019 = []any{
		"batch/job", "kubeflow.org/mpijob", "ray.io/rayjob", "ray.io/rayservice", "ray.io/raycluster",
		"jobset.x-k8s.io/jobset", "workload.codeflare.dev/appwrapper", "trainer.kubeflow.org/trainjob",
		"pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset",
	}
	frameworks017 = slices.Concat(frameworks019, []any{
		"kubeflow.org/paddlejob", "kubeflow.org/pytorchjob", "kubeflow.org/tfjob", "kubeflow.org/xgboostjob", "kubeflow.org/jaxjob",
	})

	// releases is in order.
	releases = []release{
		{
			minor: 17, newest: version.MustParseSemantic("0.17.8"), gates: parseGates(gates017), authReaderSince: "0.17.8",
			frameworks: frameworks017, workloadWorkers: 5, queueWorkers: 1, qps: 50, burst: 100,
		},
		{
			minor: 18, newest: version.MustParseSemantic("0.18.6"), gates: parseGates(gates018), authReaderSince: "0.18.4",
			frameworks: frameworks017, workloadWorkers: 5, queueWorkers: 1, qps: 50, burst: 100,
		},
		{
			minor: 19, newest: version.MustParseSemantic("0.19.2"), gates: parseGates(gates019),
			frameworks: frameworks019, workloadWorkers: 10, queueWorkers: 5, qps: 300, burst: 500,
		},
		{
			minor: 20, newest: version.MustParseSemantic("0.20.0"), gates: parseGates(gates020), partlyKnown: true,
			frameworks: frameworks019, workloadWorkers: 10, queueWorkers: 5, qps: 300, burst: 500,
		},
	}
	oldestRelease, newestRelease = &releases[0], &releases[len(releases)-1]
)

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
	known := releaseOf(text)
	return err == nil && !known.partlyKnown && exact.Minor() == known.minor && known.newest.AtLeast(exact)
}

// AuthReaderKey is the value of the chart that leaves out its one object in kube-system.
const AuthReaderKey = "enableVisibilityAuthReaderRoleBinding"

// HasAuthReaderKey says whether the chart of a version has that value. A range takes the newest patch, which does.
func HasAuthReaderKey(text string) bool {
	exact, err := version.ParseSemantic(text)
	since := releaseOf(text).authReaderSince
	return err != nil || since == "" || exact.AtLeast(version.MustParseSemantic(since))
}

// minorOf reads the major and minor of 0.19.1, v0.19.1-rc.0 or 0.19.*.
func minorOf(text string) (*version.Version, bool) {
	parsed, err := version.ParseGeneric(strings.TrimSuffix(text, ".*"))
	if err != nil {
		return nil, false
	}
	return version.MajorMinor(parsed.Major(), parsed.Minor()), true
}

// IsBefore says whether a version is of an earlier minor than another. It is false for one that cannot be read.
func IsBefore(text, other string) bool {
	minor, ok := minorOf(text)
	otherMinor, otherOK := minorOf(other)
	return ok && otherOK && minor.LessThan(otherMinor)
}

// MigrationCure says how to be rid of objects that are stored as v1beta1.
const MigrationCure = "Rewrite them with Kueue's hack/migrate-to-v1beta2.sh, then remove v1beta1 from status.storedVersions of Kueue's CRDs."

// CheckOldStorage refuses a wanted version that cannot read objects which are stored as v1beta1.
func CheckOldStorage(wanted string) error {
	if IsBefore(wanted, "0.20.0") {
		return nil
	}
	return fmt.Errorf("%s cannot read the objects that may still be stored as v1beta1. %s", wanted, strings.TrimSuffix(MigrationCure, "."))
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

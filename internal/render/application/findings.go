package application

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// Finding is a warning about install.
type Finding struct {
	Reason        string
	Path          *field.Path
	Message, Cure string
}

// Findings returns the warnings about an install. running is the version of Kueue that runs, or empty.
func Findings(install *v1alpha1.Install, running string) []Finding {
	if install == nil {
		return nil
	}
	return append(versionFindings(install.Version, running), checkSettings(WithDefaults(install)).findings...)
}

func versionFindings(wanted, running string) []Finding {
	want, ok := minorOf(wanted)
	if !ok {
		return nil
	}
	var findings []Finding
	if newest := newestRelease.version(); want.GreaterThan(newest) {
		findings = append(findings, Finding{
			Reason:  v1alpha1.ReasonVersionNewerThanKnown,
			Path:    installPath.Child("version"),
			Message: fmt.Sprintf("Kueue %s is newer than %s, the newest that this operator knows, so it gets the default configuration of %[2]s.", wanted, newest),
			Cure:    "Upgrade the operator, or compare the chart's default configuration with the rendered one and put what differs in config.",
		})
	}
	if have, ok := minorOf(running); ok && want.Major() == have.Major() && want.Minor() > have.Minor()+1 {
		findings = append(findings, Finding{
			Reason:  v1alpha1.ReasonMinorVersionSkipped,
			Path:    installPath.Child("version"),
			Message: fmt.Sprintf("The upgrade from Kueue %s to %s skips a minor version.", running, wanted),
			Cure:    "Read the upgrade notes of every minor in between, and prefer one minor at a time.",
		})
	}
	return findings
}

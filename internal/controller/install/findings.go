package install

import (
	"fmt"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// visibilityGrace lets Kueue start or restart without a finding.
const visibilityGrace = 30 * time.Second

// findings returns the warnings about the installation, and how long a running grace has left.
func findings(f *facts) (found []v1alpha1.Finding, graceLeft time.Duration) {
	for _, finding := range application.Findings(f.install, f.kueueVersion()) {
		found = append(found, v1alpha1.Finding{
			Reason: finding.Reason, Message: fmt.Sprintf("%s: %s", finding.Path, finding.Message), Cure: finding.Cure,
		})
	}
	if slices.Contains(f.storedVersions, "v1beta1") && slices.Contains(f.storedVersions, "v1beta2") {
		found = append(found, v1alpha1.Finding{
			Reason:  v1alpha1.FindingOldStorageVersion,
			Object:  v1alpha1.ObjectReference{APIVersion: crdResource.GroupVersion().String(), Kind: "CustomResourceDefinition", Name: queueCRD},
			Message: "Some of Kueue's objects may still be stored as v1beta1. Reading them needs Kueue's webhook, and Kueue 0.20 cannot be installed.",
			Cure:    application.MigrationCure,
		})
	}
	if down := f.visibilityDown; down != nil {
		if graceLeft = down.LastTransitionTime.Add(visibilityGrace).Sub(f.now); graceLeft > 0 {
			return found, graceLeft
		}
		found = append(found, v1alpha1.Finding{
			Reason:  v1alpha1.FindingVisibilityAPIUnavailable,
			Object:  v1alpha1.ObjectReference{APIVersion: apiServiceResource.GroupVersion().String(), Kind: "APIService", Name: visibilityService},
			Message: fmt.Sprintf("Kueue's visibility API is registered but unavailable (%s). Until it answers, no namespace can finish being deleted.", down.Reason),
			Cure:    "Check that Kueue runs with the VisibilityOnDemand gate on, and that the API server can reach its port 8082. If Kueue is gone, delete its APIServices.",
		})
	}
	return found, 0
}

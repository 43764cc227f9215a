package install

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
)

// howToChange follows a cure that names an immutable field of install, since the API server refuses a plain edit.
const howToChange = "That cannot be edited in place: remove spec.install, apply, and add it back with the new value."

// stall says why a stack with install must leave the Application alone, or is nil.
func stall(f *facts) *Stall {
	if installer := f.installer(); installer != f.stack.Name {
		return &Stall{v1alpha1.ReasonInstallConflict, fmt.Sprintf(
			"KueueStack %s installs Kueue, and a cluster can run only one. Remove spec.install from this stack to use that Kueue.", installer)}
	}
	if wrong := hubAsDestination(f); wrong != nil || f.hubErr != nil {
		return wrong // The rest depends on the Application.
	}
	if refusal := adoptionRefusal(f); refusal != "" {
		return &Stall{v1alpha1.ReasonOwnershipConflict, refusal}
	}
	for _, controller := range f.controllers {
		if f.isOurs(controller) {
			continue
		}
		return &Stall{v1alpha1.ReasonForeignKueueFound, fmt.Sprintf(
			"Deployment %s/%s runs a Kueue that did not come from %s, and a cluster can run only one. "+
				"Remove spec.install to use that Kueue. If another Application installs it, set spec.adoptionPolicy and "+
				"name that one in spec.install.argoCD, as kubectl kueuestack import does. %s",
			controller.Namespace, controller.Name, f.reference(), howToChange)}
	}
	err := application.CheckVersion(f.install.Version, f.kueueVersion())
	if err == nil && slices.Contains(f.storedVersions, "v1beta1") && slices.Contains(f.servedVersions, "v1beta1") {
		err = application.CheckOldStorage(f.install.Version)
	}
	if err != nil {
		return &Stall{v1alpha1.ReasonUnsupportedVersionChange, fmt.Sprintf("Kueue is left as it is, because %v.", err)}
	}
	return nil
}

func (f *facts) installer() string {
	return application.Installer(append(slices.Clip(f.stacks), f.stack), f.holders)
}

// adoptionRefusal says why the stack may not take an Application that exists, or is empty.
func adoptionRefusal(f *facts) string {
	if f.live == nil {
		return ""
	}
	if refusal := otherClusterRefusal(f); refusal != "" {
		return refusal
	}
	// No policy overrides these three: Argo CD would prune what the Application holds now.
	if !f.holdsApplication() && f.app.KueueSource() == nil {
		if other := application.OtherKueueSource(f.live); other != "" {
			return fmt.Sprintf("%s installs Kueue from %s, which a stack cannot take over. Remove spec.install to use that Kueue.", f.reference(), other)
		}
		return f.reference() + " exists and does not install Kueue. Choose another spec.install.argoCD.applicationName. " + howToChange
	}
	if other := otherSource(f.app); other != nil {
		return fmt.Sprintf("%s also deploys %q, which Argo CD would delete once Kueue's chart is its only source. "+
			"Turn its pruning off, and move that source to an Application of its own.", f.reference(), cmp.Or(other.Chart, other.Path))
	}
	if namespace := f.app.Spec.Destination.Namespace; namespace != f.install.Namespace && f.runsKueueIn(namespace) {
		return fmt.Sprintf("%s runs Kueue in namespace %q, which taking it over would move. Use that as spec.install.namespace. %s",
			f.reference(), namespace, howToChange)
	}
	if f.holdsApplication() {
		return ""
	}
	// The names in the Application's status prove nothing here: every cluster's Kueue has the same ones. Nor does
	// a mark on Kueue's pods, for an Application of that name on a hub.
	if server := f.app.Spec.Destination; !sameCluster(server, f.install.ArgoCD.Destination) && (f.usesHub() || !slices.ContainsFunc(f.controllers, f.isMarked)) {
		return fmt.Sprintf("%s installs Kueue at destination %s, which may be another cluster. "+
			"Use that destination if it is this cluster, or else choose another spec.install.argoCD.applicationName. %s",
			f.reference(), cmp.Or(server.Server, server.Name), howToChange)
	}
	// A live stack whose label this is has dropped install, or it would be the installer. So it has let go.
	holder := f.holderOf(f.live)
	if slices.ContainsFunc(f.stacks, func(stack *v1alpha1.KueueStack) bool { return stack.Name == holder }) {
		return ""
	}
	if conflict := lifecycle.AdoptionConflict(f.live, f.stack.Spec.AdoptionPolicy); conflict != "" {
		return fmt.Sprintf("%s %s in spec.install.argoCD.applicationName. %s", f.reference(), conflict, howToChange)
	}
	return ""
}

// otherSource returns a source that deploys something beside Kueue's chart, or nil. One that only lends values does not.
func otherSource(app *application.Application) *application.Source {
	kueue := app.KueueSource()
	for i := range app.Spec.Sources {
		if source := &app.Spec.Sources[i]; kueue != nil && source != kueue && (source.Path != "" || source.Chart != "") {
			return source
		}
	}
	return nil
}

func (f *facts) runsKueueIn(namespace string) bool {
	return slices.ContainsFunc(f.controllers, func(controller *cluster.Controller) bool { return controller.Namespace == namespace })
}

// sameCluster compares by whichever of server and name the stack uses, since Argo CD fills in the other.
func sameCluster(have application.Destination, want v1alpha1.Destination) bool {
	if want.Server != "" {
		return have.Server == want.Server
	}
	return have.Name == want.Name
}

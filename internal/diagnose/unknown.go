package diagnose

import (
	"fmt"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

// unexplained is a wait that the objects cannot settle.
type unexplained struct {
	seen      string
	kueueText string
}

func (f unexplained) word(reader) (string, []v1alpha1.Fix) {
	return quoting(f.seen, f.kueueText), []v1alpha1.Fix{adminFix("Look at the log of Kueue's controller", nil)}
}

func quoting(message, kueueText string) string {
	if kueueText == "" {
		return message
	}
	return message + ". Kueue says: " + kueueText
}

func unreadable(kind cluster.Kind) cause { return waiting(v1alpha1.ReasonUnknown, forbidden{kind}) }

type forbidden struct{ kind cluster.Kind }

func (f forbidden) word(reader) (string, []v1alpha1.Fix) {
	resource := f.kind.Info().Resource.GroupResource()
	return fmt.Sprintf("The cause cannot be worked out without the right to list %s", resource),
		[]v1alpha1.Fix{adminFix(fmt.Sprintf("Grant list on %s", resource), nil)}
}

func kueueIsDown(c *catalog) cause {
	return waiting(v1alpha1.ReasonKueueUnavailable, kueueDown{c.down})
}

type kueueDown struct{ controller *cluster.Controller }

func (f kueueDown) word(r reader) (string, []v1alpha1.Fix) {
	what := "Kueue's controller"
	if r.admin() {
		what += ", " + cluster.KindDeployment.Reference(f.controller.Namespace, f.controller.Name).String() + ","
	}
	return "Nothing else stops the job, but " + what + " has no available pod",
		[]v1alpha1.Fix{adminFix("Bring Kueue's controller back: look at its pods and their Events", nil)}
}

// Package findings warns about what is valid in a stack but probably not meant. Each finding has its cure.
// It is pure, and refuses nothing: that is for validate.
package findings

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// Finding is a warning, with the field that it is about.
type Finding struct {
	v1alpha1.Finding
	Path *field.Path
}

type checker struct {
	// stack has its queueDefaults applied, and written is the same stack without that.
	stack, written *v1alpha1.KueueStack
	rendered       *queues.Result
	// live is empty offline.
	live   *cluster.Catalog
	nodes  []*cluster.Node
	online bool
	// settings is nil if Kueue's configuration is not known.
	settings *cluster.Settings
	findings []Finding
}

var (
	specPath   = field.NewPath("spec")
	queuesPath = specPath.Child("queues")
)

// Check returns the findings that a valid stack does not acknowledge, the gravest kinds first, in an order that
// depends only on its arguments. With a nil state it returns those that the stack alone shows. declared is the
// configuration that an install gives Kueue; if it is nil, that of the Kueue that runs counts.
func Check(stack *v1alpha1.KueueStack, rendered *queues.Result, state *cluster.State, declared *cluster.Settings) []Finding {
	c := newChecker(stack, rendered, state != nil)
	if c.online {
		c.live, c.nodes = &state.Catalog, slices.Collect(maps.Values(state.Nodes))
	}
	c.settings = cmp.Or(declared, c.live.Settings)
	c.openKueueViz()
	c.longNames()
	c.mistypedCohorts()
	c.defaultLocalQueues()
	c.missingFlavors()
	c.missingChecks()
	c.inactiveChecks()
	c.inactiveWorkers()
	c.unusedChecks()
	c.conflictingFlavors()
	c.presetAboveDefault()
	c.coarseTopologies()
	c.flavorsAgainstNodes()
	c.unselectedNamespaces()
	c.ignoredWeights()
	c.ignoredUsage()
	c.ignoredConcurrentAdmission()
	c.withheldLocalQueues()
	return c.result()
}

func newChecker(stack *v1alpha1.KueueStack, rendered *queues.Result, online bool) *checker {
	return &checker{stack: queues.WithDefaults(stack), written: stack, rendered: rendered, live: &cluster.Catalog{}, online: online}
}

// result returns the findings that are not acknowledged, each at the field where it is written.
func (c *checker) result() []Finding {
	found := Unacknowledged(c.stack, c.findings)
	for i := 0; i < len(found) && c.written != c.stack; i++ {
		path, _ := queues.WrittenAt(&c.written.Spec, found[i].Path.String())
		found[i].Path = field.NewPath(path)
	}
	return found
}

// AboutField returns a finding that concerns a field of the stack, and no object.
func AboutField(reason string, path *field.Path, message, cure string) Finding {
	return Finding{Finding: v1alpha1.Finding{Reason: reason, Message: message, Cure: cure}, Path: path}
}

func (c *checker) warn(reason string, object v1alpha1.ObjectReference, path *field.Path, message, cure string) {
	c.findings = append(c.findings, Finding{Finding: v1alpha1.Finding{Reason: reason, Object: object, Message: message, Cure: cure}, Path: path})
}

func (c *checker) openKueueViz() {
	install := c.stack.Spec.Install
	if install == nil || install.KueueViz == nil || install.KueueViz.Ingress == nil || install.KueueViz.Auth != v1alpha1.AuthDisabled {
		return
	}
	c.warn(v1alpha1.FindingKueueVizUnauthenticated, v1alpha1.ObjectReference{}, specPath.Child("install", "kueueViz", "auth"),
		"KueueViz has no authentication, so whoever reaches "+install.KueueViz.Ingress.BackendHost+" can read the cluster's Workloads, pods, nodes and events",
		"Set auth: TokenReview with ingress.tlsSecretName, or access: PortForward, unless the Ingress itself authenticates")
}

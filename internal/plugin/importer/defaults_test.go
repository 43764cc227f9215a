package importer

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/api/resource"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// team returns a queue that differs from a model in a few random ways.
func (g generator) team(name string, model *kueue.ClusterQueue) *kueue.ClusterQueue {
	queue, other := model.DeepCopy(), g.clusterQueue(name, model.Spec.CohortName)
	queue.Name = name
	spec := &queue.Spec
	for range g.IntN(3) {
		pick(g,
			func() { queue.ObjectMeta = other.ObjectMeta },
			func() { spec.Preemption = other.Spec.Preemption },
			func() { spec.FlavorFungibility = other.Spec.FlavorFungibility },
			func() {
				spec.NamespaceSelector, spec.FairSharing = other.Spec.NamespaceSelector, other.Spec.FairSharing
			},
			func() { spec.CohortName = "elsewhere" },
			func() {
				spec.ResourceGroups, spec.AdmissionChecksStrategy = other.Spec.ResourceGroups, other.Spec.AdmissionChecksStrategy
			},
		)()
	}
	for _, group := range spec.ResourceGroups {
		quota := &pick(g, group.Flavors...).Resources[0]
		quota.NominalQuota.Add(resource.MustParse(pick(g, "0", "1", "2")))
		if spec.CohortName != "" && g.IntN(4) == 0 {
			quota.BorrowingLimit = maybe(g, resource.MustParse("7"))
		}
	}
	return queue
}

func TestQueuesThatAreAlikeMeanTheSameWithDefaults(t *testing.T) {
	factored := 0
	for seed := range uint64(60) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		model := g.clusterQueue("model", pick[kueue.CohortReference](g, "", "org", "org"))
		var original []queues.Object
		for i := range 3 + g.IntN(4) {
			original = append(original, g.team(fmt.Sprint("team-", i), model))
		}
		if roundTrip(t, seed, g, original).Spec.QueueDefaults != nil {
			factored++
		}
	}
	if factored < 40 {
		t.Errorf("only %d stacks of 60 have queueDefaults", factored)
	}
}

func importOf(t *testing.T, stack *v1alpha1.KueueStack) *v1alpha1.KueueStackSpec {
	t.Helper()
	var input []byte
	for _, object := range queues.Render(stack, queues.Facts{}).Objects() {
		text, err := yaml.Marshal(object)
		if err != nil {
			t.Fatal(err)
		}
		input = fmt.Appendf(input, "---\n%s", text)
	}
	result := mustImport(t, string(input))
	if len(result.Losses) > 0 {
		t.Error(result.Losses)
	}
	return &result.Stack.Spec
}

func TestTwelveTeamsComeBackAsShortAsTheyWereWritten(t *testing.T) {
	text, err := os.ReadFile("../../../config/samples/twelve-teams.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sample := clustertest.Decode[v1alpha1.KueueStack](t, string(text))
	got := importOf(t, sample)
	options := cmp.Options{cmpopts.EquateEmpty(), cmpopts.IgnoreFields(v1alpha1.Queue{}, "LocalQueues")} // Those need namespaces.
	if diff := cmp.Diff(sample.Spec.QueueDefaults, got.QueueDefaults, options) + cmp.Diff(sample.Spec.Queues, got.Queues, options); diff != "" {
		t.Errorf("-sample +import:\n%s", diff)
	}
}

func TestAClosedQueueAndAConcurrentOneAreCarried(t *testing.T) {
	stack := clustertest.Stack(t, "batch", `{queues: [{name: q, quotas: [{flavor: f, nominalQuota: {cpu: 1}}], localQueues: [{namespace: a, closed: true}],
	  concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors, constraints: {lastAcceptableFlavorName: f}}}}]}`)
	if diff := cmp.Diff(stack.Spec.Queues, importOf(t, stack).Queues, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("-stack +import:\n%s", diff)
	}
}

package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/webhooks"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/plugin/lint"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

func TestRenderOfImportMeansTheSame(t *testing.T) {
	for seed := range uint64(200) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		roundTrip(t, seed, g, append(g.objects(), g.checks()...))
	}
}

// roundTrip returns the stack that import makes of some objects, which must render to what they mean.
func roundTrip(t *testing.T, seed uint64, g generator, original []queues.Object) *v1alpha1.KueueStack {
	t.Helper()
	var input []byte
	for _, object := range original {
		input = append(input, encode(t, g, object)...)
	}
	result := mustImport(t, string(input))
	text, err := result.YAML()
	if err != nil || len(result.Losses) > 0 {
		t.Fatalf("seed %d: error %v, losses %v", seed, err, result.Losses)
	}
	stacks, err := lint.Stacks(parse(t, string(text)))
	if err != nil {
		t.Fatalf("seed %d: %v in\n%s", seed, err, text)
	}
	rendered := queues.Render(stacks[0], queues.Facts{}).Objects()
	if diff := gocmp.Diff(meaning(t, original), meaning(t, rendered), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("seed %d (-original +rendered):\n%s", seed, diff)
	}
	return stacks[0]
}

// encode writes an object as v1beta2 or, by Kueue's own conversion, as v1beta1.
func encode(t *testing.T, g generator, object queues.Object) []byte {
	t.Helper()
	gvk := schema.GroupVersionKind{Group: kueue.SchemeGroupVersion.Group, Version: pick(g, betaVersions...), Kind: queues.RefOf(object).Kind}
	written := object.DeepCopyObject()
	old := map[string]conversion.Convertible{
		kindClusterQueue: &kueuev1beta1.ClusterQueue{}, kindLocalQueue: &kueuev1beta1.LocalQueue{}, kindCohort: &kueuev1beta1.Cohort{},
		kindMultiKueueCluster: &kueuev1beta1.MultiKueueCluster{},
	}[gvk.Kind]
	if old != nil && gvk.Version == "v1beta1" {
		if err := old.ConvertFrom(written.(conversion.Hub)); err != nil {
			t.Fatal(err)
		}
		written = old
	}
	written.GetObjectKind().SetGroupVersionKind(gvk)
	data, err := json.Marshal(written)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// meaning has Kueue validate the objects, and puts them in a form in which equal meanings are equal.
func meaning(t *testing.T, objects []queues.Object) map[string]any {
	t.Helper()
	all := map[string]any{}
	for _, object := range objects {
		object = object.DeepCopyObject().(queues.Object)
		name := queues.RefOf(object).String()
		object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		delete(object.GetLabels(), v1alpha1.StackLabel)
		delete(object.GetAnnotations(), queues.HashAnnotation)
		delete(object.GetAnnotations(), queues.FieldsAnnotation)
		var err error
		switch o := object.(type) {
		case *kueue.ResourceFlavor:
			err = webhooks.ValidateResourceFlavor(o).ToAggregate()
		case *kueue.Cohort:
			_, err = (&webhooks.CohortWebhook{}).ValidateCreate(t.Context(), o)
			sortResources(o.Spec.ResourceGroups)
			defaultWeight(&o.Spec.FairSharing)
		case *kueue.LocalQueue:
			o.Spec.StopPolicy = cmp.Or(o.Spec.StopPolicy, new(kueue.None))
			defaultWeight(&o.Spec.FairSharing)
		case *kueue.ClusterQueue:
			defaultPolicies(&o.Spec)
			err = webhooks.ValidateClusterQueue(o).ToAggregate()
			sortResources(o.Spec.ResourceGroups)
			all[name+" admits"], o.Spec.NamespaceSelector = admitted(t, o.Spec.NamespaceSelector), nil
		}
		if err != nil {
			t.Fatalf("Kueue refuses %s: %v", name, err)
		}
		all[name] = object
	}
	return all
}

func defaultPolicies(spec *kueue.ClusterQueueSpec) {
	spec.QueueingStrategy = cmp.Or(spec.QueueingStrategy, kueue.BestEffortFIFO)
	spec.StopPolicy = cmp.Or(spec.StopPolicy, new(kueue.None))
	defaultWeight(&spec.FairSharing)
	f := cmp.Or(spec.FlavorFungibility, &kueue.FlavorFungibility{})
	f.WhenCanBorrow, f.WhenCanPreempt = cmp.Or(f.WhenCanBorrow, kueue.MayStopSearch), cmp.Or(f.WhenCanPreempt, kueue.TryNextFlavor)
	p := cmp.Or(spec.Preemption, &kueue.ClusterQueuePreemption{})
	p.WithinClusterQueue, p.ReclaimWithinCohort = cmp.Or(p.WithinClusterQueue, "Never"), cmp.Or(p.ReclaimWithinCohort, "Never")
	p.BorrowWithinCohort = cmp.Or(p.BorrowWithinCohort, &kueue.BorrowWithinCohort{})
	p.BorrowWithinCohort.Policy = cmp.Or(p.BorrowWithinCohort.Policy, "Never")
	spec.FlavorFungibility, spec.Preemption = f, p
}

func defaultWeight(sharing **kueue.FairSharing) {
	if *sharing == nil || (*sharing).Weight == nil {
		*sharing = &kueue.FairSharing{Weight: new(resource.MustParse("1"))}
	}
}

func sortResources(groups []kueue.ResourceGroup) {
	for _, group := range groups {
		slices.Sort(group.CoveredResources)
		for _, flavor := range group.Flavors {
			slices.SortFunc(flavor.Resources, func(a, b kueue.ResourceQuota) int { return cmp.Compare(a.Name, b.Name) })
		}
	}
}

// admitted tries a selector on every namespace that the generator's selectors can tell apart.
func admitted(t *testing.T, selector *metav1.LabelSelector) []string {
	t.Helper()
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		t.Fatal(err)
	}
	var matches []string
	values := append([]string{"other"}, namespaces...)
	for _, name := range values {
		candidates := []labels.Set{{corev1.LabelMetadataName: name}}
		for _, team := range values {
			candidates = append(candidates, labels.Set{corev1.LabelMetadataName: name, "team": team})
		}
		for _, candidate := range candidates {
			if parsed.Matches(candidate) {
				matches = append(matches, fmt.Sprint(candidate))
			}
		}
	}
	return matches
}

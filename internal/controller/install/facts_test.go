package install

import (
	"encoding/json"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// must is for calls that a test expects to succeed: a panic fails it with the error and the line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func installing(name string, age time.Duration) *v1alpha1.KueueStack {
	return &v1alpha1.KueueStack{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(noon.Add(-age))},
		Spec:       v1alpha1.KueueStackSpec{Install: &v1alpha1.Install{Version: "0.19.1"}},
	}
}

// settled returns the facts of a stack whose Kueue runs, after the edits.
func settled(edits ...func(*facts)) *facts {
	stack := installing("batch", time.Hour)
	f := &facts{
		now: noon, stack: stack, stacks: []*v1alpha1.KueueStack{stack}, install: application.WithDefaults(stack.Spec.Install),
		hasArgoCD: true, servedVersions: []string{"v1beta1", "v1beta2"}, storedVersions: []string{"v1beta2"},
		serving:     &cluster.Controller{Namespace: "kueue-system", Name: application.ControllerName, Version: "0.19.1", Available: true},
		deployments: map[cluster.Name]deployment{{Namespace: "kueue-system", Name: application.ControllerName}: {available: true, origin: "argocd/kueue"}},
		kueueCRDs:   map[string]string{},
	}
	f.controllers = []*cluster.Controller{f.serving}
	for _, kind := range guardedKinds {
		f.kueueCRDs[kind+kueueCRDSuffix] = neverPrune
	}
	f.live = syncedApplication(f)
	patched(`{}`)(f)
	for _, edit := range edits {
		edit(f)
	}
	return f
}

func syncedApplication(f *facts) *unstructured.Unstructured {
	live := must(withHash(must(application.Render(f.stack, "", application.Observed{Cluster: f.clusterID}))))
	spec, _ := live.Object["spec"].(map[string]any)
	live.Object["status"] = map[string]any{
		"health": map[string]any{"status": "Healthy"},
		"sync":   map[string]any{"status": "Synced", "comparedTo": map[string]any{"source": spec["source"], "destination": spec["destination"]}},
		"operationState": map[string]any{
			"phase": "Succeeded", "finishedAt": noon.Add(-10 * time.Second).Format(time.RFC3339), "syncResult": map[string]any{"source": spec["source"]},
		},
	}
	return live
}

// patched applies a merge patch, written as YAML, to the live Application.
func patched(patch string) func(*facts) {
	return func(f *facts) {
		live := &unstructured.Unstructured{}
		data := must(jsonpatch.MergePatch(must(json.Marshal(f.live)), must(yaml.YAMLToJSON([]byte(patch)))))
		if err := live.UnmarshalJSON(data); err != nil {
			panic(err)
		}
		if err := f.readApplications([]*unstructured.Unstructured{live}); err != nil {
			panic(err)
		}
	}
}

func noApplication(f *facts) { f.live, f.app, f.holders = nil, nil, nil }

func noKueue(f *facts) { f.controllers, f.serving, f.deployments = nil, nil, nil }

func unmarkedKueue(f *facts) { f.deployments = nil }

func withStack(other *v1alpha1.KueueStack) func(*facts) {
	return func(f *facts) { f.stacks = append(f.stacks, other) }
}

func adopting(policy v1alpha1.AdoptionPolicy) func(*facts) {
	return func(f *facts) { f.stack.Spec.AdoptionPolicy = policy }
}

type edits = []func(*facts)

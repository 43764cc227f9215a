package importer

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

func parse(t *testing.T, text string) []*manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("in.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func mustImport(t *testing.T, text string) *Result {
	t.Helper()
	result, err := Import(parse(t, text), Options{Name: "batch"})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// object has its body on line 5.
func object(version, kind, metadata, body string) string {
	return fmt.Sprintf("---\napiVersion: kueue.x-k8s.io/%s\nkind: %s\nmetadata: {%s}\n%s\n", version, kind, metadata, body)
}

func clusterQueue(version, spec string) string {
	return object(version, "ClusterQueue", "name: q", "spec: {"+spec+"}")
}

func cpuQuota(fields string) string {
	return clusterQueue("v1beta2", "resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, "+fields+"}]}]}]")
}

var localQueueA = object("v1beta2", "LocalQueue", "name: q, namespace: a", "spec: {clusterQueue: q}")

// specOf is the spec as YAML, without the adoptionPolicy that every import has.
func specOf(t *testing.T, result *Result) string {
	t.Helper()
	text, err := result.YAML()
	if err != nil {
		t.Fatal(err)
	}
	_, spec, _ := strings.Cut(string(text), "\nspec:")
	return strings.TrimSuffix(spec, "\n  adoptionPolicy: Unowned\n")
}

func TestTheStackIsTheShortestThatMeansTheSame(t *testing.T) {
	var preset string
	for _, class := range queues.Render(&v1alpha1.KueueStack{Spec: v1alpha1.KueueStackSpec{PriorityPreset: "Standard"}}, queues.Facts{}).PriorityClasses {
		preset += object("v1beta2", class.Kind, "name: "+class.Name, fmt.Sprintf("value: %d\ndescription: %q", class.Value, class.Description))
	}
	for name, tc := range map[string]struct{ input, want, note string }{
		"defaults that the API server filled in": {input: clusterQueue("v1beta2", `queueingStrategy: BestEffortFIFO, stopPolicy: None, fairSharing: {weight: "1"},
  preemption: {withinClusterQueue: Never, reclaimWithinCohort: Never, borrowWithinCohort: {policy: Never}},
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}`) + "status: {anything: 1}", want: `
  queues:
  - {name: q}`},
		"old spellings": {input: clusterQueue("v1beta1", "cohort: c, admissionChecks: [x], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}") +
			object("v1alpha1", "Cohort", "name: c", "spec: {parent: org}"), want: `
  cohorts:
  - {name: c, parentName: org}
  queues:
  - name: q
    cohortName: c
    flavorFungibility: {whenCanPreempt: MayStopSearch}
    admissionChecksStrategy:
      admissionChecks:
      - {name: x}`},
		"an old spelling under the new version": {input: clusterQueue("v1beta2", "cohort: c"), note: "read as cohortName", want: `
  queues:
  - {name: q, cohortName: c}`},
		"a selector that only names the LocalQueues' namespaces": {
			input: clusterQueue("v1beta2", "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: a}}") + localQueueA + localQueueA, want: `
  queues:
  - name: q
    localQueues:
    - {namespace: a}`},
		"no selector admits nobody": {input: clusterQueue("v1beta2", "") + localQueueA, note: "admits no namespace", want: `
  queues:
  - name: q
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: DoesNotExist}
    localQueues:
    - {namespace: a}`},
		"a LocalQueue without a namespace": {
			input: clusterQueue("v1beta2", "namespaceSelector: {}") + object("v1beta1", "LocalQueue", "name: l", "spec: {clusterQueue: q}"), note: "choose another with -n", want: `
  queues:
  - name: q
    namespaceSelector: {}
    localQueues:
    - {namespace: default, name: l}`},
		"labels that look like a quota or have no value": {
			input: clusterQueue("v1beta2", "namespaceSelector: {matchLabels: {weight: heavy, team: null}}"), note: "matchLabels[team]: has no value", want: `
  queues:
  - name: q
    namespaceSelector:
      matchLabels: {weight: heavy}`},
		"a fraction without quotes": {input: cpuQuota("nominalQuota: 0.5"), want: `
  queues:
  - name: q
    quotas:
    - flavor: f
      nominalQuota: {cpu: 500m}`},
		"marks, and a namespace that means nothing": {input: object("v1beta1", "ResourceFlavor", `name: f, namespace: x, uid: "1", finalizers: [a/b],
  labels: {team: "7", app.kubernetes.io/instance: old, helm.sh/chart: c}, annotations: {argocd.argoproj.io/sync-wave: "1"}`, ""), want: `
  flavors:
  - name: f
    labels: {team: "7"}`},
		"what AKS manages": {note: "AKS manages it", input: clusterQueue("v1beta2", "") +
			object("v1beta2", "ResourceFlavor", `name: aks-cpu, labels: {kueue-extension.aks.azure.com/vap-protected: "true"}`, ""), want: `
  queues:
  - {name: q}`},
		"the preset, beside other kinds": {input: preset + "---\n{apiVersion: v1, kind: Namespace}", note: "1 Namespace", want: "\n  priorityPreset: Standard"},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustImport(t, tc.input)
			if diff := cmp.Diff(tc.want, specOf(t, result)); diff != "" || len(result.Losses) > 0 {
				t.Errorf("losses %v, diff:\n%s", result.Losses, diff)
			}
			if notes := fmt.Sprint(result.Notes); !strings.Contains(notes, tc.note) || tc.note == "" && len(result.Notes) > 0 {
				t.Errorf("got notes %s, want %q", notes, tc.note)
			}
		})
	}
}

func TestEveryLossIsNamed(t *testing.T) {
	group := func(flavor string) string {
		return "{coveredResources: [cpu], flavors: [{name: " + flavor + ", resources: [{name: cpu, nominalQuota: 1}]}]}"
	}
	for name, tc := range map[string]struct{ input, want string }{
		"unknown field":          {clusterQueue("v1beta1", "flavorQuotas: []"), "in.yaml:5: ClusterQueue q: spec.flavorQuotas: dropped"},
		"both spellings":         {clusterQueue("v1beta1", "cohort: a, cohortName: b"), "spec.cohort: dropped"},
		"placeholder for quota":  {cpuQuota(`nominalQuota: "${CPUS}"`), `resources[0].nominalQuota: left out, as Kueue would refuse it: "${CPUS}"`},
		"endless exponent":       {cpuQuota(`nominalQuota: "1e-999999999"`), "is not a quantity"},
		"no nominalQuota":        {cpuQuota("nominalQuota: null"), "nominalQuota is not set"},
		"limit without a cohort": {cpuQuota("nominalQuota: 1, borrowingLimit: 1"), "in.yaml:2: ClusterQueue q: the stack will be refused until this is mended: spec.queues[0]: borrowingLimit"},
		"placeholder for a name": {object("v1beta2", "ResourceFlavor", `name: "${POOL}"`, ""), "is not a name"},
		"uncovered resource":     {strings.Replace(cpuQuota("nominalQuota: 1"), "[cpu]", "[cpu, memory]", 1), "does not list each of coveredResources"},
		"resource in two groups": {clusterQueue("v1beta2", "resourceGroups: ["+group("f")+", "+group("g")+"]"), "an earlier group covers [cpu] too"},
		"wrong type":             {object("v1beta2", "ResourceFlavor", "name: f", "spec: {nodeLabels: {spot: true}}"), "spec.nodeLabels[spot]: left out, as Kueue would refuse it: expected text, found a boolean: write it in quotes"},
		"wrong type in a list":   {clusterQueue("v1beta2", "resourceGroups: ["+group("f")+",\n "+group("7")+"]"), "in.yaml:6: ClusterQueue q: spec.resourceGroups[1].flavors[0].name: left out"},
		"no dash":                {clusterQueue("v1beta2", "resourceGroups: "+group("f")), "spec.resourceGroups: left out, as Kueue would refuse it: expected a list, found a mapping"},
		"no ClusterQueue named":  {object("v1beta2", "LocalQueue", "name: l, namespace: a", ""), "names no ClusterQueue"},
		"flavor of no group":     {"{apiVersion: v1, kind: ResourceFlavor, metadata: {name: f}}", "v1 cannot be read"},
		"no priority":            {object("v1beta2", "WorkloadPriorityClass", "name: p", ""), "value: not set"},
		"orphan LocalQueue":      {localQueueA, `LocalQueue a/q: spec.clusterQueue: left out`},
		"declared twice":         {clusterQueue("v1beta2", "cohortName: a") + clusterQueue("v1beta2", "cohortName: b"), "in.yaml:2: ClusterQueue q: left out: in.yaml:7 declares it differently"},
		"before v1beta1":         {clusterQueue("v1alpha2", "resources: []"), "v1alpha2 cannot be read"},
		"mistyped group":         {strings.Replace(clusterQueue("v1beta2", ""), "kueue.x-k8s", "kueu.x-k8s", 1), "cannot be read"},
		"mistyped kind":          {object("v1beta2", "ResourceFlavour", "name: f", ""), "a stack manages only"},
		"mistyped Application":   {"{apiVersion: argoproj.io/v1alpha1, kind: application, spec: {source: {chart: kueue}}}", "kind: left out"},
		"unreadable Application": {"{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: k}, spec: {source: {chart: kueue, targetRevision: 0.19}}}", "Application k: left out"},
		"Kueue by kustomize":     {"{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: k}, spec: {source: {repoURL: example.com/kueue.git, path: config/default}}}", "keep this Application"},
		"no name":                {object("v1beta2", "Cohort", "generateName: c-", ""), "it needs a name"},
		"a config with no check": {object("v1beta2", "MultiKueueConfig", "name: x", ""), "MultiKueueConfig x: left out"},
		"Kueue's configuration":  {"{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration}", "Configuration: left out: put Kueue's settings in spec.install.config"},
	} {
		t.Run(name, func(t *testing.T) {
			if losses := mustImport(t, tc.input).Losses; len(losses) != 1 || !strings.Contains(losses[0].String(), tc.want) {
				t.Errorf("got %v, want one loss with %q", losses, tc.want)
			}
		})
	}
}

func TestNothingToImportIsAnError(t *testing.T) {
	if _, err := Import(parse(t, "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}}"), Options{}); !errors.Is(err, ErrNothing) {
		t.Errorf("got %v, want ErrNothing", err)
	}
}

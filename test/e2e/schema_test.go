package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/test/harness"
)

// ruleCase is an object with a hole, and two texts for the hole on either side of one CEL rule.
type ruleCase struct{ says, object, accepted, rejected string }

func stackWith(spec string) string {
	return `kind: KueueStack, metadata: {name: rules}, spec: {` + spec + `}`
}

func checkWith(fields string) string {
	return stackWith(`admissionChecks: [{` + fields + `}]`)
}

func installWith(fields string) string {
	return stackWith(`install: {version: 0.19.1, ` + fields + `}`)
}

var (
	hosts       = `frontendHost: a.example, backendHost: b.example`
	createRules = []ruleCase{
		{"at most 63 characters", `kind: KueueStack, metadata: {name: %s}`, strings.Repeat("a", 63), strings.Repeat("a", 64)},
		{"admission", `kind: AdmissionReport, metadata: {namespace: default, name: %s}`, "admission", "other"},
		{"at least one entry in nodeLabels", stackWith(`flavors: [{name: f, topologyName: t, nodeLabels: {%s}}]`), "a: b", ""},
		{"at most 8 nodeLabels", stackWith(`flavors: [{name: f, nodeLabels: {a: v, b: v, c: v, d: v, e: v, f: v, g: v, h: v, %s}}]`), "", "i: v"},
		{"list each label once", stackWith(`flavorDiscovery: {groupBy: [a, %s]}`), "b", "a"},
		{"need a parent", stackWith(`cohorts: [{name: c, quotas: [{flavor: f, lendingLimit: {cpu: 1}}], %s}]`), "parentName: p", ""},
		{"another cohort", stackWith(`cohorts: [{name: c, parentName: %s}]`), "p", "c"},
		{"need a cohort", stackWith(`queues: [{name: q, quotas: [{flavor: f, borrowingLimit: {cpu: 1}}], %s}]`), "cohortName: c", ""},
		{"has no namespace", stackWith(`queues: [{name: q, localQueues: [{name: l}], %s}]`), "namespaceSelector: {}", ""},
		{"has no namespace", stackWith(`queues: [{name: q, localQueues: [{%s}]}]`), "namespace: ns", "name: l"},
		{"needs reclaimWithinCohort", stackWith(`queues: [{name: q, preemption: {borrowWithinCohort: {policy: LowerPriority}, %s}}]`), "reclaimWithinCohort: Any", ""},
		{"preference applies only", stackWith(`queues: [{name: q, flavorFungibility: {preference: BorrowingOverPreemption, %s}}]`), "whenCanBorrow: TryNextFlavor", ""},
		{"constraints apply only", stackWith(`queues: [{name: q, concurrentAdmissionPolicy: {migration: {constraints: {}, mode: %s}}}]`), "TryPreferredFlavors", "RetainFirstAdmission"},
		{"needs reclaimWithinCohort", stackWith(`queueDefaults: {preemption: {borrowWithinCohort: {policy: LowerPriority}, %s}}`), "reclaimWithinCohort: Any", ""},
		{"exactly one of provisioningRequest", checkWith(`name: c, %s`), "controller: {name: x}", ""},
		{"exactly one of provisioningRequest", checkWith(`name: c, multiKueue: {clusters: [{name: w}]}, %s`), "", "provisioningRequest: {provisioningClassName: x}"},
		{"or set configName", checkWith(`name: a.b, provisioningRequest: {provisioningClassName: x, %s}`), "configName: c", ""},
		{"or set configName", checkWith(`name: %s, multiKueue: {clusters: [{name: w}]}`), strings.Repeat("a", 63), strings.Repeat("a", 64)},
		{"at most one of kubeConfigSecret", checkWith(`name: c, multiKueue: {clusters: [{name: w, kubeConfigSecret: s, %s}]}`), "", "clusterProfile: p"},
		{"is only referred to", checkWith(`name: c, multiKueue: {clusters: [{name: w, labels: {a: b}, %s}]}`), "clusterProfile: p", ""},
		{"all of apiGroup, kind and name", checkWith(`name: a.b, controller: {name: x, parameters: {%s}}`), "", "name: p"},
		{"all of apiGroup, kind and name", checkWith(`name: c, controller: {name: x, parameters: {kind: K, name: p, %s}}`), "apiGroup: example.com", ""},
		{"no leading v", stackWith(`install: {version: "%s"}`), "0.19.1", "v0.19.1"},
		{"no leading v", stackWith(`install: {version: "%s"}`), "0.19.*", "0.*"},
		{"exactly one of server and name", installWith(`argoCD: {destination: {name: here, %s}}`), "", "server: there"},
		{"when access is Ingress", installWith(`kueueViz: {auth: Disabled, ingress: {` + hosts + `}, %s}`), "access: Ingress", ""},
		{"when access is Ingress", installWith(`kueueViz: {access: %s}`), "PortForward", "Ingress"},
		{"sends tokens", installWith(`kueueViz: {access: Ingress, ingress: {` + hosts + `, %s}}`), "tlsSecretName: tls", ""},
		{"exactly one of namespace and cidr", installWith(`kueueViz: {access: Ingress, auth: Disabled, ingress: {` + hosts + `, from: [{namespace: edge, %s}]}}`), "", "cidr: 192.0.2.0/24"},
		{"backendPort must differ", installWith(`kueueViz: {portForward: {frontendPort: %s}}`), "9000", "8081"},
		{"backendHost must differ", installWith(`kueueViz: {access: Ingress, auth: Disabled, ingress: {frontendHost: a, backendHost: %s}}`), "b", "a"},
	}
	// The objects of updateRules are merge patches of install.
	updateRules = []ruleCase{
		{"to move Kueue", `{"namespace": %q}`, "kueue-system", "other"},
		{"namespace cannot be changed: a second", `{"argoCD": {"namespace": %q}}`, "argocd", "other"},
		{"applicationName cannot be changed", `{"argoCD": {"applicationName": %q}}`, "kueue", "other"},
	}
)

func TestEachCELRuleAcceptsAndRejects(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	decode := func(object string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: *clustertest.Decode[map[string]any](t, `{apiVersion: kueuestack.io/v1alpha1, `+object+`}`)}
	}
	check := func(c ruleCase, send func(string) error) {
		if err := send(fmt.Sprintf(c.object, c.accepted)); err != nil {
			t.Errorf("%s with %q: %v", c.object, c.accepted, err)
		}
		if err := send(fmt.Sprintf(c.object, c.rejected)); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s with %q: got %v, want a refusal that says %q", c.object, c.rejected, err, c.says)
		}
	}
	for _, c := range createRules {
		check(c, func(object string) error {
			return e.Client.Create(t.Context(), decode(object), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
		})
	}

	stack := decode(stackWith(`suspend: true, install: {version: 0.19.1}`))
	stack.SetName(e.Name("rules"))
	e.Create(stack)
	for _, c := range updateRules {
		check(c, func(install string) error {
			return e.Client.Patch(t.Context(), stack, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"install": `+install+`}}`)), client.DryRunAll)
		})
	}
}

func TestEachCELRuleHasACase(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	for _, name := range []string{"kueuestacks.kueuestack.io", "admissionreports.kueuestack.io"} {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
		e.Get(crd)
		rules := rulesOf(*crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
		if len(rules) == 0 {
			t.Errorf("found no rule in %s", name)
		}
		for _, rule := range rules {
			if !slices.ContainsFunc(slices.Concat(createRules, updateRules), func(c ruleCase) bool { return strings.Contains(rule.Message, c.says) }) {
				t.Errorf("%s has a rule with no case: %s", name, rule.Message)
			}
		}
	}
}

func rulesOf(schema apiextensionsv1.JSONSchemaProps) apiextensionsv1.ValidationRules {
	rules, children := schema.XValidations, slices.Collect(maps.Values(schema.Properties))
	if schema.Items != nil {
		children = append(children, *schema.Items.Schema)
	}
	for _, child := range children {
		rules = append(rules, rulesOf(child)...)
	}
	return rules
}

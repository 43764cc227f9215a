package release

import (
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// writable is everything that the manager may write, by API group, beside Kueue's CRDs and one NetworkPolicy by name.
// docs/reference/security.md lists the same.
var writable = map[string][]string{
	"":                      {"events"},
	"events.k8s.io":         {"events"},
	"coordination.k8s.io":   {"leases"},
	"authentication.k8s.io": {"tokenreviews", "selfsubjectreviews"},
	"authorization.k8s.io":  {"subjectaccessreviews", "selfsubjectaccessreviews", "selfsubjectrulesreviews"},
	"argoproj.io":           {"applications"},
	"kueuestack.io":         {"kueuestacks", "kueuestacks/status", "admissionreports"},
	"kueue.x-k8s.io": {
		"resourceflavors", "topologies", "cohorts", "clusterqueues", "localqueues", "workloadpriorityclasses",
		"admissionchecks", "provisioningrequestconfigs", "multikueueconfigs", "multikueueclusters",
	},
}

// testManagerRights asks the API server for all that the manager may do, from whatever binding.
func testManagerRights(e *harness.Env) {
	t := e.T
	config := rest.CopyConfig(e.Config)
	config.Impersonate.UserName = sandbox.OperatorUser
	review := must(must(kubernetes.NewForConfig(config))(t).AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(),
		&authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: sandbox.OperatorNamespace}},
		metav1.CreateOptions{}))(t)

	readsWorkloads := false
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), "*") || slices.Contains(rule.Resources, "secrets") {
			t.Errorf("a rule has a wildcard or Secrets: %+v", rule)
		}
		readsWorkloads = readsWorkloads || slices.Contains(rule.Resources, "workloads")
		if !slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" }) {
			continue
		}
		if slices.Equal(rule.Resources, []string{"customresourcedefinitions"}) && len(rule.ResourceNames) > 0 &&
			!slices.ContainsFunc(rule.ResourceNames, func(name string) bool { return !strings.HasSuffix(name, ".kueue.x-k8s.io") }) {
			continue
		}
		if slices.Equal(rule.Resources, []string{"networkpolicies"}) && slices.Equal(rule.ResourceNames, []string{application.VizPolicyName}) {
			continue
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				if !slices.Contains(writable[group], resource) {
					t.Errorf("the manager may %v %s in group %q", rule.Verbs, resource, group)
				}
			}
		}
	}
	if review.Status.Incomplete || !readsWorkloads {
		t.Errorf("these are not all of the manager's rules: %+v", review.Status)
	}
}

func testRolesForPeople(e *harness.Env, plugin string) {
	namespace := e.Namespace(nil)
	for _, role := range []string{"view", "edit", "kueue-batch-user-role", "kueuestack-viewer", "kueuestack-admin"} {
		e.MustKubectl("create", "clusterrolebinding", role+"-"+namespace, "--clusterrole", role, "--user", role)
	}
	for _, tc := range []struct{ role, verb, resource, want string }{
		{"view", "list", "admissionreports", "yes"},
		{"view", "list", "kueuestacks", "no"},
		{"edit", "update", "admissionreports", "no"},
		{"edit", "create", "kueuestacks", "no"},
		{"kueue-batch-user-role", "get", "admissionreports", "yes"},
		{"kueue-batch-user-role", "get", "kueuestacks", "no"},
		{"kueuestack-viewer", "watch", "kueuestacks", "yes"},
		{"kueuestack-viewer", "patch", "kueuestacks", "no"},
		{"kueuestack-admin", "patch", "kueuestacks", "yes"},
		{"kueuestack-admin", "patch", "admissionreports", "no"},
	} {
		e.Eventually(fmt.Sprintf("%+v", tc), func() error {
			out := e.Kubectl("auth", "can-i", tc.verb, tc.resource+"."+v1alpha1.GroupVersion.Group, "-n", namespace, "--as", tc.role)
			if strings.TrimSpace(out.Stdout) != tc.want {
				return fmt.Errorf("got %+v", out)
			}
			return nil
		})
	}
	if out := kubectlPlugin(e, plugin, "status", stackName, "--as", "kueuestack-viewer"); !strings.Contains(out, stackName) {
		e.T.Errorf("a viewer's status does not show the stack:\n%s", out)
	}
}

// testPodSecurity shows that the namespace's level is in force, and that the pod fits a tainted system pool.
func testPodSecurity(e *harness.Env) {
	t := e.T
	deployment := managerDeployment()
	e.Get(deployment)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: "copy"}, Spec: deployment.Spec.Template.Spec}

	lax := pod.DeepCopy()
	lax.Spec.SecurityContext = nil
	if err := e.Client.Create(t.Context(), lax, client.DryRunAll); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("a pod with no security context: error = %v, want a violation of the restricted level", err)
	}
	if resources := pod.Spec.Containers[0].Resources; len(resources.Requests) != 2 || len(resources.Limits) != 2 {
		t.Errorf("want requests and limits for cpu and memory, got %+v", resources)
	}

	node := e.AddNode(sandbox.Node{
		Name:   e.Name("system"),
		Labels: map[string]string{"example.com/pool": "system"},
		Taints: []corev1.Taint{{Key: "CriticalAddonsOnly", Value: "true", Effect: corev1.TaintEffectNoSchedule}},
	})
	pod.Spec.NodeSelector["example.com/pool"] = "system"
	pod.Spec.Containers[0].Image = sandbox.NeverReadyImage
	e.Create(pod)
	e.Eventually("the pod to be placed on the system pool", func() error {
		if e.Get(pod); pod.Spec.NodeName != node.Name {
			return fmt.Errorf("it is on %q: %+v", pod.Spec.NodeName, pod.Status.Conditions)
		}
		return nil
	})
}

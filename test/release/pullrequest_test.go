package release

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

const githubConfig = repositoryRoot + "/config/gitops/github"

var actionlint = programs.Program{
	Name:  "actionlint",
	Conda: &programs.Conda{Package: "actionlint", Version: "1.7.12"},
	Go:    &programs.Go{Module: "actionlint", Package: "github.com/rhysd/actionlint/cmd/actionlint"},
}

func TestTheWorkflowsPassActionlint(t *testing.T) {
	if testing.Short() {
		t.Skip("needs actionlint")
	}
	workflows := append(must(filepath.Glob(repositoryRoot+"/.github/workflows/*"))(t), githubConfig+"/workflow.yaml")
	run(t, "", nil, must(actionlint.Path(t.Context(), nil))(t), workflows...)
	if want := "VERSION: v" + sampleVersion(t) + "\n"; !strings.Contains(readFile(t, githubConfig, "workflow.yaml"), want) {
		t.Errorf("the sample lacks %q", want)
	}
}

// A cluster cannot show this for the kinds whose CRDs it lacks.
func TestTheRoleForPullRequestsListsJustWhatPlanReads(t *testing.T) {
	var role rbacv1.ClusterRole
	if err := yaml.UnmarshalStrict([]byte(strings.Split(readFile(t, githubConfig, "role.yaml"), "\n---\n")[1]), &role); err != nil {
		t.Fatal(err)
	}
	want, got := sets.New[string](), sets.New[string]()
	for _, kind := range cluster.Kinds {
		want.Insert("list " + kind.Resource.GroupResource().String())
	}
	for _, rule := range role.Rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				got.Insert(strings.Join(rule.Verbs, ",") + " " + schema.GroupResource{Group: group, Resource: resource}.String())
				if resource == "configmaps" && len(rule.ResourceNames) == 0 {
					t.Error("the role lists every ConfigMap")
				}
			}
		}
	}
	if diff := cmp.Diff(sets.List(want), sets.List(got)); diff != "" {
		t.Errorf("config/gitops/github/role.yaml (-read +granted):\n%s", diff)
	}
}

// plannerKubeconfig runs the first commands of the guide, and returns the kubeconfig that they write.
func plannerKubeconfig(e *harness.Env) string {
	t := e.T
	t.Helper()
	dir := t.TempDir()
	e.Must(os.CopyFS(filepath.Join(dir, "config", "gitops", "github"), os.DirFS(githubConfig)))
	script := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(readFile(t, manualFolder, "guides", "pull-requests.md"))[1]
	run(t, dir, []string{"KUBECONFIG=" + e.Kubeconfig, "PATH=" + e.BinDir() + ":" + os.Getenv("PATH")}, "sh", "-ec", script)
	return filepath.Join(dir, "plan.kubeconfig")
}

// testRoleForPullRequests needs a Ready stack.
func testRoleForPullRequests(e *harness.Env, plugin string) {
	t := e.T
	kubeconfig := plannerKubeconfig(e)
	namespace := e.MustKubectl("get", "kueuestack", stackName, "-o", "jsonpath={.spec.queues[0].name}")
	job := harness.Job(namespace, "larger", namespace, harness.Pods(4))
	e.Create(job)
	waitExplained(e, plugin, job)
	if out := kubectlPlugin(e, plugin, "why", "-A", "--kubeconfig", kubeconfig); !strings.Contains(out, v1alpha1.ReasonExceedsMaxQuota) {
		t.Errorf("with the role, the plugin does not give the reason:\n%s", out)
	}

	file := filepath.Join(t.TempDir(), "stack.yaml")
	writeFile(t, file, stackYAML(e, namespace, 7))
	want := kubectlPlugin(e, plugin, "plan", "-f", file, "-o", "markdown")
	if got := kubectlPlugin(e, plugin, "plan", "-f", file, "-o", "markdown", "--kubeconfig", kubeconfig); got != want || !strings.Contains(got, "1 job would start") {
		t.Errorf("with the role, the plan is:\n%s\nAn administrator's, in which one job should start, is:\n%s", got, want)
	}
	kubectlPlugin(e, plugin, "snapshot", "--kubeconfig", kubeconfig)
	if out := e.As(kubeconfig).Kubectl("apply", "--server-side", "-f", file); !strings.Contains(out.Stderr, "forbidden") {
		t.Errorf("applying with the role gives %+v, want a refusal", out)
	}
}

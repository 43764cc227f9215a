package browser

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/test/harness"
)

func TestTheFixOfADeploymentEndsOnItRunning(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	tm := newTeam(e)
	template := harness.Job("", "", "").Spec.Template
	template.Labels, template.Spec.RestartPolicy = map[string]string{"app": "server"}, corev1.RestartPolicyAlways
	e.Create(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: tm.namespace, Name: "server", Labels: map[string]string{"kueue.x-k8s.io/queue-name": "bacth"}},
		Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
	address, _ := serve(t, e.Kubeconfig, "-n", tm.namespace)
	b := openTab(e, address)
	b.sees("#results", "server Deployment in "+tm.namespace+" Blocked")
	b.click(`a[href*="/Deployment/server"]`)
	b.sees(".verdict", "LocalQueueNotFound")
	b.eval(`() => new MutationObserver(() => { window.vanished ||= !document.querySelector(".verdict") }).observe(document.body, {childList: true, subtree: true})`)
	b.runFix("#fixes")
	e.Must(e.WaitForRollout(t.Context(), tm.namespace, "server"))
	b.sees(".verdict", "Running Deployment "+tm.namespace+"/server is running")
	if b.eval(`() => window.vanished`).Bool() {
		t.Error("For a while, the page had no job")
	}
}

func TestTheSchedulersTextEndsAsASentence(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	tm := newTeam(e)
	// The diagnosis does not model an affinity to other pods, so it quotes the scheduler.
	e.Create(harness.Job(tm.namespace, "lonely", "batch", func(job *batchv1.Job) {
		job.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "absent"}},
		}}}}
	}))
	address, _ := serve(t, e.Kubeconfig)
	b := openTab(e, address)
	b.visit(b.root + "/jobs/" + tm.namespace + "/Job/lonely")
	if text := b.sees(".verdict", "The scheduler says", "pod affinity rules"); strings.Contains(text, "deallocate") || strings.Contains(text, ",.") {
		t.Errorf("The page says %s", text)
	}
}

func TestNothingIsCalledLentWithoutTheRightToListCohorts(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	name, namespace := e.Name("pool"), e.Namespace(nil)
	// The borrower takes the cohort's own quota. Without the cohort, it would seem to have the lender's.
	e.Apply(`
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata: {name: %[1]s}
spec:
  deletionPolicy: Delete
  diagnostics: {scope: OwnQueues}
  flavors: [{name: %[1]s}]
  cohorts: [{name: %[1]s, quotas: [{flavor: %[1]s, nominalQuota: {cpu: 2}}]}]
  queues:
  - {name: %[1]s-lender, cohortName: %[1]s, quotas: [{flavor: %[1]s, nominalQuota: {cpu: 2}}], localQueues: [{namespace: %[2]s, name: lender}]}
  - {name: %[1]s-borrower, cohortName: %[1]s, quotas: [{flavor: %[1]s, nominalQuota: {cpu: 0}}], localQueues: [{namespace: %[2]s, name: batch}]}
`, name, namespace)
	job := harness.Job(namespace, "borrows", "batch", harness.Pods(2))
	e.Create(job)
	e.WaitStarted(job)
	e.MustKubectl("create", "clusterrolebinding", name, "--user", name, "--clusterrole", name)
	e.MustKubectl("create", "clusterrole", name, "--verb", "list,watch", "--resource", "workloads,clusterqueues,localqueues,resourceflavors")

	address, _ := serve(t, e.User(name))
	b := openTab(e, address)
	b.visit(b.root + "/cohorts/" + name)
	b.sees("#notices", "what a queue has lent is not shown")
	if text := b.sees("#quota .figures, #cohorts", "2 borrowed", "0 of 2 used"); strings.Contains(text, " lent") || strings.Contains(text, "lends") {
		t.Errorf("The page says %s", text)
	}
}

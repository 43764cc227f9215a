package e2e

import (
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/test/harness"
)

// tenants has a queue whose quota is lent to another tenant, all of whose names hold the word rival.
const tenants = `flavors: [{name: @f}], workloadPriorityClasses: [{name: @high, value: 9}],
  queues: [
    {name: @own, cohortName: @c, quotas: [{flavor: @f, nominalQuota: {cpu: 2}}], localQueues: [{namespace: $ns, name: batch}]},
    {name: @rival, cohortName: @c, quotas: [{flavor: @f, nominalQuota: {cpu: 2}}], localQueues: [{namespace: @rival, name: rival}]}]`

const servedPods = `
apiVersion: apps/v1
kind: %s
metadata: {namespace: %s, name: %s, labels: {kueue.x-k8s.io/queue-name: batch}}
spec:
  selector: {matchLabels: {app: %[3]s}}
  template:
    metadata: {labels: {app: %[3]s}}
    spec: {containers: [{name: main, image: server, resources: {requests: {cpu: %s}}}]}
`

// newTenants leaves 1 cpu in use by the tenant's job "running", and the other 3 by the rival.
func newTenants(t *testing.T) *platform {
	t.Helper()
	p := newPlatform(t)
	rival := p.id + "rival"
	p.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", rival)
	p.declare(tenants)
	p.ready()
	borrower := harness.Job(rival, "rival-job", "rival", harness.Requests("cpu", "3"))
	p.Create(borrower)
	p.WaitStarted(borrower)
	p.Create(harness.Job(rival, "rival-next", "rival", harness.Requests("cpu", "2")))
	p.submitAll("running:batch:1", true)
	p.submitAll("lent:batch:1 huge:batch:5 typo:batc:1", false)
	return p
}

// listedReasons gives the reason of each job of a namespace that why lists.
func listedReasons(e *harness.Env, namespace string, args ...string) map[string]string {
	e.T.Helper()
	var list whyList
	e.Must(why(e, &list, args...))
	reasons := map[string]string{}
	for _, answer := range list.Items {
		if answer.Namespace == namespace {
			reasons[answer.Name] = answer.Reason
		}
	}
	return reasons
}

var tenantReasons = map[string]string{
	"lent": v1alpha1.ReasonQuotaLentOut, "huge": v1alpha1.ReasonExceedsMaxQuota, "typo": v1alpha1.ReasonLocalQueueNotFound,
}

func TestWhyAnswersInAllThreeForms(t *testing.T) {
	t.Parallel()
	p := newTenants(t)
	askWhy(p.Env, v1alpha1.ReasonRunning, answer.SourceLive, "job/running", "-n", p.ns)
	lent := askWhy(p.Env, v1alpha1.ReasonQuotaLentOut, answer.SourceLive, "job/lent", "-n", p.ns)
	if len(lent.Holders) == 0 || lent.Holders[0].Name != "rival-job" || lent.Position == nil || lent.Position.Of != 2 || len(lent.Incomplete) > 0 {
		t.Errorf("got %+v, want rival-job as the first holder and a line of 2", lent)
	}
	for _, args := range [][]string{{"-A"}, {"-n", p.ns}} {
		if diff := cmp.Diff(tenantReasons, listedReasons(p.Env, p.ns, args...)); diff != "" {
			t.Errorf("why %s (-want +got):\n%s", args, diff)
		}
	}
	if status := p.Plugin("status", p.stack); !strings.Contains(status.Stdout, "3 of 2, borrows 1") || !strings.Contains(status.Stdout, "is ready") {
		t.Errorf("status gives %+v", status)
	}

	// What is said of a file must be what is said of the job once it is submitted.
	for name, tc := range map[string]struct {
		option harness.JobOption
		reason string
	}{
		"waits":    {harness.Pods(2), v1alpha1.ReasonWaitingForQuota},
		"too-many": {harness.Pods(9), v1alpha1.ReasonExceedsMaxQuota},
		"no-class": {harness.Priority("absent"), v1alpha1.ReasonPriorityClassNotFound},
		"starts":   {harness.Requests(), v1alpha1.ReasonPendingEvaluation},
	} {
		job := harness.Job(p.ns, name, "batch", tc.option)
		file, err := yaml.Marshal(job)
		p.Must(err)
		predicted := askWhy(p.WithStdin(string(file)), tc.reason, answer.SourceLive, "-f", "-")
		if p.Create(job); tc.reason == v1alpha1.ReasonPendingEvaluation {
			p.WaitStarted(job)
		} else if actual := askWhy(p.Env, tc.reason, answer.SourceLive, "job", name, "-n", p.ns); actual.Message != predicted.Message {
			t.Errorf("%s: predicted %q, got %q", name, predicted.Message, actual.Message)
		}
	}
}

func TestWhyFindsAJobByAnyOfItsNames(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue)
	p.ready()
	p.submitAll("running:batch:500m", true)
	p.Apply(servedPods, "Deployment", p.ns, "web", "2")
	p.Apply(servedPods, "Deployment", p.ns, "small", "100m")
	p.Apply(servedPods, "StatefulSet", p.ns, "db", "2")
	p.Create(harness.Job(p.ns, "plain", ""))
	ask := func(name, reason, job string) answer.Explanation {
		t.Helper()
		got := askWhy(p.Env, reason, answer.SourceLive, name, "-n", p.ns)
		if job != "" && got.Kind+"/"+got.Name != job {
			t.Errorf("why %s is about %s/%s, want %s", name, got.Kind, got.Name, job)
		}
		return got
	}
	first := func(kind, selector string) string {
		return strings.Fields(p.MustKubectl("get", kind, "-n", p.ns, "-l", selector, "-o", "name"))[0]
	}

	web := ask("deploy/web", v1alpha1.ReasonExceedsMaxQuota, "Deployment/web")
	for _, name := range []string{"workload/" + web.Workload, first("pod", "app=web"), first("replicaset", "app=web")} {
		ask(name, v1alpha1.ReasonExceedsMaxQuota, "Deployment/web")
	}
	ask("sts/db", v1alpha1.ReasonExceedsMaxQuota, "StatefulSet/db")
	ask("pod/db-0", v1alpha1.ReasonExceedsMaxQuota, "StatefulSet/db")
	ask("deployments.v1.apps/small", v1alpha1.ReasonRunning, "")
	ask("jobs.batch/running", v1alpha1.ReasonRunning, "Job/running")
	ask(first("pod", "job-name=running"), v1alpha1.ReasonRunning, "Job/running")
	ask("job/plain", v1alpha1.ReasonNotQueued, "Job/plain")

	if got := p.Plugin("__complete", "why", "-n", p.ns, "job/r"); !strings.HasPrefix(got.Stdout, "job/running\n:") {
		t.Errorf("completion gives %+v", got)
	}
}

func TestAJobOwnerGetsTheAnswerAndLearnsNothingOfOthers(t *testing.T) {
	t.Parallel()
	p := newTenants(t)
	owner, reader := p.id+"owner", p.id+"reader"
	p.MustKubectl("create", "rolebinding", "owner", "-n", p.ns, "--clusterrole=kueue-batch-user-role", "--user="+owner)
	p.MustKubectl("create", "role", "events", "-n", p.ns, "--verb=get,list", "--resource=jobs,workloads.kueue.x-k8s.io,events")
	p.MustKubectl("create", "rolebinding", "reader", "-n", p.ns, "--role=events", "--user="+reader)

	for user, source := range map[string]answer.Source{owner: answer.SourceReport, reader: answer.SourceEvent} {
		e := p.As(p.User(user))
		commands := []string{"why", "why -A", "status", "snapshot", "why job/running", "why job/typo"}
		for _, job := range []string{"lent", "huge"} {
			if got := askWhy(e, tenantReasons[job], source, "job/"+job, "-n", p.ns); len(got.Incomplete) == 0 || len(got.Fixes) == 0 {
				t.Errorf("got %+v, want a fix, and what could not be read", got)
			}
			commands = append(commands, "why job/"+job, "why -o yaml job/"+job)
		}
		p.Eventually("the list of "+user, func() error {
			if diff := cmp.Diff(tenantReasons, listedReasons(e, p.ns, "-n", p.ns)); diff != "" {
				return fmt.Errorf("(-want +got):\n%s", diff)
			}
			return nil
		})
		for _, command := range append(commands, "why -o json") {
			got := e.Plugin(append(strings.Fields(command), "-n", p.ns)...)
			if output := got.Stdout + got.Stderr; output == "" || strings.Contains(output, "rival") {
				t.Errorf("%s, as %s, gives %+v", command, user, got)
			}
			t.Logf("%s, as %s:\n%.1500s%s", command, user, got.Stdout, got.Stderr)
		}
	}
	if got := askWhy(p.As(p.User(owner)), tenantReasons["lent"], answer.SourceReport, "job/lent", "-n", p.ns); got.Position == nil || got.Report == nil {
		t.Errorf("the owner gets no place in line, or no age of the report, so the check above does not cover them: %+v", got)
	}
	if got := p.Plugin("why", "job/lent", "-n", p.ns); !strings.Contains(got.Stdout, "rival") {
		t.Errorf("an admin is not told of the rival either, so the check above proves nothing: %+v", got)
	}
}

func TestMissingObjectsAndRightsGetAClearMessage(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	namespace, stranger := e.Namespace(nil), e.As(e.User(e.Name("stranger")))
	e.MustKubectl("create", "cronjob", "idle", "-n", namespace, "--image=job", "--schedule=0 0 30 2 *")
	for _, tc := range []struct {
		as            *harness.Env
		command, want string
	}{
		{e, "why cronjob/idle", "has no job or Pod that Kueue knows of"},
		{e, "why job/absent", "there is no job/absent in namespace " + namespace},
		{e, "why gizmo/a", `no type "gizmo"`},
		{e, "why namespace/default", "a Namespace is not a job"},
		{e, "why -n absent", "namespace absent does not exist"},
		{e, "status absent", "no KueueStack absent"},
		{stranger, "why job/a", "no right to get jobs.batch in namespace " + namespace},
		{stranger, "why", "no right to list Workloads in namespace " + namespace},
		{stranger, "why -A", "no right to list workloads.kueue.x-k8s.io across the cluster"},
		{stranger, "status", "no right to list clusterqueues.kueue.x-k8s.io"},
	} {
		got := tc.as.Plugin(append([]string{"-n", namespace}, strings.Fields(tc.command)...)...)
		if got.ExitCode != 2 || got.Stdout != "" || !strings.Contains(got.Stderr, tc.want) {
			t.Errorf("%s gives %+v, want status 2 and %q", tc.command, got, tc.want)
		}
	}
}

func TestASnapshotAnswersAsTheLiveClusterDoes(t *testing.T) {
	t.Parallel()
	p := newTenants(t)
	secretive := harness.Job(p.ns, "secretive", "batch", harness.Priority("absent"))
	secretive.Spec.Template.Spec.Containers[0].Args = []string{"--password=hunter2"}
	p.Create(secretive)
	p.Apply(servedPods, "Deployment", p.ns, "web", "2")
	askWhy(p.Env, v1alpha1.ReasonWaitingForQuota, answer.SourceLive, "deployment/web", "-n", p.ns)

	path := filepath.Join(t.TempDir(), "cluster.json")
	// Kueue may still be writing its own messages, so a difference counts only if it lasts.
	p.Eventually("the answers to agree", func() error {
		if got := p.Plugin("snapshot", path); got.ExitCode != 0 || got.Stderr != "" {
			t.Fatalf("snapshot gives %+v", got)
		}
		for _, question := range []string{"", "job/running", "job/lent", "job/huge", "job/typo", "job/secretive", "deployment/web"} {
			args := append(strings.Fields("why -o json "+question), "-n", p.ns)
			live, saved := p.Plugin(args...), p.Plugin(append(args, "--snapshot", path)...)
			live.Stdout = strings.ReplaceAll(live.Stdout, `"source": "Live"`, `"source": "Snapshot"`)
			if diff := cmp.Diff(live, saved); diff != "" || !strings.Contains(saved.Stdout, `"reason"`) {
				return fmt.Errorf("why %s gives %+v (-live +snapshot):\n%s", question, saved.Stderr, diff)
			}
		}
		return nil
	})
	content, err := os.ReadFile(path)
	if p.Must(err); strings.Contains(string(content), "hunter2") {
		t.Error("the snapshot holds a job's arguments")
	}
}

// Kueue's batch-admin role reads every queue and job, but no namespace. To such a user the job seems to fit.
func TestWhyAndThePageAgreeWhateverTheRights(t *testing.T) {
	t.Parallel()
	s := newScene(t, true)
	s.declare(smallQueue + "  namespaceSelector: {matchLabels: {team: $ml}}")
	s.submit("job", "batch")
	admin := s.expand("$admin")
	s.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $admin},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueue-batch-admin-role}, subjects: [{kind: User, name: $admin}]}`)
	owner := s.expand("$owner")
	s.MustKubectl("create", "rolebinding", "owner", "-n", s.ns, "--clusterrole=kueue-batch-user-role", "--user="+owner)

	for _, tc := range []struct {
		as     *harness.Env
		source answer.Source
		list   string
	}{
		{s.Env, answer.SourceLive, "-A"},
		{s.As(s.User(admin)), answer.SourceReport, "-A"},
		{s.As(s.User(owner)), answer.SourceReport, "--namespace=" + s.ns},
	} {
		want := askWhy(tc.as, v1alpha1.ReasonNamespaceNotSelected, tc.source, "job/job", "-n", s.ns)
		if got := listedReasons(tc.as, s.ns, tc.list)["job"]; got != want.Reason {
			t.Errorf("why %s gives %s, and why job/job gives %s from %s", tc.list, got, want.Reason, tc.source)
		}
		page := tc.as.ServeUI("-n", s.ns)
		page.Open("jobs/" + s.ns + "/Job/job")
		page.Shows(`<b id="reason">` + want.Reason + "</b>")
		page.Shows(template.HTMLEscapeString(strings.Split(want.Message, ". ")[0]))
		page.Shows(template.HTMLEscapeString(headline.Job(&want, "")))
		if tc.source == answer.SourceReport {
			page.Shows(template.HTMLEscapeString(headline.Caveat(want.Source, want.Incomplete)))
		}
	}
}

package install

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

func checkCondition(t *testing.T, got metav1.Condition, reason, says string) {
	t.Helper()
	good := reason == v1alpha1.ReasonSynced || reason == v1alpha1.ReasonAvailable
	if got.Reason != reason || (got.Status == metav1.ConditionTrue) != good || !strings.Contains(got.Message, says) {
		t.Errorf("got %s, %s: %s\nwant %s with %q", got.Status, got.Reason, got.Message, reason, says)
	}
}

func TestApplicationSynced(t *testing.T) {
	failing := func(conditionType, message string) string {
		return fmt.Sprintf(`status: {sync: {status: Unknown}, conditions: [{type: %s, message: %q}]}`, conditionType, message)
	}
	for name, test := range map[string]struct{ patch, reason, says string }{
		"settled":             {`{}`, "Synced", "healthy"},
		"a warning":           {`status: {conditions: [{type: OrphanedResourceWarning, message: x}]}`, "Synced", ""},
		"never seen":          {`status: null`, "WaitingForArgoCD", "application controller"},
		"synced an old spec":  {`status: {sync: {comparedTo: {source: {targetRevision: 0.19.0}}}}`, "WaitingForArgoCD", ""},
		"synced elsewhere":    {`status: {sync: {comparedTo: {destination: {server: "https://other"}}}}`, "WaitingForArgoCD", ""},
		"error of an old one": {"metadata: {annotations: {argocd.argoproj.io/refresh: normal}}\n" + failing("InvalidSpecError", "x"), "WaitingForArgoCD", ""},
		"syncing":             {`status: {operationState: {phase: Running, finishedAt: null}}`, "Syncing", ""},
		"out of sync":         {`status: {sync: {status: OutOfSync}, resources: [{kind: Service, name: a, status: OutOfSync}]}`, "Syncing", ": Service a."},
		"degraded": {
			`status: {health: {status: Degraded}, resources: [{kind: Deployment, name: a, health: {status: Degraded}}, {kind: Role, name: b}]}`,
			"ApplicationUnhealthy", "Degraded: Deployment a.",
		},
		"healthy with no chart": {failing("ComparisonError", "Failed to load target state: not found"), "ChartUnavailable", "0.19.1 exists in registry.k8s.io"},
		"no project":            {failing("InvalidSpecError", "Application referencing project p which does not exist"), "ProjectNotFound", "Create AppProject default"},
		"no such name in 3":     {failing("InvalidSpecError", `there are no clusters with this name - east`), "DestinationNotFound", "secret-type=cluster"},
		"no destination":        {failing("InvalidSpecError", `unable to find destination server: cluster "x" not found`), "DestinationNotFound", "secret-type=cluster"},
		"no destination in 3.x": {failing("InvalidSpecError", `error getting cluster by server "x": not found`), "DestinationNotFound", ""},
		"destination forbidden": {failing("InvalidSpecError", "application destination server 'x' and namespace 'y' do not match any of the allowed destinations"), "ProjectForbids", ""},
		"anything else":         {failing("ComparisonError", "Failed to load live state: boom"), "ArgoCDError", "boom. See kubectl"},
		"failed": {
			`status: {sync: {status: OutOfSync}, operationState: {phase: Failed, syncResult: {resources: [{kind: Service, name: a, status: SyncFailed, message: denied}]}}}`,
			"SyncFailed", "Service a: denied. The sync is tried again",
		},
		"between attempts": {
			`status: {sync: {status: OutOfSync}, operationState: {phase: Running, message: "boom due to application controller sync timeout. Retrying attempt #2 at 3:04PM."}}`,
			"SyncFailed", "reports: boom. The",
		},
		"an old spec failed": {`status: {sync: {status: OutOfSync}, operationState: {phase: Failed, syncResult: {source: {targetRevision: 0.19.0}}}}`, "Syncing", ""},
	} {
		t.Run(name, func(t *testing.T) {
			checkCondition(t, applicationSynced(settled(patched(test.patch))), test.reason, test.says)
		})
	}
}

func TestOnlyAChartThatCanDoWithoutKubeSystemIsToldTo(t *testing.T) {
	for version, want := range map[string]bool{"0.17.7": false, "0.17.8": true, "0.18.3": false, "0.18.4": true, "0.18.*": true, "0.19.0": true} {
		f := settled(func(f *facts) { f.install.Version = version })
		if got := explain(f, v1alpha1.ReasonSyncFailed, "namespace kube-system is not permitted").Message; strings.Contains(got, application.AuthReaderKey) != want {
			t.Errorf("%s: %s", version, got)
		}
	}
}

func TestAFailedSyncIsRetriedAfterAPause(t *testing.T) {
	failed := patched(`status: {sync: {status: OutOfSync}, operationState: {phase: Failed}}`)
	if wait, retry := untilRetry(settled(failed)); !retry || wait != retryInterval-10*time.Second {
		t.Errorf("got %v, %t", wait, retry)
	}
	for _, patch := range []string{`status: {sync: {status: Synced}}`, `operation: {sync: {}}`, `status: {operationState: {phase: Running}}`} {
		if _, retry := untilRetry(settled(failed, patched(patch))); retry {
			t.Errorf("retried with %s", patch)
		}
	}
}

func TestBadHealthBesideARunningKueueIsLookedAtAgainForAWhile(t *testing.T) {
	ago := func(d time.Duration) string { return noon.Add(-d).Format(time.RFC3339) }
	degraded := patched(`status: {health: {status: Degraded}, reconciledAt: "` + ago(4*time.Second) + `"}`)
	if wait, doubted := untilRefresh(settled(degraded)); !doubted || wait != refreshInterval-4*time.Second {
		t.Errorf("got %v, %t", wait, doubted)
	}
	for name, edit := range map[string]func(*facts){
		"healthy":         patched(`status: {health: {status: Healthy}}`),
		"synced long ago": patched(`status: {operationState: {finishedAt: "` + ago(argoCDPeriod+time.Second) + `"}}`),
		"asked already":   patched(`metadata: {annotations: {` + application.RefreshAnnotation + `: normal}}`),
		"Kueue is down":   func(f *facts) { f.serving.Available = false },
	} {
		if _, doubted := untilRefresh(settled(degraded, edit)); doubted {
			t.Errorf("%s: a refresh is asked for", name)
		}
	}
}

func TestQuotedErrorsAreStableAndBounded(t *testing.T) {
	for text, want := range map[string]string{
		"`helm pull x --destination /tmp/1b4e28ba-2fa1-11d2-883f-0016d3cca427` failed": "`helm pull x` failed.",
		"Manifest generation error (cached): a\n\x1b[31mb (retried 3 times).":          "Manifest generation error: a [31mb.",
		"read tcp 10.0.0.1:53122->10.0.0.2:9443: reset":                                "read tcp 10.0.0.2:9443: reset.",
	} {
		if got := quoted(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := quoted("x" + strings.Repeat("é", 9000) + " cause"); len(got) > 1300 || !utf8.ValidString(got) || !strings.HasSuffix(got, " cause.") {
		t.Errorf("a long error became %q", got)
	}
}

func TestKueueAvailable(t *testing.T) {
	for name, test := range map[string]struct {
		edits        edits
		answer       error
		reason, says string
	}{
		"it answers":            {nil, nil, "Available", "Kueue 0.19.1"},
		"from an unknown place": {edits{noKueue}, nil, "Available", ""},
		"a policy refuses":      {nil, errRefusedByPolicy, "Available", ""},
		"not yet":               {nil, errors.New("connection refused"), "WebhookUnavailable", "connection refused"},
		"no pod":                {edits{func(f *facts) { f.serving.Available = false }}, nil, "DeploymentUnavailable", "describe deployment kueue-controller-manager"},
		"leftover CRDs":         {edits{noKueue}, errNoWebhook, "KueueNotInstalled", "neither"},
		"no CRDs":               {edits{func(f *facts) { f.kueueCRDs, f.servedVersions, f.install = nil, nil, nil }}, nil, "KueueNotInstalled", "set spec.install"},
		"one CRD short":         {edits{func(f *facts) { delete(f.kueueCRDs, "cohorts"+kueueCRDSuffix) }}, nil, "KueueNotInstalled", "cohorts"},
		"too old":               {edits{func(f *facts) { f.servedVersions = []string{"v1beta1"} }}, nil, "KueueTooOld", "needs v1beta2"},
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(test.edits...)
			got, absent := kueueAbsence(f)
			if !absent {
				got = kueueAvailability(f, test.answer)
			}
			checkCondition(t, got, test.reason, test.says)
		})
	}
}

func TestKueueVizAvailableSaysHowToOpenIt(t *testing.T) {
	f := settled()
	f.install = application.WithDefaults(&v1alpha1.Install{KueueViz: &v1alpha1.KueueViz{}})
	set := func(name string, available bool) {
		f.deployments[cluster.Name{Namespace: "kueue-system", Name: name}] = deployment{available: available}
	}
	checkCondition(t, vizAvailability(f), "DeploymentUnavailable", "backend does not exist")
	set(application.VizBackendName, true)
	set(application.VizFrontendName, false)
	checkCondition(t, vizAvailability(f), "DeploymentUnavailable", "frontend has no available pod")
	set(application.VizFrontendName, true)
	checkCondition(t, vizAvailability(f), "Available", "port-forward service/kueue-kueueviz-backend 8081:8080")
	f.install.KueueViz.Ingress = &v1alpha1.Ingress{FrontendHost: "kueue.example.com", TLSSecretName: "tls"}
	checkCondition(t, vizAvailability(f), "NotPublished", "ingress.from")
	f.install.KueueViz.Ingress.From, f.install.KueueViz.Ingress.OpenTo = []v1alpha1.IngressSource{{Namespace: "edge"}}, v1alpha1.OpenToAnyToken
	checkCondition(t, vizAvailability(f), "Available", "Open https://kueue.example.com")
	f.vizPolicyErr = errors.New("refused")
	checkCondition(t, vizAvailability(f), "NetworkPolicyNotApplied", "refused")
}

func TestFindingsAboutTheCluster(t *testing.T) {
	downFor := func(d time.Duration) func(*facts) {
		return func(f *facts) { f.visibilityDown = &metav1.Condition{LastTransitionTime: metav1.NewTime(noon.Add(-d))} }
	}
	for name, test := range map[string]struct {
		edits edits
		want  []string
		grace time.Duration
	}{
		"none":                 {},
		"visibility restarts":  {edits{downFor(time.Second)}, nil, visibilityGrace - time.Second},
		"visibility is down":   {edits{downFor(time.Hour)}, []string{"VisibilityAPIUnavailable"}, 0},
		"stored as v1beta1":    {edits{func(f *facts) { f.storedVersions = []string{"v1beta1", "v1beta2"} }}, []string{"OldStorageVersion"}, 0},
		"upgrade skips a step": {edits{func(f *facts) { f.serving.Version = "0.17.8" }}, []string{"MinorVersionSkipped"}, 0},
	} {
		found, grace := findings(settled(test.edits...))
		var got []string
		for _, finding := range found {
			got = append(got, finding.Reason)
		}
		if diff := cmp.Diff(test.want, got); diff != "" || grace != test.grace {
			t.Errorf("%s: grace %v, -want +got:\n%s", name, grace, diff)
		}
	}
}

func TestTheProbeIsQuietAtRestAndBacksOffInFailure(t *testing.T) {
	var asked int
	var answer error
	p := &probe{send: func(context.Context) error { asked++; return answer }}
	step := func(identity string, at time.Duration, wantAsked int, wantValid time.Duration) {
		t.Helper()
		if valid, _ := p.answer(t.Context(), identity, noon.Add(at)); asked != wantAsked || valid != wantValid {
			t.Errorf("at %v: asked %d times and valid for %v, want %d and %v", at, asked, valid, wantAsked, wantValid)
		}
	}
	step("a", 0, 1, goodAnswerLife)
	step("a", time.Minute, 1, goodAnswerLife-time.Minute)
	step("b", time.Minute, 2, goodAnswerLife)
	answer = errors.New("down")
	p.expire()
	step("b", time.Minute, 3, time.Second)
	p.expire()
	step("b", time.Minute, 3, time.Second)
	step("b", time.Minute+time.Second, 4, 2*time.Second)
}

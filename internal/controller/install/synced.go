package install

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

const (
	// retryInterval separates a sync that has used up its attempts from the next.
	retryInterval = 30 * time.Second
	// refreshInterval separates the requests to look at the health again. They end when Argo CD's own period has passed.
	refreshInterval, argoCDPeriod = 10 * time.Second, 3 * time.Minute
)

func notSynced(reason, format string, args ...any) metav1.Condition {
	return condition(v1alpha1.ConditionApplicationSynced, metav1.ConditionFalse, reason, format, args...)
}

func condition(conditionType string, status metav1.ConditionStatus, reason, format string, args ...any) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func waitingForArgoCD(f *facts) metav1.Condition {
	return notSynced(v1alpha1.ReasonWaitingForArgoCD,
		"Argo CD has yet to look at the current %s. If this lasts, check that its application controller runs and reads that namespace.", f.reference())
}

// applicationSynced reads the status of an Application that is as rendered. Health alone means nothing:
// one whose chart cannot be fetched is Healthy.
func applicationSynced(f *facts) metav1.Condition {
	status := f.app.Status
	if mark := application.DestinationMark(f.install.ArgoCD.Destination); isSynced(f) && !f.reachedHere(mark) {
		return wrongDestination(f, mark)
	}
	if isSynced(f) && status.Health.Status == "Healthy" {
		return condition(v1alpha1.ConditionApplicationSynced, metav1.ConditionTrue, v1alpha1.ReasonSynced, "%s is synced and healthy.", f.reference())
	}
	if _, refreshing := f.app.Annotations[application.RefreshAnnotation]; refreshing || status == nil {
		return waitingForArgoCD(f)
	}
	// Argo CD compares nothing while the spec is invalid, so this error comes with a stale comparison.
	if text := argoError(status, "InvalidSpecError", "UnknownError"); text != "" {
		return explain(f, v1alpha1.ReasonArgoCDError, text)
	}
	if !isCompared(f) {
		return waitingForArgoCD(f)
	}
	if text := argoError(status, "ComparisonError"); text != "" {
		return explain(f, v1alpha1.ReasonArgoCDError, text)
	}
	if status.Sync.Status == "Synced" && !isRunning(status) {
		return notSynced(v1alpha1.ReasonApplicationUnhealthy, "%s is synced, and its health is %s%s.", f.reference(), status.Health.Status,
			listResources(status.Resources, func(r application.Resource) bool { return r.Health.Status != "" && r.Health.Status != "Healthy" }))
	}
	if text := cmp.Or(syncFailure(f), argoError(status, "SyncError")); text != "" {
		return explain(f, v1alpha1.ReasonSyncFailed, text)
	}
	return notSynced(v1alpha1.ReasonSyncing, "Argo CD is syncing %s%s.", f.reference(),
		listResources(status.Resources, func(r application.Resource) bool { return !isRunning(status) && r.Status == "OutOfSync" }))
}

func isCompared(f *facts) bool {
	compared := f.app.Status.Sync.ComparedTo
	return reflect.DeepEqual(&compared.Source, f.app.Spec.Source) && sameCluster(compared.Destination, f.install.ArgoCD.Destination)
}

func isSynced(f *facts) bool {
	status := f.app.Status
	return status != nil && status.Sync.Status == "Synced" && isCompared(f) && !isRunning(status) && argoError(status, "ComparisonError") == ""
}

func isRunning(status *application.Status) bool {
	return status.OperationState != nil && status.OperationState.Phase == "Running"
}

func hasFailed(state *application.OperationState) bool {
	return state != nil && (state.Phase == "Failed" || state.Phase == "Error")
}

// untilRetry says how long a failed sync still has to wait. Argo CD never repeats one by itself.
func untilRetry(f *facts) (wait time.Duration, failed bool) {
	status := f.app.Status
	if status == nil || status.Sync.Status != "OutOfSync" || f.live.Object["operation"] != nil ||
		!hasFailed(status.OperationState) || status.OperationState.FinishedAt == nil {
		return 0, false
	}
	return status.OperationState.FinishedAt.Add(retryInterval).Sub(f.now), true
}

// untilRefresh says when to ask for another look at an Application that has just been synced, and is not healthy although
// Kueue runs. Argo CD 3 can judge a CRD before it is established, and a later change to a CRD does not wake it.
func untilRefresh(f *facts) (wait time.Duration, doubted bool) {
	if !isSynced(f) || f.serving == nil || !f.serving.Available || f.app.Annotations[application.RefreshAnnotation] != "" {
		return 0, false
	}
	status := f.app.Status
	if status.Health.Status == "Healthy" || status.OperationState == nil || status.OperationState.FinishedAt == nil {
		return 0, false
	}
	last := status.OperationState.FinishedAt
	if f.now.Sub(last.Time) > argoCDPeriod {
		return 0, false
	}
	if last.Before(status.ReconciledAt) {
		last = status.ReconciledAt
	}
	return last.Add(refreshInterval).Sub(f.now), true
}

// syncFailure is the error of the last attempt to sync the current source, or empty.
func syncFailure(f *facts) string {
	state := f.app.Status.OperationState
	if state == nil || !reflect.DeepEqual(&state.SyncResult.Source, f.app.Spec.Source) {
		return ""
	}
	var failures []string
	for _, resource := range state.SyncResult.Resources {
		if resource.Status == "SyncFailed" {
			failures = append(failures, fmt.Sprintf("%s %s: %s", resource.Kind, resource.Name, resource.Message))
		}
	}
	slices.Sort(failures)
	// Between its attempts a sync is Running, with the time at which the last one ended.
	if len(failures) == 0 && (hasFailed(state) || (state.Phase == "Running" && state.FinishedAt != nil)) {
		return state.Message
	}
	return strings.Join(failures, "; ")
}

func argoError(status *application.Status, conditionTypes ...string) string {
	var texts []string
	for _, c := range status.Conditions {
		if slices.Contains(conditionTypes, c.Type) {
			texts = append(texts, c.Message)
		}
	}
	return strings.Join(texts, "; ")
}

// explain relays an error of Argo CD with its cure. reason is for one that is not recognised.
func explain(f *facts, reason, text string) metav1.Condition {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	argoCD := f.install.ArgoCD
	cure := fmt.Sprintf("See kubectl -n %s describe application.argoproj.io %s.", argoCD.Namespace, argoCD.ApplicationName)
	switch {
	case has("referencing project"):
		reason = v1alpha1.ReasonProjectNotFound
		cure = fmt.Sprintf("Create AppProject %s in namespace %s, or change spec.install.argoCD.project.", argoCD.Project, argoCD.Namespace)
	case has("not permitted to use project"):
		reason = v1alpha1.ReasonProjectForbids
		cure = fmt.Sprintf("Add %s to spec.sourceNamespaces of AppProject %s. The managed Argo CD of EKS needs that even for its own namespace.", argoCD.Namespace, argoCD.Project)
	case has("not permitted", "allowed destinations"):
		reason = v1alpha1.ReasonProjectForbids
		cure = fmt.Sprintf("AppProject %s must allow the chart's repository, cluster-scoped resources, and namespaces %s and kube-system of the destination.",
			argoCD.Project, f.install.Namespace)
		if application.HasAuthReaderKey(f.install.Version) {
			cure += " To do without kube-system, set helmValues." + application.AuthReaderKey + " to false and create that RoleBinding yourself."
		}
	case has("destination server", "destination cluster", "has not been configured", "error getting cluster", "no clusters with this name", "clusters with the same name"):
		reason = v1alpha1.ReasonDestinationNotFound
		cure = registrationCure(f.install)
	case has("failed to generate manifest", "Failed to load target state"):
		reason = v1alpha1.ReasonChartUnavailable
		cure = chartCure(f.install)
	case reason == v1alpha1.ReasonSyncFailed:
		cure = "The sync is tried again until it succeeds. " + cure
	}
	return notSynced(reason, "Argo CD reports: %s %s", quoted(text), cure)
}

func registrationCure(install *v1alpha1.Install) string {
	destination := install.ArgoCD.Destination
	key := "server " + destination.Server
	if destination.Name != "" {
		key = "name " + destination.Name
	}
	cure := fmt.Sprintf("Correct spec.install.argoCD.destination, or register the cluster: namespace %s needs a Secret "+
		"labelled argocd.argoproj.io/secret-type=cluster with %s.", install.ArgoCD.Namespace, key)
	if application.Registration(install) != nil {
		cure += " kubectl kueuestack render --registration prints it."
	}
	return cure
}

func chartCure(install *v1alpha1.Install) string {
	cure := fmt.Sprintf("Check that spec.install.version %s exists in %s, that Argo CD can reach it, and that the chart accepts helmValues.",
		install.Version, install.ChartRepository)
	if path, ok := strings.CutPrefix(install.ChartRepository, "oci://"); ok {
		cure += fmt.Sprintf(" An oci:// address needs Argo CD 3.1; before that, use %s.", strings.TrimSuffix(path, "/kueue"))
	}
	return cure
}

// listResources names the first few resources that match, after a colon, or is empty.
func listResources(resources []application.Resource, matches func(application.Resource) bool) string {
	var names []string
	for _, resource := range resources {
		if matches(resource) {
			names = append(names, resource.Kind+" "+resource.Name)
		}
	}
	slices.Sort(names)
	if len(names) == 0 {
		return ""
	}
	return ": " + prose.Some(names, ", ")
}

// passingDetail is what differs between two reports of one fault: counters, clocks, temporary files and source ports.
var passingDetail = regexp.MustCompile(`( due to application controller sync timeout)?\.? Retrying attempt #\d+ at \S+|` +
	` \(retried \d+ times\)\.?| \(cached\)| --destination [\w/.-]+|[\w/.-]*/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[\d.]+:\d+->`)

// quoted makes another program's error fit in a condition: one line, bounded, and the same while the fault is.
func quoted(text string) string {
	const head, tail = 400, 800 // Errors are wrapped, so the cause comes last.
	words := strings.FieldsFunc(passingDetail.ReplaceAllString(text, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := strings.Join(words, " ")
	if len(line) > head+tail {
		line = strings.ToValidUTF8(line[:head]+" … "+line[len(line)-tail:], "")
	}
	return strings.TrimSuffix(line, ".") + "."
}

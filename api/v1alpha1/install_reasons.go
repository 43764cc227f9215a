package v1alpha1

// Reasons of ApplicationSynced. It also takes the reason of a stall that keeps the Application from being written.
const (
	// ReasonSynced means that Argo CD has synced the current spec and reports it healthy.
	ReasonSynced = "Synced"
	// ReasonArgoCDNotFound means that the cluster has no Application CRD, or no namespace for the Application.
	ReasonArgoCDNotFound = "ArgoCDNotFound"
	// ReasonArgoCDUnreachable means that the Application cannot be read from the cluster of a central Argo CD.
	ReasonArgoCDUnreachable = "ArgoCDUnreachable"
	// ReasonApplicationNotApplied means that the Application differs from the spec and was not, or could not be, written.
	ReasonApplicationNotApplied = "ApplicationNotApplied"
	// ReasonCRDsNotProtected means that Kueue's CRDs could not be marked against pruning, so the Application is not written.
	ReasonCRDsNotProtected = "CRDsNotProtected"
	// ReasonApplicationDeleting means that Argo CD is deleting the Application and what it installed.
	ReasonApplicationDeleting = "ApplicationDeleting"
	// ReasonWaitingForArgoCD means that Argo CD has yet to look at the current spec.
	ReasonWaitingForArgoCD = "WaitingForArgoCD"
	// ReasonProjectNotFound means that the AppProject does not exist.
	ReasonProjectNotFound = "ProjectNotFound"
	// ReasonProjectForbids means that the AppProject does not allow the chart, the destination or one of the chart's objects.
	ReasonProjectForbids = "ProjectForbids"
	// ReasonDestinationNotFound means that the destination is not registered with Argo CD.
	ReasonDestinationNotFound = "DestinationNotFound"
	// ReasonWrongDestination means that the destination is another cluster than this one.
	ReasonWrongDestination = "WrongDestination"
	// ReasonChartUnavailable means that Argo CD cannot fetch or render the chart.
	ReasonChartUnavailable = "ChartUnavailable"
	// ReasonArgoCDError means that Argo CD reports an error that has no reason of its own here.
	ReasonArgoCDError = "ArgoCDError"
	// ReasonSyncFailed means that the last sync failed. It is tried again.
	ReasonSyncFailed = "SyncFailed"
	// ReasonSyncing means that Argo CD is applying the chart, or has yet to.
	ReasonSyncing = "Syncing"
	// ReasonApplicationUnhealthy means that the chart is applied but not yet, or no longer, healthy.
	ReasonApplicationUnhealthy = "ApplicationUnhealthy"
)

// Reasons of KueueAvailable and KueueVizAvailable.
const (
	// ReasonAvailable is the reason of both when they are True.
	ReasonAvailable = "Available"
	// ReasonKueueNotInstalled means that Kueue's CRDs are missing, or are all that is left of it.
	ReasonKueueNotInstalled = "KueueNotInstalled"
	// ReasonKueueTooOld means that Kueue's CRDs do not serve v1beta2.
	ReasonKueueTooOld = "KueueTooOld"
	// ReasonWebhookUnavailable means that Kueue's webhook does not answer a dry-run create.
	ReasonWebhookUnavailable = "WebhookUnavailable"
	// ReasonDeploymentUnavailable means that a Deployment of Kueue or KueueViz is missing or has no available pod.
	ReasonDeploymentUnavailable = "DeploymentUnavailable"
	// ReasonNetworkPolicyNotApplied means that the NetworkPolicy of KueueViz's backend could not be written.
	ReasonNetworkPolicyNotApplied = "NetworkPolicyNotApplied"
	// ReasonNotPublished means that KueueViz's backend has no Ingress, because the stack does not say who may reach it.
	ReasonNotPublished = "NotPublished"
)

// ReasonInstallNotObserved is the reason of all three conditions while they are Unknown because a read failed.
const ReasonInstallNotObserved = "InstallNotObserved"

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AdmissionReportName is the name of the one report in a namespace.
const AdmissionReportName = "admission"

// What marks the Events that explain a wait. Their reason is that of the diagnosis.
const (
	// DiagnosisEventSource is their reportingComponent.
	DiagnosisEventSource = "kueuestack.io/diagnoser"
	// OutlookAnnotation holds the outlook.
	OutlookAnnotation = "kueuestack.io/outlook"
	// StageAnnotation holds the stage.
	StageAnnotation = "kueuestack.io/stage"
	// ClusterQueueAnnotation holds the queue that the job waits in, and is empty if it reaches none.
	ClusterQueueAnnotation = "kueuestack.io/cluster-queue"
	// PreemptedAtAnnotation holds when the job was preempted, if it waits since then. The message then starts with that.
	PreemptedAtAnnotation = "kueuestack.io/preempted-at"
)

// AdmissionReport tells the owners of a namespace why their jobs wait. The operator writes it while something
// waits there and removes it when nothing does. It names no other namespace, job or queue.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=admreport
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'admission'",message="the report of a namespace is named admission"
// +kubebuilder:printcolumn:name="Pending",type=integer,JSONPath=`.status.workloads.pending`
// +kubebuilder:printcolumn:name="Blocked",type=integer,JSONPath=`.status.workloads.blocked`
// +kubebuilder:printcolumn:name="Top Reason",type=string,JSONPath=`.status.diagnoses[0].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.diagnoses[0].message`
type AdmissionReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// status is the whole report. It is no subresource, so that one write makes a report.
	// +optional
	Status AdmissionReportStatus `json:"status,omitzero"`
}

// AdmissionReportList is a list of reports.
// +kubebuilder:object:root=true
type AdmissionReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AdmissionReport `json:"items"`
}

// AdmissionReportStatus says why the jobs of one namespace wait.
type AdmissionReportStatus struct {
	// conditions are WorkloadsAdmitted, WorkloadsBlocked and PodsRunning.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=32
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	WorkloadSummary `json:",inline"`

	// lastUpdateTime is when the operator last changed the report. It does not move while nothing changes.
	// +optional
	LastUpdateTime metav1.Time `json:"lastUpdateTime,omitzero"`

	// index leads from a job to its group. Each entry belongs to the diagnosis at the same position, and holds a key
	// of 8 characters for each of its jobs, but for those that remainders covers.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MaxLength=800000
	Index []string `json:"index,omitempty"`

	// remainders gives the group of the jobs that the index leaves out, for each LocalQueue in which many wait.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Remainders []Remainder `json:"remainders,omitempty"`

	// forecasts says when the jobs are expected to start, the soonest first. For a job that is not here, see noForecast in its diagnosis.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=300
	Forecasts []JobForecast `json:"forecasts,omitempty"`
}

// MaxRemainders bounds AdmissionReportStatus.Remainders.
const MaxRemainders = 256

// Remainder is the Workloads of one LocalQueue that are not in the index, hold no quota, and are not evicted.
type Remainder struct {
	// localQueue is their spec.queueName.
	// +required
	// +kubebuilder:validation:MaxLength=253
	LocalQueue string `json:"localQueue"`

	// createdBefore leaves out the Workloads that were created at this time or later.
	// +required
	CreatedBefore metav1.Time `json:"createdBefore"`

	// diagnosis is the position of their group in diagnoses, counted from 0.
	// +required
	Diagnosis int32 `json:"diagnosis"`
}

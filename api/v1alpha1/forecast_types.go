package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ExpectedDurationAnnotation says how long the owner of a job expects it to run, such as 90m or 2d.
const ExpectedDurationAnnotation = "kueuestack.io/expected-duration"

// MaxForecasts bounds the jobs whose forecasts one AdmissionReport holds.
const MaxForecasts = 300

// Forecast is when a job is expected to get its quota, if no other job is submitted.
type Forecast struct {
	// start is the time that is as likely to be too early as too late.
	// +required
	Start metav1.Time `json:"start"`

	// earliest begins the range, which is meant to hold the true time in 8 cases of 10.
	// +required
	Earliest metav1.Time `json:"earliest"`

	// latest ends the range. It is unset if the job may have to wait for one whose end is not known.
	// +optional
	Latest metav1.Time `json:"latest,omitzero"`

	// basis is the weakest source of the run times that the forecast rests on: Annotation, CronJob, LikeJobs, Queue or
	// TimeLimit. It is Preemption or Backoff if no job needs to end.
	// +required
	Basis ForecastBasis `json:"basis"`

	// runs is the number of finished jobs in that source.
	// +optional
	Runs int32 `json:"runs,omitempty"`

	// after has jobs whose end lets this one in, the last to end first. An AdmissionReport names only those of its own namespace.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	After []ObjectReference `json:"after,omitempty"`

	// omittedAfter counts the other such jobs.
	// +optional
	OmittedAfter int32 `json:"omittedAfter,omitempty"`

	// checks says that the job must then still pass admission checks, whose time is not included.
	// +optional
	Checks bool `json:"checks,omitempty"`
}

// ForecastBasis is a source of run times.
// +kubebuilder:validation:MaxLength=32
type ForecastBasis string

// Values of ForecastBasis, the strongest first.
const (
	// BasisBackoff is the time at which Kueue queues an evicted job again.
	BasisBackoff ForecastBasis = "Backoff"
	// BasisPreemption is the time that evicted jobs take to stop.
	BasisPreemption ForecastBasis = "Preemption"
	// BasisAnnotation is the ExpectedDurationAnnotation.
	BasisAnnotation ForecastBasis = "Annotation"
	// BasisCronJob is earlier Jobs of the same CronJob.
	BasisCronJob ForecastBasis = "CronJob"
	// BasisLikeJobs is finished jobs of the same LocalQueue, with the same pods and requests.
	BasisLikeJobs ForecastBasis = "LikeJobs"
	// BasisQueue is any finished jobs of the same LocalQueue, or else of the same ClusterQueue.
	BasisQueue ForecastBasis = "Queue"
	// BasisTimeLimit is the time after which the job is stopped.
	BasisTimeLimit ForecastBasis = "TimeLimit"
)

// JobForecast is the Forecast of one Workload.
type JobForecast struct {
	// workload is the name of the Workload.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Workload string `json:"workload"`

	Forecast `json:",inline"`
}

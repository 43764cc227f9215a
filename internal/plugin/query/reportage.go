package query

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

const (
	// reportLag is how long the operator may take to report a change. It usually takes two seconds.
	reportLag = 30 * time.Second
	// watchLag is how long the operator may take to see a new Workload.
	watchLag = 5 * time.Second
)

// ReportAge says how old the AdmissionReport of a namespace is, and whether the operator seems to be away. It is nil if
// the user needs no report or may read none, and if there is none and none is due. It goes through the namespace's Workloads.
func (v *View) ReportAge(namespace string) *answer.ReportAge {
	if v.Published == nil || v.Published.ReportsForbidden {
		return nil
	}
	report := v.Published.Reports[namespace]
	if report == nil {
		report = &v1alpha1.AdmissionReport{}
	}
	age := answer.ReportAge{LastUpdateTime: report.Status.LastUpdateTime, UnreadSince: metav1.NewTime(v.Published.UnreadSince)}
	// What cannot be read may have caught up.
	if age.UnreadSince.IsZero() {
		reader := summary.NewReader(report)
		for _, workload := range workIn(v.State, namespace).Workloads {
			if at := missedChange(&report.Status, reader, workload); !at.IsZero() && v.Now.Sub(at) > reportLag {
				age.BehindSince.Time = diagnose.Earlier(age.BehindSince.Time, at)
			}
		}
	}
	if age.LastUpdateTime.IsZero() && !age.InDoubt() {
		return nil
	}
	return &age
}

// missedChange returns when a Workload changed in a way that the report must show and does not, or zero.
func missedChange(report *v1alpha1.AdmissionReportStatus, reader *summary.Reader, workload *cluster.Workload) (at time.Time) {
	if reserved := workload.Condition(kueue.WorkloadQuotaReserved, metav1.ConditionTrue); reserved != nil {
		written := report.LastUpdateTime.Time
		if workload.Created.Before(written.Add(-watchLag)) && reserved.LastTransitionTime.After(written) {
			return reserved.LastTransitionTime.Time // The report still counts it as pending.
		}
		return time.Time{}
	}
	if workload.Finished || report.OmittedDiagnoses > 0 || reader.Lookup(new(diagnose.MemberOf(workload))) != nil {
		return time.Time{}
	}
	at = workload.Created
	for _, condition := range workload.Conditions {
		if condition.LastTransitionTime.After(at) {
			at = condition.LastTransitionTime.Time
		}
	}
	return at
}

// ReportAge is that of the View, worked out once for each namespace.
func (d *Diagnosis) ReportAge(namespace string) *answer.ReportAge {
	age, known := d.ages.Load(namespace)
	if !known {
		age, _ = d.ages.LoadOrStore(namespace, d.View.ReportAge(namespace))
	}
	return age.(*answer.ReportAge)
}

package answer

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReportAge says how far a namespace's AdmissionReport can be believed. The operator writes nothing while nothing
// changes, so an old report may well be true. Only a change that it has missed shows that the operator is away.
type ReportAge struct {
	// LastUpdateTime is when the operator last changed the report. It is zero if there is none, or it does not say.
	LastUpdateTime metav1.Time `json:"lastUpdateTime,omitzero"`
	// BehindSince is the oldest change to a job that the operator should have reported by now, and has not.
	BehindSince metav1.Time `json:"behindSince,omitzero"`
	// UnreadSince is set while the report cannot be read, and an earlier copy stands in for it.
	UnreadSince metav1.Time `json:"unreadSince,omitzero"`
}

// InDoubt says that there is a sign that the report is out of date. The receiver may be nil.
func (a *ReportAge) InDoubt() bool {
	return a != nil && (!a.BehindSince.IsZero() || !a.UnreadSince.IsZero())
}

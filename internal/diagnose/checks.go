package diagnose

import (
	"strings"
	"unique"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/checks"
)

// CheckProgress is a checks.Progress that costs a Cause one word. The zero value is none.
type CheckProgress struct {
	handle unique.Handle[checks.Progress]
}

func shared(workload *cluster.Workload, progress checks.Progress) CheckProgress {
	return CheckProgress{unique.Make(progress.Shared(workload))}
}

// Get is false for a cause that no admission check has a part in.
func (p CheckProgress) Get() (checks.Progress, bool) {
	if p == (CheckProgress{}) {
		return checks.Progress{}, false
	}
	return p.handle.Value(), true
}

// TellsOfProgress says that the words for the cause change only when the job takes a step, such as to a new attempt or
// worker. That is so for Kueue's own two controllers. Another's message is quoted, and may change all the time.
func (p CheckProgress) TellsOfProgress(c *cluster.Catalog) bool {
	progress, set := p.Get()
	return set && (progress.Provisions(c) || c.IsMultiKueue(progress.Check))
}

// checkCauses says why a Workload that holds quota is not admitted.
func checkCauses(c *cluster.Catalog, workload *cluster.Workload, requests checks.Requests) []Cause {
	var causes []Cause
	for _, check := range workload.Admission.Checks {
		if check.State == kueue.CheckStateReady {
			continue
		}
		progress := checks.ProgressOf(c, workload, check, requests)
		cause := Cause{Kind: CheckPending, Name: check.Name, Qualifier: string(check.State), Check: shared(workload, progress)}
		switch {
		case progress.Provisions(c):
			// The check's message is the autoscaler's estimate, which is particular to the job, and moves.
		case !checks.SeeksWorker(c, workload, check):
			cause.Text = checks.Said(check)
		case checks.AwaitsOtherChecks(workload, check.Name):
			continue
		default:
			cause.Text = strings.Join(workload.Nominated(), " ")
		}
		causes = append(causes, cause)
	}
	switch {
	case len(causes) > 0:
		return causes
	case KueueIsDown(c):
		return only(KueueDown)
	case workload.Admission.TopologyPending:
		return only(TopologyPending)
	}
	return only(AdmissionPending)
}

// orFailedRequest replaces a Backoff that follows a ProvisioningRequest with one that has no time, so that the jobs
// which have failed alike form one group.
func orFailedRequest(workload *cluster.Workload, backoff Cause) Cause {
	if progress, stopped := checks.Stopped(workload, kueue.CheckStateRetry); stopped && progress.Last.State != "" {
		return Cause{Kind: Backoff, Name: kueue.WorkloadEvictedByAdmissionCheck, Check: shared(workload, progress)}
	}
	return backoff
}

// orRejection replaces Kueue's text on a deactivation, if a check has rejected the Workload.
func orRejection(workload *cluster.Workload, deactivated Cause) Cause {
	if progress, stopped := checks.Stopped(workload, kueue.CheckStateRejected); stopped {
		deactivated.Text, deactivated.Check = "", shared(workload, progress)
	}
	return deactivated
}

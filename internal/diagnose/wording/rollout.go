package wording

import (
	"strings"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording/jobstate"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// ofJob adapts a message that needs nothing but the job.
func ofJob(words func(*diagnose.Member, *diagnose.Cause) (string, fixes)) message {
	return func(r reader) (string, fixes) { return words(r.member, r.cause) }
}

// target is the job with the patches that it accepts.
func (r reader) target() fix.Job {
	job := fix.Job{ObjectReference: r.member.Reference(), Status: r.member.Status}
	job.KeepsQueue = job.Kind == cluster.LeaderWorkerSetKind && !release.MovesLeaderWorkerSets.In(r.Catalog)
	return job
}

// deadlock has no number that moves with other jobs, but for the maxUnavailable of a rollout whose new pods are larger.
func (r reader) deadlock() (string, fixes) {
	alone, subject := r, "a new "+answer.ReplicaNoun(r.member.Job.Kind)
	alone.Attempt = r.Beside(r.cause.Replicas.Holders)
	lack := "the nodes of flavor " + prose.Few(r.TopologyFlavors(r.Reqs)) + " have no room for " + subject
	var more v1alpha1.Fix
	if r.cause.Kind == diagnose.RolloutLacksQuota {
		need, _ := alone.needAndFree()
		lack = strings.Replace(need, "the job needs", subject+" needs", 1)
		more = fix.Admin(fix.Raise(alone.model(), r.hardware(), nil, alone.Closest(r.Info, alone.Available), alone.node).Summary)
	} else {
		more = fix.Admin("Add a node with room for " + subject)
	}
	text, offered := jobstate.Deadlock(r.member, r.cause, lack, r.MaxUnavailable(r.cause.Replicas))
	// Kueue may take the Workload of a surge group away again, so more quota or room is no sure cure for one.
	if r.member.Job.Kind != cluster.LeaderWorkerSetKind {
		offered = append(offered, more)
	}
	return text, fix.Alternatives(offered...)
}

package wording

import (
	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Inactive tells an admin why a ClusterQueue admits nothing, whether or not a job waits in it.
func (x *Explainer) Inactive(clusterQueue string) []answer.Verdict {
	q, causes := x.Queues[clusterQueue].Inactive()
	return x.withoutJob(&cluster.Workload{}, q, clusterQueue, causes)
}

// Unrouted is Inactive for a LocalQueue: it is paused, or its ClusterQueue does not exist.
func (x *Explainer) Unrouted(localQueue cluster.Name) []answer.Verdict {
	workload := &cluster.Workload{Namespace: localQueue.Namespace, LocalQueue: localQueue.Name}
	return x.withoutJob(workload, nil, "", diagnose.LocalQueueCauses(x.Catalog, workload))
}

func (x *Explainer) withoutJob(standIn *cluster.Workload, q *diagnose.Queue, clusterQueue string, causes []diagnose.Cause) (verdicts []answer.Verdict) {
	member := diagnose.MemberOf(standIn)
	member.Class = diagnose.ClassOf(causes)
	member.Class.ClusterQueue = clusterQueue
	for _, cause := range member.Class.Causes {
		text, offered := messages[cause.Kind](reader{Explainer: x, admin: true, member: &member, cause: &cause, Attempt: diagnose.Attempt{Queue: q}})
		verdict := answer.Verdict{Stage: v1alpha1.StageQueue, Reason: cause.Reason, Outlook: cause.Outlook, Message: prose.Clip(text, v1alpha1.MaxMessageLength)}
		for _, fix := range offered {
			if fix.Actor == v1alpha1.ActorAdmin {
				verdict.Fixes = append(verdict.Fixes, fix)
			}
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

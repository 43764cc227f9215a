package cli

import (
	"github.com/kueuestack/kueuestack/internal/plugin/plan"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// drainEffects lists what becomes of the jobs on drained nodes, the worst first.
func drainEffects(drain *plan.Drain) (effects []effect) {
	if drain == nil {
		return nil
	}
	for _, e := range []struct {
		outcome plan.Recovery
		verb    string
		style   func(string) terminal.Styled
	}{
		{plan.Stranded, "could not run again until the nodes return", terminal.Red},
		{plan.Stays, "would stay assigned to the drained nodes", terminal.Red},
		{plan.Ends, "would end", terminal.Red},
		{plan.Waits, "would lose pods, and wait", terminal.Red},
		{plan.Unchecked, "would lose pods", terminal.Red},
		{plan.MayRestart, "might start again elsewhere", terminal.Yellow},
		{plan.Restarts, "would be evicted, and start again elsewhere", terminal.Yellow},
		{plan.Moves, "would go on with other nodes", terminal.Yellow},
	} {
		var jobs []plan.Job
		for _, job := range drain.Jobs {
			if job.Outcome == e.outcome {
				jobs = append(jobs, job.Job)
			}
		}
		if len(jobs) > 0 {
			effects = append(effects, effect{prose.Counted(len(jobNames(jobs)), "job") + " " + e.verb, e.style, byCause(jobs)})
		}
	}
	if len(drain.OutsidePods) > 0 {
		pods := effectCause{text: "The plan does not say where they would go."}
		for _, pod := range drain.OutsidePods {
			pods.jobs = append(pods.jobs, plan.Job{Namespace: pod.Namespace, Kind: pod.Kind, Name: pod.Name})
		}
		effects = append(effects, effect{prose.Counted(len(pods.jobs), "pod") + " outside Kueue would be evicted", terminal.Yellow, []effectCause{pods}})
	}
	return effects
}

package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

const (
	// recentRuns is how many runs an estimate takes. Recent ones tell more than many do.
	recentRuns = 20
	// fewestInQueue is how many it takes at least of jobs that have only their queue in common.
	fewestInQueue = 3
)

// series is jobs that have something in common. Only the fields that say what are set.
type series struct {
	namespace, localQueue, cronJob, clusterQueue string
	shape                                        cluster.Shape
}

// source is a series with the Basis that it gives.
type source struct {
	series
	basis v1alpha1.ForecastBasis
}

// sourcesOf returns the series that a job is in, the closest first.
func sourcesOf(c *cluster.Catalog, namespace string, like cluster.Likeness) []source {
	sources := make([]source, 0, 4)
	if like.CronJob != "" {
		sources = append(sources, source{series{namespace: namespace, cronJob: like.CronJob}, v1alpha1.BasisCronJob})
	}
	sources = append(sources,
		source{series{namespace: namespace, localQueue: like.LocalQueue, shape: like.Shape}, v1alpha1.BasisLikeJobs},
		source{series{namespace: namespace, localQueue: like.LocalQueue}, v1alpha1.BasisQueue})
	if local := c.LocalQueues[cluster.Name{Namespace: namespace, Name: like.LocalQueue}]; local != nil {
		sources = append(sources, source{series{clusterQueue: string(local.Spec.ClusterQueue)}, v1alpha1.BasisQueue})
	}
	return sources
}

// history has how long the jobs of each series ran, the latest to end first.
type history map[series][]cluster.End

func historyOf(state *cluster.State) history {
	type run struct {
		cluster.Run
		namespace string
	}
	var runs []run
	for namespace, ended := range state.Runs {
		runs = append(runs, run{ended, namespace})
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Took, b.Took)) })
	h := history{}
	for _, r := range runs {
		for _, s := range sourcesOf(&state.Catalog, r.namespace, r.Likeness) {
			h[s.series] = append(h[s.series], r.End)
		}
	}
	return h
}

// longerThan returns, in order of length, the latest runs of a source that lasted longer than a job has so far. If the job has a
// time limit, a run that was stopped at its own stands for one that takes all of that.
func (h history) longerThan(s source, elapsed, limit time.Duration) []time.Duration {
	all := h[s.series]
	if s.basis == v1alpha1.BasisQueue && len(all) < fewestInQueue {
		return nil
	}
	var longer []time.Duration
	for _, end := range all {
		if end.OutOfTime && limit < unlimited {
			end.Took = limit
		}
		if end.Took > elapsed {
			if longer = append(longer, end.Took); len(longer) == recentRuns {
				break
			}
		}
	}
	slices.Sort(longer)
	return longer
}

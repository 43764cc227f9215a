package plan

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

// QueueWaits is how a change moves the forecasts of the jobs that wait in a ClusterQueue, both before and after it.
type QueueWaits struct {
	ClusterQueue string    `json:"clusterQueue"`
	Jobs         int       `json:"jobs"`
	Before       WaitTimes `json:"before"`
	After        WaitTimes `json:"after"`
}

// WaitTimes says how much longer some jobs are expected to wait. A figure is left out if the job in that place has no forecast.
type WaitTimes struct {
	MedianSeconds  *int64 `json:"medianSeconds,omitempty"`
	LongestSeconds *int64 `json:"longestSeconds,omitempty"`
	// Unknown counts the jobs that have no forecast.
	Unknown int `json:"unknown,omitempty"`
}

// settling is how long a job that starts because of a change may take to do so.
const settling = 15 * time.Second

// waitsOf forecasts the cluster with and without a change. It leaves out a queue whose waits stay much the same, or in which
// no job that goes on waiting has a time.
func waitsOf(state *cluster.State, change cycle.Change, before, after *diagnosis, now time.Time) []QueueWaits {
	forecasters := [...]*forecast.Forecaster{
		forecast.New(state, before.result.Groups, cycle.Change{}, now), forecast.New(state, before.result.Groups, change, now),
	}
	byQueue := map[string][]*cluster.Workload{}
	for key, job := range after.waiting {
		was, waited := before.waiting[key]
		q := after.result.Queues[job.clusterQueue]
		if waited && job.Workload != nil && was.Outlook() == v1alpha1.OutlookWaiting && job.Outlook() == v1alpha1.OutlookWaiting &&
			q != nil && (!q.UsesTopology() || after.uncheckedPlacement() == "") {
			byQueue[job.clusterQueue] = append(byQueue[job.clusterQueue], was.Workload)
		}
	}
	all := []QueueWaits{}
	for _, name := range slices.Sorted(maps.Keys(byQueue)) {
		if !slices.ContainsFunc(byQueue[name], forecasters[1].IsChanged) {
			continue
		}
		var (
			old, fresh []time.Time
			both       sync.WaitGroup
		)
		both.Go(func() { old = startsOf(forecasters[0], byQueue[name]) })
		fresh = startsOf(forecasters[1], byQueue[name])
		both.Wait()
		later := func(start time.Time) bool { return start.Sub(now) > settling }
		moved := func(at int) bool {
			return forecast.Moved(old[at], fresh[at], now) && (later(old[at]) || later(fresh[at]))
		}
		if moved(len(old)/2) || moved(len(old)-1) || (known(old) != known(fresh) && slices.ContainsFunc(slices.Concat(old, fresh), later)) {
			all = append(all, QueueWaits{name, len(old), summed(old, now), summed(fresh, now)})
		}
	}
	return all
}

// startsOf returns the starts in order, and after them a zero time for each job that has none.
func startsOf(f *forecast.Forecaster, workloads []*cluster.Workload) []time.Time {
	starts := make([]time.Time, len(workloads))
	for i, workload := range workloads {
		if prediction := f.Of(workload); prediction != nil {
			starts[i] = prediction.Start
		}
	}
	slices.SortFunc(starts, forecast.CompareStarts)
	return starts
}

func known(starts []time.Time) int {
	return slices.IndexFunc(append(slices.Clip(starts), time.Time{}), time.Time.IsZero)
}

func summed(starts []time.Time, now time.Time) WaitTimes {
	wait := func(start time.Time) *int64 {
		switch {
		case start.IsZero():
			return nil
		case start.Sub(now) <= settling:
			return new(int64(0))
		}
		return new(int64(start.Sub(now).Seconds()))
	}
	return WaitTimes{wait(starts[len(starts)/2]), wait(starts[len(starts)-1]), len(starts) - known(starts)}
}

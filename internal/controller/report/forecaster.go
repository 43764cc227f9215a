package report

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

// After a forecast comes a rest of restFactor times as long as it took, so that forecasts take under 2% of one core.
const (
	restFactor          = 60
	leastRest, mostRest = 200 * time.Millisecond, 90 * time.Second
)

// forecast follows the passes on a copy of the State, so that it never holds one up.
func (d *Diagnoser) forecast(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.passed:
		}
		began, latest := time.Now(), d.latest.Load()
		forecasts := forecast.Steady{}
		if groups := latest.Result.Groups; slices.ContainsFunc(groups, func(g *diagnose.Group) bool { return forecast.Covers(&g.Members[0]) }) {
			var state *cluster.State
			d.watcher.View(func(live *cluster.State) { state = live.Clone() })
			forecasts = forecast.New(state, groups, cycle.Change{}, began).Renew(latest.Forecasts, groups)
		}
		took, at := time.Since(began), latest.at
		if latest.Forecasts == nil || !maps.Equal(forecasts, latest.Forecasts) {
			d.lock.Lock()
			latest = d.latest.Load()
			selection := *latest.Selection
			selection.Forecasts = forecasts
			d.publish(&diagnosis{&selection, latest.at})
			d.lock.Unlock()
		}
		d.forecastAt.Store(&at)
		sleep(ctx, min(max(restFactor*took, leastRest), mostRest))
	}
}

package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// state is the cluster as the manager holds it.
func (s size) state(now time.Time) *cluster.State {
	state := ct.State(s.stack())
	state.TrimsFinished = true
	for i := range s.namespaces() {
		state.Put(ct.Namespace(s.namespace(i), nil))
	}
	for _, object := range queues.Render(s.stack(), queues.Facts{}).Objects() {
		state.Put(object)
	}
	for object := range s.objects(now) {
		state.Put(object)
	}
	return state
}

// measureEngine needs no cluster, and runs before there is one.
func (b *bench) measureEngine() {
	defer debug.FreeOSMemory()
	whole, tenth := timeEngine(b.size), timeEngine(b.size.tenth())
	b.results.ratio("A full pass, against one at a tenth of the size", elapsed(whole.pass), elapsed(tenth.pass), 12)
	b.results.ratio("A forecast of the whole backlog, against the same", elapsed(whole.forecast), elapsed(tenth.forecast), 12)
	b.results.note("Waiting jobs that the forecast reaches", fmt.Sprintf("%d of %d", whole.reached, whole.waiting))
}

type engineCost struct {
	pass, forecast   time.Duration
	reached, waiting int
}

func timeEngine(s size) (cost engineCost) {
	now := time.Now()
	state := s.state(now)
	var (
		result    *engine.Result
		forecasts forecast.Steady
	)
	cost.pass = median(21, func() { result = engine.Run(state, now) })
	cost.forecast = median(3, func() { forecasts = forecast.New(state, result.Groups, cycle.Change{}, now).Renew(nil, result.Groups) })
	for _, group := range result.Groups {
		for i := range group.Members {
			if prediction := forecasts.Of(&group.Members[i]); prediction != nil {
				if cost.waiting++; !prediction.Start.IsZero() {
					cost.reached++
				}
			}
		}
	}
	return cost
}

func median(times int, do func()) time.Duration {
	runtime.GC()
	took := make([]time.Duration, times)
	for i := range took {
		started := time.Now()
		do()
		took[i] = time.Since(started)
	}
	slices.Sort(took)
	return took[times/2]
}

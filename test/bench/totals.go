package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/controller/report"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

const (
	// restLimit bounds the wait for Kueue to be idle after churn.
	restLimit = 15 * time.Second
	// lastWrites allows for a status that was put off, and for its way to the API server.
	lastWrites = 12 * time.Second
	// outageGrace is how long after Kueue stops the status still changes to say so.
	outageGrace   = 30 * time.Second
	restPeriod    = 10 * time.Second
	pendingWrites = "kueuestack_diagnoser_pending_writes"
	// writeCeiling allows for the status of the one stack.
	writeCeiling = report.WritesPerSecond + 1
)

func (b *bench) measureRest(ctx context.Context) error {
	idle, err := b.awaitKueue(ctx, restLimit)
	if err != nil {
		return err
	}
	if b.kueueAtEnd, err = usageOf(b.kueue.PID); err != nil {
		return err
	}
	if !idle {
		if err := b.scale(ctx, sandbox.KueueNamespace, sandbox.KueueDeployment, 0); err != nil {
			return err
		}
		if err := pause(ctx, outageGrace); err != nil {
			return err
		}
	}
	var backlog float64
	lastChange := time.Now()
	err = b.cluster.WaitFor(ctx, "the manager to catch up", func(ctx context.Context) error {
		metrics, err := b.cluster.OperatorMetrics(ctx)
		backlog = metrics.Sum(pendingWrites, "kind", "Event")
		if forecast := time.Unix(int64(metrics.Sum("kueuestack_forecast_timestamp_seconds")), 0); err == nil && forecast.Before(lastChange) {
			return errors.New("its last forecast is from before the last change")
		}
		if reports := metrics.Sum(pendingWrites, "kind", "AdmissionReport"); reports > 0 || (b.size.drain && backlog > 0) {
			return fmt.Errorf("it has yet to write %g reports and %g Events", reports, backlog)
		}
		return err
	})
	if err != nil {
		return err
	}
	since := time.Now().Add(lastWrites)
	if err := pause(ctx, time.Until(since)+restPeriod); err != nil {
		return err
	}
	writes, err := b.writesSince(since)
	if backlog > 0 {
		writes = slices.DeleteFunc(writes, func(w sandbox.Write) bool { return w.Resource == "events" })
	}
	count := fmt.Sprint(len(writes))
	if len(writes) > 0 {
		count += fmt.Sprintf(", first of %s", writes[0].Resource)
	}
	b.results.figure(fmt.Sprintf("Writes in %s at rest", restPeriod), "0", count, len(writes) == 0)
	b.results.note("First Events that were yet to be written then", fmt.Sprint(backlog))
	b.results.note("Kueue was idle before churn, and after it", yesOrNo[b.kueueSettled]+", "+yesOrNo[idle])
	return err
}

var yesOrNo = map[bool]string{true: "yes", false: "no"}

func (b *bench) measureTotals(ctx context.Context) error {
	metrics, metricsErr := b.metrics(ctx)
	manager, managerErr := usageOf(b.manager.PID)
	writes, writesErr := b.writesSince(b.managerStarted)
	stack, stackErr := b.stack(ctx)
	if err := errors.Join(metricsErr, managerErr, writesErr, stackErr); err != nil {
		return err
	}
	waiting := metrics.Sum("kueuestack_waiting_workloads")
	unknown := metrics.Sum("kueuestack_waiting_workloads", "reason", v1alpha1.ReasonUnknown)
	b.results.figure("Waiting Workloads whose cause is `Unknown`", "0", fmt.Sprint(unknown), waiting > 0 && unknown == 0)
	b.results.ratio("Peak RSS, against Kueue's controller", memory(manager.peakRSS), memory(b.kueueAtEnd.peakRSS), 0.2)
	most := mostInASecond(writes)
	b.results.figure("Most writes in one second, Events included", fmt.Sprintf("≤ %d", writeCeiling), fmt.Sprint(most), most <= writeCeiling)
	status := len(mustJSON(stack.Status))
	b.results.figure("Size of the stack's status", "< 64 KiB", fmt.Sprintf("%.0f KiB", float64(status)/1024), status < 64<<10)
	return nil
}

func mostInASecond(writes []sandbox.Write) int {
	slices.SortFunc(writes, func(a, b sandbox.Write) int { return a.Time.Compare(b.Time) })
	most, first := 0, 0
	for last := range writes {
		for writes[last].Time.Sub(writes[first].Time) >= time.Second {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// asker is the user who asks about one job, so that the audit log tells those requests from all others.
const asker = "asker"

func (b *bench) measureCommands(ctx context.Context) error {
	plugin, err := programs.Own(ctx, os.Stderr, "kubectl-kueuestack")
	if err != nil {
		return err
	}
	asAsker, err := b.cluster.UserKubeconfig(asker, "system:masters")
	if err != nil {
		return err
	}
	kubectl := filepath.Join(b.cluster.BinDir(), "kubectl")
	env := []string{"KUBECONFIG=" + b.cluster.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(b.cluster.Dir, "kubectl-cache")}
	last, kind := b.size.workload(b.size.workloads-1), "workload/"
	if b.size.jobs {
		kind = "job/"
	}
	change := filepath.Join(b.cluster.Dir, "change.json")
	if err := os.WriteFile(change, mustJSON(b.size.changedStack()), 0o600); err != nil {
		return err
	}
	var warmUp, table, asJSON, whyOne, whyAll, queue, capacity, plan usage
	for _, command := range []struct {
		into    *usage
		program string
		args    []string
	}{
		{&warmUp, kubectl, []string{"get", "workload", last.Name, "-n", last.Namespace}}, // fills the discovery cache
		{&table, kubectl, []string{"get", "workloads", "-A"}},
		{&asJSON, kubectl, []string{"get", "workloads", "-A", "-o", "json"}},
		{&whyOne, plugin, []string{"why", kind + last.Name, "-n", last.Namespace, "--kubeconfig", asAsker}},
		{&whyAll, plugin, []string{"why", "-A"}},
		{&queue, plugin, []string{"queue", "-A"}},
		{&capacity, plugin, []string{"capacity"}},
		{&plan, plugin, []string{"plan", "-f", change}},
	} {
		if *command.into, err = measure(ctx, env, command.program, command.args...); err != nil {
			return err
		}
	}
	b.results.ratio("`why` for one job, against `kubectl get workloads -A`", elapsed(whyOne.age), elapsed(table.age), 0.1)
	if err := b.countLists(); err != nil {
		return err
	}
	compare := func(command string, used usage) {
		b.results.ratio("`"+command+"`, time, against the same with `-o json`", elapsed(used.age), elapsed(asJSON.age), 0.5)
		b.results.ratio("`"+command+"`, peak RSS, against the same", memory(used.peakRSS), memory(asJSON.peakRSS), 0.2)
	}
	compare("why -A", whyAll)
	compare("queue -A", queue)
	compare("capacity", capacity)
	compare("plan", plan)
	return nil
}

// changedStack doubles the quota of one queue.
func (s size) changedStack() *v1alpha1.KueueStack {
	stack := s.stack()
	stack.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(string(cluster.KindStack)))
	quota := stack.Spec.Queues[0].Quotas[0].NominalQuota
	for name, amount := range quota {
		amount.Mul(2)
		quota[name] = amount
	}
	return stack
}

// countLists shows the load on the API server, which time does not where etcd is new enough for the cache to serve any list.
func (b *bench) countLists() error {
	lists, err := b.cluster.AuditedWorkloadLists(asker)
	if err != nil {
		return err
	}
	var passes, uncached int
	for _, list := range lists {
		if list.GoesThroughAll() {
			passes++
		}
		if !list.Cached() {
			uncached++
		}
	}
	if passes == 0 {
		return errors.New("`why` did not look for the holders of quota, so its time would mean nothing")
	}
	b.results.figure("Its lists of all Workloads, and those that may need etcd", "1, 0", fmt.Sprintf("%d, %d", passes, uncached), passes == 1 && uncached == 0)
	return nil
}

package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	clusterwatch "github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/plugin/source"
)

// onNode words what a State knows of a scene's node.
func (s *scene) onNode(state *cluster.State, name string) string {
	node, usage := state.Nodes[s.expand(name)], state.UsageOn(s.expand(name))
	if node == nil {
		return "no node"
	}
	var placed int32
	var refusals []string
	if work := state.Work[s.ns]; work != nil {
		for _, workload := range work.Workloads {
			if workload.Admission == nil {
				continue
			}
			assignment := workload.Admission.PodSets[0].Topology
			for _, domain := range assignment.Domains {
				if domain.Includes(assignment.Levels, node) && slices.ContainsFunc(usage.Pods, func(p *cluster.BoundPod) bool { return p.Workload == workload.Name }) {
					placed += domain.Count
				}
			}
		}
		for _, scaleUp := range work.ScaleUps {
			refusals = append(refusals, scaleUp.Message)
		}
	}
	return fmt.Sprintf("%d GPUs in use, %d outside Kueue, %d pods placed, cordoned %t, %v", usage.All.Of(rackGPU), usage.NonTAS.Of(rackGPU), placed, node.Cordoned, refusals)
}

func TestTheWatchAndASnapshotSeeWhatIsOnANode(t *testing.T) {
	t.Parallel()
	s := newRacks(t, rackedQueue(8), 1)
	watcher, err := clusterwatch.NewWatcher(s.Config, "")
	s.Must(err)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = watcher.Start(ctx) })
	defer running.Wait()
	defer stop()
	watched := func(want string) {
		t.Helper()
		s.Eventually("the watch to see "+want, func() (err error) {
			watcher.View(func(state *cluster.State) {
				if got := s.onNode(state, "$r1-1"); got != want {
					err = errors.New(got)
				}
			})
			return errors.Join(err, watcher.Health().Err)
		})
	}

	outside, job := s.outsidePod("notebook", "$r1-1", 1), s.submit("job", "batch", gang(2, 3))
	s.waitRunning(job)
	s.cordon("$r1-1", true)
	for component, reason := range map[string]string{cluster.ClusterAutoscaler: "NotTriggerScaleUp", "other-scheduler": "FailedScheduling"} {
		s.Create(&corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: s.ns, Name: component},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: s.ns, Name: "other"},
			Source:         corev1.EventSource{Component: component}, Reason: reason, Message: component,
		})
	}
	const busy = "7 GPUs in use, 1 outside Kueue, 2 pods placed, cordoned true, [cluster-autoscaler]"
	watched(busy)

	file := filepath.Join(t.TempDir(), "cluster.json")
	if result := s.Plugin("snapshot", file); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
	view, err := source.FromSnapshot(file, nil, func() {})
	s.Must(err)
	if got := s.onNode(view.State, "$r1-1"); got != busy || !view.State.KnowsBoundPods() {
		t.Errorf("the snapshot has %s, and lacks %v", got, view.State.Unread)
	}

	s.Delete(outside)
	s.Finish(job)
	watched("0 GPUs in use, 0 outside Kueue, 0 pods placed, cordoned true, [cluster-autoscaler]")
}

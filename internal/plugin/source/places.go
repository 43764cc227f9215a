package source

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	visibility "sigs.k8s.io/kueue/apis/visibility/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

const (
	// placesTimeout keeps a Kueue that hangs from holding up an answer that is whole without it.
	placesTimeout = 5 * time.Second
	// Kueue sorts the whole queue for each request. Most lines fit in the first page, and the later ones are Kueue's largest.
	firstPlaces, mostPlaces = 1000, 100_000
)

// places asks Kueue's visibility API where the pending Workloads of the View stand. Kueue's batch-user role may ask
// about a LocalQueue, and is told only of the Workloads in it. A failure costs no more than the places.
func (l *loader) places(ctx context.Context) {
	pending := map[cluster.Name]sets.Set[string]{}
	l.with(func(state *cluster.State) {
		for workload := range state.Workloads() {
			if queue := (cluster.Name{Namespace: workload.Namespace, Name: workload.LocalQueue}); workload.Admission == nil && !workload.Finished && state.LocalQueues[queue] != nil {
				if pending[queue] == nil {
					pending[queue] = sets.New[string]()
				}
				pending[queue].Insert(workload.Name)
			}
		}
	})
	var steps []step
	for queue, workloads := range pending {
		steps = append(steps, func(ctx context.Context) error {
			if l.placesIn(ctx, queue, workloads) != nil {
				l.gap("the place in line is left out, since Kueue's visibility API did not give it")
			}
			return nil
		})
	}
	ctx, cancel := context.WithTimeout(ctx, placesTimeout)
	defer cancel()
	_ = inParallel(ctx, steps...) // No step fails.
}

// placesIn reads the line of a LocalQueue until it has found the wanted Workloads.
func (l *loader) placesIn(ctx context.Context, queue cluster.Name, wanted sets.Set[string]) error {
	for offset, limit := 0, firstPlaces; len(wanted) > 0; offset, limit = offset+limit, mostPlaces {
		data, err := l.rest.Get().AbsPath("/apis", visibility.SchemeGroupVersion.String()).
			Namespace(queue.Namespace).Resource("localqueues").Name(queue.Name).SubResource("pendingworkloads").
			Param("offset", strconv.Itoa(offset)).Param("limit", strconv.Itoa(limit)).MaxRetries(0).DoRaw(ctx)
		if err != nil {
			return err
		}
		var page visibility.PendingWorkloadsSummary
		if err := json.Unmarshal(data, &page); err != nil {
			return err
		}
		l.with(func(*cluster.State) {
			for i := range page.Items {
				if item := &page.Items[i]; wanted.Has(item.Name) {
					l.view.Published.Places[cluster.Name{Namespace: queue.Namespace, Name: item.Name}] = int(item.PositionInClusterQueue) + 1
					wanted.Delete(item.Name)
				}
			}
		})
		if len(page.Items) < limit {
			break
		}
	}
	return nil
}

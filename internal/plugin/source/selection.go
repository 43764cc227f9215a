package source

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// Select narrows a View to the jobs that have some labels. A State keeps no labels of jobs, so the API server is asked.
func (c *Live) Select(ctx context.Context, view *query.View, selector labels.Selector) error {
	// Only the kinds that there are jobs of are listed.
	kinds := map[cluster.Kind]bool{}
	for _, work := range view.State.Work {
		kinds[cluster.KindPod] = kinds[cluster.KindPod] || len(work.Pods) > 0
		for _, job := range work.Jobs {
			kinds[kindOf(&job.Owner)] = true
		}
		for _, workload := range work.Workloads {
			if !workload.Finished {
				kinds[query.LabelledKind(work.OwnerOf(workload))] = true
			}
		}
	}
	var (
		lock  sync.Mutex
		steps []step
	)
	view.Selection = query.NewSelection(selector)
	for kind, present := range kinds {
		if !present {
			continue
		}
		steps = append(steps, func(ctx context.Context) error {
			q := observe.Query{Kind: kind, Namespace: view.Namespace, Labels: selector.String()}
			err := c.lists.List(ctx, q, func(object cluster.Object) error {
				lock.Lock()
				defer lock.Unlock()
				view.Selection.Add(kind, object)
				return nil
			})
			lock.Lock()
			defer lock.Unlock()
			if observe.AccessOf(err) == cluster.Readable {
				return err
			}
			view.Gaps = append(view.Gaps, fmt.Sprintf("the labels of %s could not be read, so those jobs are left out", kind.Info().Resource.GroupResource()))
			return nil
		})
	}
	return inParallel(ctx, steps...)
}

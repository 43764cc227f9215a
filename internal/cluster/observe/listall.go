package observe

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// ListAll lists the relevant objects of the kinds, in all namespaces. The kinds are read side by side, but each and
// unread are called one at a time. unread is called for a kind that is forbidden or not served. Any other failure is returned.
// cached picks the kinds whose Query is Cached.
func (c *Client) ListAll(ctx context.Context, kinds []cluster.Kind, cached func(cluster.Kind) bool, each func(cluster.Kind, cluster.Object) error, unread func(cluster.Kind, cluster.Access)) error {
	var (
		lock        sync.Mutex
		controllers = cluster.NewState()
	)
	list := func(ctx context.Context, query Query) error {
		err := c.List(ctx, query, func(object cluster.Object) error {
			lock.Lock()
			defer lock.Unlock()
			if query.Kind == cluster.KindDeployment && !controllers.PutAs(query.Kind, object) {
				return nil
			}
			return each(query.Kind, object)
		})
		if access := AccessOf(err); access != cluster.Readable {
			lock.Lock()
			defer lock.Unlock()
			unread(query.Kind, access)
			return nil
		}
		return err
	}

	group, groupCtx := errgroup.WithContext(ctx)
	for _, kind := range kinds {
		if kind != cluster.KindConfigMap {
			query := Relevant(kind, "")
			query.Cached = cached(kind)
			group.Go(func() error { return list(groupCtx, query) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if controller := controllers.Controller(); controller != nil && controller.ConfigMap != "" {
		return list(ctx, ConfigOf(controller))
	}
	return nil
}

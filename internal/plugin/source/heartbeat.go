package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kueuestack/kueuestack/internal/cluster/observe"
)

// Together these tell a reader within ten seconds that the API server is silent. A watch takes 45 to show it.
const (
	heartbeatInterval = 3 * time.Second
	heartbeatTimeout  = 6 * time.Second
	// heartbeatOverdue is for a process that was suspended, and so has asked nothing.
	heartbeatOverdue = 15 * time.Second
)

// heartbeat knows when a Watch's View was last current.
type heartbeat struct {
	lock    sync.Mutex
	failure error
	// asked is when the last request ended, and current when the last one that found all well began.
	asked, current time.Time
}

// beat asks the API server for its version, which costs it nothing, and says whether the outcome is a change.
func (h *heartbeat) beat(ctx context.Context, live *Live, watcher *observe.Watcher) (changed bool) {
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	began := time.Now().Round(0) // The monotonic clock stands still while a laptop sleeps.
	err := live.rest.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	if refusal, answered := errors.AsType[*apierrors.StatusError](err); answered && refusal.ErrStatus.Code < http.StatusInternalServerError {
		err = nil
	} else if err != nil && ctx.Err() != nil {
		err = observe.ErrSilent
	}
	watching := watcher.Health().Err == nil

	h.lock.Lock()
	defer h.lock.Unlock()
	changed = (h.failureNow() == nil) != (err == nil)
	h.failure, h.asked = err, time.Now().Round(0)
	if err == nil && watching {
		h.current = began
	}
	return changed
}

func (h *heartbeat) failureNow() error {
	if pause := time.Since(h.asked); h.failure == nil && !h.asked.IsZero() && pause > heartbeatOverdue {
		return fmt.Errorf("the command was suspended for %s", pause.Round(time.Second))
	}
	return h.failure
}

// amend adds what the heartbeat knows to the health of the watches.
func (h *heartbeat) amend(health observe.Health) observe.Health {
	h.lock.Lock()
	defer h.lock.Unlock()
	if health.LastCurrent = h.current; health.Err == nil {
		health.Err = h.failureNow()
	}
	return health
}

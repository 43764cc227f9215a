package cli

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// progressInterval is also how long a read may take without a progress line.
const progressInterval = 300 * time.Millisecond

// progress counts the objects of a long read on one line of a terminal.
type progress struct {
	objects atomic.Int64
	// stop erases the line. Call it before printing anything else.
	stop func()
}

// startProgress shows a progress line on standard error if that is a terminal.
func (a *app) startProgress(activity string) *progress {
	p := &progress{stop: func() {}}
	if _, ok := terminalWidth(a.ErrOut); !ok {
		return p
	}
	const eraseLine = "\r\x1b[K"
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				_, _ = fmt.Fprintf(a.ErrOut, "%s%s… %d objects", eraseLine, activity, p.objects.Load())
			case <-done:
				_, _ = fmt.Fprint(a.ErrOut, eraseLine)
				return
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
	return p
}

// count notes that one more object has been read.
func (p *progress) count() { p.objects.Add(1) }

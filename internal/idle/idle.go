// Package idle times the polls of a process that has nothing to do.
package idle

import (
	"context"
	"time"
)

// After is [time.After], except that a wait of a second or more is cut back to end on a whole second
// of the clock. All such waits then share one waking of the process, which costs more than a poll does.
func After(d time.Duration) <-chan time.Time {
	if d >= time.Second {
		d -= time.Duration(time.Now().Add(d).Nanosecond())
	}
	return time.After(d)
}

// Sleep waits as After does. It reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jrnsync/jrnsync/capture"
	"github.com/jrnsync/jrnsync/internal/config"
	"github.com/jrnsync/jrnsync/internal/store"
)

// captureStage is capture within a run.
type captureStage struct {
	*stage
	capture *capture.Capture
	ended   chan struct{}
}

func (r *run) addCapture(ctx context.Context) (err error) {
	r.capture = &captureStage{stage: r.newStage(store.Capture, r.Log), ended: make(chan struct{})}
	r.capture.capture, err = r.newCapture(ctx, r.Once)
	return err
}

// newCapture returns a capture that counts for the stage, and wakes the connectors.
func (r *run) newCapture(ctx context.Context, once bool) (*capture.Capture, error) {
	c, err := r.captureConfig(ctx, once)
	if err != nil {
		return nil, err
	}
	var last capture.Progress
	c.Progress = func(p capture.Progress) {
		if p.Err == nil || !errors.Is(p.Err, last.Err) { // each fault once, not with every write that follows it
			r.capture.tried(ctx, p.Err)
		}
		if p.Changes > last.Changes {
			r.capture.changes += p.Changes - last.Changes
			for _, conn := range r.connectors {
				conn.wakeUp()
			}
		}
		last = p
	}
	made, err := capture.New(c)
	return made, r.Config.At("tables").Locate(err)
}

func (c *captureStage) follow(ctx context.Context) {
	defer close(c.ended)
	c.end(ctx, c.capture.Run(ctx))
}

func startsWithin(conn config.Connector) bool {
	return conn.From == nil && !strings.EqualFold(conn.StartAt, "first") && !strings.EqualFold(conn.StartAt, "eod")
}

// fillEmptyStore lets capture catch up once where a connector starts at a time, row
// or key, which an empty store cannot find. The stage meets any fault again, and reports it.
func (r *run) fillEmptyStore(ctx context.Context) {
	if r.capture == nil || !slices.ContainsFunc(r.Config.Connectors, startsWithin) {
		return
	}
	if end, err := r.Store.End(ctx); err != nil || !end.IsZero() {
		return
	}
	for _, conn := range r.Config.Connectors {
		if conn.From == nil && !startsWithin(conn) && r.registerOne(ctx, &conn) != nil {
			return // or eod would pass over what is about to be captured
		}
	}
	if first, err := r.newCapture(ctx, true); err == nil {
		_ = first.Run(ctx)
	}
}

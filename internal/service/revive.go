package service

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/statekey"
)

// crew counts the connectors that are at work. Its context ends when none is.
type crew struct {
	working atomic.Int32
	ctx     context.Context
	disband context.CancelFunc
}

func newCrew(ctx context.Context, size int) *crew {
	c := &crew{}
	c.working.Store(int32(size))
	c.ctx, c.disband = context.WithCancel(ctx)
	return c
}

func (c *crew) leave() {
	if c.working.Add(-1) == 0 {
		c.disband()
	}
}

// runWith runs the connector. If it stops for a person while others go on, it starts again once its key is changed by hand or it is given a refresh.
func (c *connectorStage) runWith(ctx context.Context, others *crew, storeMayRemove bool) {
	for {
		err := c.prepare(ctx, storeMayRemove)
		if err == nil {
			err = c.follow(ctx)
		}
		stoppedAt, readErr := c.remedies(ctx)
		c.end(ctx, err)
		others.leave()
		if c.run.Once || readErr != nil || !errors.Is(err, fault.ErrNeedsPerson) {
			return
		}
		for changed := false; !changed; {
			if !fault.Pause(others.ctx, time.Second) {
				return
			}
			now, err := c.remedies(ctx)
			changed = err == nil && now != stoppedAt
		}
		others.working.Add(1)
		c.log.Info("starting again, since the key was changed or a refresh has come")
	}
}

// remedies is what a person can change in the store to get a connector going.
type remedies struct {
	saved     statekey.Record
	skip      statekey.Key
	refreshed int // tables
}

func (c *connectorStage) remedies(ctx context.Context) (remedies, error) {
	saved, err := c.run.Store.Connector(ctx, c.name)
	if err != nil {
		return remedies{}, err
	}
	refreshed, err := c.run.Store.Refreshed(ctx, c.name, true)
	return remedies{saved: saved.Record, skip: saved.Skip, refreshed: len(refreshed)}, err
}

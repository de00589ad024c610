package service

import (
	"context"
	"errors"
	"time"

	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/store"
)

// onSchedule stands by until it has the schedule's lock, and again whenever it loses that.
func (c *connectorStage) onSchedule(ctx context.Context) error {
	for ctx.Err() == nil {
		var lock *store.Lock
		err := persist(ctx, false, c.log, "the store cannot be reached", func() (err error) {
			lock, err = c.run.Store.AwaitLock(ctx, c.name+store.BetweenSchedules, func(why error) {
				c.logStandby(why)
				c.tried(ctx, why)
			})
			return err
		})
		if err != nil {
			return err
		}
		c.tried(ctx, nil)
		if err := errors.Join(c.drainOnTime(ctx, lock), lock.Release()); err != nil {
			return err
		}
	}
	return nil
}

// drainOnTime drains at each of the schedule's times. The next one is chosen
// only when a drain has ended, so two never overlap, and missed ones do not pile up.
func (c *connectorStage) drainOnTime(ctx context.Context, lock *store.Lock) error {
	ctx, cancel := until(ctx, lock.Lost())
	defer cancel()
	for {
		next := c.conn.Schedule.Next(time.Now())
		c.log.Info("waiting for the next scheduled run", "at", next)
		if !sleepUntil(ctx, next) || lock.Err() != nil {
			return nil
		}
		before := c.changes
		switch err := c.deliverInTurn(ctx, true); {
		case err == nil:
			c.log.Info("the scheduled run has ended", "delivered", c.changes-before)
		case fault.Retryable(err):
			c.log.Error("the scheduled run failed; the next one goes on from the same key", "error", err)
		default:
			return err
		}
	}
}

// sleepUntil looks at the wall clock now and then, since a timer stands still while the machine is suspended.
func sleepUntil(ctx context.Context, t time.Time) bool {
	for left := time.Until(t); left > 0; left = time.Until(t) {
		if !fault.Pause(ctx, min(left, time.Minute)) {
			return false
		}
	}
	return ctx.Err() == nil
}

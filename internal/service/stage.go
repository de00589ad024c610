package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/notice"
	"github.com/jrnsync/jrnsync/internal/store"
)

// A connection that is back at the next try is worth nobody's sleep.
const triesBeforeNotice = 2

// stage counts what capture or one connector has done, and raises the notices of its life. It belongs to that stage's goroutine.
type stage struct {
	run  *run
	name string // empty for the run as a whole
	log  *slog.Logger

	changes, setAside int64
	err               error

	active, stoodBy bool
	failures        int // in a row
	failingSince    time.Time
}

func (r *run) newStage(name string, log *slog.Logger) *stage {
	return &stage{run: r, name: name, log: log}
}

// end logs a failure at once, since the other stages may run on for months.
func (s *stage) end(ctx context.Context, err error) {
	s.finished(ctx, unlessStopped(ctx, err))
	if errors.Is(err, store.ErrLocked) {
		err = fault.Permanent("%w", err).Fix("Let it finish, or end it with `jrnsync stop`.")
	}
	if s.err = unlessStopped(ctx, err); s.err != nil {
		s.log.Error(s.err.Error())
	}
}

// tried takes the outcome of each try: nil, a fault, or that another process has the lock.
func (s *stage) tried(ctx context.Context, err error) {
	if errors.Is(err, store.ErrLocked) {
		s.active, s.stoodBy, s.failures = false, true, 0
		return
	}
	if ctx.Err() != nil || !fault.Retryable(err) {
		return // finished comes next
	}
	if err != nil {
		if s.failures++; s.failures == 1 {
			s.failingSince = time.Now()
		} else if s.failures == triesBeforeNotice {
			s.raise(ctx, notice.Retrying, "is interrupted, and tries again: "+err.Error(), "jrnsync status")
		}
		s.record(ctx, err, true)
		return
	}
	if s.stoodBy && s.run.notifier != nil {
		s.run.notifier.Raise(ctx, notice.TakeOver(s.name))
	}
	if s.failures >= triesBeforeNotice {
		s.raise(ctx, notice.Recovered, "works again after "+time.Since(s.failingSince).Round(time.Second).String(), "")
	}
	s.active, s.stoodBy, s.failures = true, false, 0
}

func (s *stage) finished(ctx context.Context, err error) {
	switch {
	case errors.Is(err, store.ErrLocked): // the stage runs, only not here
	case err != nil:
		s.record(ctx, err, false)
		s.raise(ctx, notice.Failed, "has failed: "+err.Error(), "jrnsync status")
	case s.active && !s.run.Once:
		s.raise(ctx, notice.Stopped, "has stopped", "")
	}
	s.failures = 0
}

func (s *stage) raise(ctx context.Context, kind notice.Kind, text, command string) {
	n := notice.Notice{Kind: kind, Text: cmp.Or(s.name, "jrnsync") + " " + text, Command: command}
	if s.name != store.Capture {
		n.Subscription = s.name
	}
	if s.run.notifier != nil {
		s.run.notifier.Raise(ctx, n)
	}
}

// record reports a connector's fault that came before it had its lock, as when its change table is out of reach.
func (s *stage) record(ctx context.Context, cause error, running bool) {
	if s.name == "" || s.name == store.Capture || s.run.DryRun {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, store.Heartbeat)
	defer cancel()
	if held, err := s.run.Store.Held(ctx, s.name); held || err != nil {
		return
	}
	if reports, err := s.run.Store.Reports(ctx); err == nil {
		report := reports[s.name]
		report.Running, report.Started, report.Error = running, s.failingSince, s.run.redact(cause.Error())
		_ = s.run.Store.Report(ctx, s.name, report) // the fault is in the log either way
	}
}

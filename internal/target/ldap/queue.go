package ldap

import (
	"context"

	"github.com/jrnsync/jrnsync/internal/target"
)

// take queues a change, or holds it until later ones can show whether it is a repeat.
func (w *writer) take(ctx context.Context, p *plan, c *target.Change) error {
	s, err := newStep(p, c)
	switch {
	case s == nil:
		return err
	case p.matchesByKey() && len(w.lookahead.steps) == 0:
		return w.queue(ctx, s)
	}
	if w.lookahead.add(s, c); w.lookahead.isFull() {
		return w.release(ctx)
	}
	return nil
}

// release queues the steps that were held, less what the directory is already past.
func (w *writer) release(ctx context.Context) error {
	held := w.lookahead
	if w.lookahead = (lookahead{}); len(held.steps) == 0 {
		return nil
	}
	if err := w.with(ctx, held.dropRepeats); err != nil {
		return err
	}
	for _, h := range held.steps {
		if err := w.queue(ctx, h.step); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) queue(ctx context.Context, s *step) error {
	p := s.plan
	if s.from != nil {
		w.window.forget(p.keyOf(*s.from))
		if found, err := w.flushIfFound(ctx, p, *s.from); err != nil {
			return err
		} else if found {
			return w.move(ctx, s)
		}
	}
	switch earlier := w.window.index[s.stepKey()]; {
	case earlier == nil:
	case s.removal && earlier.want != nil && len(p.retire) > 0:
		s.at, s.want = earlier.at, p.retired(earlier.want)
	case s.want != nil && (earlier.removal || earlier.want == nil) && len(p.match) == 0:
		// A name that is freed and taken again may be another person's, who must not get the old password.
		if _, err := w.flushIfFound(ctx, p, s.at); err != nil {
			return err
		}
	}
	if w.window.add(s); w.window.isFull() {
		return w.makeRoom(ctx)
	}
	return nil
}

// flushIfFound spares a replay the flush, which would bring back entries that are about to go again.
func (w *writer) flushIfFound(ctx context.Context, p *plan, at address) (found bool, err error) {
	err = w.with(ctx, func(d *directory) error {
		have, err := d.find(p, at)
		if found = have != nil || aboutRow(err); found {
			return nil
		}
		return err
	})
	if found {
		err = w.flush(ctx, 0)
	}
	return found, err
}

// move is written at once and in its turn, since it changes what the window's addresses find.
func (w *writer) move(ctx context.Context, s *step) error {
	return w.with(ctx, func(d *directory) error {
		err := d.move(s.plan, *s.from, s.want)
		if aboutRow(err) {
			return s.refused(err)
		}
		return err
	})
}

// makeRoom keeps removals back while it can. One cannot be undone, and in a replay its row may be about to return.
func (w *writer) makeRoom(ctx context.Context) error {
	removals := w.window.takeRemovals()
	if err := w.with(ctx, w.window.write); err != nil {
		return err
	}
	refused := len(w.window.steps)
	if w.window.carry(removals); refused > refusalsCarried || w.window.carriesTooMuch() {
		return w.flush(ctx, refusalsCarried)
	}
	return nil
}

// flush writes the window, and fails if more than that many refused steps are left in it.
func (w *writer) flush(ctx context.Context, mayWait int) error {
	if len(w.window.steps) == 0 {
		return nil
	}
	if err := w.with(ctx, w.window.write); err != nil || len(w.window.steps) <= mayWait {
		return err
	}
	first := w.window.steps[0]
	return first.refused(first.refusal)
}

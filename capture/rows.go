package capture

import (
	"cmp"
	"context"
	"slices"

	"github.com/jrnsync/jrnsync/capture/journal"
	"github.com/jrnsync/jrnsync/internal/store"
)

// maxUnpaired is far above the number of jobs that can be between the two images of an update.
const maxUnpaired = 1000

func newChange(entry *journal.Entry, t *table, op store.Op) change {
	return change{
		table: t.name, op: op, sequence: entry.Sequence, rrn: entry.RRN, time: entry.Time,
		member: entry.Object.Member, user: userOf(entry), job: entry.Origin.Job,
	}
}

func userOf(entry *journal.Entry) string { return cmp.Or(entry.Origin.User, entry.Origin.JobUser) }

// imageOf blanks the excluded columns first, so that they are never stored.
func (t *table) imageOf(entry *journal.Entry) image {
	t.decoder.Blank(entry.Data)
	return image{data: entry.Data, nulls: entry.Nulls, cut: entry.Cut, minimized: entry.Minimized}
}

func (e *engine) insert(ctx context.Context, entry *journal.Entry, t *table) error {
	c := newChange(entry, t, store.Insert)
	c.after = t.imageOf(entry)
	return e.record(ctx, entry, t, &c)
}

func (e *engine) delete(ctx context.Context, entry *journal.Entry, t *table) error {
	c := newChange(entry, t, store.Delete)
	c.before = t.imageOf(entry)
	return e.record(ctx, entry, t, &c)
}

func (e *engine) awaitAfterImage(_ context.Context, entry *journal.Entry, t *table) error {
	if t.cannotKeepImages() {
		return nil
	}
	if len(e.Unpaired) == maxUnpaired {
		e.Unpaired = slices.Delete(e.Unpaired, 0, 1)
	}
	t.decoder.Blank(entry.Data)
	e.Unpaired = append(e.Unpaired, *entry)
	return nil
}

// afterImage makes an update with the waiting entry of type before. Without one it does alone.
func afterImage(before string, alone store.Op) rule {
	return func(e *engine, ctx context.Context, entry *journal.Entry, t *table) error {
		c := newChange(entry, t, alone)
		c.after = t.imageOf(entry)
		for i := len(e.Unpaired) - 1; i >= 0; i-- {
			if waiting := &e.Unpaired[i]; waiting.RRN == entry.RRN && waiting.Cycle == entry.Cycle &&
				waiting.Type == before && waiting.Object == entry.Object {
				c.op, c.before = store.Update, t.imageOf(waiting)
				e.Unpaired = slices.Delete(e.Unpaired, i, i+1)
				break
			}
		}
		return e.record(ctx, entry, t, &c)
	}
}

// record publishes a change that is final, and adds any other to its cycle.
func (e *engine) record(ctx context.Context, entry *journal.Entry, t *table, c *change) error {
	if t.cannotKeepImages() {
		if entry.Cycle != 0 {
			e.cycleOf(entry).shareOf(t.name).Unsettled = true
		}
		return e.supersede(ctx, t, entry.Time)
	}
	if entry.Cycle == 0 {
		return e.publishAlone(ctx, entry, c)
	}
	open := e.cycleOf(entry)
	open.note(c)
	if t.Copy != nil {
		if err := e.noteTouched(ctx, t, open, c); err != nil {
			return err
		}
	}
	return open.Queue.add(ctx, e.session, c)
}

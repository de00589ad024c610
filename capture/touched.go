package capture

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/jrnsync/jrnsync/internal/store"
)

// A live copy takes no lock, so it can see work that is later rolled back.
// Each record that a cycle touches while the copy runs is therefore published
// as it was before that cycle. The held changes then bring it up to date.

func touchedSet(t *table) string { return "touched/" + t.name }

// recordID sorts as a copy is read: by member, then by record number.
func recordID(into []byte, c *change) []byte {
	return binary.BigEndian.AppendUint64(append(append(into, c.member...), 0), c.rrn)
}

func (e *engine) noteTouched(ctx context.Context, t *table, open *cycle, c *change) error {
	if !open.StartSeen || c.op != store.Insert && !c.before.exists() {
		open.shareOf(t.name).Unsettled = true
		return e.dropCopy(ctx, t)
	}
	before := change{op: store.Read, rrn: c.rrn, member: c.member, after: c.before}
	return e.session.PutFirstItem(ctx, touchedSet(t), recordID(nil, c), encode([]change{before}))
}

// committedRows merges a finished copy with the records touched meanwhile.
func (e *engine) committedRows(ctx context.Context, t *table) rowSource {
	return func(visit func(*change) error) error {
		touched := touchedRecords{session: e.session, set: touchedSet(t)}
		var id []byte
		err := t.Copy.Rows.each(ctx, e.session, 0, func(c *change) error {
			id = recordID(id[:0], c)
			if replaced, err := touched.visitThrough(ctx, id, visit); replaced || err != nil {
				return err
			}
			return visit(c)
		})
		if err == nil {
			_, err = touched.visitThrough(ctx, nil, visit)
		}
		return err
	}
}

type touchedRecords struct {
	session *store.Session
	set     string
	page    []store.Item
	last    []byte
	ended   bool
}

// visitThrough shows the before-images up to a record, or all that are left if id is nil. It reports whether that record was touched.
func (r *touchedRecords) visitThrough(ctx context.Context, id []byte, visit func(*change) error) (touched bool, err error) {
	for !r.ended {
		if len(r.page) == 0 {
			if r.page, err = r.session.Items(ctx, r.set, r.last); err != nil {
				return false, err
			}
			r.ended = len(r.page) == 0
			continue
		}
		if id != nil && bytes.Compare(r.page[0].Item, id) > 0 {
			break
		}
		before, err := decode(nil, r.page[0].Value)
		if err == nil && before[0].after.exists() {
			err = visit(&before[0])
		}
		if err != nil {
			return false, err
		}
		r.last, r.page = r.page[0].Item, r.page[1:]
	}
	return bytes.Equal(r.last, id), nil
}

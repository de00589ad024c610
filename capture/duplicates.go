package capture

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/jrnsync/jrnsync/cell"
	"github.com/jrnsync/jrnsync/internal/notice"
	"github.com/jrnsync/jrnsync/internal/plural"
)

// keysRemembered bounds memory. A key that is not unique nearly always shows within so many rows.
const keysRemembered = 1 << 19

// duplicates finds the rows of a copy that share a key, of which a target would keep only the last.
type duplicates struct {
	hasher keyHasher
	seen   map[uint64]struct{}
	count  int64
	first  string // the place of the first
}

// watchKeys returns nil for a live copy of a key that the IBM i keeps unique. One row can be
// in such a copy twice, if it moved meanwhile, and the held changes put that right.
func watchKeys(t *table) *duplicates {
	isKey := func(name string) bool { return slices.Contains(t.layout.Key, cell.Find(t.layout.Columns, name)) }
	unique := len(t.Format.Key) > 0 && !slices.ContainsFunc(t.Format.Key, func(name string) bool { return !isKey(name) })
	if len(t.layout.Key) == 0 || unique && t.Copy != nil {
		return nil
	}
	return &duplicates{seen: map[uint64]struct{}{}}
}

func (d *duplicates) note(t *table, c *change, p *publication) {
	hash := d.hasher.hash(t, c, p.after)
	short := binary.BigEndian.Uint64(hash[:])
	if _, seen := d.seen[short]; seen {
		if d.count++; d.count == 1 {
			d.first = p.placeOf(c)
		}
	} else if len(d.seen) < keysRemembered {
		d.seen[short] = struct{}{}
	}
}

func (e *engine) tellOfDuplicates(t *table, d *duplicates) {
	if d != nil && d.count > 0 {
		e.raiseAbout(t, nil, notice.Notice{Kind: notice.DuplicateKeys, Text: fmt.Sprintf(
			"%s has %s with the key of an earlier one, first at %s, and a target keeps one row for each key. Set a key that is unique, or key: rrn",
			t.name, plural.Of(d.count, "row"), d.first)})
	}
}

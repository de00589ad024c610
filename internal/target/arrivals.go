package target

import (
	"hash/maphash"

	"github.com/jrnsync/jrnsync/cell"
	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/statekey"
)

// arrivalsKept bounds memory. In a shift, a key is left soon after it is taken.
const arrivalsKept = 1 << 20

// arrivals remembers the rows that one commit's updates have given a new key. In a change table,
// SET ID = ID + 1 can move row 1 to key 2 before row 2 leaves it, and that must not delete key 2.
type arrivals struct {
	commit statekey.Key
	seed   maphash.Seed
	rows   map[uint64]uint64 // the hash of each row, by that of its key
}

// note reports whether c moves its row off a key that another row has already taken.
func (a *arrivals) note(c *connector.Change, moves, delivered bool) (taken bool) {
	if a.rows == nil || a.commit != c.Key.Commit() || len(a.rows) >= arrivalsKept {
		*a = arrivals{commit: c.Key.Commit(), seed: maphash.MakeSeed(), rows: map[uint64]uint64{}}
	}
	if c.Before != nil {
		key, row := a.hash(c.Table, c.Before)
		arrived, found := a.rows[key]
		taken = moves && found && arrived != row
		delete(a.rows, key)
	}
	if c.After == nil {
		return false
	}
	key, row := a.hash(c.Table, c.After)
	if delete(a.rows, key); moves && delivered {
		a.rows[key] = row
	}
	return taken
}

func (a *arrivals) hash(table *connector.Table, image []cell.Value) (key, row uint64) {
	var h maphash.Hash
	h.SetSeed(a.seed)
	for _, k := range table.Key {
		maphash.WriteComparable(&h, image[k])
	}
	key = h.Sum64()
	for _, v := range image {
		maphash.WriteComparable(&h, v)
	}
	return key, h.Sum64()
}

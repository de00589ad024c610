package ldap

import (
	goldap "github.com/go-ldap/ldap/v3"

	"github.com/jrnsync/jrnsync/internal/target"
)

const (
	lookaheadSteps = 50_000
	lookaheadBytes = 16 << 20
)

// lookahead makes a replay harmless where an entry does not hold its row's key. Such a
// replay would delete or rename, on behalf of a name's earlier holder, the entry of its later one.
// So for each name that is freed, the entry's attributes tell how far the directory has come.
type lookahead struct {
	steps []heldStep
	bytes int
}

type heldStep struct {
	*step
	row rowKey
	was *entry // nil if that is not known
}

type rowKey struct{ table, key string }

// sighting is a state that a step gives or expects at an address.
type sighting struct {
	at      stepKey
	index   int
	fits    bool // the entry there is in that state
	movesIn bool // by a rename, which brings the row's entry along
}

func (l *lookahead) add(s *step, c *target.Change) {
	h := heldStep{step: s, row: rowKey{c.Table.Source.Name, c.Table.DescribeKey(c.Row())}}
	if c.Before != nil {
		h.was, _ = s.plan.entry(c.Before) // a row that gives no entry had none
	}
	l.steps, l.bytes = append(l.steps, h), l.bytes+h.was.size()+s.want.size()
}

func (l *lookahead) isFull() bool {
	return len(l.steps) >= lookaheadSteps || l.bytes >= lookaheadBytes
}

// dropRepeats keeps each step away from an address at which the directory shows a later one.
func (l *lookahead) dropRepeats(d *directory) error {
	present, err := l.findFreed(d)
	if err != nil {
		return err
	}
	reached, left := l.reached(present), l.steps[:0]
	for i, h := range l.steps {
		if h.from != nil && i < reached[h.plan.keyOf(*h.from)] {
			h.from = nil
		}
		if i < reached[h.stepKey()] {
			if h.from == nil {
				continue
			}
			h.at, h.from, h.want = *h.from, nil, nil
		}
		left = append(left, h)
	}
	l.steps = left
	return nil
}

// reached returns, for each address that a step frees, the index of the last step that its entry is known to have met.
// An entry that fits two rows is the earlier one's, so that nobody is handed another's password.
func (l *lookahead) reached(present map[stepKey]*goldap.Entry) map[stepKey]int {
	var (
		reached  = map[stepKey]int{}
		owners   = map[stepKey]rowKey{}
		hasEntry = map[rowKey]bool{}
		settled  = map[stepKey]bool{}
	)
	for _, s := range l.sightings(present) {
		row := l.steps[s.index].row
		switch owner, owned := owners[s.at]; {
		case settled[s.at]:
		case s.fits && (!owned || owner == row):
			reached[s.at], owners[s.at], hasEntry[row] = s.index, row, true
		case owned && owner != row && s.movesIn && hasEntry[row]: // that entry has yet to pass through
			settled[s.at] = true
		}
	}
	return reached
}

// sightings follows the addresses that steps free, and compares each state with the entry that is there now.
func (l *lookahead) sightings(present map[stepKey]*goldap.Entry) (sightings []sighting) {
	for i, h := range l.steps {
		var retired *entry
		if h.freed() != nil && h.was != nil && len(h.plan.retire) > 0 {
			retired = h.plan.retired(h.was)
		}
		for _, state := range []*entry{h.was, retired, h.want} {
			if state == nil {
				continue
			}
			if at := h.plan.keyOf(state.address); present[at] != nil {
				sightings = append(sightings, sighting{at, i, holdsAll(present[at], state.attributes), state == h.want && h.from != nil})
			}
		}
	}
	return sightings
}

func (l *lookahead) findFreed(d *directory) (map[stepKey]*goldap.Entry, error) {
	present := map[stepKey]*goldap.Entry{}
	for _, h := range l.steps {
		freed := h.freed()
		if freed == nil || h.plan.matchesByKey() || present[h.plan.keyOf(*freed)] != nil {
			continue
		}
		have, err := d.find(h.plan, *freed)
		if err != nil && !aboutRow(err) {
			return nil, err
		}
		present[h.plan.keyOf(*freed)] = have
	}
	return present, nil
}

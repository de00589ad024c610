package ldap

import (
	"hash/crc32"
	"slices"

	goldap "github.com/go-ldap/ldap/v3"
	"golang.org/x/sync/errgroup"
)

const (
	windowSteps = 10_000
	windowBytes = 4 << 20
	inFlight    = 16
	// A later change may mend a refused step, so this many are carried over to the next window.
	refusalsCarried = 1000
	removalsCarried = 50_000
)

// window holds the last state of each entry that has changed. Only that is
// written, so a replay does not walk an entry back through names that others now have.
type window struct {
	steps []*step
	index map[stepKey]*step
	bytes int // of the values added since the last write
	// carried counts the steps that were kept back from the last write.
	carried int
}

func (w *window) isFull() bool {
	return len(w.steps)-w.carried >= windowSteps || w.bytes >= windowBytes
}

func (w *window) carriesTooMuch() bool {
	return w.carried >= removalsCarried || w.bytes >= windowBytes/2
}

// takeRemovals must be followed by write, which mends the index.
func (w *window) takeRemovals() (removals []*step) {
	w.steps = slices.DeleteFunc(w.steps, func(s *step) bool {
		if s.removal {
			removals = append(removals, s)
		}
		return s.removal
	})
	return removals
}

func (w *window) carry(steps []*step) {
	for _, s := range steps {
		w.add(s)
	}
	w.carried = len(steps)
}

func (w *window) add(s *step) {
	key := s.stepKey()
	w.bytes += s.want.size()
	if earlier := w.index[key]; earlier != nil {
		*earlier = *s
		return
	}
	if w.index == nil {
		w.index = map[stepKey]*step{}
	}
	w.steps, w.index[key] = append(w.steps, s), s
}

func (w *window) forget(key stepKey) {
	if s := w.index[key]; s != nil {
		delete(w.index, key)
		w.steps = slices.DeleteFunc(w.steps, func(other *step) bool { return other == s })
	}
}

// write leaves in the window the steps that the directory refuses whatever the order.
func (w *window) write(d *directory) error {
	w.bytes, w.carried = 0, 0
	// Steps that want one name share a lane, so that the earlier gets it.
	var lanes [inFlight][]*step
	for _, s := range w.steps {
		lane := crc32.ChecksumIEEE([]byte(s.at.name.folded())) % inFlight
		lanes[lane] = append(lanes[lane], s)
	}
	var group errgroup.Group
	for _, lane := range lanes {
		group.Go(func() error { return run(d, lane) })
	}
	err := group.Wait()
	// One step may need another first: to free a name, add a parent or delete a child.
	for left := len(w.steps) + 1; err == nil && w.keepRefused() < left; {
		left = len(w.steps)
		if err = run(d, w.steps); err == nil && w.keepRefused() == left {
			err = w.breakCycles(d)
		}
	}
	return err
}

func run(d *directory, steps []*step) error {
	for _, s := range steps {
		if s.want == nil {
			s.refusal = d.remove(s.plan, s.at)
		} else {
			s.refusal = d.put(s.plan, s.want)
		}
		if s.refusal != nil && !aboutRow(s.refusal) {
			return s.refusal
		}
	}
	return nil
}

func (w *window) keepRefused() int {
	w.steps = slices.DeleteFunc(w.steps, func(s *step) bool { return s.refusal == nil })
	clear(w.index)
	for _, s := range w.steps {
		w.index[s.stepKey()] = s
	}
	return len(w.steps)
}

// breakCycles lets entries swap names, by moving one of each ring aside. If jrnsync stops meanwhile, match finds it again.
func (w *window) breakCycles(d *directory) error {
	holders := map[string]*step{}
	current := map[*step]name{}
	for _, s := range w.steps {
		if s.want == nil || !goldap.IsErrorWithCode(s.refusal, goldap.LDAPResultEntryAlreadyExists) {
			continue
		}
		if have, err := d.find(s.plan, s.at); err != nil {
			return err
		} else if have != nil {
			current[s], _ = parseName(have.DN)
			holders[current[s].folded()] = s
		}
	}
	for _, s := range w.steps {
		ring := ringOf(s, holders)
		if ring == nil {
			continue
		}
		aside := slices.Clone(current[s])
		aside[0] = []pair{{aside[0][0].attribute, aside[0][0].value + ".jrnsync"}}
		if err := d.rename(current[s], aside); aboutRow(err) {
			continue
		} else if err != nil {
			return err
		}
		delete(holders, current[s].folded())
		slices.Reverse(ring)
		if err := run(d, ring); err != nil {
			return err
		}
	}
	return nil
}

// ringOf returns s and the steps that each hold the name that the one before wants, if they lead back to s.
func ringOf(s *step, holders map[string]*step) []*step {
	for ring := []*step{s}; len(ring) <= len(holders); {
		switch next := holders[ring[len(ring)-1].at.name.folded()]; next {
		case nil:
			return nil
		case s:
			return ring
		default:
			ring = append(ring, next)
		}
	}
	return nil
}

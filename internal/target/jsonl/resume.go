package jsonl

import (
	"bytes"
	"io"

	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/statekey"
)

const (
	linePrefix = `{"state_key":"`
	blockSize  = 4096 // more than any prefix and key
)

// run is the last lines of a file that share a key. There can be several, as
// where an update became a delete and an insert, and a crash can fall between them.
type run struct {
	key   statekey.Key
	lines int
}

// holds reports whether the next line with that key is in the file already.
func (r *run) holds(key statekey.Key) bool {
	if r.lines == 0 || key.Compare(r.key) > 0 {
		return false
	}
	if key == r.key {
		r.lines--
	}
	return true
}

// resume returns the key to go on from, and the lines beyond it that the file already holds.
func (f *file) resume(start connector.Start) (statekey.Key, run, error) {
	end, err := f.wholeLines()
	if err != nil {
		return start.Key, run{}, err
	}
	firstKey := start.Key
	if start.Reason == connector.First { // any lines of this connector have outlived its saved key, and win over start_at
		start.Key = statekey.Key{}
	}
	if end, err = f.claim(start, end); err != nil || end <= f.owner.From {
		return firstKey, run{}, err
	}
	var last run
	for end > f.owner.From {
		if end, err = f.lineStart(end - 1); err != nil {
			return start.Key, run{}, err
		}
		key, err := f.keyAt(end)
		switch {
		case err != nil || key.Compare(start.Key) <= 0:
			return start.Key, last, err
		case last.lines > 0 && key != last.key:
			return key, last, nil
		}
		last = run{key, last.lines + 1}
	}
	return start.Key, last, nil
}

// claim records this connector as the owner, leaves the file whole and synced, and returns its size.
func (f *file) claim(start connector.Start, end int64) (int64, error) {
	mine := owner{Source: start.Source, Connector: start.Connector}
	if start.Reason != connector.Resumed {
		mine.From = end
	}
	saved, err := loadOwner(f.disk, f.Name(), mine)
	if err != nil {
		return 0, err
	}
	if saved.Connector != mine.Connector {
		return 0, fault.Config("%s is written by the connector %s", f.Name(), saved.Connector).
			Fix("Give each connector a file of its own. If that connector is gone, delete %s.", f.Name()+ownerSuffix)
	}
	if saved.Source != mine.Source && start.Reason != connector.Moved && end > 0 {
		return 0, fault.NeedsPerson("%s holds the changes of %s, not of %s, so adding to it could repeat or skip some", f.Name(), saved.Source, mine.Source).
			Fix("Put the old store or change table back; or move the file away; or say where to go on: `jrnsync key set %s first|eod|KEY|TIME --force`.", mine.Connector)
	}
	if end, err = f.beforeHoles(saved.From, end, start.Key); err != nil {
		return 0, err
	}
	if info, err := f.Stat(); err != nil {
		return 0, err
	} else if info.Size() > end {
		if err := f.cut(end); err != nil {
			return 0, err
		}
	}
	if err := f.disk.Sync(f.File); err != nil {
		return 0, err
	}
	switch {
	case start.Reason == connector.Moved || saved.Source != mine.Source:
		mine.From = end
	case saved.From <= end: // else the file was rotated
		mine.From = saved.From
	}
	if f.owner = mine; mine == saved {
		return end, nil
	}
	return end, mine.save(f.disk, f.Name())
}

// lineStart returns the offset after the last newline before end.
func (f *file) lineStart(end int64) (int64, error) {
	block := make([]byte, blockSize)
	for end > 0 {
		from := max(0, end-blockSize)
		if _, err := f.ReadAt(block[:end-from], from); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block[:end-from], '\n'); i >= 0 {
			return from + int64(i) + 1, nil
		}
		end = from
	}
	return 0, nil
}

func (f *file) blockAt(offset int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(f, offset, blockSize))
}

func (f *file) keyAt(offset int64) (statekey.Key, error) {
	line, err := f.blockAt(offset)
	if err != nil {
		return statekey.Key{}, err
	}
	rest, ok := bytes.CutPrefix(line, []byte(linePrefix))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	key, err := statekey.Parse(string(text))
	if !ok || err != nil {
		return key, f.foreign(offset)
	}
	return key, nil
}

func (f *file) foreign(offset int64) error {
	return fault.NeedsPerson("%s, byte %d: this line is not a change that jrnsync wrote", f.Name(), offset).
		Fix("Remove the line, move the file away, or name another file in target.")
}

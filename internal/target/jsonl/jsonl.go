// Package jsonl writes changes as JSON lines: to a file exactly once, or to a stream.
package jsonl

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/check"
	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/target"
	"github.com/jrnsync/jrnsync/statekey"
)

const flushAt = 256 << 10

// sink is where whole lines go.
type sink interface {
	write(lines []byte) error
	sync() error
	Close() error
}

type writer struct {
	path string // empty for stdout
	disk Disk
	log  *slog.Logger
	json target.JSON

	out     sink
	pending []byte
	written run // lines that an earlier run wrote, and that will come again
}

// New returns the target of a jsonl: URL.
func New(config target.Config) (target.Writer, error) { return NewOn(realDisk{}, config) }

// NewOn is New with another Disk.
func NewOn(disk Disk, config target.Config) (target.Writer, error) {
	if err := config.Decode(&struct{}{}); err != nil {
		return nil, err
	}
	switch _, path, _ := strings.Cut(config.Endpoint.URL, ":"); path {
	case "":
		return nil, fault.Config("the target jsonl: names no file").Fix("Write jsonl:changes.jsonl, or jsonl:- for standard output.")
	case "-":
		return &writer{}, nil
	default:
		return &writer{path: config.Endpoint.Path(), disk: disk, log: config.Log}, nil
	}
}

func (w *writer) Open(_ context.Context, start connector.Start, tables []*target.Table) (statekey.Key, error) {
	if err := w.json.Reset(tables); err != nil {
		return statekey.Key{}, err
	}
	w.pending, w.written = w.pending[:0], run{}
	if w.path == "" || isDevice(w.path) {
		out, err := openStream(w.path)
		if err != nil {
			return statekey.Key{}, w.explain(err)
		}
		w.out = out
		return start.Key, nil
	}
	out, err := openFile(w.disk, w.path)
	if err != nil {
		return statekey.Key{}, w.explain(err)
	}
	w.out = out
	_, err = os.Stat(w.path + ownerSuffix)
	usedBefore := err == nil
	key, written, err := out.resume(start)
	if w.written = written; err == nil && start.Reason == connector.First && usedBefore && written.lines == 0 {
		w.log.Warn("the file was written before, but no key is saved and no line shows one: start_at may repeat or skip changes", "file", w.path)
	}
	return key, w.explain(err)
}

func (w *writer) Apply(_ context.Context, changes []target.Change) (err error) {
	for i := range changes {
		change := &changes[i]
		if w.written.holds(change.Source.Key) {
			continue
		}
		if w.pending, err = w.json.Append(w.pending, change); err != nil {
			return err
		}
		if w.pending = append(w.pending, '\n'); len(w.pending) >= flushAt {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	err := w.out.write(w.pending)
	w.pending = w.pending[:0]
	return w.explain(err)
}

func (w *writer) Commit(context.Context, statekey.Key) error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.explain(w.out.sync())
}

func (w *writer) Close() error {
	if w.out == nil {
		return nil
	}
	out := w.out
	w.out = nil
	return out.Close()
}

func (w *writer) Check(_ context.Context, tables []*target.Table) []check.Finding {
	subject := "jsonl:" + w.path
	if w.path == "" {
		subject += "-"
	}
	if err := errors.Join(new(target.JSON).Reset(tables), w.explain(w.probe())); err != nil {
		return []check.Finding{target.FindingOf(subject, err)}
	}
	return []check.Finding{{Verdict: check.OK, Subject: subject, Text: "is ready for JSON lines"}}
}

// OwnKey implements [target.KeyKeeper].
func (w *writer) OwnKey(_ context.Context, start connector.Start) (statekey.Key, error) {
	key := start.Key
	err := w.look(func(f *file) (err error) {
		key, err = f.peek(start)
		return err
	})
	return key, w.explain(err)
}

// probe looks for what would stop Open, and writes nothing.
func (w *writer) probe() error {
	return w.look(func(f *file) error {
		_, err := f.wholeLines()
		return err
	})
}

// look calls read if there is a file to read back. It asks for the right to write, as Open does.
func (w *writer) look(read func(*file) error) error {
	if w.path == "" || isDevice(w.path) {
		return nil
	}
	f, err := os.OpenFile(w.path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	return read(&file{File: f})
}

func (w *writer) explain(err error) error {
	switch {
	case err == nil || !fault.Retryable(err):
		return err
	case errors.Is(err, fs.ErrPermission):
		return fault.Config("writing JSON lines: %w", err).Fix("Let this user write to the file and to %s.", filepath.Dir(w.path))
	default:
		return fault.Transient("writing JSON lines: %w", err).
			Fix("Nothing is lost. If the disk is full, free some space, and delivery goes on from the last whole line.")
	}
}

package jsonl

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"github.com/jrnsync/jrnsync/internal/fault"
)

// file is only ever appended to, but for a torn last line, so a reader that follows it sees each line once.
type file struct {
	*os.File
	disk     Disk
	owner    owner
	dirty    bool
	syncedTo int64 // meaningful while dirty
}

func openFile(disk Disk, path string) (*file, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fault.Config("%s is a folder", path).Fix("Name a file, as in jsonl:changes.jsonl.")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syncFolder(disk, path); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &file{File: f, disk: disk}, nil
}

func (f *file) write(lines []byte) error {
	if !f.dirty {
		if err := f.beginBatch(); err != nil {
			return err
		}
	}
	_, err := f.disk.Write(f.File, lines)
	return err
}

// beginBatch follows the name where the file was rotated, since lines written to a deleted file would be lost.
func (f *file) beginBatch() error {
	held, err := f.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(f.Name()); err != nil || !os.SameFile(held, named) {
		next, err := openFile(f.disk, f.Name())
		if err != nil {
			return err
		}
		_ = f.Close() // all of it is synced
		f.File = next.File
		return f.beginBatch()
	}
	if held.Size() < f.owner.From {
		f.owner.From = held.Size()
		if err := f.owner.save(f.disk, f.Name()); err != nil {
			return err
		}
	}
	f.dirty, f.syncedTo = true, held.Size()
	return nil
}

func (f *file) sync() error {
	if !f.dirty {
		return nil
	}
	f.dirty = false
	if err := f.disk.Sync(f.File); err != nil {
		// After a failed sync the lines can still be read back, yet may never reach the disk.
		return errors.Join(err, f.cut(f.syncedTo))
	}
	return nil
}

// cut goes by name, since Windows cannot truncate through a handle that appends.
func (f *file) cut(size int64) error { return os.Truncate(f.Name(), size) }

// syncFolder makes the name of a new file durable. Windows has no such call.
func syncFolder(disk Disk, path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(disk.Sync(folder), folder.Close())
}

package capture

import (
	"context"
	"sync"
	"time"

	"github.com/jrnsync/jrnsync/capture/journal"
	"github.com/jrnsync/jrnsync/internal/idle"
)

// feed reads the journal on a goroutine, so that the next batch is fetched while this one is stored.
type feed struct {
	reads chan read
	woken chan struct{}
	stop  func()
}

type read struct {
	batch journal.Batch
	err   error
}

func (e *engine) startFeed(ctx context.Context) (*feed, error) {
	reader := e.config.Reader
	e.filter, e.filterIsOutdated, e.drained = e.wanted(), false, false
	if paged, ok := reader.(interface{ ExpectRecords(length int) }); ok { // it sizes its requests by the longest
		for _, t := range e.tables {
			paged.ExpectRecords(t.Format.Length)
		}
	}
	err := reader.Open(ctx, e.position, e.filter)
	if err == nil {
		err = e.keep(ctx)
	}
	if err != nil {
		_ = reader.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	f := &feed{reads: make(chan read, 1), woken: make(chan struct{}, 1), stop: func() {
		cancel()
		running.Wait()
		_ = reader.Close()
	}}
	running.Go(func() { f.run(ctx, reader, e.config.Sleep) })
	return f, nil
}

func (f *feed) run(ctx context.Context, reader journal.Reader, sleep time.Duration) {
	for ctx.Err() == nil {
		batch, err := reader.Read(ctx)
		select {
		case f.reads <- read{batch, err}:
		case <-ctx.Done():
		}
		if err != nil {
			return
		}
		if batch.End {
			select {
			case <-idle.After(sleep):
			case <-f.woken:
			case <-ctx.Done():
			}
		}
	}
}

// wake cuts the present or next sleep short.
func (f *feed) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

// keep tells a Reader that protects receivers how far they are no longer needed.
func (e *engine) keep(ctx context.Context) error {
	if keeper, ok := e.config.Reader.(Keeper); ok && !e.position.IsZero() {
		return keeper.Keep(ctx, e.position)
	}
	return nil
}

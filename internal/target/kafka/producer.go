package kafka

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// No more than two windows wait for the broker's acknowledgement, whatever the size of a transaction.
const (
	windowBytes   = 4 << 20
	windowRecords = 20_000
)

// producer fills one window while the broker takes the other. It lasts from Open to Close.
type producer struct {
	client          *kgo.Client
	timeout         time.Duration
	failure         atomic.Pointer[error] // the first
	filling, filled *window
}

// window is memory that the client may point into until every record in it is settled.
type window struct {
	bytes     []byte // keys and values
	records   []kgo.Record
	unsettled atomic.Int64
	settled   chan struct{} // told whenever that count falls to 0
	settle    func(*kgo.Record, error)
}

func newProducer(client *kgo.Client, timeout time.Duration) *producer {
	p := &producer{client: client, timeout: timeout}
	p.filling, p.filled = p.newWindow(), p.newWindow()
	return p
}

func (p *producer) newWindow() *window {
	w := &window{settled: make(chan struct{}, 1)}
	w.settle = func(r *kgo.Record, err error) {
		if err != nil {
			p.failure.CompareAndSwap(nil, new(fmt.Errorf("topic %s: %w", r.Topic, err)))
		}
		if w.unsettled.Add(-1) == 0 {
			select {
			case w.settled <- struct{}{}:
			default:
			}
		}
	}
	return w
}

func (p *producer) send(record kgo.Record) {
	w := p.filling
	if len(w.records) == cap(w.records) { // the client points into the old array, which must stay as it is
		w.records = make([]kgo.Record, len(w.records), 2*len(w.records)+16)
	}
	w.records = append(w.records, record)
	w.unsettled.Add(1)
	p.client.Produce(context.Background(), &w.records[len(w.records)-1], w.settle)
}

// makeRoom readies the window for another change. One that is to go alone waits for all before it.
func (p *producer) makeRoom(ctx context.Context, alone bool) error {
	switch {
	case alone || p.failure.Load() != nil:
		return p.flush(ctx)
	case len(p.filling.bytes) < windowBytes && len(p.filling.records) < windowRecords:
		return nil
	}
	p.filling, p.filled = p.filled, p.filling
	return p.await(ctx, p.filling.empty)
}

// flush returns once the broker has acknowledged every record.
func (p *producer) flush(ctx context.Context) error {
	return p.await(ctx, func(ctx context.Context) error {
		if err := p.client.Flush(ctx); err != nil {
			return err
		}
		return p.filling.empty(ctx)
	})
}

func (p *producer) await(ctx context.Context, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	err := wait(ctx)
	if failure := p.failure.Load(); failure != nil {
		return *failure
	} else if err != nil {
		return fmt.Errorf("waiting for the broker's acknowledgement: %w", err)
	}
	return nil
}

func (w *window) empty(ctx context.Context) error {
	for w.unsettled.Load() > 0 {
		select {
		case <-w.settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w.bytes, w.records = w.bytes[:0], w.records[:0]
	return nil
}

package store

import (
	"context"
	"database/sql/driver"
	"slices"
	"strings"
	"sync"

	"github.com/jmoiron/sqlx"
)

// Rows are handed to the goroutine in bundles of about this many values or bytes.
const (
	bundleValues = 16 << 10
	bundleBytes  = 1 << 20
)

// buffer collects rows for one list of columns.
type buffer struct {
	into   string // the table and its columns
	width  int
	steady columnSet // those in which neighbouring rows often agree
	values []driver.Value
}

// columnSet has a bit for each of the first 64 columns.
type columnSet uint64

func (s columnSet) has(column int) bool { return s>>column&1 == 1 }

func newBuffer(table string, columns []string, steady ...string) *buffer {
	b := &buffer{into: table + " (" + strings.Join(columns, ", ") + ")", width: len(columns)}
	for _, column := range steady {
		b.steady |= 1 << slices.Index(columns, column)
	}
	return b
}

func (b *buffer) add(v driver.Value) { b.values = append(b.values, v) }

// loader is a database's fastest way to insert rows. It takes the driver's own
// connection, always the same one, since database/sql would copy and check each value again.
type loader interface {
	load(ctx context.Context, conn any, b *buffer) error
	close()
}

// inserter loads bundles on a goroutine, so that one core decodes while another writes.
type inserter struct {
	conn    *sqlx.Conn
	loader  loader
	running sync.WaitGroup
	bundle  []buffer
	lent    []*buffer // those that were given the room of the bundle before
	err     error
}

// start begins to insert what the buffers hold, and empties them. The bundle before must have been waited for.
func (in *inserter) start(ctx context.Context, filled []*buffer) {
	for _, b := range in.lent {
		if len(b.values) == 0 { // or each table that was ever busy would keep a bundle's memory
			b.values = nil
		}
	}
	done := in.bundle
	in.lent = in.lent[:0]
	in.bundle = make([]buffer, len(filled))
	for i, b := range filled {
		in.bundle[i], b.values = *b, nil
		if i < len(done) && done[i].into == b.into { // it is busy, and so will need the room again
			b.values, in.lent = done[i].values[:0], append(in.lent, b)
		}
	}
	in.running.Go(func() {
		in.err = in.conn.Raw(func(conn any) (err error) {
			for i := 0; i < len(in.bundle) && err == nil; i++ {
				err = in.loader.load(ctx, conn, &in.bundle[i])
			}
			return err
		})
	})
}

func (in *inserter) wait() error {
	in.running.Wait()
	return in.err
}

func (in *inserter) close() {
	in.running.Wait()
	_ = in.conn.Raw(func(any) error {
		in.loader.close()
		return nil
	})
}

package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/jrnsync/jrnsync/internal/idle"
)

// PostgreSQL ends the sessions of a process that has been silent for lease,
// which frees the locks of one that is frozen or cut off.
const (
	lease     = 8 * time.Second
	keepAlive = lease / 4
)

// leased is the session that holds an advisory lock.
type leased struct {
	conn *sqlx.Conn

	mu   sync.Mutex
	err  error
	lost chan struct{}
}

// keepLease keeps a session alive until its Lock is released.
func keepLease(ctx context.Context, conn *sqlx.Conn) *Lock {
	l := &leased{conn: conn, lost: make(chan struct{})}
	released := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for l.renew(ctx) == nil {
			select {
			case <-released:
				return
			case <-idle.After(keepAlive):
			}
		}
	})
	return &Lock{
		lost: l.lost,
		// No earlier answer will do: a restart of the server frees the lock at once, and the pool reconnects unnoticed.
		check: func() error { return l.renew(ctx) },
		release: sync.OnceValue(func() error {
			close(released)
			renewing.Wait()
			l.end(ctx)
			return nil
		}),
	}
}

func (l *leased) renew(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		limit, cancel := context.WithTimeout(ctx, lease)
		defer cancel()
		if err := l.conn.PingContext(limit); err != nil {
			l.err = fmt.Errorf("%w: %w", errLockLost, err)
			close(l.lost)
		}
	}
	return l.err
}

// end unlocks first, since closing frees the lock only some time after it returns.
func (l *leased) end(ctx context.Context) {
	limit, cancel := context.WithTimeout(ctx, keepAlive)
	defer cancel()
	_, _ = l.conn.ExecContext(limit, "SELECT pg_advisory_unlock_all()")
	discard(l.conn)
}

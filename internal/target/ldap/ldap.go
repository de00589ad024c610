// Package ldap keeps the entries of a directory in step with the rows of tables.
package ldap

import (
	"context"
	"net/url"
	"time"

	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/target"
	"github.com/jrnsync/jrnsync/statekey"
)

type options struct {
	StartTLS *bool         `yaml:"start_tls"`
	Adopt    bool          `yaml:"adopt"`
	Timeout  time.Duration `yaml:"timeout"`
}

type writer struct {
	target.Config
	url     *url.URL
	options options

	directory *directory
	plans     map[*target.Table]*plan
	lookahead lookahead
	window    window
}

// New returns the target of an ldap:// or ldaps:// URL.
func New(config target.Config) (target.Writer, error) {
	w := &writer{Config: config, options: options{Timeout: 30 * time.Second}}
	err := config.Decode(&w.options)
	if err != nil {
		return nil, err
	}
	if w.url, err = config.Endpoint.Parse(); err != nil {
		return nil, err
	}
	switch password, _ := w.url.User.Password(); {
	case w.url.Hostname() == "":
		return nil, fault.Config("the %s URL names no host", w.url.Scheme).Fix("Write it as ldaps://ldap.example.com.")
	case (w.url.User.Username() == "") != (password == ""): // a server takes an empty password as an anonymous bind
		return nil, fault.Config("%s needs both user and password", config.Endpoint).Fix("Set both, or neither and a client certificate.")
	}
	return w, target.CheckTimeout(w.options.Timeout)
}

func (w *writer) Open(ctx context.Context, start connector.Start, tables []*target.Table) (_ statekey.Key, err error) {
	w.plans = map[*target.Table]*plan{}
	for _, table := range tables {
		if w.plans[table], err = newPlan(table); err != nil {
			return start.Key, err
		}
	}
	if w.directory, err = w.connect(ctx); err != nil {
		return start.Key, err
	}
	defer w.directory.watch(ctx)()
	for _, p := range w.plans {
		if err := w.directory.checkBase(p); err != nil {
			return start.Key, w.explain(err)
		}
	}
	return start.Key, nil
}

func (w *writer) Apply(ctx context.Context, changes []target.Change) error {
	for i := range changes {
		change := &changes[i]
		p, err := w.plan(ctx, change.Table)
		if err != nil {
			return err
		}
		if change.Op == connector.Clear {
			w.ClearNotApplied(change, "no entry was removed from the directory", "jrnsync verify")
		} else if err := w.take(ctx, p, change); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) plan(ctx context.Context, table *target.Table) (*plan, error) {
	if p, ok := w.plans[table]; ok {
		return p, nil
	}
	p, err := newPlan(table)
	if err != nil {
		return nil, err
	}
	w.plans[table] = p
	return p, w.with(ctx, func(d *directory) error { return d.checkBase(p) })
}

// with connects again first if the server has hung up, as many do on an idle client.
func (w *writer) with(ctx context.Context, do func(*directory) error) error {
	if w.directory.conn.IsClosing() {
		again, err := w.connect(ctx)
		if err != nil {
			return err
		}
		w.directory = again
	}
	defer w.directory.watch(ctx)()
	return w.explain(do(w.directory))
}

// Condenses implements [target.Condenser].
func (*writer) Condenses() {}

func (w *writer) Commit(ctx context.Context, _ statekey.Key) error {
	if err := w.release(ctx); err != nil {
		return err
	}
	return w.flush(ctx, 0)
}

func (w *writer) Close() error {
	if w.directory != nil {
		w.directory.close()
	}
	w.directory, w.lookahead, w.window = nil, lookahead{}, window{}
	return nil
}

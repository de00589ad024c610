package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/jrnsync/jrnsync/internal/config"
	"github.com/jrnsync/jrnsync/internal/endpoint"
	"github.com/jrnsync/jrnsync/internal/store"
)

// openScratch returns a Service on a throwaway store, which is empty or a copy of one on SQLite.
func openScratch(ctx context.Context, cfg *config.Config, options Options, original *store.Store) (*Service, error) {
	dir, err := os.MkdirTemp("", "jrnsync")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "store.db")
	if original != nil {
		// SQLite counts this as a write, though it only reads the original.
		_, err = original.DB().ExecContext(ctx, "PRAGMA query_only = 0; VACUUM INTO ?", path)
	}
	var scratch *store.Store
	if err == nil {
		scratch, err = store.Open(ctx, endpoint.Endpoint{URL: "sqlite:" + path})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	s := newService(cfg, scratch, options)
	s.scratchDir = dir
	return s, nil
}

// openForDryRun lets exports be captured into a scratch copy of the store. Where
// that cannot be, it takes capture out of the plan: reading a live journal has
// effects on the IBM i, and a PostgreSQL store cannot be copied.
func openForDryRun(ctx context.Context, cfg *config.Config, options Options, plan *Plan) (*Service, error) {
	options.Access = ReadOnlyOrEmpty
	s, err := Open(ctx, cfg, options)
	switch {
	case err != nil || !plan.runs(store.Capture):
	case cfg.Source.Live() || s.scratchDir == "" && cfg.Store.Endpoint().Scheme() != "sqlite":
		options.Log.Info("this dry run counts only what is captured already")
		plan.Only = slices.DeleteFunc(plan.Only, func(name string) bool { return name == store.Capture })
	case s.scratchDir == "":
		defer s.Close()
		return openScratch(ctx, cfg, s.Options, s.Store)
	}
	return s, err
}

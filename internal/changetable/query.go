package changetable

import (
	"context"
	"database/sql"
	"errors"
)

func execCount(ctx context.Context, tx *sql.Tx, statement string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

var errEnough = errors.New("no more rows are wanted")

// each scans the rows of a query into dest and calls visit, until that returns errEnough.
func each(ctx context.Context, q querier, query string, args, dest []any, visit func() error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err = rows.Scan(dest...); err == nil {
			err = visit()
		}
		if errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// first scans a query's first row, if it has one.
func first(ctx context.Context, q querier, query string, args []any, dest ...any) (found bool, err error) {
	err = each(ctx, q, query, args, dest, func() error {
		found = true
		return errEnough
	})
	return found, err
}

func listNames(ctx context.Context, db *sql.DB, query string, args ...any) (names []string, err error) {
	var name string
	err = each(ctx, db, query, args, []any{&name}, func() error {
		names = append(names, name)
		return nil
	})
	return names, err
}

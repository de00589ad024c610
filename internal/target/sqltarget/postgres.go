package sqltarget

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jrnsync/jrnsync/cell"
)

// postgres writes in bulk by sending each column as one array. Unlike COPY,
// that needs no temporary table, and a client that freezes part-way is still
// idle in the server's eyes, so the idle limit frees its locks.
type postgres struct{}

func (postgres) traits() traits {
	return traits{nameLimit: 63, limitsIdling: true, transactionalDDL: true, noNUL: true}
}

func (postgres) settings(idleLimit time.Duration) []string {
	return []string{
		"SET client_encoding = 'UTF8'", "SET DateStyle = 'ISO'", "SET extra_float_digits = 1",
		fmt.Sprintf("SET idle_in_transaction_session_timeout = %d", idleLimit.Milliseconds()),
	}
}

func (postgres) quote(name string) string { return doubleQuote(name) }

func (d postgres) columnType(t cell.Type, use usage) string {
	switch t.Kind {
	case cell.Integer:
		return integerType(t)
	case cell.Decimal, cell.DecFloat:
		if t.Kind == cell.DecFloat || t.Length == 0 {
			return "NUMERIC"
		}
		return decimalType("NUMERIC", t)
	case cell.Float:
		if t.Length == 4 {
			return "REAL"
		}
		return "DOUBLE PRECISION"
	case cell.Binary:
		return "BYTEA"
	case cell.Boolean, cell.Date, cell.Time:
		return strings.ToUpper(string(t.Kind))
	case cell.Timestamp:
		if t.Scale > 6 {
			return d.columnType(asText(t), use)
		}
		return sized("TIMESTAMP", t.Scale)
	}
	text := "TEXT"
	if t.Length > 0 {
		text = sized("VARCHAR", t.Length)
	}
	if use == inKey {
		return text + ` COLLATE "C"`
	}
	return text
}

func (d postgres) retype(table string, f field, to string) string {
	return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s", table, d.quote(f.name), to)
}

func (postgres) marker(n int, _ *column) string { return "$" + strconv.Itoa(n) }

func (postgres) argument(c *column, v cell.Value) any {
	switch {
	case v.IsNull():
		return nil
	case v.Kind() == cell.Binary && c.holds.Kind == cell.Binary:
		return `\x` + v.String()
	case c.holds.Kind == cell.Binary:
		return strings.ReplaceAll(v.String(), `\`, `\\`)
	default:
		return v.String()
	}
}

func (postgres) selection(c *column) string {
	if c.holds.Kind == cell.Binary {
		return c.quoted
	}
	return c.quoted + "::text"
}

func (d postgres) upsert(ctx context.Context, s *session, p *plan, rows [][]cell.Value) error {
	var st statement
	query := p.insertion() + " " + d.unnest(&st, p.columns, rows) + p.onConflict()
	_, err := s.exec(ctx, query, st.args)
	return err
}

func (d postgres) remove(ctx context.Context, s *session, p *plan, rows [][]cell.Value) error {
	st := statement{dialect: d}
	query := st.removal(p) + " WHERE (" + quotedNames(p.key) + ") IN (" + d.unnest(&st, p.key, rows) + ")"
	_, err := s.exec(ctx, query, st.args)
	return err
}

// unnest returns a query that gives those columns of the rows. It casts to
// types with no length, since a cast to varchar(n) would cut the text in silence.
func (d postgres) unnest(st *statement, columns []*column, rows [][]cell.Value) string {
	arrays, separator := make([][]byte, len(columns)), byte('{')
	for _, row := range rows {
		for i, c := range columns {
			arrays[i] = d.appendElement(append(arrays[i], separator), c, row[c.index])
		}
		separator = ','
	}
	selected := make([]string, len(columns))
	for i, c := range columns {
		st.args = append(st.args, string(append(arrays[i], '}')))
		selected[i] = "unnest(" + d.marker(len(st.args), c) + "::" + c.cast + "[])"
	}
	return "SELECT " + strings.Join(selected, ", ")
}

func (d postgres) appendElement(dst []byte, c *column, v cell.Value) []byte {
	if v.IsNull() {
		return append(dst, "NULL"...)
	}
	if _, _, number := v.Scaled(); number {
		return v.Append(dst)
	}
	text := v.String()
	if c.holds.Kind == cell.Binary {
		text, _ = d.argument(c, v).(string)
	}
	dst = append(dst, '"')
	plain := 0
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			dst, plain = append(append(dst, text[plain:i]...), '\\'), i
		}
	}
	return append(append(dst, text[plain:]...), '"')
}

const (
	postgresTable = `SELECT coalesce(t.oid, 0), coalesce(t.nspname, n.nspname, $1), coalesce(t.relname, $2), $1 <> '' AND n.nspname IS NULL
		FROM (SELECT) one
		LEFT JOIN (SELECT nspname::text FROM pg_namespace WHERE lower(nspname) = lower($1::text) ORDER BY nspname <> $1 LIMIT 1) n ON true
		LEFT JOIN LATERAL (SELECT c.oid::bigint, s.nspname::text, c.relname::text FROM pg_class c JOIN pg_namespace s ON s.oid = c.relnamespace
			WHERE lower(c.relname) = lower($2::text) AND c.relkind IN ('r', 'p', 'v', 'f')
			AND (s.nspname = n.nspname OR $1 = '' AND s.nspname = ANY (current_schemas(false)))
			ORDER BY c.relname <> $2, array_position(current_schemas(false), s.nspname) LIMIT 1) t ON true`
	postgresColumns = `SELECT a.attname, format_type(coalesce(nullif(t.typbasetype, 0), t.oid), greatest(a.atttypmod, t.typtypmod)),
		format_type(a.atttypid, -1), a.attnotnull, a.atthasdef OR a.attidentity <> '',
		t.typname = 'citext' OR EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic)
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = $1::bigint AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`
	postgresUniques = `SELECT i.indexrelid::text,
		CASE WHEN i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL THEN coalesce(a.attname, '') ELSE '' END
		FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) n
		LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n]
		WHERE i.indrelid = $1::bigint AND (i.indisunique OR i.indisexclusion) ORDER BY 1`
	postgresLinks = `SELECT EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND $1::bigint IN (conrelid, confrelid)),
		EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid = $1 AND confdeltype NOT IN ('a', 'r')),
		EXISTS (SELECT FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal)`
)

func (postgres) describe(ctx context.Context, q querier, name tableName) (*shape, error) {
	var (
		s   shape
		oid int64
	)
	err := each(ctx, q, postgresTable, []any{name.schema, name.name}, []any{&oid, &s.name.schema, &s.name.name, &s.schemaMissing}, func() {})
	if err != nil || oid == 0 {
		return &s, err
	}
	f := field{fallback: "DEFAULT"}
	err = each(ctx, q, postgresColumns, []any{oid}, []any{&f.name, &f.declared, &f.cast, &f.notNull, &f.hasDefault, &f.caseless}, func() {
		f.holds = parseType(f.declared)
		s.fields = append(s.fields, f)
	})
	return &s, errors.Join(err, s.readUniques(ctx, q, postgresUniques, oid), s.readLinks(ctx, q, postgresLinks, oid))
}

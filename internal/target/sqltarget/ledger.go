package sqltarget

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jrnsync/jrnsync/cell"
	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/statekey"
)

// The two tables that jrnsync keeps in a target.
const (
	keysTable   = "jrnsync_keys"   // how far each connector of each source has come
	claimsTable = "jrnsync_tables" // which source fills each table
)

// ledger is one connector's view of those tables.
type ledger struct {
	session      *session
	start        connector.Start
	keys, claims string // quoted
	// version rises with every Open and Commit. Only the writer that knows the latest can commit.
	version int64
	claimed map[string]claim
}

type claim struct {
	source, connector string
	created           bool // by jrnsync
}

func ownLayouts(t traits) (keys, claims *layout) {
	text := func(name string, length int) cell.Column {
		return cell.Column{Name: t.fold(name), Type: cell.Type{Kind: cell.Text, Length: length}}
	}
	number := func(name string) cell.Column {
		return cell.Column{Name: t.fold(name), Type: cell.Type{Kind: cell.Integer, Length: 8}}
	}
	source, name := text("source_id", 300), text("connector", 128)
	keys = &layout{name: tableName{name: t.fold(keysTable)}, key: []int{0, 1},
		columns: []cell.Column{source, name, text("state_key", 600), number("key_version")}}
	claims = &layout{name: tableName{name: t.fold(claimsTable)}, key: []int{0},
		columns: []cell.Column{text("table_name", 300), source, name, number("created")}}
	return keys, claims
}

func openLedger(ctx context.Context, s *session, start connector.Start) (*ledger, error) {
	l := &ledger{session: s, start: start, claimed: map[string]claim{}}
	keys, claims := ownLayouts(s.dialect.traits())
	for quoted, wanted := range map[*string]*layout{&l.keys: keys, &l.claims: claims} {
		shape, err := s.describe(ctx, wanted.name)
		if err == nil {
			shape, err = s.provide(ctx, wanted, shape)
		}
		if err != nil {
			return nil, err
		}
		*quoted = qualified(s.dialect, shape.name)
	}
	var (
		table string
		c     claim
	)
	query := "SELECT table_name, source_id, connector, created FROM " + l.claims
	return l, each(ctx, s.conn, query, nil, []any{&table, &c.source, &c.connector, &c.created}, func() { l.claimed[table] = c })
}

// sql puts a table's name in place of TABLE, and the dialect's markers in place of each ?.
func (l *ledger) sql(table, query string) string {
	parts := strings.Split(query, "?")
	for i := range len(parts) - 1 {
		parts[i] += l.session.dialect.marker(i+1, &column{})
	}
	return strings.Replace(strings.Join(parts, ""), "TABLE", table, 1)
}

const ownRow = " WHERE source_id = ? AND connector = ?"

func (l *ledger) read(ctx context.Context) (key statekey.Key, found bool, err error) {
	var text sql.NullString
	err = each(ctx, l.session.current(), l.sql(l.keys, "SELECT state_key, key_version FROM TABLE"+ownRow),
		[]any{l.start.Source, l.start.Connector}, []any{&text, &l.version}, func() { found = true })
	if err == nil && key.UnmarshalText([]byte(text.String)) != nil && l.start.Reason != connector.Moved {
		err = fault.NeedsPerson("%s holds %q for connector %s, which is not a state key", keysTable, text.String, l.start.Connector).
			Fix("Say where to go on from with: jrnsync key set %s KEY", l.start.Connector)
	}
	return key, found, err
}

// checkKey fails if the target once had a key and has none now, since it may have lost rows too.
func (l *ledger) checkKey(ctx context.Context) error {
	_, found, err := l.read(ctx)
	if err != nil || found {
		return err
	}
	return l.lostKey()
}

// lostKey says what is wrong, if anything, with a target that has no key for this connector.
func (l *ledger) lostKey() error {
	if l.start.Reason != connector.Resumed || l.start.Key.IsZero() {
		return nil
	}
	return fault.NeedsPerson("it has lost its state key: %s has no row for connector %s, which has delivered up to %s", keysTable, l.start.Connector, l.start.Key).
		Fix("Check that this is the right database. If it is new or was emptied, fill it again with `jrnsync key reset %[1]s`, and then "+
			"`jrnsync refresh --all --for %[1]s` for older rows. If its rows are whole, run `jrnsync key set %[1]s %[2]s`.", l.start.Connector, l.start.Key)
}

// takeKey shuts out any earlier writer, and returns the key to go on from.
// It writes before it reads, so as to wait for a commit that is under way.
func (l *ledger) takeKey(ctx context.Context) (statekey.Key, error) {
	s, key := l.session, l.start.Key
	if err := s.begin(ctx); err != nil {
		return key, err
	}
	found, err := s.exec(ctx, l.sql(l.keys, "UPDATE TABLE SET key_version = key_version + 1"+ownRow), []any{l.start.Source, l.start.Connector})
	if err == nil && found == 0 {
		_, err = s.exec(ctx, l.sql(l.keys, "INSERT INTO TABLE (source_id, connector, state_key, key_version) VALUES (?, ?, ?, 0)"),
			[]any{l.start.Source, l.start.Connector, key.String()})
	}
	if err != nil {
		return key, err
	}
	own, _, err := l.read(ctx)
	if err != nil {
		return key, err
	}
	if l.start.Reason != connector.Moved {
		key = own
	}
	if err := l.saveKey(ctx, key); err != nil {
		return key, err
	}
	return key, s.commit(ctx)
}

// saveKey is a compare-and-swap inside the open transaction.
func (l *ledger) saveKey(ctx context.Context, key statekey.Key) error {
	query := l.sql(l.keys, "UPDATE TABLE SET state_key = ?, key_version = key_version + 1"+ownRow+" AND key_version = ?")
	found, err := l.session.exec(ctx, query, []any{key.String(), l.start.Source, l.start.Connector, l.version})
	if err != nil {
		return fmt.Errorf("save the state key: %w", err)
	}
	if found != 1 {
		return fault.Transient("the state key of connector %s was changed by another process, so this batch was not written", l.start.Connector).
			Fix("That is expected after a standby has taken over, after jrnsync key, and after the target was restored.")
	}
	l.version++
	return nil
}

// checkClaim fails if another source's key covers the table, unless a person has just set this one's key.
func (l *ledger) checkClaim(s *shape) error {
	other, claimed := l.claimed[s.name.id()]
	if !claimed || !s.exists() || other.source == l.start.Source || l.start.Reason == connector.Moved {
		return nil
	}
	return fault.NeedsPerson("%s is filled by connector %s of another source (%s), whose keys mean nothing to this one", s.name, other.connector, other.source).
		Fix("If both are in use, give each its own tables with to. If that store is gone, drop the table, or keep its rows by running in the target:\n  "+
			"DELETE FROM %s WHERE source_id = '%s';", l.claims, strings.ReplaceAll(other.source, "'", "''"))
}

// claim records that this source fills the table, and reports whether jrnsync created it, now or before.
func (l *ledger) claim(ctx context.Context, name tableName, created bool) (bool, error) {
	old, claimed := l.claimed[name.id()]
	next := claim{source: l.start.Source, connector: l.start.Connector, created: created || old.created}
	if claimed && old == next {
		return next.created, nil
	}
	query := "INSERT INTO TABLE (source_id, connector, created, table_name) VALUES (?, ?, ?, ?)"
	if claimed {
		query = "UPDATE TABLE SET source_id = ?, connector = ?, created = ? WHERE table_name = ?"
	}
	flag := 0
	if next.created {
		flag = 1
	}
	l.claimed[name.id()] = next
	_, err := l.session.forDDL().ExecContext(ctx, l.sql(l.claims, query), next.source, next.connector, flag, name.id())
	return next.created, err
}

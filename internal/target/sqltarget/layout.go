package sqltarget

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/jrnsync/jrnsync/cell"
	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/target"
)

// wideText is how many characters of text make a table wide.
const wideText = 1500

// layout is the table that the map asks for.
type layout struct {
	name    tableName
	columns []cell.Column // the mapped ones, then any that only on_delete sets
	key     []int
	marks   map[int]cell.Value // what on_delete sets, by column
}

func layoutOf(table *target.Table, t traits) (*layout, error) {
	rule := table.Rule
	if err := table.CheckNoDirectory(); err != nil {
		return nil, err
	}
	l := &layout{name: nameOf(table, t), key: table.Key, marks: map[int]cell.Value{}}
	for _, c := range table.Columns {
		if !c.Renamed {
			c.Name = t.fold(c.Name)
		}
		l.columns = append(l.columns, cell.Column{Name: c.Name, Type: c.Type, Nullable: c.Nullable})
	}
	for _, name := range slices.Sorted(maps.Keys(rule.OnDelete.Set)) {
		value, at := rule.OnDelete.Set[name], cell.Find(l.columns, name)
		if slices.Contains(l.key, at) {
			return nil, fault.Config("map %s: on_delete sets %s, which is part of the key", rule.Source, name).Fix("Set another column.")
		}
		if at < 0 {
			at, l.columns = len(l.columns), append(l.columns, cell.Column{Name: name, Type: typeOf(value)})
		}
		l.marks[at] = value
	}
	return l, l.checkNames(table, t)
}

func nameOf(table *target.Table, t traits) tableName {
	if table.To == "" {
		_, name := table.Names()
		return tableName{name: t.fold(name)}
	}
	if schema, name, ok := strings.Cut(table.To, "."); ok && !t.noSchemas {
		return tableName{schema, name}
	}
	return tableName{name: table.To}
}

// fold spells a name so that users need not quote it. Only A to Z change, as in the databases themselves.
func (t traits) fold(name string) string {
	from, to := 'A', 'a'
	if t.upperCase {
		from, to = to, from
	}
	return strings.Map(func(r rune) rune {
		if from <= r && r < from+26 {
			return r - from + to
		}
		return r
	}, name)
}

func typeOf(v cell.Value) cell.Type {
	if _, scale, ok := v.Scaled(); ok && v.Kind() == cell.Decimal {
		return cell.Type{Kind: cell.Decimal, Length: 18, Scale: scale}
	}
	return cell.Type{Kind: cmp.Or(v.Kind(), cell.Text)}
}

func (l *layout) checkNames(table *target.Table, t traits) error {
	source := table.Source.Name
	tooLong := func(name string) bool { return t.nameLimit > 0 && len(name) > t.nameLimit }
	switch id := l.name.id(); {
	case id == keysTable || id == claimsTable:
		return fault.Config("%s would go to %s, where jrnsync keeps its own records", source, l.name).Fix("Give it another name with to.")
	case l.name.name == "" || tooLong(l.name.name) || tooLong(l.name.schema):
		return fault.Config("%s would go to %q, which is not a name that the target allows", source, l.name).
			Fix("Give it a name of 1 to %d bytes with to.", cmp.Or(t.nameLimit, 128))
	}
	seen := map[string]bool{}
	for _, c := range l.columns {
		if tooLong(c.Name) {
			return fault.Config("%s: the column name %s is longer than the target's %d bytes", source, c.Name, t.nameLimit).
				Fix("Shorten it with rename.")
		}
		folded := strings.ToLower(c.Name)
		if seen[folded] {
			return fault.Config("%s: two columns would both be named %s in %s", source, c.Name, l.name).
				Fix("Give one of them another name with rename.")
		}
		seen[folded] = true
	}
	return nil
}

func (l *layout) usage(column int) usage {
	if slices.Contains(l.key, column) {
		return inKey
	}
	width := 0
	for _, c := range l.columns {
		if c.Type.Kind == cell.Text || c.Type.Kind == cell.Binary {
			width += c.Type.Length
		}
	}
	if width > wideText {
		return inWideTable
	}
	return plain
}

// statements returns the DDL that gives the database this table. Only key
// columns are NOT NULL, since any number may be blank and any column may be dropped at the source.
func (l *layout) statements(d dialect, s *shape) []string {
	if !s.exists() {
		return l.create(d, s)
	}
	var add []string
	for i, c := range l.columns {
		if _, found := s.find(c.Name); !found {
			add = append(add, "ALTER TABLE "+qualified(d, s.name)+" ADD "+l.definition(d, i))
		}
	}
	return add
}

func (l *layout) definition(d dialect, i int) string {
	return d.quote(l.columns[i].Name) + " " + d.columnType(l.columns[i].Type, l.usage(i))
}

func (l *layout) create(d dialect, s *shape) []string {
	var parts, key []string
	for i := range l.columns {
		parts = append(parts, l.definition(d, i))
	}
	constraint := "PRIMARY KEY"
	for _, k := range l.key {
		key = append(key, d.quote(l.columns[k].Name))
		if l.columns[k].Nullable {
			constraint = "UNIQUE"
		} else {
			parts[k] += " NOT NULL"
		}
	}
	parts = append(parts, constraint+" ("+strings.Join(key, ", ")+")")
	create := "CREATE TABLE " + qualified(d, s.name) + " (" + strings.Join(parts, ", ") + ")" + d.traits().tableOptions
	if s.schemaMissing {
		return []string{"CREATE SCHEMA " + d.quote(s.name.schema), create}
	}
	return []string{create}
}

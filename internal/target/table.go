package target

import (
	"maps"
	"slices"
	"strings"

	"github.com/jrnsync/jrnsync/cell"
	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/fault"
)

// The columns that are added where the key needs them.
const (
	MemberColumn = "jrn_member"
	RRNColumn    = "jrn_rrn"
)

// Names returns the two parts of the source's name. A change table may have no library.
func (t *Table) Names() (library, table string) {
	if library, table, ok := strings.Cut(t.Source.Name, "/"); ok {
		return library, table
	}
	return "", t.Source.Name
}

// DescribeKey names a row in a message, as in PMPART="A-1".
func (t *Table) DescribeKey(row []cell.Value) string {
	parts := make([]string, len(t.Key))
	for i, k := range t.Key {
		parts[i] = t.Columns[k].Name + "=" + string(row[k].AppendJSON(nil))
	}
	return strings.Join(parts, ", ")
}

// CheckFeed refuses the settings that mean nothing to a target that passes changes on and holds no rows.
func (t *Table) CheckFeed() error {
	if len(t.Rule.OnDelete.Set) > 0 {
		return fault.Config("map %s: on_delete cannot set values in a target that holds no rows", t.Rule.Source).
			Fix("Use on_delete: ignore, or leave it out and let the reader mark deleted rows.")
	}
	return t.CheckNoDirectory()
}

// CheckNoDirectory refuses the settings that only a directory takes.
func (t *Table) CheckNoDirectory() error {
	if r := t.Rule; len(r.Match)+len(r.ObjectClasses)+len(r.Attributes) > 0 {
		return fault.Config("map %s: match, object_classes and attributes are for a directory", r.Source).
			Fix("Remove them, or use an ldap:// target.")
	}
	return nil
}

// newTable also returns, for each column that is kept, its index in the source.
func newTable(source *connector.Table, rule *Rule) (*Table, []int, error) {
	t := &Table{Source: source, Rule: rule}
	library, name := t.Names()
	t.To = strings.NewReplacer("{library}", strings.ToLower(library), "{table}", strings.ToLower(name)).Replace(rule.To)

	kept, err := t.keepColumns()
	if err != nil {
		return nil, nil, err
	}
	for _, k := range source.Key {
		at := slices.Index(kept, k)
		if at < 0 {
			return nil, nil, fault.Config("map %s: columns leaves out %s, which is part of the key of %s", rule.Source, source.Columns[k].Name, source.Name).
				Fix("Add it to columns, or give the table another key.")
		}
		t.Key = append(t.Key, at)
	}
	if source.MemberInKey {
		t.addKey(MemberColumn, cell.Type{Kind: cell.Text, Length: 10})
	}
	if len(source.Key) == 0 {
		t.addKey(RRNColumn, cell.Type{Kind: cell.Integer, Length: 8})
	}
	return t, kept, t.checkClashes()
}

func (t *Table) keepColumns() (kept []int, err error) {
	chosen, renamed := map[int]string{}, map[int]string{}
	if err := t.resolve(chosen, "columns", t.Rule.Columns); err != nil {
		return nil, err
	}
	if err := t.resolve(renamed, "rename", t.Rule.Rename); err != nil {
		return nil, err
	}
	for i, c := range t.Source.Columns {
		name, ok := chosen[i]
		if !ok && len(t.Rule.Columns) > 0 {
			continue
		}
		if renamed[i] != "" {
			name = renamed[i]
		}
		column := Column{Column: c, Renamed: name != ""}
		if column.Renamed {
			column.Name, column.SystemName = name, ""
		}
		t.Columns, kept = append(t.Columns, column), append(kept, i)
	}
	return kept, nil
}

func (t *Table) resolve(into map[int]string, setting string, newNames map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(newNames)) {
		i, err := t.find(setting, name)
		if err != nil {
			return err
		}
		if _, twice := into[i]; twice {
			return fault.Config("map %s: %s names the column %s twice", t.Rule.Source, setting, t.Source.Columns[i].Name).Fix("Remove one of the two.")
		}
		if i >= 0 {
			into[i] = newNames[name]
		}
	}
	return nil
}

// find returns -1 for a column that a pattern names and only other tables have.
func (t *Table) find(setting, name string) (int, error) {
	i := cell.Find(t.Source.Columns, name)
	if i < 0 && !t.Rule.isPattern() {
		return 0, fault.Config("map %s: %s names %s, which is not a column of %s", t.Rule.Source, setting, name, t.Source.Name).
			Fix("Its columns are %s.", listColumns(t.Source.Columns))
	}
	return i, nil
}

func listColumns(columns []cell.Column) string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = c.Name
	}
	return strings.Join(list, ", ")
}

func (t *Table) addKey(name string, typ cell.Type) {
	t.Key = append(t.Key, len(t.Columns))
	t.Columns = append(t.Columns, Column{Column: cell.Column{Name: name, Type: typ}, Added: true})
}

func (t *Table) checkClashes() error {
	seen := make(map[string]Column, len(t.Columns))
	for _, c := range t.Columns {
		folded := strings.ToLower(c.Name)
		// Source columns that differ in case alone are left to the target, which may tell them apart.
		if other, ok := seen[folded]; ok && (c.Renamed || c.Added || other.Renamed) {
			return fault.Config("map %s: two columns of %s would both be named %s", t.Rule.Source, t.Source.Name, c.Name).
				Fix("Give one of them another name with rename.")
		}
		seen[folded] = c
	}
	return nil
}

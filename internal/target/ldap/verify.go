package ldap

import (
	"context"

	goldap "github.com/go-ldap/ldap/v3"

	"github.com/jrnsync/jrnsync/cell"
	"github.com/jrnsync/jrnsync/internal/fault"
	"github.com/jrnsync/jrnsync/internal/target"
)

const pageSize = 500 // the most that OpenLDAP gives by default; Active Directory gives 1,000

// inspection has a writer of its own, so it may run beside the one that it came from.
type inspection struct {
	*writer
	plan *plan
}

func (w *writer) Inspect(ctx context.Context, table *target.Table) (target.Inspection, error) {
	p, err := newPlan(table)
	if err != nil {
		return nil, err
	}
	own := &writer{Config: w.Config, url: w.url, options: w.options}
	if own.directory, err = own.connect(ctx); err != nil {
		return nil, err
	}
	if err := own.with(ctx, func(d *directory) error { return d.checkBase(p) }); err != nil {
		own.directory.close()
		return nil, err
	}
	return &inspection{own, p}, nil
}

func (i *inspection) Fields() []string {
	return append([]string{"dn"}, i.plan.read[:len(i.plan.attributes)]...)
}

func (i *inspection) Expect(row []cell.Value) (target.Record, error) {
	e, err := i.plan.entry(row)
	if err != nil {
		return target.Record{}, i.unfit(row, err)
	}
	record := target.Record{Key: e.id(), Values: []string{e.name.spelt()}}
	for _, v := range e.attributes {
		record.Values = append(record.Values, v.spelt(v.list))
	}
	return record, nil
}

func (i *inspection) unfit(row []cell.Value, err error) error {
	return fault.NeedsPerson("%s, %s: %w", i.plan.table.Source.Name, i.plan.table.DescribeKey(row), err).
		Fix("Mend the row, or leave it out with where.")
}

func (i *inspection) Scan(ctx context.Context, visit func(target.Record) error) error {
	paging := goldap.NewControlPaging(pageSize)
	request := &goldap.SearchRequest{
		BaseDN: i.plan.base, Scope: goldap.ScopeWholeSubtree, Filter: i.filter(), Attributes: i.plan.read, Controls: []goldap.Control{paging},
	}
	for {
		var page *goldap.SearchResult
		if err := i.with(ctx, func(d *directory) (err error) { page, err = d.conn.Search(request); return err }); err != nil {
			return err
		}
		for _, e := range page.Entries {
			if record, mapped := i.record(e); mapped {
				if err := visit(record); err != nil {
					return err
				}
			}
		}
		more, _ := goldap.FindControl(page.Controls, goldap.ControlTypePaging).(*goldap.ControlPaging)
		if more == nil || len(more.Cookie) == 0 {
			return nil
		}
		paging.SetCookie(more.Cookie)
	}
}

// filter finds the entries that this table could have made. Others under the same base are not its to report or remove.
func (i *inspection) filter() string {
	filter := "(&"
	for _, class := range i.plan.table.Rule.ObjectClasses {
		filter += "(objectClass=" + goldap.EscapeFilter(class) + ")"
	}
	for _, f := range i.plan.match {
		value := "*"
		if len(f.slots) == 0 {
			value = goldap.EscapeFilter(f.literals[0])
		}
		filter += "(" + f.attribute + "=" + value + ")"
	}
	return filter + ")"
}

func (i *inspection) record(e *goldap.Entry) (_ target.Record, mapped bool) {
	n, err := parseName(e.DN)
	if err != nil || len(i.plan.match) == 0 && !i.plan.name.fits(n) {
		return target.Record{}, false
	}
	at := address{name: n}
	for _, f := range i.plan.match {
		value := e.GetEqualFoldAttributeValue(f.attribute)
		if !f.couldGive(value) {
			return target.Record{}, false
		}
		at.match = append(at.match, pair{f.attribute, value})
	}
	record := target.Record{Key: at.id(), Values: []string{n.spelt()}, Ref: e.DN}
	for _, a := range i.plan.attributes {
		record.Values = append(record.Values, values{dnValued: a.dnValued}.spelt(e.GetEqualFoldAttributeValues(a.name)))
	}
	record.Retired = len(i.plan.retire) > 0 && holdsAll(e, i.plan.retire)
	return record, true
}

func (i *inspection) Repair(ctx context.Context, remove []target.Record, put [][]cell.Value) error {
	for _, record := range remove {
		n, err := parseName(record.Ref)
		if err != nil {
			return err
		}
		if err := i.with(ctx, func(d *directory) error { return d.remove(i.plan, address{name: n}) }); err != nil {
			return err
		}
	}
	var rows window
	for _, row := range put {
		want, err := i.plan.entry(row)
		if err != nil {
			return i.unfit(row, err)
		}
		rows.add(&step{plan: i.plan, at: want.address, want: want})
	}
	if err := i.with(ctx, rows.write); err != nil || len(rows.steps) == 0 {
		return err
	}
	return fault.NeedsPerson("%s: %w", i.plan.table.Source.Name, rows.steps[0].refusal).Fix("Mend the row or the entry, and repair again.")
}

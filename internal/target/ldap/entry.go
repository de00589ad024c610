package ldap

import (
	"fmt"
	"slices"
	"strings"

	goldap "github.com/go-ldap/ldap/v3"

	"github.com/jrnsync/jrnsync/cell"
)

// values is an attribute as it should be. With an empty list, it should be absent.
type values struct {
	name     string
	list     []string
	dnValued bool
}

// with leaves out an empty value and a second spelling of one, as a directory refuses both.
func (v values) with(value string) values {
	if value != "" && !slices.ContainsFunc(v.list, func(other string) bool { return fold(other) == fold(value) }) {
		v.list = append(v.list, value)
	}
	return v
}

// spelt is equal for equal sets of values.
func (v values) spelt(list []string) string {
	list = slices.Clone(list)
	if v.dnValued { // the server respells them
		for i, value := range list {
			if n, err := parseName(value); err == nil {
				list[i] = n.folded()
			}
		}
	}
	slices.Sort(list)
	return fmt.Sprintf("%q", list)
}

func (v values) heldBy(e *goldap.Entry) bool {
	held := e.GetEqualFoldAttributeValues(v.name)
	if len(held) != len(v.list) || len(held) <= 1 && !v.dnValued {
		return slices.Equal(held, v.list)
	}
	return v.spelt(held) == v.spelt(v.list)
}

func holdsAll(e *goldap.Entry, attributes []values) bool {
	return !slices.ContainsFunc(attributes, func(v values) bool { return !v.heldBy(e) })
}

// address finds a row's entry: by match if there is one, else by name.
type address struct {
	name  name
	match []pair
}

// id is equal for addresses that find the same entry.
func (a address) id() string {
	if a.match == nil {
		return a.name.folded()
	}
	return name{a.match}.folded()
}

func (a address) filter() string {
	filter := "(&"
	for _, p := range a.match {
		filter += "(" + p.attribute + "=" + goldap.EscapeFilter(p.value) + ")"
	}
	return filter + ")"
}

// entry is what a row should be in the directory.
type entry struct {
	address
	attributes []values // follow the plan's
}

func (e *entry) size() (bytes int) {
	if e == nil {
		return 0
	}
	for _, v := range e.attributes {
		for _, value := range v.list {
			bytes += len(value)
		}
	}
	return bytes
}

// address leaves the name out where match can do without it, as for a delete that brings only its key.
func (p *plan) address(row []cell.Value) (a address, err error) {
	if a.name, err = p.name.fill(row); len(p.match) == 0 {
		return a, err
	}
	if a.match, err = fillAll(p.match, row); err != nil {
		return a, fmt.Errorf("%w in match", err)
	}
	return a, nil
}

func (p *plan) entry(row []cell.Value) (*entry, error) {
	at, err := p.address(row)
	if err == nil && at.name == nil {
		_, err = p.name.fill(row)
	}
	if err != nil {
		return nil, err
	}
	e := &entry{address: at, attributes: make([]values, len(p.attributes))}
	for i, a := range p.attributes {
		v := values{name: a.name, dnValued: a.dnValued}
		if a.binary >= 0 {
			v = v.with(string(row[a.binary].Bytes()))
		} else {
			for _, t := range a.templates {
				v = v.with(t.fill(row))
			}
		}
		e.attributes[i] = v
	}
	for _, naming := range at.name[0] { // an entry must hold the values of its RDN
		if i := p.index(naming.attribute); i >= 0 {
			e.attributes[i] = e.attributes[i].with(naming.value)
		}
	}
	return e, nil
}

// retired returns e as on_delete's set leaves it.
func (p *plan) retired(e *entry) *entry {
	kept := slices.DeleteFunc(slices.Clone(e.attributes), func(v values) bool {
		return slices.ContainsFunc(p.retire, func(set values) bool { return strings.EqualFold(set.name, v.name) })
	})
	return &entry{address: e.address, attributes: append(kept, p.retire...)}
}

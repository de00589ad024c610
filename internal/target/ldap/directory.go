package ldap

import (
	"context"
	"fmt"
	"net"
	"slices"

	goldap "github.com/go-ldap/ldap/v3"

	"github.com/jrnsync/jrnsync/internal/fault"
)

const anyEntry = "(objectClass=*)"

// directory makes single entries what they should be. Each step reads before it
// writes, so a repeat changes nothing. It may be used concurrently.
type directory struct {
	conn   *goldap.Conn
	socket net.Conn
	adopt  bool
}

// watch makes requests fail once ctx ends, until the result is called.
func (d *directory) watch(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = d.socket.Close() })
}

// close has nothing to report: every request has had its answer, or has failed already.
func (d *directory) close() {
	_ = d.socket.Close()
	_ = d.conn.Close()
}

func (d *directory) search(base string, scope int, filter string, attributes []string) ([]*goldap.Entry, error) {
	// Two are enough to show that a match is not unique.
	result, err := d.conn.Search(&goldap.SearchRequest{BaseDN: base, Scope: scope, SizeLimit: 2, Filter: filter, Attributes: attributes})
	switch {
	case goldap.IsErrorWithCode(err, goldap.LDAPResultNoSuchObject):
		return nil, nil
	case err != nil && (result == nil || len(result.Entries) < 2):
		return nil, err
	}
	return result.Entries, nil
}

// find returns nil if there is no such entry.
func (d *directory) find(p *plan, at address) (*goldap.Entry, error) {
	base, scope, filter := p.base, goldap.ScopeWholeSubtree, at.filter()
	if at.match == nil {
		base, scope, filter = at.name.String(), goldap.ScopeBaseObject, anyEntry
	}
	found, err := d.search(base, scope, filter, p.read)
	switch len(found) {
	case 0:
		return nil, err
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%w: %s finds both %s and %s", errRow, filter, found[0].DN, found[1].DN)
}

func (d *directory) checkBase(p *plan) error {
	found, err := d.search(p.base, goldap.ScopeBaseObject, anyEntry, []string{"1.1"})
	if err == nil && len(found) == 0 {
		return fault.Config("map %s: the directory has no entry %s that this user can see", p.table.Rule.Source, p.base).
			Fix("Create it, or correct to.")
	}
	return err
}

// put adds the entry, or renames and modifies it.
func (d *directory) put(p *plan, want *entry) error {
	have, err := d.find(p, want.address)
	if err != nil {
		return err
	}
	if have == nil {
		return d.add(p, want)
	}
	return d.update(p, have, want)
}

// move is put for a row that had another address.
func (d *directory) move(p *plan, from address, want *entry) error {
	old, err := d.find(p, from)
	if err != nil {
		return err
	}
	have, err := d.find(p, want.address)
	switch {
	case err != nil:
		return err
	case old == nil:
		return d.put(p, want)
	case have == nil || have.DN == old.DN:
		return d.update(p, old, want)
	}
	// Both exist where a replay has added the old entry again.
	if err := d.drop(p, old); err != nil {
		return err
	}
	return d.update(p, have, want)
}

func (d *directory) add(p *plan, want *entry) error {
	request := goldap.NewAddRequest(want.name.String(), nil)
	request.Attribute("objectClass", p.table.Rule.ObjectClasses)
	for _, naming := range want.name[0] {
		if p.index(naming.attribute) < 0 {
			request.Attribute(naming.attribute, []string{naming.value})
		}
	}
	for _, v := range want.attributes {
		if len(v.list) > 0 {
			request.Attribute(v.name, v.list)
		}
	}
	err := d.conn.Add(request)
	if goldap.IsErrorWithCode(err, goldap.LDAPResultEntryAlreadyExists) && want.match != nil {
		return d.takeOver(p, want, err)
	}
	return doing("adding", request.DN, err)
}

// takeOver deals with an entry that has the row's name but not its match, and so may be someone else's.
func (d *directory) takeOver(p *plan, want *entry, refusal error) error {
	have, err := d.find(p, address{name: want.name})
	switch {
	case err != nil:
		return err
	case have == nil:
		return doing("adding", want.name.String(), refusal)
	case !slices.ContainsFunc(want.match, func(m pair) bool { return have.GetEqualFoldAttributeValue(m.attribute) == "" }):
		return fmt.Errorf("%w: %s belongs to another row", errRow, have.DN)
	case !d.adopt:
		return fmt.Errorf("%w: %s exists, but match does not find it; to take such entries over, set options: {adopt: true}", errRow, have.DN)
	}
	return d.modify(have, want.attributes)
}

func (d *directory) update(p *plan, have *goldap.Entry, want *entry) error {
	current, err := parseName(have.DN)
	if err != nil {
		return err
	}
	if current.spelt() != want.name.spelt() {
		if err := d.rename(current, want.name); err != nil {
			return err
		}
		if have, err = d.find(p, address{name: want.name}); err != nil { // a rename changes the naming attribute too
			return err
		} else if have == nil {
			return fmt.Errorf("%s was removed while it was being renamed", want.name)
		}
	}
	return d.modify(have, want.attributes)
}

func (d *directory) rename(from, to name) error {
	parent := to[1:].String()
	if from[1:].folded() == to[1:].folded() {
		parent = ""
	}
	err := d.conn.ModifyDN(goldap.NewModifyDNRequest(from.String(), to[:1].String(), true, parent))
	return doing("renaming an entry to", to.String(), err)
}

func (d *directory) modify(have *goldap.Entry, want []values) error {
	request := goldap.NewModifyRequest(have.DN, nil)
	for _, v := range want {
		if !v.heldBy(have) {
			request.Replace(v.name, v.list)
		}
	}
	if len(request.Changes) == 0 {
		return nil
	}
	return doing("modifying", have.DN, d.conn.Modify(request))
}

func (d *directory) remove(p *plan, at address) error {
	have, err := d.find(p, at)
	if have == nil {
		return err
	}
	return d.drop(p, have)
}

// drop does what on_delete says.
func (d *directory) drop(p *plan, have *goldap.Entry) error {
	switch {
	case p.table.Rule.OnDelete.Ignore:
		return nil
	case len(p.retire) > 0:
		return d.modify(have, p.retire)
	}
	err := d.conn.Del(goldap.NewDelRequest(have.DN, nil))
	if goldap.IsErrorWithCode(err, goldap.LDAPResultNoSuchObject) {
		return nil
	}
	return doing("deleting", have.DN, err)
}

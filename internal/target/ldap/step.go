package ldap

import (
	"fmt"

	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/target"
	"github.com/jrnsync/jrnsync/statekey"
)

// step is what is to become of one entry.
type step struct {
	plan *plan
	at   address
	from *address // where the row was, if that was elsewhere
	want *entry   // nil removes it
	// removal says that the row is gone, even where on_delete wants an entry left.
	removal bool

	key     statekey.Key // of the change that asks for it
	refusal error
}

// newStep returns nil for the delete of a row that can never have had an entry.
func newStep(p *plan, c *target.Change) (_ *step, err error) {
	s := &step{plan: p, key: c.Source.Key, removal: c.Op == connector.Delete}
	if s.removal {
		if s.at, err = p.address(c.Before); err == nil {
			return s, nil
		} else if c.Source.Before != nil {
			return nil, nil
		}
		return nil, s.refused(fmt.Errorf("%w, as the delete brings only its key; use the key in match", err))
	}
	if s.want, err = p.entry(c.After); err != nil {
		return nil, s.refused(err)
	}
	if s.at = s.want.address; c.Before != nil {
		if from, err := p.address(c.Before); err == nil && from.id() != s.at.id() {
			s.from = &from
		}
	}
	return s, nil
}

// stepKey is equal for steps that meet the same entry.
type stepKey struct{ table, id string }

func (p *plan) keyOf(at address) stepKey { return stepKey{p.table.Source.Name, at.id()} }

func (s *step) stepKey() stepKey { return s.plan.keyOf(s.at) }

// freed returns the address that the row leaves, if any.
func (s *step) freed() *address {
	if s.removal {
		return &s.at
	}
	return s.from
}

func (s *step) refused(err error) error { return &connector.RefusedError{Key: s.key, Err: err} }

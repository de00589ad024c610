package ldap_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jrnsync/jrnsync/connector"
	"github.com/jrnsync/jrnsync/internal/rounds"
	"github.com/jrnsync/jrnsync/internal/target/sample"
	"github.com/jrnsync/jrnsync/internal/testserver"
)

// BenchmarkLDAPBesideLdapmodify adds, modifies and deletes entries, on a server that syncs each write.
// No entry changes twice in a batch, so both sides make the same writes. The goal is a ratio of 1 or more.
func BenchmarkLDAPBesideLdapmodify(b *testing.B) {
	const entries = 200
	d, f := testserver.OpenLDAP(b, testserver.DirectoryConfig{}), sample.Staff()
	var batches [3][]connector.Change
	var ldif [3]strings.Builder
	for id := range entries {
		login := fmt.Sprint("u", id)
		before, after := sample.Person(id, login, "Lee"), sample.Person(id, login, "Roy")
		for i, change := range []connector.Change{f.Insert(before), f.Update(before, after), f.Delete(after)} {
			batches[i] = append(batches[i], change)
			fmt.Fprintf(&ldif[i], "\ndn: uid=%s,%s\nchangetype: ", login, people)
		}
		fmt.Fprintf(&ldif[0], "add\nobjectClass: inetOrgPerson\nuid: %s\nemployeeNumber: %d\ncn: Lee\nsn: Lee\n", login, id)
		ldif[1].WriteString("modify\nreplace: cn\ncn: Roy\n-\nreplace: sn\nsn: Roy\n")
		ldif[2].WriteString("delete\n")
	}
	to := newTarget(b, d.Endpoint(), "", staffRule())
	f.Open(b, to)
	var timings rounds.List
	for b.Loop() {
		began := time.Now()
		d.Run("ldapmodify", ldif[0].String()+ldif[1].String()+ldif[2].String())
		theirs := time.Since(began)
		began = time.Now()
		for _, batch := range batches {
			sample.Deliver(b, to, batch...)
		}
		timings.Add(time.Since(began), theirs)
	}
	timings.Report(b, 3*entries, "")
}

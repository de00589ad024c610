package capture_test

import (
	"testing"

	"github.com/jrnsync/jrnsync/capture"
)

var oneRow = capture.Refresh{Tables: tableA, From: copyOf(stockImage(7, 70))}

// abandonedRefresh holds table A with one later change, and has a refresh fail
// with its request filed. It can delete nothing from the store's tables in kept.
func abandonedRefresh(t *testing.T, kept ...string) *rig {
	r := newRig(t, sqliteDB(t))
	r.add("F MR", "A", 0, 0, nil)
	r.insert("A", 0, 2, 20)
	r.stops()
	create, drop := "CREATE TRIGGER mute BEFORE UPDATE ON JRNSYNC_REQUEST BEGIN SELECT RAISE(ABORT, 'down'); END;", "DROP TRIGGER mute;"
	for _, table := range kept {
		create += "CREATE TRIGGER keep_" + table + " BEFORE DELETE ON " + table + " BEGIN SELECT RAISE(IGNORE); END;"
		drop += "DROP TRIGGER keep_" + table + ";"
	}
	_, err := r.config.DB.Exec(create)
	must(t, err)
	if r.capture().Refresh(t.Context(), oneRow) == nil {
		t.Fatal("the refresh was served")
	}
	_, err = r.config.DB.Exec(drop)
	must(t, err)
	return r
}

func TestAKilledRefreshGivenAgainKeepsTheHeldChanges(t *testing.T) {
	r := abandonedRefresh(t, "JRNSYNC_REQUEST", "JRNSYNC_OPEN_WORK")
	r.refresh(oneRow)
	r.published("A C, A read 7=70, A I 2=20;")
}

func TestACopyIsRefusedOnceChangesHaveOvertakenIt(t *testing.T) {
	r := abandonedRefresh(t, "JRNSYNC_REQUEST", "JRNSYNC_OPEN_WORK")
	again := oneRow
	again.From = func(c capture.Copy) (capture.Rows, error) {
		r.run() // which serves the first request
		return oneRow.From(c)
	}
	r.needsPerson(r.capture().Refresh(t.Context(), again), "LIB/A", "may lack them")
	r.published("A C, A read 7=70, A I 2=20;")
}

func TestARequestWhoseCopyIsGoneDoesNotStopCapture(t *testing.T) {
	r := abandonedRefresh(t, "JRNSYNC_REQUEST")
	r.insert("B", 0, 3, 30)
	r.stops("needs a refresh")
	r.published("B I 3=30;")
}

func TestACopyIsRefusedOnceItWouldHaveToBeNewer(t *testing.T) {
	r := newRig(t, sqliteDB(t))
	r.config.Tables[0].Options.Exclude = []string{"QTY"}
	r.changeFile("A", 0, 0)
	r.stops("altered")
	overtaken := oneRow
	overtaken.From = func(c capture.Copy) (capture.Rows, error) {
		r.insert("A", 0, 2, 20) // it is not stored, so only a later copy can bring it
		r.stops("altered")
		return oneRow.From(c)
	}
	r.needsPerson(r.capture().Refresh(t.Context(), overtaken), "LIB/A", "may lack them")
	r.published("")
	r.refresh(oneRow)
	r.published("A C, A read 7;")
}

package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jrnsync/jrnsync/internal/notice"
	"github.com/jrnsync/jrnsync/internal/store"
)

func about(table, text string, at time.Time) notice.Notice {
	return notice.Notice{Kind: notice.Cleared, Text: text, Time: at, Entry: &notice.Entry{LongTable: table}}
}

func (f *fixture) wantUntold(exit, want string) {
	f.t.Helper()
	untold, err := f.Untold(f.t.Context(), exit, 100)
	f.must(err)
	var texts []string
	for _, n := range untold {
		texts = append(texts, n.Text+strings.Repeat("+", int(n.Repeats)))
	}
	if got := strings.Join(texts, " "); got != want {
		f.t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFloodIsHeldBackButNotItsLastWordNorAnotherTables(t *testing.T) {
	onEachDatabase(t, func(f *fixture) {
		ctx, now := f.t.Context(), time.Now()
		f.must(f.Notify(ctx, about("OLD", "before the exit's time", now)))
		f.must(f.EnrolExit(ctx, "pager"))
		for i := range 8 {
			f.must(f.Notify(ctx, about("A", fmt.Sprint("a", i), now)))
		}
		f.must(f.Notify(ctx, about("B", "b", now)))
		f.must(f.TidyNotices(ctx, now.Add(store.NoticePeriod-time.Second)))
		f.wantUntold("pager", "a0 a1 a2 a3 a4 b")
		f.must(f.TidyNotices(ctx, now.Add(store.NoticePeriod)))
		f.must(f.Notify(ctx, about("A", "again", now.Add(store.NoticePeriod))))
		f.wantUntold("pager", "a0 a1 a2 a3 a4 b a7+++ again")
		f.must(f.TidyNotices(ctx, now.Add(30*24*time.Hour+time.Minute)))
		f.wantUntold("pager", "again")
	})
}

func TestNoNoticeCommitsAheadOfAnEarlierOne(t *testing.T) {
	onEachDatabase(t, func(f *fixture) {
		ctx := f.t.Context()
		f.must(f.EnrolExit(ctx, "pager"))
		f.must(f.session.Notify(ctx, about("A", "first", time.Now())))
		second := make(chan error, 1)
		go func() { second <- f.Notify(ctx, about("B", "second", time.Now())) }()
		time.Sleep(300 * time.Millisecond) // its chance to overtake
		f.wantUntold("pager", "")
		f.must(f.session.Commit(ctx, store.CaptureState{}, []byte("{}")))
		f.must(<-second)
		f.wantUntold("pager", "first second")
	})
}

func TestTheOldestOfManyNoticesGoOnceTheyAreTold(t *testing.T) {
	onEachDatabase(t, func(f *fixture) {
		ctx := f.t.Context()
		f.must(f.EnrolExit(ctx, "pager"))
		_, err := f.DB().ExecContext(ctx, fmt.Sprintf(`INSERT INTO IBMSNAP_CAPTRACE (OPERATION, RAISED_AT, DESCRIPTION, NOTICE)
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10050) SELECT '', %d, '', '{}' FROM n`, time.Now().UnixMicro()))
		f.must(err)
		var left []int
		for _, told := range []int64{20, 10050} {
			f.must(f.Told(ctx, "pager", told, false))
			f.must(f.TidyNotices(ctx, time.Now()))
			notices, err := f.Notices(ctx, 20000)
			f.must(err)
			left = append(left, len(notices))
		}
		if !slices.Equal(left, []int{10030, 10000}) {
			f.t.Errorf("left: %v", left)
		}
	})
}

func TestALockIsSeenToBeHeldDuringAWrite(t *testing.T) {
	onEachDatabase(t, func(f *fixture) {
		wantHeld := func(want bool) {
			f.t.Helper()
			if held, err := f.Held(f.t.Context(), "feed"); err != nil || held != want {
				f.t.Errorf("got %t, %v", held, err)
			}
		}
		wantHeld(false)
		lock, err := f.Lock(f.t.Context(), "feed")
		f.must(err)
		f.table("OPEN") // leaves the session's transaction open
		wantHeld(true)
		f.must(lock.Release())
		wantHeld(false)
	})
}

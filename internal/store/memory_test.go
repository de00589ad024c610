package store_test

import (
	"fmt"
	"runtime"
	"testing"
)

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestATableThatWasBusyKeepsNoMemory(t *testing.T) {
	onEachDatabase(t, func(f *fixture) {
		const tables, rows, most = 40, 4000, 8 << 20
		before := heapInUse()
		for i := range tables {
			f.commit(inserts(f.table(fmt.Sprint("LIB/T", i)), rows)...)
		}
		if grown := heapInUse() - before; grown > most {
			f.t.Errorf("the session holds %d kB for each table", grown/tables>>10)
		}
	})
}

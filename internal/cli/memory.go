package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// roomyHeap is the size below which the collector is held back.
const roomyHeap = 176 << 20

// collectLate makes the collector run rarely while the heap is small, until the returned function is called.
// Parsing makes some thirty times its input in garbage, and collecting that at the usual pace takes a sixth of the time.
func (p Process) collectLate() (restore func()) {
	if p.getenv("GOGC") != "" {
		return func() {}
	}
	var mu sync.Mutex
	var pace func(int)
	stopped := false
	pace = func(int) {
		mu.Lock()
		defer mu.Unlock()
		if live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; !stopped {
			metrics.Read(live)
			debug.SetGCPercent(min(max(int(100*roomyHeap/(live[0].Value.Uint64()+1))-100, 70), 500))
			runtime.AddCleanup(new([64]byte), pace, 0) // it runs after the next collection
		}
	}
	pace(0)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		debug.SetGCPercent(100)
	}
}

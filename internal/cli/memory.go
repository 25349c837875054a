package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// roomyHeap is the size below which the collector is held back.
const roomyHeap = 176 << 20

// pacing counts the callers of collectLate that have not finished. running is set while pace is due after a collection.
var pacing struct {
	sync.Mutex
	callers int
	// sides is 2 while both sides of a change are read, which needs room for both and for what one leaves for the other.
	sides   int
	running bool
}

// collectLate makes the collector run rarely while the heap is small and often once it is large, until the returned function is called.
// Parsing makes some thirty times its input in garbage, and collecting that at the usual pace takes a sixth of the time.
func (p Process) collectLate(sides int) (restore func()) {
	if p.getenv("GOGC") != "" {
		return func() {}
	}
	count := func(more int) {
		pacing.Lock()
		defer pacing.Unlock()
		if pacing.callers == 0 {
			pacing.sides = sides
		}
		pacing.callers += more
		pace()
	}
	count(1)
	return func() { count(-1) }
}

// pace is called with pacing locked.
func pace() {
	const usual, least, most = 100, 40, 400
	if pacing.callers == 0 {
		debug.SetGCPercent(usual)
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	room := int(100*roomyHeap/(live[0].Value.Uint64()+1))*pacing.sides - 100
	debug.SetGCPercent(min(max(room, least*pacing.sides), most))
	if !pacing.running {
		pacing.running = true
		runtime.AddCleanup(new([64]byte), paceAgain, 0) // it runs after the next collection
	}
}

func paceAgain(int) {
	pacing.Lock()
	defer pacing.Unlock()
	pacing.running = false
	pace()
}

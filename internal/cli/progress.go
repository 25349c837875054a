package cli

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/idpath/idpath/internal/engine"
)

// progress is one line on a terminal, which appears only if reading takes more than a second.
type progress struct {
	Process
	mu              sync.Mutex
	from            time.Time
	terminal, shown bool
	// restoreCollector ends what collectLate began.
	restoreCollector func()
}

func (p Process) watchLoading() engine.Watcher {
	file, ok := p.Stderr.(*os.File)
	return &progress{
		Process:          p,
		from:             time.Now().Add(time.Second),
		terminal:         ok && term.IsTerminal(int(file.Fd())) && p.getenv("TERM") != "dumb",
		restoreCollector: p.collectLate(1),
	}
}

func (g *progress) Progress(done, all int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.terminal && time.Now().After(g.from) {
		g.from, g.shown = time.Now().Add(100*time.Millisecond), true
		_, _ = fmt.Fprintf(g.Stderr, "\r\x1b[Kidpath: read %d of %d modules, overlays, charts and files", done, all)
	}
}

func (g *progress) Downloading(what string) {
	g.erase()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.say("downloading %s", what)
}

func (g *progress) Done() {
	g.restoreCollector()
	g.erase()
}

func (g *progress) erase() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shown {
		_, _ = fmt.Fprint(g.Stderr, "\r\x1b[K")
	}
	g.shown = false
}

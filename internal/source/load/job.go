package load

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/kustomize"
)

// A job is one reading of a root, overlay, file, folder or chart, or of a format's files.
type job struct {
	// name is the folder or file by which gaps speak of it.
	name string
	// unit is nil for a format's files, which deploy units and are none.
	unit   *inventory.Unit
	read   func(context.Context) *source.Result
	result *source.Result
	// path is set for a reading as it stands, which gives way to a job that lists the path as Used.
	path string
	// chart is the folder of the chart that it renders, if any.
	chart string
	// scripted is set when a script installs that chart.
	scripted bool

	// waits is set while an overlay is put off, and parts are the objects that go into it.
	waits bool
	parts []kustomize.Part

	// depth counts the deployers above it.
	depth    int
	children []*job
	// next is the stage of its requests that is still to be followed.
	next            stage
	live, displaced bool
}

// counts reports whether the job's result goes into the inventory.
func (j *job) counts() bool { return j.live && !j.displaced }

func (l *loader) newJob(name string, unit *inventory.Unit, read func(context.Context) *source.Result) *job {
	j := &job{name: name, unit: unit, read: read, result: &source.Result{}}
	l.jobs = append(l.jobs, j)
	return j
}

// run does jobs on all cores.
func (l *loader) run(ctx context.Context, jobs ...*job) {
	parallel(ctx, jobs, func(j *job) {
		if result := l.guarded(ctx, j); result != nil {
			j.result = result
		}
		l.Progress(min(int(l.done.Add(1)), len(l.jobs)), len(l.jobs)) // a root may be read twice
	})
}

// guarded keeps a fault in one unit, ours or a library's, from ending the check of the others.
func (l *loader) guarded(ctx context.Context, j *job) (result *source.Result) {
	defer func() {
		if p := recover(); p != nil {
			result = &source.Result{}
			result.Gaps = append(result.Gaps, &inventory.Gap{
				What:   j.name,
				Reason: fmt.Sprintf("idpath failed on it (%v); please report this", p),
				Origin: l.top(l.fs.Abs(j.name)),
				Unit:   j.unit,
				Hides:  inventory.HidesCloud | inventory.HidesObjects,
			})
		}
	}()
	return j.read(ctx)
}

// parallel runs f for each item on all cores, until ctx ends. Results must go to the item, so that their order is fixed.
func parallel[T any](ctx context.Context, items []T, f func(T)) {
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		g.Go(func() error {
			if ctx.Err() == nil {
				f(item)
			}
			return nil
		})
	}
	_ = g.Wait() // f returns no error
}

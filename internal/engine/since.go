package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/engine/since"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/history"
	"github.com/idpath/idpath/internal/source/worker"
)

// OpenBase finds the merge base with ref, in the work tree that holds the first path.
func OpenBase(o Options, ref string) (*history.Base, error) {
	dir := o.Dir
	if i := slices.IndexFunc(o.Paths, func(path string) bool { return path != "-" }); i >= 0 {
		dir = files.Join(dir, strings.TrimSuffix(o.Paths[i], "/..."))
	}
	if info, err := files.New(o.Dir).Peek(dir); err == nil && !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	base, err := history.Open(dir, ref)
	if err != nil {
		return nil, fmt.Errorf("--since %s: %w", ref, err)
	}
	return base, nil
}

// CheckSince is Check and then Since. It reads both sides at once, and they share what is rendered and parsed.
func CheckSince(ctx context.Context, o Options, base *history.Base, say func(why error)) (*Result, error) {
	o.Streams = map[string][]byte{}
	o.Renders = &worker.Memo{}
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	before := newEarlierCheck(ctx, o, base)
	// A cluster is not asked for everything twice at once.
	if before.result != nil && o.Live == nil {
		background.Go(func() { _, _ = before.result() }) // since asks for it again
	}
	r, err := Check(ctx, o, nil)
	if err != nil {
		return nil, err
	}
	return r, r.since(ctx, before, base, say)
}

// Since narrows the report of a check, made with KeepAll, to what differs from a commit.
// If the files could not be checked as they were, it says why and takes all to be new.
func (r *Result) Since(ctx context.Context, o Options, base *history.Base, say func(why error)) error {
	return r.since(ctx, newEarlierCheck(ctx, o, base), base, say)
}

// An earlierCheck is that of the files as they were.
type earlierCheck struct {
	options Options
	changed []string
	// result is nil if nothing has changed, or none of the paths was there.
	result func() (*Result, error)
}

func newEarlierCheck(ctx context.Context, o Options, base *history.Base) earlierCheck {
	c := earlierCheck{changed: base.Earlier.Paths()}
	if len(c.changed) == 0 {
		return c
	}
	var wasThere bool
	c.options, wasThere = o.asOf(base.Earlier)
	c.options.Watch = nil
	if wasThere {
		c.result = sync.OnceValues(func() (*Result, error) { return Check(ctx, c.options, nil) })
	}
	return c
}

func (r *Result) since(ctx context.Context, earlier earlierCheck, base *history.Base, say func(why error)) error {
	before := since.Side{Report: &finding.Report{}, Text: func(string) []byte { return nil }}
	var changed []string
	for _, path := range earlier.changed {
		changed = append(changed, r.FS.RelToResolved(path))
	}
	if len(changed) == 0 {
		before = r.side()
	} else if earlier.result != nil {
		old, err := earlier.result()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			say(err)
		default:
			before = old.side()
			r.recall(earlier.options, old.Report)
		}
	}
	r.compare(before, changed)
	r.Report.Baseline.Commit = base.Commit
	return base.Err()
}

// SinceReport does the same for a stored report.
func (r *Result) SinceReport(old *finding.Report) {
	old = old.Select(r.Selection.Keeps, r.Selection == Selection{})
	r.compare(since.Side{Report: old.InEnvironmentsOf(r.Report)}, nil)
}

func (r *Result) compare(before since.Side, changed []string) {
	r.Report = since.Compare(before, r.side(), changed, func(report *finding.Report) { r.applySuppressions(report) })
	if r.Selection != (Selection{}) {
		r.Report = r.Report.Select(r.Selection.Keeps, false)
	}
}

func (r *Result) side() since.Side {
	s := since.Side{Report: r.Report, Worlds: r.Worlds(), Text: func(file string) []byte {
		text, _ := r.FS.ReadFile(r.FS.Abs(file)) // then it is not there
		if text == nil {
			return nil
		}
		return append([]byte{}, files.Decode(text)...)
	}}
	// The paths of files that are laid over a cluster come from two worlds.
	if r.Views[0].Now == nil {
		for _, w := range s.Worlds {
			s.Paths = append(s.Paths, check.Filter(w.Reported, func(p *check.Path) bool { return r.keptAll || r.Selection.Keeps(p.Names()) })...)
		}
	}
	return s
}

// asOf gives the options that check the same paths as they were, and whether any was there. The files that flags name count on both sides.
func (o Options) asOf(earlier *files.Earlier) (Options, bool) {
	named := slices.Concat(o.Values, o.States, o.Facts, []string{o.Settings})
	for _, v := range o.Variables {
		named = append(named, v.File)
	}
	for _, name := range named {
		if name != "" {
			earlier.Keep(files.Join(o.Dir, name[strings.LastIndex(name, "=")+1:]))
		}
	}
	fs := files.New(o.Dir)
	fs.AsOf(earlier)
	paths := slices.DeleteFunc(slices.Clone(o.Paths), func(path string) bool {
		_, err := fs.Peek(fs.Abs(strings.TrimSuffix(path, "/...")))
		return err != nil
	})
	wasThere := len(paths) > 0 || len(o.Paths) == 0
	o.Paths = paths
	o.earlier = earlier
	return o, wasThere
}

package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/idpath/idpath/internal/change"
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/report"
)

// repair fixes or shows what it can, and returns the check of the files as they then stand on disk.
func (f *checkFlags) repair(ctx context.Context, p Process, o engine.Options) (*engine.Result, error) {
	if o.Live != nil || slices.Contains(o.Paths, "-") {
		return nil, hint.With(errors.New("--fix and --diff edit files, and take neither --live nor standard input"), "name the folders")
	}
	start, err := change.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	done, err := start.Repair(ctx, f.unsafe)
	if err != nil {
		return nil, err
	}
	if f.diff {
		err = p.printPatch(p.Stdout, done.Draft, start)
	} else {
		err = p.writeRepairs(done)
	}
	if err != nil {
		return nil, err
	}
	for _, note := range done.Notes {
		p.say("note: %s", note)
	}
	if len(done.Files())+len(done.Withheld) == 0 && !done.Unsafe && len(start.Report.Findings) > 0 {
		p.say("no finding has an edit that idpath can make; each one's fix says what to do by hand")
	}
	if err := f.showRest(ctx, p, done); err != nil {
		return nil, err
	}
	if f.diff {
		return start.Selected(), nil
	}
	return done.Selected(), nil
}

func (p Process) writeRepairs(done *change.Repairs) error {
	if err := save(done.Draft); err != nil {
		return err
	}
	for _, o := range distinct(done.Fixed) {
		p.say("fixed: %s [%s]", o.Message, o.Rule)
	}
	p.sayWritten(done.Draft)
	return nil
}

// distinct says where each of several like errors is, and drops those that are then still alike.
func distinct(all []change.Outcome) (out []change.Outcome) {
	places := map[string][]string{}
	for _, o := range all {
		if key := o.Rule + o.Message; !slices.Contains(places[key], o.Where) {
			places[key] = append(places[key], o.Where)
		}
	}
	seen := map[string]bool{}
	for _, o := range all {
		if len(places[o.Rule+o.Message]) > 1 && o.Where != "" {
			o.Message += "," + o.Where
		}
		if key := o.Rule + o.Message; !seen[key] {
			seen[key] = true
			out = append(out, o)
		}
	}
	return out
}

// showRest prints the edits that need --unsafe-fixes, and those that are withheld.
func (f *checkFlags) showRest(ctx context.Context, p Process, done *change.Repairs) error {
	withheld := done.Withheld
	if done.Unsafe {
		more, err := done.Repair(ctx, true)
		if err != nil {
			return err
		}
		withheld = more.Withheld
		if len(more.Changes(done.Draft)) > 0 {
			p.say("these edits change who may use an identity, or what it may do; --unsafe-fixes makes them:")
			if err := p.printPatch(p.Stderr, more.Draft, done.Draft); err != nil {
				return err
			}
		}
	}
	for _, o := range distinct(withheld) {
		p.say("withheld: the edit of %s to %s [%s]", strings.Join(o.Files, ", "), o.Title, o.Rule)
		p.say("  error:   %s", o.Message)
		p.say("  why not: %s", o.Reason)
		p.say("  by hand: %s", o.Advice)
	}
	if !slices.ContainsFunc(withheld, func(o change.Outcome) bool { return o.ByHand }) {
		return nil
	}
	shown, err := done.ByHand().Repair(ctx, f.unsafe)
	if err != nil {
		return err
	}
	return p.printByHand(shown.Draft, done.Draft)
}

// printByHand shows the edits that are sound, and were not made.
func (p Process) printByHand(shown, from *change.Draft) error {
	if len(shown.Changes(from)) == 0 {
		return nil
	}
	p.say("these edits were not made; apply them by hand:")
	return p.printPatch(p.Stderr, shown, from)
}

// save writes a draft. An interrupt that comes meanwhile is dropped, since the write must end whole and the command ends with it.
func save(d *change.Draft) error {
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(held)
	return d.Write()
}

func (p Process) sayWritten(d *change.Draft) {
	if names := d.Files(); len(names) > 0 {
		p.say("wrote %s", strings.Join(names, ", "))
	}
}

// printPatch writes a patch, and names the files for which it does not apply.
func (p Process) printPatch(w io.Writer, to, from *change.Draft) error {
	var changes []report.FileChange
	for _, c := range to.Changes(from) {
		changes = append(changes, report.FileChange(c))
	}
	patch, unappliable := report.Patch(changes, redactor(slices.Concat(from.Worlds(), to.Worlds())))
	_, err := io.WriteString(w, patch)
	for _, u := range unappliable {
		p.say("warning: the patch does not apply to %s: %s", u.Name, u.Why)
	}
	return err
}

// redactor gathers the secrets that any of the worlds has met.
func redactor(worlds []*check.World) redact.Known {
	var known redact.Known
	for _, w := range worlds {
		known = append(known, w.Symbols)
	}
	return known
}

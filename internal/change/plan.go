package change

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// A filePlan is one way's edits of one file.
type filePlan struct {
	source *source
	plan   edit.Plan
}

type plans []filePlan

func (p plans) equal(other plans) bool {
	return slices.EqualFunc(p, other, func(a, b filePlan) bool { return a.source == b.source && slices.Equal(a.plan, b.plan) })
}

func filesOf(edits []edit.Edit) (names []string) {
	for _, e := range edits {
		if e.At.File != "" && !slices.Contains(names, e.At.File) {
			names = append(names, e.At.File)
		}
	}
	return names
}

// plan places a way's edits in their files. The refusal has no reason if they only do not fit how the place is written.
func (d *Draft) plan(t *sym.Table, edits []edit.Edit) (all plans, why *refusal) {
	why = &refusal{files: filesOf(edits)}
	var order []*source
	byFile := map[*source][]edit.Edit{}
	for _, e := range edits {
		s, err := d.source(e.At.File)
		if err != nil {
			if !errors.Is(err, errNoFile) {
				why.reason = err.Error()
			}
			return nil, why
		}
		e, ok := d.borrow(e)
		if !ok {
			return nil, why
		}
		if byFile[s] == nil {
			order = append(order, s)
		}
		byFile[s] = append(byFile[s], e)
	}
	for _, s := range order {
		plan, err := s.Plan(t, byFile[s])
		if err != nil {
			if errors.Is(err, edit.ErrNotKnown) || errors.Is(err, edit.ErrShared) {
				why.reason = err.Error()
			}
			return nil, why
		}
		if s.Changes(plan) {
			all = append(all, filePlan{s, plan})
		}
	}
	if len(all) == 0 {
		return nil, why
	}
	return all, nil
}

// borrow fills in an edit's loans. It reports false if there are some and none can be repeated, which takes a file of the same module.
func (d *Draft) borrow(e edit.Edit) (edit.Edit, bool) {
	borrowed := len(e.Loans) == 0
	for _, loan := range e.Loans {
		text := ""
		if lender, err := d.source(loan.At.File); err == nil && path.Dir(loan.At.File) == path.Dir(e.At.File) && path.Ext(loan.At.File) == path.Ext(e.At.File) {
			text = lender.Lend(loan)
		}
		borrowed = borrowed || text != ""
		e.With = strings.ReplaceAll(e.With, loan.Mark, strings.ReplaceAll(cmp.Or(text, loan.Else), "$", "$$"))
	}
	return e, borrowed
}

// gather chooses a way for each attempt. Those that clash with an earlier one wait for a later batch.
func gather(d *Draft, attempts []*attempt) (batch, later []*attempt) {
	planned := map[*source]edit.Plan{}
	// blocks holds the attempt that adds each block, by folder and address.
	blocks := map[string]*attempt{}
	for _, a := range attempts {
		if !a.choose(d) {
			continue
		}
		clashes := slices.ContainsFunc(a.plans, func(p filePlan) bool { return p.plan.Clashes(planned[p.source]) })
		added := a.addedBlocks()
		for address, text := range added {
			clashes = clashes || blocks[address] != nil && blocks[address].addedBlocks()[address] != text
		}
		if clashes {
			later = append(later, a)
			continue
		}
		batch = append(batch, a)
		for _, p := range a.plans {
			planned[p.source] = append(planned[p.source], p.plan...)
		}
		for address := range added {
			blocks[address] = a
		}
	}
	return batch, later
}

// An addition is new blocks at a place. Two that are equal are made once.
type addition struct {
	file string
	line int
	text string
}

func (a *attempt) addedBlocks() map[string]addition {
	all := map[string]addition{}
	for _, e := range a.claim.edits {
		names := e.Blocks()
		if e.Copy != "" {
			names = append(names, e.Copy)
		}
		for _, name := range names {
			all[path.Dir(e.At.File)+" "+name] = addition{e.At.File, e.At.Line, e.Add}
		}
	}
	return all
}

// apply checks the draft with a batch's edits. It objects if they cannot be saved, or keep something from being read.
func (d *Draft) apply(ctx context.Context, batch []*attempt) (*Draft, []objection) {
	planned, editors := map[*source]edit.Plan{}, map[string][]*attempt{}
	var order []*source
	for _, a := range batch {
		for _, p := range a.plans {
			if planned[p.source] == nil {
				order = append(order, p.source)
			}
			planned[p.source] = append(planned[p.source], p.plan...)
			editors[p.source.name] = append(editors[p.source.name], a)
		}
	}
	changes := map[string]FileChange{}
	maps.Copy(changes, d.changes)
	for _, s := range order {
		c, again := changes[s.name]
		if !again {
			c = FileChange{Name: s.name, Before: s.data}
		}
		text, err := s.Apply(planned[s])
		if err == nil {
			c.After, err = files.Encode(s.data, text)
		}
		if err != nil && d.byHand && text != "" {
			c.Before = files.Decode(c.Before)
			c.After = []byte(text)
			err = nil
		}
		if err != nil {
			return nil, []objection{{&refusal{reason: s.name + " cannot be saved as it was: " + err.Error(), byHand: true}, editors[s.name]}}
		}
		changes[s.name] = c
	}
	next, err := d.with(ctx, changes)
	if err != nil {
		return nil, []objection{{refusal: &refusal{reason: "the files could no longer be checked: " + err.Error()}}}
	}
	if lost := next.own.loses(d.own); lost != nil {
		why := &refusal{reason: lost.What + " could no longer be read: " + lost.Reason}
		return nil, []objection{{why, editors[d.names.own(lost.Location.File)]}}
	}
	return next, nil
}

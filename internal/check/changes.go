package check

import (
	"cmp"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
)

var needsOutcome = Input("what the command leaves, written where the thing is declared, or a check with --live")

// changeTo returns the doubt that commands which change m cast on a link, or nil. m may be nil.
func changeTo(m *inventory.Meta, link finding.Link) *inventory.Doubt {
	switch {
	case m == nil || link == finding.Issuer:
		return nil
	case link == finding.Injection || link == finding.Client:
		return inventory.Guess(cmp.Or(m.Changes.Account, m.Changes.Pod))
	case link == finding.Trust:
		return inventory.Guess(cmp.Or(m.Changes.Account, m.Changes.Trust))
	}
	return inventory.Guess(m.Changes.Account)
}

// changeOn is changeTo for all that a path's link rests on.
func changeOn(p *Path, link finding.Link) *inventory.Doubt {
	for _, m := range append(restsOn(p, link), p.Caller.Site().Account) {
		if doubt := changeTo(m, link); doubt != nil {
			return doubt
		}
	}
	return nil
}

// after lowers an error that rests on the state before a command. change may be nil.
func (f *Fault) after(change *inventory.Doubt) {
	if change != nil && f.IsError() {
		f.Doubt = Because(change.Reason)
	}
}

package change

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/change/effect"
	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A claim is the right of one repair or step to change some fields of some things, in one environment.
type claim struct {
	repair.Intent
	world *check.World
	edits []edit.Edit
	// blocks are the addresses of those that its edits add, and copies the names that they give to copies.
	blocks, copies []string
	// by is nil when the claim is that of a fault which another's edit happens to mend.
	by *attempt
}

func newClaim(w *check.World, intent repair.Intent, edits []edit.Edit) *claim {
	c := &claim{world: w, edits: edits}
	var said repair.Intent
	for _, e := range edits {
		said.Sets = append(said.Sets, e.Fields()...)
		said.Adds = append(said.Adds, e.Kinds()...)
		c.blocks = append(c.blocks, e.Blocks()...)
		if e.Copy != "" {
			c.copies = append(c.copies, e.Copy)
		}
	}
	for _, o := range intent.Objects {
		said.Of = append(said.Of, &o.Meta)
	}
	c.Intent = intent.And(said)
	return c
}

// A right says how far a claim covers a change. More is better.
type right uint8

const (
	none right = iota
	// repoints is a field that may only be added to, and would lose a value.
	repoints
	// opaque is a field that is not declared, of a module or chart whose fields may be called anything.
	opaque
	// beside is a declared field, of something that shares it with the claim's own: it is allowed, and announced.
	beside
	own
)

func (c *claim) covers(change effect.Change) right {
	thing := change.Thing
	switch {
	case change.Whole() && change.Op == effect.Added:
		return c.mayAdd(thing)
	case change.Whole():
		return c.mayRemove(thing)
	}
	owner := c.owns(thing)
	switch {
	case thing.Form == inventory.RootSetting:
		owner = beside
	case thing.Carrier:
		// It only carries other things, and each of those is judged as a thing of its own.
		owner = own
	}
	switch {
	case owner == none:
		return none
	case change.InAny(c.Sets...), change.InAny(c.Extends...) && change.Op == effect.Added:
		return owner
	case change.InAny(c.Extends...):
		return repoints
	case thing.Form == inventory.ChartRelease && thing.Release.Rendered:
		return own // what it renders is judged
	case thing.Form == inventory.ModuleCall || thing.Form == inventory.ChartRelease:
		return opaque
	}
	return none
}

func (c *claim) owns(thing *inventory.Made) right {
	o := thing.Object
	if o == nil {
		if slices.ContainsFunc(c.Of, func(m *inventory.Meta) bool { return sameDeclaration(m, &thing.Meta) }) {
			return own
		}
		return none
	}
	best := none
	for _, mine := range c.Objects {
		switch {
		case mine.Kind == o.Kind && mine.Name.Text == o.Name.Text && mine.Namespace.Text == o.Namespace.Text && (mine.Unit == o.Unit || o.Patch):
			return own
		case sameDeclaration(&mine.Meta, &o.Meta) && mine.Pod != nil && o.Pod != nil:
			best = beside // a chart often has one setting for all its pods
		}
	}
	return best
}

func sameDeclaration(a, b *inventory.Meta) bool {
	return a.Address != "" && a.Address == b.Address && a.Unit != nil && a.Unit.Dir == b.Unit.Dir
}

var modulePrefix = lazy.Compile(`^(module\.[\w-]+(\[[^]]*\])?\.)*`)

// mayAdd allows a new thing in the module instance of one of the claim's own, or in their root.
func (c *claim) mayAdd(thing *inventory.Made) right {
	address := thing.Address
	module := modulePrefix.FindString(address)
	local, _, _ := strings.Cut(address[len(module):], "[")
	declared := thing.Form == inventory.DataBlock || slices.Contains(c.Adds, thing.Kind) || slices.Contains(c.blocks, local) ||
		slices.Contains(c.copies, strings.TrimPrefix(local, thing.Kind+"."))
	inReach := slices.ContainsFunc(c.Of, func(m *inventory.Meta) bool {
		return m.Unit != nil && m.Unit.Dir == thing.Unit.Dir && (strings.HasPrefix(m.Address, module) || m.Address == address)
	})
	if declared && inReach {
		return own
	}
	return none
}

// mayRemove allows a thing of a declared kind to go, and with an object the Terraform block that declares it.
func (c *claim) mayRemove(thing *inventory.Made) right {
	declares := func(o *inventory.Object) bool {
		return thing.Form == inventory.ResourceBlock && slices.Contains(c.Removes, o.Kind) && sameDeclaration(&o.Meta, &thing.Meta)
	}
	if slices.Contains(c.Removes, thing.Kind) && c.owns(thing) == own || slices.ContainsFunc(c.Objects, declares) {
		return own
	}
	return none
}

// pathIntent names the things on a path. A cluster that is only one of several candidates is not among them.
func pathIntent(p *check.Path) repair.Intent {
	site := p.Caller.Site()
	intent := repair.Intent{Of: []*inventory.Meta{site.Workload}, Objects: site.Objects}
	if p.Identity != nil {
		intent.Of = append(intent.Of, &p.Identity.Meta)
	}
	if p.Cluster != nil && len(p.Alternatives) == 0 {
		intent.Of = append(intent.Of, &p.Cluster.Meta)
	}
	return intent
}

// A claimIndex finds the claims that may cover a change, without asking each of thousands.
type claimIndex struct {
	all    []*claim
	byName map[string][]*claim
}

func indexClaims(w *check.World, all []*claim) claimIndex {
	index := claimIndex{byName: map[string][]*claim{}}
	for _, c := range all {
		if c.world != w {
			continue
		}
		index.all = append(index.all, c)
		names := slices.Clone(c.blocks)
		for _, m := range c.Of {
			names = append(names, m.Address)
		}
		for _, o := range c.Objects {
			names = append(names, o.Kind+" "+o.Name.Text)
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			index.byName[name] = append(index.byName[name], c)
		}
	}
	return index
}

// best returns the most that any claim gives, and the claims that give it. No claim is for a variant.
func (index claimIndex) best(c effect.Change) (best right, by []*claim) {
	if c.Thing.Variant != "" {
		return none, nil
	}
	for _, candidates := range [][]*claim{index.byName[cmp.Or(c.Thing.Address, c.Thing.Name)], index.all} {
		by = nil
		for _, candidate := range candidates {
			switch r := candidate.covers(c); {
			case r > best:
				best, by = r, []*claim{candidate}
			case r == best && r != none:
				by = append(by, candidate)
			}
		}
		if best == own {
			break
		}
	}
	return best, by
}

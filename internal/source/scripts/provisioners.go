package scripts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
)

// FollowCommands follows those of one root, with the Env of a format's Finish. What they make is a part of that root's unit.
// The gap of a command that is understood no longer hides anything.
func FollowCommands(env *source.Env, unit *inventory.Unit, commands []*source.Command) *source.Result {
	g := newReading(newLibrary(env))
	var effects []*effect
	var doubt *inventory.Doubt
	for _, c := range commands {
		found, understood := g.followCommand(c)
		if c.Foreign {
			found, understood = slices.DeleteFunc(found, func(e *effect) bool { return e.change == nil }), false
		}
		effects = append(effects, found...)
		if slices.ContainsFunc(found, func(e *effect) bool { return e.apply != nil }) {
			doubt = cmp.Or(doubt, c.Doubt)
		}
		if understood {
			c.Gap.Hides = 0
			c.Gap.Quiet = true
		}
	}
	b := g.build(effects)
	b.root = unit
	b.Gaps = append(b.Gaps, g.troubles...)
	for _, m := range b.declared() {
		m.Unit = unit
		m.Doubt = cmp.Or(m.Doubt, doubt)
	}
	for _, m := range b.deployed() {
		m.Doubt = cmp.Or(m.Doubt, doubt)
	}
	for _, c := range b.Charts {
		c.Unit.Parent = unit
	}
	b.Settle = func(inv *inventory.Inventory) {
		b.settle(inv)
		// What a command makes has no address in the root, so its settings count as a script's do.
		for _, s := range inv.Settings {
			if slices.ContainsFunc(commands, func(c *source.Command) bool { return c.Gap.Quiet && c.Holds(s.At) }) {
				s.Block = ""
			}
		}
	}
	return &b.Result
}

// followCommand reports whether each line that could set up identity was understood.
func (g *reading) followCommand(c *source.Command) (effects []*effect, understood bool) {
	path := g.FS.Abs(c.Start.File)
	place := func(line, _ int) inventory.Pos {
		at := c.Start
		if c.Lines {
			at.Line += line - 1
		}
		return at
	}
	// Several commands may be written on one line, so each is judged by what it alone has followed.
	before := g.followed
	g.followed = map[inventory.Pos]bool{}
	defer maps.Copy(g.followed, before)
	r := g.newRun(&file{path: path, text: c.Text}, choice{})
	r.attempt(func(r *run) {
		r.dir = c.Dir
		for _, v := range c.Environment {
			r.vars[v.Name] = variable{items: []value{{text: v.Value, at: c.Start}}, exported: true}
		}
		understood = r.followText(&text{path: path, place: place}, c.Text)
	})
	// Commands that share one line of the file cannot be told apart by it, so there they are counted.
	setting := 0
	line := 1
	for statement := range strings.Lines(strings.ReplaceAll(c.Text, "\\\n", "\x00")) {
		if source.ScriptHides(strings.ReplaceAll(statement, "\x00", " ")) != 0 {
			setting++
			understood = understood && g.followed[inventory.Pos{File: c.Start.File, Line: place(line, 1).Line}]
		}
		line += 1 + strings.Count(statement, "\x00")
	}
	acting := 0
	for _, e := range r.effects {
		e.environment = "" // the root's unit has it
		if e.apply != nil {
			acting++
		}
	}
	return r.effects, understood && acting >= max(setting, 1)
}

// declared lists what the commands make in a cloud.
func (b *builder) declared() (all []*inventory.Meta) {
	all = appendMetas(all, b.Clusters, func(x *inventory.Cluster) *inventory.Meta { return &x.Meta })
	all = appendMetas(all, b.NodePools, func(x *inventory.NodePool) *inventory.Meta { return &x.Meta })
	all = appendMetas(all, b.Addons, func(x *inventory.Addon) *inventory.Meta { return &x.Meta })
	all = appendMetas(all, b.Providers, func(x *inventory.OIDCProvider) *inventory.Meta { return &x.Meta })
	all = appendMetas(all, b.Identities, func(x *inventory.Identity) *inventory.Meta { return &x.Meta })
	all = appendMetas(all, b.Credentials, func(x *inventory.Credential) *inventory.Meta { return &x.Meta })
	all = appendMetas(all, b.Associations, func(x *inventory.Association) *inventory.Meta { return &x.Meta })
	return appendMetas(all, b.Grants, func(x *inventory.Grant) *inventory.Meta { return &x.Meta })
}

// deployed lists what they send to a cluster.
func (b *builder) deployed() (all []*inventory.Meta) {
	all = appendMetas(all, b.Files, func(x *source.File) *inventory.Meta { return &x.Meta })
	all = appendMetas(all, b.Folders, func(x *source.Folder) *inventory.Meta { return &x.Meta })
	return appendMetas(all, b.Charts, func(x *source.Chart) *inventory.Meta { return &x.Meta })
}

func appendMetas[T any](all []*inventory.Meta, items []*T, meta func(*T) *inventory.Meta) []*inventory.Meta {
	for _, item := range items {
		all = append(all, meta(item))
	}
	return all
}

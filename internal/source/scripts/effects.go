package scripts

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// An effect is something that a command declares or deploys. It waits until all scripts are followed,
// since only a thing that is deployed in several ways has environments.
type effect struct {
	// thing says what it acts on, and way how.
	thing, way  string
	environment string
	// script is the file that holds the command, and entry the one that was run.
	script, entry string
	apply         func(b *builder, environment string)
	// root is set in place of apply for a Terraform command.
	root *source.Root
	// sent is set in place of both for the files whose text a command sends on.
	sent map[string]sending
	// change is set in place of all for a command that alters what is declared elsewhere.
	change *change
}

var nameWord = lazy.Compile(`[A-Za-z]+`)

func (r *run) emit(c *command, thing, way string, apply func(*builder, string)) *effect {
	r.spend(8)
	e := &effect{thing: thing, way: way, environment: r.environment, script: r.FS.Abs(c.at.File), entry: r.entry.path, apply: apply}
	// deploy-prod.sh names its own.
	for _, word := range nameWord.FindAllString(filepath.Base(r.entry.path), -1) {
		if e.environment == "" && inventory.StagesIn(word) != 0 {
			e.environment = word
		}
	}
	r.effects = append(r.effects, e)
	return e
}

// declares records a command that makes something in a cloud. add is given the Meta for it.
func (r *run) declares(c *command, address string, add func(*builder, inventory.Meta), inputs ...string) {
	r.understood(c)
	way := strings.Join(append(texts(c.words), inputs...), "\x00")
	r.emit(c, c.at.String(), way, func(b *builder, environment string) {
		if b.Reads(inventory.Environment{Name: environment}) {
			add(b, inventory.Meta{Address: address, Origin: c.at, Unit: b.unit(c.at.File, environment)})
		} else {
			b.leftOut(c.at)
		}
	})
}

// A builder turns effects into a result.
type builder struct {
	*reading
	source.Result
	units map[[2]string]*inventory.Unit
	// readers lists the units that are made from each file.
	readers map[string][]*inventory.Unit
	// placed holds the names of the clusters that things are sent to, and used the clusters whose identity settings a command reads or sets.
	placed map[string]bool
	used   map[*inventory.Cluster]bool
	// policies holds the text of each role's trust policy.
	policies map[*inventory.Identity]string
	// accounts are those that commands make or annotate.
	accounts []*account
	// changing are the effects with a change, and root is the unit whose provisioners run them, if any.
	changing []*effect
	root     *inventory.Unit
	// sent holds, by the name of a file, the command that sends its text on.
	sent map[string]sending
}

func (g *reading) build(effects []*effect) *builder {
	b := &builder{
		reading: g, units: map[[2]string]*inventory.Unit{}, readers: map[string][]*inventory.Unit{},
		placed: map[string]bool{}, used: map[*inventory.Cluster]bool{}, policies: map[*inventory.Identity]string{}, sent: map[string]sending{},
	}
	b.Symbols = g.Symbols // the result's field hides the reading's
	// environments lists, for each way of each thing, those that deploy it so.
	environments := map[string]map[string][]string{}
	for _, e := range effects {
		if environments[e.thing] == nil {
			environments[e.thing] = map[string][]string{}
		}
		if names := environments[e.thing][e.way]; !slices.Contains(names, e.environment) {
			environments[e.thing][e.way] = append(names, e.environment)
		}
	}
	done := map[[3]string]bool{}
	for _, e := range effects {
		maps.Copy(b.sent, e.sent)
		if e.change != nil {
			b.changing = append(b.changing, e)
		}
		ways := environments[e.thing]
		environment := e.environment
		if len(ways) == 1 {
			environment = ""
		}
		key := [3]string{e.thing, e.way, environment}
		isNamedElsewhere := environment == "" && len(ways) > 1 && len(ways[e.way]) > 1
		if e.apply == nil || done[key] || isNamedElsewhere {
			continue
		}
		done[key] = true
		e.apply(b, environment)
		for _, path := range []string{e.entry, e.script} {
			if !slices.Contains(b.Used, path) {
				b.Used = append(b.Used, path)
			}
		}
	}
	b.requestAccounts()
	b.Settle = b.settle
	return b
}

// unit is that of what the scripts of one folder make in a cloud.
func (b *builder) unit(file, environment string) *inventory.Unit {
	key := [2]string{filepath.ToSlash(filepath.Dir(file)), environment}
	if b.units[key] == nil {
		b.units[key] = &inventory.Unit{Dir: key[0], Environment: environment}
	}
	b.readBy(file, b.units[key])
	return b.units[key]
}

func (b *builder) readBy(file string, unit *inventory.Unit) {
	if !slices.Contains(b.readers[file], unit) {
		b.readers[file] = append(b.readers[file], unit)
	}
}

// leftOut lists a command that is for one of several environments, when those are not told apart.
func (b *builder) leftOut(at inventory.Pos) {
	if !b.FindsEnvironments {
		b.trouble(at, "it sets up several environments, and they are read as one here", inventory.HidesCloud|inventory.HidesObjects)
	}
}

// rewrite adds an edit of a file. A placeholder that gets several values is unknown.
func (b *builder) rewrite(edit source.Rewrite) {
	i := slices.IndexFunc(b.Rewrites, func(other source.Rewrite) bool { return other.Path == edit.Path && other.Old == edit.Old })
	if i < 0 {
		b.Rewrites = append(b.Rewrites, edit)
	} else if b.Rewrites[i].New != edit.New {
		b.Rewrites[i].New = b.Symbols.New(sym.Symbol{
			Key: "script placeholder " + edit.Old, Label: edit.Old, Text: true, Filled: true, Needs: "one value for " + edit.Old + ", which scripts replace with several",
		})
	}
	b.FS.MarkTemplate(edit.Path)
}

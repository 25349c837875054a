package scripts

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// A run is one way through one file, and through all that it calls.
type run struct {
	*reading
	state
	entry *file
	// folder is the entry's, as reports name it.
	folder string

	// choice is what this run takes its inputs to be, and choices those that it has found they could be.
	choice  choice
	choices []choice
	// environment names what is being deployed at this point, or is "".
	environment string

	text       *text
	self       string
	functions  map[string]function
	waiting    []state
	locals     map[string]*variable
	exportsAll bool
	// mayHaveEdited is set once a command that is not followed could have changed any file.
	mayHaveEdited bool
	// stdin is what a command reads unless it is redirected.
	stdin *value
	// onCommand, if set, sees each program first, and reports whether it is to be left at that.
	onCommand func(name string, c *command) bool
	// weakened is set once code that is not in view may have set a variable.
	weakened bool

	left, calls, generation int
	entered                 map[string]bool
	effects                 []*effect
}

// A choice is one environment that a script can be run for, with the values that this gives to symbols.
type choice struct {
	environment string
	values      map[string]string
}

// A text is a piece of shell. place turns a line and column in it into those of its file.
type text struct {
	path  string
	place func(line, column int) inventory.Pos
	// exact is set when it is as its file has it.
	exact bool
}

type function struct {
	body *syntax.Stmt
	text *text
}

func (g *reading) newRun(f *file, c choice) *run {
	r := &run{
		reading: g, entry: f, folder: g.FS.Rel(filepath.Dir(f.path)), choice: c, environment: c.environment, self: f.path,
		functions: map[string]function{}, entered: map[string]bool{}, left: maxSteps,
	}
	r.vars = map[string]variable{}
	r.files = map[string]value{}
	return r
}

// offer asks for the file to be followed again for each choice. Only the first offer counts, so choices never multiply.
func (r *run) offer(choices []choice) {
	if r.environment == "" && r.choices == nil && len(choices) <= maxEnvironments {
		r.choices = choices
	}
}

type tooLong struct{}

func (r *run) spend(steps int) {
	r.left -= steps
	r.steps += steps
	if r.left < 0 || r.steps > maxAllSteps {
		panic(tooLong{})
	}
}

// attempt keeps nothing of a run that passes a limit, since a later command might have undone it.
func (r *run) attempt(follow func(*run)) {
	defer func() {
		switch p := recover(); p {
		case nil:
		case tooLong{}:
			r.effects = nil
			r.choices = nil
			r.entered = nil
			if source.ScriptHides(r.entry.text) != 0 || bearsOnIdentity.MatchString(r.entry.text) {
				r.trouble(inventory.Pos{File: r.FS.Rel(r.entry.path), Line: 1, Column: 1}, "it takes too many steps to follow", inventory.HidesCloud|inventory.HidesObjects)
			}
		default:
			panic(p)
		}
	}()
	follow(r)
}

// enter follows a shell file in the present process. It reports whether it could.
func (r *run) enter(path, content string) bool {
	name := r.FS.Rel(path)
	place := func(line, column int) inventory.Pos { return inventory.Pos{File: name, Line: line, Column: column} }
	return r.followText(&text{path: path, place: place, exact: true}, content)
}

func (r *run) followText(t *text, content string) bool {
	r.spend(len(content) / 256)
	tree := r.parse(content)
	if tree == nil || r.calls >= maxCalls {
		return false
	}
	outer, mark := r.text, len(r.waiting)
	r.text = t
	r.calls++
	r.statements(tree.Stmts)
	r.gather(mark, returned)
	r.calls--
	r.text = outer
	return true
}

func (r *run) at(n syntax.Node) inventory.Pos {
	from, to := n.Pos(), n.End()
	at := r.text.place(int(from.Line()), int(from.Col()))
	if r.text.exact && from.Line() == to.Line() {
		at.Width = int(to.Col() - from.Col())
	}
	return at
}

// statements returns whether the last one succeeds.
func (r *run) statements(list []*syntax.Stmt) sym.Tri {
	status := sym.Yes
	for _, s := range list {
		if r.flow != going {
			break
		}
		status = r.statement(s)
	}
	return status
}

func (r *run) statement(s *syntax.Stmt) sym.Tri {
	r.spend(1)
	stdin := r.stdin
	var target *syntax.Redirect
	for _, redirect := range s.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			r.stdin = new(r.heredoc(redirect))
		case syntax.WordHdoc:
			r.stdin = new(r.word(redirect.Word))
		case syntax.RdrIn:
			r.stdin = new(r.read(r.word(redirect.Word)))
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob, syntax.DplOut:
			if redirect.N == nil || redirect.N.Value == "1" {
				target = redirect
			}
		default:
		}
	}
	var status sym.Tri
	if target == nil {
		status = r.compound(s.Cmd)
	} else if printed := r.capture(func() { status = r.compound(s.Cmd) }); target.Op != syntax.DplOut {
		r.write(r.word(target.Word).text, printed, target.Op == syntax.AppOut || target.Op == syntax.AppAll)
	}
	r.stdin = stdin
	if s.Negated {
		return status.Not()
	}
	return status
}

// capture returns what something prints.
func (r *run) capture(follow func()) value {
	before, mark := r.out, len(r.waiting)
	r.out = value{}
	follow()
	printed := r.out
	r.out = before
	for i := mark; i < len(r.waiting); i++ {
		r.waiting[i].out = before
	}
	return printed
}

func (r *run) subshell(follow func()) {
	before, mark := r.copyProcess(), len(r.waiting)
	follow()
	r.gather(mark, exited)
	r.process = before
}

func (r *run) print(v value) {
	r.out = r.concat(r.out, v)
}

func (r *run) assign(a *syntax.Assign) {
	if a.Name == nil || a.Naked {
		return
	}
	name := a.Name.Value
	old := r.vars[name]
	switch {
	case a.Index != nil:
		r.vars[name] = variable{items: r.withItem(name, old.items, a)}
	case a.Array != nil:
		var items []value
		if a.Append {
			items = slices.Clone(old.items)
		}
		for _, e := range a.Array.Elems {
			if e.Index != nil || e.Value == nil {
				items = []value{{text: r.input(name)}}
				break
			}
			items = append(items, r.fields([]*syntax.Word{e.Value})...)
		}
		r.spend(len(items))
		r.vars[name] = variable{items: items}
	case a.Append:
		r.set(name, r.concat(r.lookUp(name), r.word(a.Value)))
	default:
		r.set(name, r.word(a.Value))
	}
}

// withItem is an array after NAME[INDEX]=VALUE.
func (r *run) withItem(name string, items []value, a *syntax.Assign) []value {
	if i, ok := r.index(a.Index); ok && i < len(items) {
		items = slices.Clone(items)
		items[i] = r.word(a.Value)
		return items
	}
	return []value{{text: r.input(name)}}
}

func (r *run) declare(c *syntax.DeclClause) {
	exports := c.Variant.Value == "export"
	isLocal := !exports && c.Variant.Value != "readonly" && r.locals != nil
	for _, a := range c.Args {
		if a.Name == nil {
			option := r.word(a.Value).text
			exports = exports || option == "-x"
			isLocal = isLocal && option != "-g"
			if !strings.HasPrefix(option, "-") {
				r.weaken() // as in export $(cat .env)
			}
			continue
		}
		name := a.Name.Value
		if _, saved := r.locals[name]; isLocal && !saved {
			r.locals[name] = nil
			if old, isSet := r.vars[name]; isSet {
				r.locals[name] = &old
			}
			if a.Naked {
				r.set(name, value{})
			}
		}
		r.assign(a)
		if v, isSet := r.vars[name]; isSet && exports {
			v.exported = true
			r.vars[name] = v
		}
	}
}

func (r *run) call(c *syntax.CallExpr) sym.Tri {
	words := r.fields(c.Args)
	if len(words) == 0 {
		for _, a := range c.Assigns {
			r.assign(a)
		}
		return sym.Maybe
	}
	// Assignments in front of a command are for it alone.
	saved := map[string]*variable{}
	for _, a := range c.Assigns {
		name := a.Name.Value
		saved[name] = nil
		if old, isSet := r.vars[name]; isSet {
			saved[name] = &old
		}
		r.assign(a)
		r.vars[name] = variable{items: r.vars[name].items, exported: true}
	}
	cmd := &command{words: words, at: r.at(c.Args[0]), lastLine: r.text.place(int(c.End().Line()), 1).Line}
	cmd.input = value{text: sym.Anything, at: cmd.at}
	if r.stdin != nil {
		cmd.input = *r.stdin
	}
	status := r.dispatch(cmd)
	r.restore(saved)
	return status
}

func (r *run) restore(saved map[string]*variable) {
	for name, old := range saved {
		delete(r.vars, name)
		if old != nil {
			r.vars[name] = *old
		}
	}
}

func (r *run) callFunction(f function, c *command) sym.Tri {
	if r.calls >= maxCalls {
		r.print(r.result(c))
		return sym.Maybe
	}
	outer := r.process
	text := r.text
	locals := r.locals
	mark := len(r.waiting)
	r.args, r.argsKnown = c.words[1:], true
	r.text = f.text
	r.locals = map[string]*variable{}
	r.calls++
	r.statement(f.body)
	r.gather(mark, returned)
	r.calls--
	r.restore(r.locals)
	r.args = outer.args
	r.argsKnown = outer.argsKnown
	r.shifted = outer.shifted
	r.text = text
	r.locals = locals
	return sym.Maybe
}

package scripts

import (
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A flow says why the statements that follow are not reached.
type flow uint8

const (
	going flow = iota
	continued
	broke
	returned
	exited
)

// A variable has one item, unless it is an array.
type variable struct {
	items    []value
	exported bool
}

func (v variable) text() string { return strings.Join(texts(v.items), "\x00") }

// lost is the working directory after a change to one that is not in view.
const lost = "\x00"

// A process is what a subshell's changes do not outlive.
type process struct {
	vars map[string]variable
	// args are the positional parameters. When those are the user's, they are nil and shifted counts the ones that are gone.
	args      []value
	argsKnown bool
	shifted   int
	// dir is "" until the script says where it runs.
	dir, previousDir string
	pushed           []string
}

// A state is all that the commands so far have changed.
type state struct {
	process
	flow flow
	// out is what has been printed, and files what has been written.
	out   value
	files map[string]value
	kube  kubeContext
	// project is the one that gcloud is set to.
	project string
}

// A kubeContext is where kubectl and Helm send things.
type kubeContext struct {
	cluster, namespace string
	// cloud is that of the cluster, if there is one.
	cloud inventory.Cloud
	// file is the kubeconfig that names the cluster, or "" for the usual one.
	file string
	// local is set for a cluster on the same machine, which no cloud trusts.
	local bool
}

func (r *run) copyProcess() process {
	r.spend(len(r.vars) / 8)
	p := r.process
	p.vars = maps.Clone(p.vars)
	p.pushed = slices.Clone(p.pushed)
	return p
}

func (r *run) copyState() state {
	s := r.state
	s.process = r.copyProcess()
	s.files = maps.Clone(s.files)
	return s
}

func (r *run) set(name string, v value) {
	r.vars[name] = variable{items: []value{v}, exported: r.vars[name].exported || r.exportsAll}
}

// either follows two ways of which one is taken, and keeps what they agree on.
func (r *run) either(first, second func()) {
	before := r.copyState()
	first()
	after := r.state
	r.state = before
	second()
	r.state = r.join(after, r.state)
}

// join merges the ends of two ways. One that has left early waits for the end of its loop or function.
func (r *run) join(a, b state) state {
	if a.flow > b.flow {
		a, b = b, a
	}
	if a.flow != b.flow {
		if b.flow != exited {
			r.waiting = append(r.waiting, b)
		}
		return a
	}
	r.spend(len(a.vars) / 8)
	for name := range b.vars {
		if _, both := a.vars[name]; !both {
			a.vars[name] = r.joinVariable(name, variable{items: []value{{text: r.input(name)}}}, b.vars[name])
		}
	}
	for name, mine := range a.vars {
		theirs, both := b.vars[name]
		if !both {
			theirs = variable{items: []value{{text: r.input(name)}}}
		}
		a.vars[name] = r.joinVariable(name, mine, theirs)
	}
	for path, theirs := range b.files {
		mine, both := a.files[path]
		if !both && r.FS.IsFile(path) {
			mine = r.onDisk(path)
		}
		a.files[path] = r.joinText(mine, theirs, both || r.FS.IsFile(path))
	}
	a.out = r.joinText(a.out, b.out, true)
	if a.dir != b.dir {
		a.dir = lost
	}
	if a.shifted != b.shifted || len(a.args) != len(b.args) {
		r.generation++
		a.args = nil
		a.argsKnown = false
		a.shifted = r.generation * maxTurns
	}
	if a.kube.cloud != b.kube.cloud {
		a.kube.cloud = ""
	}
	a.kube = kubeContext{
		cloud:     a.kube.cloud,
		cluster:   r.agreed("cluster", a.kube.cluster, b.kube.cluster),
		namespace: r.agreed("namespace", a.kube.namespace, b.kube.namespace),
		file:      r.agreed("kubeconfig", a.kube.file, b.kube.file),
		local:     a.kube.local && b.kube.local,
	}
	a.project = r.agreed("project", a.project, b.project)
	return a
}

// agreed is a setting that two ways give, or that one of them makes and the other leaves alone.
func (r *run) agreed(name, a, b string) string {
	switch {
	case a == b || b == "":
		return a
	case a == "":
		return b
	}
	return r.oneOf(name, a, b)
}

func (r *run) oneOf(name, a, b string) string {
	return r.unknown(sym.Symbol{
		Key: r.folder + " " + name + " " + min(a, b) + " or " + max(a, b), Label: name, Needs: "one value for " + name + ", which a condition in the script chooses",
	})
}

func (r *run) joinVariable(name string, a, b variable) variable {
	a.exported = a.exported || b.exported
	x, y := a.text(), b.text()
	if x == y {
		return a
	}
	if len(a.items) != 1 || len(b.items) != 1 {
		// Of an array that one way adds to, the shared items are known.
		shared := 0
		for shared < min(len(a.items), len(b.items)) && a.items[shared].text == b.items[shared].text {
			shared++
		}
		a.items = append(slices.Clone(a.items[:shared]), value{text: r.oneOf("$"+name, x, y)})
		return a
	}
	if r.Symbols.Bare(y) != nil && !r.lookedUp[y] && r.defaults[x] != y || y == "" || r.defaults[y] == x {
		x, y = y, x
		a.items, b.items = b.items, a.items
	}
	// Now x is the one that says less.
	v := b.items[0]
	switch {
	case r.defaults[x] == y && y != "":
		v = a.items[0]
	case (x == "" || r.Symbols.Bare(x) != nil) && r.lookedUp[y], x == "" && r.Symbols.Bare(y) != nil:
	case y == "" && r.Symbols.Bare(x) != nil:
		v = a.items[0]
	case x == r.input(name) && y != "", r.isArgument(x) && y != "":
		v = v.with(r.usually(name, y))
	default:
		v = value{text: r.oneOf("$"+name, x, y), at: v.at}
	}
	a.items = []value{v}
	return a
}

// joinText takes the longer of two texts when one way only adds to the other's.
func (r *run) joinText(a, b value, both bool) value {
	if len(a.text) > len(b.text) {
		a, b = b, a
	}
	switch {
	case a.text == b.text:
		b.certain = min(a.sure(), b.sure())
		b.partial = a.partial || b.partial
		return b
	case !both:
		return b
	case strings.HasPrefix(b.text, a.text):
		b.certain = min(a.sure(), b.sure())
		b.partial = true
		return b
	}
	return value{text: r.oneOf("a text", a.text, b.text), at: b.at}
}

// gather ends a loop's turn or a function: the ways that left it early, since the mark, join the one that got to its end.
func (r *run) gather(mark int, upTo flow) {
	if r.flow <= upTo {
		r.flow = going
	}
	waiting := slices.Clone(r.waiting[mark:])
	r.waiting = r.waiting[:mark]
	for _, s := range waiting {
		if s.flow <= upTo {
			s.flow = going
		}
		r.state = r.join(r.state, s)
	}
}

// weaken is for code that is not in view, and may set any variable.
func (r *run) weaken() {
	r.weakened = true
	for name, v := range r.vars {
		if len(v.items) == 1 && v.items[0].text != "" && !r.Symbols.HasToken(v.items[0].text) && !strings.ContainsAny(v.items[0].text, " \n") {
			r.set(name, v.items[0].with(r.usually(name, v.items[0].text)))
		}
	}
}

package scripts

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/manifest"
)

// Make and Task run each line of a recipe in a shell of its own. Make's are read only for what they give Terraform.

// A definition is a task runner's variable. One that is optional, or is set in several ways, is an input.
type definition struct {
	text             string
	optional, varies bool
}

type definitions map[string]definition

func (d definitions) add(name, text string, optional bool) {
	old, again := d[name]
	d[name] = definition{text: text, optional: optional, varies: again && (old.varies || old.text != text)}
}

// fill replaces the uses of variables. A call of a function is unknown.
func (r *run) fill(text string, uses *lazy.Regexp, known definitions, depth int) string {
	return uses.ReplaceAllStringFunc(text, func(use string) string {
		r.spend(1)
		name := strings.Trim(use, "$(){}. ")
		d, isDefined := known[name]
		switch {
		case use == "$$":
			return "$"
		case !plainName.MatchString(name), depth > maxCalls:
			return sym.Anything
		case !isDefined || d.varies:
			return r.input(name)
		}
		filled := r.fill(d.text, uses, known, depth+1)
		r.spend(len(filled) / 16)
		// A default that is a name may be one of several environments; any other is taken as it is.
		if d.optional && plainName.MatchString(filled) {
			return r.usually(name, filled)
		}
		return filled
	})
}

func (g *reading) recipes(f *file) []func(*run) {
	switch {
	case f.language == taskfile:
		return g.tasks(f)
	case !strings.Contains(f.text, "-var"):
		return nil
	}
	return g.makeRecipes(f)
}

var (
	makeAssignment = lazy.Compile(`^(?:export +|override +)?([\w.-]+)\s*(\?|\+|:{1,2})?=\s*(.*?)\s*(#.*)?$`)
	// makeOverride matches a variable that one target sets.
	makeOverride = lazy.Compile(`(?:\$\(eval +|^[^\t#=]+: *(?:export +)?)([\w.-]+)\s*[?+:]*=`)
	makeUse      = lazy.Compile(`\$\$|\$\([^()]*\)|\$\{[^{}]*\}|\$[@*<]`)
)

func (g *reading) makeRecipes(f *file) (recipes []func(*run)) {
	dir := filepath.Dir(f.path)
	known := definitions{"CURDIR": {text: dir}}
	number, first, whole := 0, 0, ""
	for line := range strings.Lines(f.text + "\n") {
		number++
		if whole == "" {
			first = number
		}
		rest, goesOn := strings.CutSuffix(strings.TrimSuffix(line, "\n"), `\`)
		whole += rest
		if goesOn {
			continue
		}
		line, whole = whole, ""
		if m := makeOverride.FindStringSubmatch(line); m != nil && !makeAssignment.MatchString(line) {
			known[m[1]] = definition{varies: true}
		} else if m := makeAssignment.FindStringSubmatch(line); m != nil {
			known.add(m[1], m[3], m[2] == "?")
		} else if strings.HasPrefix(line, "\t") {
			at := inventory.Pos{File: g.FS.Rel(f.path), Line: first, Column: 1}
			recipes = append(recipes, func(r *run) {
				r.dir = dir
				r.recipe(&text{path: f.path, place: func(int, int) inventory.Pos { return at }}, r.fill(strings.TrimLeft(line, "\t @+-"), makeUse, known, 0))
			})
		}
	}
	return recipes
}

func (r *run) recipe(t *text, line string) {
	if strings.Contains(line, "-var") {
		r.followText(t, line)
	}
}

var taskUse = lazy.Compile(`\{\{.*?\}\}`)

func (g *reading) tasks(f *file) (recipes []func(*run)) {
	docs, _ := manifest.Parse(g.Symbols, g.FS.Rel(f.path), []byte(f.text)) // what is not followed is listed
	if len(docs) != 1 {
		return nil
	}
	for _, task := range docs[0].Each("tasks") {
		recipes = append(recipes, func(r *run) { r.task(docs[0], task) })
	}
	return recipes
}

// task follows the commands of one task. Source: "Variables" and "Environment variables" in Task's guide.
func (r *run) task(doc, task *inventory.Node) {
	dir := filepath.Dir(r.entry.path)
	r.dir = dir
	known := definitions{"ROOT_DIR": {text: dir}, "TASKFILE_DIR": {text: dir}}
	r.defineAll(known, doc.Get("vars"), true)
	if own := task.String("dir"); own != "" {
		r.changeDirectory("cd", []string{r.fill(own, taskUse, known, 0)})
	}
	r.defineAll(known, task.Get("vars"), false)
	for _, v := range doc.Get("env").Merge(task.Get("env")).Each() {
		r.vars[v.Key] = variable{items: []value{{text: r.taskValue(v, known), at: inventory.Locate(v.Origin).At}}, exported: true}
	}
	lines := append(task.Each("cmds"), task.Get("cmd"))
	switch task.Kind {
	case inventory.List:
		lines = task.Items
	case inventory.String:
		lines = []*inventory.Node{task}
	default:
	}
	for _, line := range lines {
		if line.Kind == inventory.Map && line.Get("task").Text != "" {
			r.kube.cluster = "" // the other task may choose another
		}
		if line.Kind == inventory.Map {
			line = line.Get("cmd")
		}
		text := r.fill(line.Text, taskUse, known, 0)
		if tries.MatchString(task.Key) && !strings.Contains(task.Key, "deploy") && !strings.Contains(text, "var-file") {
			continue
		}
		r.subshell(func() { r.followText(embedded(r.entry.path, line), text) })
	}
}

// defineAll adds a Taskfile's variables. Those at its top are optional, since the command line replaces them.
func (r *run) defineAll(known definitions, vars *inventory.Node, optional bool) {
	for _, v := range vars.Each() {
		// One that refers to itself, as in {{.ENV | default "dev"}}, is an input.
		if v.Kind == inventory.Map {
			known[v.Key] = definition{text: r.taskValue(v, known)}
		} else {
			known[v.Key] = definition{text: v.Text, optional: optional, varies: v.Kind == inventory.List || strings.Contains(v.Text, "."+v.Key)}
		}
	}
}

// taskValue is a variable's text, or what its sh command prints.
func (r *run) taskValue(v *inventory.Node, known definitions) string {
	if v.Kind != inventory.Map {
		return r.fill(v.Text, taskUse, known, 0)
	}
	command := v.Get("sh")
	printed := r.capture(func() {
		r.subshell(func() { r.followText(embedded(r.entry.path, command), r.fill(command.Text, taskUse, known, 0)) })
	})
	return cmp.Or(strings.TrimRight(printed.text, "\n"), r.input(v.Key))
}

package helm

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// A chart for others to install often writes no identity until it is asked to. Rendered with its defaults, it would show nothing.

var (
	identityText = lazy.Compile(`azure\.workload\.identity/(use|client-id)|eks\.amazonaws\.com/role-arn|iam\.gke\.io/gcp-service-account`)
	negates      = lazy.Compile(`\b(not|empty|ne)\b|\bfalse\b`)
	// awaitsIdentity is text after which a template writes the identity.
	awaitsIdentity = lazy.Compile(`(client-id|role-arn|gcp-service-account)["']?: *["']?$`)
	isEither       = lazy.Compile(`^\(?or\b`)
)

// A switchFinder gathers the values that guard a chart's identity settings, and are false or empty by default.
type switchFinder struct {
	branchWalker
	defaults *inventory.Node
	// helpers are the quoted names of the named templates that hold such settings.
	helpers []string
	// on are the values to set, and others those that choose an alternative to one of them.
	on, others []string
	// isSwitched is set while the search is inside a branch that a switch opens.
	isSwitched bool
}

// switchOn sets those values, and lists them. An empty one, such as a client id, gets a symbol.
func (rel *release) switchOn(c *local) (names []string) {
	var own []*templateFile
	for _, f := range c.files {
		if strings.HasPrefix(f.Name, "templates/") {
			own = append(own, c.template(f.Name))
		}
	}
	f := &switchFinder{branchWalker: branchWalker{release: rel, variables: map[string][]string{"$": {}}}, defaults: c.defaults}
	for _, t := range own {
		if !identityText.MatchString(t.text) {
			continue
		}
		for name, tree := range t.trees() {
			if identityText.MatchString(tree.Root.String()) {
				f.helpers = append(f.helpers, `"`+name+`"`)
			}
		}
	}
	if len(f.helpers) == 0 {
		return nil
	}
	for _, t := range own {
		if f.holdsIdentity(t.text) {
			for _, tree := range t.trees() {
				f.search(tree.Root, []string{}, &f.on)
			}
		}
	}
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(f.on))), func(name string) bool { return slices.Contains(f.others, name) })
	for _, name := range names {
		keys := strings.Split(name, ".")
		var value any = true
		if c.defaults.Get(keys...).Kind != inventory.Bool {
			value = rel.table.New(sym.Symbol{
				Key: rel.Address + " " + name, Label: "value of " + name, Text: true, Filled: true, Needs: "a values file that sets " + name + " (--values)",
			})
		}
		setValue(rel.values, keys, value)
	}
	return names
}

func setValue(values map[string]any, keys []string, value any) {
	for _, key := range keys[:len(keys)-1] {
		inner, isMap := values[key].(map[string]any)
		if !isMap {
			inner = map[string]any{}
			values[key] = inner
		}
		values = inner
	}
	values[keys[len(keys)-1]] = value
}

func (f *switchFinder) holdsIdentity(text string) bool {
	return identityText.MatchString(text) || slices.ContainsFunc(f.helpers, func(name string) bool { return strings.Contains(text, name) })
}

// search adds to a list the switches of the branches that lead to a setting.
func (f *switchFinder) search(list *parse.ListNode, dot []string, into *[]string) {
	if list == nil || f.depth > maxBranchDepth {
		return
	}
	f.depth++
	defer func() { f.depth-- }()
	for i, node := range list.Nodes {
		var branch *parse.BranchNode
		inner := dot
		switch n := node.(type) {
		case *parse.ActionNode:
			// Whoever switches the wiring on also fills in the identity.
			if f.isSwitched && into == &f.on && i > 0 && awaitsIdentity.MatchString(list.Nodes[i-1].String()) {
				*into = append(*into, f.emptyValue(n.Pipe, dot)...)
			}
			continue
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
			inner = nil
			if fields := f.fields(n.Pipe, dot); len(fields) == 1 {
				inner = fields[0]
			}
		default:
			continue
		}
		if !f.holdsIdentity(branch.List.String()) {
			f.search(branch.ElseList, dot, into)
			continue
		}
		switches := f.switchesOf(branch.Pipe, dot)
		*into = append(*into, switches...)
		outer := f.isSwitched
		f.isSwitched = outer || len(switches) > 0
		f.search(branch.List, inner, into)
		f.isSwitched = outer
		if len(switches) > 0 {
			var alternatives []string
			f.search(branch.ElseList, dot, &alternatives)
			f.others = append(f.others, slices.DeleteFunc(alternatives, func(name string) bool { return slices.Contains(switches, name) })...)
		}
	}
}

// emptyValue names the one value that a pipeline writes, if it is empty by default.
func (f *switchFinder) emptyValue(pipe *parse.PipeNode, dot []string) []string {
	fields := f.fields(pipe, dot)
	if len(fields) != 1 || len(fields[0]) < 2 || fields[0][0] != "Values" || strings.Contains(pipe.String(), "default ") {
		return nil
	}
	if n := f.defaults.Get(fields[0][1:]...); n.Kind == inventory.Null || n.Kind == inventory.String && n.Text == "" {
		return []string{strings.Join(fields[0][1:], ".")}
	}
	return nil
}

// switchesOf lists the values that would make a condition true.
func (f *switchFinder) switchesOf(pipe *parse.PipeNode, dot []string) (names []string) {
	condition := pipe.String()
	if negates.MatchString(condition) {
		return nil
	}
	for _, field := range f.fields(pipe, dot) {
		if len(field) < 2 || field[0] != "Values" {
			continue
		}
		n := f.defaults.Get(field[1:]...)
		isEmpty := n.Kind == inventory.Null || n.Kind == inventory.String && n.Text == ""
		switch {
		case n.Kind == inventory.Bool && n.Text == "false", isEmpty && !compares.MatchString(condition):
			names = append(names, strings.Join(field[1:], "."))
		case n.Text != "" && isEither.MatchString(condition):
			return nil // it holds already
		}
	}
	if isEither.MatchString(condition) {
		return names[:min(len(names), 1)]
	}
	return names
}

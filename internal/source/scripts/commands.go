package scripts

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// A command is one call of a program, with its words expanded.
type command struct {
	words    []value
	input    value
	at       inventory.Pos
	lastLine int
}

func (c *command) rest() *command {
	next := *c
	next.words = c.words[1:]
	return &next
}

var (
	shells = among("bash sh zsh dash")
	// onlyReads lists the programs that leave the files in their arguments as they are.
	onlyReads = among("rm ls chmod grep diff head tail wc less more sha256sum shasum md5sum stat mkdir touch trap yamllint kubeconform kubeval git")
)

func (r *run) dispatch(c *command) sym.Tri {
	name := r.usual(c.words[0].text)
	if f, isFunction := r.functions[name]; isFunction {
		return r.callFunction(f, c)
	}
	if status, isBuiltIn := r.builtIn(name, c); isBuiltIn {
		return status
	}
	if shells(filepath.Base(name)) {
		script := c.rest()
		for len(script.words) > 0 && strings.HasPrefix(script.words[0].text, "-") && script.words[0].text != "-c" {
			script = script.rest()
		}
		if len(script.words) > 0 && r.runScript(script) {
			return sym.Maybe
		}
	}
	if strings.Contains(name, "/") && r.runScript(c) {
		return sym.Maybe
	}
	if printed, understood := r.program(filepath.Base(name), c); understood {
		r.print(printed)
		return sym.Maybe
	}
	if r.Symbols.HasToken(name) {
		r.kube.cluster = "" // an unknown program may be one that chooses another
	}
	r.mayHaveEdited = r.mayHaveEdited || r.mayEdit(name, c)
	// It may write to any file that it is given.
	for _, w := range c.words[1:] {
		if len(r.files) == 0 || onlyReads(name) || slices.Contains(clients, name) {
			break
		}
		if path := r.find(w.text); r.files[path].text != "" {
			r.files[path] = r.result(c)
		}
	}
	r.print(r.result(c))
	return sym.Maybe
}

var clients = []string{"kubectl", "helm", "az", "aws", "gcloud", "eksctl", "azwi", "terraform", "tofu"}

// program follows a tool, and returns what it prints.
func (r *run) program(name string, c *command) (printed value, understood bool) {
	switch {
	case r.onCommand != nil && r.onCommand(name, c):
		return value{}, false
	case name == "terraform" || name == "tofu":
		return r.terraform(c)
	case r.entry.language == makefile && slices.Contains(clients, name):
		// What a recipe's variables hold hangs on the targets that run before it.
		return value{}, false
	}
	switch name {
	case "kubectl":
		return r.kubectl(c)
	case "kustomize":
		return r.kustomize(c)
	case "helm":
		return r.helm(c)
	case "az":
		return r.az(c)
	case "azwi":
		return r.azwi(c)
	case "aws":
		return r.aws(c)
	case "eksctl":
		return r.eksctl(c)
	case "gcloud":
		return r.gcloud(c)
	case "kubectx", "kubens", "oc":
		r.kube = kubeContext{}
		return value{}, false
	case "kind", "k3d", "minikube":
		if words := texts(c.words); slices.Contains(words, "create") || slices.Contains(words, "start") {
			r.kube = kubeContext{local: true}
		}
		return value{}, false
	}
	return r.filter(name, c)
}

// runScript follows a script that is run as a program, and reports whether it could.
func (r *run) runScript(c *command) bool {
	path := r.find(c.words[0].text)
	content := r.onDisk(path)
	if content.sources == nil || r.entry.language == makefile ||
		!source.IsScript(path, content.text) || r.isTrial(path) || r.parse(content.text) == nil {
		return false
	}
	self := r.self
	functions := r.functions
	locals := r.locals
	exportsAll := r.exportsAll
	r.self = path
	r.functions = map[string]function{}
	r.locals = nil
	r.exportsAll = false
	r.subshell(func() {
		maps.DeleteFunc(r.vars, func(_ string, v variable) bool { return !v.exported })
		r.takeArguments(c.words[1:])
		r.entered[path] = true
		r.enter(path, content.text)
	})
	r.self = self
	r.functions = functions
	r.locals = locals
	r.exportsAll = exportsAll
	return true
}

// takeArguments sets the positional parameters. With the caller's own "$@" among them, their places are not known.
func (r *run) takeArguments(words []value) {
	r.args = words
	r.argsKnown = true
	r.shifted = 0
	if slices.ContainsFunc(words, func(w value) bool {
		s := r.Symbols.Bare(w.text)
		return s != nil && strings.HasSuffix(s.Key, " $@")
	}) {
		r.args, r.argsKnown = nil, false
	}
}

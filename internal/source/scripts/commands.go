package scripts

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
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

// options are the words of a command, sorted.
type options struct {
	operands []value
	flags    []flag
}

// A flag has no dashes in its name. One that takes no value has the text "true".
type flag struct {
	name string
	value
}

// options sorts the words after the program. takes says whether a flag is followed by its value.
func (c *command) options(takes func(name string) bool) (o options) {
	for i := 1; i < len(c.words); i++ {
		w := c.words[i]
		if !strings.HasPrefix(w.text, "-") || w.text == "-" {
			o.operands = append(o.operands, w)
			continue
		}
		name, text, joined := strings.Cut(strings.TrimLeft(w.text, "-"), "=")
		isFollowed := i+1 < len(c.words) && (!strings.HasPrefix(c.words[i+1].text, "-") || c.words[i+1].text == "-")
		switch {
		case joined:
			w.text = text
		case takes(name) && isFollowed:
			i++
			w = c.words[i]
		default:
			w.text = "true"
		}
		o.flags = append(o.flags, flag{name, w})
	}
	return o
}

// among is for a program whose flags that take a value are listed, and except for one whose other flags are.
func among(names string) func(string) bool {
	list := strings.Fields(names)
	return func(name string) bool { return slices.Contains(list, name) }
}

func except(names string) func(string) bool {
	isListed := among(names)
	return func(name string) bool { return !isListed(name) }
}

func (o options) all(names ...string) (values []value) {
	for _, f := range o.flags {
		if slices.Contains(names, f.name) {
			values = append(values, f.value)
		}
	}
	return values
}

// get returns the last value of a flag that has any of these names.
func (o options) get(names ...string) value {
	values := o.all(names...)
	if len(values) == 0 {
		return value{}
	}
	return values[len(values)-1]
}

func (o options) has(names ...string) bool {
	text := o.get(names...).text
	return text != "" && text != "false"
}

func (o options) operand(i int) value {
	if i >= len(o.operands) {
		return value{}
	}
	return o.operands[i]
}

// is reports whether the operands start with any of these runs of words.
func (o options) is(verbs ...string) bool {
	return slices.ContainsFunc(verbs, func(verb string) bool {
		words := strings.Fields(verb)
		return len(o.operands) >= len(words) && slices.Equal(texts(o.operands[:len(words)]), words)
	})
}

// isOpen reports whether a command may have flags in an unknown word, beyond the operands that it takes.
func (r *run) isOpen(o options, operands int) bool {
	return len(o.operands) > operands && slices.ContainsFunc(o.operands[operands:], func(v value) bool { return r.isOpaque(v.text) })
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

func (r *run) builtIn(name string, c *command) (status sym.Tri, isBuiltIn bool) {
	words := texts(c.words[1:])
	switch name {
	case ":", "true":
	case "false":
		return sym.No, true
	case "[":
		return r.test(words[:max(0, len(words)-1)]), true
	case "test":
		return r.test(words), true
	case "exit":
		r.flow = exited
	case "return":
		r.flow = returned
	case "break":
		r.flow = broke
	case "continue":
		r.flow = continued
	case "command", "sudo", "exec", "nohup":
		if len(words) == 0 || strings.HasPrefix(words[0], "-") {
			return sym.Maybe, false
		}
		// "command" passes over a function of the same name.
		f, isFunction := r.functions[words[0]]
		delete(r.functions, words[0])
		status = r.dispatch(c.rest())
		if isFunction {
			r.functions[words[0]] = f
		}
		return status, true
	case "source", ".":
		r.source(c)
	case "eval":
		if len(words) > 0 && words[0] == "echo" {
			return sym.Maybe, false
		}
		r.weaken()
	case "cd", "pushd", "popd":
		r.changeDirectory(name, words)
	case "pwd":
		r.print(value{text: r.workingDirectory() + "\n"})
	case "shift":
		r.shift(words)
	case "set":
		r.exportsAll = slices.Contains(words, "-a") || slices.Contains(words, "allexport") && words[0] == "-o" ||
			r.exportsAll && !slices.Contains(words, "+a") && !slices.Contains(words, "allexport")
		if len(words) > 0 && words[0] == "--" {
			r.takeArguments(c.words[2:])
		}
	case "unset":
		for _, variable := range words {
			r.set(variable, value{})
		}
	case "read", "mapfile", "readarray", "getopts":
		r.readInto(name, c)
		return sym.Maybe, true
	case "echo":
		r.echo(c.words[1:])
	case "printf":
		r.printf(c)
	default:
		return sym.Maybe, false
	}
	return sym.Yes, true
}

func (r *run) source(c *command) {
	if len(c.words) < 2 {
		return
	}
	r.offerFiles(c.words[1].text, nil)
	path := r.find(c.words[1].text)
	content := r.read(c.words[1])
	if r.isOpaque(content.text) || !r.enter(path, content.text) {
		r.weaken()
		return
	}
	r.entered[path] = true
}

func (r *run) changeDirectory(name string, words []string) {
	words = slices.DeleteFunc(words, func(w string) bool { return w == "--" || w == "-P" || w == "-L" })
	next := lost
	switch {
	case name == "popd" && len(r.pushed) > 0:
		next = r.pushed[len(r.pushed)-1]
		r.pushed = r.pushed[:len(r.pushed)-1]
	case len(words) == 0:
	case words[0] == "-":
		next = r.previousDir
	default:
		r.offerFiles(words[0], nil)
		if path := r.find(words[0]); r.FS.IsDir(path) {
			next = path
		}
	}
	if name == "pushd" {
		r.pushed = append(r.pushed, r.dir)
	}
	r.dir, r.previousDir = next, r.dir
}

func (r *run) shift(words []string) {
	count := 1
	if len(words) > 0 {
		var err error
		if count, err = strconv.Atoi(words[0]); err != nil || count < 0 || count > maxTurns {
			r.generation++
			r.args = nil
			r.argsKnown = false
			r.shifted = r.generation * maxTurns
			return
		}
	}
	if r.argsKnown {
		r.args = r.args[min(count, len(r.args)):]
	} else {
		r.shifted += count
	}
}

// readInto makes each variable that is read an input, but for a whole heredoc.
func (r *run) readInto(program string, c *command) {
	o := c.options(func(name string) bool {
		return program == "read" && strings.ContainsAny(name[max(0, len(name)-1):], "pdtnNu")
	})
	for _, operand := range o.operands {
		name := operand.text
		delimiter := slices.IndexFunc(o.flags, func(f flag) bool { return strings.HasSuffix(f.name, "d") && f.text == "" })
		switch {
		case !syntax.ValidName(name):
		case program == "read" && delimiter >= 0 && len(o.operands) == 1:
			r.set(name, c.input)
		default:
			key := c.at.String() + " " + name + " " + c.input.text
			r.set(name, value{text: r.unknown(sym.Symbol{Key: key, Label: "$" + name, Needs: "the value that the script reads into $" + name})})
		}
	}
	if program == "getopts" {
		r.set("OPTARG", value{text: r.argument("OPTARG")})
	}
}

func (r *run) echo(words []value) {
	end, escapes := "\n", false
	for len(words) > 0 && slices.Contains([]string{"-n", "-e", "-ne", "-en"}, words[0].text) {
		if strings.Contains(words[0].text, "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(words[0].text, "e")
		words = words[1:]
	}
	var line value
	for i, w := range words {
		if i > 0 {
			line = r.concat(line, value{text: " "})
		}
		line = r.concat(line, w)
	}
	if escapes {
		line = line.with(controls.Replace(line.text))
	}
	line.text += end
	r.print(line)
}

var verb = lazy.Compile(`%.?`)

func (r *run) printf(c *command) {
	words := c.words[1:]
	if len(words) > 1 && words[0].text == "-v" {
		r.set(words[1].text, value{text: strings.TrimSpace(r.result(c).text)})
		return
	}
	if len(words) == 0 {
		return
	}
	format := words[0].with(controls.Replace(words[0].text))
	verbs := verb.FindAllString(format.text, -1)
	if len(verbs) != len(words)-1 || slices.ContainsFunc(verbs, func(v string) bool { return v != "%s" }) {
		r.print(r.result(c))
		return
	}
	var printed value
	for i, piece := range strings.Split(format.text, "%s") {
		if i > 0 {
			printed = r.concat(printed, words[i])
		}
		if piece == "\n" {
			printed.text += piece
		} else {
			printed = r.concat(printed, value{text: piece, at: format.at})
		}
	}
	r.print(printed)
}

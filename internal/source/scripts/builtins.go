package scripts

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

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

package scripts

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Words are expanded here and not by mvdan.cc/sh/v3/expand, which would take a symbol's token for its text, and keeps no origins.

// The characters that a backslash escapes. Source: "Quoting" and "Here Documents" in the Bash manual.
var (
	escapedBare    = lazy.Compile(`(?s)\\(.)`)
	escapedQuoted  = lazy.Compile("\\\\([$`\"\\\\])|\\\\\n")
	escapedHeredoc = lazy.Compile("\\\\([$`\\\\])|\\\\\n")
)

// word expands a word that is not split.
func (r *run) word(w *syntax.Word) value {
	if w == nil {
		return value{}
	}
	v := r.parts(w.Parts, escapedBare)
	if !strings.Contains(v.text, "\n") {
		v.at, v.lines = r.at(w), nil
	}
	return v
}

func (r *run) parts(parts []syntax.WordPart, escaped *lazy.Regexp) (v value) {
	for _, part := range parts {
		r.spend(1)
		v = r.concat(v, r.part(part, escaped))
	}
	return v
}

func (r *run) part(part syntax.WordPart, escaped *lazy.Regexp) value {
	switch p := part.(type) {
	case *syntax.Lit:
		if escaped == nil || !strings.Contains(p.Value, `\`) {
			return r.literal(p.Value, p)
		}
		return r.literal(escaped.ReplaceAllString(p.Value, "$1"), p)
	case *syntax.SglQuoted:
		if p.Dollar {
			return r.literal(controls.Replace(p.Value), p)
		}
		return r.literal(p.Value, p)
	case *syntax.DblQuoted:
		return r.parts(p.Parts, escapedQuoted)
	case *syntax.ParamExp:
		return r.placed(r.parameter(p), p)
	case *syntax.CmdSubst:
		printed := r.capture(func() { r.subshell(func() { r.statements(p.Stmts) }) })
		printed.text = strings.TrimRight(printed.text, "\n")
		if printed.partial && !strings.Contains(printed.text, "\n") && !r.lookedUp[printed.text] {
			printed = value{text: r.derived("perhaps", printed.text)}
		}
		return r.placed(printed, p)
	case *syntax.ProcSubst:
		path := r.temporary()
		r.write(path, r.capture(func() { r.subshell(func() { r.statements(p.Stmts) }) }), false)
		return value{text: path, at: r.at(p)}
	}
	return value{text: sym.Anything, at: r.at(part)}
}

var controls = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`)

// placed puts a short value where it is used. A document keeps its own lines.
func (r *run) placed(v value, n syntax.Node) value {
	if !strings.Contains(v.text, "\n") {
		v.at, v.lines = r.at(n), nil
	}
	return v
}

func (r *run) literal(text string, n syntax.Node) value {
	v := value{text: text, at: r.at(n), rewritten: true}
	if breaks := strings.Count(text, "\n"); breaks > 0 {
		v.lines = []inventory.Pos{v.at}
		for i := range breaks {
			v.lines = append(v.lines, r.text.place(int(n.Pos().Line())+i+1, 1))
		}
	}
	return v
}

var leadingTabs = lazy.Compile(`(?m)^\t+`)

func (r *run) heredoc(redirect *syntax.Redirect) value {
	if redirect.Hdoc == nil {
		return value{}
	}
	escaped := escapedHeredoc
	if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		escaped = nil
	}
	v := r.parts(redirect.Hdoc.Parts, escaped)
	if redirect.Op == syntax.DashHdoc {
		v = v.with(leadingTabs.ReplaceAllString(v.text, ""))
	}
	return v
}

// fields expands words into a command's arguments. An unknown part is taken to hold no space.
func (r *run) fields(words []*syntax.Word) (out []value) {
	for _, w := range words {
		var current value
		started, isPattern := false, false
		end := func() {
			current = r.placed(current, w)
			if isPattern {
				out = append(out, r.glob(current)...)
			} else if started {
				out = append(out, current)
			}
			current = value{}
			started = false
			isPattern = false
		}
		for _, part := range w.Parts {
			if items, isList := r.list(part); isList {
				for i, item := range items {
					if i > 0 {
						end()
					}
					current, started = r.concat(current, item), true
				}
				continue
			}
			v := r.part(part, escapedBare)
			switch p := part.(type) {
			case *syntax.ParamExp, *syntax.CmdSubst:
				pieces := strings.Fields(v.text)
				if len(pieces) == 1 && pieces[0] == v.text {
					current, started = r.concat(current, v), true
					break
				}
				for i, piece := range pieces {
					if i > 0 || !strings.HasPrefix(v.text, piece) {
						end()
					}
					current, started = r.concat(current, value{text: piece}), true
				}
				if strings.TrimRight(v.text, " \t\n") != v.text {
					end()
				}
			case *syntax.Lit:
				isPattern = isPattern || strings.Contains(p.Value, "*")
				current, started = r.concat(current, v), true
			default:
				current, started = r.concat(current, v), true
			}
		}
		end()
		r.spend(1 + len(out)/8)
	}
	return out
}

// list returns the items of "$@" or "${NAME[@]}".
func (r *run) list(part syntax.WordPart) (items []value, isList bool) {
	if quoted, ok := part.(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
		part = quoted.Parts[0]
	}
	p, ok := part.(*syntax.ParamExp)
	if !ok || p.Param == nil || p.Length || p.Excl || p.Slice != nil || p.Repl != nil || p.Exp != nil {
		return nil, false
	}
	if p.Param.Value == "@" {
		return r.allArguments(), true
	}
	v, isSet := r.vars[p.Param.Value]
	r.spend(len(v.items) / 8)
	index, isWord := p.Index.(*syntax.Word)
	return v.items, isSet && isWord && index.Lit() == "@"
}

func (r *run) allArguments() []value {
	if r.argsKnown {
		return r.args
	}
	return []value{{text: r.argument("@")}}
}

const argumentNeeds = "the arguments that the script is run with"

func (r *run) argument(name string) string {
	if n, err := strconv.Atoi(name); err == nil {
		name = strconv.Itoa(n + r.shifted)
	}
	label := "argument of " + filepath.Base(r.self)
	if r.shifted < maxTurns {
		label = "$" + name + " of " + filepath.Base(r.self)
	}
	return r.unknown(sym.Symbol{Key: r.FS.Rel(r.self) + " $" + name, Label: label, Needs: argumentNeeds})
}

func (r *run) isArgument(text string) bool {
	s := r.Symbols.Bare(text)
	return s != nil && s.Needs == argumentNeeds
}

// isGiven reports whether a parameter has a value of the script's own.
func (r *run) isGiven(name string) bool {
	if _, err := strconv.Atoi(name); err == nil {
		return r.argsKnown || name == "0"
	}
	_, isSet := r.vars[name]
	return isSet || name == "BASH_SOURCE"
}

func (r *run) lookUp(name string) value {
	if v, isSet := r.vars[name]; isSet {
		if len(v.items) == 0 {
			return value{}
		}
		return v.items[0]
	}
	n, err := strconv.Atoi(name)
	switch {
	case name == "0":
		return value{text: r.self}
	case name == "BASH_SOURCE":
		return value{text: r.text.path}
	case name == "PWD":
		return value{text: r.workingDirectory()}
	case name == "#" && r.argsKnown && !r.isOpaque(strings.Join(texts(r.args), "")):
		return value{text: strconv.Itoa(len(r.args))}
	case err == nil && r.argsKnown && n > 0 && n <= len(r.args):
		return r.args[n-1]
	case err == nil && r.argsKnown:
		return value{}
	case err == nil:
		return value{text: r.argument(name)}
	case name == "@" || name == "*":
		return value{text: strings.Join(texts(r.allArguments()), " ")}
	case !syntax.ValidName(name):
		return value{text: sym.Anything}
	}
	return value{text: r.input(name)}
}

func (r *run) index(e syntax.ArithmExpr) (int, bool) {
	w, isWord := e.(*syntax.Word)
	if !isWord {
		return 0, false
	}
	text := r.word(w).text
	if _, isSet := r.vars[text]; isSet {
		text = r.lookUp(text).text
	}
	i, err := strconv.Atoi(text)
	return i, err == nil && i >= 0
}

func (r *run) parameter(p *syntax.ParamExp) value {
	if p.Param == nil {
		return value{text: sym.Anything}
	}
	name := p.Param.Value
	v := r.lookUp(name)
	r.spend(len(v.text) / 1024)
	if p.Index != nil && name != "BASH_SOURCE" {
		items := r.vars[name].items
		i, ok := r.index(p.Index)
		if !ok || i >= len(items) || r.isOpaque(items[len(items)-1].text) && i > 0 {
			return value{text: sym.Anything}
		}
		v = items[i]
	}
	switch {
	case p.Excl && syntax.ValidName(v.text) && !r.Symbols.HasToken(v.text) && p.Exp == nil && p.Names == 0:
		return r.lookUp(v.text)
	case p.Excl, p.Length, p.Slice != nil:
		return value{text: sym.Anything}
	case p.Repl != nil:
		return v.with(r.replaced(v.text, p.Repl))
	case p.Exp == nil:
		return v
	}
	switch op := p.Exp.Op; op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		isInput := !r.isGiven(name) || r.isArgument(v.text) || v.text == r.input(name)
		// A switch that comes from outside, such as a workflow's variable, is empty unless someone sets it.
		isInput = isInput || r.Symbols.Bare(v.text) != nil && !r.lookedUp[v.text] && p.Exp.Word != nil && p.Exp.Word.Lit() == "true"
		if !isInput && (v.text != "" || op == syntax.DefaultUnset && syntax.ValidName(name)) {
			return v
		}
		fallback := r.word(p.Exp.Word)
		switch {
		case !isInput, r.lookedUp[fallback.text]:
			v = fallback
		case fallback.text != "" && r.Symbols.HasToken(v.text):
			v = fallback.with(r.usually(name, fallback.text))
		}
		if op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
			r.set(name, v)
		}
		return v
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return v
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if r.Symbols.HasToken(v.text) {
			return value{text: r.derived("if set, "+r.word(p.Exp.Word).text, v.text)}
		} else if v.text == "" {
			return v
		}
		return r.word(p.Exp.Word)
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return v.with(r.trimmed(v.text, op, p.Exp.Word))
	case syntax.LowerAll:
		if !r.Symbols.HasToken(v.text) {
			return v.with(strings.ToLower(v.text))
		}
	default:
	}
	return value{text: r.derived(p.Exp.Op.String(), v.text)}
}

// shellPattern expands a word in which the quoted parts match only themselves.
func (r *run) shellPattern(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	var b strings.Builder
	for _, part := range w.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			b.WriteString(lit.Value)
		} else {
			b.WriteString(pattern.QuoteMeta(r.part(part, escapedBare).text, 0))
		}
	}
	return b.String()
}

// compile returns nil for a pattern that is malformed or has an unknown part.
func (r *run) compile(glob, before, after string) *regexp.Regexp {
	r.spend(4 + len(glob)/16)
	expression, err := pattern.Regexp(glob, 0)
	if err != nil || r.Symbols.HasToken(glob) {
		return nil
	}
	compiled, _ := regexp.Compile(before + expression + after) // nil says so
	return compiled
}

// cannotHold reports whether no unknown part of a text can hold one of these characters.
func (r *run) cannotHold(text, characters string) bool {
	for _, s := range r.Symbols.Symbols(text) {
		if s.Shape == nil || !strings.ContainsFunc(characters, func(c rune) bool { return s.Shape.With(string(c)) == "" }) {
			return false
		}
	}
	return true
}

const scheme = "https://"

func (r *run) trimmed(text string, op syntax.ParExpOperator, w *syntax.Word) string {
	glob := r.shellPattern(w)
	plain := escapedBare.ReplaceAllString(glob, "$1")
	isPrefix := op == syntax.RemSmallPrefix || op == syntax.RemLargePrefix
	if strings.Contains(r.usual(text), string(filepath.Separator)) && filepath.IsAbs(r.usual(text)) {
		text = r.usual(text)
	}
	switch {
	case isPrefix && (plain == scheme || (plain == "*//" || plain == "*://") && (strings.HasPrefix(text, scheme) || r.isOpaque(text))):
		return r.Symbols.WithoutScheme(text)
	case !pattern.HasMeta(glob, 0) && isPrefix && strings.HasPrefix(text, plain):
		return text[len(plain):]
	case !pattern.HasMeta(glob, 0) && !isPrefix && strings.HasSuffix(text, plain):
		return text[:len(text)-len(plain)]
	}
	whole := r.compile(glob, "^(?:", ")$")
	if whole == nil || len(text) > 1024 || strings.ContainsAny(glob, "?[") && r.Symbols.HasToken(text) || !r.cannotHold(text, strings.ReplaceAll(plain, "*", "")) {
		return r.derived(op.String()+glob, text)
	}
	r.spend(len(text) / 8)
	for i := range len(text) + 1 {
		size := i
		if op == syntax.RemLargePrefix || op == syntax.RemLargeSuffix {
			size = len(text) - i
		}
		if isPrefix && whole.MatchString(text[:size]) {
			return text[size:]
		}
		if !isPrefix && whole.MatchString(text[len(text)-size:]) {
			return text[:len(text)-size]
		}
	}
	return text
}

func (r *run) replaced(text string, replace *syntax.Replace) string {
	glob, with := r.shellPattern(replace.Orig), r.word(replace.With).text
	e := substitution{pattern: r.compile(glob, "", ""), with: strings.ReplaceAll(with, "$", "$$"), all: replace.All}
	if e.pattern == nil || glob == "" || strings.ContainsAny(glob[:1], "#%") {
		return r.derived("replace "+glob+" "+with, text)
	}
	return r.substitute(text, e)
}

// workingDirectory is "." until the script says where it runs.
func (r *run) workingDirectory() string {
	if r.dir == lost {
		return sym.Anything
	}
	return cmp.Or(r.dir, ".")
}

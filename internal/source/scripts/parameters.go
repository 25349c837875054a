package scripts

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/idpath/idpath/internal/model/sym"
)

// list returns the items of "$@" or "${NAME[@]}".
func (r *run) list(part syntax.WordPart) (items []value, isList bool) {
	if quoted, ok := part.(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
		part = quoted.Parts[0]
	}
	p, ok := part.(*syntax.ParamExp)
	if !ok || p.Param == nil {
		return nil, false
	}
	if hasOperator := p.Length || p.Excl || p.Slice != nil || p.Repl != nil || p.Exp != nil; hasOperator {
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

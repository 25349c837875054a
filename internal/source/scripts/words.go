package scripts

import (
	"strings"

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

const argumentNeeds = "the arguments that the script is run with"

const scheme = "https://"

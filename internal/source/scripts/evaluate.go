package scripts

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// The values of a workflow's expressions. Whatever the files do not decide is a symbol.

var (
	expression = lazy.Compile(`(?s)\$\{\{((?:'[^']*'|.)*?)\}\}`)
	property   = lazy.Compile(`^[A-Za-z_][\w-]*(\.[\w-]+)*$`)
	// anyStatus matches the functions that let a job run although one that it needs is skipped.
	anyStatus = lazy.Compile(`(?i)\b(always|cancelled|failure)\(`) //nolint:misspell // GitHub's spelling
)

// A term is a value with its truth, which may be known when its text is not.
type term struct {
	value
	truth sym.Tri
}

// named is the symbol for an expression whose value is not in the file.
func (w *workflowRun) named(expression string) string {
	key, label := w.FS.Rel(w.entry.path)+" "+expression, "${{ "+expression+" }}"
	if strings.HasPrefix(expression, "vars.") || strings.HasPrefix(expression, "secrets.") {
		key = w.environment + " " + expression
	}
	if !property.MatchString(expression) {
		label = "an expression" // its strings may be secret
	}
	return w.unknown(sym.Symbol{Key: key, Label: strings.Trim(label, "${} "), Needs: "the value of " + label + " in " + w.FS.Rel(w.entry.path)})
}

func (w *workflowRun) expand(text string) string {
	size := len(text)
	return expression.ReplaceAllStringFunc(text, func(use string) string {
		filled := w.evaluate(use[3 : len(use)-2]).text
		w.spend(1 + len(filled)/256)
		size += len(filled)
		if size > maxText {
			return sym.Anything
		}
		return filled
	})
}

// fill expands a scalar. One that only passes a value on has that value's place.
func (w *workflowRun) fill(n *inventory.Node) value {
	w.place = inventory.Locate(n.Origin).At
	if text := strings.TrimSpace(n.Text); text != "" && expression.FindString(text) == text {
		v := w.evaluate(text[3 : len(text)-2]).value
		if !v.at.Known() {
			v.at = w.place
		}
		return value{text: v.text, at: v.at}
	}
	return value{text: w.expand(n.Text), at: w.place}
}

// holds says whether a job's or step's condition is true.
func (w *workflowRun) holds(n *inventory.Node) sym.Tri {
	condition := strings.TrimSpace(n.String("if"))
	if condition == "" {
		return sym.Yes
	}
	w.place = inventory.Locate(n.Get("if").Origin).At
	return w.evaluate(strings.TrimSuffix(strings.TrimPrefix(condition, "${{"), "}}")).truth
}

func (w *workflowRun) evaluate(text string) term {
	w.spend(1 + len(text)/64)
	f, tried := w.formulas[text]
	if !tried {
		f = parseFormula(text)
		w.formulas[text] = f
	}
	if f == nil {
		return term{value{text: w.named(strings.TrimSpace(text))}, sym.Maybe}
	}
	return w.term(f)
}

func (w *workflowRun) termOf(v value) term {
	if s := w.Symbols.Bare(v.text); s != nil && s.Shape == nil {
		return term{v, sym.Maybe}
	}
	return term{v, sym.Of(v.text != "" && v.text != "false")}
}

func (w *workflowRun) truthOf(f *formula, truth sym.Tri) term {
	if truth == sym.Maybe {
		return term{value{text: w.named(f.source)}, truth}
	}
	return term{value{text: strconv.FormatBool(truth == sym.Yes)}, truth}
}

func (w *workflowRun) term(f *formula) term {
	switch f.kind {
	case literalFormula:
		return w.termOf(value{text: f.text})
	case propertyFormula:
		return w.termOf(w.property(f.text))
	case callFormula:
		return w.function(f)
	case operatorFormula:
		return w.operator(f)
	case indexFormula:
		if key := w.term(f.args[1]).text; f.args[0].kind == propertyFormula && !w.Symbols.HasToken(key) {
			return w.termOf(w.property(f.args[0].text + "." + key))
		}
	}
	return w.truthOf(f, sym.Maybe)
}

// property looks a name up. Only those of variables keep their case.
func (w *workflowRun) property(path string) value {
	path = strings.Replace(path, "github.event.inputs.", "inputs.", 1)
	if name, isVariable := strings.CutPrefix(path, "env."); isVariable && property.MatchString(path) {
		return w.lookUp(name)
	}
	if v, known := w.contexts[strings.ToLower(path)]; known {
		return v
	}
	if w.signing != nil {
		if v, known := w.outside(path); known {
			return v
		}
	}
	return value{text: w.named(path)}
}

func (w *workflowRun) setContext(path string, v value) { w.contexts[strings.ToLower(path)] = v }

func (w *workflowRun) operator(f *formula) term {
	if operand := f.args[0]; f.text == "!" && operand.kind == callFormula && operand.text == "failure" {
		return w.truthOf(f, sym.Yes)
	}
	a := w.term(f.args[0])
	if f.text == "!" {
		return w.truthOf(f, a.truth.Not())
	}
	if f.text == "||" && a.truth == sym.Yes || f.text == "&&" && a.truth == sym.No {
		return a
	}
	b := w.term(f.args[1])
	switch isLogical := f.text == "||" || f.text == "&&"; {
	case isLogical && a.truth != sym.Maybe:
		return b
	case f.text == "||" && f.args[0].kind == propertyFormula && b.text != "":
		return term{value{text: w.usually(f.args[0].text, b.text)}, a.truth.Or(b.truth)}
	case f.text == "||":
		return term{value{text: w.named(f.source)}, a.truth.Or(b.truth)}
	case f.text == "&&":
		return term{value{text: w.named(f.source)}, a.truth.And(b.truth)}
	case f.text == "==":
		return w.truthOf(f, w.fits(a.text, b.text, "", ""))
	case f.text == "!=":
		return w.truthOf(f, w.fits(a.text, b.text, "", "").Not())
	}
	return w.truthOf(f, sym.Maybe)
}

// fits compares as GitHub does, in any case. before and after are "*" where the text may have more than the other.
func (w *workflowRun) fits(text, other, before, after string) sym.Tri {
	isWhole := before+after == ""
	switch {
	case !w.Symbols.HasToken(text + other):
		// An absent value equals false.
		if isWhole && (text+other == "false") {
			return sym.Yes
		}
		return (&sym.Matcher{}).Like(before+strings.ToLower(escapeWildcards(other))+after, strings.ToLower(escapeWildcards(text)))
	case isWhole && text == other && !strings.Contains(text, sym.Anything):
		return sym.Yes
	case w.signing == nil:
		return sym.Maybe
	case isWhole && !w.Symbols.HasToken(text):
		return w.fitsRef(other, text, before, after)
	}
	return w.fitsRef(text, other, before, after)
}

var escapeWildcards = strings.NewReplacer("*", "\x01", "?", "\x02").Replace

var formatField = lazy.Compile(`\{\{|\}\}|\{\d+\}`)

func (w *workflowRun) function(f *formula) term {
	var args []string
	for _, arg := range f.args {
		args = append(args, w.term(arg).text)
	}
	switch {
	case f.text == "always" || f.text == "success":
		return w.truthOf(f, sym.Yes)
	case f.text == "cancelled": //nolint:misspell // GitHub's spelling
		return w.truthOf(f, sym.No)
	case f.text == "startswith" && len(args) == 2:
		return w.truthOf(f, w.fits(args[0], args[1], "", "*"))
	case f.text == "endswith" && len(args) == 2:
		return w.truthOf(f, w.fits(args[0], args[1], "*", ""))
	case f.text == "contains" && len(args) == 2 && f.args[0].kind == callFormula && f.args[0].text == "fromjson":
		return w.truthOf(f, w.isListed(f.args[0], args[1]))
	case f.text == "contains" && len(args) == 2:
		return w.truthOf(f, w.fits(args[0], args[1], "*", "*"))
	case f.text == "format" && len(args) > 0 && len(args[0])*len(strings.Join(args, "")) < maxText:
		return w.termOf(value{text: formatField.ReplaceAllStringFunc(args[0], func(field string) string {
			if i, err := strconv.Atoi(strings.Trim(field, "{}")); err == nil && i < len(args)-1 {
				return args[i+1]
			}
			return field[:1]
		})})
	}
	return w.truthOf(f, sym.Maybe)
}

// isListed is contains(fromJSON('[...]'), text).
func (w *workflowRun) isListed(list *formula, text string) (found sym.Tri) {
	var items []string
	if len(list.args) != 1 || json.Unmarshal([]byte(w.term(list.args[0]).text), &items) != nil {
		return sym.Maybe
	}
	for _, item := range items {
		found = found.Or(w.fits(text, item, "", ""))
	}
	return found
}

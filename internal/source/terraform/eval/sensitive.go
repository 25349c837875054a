package eval

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/redact"
	"github.com/idpath/idpath/internal/model/sym"
)

// A sensitive value is registered with the symbol table, which then hides it wherever its text turns up.
// That follows it through references, templates and collections. What a function makes of it is registered in turn.

func isSensitive(body *hclsyntax.Body) bool {
	return literal(body, "sensitive") == "true" || literal(body, "ephemeral") == "true"
}

// hide keeps the text in v out of every report.
func (r *Root) hide(v cty.Value, label string) {
	if text, ok := primitive(v); ok {
		if r.table.Secret(text, label) {
			r.secrets.Secret(text, label)
			r.hasSecrets = true
		}
	} else if isMap(v) || isSequence(v) {
		for _, item := range v.Elements() {
			r.hide(item, label)
		}
	}
}

// taint hides what an operation has made of sensitive arguments. Terraform marks the whole result,
// but a chart's values with one password in them still hold names, so the words of the other arguments stay.
func (r *Root) taint(operation string, args []cty.Value, result cty.Value) cty.Value {
	if !r.hasSecrets {
		return result
	}
	label := ""
	eachText(cty.TupleVal(args), func(text string) bool {
		if found := r.secrets.Secrets(text); len(found) > 0 {
			label = found[0].Label()
		}
		return label != ""
	})
	if label == "" {
		return result
	}
	public := map[string]bool{"true": true, "false": true, "null": true}
	eachText(cty.TupleVal(args), func(text string) bool {
		for _, word := range r.publicWords(text) {
			public[word] = true
		}
		return false
	})
	replaced := false
	tainted := mapValues(result, func(leaf cty.Value) cty.Value {
		text, ok := primitive(leaf)
		if !ok || !slices.ContainsFunc(r.publicWords(text), func(word string) bool { return !public[word] }) {
			return leaf
		}
		r.hide(leaf, label)
		if !isString(leaf) || len(r.secrets.Secrets(text)) > 0 {
			return leaf
		}
		// A piece too short to search for could be joined to others, so it becomes unknown.
		replaced = true
		hidden := sym.Symbol{Text: true, Filled: true, Label: "sensitive " + label, Needs: "a value that is not cut from the sensitive " + label}
		return r.derive(operation, hidden, leaf)
	})
	if replaced {
		return tainted
	}
	return result
}

// publicWords lists the words of a text that are in neither a secret nor a symbol.
func (r *Root) publicWords(text string) []string {
	spans := r.secrets.Secrets(text)
	for i := range spans {
		spans[i].Shown = " "
	}
	text = r.table.Replace(sym.Cover(text, spans), func(string, *sym.Symbol) string { return " " })
	text = strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(text)
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mapValues is rewrite, but leaves keys as they are.
func mapValues(v cty.Value, f func(cty.Value) cty.Value) cty.Value {
	switch {
	case isMap(v):
		attrs := maps.Clone(v.AsValueMap())
		for key, item := range attrs {
			attrs[key] = mapValues(item, f)
		}
		return cty.ObjectVal(attrs)
	case isSequence(v):
		items := v.AsValueSlice()
		for i, item := range items {
			items[i] = mapValues(item, f)
		}
		return cty.TupleVal(items)
	}
	return f(v)
}

// A callError is a library function's error, which may quote its arguments.
// Most are caught by try or by a guard, so the message is cleaned only when it is wanted.
type callError struct {
	err  error
	args []cty.Value
}

func (e callError) Error() string {
	var in redact.Inputs
	message := e.err.Error()
	eachText(cty.TupleVal(e.args), func(text string) bool {
		in.AddValue(text)
		// An argument that is quoted whole is the user's, even if it is a word that errors are made of.
		message = strings.ReplaceAll(message, strconv.Quote(text), `"`+sym.Hidden+`"`)
		return false
	})
	return in.Message(message)
}

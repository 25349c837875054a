package eval

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// A guard carries out a call whose arguments may hold symbols or lazy objects,
// if the result is right for every value of them.
type guard func(args []cty.Value) (cty.Value, bool)

var paddedVerb = lazy.Compile(`%[-+# 0]*[\d.]+[a-z]`)

func (r *Root) guard(name string) guard {
	// through is for functions that move strings about without looking into them.
	through := func(args []cty.Value) (cty.Value, bool) {
		v, err := r.invoke(name, args...)
		return v, err == nil
	}
	when := func(safe func(args []cty.Value) bool) guard {
		return func(args []cty.Value) (cty.Value, bool) {
			if !safe(args) {
				return null, false
			}
			return through(args)
		}
	}
	closed := func(args []cty.Value) bool {
		return !slices.ContainsFunc(args, func(v cty.Value) bool { return !isString(v) && r.open(v) })
	}
	switch name {
	case "tolist", "toset", "tomap", "tostring", "tobool", "tonumber", "compact", "distinct":
		return func(args []cty.Value) (cty.Value, bool) {
			if r.bare(args[0]) != nil {
				return args[0], true
			}
			if isSequence(args[0]) && r.symbolic(args[0]) && !r.keepsElements(name, args[0]) {
				return null, false
			}
			if v, ok := through(args); ok || name == "tobool" || name == "tonumber" || name == "tostring" {
				return v, ok
			}
			return args[0], r.symbolic(args[0]) // its elements' types differ only because of symbols
		}
	case "trimspace", "chomp", "indent", "setproduct", "setunion":
		return through
	case "keys", "values":
		return func(args []cty.Value) (cty.Value, bool) { return through([]cty.Value{r.expand(args[0])}) }
	case "element", "slice", "zipmap", "reverse", "chunklist", "join", "coalescelist", "formatlist":
		return func(args []cty.Value) (cty.Value, bool) {
			oneInstance := name == "element" && isSequence(args[0]) && args[0].LengthInt() == 1
			anyList := name == "formatlist" && slices.ContainsFunc(args, func(v cty.Value) bool { return isString(v) && !r.isText(v) })
			return when(func(args []cty.Value) bool { return (oneInstance || closed(args)) && !anyList })(args)
		}
	case "one", "sort":
		return when(func(args []cty.Value) bool { return isSequence(args[0]) && args[0].LengthInt() <= 1 })
	case "format":
		return when(func(args []cty.Value) bool {
			return isString(args[0]) && r.bare(args[0]) == nil && !paddedVerb.MatchString(args[0].AsString())
		})
	case "jsonencode", "yamlencode":
		return func(args []cty.Value) (cty.Value, bool) {
			if r.bare(args[0]) != nil && !r.isText(args[0]) && name == "yamlencode" {
				return args[0], true
			}
			return through([]cty.Value{r.plain(args[0])})
		}
	case "jsondecode", "yamldecode":
		return when(func(args []cty.Value) bool { return r.bare(args[0]) == nil })
	case "base64encode", "base64decode":
		return func(args []cty.Value) (cty.Value, bool) {
			if !isString(args[0]) || !r.symbolic(args[0]) {
				return null, false
			}
			if name == "base64decode" {
				plain, ok := r.encoded[args[0].AsString()]
				return cty.StringVal(plain), ok
			}
			v := r.derive(name, sym.Symbol{Text: true, Filled: true}, args[0])
			r.encoded[v.AsString()] = args[0].AsString()
			return v, true
		}
	case "lower", "upper":
		return func(args []cty.Value) (cty.Value, bool) { return r.changeCase(name, args[0]) }
	case "replace", "trimprefix", "trimsuffix", "trim", "split", "substr", "regex", "regexall", "basename", "dirname":
		return func(args []cty.Value) (cty.Value, bool) { return r.cut(name, args) }
	case "startswith", "endswith", "strcontains":
		return func(args []cty.Value) (cty.Value, bool) { return r.affix(name, args) }
	}
	return r.collectionGuard(name)
}

// keepsElements reports whether a conversion's result is the same for every value of the symbols in a sequence.
func (r *Root) keepsElements(name string, v cty.Value) bool {
	switch name {
	case "distinct":
		return !r.mayRepeat(v)
	case "compact":
		return !eachText(v, func(s string) bool {
			return r.table.HasToken(s) && r.table.Empty(s) == sym.Maybe && !r.many(cty.StringVal(s))
		})
	case "tolist":
		return !v.Type().IsSetType() || v.LengthInt() <= 1 // a set's order is that of its values
	}
	return true
}

// mayRepeat reports whether two elements may turn out to be equal.
func (r *Root) mayRepeat(v cty.Value) bool {
	items := v.AsValueSlice()
	for i, item := range items {
		if r.exhausted() || r.symbolic(item) && slices.ContainsFunc(slices.Concat(items[:i], items[i+1:]), func(other cty.Value) bool { return r.equal(item, other) == sym.Maybe }) {
			return true
		}
	}
	return false
}

func (r *Root) changeCase(name string, v cty.Value) (cty.Value, bool) {
	if !isString(v) || !r.symbolic(v) {
		return null, false
	}
	var tokens []string
	text := r.table.Replace(v.AsString(), func(token string, s *sym.Symbol) string {
		if name == "upper" || s.Shape == nil || s.Shape == sym.ID || s.Shape == sym.HostPath {
			token = r.table.Derive(name, token, sym.Symbol{Text: true, Filled: s.Filled, Label: name + "(" + s.Label + ")"})
		}
		tokens = append(tokens, token)
		return "\x00"
	})
	text = strings.ToLower(text)
	if name == "upper" {
		text = strings.ToUpper(text)
	}
	var b strings.Builder
	for _, token := range tokens {
		before, after, _ := strings.Cut(text, "\x00")
		b.WriteString(before + token)
		text = after
	}
	return cty.StringVal(b.String() + text), true
}

func (r *Root) affix(name string, args []cty.Value) (cty.Value, bool) {
	if len(args) != 2 || !isString(args[0]) || !isString(args[1]) || !r.symbolic(args...) || strings.ContainsAny(args[1].AsString(), "*?") {
		return null, false
	}
	pattern := args[1].AsString()
	if name != "startswith" {
		pattern = "*" + pattern
	}
	if name != "endswith" {
		pattern += "*"
	}
	return r.boolVal(r.table.Matcher().Like(pattern, args[0].AsString()), name, args...), true
}

const (
	sampleIssuer = "issuer.example/id/0A1B"
	sampleURL    = "https://" + sampleIssuer
	sampleARN    = "arn:aws:iam::012345678901:oidc-provider/" + sampleIssuer
)

// cut guards the functions that look inside a string.
func (r *Root) cut(name string, args []cty.Value) (cty.Value, bool) {
	at := 0
	if name == "split" || name == "regex" || name == "regexall" {
		at = 1
	}
	if at >= len(args) || !isString(args[at]) || !r.symbolic(args...) {
		return null, false
	}
	var symbols []*sym.Symbol
	eachText(cty.TupleVal(args), func(s string) bool {
		symbols = append(symbols, r.table.Symbols(s)...)
		return false
	})
	if !slices.ContainsFunc(symbols, shapeless) {
		return r.sampled(name, args, at)
	}
	text := args[at].AsString()
	if affix := map[string]string{"trimprefix": "startswith", "trimsuffix": "endswith"}[name]; affix != "" {
		if has, ok := r.affix(affix, args); ok && has.Type() == cty.Bool {
			v, err := r.invoke(name, args...)
			return v, err == nil
		}
	}
	// There are many ways to strip a scheme or an ARN's prefix. What a call does to a sample shows if it is one.
	issuer, isARN := r.table.IssuerOfARN(text)
	for _, idiom := range []struct {
		sample, result string
		applies        bool
	}{{sampleURL, r.table.WithoutScheme(text), true}, {sampleARN, issuer, isARN}} {
		probe := slices.Clone(args)
		probe[at] = cty.StringVal(idiom.sample)
		v, err := r.invoke(name, probe...)
		if err != nil || !idiom.applies || !eachText(v, func(s string) bool { return s == sampleIssuer }) {
			continue
		}
		return rewrite(v, func(leaf cty.Value) cty.Value {
			if leaf.RawEquals(cty.StringVal(sampleIssuer)) {
				return cty.StringVal(idiom.result)
			}
			return r.unknown(name, append(probe, leaf, args[at])...)
		}), true
	}
	return null, false
}

// sampled accepts a call on shaped symbols if it does the same to well-formed
// values put in their place, among them the words of its other arguments.
func (r *Root) sampled(name string, args []cty.Value, at int) (cty.Value, bool) {
	result, err := r.invoke(name, args...)
	if err != nil {
		return null, false
	}
	samples := []func(*sym.Shape) string{
		func(h *sym.Shape) string { return h.Samples[0] },
		func(h *sym.Shape) string { return h.Samples[1] },
	}
	for i, arg := range args {
		if i == at || !isString(arg) || r.symbolic(arg) || name == "replace" && i == 2 {
			continue
		}
		whole := arg.AsString()
		for _, word := range append(words.FindAllString(whole, -1), whole) {
			samples = append(samples, func(h *sym.Shape) string {
				if sample := h.With(word); sample != "" && (h != sym.HostPath || word == whole && !strings.Contains(word, "/")) {
					return sample
				}
				return h.Samples[0]
			})
		}
	}
	for _, sample := range samples {
		fill := func(v cty.Value) cty.Value {
			if !isString(v) {
				return v
			}
			return cty.StringVal(r.table.Replace(v.AsString(), func(_ string, s *sym.Symbol) string { return sample(s.Shape) }))
		}
		want, err := r.invoke(name, rewrite(cty.TupleVal(args), fill).AsValueSlice()...)
		if err != nil || !rewrite(want, fill).RawEquals(rewrite(result, fill)) {
			return null, false
		}
	}
	return result, true
}

var words = lazy.Compile(`[A-Za-z0-9-]+`)

func (r *Root) collectionGuard(name string) guard {
	switch name {
	case "length":
		return func(args []cty.Value) (cty.Value, bool) {
			v := r.expand(args[0])
			if r.open(v) || v.Type().IsSetType() && r.mayRepeat(v) {
				return r.unknown(name, args...), true
			}
			if isMap(v) || isSequence(v) {
				return cty.NumberIntVal(int64(v.LengthInt())), true
			}
			return null, false
		}
	case "merge":
		return r.merge
	case "concat", "flatten":
		return func(args []cty.Value) (cty.Value, bool) {
			if !r.symbolic(args...) {
				return null, false
			}
			if !r.pay(args...) {
				return null, false
			}
			return cty.TupleVal(r.spread(args, name == "flatten")), true
		}
	case "lookup":
		return func(args []cty.Value) (cty.Value, bool) {
			if len(args) < 2 {
				return null, false
			}
			guesses := r.guesses
			v, err := r.index(args[0], args[1])
			if err != nil && len(args) == 3 && isMap(args[0]) {
				return args[2], true
			}
			// Where it is not known that the key is there, the result hangs on the default too.
			return v, err == nil && (r.guesses == guesses || len(args) == 2)
		}
	case "contains":
		return func(args []cty.Value) (cty.Value, bool) {
			if len(args) != 2 || !isSequence(args[0]) || !r.symbolic(args...) {
				return null, false
			}
			found := sym.No
			for _, item := range args[0].Elements() {
				found = found.Or(r.equal(item, args[1]))
			}
			return r.boolVal(found, name, args...), true
		}
	case "alltrue", "anytrue":
		return func(args []cty.Value) (cty.Value, bool) {
			decides := cty.BoolVal(name == "anytrue")
			return decides, isSequence(args[0]) && slices.ContainsFunc(args[0].AsValueSlice(), decides.RawEquals)
		}
	case "coalesce":
		return func(args []cty.Value) (cty.Value, bool) {
			if !r.symbolic(args...) && !slices.ContainsFunc(args, func(v cty.Value) bool { return asObject(v) != nil }) {
				return null, false
			}
			args = slices.DeleteFunc(slices.Clone(args), func(v cty.Value) bool { return v.IsNull() || v.RawEquals(cty.StringVal("")) })
			return args[0], len(args) == 1 || !isString(args[0]) || r.table.Empty(args[0].AsString()) == sym.No
		}
	}
	return nil
}

// spread joins lists, with a stand-in for the elements of an unknown one.
func (r *Root) spread(values []cty.Value, deep bool) []cty.Value {
	var out []cty.Value
	for _, v := range values {
		switch s := r.bare(v); {
		case isSequence(v) && deep:
			out = append(out, r.spread(v.AsValueSlice(), deep)...)
		case isSequence(v):
			out = append(out, v.AsValueSlice()...)
		case s != nil && !s.Text && !s.Many:
			out = append(out, r.rest(v))
		default:
			out = append(out, v)
		}
	}
	return out
}

// merge keeps what is known. An unknown map leaves the result open, and may replace any key before it.
func (r *Root) merge(args []cty.Value) (cty.Value, bool) {
	if !r.symbolic(args...) && !slices.ContainsFunc(args, func(v cty.Value) bool { return asObject(v) != nil }) {
		return null, false
	}
	if !r.pay(args...) {
		return null, false
	}
	attrs := map[string]cty.Value{}
	for _, arg := range args {
		arg = r.expand(arg)
		if r.open(arg) {
			for key, old := range attrs {
				if !r.exhausted() && r.mayHold(arg, key) == sym.Maybe {
					attrs[key] = r.unknown("merge", arg, old, cty.StringVal(key))
				}
			}
		}
		switch {
		case r.bare(arg) != nil:
			rest := r.rest(arg)
			attrs[rest.AsString()] = rest
		case isMap(arg):
			for key, item := range arg.Elements() {
				attrs[key.AsString()] = item
			}
		case !arg.IsNull():
			return null, false
		}
	}
	return cty.ObjectVal(attrs), true
}

func (r *Root) mayHold(m cty.Value, key string) sym.Tri {
	if !isMap(m) {
		return sym.Maybe
	}
	_, found := r.lookup(m, key)
	return found
}

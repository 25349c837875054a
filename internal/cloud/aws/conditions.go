package aws

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file evaluates the conditions of a call. A key of which nothing is known may be absent, or have any value.
// Source: "IAM JSON policy elements: Condition operators" and "Single-valued vs. multivalued context keys".

func contextKey(name string, values ...string) inventory.ContextKey {
	return inventory.ContextKey{Name: name, Values: values}
}

// ownKeys are those that follow from who calls, and from the SDKs' use of TLS. Source: "AWS global condition context keys".
func (c Call) ownKeys() []inventory.ContextKey {
	role, _ := ParseARN(c.Role)
	keys := []inventory.ContextKey{
		contextKey("aws:PrincipalArn", c.Role),
		contextKey("aws:PrincipalAccount", role.Account),
		contextKey("aws:PrincipalType", "AssumedRole"),
		contextKey("aws:PrincipalIsAWSService", "false"),
		contextKey("aws:PrincipalServiceName"),
		contextKey("aws:username"),
		contextKey("aws:SecureTransport", "true"),
		contextKey("kms:CallerAccount", role.Account),
		{Name: "s3:TlsVersion", Values: []string{"1.2", "1.3"}, OneOf: true},
	}
	if !strings.HasPrefix(strings.ToLower(c.Action), "s3:") {
		keys = keys[:len(keys)-1]
	}
	if resource, _ := ParseARN(c.Resource); resource.Account != "" && resource.Account != "aws" && !strings.Contains(resource.Account, "*") {
		keys = append(keys, contextKey("aws:ResourceAccount", resource.Account))
	}
	return keys
}

// Keys gives the session's tags, as later calls have them.
func (s PodSession) Keys() (keys []inventory.ContextKey) {
	for _, tag := range s.tags("aws:PrincipalTag/") {
		keys = append(keys, contextKey(tag.Name, tag.Value))
	}
	return keys
}

func (c Call) key(name string) (inventory.ContextKey, bool) {
	for _, k := range c.Context {
		if strings.EqualFold(k.Name, name) {
			return k, true
		}
	}
	return inventory.ContextKey{}, false
}

var policyVariable = lazy.Compile(`\$\{\s*([*?$]|[\w.-]+:[^},]*?)\s*(?:,\s*'([^']*)'\s*)?\}`)

// fill replaces policy variables. A text with one that has no value matches nothing. Source: "Variables and tags" in the IAM user guide.
func (c Call) fill(text string) (filled string, usable sym.Tri) {
	usable = sym.Yes
	if !strings.Contains(text, "${") {
		return text, usable
	}
	filled = policyVariable.ReplaceAllStringFunc(text, func(variable string) string {
		parts := policyVariable.FindStringSubmatch(variable)
		k, known := c.key(parts[1])
		switch {
		case known && len(k.Values) == 1 && !strings.ContainsAny(k.Values[0], "*?"):
			return k.Values[0]
		case known && len(k.Values) == 0 && strings.Contains(variable, "'"):
			return parts[2]
		case known && len(k.Values) == 0:
			usable = sym.No
		default:
			usable = usable.And(sym.Maybe)
		}
		return sym.Anything
	})
	return filled, usable
}

// An operator is a condition operator taken apart. Its name has no Not, no IfExists and no prefix for a set.
type operator struct {
	name                         string
	all, some, ifExists, negated bool
}

func parseOperator(text string) (op operator) {
	text, op.all = strings.CutPrefix(text, "ForAllValues:")
	text, op.some = strings.CutPrefix(text, "ForAnyValue:")
	text, op.ifExists = strings.CutSuffix(text, "IfExists")
	op.negated = strings.Contains(text, "Not")
	op.name = strings.Replace(text, "Not", "", 1)
	return op
}

func (op operator) passesWhenAbsent() bool { return op.all || op.ifExists || op.negated && !op.some }

// A valueTest compares one value of a condition with one of the call.
type valueTest func(m *sym.Matcher, want, have string) sym.Tri

// valueTests has the operators without Not, IfExists or a set's prefix.
var valueTests = map[string]valueTest{
	"StringEquals":           (*sym.Matcher).Match,
	"StringEqualsIgnoreCase": (*sym.Matcher).MatchFold,
	"StringLike":             (*sym.Matcher).Like,
	"ArnEquals":              arnLike,
	"ArnLike":                arnLike,
	"Bool":                   (*sym.Matcher).MatchFold,
	"BinaryEquals":           (*sym.Matcher).Match,
	"IpAddress":              inRange,
}

// orders says, for each comparison of numbers and dates, which results of cmp.Compare pass: less, equal and greater.
var orders = map[string][3]bool{
	"Equals":            {false, true, false},
	"LessThan":          {true, false, false},
	"LessThanEquals":    {true, true, false},
	"GreaterThan":       {false, false, true},
	"GreaterThanEquals": {false, true, true},
}

func testOf(name string) valueTest {
	parse := parseDate
	order, isOrdered := strings.CutPrefix(name, "Date")
	if !isOrdered {
		parse = func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
		order, isOrdered = strings.CutPrefix(name, "Numeric")
	}
	passes, known := orders[order]
	if !isOrdered || !known {
		return valueTests[name]
	}
	return func(_ *sym.Matcher, want, have string) sym.Tri {
		limit, limitErr := parse(want)
		value, valueErr := parse(have)
		if limitErr != nil || valueErr != nil {
			return sym.Maybe
		}
		return sym.Of(passes[cmp.Compare(value, limit)+1])
	}
}

func parseDate(s string) (float64, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, s); err == nil {
			return float64(t.Unix()), nil
		}
	}
	return strconv.ParseFloat(s, 64)
}

func inRange(_ *sym.Matcher, want, have string) sym.Tri {
	address, err := netip.ParseAddr(have)
	if err != nil {
		return sym.Maybe
	}
	if prefix, err := netip.ParsePrefix(want); err == nil {
		return sym.Of(prefix.Contains(address))
	}
	if one, err := netip.ParseAddr(want); err == nil {
		return sym.Of(one == address)
	}
	return sym.Maybe
}

// agreed is the answer that both give, or else Maybe.
func agreed(a, b sym.Tri) sym.Tri {
	if a == b {
		return a
	}
	return sym.Maybe
}

func (c Call) condition(m *sym.Matcher, cond inventory.Condition) (sym.Tri, Miss) {
	miss := Miss{Part: KeyPart, Condition: cond, Want: cond.Key}
	k, known := c.key(cond.Key.Text)
	if cond.Operator.Text == "Null" {
		if !known || len(cond.Values) != 1 {
			return sym.Maybe, miss
		}
		wantsAbsent := cond.Values[0].Bool(sym.Maybe)
		if len(k.Values) == 0 {
			return wantsAbsent, miss
		}
		return wantsAbsent.Not(), miss
	}
	op := parseOperator(cond.Operator.Text)
	test := testOf(op.name)
	if test == nil {
		return sym.Maybe, miss
	}
	passes := func(have string) sym.Tri {
		holds, _ := anyOf(cond.Values, have, func(want, have string) sym.Tri {
			want, usable := c.fill(want)
			if usable == sym.No && op.negated {
				return sym.Maybe // the guide does not say what a list with such a value does
			}
			return test(m, want, have).And(usable)
		})
		if op.negated {
			return holds.Not()
		}
		return holds
	}
	whenAbsent := sym.Of(op.passesWhenAbsent())
	if op.some && op.ifExists {
		whenAbsent = sym.Maybe // the guide gives each of the two a different answer
	}
	switch {
	case !known:
		return agreed(whenAbsent, passes(sym.Anything)), miss
	case len(k.Values) == 0:
		return whenAbsent, miss
	}
	miss.Part = ValuePart
	miss.Have = strings.Join(k.Values, ", ")
	if len(cond.Values) > 0 {
		miss.Want = cond.Values[0]
	}
	holds := passes(k.Values[0])
	for _, value := range k.Values[1:] {
		switch next := passes(value); {
		case k.OneOf:
			holds = agreed(holds, next)
		case op.all:
			holds = holds.And(next)
		case op.some:
			holds = holds.Or(next)
		default:
			holds = sym.Maybe // several values need one of the two prefixes
		}
	}
	return holds, miss
}

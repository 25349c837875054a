package aws

import (
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file evaluates trust policies as the IAM user guide's policy reference describes.

// A Request is one sign-in that a trust policy is asked about.
type Request struct {
	// PrincipalType is Federated, Service or AWS.
	PrincipalType, Principal string
	Action                   string
	// Context holds the keys that the request surely has.
	Context []Key
}

// A Key is one entry of a request's context.
type Key struct{ Name, Value string }

// Part is a part of a statement.
type Part uint8

// The parts that can stand in a request's way.
const (
	PrincipalPart Part = iota
	ActionPart
	ResourcePart
	// KeyPart is a condition on a key that the request does not have.
	KeyPart
	ValuePart
)

// A Miss is a part of a statement that does not, or may not, match.
type Miss struct {
	Part      Part
	Sure      bool
	Condition inventory.Condition
	// Have is what the request has there, and Want the nearest thing that the statement accepts.
	Have string
	Want inventory.Value
}

// An Evaluation is a policy's answer.
type Evaluation struct {
	Allowed sym.Tri
	// Statement allows the request, or comes nearest to it; Misses says how it falls short.
	Statement *inventory.Statement
	Misses    []Miss
	// Deny is a statement that surely refuses it.
	Deny *inventory.Statement
	// Unknown is text whose symbols leave the answer open.
	Unknown string
}

// evaluate says whether a policy allows a request: no Deny applies, and some Allow does.
func evaluate(m *sym.Matcher, p *inventory.Policy, r Request) Evaluation {
	var e Evaluation
	var assumed *sym.Matcher
	denied, best := sym.No, -1
	for _, s := range p.Statements {
		try := m.Fork()
		applies, misses := applies(try, s, r)
		isDeny := try.Match(s.Effect.Text, "Deny")
		if applies.And(isDeny) == sym.Yes {
			e.Deny = s
		}
		denied = denied.Or(applies.And(isDeny))
		if applies == sym.Maybe {
			e.Unknown += s.Open
			for _, miss := range misses {
				e.Unknown += " " + miss.Want.Text + " " + miss.Have
			}
		}
		if isDeny == sym.Yes {
			continue
		}
		applies = applies.And(isDeny.Not())
		if rank := rank(applies, misses); rank > best {
			e.Allowed = applies
			e.Statement = s
			e.Misses = misses
			best = rank
			assumed = try
		}
	}
	if p.Open != "" {
		e.Allowed = sym.Maybe
		e.Unknown = p.Open + " " + e.Unknown
	}
	e.Allowed = e.Allowed.And(denied.Not())
	if e.Allowed != sym.No && assumed != nil {
		m.Adopt(assumed)
	}
	return e
}

// rank is higher for a statement that is more likely the one meant for the request.
func rank(applies sym.Tri, misses []Miss) int {
	score := 1_000_000*int(applies) + 500_000
	for _, miss := range misses {
		weight := 2000
		if miss.Part == PrincipalPart && miss.Want.Text == "" {
			weight = 8000 // for another kind of principal
		}
		if miss.Sure {
			score += min(sym.Likeness(miss.Have, miss.Want.Text), 999) - weight
		}
	}
	return max(score, 0)
}

func applies(m *sym.Matcher, s *inventory.Statement, r Request) (sym.Tri, []Miss) {
	result := sym.Yes
	var misses []Miss
	check := func(miss Miss, holds sym.Tri) {
		result = result.And(holds)
		if holds != sym.Yes {
			miss.Sure = holds == sym.No
			misses = append(misses, miss)
		}
	}
	if s.Open != "" {
		result = sym.Maybe
	}
	if r.PrincipalType != "" {
		holds, nearest := principal(m, s, r)
		check(Miss{Part: PrincipalPart, Have: r.Principal, Want: nearest}, holds)
	}
	action := func(pattern, value string) sym.Tri { return m.Like(m.Fold(pattern), m.Fold(value)) }
	if s.NotActions != nil {
		excluded, nearest := anyOf(s.NotActions, r.Action, action)
		check(Miss{Part: ActionPart, Have: r.Action, Want: nearest}, excluded.Not())
	} else {
		holds, nearest := anyOf(s.Actions, r.Action, action)
		check(Miss{Part: ActionPart, Have: r.Action, Want: nearest}, holds)
	}
	for _, c := range s.Conditions {
		holds, miss := condition(m, c, r)
		check(miss, holds)
	}
	return result, misses
}

func anyOf(values []inventory.Value, have string, test func(want, have string) sym.Tri) (holds sym.Tri, nearest inventory.Value) {
	best := -1
	for _, v := range values {
		match := test(v.Text, have)
		if rank := 10_000*int(match) + sym.Likeness(v.Text, have); rank > best {
			holds = match
			nearest = v
			best = rank
		}
		if match == sym.Yes {
			break
		}
	}
	return holds, nearest
}

// principal compares whole, with no wildcards. Whether "*" admits a web identity is not documented.
func principal(m *sym.Matcher, s *inventory.Statement, r Request) (sym.Tri, inventory.Value) {
	var named []inventory.Value
	open := sym.No
	for _, p := range s.Principals {
		if p.Type == r.PrincipalType {
			named = append(named, p.ID)
		} else if !m.Known(p.Type) || p.ID.Text == "*" {
			open = sym.Maybe
		}
	}
	holds, nearest := anyOf(named, r.Principal, m.Match)
	return holds.Or(open), nearest
}

// trustTests has the operators that are evaluated in a trust policy, beside Null.
var trustTests = map[string]valueTest{
	"StringEquals":           (*sym.Matcher).Match,
	"StringEqualsIgnoreCase": (*sym.Matcher).MatchFold,
	"StringLike":             (*sym.Matcher).Like,
	"ArnEquals":              (*sym.Matcher).Like,
	"ArnLike":                (*sym.Matcher).Like,
}

// condition evaluates one key. Key names are compared in any case.
func condition(m *sym.Matcher, c inventory.Condition, r Request) (sym.Tri, Miss) {
	miss := Miss{Part: KeyPart, Condition: c, Want: c.Key}
	present, value := sym.No, sym.Anything
	for _, k := range r.Context {
		if match := m.MatchFold(c.Key.Text, k.Name); match > present {
			present = match
			value = k.Value
		} else if match == sym.Maybe && present == sym.Maybe {
			value = sym.Anything
		}
		if strings.HasSuffix(k.Name, ":"+c.Claim()) {
			miss.Have = k.Name
		}
	}
	// Keys such as aws:SourceIp come from AWS itself. So do a token's other claims.
	claim := c.Claim()
	if lower := strings.ToLower(c.Key.Text); present == sym.No && (strings.HasPrefix(lower, "aws:") || strings.HasPrefix(lower, "sts:") || claim == "amr" || claim == "oaud" || claim == "iss") {
		present = sym.Maybe
	}
	op := parseOperator(c.Operator.Text)
	test := trustTests[op.name]
	if test == nil && op.name != "Null" {
		return sym.Maybe, miss
	}
	whenAbsent, whenPresent := sym.Of(op.passesWhenAbsent()), sym.Maybe
	if op.name == "Null" {
		whenAbsent = sym.Maybe
		if len(c.Values) == 1 {
			whenAbsent = c.Values[0].Bool(sym.Maybe)
		}
		whenPresent = whenAbsent.Not()
	} else if present != sym.No {
		var nearest inventory.Value
		whenPresent, nearest = anyOf(c.Values, value, func(want, have string) sym.Tri { return test(m, want, have) })
		if op.negated {
			whenPresent = whenPresent.Not()
		}
		if whenPresent != sym.Yes {
			miss.Part = ValuePart
			miss.Have = value
			miss.Want = nearest
		}
	}
	switch {
	case present == sym.No:
		return whenAbsent, miss
	case present == sym.Yes || whenPresent == whenAbsent:
		return whenPresent, miss
	}
	return sym.Maybe, miss
}

package aws

import (
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file holds one statement against a call.

func (c Call) match(m *sym.Matcher, in *Attached, s *inventory.Statement) Match {
	found := Match{In: in, Statement: s, Applies: in.Applies, assumed: m.Fork()}
	if s == nil || s.Open != "" {
		found.Applies = found.Applies.And(sym.Maybe)
	}
	if s == nil {
		return found
	}
	m = found.assumed
	check := func(miss Miss, holds sym.Tri) {
		if c.Some && holds == sym.Maybe && miss.Part != ActionPart && in.Layer != ResourcePolicy && s.Effect.Text == "Allow" {
			return
		}
		found.Applies = found.Applies.And(holds)
		if holds != sym.Yes {
			miss.Sure = holds == sym.No
			found.Misses = append(found.Misses, miss)
		}
	}
	// A statement with unknown parts may hold the list that it seems to lack.
	oneOf := func(part Part, have string, listed, leftOut []inventory.Value, test func(want, have string) sym.Tri) {
		holds, nearest := anyOf(listed, have, test)
		switch {
		case len(leftOut) > 0 && len(listed) > 0, len(leftOut)+len(listed) == 0 && s.Open != "":
			holds = sym.Maybe
		case len(leftOut) > 0:
			holds, nearest = anyOf(leftOut, have, test)
			holds = holds.Not()
		}
		check(Miss{Part: part, Have: have, Want: nearest}, holds)
	}
	oneOf(ActionPart, c.Action, s.Actions, s.NotActions, func(want, have string) sym.Tri { return actionLike(m, want, have) })
	// The policy of a repository names no resource.
	if in.Layer != ResourcePolicy || len(s.Resources)+len(s.NotResources) > 0 {
		oneOf(ResourcePart, c.Resource, s.Resources, s.NotResources, func(want, have string) sym.Tri {
			if in.Builtin {
				want = strings.Replace(want, "arn:aws:", "arn:*:", 1)
			}
			if _, usable := c.fill(want); usable == sym.No && len(s.NotResources) > 0 {
				return sym.Maybe // the guide does not say whether a variable with no value leaves out nothing, or voids the statement
			}
			return c.resourceLike(m, want, have, (s.Effect.Text == "Deny") != (len(s.NotResources) > 0))
		})
	}
	for _, condition := range s.Conditions {
		holds, miss := c.condition(m, condition)
		check(miss, holds)
	}
	return found
}

// actionLike ignores case. An action is no template, so only a token makes a part of one unknown.
func actionLike(m *sym.Matcher, pattern, action string) sym.Tri {
	if m.HasToken(pattern+action) || strings.ContainsAny(pattern, "${<") {
		return m.Like(m.Fold(pattern), m.Fold(action))
	}
	return new(sym.Matcher).Like(strings.ToLower(pattern), strings.ToLower(action))
}

// resourceLike matches a resource. An ARN with a wildcard of its own stands for all that it covers,
// so a pattern that takes some of those away leaves the answer open.
func (c Call) resourceLike(m *sym.Matcher, pattern, resource string, takesAway bool) sym.Tri {
	pattern, usable := c.fill(pattern)
	like := arnLike(m, pattern, resource)
	if like == sym.No && takesAway && resource != "*" && strings.Contains(resource, "*") {
		like = arnLike(m.Fork(), pattern, strings.ReplaceAll(resource, "*", sym.Anything)).And(sym.Maybe)
	}
	return like.And(usable)
}

const arnFields = 6

// arnLike matches an ARN field by field, as IAM does. Source: "IAM JSON policy elements: Resource".
func arnLike(m *sym.Matcher, pattern, arn string) sym.Tri {
	want, have := strings.SplitN(pattern, ":", arnFields), strings.SplitN(arn, ":", arnFields)
	if len(want) < arnFields || len(have) < arnFields {
		return m.Like(pattern, arn)
	}
	try, like := m.Fork(), sym.Yes
	for i := 0; i < arnFields && like != sym.No; i++ {
		like = like.And(try.Like(want[i], have[i]))
	}
	if like == sym.Yes {
		m.Adopt(try)
	}
	return like
}

// admitted says whom a statement of a resource's policy names.
type admitted struct{ account, role, session sym.Tri }

func (c Call) admits(m *sym.Matcher, s *inventory.Statement) (a admitted) {
	role, _ := ParseARN(c.Role)
	root := role.IAM("root")
	sessions := "arn:" + role.Partition + ":sts::" + role.Account + ":assumed-role/" + role.Name + "/" + sym.Anything
	for _, p := range s.Principals {
		id := p.ID.Text
		switch {
		case id == "*" && (p.Type == "AWS" || p.Type == "*" || p.Type == sym.Anything):
			a.session = sym.Yes
		case p.Type == "AWS":
			a.role = a.role.Or(m.Match(id, c.Role))
			a.account = a.account.Or(m.Match(id, root)).Or(m.Match(id, role.Account))
			a.session = a.session.Or(m.Equal(id, sessions))
		case !m.Known(p.Type):
			a.session = a.session.Or(sym.Maybe)
		}
	}
	if len(s.Principals) == 0 && s.Open != "" {
		a.session = sym.Maybe
	}
	a.role = a.role.Or(a.session)
	a.account = a.account.Or(a.role)
	return a
}

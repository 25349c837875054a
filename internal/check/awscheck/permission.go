package awscheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

func (cloud) Allows(p *check.Path, need check.Access) *check.Permission {
	if p.Identity == nil {
		return nil
	}
	role := p.Identity
	if t := DecisionOf(p).Target; t != nil {
		role = t.Role
		if role == nil {
			return outOfView(p, need, t.ARN)
		}
	}
	if need.As.Text != "" {
		next := roleWithARN(p, need.As.Text, role.Unit)
		if next == nil {
			return outOfView(p, need, need.As)
		}
		assume := check.Access{Cloud: inventory.AWS, Action: aws.AssumeRole, Resource: need.As, Program: need.Program, Feature: need.Feature}
		if hop := mayAssume(p, role, next, assume); hop.Allowed != sym.Yes {
			return p.Settle(hop, role)
		}
		role = next
	}
	var a *check.Permission
	if target := assumedBy(p, role, need); target != nil {
		a = mayAssume(p, role, target, need)
	} else {
		a = withKey(p, role, roleAllows(p, role, need))
		a.Then = keyAfterGrant(p, role, a)
		heedUnreadModules(p, role, a)
		suggestTagSession(p, role, a)
	}
	if association := associationOf(p); association != nil && association.Narrowed && a.Allowed == sym.Yes && need.As.Text == "" {
		leaveOpen(a, "the association has a session policy, which is not read", "a look at the policy of "+association.Address)
	}
	p.Settle(a, role)
	// The rules for a missing grant speak of the path's own identity, so only Answer keeps another role's.
	if role != p.Identity && a.Allowed == sym.No && a.Refused == nil {
		a.Allowed = sym.Maybe
		how := " as "
		if need.As.Text == "" {
			how = " as the target role "
		}
		a.What += how + role.Address
	}
	return a
}

func associationOf(p *check.Path) *inventory.Association {
	if p.Caller == nil || !associated(p) {
		return nil
	}
	return kube.Of(p).Association
}

func leaveOpen(a *check.Permission, doubt, needs string) {
	a.Allowed = sym.Maybe
	a.Doubt = doubt
	a.Needs = check.Input(needs)
}

// outOfView is the answer when the call is made as a role that is not in view.
func outOfView(p *check.Path, need check.Access, role inventory.Value) *check.Permission {
	a := newPermission(need)
	a.Allowed = sym.Maybe
	a.Open = []string{role.Text}
	a.At = role.Origin
	a.Doubt = "it acts as " + role.Text + ", which is not in view"
	a.Needs = check.AddToPaths("the Terraform that declares that role")
	return p.Settle(a, p.Identity)
}

func newPermission(need check.Access) *check.Permission {
	a := &check.Permission{
		Access:  need,
		Symptom: "AccessDenied: not authorized to perform " + need.Action,
		What:    "call " + need.Action + " on " + cmp.Or(need.Resource.Text, need.Unnamed, "some resource"),
	}
	a.Advice = "allow it to " + a.What
	return a
}

// inPartitionOf moves an ARN of the usual partition to the role's, since no role reaches into another.
func inPartitionOf(p *check.Path, role *inventory.Identity, resource string) string {
	own, _ := aws.ParseARN(role.ID.Text)
	if rest, ok := strings.CutPrefix(resource, "arn:aws:"); ok && own.Partition != "" && p.M.Known(own.Partition) {
		return "arn:" + own.Partition + ":" + rest
	}
	return resource
}

// sessionKeys are the tags that Pod Identity gives the session of the path's own role. They are transitive, so each role down a chain has them too.
func sessionKeys(p *check.Path) []inventory.ContextKey {
	p = cmp.Or(p.Start, p)
	a := associationOf(p)
	if a == nil {
		return nil
	}
	pod := kube.Of(p)
	return aws.PodSession{ClusterARN: sym.Anything, Cluster: a.Cluster.Text, Namespace: pod.Namespace.Text, Account: pod.Account.Text, NoTags: a.NoSessionTags != sym.No}.Keys()
}

// roleAllows weighs a need against all policies of one role, and those of the resource.
func roleAllows(p *check.Path, role *inventory.Identity, need check.Access) *check.Permission {
	need.Resource.Text = inPartitionOf(p, role, need.Resource.Text)
	a, policies := newPermission(need), attachedTo(p, role)
	call := aws.Call{Role: role.ID.Text, Action: need.Action, Resource: need.Resource.Text, SameAccount: sym.Yes, Some: need.Some}
	call.Context = slices.Concat(need.Context, sessionKeys(p))
	if call.Resource == "" {
		describe(a, role, aws.AllowsSome(p.M, call, policies))
		byResource := func(g *inventory.Grant) bool { return namesRole(p, g, role) && mayAllow(p, g, call) }
		if a.Allowed == sym.Yes && need.Unnamed != "" || a.Allowed == sym.No && a.Refused == nil && slices.ContainsFunc(policiesOf(p.World).ofResources, byResource) {
			leaveOpen(a, "it depends on the resource", "the resource's ARN")
		}
		return a
	}
	a.Target = resourceInView(p, role, call.Resource)
	policies = append(policies, resourceSide(p, a, role, &call)...)
	describe(a, role, aws.Allows(p.M, call, policies))
	if a.Allowed == sym.No && a.Refused == nil {
		a.Failing = failing(a, policies)
	}
	return a
}

// mayAllow reports whether a resource's policy could by itself allow an action on something.
func mayAllow(p *check.Path, g *inventory.Grant, call aws.Call) bool {
	call.Resource = sym.Anything
	return aws.Allows(p.M.Fork(), call, []*aws.Attached{{Layer: aws.ResourcePolicy, Policy: g.Policy, Applies: sym.Yes}}).Allowed != sym.No
}

// namesRole reports whether the text of a resource's policy may speak of a role.
func namesRole(p *check.Path, g *inventory.Grant, role *inventory.Identity) bool {
	return !g.Unit.Apart(role.Unit) && (strings.Contains(g.Principal.Text, role.Name.Text) || g.Unit == role.Unit && p.M.Opaque(g.Principal.Text))
}

// resourceSide says who owns a call's resource, and gives its policies, with stand-ins for those that are not in view.
func resourceSide(p *check.Path, a *check.Permission, role *inventory.Identity, call *aws.Call) []*aws.Attached {
	arn, _ := aws.ParseARN(call.Resource)
	owner := arn.Account
	// A zone has no policy through which another account could be let in.
	if a.Target != nil && a.Target.Account != "" && a.Target.Kind != inventory.HostedZone {
		owner = a.Target.Account
		call.Context = append(call.Context, inventory.ContextKey{Name: "aws:ResourceAccount", Values: []string{owner}}, inventory.ContextKey{Name: "s3:ResourceAccount", Values: []string{owner}})
	}
	// An owner that is not known is taken to be the role's own account, as it nearly always is.
	if owner != "" && owner != "aws" && !strings.Contains(owner, "*") && !p.M.Opaque(owner) {
		call.SameAccount = p.M.Match(owner, role.Account)
	}
	policies := onResource(p, role, call.Resource, a.Target)
	// A role's trust is weighed apart.
	if arn.Service == "iam" {
		call.SameAccount = sym.Yes
		return nil
	}
	hasOwn := slices.ContainsFunc(policies, func(in *aws.Attached) bool { return in.Grant.Role.Text != aws.KeyGrant && in.Applies == sym.Yes })
	switch {
	case hasOwn:
	case a.Target == nil && call.SameAccount != sym.Yes:
		policies = append(policies, &aws.Attached{Layer: aws.ResourcePolicy, Applies: sym.Maybe, Name: "the policy of " + holderOf(call.Resource)})
	case arn.Service == "kms" && a.Target != nil:
		policies = append(policies, aws.DefaultKeyPolicy(a.Target.ID))
	case arn.Service == "kms":
		policies = append(policies, aws.DefaultKeyPolicy(role.ID.Text))
		a.Assumptions = append(a.Assumptions, "the key, which is not in view, has the default key policy")
	case arn.Service == "s3" && a.Target == nil:
		a.Assumptions = append(a.Assumptions, "the bucket, which is not in view, is in the role's account and has no policy that denies it")
	}
	return policies
}

// describe puts a ruling into words.
func describe(a *check.Permission, role *inventory.Identity, r aws.Ruling) {
	a.Allowed = r.Allowed
	name := "its " + string(r.Layer)
	if r.In != nil {
		name = r.In.Name
		a.At = placeOf(r.Match, role)
		a.Statement = inWords(r.Statement)
	}
	switch {
	case r.Allowed == sym.Yes:
		a.By = r.In.Grant
	case r.Allowed == sym.Maybe:
		describeDoubt(a, r, name)
	case r.Denies:
		a.Refused = &check.Failure{Grant: r.In.Grant, At: a.At, Why: name + " denies that", Layer: string(r.Layer), Explicit: true}
		a.Advice = "narrow the Deny, which wins over every Allow"
	case r.Layer == aws.Boundary:
		a.Statement = ""
		a.Refused = &check.Failure{At: role.Boundary.Origin, Why: "its permissions boundary does not allow that", Layer: string(r.Layer)}
		a.Advice = "allow it in the boundary " + role.Boundary.Text + " too; a new grant will not help"
	case r.Layer == aws.ResourcePolicy:
		a.Refused = &check.Failure{At: a.At, Why: "the resource's own policy does not let it in", Layer: string(r.Layer)}
		if r.In != nil {
			a.Refused.Grant = r.In.Grant
		}
		if a.At == nil && a.Target != nil {
			a.Refused.At = a.Target.Origin
		}
		a.Advice = "in the resource's policy, allow " + a.Action + " to " + role.ID.Text
	case r.Statement != nil:
		a.Nearest = &check.Failure{Grant: r.In.Grant, At: a.At, Why: name + " " + shortfall(r.Misses), HasAction: r.HasAction()}
		// Where only the resource or a condition is wrong, that value is the one to edit.
		if len(r.Misses) == 1 && r.Misses[0].Part != aws.ActionPart && !r.In.Builtin {
			a.Nearest.At = inventory.FirstOf(r.Misses[0].Want.Origin, a.At)
		}
		if miss := r.FailedCondition(); miss != nil && !r.In.Builtin {
			a.Nearest.At = inventory.FirstOf(miss.Want.Origin, a.At)
			a.Advice = "change that condition on " + miss.Condition.Key.Text + ", or " + a.Advice + " without it"
		}
	}
	if r.AlsoBoundary {
		a.Advice += "; its permissions boundary " + role.Boundary.Text + " must allow that too, and does not"
	}
	if r.AlsoResource {
		a.Advice += "; the resource's own policy must let it in too, and does not"
	}
}

// inWords sums up a statement, which may be nil. The values of its conditions may be secret, and are left out.
func inWords(s *inventory.Statement) string {
	if s == nil {
		return ""
	}
	listed := func(values, leftOut []inventory.Value) string {
		if len(leftOut) > 0 {
			return "all but " + hint.SomeOf(check.Texts(leftOut))
		}
		return hint.SomeOf(check.Texts(values))
	}
	text := s.Effect.Text + " " + listed(s.Actions, s.NotActions)
	if len(s.Resources)+len(s.NotResources) > 0 {
		text += " on " + listed(s.Resources, s.NotResources)
	}
	for _, c := range s.Conditions {
		text += ", with a condition on " + c.Key.Text
	}
	return text
}

// placeOf is where the user can edit a statement. For one of AWS's own that is where it is attached.
func placeOf(f aws.Match, role *inventory.Identity) inventory.Origin {
	attached := role.Boundary.Origin
	if g := f.In.Grant; g != nil {
		attached = inventory.FirstOf(g.Role.Origin, g.Origin)
	}
	if f.Statement == nil || f.In.Builtin {
		return attached
	}
	telling := inventory.OriginFunc(func() inventory.Trail { return inventory.Locate(tellingPart(f.In.Policy, f.Statement)) })
	return inventory.FirstOf(telling, f.Statement.Origin, f.In.Policy.Origin, attached)
}

// tellingPart is the origin of a value that no earlier statement has, or nil. A value in Terraform is traced by its text, to the first place that holds it.
func tellingPart(policy *inventory.Policy, s *inventory.Statement) inventory.Origin {
	parts := func(s *inventory.Statement) []inventory.Value {
		all := slices.Concat(s.Actions, s.NotActions)
		// Allow is the default effect, so it often has no line to point at.
		if s.Effect.Text == "Deny" {
			all = append(all, s.Effect)
		}
		all = slices.Concat(all, s.Resources, s.NotResources)
		for _, principal := range s.Principals {
			all = append(all, principal.ID)
		}
		return all
	}
	var earlier []inventory.Value
	for _, other := range policy.Statements[:max(0, slices.Index(policy.Statements, s))] {
		earlier = append(earlier, parts(other)...)
	}
	for _, v := range parts(s) {
		if !slices.ContainsFunc(earlier, func(e inventory.Value) bool { return strings.Contains(e.Text, v.Text) }) {
			return v.Origin
		}
	}
	return nil
}

// shortfall completes a sentence about a statement that does not allow a call.
func shortfall(misses []aws.Miss) string {
	var parts []string
	for _, miss := range misses {
		switch {
		case !miss.Sure:
		case miss.Part == aws.ActionPart:
			parts = append(parts, "does not allow that action")
		case miss.Part == aws.ResourcePart:
			parts = append(parts, "does not cover that resource (it has "+cmp.Or(miss.Want.Text, "none")+")")
		default:
			parts = append(parts, "has a condition on "+miss.Condition.Key.Text+" that the call does not meet")
		}
	}
	return cmp.Or(strings.Join(parts, ", and "), "does not allow that")
}

func describeDoubt(a *check.Permission, r aws.Ruling, name string) {
	does := " may allow it"
	if r.Denies {
		does = " may deny it"
	}
	a.Doubt = name + does
	a.Needs = check.Input("a look at " + name)
	if r.In == nil {
		a.Doubt = "it is not known that the resource is in the role's account"
		a.Needs = check.Input("the accounts of both providers (allowed_account_ids), or a state")
		return
	}
	if g := r.In.Grant; g != nil {
		a.Open = slices.Concat(g.When, []string{g.Role.Text, g.Scope.Text})
		if !r.Denies {
			a.By = g
		}
	}
	switch {
	case r.In.Invalid != nil:
		a.Doubt = "IAM refuses " + name + ", in which a statement has " + effectInWords(r.In.Invalid)
		a.Needs = check.Input("an Effect of Allow or Deny in each statement of " + name)
	case r.In.Policy == nil && r.In.Layer == aws.Boundary:
		a.Doubt = "its permissions boundary is not read, and may take that away"
		a.Needs = check.Input("the text of " + name + ", in view or read with --live")
	case r.In.Policy == nil:
		a.Doubt = "the text of " + name + " is not in view, and it" + does
		a.Needs = check.Input("the text of " + name + ", in view or read with --live")
	case r.Statement == nil:
		a.Open = append(a.Open, r.In.Policy.Open)
	default:
		a.Open = append(a.Open, r.Statement.Open)
	}
	for _, miss := range r.Misses {
		a.Open = append(a.Open, miss.Want.Text, miss.Have)
		if miss.Part == aws.KeyPart {
			a.Doubt = name + does + ", depending on " + miss.Condition.Key.Text
			a.Needs = check.Input("the value of " + miss.Condition.Key.Text + " in the call")
		}
	}
}

// failing lists the role's policies that speak of this very resource, and so were meant for it.
func failing(a *check.Permission, policies []*aws.Attached) (out []check.Failure) {
	if a.Target == nil {
		return nil
	}
	speaks := func(s *inventory.Statement) bool {
		return slices.ContainsFunc(s.Resources, func(r inventory.Value) bool {
			return r.Text == a.Resource.Text || nameIn(holderOf(r.Text)) == nameIn(a.Target.ID)
		})
	}
	for _, in := range policies {
		if in.Layer == aws.IdentityPolicy && in.Applies == sym.Yes && in.Policy != nil && slices.ContainsFunc(in.Policy.Statements, speaks) {
			out = append(out, check.Failure{Grant: in.Grant, At: in.Policy.Origin, Why: "a policy that does not allow that"})
		}
	}
	return out
}

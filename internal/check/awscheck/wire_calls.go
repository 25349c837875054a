package awscheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var narrower = wire.Narrower{
	Obstacle:  obstacleTo,
	Blocks:    policyFor,
	Fits:      func(m *sym.Matcher, scope, resource string) bool { return m.Match(resource, scope) != sym.No },
	IsWritten: isWritten,
	Implied: func(action string) string {
		if isHarmless(action) {
			return "*"
		}
		return ""
	},
}

var (
	// onAnything matches the actions that are written for every resource: those that only list or describe, and a few that take none.
	onAnything = lazy.Compile(`^(?:[\w-]+:(?:Describe|List)[A-Z]\w*|ecr:GetAuthorizationToken|route53:GetChange|pricing:GetProducts|tag:GetResources|cloudwatch:PutMetricData)$`)
	// changesAccess matches those with which an identity could give itself, or someone else, more. Anyone may have written a line of a log.
	changesAccess = lazy.Compile(`(?i)^(?:iam|organizations|account|sso[\w-]*):|:(?:Put|Set|Add|Attach|Create|Update|Delete|Associate)\w*(?:Policy|Acl|Permission|AccessBlock|AccessEntry|IdentityAssociation)`)
	readsIAM      = lazy.Compile(`^iam:(?:Get|List|PassRole$)`)
	// namedResource matches an ARN that has a name, or the start of one, before any wildcard. The name follows the type in most services.
	namedResource = lazy.Compile(`^arn:[^:*?]+:(?:s3:::[^*?/]+(?:/.*)?$|(?:sqs|sns):[^:]*:[^:]*:[^*?]|[^:*?]+:[^:]*:[^:]*:[^*?/:]+[/:]+[^*?/:])`)
)

// managedPolicyFor gives the policy that AWS keeps for the program, if it allows a call that the role may not make.
// Its conditions on tags make it narrower than anything that could be written from the calls.
func managedPolicyFor(w *wire.Wiring) []wire.Permit {
	own, _ := aws.ParseARN(w.Target.ID.Text)
	if !w.Symbols.Known(own.Partition) {
		own.Partition = "aws"
	}
	for _, need := range w.Calls() {
		// The programs' managed policies grant nothing on KMS keys.
		if need.ManagedPolicy == "" || need.Feature+need.As.Text != "" || strings.HasPrefix(need.Action, "kms:") {
			continue
		}
		if a := w.Judge(need); a != nil && a.Answer == sym.No && a.Refused == nil {
			return []wire.Permit{{Role: "arn:" + own.Partition + ":iam::aws:policy/" + need.ManagedPolicy}}
		}
	}
	return nil
}

// pattern is the Resource of a statement that allows a call.
func pattern(a *check.Permission) string {
	return cmp.Or(strings.ReplaceAll(a.Resource.Text, sym.Anything, "*"), "*")
}

// isHarmless reports whether an action is written for every resource. Listing a bucket shows its contents, and is not.
func isHarmless(action string) bool {
	return onAnything.MatchString(action) && (!strings.HasPrefix(action, "s3:") || action == "s3:ListAllMyBuckets")
}

func obstacleTo(w *wire.Wiring, a *check.Permission) string {
	resource := pattern(a)
	switch {
	case changesAccess.MatchString(a.Action) && !readsIAM.MatchString(a.Action):
		return wire.Escalates
	case !isHarmless(a.Action) && !namedResource.MatchString(resource):
		return wire.Unnamed + ", or attach a policy with --policy"
	case keyReference(w, resource) == "" && !w.CanSpell(strings.Replace(resource, accountPart(w), "::", 1)):
		return "its resource is " + resource + ", which " + w.Root.Dir() + " cannot refer to; give --var-file or --state"
	}
	return ""
}

// isWritten is for a call that also hangs on what is out of view, such as the policy of another account's queue.
func isWritten(w *wire.Wiring, a *check.Permission) bool {
	return slices.ContainsFunc(cloud{}.Reaches(w.World.PathOf(w.Target)), func(r check.Reach) bool {
		return r.Effect == check.Allow && !r.Conditional && !r.NotAction && !r.NotResource && r.Action == a.Action && r.Resource == pattern(a)
	})
}

// accountPart is the role's account, as it stands in an ARN.
func accountPart(w *wire.Wiring) string { return ":" + w.Target.Account + ":" }

// keyReference is the expression for the ARN of a key that the root module itself declares, or "". A key's id is made at apply time.
func keyReference(w *wire.Wiring, resource string) string {
	key := w.FindResource(func(r *inventory.Resource) bool {
		return r.Kind == inventory.KMSKey && r.ID == resource && r.Unit == w.Unit
	})
	if key == nil || strings.HasPrefix(key.Address, "module.") || !w.Symbols.Known(key.Address) || len(key.When) > 0 {
		return ""
	}
	return key.Address + ".arn"
}

// spell writes an ARN, and looks the role's account up where the files do not give it.
func spell(w *wire.Wiring, resource string) *inventory.Node {
	if reference := keyReference(w, resource); reference != "" {
		return edit.Expression("", reference)
	}
	before, after, found := strings.Cut(resource, accountPart(w))
	if !found || w.CanSpell(w.Target.Account) {
		return repair.Text("", resource)
	}
	account := ":${" + w.LookUp("aws_caller_identity", "current") + ".account_id}"
	return edit.Expression("", strings.TrimSuffix(w.Quoted(before), `"`)+account+strings.TrimPrefix(w.Quoted(":"+after), `"`))
}

// narrowing gives the operator for each condition key that is written when a call is known to have it.
var narrowing = map[string]string{"iam:PassedToService": "StringEquals", "kms:GrantIsForAWSResource": "Bool"}

// An allowance is one statement.
type allowance struct {
	resource, key, value string
}

// policyFor writes one inline policy, with a statement for each resource.
func policyFor(w *wire.Wiring, calls []*check.Permission) []string {
	var order []allowance
	actions := map[allowance][]string{}
	for _, a := range calls {
		s := allowance{resource: pattern(a)}
		for _, key := range a.Context {
			if narrowing[key.Name] != "" && len(key.Values) == 1 && (a.Action == "iam:PassRole" || a.Action == "kms:CreateGrant") {
				s.key = key.Name
				s.value = key.Values[0]
			}
		}
		if actions[s] == nil {
			order = append(order, s)
		}
		actions[s] = append(actions[s], a.Action)
	}
	statements := repair.List("Statement")
	for _, s := range order {
		list := repair.List("Action")
		for _, action := range slices.Compact(slices.Sorted(slices.Values(actions[s]))) {
			list.Items = append(list.Items, repair.Text("", action))
		}
		statement := repair.Object("", repair.Text("Effect", "Allow"), list, repair.List("Resource", spell(w, s.resource)))
		if s.key != "" {
			statement.Items = append(statement.Items, repair.Object("Condition", repair.Object(narrowing[s.key], repair.Text(s.key, s.value))))
		}
		statements.Items = append(statements.Items, statement)
	}
	service, _, _ := strings.Cut(calls[0].Action, ":")
	purpose := repair.Label(w.Symbols, cmp.Or(strings.TrimPrefix(calls[0].Program, "the "), service))
	document := edit.Source(w.Symbols, repair.Object("", repair.Text("Version", "2012-10-17"), statements))
	// A whole name could be that of a policy which the role has already, and would replace it.
	return []string{w.Block("aws_iam_role_policy", w.Identity+"_"+purpose,
		repair.Text("name_prefix", purpose+"-"), edit.Expression("role", roleName(w)), edit.Expression("policy", "jsonencode("+document+")"))}
}

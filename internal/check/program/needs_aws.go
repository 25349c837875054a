package program

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Source of the forms of ARNs: "Actions, resources, and condition keys for AWS services".

// onAll is for actions that take no resource, and so must be allowed on "*".
func (in *install) onAll(actions string) calls { return in.on(inventory.Text("*", nil), actions) }

// account is that of the role which makes the calls.
func (in *install) account() string {
	switch second, isARN := aws.ParseARN(in.secondRole.Text); {
	case isARN:
		return second.Account
	case in.secondRole.Text != "", in.Identity == nil, in.Association != nil && in.Association.Target.Text != "":
		return sym.Anything
	}
	return cmp.Or(in.Identity.Account, sym.Anything)
}

func (in *install) arn(service, region, resource string) string {
	return "arn:aws:" + service + ":" + in.orAny(region) + ":" + in.account() + ":" + resource
}

func (in *install) iamARN(resource string) string {
	return "arn:aws:iam::" + in.account() + ":" + resource
}

// callsRegion records the region of the calls that follow: that of the first setting which is given, or else of AWS_REGION.
func (in *install) callsRegion(settings ...inventory.Value) {
	for _, v := range append(settings, in.env("AWS_REGION").Value) {
		if v.Set == sym.Yes && in.M.Known(v.Text) {
			in.region = v.Text
		}
		if v.Set != sym.No {
			return
		}
	}
}

// ownKey marks the calls of a program whose settings choose how its objects are encrypted.
func (list calls) ownKey(chooses bool) calls {
	for i := range list {
		list[i].OwnKey = chooses
	}
	return list
}

// someARN stands for whichever resources of a kind the program works on.
func (in *install) someARN(service, kind string) inventory.Value {
	return inventory.Text("arn:aws:"+service+":"+in.orAny(in.region)+":"+sym.Anything+":"+kind+sym.Anything, nil)
}

func (in *install) hostedZone(id inventory.Value) inventory.Value {
	return inventory.Text("arn:aws:route53:::hostedzone/"+in.orAny(check.LastPart(id.Text)), id.Origin)
}

// with gives condition keys that the calls are known to have.
func (list calls) with(keys map[string]string) calls {
	for i := range list {
		for _, name := range slices.Sorted(maps.Keys(keys)) {
			list[i].Context = append(list[i].Context, inventory.ContextKey{Name: name, Values: []string{keys[name]}})
		}
	}
	return list
}

// s3Actions are those on objects, for each use.
var s3Actions = map[use]string{reads: "s3:GetObject", writes: "s3:GetObject s3:PutObject", deletes: "s3:GetObject s3:PutObject s3:DeleteObject"}

func (in *install) s3Objects(bucket inventory.Value, prefix string, does use) calls {
	return append(in.on(in.s3Bucket(bucket), "s3:ListBucket"), in.on(in.s3Keys(bucket, prefix), s3Actions[does])...)
}

func (in *install) s3Bucket(name inventory.Value) inventory.Value {
	return inventory.Text("arn:aws:s3:::"+in.orAny(name.Text), name.Origin)
}

func (in *install) s3Keys(bucket inventory.Value, prefix string) inventory.Value {
	keys := in.s3Bucket(bucket)
	prefix = strings.Trim(prefix, "/")
	if prefix != "" {
		keys.Text += "/" + in.orAny(prefix)
	}
	keys.Text += "/" + sym.Anything
	return keys
}

const encryptionHeader = "s3:x-amz-server-side-encryption"

// encrypting says which encryption the uploads among some calls ask for. If a policy wants another, the setting that asks for it is the fix.
func (in *install) encrypting(list calls, header setting) calls {
	asking := func(call check.Access, method string) check.Access {
		key := inventory.ContextKey{Name: encryptionHeader}
		if method != "" {
			key.Values = []string{method}
		}
		call.Context = append(slices.Clip(call.Context), key)
		return call
	}
	for i, call := range list {
		if call.Action != "s3:PutObject" {
			continue
		}
		list[i] = asking(call, header.Text)
		if in.may(list[i]) != sym.No {
			continue
		}
		for _, method := range []string{"AES256", "aws:kms"} {
			if list[i].Instead == "" && in.may(asking(call, method)) != sym.No {
				list[i].Instead = "set " + header.key + " to " + method + ", so that uploads have the header that the policy tests in " + encryptionHeader
			}
		}
	}
	return list
}

var assumesOwnRole = &check.Rule{Rule: &finding.Rule{
	ID:       "program-assumes-own-role",
	Link:     finding.Client,
	Severity: finding.Error,
	Title:    "A known program is told to assume the role that it already has",
	Doc: "A program first signs in as its ServiceAccount's role, and then assumes any role that its own settings name. " +
		"A role may assume itself only if its trust policy says so, and one that is made for a ServiceAccount does not.",
	Symptoms: finding.Errors("unable to assume role: AccessDenied"),
}}

// actAs makes the needs that follow those of the role in a setting, which may be empty. It reports whether the program can get that far.
// feature is what the hop is for, if it is not for everything.
func (in *install) actAs(role setting, feature string) bool {
	in.secondRole = inventory.Value{}
	if role.Text == "" {
		return true
	}
	hop := in.on(inventory.Text(in.orAny(role.Text), role.Origin), aws.AssumeRole)
	isOwn := in.M.Equal(role.Text, in.Asked.Text) == sym.Yes || in.Identity != nil && in.Join == check.Exactly && in.M.Fork().Match(role.Text, in.Identity.ID.Text) == sym.Yes
	if !isOwn || in.Association != nil && in.Association.Target.Text != "" {
		in.need(hop.onlyFor(feature))
		in.secondRole = hop[0].Resource
		return true
	}
	f := check.Fault{
		Rule:    assumesOwnRole,
		At:      role.Origin,
		Doubt:   check.UnprovenIf(feature != ""),
		Message: role.key + " tells " + in.app.name + " to assume the role that it already has, and that role does not trust itself",
		Advice:  "remove " + role.key,
		Symptom: "is not authorized to perform: sts:AssumeRole on resource: " + role.Text,
	}
	hasTrust := in.Identity != nil && in.Identity.Trust != nil
	if hasTrust && !in.refusesItself(hop[0]) {
		in.need(hop.onlyFor(feature))
		return true
	}
	if !hasTrust {
		f.Message = role.key + " tells " + in.app.name + " to assume the role that it already has"
		f.Doubt = check.Unless("the role's trust policy", "names the role itself")
	}
	in.fault(f)
	return false
}

func (in *install) refusesItself(hop check.Access) bool {
	a := in.Mechanism.Cloud.Allows(in.Fork(), hop)
	mayAdmitRoles := slices.ContainsFunc(in.Identity.Trust.Statements, func(s *inventory.Statement) bool {
		return s.Open != "" || slices.ContainsFunc(s.Principals, func(p inventory.Principal) bool { return p.Type != "Federated" && p.Type != "Service" })
	})
	return !mayAdmitRoles && in.Identity.Trust.Open == "" || a != nil && a.Refused != nil
}

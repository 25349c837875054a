package configconnector

import (
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/operator"
)

// policy reads the three kinds that bind members to roles. Only an IAMPolicy replaces what others have bound.
func (r resource) policy() {
	ref := r.Fields.Get("resourceRef")
	if kind := ref.String("kind"); kind == "" || !r.Env.Symbols.Known(kind) {
		r.Unread("the kind of its resourceRef is not known", hidesBindings)
		return
	}
	scope, authoritative := r.scope(ref), r.Object.Kind == "IAMPolicy"
	if r.Object.Kind == "IAMPolicyMember" {
		r.bind(scope, r.Fields, r.Fields, false)
		return
	}
	for _, binding := range operator.Blocks(r.Fields.Get("bindings")) {
		for _, member := range operator.Blocks(binding.Get("members")) {
			r.bind(scope, binding, member, authoritative)
		}
	}
}

// bind adds one member, which is text in an IAMPolicy and otherwise a map with member or memberFrom.
func (r resource) bind(scope inventory.Value, binding, member *inventory.Node, authoritative bool) {
	who := member.Value()
	if member.Kind == inventory.Map {
		// Source: ResolveMemberIdentity in pkg/controller/iam/iamclient.
		r.Exclusive(member, "member", "memberFrom", hidesBindings)
		who = member.Value("member")
	}
	who = r.set(who)
	if from := member.Get("memberFrom"); who.Text == "" && from.Kind == inventory.Map {
		// Every source of memberFrom is a Google service account, and so is no Kubernetes one.
		email := gcp.Email(sym.Anything, sym.Anything)
		if account, found := r.referred(from.Get("serviceAccountRef"), iam, "IAMServiceAccount"); found {
			email = gcp.Email(account.name().Text, account.project())
		}
		who = inventory.Text("serviceAccount:"+email, from.Origin)
	}
	r.Bind(scope, who, r.set(binding.Value("role")), binding, authoritative)
}

func (r resource) scope(ref *inventory.Node) inventory.Value {
	kind := ref.String("kind")
	external := r.set(ref.Value("external"))
	name := ref.Value("name")
	switch kind {
	case "IAMServiceAccount":
		if external.Text != "" {
			return external
		}
		if account, found := r.referred(ref, iam, kind); found {
			return inventory.Text(operator.GoogleAccountID(account.name().Text, account.project()), name.Origin)
		}
		return r.Unresolved(kind+" "+name.Text, name.Origin)
	case "Project":
		id := external.Else(r.Unresolved(kind+" "+name.Text, name.Origin))
		if project, found := r.referred(ref, "resourcemanager"+domain, kind); found && external.Text == "" {
			id.Text = project.name().Text
		}
		return inventory.Text("projects/"+strings.TrimPrefix(id.Text, "projects/"), id.Origin)
	}
	return inventory.Text(strings.ToLower(kind), ref.Origin)
}

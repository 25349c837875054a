// Package ack reads the IAM and EKS objects of AWS Controllers for Kubernetes.
// Source: aws-controllers-k8s/iam-controller and eks-controller, and pkg/runtime in aws-controllers-k8s/runtime.
package ack

import (
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/operator"
)

const (
	iam        = "iam.services.k8s.aws"
	eks        = "eks.services.k8s.aws"
	annotation = "services.k8s.aws/"
)

// Format is its roles, policies, OIDC providers, clusters, add-ons, Fargate profiles and associations.
var Format = &source.Format{Declares: declares}

type resource struct{ *operator.AWS }

type kind struct {
	// hides is what an object may hold when it is not understood.
	hides inventory.Hides
	read  func(resource)
}

var kinds = map[string]kind{
	iam + "/Role":                  {inventory.HidesGrants, resource.role},
	iam + "/Policy":                {inventory.HidesGrants, func(r resource) { r.Policy(r.name(), r.Fields.Get("policyDocument")) }},
	iam + "/OpenIDConnectProvider": {inventory.HidesCluster, func(r resource) { r.Provider(r.Required("url"), r.Fields.Values("clientIDs")) }},
	eks + "/Cluster":               {inventory.HidesCluster, func(r resource) { r.Cluster(r.name(), !r.observes()) }},
	eks + "/FargateProfile":        {inventory.HidesCluster, func(r resource) { r.Fargate(r.cluster(), r.Fields.Get("selectors")) }},
	eks + "/PodIdentityAssociation": {inventory.HidesTrusts, func(r resource) {
		r.Associate(r.cluster(), r.roleARN(r.Fields, "role"), r.roleARN(r.Fields, "targetRole"))
	}},
	eks + "/Addon": {inventory.HidesCluster | inventory.HidesTrusts, func(r resource) {
		roleOf := func(association *inventory.Node) inventory.Value { return r.roleARN(association, "role") }
		r.Addon(r.cluster(), r.name(), r.roleARN(r.Fields, "serviceAccountRole"), r.Fields.Get("podIdentityAssociations"), roleOf)
	}},
}

// references pairs each value with the reference that may stand in its place. The controller refuses an object that has both.
// Source: validateReferenceFields under pkg/resource.
var references = [][2]string{
	{"clusterName", "clusterRef"}, {"roleARN", "roleRef"}, {"targetRoleARN", "targetRoleRef"}, {"serviceAccountRoleARN", "serviceAccountRoleRef"},
	{"policies", "policyRefs"}, {"permissionsBoundary", "permissionsBoundaryRef"},
}

func declares(env *source.Env, o *inventory.Object) *inventory.Inventory {
	if o.Group != iam && o.Group != eks {
		return nil
	}
	k, mapped := kinds[o.Group+"/"+o.Kind]
	if !mapped {
		return nil
	}
	r := open(env, o)
	if r.observes() && o.Kind != "Cluster" {
		return r.LooksUp(k.hides)
	}
	r.Check(o.Group+"/"+o.Kind, k.hides)
	for _, n := range append([]*inventory.Node{r.Fields}, r.Fields.Each("podIdentityAssociations")...) {
		for _, pair := range references {
			r.Exclusive(n, pair[0], pair[1], k.hides)
		}
	}
	k.read(r)
	return r.Out
}

func open(env *source.Env, o *inventory.Object) resource {
	r := operator.New(env, "ACK", o, o.Spec())
	// A namespace's annotations send its objects to another account or region.
	account := r.Inherited("", annotation+"owner-account-id").Text
	team := r.Inherited("", annotation+"team-id").Text
	if team != "" {
		// The team's account wins, if a feature gate is on.
		team += " " + account
		account = ""
	}
	return resource{operator.InAWS(r, team, account, r.Inherited(annotation+"region", annotation+"default-region").Text)}
}

// observes reports whether the spec comes from AWS, and not the other way round.
func (r resource) observes() bool {
	annotations := r.Object.Annotations()
	return annotations.Value(annotation+"read-only").Bool(sym.No) != sym.No || annotations.String(annotation+"adoption-policy") == "adopt"
}

// name is the one in AWS. The object's own plays no part.
func (r resource) name() inventory.Value {
	if name := r.Fields.Value("name"); name.Text != "" {
		return name
	}
	return r.Unresolved("spec.name of "+r.Meta.Address, r.Meta.Origin)
}

// follow gives the value of a reference, through the object that it names.
func (r resource) follow(ref *inventory.Node, group, kind string, value func(resource) inventory.Value) inventory.Value {
	if ref.Present() == sym.No {
		return inventory.Value{Origin: ref.Origin}
	}
	name := ref.Value("from", "name")
	o := r.Named(operator.Target{Group: group, Kind: kind, Namespace: ref.Value("from", "namespace").Else(r.Object.Namespace).Text}, name.Text)
	if o == nil {
		return r.Unresolved(kind+" "+name.Text, name.Origin)
	}
	return inventory.Text(value(open(r.Env, o)).Text, name.Origin)
}

func (r resource) cluster() inventory.Value {
	return r.Fields.Value("clusterName").Else(r.follow(r.Fields.Get("clusterRef"), eks, "Cluster", resource.name)).Or(sym.Anything)
}

// roleARN reads the field STEMARN of n, or else its STEMRef.
func (r resource) roleARN(n *inventory.Node, stem string) inventory.Value {
	return n.Value(stem + "ARN").Else(r.follow(n.Get(stem+"Ref"), iam, "Role", func(role resource) inventory.Value {
		if role.observes() {
			return role.ObservedARN(role.name())
		}
		return role.ARN("role", role.name())
	}))
}

func (r resource) role() {
	name := r.name()
	r.Role(name, r.Fields.Get("assumeRolePolicyDocument"))
	for _, arn := range r.Fields.Values("policies") {
		r.Attach(name, arn)
	}
	for _, ref := range operator.Blocks(r.Fields.Get("policyRefs")) {
		r.Attach(name, r.follow(ref, iam, "Policy", func(policy resource) inventory.Value { return policy.ARN("policy", policy.name()) }))
	}
	inline := r.Fields.Get("inlinePolicies")
	for _, document := range inline.Items {
		r.Inline(name, document)
	}
	if inline.Rest() != "" {
		r.Attach(name, r.Text(sym.Anything))
	}
}

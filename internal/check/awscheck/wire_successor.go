package awscheck

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// The IRSA submodules of terraform-aws-modules/iam cannot trust Pod Identity, and their README sends users to eks-pod-identity.
// So a successor is a second role, from that module. It has another ARN, and any bucket, key or role that names the old one would
// refuse it. Those need not be in view, so only the role of a cluster controller gets one: its policy is upstream's own,
// and reaches nothing that is shared by naming a role.

const (
	successorModule = "terraform-aws-modules/eks-pod-identity/aws"
	successorSuffix = "_pod_identity"
)

var succeeded = []string{
	"terraform-aws-modules/iam/aws//iam-role-for-service-accounts-eks",
	"terraform-aws-modules/iam/aws//iam-role-for-service-accounts",
	"terraform-aws-modules/iam/aws//iam-assumable-role-with-oidc",
	"terraform-aws-modules/iam/aws//iam-eks-role",
}

// successorInputs maps the inputs of iam 5.60 and 6.5 to those of eks-pod-identity 1.12 and 2.8. The policies behind each pair
// of switches allow the same actions, or the successor's a few more; successorDefaults makes up for the rest. "" is an input
// that bears only on the old role's name or trust. An input that is not listed may matter, so its role gets no successor.
var successorInputs = map[string]string{
	"attach_cert_manager_policy":             "attach_cert_manager_policy",
	"cert_manager_hosted_zone_arns":          "cert_manager_hosted_zone_arns",
	"attach_cluster_autoscaler_policy":       "attach_cluster_autoscaler_policy",
	"cluster_autoscaler_cluster_ids":         "cluster_autoscaler_cluster_names",
	"cluster_autoscaler_cluster_names":       "cluster_autoscaler_cluster_names",
	"attach_ebs_csi_policy":                  "attach_aws_ebs_csi_policy",
	"attach_efs_csi_policy":                  "attach_aws_efs_csi_policy",
	"attach_external_dns_policy":             "attach_external_dns_policy",
	"external_dns_hosted_zone_arns":          "external_dns_hosted_zone_arns",
	"attach_load_balancer_controller_policy": "attach_aws_lb_controller_policy",
	"attach_vpc_cni_policy":                  "attach_aws_vpc_cni_policy",
	"vpc_cni_enable_cloudwatch_logs":         "aws_vpc_cni_enable_cloudwatch_logs",
	"vpc_cni_enable_ipv4":                    "aws_vpc_cni_enable_ipv4",
	"vpc_cni_enable_ipv6":                    "aws_vpc_cni_enable_ipv6",

	"description": "", "role_description": "",
	"max_session_duration": "max_session_duration",
	"path":                 "path", "role_path": "path",
	"permissions_boundary": "permissions_boundary_arn", "role_permissions_boundary_arn": "permissions_boundary_arn",
	"tags": "tags",

	"source": "", "version": "", "create": "", "create_role": "", "force_detach_policies": "",
	"name": "", "use_name_prefix": "", "role_name": "", "role_name_prefix": "", "policy_name": "", "policy_name_prefix": "", "policy_description": "",
	"oidc_providers": "", "assume_role_condition_test": "", "trust_condition_test": "", "cluster_service_accounts": "", "number_of_role_policy_arns": "",
	"provider_url": "", "provider_urls": "", "oidc_fully_qualified_subjects": "", "oidc_subjects_with_wildcards": "", "oidc_fully_qualified_audiences": "",
}

// policyInputs take the ARNs of policies to attach, and controllerPolicies are those that AWS keeps for its own add-ons.
var (
	policyInputs       = []string{"role_policy_arns", "policies"}
	controllerPolicies = []string{"AmazonEBSCSIDriverPolicy", "AmazonEFSCSIDriverPolicy", "AmazonEKS_CNI_Policy"}
)

// withSuccessor returns a copy of the wiring, whose role is the successor if there is one.
func withSuccessor(w *wire.Wiring) *wire.Wiring {
	moved := *w
	for _, role := range w.World.Identities {
		if succeeds(role, w.Target) && namesAccount(role, w.SignIn.Account.Text) {
			moved.Target = role
		}
	}
	return &moved
}

// predecessor returns the role that the wiring's is the successor of, or nil.
func predecessor(w *wire.Wiring) *inventory.Identity {
	for _, role := range w.World.Identities {
		if succeeds(w.Target, role) {
			return role
		}
	}
	return nil
}

func succeeds(role, old *inventory.Identity) bool {
	return role.Module != nil && role.Module.Source == successorModule && old.Module != nil && slices.Contains(succeeded, old.Module.Source) &&
		role.Unit == old.Unit && role.Address == old.Address+successorSuffix
}

// namesAccount reports whether a role's trust was written for an account, so that a like name alone makes no successor.
func namesAccount(role *inventory.Identity, account string) bool {
	for _, s := range role.Trust.Statements {
		for _, c := range s.Conditions {
			if c.Key.Text == aws.AccountTag && len(c.Values) == 1 && c.Values[0].Text == account {
				return true
			}
		}
	}
	return false
}

func addSuccessor(w *wire.Wiring) []wire.Way {
	old := w.Target
	if !slices.Contains(succeeded, old.Module.Source) {
		return w.Fail(noTrustInput(old))
	}
	block, err := successorBlock(w)
	if err != nil {
		return w.Fail(noTrustInput(old) + "; a second role cannot stand in, since " + err.Error())
	}
	note := old.Address + " cannot trust Pod Identity, so " + old.Address + successorSuffix + " makes a second role with that module's policy for the same controller; " +
		"run terraform init, and add the new ARN to any key policy or service control policy that names the old role"
	return wire.Noting(note, w.WithLookups("", repair.Each(edit.Edit{At: repair.At(old.Origin), Add: block})))
}

func successorBlock(w *wire.Wiring) (string, error) {
	old, call := w.Target, repair.Local(w.Target.Address)
	permissions, err := successorPermissions(w)
	if err != nil {
		return "", err
	}
	constraint := successorVersion(w)
	accounts := aws.SubjectValues(old.Trust)
	switch user := otherUser(w); {
	case strings.Contains(call, "["):
		return "", errors.New("the call has a count or for_each")
	case len(accounts) == 0 || slices.ContainsFunc(accounts, func(v inventory.Value) bool { return w.Symbols.Matcher().Match(v.Text, w.SignIn.Subject()) != sym.Yes }):
		return "", errors.New("the role serves other accounts too")
	case user != "":
		return "", errors.New(user + " refers to this one")
	case moduleOf(w, &old.Meta).Taken(call + successorSuffix):
		return "", errors.New(call + successorSuffix + " is taken")
	case constraint == "":
		return "", errors.New(successorModule + " needs version 5.30 of the aws provider")
	}
	// The name is a prefix, to which the module adds a dash, and the provider allows those 38 characters.
	label := strings.TrimPrefix(call, "module.")
	name := strings.ReplaceAll(repair.Label(w.Symbols, w.SignIn.Account.Text), "_", "-")
	name = strings.TrimSuffix(name[:min(len(name), 24)], "-") + "-pod-identity"
	items := slices.Concat(
		[]*inventory.Node{repair.Text("source", successorModule), repair.Text("version", constraint), repair.Text("name", name)},
		permissions, successorDefaults(w, constraint), []*inventory.Node{ownTrust(w).conditionList("trust_policy_conditions")},
	)
	return edit.HCL(w.Symbols, `module "`+label+successorSuffix+`"`, items...), nil
}

// successorPermissions carries the old call's inputs over as they are written.
func successorPermissions(w *wire.Wiring) (items []*inventory.Node, err error) {
	old, permitted := &w.Target.Meta, false
	for _, input := range callOf(w.World, old).Each() {
		renamed, known := successorInputs[input.Key]
		switch {
		case argumentOf(w, old, input.Key) == "": // the evaluator's own entries
		case slices.Contains(policyInputs, input.Key):
			policies, err := managedPolicies(w, input)
			if err != nil {
				return nil, err
			}
			items = append(items, policies)
			permitted = permitted || len(input.Items) > 0
		case !known:
			return nil, notController(input.Key)
		case slices.ContainsFunc(items, func(n *inventory.Node) bool { return n.Key == renamed }):
			return nil, errors.New("two of its inputs would become " + renamed)
		case renamed != "":
			items = append(items, edit.Expression(renamed, argumentOf(w, old, input.Key)))
			permitted = permitted || strings.HasPrefix(renamed, "attach_")
		}
	}
	if !permitted {
		return nil, errors.New("its permissions are given elsewhere")
	}
	return items, nil
}

func notController(input string) error {
	return errors.New("whatever lets this one in by its ARN would refuse it, and with " + input + " it is more than a cluster controller's")
}

// managedPolicies keeps a map as it is written. A list becomes one only if its ARNs are known, to key them by.
func managedPolicies(w *wire.Wiring, input *inventory.Node) (*inventory.Node, error) {
	const key = "additional_policy_arns"
	policies := repair.Object(key)
	for _, item := range input.Items {
		arn, _ := aws.ParseARN(item.Text)
		if arn.Account != "aws" || !slices.Contains(controllerPolicies, arn.Name) {
			return nil, notController(input.Key)
		}
		policies.Items = append(policies.Items, repair.Text(path.Base(item.Text), item.Text))
	}
	if input.Rest() != "" {
		return nil, errors.New("its " + input.Key + " are not known")
	}
	if input.Kind == inventory.Map {
		return edit.Expression(key, argumentOf(w, &w.Target.Meta, input.Key)), nil
	}
	return policies, nil
}

const successorForAWS5, successorForAWS6 = "~> 1.12", "~> 2.8"

// successorVersion is the constraint that suits the root's aws provider, or "". Registry modules from before
// its version 6 often forbid that, so the newer one is taken only where something demands 6.
func successorVersion(w *wire.Wiring) string {
	allowed := version.Any
	if w.Unit.Pinned != nil {
		allowed = w.Unit.Pinned("aws")
	}
	onSix := allowed.Min.Major() >= 6 || w.Target.Module.Versions.Min.Major() >= renamingIAM
	switch {
	case onSix && allowed.Max >= version.Of(6, 28, 0):
		return successorForAWS6
	case allowed.Max >= version.Of(5, 30, 0):
		return successorForAWS5
	}
	return ""
}

// successorDefaults writes out what the old module allows unasked, and the new one does not.
func successorDefaults(w *wire.Wiring, constraint string) (items []*inventory.Node) {
	old := w.Target
	has := func(input string) bool { return argumentOf(w, &old.Meta, input) != "" }
	for _, controller := range []string{"cert_manager", "external_dns"} {
		zones := controller + "_hosted_zone_arns"
		if has("attach_"+controller+"_policy") && !has(zones) && strings.HasSuffix(old.Module.Source, "-eks") {
			items = append(items, repair.List(zones, repair.Text("", "arn:aws:route53:::hostedzone/*")))
		}
	}
	if has("attach_external_dns_policy") && constraint == successorForAWS5 {
		tags := repair.Object("", repair.List("actions", repair.Text("", "route53:ListTagsForResources")), repair.List("resources", repair.Text("", "*")))
		items = append(items, repair.List("policy_statements", tags))
	}
	return items
}

// otherUser names something that refers to the role, other than to give it to an account or add-on, or returns "".
func otherUser(w *wire.Wiring) string {
	role := w.Target
	// A root that makes a role of the same name means its own.
	hasNamesake := map[*inventory.Unit]bool{}
	for _, other := range w.World.Identities {
		if other.Declared && other.Unit != role.Unit && other.Name.Text == role.Name.Text {
			hasNamesake[other.Unit] = true
		}
	}
	for _, m := range w.World.Made {
		if m.Form == inventory.RootOutput || m.Variant != "" || hasNamesake[m.Unit.Top()] || m.Unit == role.Unit && m.Address == role.Address {
			continue
		}
		if refersToRole(m.Fields, role) {
			return m.Name
		}
	}
	return ""
}

func refersToRole(n *inventory.Node, role *inventory.Identity) bool {
	const annotation = "role-arn"
	if n == nil || n.Key == addonRole || strings.HasSuffix(n.Key, annotation) || strings.HasSuffix(n.String("name"), annotation) {
		return false
	}
	if strings.Contains(n.Key, "role") && n.Text == role.Name.Text {
		return true
	}
	_, resource, _ := strings.Cut(role.ID.Text, ":role/")
	// Values for a chart are often one text, in which each line stands alone.
	for line := range strings.Lines(n.Text) {
		if strings.Contains(line, ":role/"+resource) && !strings.Contains(line, annotation) {
			return true
		}
	}
	return slices.ContainsFunc(n.Items, func(item *inventory.Node) bool {
		if n.Kind == inventory.List {
			item = item.Under(n.Key)
		}
		return refersToRole(item, role)
	})
}

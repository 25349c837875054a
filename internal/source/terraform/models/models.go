// Package models stands in for registry modules whose source is not on disk.
//
// Each model is a small module of our own that declares only what bears on
// identity, so the evaluator needs no special cases. Beside the call's inputs
// it gets var.model_version, which is major*1000+minor. Adding a model means
// one file here, one under inputs, and one row in the table.
package models

import (
	"embed"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

//go:embed *.tf inputs
var embedded embed.FS

// A model covers the majors from first to last of some submodules of one registry module.
type model struct {
	source      string
	submodules  []string // nil for the root module
	first, last int
	file        string
}

var gkeVariants = []string{"", "private-cluster", "beta-public-cluster", "beta-private-cluster", "private-cluster-update-variant",
	"beta-public-cluster-update-variant", "beta-private-cluster-update-variant", "safer-cluster", "safer-cluster-update-variant"}

var table = []model{
	{"terraform-aws-modules/eks/aws", nil, 8, 21, "eks.tf"},
	{"terraform-aws-modules/eks/aws", []string{"karpenter"}, 18, 21, "karpenter.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-assumable-role-with-oidc"}, 2, 5, "iam-assumable-role-with-oidc.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-role-for-service-accounts-eks"}, 4, 5, "iam-role-for-service-accounts.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-role-for-service-accounts"}, 6, 6, "iam-role-for-service-accounts.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-eks-role"}, 4, 5, "iam-eks-role.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-role"}, 6, 6, "iam-role.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-github-oidc-role"}, 5, 5, "iam-github-oidc-role.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-github-oidc-provider", "iam-oidc-provider"}, 5, 6, "iam-oidc-provider.tf"},
	{"terraform-aws-modules/iam/aws", []string{"iam-policy"}, 2, 6, "iam-policy.tf"},
	{"terraform-aws-modules/eks-pod-identity/aws", nil, 1, 2, "eks-pod-identity.tf"},
	{"aws-ia/eks-blueprints-addon/aws", nil, 1, 1, "eks-blueprints-addon.tf"},
	{"aws-ia/eks-blueprints-addons/aws", nil, 1, 1, "eks-blueprints-addons.tf"},
	{"aws-ia/eks-blueprints/aws", []string{"irsa"}, 4, 4, "eks-blueprints-irsa.tf"},
	{"cloudposse/eks-cluster/aws", nil, 0, 4, "cloudposse-eks-cluster.tf"},
	{"cloudposse/eks-iam-role/aws", nil, 0, 2, "cloudposse-eks-iam-role.tf"},
	{"unfunco/oidc-github/aws", nil, 1, 3, "oidc-github.tf"},
	{"terraform-module/github-oidc-provider/aws", nil, 2, 2, "github-oidc-provider.tf"},
	{"terraform-google-modules/github-actions-runners/google", []string{"gh-oidc"}, 3, 5, "gh-oidc.tf"},
	{"azure/aks/azurerm", []string{"", "v4"}, 6, 11, "aks.tf"},
	{"azure/avm-res-containerservice-managedcluster/azurerm", nil, 0, 0, "avm-managedcluster.tf"},
	{"azure/avm-res-managedidentity-userassignedidentity/azurerm", nil, 0, 0, "avm-userassignedidentity.tf"},
	{"terraform-google-modules/kubernetes-engine/google", gkeVariants, 12, 44, "kubernetes-engine.tf"},
	{"terraform-google-modules/kubernetes-engine/google", []string{"beta-autopilot-public-cluster", "beta-autopilot-private-cluster", "gke-autopilot-cluster"}, 20, 44, "kubernetes-engine-autopilot.tf"},
	{"terraform-google-modules/kubernetes-engine/google", []string{"workload-identity"}, 7, 44, "workload-identity.tf"},
	{"terraform-google-modules/service-accounts/google", nil, 3, 4, "service-accounts.tf"},
	{"terraform-google-modules/iam/google", []string{"service_accounts_iam"}, 6, 8, "service-accounts-iam.tf"},
}

// harmless matches registry modules that are known to declare nothing about workload identity.
var harmless = lazy.Compile(`^(terraform-aws-modules/(vpc|security-group|rds|rds-aurora|acm|alb|route53|ecr|efs|sqs|sns|dynamodb-table|elasticache|cloudwatch|key-pair)/aws` +
	`|azure/(naming|vnet|network|avm-utl-regions|avm-res-network-[a-z]+)/azurerm|cloudposse/(label/null|vpc/aws|dynamic-subnets/aws)` +
	`|terraform-google-modules/(network|cloud-nat|cloud-router)/google)$`)

// A parsedModel is a model's module, and the heading of each input that it does not declare.
type parsedModel struct {
	module   *eval.Module
	headings map[string]string
}

var parsed sync.Map

func (m model) parse() parsedModel {
	parse, _ := parsed.LoadOrStore(m.file, sync.OnceValue(func() parsedModel {
		text, _ := embedded.ReadFile(m.file) // a test reads every row
		module := eval.Parse("", []eval.File{{Name: m.file, Text: text}})
		module.Foreign = true
		return parsedModel{module, m.sorted()}
	}))
	return parse.(func() parsedModel)()
}

func (m model) module() *eval.Module { return m.parse().module }

func (m model) has(submodule string) bool {
	return slices.Contains(m.submodules, submodule) || m.submodules == nil && submodule == ""
}

// repository is the name that the registry requires of a module's repository.
func (m model) repository() string {
	parts := strings.Split(m.source, "/")
	return "terraform-" + parts[2] + "-" + parts[1]
}

var githubSource = lazy.Compile(`github\.com[:/]([^/]+)/terraform-([a-z]+)-([^/?]+?)(?:\.git)?/?$`)

// parseSource splits a registry or GitHub source into its registry name, submodule and Git ref.
func parseSource(source string) (name, submodule, ref string) {
	source, query, _ := strings.Cut(strings.ToLower(source), "?")
	if values, err := url.ParseQuery(query); err == nil {
		ref = values.Get("ref")
	}
	if _, rest, ok := strings.Cut(source, "://"); ok {
		source = rest
	}
	name, submodule, _ = strings.Cut(source, "//")
	if m := githubSource.FindStringSubmatch(name); m != nil {
		name = m[1] + "/" + m[3] + "/" + m[2]
	}
	name = strings.TrimPrefix(strings.TrimPrefix(name, "registry.terraform.io/"), "registry.opentofu.org/")
	return name, strings.TrimPrefix(strings.Trim(submodule, "/"), "modules/"), ref
}

// Identify gives the registry's name for what a call names, with //SUBMODULE if it is one, and the versions that it allows.
func Identify(c eval.Call) (source string, allowed version.Range) {
	name, submodule, ref := parseSource(c.Source)
	allowed = version.Tag(ref)
	if c.Version != "" {
		allowed = version.Terraform(c.Version)
	}
	return strings.TrimSuffix(name+"//"+submodule, "//"), allowed
}

// Find returns the model for a remote module, or the reason why there is none.
func Find(c eval.Call, t *sym.Table) eval.Resolution {
	source, allowed := Identify(c)
	name, submodule, _ := strings.Cut(source, "//")
	advice := "; add --download"
	// terraform init does not fetch the source of a Terragrunt unit.
	if !c.Offered {
		advice += ", or run terraform init"
	}
	for _, m := range table {
		if m.source != name || !m.has(submodule) {
			continue
		}
		if allowed.Min.Major() > m.last || allowed.Max.Major() < m.first {
			return eval.Resolution{Reason: "there is no built-in model of version " + allowed.String() + " of " + name + advice}
		}
		found := m.resolution(c, allowed, t)
		found.Source = source
		m.account(c, allowed, &found)
		return found
	}
	if harmless.MatchString(name) {
		return eval.Resolution{Reason: "it is not downloaded, and is known to hold no identity", Harmless: true}
	}
	return eval.Resolution{Reason: "it is not downloaded" + advice}
}

var versionSuffix = lazy.Compile(`[-_@]v?(\d+(?:\.\d+)*)$`)

// Guess returns a model for a missing local module whose folder is named like a known one and whose inputs fit it.
func Guess(c eval.Call, t *sym.Table) eval.Resolution {
	folder := path.Clean(strings.ToLower(strings.ReplaceAll(c.Source, `\`, "/")))
	base, allowed := path.Base(folder), version.Any
	if m := versionSuffix.FindStringSubmatch(base); m != nil {
		base, allowed = strings.TrimSuffix(base, m[0]), version.Tag(m[1])
	}
	for _, m := range table {
		named := m.has("") && base == m.repository() ||
			m.has(base) && (strings.Contains(folder, m.repository()) || strings.HasPrefix(base, "iam-") && strings.Count(base, "-") > 2)
		if !named {
			continue
		}
		fitting := slices.DeleteFunc(slices.Clone(c.Inputs), func(input string) bool {
			_, dates := eksInputs[input]
			return !m.module().Declares("var."+input) && (!dates || m.file != "eks.tf")
		})
		if len(fitting) >= 2 {
			found := m.resolution(c, allowed, t)
			found.Doubt = "is assumed to be " + m.source + ", going by its folder's name and its inputs"
			return found
		}
	}
	return eval.Resolution{}
}

// eksInputs gives the major versions of the eks module that have each input.
var eksInputs = map[string][2]int{
	"subnets": {0, 17}, "worker_groups": {0, 17}, "worker_groups_launch_template": {0, 17}, "node_groups": {0, 17},
	"map_roles": {0, 17}, "map_users": {0, 17}, "manage_aws_auth": {0, 17}, "write_kubeconfig": {0, 17}, "create_eks": {0, 17},
	"eks_oidc_root_ca_thumbprint": {0, 17}, "cluster_name": {0, 20}, "cluster_version": {0, 20}, "vpc_id": {0, 21},
	"subnet_ids": {18, 21}, "eks_managed_node_groups": {18, 21}, "self_managed_node_groups": {18, 21},
	"cluster_addons": {18, 20}, "cluster_identity_providers": {18, 20}, "manage_aws_auth_configmap": {18, 19},
	"access_entries": {20, 21}, "authentication_mode": {20, 21}, "enable_cluster_creator_admin_permissions": {20, 21},
	"cluster_compute_config": {20, 20}, "name": {21, 21}, "kubernetes_version": {21, 21}, "addons": {21, 21},
	"compute_config": {21, 21}, "identity_providers": {21, 21}, "endpoint_public_access": {21, 21},
}

// resolution picks the newest version that the constraint and the inputs allow, as terraform init would.
func (m model) resolution(c eval.Call, allowed version.Range, t *sym.Table) eval.Resolution {
	first, last := m.first, min(m.last, allowed.Max.Major())
	if m.file == "eks.tf" && allowed.Max == version.Any.Max {
		first = max(first, allowed.Min.Major())
		for _, input := range c.Inputs {
			if majors, ok := eksInputs[input]; ok {
				first, last = max(first, majors[0]), min(last, majors[1])
			}
		}
	}
	newest := min(allowed.Max, version.Of(last, 999, 999))
	number := cty.NumberIntVal(int64(newest.Major()*1000 + newest.Minor()))
	// The default of enable_irsa changed in 18.4, and the inputs may not say which side this is.
	if m.file == "eks.tf" && allowed.Max == version.Any.Max && (first < 18 && last >= 18 || first > last) {
		number = cty.StringVal(t.New(sym.Symbol{Key: "version of " + c.Dir + c.Key, Label: "the version of module." + c.Key, Needs: "a version on module." + c.Key}))
	}
	return eval.Resolution{Module: m.module(), Versions: version.Range{Min: allowed.Min, Max: newest}, Preset: map[string]cty.Value{"model_version": number}}
}

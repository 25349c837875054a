package terraform

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

const eksIssuer = "identity.0.oidc.0.issuer"

var eksAttributes = attributes{
	"id":  argument("name"),
	"arn": func(b *eval.Block) any { return arn(b, "eks", awsRegion(b), "cluster/"+b.Attr("name")) },
	// Whatever its host, the endpoint has no path, so it is never taken for the issuer.
	"endpoint": func(b *eval.Block) any {
		return cmp.Or(b.Stored("endpoint"), "https://"+b.ID("endpoint", sym.HostPath)+".eks."+awsDomain(b))
	},
	eksIssuer: func(b *eval.Block) any {
		return cmp.Or(b.Stored(eksIssuer), "https://"+aws.Issuer(awsRegion(b), b.ID("issuer_id", sym.ID)))
	},
}

var awsSchema = eval.Schema{
	"aws_eks_cluster":      eksAttributes,
	"data.aws_eks_cluster": orTwin(eksAttributes),
	"aws_iam_openid_connect_provider": {
		// The provider stores the URL without its scheme, so "${x.url}:sub" is a right condition key.
		"url": func(b *eval.Block) any { return providerIssuer(b) },
		"arn": providerARN,
		"id":  argument("arn"),
	},
	"data.aws_iam_openid_connect_provider": {
		"url": func(b *eval.Block) any { return providerIssuer(b) },
		"arn": providerARN,
		"id":  argument("arn"),
	},
	"aws_iam_role":             {"name": generatedName, "id": argument("name"), "path": iamPath, "arn": iamARN("role")},
	"aws_iam_policy":           {"name": generatedName, "id": argument("arn"), "path": iamPath, "arn": iamARN("policy")},
	"aws_iam_user":             {"arn": iamARN("user")},
	"aws_iam_instance_profile": {"name": generatedName, "arn": iamARN("instance-profile")},
	"aws_iam_access_key":       {"id": minted("id", nil), "secret": minted("secret", nil)},
	"aws_kms_key": {
		"key_id": minted("key_id", sym.GUID),
		"id":     argument("key_id"),
		"arn":    func(b *eval.Block) any { return arn(b, "kms", awsRegion(b), "key/"+b.Attr("key_id")) },
	},
	"aws_s3_bucket": {
		"id":  argument("bucket"),
		"arn": func(b *eval.Block) any { return "arn:" + awsPartition(b) + ":s3:::" + b.Attr("bucket") },
	},
	"data.aws_iam_policy_document": {"json": policyDocument, "minified_json": argument("json")},
	"data.aws_caller_identity": {
		"account_id": func(b *eval.Block) any { return awsAccount(b) },
		"id":         argument("account_id"),
	},
	"data.aws_partition": {
		"partition":  func(b *eval.Block) any { return awsPartition(b) },
		"id":         argument("partition"),
		"dns_suffix": func(b *eval.Block) any { return awsDomain(b) },
	},
	"data.aws_region": {
		"name":   func(b *eval.Block) any { return cmp.Or(b.Text("name"), awsRegion(b)) },
		"region": argument("name"),
		"id":     argument("name"),
	},
}

func storedARNOr(compute func(*eval.Block) any) func(*eval.Block) any {
	return func(b *eval.Block) any {
		if stored := b.Stored("arn"); stored != "" {
			return stored
		}
		return compute(b)
	}
}

// shaped returns text if it is known or already has the shape. Otherwise it
// returns an ambient symbol for it, so that ids built from it can still be compared.
func shaped(b *eval.Block, text, label string, shape *sym.Shape) string {
	if s := b.Symbols().Bare(text); text != "" && (s == nil || s.Shape == shape) {
		return text
	}
	return b.Ambient(label, text, shape)
}

func awsRegion(b *eval.Block) string {
	return shaped(b, cmp.Or(b.Text("region"), b.Provider().Text("region")), "AWS region", sym.Label)
}

func awsPartition(b *eval.Block) string {
	region := awsRegion(b)
	isCommercial := b.Symbols().Known(region) && !strings.Contains(region, "-iso") && !strings.HasPrefix(region, "eusc-")
	if partition := aws.Partition(region); partition != "aws" || isCommercial {
		return partition
	}
	return b.Ambient("AWS partition", "", sym.Label)
}

func awsDomain(b *eval.Block) string { return aws.Domain(awsRegion(b)) }

var accountInARN = lazy.Compile(`arn:[^:]*:[^:]*:[^:]*:(\d{12}):`)

// awsAccount is the account that a resource's provider works in. Provider
// blocks that sign in alike share it, as when they differ only in region.
func awsAccount(b *eval.Block) string {
	p := b.Provider()
	if allowed := p.Arg("allowed_account_ids").Values(); len(allowed) == 1 && allowed[0].Set == sym.Yes {
		return shaped(b, allowed[0].Text, "AWS account", sym.Account)
	}
	var role string
	for _, hop := range append(blocks(p.Arg("assume_role_with_web_identity")), blocks(p.Arg("assume_role"))...) {
		role = hop.String("role_arn")
	}
	if m := accountInARN.FindStringSubmatch(role); m != nil {
		return m[1]
	}
	if m := accountInARN.FindStringSubmatch(b.Stored("arn")); m != nil {
		return m[1]
	}
	signIn := role + p.Text("profile") + p.Text("access_key")
	if stored := b.StoredNearby("arn", accountInARN); stored != "" && p.Text("alias") == "" {
		return stored
	}
	return b.Ambient("AWS account", signIn, sym.Account)
}

func arn(b *eval.Block, service, region, resource string) string {
	return strings.Join([]string{"arn", awsPartition(b), service, region, awsAccount(b), resource}, ":")
}

func providerIssuer(b *eval.Block) string {
	if issuer, ok := b.Symbols().IssuerOfARN(b.Text("arn")); ok {
		return issuer
	}
	return b.Symbols().WithoutScheme(cmp.Or(b.Text("url"), sym.Anything))
}

func providerARN(b *eval.Block) any {
	return cmp.Or(b.Text("arn"), arn(b, "iam", "", "oidc-provider/"+providerIssuer(b)))
}

func generatedName(b *eval.Block) any {
	if name := b.Text("name"); name != "" {
		return name
	}
	prefix := cmp.Or(b.Text("name_prefix"), "terraform-")
	if stored := b.Stored("name"); strings.HasPrefix(stored, prefix) {
		return stored
	}
	return prefix + b.ID("name_suffix", sym.Suffix)
}

func iamPath(b *eval.Block) any { return cmp.Or(b.Text("path"), "/") }

func iamARN(kind string) func(*eval.Block) any {
	return func(b *eval.Block) any { return arn(b, "iam", "", kind+cmp.Or(b.Text("path"), "/")+b.Attr("name")) }
}

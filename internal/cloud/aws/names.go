package aws

import "strings"

// An ARN is the parts of an IAM ARN.
type ARN struct {
	Partition, Service, Account string
	// Type is role, policy and so on. Path starts and ends with a slash.
	Type, Path, Name string
}

// ParseARN splits an ARN, whose parts may hold symbols.
func ParseARN(s string) (ARN, bool) {
	parts := strings.SplitN(s, ":", 6)
	if len(parts) != 6 || parts[0] != "arn" {
		return ARN{}, false
	}
	a := ARN{Partition: parts[1], Service: parts[2], Account: parts[4]}
	first, last := strings.Index(parts[5], "/"), strings.LastIndex(parts[5], "/")
	if first < 0 {
		a.Type = parts[5]
		return a, true
	}
	a.Type = parts[5][:first]
	a.Path = parts[5][first : last+1]
	a.Name = parts[5][last+1:]
	return a, true
}

// IAMARN is that of an IAM resource, such as role/NAME or root.
func IAMARN(partition, account, resource string) string {
	return "arn:" + partition + ":iam::" + account + ":" + resource
}

// IAM is the ARN of an IAM resource in the same account.
func (a ARN) IAM(resource string) string { return IAMARN(a.Partition, a.Account, resource) }

// Partition is the one that holds a region. It is "aws" for any that is not known to be in another.
func Partition(region string) string {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	}
	return "aws"
}

// Domain is that of a region's endpoints.
func Domain(region string) string {
	if Partition(region) == "aws-cn" {
		return "amazonaws.com.cn"
	}
	return "amazonaws.com"
}

// IssuerStart is how the host of every EKS cluster's issuer starts.
const IssuerStart = "oidc.eks."

// Issuer is that of an EKS cluster, without its scheme.
func Issuer(region, id string) string {
	return IssuerStart + region + "." + Domain(region) + "/id/" + id
}

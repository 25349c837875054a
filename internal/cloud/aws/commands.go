package aws

import (
	"encoding/json"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/shell"
)

// The AWS CLI's commands. None removes a trust.

// clusterFlags name the EKS cluster that has this ARN.
func clusterFlags(clusterARN string) []string {
	region := ""
	if parts := strings.Split(clusterARN, ":"); len(parts) > 3 {
		region = parts[3]
	}
	return []string{"--cluster-name", clusterARN[strings.LastIndex(clusterARN, "/")+1:], "--region", region}
}

// AgentCommand installs the Pod Identity agent.
func AgentCommand(clusterARN string) string {
	return shell.Command("aws eks create-addon --addon-name "+Agent, clusterFlags(clusterARN)...)
}

// ProviderCommand registers a token's issuer and audience.
func ProviderCommand(t inventory.Token) string {
	return shell.Command("aws iam create-open-id-connect-provider", "--url", t.Issuer, "--client-id-list", t.Audience)
}

// AudienceCommand adds an audience to a provider.
func AudienceCommand(providerARN, audience string) string {
	return shell.Command("aws iam add-client-id-to-open-id-connect-provider", "--open-id-connect-provider-arn", providerARN, "--client-id", audience)
}

type trustStatement struct {
	Effect    string
	Principal map[string]string
	Action    []string
	Condition map[string]map[string]string
}

// TrustDocument is a trust policy with the statements of an existing one, if any, and one more for exactly this token.
// A token with no issuer stands for Pod Identity.
func TrustDocument(existing, partition, account string, t inventory.Token) string {
	issuer := strings.TrimPrefix(t.Issuer, "https://")
	added := trustStatement{
		"Allow", map[string]string{"Federated": IAMARN(partition, account, "oidc-provider/"+issuer)}, []string{AssumeWithWebIdentity},
		map[string]map[string]string{"StringEquals": {issuer + ":sub": t.Subject, issuer + ":aud": t.Audience}},
	}
	if namespace, name, _ := strings.Cut(strings.TrimPrefix(t.Subject, inventory.SubjectPrefix), ":"); issuer == "" {
		added.Principal = map[string]string{"Service": PodIdentityService}
		added.Action = []string{AssumeRole, TagSession}
		added.Condition["StringEquals"] = map[string]string{NamespaceTag: namespace, AccountTag: name}
	}
	// Plain data cannot fail to encode, and IAM has validated what it gave.
	policy := map[string]json.RawMessage{"Version": json.RawMessage(`"2012-10-17"`)}
	_ = json.Unmarshal([]byte(existing), &policy)
	var statements []json.RawMessage
	if old := policy["Statement"]; old != nil && json.Unmarshal(old, &statements) != nil {
		statements = []json.RawMessage{old} // a single one need not be in a list
	}
	statement, _ := json.Marshal(added)
	policy["Statement"], _ = json.Marshal(append(statements, statement))
	text, _ := json.Marshal(policy)
	return string(text)
}

// TrustCommand makes a live role accept a token too.
func TrustCommand(role *inventory.Identity, t inventory.Token) string {
	arn, _ := ParseARN(role.ID.Text)
	return shell.Command("aws iam update-assume-role-policy", "--role-name", arn.Name, "--policy-document", TrustDocument(role.Document, arn.Partition, arn.Account, t))
}

// CreateCommand makes a role that accepts only a token.
func CreateCommand(roleARN string, t inventory.Token) string {
	arn, _ := ParseARN(roleARN)
	return shell.Command("aws iam create-role", "--role-name", arn.Name, "--assume-role-policy-document", TrustDocument("", arn.Partition, arn.Account, t))
}

// AttachCommand gives a role a policy.
func AttachCommand(roleARN, policyARN string) string {
	arn, _ := ParseARN(roleARN)
	return shell.Command("aws iam attach-role-policy", "--role-name", arn.Name, "--policy-arn", policyARN)
}

// AssociateCommand binds an account to a role through Pod Identity.
func AssociateCommand(clusterARN, namespace, account, roleARN string) string {
	return shell.Command("aws eks create-pod-identity-association", append(clusterFlags(clusterARN), "--namespace", namespace, "--service-account", account, "--role-arn", roleARN)...)
}

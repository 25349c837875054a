package awsapi

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// ReadIdentities reads each role, and the OIDC providers that bear on it.
func (r *Reader) ReadIdentities(ctx context.Context, wanted []source.Wanted) {
	if len(wanted) == 0 || !r.signIn(ctx) {
		return
	}
	// With this, that no provider was found means that there is none.
	r.Cluster.Declared = r.Issuer != "" && r.readProvider(ctx, r.arn("oidc-provider/"+strings.TrimPrefix(r.Issuer, "https://")))
	source.Each(r.withTargets(wanted), func(w source.Wanted) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		r.readRole(ctx, w)
	})
}

// withTargets adds the roles that associations lead on to. Their first roles' policies say whether those may be assumed.
func (r *Reader) withTargets(wanted []source.Wanted) []source.Wanted {
	all := slices.Clone(wanted)
	for _, a := range r.Associations {
		for _, w := range wanted {
			if a.Target.Text != "" && w.ID == a.Role.Text {
				all = append(all, source.Wanted{ID: w.ID, Grants: true}, source.Wanted{ID: a.Target.Text, Grants: w.Grants, Chains: w.Chains})
			}
		}
	}
	return source.Distinct(all)
}

func (r *Reader) arn(resource string) string {
	return r.caller.IAM(resource)
}

// document reads a policy, which IAM returns percent-encoded.
func document(id string, encoded *string) (*inventory.Policy, string) {
	text, err := url.PathUnescape(sdk.ToString(encoded))
	var data any
	if err != nil || json.Unmarshal([]byte(text), &data) != nil {
		return &inventory.Policy{Open: sym.Anything}, ""
	}
	return inventory.ParsePolicy(inventory.FromJSON(id, data, nil)), text
}

func (r *Reader) readRole(ctx context.Context, w source.Wanted) {
	arn, isARN := aws.ParseARN(w.ID)
	switch {
	case w.ID == "":
		arn.Name = w.Name
	case !isARN || arn.Type != "role" || arn.Name == "" || !sym.Account.Fits(arn.Account):
		return // a rule reports it
	case arn.Account != r.caller.Account:
		// GetRole takes no account, so its answer would be about a namesake.
		r.Fail(inventory.AWS, w.ID, "you are signed in to account "+r.caller.Account, "a sign-in to account "+arn.Account+" (AWS_PROFILE)", inventory.HidesIdentities|inventory.HidesIssuer, w.ID)
		return
	}
	if _, again := r.asked.LoadOrStore(arn.Name, true); again {
		return
	}
	out, err := r.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &arn.Name})
	if codeOf(err) == "NoSuchEntity" {
		r.Record(func() { r.Absent[w.ID] = inventory.Absence{Where: "account " + r.caller.Account} })
		return
	} else if err != nil {
		r.fail("role "+arn.Name, "iam:GetRole", err, inventory.HidesIdentities, w.ID)
		return
	}
	id := sdk.ToString(out.Role.Arn)
	role := &inventory.Identity{
		Meta: r.Meta(id, id), Cloud: inventory.AWS, Declared: true, Account: r.caller.Account,
		Name: source.Field(sdk.ToString(out.Role.RoleName), id, "RoleName"), ID: source.Field(id, id, "Arn"),
	}
	role.Trust, role.Document = document(id, out.Role.AssumeRolePolicyDocument)
	if boundary := out.Role.PermissionsBoundary; boundary != nil {
		role.Boundary = source.Field(sdk.ToString(boundary.PermissionsBoundaryArn), id, "PermissionsBoundary")
	}
	r.Record(func() { r.Identities = append(r.Identities, role) })
	for _, principal := range aws.FederatedPrincipals(role.Trust) {
		if strings.HasPrefix(principal.Text, r.arn("oidc-provider/")) && !strings.HasSuffix(principal.Text, aws.GitHubIssuer) {
			r.readProvider(ctx, principal.Text)
		}
	}
	if w.Grants {
		if action, err := r.readGrants(ctx, role); err != nil {
			r.fail("the policies of role "+arn.Name, action, err, inventory.HidesGrants, id)
		}
	}
	if w.Chains {
		for _, next := range r.assumedBy(role) {
			r.readRole(ctx, source.Wanted{ID: next, Grants: true, Chains: true})
		}
	}
}

// assumedBy lists the roles of this account that a role's policies name for it to assume.
func (r *Reader) assumedBy(role *inventory.Identity) (arns []string) {
	r.Record(func() {
		for _, g := range r.Grants {
			for _, other := range aws.RolesAssumed(g.Policy) {
				if g.Principal.Text == role.Name.Text && strings.HasPrefix(other.Text, r.arn("role/")) && !strings.ContainsAny(other.Text, "*?$") {
					arns = append(arns, other.Text)
				}
			}
		}
	})
	return arns
}

// readManaged reads the current text of a managed policy. With an error it returns the action that gave it.
func (r *Reader) readManaged(ctx context.Context, arn *string) (encoded *string, action string, err error) {
	policy, err := r.iam.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: arn})
	if err != nil {
		return nil, "iam:GetPolicy", err
	}
	current, err := r.iam.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: arn, VersionId: policy.Policy.DefaultVersionId})
	if err != nil {
		return nil, "iam:GetPolicyVersion", err
	}
	return current.PolicyVersion.Document, "", nil
}

// readProvider reports whether IAM answered.
func (r *Reader) readProvider(ctx context.Context, arn string) bool {
	if _, again := r.asked.LoadOrStore(arn, true); again {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := r.iam.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: &arn})
	if codeOf(err) == "NoSuchEntity" {
		return true
	} else if err != nil {
		r.fail(arn, "iam:GetOpenIDConnectProvider", err, inventory.HidesIssuer)
		return false
	}
	p := &inventory.OIDCProvider{
		Meta: r.Meta(arn, arn), Declared: true, ARN: arn, Account: r.caller.Account, Issuer: source.Field(strings.TrimPrefix(sdk.ToString(out.Url), "https://"), arn, "Url"),
	}
	if len(out.ClientIDList) == 0 {
		out.ClientIDList = []string{"no client id"}
	}
	for _, id := range out.ClientIDList {
		p.Audiences = append(p.Audiences, source.Field(id, arn, "ClientIDList"))
	}
	r.Record(func() { r.Providers = append(r.Providers, p) })
	return true
}

// readGrants returns, with an error, the action that gave it.
func (r *Reader) readGrants(ctx context.Context, role *inventory.Identity) (string, error) {
	grant := func(name, id string, encoded *string) {
		policy, _ := document(id, encoded)
		r.Record(func() {
			r.Grants = append(r.Grants, &inventory.Grant{Meta: r.Meta("policy "+name, id), Cloud: inventory.AWS, Principal: role.Name, Policy: policy})
		})
	}
	if arn := role.Boundary.Text; arn != "" {
		encoded, action, err := r.readManaged(ctx, &arn)
		if err != nil {
			return action, err
		}
		boundary := &inventory.PermissionPolicy{Meta: r.Meta(arn, arn), ARN: arn}
		boundary.Policy, _ = document(arn, encoded)
		r.Record(func() { r.Policies = append(r.Policies, boundary) })
	}
	for pages := iam.NewListAttachedRolePoliciesPaginator(r.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &role.Name.Text}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "iam:ListAttachedRolePolicies", err
		}
		for _, attached := range page.AttachedPolicies {
			encoded, action, err := r.readManaged(ctx, attached.PolicyArn)
			if err != nil {
				return action, err
			}
			grant(sdk.ToString(attached.PolicyName), sdk.ToString(attached.PolicyArn), encoded)
		}
	}
	for pages := iam.NewListRolePoliciesPaginator(r.iam, &iam.ListRolePoliciesInput{RoleName: &role.Name.Text}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "iam:ListRolePolicies", err
		}
		for _, name := range page.PolicyNames {
			inline, err := r.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &role.Name.Text, PolicyName: &name})
			if err != nil {
				return "iam:GetRolePolicy", err
			}
			grant(name, role.ID.Text, inline.PolicyDocument)
		}
	}
	return "", nil
}

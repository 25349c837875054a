package awscheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for a role that is named wrongly, or not at all.

var RoleNotCreated = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-role-not-created",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The role annotation is empty because the role is switched off",
		Doc:      "The iam-assumable-role-with-oidc and eks-blueprints-addon modules create nothing unless create_role is true, and then give an empty ARN.",
		Symptoms: finding.Errors(aws.ErrNoCredentials),
	},
	On: onIRSA,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		off := disabledRole(p)
		if off == nil {
			return nil
		}
		s := off.Switches[0]
		return &check.Fault{
			// A switch that the user set to false is a choice.
			At:      s.Value.Origin,
			Related: check.See(p.Annotation(inventory.AWSRoleARN).Origin, "the annotation"),
			Doubt:   check.UnprovenIf(s.Value.Set == sym.Yes),
			Message: "the role annotation of " + p.AccountRef() + " is empty, and " + off.Address + " creates no role because " + s.Setting + " is false",
			Advice:  "set " + s.Setting + " = true",
		}
	}),
	Repair: &check.Repair{
		Title: "switch the role on",
		Changes: func(p *check.Path, _ *check.Fault) repair.Intent {
			return repair.Intent{
				Of:   []*inventory.Meta{&disabledRole(kube.Of(p)).Meta},
				Sets: []string{inventory.AWSRoleARN},
				Adds: []string{"aws_iam_role", "aws_iam_policy", "aws_iam_role_policy", "aws_iam_role_policy_attachment"},
			}
		},
		Unsafe: true,
		Ways:   kube.Ways(createRole),
	},
}

func createRole(p *kube.SignIn, _ *check.Fault) edit.Ways {
	return repair.TurnOn(disabledRole(p).Switches[0])
}

var WrongID = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-not-a-role-arn",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The role annotation holds something other than a role's ARN",
		Doc:      "The webhook passes the value on unchanged, and STS takes only the ARN of a role. It refuses a bare name, and the ARN of a policy or an instance profile.",
		Symptoms: []finding.Symptom{
			{
				Text: aws.ErrBadARN,
				Means: &finding.Meaning{
					Message: "{ID} is not the ARN of a role",
					Advice:  "put the role's ARN in the ServiceAccount's annotation, and recreate the pod",
				},
			},
		},
	},
	On: onAWS,
	Check: func(p *check.Path) *check.Fault {
		id := p.Asked.Text
		if id == "" || p.Join == check.Exactly || p.M.Placeholder(id) != "" || p.M.Opaque(id) {
			return nil
		}
		f := &check.Fault{At: p.Asked.Origin, Advice: "use the role's ARN, of the form arn:aws:iam::ACCOUNT:role/NAME"}
		for _, t := range p.World.Trusting(p.Subject()) {
			if t.Identity.Cloud == inventory.AWS {
				f.Advice = "use the ARN of " + t.Identity.Address + ", which trusts this account"
			}
		}
		anyAccount := p.M.New(sym.Symbol{Key: "any account", Shape: sym.Account})
		switch arn, isARN := aws.ParseARN(id); {
		case !isARN && p.M.Like("arn:*", id) == sym.No:
			f.Message = p.Asked.Name + " holds " + id + ", which is not an ARN"
			// A self-hosted webhook can be told to complete a bare name.
			f.DoubtIf(!p.Native() && !slices.ContainsFunc(p.World.Identities, func(i *inventory.Identity) bool { return i.Name.Text == id }))
		case !isARN, p.Caller.Site().Owner.Doubt != nil && (arn.Account == "" || arn.Name == ""):
			return nil // a chart's defaults leave parts empty
		case p.M.Equal(arn.Service, "iam") == sym.No || p.M.Equal(arn.Type, "role") == sym.No && p.M.Known(arn.Type):
			f.Message = p.Asked.Name + " holds " + id + ", the ARN of " + strings.TrimSpace(strings.TrimPrefix(arn.Service, "iam")+" "+arn.Type) + " " + arn.Name + " and not of a role"
		case p.M.Equal(arn.Account, anyAccount) == sym.No:
			f.Message = p.Asked.Name + " holds " + id + ", whose account is not 12 digits"
			f.DoubtIf(strings.Trim(arn.Account, "0123456789.e+") != "")
		case strings.ContainsAny(id, " \t\n\\\"'") || arn.Name == "":
			f.Message = p.Asked.Name + " holds " + id + ", which has stray characters or no role name"
		default:
			return nil
		}
		return f
	},
	Repair: kube.NameTrusting(literalARN),
}

var NameDiffers = &check.Rule{
	Rule:   kube.IdentityNameDiffers,
	On:     onAWS,
	Check:  kube.Check(func(p *kube.SignIn) *check.Fault { return p.NearlyNamed(splitARN, aws.ErrNotAuthorized) }),
	Repair: kube.NameTrusting(literalARN),
}

func splitARN(id string) kube.ID {
	arn, _ := aws.ParseARN(id)
	return kube.ID{Name: arn.Name, Account: arn.Account, Path: arn.Path}
}

// literalARN spells a role's ARN. If its account is not known, the ARN that is written now says which is meant.
func literalARN(p *check.Path, role *inventory.Identity) string {
	written, ok := aws.ParseARN(p.Asked.Text)
	if !ok || p.M.Known(role.ID.Text) || !p.M.Known(written.Account) {
		return role.ID.Text
	}
	_, name, _ := strings.Cut(role.ID.Text, ":role/")
	return written.IAM("role/" + name)
}

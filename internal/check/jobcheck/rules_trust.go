package jobcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for a role or an Entra identity that refuses a job's token. AWS's own rules cover the rest of a trust policy.

// refusedWhen names the triggers whose tokens are refused, and completes "the job signs in".
func (j *Job) refusedWhen() string {
	all := []string{j.Run.when()}
	for _, r := range j.refused() {
		if (!r.Unsure || j.Run.Unsure) && r.Token.Subject == j.Run.Token.Subject && !slices.Contains(all, r.when()) {
			all = append(all, r.when())
		}
	}
	return strings.Join(all, " and ")
}

// otherRefusals lists the job's other subjects that are refused too.
func (j *Job) otherRefusals() (all []string) {
	for _, r := range j.refused() {
		if !r.Unsure && r.Token.Subject != j.Run.Token.Subject && !slices.Contains(all, r.Token.Subject) {
			all = append(all, r.Token.Subject)
		}
	}
	return all
}

// ProviderAudience is AWS's own rule. Every account has its own provider for GitHub, so it takes the role to show that this one is meant.
var ProviderAudience = &check.Rule{
	Rule: awscheck.ProviderAudience.Rule,
	On:   []*check.Mechanism{AWS},
	Check: onJob(func(j *Job) *check.Fault {
		f := awscheck.ProviderAudience.Check(j.Path)
		if f != nil && j.Identity == nil {
			f.Doubt = check.Because("the role is not in view, and may be in another account")
		} else if f != nil {
			f.Doubt = j.joinDoubt()
		}
		return f
	}),
	Repair: awscheck.ProviderAudience.Repair,
}

var TrustMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-credential-missing",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The identity has no federated credential for GitHub's issuer",
		Doc: "Entra accepts a job's token only through a federated credential for GitHub's issuer, and compares issuers character by character. " +
			"The issuer of github.com is https://token.actions.githubusercontent.com, with no final slash.",
		Symptoms: finding.Errors(
			azure.ErrIssuer,
			azure.ErrNoCredentials,
		),
	},
	On: []*check.Mechanism{Azure},
	Check: check.Refused(onJob(func(j *Job) *check.Fault {
		d := azurecheck.DecisionOf(j.Path)
		if d.Closest != nil && d.Code != azure.CodeIssuer && (d.Issuer != sym.No || d.Subject == sym.No) {
			return nil
		}
		f := &check.Fault{
			At:      j.Identity.Origin,
			Related: j.SubjectNotes(""),
			Symptom: strings.Replace(d.Message, "<name>", j.Identity.Name.Text, 1),
			Message: j.Identity.Address + " has no federated credential for " + j.Token.Issuer,
			Advice:  "add one with that issuer, the subject " + j.Subject() + " and the audience " + j.Token.Audience,
		}
		if c := d.Closest; c != nil && strings.Contains(strings.ToLower(c.Issuer.Text), "github") {
			f.At = c.Issuer.Origin
			f.Mismatch = &finding.Mismatch{Expected: j.Token.Issuer, Actual: c.Issuer.Text}
			f.Message = c.Address + " names the issuer " + c.Issuer.Text + ", but GitHub's is " + j.Token.Issuer
			f.Advice = "use exactly that issuer"
		}
		return f
	})),
	Repair: &check.Repair{
		Title:  "trust the job's token",
		Unsafe: true,
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			return trustIntent(Of(p)).And(repair.Trusting(p.IsNoIssuer(f), "issuer"))
		},
		Ways: func(p *check.Path, f *check.Fault) edit.Ways {
			if p.IsNoIssuer(f) {
				return check.UseExpected(p, f)
			}
			return trustRefused(p, f)
		},
	},
}

// nearestSubject returns the trust that comes nearest to a job's token and what it has as the subject, if that is what refuses it.
func (j *Job) nearestSubject(decision check.Decision) (address string, written inventory.Value, found bool) {
	switch d := decision.(type) {
	case *awscheck.Decision:
		for _, miss := range d.Trust.Misses {
			if miss.Sure {
				c := miss.Condition
				return j.Identity.Address, miss.Want, miss.Part == aws.ValuePart && c.Claim() == "sub" && !strings.Contains(c.Operator.Text, "Not")
			}
		}
	case *azurecheck.Decision:
		if c := d.Closest; c != nil {
			return c.Address, c.Expression.Else(c.Subject), d.Subject == sym.No
		}
	}
	return "", inventory.Value{}, false
}

var SubjectNotTrusted = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-subject-not-trusted",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The trust does not accept the job's subject",
		Doc: "A job's subject is repo:OWNER/REPOSITORY: and then its environment, or else pull_request or its ref, so each trigger has its own. " +
			"Repositories that are made, renamed or moved after 15 July 2026 present OWNER@ID/REPOSITORY@ID. An ordinary Entra credential has no wildcards.",
		Symptoms: finding.Errors(
			aws.ErrNotAuthorized,
			azure.ErrSubject,
			azure.ErrSubjectCase,
			azure.ErrNoMatch,
		),
	},
	On: []*check.Mechanism{AWS, Azure},
	Check: check.Refused(onJob(func(j *Job) *check.Fault {
		address, written, found := j.nearestSubject(j.Decision)
		if !found {
			return nil
		}
		want, isExact := j.trusted(j.Subject())
		f := &check.Fault{
			At:          inventory.FirstOf(written.Origin, j.Identity.Origin),
			Related:     j.SubjectNotes(""),
			Mismatch:    &finding.Mismatch{Expected: j.Subject(), Actual: written.Text},
			AddsTrust:   true,
			AlsoRefused: j.otherRefusals(),
			Message: address + " trusts " + cmp.Or(written.Text, "no subject") + ", but " + j.refusedWhen() + " the subject of " + j.Declared.Address +
				" is " + j.Subject(),
			Advice: "trust " + cmp.Or(want, j.Subject()),
		}
		if f.AlsoRefused != nil {
			f.Message += "; it also refuses " + strings.Join(f.AlsoRefused, " and ")
		}
		switch isPattern := !isExact && want != ""; {
		case j.Cloud == inventory.Azure && (isPattern || strings.Contains(written.Text, "*") && azure.Terms(written.Text) == nil):
			f.Advice = "an ordinary credential has no wildcards, so give the job an environment and trust that, or match " + cmp.Or(want, j.Subject()) + " in a flexible credential"
		case isPattern:
			f.Advice += " under StringLike"
		}
		if j.hasNarrowedTrust() {
			f.Advice += ", with the trust's other conditions"
		}
		if len(j.refused()) < len(j.Runs) {
			f.Advice += "; or keep the job from signing in " + j.Run.when()
		}
		return f
	})),
	Repair: &check.Repair{
		Title:   "trust the job's subject",
		Unsafe:  true,
		Changes: func(p *check.Path, _ *check.Fault) repair.Intent { return trustIntent(Of(p)) },
		Ways:    trustRefused,
	},
}

// trustRefused adds the refused subject. Whether to let in every pull request or every branch is the user's to choose,
// and so is a subject that the job may never present, or one that would escape the other conditions of a trust.
func trustRefused(p *check.Path, _ *check.Fault) edit.Ways {
	j := Of(p)
	if subject, _ := j.trusted(j.Subject()); isBroad(subject) || j.hasNarrowedTrust() {
		return nil
	}
	if j.Declared.MayBeExcluded || j.Run.Unsure && len(j.refused()) < len(j.Runs) {
		return nil
	}
	return j.trustWays(j.Run)
}

func isBroad(subject string) bool {
	return strings.Contains(subject, ":pull_request") || strings.Contains(subject, "refs/heads/*")
}

var RefsNotTrusted = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-refs-not-trusted",
		Link:     finding.Trust,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "The job runs for more branches or tags than are trusted",
		Doc:      "A push with no filter, or with a wide one, starts the job for refs that the trust refuses. Those runs fail when they sign in.",
		Symptoms: finding.Errors(aws.ErrNotAuthorized, gcp.ErrPoolCondition),
	},
	On: Mechanisms,
	Check: onJob(func(j *Job) *check.Fault {
		if !j.Run.Partly || j.Run.Unsure || j.Declared.Optional || j.joinDoubt() != nil {
			return nil
		}
		return &check.Fault{
			At:      j.Run.Origin,
			Related: check.See(j.Declared.At, "the job signs in here"),
			Silent:  j.Cloud != inventory.AWS,
			Message: j.Declared.Address + " runs " + j.Run.when() + " for any " + j.Run.Ref + ", and only some of those may use " + j.IdentityName(),
			Advice:  "filter the trigger to the refs that are trusted, or add a condition to the job",
		}
	}),
}

var AudienceMismatch = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-audience-mismatch",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Varied:   true,
		Title:    "The credential or provider expects another audience than the job asks for",
		Doc:      "azure/login asks for api://AzureADTokenExchange, and Google's action for the provider's name. A provider with allowed_audiences no longer accepts its own name.",
		Symptoms: finding.Errors(
			azure.ErrAudience,
			gcp.ErrPoolAudience,
		),
	},
	On: []*check.Mechanism{Azure, Google, GoogleDirect},
	Check: func(p *check.Path) *check.Fault {
		if p.Cloud == inventory.GCP {
			return ofPool(func(j *Job, d *PoolDecision) *check.Fault {
				if d.Audience != sym.No {
					return nil
				}
				accepted := inventory.Text("https:"+gcp.IAMHost+j.Pool.Name, j.Pool.Origin)
				if len(j.Pool.Audiences) > 0 {
					accepted = j.Pool.Audiences[0]
				}
				f := j.audienceFault(&j.Pool.Meta, accepted)
				f.Symptom = strings.Replace(gcp.ErrPoolAudience, "<audience>", "["+j.Token.Audience+"]", 1)
				return f
			})(p)
		}
		return check.Refused(onJob(func(j *Job) *check.Fault {
			if d := azurecheck.DecisionOf(p); d.Closest != nil && d.Audience == sym.No {
				return j.audienceFault(&d.Closest.Meta, d.Closest.Audiences[0])
			}
			return nil
		}))(p)
	},
}

func (j *Job) audienceFault(trust *inventory.Meta, written inventory.Value) *check.Fault {
	return &check.Fault{
		At:       written.Origin,
		Related:  check.See(inventory.FirstOf(j.AudienceAt, j.Declared.At), "the job asks for its token here"),
		Mismatch: &finding.Mismatch{Expected: j.Token.Audience, Actual: written.Text},
		Message:  trust.Address + " expects the audience " + written.Text + ", but the job asks for " + j.Token.Audience,
		Advice:   "accept " + j.Token.Audience + ", or give the step audience: " + written.Text,
	}
}

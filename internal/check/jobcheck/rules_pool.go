package jobcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// ofPool makes a check that runs when the provider is in view.
func ofPool(find func(*Job, *PoolDecision) *check.Fault) func(*check.Path) *check.Fault {
	return onJob(func(j *Job) *check.Fault {
		if j.Pool == nil {
			return nil
		}
		f := find(j, j.poolDecision())
		if f != nil {
			f.Doubt = cmp.Or(f.Doubt, j.Excuse())
		}
		return f
	})
}

var ProviderName = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-pool-provider-name",
		Link:     finding.Issuer,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The job does not give the full name of a pool's provider",
		Doc:      "The name is projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID. A provider's name attribute has the project's number; its id attribute has the project's id, which Google refuses.",
		Symptoms: finding.Errors(gcp.ErrProviderName, gcp.ErrNoProvider),
	},
	On: onGoogle,
	Check: onJob(func(j *Job) *check.Fault {
		name := j.Declared.Provider
		f := &check.Fault{At: name.Origin, Advice: "give the provider's name attribute, " + gcp.PoolName("NUMBER", "POOL") + "/providers/ID"}
		project, _, _ := strings.Cut(strings.TrimPrefix(name.Text, "projects/"), "/")
		switch s := j.M.Bare(project); {
		case name.Text == "" || j.M.Placeholder(name.Text) != "":
			return nil
		case j.M.Like(gcp.PoolName("*", "*")+"/providers/*", name.Text) == sym.No:
			f.Message = "workload_identity_provider is not the full name of a provider"
		case j.M.Known(project) && !sym.Number.Fits(project), s != nil && s.Shape == sym.Label:
			f.Message = "workload_identity_provider has the project's id, where its number belongs"
			f.Symptom = gcp.ErrNoProvider
		default:
			return nil
		}
		return f
	}),
}

var ProviderRefuses = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-pool-provider-refuses",
		Link:     finding.Issuer,
		Severity: finding.Error,
		InFiles:  true,
		Varied:   true,
		Title:    "The pool or its provider is disabled, or the provider is for another issuer",
		Doc: "A disabled pool or provider exchanges no tokens. " +
			"A provider also takes the tokens of one issuer only, which for github.com is https://token.actions.githubusercontent.com.",
		Symptoms: finding.Errors(gcp.ErrPoolIssuer, gcp.ErrNoProvider),
	},
	On: onGoogle,
	Check: ofPool(func(j *Job, d *PoolDecision) *check.Fault {
		switch p := j.Pool; {
		case p.Disabled.Bool(sym.No) == sym.Yes:
			return &check.Fault{At: p.Disabled.Origin, Symptom: gcp.ErrNoProvider, Message: p.Address + " or its pool is disabled", Advice: "remove disabled = true"}
		case d.Issuer == sym.No:
			return &check.Fault{
				At:       inventory.FirstOf(p.Issuer.Origin, p.Origin),
				Related:  check.See(j.Declared.Provider.Origin, "the job names it here"),
				Mismatch: &finding.Mismatch{Expected: j.Token.Issuer, Actual: p.Issuer.Text},
				Message:  p.Address + " does not take the tokens of " + j.Token.Issuer,
				Advice:   "name a provider whose oidc.issuer_uri is " + j.Token.Issuer,
			}
		}
		return nil
	}),
}

var PoolCondition = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-pool-condition",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The provider's attribute condition rejects the job's token",
		Doc:      "The condition must hold for every trigger of the job. A release has a tag as its ref, and a claim that the token lacks, such as environment, makes the condition fail.",
		Symptoms: finding.Errors(gcp.ErrPoolCondition),
	},
	On: onGoogle,
	Check: ofPool(func(j *Job, d *PoolDecision) *check.Fault {
		if d.Condition != sym.No {
			return nil
		}
		var read []string
		for _, r := range d.Read {
			read = append(read, r.Name+" is "+cmp.Or(r.Value, "absent"))
		}
		return &check.Fault{
			At:      j.Pool.Condition.Origin,
			Related: slices.Concat(check.See(j.Run.Origin, "the trigger"), check.See(j.Declared.At, "the job signs in here")),
			Message: "the attribute_condition of " + j.Pool.Address + " rejects " + j.Declared.Address + " " + j.refusedWhen() + ", where " + strings.Join(read, " and "),
			Advice:  "make the condition accept that, or keep the job from running " + j.Run.when(),
		}
	}),
}

var PoolSubject = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-pool-subject",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The provider maps no google.subject, or one that is too long",
		Doc: "Every provider must map google.subject, and the mapped value may have at most 127 bytes. " +
			"A subject with numeric ids, a long branch name or job_workflow_ref can be longer.",
		Symptoms: finding.Errors(gcp.ErrLongSubject),
	},
	On: onGoogle,
	Check: ofPool(func(j *Job, d *PoolDecision) *check.Fault {
		mapped, isMapped := d.Attributes[gcp.SubjectAttribute]
		f := &check.Fault{At: j.Pool.Mapping.Get(gcp.SubjectAttribute).Origin}
		switch {
		case d.Subject != sym.No:
			return nil
		case isMapped:
			f.Message = j.Pool.Address + " maps google.subject to " + mapped + ", which has more than 127 bytes"
			f.Advice = "map it to a shorter claim, such as assertion.repository"
		default:
			f.Silent = true
			f.Message = j.Pool.Address + " does not map google.subject"
			f.Advice = `add "google.subject" = "assertion.sub" to its attribute_mapping`
		}
		return f
	}),
}

var PoolMember = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-pool-member",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "No IAM binding lets the job act as the Google service account",
		Doc:      "The service account must give roles/iam.workloadIdentityUser to a principal or principalSet of the pool. A principalSet can name only an attribute that the provider maps, and no member has a wildcard in its value.",
		Symptoms: finding.Errors(gcp.ErrNoMember),
	},
	On: []*check.Mechanism{Google},
	Check: check.Refused(onJob(func(j *Job) *check.Fault {
		d := j.poolDecision()
		if d.Binding.Accepted != sym.No {
			return nil
		}
		f := &check.Fault{
			At:      j.Identity.Origin,
			Related: check.See(j.Declared.At, "the job signs in here"),
			Message: j.Identity.Address + " has no member that selects " + j.Declared.Address + " " + j.refusedWhen(),
			Advice:  "give " + gcp.WorkloadIdentityUser + " on it to " + cmp.Or(j.member(j.Run), "a principalSet of the pool"),
		}
		if b := d.Binding.Closest; b != nil {
			j.blameBinding(f, b)
		}
		return f
	})),
}

// NoGrantSelects is for a job with no service account, where a member that misses it shows nowhere else.
var NoGrantSelects = &check.Rule{
	Rule: crosscloud.GrantMissing.Rule,
	On:   []*check.Mechanism{GoogleDirect},
	Check: ofPool(func(j *Job, _ *PoolDecision) *check.Fault {
		grants := check.Filter(j.World.Grants, func(g *inventory.Grant) bool { return inPool(j.World, g, j.Pool) != nil })
		maySelect := func(g *inventory.Grant) bool { return j.Selects(j.M.Fork(), g.Principal.Text) != sym.No }
		if len(grants) == 0 || slices.ContainsFunc(grants, maySelect) {
			return nil
		}
		return &check.Fault{
			At:      j.Declared.At,
			Related: check.See(grants[0].Principal.Origin, "a member of the pool that does not"),
			Message: j.Declared.Address + " names no service account, and no grant in view is to a member that selects it",
			Advice:  "give its roles to " + cmp.Or(j.member(j.Run), "a principalSet of the pool that selects it"),
		}
	}),
}

// blameBinding says how the nearest binding falls short.
func (j *Job) blameBinding(f *check.Fault, b *inventory.Grant) {
	d, member := j.poolDecision(), gcp.ParsePoolMember(b.Principal.Text)
	if member == nil {
		return
	}
	f.At = b.Principal.Origin
	switch value, isMapped := d.Attributes[member.Attribute]; {
	case d.Binding.Member != sym.No:
		f.At = b.Role.Origin
		f.Message = b.Address + " gives the job " + b.Role.Text + ", which does not let it act as " + j.Identity.Address
	case member.Malformed:
		f.Message = b.Address + " has the member " + b.Principal.Text + ", which is neither principal://POOL/subject/VALUE nor principalSet://POOL/attribute.NAME/VALUE"
	case j.M.Equal(member.Pool, gcp.PoolOf(j.providerName())) == sym.No:
		f.Message = b.Address + " is for the pool " + member.Pool + ", and the job signs in through " + gcp.PoolOf(j.providerName())
	case !isMapped && j.Pool != nil:
		f.Message = b.Address + " selects by " + member.Attribute + ", which the pool's provider does not map"
		f.Advice = "add " + member.Attribute + " to the provider's attribute_mapping; or " + f.Advice
		f.Related = append(f.Related, check.See(j.Pool.Mapping.Origin, "the provider's mapping")...)
	default:
		f.Message = b.Address + " selects " + member.Attribute + " " + member.Value + ", but " + j.refusedWhen() + " the job's is " + value
		f.Mismatch = &finding.Mismatch{Expected: value, Actual: member.Value}
	}
}

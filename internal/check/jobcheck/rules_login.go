package jobcheck

import (
	"strconv"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for what a login step names and asks for, and for its place among the steps.

const (
	durationInput = "role-duration-seconds"
	// usualSession is a role's default maximum in seconds, and the lowest that it can have.
	usualSession = 3600
)

// sessionFits says whether the role allows as long a session as the step is known to ask for.
func (j *Job) sessionFits() sym.Tri {
	if j.Declared.Client != inventory.AWSLogin || j.Identity == nil {
		return sym.Yes
	}
	asked, err := strconv.Atoi(j.Declared.Inputs.Get(durationInput).Text)
	if err != nil || asked <= usualSession {
		return sym.Yes
	}
	role := j.Identity
	if most, err := strconv.Atoi(role.MaxSession.Text); err == nil {
		return sym.Of(asked <= most)
	}
	// Only a plain resource is read for its maximum.
	if role.MaxSession.Text == "" && role.Declared && role.Module == nil && repair.IsTerraform(&role.Meta) {
		return sym.No
	}
	return sym.Maybe
}

var SessionTooLong = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-session-too-long",
		Link:     finding.Trust,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The job asks for a longer session than the role allows",
		Doc:      "STS refuses a role-duration-seconds above the role's max_session_duration, which is 3600 unless it is set.",
		Symptoms: finding.Errors("The requested DurationSeconds exceeds the MaxSessionDuration set for this role."),
	},
	On: []*check.Mechanism{AWS},
	Check: onJob(func(j *Job) *check.Fault {
		if j.sessionFits() != sym.No {
			return nil
		}
		asked, most := j.Declared.Inputs.Get(durationInput), j.Identity.MaxSession.Or(strconv.Itoa(usualSession))
		f := &check.Fault{
			At:      asked.Origin,
			Related: check.See(j.Identity.Origin, "the role"),
			Doubt:   j.joinDoubt(),
			Message: j.Declared.Address + " asks for a session of " + asked.Text + " seconds, and " + j.Identity.Address + " allows " + most.Text,
			Advice:  "lower " + durationInput + ", or set max_session_duration = " + asked.Text + " on the role",
		}
		f.DoubtIf(j.Declared.Optional || j.Declared.MayBeExcluded)
		return f
	}),
}

var CheckoutAfterLogin = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-checkout-after-login",
		Link:     finding.Client,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "The first checkout comes after Google's login action",
		Doc:      "Google's login action writes its credentials file into the workspace. The job's first actions/checkout empties the workspace, so later steps have no credentials.",
	},
	On: onGoogle,
	Check: onJob(func(j *Job) *check.Fault {
		d := j.Declared
		if d.ErasedAt == nil {
			return nil
		}
		return &check.Fault{
			At: d.ErasedAt, Related: check.See(d.At, "the job signs in here"), Silent: true,
			Message: "actions/checkout can delete the credentials file that " + d.Client + " has written",
			Advice:  "check out before the job signs in",
		}
	}),
}

var RoleNearlyNamed = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-role-nearly-named",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "The job's role ARN does not quite match a role that trusts GitHub",
		Doc:      "No role in the files has this ARN. A role that trusts GitHub differs from it only in its path, or by a typo in its name.",
		Symptoms: finding.Errors(aws.ErrNotAuthorized),
	},
	On: []*check.Mechanism{AWS},
	Check: onJob(func(j *Job) *check.Fault {
		asked, isARN := aws.ParseARN(j.Asked.Text)
		if !isARN || j.Identity != nil || !j.M.Known(asked.Path+asked.Name) {
			return nil
		}
		for _, role := range j.World.Identities {
			own, isRole := aws.ParseARN(role.ID.Text)
			if !isRole || !j.M.Known(own.Path+own.Name) || j.M.Equal(own.Account, asked.Account) == sym.No || len(githubTrusts(j.World, role)) == 0 {
				continue
			}
			switch {
			case own.Name == asked.Name && own.Path != asked.Path:
				return nearlyNamed(j.Asked.Value, &role.Meta, role.ID.Text, "whose path is "+own.Path)
			case check.Near(own.Name, asked.Name):
				return nearlyNamed(j.Asked.Value, &role.Meta, role.ID.Text, "whose name is "+own.Name)
			}
		}
		return nil
	}),
}

var ProviderNearlyNamed = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-pool-provider-nearly-named",
		Link:     finding.Issuer,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "The job's workload identity provider does not quite match one in the files",
		Doc:      "No provider in the files has this name. A provider for GitHub differs from it only by a typo in its own id or in that of its pool.",
		Symptoms: finding.Errors(gcp.ErrNoProvider),
	},
	On: onGoogle,
	Check: onJob(func(j *Job) *check.Fault {
		asked := j.Declared.Provider
		if j.Pool != nil {
			return nil
		}
		pool, id := check.LastPart(gcp.PoolOf(asked.Text)), check.LastPart(asked.Text)
		for _, p := range check.Filter(j.World.PoolProviders, isForGitHub) {
			ownPool, ownID := check.LastPart(gcp.PoolOf(p.Name)), check.LastPart(p.Name)
			if j.M.Known(pool+id+ownPool+ownID) && (pool == ownPool && check.Near(id, ownID) || id == ownID && check.Near(pool, ownPool)) {
				return nearlyNamed(asked, &p.Meta, p.Name, "which is "+ownID+" in pool "+ownPool)
			}
		}
		return nil
	}),
}

func nearlyNamed(asked inventory.Value, meant *inventory.Meta, id, how string) *check.Fault {
	return &check.Fault{
		At:       asked.Origin,
		Related:  check.See(meant.Origin, "it is declared here"),
		Mismatch: &finding.Mismatch{Expected: id, Actual: asked.Text},
		Message:  asked.Text + " is not " + meant.Address + ", " + how,
		Advice:   "if that one is meant, write " + id,
	}
}

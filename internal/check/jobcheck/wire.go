package jobcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The steps of grant for a job: its permission to ask for a token, and a trust for each subject that it has.

// Recipe lists the steps for some of a job's environments. Each is a part of a wiring's Jobs, by its index.
func Recipe(w *wire.Wiring) *wire.Recipe {
	recipe := &wire.Recipe{Steps: []*wire.Step{permitStep}}
	for i, declared := range w.Jobs {
		for k, r := range As(w.World, declared, w.Target).Runs {
			// A push with no filter is seldom meant for tags.
			if !r.Unsure || r.Event != "push" || !strings.HasPrefix(r.Ref, "refs/tags/") {
				recipe.Steps = append(recipe.Steps, trustStep(i, k))
			}
		}
	}
	return recipe
}

var permitStep = &wire.Step{
	What:    "give the job " + tokenPermission,
	Changes: func(w *wire.Wiring) repair.Intent { return permitIntent(w.Jobs[0].Permit) },
	Done:    func(w *wire.Wiring) sym.Tri { return w.Jobs[0].Permit.Granted },
	Ways: func(w *wire.Wiring) []wire.Way {
		switch permit := w.Jobs[0].Permit; {
		case permit.Block.Present() == sym.No:
			return wire.Noting("job "+permit.Job.Key+" had no permissions block, and now has only contents: read beside the token; add any others that it needs", permitWays(permit))
		case permit.Block.Kind != inventory.Map:
			return w.Fail("the permissions of job " + permit.Job.Key + " are " + permit.Block.Text + "; list them one by one")
		default:
			return wire.Plainly(permitWays(permit))
		}
	},
}

func trustStep(job, run int) *wire.Step {
	as := func(w *wire.Wiring) (*Job, *Run) {
		j := As(w.World, w.Jobs[job], w.Target)
		return j, j.Runs[run]
	}
	return &wire.Step{
		What: "make the identity trust the job",
		Changes: func(w *wire.Wiring) repair.Intent {
			j, _ := as(w)
			return trustIntent(j)
		},
		Done: func(w *wire.Wiring) sym.Tri {
			_, r := as(w)
			return r.Accepted
		},
		Ways: func(w *wire.Wiring) []wire.Way {
			j, r := as(w)
			if why := j.obstacle(r); why != "" {
				return w.Fail(why)
			}
			notes := j.spelling.assumptions(j.Declared.Repository)
			for i, text := range notes {
				notes[i] = "assumed: " + text
			}
			if subject, _ := j.trusted(r.Token.Subject); isBroad(subject) {
				notes = append(notes, "whoever can push a branch can present "+subject+", and so use the identity")
			}
			if j.hasNarrowedTrust() {
				notes = append(notes, "another trust of the identity tests more than the subject, and this one does not; add those conditions if they should hold here too")
			}
			if j.Cloud == inventory.GCP && strings.HasPrefix(j.member(r), "principalSet") {
				notes = append(notes, "no member can name just the job's refs, so every job of the repository that the provider lets in can use the identity")
			}
			return wire.Noting(strings.Join(notes, "\n"), j.trustWays(r))
		},
	}
}

// obstacle says why no trust can be written for a run, or returns "".
func (j *Job) obstacle(r *Run) string {
	subject, isExact := j.trusted(r.Token.Subject)
	switch {
	case subject == "":
		return "its subject " + r.when() + " is " + r.Token.Subject + ", which needs " + cmp.Or(j.M.Needs(r.Token.Subject), "to be known")
	case j.Cloud == inventory.Azure && !isExact:
		return "its subject " + r.when() + " is " + r.Token.Subject + ", and an ordinary credential has no wildcards; give the job an environment"
	case j.Cloud != inventory.GCP:
		return ""
	case j.Pool == nil:
		return "no one provider of a workload identity pool for GitHub is in view"
	case r.decision.(*PoolDecision).Condition == sym.No:
		return "the attribute_condition of " + j.Pool.Address + " rejects it " + r.when() + ", and grant does not widen that"
	}
	return ""
}

// InWords says all that a job needs to sign in as an identity.
func InWords(w *wire.Wiring) []string {
	var subjects []string
	for _, declared := range w.Jobs {
		j := As(w.World, declared, w.Target)
		for _, r := range j.Runs {
			subject, _ := j.trusted(r.Token.Subject)
			subject = cmp.Or(subject, r.Token.Subject)
			if !slices.Contains(subjects, subject) {
				subjects = append(subjects, subject)
			}
		}
	}
	return []string{
		w.Symbols.Show("in the cloud: let " + w.Target.Address + " trust " + w.Jobs[0].Repository.Issuer + " for " + strings.Join(subjects, " and ")),
		w.Symbols.Show("in the workflow: give the job " + tokenPermission + ", and " + loginStep(w.Target)),
	}
}

// Remark says what a job must still be told, or returns "".
func Remark(w *wire.Wiring) string {
	for _, declared := range w.Jobs {
		if declared.Cloud != w.Target.Cloud || w.Symbols.Matcher().Match(declared.ID.Text, w.Target.ID.Text) != sym.Yes {
			return w.Symbols.Show("the files do not show that the job asks for the identity; it needs " + loginStep(w.Target))
		}
	}
	return ""
}

func loginStep(identity *inventory.Identity) string {
	var action, input string
	switch identity.Cloud {
	case inventory.AWS:
		action, input = inventory.AWSLogin, "aws-region, and role-to-assume"
	case inventory.Azure:
		action, input = inventory.AzureLogin, "tenant-id, subscription-id, and client-id"
	default:
		action, input = inventory.GoogleLogin, "workload_identity_provider, and service_account"
	}
	return "a step that uses " + action + " with " + input + ": " + identity.ID.Text
}

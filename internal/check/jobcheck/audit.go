package jobcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/cloud/github"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules that judge a CI service's trust alone, whether or not a job is in view.

// auditTrusts makes an audit of each role's statements and each Entra credential. With a pool, also of each of Google's providers.
func auditTrusts(find func(*check.World, *inventory.Identity, trust) *check.Fault, pool func(*check.World, *inventory.PoolProvider, *service) []check.Flaw) func(*check.World) []check.Flaw {
	return func(w *check.World) (flaws []check.Flaw) {
		for _, identity := range w.Identities {
			for _, t := range trustsOf(w, identity) {
				if f := find(w, identity, t); f != nil {
					flaws = append(flaws, check.Flaw{Fault: *f, In: t.in})
				}
			}
		}
		for _, p := range w.PoolProviders {
			if s := serviceOf(p.Issuer.Text); s != nil {
				flaws = append(flaws, pool(w, p, s)...)
			}
		}
		return flaws
	}
}

// wildSubject returns the first pattern of a trust that a service's expression matches, if nothing else narrows it.
func (t trust) wildSubject(matches *lazy.Regexp) (subject, bool) {
	i := slices.IndexFunc(t.subjects, func(s subject) bool { return s.isPattern && matches.MatchString(s.Text) })
	if i < 0 || t.isNarrowed {
		return subject{}, false
	}
	return t.subjects[i], true
}

// eachMember makes flaws of the bindings to a provider's pool.
func eachMember(w *check.World, p *inventory.PoolProvider, find func(*inventory.Grant, *gcp.PoolMember) *check.Fault) (flaws []check.Flaw) {
	for _, b := range w.Grants {
		if m := inPool(w, b, p); m != nil && !b.Unit.Apart(p.Unit) {
			if f := find(b, m); f != nil {
				f.At = b.Principal.Origin
				flaws = append(flaws, check.Flaw{Fault: *f, In: &b.Meta})
			}
		}
	}
	return flaws
}

var TrustOpen = &check.Rule{
	Rule: &finding.Rule{
		ID:       "ci-trust-open",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		InFiles:  true,
		Title:    "The trust lets in the CI jobs of other owners",
		Doc: "All customers of github.com, gitlab.com and HCP Terraform share an issuer, so only a test of the owner keeps the others out. " +
			"A wildcard after a part of the owner's name matches names that anyone can register. Google refuses a new provider for these issuers that has no condition.",
		Symptoms: finding.Errors(gcp.ErrNoCondition),
	},
	Audit: auditTrusts(func(_ *check.World, identity *inventory.Identity, t trust) *check.Fault {
		s, isWild := t.wildSubject(t.service.owner)
		f := &check.Fault{At: t.issuer.Origin, Silent: true, Advice: "require a subject of the form " + t.service.form}
		isSaid := identity.Cloud == inventory.AWS && t.service == githubActions && (!isWild || strings.HasPrefix(strings.TrimLeft(strings.TrimPrefix(s.Text, "repo"), ":"), "*"))
		switch {
		case !t.isShared() || isSaid: // by github-trust-open
			return nil
		case isWild:
			f.At = s.Origin
			f.Message = t.in.Address + " trusts " + s.Text + ", which the jobs of other owners on " + t.service.name + " can match"
		case t.subjects == nil && !t.isNarrowed:
			f.Message = t.in.Address + " has no condition on the subject, so any job on " + t.service.name + " can use it"
		default:
			return nil
		}
		return f
	}, func(_ *check.World, p *inventory.PoolProvider, s *service) []check.Flaw {
		if condition := strings.TrimSpace(p.Condition.Text); condition != "" && condition != "true" || !(trust{service: s, issuer: p.Issuer}).isShared() {
			return nil
		}
		return []check.Flaw{{In: &p.Meta, Fault: check.Fault{
			At:      p.Origin,
			Message: p.Address + " has no attribute_condition, so any job on " + s.name + " can enter its pool",
			Advice:  "add one that tests the owner or the " + s.unit,
		}}}
	}),
}

// ownerClaim matches the claims that all of an owner's repositories share, and narrowClaim the others that a condition may test.
var (
	ownerClaim  = lazy.Compile(`^assertion\.(repository_owner(_id)?|namespace_(id|path)|terraform_organization_(id|name))$`)
	testedClaim = lazy.Compile(`(assertion|attribute|google)[.\[]['"]?\w+`)
)

var TrustAnyRepository = &check.Rule{
	Rule: &finding.Rule{
		ID:       "ci-trust-any-repository",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		InFiles:  true,
		Title:    "The trust lets in every repository of an owner",
		Doc:      "The trust tests only the owner. Anyone who can create a repository, project or workspace under that owner, or push to one, can use the identity.",
	},
	Audit: auditTrusts(func(_ *check.World, _ *inventory.Identity, t trust) *check.Fault {
		s, isWild := t.wildSubject(t.service.repository)
		if _, isOpen := t.wildSubject(t.service.owner); isOpen && t.isShared() {
			return nil
		} else if isOpen {
			s, isWild = t.wildSubject(t.service.owner)
		}
		if !isWild {
			return nil
		}
		return &check.Fault{
			At:      s.Origin,
			Message: t.in.Address + " trusts " + s.Text + ", so any " + t.service.unit + " that fits can use it",
			Advice:  "name each " + t.service.unit + " that needs it",
		}
	}, func(w *check.World, p *inventory.PoolProvider, s *service) []check.Flaw {
		isOwners := func(name string) bool { return ownerClaim.MatchString(cmp.Or(p.Mapping.String(name), name)) }
		tested := testedClaim.FindAllString(p.Condition.Text, -1)
		if len(tested) == 0 || slices.ContainsFunc(tested, func(name string) bool { return !isOwners(name) }) {
			return nil
		}
		return eachMember(w, p, func(b *inventory.Grant, m *gcp.PoolMember) *check.Fault {
			if m.Malformed || m.Attribute != "" && !isOwners(m.Attribute) {
				return nil
			}
			return &check.Fault{
				Message: b.Address + " gives " + b.Role.Text + " to every " + s.unit + " of the owner",
				Advice:  "select one " + s.unit + " by an attribute",
			}
		})
	}),
}

// whyImpossible says why no token of a service has a subject, or returns "".
func whyImpossible(w *check.World, s *service, written subject) string {
	m, text := w.Symbols.Matcher(), w.Symbols.Resolve(written.Text)
	name := m.New(sym.Symbol{Key: "any name in a subject", Shape: sym.GitRef})
	fits := func(form string) bool {
		form = strings.NewReplacer("NAME", name, "ANY", sym.Anything).Replace(form)
		return m.Like(text, form) != sym.No
	}
	switch {
	case m.Placeholder(text) != "":
	case !written.isPattern && strings.Contains(text, "*"):
		return "is compared letter by letter, so its * is no wildcard"
	case s == githubActions && (len(w.Templates) > 0 || github.TemplateOf(text) != nil):
	case strings.HasPrefix(text, "project_path:") && strings.Contains(text, ":ref:refs/"):
		return "has refs/ before the name of its branch or tag"
	case !slices.ContainsFunc(s.forms, fits):
		return "has the form of no subject of " + s.name
	}
	return ""
}

var SubjectImpossible = &check.Rule{
	Rule: &finding.Rule{
		ID:       "ci-subject-impossible",
		Link:     finding.Trust,
		Severity: finding.Warning,
		InFiles:  true,
		Title:    "The trust names a subject that no CI job's token has",
		Doc: "The trusted subject does not have the form that the CI service gives its tokens. The clouds accept any text here, and no token then matches it. " +
			"It is a warning, since a service's subjects can be customised.",
	},
	Audit: auditTrusts(func(w *check.World, _ *inventory.Identity, t trust) *check.Fault {
		for _, s := range t.subjects {
			if why := whyImpossible(w, t.service, s); why != "" && !kube.MeantForAccount(strings.TrimPrefix(s.Text, "repo:")) {
				return &check.Fault{At: s.Origin, Message: t.in.Address + " trusts " + s.Text + ", which " + why, Advice: "write it as " + t.service.form}
			}
		}
		return nil
	}, func(w *check.World, p *inventory.PoolProvider, _ *service) []check.Flaw {
		return eachMember(w, p, func(b *inventory.Grant, m *gcp.PoolMember) *check.Fault {
			isMapped := func(other *inventory.PoolProvider) bool {
				return inPool(w, b, other) != nil && other.Mapping.Get(m.Attribute).Present() != sym.No
			}
			f := &check.Fault{Advice: "write it as principalSet:" + gcp.IAMHost + m.Pool + "/attribute.NAME/VALUE, for an attribute that the provider maps"}
			switch {
			case !w.Symbols.Known(m.Attribute) || m.Attribute == "":
				return nil
			case m.Malformed:
				f.Message = b.Address + " has the member " + b.Principal.Text + ", which has the form of none"
			case strings.Contains(m.Value, "*"):
				f.Message = b.Address + " selects " + m.Value + ", where * is no wildcard"
			case !slices.ContainsFunc(w.PoolProviders, isMapped):
				f.Message = b.Address + " selects by " + m.Attribute + ", which the pool's provider does not map"
			default:
				return nil
			}
			return f
		})
	}),
}

// broadRole matches the roles that can change most things. A plan needs to write its lock, so narrower ones are left alone.
var broadRole = lazy.Compile(`(?i)(^|/)(AdministratorAccess|PowerUserAccess|\w+FullAccess)$|^(owner|contributor|user access administrator|roles/(owner|editor))$`)

func broadAccess(w *check.World, identity *inventory.Identity) *check.Reach {
	for _, r := range w.PathOf(identity).Reach() {
		isAll := (r.Action == "*" || strings.HasSuffix(r.Action, ":*")) && r.Resource == "*" && !r.NotAction
		if r.Effect == check.Allow && !r.Conditional && r.Via == nil && (isAll || broadRole.MatchString(r.Role)) {
			return &r
		}
	}
	return nil
}

var PullRequestWrites = &check.Rule{
	Rule: &finding.Rule{
		ID:       "ci-pull-request-writes",
		Link:     finding.Trust,
		Severity: finding.Warning,
		Risk:     true,
		InFiles:  true,
		Title:    "Pull requests can use an identity with broad write access",
		Doc: "The identity trusts pull requests, and has broad write access. " +
			"A pull request runs its own copy of a workflow before any review, so whoever can push a branch has that access.",
	},
	Audit: func(w *check.World) (flaws []check.Flaw) {
		for _, identity := range w.Identities {
			named := repositoriesIn(trustTexts(w, identity, nil))
			if len(named) == 0 {
				continue
			}
			access := broadAccess(w, identity)
			for _, n := range named[:min(len(named), maxSpellings)] {
				if access == nil || n.name == "" {
					continue
				}
				if j := As(w, pullRequestOf(w, n, identity.Unit), identity); j.Accepted() == sym.Yes {
					flaws = append(flaws, check.Flaw{In: &identity.Meta, Fault: check.Fault{
						At:      j.acceptedAt(j.Run),
						Related: check.See(access.At, "the access"),
						Message: "any pull request in " + n.owner + "/" + n.name + " can use " + identity.Address + ", which has " + cmp.Or(check.LastPart(access.Role), access.Action),
						Advice:  "trust only a protected branch or environment, and give pull requests an identity that can only read",
					}})
					break
				}
			}
		}
		return flaws
	},
}

// pullRequestOf is a job that anyone who can push to a repository could write.
func pullRequestOf(w *check.World, n repositoryName, unit *inventory.Unit) *inventory.Job {
	number := w.Symbols.New(sym.Symbol{Key: "any number", Label: "number", Kind: sym.Ambient, Shape: sym.Number})
	return &inventory.Job{
		Meta: inventory.Meta{Unit: unit}, Workflow: sym.Anything, File: sym.Anything, JobFile: sym.Anything, Hosted: sym.Yes,
		Repository: &inventory.Repository{Owner: n.owner, Name: n.name, OwnerID: number, ID: number, Immutable: sym.Maybe, Issuer: github.Issuer},
		Triggers:   []inventory.Trigger{{Event: "pull_request", Ref: "refs/pull/1/merge", Sample: "refs/pull/1/merge"}},
	}
}

// acceptedAt is the subject or member that lets a run in.
func (j *Job) acceptedAt(r *Run) inventory.Origin {
	switch d := r.decision.(type) {
	case *awscheck.Decision:
		if s := d.Trust.Statement; s != nil {
			for _, v := range aws.SubjectValues(&inventory.Policy{Statements: []*inventory.Statement{s}}) {
				if r.m.Fork().Like(v.Text, r.Token.Subject) == sym.Yes {
					return v.Origin
				}
			}
		}
	case *azurecheck.Decision:
		if c := d.Closest; c != nil {
			return c.Expression.Else(c.Subject).Origin
		}
	case *PoolDecision:
		if b := d.Binding.Closest; b != nil {
			return b.Principal.Origin
		}
	}
	return j.Identity.Origin
}

package jobcheck

import (
	"maps"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/gcpcheck"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A job on Google Cloud: the provider of a workload identity pool takes its token, and a service account's bindings the principal.

// A PoolDecision is the answer of both.
type PoolDecision struct {
	gcp.Exchange
	// Binding and Bindings are empty for a job that acts as no service account.
	Binding  gcp.Decision
	Bindings []*inventory.Grant
	accepted sym.Tri
}

// Outcome leaves out the provider's issuer, which belongs to the issuer link.
func (d *PoolDecision) Outcome() check.Outcome { return check.Outcome{Accepted: d.accepted} }

func (j *Job) poolDecision() *PoolDecision { return j.Decision.(*PoolDecision) }

func poolMeta(p *inventory.PoolProvider) *inventory.Meta { return &p.Meta }

func isForGitHub(p *inventory.PoolProvider) bool { return serviceOf(p.Issuer.Text) == githubActions }

// poolsOf lists the providers for GitHub whose pools an identity's bindings name. It may be nil.
func poolsOf(w *check.World, identity *inventory.Identity) []*inventory.PoolProvider {
	if identity == nil || identity.Cloud != inventory.GCP {
		return nil
	}
	found := check.Filter(w.PoolProviders, func(p *inventory.PoolProvider) bool {
		return isForGitHub(p) && slices.ContainsFunc(gcpcheck.Bindings(w, identity), func(b *inventory.Grant) bool { return inPool(w, b, p) != nil })
	})
	return inventory.Nearest(identity.Unit, found, poolMeta)
}

// inPool returns the member of a binding if it is one of a provider's pool, and otherwise nil.
func inPool(w *check.World, b *inventory.Grant, p *inventory.PoolProvider) *gcp.PoolMember {
	if m := gcp.ParsePoolMember(b.Principal.Text); m != nil && w.Symbols.Matcher().Match(m.Pool, gcp.PoolOf(p.Name)) == sym.Yes {
		return m
	}
	return nil
}

// findPool goes by the provider's name. One that is set by hand is guessed to be the only one for GitHub.
func (j *Job) findPool() {
	name := j.Declared.Provider.Text
	if name == "" {
		return
	}
	found := check.Filter(j.World.PoolProviders, func(p *inventory.PoolProvider) bool { return j.M.Fork().Match(p.Name, name) == sym.Yes })
	isGuess := len(found) == 0
	if isGuess {
		found = check.Filter(j.World.PoolProviders, func(p *inventory.PoolProvider) bool { return isForGitHub(p) && j.M.Equal(p.Name, name) != sym.No })
	}
	if len(found) > 1 || isGuess {
		found = inventory.Nearest(j.Declared.Unit, found, poolMeta)
	}
	if len(found) == 1 {
		j.Pool = found[0]
		j.poolIsGuess = isGuess
		j.M.Match(j.Pool.Name, name)
	}
}

func (j *Job) providerName() string {
	if j.Pool != nil {
		return j.Pool.Name
	}
	return j.Declared.Provider.Text
}

func (j *Job) poolName() string {
	if name := j.providerName(); strings.Contains(name, "/providers/") {
		return gcp.PoolOf(name)
	}
	return sym.Anything
}

// Selects says whether a member of a binding includes the job on every trigger.
func (j *Job) Selects(m *sym.Matcher, member string) sym.Tri {
	var answers []sym.Tri
	for _, r := range j.Runs {
		answers = append(answers, r.decision.(*PoolDecision).Selects(m, j.poolName(), member))
	}
	if slices.Min(answers) != slices.Max(answers) {
		return sym.Maybe
	}
	return answers[0]
}

func (j *Job) exchange() *PoolDecision {
	d := &PoolDecision{Exchange: gcp.ExchangeToken(j.M, j.Token, j.Pool)}
	d.accepted = d.Audience.And(d.Condition).And(d.Subject)
	if j.Mechanism == GoogleDirect {
		return d
	}
	d.Binding, d.Bindings = gcpcheck.DecideForPool(j.Path, d.Exchange, j.poolName())
	d.accepted = d.accepted.And(d.Binding.Accepted)
	return d
}

var needsPool = check.AddToPaths("the Terraform that declares the pool's provider")

func (j *Job) provePool() check.Verdict {
	switch p, name := j.Pool, j.Declared.Provider.Text; {
	case p == nil:
		return check.Unknown(name+" names no provider in view", j.Settles(needsPool, name))
	case j.poolIsGuess:
		return check.Unknown(name+" may be "+p.Address, j.Settles(needsPool, name))
	case j.poolDecision().Issuer.And(p.Exists(j.identityMeta())).And(p.Disabled.Bool(sym.No).Not()) != sym.Yes:
		return check.Unknown(p.Address+" may take GitHub's tokens", j.Settles(needsPool, p.Issuer.Text, p.Disabled.Text, strings.Join(p.When, " ")))
	default:
		return check.OK(p.Address + " takes GitHub's tokens")
	}
}

func (j *Job) provePoolTrust() check.Verdict {
	d := j.poolDecision()
	switch b := d.Binding.Closest; {
	case j.Pool == nil:
		return check.Unknown("the provider's condition and mapping are not in view", needsPool)
	case d.Audience.And(d.Condition).And(d.Subject) != sym.Yes:
		open := []string{j.Pool.Condition.Text}
		for _, r := range d.Read {
			open = append(open, r.Value)
		}
		return check.Unknown("it is not known that "+j.Pool.Address+" accepts "+j.Subject(), j.Settles(check.Input("a look at the condition of "+j.Pool.Address), open...))
	case j.Mechanism == GoogleDirect:
		return check.OK(j.Pool.Address + " accepts " + j.Subject())
	case b == nil:
		return j.ProveTrust(nil)
	default:
		return j.ProveTrust(&b.Meta, b.Principal.Text, b.Scope.Text, b.Role.Text, j.Subject())
	}
}

// member is the narrowest one that selects a run's principal, or "" if none is known.
func (j *Job) member(r *Run) string {
	if j.Pool == nil {
		return ""
	}
	attributes, pool := r.decision.(*PoolDecision).Attributes, gcp.IAMHost+gcp.PoolOf(j.Pool.Name)
	if subject, isExact := j.trusted(attributes[gcp.SubjectAttribute]); isExact && subject != "" {
		return "principal:" + pool + "/subject/" + subject
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if value, isExact := j.trusted(attributes[name]); isExact && name != gcp.SubjectAttribute && attributes[name] == r.Token.Claims["repository"] {
			return "principalSet:" + pool + "/" + name + "/" + value
		}
	}
	return ""
}

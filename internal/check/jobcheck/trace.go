package jobcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/cloud/github"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// AddJobs gives a path to each job that presents its token to a cloud. A live check is of a cluster, and has none.
func AddJobs(w *check.World) {
	if w.Live != nil {
		return
	}
	for _, declared := range w.Jobs {
		if declared.Cloud == "" {
			continue
		}
		j := newJob(w, declared)
		j.findPool()
		j.findIdentity()
		if j.usesOtherCredentials() {
			continue
		}
		j.present()
		if j.Mechanism == GoogleDirect && j.Pool != nil && !j.poolIsGuess {
			j.Member = cmp.Or(j.member(j.Run), "a principalSet of "+j.poolName())
		}
		w.Paths = append(w.Paths, j.Path)
		if j.Identity != nil && j.Join != check.BySubject {
			w.Claim(j.Identity)
		}
	}
	for _, p := range w.Paths {
		if j := Of(p); j != nil && j.joinDoubt() == nil {
			j.findNeeds()
		}
	}
	listOtherServices(w)
}

func newJob(w *check.World, declared *inventory.Job) *Job {
	j := &Job{Path: w.NewPath(declared.Cloud), Declared: declared}
	j.Caller = j
	j.Asked = declared.ID
	switch {
	case j.Cloud == inventory.AWS:
		j.Mechanism = AWS
	case j.Cloud == inventory.Azure:
		j.Mechanism = Azure
	case j.Asked.Text != "":
		j.Mechanism = Google
	default:
		j.Mechanism = GoogleDirect
		j.Implicit = "a principal of pool " + check.LastPart(gcp.PoolOf(declared.Provider.Text))
	}
	if declared.Audience.Text != "" {
		j.AudienceAt = declared.Audience.Origin
	}
	return j
}

// As returns a job as it would be if it asked for an identity. It is not among the world's paths.
func As(w *check.World, job *inventory.Job, identity *inventory.Identity) *Job {
	declared := *job
	declared.Cloud = identity.Cloud
	if job.Cloud != identity.Cloud {
		declared.Login = inventory.Login{At: job.Origin}
	}
	declared.ID = inventory.Var{Value: identity.ID}
	j := newJob(w, &declared)
	j.Identity = identity
	j.Join = check.Exactly
	j.findPool()
	if identity.Cloud == inventory.GCP && (j.Pool == nil || j.poolIsGuess) {
		j.Pool = check.First(poolsOf(w, identity))
		if near := inventory.Nearest(identity.Unit, check.Filter(w.PoolProviders, isForGitHub), poolMeta); j.Pool == nil && len(near) == 1 {
			j.Pool = near[0]
		}
		j.poolIsGuess = false
	}
	if j.Pool != nil {
		declared.Provider = inventory.Text(j.Pool.Name, j.Pool.Origin)
	}
	j.present()
	return j
}

// usesOtherCredentials reports whether the AWS action, given no token or no role's ARN, goes on with those that it finds.
// That is taken to be meant unless the role is made for GitHub.
func (j *Job) usesOtherCredentials() bool {
	d := j.Declared
	if d.Client != inventory.AWSLogin || d.Permit.Exceeded != nil {
		return false
	}
	isForJobs := j.Identity != nil && j.Join == check.Exactly && len(githubTrusts(j.World, j.Identity)) > 0
	return j.mayFindCredentials() && (d.Permit.Granted == sym.No || j.M.Like("arn:*", j.Asked.Text) == sym.No) && !isForJobs || j.Asked.Text == "" && d.Lacks == nil
}

func (j *Job) mayFindCredentials() bool {
	d := j.Declared
	return d.Client == inventory.AWSLogin && (d.Fallback != "" || d.Hosted != sym.Yes)
}

// findIdentity goes by the id. One that is set by hand is guessed to be the only identity that is made for this repository's jobs.
func (j *Job) findIdentity() {
	if j.Asked.Text == "" {
		return
	}
	j.FindIdentity()
	if j.Identity != nil || j.Declared.Repository.IsCallers || j.Mechanism.Cloud.Terms().NamedIDs && j.M.Known(check.ShortName(j.Asked.Text)) {
		return
	}
	found := check.Filter(j.World.Identities, func(i *inventory.Identity) bool {
		if i.Cloud != j.Cloud || j.M.Equal(i.ID.Text, j.Asked.Text) == sym.No || j.Declared.Unit.Apart(i.Unit) || i.IsUndeployed() {
			return false
		}
		named := repositoriesIn(trustTexts(j.World, i, nil))
		isMadeForJobs := len(githubTrusts(j.World, i)) > 0 || len(poolsOf(j.World, i)) > 0
		return isMadeForJobs && (len(named) == 0 || slices.ContainsFunc(named, func(n repositoryName) bool { return n.fits(j.M.Table, j.Declared.Repository) }))
	})
	// Where the files serve many repositories, none of those is likely to be one whose name is not known.
	isShared := len(found) == 1 && j.Declared.Repository.NamedBy == inventory.NotNamed && servesSeveralRepositories(j.World)
	if len(found) <= maxSpellings && (len(found) > 1 || isShared || !j.hasUsualID()) {
		found = check.Filter(found, func(i *inventory.Identity) bool { return As(j.World, j.Declared, i).Accepted() == sym.Yes })
	}
	if len(found) == 1 {
		j.Identity = found[0]
		j.Join = check.BySubject
	}
}

func servesSeveralRepositories(w *check.World) bool {
	var texts []string
	for _, i := range w.Identities {
		texts = append(texts, trustTexts(w, i, nil)...)
	}
	return len(repositoriesIn(texts)) > 1
}

// hasUsualID reports whether most jobs of its cloud ask for their identity as this one does. Another secret is likely another identity.
func (j *Job) hasUsualID() bool {
	lead := 0
	for _, other := range j.World.Jobs {
		if other.Cloud == j.Cloud && j.M.Show(other.ID.Text) == j.M.Show(j.Asked.Text) {
			lead++
		} else if other.Cloud == j.Cloud {
			lead--
		}
	}
	return lead > 0
}

// findNeeds lists what the job's runs of Terraform must be allowed to do with their state.
func (j *Job) findNeeds() {
	for _, run := range j.Declared.Terraform {
		b := run.Backend
		if b == nil || b.Args.Open != "" || j.Cloud == inventory.Azure && (!run.Locks || !j.isUsedBy(run, b)) {
			continue
		}
		if b.Args.String("profile")+run.Env.Vars["AWS_PROFILE"].Text+b.Args.String("access_key")+run.Env.Vars["AWS_ACCESS_KEY_ID"].Text != "" && j.Cloud == inventory.AWS {
			continue
		}
		for _, need := range program.StateNeeds(kube.Client{Client: b, Backend: true, Workspace: run.Workspace}, run.Env) {
			isSame := func(other check.Access) bool {
				return other.Action == need.Action && other.Resource.Text == need.Resource.Text
			}
			if need.Cloud == j.Cloud && (run.Writes || !writes.MatchString(need.Action) || j.Cloud == inventory.Azure) && !slices.ContainsFunc(j.Needs, isSame) {
				j.Needs = append(j.Needs, need)
			}
		}
	}
}

// writes matches the calls that a plan may do without.
var writes = lazy.Compile(`Put|Delete|create|delete`)

// A Run is how a job's token fares for one trigger.
type Run struct {
	inventory.Trigger
	Token    inventory.Token
	Accepted sym.Tri
	// Partly is set when some of the refs that it runs for are surely refused.
	Partly   bool
	decision check.Decision
	m        *sym.Matcher
}

// when completes "the job signs in".
func (r *Run) when() string {
	switch {
	case r.Event == "":
		return "when it is called"
	case r.Event == "push" && strings.HasPrefix(r.Ref, "refs/tags/"):
		return "on a push of a tag"
	}
	return "on " + r.Event
}

// rank is lowest for the run that the user should hear of.
func (r *Run) rank() int {
	switch {
	case r.Accepted == sym.No && !r.Unsure:
		return 0
	case r.Partly:
		return 1
	}
	return 2 + int(r.Accepted)
}

func (j *Job) refused() []*Run {
	return check.Filter(j.Runs, func(r *Run) bool { return r.Accepted == sym.No })
}

// present tries every trigger's token in each spelling, and keeps the spelling that fares best.
func (j *Job) present() {
	texts := trustTexts(j.World, j.Identity, j.Pool)
	best := -1
	for _, s := range j.spellings(texts) {
		runs, score := j.runs(s, texts), 0
		for _, r := range runs {
			score += int(r.Accepted)
		}
		if score > best {
			best = score
			j.spelling = s
			j.Runs = runs
		}
		if score == int(sym.Yes)*len(runs) {
			break
		}
	}
	j.Run = slices.MinFunc(j.Runs, func(a, b *Run) int { return a.rank() - b.rank() })
	j.nameDoubt = j.doubtName(texts)
	j.Token = j.Run.Token
	j.Decision = j.Run.decision
	j.M.Adopt(j.Run.m)
	if j.Identity == nil && j.Pool == nil {
		return
	}
	j.Assumptions = append(j.Assumptions, j.spelling.assumptions(j.Declared.Repository)...)
	for _, r := range j.Runs {
		j.Assumptions = append(j.Assumptions, r.m.Assumptions()...)
		if r.Choice == inventory.ChosenRef && r.Accepted == sym.Yes && j.M.Known(r.Ref) && strings.Contains(r.Token.Subject, r.Ref) {
			j.Assumptions = append(j.Assumptions, "a manual run of "+j.Declared.Workflow+" is started on "+r.Ref)
		}
	}
}

var trustedRef = lazy.Compile(`refs/(heads|tags)/[\w./*-]+`)

// runs tries each trigger. Whoever starts a run by hand picks its ref, so of those only the best counts.
func (j *Job) runs(s spelling, texts []string) (all []*Run) {
	var manual *Run
	for _, t := range j.Declared.Triggers {
		r := j.try(s, t)
		if t.Choice != inventory.ChosenRef {
			sample := t
			sample.Ref = t.Sample
			r.Partly = r.Accepted == sym.Maybe && t.Sample != t.Ref && j.try(s, sample).Accepted == sym.No
			all = append(all, r)
			continue
		}
		for _, ref := range trustedRef.FindAllString(strings.Join(texts, " "), maxSpellings) {
			if picked := t; r.Accepted == sym.Maybe && j.M.Equal(t.Ref, strings.ReplaceAll(ref, "*", "1")) == sym.Maybe {
				picked.Ref = strings.ReplaceAll(ref, "*", "1")
				if other := j.try(s, picked); other.Accepted == sym.Yes {
					r = other
				}
			}
		}
		if manual == nil || r.Accepted > manual.Accepted {
			manual = r
		}
	}
	if manual != nil {
		all = append(all, manual)
	}
	// Filters often name branches that a repository does not have, as [main, master] does.
	if slices.ContainsFunc(all, func(r *Run) bool { return r.Accepted != sym.No }) {
		for _, r := range all {
			r.Unsure = r.Unsure || r.MayNotExist && r.Accepted == sym.No
		}
	}
	return all
}

// try has the cloud decide on one token.
func (j *Job) try(s spelling, t inventory.Trigger) *Run {
	declared := *j.Declared
	declared.Repository = &s.Repository
	trial := &Job{Path: j.Fork(), Declared: j.Declared, Pool: j.Pool}
	trial.Caller = trial
	trial.Token = github.Token(&declared, t, t.Ref, s.Form, j.audience())
	switch j.Cloud {
	case inventory.AWS:
		trial.Decision = awscheck.Decide(trial.Path)
	case inventory.Azure:
		trial.Decision = azurecheck.Decide(trial.Path)
	default:
		trial.Decision = trial.exchange()
	}
	return &Run{Trigger: t, Token: trial.Token, Accepted: trial.Accepted(), decision: trial.Decision, m: trial.M}
}

// audience is the one that the step asks for, or else its client's own.
func (j *Job) audience() string {
	usual := "https:" + gcp.IAMHost + j.providerName()
	switch j.Cloud {
	case inventory.AWS:
		usual = aws.Audience
	case inventory.Azure:
		usual = azure.Audience
	default:
	}
	return j.Declared.Audience.Or(usual).Text
}

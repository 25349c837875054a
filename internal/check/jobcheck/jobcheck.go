// Package jobcheck is a GitHub Actions job as a caller, on each cloud: its paths, proofs, rules and wiring.
// It also judges alone the trusts that other CI services' tokens meet.
package jobcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/gcpcheck"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The mechanisms. With GoogleDirect, roles are granted to the pool's principal itself.
var (
	AWS          = &check.Mechanism{ID: "github-aws", Cloud: cloud{awscheck.Cloud}, Federated: true, ErrNoIdentity: aws.ErrNotAuthorized}
	Azure        = &check.Mechanism{ID: "github-azure", Cloud: cloud{azurecheck.Cloud}, Federated: true, ErrNoIdentity: azure.ErrUnknownApplication}
	Google       = &check.Mechanism{ID: "github-gcp-impersonation", Cloud: cloud{gcpcheck.Cloud}, Federated: true, ErrNoIdentity: gcp.ErrNoMember}
	GoogleDirect = &check.Mechanism{ID: "github-gcp-direct", Cloud: cloud{gcpcheck.Cloud}}

	// Mechanisms lists them all.
	Mechanisms = []*check.Mechanism{AWS, Azure, Google, GoogleDirect}
	onGoogle   = []*check.Mechanism{Google, GoogleDirect}
)

// A cloud is one of the three, with the proofs that do not speak of a cluster.
type cloud struct{ check.Cloud }

func (c cloud) Prove(p *check.Path, link finding.Link) check.Verdict {
	switch link {
	case finding.Issuer:
		return Of(p).proveIssuer()
	case finding.Trust:
		return Of(p).proveTrust()
	default:
		return p.ProvePermission()
	}
}

// UnreadPart looks at the pool's provider, and then at what the cloud itself does.
func (c cloud) UnreadPart(p *check.Path, link finding.Link) *inventory.Doubt {
	if pool := Of(p).Pool; pool != nil && (link == finding.Issuer || link == finding.Trust) && pool.Doubt != nil {
		return pool.Doubt
	}
	if d, isGoogle := p.Decision.(*PoolDecision); isGoogle && link == finding.Trust && p.Accepted() == sym.No {
		return check.FirstUnread(d.Bindings)
	}
	return c.Cloud.(check.Composite).UnreadPart(p, link)
}

// A Job is the caller of a path: one job as it signs in to one cloud.
type Job struct {
	*check.Path
	Declared *inventory.Job
	// Pool is the provider in view that it names on Google Cloud, or nil. poolIsGuess is set when that is only the likeliest.
	Pool        *inventory.PoolProvider
	poolIsGuess bool
	// Runs has one entry for each trigger. The path's token is that of Run, which fares worst.
	Runs []*Run
	Run  *Run
	// spelling is how its repository is taken to appear in tokens.
	spelling spelling
	// nameDoubt is set when a refusal hangs on a name that may be wrong.
	nameDoubt *check.Doubt
}

// Of returns the caller of a path, or nil if that is no job.
func Of(p *check.Path) *Job {
	j, _ := p.Caller.(*Job)
	return j
}

// Names gives the path's scope, cloud and job.
func (j *Job) Names() finding.Path {
	d := j.Declared
	return finding.Path{
		Environment: j.M.Show(d.Unit.Environment), Scope: d.Unit.Dir, Cloud: j.Cloud, Workload: Ref(d),
		OutOfView: j.Identity == nil && j.Pool == nil,
	}
}

// Ref is how a report names a job.
func Ref(job *inventory.Job) *finding.Ref {
	return &finding.Ref{Kind: inventory.WorkflowKind, Name: job.Address}
}

// Site says where the job is declared.
func (j *Job) Site() check.Site {
	return check.Site{Workload: &j.Declared.Meta, Owner: &j.Declared.Meta}
}

// Subject is that of the trigger which fares worst.
func (j *Job) Subject() string { return j.Token.Subject }

// Subjects lists all that a path's job presents. It is empty for any other caller.
func Subjects(p *check.Path) (all []string) {
	if j := Of(p); j != nil {
		for _, r := range j.Runs {
			if !slices.Contains(all, r.Token.Subject) {
				all = append(all, r.Token.Subject)
			}
		}
	}
	return all
}

// SubjectNotes points at what decides the subject.
func (j *Job) SubjectNotes(string) []check.Note {
	d := j.Declared
	notes := check.See(j.Run.Origin, "the trigger")
	if d.Environment.Text != "" {
		notes = check.See(d.Environment.Origin, "the job's environment takes the place of its ref")
	}
	if t := d.Repository.Template; t != nil {
		notes = append(notes, check.See(t.Keys[0].Origin, "the repository's subjects are made of these claims")...)
	}
	return append(notes, check.See(d.At, "the job signs in here")...)
}

// WhoseToken is empty, since a job presents its own.
func (j *Job) WhoseToken() string { return "" }

// Unsettled is false, since each identity that a job asks for has a path of its own.
func (j *Job) Unsettled() bool { return false }

// Excuse says why a refusal may not be a fault, or returns nil.
func (j *Job) Excuse() *check.Doubt {
	switch d := j.Declared; {
	case j.joinDoubt() != nil:
		return j.joinDoubt()
	case d.Optional:
		return check.Because("the job goes on if the step fails")
	case d.Repository.IsCallers:
		return check.Because("nothing in view calls the workflow")
	case j.M.HasToken(d.Environment.Text):
		return check.Because("the job's environment is not known")
	case d.MayBeExcluded:
		return check.Because("the matrix may exclude this row")
	case j.Run.MayNotExist && len(j.refused()) < len(j.Runs):
		return check.Because("it is not known that the repository has " + j.Run.Ref)
	case j.Run.Unsure && len(j.refused()) < len(j.Runs):
		return check.Because("it is not known that the job ever signs in " + j.Run.when())
	}
	return j.nameDoubt
}

// joinDoubt says why the identity or provider in view may not be the one that the job names, or returns nil.
func (j *Job) joinDoubt() *check.Doubt {
	// hasMore reports whether an id has an unknown part, such as an account in a secret, that the one in view does not have.
	hasMore := func(id, own string) bool {
		return slices.ContainsFunc(j.M.Symbols(id), func(s *sym.Symbol) bool { return !slices.Contains(j.M.Symbols(own), s) })
	}
	isNamesake := func(p *check.Path) bool {
		return Of(p) != nil && p.Identity == j.Identity && j.M.Equal(p.Asked.Text, j.Asked.Text) == sym.No
	}
	switch provider := j.Declared.Provider.Text; {
	case j.Pool != nil && (j.poolIsGuess || hasMore(provider, j.Pool.Name)):
		return check.Because("it is not confirmed that " + provider + " is " + j.Pool.Address)
	case j.Identity == nil:
	case j.Join != check.Exactly || hasMore(j.Asked.Text, j.Identity.ID.Text):
		return j.Unconfirmed()
	case slices.ContainsFunc(j.World.Paths, isNamesake):
		return check.Because("jobs ask for this name in several accounts, and it is not known which of them is in view")
	}
	return nil
}

// WrittenAt lists where the parts of its token are set.
func (j *Job) WrittenAt() []inventory.Origin {
	d := j.Declared
	return []inventory.Origin{d.Provider.Origin, d.Environment.Origin, j.Run.Origin, d.Permit.Block.Origin, d.At}
}

// Parts lists what holds the subjects that its token meets.
func (j *Job) Parts() (parts []check.Part) {
	add := func(m *inventory.Meta) { parts = append(parts, check.Part{Meta: m, Kind: inventory.JobSetting}) }
	for _, t := range githubTrusts(j.World, j.Identity) {
		add(t.in)
	}
	for _, b := range gcpcheck.Bindings(j.World, j.Identity) {
		add(&b.Meta)
	}
	if j.Pool != nil {
		add(&j.Pool.Meta)
	}
	return parts
}

// Prove judges the serviceaccount, injection or client link.
func (j *Job) Prove(link finding.Link) check.Verdict {
	switch d := j.Declared; {
	case link == finding.ServiceAccount:
		return j.proveIdentity()
	case link == finding.Injection && d.Permit.Granted == sym.Yes:
		return check.OK("the job has id-token: write")
	case link == finding.Injection:
		return check.Unknown("whether the job may ask for a token depends on its caller", check.AddToPaths("a workflow that calls "+d.JobFile))
	case j.Cloud == inventory.Azure:
		return j.proveAzureClient()
	default:
		return check.OK(d.Client + " presents the job's token")
	}
}

func (j *Job) proveIdentity() check.Verdict {
	switch {
	case j.Mechanism == GoogleDirect:
		return check.OK("the job names no service account, and acts as a principal of the pool")
	case j.Identity != nil && j.Join == check.Exactly:
		return check.OK(j.Asked.Name + " names " + j.Identity.Address)
	case j.Identity != nil:
		return check.Unknown(j.Asked.Text+" may be "+j.Identity.Address, j.Settles(j.NeedsForID(), j.Asked.Text))
	}
	return check.Unknown(cmp.Or(j.Asked.Text, j.Asked.Name)+" names no identity in view", j.Settles(j.NeedsForID(), j.Asked.Text))
}

func (j *Job) proveIssuer() check.Verdict {
	switch j.Cloud {
	case inventory.Azure:
		return check.OK("GitHub publishes its issuer")
	case inventory.GCP:
		return j.provePool()
	}
	d, needsProvider := awscheck.DecisionOf(j.Path), check.AddToPaths("the Terraform that declares the account's OIDC provider for GitHub")
	switch {
	case d.Registered != sym.Yes:
		return check.Unknown("no IAM OIDC provider in view is known to register "+j.Token.Issuer+" in the role's account", needsProvider)
	case !d.Provider.Declared:
		return check.Unknown("the OIDC provider is only looked up, so its audiences are not in view", needsProvider)
	case d.Audience.And(d.Provider.Exists(j.identityMeta())) != sym.Yes || d.Provider.Doubt != nil:
		open := append(check.Texts(d.Provider.Audiences), j.Token.Audience, strings.Join(d.Provider.When, " "))
		return check.Unknown(d.Provider.Address+" may take the job's token", j.Settles(needsProvider, open...))
	}
	return check.OK(d.Provider.Address + " registers GitHub's issuer")
}

func (j *Job) identityMeta() *inventory.Meta {
	if j.Identity == nil {
		return nil
	}
	return &j.Identity.Meta
}

func (j *Job) proveTrust() check.Verdict {
	var v check.Verdict
	if j.Cloud == inventory.GCP {
		v = j.provePoolTrust()
	} else {
		v = j.World.Catalog.Cloud(j.Cloud).Prove(j.Path, finding.Trust)
	}
	switch {
	case v.Status != finding.OK:
	case j.sessionFits() == sym.Maybe:
		return check.Unknown("the role may not allow a session as long as "+durationInput+" asks for", check.Input("a look at the longest session of "+j.Identity.Address))
	case j.spelling.isOneOfSeveral:
		return check.Unknown(v.Detail+", if that is the job's repository", j.Settles(check.NeedsIdentity, j.Declared.Repository.Owner+j.Declared.Repository.Name))
	case len(j.Runs) > 1:
		v.Detail += ", and the job's token on each other trigger"
	}
	return v
}

package jobcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/github"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for the job's own side: its ids, its permissions and its clients.

func onJob(find func(*Job) *check.Fault) func(*check.Path) *check.Fault {
	return func(p *check.Path) *check.Fault { return find(Of(p)) }
}

const errNoValues = "Not all values are present. Ensure 'client-id' and 'tenant-id' are supplied."

var IDEmpty = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-id-empty",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The secret, variable or input that holds the job's identity is empty",
		Doc: "GitHub gives an empty string, and no error, for a secret, variable or input that is not set. " +
			"A reusable workflow has only the secrets that it is passed, and a job sees those of no environment but its own. " +
			"It is a warning when the value may also be set by hand.",
		Symptoms: finding.Errors(errNoValues, github.ErrAWSNoToken),
	},
	On: Mechanisms,
	Check: onJob(func(j *Job) *check.Fault {
		d := j.Declared
		lack := check.First(d.Lacks)
		if lack == nil {
			return nil
		}
		f := &check.Fault{
			At: lack.At, Related: slices.Concat(check.See(lack.Near, "the other end"), check.See(d.At, "the job signs in here")), Advice: lack.Advice,
			Message: d.Client + " gets an empty id in " + d.Address + ": " + lack.Why, Silent: j.Cloud == inventory.GCP,
		}
		if j.Cloud == inventory.AWS {
			f.Symptom = github.ErrAWSNoToken
		}
		if !lack.Sure {
			f.Doubt = check.Because("it may be set by hand as well")
		}
		f.DoubtIf(d.Optional || d.Fallback != "" || !slices.ContainsFunc(j.Runs, func(r *Run) bool { return !r.Unsure }))
		return f
	}),
}

const tokenPermission = "id-token: write"

var CallerWithholds = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-caller-withholds-token",
		Link:     finding.Injection,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "A reusable workflow asks for id-token: write, and its caller does not have it",
		Doc: "The calling job's permissions are a ceiling for the workflow that it calls. Asking for more stops the whole run before it starts. " +
			"For a caller with no permissions block it is a warning, unless other workflows suggest that the repository's defaults are restricted.",
		Symptoms: finding.Errors(github.ErrCeiling),
	},
	On: Mechanisms,
	Check: onJob(func(j *Job) *check.Fault {
		permit := j.Declared.Permit
		if permit.Exceeded == nil {
			return nil
		}
		f := permitFault(permit)
		f.Blocks = true
		f.Related = append(f.Related, check.See(permit.Exceeded, "the called workflow asks for it here")...)
		f.Message = "job " + permit.Job.Key + " of " + permit.File.Address + " calls a workflow that asks for " + tokenPermission + ", and " + whyNot(permit)
		if permit.Block.Present() == sym.No && !j.hasRestrictedDefaults() {
			f.Doubt = check.Because("the repository's default permissions are not in view")
		}
		return f
	}),
	Repair: permitRepair,
}

// hasRestrictedDefaults reports whether a caller with no permissions is taken to fail. A repository whose workflows
// ask to write does not count on its defaults. That proves nothing of a merge queue, which may be off.
func (j *Job) hasRestrictedDefaults() bool {
	return j.Declared.Repository.AsksToWrite && slices.ContainsFunc(j.Runs, func(r *Run) bool { return r.Event != "merge_group" })
}

var TokenNotPermitted = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-token-not-permitted",
		Link:     finding.Injection,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "The job may not ask for a token",
		Doc: "A job needs id-token: write, which is never a default. A permissions block leaves out all that it does not list, and a job's block replaces its workflow's. " +
			"It is a warning where the AWS action may find other credentials.",
		Symptoms: finding.Errors(github.ErrNoRequestURL, github.ErrAzureNoToken, github.ErrGoogleNoToken, github.ErrAWSNoToken),
	},
	On: Mechanisms,
	Check: onJob(func(j *Job) *check.Fault {
		d := j.Declared
		if d.Permit.Granted != sym.No {
			return nil
		}
		f := permitFault(d.Permit)
		f.Related = append(f.Related, check.See(d.At, "the job signs in here")...)
		f.Message = "job " + d.Permit.Job.Key + " of " + d.Permit.File.Address + " needs " + tokenPermission + " for " + d.Client + ", and " + whyNot(d.Permit)
		switch d.Client {
		case inventory.AWSLogin:
			f.Symptom = github.ErrAWSNoToken
		case inventory.AzureLogin:
			f.Symptom = github.ErrAzureNoToken
		case inventory.GoogleLogin:
			f.Symptom = github.ErrGoogleNoToken
		default:
			f.Silent = true
		}
		switch {
		case j.mayFindCredentials():
			f.Doubt = check.Because("the action may find other credentials, from " + cmp.Or(d.Fallback, "its runner"))
		case d.Optional:
			f.Doubt = check.Because("the job goes on if the step fails")
		case d.Repository.IsCallers && d.Permit.Block.Present() == sym.No:
			return nil
		}
		return f
	}),
	Repair: permitRepair,
}

func permitFault(permit inventory.Permit) *check.Fault {
	f := &check.Fault{At: inventory.KeyOrigin(permit.Job.Origin), Advice: "give the job permissions with " + tokenPermission + ", beside the others that it needs"}
	switch {
	case permit.Block.Present() == sym.No:
	case permit.Inherited:
		f.Related = check.See(inventory.KeyOrigin(permit.Block.Origin), "its workflow's permissions")
	default:
		f.At = inventory.KeyOrigin(permit.Block.Origin)
		f.Related = check.See(permit.Replaces, "these are replaced, not added to")
		f.Advice = "add " + tokenPermission + " to the job's permissions"
	}
	return f
}

func whyNot(permit inventory.Permit) string {
	switch {
	case permit.Block.Present() == sym.No:
		return "has no permissions block"
	case permit.Replaces != nil:
		return "its own permissions, which replace the workflow's, leave that out"
	}
	return "its permissions leave that out"
}

// permitRepair has no way for a job without permissions, since a new block would take away the defaults, which no file shows.
var permitRepair = &check.Repair{
	Title:   "let the job ask for a token",
	Unsafe:  true,
	Changes: func(p *check.Path, _ *check.Fault) repair.Intent { return permitIntent(Of(p).Declared.Permit) },
	Ways: func(p *check.Path, _ *check.Fault) edit.Ways {
		if permit := Of(p).Declared.Permit; permit.Block.Kind == inventory.Map {
			return permitWays(permit)
		}
		return nil
	},
}

func permitIntent(permit inventory.Permit) repair.Intent {
	return repair.Intent{Of: []*inventory.Meta{permit.File}, Sets: []string{"jobs." + permit.Job.Key + ".permissions"}, InWorkflow: true}
}

// permitWays gives the token to one job alone, which keeps what else it had. One that had no block may read the repository.
func permitWays(permit inventory.Permit) edit.Ways {
	block := repair.Object("permissions")
	if permit.Block.Present() == sym.No {
		block.Items = append(block.Items, repair.Text("contents", "read"))
	}
	for _, entry := range permit.Block.Each() {
		if permit.Inherited && entry.Key != "id-token" {
			block.Items = append(block.Items, repair.Text(entry.Key, entry.Text))
		}
	}
	block.Items = append(block.Items, repair.Text("id-token", "write"))
	return repair.Each(edit.Edit{At: repair.At(inventory.KeyOrigin(permit.Job.Origin)), Merge: repair.Object("", repair.Object(permit.Job.Key, block))})
}

var LoginIncomplete = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-login-incomplete",
		Link:     finding.Client,
		Severity: finding.Error,
		InFiles:  true,
		Varied:   true,
		Title:    "The login action lacks an input, or has two that exclude each other",
		Doc:      "azure/login needs a tenant, and a subscription unless allow-no-subscriptions is set. The AWS action needs a region. Google's takes a provider or a key, and not both.",
		Symptoms: finding.Errors(errNoValues),
	},
	On: Mechanisms,
	Check: onJob(func(j *Job) *check.Fault {
		d := j.Declared
		isAbsent := func(input string) bool {
			_, isWritten := d.Inputs.Vars[input]
			return !isWritten
		}
		f := &check.Fault{At: d.At, Silent: true, Doubt: check.UnprovenIf(d.Optional)}
		switch {
		case d.Client == inventory.AzureLogin && isAbsent("tenant-id"):
			f.Silent = false
			f.Message = d.Client + " has no tenant-id"
			f.Advice = "add tenant-id"
		case d.Client == inventory.AzureLogin && isAbsent("subscription-id") && isAbsent("allow-no-subscriptions"):
			f.Message = d.Client + " has no subscription-id"
			f.Advice = "add subscription-id, or allow-no-subscriptions: true"
		case d.Client == inventory.AWSLogin && isAbsent("aws-region") && d.Env.Open == "":
			f.Message = d.Client + " has no aws-region"
			f.Advice = "add aws-region"
		case d.Client == inventory.GoogleLogin && d.Inputs.Get("credentials_json").Text != "":
			f.Doubt = check.Because("the key's secret may be empty")
			f.Message = d.Client + " is given both workload_identity_provider and credentials_json"
			f.Advice = "remove credentials_json"
		default:
			return nil
		}
		return f
	}),
}

// A terraformClient is a backend or provider that does not present the token, and cannot do without.
type terraformClient struct {
	*inventory.Client
	run *inventory.TerraformRun
	// fails says how surely.
	fails sym.Tri
}

func (c terraformClient) name() string {
	if c.Client == c.run.Backend {
		return "the " + c.Type + " backend"
	}
	return "the " + c.Type + " provider"
}

func usesToken(run *inventory.TerraformRun, c *inventory.Client) sym.Tri {
	return run.Env.Setting(c.Args, "use_oidc", "ARM_USE_OIDC").Bool(sym.No)
}

// presentsToken is in doubt for a client that has use_oidc, and no client id or tenant to use it with.
func presentsToken(run *inventory.TerraformRun, c *inventory.Client) sym.Tri {
	has := func(argument string) bool {
		return run.Env.Setting(c.Args, argument, "ARM_"+strings.ToUpper(argument)).Set != sym.No
	}
	if has("tenant_id") && (has("client_id") || has("client_id_file_path")) {
		return usesToken(run, c)
	}
	return usesToken(run, c).And(sym.Maybe)
}

// isUsedBy reports whether an Azure client acts as the job's identity.
func (j *Job) isUsedBy(run *inventory.TerraformRun, c *inventory.Client) bool {
	if usesToken(run, c) == sym.No {
		return !run.HasOtherCredential(c) && j.Declared.Client != inventory.TerraformLogin
	}
	return !run.HasOtherCredential(c) && run.Env.Setting(c.Args, "client_id", "ARM_CLIENT_ID").Text == j.Asked.Text
}

// withoutToken returns the Azure client that is surest to fail. Without use_oidc, one takes the Azure CLI's session.
// A backend refuses a service principal's before Terraform 1.11.
func (j *Job) withoutToken() (worst terraformClient) {
	for _, run := range j.Declared.Terraform {
		for _, c := range run.AzureClients() {
			stranded := run.AfterLogin.Not()
			if c == run.Backend {
				stranded = stranded.Or(run.Versions.AtLeast(1, 11, 0).Not())
			}
			if fails := stranded.And(presentsToken(run, c).Not()).And(sym.Of(!run.HasOtherCredential(c))); fails > worst.fails {
				worst = terraformClient{c, run, fails}
			}
		}
	}
	return worst
}

func (j *Job) proveAzureClient() check.Verdict {
	if c := j.withoutToken(); c.fails != sym.No {
		return check.Unknown("it is not known that "+c.name()+" can sign in", check.Input("use_oidc, client_id and tenant_id on "+c.name()+", or their ARM_ variables"))
	}
	return check.OK(j.Declared.Client + " presents the job's token")
}

const errServicePrincipal = "Authenticating using the Azure CLI is only supported as a User (not a Service Principal)."

var TerraformWithoutOIDC = &check.Rule{
	Rule: &finding.Rule{
		ID:       "job-terraform-without-oidc",
		Link:     finding.Client,
		Severity: finding.Error,
		InFiles:  true,
		Title:    "Terraform's Azure backend or provider is not told to use the job's token",
		Doc: "The backend and each provider need use_oidc, or ARM_USE_OIDC can set it for all; a provider block does not configure the backend. " +
			"Without it they use the Azure CLI's session. That exists only after azure/login, and a backend refuses it before Terraform 1.11.",
		Symptoms: finding.Errors(errServicePrincipal),
	},
	On: []*check.Mechanism{Azure},
	Check: onJob(func(j *Job) *check.Fault {
		c := j.withoutToken()
		if c.fails != sym.Yes {
			return nil
		}
		f := &check.Fault{
			At:      c.Origin,
			Related: check.See(c.run.At, "the job runs it here"),
			Message: c.name() + " has no use_oidc, and the job does not sign the Azure CLI in either",
			Advice:  "set use_oidc = true on it, or ARM_USE_OIDC: true in the job",
			Silent:  c.run.AfterLogin != sym.Yes,
		}
		if c.run.AfterLogin != sym.No {
			f.Related = append(f.Related, check.See(c.run.VersionAt, "the version is set here")...)
			f.Message = c.name() + " has no use_oidc, and before " + c.run.Program + " 1.11 it refuses the Azure CLI's session"
			f.DoubtIf(c.run.Program != azure.Terraform)
		}
		return f
	}),
	Repair: &check.Repair{
		Title:   "make it use the job's token",
		Changes: check.Sets("use_oidc"),
		// Whoever runs the root outside the job then needs a token too.
		Unsafe: true,
		Ways: func(_ *check.Path, f *check.Fault) edit.Ways {
			return repair.Each(edit.Edit{At: repair.At(f.At), Merge: repair.Object("", repair.Yes("use_oidc"))})
		},
	},
}

package inventory

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// WorkflowKind is the kind of a job's workload in a report.
const WorkflowKind = "Workflow"

// A Job is a GitHub Actions job as it signs in to one cloud, as one identity, in one environment.
// Its Address is FILE/JOB, followed by /JOB for each reusable workflow on the way.
type Job struct {
	Meta
	Repository *Repository
	// Workflow is the name of the one that is triggered. File is its path from the top of the repository, and JobFile that of the one with the steps.
	Workflow, File, JobFile string
	Environment             Value
	Triggers                []Trigger
	Permit                  Permit
	// Hosted says whether it runs on one of GitHub's own machines, which have no cloud credentials.
	Hosted sym.Tri
	// MayBeExcluded is set when an exclude that the files do not decide may remove its row of a matrix.
	MayBeExcluded bool

	// Cloud is empty for a job that does not sign in. Those are read only so that they can be given an identity.
	Cloud Cloud
	Login
	// Terraform lists its runs of Terraform or OpenTofu with this identity.
	Terraform []*TerraformRun
	// Env holds its variables at the step that signs in.
	Env *Env
}

// A Login is the step that presents a job's token.
type Login struct {
	// Client is the action or command, and At its step.
	Client string
	At     Origin
	// ID is the role, client id or service account. It is absent for a Google principal that acts as itself.
	ID Var
	// Provider is Google's pool provider, and Audience is absent unless the step chooses it.
	Provider, Audience Value
	// Inputs are the action's settings, evaluated. They are nil for a command.
	Inputs *Env
	// Lacks say why ids of it are empty, or may be.
	Lacks []*Lack
	// Fallback names an earlier step or variable that may give it other credentials, or is "".
	Fallback string
	// Optional is set when the job goes on if it fails.
	Optional bool
	// ErasedAt is a later step that can delete its credentials file, or nil.
	ErasedAt Origin
}

// The clients that are known.
const (
	AWSLogin       = "aws-actions/configure-aws-credentials"
	AzureLogin     = "azure/login"
	GoogleLogin    = "google-github-actions/auth"
	TerraformLogin = "Terraform"
)

// A Lack is a secret, variable or input that does not reach the step which reads it.
type Lack struct {
	Why, Advice string
	// At is where it is read, and Near where it is nearly given. Near may be nil.
	At, Near Origin
	Sure     bool
}

// A Trigger is one way in which a job comes to run.
type Trigger struct {
	// Event is empty for a reusable workflow with no caller in view.
	Event  string
	Origin Origin
	// Ref may have an unknown part, which Choice explains. Sample is a ref that fits it.
	Ref, Sample string
	Choice      RefChoice
	// Unsure is set when a condition that the files do not decide may keep the job from running so.
	Unsure bool
	// MayNotExist is set for a branch that only a filter names.
	MayNotExist bool
}

// A RefChoice says what decides the unknown part of a trigger's ref.
type RefChoice uint8

// The choices.
const (
	// EveryRef means that the job runs for each ref that fits.
	EveryRef RefChoice = iota
	// DefaultBranch is one branch, whose name is not known.
	DefaultBranch
	// ChosenRef is whichever the person picks who starts the run.
	ChosenRef
	// UnknownRef is for an event whose subject is not documented.
	UnknownRef
)

// A Permit says whether a job may ask for a token.
type Permit struct {
	Granted sym.Tri
	// File is the workflow that holds Job.
	File *Meta
	// Job is the job that decides, which may be a caller. Block is the permissions that hold for it, and is absent if there are none.
	Job, Block *Node
	// Inherited is set when Block is that of the job's workflow. Replaces is a workflow's grant that the job's own block replaces, or nil.
	Inherited bool
	Replaces  Origin
	// Exceeded is where a called workflow asks for more than its caller has, or nil.
	Exceeded Origin
}

// A TerraformRun is a command that runs a root module.
type TerraformRun struct {
	At  Pos
	Env *Env
	// Stack is nil unless the root is in view. Backend is its own with what init is given, or nil.
	Stack   *Stack
	Backend *Client
	// Providers is empty for a command that configures none, or whose variables are not all in view.
	Providers []*Client
	Workspace Value
	// Program is Terraform or OpenTofu, and Versions are those that the job may install.
	Program   string
	Versions  version.Range
	VersionAt Origin
	// Writes is set when it changes the state, and Locks when it takes the lock.
	Writes, Locks bool
	// AfterLogin says whether the Azure CLI has signed in by then.
	AfterLogin sym.Tri
}

// AzureClients lists its backend and providers that sign in to Azure.
func (r *TerraformRun) AzureClients() []*Client {
	return slices.DeleteFunc(append([]*Client{r.Backend}, r.Providers...), func(c *Client) bool {
		return c == nil || c.Type != "azurerm" && c.Type != "azuread" && c.Type != "azapi"
	})
}

// HasOtherCredential reports whether an Azure client is given a key, a secret or a managed identity, which it takes before a job's token.
func (r *TerraformRun) HasOtherCredential(c *Client) bool {
	names := []string{"client_secret", "client_secret_file_path", "client_certificate", "client_certificate_path", "use_msi"}
	if c == r.Backend {
		names = append(names, "access_key", "sas_token")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		v := r.Env.Setting(c.Args, name, "ARM_"+strings.ToUpper(name))
		return v.Set == sym.Yes && v.Bool(sym.No) != sym.No
	})
}

// A Repository is the one on GitHub that holds some workflows. Each part that is not known is a symbol.
type Repository struct {
	Owner, Name, OwnerID, ID string
	// NamedBy says where the name comes from, and Source in words.
	NamedBy NameSource
	Source  string
	// Immutable says whether its subjects hold the ids.
	Immutable sym.Tri
	Issuer    string
	// IssuerStated is set when the settings give Issuer. IsCallers marks the one that calls a reusable workflow from out of view.
	IssuerStated, IsCallers bool
	// AsksToWrite is set when a workflow asks for a write permission that a permissive default would give it.
	AsksToWrite bool
	// Template is nil unless its subjects are customised in view.
	Template *SubjectTemplate
}

// A NameSource says how far a repository's name can be relied on.
type NameSource uint8

// The sources, weakest first.
const (
	NotNamed NameSource = iota
	// NamedByHint is a Git remote, which may be a fork's, or a condition in a workflow.
	NamedByHint
	// NamedByTerraform may have other capitals, since GitHub's API ignores them.
	NamedByTerraform
	NamedExactly
)

// A JobValue is a secret or variable of GitHub Actions that Terraform writes.
type JobValue struct {
	Meta
	Secret bool
	// Repository is absent for an organisation's, and Environment for all but an environment's.
	Owner, Repository, Environment, Name, Value Value
}

// A SubjectTemplate lists the claims that make up the subjects of a repository or, with no Repository, of an organisation.
type SubjectTemplate struct {
	Meta
	Owner, Repository Value
	UseDefault        sym.Tri
	Keys              []Value
}

// A PoolProvider lets an issuer's tokens into one of Google's workload identity pools.
type PoolProvider struct {
	Meta
	// Name is projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID.
	Name              string
	Issuer, Condition Value
	Audiences         []Value
	Mapping           *Node
	// Disabled is its own setting, or that of its pool.
	Disabled Value
}

// StatedGitHub is what the settings say of the repository. Each part may be absent.
type StatedGitHub struct {
	Repository, Immutable, DefaultBranch, Issuer Value
	Template                                     []Value
	// IDs holds a secret's or variable's NAME or ENVIRONMENT/NAME under Key, and as Text its value or an identity's address.
	IDs []*Node
}

// And lays more statements over these.
func (s StatedGitHub) And(more StatedGitHub) StatedGitHub {
	more.Repository = more.Repository.Else(s.Repository)
	more.Immutable = more.Immutable.Else(s.Immutable)
	more.DefaultBranch = more.DefaultBranch.Else(s.DefaultBranch)
	more.Issuer = more.Issuer.Else(s.Issuer)
	if more.Template == nil {
		more.Template = s.Template
	}
	more.IDs = append(more.IDs[:len(more.IDs):len(more.IDs)], s.IDs...)
	return more
}

package inventory

import (
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// A Cluster is a managed Kubernetes cluster.
type Cluster struct {
	Meta
	Cloud Cloud
	// Declared is false for a cluster that is only looked up: its settings are elsewhere.
	Declared bool
	Name     Value
	ID       string
	// Endpoints are what a provider block may name to reach it.
	Endpoints []string
	Version   version.Range
	Account   string // AWS account, Azure tenant or Google project
	// Environment is the Azure cloud as the provider names it; empty for the public one.
	Environment string

	// Folders are those that the settings say are deployed to it.
	Folders []StatedFolder

	Issuer Value // for GKE, the workload pool
	// FormerIssuer is set when a plan replaces the cluster.
	FormerIssuer string
	HasIssuer    Switch // AKS and GKE; EKS always has one
	Webhook      Switch // AKS
	// Managed is EKS Auto Mode or GKE Autopilot.
	Managed sym.Tri
}

// PublishesIssuer reports whether a cloud can verify its tokens.
func (c *Cluster) PublishesIssuer() sym.Tri { return c.HasIssuer.On.Or(sym.Of(c.Cloud == AWS)) }

// HasIssuerURL reports whether Issuer is something that another cloud can trust.
func (c *Cluster) HasIssuerURL() bool { return c.Cloud != GCP }

// A NodePool is a group of nodes.
type NodePool struct {
	Meta
	Cluster Value // the cluster's name or id
	Name    Value
	// MetadataMode is GKE's workload metadata mode.
	MetadataMode Value
	Labels       *Node
	Taints       []Taint
}

// A Taint keeps pods that do not tolerate it off a node.
type Taint struct{ Key, Value, Effect string }

// An Addon is an EKS add-on or an AKS extension.
type Addon struct {
	Meta
	Cluster   Value
	Name      Value
	Version   version.Range
	Namespace Value
	Role      Value // through IRSA
	Settings  *Node
}

// A FargateProfile sends the pods that it selects to Fargate.
type FargateProfile struct {
	Meta
	Cluster   Value
	Namespace Value
	Labels    *Node
}

// The kinds of Host.
const (
	ContainerGroup = "ContainerGroup"
	ContainerApp   = "ContainerApp"
	VirtualMachine = "VirtualMachine"
)

// A Host is an Azure container group or virtual machine.
type Host struct {
	Meta
	Cloud          Cloud
	Kind           string
	Name           Value
	SystemAssigned sym.Tri
	UserAssigned   []Value // resource ids
	IdentityAt     Origin
	Programs       []Program
	// PlatformUses name the identities with which the platform pulls its images and reads its secrets.
	PlatformUses []Var
	// VaultSecrets are the secrets that the platform reads from vaults.
	VaultSecrets []VaultSecret
	// PrincipalID is that of a container app's system-assigned identity. It is empty for other hosts.
	PrincipalID string
	// Written holds the source of its name, location and resource_group_name.
	Written map[string]string
}

// A VaultSecret is the URL of a secret, and the identity that reads it.
type VaultSecret struct{ Identity, URL Value }

// RegistryIdentity is the name of the PlatformUses that pull images.
const RegistryIdentity = "registry.identity"

// A Program is a container or a start-up script on a host.
type Program struct {
	Image   Value
	Command Value
	Env     *Node
	// Origin is a container's block, and nil for a script.
	Origin Origin
}

// An Identity is an Azure managed identity or application, an IAM role or a Google service account.
type Identity struct {
	Meta
	Cloud Cloud
	// Declared is false for an identity that is only looked up: its trusts may be elsewhere.
	Declared bool
	Name     Value
	// ID is what a workload names: the client id, role ARN or e-mail.
	ID Value
	// ResourceID is what trusts name as their parent.
	ResourceID string
	// ObjectID is an Azure principal id, an application's object id, or a Google account's unique id.
	ObjectID    string
	Application bool
	Account     string // Azure tenant, AWS account or Google project
	Trust       *Policy
	Disabled    Value
	// Boundary is the ARN of an IAM role's permissions boundary.
	Boundary Value
	// MaxSession is the longest session of an IAM role in seconds, where that is written.
	MaxSession Value
	// MoreGrants names the inputs of a module that give it permissions which are not read.
	MoreGrants string
	// Document is the text of a live role's trust policy.
	Document string
}

// A ServicePrincipal is an Entra application's presence in a tenant; roles go to it.
type ServicePrincipal struct {
	Meta
	ClientID, ObjectID string
	// Enabled is true when it is not set.
	Enabled Value
}

// A Credential is an Entra federated identity credential.
type Credential struct {
	Meta
	Name      Value // on a managed identity; empty on an application
	Parent    Value
	Issuer    Value
	Subject   Value
	Audiences []Value
	// Expression is that of a flexible credential, whose Subject is then a symbol.
	Expression Value
	// Group is the resource group that it is declared in, where that is written beside Parent.
	Group Value
	// Subscription is that of the azurerm provider which creates it. It is empty for any other maker.
	Subscription Value
	// LiveName is its name in Entra, if it was read there.
	LiveName string
}

// An OIDCProvider makes an issuer known to one AWS account.
type OIDCProvider struct {
	Meta
	Declared  bool
	Issuer    Value // without its scheme
	ARN       string
	Account   string
	Audiences []Value
}

// A LoginProvider lets outside users sign in to an EKS API server. It has no part in IRSA.
type LoginProvider struct {
	Meta
	Cluster Value
	Issuer  Value
}

// An Association binds a ServiceAccount to a role through EKS Pod Identity.
type Association struct {
	Meta
	Cluster, Namespace, Account, Role Value
	NoSessionTags                     sym.Tri
	// Target is a second role, which EKS assumes from the first and gives the pod in its place. It is empty when there is none.
	Target Value
	// ExternalID is what EKS presents to Target, if that is known.
	ExternalID string
	// Narrowed is set when a session policy may take from what the role allows.
	Narrowed bool
	// Addon is set when an add-on brings the ServiceAccount with it.
	Addon *Addon
}

// A Grant gives a principal a role on a scope: an Azure role assignment or
// vault access policy, an IAM policy attachment, or a Google IAM binding.
type Grant struct {
	Meta
	Cloud     Cloud
	Principal Value
	Role      Value
	Scope     Value
	// Permissions are those of a vault access policy, as "secrets/get". Nil for a role.
	Permissions []Value
	Policy      *Policy // an inline IAM policy
	Conditional bool
	// Group is set when the grant is only the principal's membership of this Entra group. Role and Scope are then unknown.
	Group Value
	// OnResource marks the policy of an AWS resource, whose ARN is Scope. Principal then holds its whole text.
	OnResource bool
	// Authoritative marks a Google binding that owns its role on its scope, or an IAM attachment that owns its policy.
	Authoritative bool
}

// A PermissionPolicy is a managed IAM policy.
type PermissionPolicy struct {
	Meta
	ARN    string
	Policy *Policy
}

// ResourceKind is a kind of resource that a known program needs.
type ResourceKind string

// The kinds of resource.
const (
	AppConfiguration ResourceKind = "App Configuration store"
	KeyVault         ResourceKind = "key vault"
	StorageAccount   ResourceKind = "storage account"
	KMSKey           ResourceKind = "KMS key"
	Bucket           ResourceKind = "S3 bucket"
	HostedZone       ResourceKind = "Route 53 zone"
)

// A Resource is something that a workload signs in to use.
type Resource struct {
	Meta
	Kind     ResourceKind
	Declared bool
	Name     Value
	ID       string
	RBAC     Switch // of a key vault
	// Account is the AWS account or Google project that owns it.
	Account string
}

// An Entry is a key of an App Configuration store, or a secret of a vault. Its value is never read.
type Entry struct {
	Meta
	// Parent is the resource id of its store or vault, and Kind that resource's.
	Parent      Value
	Kind        ResourceKind
	Name, Label Value
	// Reference is the URL of a secret, for a key that is a Key Vault reference.
	Reference Value
}

// KEDAAddon is the Name of the Addon that stands for the KEDA that AKS manages.
const KEDAAddon = "keda"

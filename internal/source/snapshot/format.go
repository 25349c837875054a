// Package snapshot writes the identity facts of an inventory as JSON that is safe to commit, and reads them into another.
//
// The types in this file are the format, which later releases must keep reading. Each field is copied to and from
// the field of the same Go name in package inventory, so to store one more, add it here, with omitzero.
// Its text is then redacted as a report's is; trim.go is for what needs more than that.
//
// A tag `store:"own"` marks a field that the inventory does not have. `store:"placed"` keeps the place of a value,
// which otherwise is that of what holds it, and `store:"unplaced"` keeps no place below a field.
package snapshot

// Version is that of the format.
const Version = 1

const madeBy = "idpath"

// A File is one snapshot.
type File struct {
	Snapshot int    `json:"snapshot" store:"own"`
	MadeBy   string `json:"madeBy" store:"own"`
	Source   string `json:"source" store:"own"`
	// Repository is OWNER/NAME of the source's Git remote, if it has one.
	Repository string             `json:"repository,omitzero" store:"own"`
	Units      map[unitID]unit    `json:"units,omitempty" store:"own"`
	Unknowns   map[string]unknown `json:"unknowns,omitempty" store:"own"`

	Clusters      []cluster          `json:"clusters,omitempty"`
	NodePools     []nodePool         `json:"nodePools,omitempty"`
	Addons        []addon            `json:"addons,omitempty"`
	Fargate       []fargateProfile   `json:"fargateProfiles,omitempty"`
	Providers     []oidcProvider     `json:"oidcProviders,omitempty"`
	PoolProviders []poolProvider     `json:"poolProviders,omitempty"`
	Logins        []loginProvider    `json:"loginProviders,omitempty"`
	Identities    []identity         `json:"identities,omitempty"`
	Principals    []servicePrincipal `json:"servicePrincipals,omitempty"`
	Credentials   []credential       `json:"credentials,omitempty"`
	Associations  []association      `json:"associations,omitempty"`
	Grants        []grant            `json:"grants,omitempty"`
	Policies      []permissionPolicy `json:"policies,omitempty"`
	Roles         []roleDefinition   `json:"roles,omitempty"`
	DenyRules     []denyRule         `json:"denyRules,omitempty"`
	Guards        []guard            `json:"guards,omitempty"`
	Resources     []resource         `json:"resources,omitempty"`
	Entries       []entry            `json:"entries,omitempty"`
	Releases      []release          `json:"releases,omitempty"`
	Objects       []object           `json:"objects,omitempty"`
	Requests      []request          `json:"requests,omitempty"`
	Disabled      []disabled         `json:"switchedOff,omitempty"`
	Gaps          []gap              `json:"gaps,omitempty"`
}

type (
	// unitID and releaseID refer to others in the file.
	unitID    string
	releaseID string
	// A place is FILE:LINE in the source, or a live object.
	place string
	// A tri is "yes", "maybe", or left out for no.
	tri string
	// versions is "any", or MIN-MAX.
	versions string
)

type unit struct {
	Dir         string   `json:"dir" store:"own"`
	Parent      unitID   `json:"parent,omitzero" store:"own"`
	Environment string   `json:"environment,omitzero" store:"own"`
	Scripted    bool     `json:"scripted,omitzero"`
	Assumptions []string `json:"assumptions,omitempty"`
}

// An unknown is a sym.Symbol. Its key is not stored, since that may be made from a secret.
type unknown struct {
	Label      string `json:"label"`
	Needs      string `json:"needs,omitzero"`
	NeedsFiles bool   `json:"needsFiles,omitzero"`
	Kind       string `json:"kind,omitzero"`
	Shape      string `json:"shape,omitzero"`
	Text       bool   `json:"text,omitzero"`
	Filled     bool   `json:"filled,omitzero"`
	Many       bool   `json:"many,omitzero"`
	Group      string `json:"group,omitzero"`
	Alias      string `json:"alias,omitzero"`
	Default    string `json:"default,omitzero"`
}

// Meta is what everything has. It is exported so that reflection can set it where it is embedded.
type Meta struct {
	Address    string      `json:"address,omitzero"`
	Origin     place       `json:"at,omitzero"`
	Unit       unitID      `json:"unit"`
	When       []string    `json:"when,omitempty"`
	Gates      []string    `json:"gates,omitempty"`
	Doubt      *doubt      `json:"doubt,omitzero"`
	Changes    changes     `json:"changes,omitzero"`
	Operator   string      `json:"operator,omitzero"`
	PastErrors []pastError `json:"errors,omitempty"`
}

type pastError struct {
	Rule    string `json:"rule"`
	Subject string `json:"subject"`
}

type changes struct {
	Account string `json:"account,omitzero"`
	Pod     string `json:"pod,omitzero"`
	Trust   string `json:"trust,omitzero"`
}

type doubt struct {
	Reason string `json:"reason"`
	Flag   string `json:"flag,omitzero"`
	Fields string `json:"fields,omitzero"`
	Values string `json:"values,omitzero"`
}

type toggle struct {
	On        tri    `json:"on,omitzero"`
	Setting   string `json:"setting,omitzero"`
	Value     *value `json:"value,omitzero" store:"placed"`
	ByDefault bool   `json:"byDefault,omitzero"`
}

type cluster struct {
	Meta
	Cloud        string   `json:"cloud"`
	Declared     bool     `json:"declared,omitzero"`
	Name         *value   `json:"name,omitzero"`
	ID           string   `json:"id,omitzero"`
	Endpoints    []string `json:"endpoints,omitempty"`
	Version      versions `json:"version,omitzero"`
	Account      string   `json:"account,omitzero"`
	Environment  string   `json:"azureCloud,omitzero"`
	Issuer       *value   `json:"issuer,omitzero" store:"placed"`
	FormerIssuer string   `json:"formerIssuer,omitzero"`
	HasIssuer    toggle   `json:"hasIssuer,omitzero"`
	Webhook      toggle   `json:"webhook,omitzero"`
	Managed      tri      `json:"managed,omitzero"`
}

type nodePool struct {
	Meta
	Cluster      *value  `json:"cluster,omitzero"`
	Name         *value  `json:"name,omitzero"`
	MetadataMode *value  `json:"metadataMode,omitzero" store:"placed"`
	Labels       tree    `json:"labels,omitzero"`
	Taints       []taint `json:"taints,omitempty"`
}

type taint struct {
	Key    string `json:"key,omitzero"`
	Value  string `json:"value,omitzero"`
	Effect string `json:"effect,omitzero"`
}

type addon struct {
	Meta
	Cluster   *value   `json:"cluster,omitzero"`
	Name      *value   `json:"name,omitzero"`
	Version   versions `json:"version,omitzero"`
	Namespace *value   `json:"namespace,omitzero"`
	Role      *value   `json:"role,omitzero" store:"placed"`
	Settings  tree     `json:"settings,omitzero"`
}

type fargateProfile struct {
	Meta
	Cluster   *value `json:"cluster,omitzero"`
	Namespace *value `json:"namespace,omitzero"`
	Labels    tree   `json:"labels,omitzero"`
}

type oidcProvider struct {
	Meta
	Declared  bool     `json:"declared,omitzero"`
	Issuer    *value   `json:"issuer,omitzero" store:"placed"`
	ARN       string   `json:"arn,omitzero"`
	Account   string   `json:"account,omitzero"`
	Audiences []*value `json:"audiences,omitzero" store:"placed"`
}

type poolProvider struct {
	Meta
	Name      string   `json:"name"`
	Issuer    *value   `json:"issuer,omitzero" store:"placed"`
	Condition *value   `json:"condition,omitzero" store:"placed"`
	Audiences []*value `json:"audiences,omitzero" store:"placed"`
	Mapping   tree     `json:"mapping,omitzero"`
	Disabled  *value   `json:"disabled,omitzero" store:"placed"`
}

type loginProvider struct {
	Meta
	Cluster *value `json:"cluster,omitzero"`
	Issuer  *value `json:"issuer,omitzero"`
}

type identity struct {
	Meta
	Cloud       string  `json:"cloud"`
	Declared    bool    `json:"declared,omitzero"`
	Name        *value  `json:"name,omitzero" store:"placed"`
	ID          *value  `json:"id,omitzero"`
	ResourceID  string  `json:"resourceId,omitzero"`
	ObjectID    string  `json:"objectId,omitzero"`
	Application bool    `json:"application,omitzero"`
	Account     string  `json:"account,omitzero"`
	Trust       *policy `json:"trust,omitzero"`
	Disabled    *value  `json:"disabled,omitzero" store:"placed"`
	Boundary    *value  `json:"boundary,omitzero"`
	MaxSession  *value  `json:"maxSession,omitzero"`
	MoreGrants  string  `json:"moreGrants,omitzero"`
}

type servicePrincipal struct {
	Meta
	ClientID string `json:"clientId,omitzero"`
	ObjectID string `json:"objectId,omitzero"`
	Enabled  *value `json:"enabled,omitzero" store:"placed"`
}

type credential struct {
	Meta
	Name       *value   `json:"name,omitzero"`
	Parent     *value   `json:"parent,omitzero"`
	Issuer     *value   `json:"issuer,omitzero" store:"placed"`
	Subject    *value   `json:"subject,omitzero" store:"placed"`
	Audiences  []*value `json:"audiences,omitzero" store:"placed"`
	Group      *value   `json:"resourceGroup,omitzero"`
	Expression *value   `json:"expression,omitzero" store:"placed"`
}

type association struct {
	Meta
	Cluster       *value `json:"cluster,omitzero"`
	Namespace     *value `json:"namespace,omitzero" store:"placed"`
	Account       *value `json:"serviceAccount,omitzero" store:"placed"`
	Role          *value `json:"role,omitzero" store:"placed"`
	NoSessionTags tri    `json:"noSessionTags,omitzero"`
	Target        *value `json:"target,omitzero" store:"placed"`
	ExternalID    string `json:"externalId,omitzero"`
	Narrowed      bool   `json:"narrowed,omitzero"`
	Addon         *addon `json:"addon,omitzero"`
}

type grant struct {
	Meta
	Cloud         string   `json:"cloud"`
	Principal     *value   `json:"principal,omitzero" store:"placed"`
	Role          *value   `json:"role,omitzero"`
	Scope         *value   `json:"scope,omitzero"`
	Permissions   []*value `json:"permissions,omitzero"`
	Policy        *policy  `json:"policy,omitzero" store:"unplaced"`
	Conditional   bool     `json:"conditional,omitzero"`
	Group         *value   `json:"group,omitzero"`
	OnResource    bool     `json:"onResource,omitzero"`
	Authoritative bool     `json:"authoritative,omitzero"`
}

type roleDefinition struct {
	Meta
	Cloud  string      `json:"cloud"`
	Names  []string    `json:"names,omitzero"`
	Blocks []roleBlock `json:"blocks,omitempty" store:"unplaced"`
}

type roleBlock struct {
	Actions        []*value `json:"actions,omitzero"`
	NotActions     []*value `json:"notActions,omitzero"`
	DataActions    []*value `json:"dataActions,omitzero"`
	NotDataActions []*value `json:"notDataActions,omitzero"`
	Conditional    bool     `json:"conditional,omitzero"`
}

type denyRule struct {
	Meta
	Parent            *value   `json:"parent,omitzero"`
	Principals        []*value `json:"principals,omitzero"`
	ExceptPrincipals  []*value `json:"exceptPrincipals,omitzero"`
	Permissions       []*value `json:"permissions,omitzero"`
	ExceptPermissions []*value `json:"exceptPermissions,omitzero"`
	Conditional       bool     `json:"conditional,omitzero"`
}

type permissionPolicy struct {
	Meta
	ARN    string `json:"arn,omitzero"`
	Policy policy `json:"policy" store:"unplaced"`
}

type policy struct {
	Origin     place       `json:"at,omitzero"`
	Statements []statement `json:"statements,omitempty"`
	Open       string      `json:"open,omitzero"`
	Dropped    []duplicate `json:"duplicateKeys,omitempty"`
}

type duplicate struct {
	Key   string `json:"key"`
	First place  `json:"first,omitzero"`
	Last  place  `json:"last,omitzero"`
	Sure  bool   `json:"sure,omitzero"`
}

type statement struct {
	Origin       place       `json:"at,omitzero"`
	Effect       *value      `json:"effect,omitzero"`
	Principals   []principal `json:"principals,omitzero"`
	Actions      []*value    `json:"actions,omitzero"`
	NotActions   []*value    `json:"notActions,omitzero"`
	Resources    []*value    `json:"resources,omitzero"`
	NotResources []*value    `json:"notResources,omitzero"`
	Conditions   []condition `json:"conditions,omitzero"`
	Open         string      `json:"open,omitzero"`
}

type principal struct {
	Type string `json:"type"`
	ID   *value `json:"id,omitzero" store:"placed"`
}

type condition struct {
	Operator *value   `json:"operator,omitzero"`
	Key      *value   `json:"key,omitzero" store:"placed"`
	Values   []*value `json:"values,omitzero" store:"placed"`
}

type guard struct {
	Meta
	Kind        string `json:"kind"`
	On          string `json:"on,omitzero"`
	Key         string `json:"key,omitzero"`
	Conditional bool   `json:"conditional,omitzero"`
}

type resource struct {
	Meta
	Kind     string `json:"kind"`
	Declared bool   `json:"declared,omitzero"`
	Name     *value `json:"name,omitzero"`
	ID       string `json:"id,omitzero"`
	RBAC     toggle `json:"rbac,omitzero"`
	Account  string `json:"account,omitzero"`
}

type entry struct {
	Meta
	Parent    *value `json:"parent,omitzero"`
	Kind      string `json:"kind"`
	Name      *value `json:"name,omitzero"`
	Label     *value `json:"label,omitzero"`
	Reference *value `json:"reference,omitzero"`
}

type placement struct {
	Provider string `json:"provider,omitzero"`
	Server   string `json:"server,omitzero"`
	Cluster  string `json:"cluster,omitzero"`
}

type release struct {
	ID releaseID `json:"id" store:"own"`
	Meta
	Name      *value    `json:"name,omitzero"`
	Namespace *value    `json:"namespace,omitzero"`
	Chart     string    `json:"chart,omitzero"`
	Version   versions  `json:"version,omitzero"`
	Values    tree      `json:"values,omitzero"`
	Rendered  bool      `json:"rendered,omitzero"`
	Modelled  bool      `json:"modelled,omitzero"`
	Placement placement `json:"placement,omitzero"`
}

type object struct {
	Group     string `json:"group,omitzero"`
	Kind      string `json:"kind"`
	Namespace *value `json:"namespace,omitzero" store:"placed"`
	Name      *value `json:"name,omitzero" store:"placed"`
	Meta
	Root        tree      `json:"fields,omitzero"`
	Pod         tree      `json:"pod,omitzero"`
	Placement   placement `json:"placement,omitzero"`
	Release     releaseID `json:"release,omitzero"`
	Modelled    bool      `json:"modelled,omitzero"`
	Setting     string    `json:"setting,omitzero"`
	ClientDoubt *doubt    `json:"clientDoubt,omitzero"`
	Patch       bool      `json:"patch,omitzero"`
	Only        []unitID  `json:"only,omitzero"`
	Admitted    bool      `json:"admitted,omitzero"`
}

type request struct {
	Kind      string `json:"kind"`
	Namespace *value `json:"namespace,omitzero"`
	Name      *value `json:"name,omitzero"`
	Meta
	Placement        placement `json:"placement,omitzero"`
	Cloud            string    `json:"cloud,omitzero"`
	AccountNamespace *value    `json:"accountNamespace,omitzero" store:"placed"`
	Account          *value    `json:"serviceAccount,omitzero" store:"placed"`
	Identity         *value    `json:"identity,omitzero" store:"placed"`
	Tenant           *value    `json:"tenant,omitzero" store:"placed"`
	Program          string    `json:"program,omitzero"`
	Requested        string    `json:"tokenAskedBy,omitzero"`
	Whose            string    `json:"whoseToken,omitzero"`
	Guessed          string    `json:"guess,omitzero"`
	Undecided        string    `json:"undecided,omitzero"`
	Controller       bool      `json:"controllerUnseen,omitzero"`
	Associable       bool      `json:"associable,omitzero"`
	Optional         bool      `json:"optional,omitzero"`
	Quiet            bool      `json:"quiet,omitzero"`
	Modelled         bool      `json:"modelled,omitzero"`
	Implied          *object   `json:"impliedAccount,omitzero"`
	Pod              tree      `json:"pod,omitzero"`
	Needs            []need    `json:"needs,omitempty"`
}

type need struct {
	Action   string `json:"action"`
	Resource *value `json:"resource,omitzero" store:"placed"`
	As       *value `json:"as,omitzero"`
	Unnamed  string `json:"unnamed,omitzero"`
	Part     string `json:"part,omitzero"`
}

type disabled struct {
	Meta
	Type     string   `json:"type"`
	Switches []toggle `json:"switches,omitempty"`
	Refers   []string `json:"refers,omitempty"`
}

type gap struct {
	What   string   `json:"what"`
	Reason string   `json:"reason"`
	Origin place    `json:"at,omitzero"`
	Unit   unitID   `json:"unit,omitzero"`
	Hides  []string `json:"hides"`
	// Inputs is left out when it may refer to anything.
	Inputs []string `json:"refersOnlyTo,omitzero"`
}

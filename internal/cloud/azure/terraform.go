package azure

import (
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// How Terraform's and OpenTofu's azurerm backends, and the azurerm, azuread and
// azapi providers, choose a way to sign in. Each does so separately, and an
// argument beats its variable. Sources: internal/backend/remote-state/azure in
// hashicorp/terraform and opentofu/opentofu, and internal/provider in each provider.

// The programs that sign in. The first two are backends.
const (
	Terraform = "Terraform"
	OpenTofu  = "OpenTofu"
	AzureRM   = "azurerm"
	AzureAD   = "azuread"
	AzAPI     = "azapi"
)

// A Release is one version of one of those programs.
type Release version.Release

// IsBackend reports whether the release is a backend.
func (r Release) IsBackend() bool { return r.Program == Terraform || r.Program == OpenTofu }

func (r Release) String() string { return version.Release(r).String() }

func (r Release) from(major, minor, patch int) bool {
	return r.Version >= version.Of(major, minor, patch)
}

// abilities is what one release can use.
type abilities struct {
	// tokenFile is oidc_token_file_path, and the aks fields are what use_aks_workload_identity supplies.
	tokenFile, aksToken, aksTenant, aksClient bool
	// strict fails on two client ids that differ, and on a bad token path even when another method would work.
	strict bool
	// needs is the first release that can read a token file, and needsAKS the first for which the flag is enough.
	needs, needsAKS string
}

func (r Release) abilities() abilities {
	var a abilities
	switch r.Program {
	case Terraform, OpenTofu:
		a = abilities{tokenFile: r.from(1, 3, 4), aksToken: r.from(1, 11, 0), needs: "1.3.4", needsAKS: "1.11"}
		a.strict = a.aksToken && r.Program == Terraform
	case AzureRM:
		// 3.44.0 to 3.46.0 accept the setting and never read the file.
		a = abilities{
			tokenFile: r.from(3, 47, 0) || r.from(3, 25, 0) && !r.from(3, 44, 0),
			aksToken:  r.from(3, 85, 0),
			strict:    true,
			needs:     "3.47.0",
			needsAKS:  "3.85.0",
		}
	case AzureAD:
		// Its AKS flag turns OIDC on and supplies the tenant, nothing more.
		return abilities{tokenFile: r.from(2, 29, 0), aksTenant: r.from(2, 48, 0), needs: "2.29.0"}
	case AzAPI:
		a = abilities{tokenFile: r.from(1, 3, 0), aksToken: r.from(1, 14, 0), needs: "1.3.0", needsAKS: "2.0"}
		a.aksTenant = r.from(2, 0, 0)
		a.aksClient = r.from(2, 0, 0)
		return a
	}
	a.aksTenant = a.aksToken
	a.aksClient = a.aksToken
	return a
}

// Method is a way to sign in.
type Method uint8

// The methods. A client with none falls back to the Azure CLI, which is not signed in inside a pod.
const (
	Undecided Method = iota
	StorageKey
	Secret
	Federated
	ManagedIdentity
	None
)

// Obstacle is why a client that is meant to use the token does not.
type Obstacle uint8

// The obstacles.
const (
	NoObstacle Obstacle = iota
	NoFlag
	TooOld
	AKSFlagUnsupported
	SettingMissing
	ClientIDConflict
)

// A Plan is what one client will do.
type Plan struct {
	Release
	Method   Method
	Obstacle Obstacle
	// Cause is the setting that chose the method, or that is missing.
	Cause               inventory.Var
	TokenFile, ClientID inventory.Var
	// Upgrade is the release that removes a TooOld or AKSFlagUnsupported obstacle, if one does.
	Upgrade string
	// Lenient is set when a wrong TokenFile is not fatal, because the AKS flag is tried next.
	Lenient bool
}

// Plan works out how a release signs in with these arguments and this environment.
func (r Release) Plan(t *sym.Table, args *inventory.Node, env *inventory.Env) Plan {
	get := func(argument, variable string) inventory.Var { return env.Setting(args, argument, variable) }
	can, p := r.abilities(), Plan{Release: r, ClientID: get("client_id", "ARM_CLIENT_ID")}
	is := func(method Method, obstacle Obstacle, cause inventory.Var) Plan {
		p.Method = method
		p.Obstacle = obstacle
		p.Cause = cause
		return p
	}
	oidc := get("use_oidc", "ARM_USE_OIDC")
	aks := get("use_aks_workload_identity", "ARM_USE_AKS_WORKLOAD_IDENTITY")
	msi := get("use_msi", "ARM_USE_MSI")
	useOIDC := oidc.Bool(sym.No)
	useAKS := aks.Bool(sym.No)
	useMSI := msi.Bool(sym.Of(r.Program == AzAPI && !r.from(2, 0, 0)))

	for _, key := range []inventory.Var{get("access_key", "ARM_ACCESS_KEY"), get("sas_token", "ARM_SAS_TOKEN")} {
		if r.IsBackend() && key.Filled(t) == sym.Yes {
			return is(StorageKey, NoObstacle, key)
		}
	}
	for _, secret := range []inventory.Var{get("client_certificate_path", "ARM_CLIENT_CERTIFICATE_PATH"), get("client_certificate", "ARM_CLIENT_CERTIFICATE"), get("client_secret", "ARM_CLIENT_SECRET")} {
		// azapi alone tries OIDC first.
		if secret.Filled(t) == sym.Yes && (r.Program != AzAPI || useOIDC.Or(useAKS) == sym.No) {
			return is(Secret, NoObstacle, secret)
		}
	}

	aksCounts := sym.Of(can.aksToken || can.aksTenant).And(useAKS)
	p.TokenFile = get("oidc_token_file_path", "ARM_OIDC_TOKEN_FILE_PATH")
	tenant, ownID := get("tenant_id", "ARM_TENANT_ID"), p.ClientID
	fallBack := func(v *inventory.Var, allowed bool, variable string) {
		if allowed && v.Filled(t) != sym.Yes {
			*v = env.Get(variable)
		}
	}
	if r.Program == OpenTofu && can.aksToken {
		// Its order is OIDC, managed identity, then AKS, which reads only the injected variables.
		fallBack(&p.TokenFile, r.from(1, 12, 0), EnvTokenFile)
		complete := useOIDC.And(p.TokenFile.Filled(t)).And(p.ClientID.Filled(t)).And(tenant.Filled(t))
		p.Lenient = useAKS == sym.Yes
		if complete != sym.Yes && useAKS == sym.Yes {
			if useMSI == sym.Yes {
				return is(ManagedIdentity, NoObstacle, msi)
			}
			p.TokenFile = env.Get(EnvTokenFile)
			p.ClientID = env.Get(EnvClientID)
			tenant = env.Get(EnvTenantID)
		}
	} else {
		on := useAKS == sym.Yes
		fallBack(&p.TokenFile, on && can.aksToken || r.Program == AzAPI && r.from(2, 6, 0) && !r.from(2, 12, 0), EnvTokenFile)
		fallBack(&p.ClientID, on && can.aksClient || r.Program == AzAPI && r.from(2, 6, 0), EnvClientID)
		fallBack(&tenant, on && can.aksTenant, EnvTenantID)
		if injected := env.Get(EnvClientID); on && can.aksClient && can.strict && ownID.Text != "" && injected.Text != "" && t.Equal(ownID.Text, injected.Text) == sym.No {
			return is(None, ClientIDConflict, ownID)
		}
	}

	flag, wanted := oidc, useOIDC.Or(aksCounts)
	if useOIDC != sym.Yes && useAKS == sym.Yes {
		flag = aks
	}
	obstacle, cause := NoFlag, oidc
	switch {
	case get("oidc_token", "ARM_OIDC_TOKEN").Filled(t) == sym.Yes, get("oidc_request_url", "ARM_OIDC_REQUEST_URL").Filled(t) == sym.Yes,
		get("client_id_file_path", "ARM_CLIENT_ID_FILE_PATH").Filled(t) == sym.Yes, wanted == sym.Maybe:
		return is(Undecided, NoObstacle, flag)
	case wanted == sym.Yes:
		obstacle = NoObstacle
		for _, needed := range []inventory.Var{tenant, p.ClientID, p.TokenFile} {
			if needed.Filled(t) == sym.No {
				obstacle = SettingMissing
				cause = needed
			} else if needed.Set == sym.Maybe && obstacle == NoObstacle {
				return is(Undecided, NoObstacle, needed)
			}
		}
		if !can.tokenFile {
			obstacle = TooOld
			cause = flag
			p.Upgrade = can.needs
		}
	}
	if obstacle != NoObstacle && obstacle != TooOld && useAKS == sym.Yes && !can.aksClient {
		obstacle = AKSFlagUnsupported
		cause = aks
		p.Upgrade = can.needsAKS
	}
	// A method that lacks an input is skipped in silence.
	switch {
	case obstacle == NoObstacle:
		return is(Federated, NoObstacle, flag)
	case useMSI == sym.Maybe:
		return is(Undecided, NoObstacle, msi)
	case useMSI == sym.Yes && (obstacle == NoFlag || msi.Set == sym.Yes):
		return is(ManagedIdentity, NoObstacle, msi)
	}
	return is(None, obstacle, cause)
}

// NeedsSubscription reports whether the client fails without a subscription id, which nothing injects.
func (r Release) NeedsSubscription(args *inventory.Node, env *inventory.Env) bool {
	if r.IsBackend() {
		return env.Setting(args, "use_azuread_auth", "ARM_USE_AZUREAD").Bool(sym.No) == sym.No
	}
	return r.Program == AzureRM && r.from(4, 0, 0)
}

// old reports whether the release is a backend built on go-azure-helpers, whose errors differ.
func (r Release) old() bool { return r.IsBackend() && !r.from(1, 11, 0) }

// ErrNoMethod is what the client prints when no method applies.
func (r Release) ErrNoMethod() string {
	switch {
	case r.old():
		return "Error building ARM Config: please ensure you have installed Azure CLI version 2.0.79 or newer"
	case r.Program == OpenTofu:
		return "No valid azure auth methods found"
	case r.Program == AzureAD:
		return "unable to build authorizer: could not configure AzureCli Authorizer"
	}
	return "unable to build authorizer for Resource Manager API: could not configure AzureCli Authorizer"
}

// ErrNoFile is what it prints when the token file is not there.
func (r Release) ErrNoFile(file string) string {
	cause := "open " + file + ": no such file or directory"
	switch {
	case r.old():
		return `reading token file: reading OIDC Token "` + file + `": ` + cause
	case r.Program == OpenTofu:
		return "The token is misconfigured: error reading token file: " + cause
	}
	return `reading OIDC Token from file "` + file + `": ` + cause
}

// ErrManagedIdentity is what it prints when the metadata endpoint refuses it.
func (r Release) ErrManagedIdentity() string {
	switch {
	case r.old():
		return "azure.BearerAuthorizer#WithAuthorization: Failed to refresh the Token for request to <url>: adal: Refresh request failed"
	case r.Program == OpenTofu || r.Program == AzAPI:
		return ErrManagedIdentity
	}
	return ErrManagedAuthorizer
}

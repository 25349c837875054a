package catalog

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/crosscloud"
	"github.com/idpath/idpath/internal/check/gcpcheck"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/program"
)

// The mechanisms that share rules.
var (
	// withWebhook get their token from one.
	withWebhook = []*check.Mechanism{azurecheck.WorkloadIdentity, awscheck.IRSA, awscheck.PodIdentity}
	// withAccount sign in as a ServiceAccount.
	withAccount = append(slices.Clone(withWebhook), gcpcheck.Impersonation, gcpcheck.Direct)
	// withLiveIdentity ask for an identity that a live check looks up.
	withLiveIdentity = append(slices.Clone(withWebhook), azurecheck.AADPodIdentity, gcpcheck.Impersonation)
	// withNeeds have grants that are judged.
	withNeeds = append(slices.Clone(withWebhook), azurecheck.AADPodIdentity, azurecheck.ManagedIdentity, gcpcheck.Impersonation, gcpcheck.Direct)
	// withDefaultChain are found by Terraform's clients with no setting.
	withDefaultChain = []*check.Mechanism{awscheck.IRSA, awscheck.PodIdentity, gcpcheck.Impersonation, gcpcheck.Direct}
)

// rules are in their order of precedence. Within a link the first fault that is found is the cause, and only risks are looked for after it.
var rules = slices.Concat(accountRules, injectionRules, clientRules, issuerRules, trustRules, permissionRules, jobRules, audits, program.Rules(), otherRules, logRules)

var accountRules = []*check.Rule{
	kube.AnnotationMisspelt.For(withAccount...),
	kube.AnnotationMisplaced.For(withAccount...),
	kube.ValueNotRead.For(withAccount...),
	kube.AccountInOtherNamespace.For(withAccount...),
	kube.AccountNameDiffers.For(withAccount...),
	awscheck.AssociationOnOtherCluster,
	kube.PodUsesDefaultAccount.For(withAccount...),
	awscheck.RoleNotCreated,
	kube.AnnotationRequired.For(withAccount...),
	kube.AnnotationForOtherCloud.For(azurecheck.WorkloadIdentity, awscheck.IRSA, gcpcheck.Impersonation),
	kube.IDInQuotes.For(withAccount...),
	azurecheck.WrongID,
	awscheck.WrongID,
	gcpcheck.WrongID,
	gcpcheck.AccountDisabled,
	awscheck.NameDiffers,
	gcpcheck.NameDiffers,
	kube.LookupNameDiffers.For(azurecheck.WorkloadIdentity, gcpcheck.Impersonation),
	kube.IdentityOfOtherEnvironment.For(azurecheck.WorkloadIdentity, awscheck.IRSA),
	azurecheck.TenantWrong,
	azurecheck.NoServicePrincipal,
	azurecheck.ServicePrincipalDisabled,
	azurecheck.AADBindingUnmatched,
	azurecheck.HostIdentityNotAttached,
	kube.AccountNotInCluster.For(withAccount...),
	crosscloud.IdentityNotFound.For(withLiveIdentity...),
	kube.AccountMissing.For(withAccount...),
	awscheck.NodeFallback,
	kube.IdentityNotNamed.For(withAccount...),
	kube.IdentityPlaceholder.For(withAccount...),
	kube.RoleBindingMissing.For(withAccount...),
	awscheck.AssociationShadowsAnnotation,
	gcpcheck.AnnotationShadowsGrants,
	azurecheck.AADPodIdentityRetired,
	kube.LiveDiffers.For(withAccount...),
}

var injectionRules = []*check.Rule{
	azurecheck.LabelValue,
	azurecheck.LabelMissing,
	kube.WebhookAbsent.For(withWebhook...),
	kube.WebhookSkipsNamespace.For(withWebhook...),
	kube.WebhookNotReady.For(withWebhook...),
	azurecheck.WebhookOff,
	azurecheck.PodDenied,
	awscheck.WebhookSkipped,
	kube.ContainerSkipped.For(withWebhook...),
	azurecheck.VariableEmpty,
	awscheck.HalfOfPairSet,
	awscheck.PodIdentityUnsupported,
	awscheck.PodIdentityAgentMissing,
	gcpcheck.HostNetwork,
	gcpcheck.MetadataServerOff,
	kube.PodNeedsRestart.For(withWebhook...),
	kube.ContainerNotInjected.For(withWebhook...),
}

var clientRules = []*check.Rule{
	azurecheck.StaticCredentials,
	awscheck.StaticCredentials,
	gcpcheck.StaticCredentials,
	azurecheck.ClientSkipsToken,
	kube.ReferenceNotExpanded.For(withWebhook...),
	azurecheck.TerraformUsesManagedIdentity,
	azurecheck.TerraformTooOld,
	azurecheck.TerraformNotConfigured,
	azurecheck.TerraformClientIDConflict,
	azurecheck.TokenPathWrong,
	awscheck.TokenPathWrong,
	kube.VariableOverridesIdentity.For(withWebhook...),
	awscheck.ClientTooOld,
	program.CredentialsArgument.For(withDefaultChain...),
	azurecheck.HostIdentityAmbiguous,
	azurecheck.RoverSystemAssigned,
	azurecheck.TokenPathHardCoded,
}

var issuerRules = []*check.Rule{
	azurecheck.IssuerOff,
	gcpcheck.PoolMissing,
	awscheck.LoginProviderMistaken,
	awscheck.ProviderOfOtherCluster,
	awscheck.ProviderInOtherAccount,
	awscheck.ProviderMissing,
	awscheck.ProviderAudience,
	azurecheck.IssuerNotPublic,
}

var trustRules = []*check.Rule{
	azurecheck.CredentialMissing,
	azurecheck.IssuerMismatch,
	azurecheck.SubjectMismatch,
	azurecheck.AudienceMismatch,
	awscheck.TrustDenies,
	awscheck.TrustPrincipal,
	awscheck.TrustAction,
	awscheck.ConditionKey,
	awscheck.WildcardUnderEquals,
	awscheck.TrustSubject,
	awscheck.TrustCondition,
	awscheck.AssociationCrossAccount,
	awscheck.TargetNotAssumable,
	gcpcheck.BindingOnEmail,
	gcpcheck.BindingMissing,
	crosscloud.IssuerReplaced,
	azurecheck.CredentialLimit,
	azurecheck.CredentialName,
	awscheck.DuplicateKey,
	awscheck.TrustNoSubject,
	awscheck.TrustAcrossNamespaces,
	gcpcheck.TrustAcrossNamespaces,
	kube.TrustDefaultAccount,
	awscheck.GitHubTrustOpen,
	gcpcheck.BindingConflict,
}

var permissionRules = []*check.Rule{
	azurecheck.HostUsesOtherIdentity,
	azurecheck.VaultModelMismatch,
	azurecheck.GrantDoesNotWork,
	gcpcheck.MemberMalformed,
	crosscloud.GrantDoesNotWork.For(awscheck.IRSA, awscheck.PodIdentity, azurecheck.ManagedIdentity, gcpcheck.Impersonation, gcpcheck.Direct),
	awscheck.PolicyNeverAttached.For(awscheck.IRSA, awscheck.PodIdentity),
	crosscloud.GrantToNeighbour.For(withNeeds...),
	crosscloud.GrantTooNarrow.For(withNeeds...),
	crosscloud.ProgramHasNoGrant.For(withNeeds...),
	crosscloud.GrantMissing.For(withNeeds...),
	crosscloud.FeatureNotAllowed.For(withNeeds...),
}

// audits judge each end alone. All of them run.
var audits = []*check.Rule{
	crosscloud.SettingMalformed,
	kube.SettingReachesNothing,
	kube.AnnotationRendersEmpty,
	kube.NamedForOtherEnvironment,
	kube.NamedInOtherEnvironments,
	kube.AccountNotFilledIn,
	kube.TrustNotFilledIn,
	awscheck.AssociationTwice,
	kube.VariableSwallowed,
	awscheck.ProviderOfOtherAccount,
	awscheck.PrincipalImpossible,
	awscheck.KeyOfOtherIssuer,
	awscheck.WildcardAlone,
	awscheck.SubjectImpossible,
	azurecheck.SubjectImpossible,
	gcpcheck.MemberImpossible,
	gcpcheck.BindingForNoAccount,
	azurecheck.CredentialInOtherGroup,
	azurecheck.CredentialInOtherSubscription,
	azurecheck.CredentialGated,
	kube.TrustForNearAccount,
	kube.AccountNowhere,
	crosscloud.AccountsDisagree,
	azurecheck.GrantToOtherID,
	awscheck.GrantToARN,
	awscheck.EffectInvalid,
	awscheck.PolicyEffectInvalid,
	gcpcheck.MemberWithoutType,
	awscheck.AttachmentConflict,
}

// otherRules have no check of their own: a real sign-in, a cluster, a log, a change or the settings set them off.
var otherRules = []*check.Rule{
	{Rule: crosscloud.IdentityUnexpected},
	{Rule: crosscloud.IdentityNotInjected},
	{Rule: crosscloud.NodeIdentityUsed},
	{Rule: crosscloud.TokenUnusable},
	{Rule: crosscloud.TokenExpired},
	{Rule: crosscloud.ClockSkew},
	{Rule: crosscloud.NetworkDNS},
	{Rule: crosscloud.NetworkProxy},
	{Rule: crosscloud.NetworkTLS},
	{Rule: crosscloud.NetworkBlocked},
	{Rule: crosscloud.IssuerKeysUnavailable},
	{Rule: crosscloud.SignInRefused},
	kube.PodsNotCreated,
	kube.ClusterReportsError,
	{Rule: crosscloud.ProviderOutputMissing},
	{Rule: crosscloud.RequestMalformed},
	{Rule: crosscloud.SuppressionIneffective},
	{Rule: crosscloud.ChangeBreaksJoin},
	{Rule: crosscloud.ChangeLosesIdentity},
	{Rule: crosscloud.ChangeOneEnd},
	{Rule: crosscloud.ChangeUnsettles},
	{Rule: crosscloud.ChangeWidensTrust},
	{Rule: crosscloud.ChangeWidensAccess},
	{Rule: crosscloud.ChangeRemovesAccess},
}

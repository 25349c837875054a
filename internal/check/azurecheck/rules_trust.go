package azurecheck

import (
	"cmp"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for the issuer, and for federated credentials that refuse a token.

var IssuerOff = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-issuer-off",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Title:    "The AKS cluster publishes no OIDC issuer",
		Doc: "Entra can check a token only if the cluster publishes an OIDC issuer. " +
			"When oidc_issuer_enabled is left out, the issuer is on only with azurerm 5 or later, or on a cluster created with Kubernetes 1.34 or later.",
		Symptoms: finding.Errors(
			"`oidc_issuer_enabled` must be set to `true` to enable Azure AD Workload Identity",
			"AADSTS700211: No matching federated identity record found for presented assertion issuer",
		),
	},
	On: onAzure,
	Check: func(p *check.Path) *check.Fault {
		if !p.Native() || p.Cluster.HasIssuer.On != sym.No {
			return nil
		}
		c := p.Cluster
		f := &check.Fault{
			At:      c.HasIssuer.Value.Origin,
			Advice:  "set " + c.HasIssuer.Setting + " = true",
			Message: c.Address + " has " + c.HasIssuer.Setting + " " + check.OffHow(c.HasIssuer) + ", so Entra cannot verify its tokens",
		}
		f.Blocks = c.Webhook.On == sym.Yes
		if f.Blocks {
			return f
		}
		f.Symptom = "AADSTS700211: No matching federated identity record found for presented assertion issuer"
		return check.UnlessHidden(f, p.Hidden(inventory.HidesCluster, &c.Meta, c.Name.Text, c.ID))
	},
	Repair: &check.Repair{
		Title:   "turn on the cluster's OIDC issuer",
		Changes: check.Sets(issuerFields...),
		Ways:    func(p *check.Path, _ *check.Fault) edit.Ways { return repair.TurnOn(p.Cluster.HasIssuer) },
	},
	Command: kube.EnableCommand,
}

// trustCommand adds a credential for the token. It never takes one away.
func trustCommand(p *check.Path) string {
	if !p.TrustIsLive() {
		return ""
	}
	return azure.TrustCommand(p.Identity, DecisionOf(p).Credentials, p.Token)
}

var CredentialMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-credential-missing",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The identity has no federated credential",
		Doc:      "An identity accepts a cluster's tokens only through a federated credential for that issuer and subject.",
		Symptoms: []finding.Symptom{
			{
				Text: azure.ErrNoCredentials,
				Means: &finding.Meaning{
					Message: "{ID} has no federated credential",
					Advice:  "add one with issuer {ISS}, subject {SUB} and audience {AUD}",
				},
			},
			{Text: azure.ErrNoMatch},
		},
	},
	On: onAzure,
	Check: check.Refused(func(p *check.Path) *check.Fault {
		if DecisionOf(p).Code != azure.CodeNoCredentials || !p.Identity.Declared {
			return nil
		}
		f := &check.Fault{
			At:      p.Identity.Origin,
			Related: p.Presenter().SubjectNotes(p.Subject()),
			Symptom: strings.Replace(DecisionOf(p).Message, "<name>", p.Identity.Name.Text, 1),
			Message: p.Identity.Address + " has no federated credential",
			Advice:  "add one with the cluster's issuer, subject " + p.Subject() + " and audience " + azure.Audience,
		}
		for _, c := range p.World.Credentials {
			if parent := strings.TrimPrefix(c.Parent.Text, "/applications/"); parent == p.Identity.ID.Text || parent == p.Identity.ObjectID {
				f.At = c.Parent.Origin
				f.Related = check.See(p.Identity.Origin, "the identity")
				f.Advice = "use " + p.Identity.Address + ".id"
				f.Message += "; " + c.Address + " names it by another id than its resource id"
			}
		}
		return f
	}),
	Repair: &check.Repair{
		Title:   "add a federated credential",
		Changes: check.Sets(),
		Unsafe:  true,
		Ways:    kube.Ways(addCredential),
	},
	Command: trustCommand,
}

var IssuerMismatch = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-issuer-mismatch",
		Link:     finding.Trust,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "The federated credential names another issuer",
		Doc:      "Entra compares issuers character by character. An AKS issuer ends in a slash, and a rebuilt cluster has a new one.",
		Symptoms: []finding.Symptom{
			{
				Text: azure.ErrIssuer,
				Means: &finding.Meaning{
					Message: "no federated credential of {ID} has the issuer {ISS}",
					Advice:  "use exactly that issuer, with its final slash if it has one",
				},
			},
			{Text: azure.ErrNoMatch},
		},
	},
	On: onAzure,
	Check: check.Refused(func(p *check.Path) *check.Fault {
		d := DecisionOf(p).Decision
		if !issuerIsCause(d) {
			return nil
		}
		written := d.Closest.Issuer
		issuer := cmp.Or(p.Token.Issuer, written.Text+"/")
		f := &check.Fault{
			At:       written.Origin,
			Mismatch: &finding.Mismatch{Expected: issuer, Actual: written.Text},
			Symptom:  strings.Replace(d.Message, "''", "'"+issuer+"'", 1),
			Message:  d.Closest.Address + " names the issuer " + written.Text + ", but the cluster's is " + issuer,
			Advice:   "use the cluster's oidc_issuer_url as it is",
		}
		if p.M.Equal(written.Text+"/", issuer) != sym.No {
			f.Advice += ", with its final slash"
		}
		if p.Cluster != nil {
			f.Related = check.See(p.Cluster.Origin, "the cluster")
		}
		if standIn.MatchString(written.Text) && p.Cluster != nil && (!p.Cluster.Declared || p.Cluster.Unit != d.Closest.Unit) {
			f.Doubt = check.Because("such a word stands in for a URL in a root that is only validated")
			f.Undeployed = true
		}
		return f
	}),
	Repair: &check.Repair{
		Title:  "trust the cluster's issuer",
		Unsafe: true,
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			return credentialIntent(p, p.IsNoIssuer(f), "issuer")
		},
		Ways: kube.Ways(trustIssuer),
	},
	Command: trustCommand,
}

// standIn matches an issuer that is only words, with no domain.
var standIn = lazy.Compile(`^(https?://)?[a-z][a-z _-]*/?$`)

// issuerIsCause reports whether the closest credential has another issuer, and either the right subject or Entra blames the issuer first.
func issuerIsCause(d azure.Decision) bool {
	return d.Closest != nil && d.Issuer == sym.No && (d.Subject != sym.No || d.Code == azure.CodeIssuer)
}

var SubjectMismatch = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-subject-mismatch",
		Link:     finding.Trust,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "No federated credential has the token's subject",
		Doc: "The subject must be exactly system:serviceaccount:NAMESPACE:NAME, case included and with no wildcard. A wrong one is accepted when it is created, and fails only at sign-in. " +
			"Helm and Kustomize often add to the name, and some controllers present their own account's token.",
		Symptoms: []finding.Symptom{
			{Text: azure.ErrSubject, Means: meansSubjectMismatch},
			{
				Text:  azure.ErrSubjectCase,
				Means: meansSubjectMismatch,
			},
			{Text: azure.ErrNoMatch},
		},
	},
	On: onAzure,
	Check: func(p *check.Path) *check.Fault {
		if p.Identity == nil {
			return nearSubject(kube.Of(p))
		}
		return check.Refused(func(p *check.Path) *check.Fault {
			if d := DecisionOf(p).Decision; d.Closest != nil && d.Subject == sym.No {
				return subjectFault(p, d.Closest.Address, d.Closest.Subject)
			}
			return nil
		})(p)
	},
	Repair: &check.Repair{
		Title: "trust the token's subject",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			return credentialIntent(p, servesNoOne(p, f), "subject")
		},
		Unsafe: true,
		Ways:   kube.Ways(trustSubject),
	},
	Command: trustCommand,
}

var meansSubjectMismatch = &finding.Meaning{
	Message: "no federated credential of {ID} has the subject {SUB}",
	Advice:  "add one with exactly that subject",
}

func subjectFault(p *check.Path, credential string, written inventory.Value) *check.Fault {
	f := p.SubjectFault(credential, written)
	if p.ServesOther(written.Text) {
		f.AddsTrust = true
		f.Advice = "add a second federated credential with subject " + p.Subject()
	}
	return f
}

// nearSubject finds an unused identity whose subject is nearly the path's, when a literal client id cannot be tied to one.
func nearSubject(p *kube.SignIn) *check.Fault {
	var unused []check.Trusted
	for _, identity := range p.World.Unclaimed() {
		unused = append(unused, p.World.TrustedBy(identity)...)
	}
	for _, t := range unused {
		sameNamespace := t.Namespace.Text == p.Namespace.Text
		if t.Identity.Cloud != inventory.Azure || p.Asked.Text == "" || p.Accepted() == sym.Yes || DecisionOf(p.Path).Bound || p.TrustOnly ||
			p.M.Equal(t.Identity.ID.Text, p.Asked.Text) == sym.No || p.M.Equal(t.Subject(), p.Subject()) != sym.No {
			continue
		}
		if sameNamespace && check.Resembles(t.Name.Text, p.Account.Text) || !sameNamespace && t.Name.Text == p.Account.Text {
			f := subjectFault(p.Path, t.Meta.Address, inventory.Text(t.Subject(), t.Name.Origin))
			f.Doubt = p.Unconfirmed()
			return f
		}
	}
	return nil
}

var AudienceMismatch = &check.Rule{
	Rule: &finding.Rule{
		ID:       "azure-audience-mismatch",
		Link:     finding.Trust,
		Severity: finding.Error,
		Title:    "The federated credential expects another audience",
		Doc: "Azure's webhook, and the controllers that idpath knows, ask for a token with the audience api://AzureADTokenExchange. " +
			"The federated credential must list that audience. If the pod projects its own token, the volume's audience and the credential's must be the same.",
		Symptoms: []finding.Symptom{
			{
				Text: azure.ErrAudience,
				Means: &finding.Meaning{
					Message: "the federated credential of {ID} does not have the audience {AUD}",
					Advice:  "set its audience to {AUD}",
				},
			},
			{Text: "Federated identity credentials must have exactly one audience."},
			{Text: azure.ErrNoMatch},
		},
	},
	On: onAzure,
	Check: check.Refused(func(p *check.Path) *check.Fault {
		d := DecisionOf(p).Decision
		if d.Closest == nil || d.Audience != sym.No {
			return nil
		}
		written := d.Closest.Audiences[0]
		f := &check.Fault{
			At:       written.Origin,
			Mismatch: &finding.Mismatch{Expected: p.Token.Audience, Actual: written.Text},
			Advice:   "set the audience to " + p.Token.Audience,
			Message:  d.Closest.Address + " expects the audience " + written.Text + ", but the token's is " + p.Token.Audience,
			// A sovereign cloud has its own, and its cluster may not be in view.
			Doubt: check.UnprovenIf(strings.HasPrefix(written.Text, azure.Audience) && p.Token.Audience == azure.Audience && (strings.HasSuffix(written.Text, "USGov") || strings.HasSuffix(written.Text, "China"))),
		}
		if at := p.AudienceAt; at != nil {
			f.At = at
			f.Related = check.See(written.Origin, "the credential's audience")
			f.Advice = "project the token with audience " + written.Text
		}
		return f
	}),
	Repair: &check.Repair{
		Title: "make the two audiences agree",
		// The credential is for this account alone, so its audience serves no other.
		Changes: func(p *check.Path, _ *check.Fault) repair.Intent { return credentialIntent(p, true, "audience") },
		Unsafe:  true,
		Ways:    check.UseExpected,
	},
	Command: trustCommand,
}

package awscheck

import (
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for the IAM OIDC provider that makes a cluster's issuer known.

// unregistered makes a check that runs when no provider in view registers the cluster's issuer in the role's account.
func unregistered(find func(*check.Path) *check.Fault) func(*check.Path) *check.Fault {
	return func(p *check.Path) *check.Fault {
		if p.Cluster == nil || DecisionOf(p).Registered != sym.No || p.Asked.Text == "" {
			return nil
		}
		f := find(p)
		if f != nil {
			f.Symptom = aws.ErrNoProvider + p.Cluster.Issuer.Text
		}
		return f
	}
}

// absent lowers a fault unless the provider is surely this root's to make: the cluster and the role are both in it.
func absent(p *check.Path, f *check.Fault) *check.Fault {
	c := p.Cluster
	if !c.Declared || p.Identity == nil || p.Identity.Unit != c.Unit {
		f.Doubt = check.Unproven
		return f
	}
	return check.UnlessHidden(f, p.Hidden(inventory.HidesCluster, &c.Meta, c.Name.Text, p.M.WithoutScheme(c.Issuer.Text)))
}

// providerCommand registers the issuer, and also trusts it where the role does not.
func providerCommand(p *check.Path) string {
	switch {
	case !p.TrustIsLive():
		return ""
	case p.Accepted() == sym.No:
		return aws.ProviderCommand(p.Token) + " && " + aws.TrustCommand(p.Identity, p.Token)
	}
	return aws.ProviderCommand(p.Token)
}

var registerIssuer = &check.Repair{
	Title:   "register the cluster's issuer with IAM",
	Changes: func(*check.Path, *check.Fault) repair.Intent { return addsProvider },
	Unsafe:  true,
	Ways:    func(p *check.Path, _ *check.Fault) edit.Ways { return register(p.World, p.Cluster) },
}

// register makes a cluster's issuer known to IAM, by its module's switch if it has one.
// addsProvider also fills in a trust policy that names the provider, which has been empty while there was none.
var addsProvider = repair.Intent{Adds: []string{providerType}, Sets: []string{trustField}}

const providerType = "aws_iam_openid_connect_provider"

// registerBeside adds a provider for the cluster, and a statement to the role, and leaves those of the other issuer.
func registerBeside(p *check.Path, _ *check.Fault) edit.Ways {
	c, role := p.Cluster, p.Identity
	if !repair.IsTerraform(&c.Meta) || path.Dir(repair.At(c.Origin).File) != path.Dir(repair.At(role.Origin).File) {
		return nil
	}
	label := providerLabel(p.World, c)
	s := irsaStatement(p.M.Table, p.World.ReferToIssuer(c), providerType+"."+label+".arn", p.Subject())
	return repair.Both(repair.Each(newProvider(p.World, c, label)), s.addTo(role))
}

func providerLabel(w *check.World, c *inventory.Cluster) string {
	local := repair.Local(c.Address)
	label := repair.Label(w.Symbols, local[strings.LastIndex(local, ".")+1:])
	for slices.ContainsFunc(w.Providers, func(p *inventory.OIDCProvider) bool { return strings.HasSuffix(p.Address, providerType+"."+label) }) {
		label += "_2"
	}
	return label
}

func newProvider(w *check.World, c *inventory.Cluster, label string) edit.Edit {
	url, audiences := edit.Expression("url", w.ReferToIssuer(c)), repair.List("client_id_list", repair.Text("", aws.Audience))
	return edit.Edit{At: repair.At(c.Origin), Add: repair.Resource(nil, providerType, label, url, audiences)}
}

func register(w *check.World, c *inventory.Cluster) (out edit.Ways) {
	for _, off := range w.Disabled {
		if off.Unit == c.Unit && off.Type == providerType && len(off.Switches) > 0 && (off.Address == c.Address || !repair.IsModule(c.Address)) {
			out = append(out, repair.TurnOn(off.Switches[0])...)
		}
	}
	if !repair.IsTerraform(&c.Meta) {
		return append(out, repair.Each(edit.Edit{At: repair.At(c.Origin), Merge: repair.Under("iam", repair.Yes("withOIDC"))})...)
	}
	return append(out, repair.Each(newProvider(w, c, providerLabel(w, c)))...)
}

var LoginProviderMistaken = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-identity-provider-config-mistaken",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Title:    "An EKS identity provider config is used in place of an IAM OIDC provider",
		Doc:      "aws_eks_identity_provider_config lets outside users sign in to the Kubernetes API. It has no part in IRSA, which never shows under the console's Authentication tab.",
		Symptoms: finding.Errors(aws.ErrNoProvider + "<issuer>"),
	},
	On: onIRSA,
	Check: unregistered(func(p *check.Path) *check.Fault {
		for _, login := range p.World.Logins {
			if p.M.Equal(login.Issuer.Text, p.Cluster.Issuer.Text) == sym.Yes {
				return absent(p, &check.Fault{
					At:      login.Origin,
					Message: login.Address + " lets people sign in to the API server; it does not register the cluster's issuer with IAM, and nothing else does",
					Advice:  `replace it with an aws_iam_openid_connect_provider whose url is the issuer and whose client_id_list is ["` + aws.Audience + `"]`,
				})
			}
		}
		return nil
	}),
	Repair:  registerIssuer,
	Command: providerCommand,
}

var ProviderOfOtherCluster = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-issuer-of-other-cluster",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "The OIDC provider registers another issuer than the cluster's",
		Doc:      "A rebuilt cluster gets a new issuer, and a pasted URL keeps the old one. Replacing nodes does not change the issuer.",
		Symptoms: finding.Errors(aws.ErrNoProvider + "<issuer>"),
	},
	On: onIRSA,
	Check: unregistered(func(p *check.Path) *check.Fault {
		if p.Identity == nil {
			return nil
		}
		issuer := p.M.WithoutScheme(p.Cluster.Issuer.Text)
		for _, provider := range p.World.Providers {
			trusted := slices.ContainsFunc(aws.FederatedPrincipals(p.Identity.Trust), func(v inventory.Value) bool { return p.M.Fork().Match(v.Text, provider.ARN) == sym.Yes })
			// One that registers the cluster's API endpoint was meant for it, whatever the role names.
			meant := trusted || slices.Contains(p.Cluster.Endpoints, "https://"+provider.Issuer.Text)
			if !meant || strings.HasPrefix(provider.Issuer.Text, aws.GitHubIssuer) || p.M.Equal(provider.Issuer.Text, issuer) != sym.No {
				continue
			}
			return &check.Fault{
				At:       provider.Issuer.Origin,
				Related:  check.See(p.Cluster.Origin, "the cluster"),
				Mismatch: &finding.Mismatch{Expected: issuer, Actual: provider.Issuer.Text},
				Message:  provider.Address + " registers " + provider.Issuer.Text + ", but the issuer of " + p.Cluster.Address + " is " + issuer,
				Advice:   "take the URL from the cluster's identity[0].oidc[0].issuer, in the provider and in the role's trust policy",
			}
		}
		return nil
	}),
	Repair: &check.Repair{
		Title: "trust the cluster's issuer",
		Changes: func(p *check.Path, f *check.Fault) repair.Intent {
			intent := repair.Trusting(p.IsNoIssuer(f), "url", trustField)
			for _, provider := range p.World.Providers {
				if provider.Issuer.Text == f.Mismatch.Actual {
					intent.Of = append(intent.Of, &provider.Meta)
				}
			}
			return intent
		},
		Unsafe: true,
		Ways: func(p *check.Path, f *check.Fault) edit.Ways {
			if p.IsNoIssuer(f) {
				return check.UseIssuer(p, f)
			}
			// The last way overwrites a value that may serve others. It is listed so that the gate withholds it with that reason.
			return append(registerBeside(p, f), check.UseExpected(p, f)...)
		},
	},
	Command: providerCommand,
}

var ProviderInOtherAccount = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-provider-in-other-account",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Title:    "The OIDC provider is not in the role's account",
		Doc:      "STS looks for the provider in the account of the role that is asked for. A role in another account than the cluster needs a provider of its own there.",
		Symptoms: finding.Errors(aws.ErrNoProvider + "<issuer>"),
	},
	On: onIRSA,
	Check: unregistered(func(p *check.Path) *check.Fault {
		for _, provider := range p.World.Providers {
			if p.M.Fork().Match(provider.Issuer.Text, p.M.WithoutScheme(p.Cluster.Issuer.Text)) != sym.Yes || p.Identity == nil {
				continue
			}
			f := &check.Fault{
				At:      p.Identity.Origin,
				Related: check.See(provider.Origin, "the provider"),
				Message: p.Identity.Address + " is in account " + DecisionOf(p).Role.Account + ", and the cluster's issuer is registered only in " + provider.Account,
				Advice:  "add an aws_iam_openid_connect_provider for the issuer in account " + DecisionOf(p).Role.Account + ", and name that one in the trust policy",
			}
			// A trust policy that names the other account's provider cannot work, whatever else exists.
			if slices.ContainsFunc(aws.FederatedPrincipals(p.Identity.Trust), func(v inventory.Value) bool { return v.Text == provider.ARN }) {
				return f
			}
			return absent(p, f)
		}
		return nil
	}),
	Command: providerCommand,
}

var ProviderMissing = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-oidc-provider-missing",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Odds:     finding.Common,
		Title:    "No IAM OIDC provider registers the cluster's issuer",
		Doc: "EKS publishes an issuer but does not register it. The eks module does so when enable_irsa is true, which is its default only from 18.4; eksctl needs iam.withOIDC. " +
			"It is a warning when the role is in another root than the cluster.",
		Symptoms: []finding.Symptom{
			{
				Text: aws.ErrNoProvider + "<issuer>",
				Means: &finding.Meaning{
					Message: "the role's account has no IAM OIDC provider for {ISS}",
					Advice:  "register that issuer in the role's account",
				},
			},
			{Text: "iam.withOIDC must be enabled explicitly"},
		},
	},
	On: onIRSA,
	Check: unregistered(func(p *check.Path) *check.Fault {
		c := p.Cluster
		if !c.Declared || c.Source != "" && p.Identity == nil {
			return nil
		}
		f := &check.Fault{
			At:      c.Origin,
			Message: "no IAM OIDC provider registers the issuer of " + c.Address,
			Advice:  `add an aws_iam_openid_connect_provider whose url is the cluster's issuer and whose client_id_list is ["` + aws.Audience + `"]`,
		}
		for _, off := range p.World.Disabled {
			if off.Unit != c.Unit || off.Type != "aws_iam_openid_connect_provider" || len(off.Switches) == 0 || topModule(off.Address) != topModule(c.Address) {
				continue
			}
			s := off.Switches[0]
			f.At = inventory.FirstOf(s.Value.Origin, c.Origin)
			f.Advice = "set " + s.Setting + " to true"
			f.Message += ", because " + s.Setting + " is " + check.OffHow(s)
			break
		}
		if p.Identity != nil {
			f.Related = check.See(p.Identity.Origin, "a role that needs it")
		} else if _, own := aws.ParseARN(p.Asked.Text); own && p.M.Fork().Match(DecisionOf(p).Role.Account, c.Account) == sym.No {
			return nil // the provider is that other account's to make
		}
		return absent(p, f)
	}),
	Repair:  registerIssuer,
	Command: providerCommand,
}

// topModule is the module call that an address starts with, or "".
func topModule(address string) string {
	rest, ok := strings.CutPrefix(address, "module.")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, ".")
	return name
}

var ProviderAudience = &check.Rule{
	Rule: &finding.Rule{
		ID:       "aws-provider-audience",
		Link:     finding.Issuer,
		Severity: finding.Error,
		Title:    "The OIDC provider does not list the token's audience",
		Doc:      "The provider's client ids are the audiences that STS accepts. The token's is sts.amazonaws.com in every region, unless the account's audience annotation changes it.",
		Symptoms: []finding.Symptom{
			{
				Text: aws.ErrAudience,
				Means: &finding.Meaning{
					Message: "the OIDC provider for {ISS} does not list the audience {AUD}",
					Advice:  "add {AUD} to its client ids",
				},
			},
		},
	},
	On: onIRSA,
	Check: func(p *check.Path) *check.Fault {
		d := DecisionOf(p).Decision
		if d.Registered != sym.Yes || d.Audience != sym.No {
			return nil
		}
		listed := d.Provider.Audiences[0]
		f := &check.Fault{
			At:       listed.Origin,
			Mismatch: &finding.Mismatch{Expected: p.Token.Audience, Actual: listed.Text},
			Advice:   "add " + p.Token.Audience + " to client_id_list",
			Message:  "the client_id_list of " + d.Provider.Address + " has " + strings.Join(check.Texts(d.Provider.Audiences), ", ") + ", and the token's audience is " + p.Token.Audience,
		}
		if at := p.AudienceAt; at != nil {
			f.At = at
			f.Related = check.See(listed.Origin, "the provider's audiences")
			f.Advice = "ask for the audience " + listed.Text + ", or " + f.Advice
		}
		return f
	},
	Repair: &check.Repair{
		Title: "add the token's audience to the provider",
		Changes: func(p *check.Path, _ *check.Fault) repair.Intent {
			return repair.Intent{Of: []*inventory.Meta{&DecisionOf(p).Provider.Meta}}
		},
		Unsafe: true,
		Ways:   addAudience,
	},
	Command: func(p *check.Path) string {
		if !p.TrustIsLive() {
			return ""
		}
		return aws.AudienceCommand(DecisionOf(p).Provider.ARN, p.Token.Audience)
	},
}

func addAudience(p *check.Path, _ *check.Fault) edit.Ways {
	return repair.Each(edit.Edit{
		At:       repair.At(DecisionOf(p).Provider.Origin),
		Existing: true,
		Merge:    repair.Object("", repair.List("client_id_list", repair.Text("", p.Token.Audience))),
	})
}

package gcpcheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for the Google service account that is named, and for keys that take its place.

var nameTrusting = kube.NameTrusting(func(_ *check.Path, i *inventory.Identity) string { return i.ID.Text })

var WrongID = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-not-an-email",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The annotation is not a Google service account's e-mail",
		Doc:      "The annotation takes the bare e-mail address. The member form with its serviceAccount: prefix, the resource name and the account id do not work.",
		Symptoms: finding.Errors(gcp.ErrNoAccount),
	},
	On: onImpersonate,
	Check: func(p *check.Path) *check.Fault {
		id := p.Asked.Text
		wellFormed := slices.ContainsFunc(googleDomains, func(domain string) bool { return p.M.Like("*@"+domain+".gserviceaccount.com", id) != sym.No })
		if id == "" || p.M.Placeholder(id) != "" || wellFormed && !strings.ContainsAny(id, ":/ ") {
			return nil
		}
		return &check.Fault{
			At:      p.Asked.Origin,
			Message: p.Asked.Name + " holds " + id + ", which is not a service account's e-mail",
			Advice:  "use the service account's email, NAME@PROJECT.iam.gserviceaccount.com",
		}
	},
	Repair: nameTrusting,
}

// googleDomains are those of user-made accounts, and of the ones that Google makes.
var googleDomains = []string{"*.iam", "developer", "appspot", "cloudbuild", "cloudservices", "*system"}

var AccountDisabled = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-account-disabled",
		Link:     finding.ServiceAccount,
		Severity: finding.Error,
		Title:    "The Google service account is disabled",
		Doc:      "A disabled service account keeps its bindings, and gets no tokens.",
	},
	On: onImpersonate,
	Check: func(p *check.Path) *check.Fault {
		if p.Identity == nil || p.Join != check.Exactly || p.Identity.Disabled.Bool(sym.No) != sym.Yes {
			return nil
		}
		return &check.Fault{At: p.Identity.Disabled.Origin, Message: p.Identity.Address + " is disabled", Advice: "remove disabled = true"}
	},
}

var NameDiffers = &check.Rule{
	Rule: kube.IdentityNameDiffers,
	On:   onImpersonate,
	Check: kube.Check(func(p *kube.SignIn) *check.Fault {
		return p.NearlyNamed(splitEmail, strings.Replace(gcp.ErrNoAccount, "<email>", p.Asked.Text, 1))
	}),
	Repair: nameTrusting,
}

func splitEmail(email string) kube.ID {
	name, domain, _ := strings.Cut(email, "@")
	return kube.ID{Name: name, Account: domain}
}

var AnnotationShadowsGrants = &check.Rule{
	Rule: &finding.Rule{
		ID:       "gcp-annotation-shadows-grants",
		Link:     finding.ServiceAccount,
		Severity: finding.Warning,
		Risk:     true,
		Title:    "The annotation keeps direct grants from being used",
		Doc:      "With the annotation, pods act as the Google service account, and roles granted to the Kubernetes account's own principal go unused.",
	},
	On: onImpersonate,
	Check: onPod(func(p *SignIn) *check.Fault {
		i := slices.IndexFunc(p.Grants, func(g *inventory.Grant) bool { return p.spellsOut(g.Principal.Text) })
		if i < 0 || p.Asked.Text == "" || p.TrustOnly {
			return nil
		}
		return &check.Fault{
			At:      p.Asked.Origin,
			Related: check.See(p.Grants[i].Origin, "the direct grant"),
			Advice:  "remove the annotation, or grant the role to the Google service account",
			Message: p.Grants[i].Role.Text + " is granted to " + p.AccountRef() + " itself, but its pods act as " + p.Asked.Text,
		}
	}),
}

var shadows = []kube.Shadow{
	{Variables: []string{"GOOGLE_APPLICATION_CREDENTIALS"}, MayFederate: true},
	{Variables: []string{"GOOGLE_CREDENTIALS"}},
	{Variables: []string{"GOOGLE_CLOUD_KEYFILE_JSON"}},
	{Variables: []string{"GCLOUD_KEYFILE_JSON"}},
	{Variables: []string{"GOOGLE_OAUTH_ACCESS_TOKEN"}},
}

var StaticCredentials = &check.Rule{
	Rule:  kube.StaticCredentials,
	On:    onGKE,
	Check: kube.Check(kube.EachProgram(func(p *kube.SignIn, program *kube.Program) *check.Fault { return p.Shadowed(program, shadows) })),
}

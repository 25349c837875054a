package kube

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Rules for an id that is named, and is not that of the identity which trusts the account.

// An ID is an identity's id in its parts.
type ID struct{ Name, Account, Path string }

var IdentityNameDiffers = &finding.Rule{
	ID:       "identity-name-differs",
	Link:     finding.ServiceAccount,
	Severity: finding.Error,
	Title:    "The ServiceAccount asks for an identity by a slightly wrong name",
	Doc: "No identity in the files has the id in the annotation, and an unused identity that trusts this ServiceAccount has almost that id. " +
		"The usual cause is a role with a name prefix, which gets a generated suffix; version 6 of the iam module does that by default.",
	Symptoms: finding.Errors(
		aws.ErrNotAuthorized,
		gcp.ErrNoAccount,
	),
}

// NearlyNamed finds the fault of IdentityNameDiffers. split takes an id of the path's cloud apart.
func (p *SignIn) NearlyNamed(split func(id string) ID, symptom string) *check.Fault {
	if p.Asked.Text == "" || p.Identity != nil {
		return nil
	}
	for _, identity := range p.World.Unclaimed() {
		if identity.Cloud != p.Cloud || !identity.Declared || p.M.Equal(identity.ID.Text, p.Asked.Text) != sym.No {
			continue
		}
		why, sure := howIDsDiffer(p, split(p.Asked.Text), split(identity.ID.Text))
		if why == "" {
			continue
		}
		if !p.trustedBy(identity) && p.Association == nil {
			// Nothing but like names ties this id to this unused identity, so the fault is not sure.
			if len(p.World.TrustedBy(identity)) == 0 || !check.WordApart(split(p.Asked.Text).Name, split(identity.ID.Text).Name) || !p.namedAfter(identity) {
				continue
			}
			sure = false
		}
		return &check.Fault{
			At:       p.Asked.Origin,
			Related:  check.See(identity.ID.Origin, "the identity is named here"),
			Doubt:    check.UnprovenIf(!sure || identity.Doubt != nil),
			Symptom:  symptom,
			Message:  p.Asked.Text + " is not " + identity.Address + ", which was made for this account: " + why,
			Mismatch: &finding.Mismatch{Expected: identity.ID.Text, Actual: p.Asked.Text},
			Advice:   "refer to the id of " + identity.Address + ", or give it a fixed name (name, or use_name_prefix = false) and write that",
		}
	}
	return nil
}

// namedAfter reports whether an identity's name holds the account's.
func (p *SignIn) namedAfter(identity *inventory.Identity) bool {
	return strings.Contains(check.Letters(identity.Name.Text), check.Letters(p.Account.Text))
}

func (p *SignIn) trustedBy(identity *inventory.Identity) bool {
	return slices.ContainsFunc(p.World.TrustedBy(identity), func(t check.Trusted) bool { return p.M.Like(t.Subject(), p.Subject()) == sym.Yes })
}

// howIDsDiffer explains a near miss between the id that is named and an identity's, or returns "".
func howIDsDiffer(p *SignIn, named, actual ID) (why string, sure bool) {
	sameAccount := p.M.Fork().Match(named.Account, actual.Account) != sym.No
	stem := p.M.Replace(actual.Name, func(token string, s *sym.Symbol) string {
		if s.Shape == sym.Suffix {
			return ""
		}
		return token
	})
	if len(stem) > 26 && sym.Suffix.Fits(stem[len(stem)-26:]) {
		stem = stem[:len(stem)-26] // known from state
	}
	switch {
	case named.Name == actual.Name && !sameAccount:
		return "it is in another account or project", false
	case named.Name == actual.Name && named.Path != actual.Path:
		return "its ARN has the path " + actual.Path, false
	case named.Name == actual.Name:
		return "its partition differs", true
	case !sameAccount:
	case stem != actual.Name && strings.TrimRight(stem, "-_") == strings.TrimRight(named.Name, "-_"):
		return "its name ends in a generated suffix", true
	case check.Resembles(named.Name, stem), check.WordApart(named.Name, stem):
		return "its name is " + actual.Name, true
	default:
		return "its name is " + actual.Name, false
	}
	return "", false
}

// NameTrusting returns the repair that names the identity which trusts the account, if only one does.
// literal spells an identity's id for a file that cannot refer to it.
func NameTrusting(literal func(*check.Path, *inventory.Identity) string) *check.Repair {
	return &check.Repair{
		Title:   "name the identity that trusts the account",
		Changes: AskedFields,
		Ways: Ways(func(p *SignIn, f *check.Fault) edit.Ways {
			found := check.Filter(p.World.Unclaimed(), func(i *inventory.Identity) bool { return i.Cloud == p.Cloud && p.trustedBy(i) })
			if len(found) != 1 {
				return nil
			}
			return AskFor(p.Path, f, found[0], literal(p.Path, found[0]))
		}),
	}
}

// AskedFields is the Changes of a repair that makes a path ask for another id.
func AskedFields(p *check.Path, _ *check.Fault) repair.Intent {
	return repair.Intent{Sets: []string{
		p.Asked.Name, inventory.IdentityKeys[p.Cloud], "ARM_CLIENT_ID", azure.EnvClientID,
		"clientID", "identityId", "managedIdentityClientId", "role", "roleArn",
	}}
}

// AskFor makes a path ask for an identity where the fault points: by reference, or else by its literal id.
func AskFor(p *check.Path, f *check.Fault, identity *inventory.Identity, literal string) edit.Ways {
	return repair.Each(
		edit.Edit{At: repair.At(f.At), Value: edit.Expression("", p.World.ReferToID(identity))},
		edit.Edit{At: repair.At(f.At), Old: p.Asked.Text, Value: repair.Text("", literal)},
	)
}

package azurecheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// The repairs of federated credentials. One that could serve someone else stays, and gets a second beside it.

// credentialIntent is to change a field of the credential that comes closest, or to add another.
func credentialIntent(p *check.Path, servesNoOne bool, field string) repair.Intent {
	intent := repair.Trusting(servesNoOne, field)
	if closest := DecisionOf(p).Closest; closest != nil {
		intent.Of = []*inventory.Meta{&closest.Meta}
	}
	return intent
}

// servesNoOne reports whether the credential is for the cluster's issuer, and has a subject that no account can.
func servesNoOne(p *check.Path, f *check.Fault) bool {
	return f.Mismatch != nil && !f.AddsTrust && DecisionOf(p).Issuer != sym.No && !kube.CanBeSubject(p.M.Table, f.Mismatch.Actual)
}

func trustSubject(p *kube.SignIn, f *check.Fault) edit.Ways {
	switch {
	case f.Mismatch == nil || DecisionOf(p.Path).Closest == nil:
		return nil
	case servesNoOne(p.Path, f):
		return check.UseExpected(p.Path, f)
	}
	// The last way overwrites a value that may serve others. It is listed so that the gate withholds it with that reason.
	return slices.Concat(copyCredential(p, repair.Text("subject", p.Subject())), addCredential(p, f), check.UseExpected(p.Path, f))
}

func trustIssuer(p *kube.SignIn, f *check.Fault) (out edit.Ways) {
	if f.Mismatch == nil {
		return nil
	}
	if !p.IsNoIssuer(f) {
		if p.Cluster != nil && repair.IsTerraform(&p.Cluster.Meta) {
			out = copyCredential(p, edit.Expression("issuer", p.World.ReferToIssuer(p.Cluster)))
		}
		out = append(out, copyCredential(p, repair.Text("issuer", f.Mismatch.Expected))...)
	}
	return append(out, check.UseIssuer(p.Path, f)...)
}

// freeName is a name for the path's credential that no other on its identity has, since they would overwrite each other.
func freeName(p *kube.SignIn) string {
	return azure.CredentialName(p.M.Replace(p.Subject(), func(string, *sym.Symbol) string { return "" }), func(name string) bool {
		return slices.ContainsFunc(CredentialsOn(p.World, p.Identity), func(c *inventory.Credential) bool { return c.Name.Text == name })
	})
}

// freeLabel is a name for its block that no credential's has.
func freeLabel(p *kube.SignIn) string {
	label := repair.Label(p.M.Table, p.Namespace.Text, p.Account.Text)
	for slices.ContainsFunc(p.World.Credentials, func(c *inventory.Credential) bool { return strings.HasSuffix(c.Address, "."+label) }) {
		label += "_2"
	}
	return label
}

// copyCredential repeats the credential that comes closest, but for one argument.
func copyCredential(p *kube.SignIn, argument *inventory.Node) edit.Ways {
	name := freeName(p)
	return repair.Each(edit.Edit{
		At:    repair.At(DecisionOf(p.Path).Closest.Origin),
		Copy:  freeLabel(p),
		Merge: repair.Object("", repair.Text("name", name), repair.Text("display_name", name), argument),
	})
}

// addCredential adds one after the identity.
func addCredential(p *kube.SignIn, _ *check.Fault) edit.Ways {
	if p.Cluster == nil || !repair.IsTerraform(&p.Identity.Meta) || !repair.IsTerraform(&p.Cluster.Meta) {
		return nil
	}
	block := credential(p.M.Table, freeLabel(p), freeName(p), parentOf(p.Identity), p.World.ReferToIssuer(p.Cluster), p.Subject())
	return repair.Each(edit.Edit{At: repair.At(p.Identity.Origin), Add: block})
}

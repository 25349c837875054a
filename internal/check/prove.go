package check

import (
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// Proofs that clouds share.

// ProveIssuer judges the issuer link on a cloud that takes any issuer that a cluster publishes.
func (p *Path) ProveIssuer() Verdict {
	switch c := p.Cluster; {
	case c == nil:
		return Unknown("the cluster is not in view", p.ClusterNeeds)
	case c.PublishesIssuer() == sym.Yes:
		return OK(c.Address + " publishes an issuer")
	case !c.Declared:
		return Unknown(c.Address+" is only looked up, so its settings are not in view", NeedsCluster)
	default:
		return Unknown("it is not known that "+c.Address+" publishes an issuer", p.Settles(Files("an explicit "+c.HasIssuer.Setting), c.HasIssuer.Value.Text))
	}
}

// ProveTrust judges the trust link by the credential, policy or binding that comes closest to accepting the token.
// grantor is nil when there is none, and open are the texts whose unknown parts may keep it from being sure.
func (p *Path) ProveTrust(grantor *inventory.Meta, open ...string) Verdict {
	if grantor == nil || p.Identity == nil && p.Accepted() != sym.Yes {
		return Unknown("the identity's trust is not in view", NeedsIdentity)
	}
	site := p.Caller.Site()
	accepts := grantor.Address + " accepts " + p.Subject()
	switch {
	case p.Accepted() != sym.Yes:
		return Unknown("it is not known that "+accepts, p.Settles(Input("a look at the conditions of "+grantor.Address), open...))
	case grantor.Doubt != nil:
		return Unknown(accepts+"; but "+grantor.Doubt.String(), ends(grantor.Doubt))
	case grantor.Changes.Trust != "":
		return OK(accepts).under(inventory.Guess(grantor.Changes.Trust))
	case grantor.Exists(site.Owner, site.Account) != sym.Yes:
		return Unknown(accepts+", if it is created", p.Settles(NeedsIdentity, grantor.When...))
	}
	return OK(accepts)
}

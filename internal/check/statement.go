package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// statementFor gives the line of .idpath.yaml that would settle an unknown link, or "". What the user must fill in is in capitals.
func (p *Path) statementFor(link finding.Link, v Verdict) string {
	terms, scope := p.Mechanism.Cloud.Terms(), p.Caller.Site().Workload.Unit.Top().Dir
	switch {
	case v.Status != finding.Unknown || p.World.Live != nil:
		return ""
	case v.Needs.Placeholder != "" && p.standsForSeveral(v.Needs.Placeholder):
		return ""
	case link == finding.ServiceAccount && !terms.NamedIDs && p.Identity != nil && p.Join != Exactly && !p.M.Known(p.Identity.ID.Text) &&
		(sym.GUID.Fits(p.Asked.Text) || p.Asked.Text != "" && p.Asked.Text == v.Needs.Placeholder):
		// The value of a placeholder would settle nothing, since no file says which identity has that id.
		key := p.Asked.Text
		if v.Needs.Placeholder != "" {
			key = strconv.Quote(key)
		}
		return "identities: {" + key + ": " + p.identityLabel() + "}"
	case v.Needs.Placeholder != "":
		return "placeholders: {" + strconv.Quote(v.Needs.Placeholder) + ": VALUE}"
	case !v.Needs.Cluster:
		return ""
	case p.Cluster != nil && len(p.Alternatives) == 0:
		facts := terms.ClusterSwitches
		if p.Cluster.PublishesIssuer() != sym.Yes {
			facts = "issuer: " + terms.IssuerForm + ", " + facts
		}
		return "clusters: {" + p.clusterLabel(p.Cluster) + ": {" + facts + "}}"
	}
	var names []string
	for _, c := range inventory.Nearest(p.Caller.Site().Workload.Unit, Filter(p.World.Clusters, func(c *inventory.Cluster) bool { return c.Cloud == p.Cloud }), (*inventory.Cluster).About) {
		names = append(names, p.clusterLabel(c))
	}
	folders := "folders: [" + strconv.Quote(scope) + "]"
	if environment := p.Caller.Site().Workload.Unit.InEnvironment(); environment != "" {
		folders += ", environment: " + strconv.Quote(environment)
	}
	names = slices.Compact(names)
	if len(names) > 1 {
		return "clusters: {" + names[0] + ": {" + folders + "}}  # or " + strings.Join(names[1:min(len(names), 4)], ", ")
	}
	return "clusters: {NAME: {cloud: " + string(p.Cloud) + ", " + folders + ", issuer: " + terms.IssuerForm + ", " + terms.ClusterSwitches + "}}"
}

// standsForSeveral reports whether a placeholder is the whole id of different identities, so that no one value is right for it.
func (p *Path) standsForSeveral(placeholder string) bool {
	return p.Asked.Text == placeholder && p.Identity != nil && slices.ContainsFunc(p.World.Paths, func(q *Path) bool {
		return q.Asked.Text == placeholder && q.Identity != nil && q.Identity != p.Identity
	})
}

func (p *Path) clusterLabel(c *inventory.Cluster) string {
	var others [][]string
	for _, other := range p.World.Clusters {
		// Roots that look a cluster up by one name mean the same.
		if other != c && (c.Declared || other.Declared || other.Name.Text != c.Name.Text) {
			others = append(others, other.NamesInSettings(p.M.Table, other.Name.Text))
		}
	}
	return inventory.OnlyLabel(c.NamesInSettings(p.M.Table, c.Name.Text), others)
}

func (p *Path) identityLabel() string {
	var others [][]string
	for _, other := range p.World.Identities {
		if other != p.Identity && other.Address == p.Identity.Address {
			others = append(others, other.NamesInSettings(p.M.Table, ""))
		}
	}
	return inventory.OnlyLabel(p.Identity.NamesInSettings(p.M.Table, ""), others)
}

// clusterBeside names a cluster so that it is told from another.
func (p *Path) clusterBeside(c, other *inventory.Cluster) string {
	if c.Address != other.Address || c.Unit == other.Unit {
		return c.Address
	}
	return p.clusterLabel(c)
}

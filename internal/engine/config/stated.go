package config

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// statedKeys may stand at the top, and in an environment.
var statedKeys = []string{"clusters", "identities", "placeholders", "github"}

func (p *parser) stated(n *inventory.Node) (s inventory.Stated) {
	// The report prints a whole line for each statement, so a key may come again.
	entries := map[string][]*inventory.Node{}
	for _, field := range n.Items {
		if slices.Contains(statedKeys, field.Key) {
			p.fields(field)
			entries[field.Key] = append(entries[field.Key], field.Items...)
		}
	}
	for _, entry := range entries["clusters"] {
		s.Clusters = append(s.Clusters, p.cluster(entry))
	}
	s.Identities = entries["identities"]
	for _, entry := range s.Identities {
		if !sym.GUID.Fits(strings.ToLower(entry.Key)) && sym.NewTable().Placeholder(entry.Key) == "" || entry.Text == "" {
			p.fail(inventory.KeyOrigin(entry.Origin), "an entry of identities is a client id or its placeholder, and then the address or name of its identity")
		}
	}
	s.Placeholders = entries["placeholders"]
	for _, entry := range s.Placeholders {
		if entry.Key == "" || entry.Text == "" || entry.Text == "VALUE" {
			p.fail(entry.Origin, "give the text that stands in place of "+entry.Key)
		}
	}
	s.GitHub = p.github(n.Get("github"))
	return s
}

func (p *parser) cluster(n *inventory.Node) inventory.StatedCluster {
	p.fields(n, "cloud", "folders", "environment", "issuer", "webhook", "oidcProvider", "podIdentityAgent", "metadataServer")
	c := inventory.StatedCluster{
		Name:             inventory.Text(n.Key, inventory.KeyOrigin(n.Origin)),
		Cloud:            inventory.Cloud(n.String("cloud")),
		Issuer:           n.Value("issuer"),
		Webhook:          p.toggle(n.Get("webhook")),
		OIDCProvider:     p.toggle(n.Get("oidcProvider")),
		PodIdentityAgent: p.toggle(n.Get("podIdentityAgent")),
		MetadataServer:   p.toggle(n.Get("metadataServer")),
	}
	if c.Cloud != "" && !slices.Contains(inventory.Clouds[:], c.Cloud) {
		p.fail(n.Get("cloud").Origin, "cloud is azure, aws or gcp")
	}
	if issuer := c.Issuer.Text; issuer != "" && !strings.HasPrefix(issuer, "https://") && (!strings.HasSuffix(issuer, gcp.PoolSuffix) || strings.HasPrefix(issuer, "PROJECT.")) {
		p.fail(c.Issuer.Origin, "an issuer is a URL that starts with https://, or on GKE the workload pool")
	}
	for _, folder := range p.list(n.Get("folders")) {
		c.Folders = append(c.Folders, inventory.StatedFolder{Dir: p.fs.Rel(p.path(folder.Text, folder.Origin)), Environment: n.String("environment")})
	}
	return c
}

func (p *parser) toggle(n *inventory.Node) inventory.Value {
	if n.Kind != inventory.Absent && n.Kind != inventory.Bool {
		p.fail(n.Origin, n.Key+" is true or false")
	}
	return n.Value()
}

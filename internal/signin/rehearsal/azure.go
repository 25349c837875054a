package rehearsal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/signin/emulator"
)

func aksIssuer(tenant, key string) string {
	return "https://westeurope.oic.prod-aks.azure.com/" + tenant + "/" + sym.StandIn(sym.GUID, key) + "/"
}

func (p *Plan) joinAzure(s *signIn) {
	s.tenant = p.world.Symbols.New(sym.Symbol{Key: "tenant", Shape: sym.GUID})
	if s.Identity != nil && s.Identity.Account != "" {
		s.tenant = s.Identity.Account
	}
	named := append(jobTenants(s.Job), s.Tenant, s.Annotation(inventory.AzureTenantID))
	for _, program := range s.Programs {
		named = append(named, program.Env.Get("ARM_TENANT_ID").Value, program.Env.Get(azure.EnvTenantID).Value)
		if program.Client != nil {
			named = append(named, program.Client.Args.Value("tenant_id"))
		}
	}
	if s.Native() {
		p.values.Join(s.azure().Settings.TenantID, s.Cluster.Account)
	}
	for _, tenant := range named {
		if tenant.Set == sym.Yes && tenant.Text != "" && !s.has(azurecheck.TenantWrong) {
			p.values.Join(tenant.Text, s.tenant)
		}
	}
	p.values.Join(s.azure().Settings.TenantID, s.tenant)
	if !s.Mechanism.Federated {
		return
	}
	closest := azurecheck.DecisionOf(s.Path).Closest
	s.issuer = s.Token.Issuer
	switch {
	case s.Native() && s.Cluster.HasIssuer.On == sym.No:
		s.issuer = "https://" + s.Cluster.Name.Text + ".hcp.westeurope.azmk8s.io"
	case s.issuer != "":
	case closest == nil:
		s.issuer = aksIssuer(s.tenant, "cluster")
	case azurecheck.DecisionOf(s.Path).Issuer == sym.No:
		s.issuer = closest.Issuer.Text + "/" // with no cluster in view, only its slash can be wrong
	default:
		s.issuer = closest.Issuer.Text
		p.assume("the cluster's issuer is the one that " + closest.Address + " names")
	}
	if closest == nil {
		return
	}
	for _, pair := range [][2]string{{closest.Issuer.Text, s.issuer}, {closest.Subject.Text, s.Subject()}} {
		if s.M.Fork().Match(pair[0], pair[1]) == sym.Maybe && p.values.Join(pair[0], pair[1]) {
			p.assume(pair[0] + " in " + closest.Address + " is " + pair[1])
		}
	}
}

func (p *Plan) credentials(from []*inventory.Credential) (out []*inventory.Credential) {
	for _, c := range from {
		out = append(out, &inventory.Credential{Issuer: p.value(c.Issuer), Subject: p.value(c.Subject), Audiences: p.list(c.Audiences), Expression: p.value(c.Expression)})
	}
	return out
}

func (p *Plan) completeAzure(s *signIn) {
	if s.Host != nil {
		return
	}
	identity, token := p.identity(s), p.token(s, s.Token.Audience)
	if identity == nil || !s.Mechanism.Federated || !s.trustIsOpen() || azure.Decide(&sym.Matcher{}, token, identity.Credentials).Accepted == sym.Yes {
		return
	}
	p.assumeTrust(s, identity)
	identity.Credentials = append(identity.Credentials, &inventory.Credential{
		Issuer:    inventory.Text(token.Issuer, nil),
		Subject:   inventory.Text(token.Subject, nil),
		Audiences: []inventory.Value{inventory.Text(token.Audience, nil)},
	})
}

// hostIdentity makes an identity that no file declares.
func hostIdentity(address, tenant, resourceID string) *emulator.Identity {
	return &emulator.Identity{
		Cloud:      inventory.Azure,
		Address:    address,
		Tenant:     tenant,
		ResourceID: resourceID,
		ID:         sym.StandIn(sym.GUID, "client "+resourceID),
		ObjectID:   sym.StandIn(sym.GUID, "principal "+resourceID),
	}
}

func standInResource(kind, name string) string {
	return "/subscriptions/" + sym.StandIn(sym.GUID, "subscription") + "/resourcegroups/local/providers/" + kind + "/" + name
}

var hostTypes = map[emulator.NodeKind]string{
	emulator.VirtualMachine: "Microsoft.Compute/virtualMachines", emulator.ContainerInstances: "Microsoft.ContainerInstance/containerGroups", emulator.AppService: "Microsoft.Web/sites",
}

// AsHost makes the node an Azure host with a system-assigned identity, and every managed identity in view.
func (p *Plan) AsHost(kind emulator.NodeKind) {
	tenant := sym.StandIn(sym.GUID, "tenant")
	p.Node = emulator.Node{Kind: kind, Agent: true}
	for _, identity := range slices.Backward(p.Identities) {
		if identity.Cloud == inventory.Azure && !identity.Application {
			p.Node.Attached = append([]*emulator.Identity{identity}, p.Node.Attached...)
			tenant = identity.Tenant
		}
	}
	if kind != emulator.AADPodIdentity {
		p.Node.System = hostIdentity("the host's system-assigned identity", tenant, standInResource(hostTypes[kind], "host"))
	}
}

func (p *Plan) azureNode(s *signIn) emulator.Node {
	if s.Host != nil {
		return p.hostNode(s)
	}
	kubelet := hostIdentity("the node's kubelet identity", p.fill(s.tenant), standInResource(azure.IdentityType, "aks"+azure.KubeletSuffix))
	kubelet.OfNode = true
	node := emulator.Node{Kind: emulator.VirtualMachine, Attached: []*emulator.Identity{kubelet}}
	if s.Mechanism == azurecheck.AADPodIdentity || s.azure().PodIdentity.Installed {
		node.Kind = emulator.AADPodIdentity
		node.Attached = nil
	}
	if bound := p.Find(inventory.Azure, p.fill(s.asked)); s.Mechanism == azurecheck.AADPodIdentity && bound != nil && !s.azure().PodIdentity.Separated {
		node.Attached = []*emulator.Identity{bound}
	}
	if s.azure().Proxy && s.Selected != sym.No && s.azure().Webhook != sym.No {
		node.Sidecar = &emulator.Sidecar{Token: p.token(s, s.Token.Audience), ClientID: p.fill(s.asked)}
	}
	return node
}

func (p *Plan) hostNode(s *signIn) emulator.Node {
	h, tenant := s.Host.Machine, p.fill(s.tenant)
	node := emulator.Node{Kind: emulator.VirtualMachine}
	switch h.Kind {
	case inventory.ContainerGroup:
		node.Kind = emulator.ContainerInstances
	case inventory.ContainerApp:
		node.Kind = emulator.AppService // it serves tokens in the same way
	}
	if h.SystemAssigned != sym.No {
		node.System = hostIdentity("the system-assigned identity of "+h.Address, tenant, standInResource(hostTypes[node.Kind], p.fill(h.Name.Text)))
	}
	for _, id := range p.list(h.UserAssigned) {
		attached := hostIdentity(id.Text, tenant, id.Text)
		if i := slices.IndexFunc(p.Identities, func(i *emulator.Identity) bool { return strings.EqualFold(i.ResourceID, id.Text) }); i >= 0 {
			attached = p.Identities[i]
		}
		node.Attached = append(node.Attached, attached)
	}
	if id := p.fill(s.asked); s.Host.Attached == sym.Maybe && sym.GUID.Fits(id) {
		assumed := cmp.Or(p.identity(s), hostIdentity(id, tenant, id))
		node.Attached = append(node.Attached, assumed)
		p.assume(id + " is attached to " + h.Address)
	}
	return node
}

// injectAzure is what the pod gets from Azure's webhook, or what stands for it when a program asks for the token itself.
func (p *Plan) injectAzure(s *signIn, pod *inventory.Pod, account *inventory.Object) inventory.Injection {
	w := s.azure().Settings
	if s.Mechanism != azurecheck.WorkloadIdentity || s.Requested == "" && s.azure().Webhook == sym.No || pod == s.Pod && s.Selected == sym.No {
		return inventory.Injection{}
	}
	if pod == s.Pod && s.Selected == sym.Maybe {
		p.assume("the pod has the label " + inventory.AzureUse)
	}
	if s.Requested == "" && s.azure().Version.Min != s.azure().Version.Max {
		p.assume("the Azure webhook is installed, at version " + w.Version.String())
	}
	return w.Inject(s.M.Table, pod, account).Injection
}

package azurecheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var (
	cliLogin    = lazy.Compile(`\baz\s+login\b[^\n;&|]*--identity[^\n;&|]*`)
	cliIdentity = lazy.Compile(`\s(?:-u|--username|--client-id|--resource-id|--object-id)[\s=]+["']?([^\s"']+)`)
	exported    = lazy.Compile(`\b(ARM_USE_MSI|ARM_CLIENT_ID|AZURE_CLIENT_ID|MSI_ID|ARM_CLIENT_SECRET|AZURE_CLIENT_SECRET)=["']?([^\s"']+)`)
	comment     = lazy.Compile(`(?m)(^|\s)#.*$`)
	shellUse    = lazy.Compile(`^\$\{?(\w+)\}?$`)
)

// askedByLogin is the name of a path's Asked when a command gives the id, and no variable does.
const askedByLogin = "az login"

// commands is a script without its comments, which shell, PowerShell and cloud-init write alike, and with continued lines joined.
func commands(script string) string {
	return strings.ReplaceAll(comment.ReplaceAllString(script, ""), "\\\n", " ")
}

// logsInAsHost reports whether a script signs the Azure CLI in with a managed identity.
func logsInAsHost(script string) bool { return cliLogin.MatchString(commands(script)) }

// isRover reports whether an image is the CAF rover, which finds out who it is in its own way.
func isRover(image string) bool { return strings.Contains(image, "aztfmod/rover") }

// A Host is the caller of a managed identity: a program on a container group, container app or virtual machine.
type Host struct {
	*check.Path
	// Machine is where Program runs.
	Machine *inventory.Host
	Program inventory.Program
	// SignsIn is set when the program is known to ask for a managed identity.
	SignsIn bool
	// Uses is a variable that names a resource on which an attached identity has a role. It shows that an unknown program signs in.
	Uses *inventory.Node
	// Terraform is set when it is told to ask for one, and Login is its az login --identity, if it has one.
	Terraform bool
	Login     inventory.Value
	Attached  sym.Tri
}

// HostOf returns the caller of a path, or nil if that is no host.
func HostOf(p *check.Path) *Host {
	h, _ := p.Caller.(*Host)
	return h
}

// AddHosts gives a path to each program on a host that may use a managed identity.
func AddHosts(w *check.World) {
	for _, machine := range w.Hosts {
		for _, program := range machine.Programs {
			addProgram(w, machine, program)
		}
		// What the platform does with an attached identity is no sign-in of the user's, and gets a path only if it fails.
		for i, use := range machine.PlatformUses {
			p := newHost(w, machine, inventory.Program{})
			p.Asked = use
			p.SignsIn = true
			p.findAttached()
			isFirst := !slices.ContainsFunc(machine.PlatformUses[:i], func(other inventory.Var) bool { return other.Name == use.Name && other.Text == use.Text })
			if p.Attached == sym.No || isFirst && use.Name != inventory.RegistryIdentity && p.lacksGrant() {
				w.Paths = append(w.Paths, p.Path)
			}
		}
	}
}

// loginsOf lists a program's az logins with a managed identity. With none, it has one empty entry.
func loginsOf(program inventory.Program) []string {
	if logins := cliLogin.FindAllString(commands(program.Command.Text), -1); logins != nil {
		return logins
	}
	return []string{""}
}

// addProgram gives one path for each identity that a program asks for.
func addProgram(w *check.World, machine *inventory.Host, program inventory.Program) {
	seen := map[string]bool{}
	for _, login := range loginsOf(program) {
		p := newHost(w, machine, program)
		if p.follow(login) && !seen[p.Asked.Text] {
			seen[p.Asked.Text] = true
			p.addNeeds()
			w.Paths = append(w.Paths, p.Path)
		}
	}
}

func newHost(w *check.World, machine *inventory.Host, program inventory.Program) *Host {
	p := &Host{Path: w.NewPath(inventory.Azure), Machine: machine, Program: program}
	p.Caller = p
	p.Mechanism = ManagedIdentity
	if machine.SystemAssigned == sym.Yes {
		p.Implicit = "its system-assigned identity"
	}
	return p
}

// Names gives the path's scope, cloud and host.
func (p *Host) Names() finding.Path {
	h := p.Machine
	return finding.Path{Environment: h.Unit.InEnvironment(), Scope: h.Unit.Dir, Cloud: p.Cloud, Workload: &finding.Ref{Kind: h.Kind, Name: p.M.Show(h.Name.Text)}}
}

// Site says where the host is declared.
func (p *Host) Site() check.Site {
	return check.Site{Workload: &p.Machine.Meta, Owner: &p.Machine.Meta}
}

// Subject is empty, since a host presents no token.
func (p *Host) Subject() string { return "" }

// follow finds the identity that the program asks for, and reports whether it may ask at all. login is one of its az logins, or "".
func (p *Host) follow(login string) bool {
	h, program := p.Machine, p.Program
	inScript := func(text string) inventory.Value {
		return inventory.Text(text, inventory.Inside(program.Command.Origin, inventory.Pos{Line: 1, Column: 1}, nil, text))
	}
	settings := map[string]inventory.Value{}
	for _, n := range program.Env.Each() {
		settings[n.Key] = n.Value()
	}
	for _, m := range exported.FindAllStringSubmatch(commands(program.Command.Text), -1) {
		settings[m[1]] = inScript(m[2])
	}
	if settings["ARM_CLIENT_SECRET"].Text+settings["AZURE_CLIENT_SECRET"].Text != "" {
		return false
	}
	for _, name := range []string{"MSI_ID", azure.EnvClientID, "ARM_CLIENT_ID"} {
		if settings[name].Text != "" {
			p.Asked = inventory.Var{Name: name, Value: settings[name]}
		}
	}
	if login != "" {
		p.Login = inventory.Text(login, inScript("--identity").Origin)
	}
	p.Terraform = settings["ARM_USE_MSI"].Bool(sym.No) == sym.Yes
	// Where the choice matters, a variable that the program does not read chooses nothing.
	unread := login != "" && !isRover(program.Image.Text) || settings["ARM_USE_MSI"].Bool(sym.No) == sym.Yes && p.Asked.Name != "ARM_CLIENT_ID" && !isRover(program.Image.Text)
	if unread && h.SystemAssigned == sym.No && p.mustChoose() {
		p.Asked = inventory.Var{}
	}
	if m := cliIdentity.FindStringSubmatch(login); m != nil {
		p.Asked = inventory.Var{Name: askedByLogin, Value: inScript(m[1])}
		if use := shellUse.FindStringSubmatch(m[1]); use != nil && settings[use[1]].Text != "" {
			p.Asked.Value = settings[use[1]]
		}
	}
	p.SignsIn = login != "" || settings["ARM_USE_MSI"].Bool(sym.No) == sym.Yes || isRover(program.Image.Text) && h.SystemAssigned == sym.Yes
	if !p.SignsIn && p.Asked.Name == "ARM_CLIENT_ID" && settings["ARM_USE_MSI"].Bool(sym.Maybe) == sym.No {
		return false // the id is for some other way of signing in
	}
	if h.Kind == inventory.ContainerApp && p.Asked.Text == "" {
		p.readApp()
	}
	// A vault has no way in but Entra.
	needsOwn := h.SystemAssigned == sym.Yes && h.PrincipalID != "" && len(p.endpointNeeds()) > 0
	hasIdentity := h.SystemAssigned != sym.No || len(h.UserAssigned) > 0
	isMeantTo := p.Asked.Text != "" || h.Kind == inventory.ContainerGroup && hasIdentity
	if !p.SignsIn && p.Uses == nil && !needsOwn && !isMeantTo {
		return false
	}
	p.findAttached()
	// An application's id is there for another way of signing in, such as its users'.
	return p.SignsIn || p.Identity == nil || !p.Identity.Application
}

// mustChoose reports whether a request must name a user-assigned identity. A container app never takes its only one by default.
// https://learn.microsoft.com/azure/container-apps/managed-identity#connect-to-azure-services-in-app-code
func (p *Host) mustChoose() bool {
	count := len(p.Machine.UserAssigned)
	return count > 1 || count == 1 && p.Machine.Kind == inventory.ContainerApp
}

// readApp looks for signs in the variables of a container app, whose identity is often there only to pull its image.
func (p *Host) readApp() {
	for _, identity := range p.attachedIdentities() {
		for _, v := range p.Program.Env.Items {
			if !p.SignsIn && identity.ID.Text != "" && strings.Contains(v.Text, identity.ID.Text) {
				// The program takes the id under a name of its own, or in a connection string.
				p.Asked = inventory.Var{Name: v.Key, Value: inventory.Text(identity.ID.Text, v.Origin)}
				return
			}
			if p.Uses == nil && p.namesGranted(v, identity) {
				p.Uses = v
			}
		}
	}
}

// namesGranted reports whether a variable is the URL of a resource on which an identity has a role of its own.
func (p *Host) namesGranted(v *inventory.Node, identity *inventory.Identity) bool {
	isURL := strings.HasPrefix(v.Text, "https://") && !strings.Contains(v.Text, "?")
	return isURL && slices.ContainsFunc(p.World.Resources, func(r *inventory.Resource) bool {
		isOn := func(g *inventory.Grant) bool {
			return g.Principal.Text == identity.ObjectID && strings.HasPrefix(g.Scope.Text+"/", r.ID+"/")
		}
		return r.Name.Text == azure.NameInURL(v.Value()).Text && slices.ContainsFunc(p.World.GrantsTo(identity.ObjectID), isOn)
	})
}

// attachedIdentities lists the host's user-assigned identities that are in view.
func (p *Host) attachedIdentities() []*inventory.Identity {
	return check.Filter(p.World.Identities, func(i *inventory.Identity) bool { return isAttached(p.World, p.Machine, i) == sym.Yes })
}

func isAttached(w *check.World, h *inventory.Host, identity *inventory.Identity) (attached sym.Tri) {
	for _, id := range h.UserAssigned {
		attached = attached.Or(sym.Of(identity.ResourceID != "").And(w.Symbols.Matcher().MatchFold(id.Text, identity.ResourceID)))
	}
	return attached
}

// systemIdentity is how a container app's secret or registry names the system-assigned identity.
const systemIdentity = "System"

func (p *Host) findAttached() {
	h := p.Machine
	asked := p.Asked.Text
	if strings.EqualFold(asked, systemIdentity) {
		p.Attached = h.SystemAssigned
		return
	}
	if asked == "" {
		// With no id, the system-assigned identity is used, or else the only user-assigned one.
		p.Attached = h.SystemAssigned.Or(sym.Of(len(h.UserAssigned) == 1))
		if h.SystemAssigned != sym.No || len(h.UserAssigned) != 1 {
			return
		}
		asked = h.UserAssigned[0].Text
		p.Attached = h.UserAssigned[0].Set
	}
	for _, identity := range p.World.Identities {
		if identity.Cloud == inventory.Azure && (p.M.Equal(identity.ID.Text, asked) == sym.Yes || p.M.Equal(identity.ResourceID, asked) == sym.Yes ||
			p.Asked.Name == askedByLogin && p.M.Equal(identity.ObjectID, asked) == sym.Yes) {
			p.Identity = identity
			p.Join = check.Exactly
			asked = identity.ResourceID
		}
	}
	if p.Asked.Text == "" {
		return
	}
	if p.Identity == nil && !strings.HasPrefix(asked, "/") {
		// Some GUID, which may be that of any identity the host has.
		p.Attached = sym.Maybe.And(h.SystemAssigned.Or(sym.Of(len(h.UserAssigned) > 0)))
		return
	}
	for _, id := range h.UserAssigned {
		p.Attached = p.Attached.Or(p.M.MatchFold(id.Text, asked))
	}
}

// Prove judges the serviceaccount, injection or client link.
func (p *Host) Prove(link finding.Link) check.Verdict {
	switch h := p.Machine; {
	case link == finding.ServiceAccount && p.Attached == sym.Yes:
		return check.OK("the identity that is asked for is attached to " + h.Address)
	case link == finding.ServiceAccount:
		texts := []string{p.Asked.Text}
		for _, id := range h.UserAssigned {
			texts = append(texts, id.Text)
		}
		return check.Unknown("it is not known which attached identity is asked for", p.Settles(p.NeedsForID(), texts...))
	case link == finding.Injection:
		return check.OK("the host serves the managed-identity endpoint")
	case p.SignsIn:
		return check.OK("the program asks for a managed identity")
	}
	return check.Skipped("nothing is known of the program")
}

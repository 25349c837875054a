package azurecheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// The edits that attach an identity to a host, and make a program ask for it.

// The fields that attach and ask change.
var (
	attachFields = []string{"identity"}
	askFields    = []string{"container.environment_variables", "container.env", "container.command", "container.args", "custom_data", "user_data"}
)

func hostWays(propose func(*Host) edit.Ways) func(*check.Path, *check.Fault) edit.Ways {
	return func(p *check.Path, _ *check.Fault) edit.Ways { return propose(HostOf(p)) }
}

// An identityReference is an identity as the host's module writes it.
type identityReference struct{ id, clientID string }

// referTo reports false for an identity that another module declares.
func referTo(h *inventory.Host, i *inventory.Identity) (identityReference, bool) {
	module := func(m *inventory.Meta) string { return strings.TrimSuffix(m.Address, repair.Local(m.Address)) }
	beside := i.Unit == h.Unit && module(&i.Meta) == module(&h.Meta) && !i.Application
	return identityReference{repair.Refer(&i.Meta, "id", "resource_id"), repair.Refer(&i.Meta, "client_id", "client_id")}, beside
}

// attach adds a user-assigned identity, and keeps those that the host has.
func attach(h *inventory.Host, id string) edit.Ways {
	kind := repair.Text("type", "UserAssigned")
	if h.SystemAssigned == sym.Yes {
		kind.Text = "SystemAssigned, UserAssigned"
	}
	identity := edit.Block("identity", repair.List("identity_ids", edit.Expression("", id)))
	switch {
	case h.SystemAssigned == sym.Maybe || repair.IsModule(h.Address):
		return nil
	case len(h.UserAssigned) == 0:
		identity.Items = slices.Insert(identity.Items, 0, kind)
	}
	return repair.Each(edit.Edit{At: repair.At(h.Origin), Merge: repair.Object("", identity)})
}

// roverBuild is the year and month in a tag of rover's, such as 1.5.7-2310.0211.
var roverBuild = lazy.Compile(`-(\d{4})\.\d+`)

// loginFlag takes a resource id. It came with Azure CLI 2.69, in February 2025, and --username went with 2.73.
// https://github.com/Azure/azure-cli/pull/30525
func loginFlag(program inventory.Program) string {
	if build := roverBuild.FindStringSubmatch(program.Image.Text); isRover(program.Image.Text) && build != nil && build[1] < "2503" {
		return "--username"
	}
	return "--resource-id"
}

// ask makes the program name the identity, wherever it looks for one.
func (p *Host) ask(identity identityReference) edit.Ways {
	var variables []*inventory.Node
	switch {
	case isRover(p.Program.Image.Text):
		variables = append(variables, edit.Expression("MSI_ID", identity.id))
	case p.Terraform:
		variables = append(variables, edit.Expression("ARM_CLIENT_ID", identity.clientID))
	case p.Login.Text == "":
		variables = append(variables, edit.Expression(azure.EnvClientID, identity.clientID))
	}
	all := edit.Ways{nil}
	for _, v := range variables {
		all = repair.Both(all, p.setVariable(v))
	}
	if p.Login.Text == "" {
		return all
	}
	// The command is either a list of words, or one script.
	at, flag := repair.At(p.Login.Origin), loginFlag(p.Program)
	return repair.Both(all, repair.Each(
		repair.Swap(at, `"--identity"`, `"--identity", "`+flag+`", `+identity.id),
		repair.Swap(at, `--identity\b`, "--identity "+flag+" $${"+identity.id+"}"),
	))
}

func (p *Host) setVariable(v *inventory.Node) edit.Ways {
	if p.Program.Origin == nil {
		return nil
	}
	tree := repair.Object("environment_variables", v)
	if p.Machine.Kind == inventory.ContainerApp {
		tree = edit.Block("env", repair.Variable(v))
	}
	return repair.Each(edit.Edit{At: repair.At(p.Program.Origin), Merge: repair.Object("", tree)})
}

func attachAsked(p *Host) edit.Ways {
	if p.Identity == nil {
		return nil
	}
	if identity, ok := referTo(p.Machine, p.Identity); ok {
		return attach(p.Machine, identity.id)
	}
	return nil
}

// askForOnly has no way if there is a choice to make.
func askForOnly(p *Host) edit.Ways {
	attached := p.attachedIdentities()
	if len(p.Machine.UserAssigned) != 1 || len(attached) != 1 || p.Machine.SystemAssigned != sym.No {
		return nil
	}
	if identity, ok := referTo(p.Machine, attached[0]); ok {
		return p.ask(identity)
	}
	return nil
}

// systemGrants lists those that go to a host's system-assigned identity.
func systemGrants(w *check.World, h *inventory.Host) []*inventory.Grant {
	return check.Filter(w.Grants, func(g *inventory.Grant) bool {
		return g.Unit == h.Unit && strings.Contains(w.Symbols.Show(g.Principal.Text), h.Address+".identity")
	})
}

func roverChanges(p *check.Path, _ *check.Fault) repair.Intent {
	intent := repair.Intent{Sets: slices.Concat(attachFields, askFields)}
	for _, g := range systemGrants(p.World, HostOf(p).Machine) {
		intent.Of = append(intent.Of, &g.Meta)
	}
	return intent
}

// giveRoverIdentity declares one beside the container group. The system-assigned identity and its roles stay.
func giveRoverIdentity(p *Host) edit.Ways {
	const kind = "azurerm_user_assigned_identity"
	h, t := p.Machine, p.World.Symbols
	if len(h.UserAssigned) > 0 || strings.Contains(h.Address, "[") || repair.IsModule(h.Address) {
		return nil
	}
	label := strings.TrimPrefix(repair.Local(h.Address), "azurerm_container_group.")
	address, at := kind+"."+label, repair.At(h.Origin)
	// The identity cannot refer to the group that refers to it, so it repeats the group's own arguments.
	name := edit.Expression("name", `"id-${`+h.Written["name"]+`}"`)
	if literal, isLiteral := strings.CutPrefix(h.Written["name"], `"`); isLiteral {
		name = edit.Expression("name", `"id-`+literal)
	}
	arguments := []*inventory.Node{name}
	for _, key := range []string{"location", "resource_group_name"} {
		if h.Written[key] == "" {
			return nil
		}
		arguments = append(arguments, edit.Expression(key, h.Written[key]))
	}
	edits := []edit.Edit{{At: at, Add: repair.Resource(t, kind, label, arguments...)}}
	for _, g := range systemGrants(p.World, h) {
		principal := address + ".principal_id"
		edits = append(edits, edit.Edit{
			At:    repair.At(g.Origin),
			Copy:  repair.Label(t, g.Address[strings.LastIndex(g.Address, ".")+1:], "user_assigned"),
			Merge: repair.Object("", edit.Expression("principal_id", principal), edit.Expression("object_id", principal), repair.Remove("name")),
		})
	}
	identity := identityReference{address + ".id", address + ".client_id"}
	return repair.Both(repair.Both(attach(h, identity.id), p.ask(identity)), repair.One(edits...))
}

package azurecheck

import (
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// hostRecipe gives a host's programs a user-assigned identity.
var hostRecipe = &wire.Recipe{
	Mechanism: ManagedIdentity,
	Steps:     []*wire.Step{managedIdentityStep, attachStep, askStep, granter.Step(), wire.CallsStep},
	InWords: func(n wire.Names) (cloud, host string) {
		return "add the managed identity " + n.Identity + " to the identity block of " + n.Workload,
			"set " + azure.EnvClientID + " (for Terraform ARM_CLIENT_ID) to its client id, or give az login --identity that with --client-id"
	},
}

// likeHost repeats the host's resource group or location, since an identity cannot refer to a host that refers to it.
func likeHost(w *wire.Wiring, name string) *inventory.Node {
	h := w.Host
	source, group := h.Written[name], h.Written["resource_group_name"]
	if group == "" || !w.InRoot(repair.At(h.Origin)) || strings.Contains(h.Address, "[") {
		w.Obstacle = "the resource group of " + h.Address + " cannot be repeated; declare the identity yourself, and give it to --identity"
	}
	// A container app has no location of its own.
	if block, isName := strings.CutSuffix(group, ".name"); source == "" && isName && strings.Contains(block, "azurerm_resource_group.") {
		source = block + ".location"
	} else if source == "" {
		source = w.LookUp("azurerm_resource_group", h.Name.Text, edit.Expression("name", group)) + ".location"
	}
	return edit.Expression(name, source)
}

func targetReference(w *wire.Wiring) identityReference {
	if !w.InRoot(repair.At(w.Host.Origin)) {
		w.Obstacle = w.Host.Address + " is in a module, which would need a variable for the identity"
	}
	own := &w.Target.Meta
	return identityReference{w.OfIdentity(repair.Refer(own, "id", "resource_id"), "id"), w.IDReference()}
}

var attachStep = &wire.Step{
	What:     "attach the identity to the host",
	Precedes: true,
	Changes: func(*wire.Wiring) repair.Intent {
		return repair.Intent{Sets: []string{"identity.type"}, Extends: attachFields}
	},
	Done: func(w *wire.Wiring) sym.Tri { return sym.Of(isAttached(w.World, w.Host, w.Target) == sym.Yes) },
	Ways: func(w *wire.Wiring) []wire.Way {
		for _, p := range signers(w) {
			works := p.Attached == sym.Yes && (p.Asked.Text != "" || p.SignsIn && !p.mustChoose())
			if works && p.Identity != w.Target && (p.Identity != nil || p.Asked.Text != "") {
				return w.Fail("it already signs in as " + p.IdentityName() + "; give that one to --identity, or take it away first")
			}
		}
		id := targetReference(w).id
		return wire.Plainly(w.WithLookups(id, attach(w.Host, id)))
	},
}

// signers lists the host's programs that are known to sign in, or else its first container.
func signers(w *wire.Wiring) (known []*Host) {
	var first *Host
	for _, program := range w.Host.Programs {
		p := newHost(w.World, w.Host, program)
		p.follow(loginsOf(p.Program)[0])
		if p.SignsIn || p.Asked.Text != "" || isRover(program.Image.Text) {
			known = append(known, p)
		}
		if first == nil && program.Origin != nil {
			first = p
		}
	}
	if len(known) == 0 && first != nil {
		return []*Host{first}
	}
	return known
}

// asksAmiss returns a program that would not get the identity, or nil. A script that gets it by default is left alone.
func asksAmiss(w *wire.Wiring) *Host {
	return check.First(check.Filter(signers(w), func(p *Host) bool {
		named := p.Asked.Text != "" && (p.Login.Text == "" || p.Asked.Name == askedByLogin)
		return p.Identity != w.Target || !named && p.Program.Origin != nil
	}))
}

var askStep = &wire.Step{
	What:    "make its program ask for the identity",
	Changes: wire.Sets(askFields...),
	Done:    func(w *wire.Wiring) sym.Tri { return sym.Of(asksAmiss(w) == nil) },
	Ways: func(w *wire.Wiring) []wire.Way {
		identity, all, note := targetReference(w), edit.Ways{nil}, ""
		for _, p := range signers(w) {
			if p.Asked.Text != "" && p.Identity != w.Target {
				return w.Fail(p.Asked.Name + " already asks for " + p.IdentityName() + " at " + repair.At(p.Asked.Origin).String())
			}
			if p.Asked.Name != askedByLogin {
				all = repair.Both(all, p.ask(identity))
			}
			if p.Login.Text != "" && !isRover(p.Program.Image.Text) {
				note = "az login takes --resource-id from Azure CLI 2.69; an older one calls it --username"
			}
		}
		for _, g := range systemGrants(w.World, w.Host) {
			note += "\n" + g.Address + " goes to the system-assigned identity, which the program no longer uses; give the new one that role if it needs it"
		}
		return wire.Noting(strings.TrimSpace(note), w.WithLookups(identity.id+identity.clientID, all))
	},
}

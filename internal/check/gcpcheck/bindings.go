package gcpcheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/cloud/gcp"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// A bindingIndex finds Google's grants without a scan.
type bindingIndex struct {
	// onAccount holds all by the service account that they are on, and direct those for Kubernetes accounts by the one that they name.
	onAccount, direct *sym.Index[*inventory.Grant]
	// loose are the direct grants that do not plainly name an account in view.
	loose []*inventory.Grant
	// byMember holds all by their member, notDirect those that may be for a Kubernetes account and are not direct, and toGroups those for groups.
	byMember            *sym.Index[*inventory.Grant]
	notDirect, toGroups []*inventory.Grant
}

func indexOf(w *check.World) *bindingIndex { return check.Kept(w, indexBindings) }

func indexBindings(w *check.World) *bindingIndex {
	all := check.Filter(w.Grants, func(g *inventory.Grant) bool { return g.Cloud == inventory.GCP })
	index := &bindingIndex{}
	index.byMember = sym.NewIndex(w.Symbols, all, func(g *inventory.Grant) string {
		if member := g.Principal.Text; gcp.IsEveryone(member) || strings.HasPrefix(member, "principal") && !gcp.IsKubernetes(member) {
			return sym.Anything
		}
		return g.Principal.Text
	})
	index.notDirect = check.Filter(all, func(g *inventory.Grant) bool {
		member := g.Principal.Text
		return !isDirect(g) && (gcp.IsKubernetes(member) || gcp.ParsePoolMember(member) != nil || gcp.IsEveryone(member) || w.Symbols.Opaque(member))
	})
	index.toGroups = check.Filter(all, func(g *inventory.Grant) bool { return gcp.IsGroup(g.Principal.Text) })
	notOnResources := check.Filter(all, func(g *inventory.Grant) bool { return !gcp.IsResource(g.Scope.Text) })
	index.onAccount = sym.NewIndex(w.Symbols, notOnResources, func(g *inventory.Grant) string {
		if isInherited(g) {
			return sym.Anything
		}
		return boundAccount(w, g)
	})
	index.direct = sym.NewIndex(w.Symbols, check.Filter(all, isDirect), func(g *inventory.Grant) string {
		if m := memberForm.FindStringSubmatch(g.Principal.Text); m != nil {
			return m[2]
		}
		return sym.Anything
	})
	index.loose = check.Filter(index.direct.Possible(sym.Anything), func(g *inventory.Grant) bool {
		m := memberForm.FindStringSubmatch(g.Principal.Text)
		if m == nil {
			return true
		}
		accounts := w.OfName("ServiceAccount", m[2])
		return len(accounts) != 1 || accounts[0].Namespace.Text != m[1]
	})
	return index
}

// isDirect reports whether a grant gives Kubernetes accounts a role of their own, and not the right to impersonate.
func isDirect(g *inventory.Grant) bool {
	return gcp.IsKubernetes(g.Principal.Text) && g.Role.Text != gcp.WorkloadIdentityUser && !strings.Contains(g.Scope.Text, "@")
}

func projectOf(g *inventory.Grant) (id string, onProject bool) {
	id, ok := strings.CutPrefix(g.Scope.Text, "projects/")
	return id, ok && !strings.Contains(id, "/")
}

// isAboveProjects reports whether a binding of the files is on a folder or an organization, which may hold any project.
func isAboveProjects(g *inventory.Grant) bool {
	return g.Scope.Text == "folder" || g.Scope.Text == "organization"
}

// isInherited reports whether a binding is above service accounts, and has a role that may bear on acting as them.
// Source: "Manage access to service accounts" in Google's IAM documentation.
func isInherited(g *inventory.Grant) bool {
	if _, onProject := projectOf(g); !onProject && !isAboveProjects(g) {
		return false
	}
	isCustom := !strings.HasPrefix(g.Role.Text, "roles/")
	return strings.HasPrefix(g.Role.Text, "roles/iam.") || isCustom && gcp.IsKubernetes(g.Principal.Text)
}

// boundAccount is the e-mail of the service account that a binding is on.
func boundAccount(w *check.World, g *inventory.Grant) string {
	account := check.LastPart(g.Scope.Text)
	switch identity := w.WithOtherID(inventory.GCP, account); {
	case !strings.Contains(g.Scope.Text, "/serviceAccounts/") || strings.Contains(account, "@"):
	case identity != nil && identity.ObjectID == account:
		return identity.ID.Text
	case strings.Trim(account, "0123456789") == "":
		return sym.Anything // the unique id of some account
	}
	return account
}

// bindingsOn lists the bindings that are, or may be, on a service account or above it.
func bindingsOn(w *check.World, email, project string) []*inventory.Grant {
	known := *check.Kept(w, func(*check.World) *knownBindings { return &knownBindings{} })
	key := [2]string{email, project}
	if _, isKnown := known[key]; !isKnown {
		known[key] = findBindings(w, email, project)
	}
	return slices.Clone(known[key])
}

type knownBindings map[[2]string][]*inventory.Grant

func findBindings(w *check.World, email, project string) []*inventory.Grant {
	return check.Filter(indexOf(w).onAccount.Possible(email), func(g *inventory.Grant) bool {
		m := w.Symbols.Matcher()
		if id, onProject := projectOf(g); onProject {
			return project != "" && m.Match(id, project) != sym.No && isInherited(g)
		}
		if isAboveProjects(g) {
			return project != "" && isInherited(g)
		}
		match := m.Match(boundAccount(w, g), email)
		return match == sym.Yes || match == sym.Maybe && project != ""
	})
}

// ownBindings lists the bindings that are surely on a Google service account itself.
func ownBindings(w *check.World, identity *inventory.Identity) []*inventory.Grant {
	if identity.Cloud != inventory.GCP {
		return nil
	}
	return bindingsOn(w, identity.ID.Text, "")
}

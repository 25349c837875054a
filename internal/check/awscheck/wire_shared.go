package awscheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// A module of the user's that is called once for each account needs a statement in terms of its own variables.
// Its IRSA subject, or else their names, only suggest which those are. A way is kept if every call then trusts its own account, and no other.

// maxGuesses bounds the variables that are tried for a namespace or an account, since each pair costs a check.
const maxGuesses = 3

var (
	subjectTemplate  = lazy.Compile(inventory.SubjectPrefix + `((?:\$\{[\w.-]+\}|[\w.-])+):((?:\$\{[\w.-]+\}|[\w.-])+)"`)
	oneInterpolation = lazy.Compile(`^"\$\{([\w.-]+)\}"$`)
)

// asExpression writes a part of a template as HCL of its own.
func asExpression(part string) string { return oneInterpolation.ReplaceAllString(`"`+part+`"`, "$1") }

// throughVariables lists such ways, if the role's module has other calls or the account cannot be written out.
func throughVariables(w *wire.Wiring) (all edit.Ways) {
	role := w.Target
	where := repair.At(role.Origin)
	sameBlock := func(other *inventory.Identity) bool {
		return other != role && repair.Local(other.Address) == repair.Local(role.Address) && repair.At(other.Origin) == where
	}
	if w.InRoot(where) || !repair.IsTerraform(&role.Meta) || w.Symbols.Known(w.SignIn.AccountRef()) && !slices.ContainsFunc(w.World.Identities, sameBlock) {
		return nil
	}
	module := moduleOf(w, &role.Meta)
	subjects := subjectTemplate.FindAllStringSubmatch(module.Code(), maxGuesses)
	for _, parts := range subjects {
		all = append(all, podStatement(w, asExpression(parts[1]), asExpression(parts[2])).addTo(role)...)
	}
	variables := module.Variables()
	namespaces := guess(variables, "namespace")
	if namespace := w.SignIn.Namespace.Text; w.Symbols.Known(namespace) {
		namespaces = append(namespaces, w.Quoted(namespace))
	}
	variables = check.Filter(variables, func(name string) bool { return !strings.Contains(name, "namespace") })
	for _, account := range guess(variables, "account_name", "sa_name", "service_account", "serviceaccount", "name") {
		for _, namespace := range namespaces {
			all = append(all, podStatement(w, namespace, account).addTo(role)...)
		}
	}
	return all
}

// guess refers to the variables whose names end in one of some words, in the order of those.
func guess(variables []string, endings ...string) (found []string) {
	for _, ending := range endings {
		for _, name := range variables {
			if strings.HasSuffix(name, ending) && !slices.Contains(found, "var."+name) && len(found) < maxGuesses {
				found = append(found, "var."+name)
			}
		}
	}
	return found
}

// hasUnsureTags reports whether a trust asks for a namespace or account that may or may not be the sign-in's, as a wrong guess can.
func hasUnsureTags(w *wire.Wiring) bool {
	own := map[string]string{aws.NamespaceTag: w.SignIn.Namespace.Text, aws.AccountTag: w.SignIn.Account.Text}
	for _, s := range w.Target.Trust.Statements {
		for _, c := range s.Conditions {
			if want, isTag := own[c.Key.Text]; isTag && len(c.Values) == 1 && w.Symbols.Equal(c.Values[0].Text, want) == sym.Maybe {
				return true
			}
		}
	}
	return false
}

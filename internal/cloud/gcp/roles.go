package gcp

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/sym"
)

// This file says what a predefined role allows, and whom a member names.
// Source: "Roles and permissions" and "Principal identifiers" in Google's IAM documentation.

//go:embed predefined.tsv
var predefinedTable string

// GetAccessToken lets its holder act as a service account.
const GetAccessToken = "iam.serviceAccounts.getAccessToken"

var predefined = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(predefinedTable) {
		if name, permissions, isRow := strings.Cut(line, "\t"); isRow {
			all["roles/"+name] = strings.Fields(permissions)
		}
	}
	return all
})

// IsBasic reports whether a role is owner, editor or viewer.
func IsBasic(role string) bool {
	return role == "roles/owner" || role == "roles/editor" || role == "roles/viewer"
}

// InTable reports whether all that a role allows is known.
func InTable(role string) bool { return predefined()[role] != nil && !IsBasic(role) }

// Service is the first word of a permission, or of a predefined role's name.
func Service(name string) string {
	service, _, _ := strings.Cut(strings.TrimPrefix(name, "roles/"), ".")
	return service
}

// RoleAllows says whether a predefined role has a permission. One that is not in the table may.
func RoleAllows(role, permission string) sym.Tri {
	permissions := predefined()[role]
	isOfService := func(listed string) bool { return Service(listed) == Service(permission) }
	switch {
	case slices.Contains(permissions, permission):
		return sym.Yes
	case permissions == nil:
		return sym.Maybe
	// A new bucket gives the holders of basic roles more by bindings of its own. Source: "IAM roles for Cloud Storage".
	case IsBasic(role) && (Service(permission) == "storage" || !slices.ContainsFunc(predefined()["roles/owner"], isOfService)):
		return sym.Maybe
	}
	return sym.No
}

// NarrowestRole names the role of a permission's own service that has it and fewest others, or returns "".
func NarrowestRole(permission string) (best string) {
	for role, permissions := range predefined() {
		if Service(role) != Service(permission) || strings.Contains(role, ".legacy") || !slices.Contains(permissions, permission) {
			continue
		}
		if fewest := len(predefined()[best]); best == "" || len(permissions) < fewest || len(permissions) == fewest && role < best {
			best = role
		}
	}
	return best
}

// IsEveryone reports whether a member includes every caller that has signed in.
func IsEveryone(member string) bool {
	return member == "allUsers" || member == "allAuthenticatedUsers" || member == "principalSet://goog/public:all"
}

// IsGroup reports whether a member is a group, which may have service accounts in it.
func IsGroup(member string) bool {
	return strings.HasPrefix(member, "group:") || strings.HasPrefix(member, "principalSet://goog/group/")
}

// NamesAccount reports whether a member includes a service account.
func NamesAccount(m *sym.Matcher, member, email string) sym.Tri {
	if written, ok := strings.CutPrefix(member, "principal://iam.googleapis.com/projects/-/serviceAccounts/"); ok {
		return m.Match(written, email)
	}
	switch {
	case IsEveryone(member):
		return sym.Yes
	case strings.HasPrefix(member, "principalSet://cloudresourcemanager.googleapis.com/") && strings.HasSuffix(member, "/type/ServiceAccount"):
		return sym.Maybe // all those of a project, by its number
	}
	return m.Match(member, "serviceAccount:"+email)
}

// DeniedAs is a permission as a deny policy writes it. Source: "Permissions supported in deny policies".
func DeniedAs(permission string) string {
	service, rest, _ := strings.Cut(permission, ".")
	if service == "resourcemanager" {
		service = "cloudresourcemanager"
	}
	return service + ".googleapis.com/" + rest
}

// Denial is the part that Google's services share when they refuse a call, as public logs have it.
func Denial(permission string) string {
	return "Permission '" + permission + "' denied on resource (or it may not exist)."
}

// KnownPermissions lists those of the roles in the table. Google has many more.
func KnownPermissions() (all []string) {
	for _, permissions := range predefined() {
		all = append(all, permissions...)
	}
	return all
}

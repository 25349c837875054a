package gcp

import (
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file says where a binding applies. Source: "Using resource hierarchy for access control" and "Full resource names".

const buckets = "projects/_/buckets/"

// Bucket is the resource name of a bucket, which does not say what project holds it.
func Bucket(name string) string { return buckets + name }

var serviceHost = lazy.Compile(`^//[a-z]+\.googleapis\.com/`)

// ResourceName puts a gs:// URL or a full resource name into the form that bindings are compared in.
func ResourceName(text string) string {
	rest, isURL := strings.CutPrefix(text, "gs://")
	if !isURL {
		return strings.TrimSuffix(serviceHost.ReplaceAllString(text, ""), "/")
	}
	if bucket, object, _ := strings.Cut(rest, "/"); object != "" {
		return Bucket(bucket) + "/objects/" + object
	}
	return Bucket(strings.TrimSuffix(rest, "/"))
}

// IsResource reports whether a scope is one resource in a project, other than a service account.
func IsResource(scope string) bool {
	return strings.HasPrefix(scope, "projects/") && strings.Count(scope, "/") > 1 && !strings.Contains(scope, "/serviceAccounts/")
}

// ProjectIn is the project that a resource name holds, or "" if it does not say.
func ProjectIn(resource string) string {
	parts := strings.Split(resource, "/")
	if len(parts) < 2 || parts[0] != "projects" || parts[1] == "_" || parts[1] == "-" {
		return ""
	}
	return parts[1]
}

// SameProject compares two projects, each named by its id or by its number.
func SameProject(m *sym.Matcher, a, b string) sym.Tri {
	isNumber := func(s string) bool {
		symbol := m.Bare(s)
		return strings.Trim(s, "0123456789") == "" || symbol != nil && symbol.Shape == sym.Number
	}
	if a == "" || b == "" || isNumber(a) != isNumber(b) {
		return sym.Maybe
	}
	return m.Match(a, b)
}

// Covers reports whether a binding on a project or a resource applies to a resource. project holds that, and may be "".
// A binding inside the resource, such as on one key of a ring, does not.
func Covers(m *sym.Matcher, scope, resource, project string) sym.Tri {
	outer, inner := strings.Split(scope, "/"), strings.Split(resource, "/")
	const inProject = 2
	switch {
	case len(outer) == inProject:
		return SameProject(m, outer[1], project)
	case len(outer) > len(inner):
		return sym.No
	case inner[0] != "projects", len(outer) < inProject:
		return sym.Maybe
	}
	same := m.Match(strings.Join(outer[inProject:], "/"), strings.Join(inner[inProject:len(outer)], "/"))
	if same == sym.No || strings.HasPrefix(scope, buckets) {
		return same
	}
	return same.And(SameProject(m, outer[1], project))
}

// collections gives, for each service whose resources are read, the parts of their names that come after the project.
var collections = map[string][]string{
	"storage": {"buckets"}, "secretmanager": {"secrets"}, "pubsub": {"topics", "subscriptions"}, "cloudkms": {"keyRings"},
	"dns": {"managedZones"}, "bigquery": {"datasets"}, "artifactregistry": {"repositories"},
}

// Bears reports whether a permission can be used on the resource that a binding is on.
func Bears(scope, permission string) bool {
	for _, collection := range collections[Service(permission)] {
		if strings.Contains(scope, "/"+collection+"/") {
			return true
		}
	}
	return false
}

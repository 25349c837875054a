package gcp

import (
	"testing"

	"github.com/idpath/idpath/internal/model/sym"
)

// FuzzPermission holds any binding's scope and role to the laws of Google's IAM.
func FuzzPermission(f *testing.F) {
	f.Add("projects/a/secrets/b", "//secretmanager.googleapis.com/projects/a/secrets/b/versions/1", "secretmanager.versions.access")
	f.Add("projects/123", "gs://a/b", "storage.objects.get")
	f.Fuzz(func(t *testing.T, scope, resource, permission string) {
		m := sym.NewTable().Matcher()
		resource = ResourceName(resource)
		project := ProjectIn(resource)
		if Covers(m, scope, resource, project) == sym.Yes && IsResource(resource) && Covers(m, scope, resource+"/a/b", project) == sym.No {
			t.Error("a binding covers a resource, and not what is in it")
		}
		if role := NarrowestRole(permission); role != "" && RoleAllows(role, permission) != sym.Yes {
			t.Errorf("%s is advised, and does not allow it", role)
		}
		if RoleAllows("roles/unlisted."+scope, permission) != sym.Maybe {
			t.Error("a role that is not in the table gives a definite answer")
		}
	})
}

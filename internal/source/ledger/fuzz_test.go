package ledger

import (
	"slices"
	"strings"
	"testing"

	"github.com/idpath/idpath/internal/model/inventory"
)

// FuzzSearch demands that no text around a setting hides it, and that each line counts once.
func FuzzSearch(f *testing.F) {
	f.Add("resource \"aws_eks_pod_identity_association\" \"a\" {\n  # system:serviceaccount:a:b oidc", "}\nmodule b {\r\n  x = \"repo:a/b\"")
	f.Add(`path: /metadata/labels/azure.workload.identity~1use`, `echo a.svc.id.goog[b/c]`)
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + "\n  \"eks.amazonaws.com/role-arn\" = var.role\n" + after
		found := Search("a.tf", []byte(text))
		own := 2 + strings.Count(before, "\n")
		if !slices.ContainsFunc(found, func(s *inventory.Setting) bool { return s.At.Line == own }) {
			t.Errorf("the setting at line %d is not found", own)
		}
		last := 0
		for _, s := range found {
			if s.At.Line <= last || s.At.Line > 1+strings.Count(text, "\n") {
				t.Errorf("line %d comes after line %d", s.At.Line, last)
			}
			last = s.At.Line
		}
	})
}

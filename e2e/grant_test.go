//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestGrantedWorkloadsSignInAndValidate(t *testing.T) {
	mirror := writeTree(t, map[string]string{"rc": `provider_installation {
  filesystem_mirror { path = "` + filepath.Join(tools, "providers", "plugins") + `" }
}`})
	for name, c := range map[string][]string{
		"workload-identity": {"aks", "--role", "Key Vault Secrets User", "--scope", "kv-shop"},
		"irsa":              {"eks", "--policy", "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"},
		"pod-identity":      {"eks", "--policy", "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"},
		"gke-impersonation": {"gke", "--role", "roles/storage.objectViewer", "--scope", "gs://shop"},
	} {
		for _, style := range []string{"yaml", "helm", "typed"} {
			t.Run(name+"/"+style, func(t *testing.T) {
				t.Parallel()
				dir, grant := t.TempDir(), append([]string{idpath(), "grant", "-w", "deploy/shop-api", "--identity", "shop-api", "--mechanism", name, "--write"}, c[1:]...)
				for _, part := range []string{c[0], style} {
					if err := os.CopyFS(dir, os.DirFS(filepath.Join(project(), "internal/cli/testdata/grant", part))); err != nil {
						t.Fatal(err)
					}
				}
				if style == "typed" {
					grant = append(grant, "--import")
				}
				run(t, dir, nil, grant...).expect(0)
				run(t, dir, nil, idpath(), "check", "--fail-on", "warning").expect(0)
				run(t, dir, nil, idpath(), "rehearse", "-w", "deploy/shop-api", "--", "idpath", "probe").expect(0, "signed in as")
				for _, args := range [][]string{{"fmt", "-check"}, {"init"}, {"validate"}} {
					run(t, filepath.Join(dir, "infra"), []string{"TF_CLI_CONFIG_FILE=" + filepath.Join(mirror, "rc")}, append([]string{terraforms["tofu"]}, args...)...).expect(0, "!deprecated")
				}
			})
		}
	}
}

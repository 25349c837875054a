package load

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/manifest"
)

// azdRewrites lists the overlays that the Azure Developer CLI gives an identity as it deploys them. It runs each of a service's
// k8s.kustomize.edits as kustomize edit, in a folder below the service's project. Its file is azure.yaml, of which a repository may keep variants.
func (l *loader) azdRewrites() (all []source.Rewrite) {
	for _, path := range l.tree.manifests {
		if name := filepath.Base(path); name != "azure.yaml" && !strings.HasPrefix(name, "azure-") {
			continue
		}
		text, _ := l.fs.ReadText(path) // as a manifest, it gets its gap
		if !strings.Contains(string(text), "edits:") {
			continue
		}
		docs, _ := manifest.Parse(l.table, l.fs.Rel(path), text)
		for _, doc := range docs {
			for _, service := range doc.Each("services") {
				overlay := service.Get("k8s", "kustomize")
				if !slices.ContainsFunc(overlay.Each("edits"), addsIdentity) {
					continue
				}
				file := l.kustomize.File(filepath.Join(filepath.Dir(path), service.String("project"), overlay.String("dir")))
				all = append(all, source.Rewrite{Path: file, Doubt: "azd edits " + l.fs.Rel(file) + " as " + l.fs.Rel(path) + " says, and that is not followed"})
			}
		}
	}
	return all
}

func addsIdentity(edit *inventory.Node) bool {
	return strings.Contains(edit.Text, inventory.AzureClientID)
}

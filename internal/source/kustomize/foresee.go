package kustomize

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/manifest"
)

// What a build will hold can mostly be told from its files, at a small part of the cost.

// A Part is an object that goes into a build. Overlays may add to its name.
type Part struct{ Kind, Name string }

var generated = map[string]string{"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"}

// Parts lists the objects that a folder's kustomization and its bases read or generate.
func (b *Builder) Parts(dir string) (parts []Part) {
	seen := map[string]bool{}
	var add func(path string)
	add = func(path string) {
		if seen[path] {
			return
		}
		seen[path] = true
		if !b.FS.IsDir(path) {
			for _, doc := range manifest.Flatten(b.documents(path)) {
				parts = append(parts, Part{doc.String("kind"), doc.String("metadata", "name")})
			}
			return
		}
		k := b.kustomization(path)
		for field, kind := range generated {
			for _, entry := range k.Each(field) {
				parts = append(parts, Part{kind, entry.String("name")})
			}
		}
		for _, v := range slices.Concat(k.Values("bases"), k.Values("resources"), k.Values("components")) {
			add(files.Join(path, v.Text))
		}
	}
	add(dir)
	return parts
}

// plainKind matches a target's kind that is no pattern.
var plainKind = lazy.Compile(`^\w+$`)

// onlyPatches returns the kinds that a deployer's overlay patches, or nil if it may do anything else.
func onlyPatches(overlay *inventory.Node) (kinds []string) {
	for _, field := range overlay.Items {
		if field.Key != "patches" {
			return nil
		}
		for _, entry := range field.Items {
			kind := entry.String("target", "kind")
			if !plainKind.MatchString(kind) || entry.String("patch") == "" {
				return nil
			}
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// ignoresSchemas reports whether the build gives the same objects without the schemas of the kinds that a file defines.
func (fs *fileSystem) ignoresSchemas(path string) bool {
	return !slices.ContainsFunc(fs.allInputs(), func(in input) bool {
		if in.kind == patch {
			// A JSON patch fails where its path is missing.
			kind := in.target.String("kind")
			return in.doc.Kind == inventory.List && (!plainKind.MatchString(kind) || kind == manifest.DefinitionKind)
		}
		return in.kind == settings && mayCopyFrom(in.doc, filepath.Base(path))
	})
}

// mayCopyFrom reports whether a kustomization could take any part of a file into another object.
func mayCopyFrom(k *inventory.Node, name string) bool {
	for _, field := range k.Items {
		key := strings.ToLower(field.Key)
		if key == "replacements" || key == "vars" || slices.Contains(plugins, key) {
			return true
		}
		if !strings.HasSuffix(key, "generator") {
			continue
		}
		for _, entry := range field.Items {
			if slices.ContainsFunc(entry.Values("files"), func(file inventory.Value) bool { return strings.HasSuffix(file.Text, name) }) {
				return true
			}
		}
	}
	return false
}

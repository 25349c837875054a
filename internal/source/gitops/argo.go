package gitops

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/schema"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
)

// Source: reposerver/repository/repository.go in argoproj/argo-cd.

func (d *deployer) application() {
	spec := d.Spec()
	d.notRead(schema.Of("argoproj.io/Application").Check("spec.", spec))
	placement := d.Placement
	switch server, name := spec.String("destination", "server"), spec.String("destination", "name"); {
	case server != "" && !strings.Contains(server, "kubernetes.default"):
		placement = inventory.Placement{Server: server}
	case name != "" && name != "in-cluster":
		placement = inventory.Placement{Cluster: name}
	}
	field, sources := "spec.sources", spec.Each("sources")
	if len(sources) == 0 && spec.Get("source").Kind == inventory.Map {
		field, sources = "spec.source", []*inventory.Node{spec.Get("source")}
	}
	// What is synced is the dry source, rendered, and the other sources are then ignored. Source: GetSources in argoproj/argo-cd.
	if dry := spec.Get("sourceHydrator", "drySource"); dry.Kind == inventory.Map {
		field, sources = "spec.sourceHydrator.drySource", []*inventory.Node{dry}
	}
	for _, s := range sources {
		// A doubt about one source does not reach the others.
		one := *d
		one.argoSource(field, s, placement)
	}
}

func (d *deployer) argoSource(field string, s *inventory.Node, placement inventory.Placement) {
	dir := ""
	if s.String("path") != "" && !isWholeArtifact(s) {
		dir = d.dir(s.String("path"))
	}
	s = d.withOverrides(s, dir)
	unread := schema.Of("argoproj.io/source").Check(field+".", s)
	environment := d.environment(s)
	isChart := dir != "" && d.FS.IsFile(filepath.Join(dir, "Chart.yaml"))
	switch {
	case isChart, s.String("chart") != "", dir == "" && s.Get("helm").Kind == inventory.Map:
		if d.PlacesOnly {
			return
		}
		d.notRead(unread)
		if environment != "" {
			d.meta.Unit = &inventory.Unit{Dir: d.Unit.Dir, Parent: d.Unit, Environment: environment}
		}
		d.argoChart(s, dir, placement)
	case s.String("path") == "":
	case dir == "" || isTop(s.String("path")) || s.Get("plugin").Present() == sym.Yes:
		d.gap("its path " + s.String("path") + " is not in view, or needs a plugin")
	default:
		d.notRead(unread)
		overlay := d.argoOverlay(s, dir)
		f := &source.Folder{
			Apply:   source.Apply{Meta: d.meta, Placement: placement, Environment: environment, Namespace: d.Spec().Value("destination", "namespace")},
			Dir:     dir,
			Recurse: s.Value("directory", "recurse").Bool(sym.No) == sym.Yes,
			Overlay: overlay,
		}
		f.Include = d.glob(f, s.String("directory", "include"))
		f.Exclude = d.glob(f, s.String("directory", "exclude"))
		d.result.Folders = append(d.result.Folders, f)
	}
}

// environment names the one that an Application is for, where one folder holds those of several. It is "" when nothing says.
func (d *deployer) environment(s *inventory.Node) string {
	if d.Unit.Stages() != 0 || d.Unit.InEnvironment() != "" || d.Unit.ClusterFolder() != "" {
		return ""
	}
	var names []string
	for _, file := range slices.Backward(s.Values("helm", "valueFiles")) {
		names = append(names, strings.TrimSuffix(file.Text, filepath.Ext(file.Text)))
	}
	names = append(names, s.String("path"), d.Spec().String("destination", "name"))
	if own := inventory.EnvironmentIn(d.Name.Text); own != "" && strings.HasSuffix(d.Name.Text, "-"+own) {
		names = append(names, own)
	}
	for _, name := range names {
		if found := inventory.EnvironmentIn(name); found != "" && d.Symbols.Known(name) {
			return found
		}
	}
	return ""
}

// isWholeArtifact reports whether a source is all of an OCI artifact, which is how a chart in a registry can be named.
// Source: docs/user-guide/oci.md in argoproj/argo-cd.
func isWholeArtifact(s *inventory.Node) bool {
	return strings.HasPrefix(s.String("repoURL"), "oci://") && s.String("chart") == "" && isTop(s.String("path"))
}

// withOverrides merges the files in which a folder overrides its Application's options, as Argo CD Image Updater writes them.
func (d *deployer) withOverrides(s *inventory.Node, dir string) *inventory.Node {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + d.Name.Text + ".yaml"} {
		if dir == "" || !d.FS.IsFile(filepath.Join(dir, name)) {
			continue
		}
		for _, doc := range d.valuesFile(dir, inventory.Text(name, s.Origin)) {
			if doc.Rest() != "" {
				d.doubt(d.FS.Rel(filepath.Join(dir, name)) + " overrides " + d.meta.Address + ", and cannot be read")
				continue
			}
			s = s.Merge(inventory.NewMap(s.Key, s.Origin, doc.Get("helm"), doc.Get("kustomize"), doc.Get("directory"), doc.Get("plugin")))
		}
	}
	return s
}

var buildVariable = lazy.Compile(`\$\$|\$\{\w+\}|\$\w+`)

// expand fills in the variables of Argo CD's build environment that the files decide. Any other stays a placeholder, which is an unknown.
func (d *deployer) expand(s *inventory.Node, text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	known := map[string]string{
		"ARGOCD_APP_NAMESPACE":              d.Spec().String("destination", "namespace"),
		"ARGOCD_APP_PROJECT_NAME":           d.Spec().String("project"),
		"ARGOCD_APP_SOURCE_PATH":            s.String("path"),
		"ARGOCD_APP_SOURCE_TARGET_REVISION": s.String("targetRevision"),
	}
	// Outside Argo CD's own namespace, the name has the Application's namespace in front.
	if d.Namespace.Text == "argocd" {
		known["ARGOCD_APP_NAME"] = d.Name.Text
	}
	return buildVariable.ReplaceAllStringFunc(text, func(use string) string {
		if value := known[strings.Trim(use, "${}")]; value != "" {
			return value
		}
		return use
	})
}

// Package helm reads chart releases. A chart in view or in the cache is rendered with Helm's
// own engine; for any other, a table of known charts or the values stand in.
package helm

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/worker"
)

// A Reader reads releases. It is safe for concurrent use.
type Reader struct {
	FS      *files.FS
	Symbols *sym.Table
	// Everything keeps the objects that bear on no link.
	Everything bool

	// Download gives the archive or folder of a remote chart. It may be nil.
	Download func(repository, chart, version string) (string, error)

	// Memo holds what has been rendered. It may be nil.
	Memo *worker.Memo

	clock  *worker.Clock
	charts sync.Map
}

// NewReader returns a Reader that downloads nothing.
func NewReader(fs *files.FS, symbols *sym.Table) *Reader {
	return &Reader{FS: fs, Symbols: symbols, clock: &worker.Clock{Limit: timeout, Advice: "look for an endless loop"}}
}

// A release is one request being read.
type release struct {
	*inventory.Release
	table   *sym.Table
	request *source.Chart
	result  *source.Result
	// inputs are the user's values in order, each with its own origins.
	inputs []*inventory.Node
	values map[string]any
}

// Read reads one release.
func (r *Reader) Read(ctx context.Context, c *source.Chart) *source.Result {
	rel := &release{table: r.Symbols, request: c, result: &source.Result{}, Release: &inventory.Release{
		Meta: c.Meta, Placement: c.Placement, ValuesAt: c.ValuesAt, ValuesKey: c.ValuesKey, ValuesFile: c.ValuesFile, Name: c.Name, Namespace: c.Namespace,
		Version: version.Helm(c.Version.Text), VersionText: c.Version.Text, VersionAt: inventory.FirstOf(c.Version.Origin, c.Origin),
	}}
	rel.Repository, rel.Chart = path.Split(c.Chart)
	rel.Repository = strings.TrimSuffix(cmp.Or(c.Repository, rel.Repository), "/")
	if c.Version.Text == "" || r.Symbols.Known(c.Version.Text) {
		rel.Version = rel.Version.Newest()
	} else {
		rel.Version = version.Any
	}
	rel.result.Releases = append(rel.result.Releases, rel.Release)
	rel.mergeValues()

	reason, path := "its chart is not in view, so only its values were read; add --download", c.Path
	// failed is set when a chart that should be at hand is not.
	failed := false
	if path == "" {
		var err error
		path, err = r.download(cmp.Or(c.Download, c.Repository), c.Chart, c.Version.Text)
		if err != nil && !errors.Is(err, source.ErrNotDownloaded) {
			reason = "only its values were read, since " + err.Error()
			failed = true
		}
	}
	if path != "" {
		err := rel.render(ctx, r, path)
		if err == nil {
			return rel.result
		}
		name := rel.Chart
		if c.Path != "" {
			name = r.FS.Rel(c.Path)
		}
		reason = "chart " + name + " does not render: " + strings.Join(strings.Fields(err.Error()), " ")
		failed = true
	}
	modelled := c.Path == "" && rel.model()
	if failed || !modelled {
		rel.gap(reason)
		rel.result.Gaps[len(rel.result.Gaps)-1].Failed = failed
	}
	if !modelled {
		rel.guessNamespace()
		rel.guessAccounts(rel.strays(nil), nil)
	}
	return rel.result
}

// guessNamespace takes an unknown chart to read the keys with which others move their objects.
func (rel *release) guessNamespace() {
	for _, key := range []string{"namespaceOverride", "global.namespaceOverride", "forceNamespace"} {
		if override := rel.at(key).Value(); override.Set == sym.Yes && override.Text != "" && override.Text != rel.Namespace.Text {
			rel.Namespace = override
			rel.doubt("chart " + rel.Chart + " is taken to read " + key)
			return
		}
	}
	// These mean something else as often as not.
	for _, key := range []string{"namespace", "global.namespace"} {
		if other := rel.at(key); other.Kind == inventory.String && other.Text != "" && other.Text != rel.Namespace.Text {
			rel.doubt("the value " + key + " of " + rel.Address + " may move its objects")
		}
	}
	if rel.request.Destination.Text != "" {
		rel.doubt("chart " + rel.Chart + " is taken to write the release's namespace into its objects")
	}
}

func (r *Reader) download(repository, chart, version string) (string, error) {
	if r.Download == nil || !r.Symbols.Known(repository+chart+version) {
		return "", source.ErrNotDownloaded
	}
	path, err := r.Download(repository, chart, version)
	if err != nil {
		return "", err
	}
	return path, nil
}

// destination is the namespace of the objects that name none.
func (rel *release) destination() inventory.Value {
	if rel.request.Destination.Text != "" {
		return rel.request.Destination
	}
	return rel.Namespace
}

func (rel *release) gap(reason string) {
	rel.result.Gaps = append(rel.result.Gaps, &inventory.Gap{What: rel.Address, Reason: reason, Origin: rel.Origin, Unit: rel.Unit})
}

func (rel *release) add(o *inventory.Object) {
	o.Release = rel.Release
	o.Placement = rel.Placement
	rel.result.Objects = append(rel.result.Objects, o)
}

package engine

import (
	"cmp"
	"context"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/engine/config"
	"github.com/idpath/idpath/internal/engine/live"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/cluster"
	"github.com/idpath/idpath/internal/source/load"
)

// Live says how to read a running cluster and its cloud.
type Live struct {
	// Connect is called once any files have been read.
	Connect func(context.Context) (*cluster.Client, error)
	// Everywhere reads every namespace.
	NoCloud, Everywhere bool
	// Also are identities to ask the cloud about, whether or not a workload names them.
	Also map[inventory.Cloud][]source.Wanted
	// Asks are what each path will be asked about, beside its own needs. One with no Cloud stands for everything.
	Asks []check.Access
}

// readLive reads the cluster, and lays any files over it. It narrows the selection to what the cluster makes of it.
func (r *run) readLive(ctx context.Context) (err error) {
	asked := r.options.Live
	options := live.Options{
		NoCloud:    asked.NoCloud,
		Also:       asked.Also,
		Asks:       asked.Asks,
		ReadStacks: func(inv *inventory.Inventory) { load.ReadStacks(ctx, r.FS, inv) },
		Keep:       func(p *check.Path) bool { return r.Selection.Keeps(p.Names()) },
	}
	table := sym.NewTable()
	hasFiles := len(r.options.Paths) > 0
	if hasFiles {
		options.Files, err = r.loadOne(ctx)
	} else if facts := r.facts(config.Environment{}); len(facts.Files) > 0 {
		options.Files, err = load.FactsAlone(ctx, r.FS, load.Options{Facts: facts, Stdin: r.options.Stdin, Streams: r.options.Streams})
	}
	if err != nil {
		return err
	}
	if options.Files != nil {
		table = options.Files.Symbols
	}
	client, err := asked.Connect(ctx)
	if err != nil {
		return err
	}
	var scope cluster.Scope
	if !asked.Everywhere {
		r.Selection.Namespace = cmp.Or(r.Selection.Namespace, client.Namespace)
		scope.Kind, scope.Name = r.Selection.parts()
	}
	scope.Namespace = r.Selection.Namespace
	reader, err := live.Open(ctx, client, scope, table)
	if err != nil {
		return err
	}
	if reader.Name != "" {
		r.Selection.Workload = reader.Kind + "/" + reader.Name
	}
	if reader.ClusterScoped {
		r.Selection.Namespace = ""
	}
	now, meant := live.Read(ctx, reader, options)
	if !hasFiles {
		r.Views = []View{{Meant: catalog.Build(now)}}
	} else {
		r.Views = []View{{Meant: catalog.Build(meant), Now: catalog.Build(now)}}
	}
	// With files, a path or a question for the cloud there is still a result, in which what was refused is unknown.
	if !hasFiles && len(asked.Also) == 0 && len(r.Views[0].Meant.Paths) == 0 {
		return reader.Blind()
	}
	return nil
}

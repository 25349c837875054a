// Package terraform reads Terraform and OpenTofu root modules into the inventory.
package terraform

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
	"github.com/idpath/idpath/internal/source/worker"
)

// A Loader parses each module folder once. It is safe for concurrent use.
type Loader struct {
	FS      *files.FS
	Symbols *sym.Table

	// Download gives the folder of a remote module. Peers are the roots in view. Both may be nil.
	Download func(source, version string) (string, error)
	Peers    []*Peer
	// Everything asks for all that a root makes, and not only what bears on identity.
	Everything bool

	// Memo holds what the other side of a change has parsed. It may be nil.
	Memo *worker.Memo

	modules sync.Map // folder to func() *eval.Module
	roles   roleBook
}

// A reader turns the resources of one root into inventory.
type reader struct {
	*Loader
	*source.Result
	module *eval.Module
	root   *eval.Root
	unit   *inventory.Unit
	doubt  string
	// supposal is that of its inputs. With one, addresses holds those of all that has been read.
	supposal  *supposal
	addresses map[string]bool
	// readers are the roots on the way to this one, through their outputs, and peers those that have been entered.
	readers []string
	peers   map[*Peer]*eval.Scope
	// commits are the files that it writes to repositories.
	commits []*commit
	// disabledPools holds the setting of each workload identity pool that may be disabled, by its name.
	disabledPools map[string]inventory.Value
}

// readers says what to do with each resource type. Adding a type means adding a row.
var readers = joinTables(awsReaders, awsResourceReaders, guardReaders, nodeReaders, azureReaders, azureRoleReaders, googleReaders, googleResourceReaders(), kubernetesReaders(), helmReaders, gitOpsReaders, jobReaders)

var schema = eval.Schema(joinTables(awsSchema, awsResourceSchema, azureSchema, azureRoleSchema(), googleSchema, googleResourceSchema(), kubernetesSchema(), commonSchema, jobSchema))

type (
	readerTable = map[string]func(*reader, *eval.Block)
	attributes  = map[string]func(*eval.Block) any
)

func joinTables[V any](tables ...map[string]V) map[string]V {
	all := map[string]V{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// Read evaluates a root module.
func (l *Loader) Read(s *Sources, in Inputs, unit *inventory.Unit) *source.Result {
	return l.ReadPeer(&Peer{Sources: s, Inputs: in}, unit)
}

// ReadPeer is Read for one of the Peers. It keeps what the others may ask of it.
func (l *Loader) ReadPeer(p *Peer, unit *inventory.Unit) *source.Result {
	s, in := p.Sources, p.Inputs
	// The root is parsed again for each provider that is asked about, so that no syntax tree is kept.
	var pinned sync.Map
	unit.Pinned = func(provider string) version.Range {
		find, _ := pinned.LoadOrStore(provider, sync.OnceValue(func() version.Range {
			allowed, _ := l.newReader(s.Parse(), in, nil).providerVersion(provider)
			return allowed
		}))
		return find.(func() version.Range)()
	}
	read := func() *source.Result {
		m := s.Parse()
		in := in
		in.supposal = l.suppose(m, in)
		plain := l.read(m, in, unit)
		l.roles.add(plain.declaredRoles())
		return l.switchOn(plain, in).Result
	}
	return detach(read(), sync.OnceValue(read))
}

func (l *Loader) read(m *eval.Module, in Inputs, unit *inventory.Unit) *reader {
	if m.IsRoot() || in.Terragrunt {
		in.Library = ""
	}
	in.Doubt = cmp.Or(in.Doubt, in.Library)
	r := l.newReader(m, in, unit)
	r.root.Top().Walk(func(s *eval.Scope) {
		r.Modules = append(r.Modules, s.Module.Dir)
		for _, off := range s.DisabledCalls() {
			off.Unit = unit
			r.Disabled = append(r.Disabled, off)
		}
		for _, d := range s.Declarations() {
			read := readers[d.Type]
			if read == nil {
				read = googleGrantReader(d.Type)
			}
			if d.Has("provisioner") {
				for _, b := range d.Instances() {
					r.provisioners(b)
				}
			}
			if read == nil {
				continue
			}
			for _, b := range d.Instances() {
				read(r, b)
			}
			if off := d.Disabled(); off != nil {
				off.Unit = unit
				r.Disabled = append(r.Disabled, off)
			}
		}
	})
	r.weighCommits()
	r.Gaps = append(r.Gaps, r.root.Gaps()...)
	if gap := r.root.TooLarge(); gap != nil {
		r.Result = &source.Result{Inventory: inventory.Inventory{Gaps: []*inventory.Gap{gap}}}
	}
	for _, g := range r.Gaps {
		g.Unit = unit
	}
	r.Used = append(r.Used, r.root.FilesRead()...)
	if l.Everything {
		r.Made = r.made(in)
	}
	if in.Terragrunt {
		r.Terragrunt = r.Used
	}
	return r
}

func (l *Loader) newReader(m *eval.Module, in Inputs, unit *inventory.Unit) *reader {
	r := &reader{Loader: l, Result: &source.Result{}, module: m, unit: unit, doubt: in.Doubt, supposal: in.supposal, readers: []string{m.Dir}, peers: map[*Peer]*eval.Scope{}}
	r.open(in)
	return r
}

// nested returns a reader, not yet opened, for a root whose outputs this one reads.
func (r *reader) nested(m *eval.Module) *reader {
	return &reader{Loader: r.Loader, Result: &source.Result{}, module: m, unit: r.unit, readers: append(slices.Clip(r.readers), m.Dir), peers: r.peers}
}

func (r *reader) open(in Inputs) {
	if in.Terragrunt {
		r.openUnit(in)
		return
	}
	installed := sync.OnceValue(func() map[string]installedModule { return r.installed(r.module.Dir) })
	opts := eval.Options{
		FS: r.FS, Symbols: r.Symbols, Computed: r.schema(), Outputs: r.outputs,
		Resolve: func(c eval.Call) eval.Resolution { return r.resolve(c, installed) },
	}
	if in.supposal != nil {
		opts.Suppose = in.supposal.Supposition
		r.addresses = map[string]bool{}
	}
	r.gather(in, &opts)
	r.root = eval.New(r.module, opts)
}

func (r *reader) meta(b *eval.Block) inventory.Meta {
	m := b.Meta().In(r.unit)
	if r.supposal != nil {
		r.addresses[m.Address] = true
		m.Doubt = r.supposal.doubt(m.Address, cmp.Or(m.Doubt, b.Unread()))
	}
	m.Doubt = cmp.Or(m.Doubt, inventory.Guess(r.doubt), b.Unread())
	return m
}

// moreGrants says what gives a module's identity permissions that are not read, or returns "".
func moreGrants(b *eval.Block) string {
	inputs := b.UnreadGrants()
	if len(inputs) == 0 {
		return ""
	}
	return strings.Join(inputs, " and ") + " of " + b.Address()
}

// opaque lists a resource that may declare others in a language that is not read.
func (r *reader) opaque(b *eval.Block, reason string) {
	var inputs []string
	b.Args().Walk(func(_ []string, n *inventory.Node) { inputs = append(inputs, n.Text) })
	r.Gaps = append(r.Gaps, &inventory.Gap{
		What: b.Address(), Reason: reason, Origin: b.Meta().Origin, Hides: inventory.HidesCloud, Inputs: func() []string { return inputs },
	})
}

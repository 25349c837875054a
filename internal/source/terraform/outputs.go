package terraform

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// A Peer is a root module whose outputs another may read.
type Peer struct {
	Sources *Sources
	Inputs  Inputs

	once sync.Once
	// backend is "" for a root with none, and settings holds its literal arguments.
	backend  string
	settings map[string]string
}

// stateKeys lists, for each backend, the argument that names one state and then those that say where it is.
var stateKeys = map[string][]string{
	"s3": {"key", "bucket"}, "azurerm": {"key", "container_name", "storage_account_name"}, "gcs": {"prefix", "bucket"},
	"remote": {"name", "organization"}, "consul": {"path"}, "http": {"address"}, "kubernetes": {"secret_suffix"}, "pg": {"schema_name"},
}

func (p *Peer) describe() {
	p.once.Do(func() {
		if unit := p.Sources.unit; unit != nil && unit.backend != "" {
			p.backend, p.settings = unit.backend, unit.settings
			return
		}
		some := *p.Sources
		some.texts = slices.DeleteFunc(slices.Clone(some.texts), func(f eval.File) bool {
			return !bytes.Contains(f.Text, []byte("backend")) && !bytes.Contains(f.Text, []byte("workspaces"))
		})
		p.backend, p.settings = some.Parse().BackendSettings()
	})
}

// outputs returns the root whose outputs a terraform_remote_state or tfe_outputs reads, or nil.
// That root is evaluated again here, on demand. Its symbols are the same, since they come from addresses.
func (r *reader) outputs(b *eval.Block) *eval.Scope {
	backend, config := b.Text("backend"), b.Arg("config")
	if b.Type == "data.tfe_outputs" {
		backend = "remote"
		config = inventory.NewMap("", nil, b.Arg("organization"), b.Arg("workspace").Under("name"))
	} else if backend == "remote" {
		config = config.Merge(inventory.NewMap("", nil, block(config.Get("workspaces")).Get("name")))
	}
	peer, assumed := r.findPeer(backend, config)
	if peer == nil || slices.Contains(r.readers, peer.Sources.dir) {
		return nil
	}
	if assumed && r.unit != nil {
		r.unit.Assume(b.Address() + " reads the outputs of " + r.FS.Rel(peer.Sources.dir) + ", going by its name")
	}
	if r.peers[peer] == nil {
		other := r.nested(peer.Sources.Parse())
		other.open(peer.Inputs)
		r.peers[peer] = other.root.Top()
	}
	return r.peers[peer]
}

var separators = lazy.Compile(`[/_.-]+`)

// findPeer goes by the backends' settings, and for roots that leave theirs to the command line by a folder's name in the state's.
func (r *reader) findPeer(backend string, config *inventory.Node) (peer *Peer, assumed bool) {
	keys, t := stateKeys[backend], r.Symbols
	var sure, named []*Peer
	longest := 0
	for _, p := range r.Peers {
		if name := r.unit.InEnvironment(); backend == "local" && (p.Inputs.Name == "" || p.Inputs.Name == name) && filepath.Dir(files.Join(r.module.Dir, config.String("path"))) == p.Sources.dir && p.Sources.dir != r.module.Dir {
			return p, false
		}
		if keys == nil || p.Sources.dir == r.module.Dir {
			continue
		}
		p.describe()
		if p.backend != backend || slices.ContainsFunc(keys, func(key string) bool {
			return p.settings[key] != "" && config.String(key) != "" && t.Equal(p.settings[key], config.String(key)) == sym.No
		}) {
			continue
		}
		state := config.String(keys[0])
		if state != "" && p.settings[keys[0]] == state {
			sure = append(sure, p)
		}
		name := "-" + strings.Trim(separators.ReplaceAllString(cmp.Or(p.settings["prefix"], filepath.Base(p.Sources.dir)), "-"), "-") + "-"
		if (p.settings[keys[0]] == "" || !t.Known(state)) && len(name) >= longest && strings.Contains("-"+separators.ReplaceAllString(state, "-")+"-", name) {
			if len(name) > longest {
				named, longest = nil, len(name)
			}
			named = append(named, p)
		}
	}
	if len(sure) == 0 {
		sure, assumed = named, true
	}
	// Environments repeat names, and each reads its own.
	here := &inventory.Unit{Dir: r.FS.Rel(r.module.Dir), Environment: r.unit.InEnvironment()}
	sure = inventory.Nearest(here, sure, func(p *Peer) *inventory.Meta {
		return &inventory.Meta{Unit: &inventory.Unit{Dir: r.FS.Rel(p.Sources.dir), Environment: p.Inputs.Name}}
	})
	if len(sure) != 1 {
		return nil, false
	}
	return sure[0], assumed
}

// Outputs evaluates a root's outputs, as terraform output would print them. It is nil for a root that is too large.
func (l *Loader) Outputs(p *Peer) *inventory.Node {
	r := l.newReader(p.Sources.Parse(), p.Inputs, &inventory.Unit{Dir: l.FS.Rel(p.Sources.dir), Environment: p.Inputs.Name})
	outputs := r.root.Top().Outputs()
	if r.root.TooLarge() != nil {
		return nil
	}
	return outputs
}

// Dir is the root's folder.
func (p *Peer) Dir() string { return p.Sources.dir }

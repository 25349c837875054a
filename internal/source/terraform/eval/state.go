package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// A State holds attribute values from a state file or from `terraform show -json`.
// A nil *State holds nothing.
type State struct {
	resources map[string]*storedResource
	variables map[string]cty.Value
	// replaced holds the attributes that resources have before a plan replaces them.
	replaced *State
}

type storedResource struct {
	attrs     map[string]json.RawMessage
	sensitive map[string]bool
}

type stateFile struct {
	// A state file.
	Version   int `json:"version"`
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			IndexKey   json.RawMessage            `json:"index_key"`
			Deposed    string                     `json:"deposed"`
			Attributes map[string]json.RawMessage `json:"attributes"`
			Sensitive  []json.RawMessage          `json:"sensitive_attributes"`
		}
	}
	// The output of show -json, for a state or a plan.
	FormatVersion string       `json:"format_version"`
	Values        *shownValues `json:"values"`
	Planned       *shownValues `json:"planned_values"`
	Prior         struct {
		Values *shownValues
	} `json:"prior_state"`
	Variables map[string]struct{ Value json.RawMessage }
	Changes   []struct {
		Address string
		Change  struct {
			Actions []string
			Before  map[string]json.RawMessage
		}
	} `json:"resource_changes"`
}

type shownValues struct {
	Root shownModule `json:"root_module"`
}

type shownModule struct {
	Resources []struct {
		Address, Mode string
		Values        map[string]json.RawMessage
		Sensitive     map[string]json.RawMessage `json:"sensitive_values"`
	}
	Children []shownModule `json:"child_modules"`
}

// LooksShown reports whether JSON text starts as the output of `terraform show -json` does.
func LooksShown(text []byte) bool {
	head := text[:min(len(text), 512)]
	return bytes.Contains(head, []byte(`"format_version"`)) && bytes.Contains(head, []byte(`"terraform_version"`))
}

// ParseState reads a state file of format 4, or the output of `terraform show -json`.
func ParseState(f File) (*State, error) {
	if bytes.HasPrefix(f.Text, []byte("PK")) {
		return nil, errors.New("it is a binary plan; pass the output of terraform show -json")
	}
	var file stateFile
	if err := json.Unmarshal(f.Text, &file); err != nil {
		// The library's message may quote the file, which holds secrets.
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(f.Text[:syntax.Offset], []byte("\n"))
		}
		return nil, fmt.Errorf("it is not a Terraform state in JSON (line %d); pass the output of terraform state pull or terraform show -json", line)
	}
	s := &State{resources: map[string]*storedResource{}, variables: map[string]cty.Value{}}
	switch {
	case file.FormatVersion != "":
		// A plan leaves out what it will replace, so only data sources come from its prior state.
		s.addShown(file.Prior.Values, true)
		s.addShown(file.Values, false)
		s.addShown(file.Planned, false)
		s.replaced = &State{resources: map[string]*storedResource{}}
		for _, c := range file.Changes {
			if slices.Contains(c.Change.Actions, "delete") && slices.Contains(c.Change.Actions, "create") {
				delete(c.Change.Before, "name") // it may be why
				s.replaced.resources[c.Address] = &storedResource{attrs: c.Change.Before}
			}
		}
		for name, v := range file.Variables {
			s.variables[name] = fromJSON(v.Value)
		}
	case file.Version == 4:
		s.addStored(&file)
	default:
		return nil, errors.New("it is neither a state of format 4 nor the output of terraform show -json; encrypted states need terraform state pull")
	}
	return s, nil
}

func (s *State) addStored(file *stateFile) {
	for _, r := range file.Resources {
		address := r.Type + "." + r.Name
		if r.Mode == "data" {
			address = "data." + address
		}
		address = strings.TrimPrefix(r.Module+"."+address, ".")
		for _, instance := range r.Instances {
			if instance.Deposed != "" {
				continue
			}
			stored := &storedResource{instance.Attributes, map[string]bool{}}
			for _, raw := range instance.Sensitive {
				var path []struct{ Value json.RawMessage }
				var name string
				if json.Unmarshal(raw, &path) == nil && len(path) > 0 && json.Unmarshal(path[0].Value, &name) == nil {
					stored.sensitive[name] = true
				}
			}
			suffix := ""
			if len(instance.IndexKey) > 0 {
				suffix = "[" + string(instance.IndexKey) + "]"
			}
			s.resources[address+suffix] = stored
		}
	}
}

func (s *State) addShown(values *shownValues, dataOnly bool) {
	if values == nil {
		return
	}
	for _, r := range values.Root.Resources {
		if dataOnly && r.Mode != "data" {
			continue
		}
		stored := &storedResource{r.Values, map[string]bool{}}
		for name, marks := range r.Sensitive {
			stored.sensitive[name] = bytes.Contains(marks, []byte("true"))
		}
		s.resources[r.Address] = stored
	}
	for _, child := range values.Root.Children {
		s.addShown(&shownValues{child}, dataOnly)
	}
}

func fromJSON(raw json.RawMessage) cty.Value {
	var v ctyjson.SimpleJSONValue
	if v.UnmarshalJSON(raw) != nil {
		return null
	}
	return v.Value
}

func (s *State) variable(name string) (cty.Value, bool) {
	if s == nil {
		return null, false
	}
	v, ok := s.variables[name]
	return v, ok
}

// Fit counts the stored resources that the module declares, to tell which root a state belongs to.
func (s *State) Fit(m *Module) int {
	n := 0
	for address := range s.resources {
		address, _, _ = strings.Cut(address, "[")
		parts := strings.Split(address, ".")
		if m.Declares(address) || parts[0] == "module" && len(parts) > 1 && m.Declares("module."+parts[1]) {
			n++
		}
	}
	return n
}

// Older states mark nothing as sensitive, so names are checked too.
var secretName = lazy.Compile(`(?i)secret|password|token|private|_key$|connection_string|kube_(admin_)?config|^(value|data|result|content|plaintext)$`)

func (b *Block) storedResource() *storedResource {
	state := b.env.opts.State
	if state == nil || b.resource == nil {
		return nil
	}
	r := b.resource
	found := state.resources[r.address]
	if found == nil && r.env.Module.Dir == "" {
		// A built-in model need not name its resources as the real module does.
		var candidates []string
		for address := range state.resources {
			if strings.HasPrefix(address, r.env.prefix+r.Type+".") {
				candidates = append(candidates, address)
			}
		}
		if len(candidates) == 1 {
			found = state.resources[candidates[0]]
		}
	}
	if found == nil {
		return nil
	}
	// A resource stored under another name is about to be replaced, and its ids with it.
	if name, ok := primitive(fromJSON(found.attrs["name"])); ok && r.Text("name") != "" && r.env.table.Equal(r.Text("name"), name) == sym.No {
		return nil
	}
	return found
}

// stored reads an attribute from state, never a sensitive one.
func (b *Block) stored(path string) (cty.Value, bool) {
	r := b.storedResource()
	steps := strings.Split(path, ".")
	if r == nil || r.attrs[steps[0]] == nil || r.sensitive[steps[0]] || secretName.MatchString(steps[0]) {
		return null, false
	}
	v := fromJSON(r.attrs[steps[0]])
	for _, step := range steps[1:] {
		var err error
		if v, err = b.env.index(v, cty.StringVal(step)); err != nil || secretName.MatchString(step) {
			return null, false
		}
	}
	return b.withoutSecrets(v, b.resource.address+"."+path), !v.IsNull()
}

func (b *Block) withoutSecrets(v cty.Value, address string) cty.Value {
	switch {
	case isMap(v):
		attrs := maps.Clone(v.AsValueMap())
		for name, item := range attrs {
			attrs[name] = b.withoutSecrets(item, address+"."+name)
			if secretName.MatchString(name) {
				attrs[name] = b.env.symbol(address+"."+name, sym.Symbol{})
			}
		}
		return cty.ObjectVal(attrs)
	case isSequence(v):
		items := v.AsValueSlice()
		for i := range items {
			items[i] = b.withoutSecrets(items[i], address+"["+strconv.Itoa(i)+"]")
		}
		return cty.TupleVal(items)
	}
	return v
}

// Stored is a scalar attribute from state, or "".
func (b *Block) Stored(path string) string {
	v, _ := b.stored(path)
	text, _ := primitive(v)
	return text
}

// Former is a scalar attribute that the resource loses when a plan replaces it, or "".
func (b *Block) Former(path string) string {
	state := b.env.opts.State
	if state == nil {
		return ""
	}
	b.env.opts.State = state.replaced
	defer func() { b.env.opts.State = state }()
	return b.Stored(path)
}

// StoredNearby returns what a pattern captures in one attribute of the stored
// resources, if they all agree. It finds the account that a whole root uses.
func (b *Block) StoredNearby(attribute string, pattern *lazy.Regexp) string {
	var found []string
	if state := b.env.opts.State; state != nil {
		for address, r := range state.resources {
			if m := pattern.FindSubmatch(r.attrs[attribute]); m != nil && !strings.Contains("."+address, ".data.") {
				found = append(found, string(m[1]))
			}
		}
	}
	slices.Sort(found)
	if len(slices.Compact(found)) == 1 {
		return found[0]
	}
	return ""
}

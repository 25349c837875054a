package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/manifest"
)

var setParsers = map[source.SetMode]func(string, map[string]any) error{
	source.SetAuto: strvals.ParseInto, source.SetString: strvals.ParseIntoString, source.SetLiteral: strvals.ParseLiteralInto,
	source.SetJSON: strvals.ParseJSON,
}

// mergeValues merges the user's values, and applies each set with Helm's own parser, which decides its type.
func (rel *release) mergeValues() {
	merged := inventory.NewMap("", rel.Origin)
	for _, layer := range rel.request.Values {
		if rest := layer.Rest(); rest != "" {
			needs := rel.table.Needs(rest)
			rel.Doubt = cmp.Or(rel.Doubt, &inventory.Doubt{
				Reason: "some values of " + rel.Address + " are not known; they need " + cmp.Or(needs, "to be in view"),
				Values: cmp.Or(needs, "all the values of "+rel.Address),
			})
		}
		if layer.Kind == inventory.Map {
			merged = merged.Merge(layer)
			rel.inputs = append(rel.inputs, layer)
		}
	}
	rel.values = merged.Data().(map[string]any)
	padding := 0
	for _, s := range rel.request.Sets {
		setting, alone := s.Name.Text+"="+s.Value.Text, map[string]any{}
		if rel.table.Opaque(s.Name.Text) {
			rel.doubt("the name of a set of " + rel.Address + " is not known")
		}
		padding += indexSum(setting)
		if padding > maxPadding {
			rel.gap(fmt.Sprintf("the list indexes in its sets add up to more than %d", maxPadding))
			rel.doubt("some sets of " + rel.Address + " were not applied")
			break
		}
		if setParsers[s.Mode](setting, alone) != nil || setParsers[s.Mode](setting, rel.values) != nil {
			// Helm's message quotes the value, which may be a secret.
			rel.gap("Helm cannot parse its set " + s.Name.Text + "; escape the commas in the value")
			continue
		}
		layer := rel.node("", alone)
		layer.Walk(func(_ []string, n *inventory.Node) {
			n.Origin = s.Value.Origin
			if len(n.Items) > 0 {
				n.Origin = s.Name.Origin
			} else {
				n.Origin = setOrigin{s.Value.Origin, s.Name.Origin}
			}
		})
		merged = withSet(merged, layer, len(listIndex.FindAllString(s.Name.Text, -1)))
		rel.inputs = append(rel.inputs, layer)
	}
	rel.Values = merged
}

// maxPadding bounds the nulls with which Helm fills a list up to the index that a set names.
const maxPadding = 200_000

var listIndex = lazy.Compile(`\[\+?0*(\d{1,5})\]`)

func indexSum(setting string) (sum int) {
	for _, m := range listIndex.FindAllStringSubmatch(setting, -1) {
		index, _ := strconv.Atoi(m[1]) // the pattern admits only digits
		sum += index
	}
	return sum
}

// A setOrigin is the origin of a value that a set gives, whose key is in the set's name.
type setOrigin struct {
	inventory.Origin
	name inventory.Origin
}

func (o setOrigin) KeyOrigin() inventory.Origin { return o.name }

func (rel *release) doubt(reason string) { rel.Doubt = cmp.Or(rel.Doubt, inventory.Guess(reason)) }

func (rel *release) node(key string, v any) *inventory.Node {
	n := &inventory.Node{Key: key, Kind: inventory.String, Text: fmt.Sprint(v)}
	switch v := v.(type) {
	case nil:
		n.Kind = inventory.Null
		n.Text = ""
	case bool:
		n.Kind = inventory.Bool
	case int64:
		n.Kind = inventory.Number
		n.Text = strconv.FormatInt(v, 10)
	case float64:
		n.Kind = inventory.Number
	case []any:
		n.Kind = inventory.List
		n.Text = ""
		for _, item := range v {
			n.Append(rel.table, rel.node("", item))
		}
	case map[string]any:
		n.Kind = inventory.Map
		n.Text = ""
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Append(rel.table, rel.node(key, v[key]))
		}
	}
	return n
}

// A stray is a value that names an identity, at the keys that hold it.
type stray struct {
	path  []string
	node  *inventory.Node
	cloud inventory.Cloud
}

func (s stray) holder() string { return strings.Join(s.path[:len(s.path)-1], ".") }

// strays finds the identity annotations in the values, but for those under the given keys.
func (rel *release) strays(read []string) []stray {
	var out []stray
	rel.Values.Walk(func(path []string, n *inventory.Node) {
		for _, cloud := range inventory.Clouds {
			s := stray{slices.Clone(path), n, cloud}
			if n.Key == inventory.IdentityKeys[cloud] && n.Text != "" && !slices.Contains(read, s.holder()) {
				out = append(out, s)
			}
		}
	})
	return out
}

// ownKeys match the keys that charts invent for an identity.
var ownKeys = map[inventory.Cloud]*lazy.Regexp{
	inventory.Azure: lazy.Compile(`(?i)client[-_]?id$`),
	inventory.AWS:   lazy.Compile(`(?i)(role[-_]?arn|iam[-_]?role)$`),
	inventory.GCP:   lazy.Compile(`(?i)(gcp|google)[-_a-z]*service[-_]?account$`),
}

// noteIgnored lists the identity settings that left no trace in the rendered output.
func (rel *release) noteIgnored(output, instead string) {
	rel.Values.Walk(func(path []string, n *inventory.Node) {
		// The patterns are slow, and few keys end as they do.
		if n.Kind != inventory.String || n.Text == "" || !inventory.EndsIn(n.Key, "id", "arn", "role", "account") {
			return
		}
		for _, cloud := range inventory.Clouds {
			if !ownKeys[cloud].MatchString(n.Key) || strings.Contains(output, n.Text) {
				continue
			}
			ignored := inventory.Ignored{Path: strings.Join(path, "."), Node: n, Cloud: cloud}
			if n.Key == inventory.IdentityKeys[cloud] {
				ignored.Path = stray{path: path}.holder()
				ignored.Instead = instead
			}
			rel.Ignored = append(rel.Ignored, ignored)
		}
	})
}

// guessAccounts makes the ServiceAccounts that the values of an unknown chart speak of.
// A name that is only guessed can confirm a match, but never prove a mismatch. read lists the keys that a model has read.
func (rel *release) guessAccounts(strays []stray, read []string) {
	done := map[string]bool{}
	account := func(holder []string, annotations *inventory.Node) {
		key := strings.Join(holder, ".")
		settings := rel.Values.Get(holder...)
		if done[key] || settings.Value("create").Bool(sym.Yes) == sym.No {
			return
		}
		done[key] = true
		name := settings.Value("name").Else(settings.Value("serviceAccountName"))
		if len(holder) > 0 {
			name = name.Else(rel.Values.Get(holder[:len(holder)-1]...).Value("serviceAccountName"))
		}
		name = name.Else(rel.Values.Value("global", "serviceAccountName"))
		if name.Text == "" {
			name = inventory.Text(rel.table.New(sym.Symbol{
				Key: rel.Unit.Dir + rel.Unit.InEnvironment() + rel.Address + rel.Name.Text + key, Label: "account of release " + rel.table.Show(rel.Name.Text),
				Shape: sym.Label, Default: rel.fullname(rel.Chart), Needs: "the chart (--download), or the account's name beside its annotations in the values",
			}), annotations.Origin)
		}
		meta := rel.Meta
		meta.Origin = inventory.FirstOf(settings.Origin, rel.Origin)
		o := inventory.Build(meta, "v1", "ServiceAccount", rel.Namespace, name, []*inventory.Node{annotations.Under("annotations")})
		if len(holder) > 1 {
			o.Component = holder[0]
		}
		rel.add(o)
	}
	for _, s := range strays {
		if holder := s.path[:len(s.path)-1]; strings.Contains(strings.ToLower(s.holder()), "serviceaccount") && !slices.Contains(holder, "") {
			account(holder[:len(holder)-1], rel.Values.Get(holder...))
		}
	}
	// An account with a name and no annotation may be bound through Pod Identity.
	rel.Values.Walk(func(path []string, n *inventory.Node) {
		if n.Key != "serviceAccount" || n.Get("name").Kind != inventory.String || n.String("name") == "" || slices.Contains(path, "") {
			return
		}
		// A model leaves out some of a chart's components.
		key := strings.Join(path, ".")
		if !rel.Modelled || !slices.Contains(read, key+".annotations") && !plausible.MatchString(strings.TrimPrefix(key, rel.Chart+".")) {
			account(slices.Clone(path), &inventory.Node{Kind: inventory.Map, Origin: n.Origin})
		}
	})
}

// setter returns where the user's values give a rendered scalar, and else where the chart's own do.
func (rel *release) setter(defaults *inventory.Node, n *inventory.Node) *inventory.Node {
	if n.Kind == inventory.Map || n.Kind == inventory.List || n.Text == "" {
		return nil
	}
	if found := manifest.Setter(rel.inputs, n.Key, n.Text); found != nil {
		return found
	}
	return manifest.Setter([]*inventory.Node{defaults}, n.Key, n.Text)
}

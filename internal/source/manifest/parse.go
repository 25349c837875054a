// Package manifest reads YAML and JSON into nodes that keep their positions.
package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// An Error is a document that does not parse, or is too large to.
type Error struct {
	Pos    inventory.Pos
	Reason string
	// TooLarge is set when the document passes a limit, and may be well formed.
	TooLarge bool
}

func (e Error) Error() string { return fmt.Sprintf("line %d: %s", e.Pos.Line, e.Reason) }

// Malformed reports whether there is an error that is not about size.
func Malformed(errs []Error) bool {
	return slices.ContainsFunc(errs, func(e Error) bool { return !e.TooLarge })
}

// Parse reads every document of a file. One that does not parse is returned as
// an error, and the others are still read.
func Parse(t *sym.Table, file string, text []byte) ([]*inventory.Node, []Error) {
	p := parser{table: t, file: file}
	return p.documents(text)
}

// ParseObjects is Parse, but passes over the documents of the kinds to skip, and over Helm's prose.
func ParseObjects(t *sym.Table, file string, text []byte, skip func(apiVersion, kind string) bool) ([]*inventory.Node, []Error) {
	p := parser{table: t, file: file, skip: skip}
	return p.documents(withoutHelmProse(text))
}

// irrelevant kinds are many and large, and bear on no link. Each is given with its API group, unless that has no dot.
var irrelevant = map[string]string{
	DefinitionKind: "apiextensions.k8s.io",
	"Role":         "rbac.authorization.k8s.io", "ClusterRole": "rbac.authorization.k8s.io",
	"Ingress": "networking.k8s.io", "NetworkPolicy": "networking.k8s.io",
	"Certificate":    "cert-manager.io",
	"PrometheusRule": "monitoring.coreos.com", "ServiceMonitor": "monitoring.coreos.com", "PodMonitor": "monitoring.coreos.com",
	"Service": "", "LimitRange": "", "ResourceQuota": "", "PodDisruptionBudget": "", "HorizontalPodAutoscaler": "",
}

// Irrelevant reports whether objects of a kind bear on no link. Another group's kind of the same name may: IAM has a Role too.
// apiVersion may be just the group. One with no dot is built in, or not known.
func Irrelevant(apiVersion, kind string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	own, listed := irrelevant[kind]
	return listed && (group == own || !strings.Contains(group, "."))
}

// Skipped says which kinds are not worth reading. With everything, those are only the definitions of kinds.
func Skipped(everything bool) func(apiVersion, kind string) bool {
	if everything {
		return func(_, kind string) bool { return kind == DefinitionKind }
	}
	return Irrelevant
}

// mayBeAnnotated reports whether a document holds an identity annotation, which is a fault on an irrelevant kind.
func mayBeAnnotated(text []byte) bool {
	for _, key := range inventory.IdentityKeys {
		if bytes.Contains(text, []byte(key)) {
			return onlyValue(text, "kind:") != DefinitionKind
		}
	}
	return false
}

// onlyValue returns the value of a top-level key, given with its colon, if a document's text plainly has just one.
func onlyValue(text []byte, key string) string {
	_, rest, found := bytes.Cut(text, []byte("\n"+key))
	if first, ok := bytes.CutPrefix(text, []byte(key)); ok {
		rest, found = first, true
	}
	if !found || bytes.Contains(rest, []byte("\n"+key)) {
		return ""
	}
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(bytes.Trim(value, ` "'`))
}

// ParseEmbedded reads the documents held in a string, such as a heredoc or a block scalar.
func ParseEmbedded(t *sym.Table, v inventory.Value) ([]*inventory.Node, error) {
	p := parser{table: t, outer: v.Origin, embedded: true}
	docs, errs := p.documents([]byte(v.Text))
	if len(errs) > 0 {
		return docs, errs[0]
	}
	return docs, nil
}

// Document reads a node that is either data or a string holding one document.
func Document(t *sym.Table, n *inventory.Node) (*inventory.Node, error) {
	line := strings.TrimSpace(n.Text)
	if n.Kind != inventory.String || !strings.Contains(line, "\n") && t.Opaque(line) {
		return n, nil
	}
	docs, err := ParseEmbedded(t, n.Value())
	if err != nil {
		return &inventory.Node{Kind: inventory.Unknown, Text: sym.Anything, Origin: n.Origin}, err
	}
	if len(docs) == 0 {
		return &inventory.Node{Origin: n.Origin}, nil
	}
	return docs[0], nil
}

// Parser returns the function with which rules read a program's configuration. What does not parse is unknown.
func Parser(t *sym.Table) func(inventory.Value) *inventory.Node {
	return func(v inventory.Value) *inventory.Node {
		doc, _ := Document(t, v.Node("")) // the error may quote a secret
		return doc
	}
}

type parser struct {
	table    *sym.Table
	file     string
	outer    inventory.Origin
	embedded bool
	// skip is nil if every document is wanted.
	skip func(apiVersion, kind string) bool

	// firstLine counts the lines before the text being read.
	firstLine int
	// values counts those that are kept, and full is set when there have been too many.
	values int
	full   bool
}

func (p *parser) documents(text []byte) (docs []*inventory.Node, errs []Error) {
	for _, chunk := range chunks(text) {
		found, failed := p.chunk(chunk)
		if Malformed(failed) && p.table.HasToken(string(chunk)) {
			found, failed = p.chunk(openLines(p.table, chunk))
		}
		for _, doc := range found {
			HideEncrypted(doc)
		}
		docs = append(docs, found...)
		errs = append(errs, failed...)
		if p.full {
			break
		}
		p.firstLine += bytes.Count(chunk, []byte("\n"))
	}
	return docs, errs
}

// chunks cuts text before each document separator.
func chunks(text []byte) (all [][]byte) {
	start, at := 0, 0
	for line := range bytes.Lines(text) {
		rest, dashes := bytes.CutPrefix(line, []byte("---"))
		separates := dashes && (len(rest) == 0 || rest[0] <= ' ')
		// A %YAML directive belongs with the document after it.
		if separates && at > 0 && (start > 0 || text[0] != '%') {
			all = append(all, text[start:at])
			start = at
		}
		at += len(line)
	}
	return append(all, text[start:])
}

var quotedKey = lazy.Compile(`^[\[{\s]+"`)

// chunk reads the text between two separators: as JSON if it is that, and else as YAML.
func (p *parser) chunk(text []byte) ([]*inventory.Node, []Error) {
	if p.skip != nil && p.skip(onlyValue(text, "apiVersion:"), onlyValue(text, "kind:")) && !mayBeAnnotated(text) {
		return nil, nil
	}
	start := jsonStart(text)
	if start < 0 {
		return p.yamlChunk(text)
	}
	docs, started, err := p.readJSON(text, start)
	if err == nil {
		return docs, nil
	}
	if !err.TooLarge {
		// YAML's flow style starts like JSON. It may be indented with tabs as JSON is, which the library refuses.
		if text[start] == '{' {
			text = bytes.ReplaceAll(text, []byte("\t"), []byte(" "))
		}
		found, errs := p.yamlChunk(text)
		// When it is neither, JSON's error says more after a whole value, or in place of YAML's limit.
		meantAsJSON := quotedKey.Match(text[start:]) && (started || !Malformed(errs))
		if len(errs) == 0 || !meantAsJSON {
			return found, errs
		}
	}
	return docs, []Error{*err}
}

func (p *parser) yamlChunk(text []byte) ([]*inventory.Node, []Error) {
	if len(text) > splitAbove && !p.embedded {
		if list, ok := cutList(text); ok {
			before := p.values
			doc, errs := p.readList(list)
			if doc == nil {
				return nil, errs
			}
			// Items that share anchors can only be read together.
			if len(errs) == 0 || Marks(text) > maxMarks {
				return []*inventory.Node{doc}, errs
			}
			p.values = before
		}
	}
	docs, err := p.readYAML(text)
	if err != nil {
		return docs, []Error{*err}
	}
	return docs, nil
}

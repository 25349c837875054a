package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/manifest"
	"github.com/idpath/idpath/internal/source/worker"
)

// The library runs in a child process that reads no file itself. The parent sends the folder to build,
// and answers the child's questions about paths until the child sends the outcome.

const (
	// timeout is longer than a chart's, since the library's time grows with the square of the number of objects.
	timeout = 30 * time.Second
	// maxCopied bounds what the copy operations of one JSON patch add. It is the API server's own limit.
	maxCopied = 3 << 20
	maxOutput = 64 << 20
)

// Task builds overlays in a child process.
var Task = &worker.Task{Name: "kustomize", Serve: serve}

// An order starts a build.
type order struct {
	Dir        string
	Everything bool
}

// A message from the child is a question, or else the outcome.
type message struct {
	Question *question
	Objects  []value
	Err      string
	// Taken lists the files that were sent ahead and then read. A build that fails may not come to all.
	Taken []string
}

// A question asks for a file's text, or else whether a path is a folder.
type question struct {
	Path string
	Read bool
}

type answer struct {
	Text  []byte
	IsDir bool
	Err   string
	// Absent lists the names of a kustomization that a folder does not have.
	Absent []string
	// SetsSchema says that the build changes the schema, which the library keeps in globals.
	SetsSchema bool
	// Ahead holds the answers to what a kustomization will make the library ask next.
	Ahead []exchange
}

type exchange struct {
	Question question
	Answer   answer
}

// A value is an inventory.Node on its way between the processes.
type value struct {
	Kind      inventory.Kind
	Key, Text string
	Items     []value
}

// A refusal is the library's own error, as against a build that was stopped.
type refusal string

func (r refusal) Error() string { return string(r) }

func serve(parent *worker.Conn) error {
	var asked order
	if err := parent.Receive(&asked); err != nil {
		return err
	}
	fs := &parentFiles{parent: parent, known: map[question]answer{}}
	objects, err := build(fs, asked)
	if fs.setsSchema {
		openapi.ResetOpenAPI()
	}
	if err != nil {
		return parent.Send(message{Err: err.Error(), Taken: fs.taken})
	}
	return parent.Send(message{Objects: objects, Taken: fs.taken})
}

func build(fs filesys.FileSystem, asked order) (objects []value, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
	}()
	jsonpatch.AccumulatedCopySizeLimit = maxCopied
	options := krusty.MakeDefaultOptions()
	// Overlays reach outside their folder all the time, as Flux allows; our file system keeps them in the tree.
	options.LoadRestrictions = types.LoadRestrictionsNone
	built, err := krusty.MakeKustomizer(options).Run(fs, asked.Dir)
	if err != nil {
		return nil, err
	}
	skip := manifest.Skipped(asked.Everything)
	for _, resource := range built.Resources() {
		if !skip(resource.GetApiVersion(), resource.GetKind()) || slices.ContainsFunc(slices.Collect(maps.Keys(resource.GetAnnotations())), inventory.IsIdentityKey) {
			objects = append(objects, convert("", resource.YNode()))
		}
	}
	if measure(objects) > maxOutput {
		return nil, fmt.Errorf("it builds more than %d MiB", maxOutput>>20)
	}
	return objects, nil
}

// measure is about the size of values as YAML. The child shares one text among its copies, but the parent would not.
func measure(values []value) (size int) {
	const indentation = 16
	for _, v := range values {
		size += indentation + len(v.Key) + len(v.Text) + measure(v.Items)
	}
	return size
}

var kinds = map[string]inventory.Kind{kyaml.NodeTagBool: inventory.Bool, kyaml.NodeTagInt: inventory.Number, kyaml.NodeTagFloat: inventory.Number, kyaml.NodeTagNull: inventory.Null}

// convert takes a built document as it is, since writing it out and reading it again costs as much as the build.
func convert(key string, y *kyaml.Node) value {
	v := value{Key: key}
	switch y.Kind {
	case kyaml.AliasNode:
		return convert(key, y.Alias)
	case kyaml.MappingNode:
		v.Kind = inventory.Map
		for i := 0; i+1 < len(y.Content); i += 2 {
			v.Items = append(v.Items, convert(y.Content[i].Value, y.Content[i+1]))
		}
	case kyaml.SequenceNode:
		v.Kind = inventory.List
		for _, item := range y.Content {
			v.Items = append(v.Items, convert("", item))
		}
	default:
		v.Kind = cmp.Or(kinds[y.ShortTag()], inventory.String)
		if v.Kind == inventory.Bool {
			v.Text = strings.ToLower(y.Value)
		} else if v.Kind != inventory.Null {
			v.Text = y.Value
		}
	}
	return v
}

// parentFiles is the file system that the library is given.
type parentFiles struct {
	filesys.FileSystem // nil: a build that writes or walks fails
	parent             *worker.Conn
	setsSchema         bool
	// known holds the answers that came with others.
	known map[question]answer
	taken []string
}

func (fs *parentFiles) ask(q question) (answer, error) {
	a, known := fs.known[q]
	if !known {
		if err := fs.parent.Send(message{Question: &q}); err != nil {
			return a, err
		}
		if err := fs.parent.Receive(&a); err != nil {
			return a, err
		}
		fs.note(q.Path, a)
	}
	if a.Err != "" {
		return a, errors.New(a.Err)
	}
	if known && q.Read {
		fs.taken = append(fs.taken, q.Path)
	}
	return a, nil
}

func (fs *parentFiles) note(path string, a answer) {
	fs.setsSchema = fs.setsSchema || a.SetsSchema
	for _, e := range a.Ahead {
		fs.known[e.Question] = e.Answer
		fs.note(e.Question.Path, e.Answer)
	}
	if a.IsDir {
		fs.known[question{Path: path}] = answer{IsDir: true}
	}
	for _, name := range a.Absent {
		fs.known[question{Path: filepath.Join(path, name), Read: true}] = answer{Err: "there is no such file"}
	}
}

func (fs *parentFiles) ReadFile(path string) ([]byte, error) {
	a, err := fs.ask(question{Path: path, Read: true})
	return a.Text, err
}

func (fs *parentFiles) IsDir(path string) bool {
	a, err := fs.ask(question{Path: path})
	return err == nil && a.IsDir
}

func (fs *parentFiles) Exists(path string) bool {
	_, err := fs.ask(question{Path: path})
	return err == nil
}

func (fs *parentFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	path = filepath.Clean(path)
	a, err := fs.ask(question{Path: path})
	if a.IsDir {
		return filesys.ConfirmedDir(path), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), err
}

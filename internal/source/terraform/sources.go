package terraform

import (
	"bytes"
	"path/filepath"
	"slices"
	"sync"
	"weak"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
	"github.com/idpath/idpath/internal/source/worker"
)

// Sources are the files of one module, read but not yet parsed.
type Sources struct {
	dir     string
	texts   []eval.File
	failed  []eval.FileError
	foreign bool
	// unit is nil unless Terragrunt applies it.
	unit *unitFacts
	memo *worker.Memo
}

// Sources reads the named files of a folder, or with no names all of its configuration. It is nil if there is none.
func (l *Loader) Sources(dir string, names []string) *Sources {
	if names == nil {
		names = slices.DeleteFunc(l.list(dir), func(name string) bool { return !eval.IsConfig(name) })
	}
	if len(names) == 0 {
		return nil
	}
	s := &Sources{dir: dir, foreign: l.FS.Downloaded(dir), memo: l.Memo}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if text, err := l.FS.ReadText(path); err != nil {
			s.failed = append(s.failed, eval.FileError{Pos: inventory.Pos{File: l.FS.Rel(path), Line: 1, Column: 1}, Reason: err.Error()})
		} else {
			s.texts = append(s.texts, eval.File{Name: l.FS.Rel(path), Text: text})
		}
	}
	return s
}

// A parseKey is the folder of a module that has been parsed.
type parseKey string

// parsed is a module and what it was made from. Its syntax trees are some thirty times the size of its text, so nothing here keeps them alive.
type parsed struct {
	from   *Sources
	module weak.Pointer[eval.Module]
}

// Parse builds the module, unless one with the same files is still in memory: that of another environment, or of the other side of a change.
func (s *Sources) Parse() *eval.Module {
	if s == nil {
		return nil
	}
	key := parseKey(s.dir)
	defer s.memo.Hold(key)()
	if last, known := worker.Recall[parsed](s.memo, key); known && last.from.equal(s) {
		if m := last.module.Value(); m != nil {
			return m
		}
	}
	m := eval.Parse(s.dir, s.texts)
	m.Errors = append(m.Errors, s.failed...)
	m.Foreign = s.foreign
	s.memo.Keep(key, parsed{from: s, module: weak.Make(m)})
	return m
}

func (s *Sources) equal(other *Sources) bool {
	return s.foreign == other.foreign && slices.Equal(s.failed, other.failed) &&
		slices.EqualFunc(s.texts, other.texts, func(a, b eval.File) bool { return a.Name == b.Name && bytes.Equal(a.Text, b.Text) })
}

var localSource = lazy.Compile(`^source"?\s*[=:]\s*"\.`)

// LocalCalls lists the folders of the local modules that it calls.
func (s *Sources) LocalCalls() (dirs []string) {
	mentions := func(f eval.File) bool {
		for text := f.Text; ; text = text[1:] {
			i := bytes.Index(text, []byte("source"))
			if i < 0 {
				return false
			}
			if text = text[i:]; localSource.Match(text) {
				return true
			}
		}
	}
	if slices.ContainsFunc(s.texts, mentions) {
		for _, source := range s.Parse().LocalSources() {
			dirs = append(dirs, files.Join(s.dir, source))
		}
	}
	return dirs
}

// Module returns the module in a folder, or nil if there is none. It is kept for the next caller.
func (l *Loader) Module(dir string) *eval.Module {
	parse, _ := l.modules.LoadOrStore(dir, sync.OnceValue(func() *eval.Module { return l.Sources(dir, nil).Parse() }))
	return parse.(func() *eval.Module)()
}

// list names the files in a folder. One that cannot be listed has none.
func (l *Loader) list(dir string) []string {
	entries, _ := l.FS.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

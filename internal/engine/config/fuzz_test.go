package config

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// FuzzRead demands that settings are refused with their file's name, or lead only to files in the tree.
func FuzzRead(f *testing.F) {
	f.Add("exclude: ['**/a']\nenvironments:\n  dev: {paths: [.], vars: {a: 1}, state: .idpath.yaml, varFiles: {.: [.idpath.yaml]}, facts: [.idpath.yaml]}\n")
	f.Add("suppress:\n- {rule: a, reason: b, file: 'c/*', workload: d/e}\ngithub: {repository: a/b, immutableSubject: false}\n")
	f.Add("clusters: {a: {folders: [.], cloud: aws, webhook: true}}\nidentities: {<ID>: b}\nplaceholders: {A: b}\n")
	f.Add("environments:\n  dev: envs/dev\n")
	dir := f.TempDir()
	path := filepath.Join(dir, Name)
	f.Fuzz(func(t *testing.T, text string) {
		fs := files.New(dir)
		if err := fs.Allow(dir); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("version: 1\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Read(fs, path, func(rule string) bool { return rule == "a" })
		if err != nil {
			if first, _, _ := strings.Cut(err.Error(), "\n"); !strings.Contains(first, Name) {
				t.Errorf("the error names no file: %v", err)
			}
			if strings.Contains(err.Error(), sym.Anything) && !strings.Contains(text, sym.Anything) {
				t.Errorf("the error shows a token: %v", err)
			}
			return
		}
		named := c.Facts
		for _, e := range c.Environments {
			named = slices.Concat(named, e.Paths, e.States, e.Facts)
		}
		for _, name := range named {
			if _, err := fs.Resolve(name); errors.Is(err, files.ErrOutside) {
				t.Errorf("%s is taken: %v", name, err)
			}
		}
		for _, s := range c.Suppressions {
			if s.Rule != "a" || s.Reason == "" {
				t.Errorf("a suppression is taken without a rule or a reason: %+v", s)
			}
		}
	})
}

package history

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/source/files"
)

// A comparison finds where a work tree differs from a commit. What Git ignores is no part of a change,
// so installed modules and a local state are the same on both sides.
type comparison struct {
	*Base
	top string
	// staged holds the index's files, and nil for their folders.
	staged map[string]*index.Entry
}

// neverNew are what tools put in a work tree, whether or not it is ignored.
var neverNew = []string{".git", ".terraform", ".terragrunt-cache", "node_modules", "terraform.tfstate"}

func (b *Base) compare(top string, commit *object.Commit) error {
	c := &comparison{Base: b, top: top, staged: map[string]*index.Entry{}}
	// With no index, every file is hashed.
	if staged, err := b.repo.Storer.Index(); err == nil {
		for _, entry := range staged.Entries {
			c.staged[entry.Name] = entry
			for dir := path.Dir(entry.Name); dir != "."; dir = path.Dir(dir) {
				c.staged[dir] = nil
			}
		}
	}
	return c.folder("", commit.TreeHash, true, patternsIn(filepath.Join(top, ".git", "info", "exclude"), ""))
}

func patternsIn(file, dir string) (patterns []gitignore.Pattern) {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, _ := os.ReadFile(file) // then nothing is ignored
	for line := range strings.Lines(string(files.Decode(text))) {
		line = strings.TrimSuffix(line, "\n")
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, strings.FieldsFunc(dir, func(r rune) bool { return r == '/' })))
		}
	}
	return patterns
}

func unreadable(name string, err error) error {
	return hint.With(fmt.Errorf("%s cannot be read at the merge base: %w", name, err), "a partial clone lacks old files; clone without --filter")
}

// folder compares one folder, which has slashes. onDisk is false when the work tree lacks it.
func (c *comparison) folder(dir string, hash plumbing.Hash, onDisk bool, ignored []gitignore.Pattern) error {
	tree, err := c.repo.TreeObject(hash)
	if err != nil {
		return unreadable(path.Join(".", dir), err)
	}
	now := map[string]fs.DirEntry{}
	if onDisk {
		entries, _ := os.ReadDir(files.Join(c.top, dir)) // the check says what cannot be read
		for _, entry := range entries {
			now[entry.Name()] = entry
		}
		if now[".gitignore"] != nil {
			ignored = slices.Concat(ignored, patternsIn(filepath.Join(files.Join(c.top, dir), ".gitignore"), dir))
		}
	}
	for _, was := range tree.Entries {
		is := now[was.Name]
		delete(now, was.Name)
		if err := c.entry(path.Join(dir, was.Name), was, is, ignored); err != nil {
			return err
		}
	}
	for _, entry := range now {
		name := path.Join(dir, entry.Name())
		_, isStaged := c.staged[name]
		if isStaged || !slices.Contains(neverNew, entry.Name()) && !gitignore.NewMatcher(ignored).Match(strings.Split(name, "/"), entry.IsDir()) {
			c.Earlier.Set(files.Join(c.top, name), nil)
		}
	}
	return nil
}

// entry compares one thing of the commit with what stands in its place, which may be nil.
func (c *comparison) entry(name string, was object.TreeEntry, is fs.DirEntry, ignored []gitignore.Pattern) error {
	staged := c.staged[name]
	switch {
	case was.Mode == filemode.Submodule, !filepath.IsLocal(was.Name), is == nil && staged != nil && staged.SkipWorktree:
	case was.Mode == filemode.Dir:
		onDisk := is != nil && is.IsDir()
		if !onDisk {
			c.Earlier.Set(files.Join(c.top, name), &files.Former{Type: fs.ModeDir})
		}
		return c.folder(name, was.Hash, onDisk, ignored)
	case is == nil || !c.isSame(name, was, is):
		former := &files.Former{Read: func() ([]byte, error) { return c.read(name, was.Hash) }}
		if was.Mode == filemode.Symlink {
			former.Type = fs.ModeSymlink
		}
		c.Earlier.Set(files.Join(c.top, name), former)
	}
	return nil
}

func (c *comparison) isSame(name string, was object.TreeEntry, is fs.DirEntry) bool {
	file := files.Join(c.top, name)
	info, err := is.Info()
	if err != nil {
		return false
	}
	if was.Mode == filemode.Symlink {
		target, err := os.Readlink(file)
		return err == nil && plumbing.ComputeHash(plumbing.BlobObject, []byte(target)) == was.Hash
	}
	if !info.Mode().IsRegular() {
		return false
	}
	// The index also vouches for a file that a filter, such as git-crypt, has changed on its way to the disk. A time in whole seconds cannot.
	if staged := c.staged[name]; staged != nil && int64(staged.Size) == info.Size() && staged.ModifiedAt.Equal(info.ModTime()) && staged.ModifiedAt.Nanosecond() != 0 {
		return staged.Hash == was.Hash
	}
	if info.Size() > files.MaxSize {
		return true // neither side would be read
	}
	data, err := os.ReadFile(file)
	return err == nil && plumbing.ComputeHash(plumbing.BlobObject, data) == was.Hash
}

func (b *Base) read(name string, hash plumbing.Hash) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	blob, err := b.repo.BlobObject(hash)
	if err != nil {
		b.err = unreadable(name, err)
		return nil, err
	}
	if blob.Size > files.MaxSize {
		return nil, files.ErrTooLarge
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }() // it was only read
	return io.ReadAll(reader)
}

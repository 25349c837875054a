// Package files is the one way that input is read: confined to the trees the
// user gave, whatever a symlink, file() or a kustomization asks for.
package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// MaxSize bounds one file. State files are the largest that users bring.
const MaxSize = 256 << 20

// ErrTooLarge is returned for a larger one.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxSize>>20)

// Outside tells the user where a path that leaves the given trees is, and what to do.
const Outside = "outside the checked folders and their Git work tree; name a folder that holds it"

// ErrOutside is returned for such a path.
var ErrOutside = errors.New("it is " + Outside)

// An FS reads absolute paths. It is safe for concurrent use.
type FS struct {
	// templates holds the paths that MarkTemplate was given.
	templates sync.Map

	cwd     string
	earlier *Earlier

	mu        sync.RWMutex
	trees     []string // with symlinks resolved
	tops      []string
	workTrees []string
	cache     string
	overlay   map[string][]byte
	// twins holds, by their size on disk, the files that the overlay stands in for. Links give them other names.
	twins map[int64][]twin
	// added lists, by folder, the names that exist only in the overlay.
	added map[string][]string
	// dirs maps the folders that have been listed to where they lead, and listed what is in them, but for links, to whether it is a folder.
	dirs, listed sync.Map
	marked       sync.Map
}

// New returns an FS that can read nothing yet, and names files relative to cwd.
func New(cwd string) *FS {
	return &FS{cwd: cwd, overlay: map[string][]byte{}, twins: map[int64][]twin{}, added: map[string][]string{}}
}

// Abs resolves a name that the user gave.
func (f *FS) Abs(name string) string { return Join(f.cwd, name) }

// Join resolves name, which may be absolute or use slashes, against dir.
func Join(dir, name string) string {
	name = filepath.FromSlash(name)
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// Rel is a path as reports name it.
func (f *FS) Rel(path string) string {
	if rel, err := filepath.Rel(f.cwd, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// Allow lets one file or tree be read.
func (f *FS) Allow(path string) error {
	resolved, err := f.earlier.follow(path, 0)
	if err != nil {
		return cause(err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.trees, resolved) {
		f.trees = append(f.trees, resolved)
	}
	return nil
}

// UseCache lets the folder of downloads be read, if there is one.
func (f *FS) UseCache(dir string) {
	if f.Allow(dir) == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.cache = dir
	}
}

// Downloaded reports whether a path holds other people's files, which a tool has fetched.
func (f *FS) Downloaded(path string) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.cache != "" && Within(path, f.cache) || strings.Contains(filepath.ToSlash(path), "/.terraform/")
}

// AllowWorkTree lets a tree be read, and the Git work tree that holds it.
func (f *FS) AllowWorkTree(path string) error {
	if err := f.Allow(path); err != nil {
		return err
	}
	tops := []string{path}
	workTree := ""
	for dir := path; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			if err := f.Allow(dir); err != nil {
				return err
			}
			tops = append(tops, dir)
			workTree = dir
			break
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tops = append(f.tops, slices.DeleteFunc(tops, func(top string) bool { return slices.Contains(f.tops, top) })...)
	if workTree != "" && !slices.Contains(f.workTrees, workTree) {
		f.workTrees = append(f.workTrees, workTree)
	}
	return nil
}

// WorkTrees lists the Git work trees that hold what was given.
func (f *FS) WorkTrees() []string {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Clone(f.workTrees)
}

// FindDir resolves a path that a deployer gives relative to its repository.
// The repository's root is not known, so it tries each folder above the
// deployer's file, then each tree. It returns "" if there is no such folder.
func (f *FS) FindDir(from, path string) string {
	var bases []string
	for dir := filepath.Dir(from); dir != filepath.Dir(dir) && f.IsDir(dir); dir = filepath.Dir(dir) {
		bases = append(bases, dir)
	}
	f.mu.RLock()
	bases = slices.Concat(f.tops, bases)
	f.mu.RUnlock()
	// The trees that hold the deployer come first.
	slices.SortStableFunc(bases, func(a, b string) int {
		if inA, inB := Within(from, a), Within(from, b); inA != inB {
			if inA {
				return -1
			}
			return 1
		}
		return 0
	})
	for _, base := range bases {
		if dir := filepath.Join(base, filepath.FromSlash(path)); f.IsDir(dir) {
			return dir
		}
	}
	return f.findAmongGiven(from, path)
}

// findAmongGiven is FindDir for a repository whose root may not be read, since only some of its folders were given.
func (f *FS) findAmongGiven(from, path string) string {
	f.mu.RLock()
	tops := slices.Clone(f.tops)
	f.mu.RUnlock()
	for base := filepath.Dir(from); base != filepath.Dir(base); base = filepath.Dir(base) {
		dir := filepath.Join(base, filepath.FromSlash(path))
		if slices.ContainsFunc(tops, func(top string) bool { return Within(dir, top) }) && f.IsDir(dir) {
			return dir
		}
	}
	return ""
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator))+string(filepath.Separator))
}

// Resolve follows symlinks and checks that the result may be read.
func (f *FS) Resolve(path string) (string, error) {
	resolved, err := f.follow(path)
	if err != nil {
		return "", cause(err)
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	if !slices.ContainsFunc(f.trees, func(tree string) bool { return Within(resolved, tree) }) {
		return "", ErrOutside
	}
	return resolved, nil
}

// follow is filepath.EvalSymlinks, which asks the system about every part of a path, with what listings have shown.
func (f *FS) follow(path string) (string, error) {
	if _, plain := f.listed.Load(path); plain {
		dir, _ := f.dirs.Load(filepath.Dir(path))
		return filepath.Join(dir.(string), filepath.Base(path)), nil
	}
	// Kustomize and deployers try many paths that are not there, and one call shows that.
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && f.earlier == nil {
		return "", err
	}
	return f.earlier.follow(path, 0)
}

// Stat describes the file or folder that path leads to.
func (f *FS) Stat(path string) (fs.FileInfo, error) {
	resolved, err := f.Resolve(path)
	if err != nil {
		return nil, err
	}
	info, err := f.earlier.lstat(resolved)
	return info, cause(err)
}

// IsDir reports whether path is a folder that may be read.
func (f *FS) IsDir(path string) bool {
	if isDir, known := f.listed.Load(path); known {
		return isDir.(bool)
	}
	info, err := f.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether path is a file that may be read.
func (f *FS) IsFile(path string) bool {
	if isDir, known := f.listed.Load(path); known {
		return !isDir.(bool)
	}
	info, err := f.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// ReadDir lists a folder, sorted by name.
func (f *FS) ReadDir(path string) ([]fs.DirEntry, error) {
	resolved, err := f.Resolve(path)
	if err != nil {
		return nil, err
	}
	entries, err := f.earlier.readDir(resolved)
	entries = f.withNewFiles(path, entries)
	if _, again := f.dirs.LoadOrStore(path, resolved); !again {
		for _, e := range entries {
			if e.Type().IsRegular() || e.IsDir() {
				f.listed.Store(filepath.Join(path, e.Name()), e.IsDir())
			}
		}
	}
	return entries, cause(err)
}

// ReadFile returns a file's bytes. Errors give the cause only, since callers name the file.
func (f *FS) ReadFile(path string) ([]byte, error) {
	f.mu.RLock()
	data, ok := f.overlay[path]
	f.mu.RUnlock()
	if ok {
		return data, nil
	}
	// Opening a pipe would block.
	if !f.IsFile(path) {
		_, err := f.Stat(path)
		return nil, cmp.Or(err, errors.New("it is not a regular file"))
	}
	if was := f.former(path); was != nil {
		return was.Read()
	}
	if f.earlier != nil {
		path, _ = f.follow(path) // it is a file, and a link on the way may have changed
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the flag saves Go from setting it
	if err != nil {
		return nil, cause(err)
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return nil, cause(err)
	}
	if data, ok := f.overlaid(info); ok {
		return data, nil
	}
	if info.Size() > MaxSize {
		return nil, ErrTooLarge
	}
	data = make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, cause(err)
}

// ReadText returns a file as UTF-8 with \n line ends.
func (f *FS) ReadText(path string) ([]byte, error) {
	data, err := f.ReadFile(path)
	data = Decode(data)
	f.Note(path, data)
	return data, err
}

// Mark starts a comment that is meant for idpath.
const Mark = "idpath:ignore"

// Note remembers a file whose text holds the Mark.
func (f *FS) Note(path string, text []byte) {
	if bytes.Contains(text, []byte(Mark)) && !f.Downloaded(path) {
		f.marked.Store(path, true)
	}
}

// Marked lists the files read so far that hold the Mark.
func (f *FS) Marked() (paths []string) {
	for path := range f.marked.Range {
		paths = append(paths, path.(string))
	}
	slices.Sort(paths)
	return paths
}

// Walk calls visit for each file below dir, in order, with its path relative
// to dir. Symlinked folders are not entered, so there are no loops.
func (f *FS) Walk(dir string, visit func(rel string)) error {
	resolved, err := f.Resolve(dir)
	if err != nil {
		return err
	}
	return f.walk(resolved, "", visit)
}

func (f *FS) walk(dir, prefix string, visit func(rel string)) error {
	entries, err := f.earlier.readDir(dir)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case err != nil:
		case !entry.IsDir():
			visit(prefix + name)
		case name != ".git" && name != ".terraform":
			err = f.walk(filepath.Join(dir, name), prefix+name+"/", visit)
		}
	}
	return err
}

func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

package terraform

import (
	"bytes"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
)

// A repository may call its own modules by its own Git address.

var (
	// gitSource splits a source into host, repository, folder and query.
	gitSource   = lazy.Compile(`^(?:git::)?(?:\w+://)?(?:[^@/]+@)?([\w.-]+\.\w+)(?::\d+)?[:/]([^?]+?)(?:\.git)?(?://([^?]*))?(?:\?(.*))?$`)
	remoteLine  = lazy.Compile(`(?m)^\s*url\s*=\s*(\S+)`)
	sourceLine  = lazy.Compile(`^\s*source\s*=\s*"([^"]+//[^"]+)"`)
	defaultRefs = []string{"", "HEAD", "main", "master"}
)

// ownFolder returns the folder in view that a Git source names, or "". doubt is set when it may hold other files than Terraform would fetch.
func (l *Loader) ownFolder(from, source string) (dir, doubt string) {
	m := gitSource.FindStringSubmatch(source)
	if m == nil || m[3] == "" || l.FS.Downloaded(from) {
		return "", ""
	}
	for top := from; top != filepath.Dir(top) && l.FS.IsDir(top); top = filepath.Dir(top) {
		dir = files.Join(top, m[3])
		if !files.Within(dir, top) || dir == from || !l.FS.IsDir(dir) || !l.isRepository(top, m[1], m[2]) {
			continue
		}
		query, _ := url.ParseQuery(m[4]) // what does not parse names no revision
		if ref := query.Get("ref"); !slices.Contains(defaultRefs, ref) {
			doubt = "is pinned to a revision of this repository, and was read as the files are now"
		}
		return dir, doubt
	}
	return "", ""
}

// isRepository goes by a folder's Git remotes, or by its name when it has none.
func (l *Loader) isRepository(top, host, repository string) bool {
	config, _ := l.FS.ReadText(filepath.Join(top, ".git", "config")) // a copy of the files has none
	remotes := remoteLine.FindAllSubmatch(config, -1)
	if len(remotes) == 0 {
		return strings.EqualFold(filepath.Base(top), path.Base(repository))
	}
	return slices.ContainsFunc(remotes, func(remote [][]byte) bool {
		m := gitSource.FindStringSubmatch(strings.TrimSuffix(string(remote[1]), "/"))
		return m != nil && strings.EqualFold(m[1]+"/"+m[2], host+"/"+repository)
	})
}

// OwnCalls lists the folders in view that a module calls by the repository's own address.
func (l *Loader) OwnCalls(s *Sources) (dirs []string) {
	for _, f := range s.texts {
		for line := range bytes.Lines(f.Text) {
			if !bytes.Contains(line, []byte("//")) {
				continue
			}
			if m := sourceLine.FindSubmatch(line); m != nil {
				if dir, _ := l.ownFolder(s.dir, string(m[1])); dir != "" {
					dirs = append(dirs, dir)
				}
			}
		}
	}
	return dirs
}

// ownModule resolves such a call. Its Module is nil for any other.
func (l *Loader) ownModule(c eval.Call) eval.Resolution {
	dir, doubt := l.ownFolder(c.Dir, c.Source)
	if dir == "" {
		return eval.Resolution{}
	}
	return eval.Resolution{Module: l.Module(dir), Doubt: doubt}
}

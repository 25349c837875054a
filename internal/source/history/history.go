// Package history reads a Git repository's earlier commits. It runs no program, and writes nothing.
package history

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/source/files"
)

// A Base is the commit at which a work tree's branch left another.
type Base struct {
	Commit string
	// Earlier makes the work tree read as it was then.
	Earlier *files.Earlier

	repo *git.Repository
	// mu guards the repository, which is not safe for concurrent use, and err.
	mu  sync.Mutex
	err error
}

// Err is the first failure to read a file of the commit. A reading that has met one is not whole.
func (b *Base) Err() error { return b.err }

const deepen = "fetch the history: git fetch --unshallow, or fetch-depth: 0 for actions/checkout"

// Open finds the merge base of ref and HEAD in the work tree that holds dir.
func Open(dir, ref string) (*Base, error) {
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if errors.Is(err, git.ErrRepositoryNotExists) {
		return nil, hint.With(errors.New("the checked folder is in no Git work tree"), "run it in a clone, or compare with --baseline")
	} else if err != nil {
		return nil, hint.With(fmt.Errorf("the Git repository cannot be read: %w", err), "compare with --baseline instead")
	}
	borrow(repo)
	shallow, _ := repo.Storer.Shallow() // then it is taken to be whole
	head, err := commitOf(repo, "HEAD")
	if err != nil {
		return nil, hint.With(errors.New("the repository has no commit yet"), "check without --since")
	}
	other, err := commitOf(repo, ref)
	if err != nil {
		return nil, missing(repo, ref, len(shallow) > 0)
	}
	base, err := mergeBase(repo, head, other, shallow)
	switch {
	case err != nil:
		return nil, hint.With(fmt.Errorf("its history cannot be read: %w", err), "run git fsck, or clone again")
	case base == nil && len(shallow) > 0:
		return nil, hint.With(errors.New("the clone is too shallow to hold its merge base with HEAD"), deepen)
	case base == nil:
		return nil, hint.With(errors.New("it has no commit in common with HEAD"), "name the branch that this one is to be merged into")
	}
	tree, err := repo.Worktree()
	if err != nil {
		return nil, hint.With(errors.New("the repository has no work tree"), "run it in a clone")
	}
	top, err := filepath.EvalSymlinks(tree.Filesystem.Root())
	if err != nil {
		return nil, err
	}
	b := &Base{Commit: base.Hash.String(), Earlier: files.NewEarlier(), repo: repo}
	return b, b.compare(top, base)
}

func commitOf(repo *git.Repository, ref string) (*object.Commit, error) {
	// go-git parses Git's other forms, and then ignores them.
	if strings.Contains(ref, "@{") || strings.Contains(ref, "..") || strings.Contains(ref, ":") {
		return nil, plumbing.ErrReferenceNotFound
	}
	hash, err := repo.ResolveRevision(plumbing.Revision(ref))
	if err != nil {
		return nil, err
	}
	return repo.CommitObject(*hash)
}

func missing(repo *git.Repository, ref string, isShallow bool) error {
	err := errors.New("the repository has no such branch, tag or commit")
	branch, isRemote := strings.CutPrefix(ref, "origin/")
	if _, other := commitOf(repo, "origin/"+ref); other == nil {
		return hint.With(err, "use --since origin/"+ref)
	}
	if _, noOrigin := repo.Remote("origin"); isRemote && errors.Is(noOrigin, git.ErrRemoteNotFound) {
		if _, other := commitOf(repo, branch); other == nil {
			return hint.With(err, "it has no remote called origin; use --since "+branch)
		}
		isRemote = false
	}
	switch {
	case isRemote && isShallow:
		return hint.With(err, "fetch it: git fetch --unshallow origin "+branch+":refs/remotes/"+ref+", or fetch-depth: 0 for actions/checkout")
	case isRemote:
		return hint.With(err, "fetch it: git fetch origin "+branch+":refs/remotes/"+ref)
	case isShallow:
		return hint.With(err, deepen)
	}
	return hint.With(err, "git branch --all lists the branches")
}

// The marks of a commit in the search for a merge base.
const (
	fromHead = 1 << iota
	fromOther
	// belowBase is an ancestor of a common commit.
	belowBase
)

// mergeBase returns the newest common ancestor, or nil. go-git's own walks the whole history, and so fails in any shallow clone.
func mergeBase(repo *git.Repository, head, other *object.Commit, shallow []plumbing.Hash) (*object.Commit, error) {
	marks := map[plumbing.Hash]int{head.Hash: fromHead}
	marks[other.Hash] |= fromOther
	counts := func(c *object.Commit) bool { return marks[c.Hash]&belowBase == 0 }
	var common []*object.Commit
	for queue := []*object.Commit{head, other}; slices.ContainsFunc(queue, counts); {
		slices.SortStableFunc(queue, func(a, b *object.Commit) int { return b.Committer.When.Compare(a.Committer.When) })
		c := queue[0]
		queue = queue[1:]
		mark := marks[c.Hash]
		if mark == fromHead|fromOther {
			common = append(common, c)
			mark |= belowBase
		}
		for _, hash := range c.ParentHashes {
			if marks[hash]&mark == mark || slices.Contains(shallow, c.Hash) {
				continue
			}
			marks[hash] |= mark
			parent, err := repo.CommitObject(hash)
			if err != nil {
				return nil, err
			}
			queue = append(queue, parent)
		}
	}
	if i := slices.IndexFunc(common, counts); i >= 0 {
		return common[i], nil
	}
	return nil, nil
}

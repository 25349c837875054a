package history

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-billy/v5/util"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/idpath/idpath/internal/source/files"
)

// A borrowing store is that of a clone made with --reference or --shared, as CI agents with a mirror make them.
// go-git's own support opens the lender's packs anew for every object.
type borrowing struct {
	*filesystem.Storage
	lenders []*filesystem.Storage
}

// borrow lets a repository read the objects that its alternates file names.
func borrow(repo *git.Repository) {
	own, onDisk := repo.Storer.(*filesystem.Storage)
	if !onDisk {
		return
	}
	b := borrowing{Storage: own}
	text, _ := util.ReadFile(own.Filesystem(), "objects/info/alternates") // most have none
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			objects := files.Join(filepath.Join(own.Filesystem().Root(), "objects"), line)
			b.lenders = append(b.lenders, filesystem.NewStorage(osfs.New(filepath.Dir(objects)), cache.NewObjectLRUDefault()))
		}
	}
	repo.Storer = b
}

func (b borrowing) EncodedObject(t plumbing.ObjectType, h plumbing.Hash) (plumbing.EncodedObject, error) {
	for _, lender := range b.lenders {
		if object, err := lender.EncodedObject(t, h); !errors.Is(err, plumbing.ErrObjectNotFound) {
			return object, err
		}
	}
	return b.Storage.EncodedObject(t, h)
}

// HashesWithPrefix is how go-git resolves a short hash.
func (b borrowing) HashesWithPrefix(prefix []byte) (all []plumbing.Hash, err error) {
	for _, store := range append([]*filesystem.Storage{b.Storage}, b.lenders...) {
		found, err := store.HashesWithPrefix(prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

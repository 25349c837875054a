package change

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/idpath/idpath/internal/model/hint"
)

// An opened is a file that is locked for its change.
type opened struct {
	FileChange
	*lockedfile.File
	path string
}

var errChanged = errors.New("changed while it was being checked")

// Write saves every change or none, since the edits were checked together.
//
// Files are written in place, as gofmt does, so that owner, mode, attributes and links stay and no other file is made.
// All are locked and compared before the first is written, so that of two runs at once the second fails.
// The caller must keep signals from ending the process meanwhile.
func (d *Draft) Write() (err error) {
	all := d.Changes(&Draft{})
	// Every run takes its locks in one order, whatever its working directory.
	slices.SortFunc(all, func(a, b FileChange) int { return strings.Compare(d.FS.Abs(a.Name), d.FS.Abs(b.Name)) })
	var held []opened
	written := 0
	defer func() { err = finish(held, written, err) }()
	for _, c := range all {
		f, err := open(c, d.FS.Abs(c.Name))
		if errors.Is(err, errChanged) {
			return fmt.Errorf("%s %w", c.Name, err)
		} else if err != nil {
			return fmt.Errorf("writing %s: %w", c.Name, err)
		}
		held = append(held, f)
	}
	for _, f := range held {
		written++
		if err := f.put(f.After); err != nil {
			return fmt.Errorf("writing %s: %w", f.Name, err)
		}
	}
	return nil
}

func open(c FileChange, path string) (opened, error) {
	flags := os.O_RDWR
	if c.Before == nil {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := lockedfile.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrExist) || c.Before != nil && errors.Is(err, fs.ErrNotExist) {
		err = errChanged
	}
	if err != nil {
		return opened{}, err
	}
	now, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(now, c.Before) {
		err = errChanged
	}
	if err != nil {
		return opened{}, errors.Join(err, file.Close())
	}
	return opened{c, file, path}, nil
}

// put truncates last, so that the old text has its room back if the disk is full.
func (f opened) put(data []byte) error {
	if _, err := f.WriteAt(data, 0); err != nil {
		return err
	}
	return errors.Join(f.Truncate(int64(len(data))), f.Sync())
}

// finish unlocks the files. After a failure it first puts back those that were written to, and removes the new ones.
func finish(held []opened, written int, failure error) error {
	var stuck []string
	for i, f := range held {
		var err error
		if failure != nil && i < written {
			err = f.put(f.Before)
		}
		_ = f.Close() // what was written has been synced
		if failure != nil && f.Before == nil {
			err = os.Remove(f.path)
		}
		if err != nil {
			stuck = append(stuck, f.Name)
		}
	}
	switch {
	case failure == nil:
		return nil
	case len(stuck) > 0:
		return hint.With(failure, "these could not be put back, so restore them from version control: "+strings.Join(stuck, ", "))
	case errors.Is(failure, errChanged):
		return hint.With(failure, "nothing was written; run the command again")
	}
	return hint.With(failure, "nothing was changed; make the file writable, or print the patch: check and migrate take --diff, and grant prints it without --write")
}

package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/idpath/idpath/internal/source"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/terraform/eval"
	"github.com/idpath/idpath/internal/source/terraform/models"
)

// An installedModule is an entry of the modules.json that terraform init writes.
type installedModule struct{ Key, Version, Dir string }

// installed maps module keys to what terraform init has put on disk.
func (l *Loader) installed(root string) map[string]installedModule {
	var manifest struct{ Modules []installedModule }
	text, err := l.FS.ReadText(filepath.Join(root, ".terraform", "modules", "modules.json"))
	if err != nil || json.Unmarshal(text, &manifest) != nil {
		return nil // not initialised; the calls are then listed as unread
	}
	byKey := map[string]installedModule{}
	for _, m := range manifest.Modules {
		m.Dir = files.Join(root, m.Dir)
		byKey[m.Key] = m
	}
	return byKey
}

// resolve takes a module from a local path, then from .terraform, then from the repository itself, then from the built-in models, then from the cache.
// The cache comes before a model that does not cover the call.
func (l *Loader) resolve(c eval.Call, installed func() map[string]installedModule) eval.Resolution {
	if eval.IsLocal(c.Source) {
		dir := files.Join(c.Dir, strings.ReplaceAll(c.Source, `\`, "/"))
		if m := l.Module(dir); m != nil {
			return eval.Resolution{Module: m}
		}
		found := models.Guess(c, l.Symbols)
		found.Reason = "its source " + c.Source + " holds no Terraform files"
		if _, err := l.FS.Resolve(dir); err != nil {
			found.Reason = "its source " + c.Source + " cannot be read: " + err.Error()
		}
		return found
	}
	if entry, ok := installed()[c.Key]; ok {
		if m := l.Module(entry.Dir); m != nil {
			c.Version = cmp.Or(entry.Version, c.Version)
			name, versions := models.Identify(c)
			return eval.Resolution{Module: m, Source: name, Versions: versions}
		}
	}
	own := l.ownModule(c)
	if own.Module != nil && (own.Doubt == "" || l.Download == nil) {
		return own
	}
	found := models.Find(c, l.Symbols)
	covered := found.Module != nil && found.Unread == ""
	if covered || found.Harmless || l.Download == nil || !l.Symbols.Known(c.Source+c.Version) {
		return found
	}
	dir, err := l.Download(c.Source, c.Version)
	switch {
	case err == nil && l.Module(dir) != nil:
		return eval.Resolution{Module: l.Module(dir), Source: found.Source, Versions: found.Versions}
	case own.Module != nil:
		return own
	case errors.Is(err, source.ErrNotDownloaded):
		return found
	case found.Module != nil:
		found.Unread += ", and it could not be downloaded"
		return found
	case err != nil:
		return eval.Resolution{Reason: err.Error()}
	}
	return eval.Resolution{Reason: "its download holds no Terraform files"}
}

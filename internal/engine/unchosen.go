package engine

import (
	"context"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/load"
)

// Unchosen lists the environments that a check would find, when the options choose none and give no files in their place.
// It reads everything again, so it is for advice after a result that is no use.
func Unchosen(ctx context.Context, o Options) []string {
	hasFiles := len(o.Values) > 0 || slices.ContainsFunc(o.Variables, func(v load.Variable) bool { return v.File != "" })
	readsOnce := slices.ContainsFunc(slices.Concat(o.Paths, o.States, o.Facts, []string{o.Settings}), func(name string) bool {
		return name == "-" || name != "" && files.IsPipe(files.Join(o.Dir, name))
	})
	if o.Environment != "" || o.Live != nil || hasFiles || readsOnce {
		return nil
	}
	o.AsOne = false
	o.Download = false
	o.Watch = nil
	read, err := Read(ctx, o, nil)
	if err != nil || read.settings != nil && len(read.settings.Environments) > 0 {
		return nil
	}
	return read.Views[0].Meant.EnvironmentNames()
}

// explainOtherStages gives the true reason for a setting that is not judged because another environment was asked for.
func explainOtherStages(r *finding.Report, w *check.World, environment string) {
	stages := inventory.StagesIn(environment)
	other := map[finding.Location]bool{}
	for _, s := range w.Settings {
		other[finding.At(s.At)] = len(s.ReadBy) > 0 && !slices.ContainsFunc(s.ReadBy, func(u *inventory.Unit) bool { return !u.Stages().Differ(stages) })
	}
	for i, s := range r.Settings {
		if !s.Judged && other[s.Location] {
			r.Settings[i].Reason = "it is for another environment than " + environment
		}
	}
}

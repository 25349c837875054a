// Package layout tells, from their names and keys, which variable or values files make an environment.
// Alternatives set the same keys and are each applied alone. Layers set other keys, and are applied under them.
package layout

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
)

// A File is one that may belong to an environment.
type File struct {
	// Path has slashes.
	Path string
	Keys []string
	// Needed is set when it gives something that has no default.
	Needed bool
	// Applications are the names that it gives to a workload or its account.
	Applications []string
}

// An Environment is a set of files, in the order in which they are applied.
type Environment struct {
	// Name is empty when the files say nothing of where they are deployed.
	Name string
	// Application is set when the chart is installed once for each of several, and this is the one that the files are named after.
	Application string
	Files       []string
}

// most bounds the environments of one root or chart.
const most = 40

var (
	// affixes are the parts of a file's name that say only what kind of file it is.
	affixes = lazy.Compile(`^(values|vars|terraform)[-_.]|[-_.]?(values|vars)$`)
	// extension is cut first, so that values.yaml has no name of its own.
	extension = lazy.Compile(`(\.auto)?\.(tfvars(\.json)?|ya?ml)$`)
	generic   = lazy.Compile(`^(|terraform|variables|main|env|config|inputs|blueprint)$`)
	shared    = lazy.Compile(`(^|[-_./])(common|shared|globals?|base|defaults?|all|versions?)($|[-_./])`)
	// plain are the names of folders that hold the files of every environment.
	plain = lazy.Compile(`^(terraform|tf|(tf)?vars|values|helm|config(uration)?s?|env(ironment)?s?|workspaces?|overlays|deploy)$`)
)

// A candidate is a file with the name that it would give its environment.
type candidate struct {
	File
	dir, stem string
	stages    inventory.Stages
	isLayer   bool
	// parts are the files that add one topic each to it.
	parts []string
}

// Find groups the files of one root or chart. It returns none if their names and keys do not say how they are applied.
func Find(files []File) []Environment {
	var secrets, others []*candidate
	for _, c := range describe(files) {
		if IsSecrets(c.Path) {
			secrets = append(secrets, c)
		} else {
			others = append(others, c)
		}
	}
	found := group(others)
	if len(found) == 0 {
		return ofSecretsAlone(secrets)
	}
	for i, e := range found {
		words := inventory.Words(e.Name + "/" + strings.Join(e.Files, "/"))
		var layers []string
		for _, c := range secrets {
			if own := c.ownWords(); len(own) == 0 || inventory.HasWords(words, own) {
				layers = append(layers, c.Path)
			}
		}
		found[i].Files = slices.Concat(layers, e.Files)
	}
	return found
}

// group is Find for the files that hold no secrets.
func group(all []*candidate) []Environment {
	all = slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool {
		whole := c.partOf(all)
		if whole != nil {
			whole.parts = append(whole.parts, c.Path)
		}
		return whole != nil
	})
	for _, c := range all {
		c.isLayer = slices.ContainsFunc(all, c.liesUnder)
	}
	var found []Environment
	for _, c := range all {
		if c.isLayer || !c.standsAlone(all) {
			continue
		}
		var e Environment
		e.Name, e.Application = WithoutApplication(c.name(all), c.Applications)
		for _, layer := range all {
			if layer.isLayer && layer.liesUnder(c) {
				e.Files = append(append(e.Files, layer.parts...), layer.Path)
			}
		}
		e.Files = append(append(e.Files, c.parts...), c.Path)
		found = append(found, e)
	}
	for i := range found {
		if slices.ContainsFunc(found[:i], func(other Environment) bool {
			return other.Name == found[i].Name && other.Application == found[i].Application
		}) {
			found[i].Name = found[i].Files[len(found[i].Files)-1]
		}
	}
	if len(found) > most {
		return nil
	}
	return found
}

// describe sorts the files so that layers come in their order: from the top folder down, and the shared ones first.
func describe(files []File) (all []*candidate) {
	for _, f := range files {
		all = append(all, &candidate{File: f, dir: path.Dir(f.Path), stem: stemOf(f.Path), stages: inventory.StagesIn(f.Path)})
	}
	rank := func(c *candidate) int {
		if shared.MatchString(c.stem) {
			return 0
		}
		return len(c.stem)
	}
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Or(strings.Compare(a.dir, b.dir), rank(a)-rank(b)) })
	return all
}

func stemOf(file string) string {
	return affixes.ReplaceAllString(extension.ReplaceAllString(strings.ToLower(path.Base(file)), ""), "")
}

// overlap is the share of the smaller file's keys that the other has too.
func overlap(a, b *candidate) float64 {
	both := 0
	for _, key := range a.Keys {
		if slices.Contains(b.Keys, key) {
			both++
		}
	}
	return float64(both) / float64(max(1, min(len(a.Keys), len(b.Keys))))
}

func sameKeys(a, b *candidate) bool {
	return overlap(a, b) > 0.8 && 2*min(len(a.Keys), len(b.Keys)) > max(len(a.Keys), len(b.Keys))
}

// liesUnder reports whether c is applied before another file, and not in its place.
func (c *candidate) liesUnder(other *candidate) bool {
	above := c.dir == "." || strings.HasPrefix(other.dir+"/", c.dir+"/")
	switch {
	case c == other || c.stages.Differ(other.stages):
		return false
	case shared.MatchString(c.stem) && above, shared.MatchString(path.Base(c.dir)) && path.Dir(c.dir) == path.Dir(other.dir):
		// One that has the same keys as the others is a site of that name.
		own := inventory.StagesIn(c.stem) == 0 || strings.Contains(other.stem, strings.Trim(shared.ReplaceAllString(c.stem, ""), "-_."))
		return own && !shared.MatchString(other.stem+"/"+path.Base(other.dir)) && (!sameKeys(c, other) || !strings.Contains(c.stem, "base"))
	case c.dir == other.dir:
		return strings.HasPrefix(other.stem, c.stem+"-") && overlap(c, other) < 0.5
	}
	return above && inventory.StagesIn(c.stem) == 0 && overlap(c, other) < 0.5 && generic.MatchString(c.stem)
}

// standsAlone reports whether a file makes an environment: by its name, by what it gives, or by having the keys of another.
func (c *candidate) standsAlone(all []*candidate) bool {
	isPeer := func(other *candidate) bool { return other != c && !other.isLayer && overlap(c, other) >= 0.5 }
	// Files of one stage's folder that set different things are parts of it, in an order that is not known.
	isPart := func(other *candidate) bool {
		return other != c && !other.isLayer && other.dir == c.dir && overlap(c, other) == 0 && inventory.StagesIn(c.stem+" "+other.stem) == 0 && c.Needed && other.Needed
	}
	if slices.ContainsFunc(all, isPart) {
		return false
	}
	// A name such as test-hooks has a stage's word, and its keys show that it is no alternative to the others.
	isNamed := inventory.StagesOfPath(c.dir+"/"+c.stem) != 0 && (len(all) == 1 || !topic.MatchString(c.stem))
	return isNamed || c.Needed || slices.ContainsFunc(all, isPeer)
}

// name is the part of a file's path that tells it from the others.
func (c *candidate) name(all []*candidate) string {
	others := slices.DeleteFunc(slices.Clone(all), func(other *candidate) bool { return other == c || other.isLayer })
	var parts []string
	for folder := range strings.SplitSeq(c.dir, "/") {
		inAll := !slices.ContainsFunc(others, func(other *candidate) bool { return !slices.Contains(strings.Split(other.dir, "/"), folder) })
		if folder != "." && folder != ".." && !plain.MatchString(folder) && (!inAll || len(others) == 0 && inventory.StagesIn(folder) != 0) {
			parts = append(parts, folder)
		}
	}
	stemDiffers := slices.ContainsFunc(others, func(other *candidate) bool { return other.stem != c.stem })
	if len(parts) == 0 || stemDiffers && !generic.MatchString(c.stem) && !slices.Contains(parts, c.stem) {
		parts = append(parts, cmp.Or(c.stem, path.Base(c.dir)))
	}
	return strings.Join(parts, "/")
}

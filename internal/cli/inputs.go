package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spf13/pflag"

	"github.com/idpath/idpath/internal/engine"
	"github.com/idpath/idpath/internal/engine/config"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/source/load"
)

// inputs are the flags of every command that reads files.
type inputs struct {
	engine.Selection
	variables               []load.Variable
	values, states, facts   []string
	configFile, environment string
	download                bool
	// fileFlags are those that mean nothing unless files are read.
	fileFlags *pflag.FlagSet
}

func (in *inputs) addFlags(flags *pflag.FlagSet, verb string) {
	in.fileFlags = pflag.NewFlagSet("files", pflag.ContinueOnError)
	in.fileFlags.Func("var", "set a Terraform variable, as `NAME=VALUE`", func(s string) error {
		in.variables = append(in.variables, load.Variable{Assignment: s})
		return nil
	})
	in.fileFlags.Func("var-file", "read Terraform variables from `FILE`", func(s string) error {
		in.variables = append(in.variables, load.Variable{File: s})
		return nil
	})
	in.fileFlags.StringArrayVar(&in.values, "values", nil, "read Helm values from `[CHART=]FILE`, where CHART is the chart's folder")
	in.fileFlags.StringArrayVar(&in.states, "state", nil, "read ids from `FILE`: terraform state pull, or terraform show -json")
	in.fileFlags.StringArrayVar(&in.facts, "facts", nil, "add the facts in `FILE`, which idpath snapshot has printed")
	in.fileFlags.BoolVar(&in.download, "download", false, "fetch remote modules and charts, and keep them for later runs")
	in.fileFlags.StringVar(&in.configFile, "config", "", "read settings from `FILE` in place of "+config.Name)
	in.fileFlags.StringVar(&in.environment, "environment", "", "read only environment `NAME`, such as prod")
	addUnder(headingFiles, flags, in.fileFlags)
	flags.StringVarP(&in.Workload, "workload", "w", "", verb+" `KIND/NAME`, such as deploy/api or sa/api")
	flags.StringVarP(&in.Namespace, "namespace", "n", "", "look only in `NAMESPACE`; manifests that name none go there")
}

// firstGiven returns the name of one of the flags that the user has given, or "".
func firstGiven(flags *pflag.FlagSet, except ...string) (name string) {
	// Visit knows only of those that were parsed through this very set.
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed && name == "" && !slices.Contains(except, f.Name) {
			name = f.Name
		}
	})
	return name
}

func (in *inputs) options(p Process, paths []string) engine.Options {
	return engine.Options{
		Dir:         p.Dir,
		Paths:       paths,
		Stdin:       p.Stdin,
		Environ:     p.Environ,
		Variables:   in.variables,
		Values:      in.values,
		States:      in.states,
		Facts:       in.facts,
		Settings:    in.configFile,
		Environment: in.environment,
		Selection:   in.Selection,
		CacheDir:    p.cacheDir(),
		Download:    in.download,
		Watch:       p.watchLoading,
	}
}

// cacheDir is "" when the user has no such folder.
func (p Process) cacheDir() string {
	if dir := p.getenv("IDPATH_CACHE_DIR"); dir != "" {
		return files.Join(p.Dir, dir)
	}
	if dir := p.getenv("XDG_CACHE_HOME"); filepath.IsAbs(dir) && runtime.GOOS == "linux" {
		return filepath.Join(dir, "idpath")
	}
	if dir, err := os.UserCacheDir(); err == nil && p.getenv("HOME")+p.getenv("USERPROFILE") != "" {
		return filepath.Join(dir, "idpath")
	}
	return ""
}

package cli

import (
	"github.com/spf13/pflag"

	"github.com/idpath/idpath/internal/inventory"
	"github.com/idpath/idpath/internal/load"
	"github.com/idpath/idpath/internal/source/files"
	"github.com/idpath/idpath/internal/trace"
)

// inputs are the flags of every command that reads files.
type inputs struct {
	load.Options
	selection
}

func (in *inputs) addFlags(flags *pflag.FlagSet, verb string) {
	flags.Func("var", "set a Terraform variable, as `NAME=VALUE`", func(s string) error {
		in.Variables = append(in.Variables, load.Variable{Assignment: s})
		return nil
	})
	flags.Func("var-file", "read Terraform variables from `FILE`", func(s string) error {
		in.Variables = append(in.Variables, load.Variable{File: s})
		return nil
	})
	flags.StringArrayVar(&in.States, "state", nil, "fill in ids from `FILE`, a state or the output of terraform show -json")
	flags.StringVarP(&in.workload, "workload", "w", "", verb+" `KIND/NAME`, such as deploy/api or sa/api")
	flags.StringVarP(&in.namespace, "namespace", "n", "", "look only in `NAMESPACE`, and take manifests that name none to be in it")
}

// read follows every path in the files.
func (in *inputs) read(p Process, fs *files.FS, paths []string) (*trace.World, error) {
	inv, err := in.load(p, fs, paths)
	if err != nil {
		return nil, err
	}
	return trace.Build(inv), nil
}

func (in *inputs) load(p Process, fs *files.FS, paths []string) (*inventory.Inventory, error) {
	if err := in.validate(); err != nil {
		return nil, err
	}
	if in.Paths = paths; len(paths) == 0 {
		in.Paths = []string{"."}
	}
	in.Stdin, in.Environment, in.Namespace = p.Stdin, p.Environ, in.namespace
	return load.Load(fs, in.Options)
}

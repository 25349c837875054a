// Package source holds what every source returns. Sources never call each
// other: one that finds something for another to read returns a request.
package source

import (
	"errors"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/source/files"
)

// ErrNotDownloaded is the answer for a remote module or chart that is not in the cache.
var ErrNotDownloaded = errors.New("it is not downloaded")

// A Result is what reading one unit gave.
type Result struct {
	inventory.Inventory
	Requests
	// Used lists files that were read as a part of this unit, and so are not to be judged alone.
	Used []string
	// Modules lists the folders of the Terraform modules that it is made of.
	Modules []string
	// Commands are those of a root's provisioners that could set up identity.
	Commands []*Command
	// Rewrites and Settle are for a format's Finish. Settle, which may be nil, is called once all else is in the inventory.
	Rewrites []Rewrite
	Settle   func(*inventory.Inventory)
	// Unpatched is set when an overlay was built without a patch that it names, which could change any of its objects.
	Unpatched *inventory.Doubt
}

// A Rewrite is an edit that a script makes to a file of manifests: it puts New in place of Old, or does what Doubt says.
type Rewrite struct{ Path, Old, New, Doubt string }

// A Format is a way to deploy or declare things on top of Terraform, Helm, Kustomize and manifests.
// It fills in only the hooks that it needs. Hooks are called one at a time, and may return nil.
type Format struct {
	// Claims reports whether a file is this format's, and so is no manifest.
	// named is set for a file that the user named, and not just its folder.
	Claims func(path string, named bool) bool
	// Start reads the claimed files, before anything else is read. It is not called if there are none.
	// Those that it lists as Used count as input.
	Start func(env *Env, paths []string) *Result
	// Finish is called with the Env of Start once the roots are read, and before any manifest is. It cannot ask for roots.
	Finish func(*Env) *Result
	// Deploys returns the requests, gaps and used files of an object that deploys things.
	// It is called again for the same object when more is in view.
	Deploys func(*Env, *inventory.Object) *Result
	// Declares returns the cloud resources, further objects and gaps that a deployed object stands for.
	// An object goes to the first format that does not return nil.
	Declares func(*Env, *inventory.Object) *inventory.Inventory
	// Runs returns the root module that an object runs in a pod. It is called for a live cluster's objects too.
	Runs func(*Env, *inventory.Object) *Stack
}

// An Env is what a hook may use.
type Env struct {
	FS      *files.FS
	Symbols *sym.Table
	// Roots lists the Terraform folders that no other calls. It is set for Start.
	Roots []string
	// Given lists the folders that the user has named. It is set for Start.
	Given []string
	// Declared holds what the roots declare. It and the next four are set for Finish.
	Declared *inventory.Inventory
	// Environments names the readings of a root, and Outputs evaluates the outputs of one of them.
	Environments func(dir string) []string
	Outputs      func(dir, environment string) *inventory.Node
	// Reads records an environment, and reports whether it is to be read. Unless FindsEnvironments is set, only the nameless one is.
	Reads             func(inventory.Environment) bool
	FindsEnvironments bool
	// Find returns the object that a deployer refers to, or nil. It is set for Deploys and Runs.
	Find func(from *inventory.Object, kind, namespace, name string) *inventory.Object
	// Pushed lists the folders that scripts push to an OCI repository, and ManifestFolders those that hold objects or an overlay.
	// They are set for Deploys.
	Pushed          func(url string) []string
	ManifestFolders func() []string
	// PlacesOnly is set for Deploys while its charts are not yet wanted. It is called again for those.
	PlacesOnly bool
	// View finds the objects that are deployed. It is set for Declares.
	View *inventory.Index
	// Kept holds what a format has worked out for earlier objects, under keys of its own types. It is set for Start and Declares.
	Kept map[any]any
}

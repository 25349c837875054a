package kube

import (
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// What in view shows that a missing setting or account may well be meant so.

// stockImages hold no cloud client. They are what a pod runs that only keeps a volume mounted, or serves its files.
var stockImages = []string{"alpine", "busybox", "httpd", "nginx", "nginx-ingress-controller", "nginx-unprivileged", "pause"}

// RunsStockImages reports whether none of the pod's containers has a program that could sign in.
func (p *SignIn) RunsStockImages() bool {
	return len(p.Pod.Containers) > 0 && !slices.ContainsFunc(p.Pod.Containers, func(c inventory.Container) bool {
		repository, _ := inventory.SplitImage(c.Image.Text)
		isStock := slices.Contains(stockImages, path.Base(repository)) || strings.HasSuffix(repository, "/ingress-nginx/controller")
		return !isStock || slices.ContainsFunc(c.Args, func(v inventory.Value) bool { return fetchesClient.MatchString(v.Text) })
	})
}

var fetchesClient = lazy.Compile(`\b(apk|apt|apt-get|curl|wget)\b`)

// MountsSecrets reports whether the pod has a volume of the Secrets Store CSI driver.
func (p *SignIn) MountsSecrets() bool {
	return slices.ContainsFunc(p.Pod.Volumes, func(v inventory.Volume) bool { return v.SecretProviderClass.Text != "" })
}

// whyUnnamed explains an account with no annotation, or returns nil. Azure's CSI driver takes the client id from its class.
func (p *SignIn) whyUnnamed() *check.Doubt {
	const settles = "a look at whether a pod of the account signs in itself"
	switch {
	case p.Cloud != inventory.Azure:
	case p.Pod != nil && p.MountsSecrets() && p.RunsStockImages():
		return check.Explained("the pod only mounts secrets, whose class names the identity", settles)
	case !p.HasWorkload() && p.NearMiss != nil && p.NearMiss.Kind == Unnamed:
		if class := p.classForTrust(); class != nil {
			return check.Explained(class.String()+" names a client id itself", settles)
		}
	}
	return nil
}

// classForTrust finds a SecretProviderClass beside the account that may name the identity which trusts it.
func (p *SignIn) classForTrust() *inventory.Object {
	for _, class := range p.World.OfKind("secrets-store.csi.x-k8s.io", "SecretProviderClass") {
		id := class.Spec().String("parameters", "clientID")
		isBeside := class.Unit == p.Home().Unit || class.Unit == p.Home().Unit.Parent
		if id != "" && isBeside && class.Namespace.Text == p.Namespace.Text && p.M.Equal(id, p.NearMiss.Identity.ID.Text) != sym.No {
			return class
		}
	}
	return nil
}

// isUnfilled reports whether the account is in a template: its name, or a value of its release, is still to be filled in.
func (p *SignIn) isUnfilled() bool {
	found := p.M.Placeholder(p.AccountRef()) != ""
	if release := p.ServiceAccount.Release; release != nil {
		release.Values.Walk(func(_ []string, n *inventory.Node) {
			found = found || strings.HasPrefix(n.Text, "<") && p.M.Placeholder(n.Text) == n.Text
		})
	}
	return found
}

// mayBeMadeElsewhere reports whether another unit has an account whose name, though known only in part, fits the missing one.
// Most of the name must be written out, or every generated name would fit.
func (p *SignIn) mayBeMadeElsewhere() bool {
	return slices.ContainsFunc(p.World.OfKind("", "ServiceAccount"), func(o *inventory.Object) bool {
		if !p.M.HasToken(o.Name.Text) || o.Namespace.Text != p.Namespace.Text || o.Unit.Apart(p.Home().Unit) {
			return false
		}
		written := p.M.Replace(o.Name.Text, func(string, *sym.Symbol) string { return "" })
		return 2*len(written) > len(p.Account.Text) && p.M.Equal(o.Name.Text, p.Account.Text) == sym.Maybe
	})
}

// isMadeBeside reports whether Terraform in a loose manifest's own folder declares the account.
// The two are not joined when that root has a copy of the workload, but the manifest is then a sample for the same account.
func (p *SignIn) isMadeBeside() bool {
	unit := p.Home().Unit
	return unit.Parent == nil && unit.Pinned == nil && slices.ContainsFunc(p.World.OfName("ServiceAccount", p.Account.Text), func(o *inventory.Object) bool {
		return o.Namespace.Text == p.Namespace.Text && repair.IsTerraform(&o.Meta) && path.Dir(repair.At(o.Origin).File) == unit.Dir
	})
}

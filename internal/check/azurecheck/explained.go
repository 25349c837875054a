package azurecheck

import (
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
)

// whyUnlabelled explains a pod that may well need no token from the webhook, or returns nil.
func (p *SignIn) whyUnlabelled() *check.Doubt {
	const settles = "a look at whether the pod's own program signs in"
	if p.Program != "" || len(p.Clients) > 0 {
		return nil
	}
	if _, own := kube.ProjectedToken(p.Pod, p.Pod.Main(), azure.Audience); own && !meantToSignIn(p) {
		return check.Explained("its main container has a token of its own", settles)
	}
	if p.mentionsAzure() {
		return nil
	}
	// Before version 1.0 the label went on the account, and guides to the CSI driver still put it there.
	isOldHabit := p.Stray != nil && p.Stray.OnAccount && !meantToSignIn(p)
	switch {
	case p.MountsSecrets() && (isOldHabit || p.RunsStockImages()):
		return check.Explained("the Secrets Store CSI driver needs no label to mount its secrets", settles)
	case p.RunsStockImages() && p.mountsAzureStorage():
		return check.Explained("the storage driver needs no label to mount its volume", settles)
	}
	return nil
}

// mountsAzureStorage reports whether the pod claims a volume, and is deployed with one of Azure's CSI drivers.
func (p *SignIn) mountsAzureStorage() bool {
	claims := false
	p.Holder.Spec().Walk(func(_ []string, n *inventory.Node) { claims = claims || n.Key == "claimName" })
	return claims && slices.ContainsFunc(p.World.OfKind("", "PersistentVolume"), func(o *inventory.Object) bool {
		return o.Unit == p.Holder.Unit && strings.HasSuffix(o.Spec().String("csi", "driver"), ".csi.azure.com")
	})
}

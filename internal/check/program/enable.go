package program

import (
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// enabler returns the ways to tell an object of a kind to sign in, or nil if no program needs telling.
func enabler(kind string) func(*wire.Wiring) []wire.Way {
	for _, p := range programs {
		if enable := p.enable[kind]; enable != nil {
			return enable
		}
	}
	return nil
}

// SignsIn reports whether an object is of a kind that can be given an identity.
func SignsIn(w *check.World, o *inventory.Object) bool {
	return o.Pod != nil || o.Kind == "ServiceAccount" || o.Is(tofuGroup, "Terraform") || enabler(o.Kind) != nil ||
		slices.ContainsFunc(kube.SignIns(w), func(p *kube.SignIn) bool { return p.Object == o })
}

// EnableStep tells a program to sign in. With ownAccount, a store gets an account of its own, and does not share its controller's.
func EnableStep(ownAccount bool) *wire.Step {
	return &wire.Step{
		What:     "make it sign in with workload identity",
		Precedes: true,
		Done: func(w *wire.Wiring) sym.Tri {
			p := w.SignIn
			if p == nil || p.Stopped {
				return sym.No
			}
			shares := w.Object.Kind == "SecretStore" && p.Requested == ""
			return sym.Of(!shares || !ownAccount)
		},
		Ways: func(w *wire.Wiring) []wire.Way {
			if enable := enabler(w.Object.Kind); enable != nil {
				return enable(w)
			}
			return w.Fail("it does not sign in to " + w.Cluster.Cloud.Title())
		},
	}
}

package change

import (
	"cmp"
	"errors"
	"slices"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/catalog"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
)

// Commands lists what would add every missing link to a live cluster and its cloud. It runs nothing.
func (g *Grant) Commands(w *check.World) ([]string, error) {
	if g.Cluster != "" || g.Root != "" {
		return nil, hint.With(errors.New("--on and --root choose among Terraform files, and none is in view"), "leave them out, or give the Terraform")
	}
	c := w.Live.Cluster
	if c.Cloud == "" || c.ID == "" || !w.Symbols.Known(c.ID) {
		return nil, hint.With(errors.New("the cluster was not found in a cloud account, and the commands must name it"),
			"idpath check --live says what could not be read")
	}
	identity, err := g.chooseTarget(w, catalog.Wiring(c.Cloud), c.Unit)
	err = cmp.Or(g.settle(w, c), err, g.conflict(w, c, identity))
	if err != nil {
		return nil, err
	}
	cloud := catalog.Wiring(c.Cloud)
	s := &wire.Script{SignIn: kube.SignInOf(w, g.Object, c), Request: g.Request, Found: identity}
	if s.SignIn == nil || s.Stopped || cloud.Scriptable != nil && !cloud.Scriptable(s.SignIn) {
		return nil, hint.With(errors.New(g.Object.String()+" is not set to use workload identity, and commands would be undone by whatever deploys it"),
			"give its files, and the cluster's Terraform")
	}
	s.RunAs = s.Account.Text
	if s.RunAs == "default" {
		s.RunAs = cmp.Or(g.Account, g.Object.Name.Text)
	}
	s.Token.Issuer = w.Symbols.Resolve(c.Issuer.Text)
	s.Token.Subject = inventory.Subject(s.Namespace.Text, s.RunAs)
	if s.Pod != nil && slices.Contains([]string{"Pod", "Job"}, s.Holder.Kind) {
		return nil, hint.With(errors.New("the pod of "+s.Holder.String()+" cannot be changed"), "give -w sa/NAME, and create it anew")
	}
	s.Kubernetes(cloud.Script(s))
	return s.Lines, nil
}

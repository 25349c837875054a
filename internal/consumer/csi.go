package consumer

import (
	"strings"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/finding"
	"github.com/idpath/idpath/internal/inventory"
	"github.com/idpath/idpath/internal/sym"
)

// The Secrets Store CSI driver asks for the token of each pod that mounts a
// class, so the pod needs no label. Source: pkg/auth and pkg/provider in
// Azure/secrets-store-csi-driver-provider-azure.

var secretsStoreCSI = consumer{signIns: csiSignIns}

const csiDriver = "the Secrets Store CSI driver"

func csiSignIns(v *view) []*SignIn {
	var out []*SignIn
	mounted := map[*inventory.Object]bool{}
	for _, w := range v.Workloads() {
		seen := map[*inventory.Object]bool{}
		for _, volume := range w.Pod.Volumes {
			name := volume.SecretProviderClass.Text
			if name == "" {
				continue
			}
			class := v.One(w, "SecretProviderClass", w.Namespace.Text, name)
			if class == nil {
				// The account's annotation may be there only for this mount, so it is not a sign that the pod lacks a label.
				s := requested(w, "", csiDriver, w.Namespace, w.Pod.AccountName())
				s.Guessed = "SecretProviderClass " + name + " is taken to use the account's own identity"
				out = append(out, s)
				continue
			}
			if s := csiSignIn(class, w, w.Pod.AccountName()); s != nil && !seen[class] {
				seen[class], mounted[class] = true, true
				out = append(out, s)
			}
		}
	}
	for _, class := range v.OfKind("secrets-store.csi.x-k8s.io", "SecretProviderClass") {
		if s := csiSignIn(class, class, inventory.Value{}); s != nil && s.Stopped && !mounted[class] {
			out = append(out, s)
		}
	}
	return out
}

func csiSignIn(class, w *inventory.Object, account inventory.Value) *SignIn {
	s := requested(w, "", csiDriver, w.Namespace, account)
	s.Whose = csiDriver + " presents the token of the pod that mounts the volume"
	parameters := class.Spec().Get("parameters")
	switch class.Spec().String("provider") {
	case "aws":
		s.Cloud, s.Associable = inventory.AWS, parameters.Value("usePodIdentity").Bool(sym.No) != sym.No
		if !s.Associable {
			s.Demands = demandRole(account)
		}
		return s
	case "gcp", "gke":
		s.Cloud, s.Optional = inventory.GCP, true
		return s
	case "azure":
		s.Cloud, s.Identity = inventory.Azure, parameters.Value("clientID")
	}
	if s.Identity.Text == "" {
		return nil
	}
	// Each of these wins over clientID.
	for _, key := range []string{"usePodIdentity", "useVMManagedIdentity", "useAzureTokenProxy"} {
		switch mode := parameters.Value(key); {
		case mode.Bool(sym.No) == sym.No:
		case key == "useAzureTokenProxy" || mode.Bool(sym.No) == sym.Maybe || parameters.String("userAssignedIdentityID") != "":
			return nil
		default:
			return s.stop(finding.Fault{
				At: mode.Origin, Symptom: "failed to mount secrets store objects",
				Message: key + ` is "true", which wins over clientID, so the pod's token is never used`, Fix: "set " + key + ` to "false"`,
			})
		}
	}
	if parameters.Value("tenantID").Else(parameters.Value("tenantId")).Text == "" {
		return s.stop(finding.Fault{At: parameters.Origin, Symptom: "tenantId is not provided", Message: class.String() + " has no tenantID", Fix: "add tenantID under spec.parameters"})
	}
	if strings.Contains(parameters.String("objects"), "secret") {
		s.Needs = []Need{{Azure: azure.ReadSecrets, Resource: parameters.Value("keyvaultName")}}
	}
	return s
}

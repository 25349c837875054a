package program

import (
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/schema"
	"github.com/idpath/idpath/internal/model/sym"
)

// Flux signs in as the controller that handles an object, or from 2.6, behind a
// feature gate, as an account that the object names. Source: the integration
// pages in fluxcd/website, and auth in fluxcd/pkg.

func fluxPod(name string) controller {
	return controller{"Flux's " + name, []string{"fluxcd/" + name}, "flux-system", name}
}

var fluxHome = []string{"flux-system"}

var flux = program{
	signIns: fluxSignIns,
	images:  []string{"fluxcd/kustomize-controller", "fluxcd/source-controller", "fluxcd/image-reflector-controller", "fluxcd/helm-controller"},
	watches: slices.Concat(
		watch("source.toolkit.fluxcd.io", fluxHome, "OCIRepository", "HelmRepository", "Bucket", "GitRepository"),
		watch("image.toolkit.fluxcd.io", fluxHome, "ImageRepository"), watch("kustomize.toolkit.fluxcd.io", fluxHome, "Kustomization")),
}

const (
	objectLevelGate   = "ObjectLevelWorkloadIdentity"
	errDefaultAccount = "cannot set default service accounts when the feature gate " + objectLevelGate + " is not enabled"
)

// A fluxController is one of those that sign in.
type fluxController struct {
	controller
	// chartKey holds its values in the flux2 chart of fluxcd-community/helm-charts.
	chartKey string
	// defaultFlag names the account of the objects that name none. Source: each controller's main.go.
	defaultFlag string
}

var (
	sourceController = fluxController{fluxPod("source-controller"), "sourceController", "default-service-account"}
	imageController  = fluxController{fluxPod("image-reflector-controller"), "imageReflectionController", "default-service-account"}
	// Its --default-service-account is for applying.
	kustomizeController = fluxController{fluxPod("kustomize-controller"), "kustomizeController", "default-decryption-service-account"}
)

// fluxDemands are the annotations that Flux insists on for an object's own account, with its errors.
var fluxDemands = map[inventory.Cloud]map[string]string{
	inventory.Azure: {
		inventory.AzureClientID: "azure client ID is not set in the service account annotation " + inventory.AzureClientID,
		inventory.AzureTenantID: "azure tenant ID is not set in the service account annotation " + inventory.AzureTenantID,
	},
	inventory.AWS: {inventory.AWSRoleARN: "invalid " + inventory.AWSRoleARN + " annotation"},
}

func fluxSignIns(v *view) []*kube.Attempt {
	var out []*kube.Attempt
	sources := v.OfKind("source.toolkit.fluxcd.io", "OCIRepository", "HelmRepository", "Bucket", "GitRepository")
	for _, o := range append(sources, v.OfKind("image.toolkit.fluxcd.io", "ImageRepository")...) {
		cloud, pod := inventory.Cloud(o.Spec().String("provider")), sourceController
		if o.Kind == "ImageRepository" {
			pod = imageController
		}
		if !slices.Contains(inventory.Clouds[:], cloud) || isSet(o.Spec().Get("secretRef")) {
			continue
		}
		account := o.Spec().Value("serviceAccountName")
		if o.Kind == "HelmRepository" {
			// Only one of type oci uses its provider, and none has an account. Source: HelmRepositorySpec in fluxcd/source-controller.
			if v.Symbols.Equal(o.Spec().String("type"), "oci") == sym.No {
				continue
			}
			account = inventory.Value{}
		}
		s := fluxSignIn(v, o, pod, cloud, account)
		v.checkFields(s, schema.OfObject(o))
		out = append(out, s)
	}
	for _, o := range v.OfKind("kustomize.toolkit.fluxcd.io", "Kustomization") {
		// A decryption Secret holds keys of its own. The object's other serviceAccountName is for applying.
		decryption := o.Spec().Get("decryption")
		if decryption.String("provider") != "sops" || isSet(decryption.Get("secretRef")) {
			continue
		}
		for _, cloud := range inventory.Clouds {
			s := fluxSignIn(v, o, kustomizeController, cloud, decryption.Value("serviceAccountName"))
			s.Needs = sopsNeeds(v, o, cloud)
			s.Optional = true
			out = append(out, s)
		}
	}
	return out
}

func fluxSignIn(v *view, o *inventory.Object, pod fluxController, cloud inventory.Cloud, account inventory.Value) *kube.Attempt {
	w := pod.find(v, o)
	args := pod.flags(v, w, pod.chartKey, "container", "additionalArgs")
	gate := args.gate(objectLevelGate).Bool(sym.No)
	var fallback inventory.Value
	// A HelmRepository always signs in as the controller. Source: internal/helm/getter in fluxcd/source-controller.
	if account.Text == "" && w != nil && o.Kind != "HelmRepository" {
		fallback = args.text(pod.defaultFlag)
	}
	defaulted := fallback.Set == sym.Yes && fallback.Text != ""
	if account.Text == "" && !defaulted {
		s := pod.signIn(v, o, cloud)
		s.Optional = true // the node's identity is a documented way too
		if fallback.Set == sym.Maybe && gate != sym.No {
			s.Unread = "not all arguments of " + pod.name + " are known, and --" + pod.defaultFlag + " would name another account"
		}
		return s
	}
	s := requested(o, cloud, pod.name, o.Namespace, account.Else(fallback))
	s.Demands = fluxDemands[cloud]
	if defaulted {
		s.Whose = pod.name + " has --" + pod.defaultFlag + ", so it signs in as that account of the object's namespace"
		s.Shared = true
	}
	switch gate {
	case sym.Yes:
	case sym.Maybe:
		s.Undecided = new(check.Unknown("it is not known that "+pod.name+" has the feature gate "+objectLevelGate, pod.unsettled(w)))
	case sym.No:
		f := check.Fault{
			Rule:    authFieldsInvalid,
			At:      s.Account.Origin,
			Related: []check.Note{{At: w.Origin, Text: "the controller is declared here"}},
			Symptom: "to use spec.serviceAccountName for provider authentication please enable the ObjectLevelWorkloadIdentity feature gate",
			Message: "the object names its own account, and " + pod.name + " does not have the feature gate for that",
			Advice:  "start the controller with --feature-gates=" + objectLevelGate + "=true",
		}
		if defaulted {
			f.Symptom = errDefaultAccount
			f.Message = pod.name + " does not start with --" + pod.defaultFlag + " unless it has the feature gate for that"
		}
		s.Faults = append(s.Faults, f)
	}
	return s
}

// sopsNeeds lists the keys that the encrypted files under a Kustomization's path name.
func sopsNeeds(v *view, k *inventory.Object, cloud inventory.Cloud) []check.Access {
	var needs []check.Access
	add := func(n check.Access) {
		if !slices.ContainsFunc(needs, func(old check.Access) bool { return old.Resource.Text == n.Resource.Text }) {
			needs = append(needs, n)
		}
	}
	dir, found := path.Clean("/"+k.Spec().String("path")), false
	for _, o := range v.OfKind("", "Secret") {
		if o.Unit.Parent == nil || !strings.HasSuffix("/"+o.Unit.Dir, dir) {
			continue
		}
		if sops := o.Root.Get("sops"); isSet(sops) {
			found = true
			for _, key := range sops.Each("kms") {
				if cloud == inventory.AWS && key.String("role") == "" {
					add(awsNeed("kms:Decrypt", keyBehind(v.Symbols, key.Value("arn"))))
				}
			}
			for _, key := range sops.Each("azure_kv") {
				if cloud == inventory.Azure {
					add(azureNeed(azure.Decrypt, azure.NameInURL(key.Value("vault_url"))))
				}
			}
		}
	}
	if !found && cloud == inventory.AWS {
		need := awsNeed("kms:Decrypt", inventory.Value{Origin: k.Spec().Get("decryption").Origin})
		need.Unnamed = "the key that SOPS uses"
		add(need)
	}
	return needs
}

// keyBehind leaves the key open where an alias names it, since a policy names the key itself and never its alias.
func keyBehind(t *sym.Table, key inventory.Value) inventory.Value {
	if prefix, alias, isAlias := strings.Cut(key.Text, ":alias/"); isAlias {
		key.Text = prefix + ":key/" + t.New(sym.Symbol{Key: key.Text, Label: "the key of alias/" + alias, Needs: "the key's own ARN in place of its alias", Text: true})
	}
	return key
}

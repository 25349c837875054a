package inventory

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// The ServiceAccount annotations that name an identity, and the pod label that Azure's webhook wants.
const (
	AzureClientID = "azure.workload.identity/client-id"
	AzureTenantID = "azure.workload.identity/tenant-id"
	AzureUse      = "azure.workload.identity/use"
	AWSRoleARN    = "eks.amazonaws.com/role-arn"
	GCPAccount    = "iam.gke.io/gcp-service-account"
)

// IdentityKeys maps each cloud to the annotation that names its identity.
var IdentityKeys = map[Cloud]string{Azure: AzureClientID, AWS: AWSRoleARN, GCP: GCPAccount}

// Clouds lists the clouds in the order that reports use.
var Clouds = [...]Cloud{Azure, AWS, GCP}

// An Object is a Kubernetes object, from whichever source.
type Object struct {
	Meta
	Group, Kind     string
	Namespace, Name Value
	Root            *Node
	Placement

	Pod     *Pod     // the pod template of a workload
	Release *Release // the chart release that makes it
	// Modelled is set when it comes from what we know of a chart or add-on,
	// not from its source: fields that do not bear on identity are missing.
	Modelled bool
	// Setting is the chart value that gives a modelled account its annotations, or a modelled pod its labels.
	Setting string
	// Component is the values key of the part of its chart that a modelled object belongs to, or "".
	Component string
	// ClientDoubt is set when a value that its model does not read may give a workload other credentials.
	ClientDoubt *Doubt
	// Reads lists the values keys that the template of a rendered object reads.
	Reads []string
	// Blanks are the variables that its deployer left out.
	Blanks []Blank
	// Patch is set when it only adds labels or annotations to an object made elsewhere.
	Patch bool
	// Only, when not nil, lists the units whose objects can refer to it.
	Only []*Unit

	// Running and Signals are what a cluster shows of a live object. Live is that object, for one of the files.
	Running []*Instance
	Signals []Signal
	Live    *Object
	// Admitted is set when Pod is a running pod, which the webhooks have already seen.
	Admitted bool
	// Chosen gives it a path even if it shows no sign of an identity.
	Chosen bool
}

// ChartWorkload is the kind given to the workload of a chart that is known but not rendered.
const ChartWorkload = "Release"

// Placement says which cluster an object goes to.
type Placement struct {
	// Server is the API server that its provider or deployer names, if any.
	Server string
	// Cluster is the name of its cluster, where that is stated.
	Cluster string
	// Provider is that cluster's cloud, where the command that chooses it shows that.
	Provider Cloud
}

// ManagementCluster is the Server of a controller that makes the clusters in view, and so runs on another.
const ManagementCluster = "the management cluster"

// borrowsKind reports whether o is a custom resource with the kind of a core object, as Crossplane's Google ServiceAccount is.
func (o *Object) borrowsKind() bool {
	return strings.Contains(o.Group, ".") && (o.Kind == "ServiceAccount" || o.Kind == "Secret" || o.Kind == "ConfigMap" || o.Kind == "Namespace")
}

// Is reports whether o is of this kind and API group.
func (o *Object) Is(group, kind string) bool { return o.Kind == kind && o.Group == group }

// Labels returns the object's own labels.
func (o *Object) Labels() *Node { return o.Root.Get("metadata", "labels") }

// Annotations returns the object's own annotations. A nil Object has none.
func (o *Object) Annotations() *Node {
	if o == nil {
		return nil
	}
	return o.Root.Get("metadata", "annotations")
}

// Spec returns the object's spec.
func (o *Object) Spec() *Node { return o.Root.Get("spec") }

// Ref is NAMESPACE/NAME.
func (o *Object) Ref() string { return o.Namespace.Text + "/" + o.Name.Text }

func (o *Object) String() string { return o.Kind + " " + strings.TrimPrefix(o.Ref(), "/") }

// podTemplates says where each workload kind keeps its pod.
var podTemplates = map[string][]string{
	"/Pod":                   {},
	"/PodTemplate":           {"template"},
	"/ReplicationController": {"spec", "template"},
	"apps/Deployment":        {"spec", "template"},
	"apps/StatefulSet":       {"spec", "template"},
	"apps/DaemonSet":         {"spec", "template"},
	"apps/ReplicaSet":        {"spec", "template"},
	"extensions/Deployment":  {"spec", "template"},
	"extensions/DaemonSet":   {"spec", "template"},
	"extensions/ReplicaSet":  {"spec", "template"},
	"batch/Job":              {"spec", "template"},
	"batch/CronJob":          {"spec", "jobTemplate", "spec", "template"},
	"argoproj.io/Rollout":    {"spec", "template"},
	"keda.sh/ScaledJob":      {"spec", "jobTargetRef", "template"},
}

// NewObject reads a document, or returns nil if it is no Kubernetes object.
// namespace is the one it lands in when it names none.
func NewObject(doc *Node, meta Meta, namespace Value) *Object {
	apiVersion, kind := doc.Get("apiVersion"), doc.Get("kind")
	if doc.Get().Kind != Map || kind.Kind != String || apiVersion.Present() == sym.No && doc.Get("metadata").Kind != Map {
		return nil
	}
	o := &Object{Meta: meta, Kind: kind.Text, Root: doc, Name: doc.Value("metadata", "name")}
	if group, _, ok := strings.Cut(apiVersion.Text, "/"); ok {
		o.Group = group
	} else if apiVersion.Text != "v1" {
		// A lone template may compute the version of a built-in kind, and a fragment may leave it out.
		for _, group := range []string{"apps", "batch"} {
			if _, ok := podTemplates[group+"/"+o.Kind]; ok {
				o.Group = group
			}
		}
	}
	o.Origin = FirstOf(meta.Origin, kind.Origin)
	if generated := doc.Value("metadata", "generateName"); o.Name.Text == "" {
		o.Name = generated
	}
	o.Namespace = doc.Value("metadata", "namespace")
	if o.Namespace.Set != sym.Yes || o.Namespace.Text == "" {
		o.Namespace = Value{namespace.Text, sym.Yes, FirstOf(namespace.Origin, o.Namespace.Origin)}
	}
	if strings.HasPrefix(o.Kind, "Cluster") && o.Kind != "Cluster" {
		o.Namespace.Text = ""
	}
	if path, ok := podTemplates[o.Group+"/"+o.Kind]; ok {
		o.Pod = NewPod(doc.Get(path...))
		o.Pod.Path = strings.Join(append(slices.Clip(path), "metadata"), ".")
	}
	return o
}

// Build makes an object that is known to exist though no manifest spells it out.
func Build(meta Meta, apiVersion, kind string, namespace, name Value, metadata []*Node, fields ...*Node) *Object {
	at := meta.Origin
	doc := NewMap("", at, append(fields,
		Text(apiVersion, at).Node("apiVersion"), Text(kind, at).Node("kind"),
		NewMap("metadata", at, append(metadata, name.Node("name"))...),
	)...)
	o := NewObject(doc, meta, namespace)
	o.Modelled = true
	return o
}

// BuildAccount makes a ServiceAccount, with one annotation if the value is there.
func BuildAccount(meta Meta, namespace, name Value, key string, value Value) *Object {
	return Build(meta, "v1", "ServiceAccount", namespace, name, []*Node{NewMap("annotations", meta.Origin, value.Node(key))})
}

// Entry returns one key of a ConfigMap or Secret.
func (o *Object) Entry(key string) Value {
	v := o.Root.Value("data", key)
	if plain := o.Root.Value("stringData", key); plain.Set == sym.Yes || v.Set == sym.No {
		v = plain
	} else if o.Kind == "Secret" && v.Set == sym.Yes {
		plain, err := base64.StdEncoding.DecodeString(v.Text)
		v.Text = string(plain)
		if err != nil {
			v.Text = sym.Anything // encrypted, or a placeholder
		}
	}
	if o.Root.Get("sops").Present() == sym.Yes && v.Set == sym.Yes {
		v.Text = sym.Anything
	}
	return v
}

// A Release is one installation of a Helm chart.
type Release struct {
	Meta
	Name, Namespace Value
	Chart           string // its name
	Repository      string
	Version         version.Range
	VersionText     string // as written
	VersionAt       Origin
	// Values are the user's own, merged.
	Values *Node
	// ValuesAt is the map or block in which, under ValuesKey, more can be set. It is nil if there is no such place.
	ValuesAt  Origin
	ValuesKey string
	// ValuesFile is the first key of the last values, which may be in a file of their own.
	ValuesFile Origin
	// Rendered is set when the chart's source was read, and Modelled when our
	// table of charts stood in for it.
	Rendered, Modelled bool
	// Ignored lists identity settings in Values that have no effect.
	Ignored []Ignored
	Placement
}

// Ignored is a value that a chart never reads.
type Ignored struct {
	Path  string // the values key, with dots
	Node  *Node
	Cloud Cloud
	// Instead is the key that the chart does read, when known.
	Instead string
	// Component is the part of a modelled chart that it was surely meant for, or "".
	Component string
}

package inventory

import (
	"path"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// A Pod is the parts of a pod template that bear on identity.
type Pod struct {
	// Path is where its metadata sits in the object that holds it, for fixes.
	Path string
	// AccountPath is where that object has serviceAccountName, if not in the pod's own spec.
	AccountPath         string
	Name, GenerateName  string
	Labels, Annotations *Node
	Account             Value
	HostNetwork         Value
	Spec                *Node
	Containers          []Container // init containers first
	Volumes             []Volume
	// OpenVolumes is a symbol for volumes that are not known, or "".
	OpenVolumes string
}

// A Container is one container of a pod.
type Container struct {
	Name    string
	Init    bool
	Origin  Origin
	Image   Value
	Args    []Value // the command, then its arguments
	Env     []EnvVar
	EnvFrom []Source
	Mounts  []Mount
	// OpenEnv and OpenMounts are symbols for entries that are not known, or "".
	OpenEnv, OpenMounts string
}

// An EnvVar is a variable with a value or a reference to one.
type EnvVar struct {
	Name   string
	Value  Value
	From   *Source
	Origin Origin // of the name, which is safe to show
}

// A Source is a reference to a ConfigMap or Secret, or to one of its keys.
type Source struct {
	Kind     string // ConfigMap, Secret, or "" for a field of the pod
	Name     Value
	Key      string
	Prefix   string
	Optional bool
}

// A Mount puts a volume in a container.
type Mount struct {
	Name, Path, SubPath string
}

// A Volume is one volume of a pod.
type Volume struct {
	Name   string
	Tokens []TokenProjection
	// ConfigMaps and Secrets name the objects that it mounts.
	Sources []Source
	// SecretProviderClass is set for a Secrets Store CSI volume.
	SecretProviderClass Value
}

// A TokenProjection is a ServiceAccount token in a projected volume.
type TokenProjection struct {
	Path     string
	Audience Value
	Seconds  int64
}

// NewPod reads a pod or pod template.
func NewPod(n *Node) *Pod {
	spec := n.Get("spec")
	p := &Pod{
		Name:         n.String("metadata", "name"),
		GenerateName: n.String("metadata", "generateName"),
		Labels:       n.Get("metadata", "labels"),
		Annotations:  n.Get("metadata", "annotations"),
		Account:      spec.Value("serviceAccountName").Else(spec.Value("serviceAccount")),
		HostNetwork:  spec.Value("hostNetwork"),
		Spec:         spec,
		OpenVolumes:  spec.Get("volumes").Rest(),
	}
	for _, c := range spec.Each("initContainers") {
		p.Containers = append(p.Containers, NewContainer(c, true))
	}
	for _, c := range spec.Each("containers") {
		p.Containers = append(p.Containers, NewContainer(c, false))
	}
	if len(spec.Each("containers")) == 0 {
		// A fragment shows no containers, but the pod will have one.
		p.Containers = append(p.Containers, NewContainer(&Node{Kind: Unknown, Text: sym.Anything, Origin: spec.Origin}, false))
	}
	for _, v := range spec.Each("volumes") {
		p.Volumes = append(p.Volumes, newVolume(v))
	}
	return p
}

// NewContainer reads a container.
func NewContainer(n *Node, init bool) Container {
	c := Container{
		Name:       n.String("name"),
		Init:       init,
		Origin:     n.Get("name").Origin,
		Image:      n.Value("image"),
		Args:       slices.Concat(n.Values("command"), n.Values("args")),
		OpenEnv:    n.Get("env").Rest() + n.Get("envFrom").Rest(),
		OpenMounts: n.Get("volumeMounts").Rest(),
	}
	for _, e := range n.Each("env") {
		if e.Kind != Map {
			c.OpenEnv += e.Rest()
			continue
		}
		v := EnvVar{Name: e.String("name"), Value: e.Value("value"), Origin: e.Get("name").Origin}
		if from := e.Get("valueFrom"); from.Present() == sym.Yes {
			v.From = newSource(from, "secretKeyRef", "configMapKeyRef")
		}
		c.Env = append(c.Env, v)
	}
	for _, e := range n.Each("envFrom") {
		source := newSource(e, "secretRef", "configMapRef")
		source.Prefix = e.String("prefix")
		c.EnvFrom = append(c.EnvFrom, *source)
	}
	for _, m := range n.Each("volumeMounts") {
		c.Mounts = append(c.Mounts, Mount{Name: m.String("name"), Path: m.String("mountPath"), SubPath: m.String("subPath")})
	}
	return c
}

func newSource(n *Node, secretKey, configMapKey string) *Source {
	kind, ref := "Secret", n.Get(secretKey)
	if ref.Present() != sym.Yes {
		kind = "ConfigMap"
		ref = n.Get(configMapKey)
	}
	if ref.Present() != sym.Yes {
		return &Source{}
	}
	return &Source{
		Kind:     kind,
		Name:     ref.Value("name").Else(ref.Value("secretName")),
		Key:      ref.String("key"),
		Optional: ref.Value("optional").Bool(sym.No) != sym.No,
	}
}

func newVolume(n *Node) Volume {
	v := Volume{Name: n.String("name")}
	for _, source := range append([]*Node{n}, n.Each("projected", "sources")...) {
		if token := source.Get("serviceAccountToken"); token.Present() == sym.Yes {
			v.Tokens = append(v.Tokens, TokenProjection{Path: token.String("path"), Audience: token.Value("audience")})
		}
		if s := newSource(source, "secret", "configMap"); s.Kind != "" {
			v.Sources = append(v.Sources, *s)
		}
	}
	if n.String("csi", "driver") == "secrets-store.csi.k8s.io" {
		v.SecretProviderClass = n.Value("csi", "volumeAttributes", "secretProviderClass")
	}
	return v
}

// AccountName is the ServiceAccount that the pod runs as.
func (p *Pod) AccountName() Value { return p.Account.Or("default") }

// sidecars are the usual names of containers that serve the application, and sign in to nothing.
var sidecars = lazy.Compile(`^(envoy|istio-proxy|linkerd-proxy|kuma-sidecar|consul-dataplane|oauth2?-proxy|kube-rbac-proxy|daprd)$`)

// Main is the application's container: the one that kubectl is told to use, or else the first that is no known sidecar.
func (p *Pod) Main() *Container {
	named := p.Annotations.String("kubectl.kubernetes.io/default-container")
	for _, fits := range []func(Container) bool{
		func(c Container) bool { return named != "" && c.Name == named },
		func(c Container) bool { return !c.Init && !sidecars.MatchString(c.Name) },
	} {
		if i := slices.IndexFunc(p.Containers, fits); i >= 0 {
			return &p.Containers[i]
		}
	}
	return &p.Containers[len(p.Containers)-1]
}

// Windows reports whether the pod selects Windows nodes.
func (p *Pod) Windows() bool {
	return p.Spec.String("nodeSelector", "kubernetes.io/os") == "windows" ||
		p.Spec.String("nodeSelector", "beta.kubernetes.io/os") == "windows"
}

// Sets reports whether env names one of these variables, which is all that the webhooks look at.
func (c *Container) Sets(names ...string) bool {
	return slices.ContainsFunc(c.Env, func(e EnvVar) bool { return slices.Contains(names, e.Name) })
}

// HasMount reports whether the container mounts a volume of this name.
func (c *Container) HasMount(name string) bool {
	return slices.ContainsFunc(c.Mounts, func(m Mount) bool { return m.Name == name })
}

// Holds returns the path inside the volume of a file under this mount.
func (m Mount) Holds(file string) (string, bool) {
	rest, ok := strings.CutPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(m.Path), "/")+"/")
	return path.Join(m.SubPath, rest), ok
}

// An Injection is what a webhook adds to a pod, or its refusal of the pod.
type Injection struct {
	Denied   string
	DeniedAt Origin
	// DeniedForProxy is set when the cause is a sidecar that the pod asks for.
	DeniedForProxy bool
	// Containers holds the additions for each container that gets any, by name.
	Containers map[string]Additions
	Volume     *Volume
	Labels     map[string]string
}

// With returns the pod as an injection leaves it.
func (p *Pod) With(in Injection) *Pod {
	out := *p
	out.Containers = slices.Clone(p.Containers)
	if in.Volume != nil {
		out.Volumes = append(slices.Clip(p.Volumes), *in.Volume)
	}
	for i := range out.Containers {
		c, add := &out.Containers[i], in.Containers[p.Containers[i].Name]
		c.Env = slices.Concat(c.Env, add.Env)
		if add.Mount != nil {
			c.Mounts = append(slices.Clip(c.Mounts), *add.Mount)
		}
	}
	return &out
}

// Additions are appended to one container. A mount replaces one of the same name.
type Additions struct {
	Env   []EnvVar
	Mount *Mount
}

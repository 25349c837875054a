package cloud_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/inventory"
	"github.com/idpath/idpath/internal/source/manifest"
	"github.com/idpath/idpath/internal/sym"
	"github.com/idpath/idpath/internal/version"
)

type object = map[string]any

type golden struct {
	Config struct {
		WebhookVersion, KubernetesVersion, TenantID, Cloud, Audience string
		TokenAudience, DefaultRegion, ContainerCredentialsFullURI    string
		TokenExpiration                                              int64
		StsRegionalEndpoint                                          bool
		PodIdentityAssociations                                      []object
	}
	Selected     bool
	Pod, Mutated object
	Error        string

	pod     *inventory.Pod
	account *inventory.Object
}

func eachGolden(t *testing.T, cloud string, want int, test func(*testing.T, *golden)) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join("testdata", cloud, "*.json"))
	if err != nil || len(files) != want {
		t.Fatalf("found %d recordings, want %d: %v", len(files), want, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			g := &golden{}
			if err != nil || json.Unmarshal(text, g) != nil {
				t.Fatal("unreadable recording", err)
			}
			docs, _ := manifest.Parse(nil, file, text)
			g.pod = inventory.NewPod(docs[0].Get("pod"))
			g.account = inventory.NewObject(docs[0].Get("serviceAccount"), inventory.Meta{}, inventory.Value{})
			test(t, g)
		})
	}
}

func list(o object, key string) []any {
	items, _ := o[key].([]any)
	return items
}

// extend does to a container what a patch made from the additions would.
func extend(container object, a inventory.Additions) object {
	for _, e := range a.Env {
		container["env"] = append(list(container, "env"), object{"name": e.Name, "value": e.Value.Text})
	}
	if m := a.Mount; m != nil {
		kept := slices.DeleteFunc(list(container, "volumeMounts"), func(old any) bool { return old.(object)["name"] == m.Name })
		container["volumeMounts"] = append(kept, object{"name": m.Name, "mountPath": m.Path, "readOnly": true})
	}
	return container
}

func (g *golden) apply(in inventory.Injection, volumeFirst bool) {
	spec := g.Pod["spec"].(object)
	for _, c := range slices.Concat(list(spec, "initContainers"), list(spec, "containers")) {
		// Upstream writes containers back through Go types, which drop an empty value.
		for _, e := range list(c.(object), "env") {
			if len(in.Containers) > 0 && e.(object)["value"] == "" {
				delete(e.(object), "value")
			}
		}
		extend(c.(object), in.Containers[c.(object)["name"].(string)])
	}
	if v := in.Volume; v != nil {
		token := object{"audience": v.Tokens[0].Audience.Text, "path": v.Tokens[0].Path, "expirationSeconds": float64(v.Tokens[0].Seconds)}
		volumes, at := list(spec, "volumes"), 0
		if !volumeFirst {
			at = len(volumes)
		}
		spec["volumes"] = slices.Insert(volumes, at, any(object{"name": v.Name, "projected": object{"sources": []any{object{"serviceAccountToken": token}}}}))
	}
	for key, value := range in.Labels {
		labels := object{key: value}
		old, _ := g.Pod["metadata"].(object)["labels"].(object)
		maps.Copy(labels, old)
		g.Pod["metadata"].(object)["labels"] = labels
	}
}

// addProxy adds the sidecar's containers. Their images, probes and privileges are fixed, and no concern of Inject.
func (g *golden) addProxy(p *azure.Proxy) {
	spec, port := g.Pod["spec"].(object), fmt.Sprintf("--proxy-port=%d", p.Port)
	proxy := extend(object{
		"name": "azwi-proxy", "image": "example.com/proxy:1", "imagePullPolicy": "IfNotPresent", "args": []any{port, "--log-level="},
		"ports":     []any{object{"containerPort": float64(p.Port)}},
		"lifecycle": object{"postStart": object{"exec": object{"command": []any{"/proxy", port, "--probe", "--log-level="}}}},
		"securityContext": object{
			"allowPrivilegeEscalation": false, "capabilities": object{"drop": []any{"ALL"}}, "privileged": false, "readOnlyRootFilesystem": true, "runAsNonRoot": true,
		},
	}, p.Additions)
	setUp := extend(object{
		"name": "azwi-proxy-init", "image": "example.com/proxy-init:1", "imagePullPolicy": "IfNotPresent",
		"env": []any{object{"name": "PROXY_PORT", "value": strconv.FormatInt(p.Port, 10)}},
		"securityContext": object{
			"capabilities": object{"add": []any{"NET_ADMIN"}, "drop": []any{"ALL"}}, "privileged": true, "runAsNonRoot": false, "runAsUser": float64(0),
		},
	}, p.Additions)
	spec["initContainers"] = append(list(spec, "initContainers"), setUp)
	key := "containers"
	if p.Native {
		key, proxy["restartPolicy"] = "initContainers", "Always"
	}
	spec[key] = append([]any{proxy}, list(spec, key)...)
}

func (g *golden) compare(t *testing.T, selected sym.Tri, denied string) {
	t.Helper()
	if selected != sym.Of(g.Selected) || denied != g.Error {
		t.Fatalf("selected %v and denied %q, want %v and %q", selected, denied, g.Selected, g.Error)
	}
	if diff := cmp.Diff(g.Mutated, g.Pod); denied == "" && diff != "" {
		t.Errorf("pod differs (-recorded +ours):\n%s", diff)
	}
}

func TestAzureWebhook(t *testing.T) {
	eachGolden(t, "azure", 42, func(t *testing.T, g *golden) {
		c := g.Config
		w := azure.Webhook{
			Version: version.Tag(c.WebhookVersion).Max, Kubernetes: version.Tag(c.KubernetesVersion).Max, TenantID: c.TenantID, Cloud: c.Cloud, Audience: c.Audience,
		}
		selected, in := w.Selects(nil, g.pod, g.account), azure.Injection{}
		if selected == sym.Yes {
			in = w.Inject(nil, g.pod, g.account)
		}
		if g.apply(in.Injection, false); in.Proxy != nil {
			g.addProxy(in.Proxy)
		}
		g.compare(t, selected, in.Denied)
	})
}

func TestEKSWebhook(t *testing.T) {
	eachGolden(t, "aws", 25, func(t *testing.T, g *golden) {
		c := g.Config
		w := aws.Webhook{Audience: c.TokenAudience, Seconds: c.TokenExpiration, Regional: c.StsRegionalEndpoint, Region: c.DefaultRegion, AgentURI: c.ContainerCredentialsFullURI}
		selected, associated := w.Selects(g.pod), len(c.PodIdentityAssociations) > 0
		if selected == sym.Yes {
			in := w.Inject(g.pod, g.account, associated)
			if associated && in.Volume.Tokens[0].Seconds == 86400 {
				// Upstream replaces the default with a random number from 79200 to 86400.
				recorded := list(list(g.Mutated["spec"].(object), "volumes")[0].(object)["projected"].(object), "sources")[0].(object)["serviceAccountToken"].(object)
				recorded["expirationSeconds"] = float64(86400) + min(recorded["expirationSeconds"].(float64)-79200, 0)
			}
			g.apply(in, true)
		}
		g.compare(t, selected, "")
	})
}

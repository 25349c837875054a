package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/model/version"
)

// webhookNames match the name of a webhook or its configuration: the clouds' own, and idpath's drop-ins.
var webhookNames = map[inventory.Cloud]*lazy.Regexp{
	inventory.Azure: lazy.Compile(`azure-workload-identity|azure-wi-webhook|^azure\.inject\.idpath`),
	inventory.AWS:   lazy.Compile(`iam-for-pods\.amazonaws\.com|pod-identity-webhook|^aws\.inject\.idpath`),
}

type service struct{ Namespace, Name string }

func (r *Reader) readWebhooks(ctx context.Context) {
	found := map[inventory.Cloud]*inventory.Webhook{}
	services := map[inventory.Cloud]*service{}
	selectors := map[inventory.Cloud]*metav1.LabelSelector{}
	configurations := inventory.Watch{Group: "admissionregistration.k8s.io", Resource: "mutatingwebhookconfigurations"}
	whole := r.read(ctx, query{Watch: configurations}, inventory.HidesWebhook, func(_ string, item json.RawMessage) {
		var configuration struct {
			head
			Webhooks []struct {
				Name              string
				ClientConfig      struct{ Service *service }
				NamespaceSelector *metav1.LabelSelector
			}
		}
		_ = json.Unmarshal(item, &configuration) // the API server has validated it
		k := key{kind: "MutatingWebhookConfiguration", name: configuration.Metadata.Name}
		for i, hook := range configuration.Webhooks {
			r.live.Assists = r.live.Assists || hook.Name == "terraform.inject.idpath"
			for cloud, names := range webhookNames {
				if found[cloud] != nil || !names.MatchString(hook.Name) && !names.MatchString(k.name) {
					continue
				}
				w := &inventory.Webhook{Meta: r.meta(k), Ready: sym.Maybe, Version: version.Any, SelectorAt: inventory.Pos{Object: k.String(), Field: fmt.Sprintf("webhooks[%d].namespaceSelector", i)}}
				w.Address = "webhook " + hook.Name
				found[cloud] = w
				services[cloud] = hook.ClientConfig.Service
				selectors[cloud] = hook.NamespaceSelector
			}
		}
	})
	if !whole {
		return
	}
	r.live.Webhooks = found
	for cloud, w := range found {
		w.Selects = r.selection(ctx, selectors[cloud])
		s := services[cloud]
		if s == nil {
			w.Ready = sym.Yes // it is at a URL, as EKS's own is
			continue
		}
		r.readEndpoints(ctx, w, s)
		if cloud == inventory.Azure {
			r.readVersion(ctx, w, s.Namespace)
		}
	}
}

// selection reads the namespaces' labels only if the selector has a use for them.
func (r *Reader) selection(ctx context.Context, written *metav1.LabelSelector) func(string) sym.Tri {
	const nameLabel = "kubernetes.io/metadata.name"
	selector, err := metav1.LabelSelectorAsSelector(written)
	if written == nil || err != nil {
		return func(string) sym.Tri { return sym.Yes }
	}
	requirements, _ := selector.Requirements()
	byName := !slices.ContainsFunc(requirements, func(q labels.Requirement) bool { return q.Key() != nameLabel })
	known := map[string]labels.Set{}
	if !byName {
		r.read(ctx, query{Watch: inventory.Watch{Resource: "namespaces"}, name: r.Scope.Namespace}, inventory.HidesWebhook, func(_ string, item json.RawMessage) {
			h := parseHead(item)
			known[h.Metadata.Name] = h.Metadata.Labels
		})
	}
	return func(namespace string) sym.Tri {
		if byName {
			return sym.Of(selector.Matches(labels.Set{nameLabel: namespace}))
		}
		if set, ok := known[namespace]; ok {
			return sym.Of(selector.Matches(set))
		}
		return sym.Maybe
	}
}

func (r *Reader) readEndpoints(ctx context.Context, w *inventory.Webhook, s *service) {
	ready := false
	q := query{Watch: inventory.Watch{Group: "discovery.k8s.io", Resource: "endpointslices"}, namespace: s.Namespace, labels: "kubernetes.io/service-name=" + s.Name}
	whole := r.read(ctx, q, inventory.HidesWebhook, func(_ string, item json.RawMessage) {
		var slice struct {
			Endpoints []struct{ Conditions struct{ Ready *bool } }
		}
		_ = json.Unmarshal(item, &slice) // the API server has validated it
		for _, e := range slice.Endpoints {
			ready = ready || e.Conditions.Ready == nil || *e.Conditions.Ready
		}
	})
	if ready || whole {
		w.Ready, w.Service = sym.Of(ready), s.Namespace+"/"+s.Name
	}
}

func (r *Reader) readVersion(ctx context.Context, w *inventory.Webhook, namespace string) {
	r.read(ctx, query{Watch: deployments, namespace: namespace}, 0, func(apiVersion string, item json.RawMessage) {
		if !strings.Contains(string(item), azure.WebhookImage) {
			return
		}
		o := r.newObject(apiVersion, deployments.Kind, key{deployments.Kind, namespace, parseHead(item).Metadata.Name}, item)
		if c := o.Pod.Runs(azure.WebhookImage); c != nil {
			w.Version, w.VersionAt, w.Audience = azure.WebhookOf(c)
		}
	})
}

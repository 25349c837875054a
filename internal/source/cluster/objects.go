package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// head is the part of an object that is read before it is known whether the rest is needed.
type head struct {
	Metadata struct {
		Name, Namespace, DeletionTimestamp string
		Labels                             map[string]string
		OwnerReferences                    []struct {
			Kind, Name string
			Controller bool
		}
	}
	Status struct {
		Phase, Message string
		Conditions     []struct{ Type, Status, Message string }
	}
}

func parseHead(item json.RawMessage) *head {
	h := &head{}
	_ = json.Unmarshal(item, h) // a custom resource's status may have any shape, and the rest is still read
	return h
}

// unneeded are fields that are many or large, and bear on no link.
var unneeded = func() map[string]bool {
	skip := map[string]bool{}
	for name := range strings.FieldsSeq(`managedFields status ownerReferences uid resourceVersion generation creationTimestamp kubectl.kubernetes.io/last-applied-configuration
		resources livenessProbe readinessProbe startupProbe lifecycle ports securityContext imagePullPolicy terminationMessagePath terminationMessagePolicy
		dnsPolicy restartPolicy schedulerName terminationGracePeriodSeconds enableServiceLinks preemptionPolicy priority defaultMode readOnly downwardAPI
		topologySpreadConstraints podAntiAffinity volumeClaimTemplates tolerationSeconds binaryData`) {
		skip[name] = true
	}
	return skip
}()

func (r *Reader) newObject(apiVersion, kind string, k key, item json.RawMessage) *inventory.Object {
	var data map[string]any
	_ = json.Unmarshal(item, &data) // it is an item of a list that parsed
	data["apiVersion"], data["kind"] = apiVersion, kind
	if kind == pods.Kind {
		dropDefaults(data)
	}
	o := inventory.NewObject(inventory.FromJSON(k.String(), data, unneeded), r.meta(k), inventory.Value{})
	if o.Pod != nil {
		// Pod has what is needed of them, in a third of the space.
		o.Pod.Spec.Items = slices.DeleteFunc(o.Pod.Spec.Items, func(n *inventory.Node) bool {
			return n.Key == "containers" || n.Key == "initContainers" || n.Key == "volumes" && !bytes.Contains(item, []byte(`"csi"`))
		})
	}
	return o
}

// dropDefaults removes what the API server adds to every pod, which is a third of it: its own token, and two tolerations.
func dropDefaults(v any) {
	object, _ := v.(map[string]any)
	for key, field := range object {
		items, isList := field.([]any)
		dropDefaults(field)
		if !isList {
			continue
		}
		object[key] = slices.DeleteFunc(items, func(item any) bool {
			dropDefaults(item)
			entry, _ := item.(map[string]any)
			name, _ := entry["name"].(string)
			return strings.HasPrefix(name, "kube-api-access-") || entry["tolerationSeconds"] != nil
		})
	}
}

func (r *Reader) addObject(apiVersion, kind string, item json.RawMessage) {
	h := parseHead(item)
	k := key{kind, h.Metadata.Namespace, h.Metadata.Name}
	if owner := r.ownerOf(h, kind); kind == "Job" && (owner.kind == "CronJob" || owner.kind == "ScaledJob") {
		r.owners[k] = owner
		return
	}
	if r.objects[k] != nil {
		return
	}
	o := r.newObject(apiVersion, kind, k, item)
	r.objects[k] = o
	at := inventory.Pos{Object: k.String(), Field: "status"}
	for _, c := range h.Status.Conditions {
		if noPods := c.Type == "ReplicaFailure"; c.Message != "" && (c.Status == "False" && !noPods || c.Status == "True" && noPods) {
			o.Signals = append(o.Signals, inventory.Signal{Text: c.Message, Origin: at, Current: true, NoPods: noPods})
		}
	}
	if h.Status.Phase == "Failed" && h.Status.Message != "" {
		o.Signals = append(o.Signals, inventory.Signal{Text: h.Status.Message, Origin: at, Current: true})
	}
}

// ownerOf is the workload that an object belongs to, or else the object itself.
func (r *Reader) ownerOf(h *head, kind string) key {
	m := h.Metadata
	k := key{kind, m.Namespace, m.Name}
	for _, ref := range m.OwnerReferences {
		if ref.Controller && ref.Kind != "Node" {
			k.kind, k.name = ref.Kind, ref.Name
		}
	}
	// A ReplicaSet is named after its owner and the hash of its template, which saves listing them.
	for label, owner := range map[string]string{"pod-template-hash": "Deployment", "rollouts-pod-template-hash": "Rollout"} {
		if name, ok := strings.CutSuffix(k.name, "-"+m.Labels[label]); ok && k.kind == "ReplicaSet" {
			k.kind, k.name = owner, name
		}
	}
	if name, ok := strings.CutSuffix(m.Name, "-tf-runner"); ok && m.Labels["app.kubernetes.io/name"] == "tf-runner" {
		k.kind, k.name = "Terraform", name
	}
	return cmp.Or(r.owners[k], k)
}

type container struct {
	Name string
	Env  []struct {
		Name, Value string
		ValueFrom   *struct{}
	}
}

// injected are the variables that say which identity a container was given.
var injected = []string{azure.EnvClientID, azure.EnvTokenFile, aws.EnvRoleARN, aws.EnvTokenFile, aws.EnvAgentTokenFile}

func (r *Reader) addPod(item json.RawMessage) {
	var pod struct {
		head
		Spec struct {
			ServiceAccountName, NodeName string
			InitContainers, Containers   []container
		}
	}
	_ = json.Unmarshal(item, &pod) // the API server has validated it
	own, owner := key{pods.Kind, pod.Metadata.Namespace, pod.Metadata.Name}, r.ownerOf(&pod.head, pods.Kind)
	r.owners[own] = owner
	ended := pod.Metadata.DeletionTimestamp != "" || pod.Status.Phase == "Succeeded" || pod.Status.Phase == "Failed"
	// A pod whose workload was not read stands for it.
	if r.objects[owner] == nil && owner.kind != "Terraform" && (!ended || owner == own) {
		o := r.newObject("v1", pods.Kind, own, item)
		o.Kind = owner.kind
		o.Name.Text = owner.name
		o.Admitted = true
		r.objects[owner] = o
	}
	if ended {
		return
	}
	// NodePool holds the node's name until the nodes have been read.
	instance := &inventory.Instance{Name: own.name, Account: pod.Spec.ServiceAccountName, NodePool: pod.Spec.NodeName, Origin: inventory.Pos{Object: own.String(), Field: "spec.containers"}}
	for _, c := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
		made := inventory.InstanceContainer{Name: c.Name}
		for _, e := range c.Env {
			if !slices.Contains(injected, e.Name) {
				continue
			}
			if made.Env == nil {
				made.Env = map[string]string{}
			}
			made.Env[e.Name] = e.Value
			if e.ValueFrom != nil {
				made.Env[e.Name] = sym.Anything
			}
		}
		instance.Containers = append(instance.Containers, made)
	}
	r.running[owner] = append(r.running[owner], instance)
}

// instances gives one of each sort of a workload's pods.
func (r *Reader) instances(k key) (out []*inventory.Instance) {
	seen := map[string]bool{}
	for _, each := range r.running[k] {
		instance := *each
		instance.NodePool = r.poolOf[each.NodePool]
		if sort := fmt.Sprint(instance.Account, instance.NodePool, instance.Containers); !seen[sort] {
			seen[sort], out = true, append(out, &instance)
		}
	}
	return out
}

// mostSignals bounds the events kept for one object.
const mostSignals = 20

func (r *Reader) readEvents(ctx context.Context) {
	q := query{Watch: inventory.Watch{Resource: "events"}, namespace: r.Scope.Namespace, fields: "type=Warning"}
	r.read(ctx, q, 0, func(_ string, item json.RawMessage) {
		var event struct {
			head
			Reason, Message string
			InvolvedObject  struct{ Kind, Namespace, Name string }
		}
		_ = json.Unmarshal(item, &event) // the API server has validated it
		about := key{event.InvolvedObject.Kind, event.InvolvedObject.Namespace, event.InvolvedObject.Name}
		o := r.objects[cmp.Or(r.owners[about], about)]
		if o == nil || len(o.Signals) >= mostSignals || slices.ContainsFunc(o.Signals, func(s inventory.Signal) bool { return s.Text == event.Message }) {
			return
		}
		at := inventory.Pos{Object: key{"Event", event.Metadata.Namespace, event.Metadata.Name}.String(), Field: "message"}
		o.Signals = append(o.Signals, inventory.Signal{Text: event.Message, Origin: at, NoPods: event.Reason == "FailedCreate"})
	})
}

// Package cluster reads a running cluster. It only gets and lists, and never asks for a Secret.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
)

const (
	defaultTimeout = 30 * time.Second
	pageSize       = 500
)

// A Client is a connection to one cluster.
type Client struct {
	// Context is its name in the kubeconfig, and Namespace that context's default.
	Context, Namespace string
	Server             string
	// names are those that the cluster may have in its cloud.
	names []string
	rest  *rest.RESTClient
	// versions lists, for each API group that is served, its versions with the preferred one first.
	versions map[string][]string
}

// Connect finds the cluster as kubectl does, and asks which APIs it serves.
func Connect(ctx context.Context, rules *clientcmd.ClientConfigLoadingRules, overrides *clientcmd.ConfigOverrides) (*Client, error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, hint.With(errors.New("found no kubeconfig"), "set KUBECONFIG, or give --kubeconfig")
	} else if err != nil {
		return nil, hint.With(fmt.Errorf("reading the kubeconfig: %w", err), "kubectl config get-contexts lists the contexts")
	}
	raw, _ := loader.RawConfig() // ClientConfig has read it
	c := &Client{Context: cmp.Or(overrides.CurrentContext, raw.CurrentContext, config.Host), Server: config.Host, versions: map[string][]string{"": {"v1"}}}
	c.Namespace, _, _ = loader.Namespace()
	if config.ExecProvider != nil {
		if i := slices.Index(config.ExecProvider.Args, "--cluster-name"); i >= 0 && i+1 < len(config.ExecProvider.Args) {
			c.names = append(c.names, config.ExecProvider.Args[i+1])
		}
	}
	if current := raw.Contexts[c.Context]; current != nil {
		name, _, _ := strings.Cut(path.Base(current.Cluster), ".") // an ARN, or eksctl's NAME.REGION.eksctl.io
		c.names = append(c.names, name)
	}
	config = dynamic.ConfigFor(config)
	config.UserAgent = "idpath"
	config.QPS = -1
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.WarningHandler = rest.NoWarnings{}
	var served struct {
		Groups []struct {
			Name     string
			Versions []struct{ Version string }
		}
	}
	if c.rest, err = rest.UnversionedRESTClientFor(config); err == nil {
		err = c.get(ctx, "/apis", nil, &served)
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot reach the cluster of context %s: %w", c.Context, err),
			"see that kubectl version works with this context, or choose another with --context")
	}
	for _, group := range served.Groups {
		for _, v := range group.Versions {
			c.versions[group.Name] = append(c.versions[group.Name], v.Version)
		}
	}
	return c, nil
}

func (c *Client) get(ctx context.Context, address string, query map[string]string, into any) error {
	request := c.rest.Get().AbsPath(address).SetHeader("Accept", "application/json")
	for name, value := range query {
		if value != "" {
			request = request.Param(name, value)
		}
	}
	body, err := request.DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// A query asks for one object, or for a list.
type query struct {
	inventory.Watch
	namespace, name string
	labels, fields  string
	// onePage keeps the number of requests from growing with the cluster.
	onePage bool
}

func (q query) address(version string) string {
	address := path.Join("/apis", q.Group, version)
	if q.Group == "" {
		address = "/api/v1"
	}
	if q.namespace != "" {
		address += "/namespaces/" + q.namespace
	}
	return path.Join(address, q.Resource, q.name)
}

// permission names what RBAC must allow for the query.
func (q query) permission() string {
	verb, scope := "list ", " across the cluster"
	if q.name != "" {
		verb = "get "
	}
	if q.namespace != "" {
		scope = " in namespace " + q.namespace
	}
	return "permission to " + verb + strings.TrimSuffix(q.Resource+"."+q.Group, ".") + scope
}

// each visits what a query finds, and reports whether that is all. What is not served, or not there, is an empty answer.
func (c *Client) each(ctx context.Context, q query, visit func(apiVersion string, item json.RawMessage)) (whole bool, err error) {
	for _, version := range c.versions[q.Group] {
		apiVersion := strings.TrimPrefix(q.Group+"/"+version, "/")
		if q.name != "" {
			var item json.RawMessage
			if err = c.get(ctx, q.address(version), nil, &item); err == nil {
				visit(apiVersion, item)
			}
			whole = err == nil
		} else {
			whole, err = c.pages(ctx, q, version, func(item json.RawMessage) { visit(apiVersion, item) })
		}
		// A group's kinds need not all have its preferred version.
		if !apierrors.IsNotFound(err) {
			return whole, err
		}
	}
	return true, nil
}

func (c *Client) pages(ctx context.Context, q query, version string, visit func(json.RawMessage)) (whole bool, err error) {
	for next := ""; ; {
		var page struct {
			Metadata struct{ Continue string }
			Items    []json.RawMessage
		}
		parameters := map[string]string{"limit": fmt.Sprint(pageSize), "continue": next, "labelSelector": q.labels, "fieldSelector": q.fields}
		if err := c.get(ctx, q.address(version), parameters, &page); err != nil {
			return false, err
		}
		for _, item := range page.Items {
			visit(item)
		}
		next = page.Metadata.Continue
		if next == "" || q.onePage {
			return next == "", nil
		}
	}
}

// failure says why a read gave nothing, and what would let it through.
func failure(err error, permission string) (reason, needs string) {
	if apierrors.IsForbidden(err) {
		return "not allowed", permission
	}
	return "the API server gave no answer: " + err.Error(), "another try, with a longer --request-timeout"
}

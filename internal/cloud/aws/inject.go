// Package aws is how the EKS webhook, STS and IAM behave. It does no I/O.
package aws

import (
	"cmp"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/sym"
)

// This file follows pkg/handler of aws/amazon-eks-pod-identity-webhook, and is tested against its recorded output.

// The webhook's annotations and labels, beside inventory.AWSRoleARN.
const (
	Prefix           = "eks.amazonaws.com/"
	AudienceKey      = Prefix + "audience"
	regionalKey      = Prefix + "sts-regional-endpoints"
	Expiry           = Prefix + "token-expiration"
	SkipContainers   = Prefix + "skip-containers"
	SkipLabel        = Prefix + "skip-pod-identity-webhook"
	PodIdentityLabel = Prefix + "pod-identity"
)

// The variables that it sets.
const (
	EnvRoleARN        = "AWS_ROLE_ARN"
	EnvTokenFile      = "AWS_WEB_IDENTITY_TOKEN_FILE"
	EnvAgentURI       = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	EnvAgentTokenFile = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"
	envRegional       = "AWS_STS_REGIONAL_ENDPOINTS"
)

// Names that both mechanisms use.
const (
	Audience           = "sts.amazonaws.com"
	PodIdentityService = "pods.eks.amazonaws.com"
	Agent              = "eks-pod-identity-agent"
)

// Where Pod Identity's agent listens.
const (
	AgentIPv4 = "169.254.170.23"
	AgentIPv6 = "fd00:ec2::23"
)

// The condition keys by which a trust tells one Pod Identity session from another.
const (
	NamespaceTag = "aws:RequestTag/kubernetes-namespace"
	AccountTag   = "aws:RequestTag/kubernetes-service-account"
)

// A Webhook is one installation's settings.
type Webhook struct {
	Audience string
	Seconds  int64
	Regional bool
	Region   string
	AgentURI string
}

// EKS is the webhook as the control plane runs it.
func EKS(region string) Webhook {
	return Webhook{Audience: Audience, Seconds: 86400, Regional: true, Region: region, AgentURI: "http://" + AgentIPv4 + "/v1/credentials"}
}

// Selects reports whether the webhook sees a pod. The opt-out label works with any value.
func (Webhook) Selects(pod *inventory.Pod) sym.Tri {
	return sym.Of(pod.Labels.Get(SkipLabel).Present() != sym.Yes)
}

// Skipped lists the containers that a pod opts out. The names are not trimmed.
func Skipped(pod *inventory.Pod) []string {
	names, _ := csv.NewReader(strings.NewReader(pod.Annotations.String(SkipContainers))).Read() // an error skips nothing
	return names
}

// Inject says what the webhook adds to a pod. An association beats the account's annotation.
func (w Webhook) Inject(pod *inventory.Pod, account *inventory.Object, associated bool) inventory.Injection {
	settings := account.Annotations()
	role := settings.Value(inventory.AWSRoleARN)
	if !associated && role.Text == "" {
		return inventory.Injection{}
	}
	in := inventory.Injection{Containers: map[string]inventory.Additions{}}
	mount := inventory.Mount{Name: "aws-iam-token", Path: "/var/run/secrets/eks.amazonaws.com/serviceaccount"}
	token := inventory.TokenProjection{Path: "token", Audience: settings.Value(AudienceKey), Seconds: w.Seconds}
	if token.Audience.Set != sym.Yes {
		token.Audience = inventory.Text(w.Audience, nil)
	}
	pair := []inventory.EnvVar{{Name: EnvRoleARN, Value: role}, {Name: EnvTokenFile}}
	if associated {
		mount = inventory.Mount{Name: "eks-pod-identity-token", Path: "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount"}
		token.Path = mount.Name
		token.Audience = inventory.Text(PodIdentityService, nil)
		pair = []inventory.EnvVar{{Name: EnvAgentURI, Value: inventory.Text(w.AgentURI, nil)}, {Name: EnvAgentTokenFile}}
		in.Labels = map[string]string{PodIdentityLabel: "enabled"}
	}
	// A bad expiry never denies the pod.
	for _, text := range []string{settings.String(Expiry), pod.Annotations.String(Expiry)} {
		if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
			token.Seconds = max(seconds, 600)
		}
	}
	file := mount.Path + "/" + token.Path
	if pod.Windows() {
		file = "C:" + strings.ReplaceAll(file, "/", `\`)
	}
	pair[1].Value = inventory.Text(file, nil)
	regional, err := strconv.ParseBool(cmp.Or(settings.String(regionalKey), "unset"))
	if err != nil {
		regional = w.Regional
	}

	for _, c := range pod.Containers {
		hasPair := c.Sets(pair[0].Name, pair[1].Name)
		hasRegion := c.Sets("AWS_REGION", "AWS_DEFAULT_REGION")
		if slices.Contains(Skipped(pod), c.Name) || hasPair && hasRegion && c.Sets(envRegional) {
			continue
		}
		var a inventory.Additions
		if regional && !c.Sets(envRegional) {
			a.Env = append(a.Env, inventory.EnvVar{Name: envRegional, Value: inventory.Text("regional", nil)})
		}
		if region := inventory.Text(w.Region, nil); w.Region != "" && !hasRegion {
			a.Env = append(a.Env, inventory.EnvVar{Name: "AWS_DEFAULT_REGION", Value: region}, inventory.EnvVar{Name: "AWS_REGION", Value: region})
		}
		// Either variable set by hand keeps both out.
		if !hasPair {
			a.Env = append(a.Env, pair...)
		}
		if !c.HasMount(mount.Name) {
			a.Mount = &mount
		}
		in.Containers[c.Name] = a
	}
	if !slices.ContainsFunc(pod.Volumes, func(v inventory.Volume) bool { return v.Name == mount.Name }) {
		in.Volume = &inventory.Volume{Name: mount.Name, Tokens: []inventory.TokenProjection{token}}
	}
	return in
}

// addonAccounts gives the ServiceAccount of each EKS add-on that takes a role. Source: "AWS add-ons" and "Community add-ons"
// in the EKS user guide, and for the last two the projects' own instructions.
var addonAccounts = map[string][2]string{
	"vpc-cni":                           {"kube-system", "aws-node"},
	"aws-ebs-csi-driver":                {"kube-system", "ebs-csi-controller-sa"},
	"aws-efs-csi-driver":                {"kube-system", "efs-csi-controller-sa"},
	"aws-mountpoint-s3-csi-driver":      {"kube-system", "s3-csi-driver-sa"},
	"amazon-cloudwatch-observability":   {"amazon-cloudwatch", "cloudwatch-agent"},
	"external-dns":                      {"external-dns", "external-dns"},
	"fluent-bit":                        {"fluent-bit", "fluent-bit"},
	"aws-fsx-csi-driver":                {"kube-system", "fsx-csi-controller-sa"},
	"aws-network-flow-monitoring-agent": {"amazon-network-flow-monitor", "aws-network-flow-monitor-agent-service-account"},
}

// AddonAccount returns the namespace and name of an add-on's ServiceAccount, if it is known.
func AddonAccount(addon string) (namespace, name string, ok bool) {
	account, ok := addonAccounts[addon]
	return account[0], account[1], ok
}

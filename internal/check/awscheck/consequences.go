package awscheck

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

// Consequences finds a trust that loses a restriction, and a pod that cannot follow its account to Pod Identity.
func (cloud) Consequences(before, after *check.World) (all []check.Consequence) {
	twins := check.Twins(before, after)
	for _, role := range after.Identities {
		if was := twins[role]; was != nil && was.Trust != nil && role.Trust != nil {
			all = append(all, ofNewStatements(was, role)...)
		}
	}
	earlier := kube.NewEarlier(before)
	for _, p := range kube.SignIns(after) {
		had := func(m *check.Mechanism) bool {
			return slices.ContainsFunc(earlier.Of(p), func(was *kube.SignIn) bool { return was.Mechanism == m })
		}
		if p.Mechanism == PodIdentity && p.Pod != nil && !had(PodIdentity) {
			all = append(all, ofNewAssociation(p, had(IRSA))...)
		}
	}
	return all
}

// ofNewStatements objects to a way in for pods that lacks a restriction which the role's others have.
func ofNewStatements(was, is *inventory.Identity) []check.Consequence {
	if len(is.Trust.Statements) <= len(was.Trust.Statements) {
		return nil
	}
	for _, key := range sharedRestrictions(was.Trust) {
		if !slices.Contains(sharedRestrictions(is.Trust), key) {
			return []check.Consequence{{Harmful: true, Text: "let pods into " + is.Address + " without the condition on " + key + " that its trust has now; " +
				"write the new statement yourself, with what should take that condition's place"}}
		}
	}
	return nil
}

// sharedRestrictions lists the condition keys that bind every way in for pods, by a condition of its own or by a Deny.
func sharedRestrictions(trust *inventory.Policy) (shared []string) {
	first := true
	for _, s := range trust.Statements {
		if s.Effect.Text == "Deny" || !slices.ContainsFunc(s.Principals, isForPods) {
			continue
		}
		keys := restrictions(s)
		for _, deny := range trust.Statements {
			if deny.Effect.Text == "Deny" && overlaps(deny, s) {
				keys = append(keys, restrictions(deny)...)
			}
		}
		if !first {
			keys = check.Filter(shared, func(key string) bool { return slices.Contains(keys, key) })
		}
		shared = keys
		first = false
	}
	return shared
}

func isForPods(p inventory.Principal) bool {
	return p.ID.Text == aws.PodIdentityService || p.Type == "Federated" && !strings.Contains(p.ID.Text, aws.GitHubIssuer) && !strings.Contains(p.ID.Text, ":saml-provider/")
}

// restrictions lists the keys of a statement's conditions, but for those that only say whose token or session it is.
func restrictions(s *inventory.Statement) (keys []string) {
	for _, c := range s.Conditions {
		key := strings.ToLower(c.Key.Text)
		isGlobal := strings.HasPrefix(key, "aws:") || strings.HasPrefix(key, "sts:")
		if isGlobal && key != strings.ToLower(aws.NamespaceTag) && key != strings.ToLower(aws.AccountTag) {
			keys = append(keys, c.Key.Text)
		}
	}
	return keys
}

// overlaps reports whether a Deny is about the principal and an action of an Allow.
func overlaps(deny, allow *inventory.Statement) bool {
	principal := slices.ContainsFunc(deny.Principals, func(p inventory.Principal) bool {
		return p.ID.Text == "*" || slices.ContainsFunc(allow.Principals, func(other inventory.Principal) bool { return other.ID.Text == p.ID.Text })
	})
	action := slices.ContainsFunc(deny.Actions, func(pattern inventory.Value) bool {
		stem, wild := strings.CutSuffix(strings.ToLower(pattern.Text), "*")
		return slices.ContainsFunc(allow.Actions, func(a inventory.Value) bool {
			return strings.EqualFold(a.Text, stem) || wild && strings.HasPrefix(strings.ToLower(a.Text), stem)
		})
	})
	return principal && (action || len(deny.NotActions) > 0)
}

// The agent listens on these addresses of each node. https://docs.aws.amazon.com/eks/latest/userguide/pod-identities.html
const (
	agentPort = 80
)

// ofNewAssociation judges a pod that comes to use Pod Identity. The association wins over the annotation, so one that had IRSA has no way back.
func ofNewAssociation(p *kube.SignIn, hadIRSA bool) (all []check.Consequence) {
	moves := "move " + p.Owner().String() + " to Pod Identity, "
	if part := irsaInUse(p); hadIRSA && part != "" {
		all = append(all, check.Consequence{Harmful: true, Text: moves + "and it uses " + part + ", which only IRSA gives it; let its SDK find the credentials first"})
	}
	const advice = " the agent; allow egress to " + aws.AgentIPv4 + "/32 on TCP port 80, or with Cilium to the entity host"
	open, policy := p.MayConnect(agentPort, netip.MustParseAddr(aws.AgentIPv4))
	// Whether the cluster is one of IPv6 is not read.
	openToIPv6, _ := p.MayConnect(agentPort, netip.MustParseAddr(aws.AgentIPv6))
	switch open.Or(openToIPv6.And(sym.Maybe)) {
	case sym.No:
		all = append(all, check.Consequence{Harmful: hadIRSA, Text: moves + "and " + policy.Name + " keeps it from" + advice})
	case sym.Maybe:
		all = append(all, check.Consequence{Text: moves + "and " + policy.Name + " may keep it from" + advice})
	case sym.Yes:
	}
	if proxiesAgent(p) {
		all = append(all, check.Consequence{Text: moves + "and its HTTP proxy cannot reach the agent; add " + aws.AgentIPv4 + " to NO_PROXY"})
	}
	return all
}

// proxiesAgent reports whether a container has a proxy for plain HTTP, and no exception that names the agent's network.
func proxiesAgent(p *kube.SignIn) bool {
	return slices.ContainsFunc(p.Pod.Containers, func(c inventory.Container) bool {
		vars := p.Environment(&c, nil).Vars
		direct := vars["NO_PROXY"].Text + vars["no_proxy"].Text
		excepted := strings.Contains(direct, aws.AgentIPv4) || strings.Contains(direct, "169.254.0.0/16") || direct == "*"
		return cmp.Or(vars["HTTP_PROXY"].Text, vars["http_proxy"].Text) != "" && !excepted
	})
}

// irsaReference is a variable that IRSA sets, or the folder of its token. Pod Identity's folder is pods.eks.amazonaws.com.
var irsaReference = lazy.Compile(`\$[({]?(` + aws.EnvRoleARN + `|` + aws.EnvTokenFile + `)\b|secrets[/\\]+eks\.amazonaws\.com\b`)

// irsaInUse names what a pod's commands or settings take from IRSA, or returns "".
func irsaInUse(p *kube.SignIn) (part string) {
	for _, tree := range kube.Settings(p.World, p.Owner()) {
		tree.Walk(func(_ []string, n *inventory.Node) {
			switch found := irsaReference.FindStringSubmatch(n.Text); {
			case found == nil:
			case found[1] != "":
				part = "$" + found[1]
			default:
				part = "the token file under /var/run/secrets/eks.amazonaws.com"
			}
		})
	}
	return part
}

package awscheck

import (
	"errors"
	"slices"
	"strings"

	"github.com/idpath/idpath/internal/check"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/check/program"
	"github.com/idpath/idpath/internal/check/repair"
	"github.com/idpath/idpath/internal/check/wire"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/edit"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
)

var grantStep = wire.Granter{ForNeeds: managedPolicyFor, Gives: gives, Block: attachment}.Step()

// Wiring is how grant and migrate work on AWS. A role's trust is a part of the role, so the role comes after the account.
var Wiring = &wire.Cloud{
	Name: inventory.AWS,
	Recipes: []*wire.Recipe{{
		Mechanism: IRSA,
		Steps:     []*wire.Step{program.EnableStep(true), wire.AccountStep, providerStep, roleStep, statementStep, wire.AnnotationStep, grantStep, wire.CallsStep},
		InWords:   irsaInWords,
	}, {
		Mechanism: PodIdentity,
		Steps:     []*wire.Step{program.EnableStep(false), wire.AccountStep, agentStep, roleStep, statementStep, associationStep, program.ClassStep, grantStep, wire.CallsStep},
		InWords:   podIdentityInWords,
		Migration: fromIRSA,
	}},
	Prefer:   preferPodIdentity,
	Names:    lazy.Compile(`^[\w+=,.@-]{1,64}$`),
	NameRule: "up to 64 letters, digits and any of _+=,.@-",
	CheckGrant: func(r wire.Request) error {
		if r.Role != "" || r.Scope != "" {
			return hint.With(errors.New("AWS has no --role or --scope"), "give --policy ARN")
		}
		if r.Policy != "" && !strings.ContainsAny(r.Policy, "./*") {
			return hint.With(errors.New("--policy takes an ARN or a Terraform address, and "+r.Policy+" is only a name"),
				"for a policy of AWS's own, write it as in --policy arn:aws:iam::aws:policy/"+r.Policy)
		}
		return nil
	},
	Access:      []*wire.Step{grantStep, wire.CallsStep},
	Narrower:    narrower,
	IDAttribute: "arn",
	LookUpCluster: func(w *wire.Wiring) string {
		return w.LookUpBy(&w.Cluster.Meta, "aws_eks_cluster", w.Cluster.Name.Node("name"))
	},
	LookUpIdentity: func(w *wire.Wiring) string {
		return w.LookUpBy(&w.Target.Meta, "aws_iam_role", w.Target.Name.Node("name"))
	},
	Outside: outsideRole,
	Remark:  remark,
	Script:  script,
}

func irsaInWords(n wire.Names) (cloud, kubernetes string) {
	cloud = "register the issuer of " + n.Cluster + " as an IAM OIDC provider unless it is one, and let the role " + n.Identity + " allow it " + aws.AssumeWithWebIdentity +
		" where <issuer>:sub is " + n.Subject() + " and <issuer>:aud is " + aws.Audience
	return cloud, n.RunAs() + ", and annotate that with " + inventory.AWSRoleARN + ": <the role's ARN>"
}

func podIdentityInWords(n wire.Names) (cloud, kubernetes string) {
	cloud = "add the " + aws.Agent + " add-on to " + n.Cluster + ", let the role " + n.Identity + " allow " + aws.PodIdentityService + " " + aws.AssumeRole +
		" and " + aws.TagSession + ", and associate it with " + n.Namespace + "/" + n.Account + " on that cluster"
	return cloud, n.RunAs()
}

// preferPodIdentity chooses it where its agent already serves the pod.
func preferPodIdentity(o *inventory.Object, p *kube.SignIn) *check.Mechanism {
	if p == nil || p.Requested != "" || o.Kind == "SecretStore" {
		return nil
	}
	node := findAgent(p, nil)
	if p.Association != nil || node.Agent == sym.Yes && node.OnFargate == sym.No && p.Annotation(inventory.AWSRoleARN).Text == "" {
		return PodIdentity
	}
	return nil
}

func outsideRole(nameOrARN string) *inventory.Identity {
	name, id := nameOrARN, "arn:"+sym.Anything+":iam::"+sym.Anything+":role"+sym.Anything+nameOrARN
	if arn, ok := aws.ParseARN(nameOrARN); ok {
		name = arn.Name
		id = nameOrARN
	}
	return &inventory.Identity{Cloud: inventory.AWS, Name: inventory.Text(name, nil), ID: inventory.Text(id, nil)}
}

func remark(w *wire.Wiring) string {
	if w.Target.Declared {
		return ""
	}
	return "the role is only looked up, so its trust policy is not changed; --import adopts it, or add this statement yourself: " +
		aws.TrustDocument("", "aws", "<account>", w.SignIn.Token)
}

// registration returns the one that registers the cluster's issuer, or nil.
func registration(w *wire.Wiring) *inventory.OIDCProvider {
	found := slices.DeleteFunc(slices.Clone(w.World.Providers), func(p *inventory.OIDCProvider) bool {
		return w.Symbols.Matcher().Match(p.Issuer.Text, w.Symbols.WithoutScheme(w.Cluster.Issuer.Text)) != sym.Yes
	})
	return check.First(inventory.Nearest(w.Unit, found, func(p *inventory.OIDCProvider) *inventory.Meta { return &p.Meta }))
}

var providerStep = &wire.Step{
	What:    "register the cluster's issuer with IAM",
	Changes: func(*wire.Wiring) repair.Intent { return addsProvider },
	Done: func(w *wire.Wiring) sym.Tri {
		// An account can register an issuer only once.
		open := !w.Cluster.Declared || w.SignIn.Hidden(inventory.HidesCluster, &w.Cluster.Meta, w.Cluster.Issuer.Text, w.Cluster.Name.Text) != nil
		return sym.Of(registration(w) != nil).Or(sym.Maybe.And(sym.Of(open)))
	},
	Ways: func(w *wire.Wiring) []wire.Way { return wire.Plainly(register(w.World, w.Cluster)) },
}

var associationStep = &wire.Step{
	What: "add a Pod Identity association",
	Done: func(w *wire.Wiring) sym.Tri {
		if a := w.SignIn.FindAssociation(); a != nil {
			return w.IsID(a.Role)
		}
		return sym.No
	},
	Ways: func(w *wire.Wiring) []wire.Way {
		if a := w.SignIn.FindAssociation(); a != nil {
			return w.Fail(a.Address + " already gives its account " + a.Role.Text)
		}
		if p := w.SignIn; p.Requested != "" && !p.Associable {
			return w.Fail(p.Requested + " cannot use Pod Identity for an account that it names")
		}
		namespace, account := w.AccountParts()
		arguments := append(roleCount(w), edit.Expression("cluster_name", w.OfCluster(nameOf(w.Cluster), "name")),
			repair.Text("namespace", namespace), repair.Text("service_account", account), edit.Expression("role_arn", w.IDReference()))
		return wire.Plainly(w.Add(w.Block("aws_eks_pod_identity_association", namespace+"_"+account, arguments...)))
	},
}

func gives(w *wire.Wiring, g *inventory.Grant, p wire.Permit) bool {
	return w.GoesTo(g, w.Target.Name.Text) && w.IsWrittenAs(p, g)
}

var arnOutput = lazy.Compile(`arn$`)

// roleName refers to it. A module gives the role's name beside its ARN.
func roleName(w *wire.Wiring) string {
	return w.OfIdentity(arnOutput.ReplaceAllString(arnOf(w.Target), "name"), "name")
}

func attachment(w *wire.Wiring, p wire.Permit) (string, func() []*inventory.Node) {
	return "aws_iam_role_policy_attachment", func() []*inventory.Node {
		return []*inventory.Node{edit.Expression("role", roleName(w)), edit.Expression("policy_arn", w.ReferTo(p.Role, "arn"))}
	}
}

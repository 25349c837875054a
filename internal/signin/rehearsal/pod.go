package rehearsal

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/idpath/idpath/internal/check/awscheck"
	"github.com/idpath/idpath/internal/check/azurecheck"
	"github.com/idpath/idpath/internal/check/kube"
	"github.com/idpath/idpath/internal/cloud/aws"
	"github.com/idpath/idpath/internal/cloud/azure"
	"github.com/idpath/idpath/internal/model/finding"
	"github.com/idpath/idpath/internal/model/hint"
	"github.com/idpath/idpath/internal/model/inventory"
	"github.com/idpath/idpath/internal/model/lazy"
	"github.com/idpath/idpath/internal/model/sym"
	"github.com/idpath/idpath/internal/signin/emulator"
)

// A Pod is what one container would start with. Paths are as it would see them.
type Pod struct {
	// Notes say which container it is and whose token is presented, where that is not plain.
	Notes  []string
	Env    map[string]string
	Mounts []string
	Tokens map[string]Projection
	Files  map[string]string
	// Run is nil unless the pod is a runner whose stack is in view.
	Run *Run
}

// A Projection is a token that the kubelet keeps in a file.
type Projection struct {
	inventory.Token
	Life time.Duration
}

// A Choice narrows what is rehearsed.
type Choice struct {
	// Plain asks for a pod that has nothing but the account.
	Plain     bool
	Container string
}

const accountMount = "/var/run/secrets/kubernetes.io/serviceaccount"

// Pod sets the plan's node for its first path, and returns that path's container. Other paths add their own cloud's injection.
func (p *Plan) Pod(choice Choice) (*Pod, error) {
	s := p.signIns[0]
	out := &Pod{Env: map[string]string{}, Tokens: map[string]Projection{}, Files: map[string]string{}}
	if s.Job != nil {
		return out, p.actAsJob(out, s)
	}
	p.setNode(choice)
	if s.Host != nil {
		for _, n := range s.Host.Program.Env.Each() {
			p.set(out, inventory.Var{Name: n.Key, Value: n.Value()})
		}
		return out, nil
	}
	pod := s.Pod
	if choice.Plain || pod == nil {
		pod = plainPod()
	}
	c, err := container(s, pod, choice.Container)
	if err != nil {
		return nil, err
	}
	if len(pod.Containers) > 1 && choice.Container == "" {
		out.Notes = append(out.Notes, "taking container "+p.fill(c.Name)+"; --container chooses another")
	}
	var appended []inventory.EnvVar
	for _, m := range c.Mounts {
		if i := slices.IndexFunc(pod.Volumes, func(v inventory.Volume) bool { return v.Name == m.Name }); i >= 0 {
			p.mount(out, s, m, pod.Volumes[i])
		}
	}
	for _, each := range p.signIns {
		in := p.inject(each, pod, choice)
		added := in.Containers[c.Name]
		appended = append(appended, added.Env...)
		if added.Mount != nil && in.Volume != nil {
			p.mount(out, each, *added.Mount, *in.Volume)
		}
	}
	for _, v := range s.Environment(c, appended).Vars {
		p.set(out, v)
	}
	if !choice.Plain {
		p.actAsProgram(out, s, c)
		p.actAsRunner(out, s)
	}
	// A GKE account that names no identity signs in as itself, so only the files can say that this is not what was meant.
	if meant := meantIdentity(s); meant != "" {
		out.Env["IDPATH_EXPECT"] = p.fill(meant)
		out.Notes = append(out.Notes, "the files mean it to be "+p.fill(meant)+", and IDPATH_EXPECT tells idpath probe so")
	}
	out.Env["KUBERNETES_SERVICE_HOST"] = "kubernetes.default.svc"
	out.Env["KUBERNETES_SERVICE_PORT"] = "443"
	if pod.Spec.Value("automountServiceAccountToken").Bool(sym.Yes) != sym.No {
		p.mount(out, s, inventory.Mount{Path: accountMount}, inventory.Volume{Tokens: []inventory.TokenProjection{{Path: "token"}}})
		out.Files[accountMount+"/namespace"] = p.fill(s.Namespace.Text)
	}
	return out, nil
}

func (p *Plan) setNode(choice Choice) {
	s := p.signIns[0]
	switch s.Cloud {
	case inventory.Azure:
		p.Node = p.azureNode(s)
	case inventory.AWS:
		p.Node = p.awsNode(s)
	case inventory.GCP:
		p.Node = p.gcpNode(s, choice.Plain)
	}
	if p.Node.Kind == emulator.AADPodIdentity {
		p.Node.Pod.Namespace = p.fill(s.Namespace.Text)
		p.Node.Pod.Name = p.fill(s.Owner().Name.Text)
		if s.Stack != nil {
			p.Node.Pod.Name = p.fill(s.Pod.Name)
		}
	}
}

func plainPod() *inventory.Pod {
	return inventory.NewPod(inventory.NewMap("", nil, inventory.NewMap("spec", nil,
		inventory.NewList("containers", nil, inventory.NewMap("", nil, inventory.Text("main", nil).Node("name"))))))
}

// container picks the one that is named, or else the one that the path is about.
func container(s *signIn, pod *inventory.Pod, name string) (*inventory.Container, error) {
	var names []string
	main := pod.Main()
	for i := range pod.Containers {
		c := &pod.Containers[i]
		names = append(names, s.M.Show(c.Name))
		if name != "" && c.Name == name {
			return c, nil
		}
	}
	if name != "" {
		return nil, hint.With(fmt.Errorf("%s has no container %s", s.M.Show(s.OwnerName()), name), "it has "+strings.Join(names, ", "))
	}
	// A skipped container is no part of the path, and that may be the fault.
	if i := slices.IndexFunc(s.Programs, func(pr *kube.Program) bool { return !pr.Container.Init }); i >= 0 && pod == s.Pod && !s.faulted(finding.Injection) &&
		!slices.ContainsFunc(s.Programs, func(pr *kube.Program) bool { return pr.Container == main }) {
		return s.Programs[i].Container, nil
	}
	return main, nil
}

func (p *Plan) inject(s *signIn, pod *inventory.Pod, choice Choice) inventory.Injection {
	account := s.ServiceAccount
	// A program that asks for the token itself, or an account that is not in view, is given the identity that the path asks for.
	if account == nil || s.Requested != "" && !choice.Plain {
		id := inventory.Text(s.asked, nil)
		if s.Requested == "" && !s.Asked.Injected && !s.TrustOnly && s.Asked.Text != "" {
			id = inventory.Value{}
		}
		built := inventory.BuildAccount(*s.Site().Workload, s.Namespace, s.Account, inventory.IdentityKeys[s.Cloud], id)
		if account != nil {
			built.Root = account.Root.Merge(built.Root)
		}
		account = built
	}
	switch s.Cloud {
	case inventory.Azure:
		return p.injectAzure(s, pod, account)
	case inventory.AWS:
		return p.injectAWS(s, pod, account)
	case inventory.GCP:
	}
	return inventory.Injection{}
}

// actAsProgram puts in the variables what a known program takes from its own object or settings.
func (p *Plan) actAsProgram(out *Pod, s *signIn, c *inventory.Container) {
	if s.Requested != "" {
		out.Notes = append(out.Notes, "presenting the token that "+s.Requested+" would ask for, that of "+p.fill(s.AccountRef()))
	} else if s.Whose != "" {
		out.Notes = append(out.Notes, s.M.Show(s.Whose)+", that of "+p.fill(s.AccountRef()))
	}
	idVariable, fileVariable := azure.EnvClientID, azure.EnvTokenFile
	if s.Cloud == inventory.AWS {
		idVariable = aws.EnvRoleARN
		fileVariable = aws.EnvTokenFile
	}
	if s.Mechanism != azurecheck.WorkloadIdentity && s.Mechanism != awscheck.IRSA {
		return
	}
	if s.Named.Text != "" {
		out.Env[idVariable] = p.fill(s.asked)
	}
	if s.Tenant.Text != "" {
		out.Env[azure.EnvTenantID] = p.fill(s.Tenant.Text)
	}
	for _, program := range s.Programs {
		if program.Container != c || program.Source != kube.OwnToken || !program.TokenFile.Injected || out.Env[fileVariable] != "" {
			continue
		}
		for file, token := range out.Tokens {
			if token.Audience == p.fill(program.Audience.Text) {
				out.Env[fileVariable] = file
				out.Env[idVariable] = p.fill(s.asked)
				out.Env[azure.EnvTenantID] = cmp.Or(out.Env[azure.EnvTenantID], p.fill(s.tenant))
				p.assume("the program is told of its own token at " + file)
			}
		}
	}
}

func (p *Plan) mount(out *Pod, s *signIn, m inventory.Mount, v inventory.Volume) {
	at := path.Join("/", p.fill(m.Path))
	out.Mounts = append(out.Mounts, at)
	place := func(inside string) (string, bool) {
		rest, under := strings.CutPrefix(path.Join("/", inside)+"/", strings.TrimSuffix(path.Join("/", m.SubPath), "/")+"/")
		return path.Join(at, rest), under
	}
	for _, t := range v.Tokens {
		if file, ok := place(t.Path); ok {
			token := p.token(s, t.Audience.Text)
			token.Issuer = cmp.Or(token.Issuer, "https://kubernetes.default.svc")
			token.Audience = cmp.Or(token.Audience, token.Issuer)
			out.Tokens[file] = Projection{token, time.Duration(max(t.Seconds, 3600)) * time.Second}
		}
	}
	for _, source := range v.Sources {
		if holder := p.world.One(s.Owner(), source.Kind, s.Namespace.Text, source.Name.Text); holder != nil && source.Kind == "ConfigMap" {
			for _, entry := range holder.Root.Each("data") {
				if file, ok := place(entry.Key); ok {
					out.Files[file] = p.fill(s.M.Redact(entry.Text))
				}
			}
		}
	}
}

var (
	secretName     = lazy.Compile(`(?i)(SECRET|PASSWORD|PASSWD|TOKEN|_KEY|KEY_ID|CREDENTIALS|CONNECTION_?STRING|CERTIFICATE)$`)
	plainName      = lazy.Compile(`(?i)(_ID|_ARN|_REGION|_FILE|_FILE_PATH)$|^ARM_USE_`)
	guidName       = lazy.Compile(`^(ARM|AZURE)_(CLIENT|TENANT|SUBSCRIPTION)_ID$`)
	embeddedSecret = lazy.Compile(`(://[^:/@]*:)[^@/]+(@)|((?i:password|pwd|secret|key|sig|token)=)[^;&\s]+`)
	// These would steer the program on this machine, and not its sign-in.
	localName = lazy.Compile(`(?i)^(PATH|HOME|TMPDIR|BASH_ENV|ENV|NODE_OPTIONS|PYTHON(PATH|HOME|STARTUP)|(LD|DYLD|IDPATH)_.*|(HTTPS?|ALL|NO)_PROXY)$`)
)

// set gives the pod a variable. A secret gets a stand-in: that it is set matters, and its value must not get out.
func (p *Plan) set(out *Pod, v inventory.Var) {
	if v.Set != sym.Yes || localName.MatchString(v.Name) || v.Name == "" || strings.ContainsAny(v.Name, "=\x00") {
		return
	}
	if guidName.MatchString(v.Name) && !strings.HasPrefix(v.Text, "$(") {
		p.values.Shape(v.Text, sym.GUID)
	}
	if strings.HasSuffix(v.Name, "_REGION") {
		p.values.Join(v.Text, defaultRegion)
	}
	text := embeddedSecret.ReplaceAllString(strings.ReplaceAll(p.fill(v.Text), "\x00", ""), "${1}${3}stand-in${2}")
	hidden := v.Source != nil && v.Source.Kind == "Secret" || p.world.Symbols.Redact(text) != text
	if secretName.MatchString(v.Name) && !path.IsAbs(text) && v.Name != "AZURE_TOKEN_CREDENTIALS" || hidden && !plainName.MatchString(v.Name) {
		if v.Text != "" {
			text = base64.StdEncoding.EncodeToString([]byte("stand-in for " + v.Name))
		}
	}
	if rest, windows := strings.CutPrefix(text, `C:\var\`); windows {
		text = "/var/" + strings.ReplaceAll(rest, `\`, "/")
	}
	out.Env[p.fill(v.Name)] = text
}
